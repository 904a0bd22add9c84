"""A night's plan in the words and units of an observing log."""

import datetime as dt
from typing import Any

from skysched.night.problem import Night
from skysched.telescope.dark_time import describe_span
from skysched.times import format_duration, format_time


def night_heading(night: Night) -> str:
    sky, zone = night.visibility, night.telescope.site.zone
    span = describe_span(sky.available, zone)
    return f"{night.telescope.name}, night of {sky.date}, {span}; local time is {zone}"


def timeline(plan: Any) -> dict[str, list[str]]:
    night, columns = plan.problem, plan.columns
    start_s = night.origin_s + plan.visits.start_s
    zone = night.telescope.site.zone
    offsets = {format_time(time_s, zone, "%z") for time_s in start_s}
    local = "%H:%M:%S %Z" if len(offsets) > 1 else "%H:%M:%S"  # The clocks may change tonight.
    exposures = zip(columns["count"], columns["exposure_s"], strict=True)
    return {
        "UT": [format_time(time_s, dt.UTC, "%H:%M:%S") for time_s in start_s],
        "Local": [format_time(time_s, zone, local) for time_s in start_s],
        "LST": [format_time(3600 * h) for h in night.visibility.sky.sidereal_time_h(start_s)],
        "Target": list(columns["name"]),
        "Exposure": [f"{f'{n} x ' * int(n > 1)}{round(s, 1) or s:g} s" for n, s in exposures],
        "Filter": list(columns["filter"]),
        "Airmass": [f"{airmass:.2f}" for airmass in columns["airmass"]],
        "Priority": [f"{priority:g}" for priority in columns["priority"]],
        "Slack": [format_duration(slack_s) for slack_s in columns["slack_s"]],
        "Backup": list(columns["backup"]),
    }
