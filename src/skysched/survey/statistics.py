"""The figures by which a survey team judges a plan."""

from typing import Any

import numpy as np

from skysched.core.arrays import Floats, Mask, Records
from skysched.core.times import iso_utc
from skysched.model.calendar import Calendar
from skysched.model.links import filter_changes
from skysched.model.programmes import time_by_programme
from skysched.model.requests import Requests
from skysched.model.visits import Visits
from skysched.sky.ephemeris import separation_deg, unit_vectors
from skysched.survey.model import Model
from skysched.survey.objectives import Objective


def statistics(
    requests: Requests, worth: Objective, depth_s: Floats, visits: Visits
) -> dict[str, Any]:
    active, complete = worth.weight > 0, depth_s >= worth.enough_s
    finished = worth.has_goals and len(visits) and complete[active].all()
    names, bands = requests.targets.filter, {}
    for band in dict.fromkeys(names[active]):
        rows = active & (names == band)
        low_s, median_s, high_s = np.percentile(depth_s[rows], [10, 50, 90]).tolist()
        bands[band] = {
            "rows": int(rows.sum()),
            "visits": int(rows[visits.target].sum()),
            "completion": float(complete[rows].mean()),
            "depth_10_s": low_s,
            "median_depth_s": median_s,
            "depth_90_s": high_s,
            "depth_scatter": float(depth_s[rows].std() / (depth_s[rows].mean() or 1)),
        }
    night = requests.calendar.night_number(visits.start_s)
    changes = np.bincount(night, filter_changes(visits.filter, night))
    return {
        "completion": _mean(complete[active]),
        "fields_finished": _mean(worth.finished(depth_s)),
        "finished_utc": str(iso_utc(visits.end_s[-1])) if finished else None,
        "bands": bands,
        "mean_airmass": _mean(requests.view(visits.target, visits.middle_s).airmass),
        "mean_tau": _mean(visits.tau),
        "mean_slew_deg": _mean(slews_deg(requests.calendar, visits)),
        "filter_changes": int(changes.sum()),
        "filter_changes_a_night": _mean(1.0 * changes[np.unique(night)]),
        "most_filter_changes_a_night": int(changes.max(initial=0)),
    }


def use_of_time(
    requests: Requests, model: Model, visits: Visits, transitions_s: Floats
) -> dict[str, Any]:
    slots, spans, exposing_s = model.slots, requests.calendar.spans, visits.open_s.sum()
    closed = model.weather_factor == 0
    closed_s = (slots.end_s - slots.start_s) @ closed
    same_span = np.diff(np.searchsorted(spans.opens, visits.end_s), prepend=-1) == 0
    used_s = visits.end_s - visits.start_s + transitions_s * same_span
    idle_s = max(spans.lengths.sum() - closed_s - used_s.sum(), 0)
    use_s = {
        "exposing": exposing_s,
        "overheads": used_s.sum() - exposing_s,
        "idle": idle_s,
        "closed": closed_s,
    }
    owners = requests.targets.programme
    return {
        "open_shutter_fraction": float(exposing_s / (used_s.sum() + idle_s or 1)),
        "hours": {use: float(seconds / 3600) for use, seconds in use_s.items()},
        "programmes": time_by_programme(
            owners, 1.0 * np.bincount(visits.target, used_s, len(owners))
        ),
    }


def epoch_statistics(model: Model, noted: Records) -> dict[str, Any]:
    """`noted` has an entry for each visit. A sequence's visits are not counted for pairs."""
    epochs = noted[noted.reward > 0]
    gaps_d, pairs_s = (gaps[np.isfinite(gaps)] for gaps in (epochs.gap_d, epochs.pair_gap_s))
    to_pair = np.count_nonzero(~model.fields.sequence[model.rows.place[noted.row]])
    cadence_d = model.fields.cadence_d[model.rows.place[epochs.row]][np.isfinite(epochs.gap_d)]
    return {
        "epochs": len(epochs),
        "sequences": len(epochs) - len(pairs_s),
        "paired_share": float(2 * len(pairs_s) / to_pair) if to_pair else None,
        "median_pair_gap_s": float(np.median(pairs_s)) if len(pairs_s) else None,
        "median_epoch_gap_d": float(np.median(gaps_d)) if len(gaps_d) else None,
        "on_cadence_share": _mean((gaps_d >= cadence_d) & (gaps_d <= 2 * cadence_d)),
    }


def slews_deg(calendar: Calendar, visits: Visits) -> Floats:
    """Between visits of the same night."""
    places = unit_vectors(visits.ra_deg, visits.dec_deg)
    same_night = np.diff(calendar.night_number(visits.start_s)) == 0
    slews_deg: Floats = separation_deg(places[1:], places[:-1])[same_night]
    return slews_deg


def _mean(values: Floats | Mask) -> float | None:
    return float(values.mean()) if len(values) else None
