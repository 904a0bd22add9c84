"""From an event as it is given to all that the journal must know of it."""

from dataclasses import replace

import numpy as np

from skysched.core.arrays import first
from skysched.core.errors import InputError
from skysched.core.times import iso_utc
from skysched.formats.journal import Entry
from skysched.formats.writing import rows_of
from skysched.model.matching import matched, matched_or_placed
from skysched.model.origin import Origin
from skysched.model.sky_problem import SkyProblem
from skysched.model.visits import UNKNOWN, Visits
from skysched.observing.situation import Advice, Situation, added_by, time_of, utc_s
from skysched.sky.atmosphere import fwhm_arcsec, simple_tau
from skysched.sky.brightness import band_like, band_named
from skysched.sky.view import View
from skysched.sky.weather import steady_factor


def completed(entry: Entry, situation: Situation, advice: Advice, problem: SkyProblem) -> Entry:
    """Raises InputError for a name that is not known, or a row that is not sound."""
    if entry["kind"] == "add":
        added = added_by(entry, problem)
        added.require_plannable()
        names = (added_by(own, problem).name[0] for own in situation.of_kind("add"))
        if added.name[0] in {*names} or added.name[0] in problem.targets.name:
            raise InputError(f"{added.name[0]} is already in the list. Give another name.")
    if entry["kind"] not in ("done", "failed", "skip"):
        return entry
    visit, row = _visit_named(entry, situation, advice, problem)
    entry |= {"name": visit["name"], "target": row}
    if entry["kind"] != "skip":
        return entry | _as_made(entry, visit, situation, problem)
    return entry | {"filter": visit["filter"]} if entry.get("filter") else entry


def _visit_named(
    entry: Entry, situation: Situation, advice: Advice, problem: SkyProblem
) -> tuple[Entry, int]:
    """Its next row in the plan, or else one made up for it; and its row in a survey's list."""
    visits, band = advice.visits, entry.get("filter")
    named = (visits.name == entry["name"]) & ((visits.filter == band) | (not band))
    own = advice.problem
    if (place := first(named)) is not None:
        columns, row = (
            {key: cells[place : place + 1] for key, cells in advice.columns.items()},
            visits.target[place],
        )
    else:
        asked = Visits.of(
            Origin("the event"),
            name=entry["name"],
            filter=band or "",
            start_s=max(situation.time_s, time_of(entry)),
        )
        own = problem if matched(asked, own.targets).target[0] == UNKNOWN else own
        found = own.assessed(matched_or_placed(asked, own.targets))
        if not found.end_s[0] > found.start_s[0]:
            raise InputError(f"{entry['name']} has no exposure, so it cannot be observed.")
        stated = steady_factor(
            situation.sky.seeing_arcsec, situation.sky.effective_cloud_mag(found.start_s[0])
        )
        found = replace(found, tau=stated * own.requests.tau(found.target, found.middle_s))
        columns, row = (
            dict.fromkeys(advice.columns, np.full(1, np.nan)) | SkyProblem.columns(own, found),
            found.target[0],
        )
    return next(rows_of(columns)), int(row) if own.kind == "survey" else UNKNOWN


def _as_made(entry: Entry, planned: Entry, situation: Situation, problem: SkyProblem) -> Entry:
    """It ended at the event's time. Its τ, unless measured, is that expected there and then."""
    planned_s, end_s = (
        np.array([utc_s(planned["start_utc"]), utc_s(planned["end_utc"])]),
        time_of(entry),
    )
    ends_s = (time_of(own) for own in situation.entries[::-1] if "visit" in own)
    start_s = max(end_s - np.ptp(planned_s), next((s for s in ends_s if s <= end_s), -np.inf))
    telescope, time_s = problem.telescope, np.array([planned_s.mean(), (start_s + end_s) / 2])
    view = View.of(
        problem.calendar.sky, np.array(planned["ra_deg"]), np.array(planned["dec_deg"]), time_s
    )
    if entry["kind"] == "done" and view.altitude_deg[1] < 0:
        raise InputError(f"{entry['name']} was below the horizon then. Check the name and time.")
    name = band_named(telescope.bands, planned["filter"])
    band = telescope.bands[name] if name else band_like(telescope.bands, planned["filter"])
    then, now = view.tau_in(band) if problem.requests.full_sky else simple_tau(1.0, view.airmass)
    expected = round(float(planned["tau"] * now / max(then, 1e-9)), 6)
    seen = {
        "start_utc": str(iso_utc(start_s)),
        "end_utc": str(iso_utc(end_s)),
        "airmass": round(float(view.airmass[1]), 4),
        "altitude_deg": round(float(view.altitude_deg[1]), 2),
        "azimuth_deg": round(float(view.azimuth_deg[1]), 2),
        "tau": 0.0 if entry["kind"] == "failed" else entry.get("tau", expected),
    }
    found: Entry = {
        "visit": planned | seen,
        "expected_tau" if "tau" in entry else "planned_tau": expected,
    }
    if "fwhm_arcsec" in entry:
        found["zenith_seeing_arcsec"] = entry["fwhm_arcsec"] / float(
            fwhm_arcsec(band.fwhm_ratio, view.airmass[1])
        )
    return found
