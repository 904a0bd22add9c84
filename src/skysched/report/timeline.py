"""Visits in the words and units of an observing log. Reports and the console share these."""

import datetime as dt
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from skysched.core.arrays import Columns, running_totals
from skysched.core.sexagesimal import format_dec, format_ra
from skysched.core.times import format_duration, format_time
from skysched.model.periodic import transiting
from skysched.model.reasons import Dropped
from skysched.model.sky_problem import SkyProblem
from skysched.model.visits import Visits
from skysched.report.page import Table

_WORDS = "Target", "Programme", "Filter", "Wrap", "Backup", "Transit"
_LEAST_WAIT_S = 60.0
_MOST_LISTED = 12  # Names in one row of the targets that are left out.


def timeline(problem: SkyProblem, visits: Visits, columns: Columns) -> Table:
    """`columns` are the plan's, for these visits. Each time is a start but that under End."""
    sky, zone, blank = problem.calendar.sky, problem.telescope.site.zone, [""] * len(visits)
    start_s, night = visits.start_s.tolist(), problem.calendar.night_number(visits.start_s)
    offsets = {format_time(time_s, zone, "%z") for time_s in start_s}
    local = "%H:%M %Z" if len(offsets) > 1 else "%H:%M"  # The clocks may change tonight.
    wait_s = np.append(0, visits.start_s[1:] - visits.end_s[:-1])[: len(visits)]
    wait_s = (wait_s - problem.transitions_s(visits)) * (np.diff(night, prepend=-1) == 0)
    moon_deg = np.where(
        sky.moon_altitude_deg(visits.middle_s) > 0,
        columns.get("moon_separation_deg", np.nan),
        np.nan,
    )
    exposures = zip(columns["count"].tolist(), columns["exposure_s"].tolist(), strict=True)

    def each(heading: str, form: Callable[[Any], str] = str) -> list[str]:
        return [*map(form, columns[heading].tolist())] if heading in columns else blank

    cells = {
        "#": [str(int(number)) for number in running_totals(night, np.ones(len(night)))],
        "Wait": [format_duration(s) * (s >= _LEAST_WAIT_S) for s in wait_s.clip(0).tolist()],
        "UT": [format_time(time_s, dt.UTC, "%H:%M:%S") for time_s in start_s],
        "End": [format_time(time_s) for time_s in visits.end_s.tolist()],
        "Local": [format_time(time_s, zone, local) for time_s in start_s],
        "LST": [format_time(3600 * h) for h in sky.sidereal_time_h(visits.start_s).tolist()],
        "Target": each("name"),
        "RA": each("ra_deg", partial(format_ra, decimals=2)),
        "Dec": each("dec_deg", partial(format_dec, decimals=1)),
        "Exposure": [f"{f'{n} x ' * (n > 1)}{round(s, 1) or s:g} s" for n, s in exposures],
        "Filter": each("filter"),
        "Airmass": each("airmass", "{:.2f}".format),
        **_transits(problem, visits),
        "HA": each("hour_angle_h", "{:+.1f}".format),
        "Moon": ["" if math.isnan(apart) else f"{apart:.0f}°" for apart in moon_deg.tolist()],
        "Wrap": each("wrap"),
        "Weight": each("priority", "{:g}".format)
        if np.ptp(problem.targets.priority) and "covered" not in columns
        else blank,
        "Probability": each("probability", "{:.2%}".format),
        "Covered": each("covered", "{:.1%}".format),
        "Programme": each("programme"),
        "Slack": each("slack_s", format_duration),
        "Backup": each("backup"),
    }
    return Table("Timeline", cells, _WORDS, extras=("#", "End", "LST", "RA", "Dec"), leads=True)


def _transits(problem: SkyProblem, visits: Visits) -> dict[str, list[str]]:
    """Each is in the middle of its visit."""
    cells = {heading: [""] * len(visits) for heading in ("Worst airmass", "Transit")}
    for visit in np.flatnonzero(np.append(transiting(problem.targets), False)[visits.target]):
        row, middle_s = visits.target[visit], visits.middle_s[visit]
        half_s = 1800 * problem.targets.duration_h[row]
        times = (format_time(middle_s + side * half_s) for side in (-1, 0, 1))
        ends = problem.requests.view(row, np.array([visits.start_s[visit], visits.end_s[visit]]))
        cells["Transit"][visit] = "in {}, mid {}, out {}".format(*times)
        cells["Worst airmass"][visit] = f"{ends.airmass.max():.2f}"
    return cells


def left_out(title: str, dropped: list[Dropped]) -> Table:
    """Rows by reason. Particulars that only one target has follow its name."""
    listed, shared = defaultdict(list), Counter(entry.reason for entry in dropped)
    kinds = Counter(entry.kind for entry in dropped)
    for entry in dropped:
        whole = shared[entry.reason] > 1 or kinds[entry.kind] == 1 or not entry.detail
        listed[entry.reason if whole else entry.kind].append(
            entry.name if whole else f"{entry.name} ({entry.detail})"
        )
    rows = [
        (why, f"{len(names):,}", ", ".join(names[:_MOST_LISTED]), ", ".join(names[_MOST_LISTED:]))
        for why, names in sorted(listed.items())
    ]
    why, count, names, rest = zip(*rows, strict=True) if rows else [()] * 4
    columns = {"Why": why, "Rows": count, "Targets": names}
    return Table(f"{title} ({len(dropped):,})", columns, ("Why", "Targets"), rest)
