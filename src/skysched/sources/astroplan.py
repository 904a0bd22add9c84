"""astroplan's PriorityScheduler, set up fairly. It is the thesis's baseline."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask
from skysched.core.budget import Budget
from skysched.core.errors import InputError, missing_extra
from skysched.core.times import DAY_S
from skysched.core.windows import Windows
from skysched.model.problem import Decisions, Episode
from skysched.model.requests import Requests
from skysched.night.model import observable, one_of_each
from skysched.night.problem import NightProblem
from skysched.survey.planners.greedy import Greedy
from skysched.survey.problem import SurveyProblem

RESOLUTION_S = 20.0
MAX_VISITS = 5000


def schedule_night(night: NightProblem, budget: Budget, seed: int) -> Decisions:
    if not isinstance(night, NightProblem):
        raise InputError("astroplan needs a sky, and a night made from arrays has none.")
    nodes, episode = (
        night.model.nodes[one_of_each(night.model, observable(night.model))],
        night.episode(),
    )
    _place(night.requests, nodes.target, nodes.shortest_s, night.calendar.spans, episode)
    return episode.decisions()


def schedule_survey(survey: SurveyProblem, budget: Budget, seed: int) -> Decisions:
    """It must be told each field's visits, and takes them from greedy, a night at a time."""
    clear, episode, calendar = survey.with_weather("clear"), survey.episode(), survey.calendar
    wanted = clear.replay(Greedy.schedule(clear, Budget(), seed))
    if len(wanted) > MAX_VISITS:
        raise InputError(
            f"astroplan would take hours over these {len(wanted):,} visits, and the most is "
            f"{MAX_VISITS:,}. Give fewer nights, or use `scheduler='forecast'`."
        )
    for night in np.unique(calendar.night_number(wanted.start_s)):
        own = wanted.take(calendar.night_number(wanted.start_s) == night)
        spans = calendar.spans.clipped(*calendar.noon_s + DAY_S * np.array([night - 1, night]))
        _place(survey.requests, own.target, own.end_s - own.start_s, spans, episode)
        budget.on_progress(night / calendar.nights)
    return episode.decisions()


def _place(
    requests: Requests, blocks: Ints, duration_s: Floats, spans: Windows, episode: Episode
) -> None:
    """Visits that break a rule of ours are left out."""
    for target, start_s in _priority_schedule(requests, blocks, duration_s, spans):
        with suppress(InputError):
            episode.visit(target, start_s)


def _priority_schedule(
    requests: Requests, blocks: Ints, duration_s: Floats, spans: Windows
) -> list[tuple[int, float]]:
    """The target and UTC start of each block placed."""
    with missing_extra("astroplan", "The astroplan scheduler"):
        import astroplan
    from astropy import units as u
    from astropy.coordinates import SkyCoord
    from astropy.time import Time
    from astropy.utils import iers

    class OurLimits(astroplan.Constraint):  # type: ignore[misc]
        def __init__(self, row: int) -> None:
            self.row = row

        def compute_constraint(self, times: Any, observer: Any, coordinates: Any) -> Mask:
            return windows.take(windows.row == self.row).hold(*[np.ravel(times.unix)] * 2)

    telescope, targets, instrument = (
        requests.telescope,
        requests.targets,
        requests.telescope.instrument,
    )
    windows = requests.narrowed(spans.for_each(np.unique(blocks)), requests.constraints)
    span_s = spans.opens[0], spans.closes[-1]
    # It rounds a block down to its grid, so we round up first. The block also holds the parts of
    # a transition that it does not model.
    fixed_s = telescope.slew.settle_s + instrument.readout_s
    if instrument.overheads == "parallel":
        fixed_s = max(telescope.slew.settle_s, instrument.readout_s)
    lengths_s = np.ceil((duration_s + fixed_s) / RESOLUTION_S) * RESOLUTION_S + 1e-3
    with (
        iers.conf.set_temp("auto_download", False),
        iers.conf.set_temp("auto_max_age", None),
        iers.conf.set_temp("iers_degraded_accuracy", "ignore"),
        warnings.catch_warnings(action="ignore"),
    ):
        wanted = [
            astroplan.ObservingBlock(
                astroplan.FixedTarget(
                    SkyCoord(targets.ra_deg[row], targets.dec_deg[row], unit="deg"), str(row)
                ),
                length_s * u.s,
                priority=targets.priority.max() + 1 - targets.priority[row],  # Its 1 is first.
                configuration={"filter": targets.filter[row]},
                constraints=[OurLimits(row)],
            )
            for row, length_s in zip(blocks.tolist(), lengths_s, strict=True)
        ]
        worst_airmass = np.nanmax([min(telescope.limits.airmass_limit, 14), *targets.max_airmass])
        scheduler = astroplan.PriorityScheduler(
            constraints=[
                astroplan.AirmassConstraint(worst_airmass, boolean_constraint=False),
                astroplan.AtNightConstraint(telescope.limits.max_sun_altitude_deg * u.deg),
            ],
            # A fresh one each time: its cache of positions ignores declination.
            observer=astroplan.Observer(telescope.location),
            transitioner=astroplan.Transitioner(
                min(telescope.slew.axis_rates_deg_per_s) * u.deg / u.s,
                {"filter": {"default": instrument.filter_change_s * u.s}},
            ),
            time_resolution=RESOLUTION_S * u.s,
        )
        schedule = astroplan.Schedule(
            *(Time(s, format="unix").utc.replicate("isot") for s in span_s)
        )
        placed = scheduler(wanted, schedule).observing_blocks if wanted else []
        return [(int(block.target.name), float(block.start_time.unix)) for block in placed]
