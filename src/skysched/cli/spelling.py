"""The library's messages name Python's arguments. Here they become the command line's options."""

import logging
import re

_ARGUMENT = re.compile(r"`(\w+)=([^`]*)`")
_RENAMED = {
    "exposure_s": "exposure",
    "pair_gap_s": "pair-gap",
    "time_limit_s": "time-limit",
    "max_sun_altitude_deg": "twilight",
    "columns": "column",
    "ephemerides": "ephemeris",
    "headings": "columns",
    "ignore_columns": "ignore-column",
}


def in_options(message: str) -> str:
    """`ra_unit='hours'` becomes --ra-unit hours, and `resolve=True` becomes --resolve."""

    def option(argument: re.Match[str]) -> str:
        name, value = _RENAMED.get(argument[1], argument[1].replace("_", "-")), argument[2]
        value = re.sub(r"['\[\]{}]", "", value.replace(": ", "=").replace(", ", ","))
        if " " in value or "(" in value:
            value = f"'{value}'"
        return f"--{name}" if value == "True" else f"--{name} {value}"

    return _ARGUMENT.sub(option, message)


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return in_options(super().format(record))
