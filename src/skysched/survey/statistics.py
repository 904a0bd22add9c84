"""The figures by which a survey team judges a plan."""

from typing import Any

import numpy as np

from skysched.arrays import Floats, Texts
from skysched.problem import Visits
from skysched.sky.brightness import DEFAULT_BAND
from skysched.sky.ephemeris import separation_deg, unit_vectors
from skysched.times import DAY_S, iso_utc


def statistics(survey: Any, visits: Visits) -> dict[str, Any]:
    objective, depth_s = survey.objective, survey.depth_s(visits)
    active = objective.weight > 0
    complete = depth_s >= _enough_s(survey)
    finished = objective.name == "goal" and len(visits.target) and complete[active].all()
    names, bands = band_names(survey), {}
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
    use_s = use_of_time_s(survey, visits)
    airmass = survey.pointing(visits.target, (visits.start_s + visits.end_s) / 2).airmass
    return {
        "completion": _mean(complete[active]),
        "finished_utc": str(iso_utc(survey.origin_s + visits.end_s[-1])) if finished else None,
        "retakes": int(np.count_nonzero(survey.added_s(visits) == 0)),
        "bands": bands,
        "open_shutter_fraction": use_s["exposing"] / ((sum(use_s.values()) - use_s["closed"]) or 1),
        "hours": {use: seconds / 3600 for use, seconds in use_s.items()},
        "mean_airmass": _mean(airmass),
        "mean_tau": _mean(visits.tau),
        "mean_slew_deg": _mean(slews_deg(survey, visits)),
        "filter_changes": int(
            np.count_nonzero(names[visits.target[1:]] != names[visits.target[:-1]])
        ),
    }


def band_names(survey: Any) -> Texts:
    return np.where(survey.targets.filter == "", DEFAULT_BAND, survey.targets.filter)


def _enough_s(survey: Any) -> Floats:
    """A row is complete at its goal or, where there are no goals, once it has any depth."""
    objective = survey.objective
    return np.where(objective.name == "goal", objective.scale_s, 1e-300)


def completed_s(survey: Any, visits: Visits) -> Floats:
    """When each wanted row became complete, from the origin: 0 if before, infinite if never."""
    lacking_s = _enough_s(survey) - survey.depth_s(visits, 0)
    order = np.argsort(visits.target, kind="stable")
    row, total_s = visits.target[order], np.append(0, np.cumsum(survey.added_s(visits)[order]))
    gained_s = total_s[1:] - total_s[np.searchsorted(row, row)]
    enough = (gained_s > 0) & (gained_s >= lacking_s[row] - 1e-6)
    time_s = np.where(lacking_s > 0, np.inf, 0)
    np.minimum.at(time_s, row[enough], visits.end_s[order][enough])
    return time_s[survey.objective.weight > 0]  # type: ignore[no-any-return]


def slews_deg(survey: Any, visits: Visits) -> Floats:
    """Between visits of the same night."""
    places = unit_vectors(survey.targets.ra_deg, survey.targets.dec_deg)[visits.target]
    same_night = np.flatnonzero(np.diff(visits.start_s // DAY_S) == 0)
    return separation_deg(places[same_night + 1], places[same_night])


def use_of_time_s(survey: Any, visits: Visits) -> dict[str, float]:
    model = survey.model
    length_s = model.slots.end_s - model.slots.start_s
    exposing_s = visits.exposure_s @ survey.targets.count[visits.target]
    needed_s = survey.assess(visits.target, visits.start_s, visits.end_s)[0]
    same_span = (
        np.diff(np.searchsorted(survey.calendar.spans.opens - survey.origin_s, visits.end_s)) == 0
    )
    overhead_s = (visits.end_s - visits.start_s).sum() - exposing_s + needed_s[1:] @ same_span
    closed_s = length_s @ (model.clarity == 0)
    return {
        "exposing": float(exposing_s),
        "overheads": float(overhead_s),
        "idle": float(max(length_s.sum() - closed_s - exposing_s - overhead_s, 0)),
        "closed": float(closed_s),
    }


def _mean(values: Any) -> float | None:
    return float(values.mean()) if len(values) else None
