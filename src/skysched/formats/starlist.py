"""Catalogues with a target on each line: Keck's, Lick's, Magellan's, and a plain name and place."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

import numpy as np

from skysched.core.errors import InputError
from skysched.formats.delimited import TRIPLE
from skysched.formats.sheet import Sheet
from skysched.model.columns import RANGES, TEXTS

# The columns that our starlists keep, in a comment, since Keck rejects unknown keys.
COMMENTED = (
    "name",
    "start_utc",
    "end_utc",
    "filter",
    "weight",
    "earliest_utc",
    "latest_utc",
    "unplanned",
    "tau",
    *TEXTS[1:],
    *list(RANGES)[2:],
)
KECK_KEYS = (
    "rotdest",
    "rotmode",
    "wrap",
    "raoffset",
    "decoffset",
    "dra",
    "ddec",
    "lgs",
    "b-v",
    "b-r",
)

_SHORT = rf"{TRIPLE}|\d\d?[ :]\d\d?\.\d*|\d\d?\.\d*"  # Lick stops at a decimal point.
_SIGN, _REST = r"[-+−]?\s?", r"(?P<rest>(?:[\s#].*)?)"
_YEAR = r"(?i:[jb]\d{4}(?:\.\d*)?|app|1950|2000|(?:19(?!00)|20)\d\d\.\d*)"
_MAGELLAN = (
    r"\d+\s+(?P<name>\S+)\s+(?P<ra>\S+)\s+(?P<dec>\S+)\s+(?P<equinox>\d{4}\S*)\s+(?P<pmra>\S+)\s+"
    r"(?P<pmdec>\S+)\s+(?P<rot_angle>\S+)\s+(?P<rot_mode>(?i:off|equ|grv|hrz))"
    r"(?:(?:\s+[^\s#]+){6}(?:\s+(?:0\.?0*|(?P<pm_epoch>\d{4}\S*)))?)?(?P<rest>\s*(?:#.*)?)"
)
# Apache Point's keys that leave a position as it is.
_TUI = r"(?P<rest>(?:[\s;]+(?i:rot|mag|disp)\w*\s*=\s*[^\s;]+)*\s*(?:#.*)?)"
_PLAIN = [
    rf"""(?P<quote>["']?)(?P<name>[^"]{{1,60}}?)(?P=quote)\s+(?P<ra>{ra})\s+(?P<dec>{dec}){_TUI}"""
    for ra, dec in [(TRIPLE, _SIGN + TRIPLE), (r"(?<![.]\d\s)\d+[.:h]\S+", r"[-+−]?\d+[.:d]\S+")]
]
_CURE = "write a name, RA, declination and equinox, or give `headings=['name', 'ra', 'dec', ...]`"
_OTHER_FRAME = re.compile(r"(?i)galactic|ecliptic|\b[ge]?lon(?:g|gitude)?\b|\bl\W+b\b|\baz\b")
_PAIR = re.compile(r"([\w-]+)\s*=\s*(\S*[^\s;]);?")


def read_catalogue(source: str, lines: Iterable[str], format: str | None) -> Sheet:
    """`format` is a dialect, "plain", or None to tell Keck's from Lick's by what is in the file."""
    patterns, comments = _patterns(format), ["#", "```"]
    entries, numbers, faults, literal = list[dict[str, Any]](), [], [], dict[str, str]()
    notes = []
    for number, line in enumerate(lines, 1):
        text = _unseparated(line)
        if text.startswith("!Data"):
            (patterns, literal), format = _directed(text) or (_patterns("lick"), {}), "lick"
        elif text.startswith("!Comment"):
            comments = re.findall(r"[^\s{}^*\\]+", text.removeprefix("!Comment"))
        elif not text or text.startswith(tuple(comments)):
            continue
        elif found := _matched(patterns, text):
            entries.append(
                literal | _entry(found) | ({"indented": "yes"} if line[0].isspace() else {})
            )
            numbers.append(number)
        elif _is_title(text, bool(entries)):
            notes.append(f"Line {number} has no position, and was skipped: {text[:60]!r}.")
        else:
            faults.append((number, f"{text[:90]!r} is not a catalogue line; {_CURE}"))
    sheet = Sheet.of_records(source, entries, lines=np.array(numbers, int), faults=faults)
    sheet.notes += notes[:5] + [f"And {len(notes) - 5} more such lines."] * (len(notes) > 5)
    _in_dialect(sheet, format or _dialect(source, entries))
    return sheet


def catalogue_format(head: list[str]) -> str | None:
    """It is "starlist" for either Keck's or Lick's."""
    texts = [_unseparated(line) for line in head if re.search(r"\w", line)]
    for format in ("magellan", "starlist", "plain"):
        for place, text in enumerate(texts):
            if text[:1] != "#" and _matched(_patterns(format), text):
                # A header that we do not know may say that these are not RA and declination.
                above = texts[max(place - 1, 0) : place] * (
                    format == "plain" and not re.search(TRIPLE, text)
                )
                headed = any(
                    len(re.findall(r"\s[^\s(\[]", " " + t.lstrip("#"))) == 3 and "=" not in t
                    for t in above
                )
                return None if headed or any(map(_OTHER_FRAME.search, above)) else format
            if text.startswith("!Data"):
                return "starlist"
    return None


def _patterns(format: str | None) -> list[str]:
    year = r"\S+" if format in ("keck", "lick") else _YEAR
    starlist = [
        rf"(?P<name>{name})\s+(?P<ra>{angle})\s+(?P<dec>{_SIGN}(?:{angle}))\s+(?P<equinox>{equinox}){_REST}"
        for name, angle, equinox in [(r"\S.{0,60}?", TRIPLE, _YEAR), (r"\S+", _SHORT, year)]
    ]
    return {"magellan": [_MAGELLAN], "plain": _PLAIN}.get(format or "", starlist)


def _unseparated(line: str) -> str:
    """Commas or semicolons may part a name, RA, declination and equinox."""
    parts = [*map(str.strip, re.split("[,;]", line := line[:5000].strip().rstrip(",; ")))]
    whole = len(parts) == 3 or (len(parts) == 4 and re.fullmatch(_YEAR, parts[3]))
    return "   ".join(parts) if whole and not re.search(TRIPLE, parts[0]) else line


def _matched(patterns: list[str], text: str) -> re.Match[str] | None:
    return next(filter(None, (re.fullmatch(pattern, text) for pattern in patterns)), None)


def _is_title(text: str, after_entries: bool) -> bool:
    """Or a line of Apache Point's defaults, in the one frame that needs no more said."""
    if re.search(r"(?i)\bcsys\s*=", text):
        return bool(re.search(r"(?i)\bcsys\s*=\s*icrs\s*(;|$)", text)) and not re.search(
            r"\d:\d", text
        )
    return not after_entries and len(re.findall(r"\d+(?:-\d+-\d+)?", text)) < 4


