"""The figures by which a survey team judges a plan."""

from typing import Any

import numpy as np

from skysched.core.arrays import Floats, Mask
from skysched.core.times import iso_utc
from skysched.model.calendar import Calendar
from skysched.model.requests import Requests
from skysched.model.visits import Visits
from skysched.sky.ephemeris import separation_deg, unit_vectors
from skysched.survey.objectives import Objective


def statistics(
    requests: Requests, worth: Objective, depth_s: Floats, visits: Visits
) -> dict[str, Any]:
    active, complete = worth.weight > 0, depth_s >= worth.enough_s
    finished = worth.name == "goal" and len(visits) and complete[active].all()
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
    return {
        "completion": _mean(complete[active]),
        "finished_utc": str(iso_utc(visits.end_s[-1])) if finished else None,
        "bands": bands,
        "mean_airmass": _mean(requests.view(visits.target, visits.middle_s).airmass),
        "mean_tau": _mean(visits.tau),
        "mean_slew_deg": _mean(slews_deg(requests.calendar, visits)),
        "filter_changes": int(np.count_nonzero(visits.filter[1:] != visits.filter[:-1])),
    }


def slews_deg(calendar: Calendar, visits: Visits) -> Floats:
    """Between visits of the same night."""
    places = unit_vectors(visits.ra_deg, visits.dec_deg)
    same_night = np.diff(calendar.night_number(visits.start_s)) == 0
    slews_deg: Floats = separation_deg(places[1:], places[:-1])[same_night]
    return slews_deg


def _mean(values: Floats | Mask) -> float | None:
    return float(values.mean()) if len(values) else None
