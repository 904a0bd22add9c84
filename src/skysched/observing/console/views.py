"""What the console shows of a live plan."""

from functools import partial
from typing import Any

import numpy as np

from skysched.core.times import format_duration, iso_utc
from skysched.formats.journal import Entry
from skysched.formats.writing import rows_of
from skysched.model.calendar import night_of, noon_s
from skysched.observing.live import Live
from skysched.report.night_charts import Track, draw_path
from skysched.report.page import Chart, Table
from skysched.report.rendering import templates
from skysched.report.timeline import timeline

_AHEAD = "Wait", "UT", "End", "Target", "RA", "Dec", "Exposure", "Filter", "Airmass"
_SHOWN_NEXT = 8
_MOST_DONE_SHOWN = 300


def plan_of(live: Live, now_s: float) -> dict[str, Any]:
    """The API's reply."""
    situation, entries = live.situation, _tonight(live)
    return {
        "now_utc": str(iso_utc(now_s)),
        "version": live.version,
        "closed": situation.closed,
        "visits": [] if situation.closed else list(rows_of(live.advice.columns)),
        "done": [entry["visit"] for entry in entries if entry["kind"] == "done"],
        "failed": [entry["visit"] for entry in entries if entry["kind"] == "failed"],
        "changes": live.changes,
        "seeing_arcsec": situation.sky.seeing_arcsec,
        "cloud_mag": situation.sky.cloud_mag,
        "tau_correction": situation.sky.correction(situation.time_s),
    }


def screen_of(live: Live) -> str:
    """The parts of the page that an event can change."""
    advice, situation = live.advice, live.situation
    table = timeline(advice.problem, advice.visits, advice.columns)
    now = {heading: cells[0] for heading, cells in table.columns.items() if len(live.visits)}
    ahead = table._replace(columns={key: table.columns[key] for key in _AHEAD})
    first, last = int(bool(now)), situation.entries[-1]
    return (
        templates()
        .get_template("screen.html")
        .render(
            now=now,
            visit=live.visits[0] if now else None,
            closed=situation.closed,
            changes=live.changes,
            behind=_behind(live),
            sky=situation.sky,
            correction=situation.sky.correction(situation.time_s),
            last=f"{last['kind']} {last.get('name', '')}" if len(situation.entries) > 1 else "",
            version=live.version,
            tables=[
                ahead.take(slice(first, first + _SHOWN_NEXT), "Next"),
                ahead.take(
                    slice(first + _SHOWN_NEXT, None),
                    f"Later ({max(len(advice.visits) - first - _SHOWN_NEXT, 0):,})",
                )._replace(folded=True),
                _done(_tonight(live)),
            ],
        )
    )


def sky_chart(live: Live) -> Chart:
    """The next visits, numbered from the one to make now."""
    problem, visits = live.advice.problem, live.advice.visits.take(slice(_SHOWN_NEXT + 1))
    time_s = visits.start_s[:1] if len(visits) else np.array([live.situation.time_s])
    number = np.clip(problem.calendar.night_number(time_s)[0], 1, problem.calendar.nights)
    return Chart(
        "Sky",
        partial(draw_path, Track(problem.telescope, problem.calendar.night(int(number)), visits)),
        5.0,
    )


def _tonight(live: Live) -> list[Entry]:
    """A survey's journal may hold many nights."""
    situation, site = live.situation, live.problem.telescope.site
    noon = str(iso_utc(noon_s(site, night_of(site, situation.time_s)))) * (
        live.problem.kind == "survey"
    )
    return [entry for entry in situation.entries if "visit" in entry and entry["time_utc"] >= noon]


def _behind(live: Live) -> str:
    """Against the plan with which the night began."""
    visits = live.visits
    first = [
        s
        for name, _, s in live.situation.entries[0].get("plan", ())
        if len(visits) and name == visits.name[0]
    ]
    late_s = min((float(visits.start_s[0] - s) for s in first), key=abs, default=0.0)
    if abs(late_s) < 60:
        return ""
    return f"{format_duration(abs(late_s))} {'behind' if late_s > 0 else 'ahead of'} the first plan"


def _done(entries: list[Entry]) -> Table:
    shown = entries[::-1][:_MOST_DONE_SHOWN]
    columns = {
        "End": [entry["visit"]["end_utc"][11:19] for entry in shown],
        "Target": [entry["name"] for entry in shown],
        "Filter": [entry["visit"]["filter"] for entry in shown],
        "Outcome": [entry["kind"] for entry in shown],
        "Measured τ": [
            f"{entry['visit']['tau']:.2f}" * ("expected_tau" in entry) for entry in shown
        ],
    }
    return Table(f"Done ({len(entries):,})", columns, ("Target", "Filter", "Outcome"), folded=True)
