"""One cell's text as a value. Each parser raises ValueError with the cure."""

import math
import re

from skysched.formats.headings import SECONDS

BLANK = frozenset({"", "-", "~", "--", "–", "—", "nan", "nat", "na", "n/a", "none", "null", "<na>"})
_TRUTH = dict.fromkeys(["true", "t", "yes", "y", "x", "1", "1.0"], 1.0) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0"], 0.0
)
_TYPOGRAPHY = str.maketrans("−–\u2010º˚’′”″\u00a0\u202f\u2009", "---°°''\"\"   ")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,. '])\d{3}((?:\1\d{3})*)([.,]\d+)?")
_PART = r"(\d+(?:[.,]\d*)?)"
_SEXAGESIMAL = re.compile(
    rf"([-+]?)\s*{_PART}\s*(hours?|hrs?|h|deg(?:rees?)?|d|°|:|)\s*"
    rf"(?:(?<![\d.,]){_PART}\s*(?:min|m|'|:|)\s*(?:(?<![\d.,]){_PART}\s*(?:sec|s|\"|''|))?)?"
)
_WITH_UNIT = re.compile(r"(.*\d)\s*([a-z]+)")


SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?])")


def number(text: str, decimal_mark: str | None = None) -> float:
    """`decimal_mark` is the one that the rest of the file uses, if it shows."""
    text = text.translate(_TYPOGRAPHY)
    if grouped := _GROUPED.fullmatch(text):
        mark, more_groups, decimals = grouped.groups()
        if more_groups or decimals or mark in " '" or (mark, decimal_mark) == (",", "."):
            text = text.replace(mark, "")
        elif mark != (decimal_mark or "."):
            raise ValueError("could be thousands or a decimal; write it without the separator")
    try:
        value = float(text.replace(",", ".").replace("_", "?"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError("is not a number; give one")
    return value


def seconds(text: str, unit_s: float, decimal_mark: str | None = None) -> float:
    """A number in the column's unit, a number with its own, or h:mm:ss."""
    text = text.removeprefix("SET ")  # As Palomar's NGPS marks a fixed exposure.
    if clock := re.fullmatch(r"(\d+):([0-5]\d):([0-5]\d(?:\.\d*)?)", text):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
    if written := _WITH_UNIT.fullmatch(text.lower()):
        for pattern, own_unit_s in SECONDS.items():
            if re.fullmatch(pattern, written[2]):
                return number(written[1], decimal_mark) * own_unit_s
    return number(text, decimal_mark) * unit_s


def truth(text: str) -> float:
    if text.lower() not in _TRUTH:
        raise ValueError("is neither yes nor no; write true or false")
    return _TRUTH[text.lower()]


def angle(text: str) -> tuple[float, str]:
    """The value, and what its spelling says: "h", "d", ":" for sexagesimal, or nothing."""
    text = text if text.isascii() else text.translate(_TYPOGRAPHY)
    text = text.lstrip("'") or text  # A spreadsheet's mark of text.
    if text[-1] in "NS" and text[0].isdigit() and "M" not in text:
        text = "-" * (text[-1] == "S") + text[:-1].rstrip()
    parts = _SEXAGESIMAL.fullmatch(text.lower()) if len(text) < 60 else None
    if parts is None:
        try:
            return number(text, "," if "," in text else "."), ""
        except ValueError:
            raise ValueError("is not an angle; write degrees, or 12:34:56.7") from None
    sign, whole, mark, minutes, seconds = parts.groups()
    value = float(whole.replace(",", "."))
    if minutes:
        sixtieths = float(minutes.replace(",", "."))
        rest = float(seconds.replace(",", ".")) if seconds else 0.0
        if sixtieths >= 60 or rest > 60 or value % 1 or (seconds and sixtieths % 1):
            raise ValueError("is not sexagesimal; keep minutes and seconds under 60")
        value += sixtieths / 60 + rest / 3600
    spelling = mark[:1].replace("°", "d").strip(":") or ":" * bool(minutes)
    return -value if sign == "-" else value, spelling


def equinox_yr(text: str) -> float:
    """Negative for FK4, which a bare year up to 1950 means."""
    text = {"icrs": "2000", "fk5": "2000", "fk4": "1950"}.get(text.lower(), text.lower())
    if text == "app":
        raise ValueError("is an apparent place, true at one moment only; give a J2000 position")
    year = re.fullmatch(r"([jb]?)\s*((?:1[89]|2[01])\d\d(?:[.,]\d*)?)", text)
    if not year:
        raise ValueError("is not an equinox; write J2000 or B1950")
    value = number(year[2], "," if "," in text else ".")
    return -value if year[1] == "b" or (value <= 1950 and not year[1]) else value


def rank(text: str) -> float:
    """From 1, for a letter or a word."""
    word = {"high": "a", "medium": "b", "med": "b", "low": "c"}.get(text.lower(), text.lower())
    if len(word) != 1 or not "a" <= word <= "z":
        raise ValueError("is not a number, a letter, or high, medium or low")
    return ord(word) - ord("a") + 1


def as_spreadsheet_text(text: str) -> str:
    """Keep a spreadsheet from running text as a formula, and us from reading it as a comment."""
    if text.lstrip("'")[:1] not in tuple("=+-@#\t\r"):
        return text
    return text if re.fullmatch(r"[-+]\d+\.?\d*(?:[eE][-+]?\d+)?", text) else "'" + text


def from_spreadsheet_text(text: str) -> str:
    return text[1:] if text[:1] == "'" and as_spreadsheet_text(text[1:]) == text else text
