"""`observability`."""

from collections.abc import Sequence
from dataclasses import replace

from skysched.api.files import TelescopeLike, as_telescope
from skysched.api.inputs import as_targets, as_windows
from skysched.api.results import Result
from skysched.core.times import TimeLike
from skysched.core.windows import Windows
from skysched.formats.opening import Source
from skysched.model.calendar import calendar_of
from skysched.model.constraints import Constraint
from skysched.model.requests import Requests
from skysched.model.targets import Targets
from skysched.report.observability import observability_page
from skysched.studies import observability as study


class Observability(study.Observability, Result):
    page = observability_page


def observability(
    targets: Targets | Source,
    telescope: TelescopeLike,
    date: TimeLike = None,
    nights: int | None = None,
    *,
    windows: Windows | Source = None,
    constraints: Sequence[Constraint] = (),
) -> Observability:
    """The hours that each target is within all its limits, on each night: dark and bright.

    Parameters
    ----------
    targets, telescope, constraints
        As for `Night`. No exposures or priorities are needed.
    date, nights
        The local date on which the first night begins, and how many (365).
    windows
        Or the time allocated: a file or a table of starts and ends.

    Examples
    --------
    >>> up = skysched.observability(targets, "keck1", "2027-02-01", nights=28)
    >>> up.hours.shape == (len(targets), 28)
    True
    """
    telescope = as_telescope(telescope)
    targets = as_targets(targets, telescope, date).changed(priority=1, exposure_s=1, filter="")
    targets.origin = replace(
        targets.origin, notes=tuple(n for n in targets.origin.notes if "priority" not in n)
    )
    nights = 365 if nights is None and windows is None else nights
    calendar = calendar_of(telescope, date, nights, as_windows(windows, telescope), targets)
    return Observability(Requests(targets, telescope, calendar, False, constraints))