def _directed(directive: str) -> tuple[list[str], dict[str, str]] | None:
    """Lick's !Data line names the fields in their order, and may give some a fixed value."""
    text = re.sub(r"\{(\w+) %s\}", r"\1", directive.removeprefix("!Data"))
    text = re.sub(r"\b(ra|dec)_([hd])\s+\1_m\s+\1_s\b", r"\1_\2ms", text)
    pattern, literal = "", {}
    for name, form, bare in re.findall(r"\{(\w+)\s+([^}]*)\}|(\S+)", text):
        key, _, unit = (name or bare).partition("_")
        if form and form[0] not in "%*":
            literal[key] = form.strip()
        elif key in ("keyval", "comment"):
            pattern += _REST * ("<rest>" not in pattern)
        elif key == "mag":
            pattern += r"(?:\s+(?P<mag>-?\d+\.?\d*)(?!\S))?"
        else:
            cell = rf"{_SIGN}(?:{_SHORT}|\d+[ :]\d+[ :]\S+)" if unit.endswith("ms") else r"\S+"
            cell = f".{{{width[1]}}}" if (width := re.fullmatch(r"%(\d+)", form)) else cell
            group = "ra_dms" if (key, unit[:1]) == ("ra", "d") else key
            known = key in ("name", "ra", "dec", "equinox") and f"<{group}>" not in pattern
            pattern += r"\s+" * bool(pattern) + (
                f"(?P<{group}>{cell})" if known else rf"(?:{cell})" if key == "skip" else "(?!)"
            )
    return ([pattern + _REST * ("<rest>" not in pattern)], literal) if pattern else None


def _entry(found: re.Match[str]) -> dict[str, str]:
    entry = {key: value.strip() for key, value in found.groupdict("").items() if key != "quote"}
    keys, _, comment = entry.pop("rest").partition("#")
    ours = {key: unquote(value) for key, value in _PAIR.findall(comment) if key in COMMENTED}
    remark = _PAIR.sub("", keys) + _PAIR.sub(lambda pair: pair[0] * (pair[1] not in ours), comment)
    entry |= {k.lower(): v for k, v in _PAIR.findall(keys) if not entry.get(k.lower())} | ours
    return entry | {"comment": " ".join(remark.split())} if remark.strip() else entry


def _dialect(source: str, entries: list[dict[str, str]]) -> str:
    """It matters only to a proper motion, and to an equinox from 1951 to 1975."""
    keys, names = {key for entry in entries for key in entry}, [entry["name"] for entry in entries]
    motions = [
        entry.get(key, "0").strip("+-0.") and entry[key]
        for entry in entries
        for key in ("pmra", "pmdec")
    ]
    keck = keys & {*KECK_KEYS, "count"} or any(" " in name and len(name) <= 15 for name in names)
    # No star moves by 100 seconds of time, or arcseconds, in a year.
    lick = keys & {"pri", "pmepoch"} or (
        any(motions) and all(re.match(r"[-+]?[1-9]\d\d", m) for m in motions if m)
    )
    if bool(keck) != bool(lick):
        return "keck" if keck else "lick"
    if any(motions) or any("1951" <= entry["equinox"] < "1975.01" for entry in entries):
        raise InputError(
            f"{source} could be Keck's starlist or Lick's, whose proper motions and old equinoxes "
            "differ. Give `format='keck'` or `format='lick'`."
        )
    return "keck"


def _in_dialect(sheet: Sheet, format: str) -> None:
    units = {"pmra": "pmra [s/yr]", "pmdec": "pmdec [arcsec/yr]"} if format != "lick" else {}
    units |= {"ra": "ra [hms]"} if format != "plain" else {}
    sheet.format, sheet.headings = (
        format,
        [units.get(heading, heading) for heading in sheet.headings],
    )
    if format == "lick" and "equinox" in sheet.headings:
        years = sheet.columns[sheet.headings.index("equinox")]
        years[:] = ["B" * ("1" <= year < "1975.01") + year for year in years]
