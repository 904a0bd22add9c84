"""Keck and Lick starlists: a name, a position, an equinox and key=value pairs on each line."""

import math
import re
from pathlib import Path

from skysched.core.arrays import Columns
from skysched.formats import cells
from skysched.formats.sheet import Sheet, sheet_of_records

_NAME_WIDTH = 15
_LINE = re.compile(
    r"(?P<name>\S.{0,60}?)\s+(?P<ra>\d\d?[\s:]+\d\d?[\s:]+\d\d?(?:\.\d*)?)"
    r"\s+(?P<dec>[-+−]?\s?\d\d?[\s:]+\d\d?[\s:]+\d\d?(?:\.\d*)?)"
    r"\s+(?P<equinox>(?i:[jb]?\d{4}(?:\.\d*)?|app))(?P<rest>(?:[\s#].*)?)"
)
_PAIR = re.compile(r"(\w+)\s*=\s*(\S+)")
# The columns that a starlist keeps, in a comment, since Keck rejects unknown keys.
_COMMENTED = (
    "name", "start_utc", "end_utc", "exposure_s", "count", "filter", "priority", "earliest_utc",
    "latest_utc", "max_airmass", "min_altitude_deg", "min_moon_separation_deg", "goal_s", "visits",
    "min_gap_s", "required",
)  # fmt: skip
_KECK_KEYS = ("rotdest", "rotmode", "wrap", "vmag", "rmag", "raoffset", "decoffset", "lgs")


def read_starlist(source: str, lines: list[str]) -> Sheet | None:
    """None for any other layout."""
    listed = {n: line.strip() for n, line in enumerate(lines, 1) if line.strip()[:1] not in "#"}
    found = {n: match for n, line in listed.items() if (match := _LINE.fullmatch(line))}
    if not found:
        return None
    entries = [_entry(match) for match in found.values()]
    kecks = all(match.start("ra") > _NAME_WIDTH for match in found.values())
    sheet = sheet_of_records(source, entries, list(found))
    for number in listed.keys() - found.keys():
        if number > min(found) or sum(map(str.isdigit, listed[number])) > 10:  # Else a title.
            cure = "write name, hh mm ss, dd mm ss and equinox"
            sheet.faults.append((number, f"{listed[number]!r} is not a starlist line; {cure}"))
    _name_proper_motions(sheet, kecks)
    return sheet


def _entry(match: re.Match[str]) -> dict[str, str]:
    from urllib.parse import unquote

    keys, _, comment = match["rest"].partition("#")
    ours = {key: unquote(value) for key, value in _PAIR.findall(comment) if key in _COMMENTED}
    position = {key: match[key] for key in ("name", "ra", "dec", "equinox")}
    return position | dict(_PAIR.findall(keys)) | ours


def _name_proper_motions(sheet: Sheet, keck_layout: bool) -> None:
    """Keck's are in seconds of time and arcseconds a year; Lick's are in milliarcseconds."""
    at = {h.lower(): i for i, h in enumerate(sheet.headings) if h.lower() in ("pmra", "pmdec")}
    try:
        values = {h: [cells.number(c or "0") for c in sheet.columns[i]] for h, i in at.items()}
        dec_deg = [cells.angle(cell)[0] for cell in sheet.columns[2]]
    except ValueError:
        values, keck_layout = {}, False  # The reader reports the cell.
    fastest = {"pmra": 1, "pmdec": 11}  # Barnard's star would pass; a value in mas seldom does.
    keck = keck_layout and all(max(map(abs, values[h])) < fastest[h] for h in at)
    for heading, index in at.items():
        sheet.headings[index] = f"{heading} [{'arcsec' if keck else 'mas'}/yr]"
    if keck and "pmra" in at:
        pairs = zip(values["pmra"], dec_deg, strict=True)
        sheet.columns[at["pmra"]] = [str(15 * s * math.cos(math.radians(d))) for s, d in pairs]
    if at:
        sheet.notes.append(f"Proper motions were read in {'Keck' if keck else 'Lick'}'s units.")


def write_starlist(columns: Columns, path: Path) -> None:
    """A Keck starlist. Names are cut to 15 characters and kept distinct."""
    from urllib.parse import quote

    lines, labels = [], dict[str, str]()
    taken: set[str] = set()
    for values in zip(*(column.tolist() for column in columns.values()), strict=True):
        row = {k: v for k, v in zip(columns, values, strict=True) if v == v and v != ""}
        name = row["name"]
        if name not in labels:
            labels[name] = _label(name, taken)
        if labels[name] == name:
            del row["name"]
        keys = [
            f"{k.lower()}={quote(str(v), '+')}" for k, v in row.items() if k.lower() in _KECK_KEYS
        ]
        if "pm_dec_mas_per_yr" in row or "pm_ra_mas_per_yr" in row:
            east_s = row.get("pm_ra_mas_per_yr", 0) / 15e3 / math.cos(math.radians(row["dec_deg"]))
            keys += [f"pmra={east_s:.7f}", f"pmdec={row.get('pm_dec_mas_per_yr', 0) / 1e3:.6f}"]
        ours = [f"{key}={quote(str(row[key]), ':+')}" for key in _COMMENTED if key in row]
        ra = _sexagesimal(round(row["ra_deg"] * 240, 3) % 86_400, 3)
        dec = "+-"[row["dec_deg"] < 0] + _sexagesimal(round(abs(row["dec_deg"]) * 3600, 2), 2)
        lines.append(
            " ".join([labels[name].ljust(_NAME_WIDTH), ra, dec, "2000.0", *keys, "#", *ours])
        )
    path.write_text("".join(line.rstrip("# ") + "\n" for line in lines), encoding="ascii")


def _label(name: str, taken: set[str]) -> str:
    plain = label = re.sub(r"[^ -~]|[#=]", "_", name)[:_NAME_WIDTH].strip() or "_"
    copy = 1
    while label in taken:
        copy += 1
        label = f"{plain[: _NAME_WIDTH - len(str(copy)) - 1]}~{copy}"
    taken.add(label)
    return label


def _sexagesimal(seconds: float, decimals: int) -> str:
    minutes, rest = divmod(seconds, 60)
    return f"{minutes // 60:02.0f} {minutes % 60:02.0f} {rest:0{decimals + 3}.{decimals}f}"
