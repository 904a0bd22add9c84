"""`Survey` and `LiveSurvey`."""

from collections.abc import Mapping, Sequence
from typing import Self

from skysched.api.files import TelescopeLike, as_telescope
from skysched.api.inputs import as_programmes, as_targets, as_visits, as_weather, as_windows
from skysched.core.times import TimeLike
from skysched.core.units import Measure
from skysched.core.windows import Windows
from skysched.formats.opening import Source
from skysched.model.constraints import Constraint
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.sky.weather import Weather
from skysched.survey.objectives import Curve
from skysched.survey.problem import SurveyProblem


class Survey(SurveyProblem):
    """Fields to be visited again and again over many nights, for depth or for a cadence.

    Parameters
    ----------
    fields
        `Targets`, a file, a table or a SkyCoord.
    telescope
        A `Telescope`, its name or file, an EarthLocation, or an astroplan Observer.
    date, nights
        The local date on which the first night begins, and how many there are.
    windows
        Or the allocated time: a file or a table of starts and ends.
    start, end
        As for a `Night`. A bare time of day falls in the first night, or the last.
    sky
        "full", or "simple" for airmass and seeing alone.
    objective
        "volume", "goal", "complete", "cadence", or your own concave function of an array of
        effective seconds.
    cadence_d, pair_gap_s
        For cadence: the nights wanted between a field's epochs (3), and the least and the most
        time from one visit of a pair to the other (1200, 3600).
    programmes
        For cadence: a file or table of each programme's hours or share, or a dict of shares.
    bands, min_gap_s
        For the fields that give none: as "g,r,i", and the least time between visits to a field.
    weather, weather_seed
        "clear", "simulated" from the seed, or a file or table of conditions or of exposures.
    done
        The visits already made. Their depth counts, and planning resumes after the last.
    done_through
        A name: the plan in `done` has been followed up to that visit, whatever the clock says.
    constraints
        Limits of your own: see `Constraint`.
    exposure_s
        For the rows that give none.

    Examples
    --------
    >>> survey = skysched.Survey(fields, "blanco", "2027-03-01", 3, bands="g,i")
    >>> plan = skysched.solve(survey)
    >>> plan.score > 0.9 * plan.bound
    True
    """

    def __init__(
        self,
        fields: Targets | Source,
        telescope: TelescopeLike,
        date: TimeLike = None,
        nights: int | None = None,
        *,
        windows: Windows | Source = None,
        start: TimeLike = None,
        end: TimeLike = None,
        sky: str = "full",
        objective: str | Curve | None = None,
        bands: str | Sequence[str] | None = None,
        min_gap_s: Measure = 0.0,
        weather: str | Weather | Source = "clear",
        weather_seed: int = 0,
        done: Visits | Source = None,
        done_through: str | None = None,
        constraints: Sequence[Constraint] = (),
        exposure_s: Measure = None,
        cadence_d: Measure = None,
        pair_gap_s: Measure = None,
        programmes: Mapping[str, float] | Source = None,
    ) -> None:
        telescope = as_telescope(telescope)
        super().__init__(
            as_targets(fields, telescope, date, exposure_s),
            telescope,
            date,
            nights,
            windows=as_windows(windows, telescope),
            start=start,
            end=end,
            sky=sky,
            done=as_visits(done, telescope, date),
            done_through=done_through,
            constraints=constraints,
            objective=objective,
            bands=bands,
            min_gap_s=min_gap_s,
            weather=as_weather(weather, telescope),
            weather_seed=weather_seed,
            cadence_d=cadence_d,
            pair_gap_s=pair_gap_s,
            programmes=as_programmes(programmes),
        )

    def with_weather(self, weather: str | Weather | Source, seed: int = 0) -> Self:
        """The same survey under other weather, given as for the constructor."""
        return super().with_weather(as_weather(weather, self.telescope), seed)
