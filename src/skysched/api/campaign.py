"""`Campaign`."""

from collections.abc import Mapping, Sequence

from skysched.api.files import TelescopeLike, as_telescope
from skysched.api.inputs import as_programmes, as_targets, as_visits, as_windows
from skysched.campaign.problem import CampaignProblem
from skysched.core.times import TimeLike
from skysched.core.units import Measure
from skysched.core.windows import Windows
from skysched.formats.opening import Source
from skysched.model.constraints import Constraint
from skysched.model.targets import Targets
from skysched.model.visits import Visits


class Campaign(CampaignProblem):
    """Targets to be visited over a run of a few nights, or a semester's queue.

    Each row is observed once, or on its own number of `nights`.

    Parameters
    ----------
    targets, telescope
        As for `Night`.
    date, nights
        The local date on which the first night begins, and how many nights there are.
    windows
        Or the time allocated: a file or a table of starts and ends.
    start, end
        Begin later in the first night, or finish sooner in the last.
    programmes
        Each programme's hours or share: a file or a table, or a mapping from names to shares.
    done
        The visits already made: names, a `Plan`, `Visits`, a file or a table.
    done_through
        A name: the plan in `done` has been followed up to that visit, whatever the clock says.
    sky, objective, first, scale_exposures, constraints, exposure_s
        As for `Night`.

    Examples
    --------
    >>> run = skysched.Campaign(targets, "keck1", "2027-02-06", nights=3)
    >>> sorted(set(skysched.solve(run, time_limit_s=0.5).columns["night"].tolist()))[0]
    1
    """

    def __init__(
        self,
        targets: Targets | Source,
        telescope: TelescopeLike,
        date: TimeLike = None,
        nights: int | None = None,
        *,
        windows: Windows | Source = None,
        start: TimeLike = None,
        end: TimeLike = None,
        programmes: Mapping[str, float] | Source = None,
        done: Visits | Source = None,
        done_through: str | None = None,
        sky: str = "full",
        objective: str = "signal",
        first: str | Sequence[str] = (),
        scale_exposures: bool = False,
        constraints: Sequence[Constraint] = (),
        exposure_s: Measure = None,
    ) -> None:
        telescope = as_telescope(telescope)
        super().__init__(
            as_targets(targets, telescope, date, exposure_s),
            telescope,
            date,
            nights,
            windows=as_windows(windows, telescope),
            start=start,
            end=end,
            programmes=as_programmes(programmes),
            done=as_visits(done, telescope, date),
            done_through=done_through,
            sky=sky,
            objective=objective,
            first=[first] if isinstance(first, str) else first,
            scale_exposures=scale_exposures,
            constraints=constraints,
        )
