"""`Night`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skysched.api.files import TelescopeLike, as_telescope
from skysched.api.inputs import as_targets, as_visits, as_windows
from skysched.core.arrays import Numbers
from skysched.core.times import TimeLike
from skysched.core.units import Measure, in_unit
from skysched.core.windows import Windows
from skysched.formats.opening import Source
from skysched.model.constraints import Constraint
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.night.building import array_model
from skysched.night.orienteering import Orienteering
from skysched.night.problem import NightProblem


class Night(NightProblem):
    """Targets to be visited in one night, each inside its windows.

    Parameters
    ----------
    targets
        `Targets`, a file, a table, a SkyCoord, or a list of astroplan's FixedTargets.
    telescope
        A `Telescope`, its name or file, an EarthLocation, or an astroplan Observer.
    date
        The local date on which the night begins, or a Time during it. By default, tonight.
    start, end
        Part of the night: "now", "07:30Z", "21:30 local", a UTC date and time, or a Time.
    windows
        Several parts: a file or a table of starts and ends.
    sky
        "full", with each band's moonlight and twilight, or "simple", with airmass alone.
    objective
        "signal": weight × time × quality. Or "priority": their sum, whatever the conditions.
    first
        The names of targets to observe as soon as possible.
    scale_exposures
        Divide each exposure by τ, to hold its signal-to-noise.
    done
        The visits already made: names, a `Plan`, `Visits`, a file or a table.
    done_through
        A name: the plan in `done` has been followed up to that visit, whatever the clock says.
    pointing
        Where the telescope is now: a target's name, RA and declination in degrees, or a SkyCoord.
    seeing_arcsec, cloud_mag
        The zenith seeing now (by default, the site's median), and the extinction by cloud.
    constraints
        Limits of your own: see `Constraint`.
    exposure_s
        For the rows that give none.

    Examples
    --------
    >>> night = skysched.Night(targets, "keck1", "2027-02-06", start="10:00Z", done=["M51"])
    >>> "M51" in skysched.solve(night, "greedy").columns["name"]
    False
    """

    def __init__(
        self,
        targets: Targets | Source,
        telescope: TelescopeLike,
        date: TimeLike = None,
        *,
        start: TimeLike = None,
        end: TimeLike = None,
        windows: Windows | Source = None,
        sky: str = "full",
        objective: str = "signal",
        first: str | Sequence[str] = (),
        scale_exposures: bool = False,
        done: Visits | Source = None,
        done_through: str | None = None,
        pointing: Any = None,
        seeing_arcsec: Measure = None,
        cloud_mag: Measure = 0.0,
        constraints: Sequence[Constraint] = (),
        exposure_s: Measure = None,
    ) -> None:
        telescope = as_telescope(telescope)
        if hasattr(place := getattr(pointing, "coord", pointing), "icrs"):
            pointing = place.icrs.ra.deg, place.icrs.dec.deg
        super().__init__(
            as_targets(targets, telescope, date, exposure_s),
            telescope,
            date,
            start=start,
            end=end,
            windows=as_windows(windows, telescope),
            sky=sky,
            objective=objective,
            first=[first] if isinstance(first, str) else first,
            done=as_visits(done, telescope, date),
            done_through=done_through,
            constraints=constraints,
            scale_exposures=scale_exposures,
            pointing=in_unit("pointing_deg", pointing),
            seeing_arcsec=seeing_arcsec,
            cloud_mag=cloud_mag,
        )

    @staticmethod
    def from_arrays(
        *,
        priority: Numbers,
        duration_s: Measure,
        earliest_start_s: Measure,
        latest_start_s: Measure,
        transition_s: Measure,
        length_s: Measure,
    ) -> Orienteering:
        """A night from your own visibility and slew model.

        Parameters
        ----------
        priority, duration_s, earliest_start_s, latest_start_s
            For each of n targets. Times count from the start of the night.
        transition_s
            Of shape (n + 1, n + 1). Index 0 is the park position, which is left at time 0.
        length_s
            By when the park position must be reached again.

        Examples
        --------
        >>> one = {"priority": [5], "duration_s": 60, "earliest_start_s": 0, "latest_start_s": 90}
        >>> skysched.Night.from_arrays(**one, transition_s=10, length_s=100).bound
        5.0
        """
        model = array_model(
            priority, duration_s, earliest_start_s, latest_start_s, transition_s, length_s
        )
        return Orienteering(model, np.arange(model.park).astype(str).astype(object))
