"""Why a row is never visited."""

import numpy as np

from skysched.core.arrays import Floats, Ints, Record, Records
from skysched.core.compiled import kernel
from skysched.core.times import DAY_S
from skysched.model.reasons import Dropped, obstacles
from skysched.model.requests import Requests
from skysched.model.visits import Visits
from skysched.survey.model import NOTHING, Model
from skysched.survey.moments import mount_may_reach, sample_moments, tau_in
from skysched.survey.patience import MARGIN

_SAMPLES = 400
_MOST_TRACED = 300_000  # Rows × nights whose windows are worked out exactly.


def unvisited(requests: Requests, model: Model, visits: Visits) -> list[Dropped]:
    """A sample of moments shows which rows are ever up. Only for the others is a limit blamed."""
    rows, fields, visited = model.rows, requests.targets, visits.target
    absent = np.flatnonzero((rows.weight > 0) & ~np.isin(rows.target, visited))
    absent = absent[np.argsort(rows.target[absent])]
    slots = np.arange(len(model.slots))
    moments = sample_moments(model, slots, _SAMPLES, slots)
    moments.weather_factor, moments.seeing_arcsec = model.usual_weather_factor, 0
    best_tau = np.zeros(len(absent))
    _fill_best(model, absent, moments, best_tau)
    hidden = rows.target[absent[best_tau == 0]]
    blamed = obstacles(
        _some_nights(requests, len(hidden)), hidden, rows.visit_s[np.argsort(rows.target)]
    )
    sharpest_arcsec = model.seeing_arcsec[model.weather_factor > 0].min(initial=np.inf)
    earlier = visited[~(visits.start_s > requests.calendar.noon_s + DAY_S * model.slots[-1].night)]
    waiting = (rows.previous != NOTHING) & ~np.isin(rows.target[rows.previous], earlier)
    begun = set(rows.place[np.isin(rows.target, visited)].tolist())

    def reason(row: Record, tau: float, waits: bool) -> tuple[str, str]:
        if row["target"] in blamed:
            return blamed[row["target"]][1:]
        if sharpest_arcsec == np.inf:
            return "dome closed", ""
        if model.counts_epochs and row["epoch_worth"] == 0:
            return "only one band", "a pair needs two"
        if sharpest_arcsec > row["max_seeing_arcsec"]:
            return (
                "seeing too poor",
                f"at best {sharpest_arcsec:.2f}″, and the limit is {row['max_seeing_arcsec']:g}″",
            )
        if 0 < tau < MARGIN * row["least_tau"]:
            return (
                "sky too poor",
                f"τ is at best {tau:.2f}, and under {row['least_tau']:g} it is retaken",
            )
        if waits:
            return "waiting for an earlier tiling", ""
        return "not chosen", "the time went to rows that gain more"

    found: dict[Dropped, None] = {}  # A field's bands that share a reason are told once.
    for row, tau, waits in zip(
        rows[absent].view(np.ndarray), best_tau.tolist(), waiting[absent].tolist(), strict=True
    ):
        kind, detail = reason(row, tau, waits)
        if row["place"] in begun:
            detail = ", ".join(filter(None, [f"in {fields.filter[row['target']]}", detail]))
        found[Dropped(fields.name[row["target"]], kind, detail)] = None
    return list(found)


def _some_nights(requests: Requests, rows: int) -> Requests:
    """Evenly spread, and as many as the work allows."""
    calendar = requests.calendar
    every = 1 + rows * len(calendar.spans.row) // _MOST_TRACED
    some = {
        key: getattr(calendar, key).take(slice(None, None, every)) for key in ("spans", "darkness")
    }
    return requests.during(calendar._replace(**some))


@kernel
def _fill_best(model: Model, rows: Ints, moments: Records, best_tau: Floats) -> None:
    """It stops at a τ that is good enough."""
    for place in range(len(rows)):
        row = model.rows[rows[place]]
        for moment in moments:
            tau = tau_in(model, row, moment)
            if tau > best_tau[place] and mount_may_reach(model, row, moment):
                best_tau[place] = tau
                if tau > MARGIN * row.least_tau:
                    break
