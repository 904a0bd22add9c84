"""Formats that other libraries read, and tables already in memory."""

import datetime as dt
import io
import json
import warnings
from typing import Any

import numpy as np

from skysched.core.errors import InputError
from skysched.formats.delimited import HeaderTest, sheet_of_rows
from skysched.formats.sheet import Sheet, cell, require_at_most, sheet_of_records
from skysched.sky.positions import columns_of_coord


def sheet_of_table(source: str, table: Any) -> Sheet:
    """From an astropy Table, a pandas DataFrame, a Plan, or a mapping of headings to columns."""
    table = table.columns if hasattr(table, "to_table") and hasattr(table, "page") else table
    if hasattr(table, "icrs"):
        table = {"coord": table.reshape(-1)}
    if isinstance(table, list | tuple) and all(hasattr(target, "coord") for target in table):
        places = [columns_of_coord(target.coord) for target in table]
        rows = (
            {k: v[0] for k, v in p.items()} | {"name": t.name}
            for p, t in zip(places, table, strict=True)
        )
        return sheet_of_records(source, rows)
    if not hasattr(table, "items"):
        raise InputError(
            f"Cannot read a {type(table).__name__}. Give a path, a table or a dict of columns."
        )
    if hasattr(table, "reset_index") and any(table.index.names):
        table = table.reset_index(allow_duplicates=True)
    sheet = Sheet(source, [], [])
    for heading, column in table.items():
        require_at_most(len(column), source)
        parts = {str(heading): column}
        if hasattr(column, "icrs"):
            parts = columns_of_coord(column)
        for name, values in parts.items():
            unit = str(getattr(values, "unit", None) or "")
            sheet.headings.append(f"{name} [{unit}]" if unit else name)
            sheet.columns.append(_texts(values))
    if len({len(column) for column in sheet.columns}) > 1:
        raise InputError(f"The columns of {source} differ in length. Give each a value a row.")
    return sheet


def _texts(column: Any) -> list[str]:
    if hasattr(column, "isot"):
        return [f"{time}Z" for time in column.utc.isot]
    values = np.asarray(column)
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8")
    hidden = getattr(column, "mask", None)
    texts = [cell(value) for value in (values if values.dtype.kind in "fM" else values.tolist())]
    if isinstance(hidden, np.ndarray) and hidden.ndim == 1:
        return ["" if masked else text for text, masked in zip(texts, hidden, strict=True)]
    return texts


def read_with_astropy(source: str, content: bytes, format: str) -> Sheet:
    from astropy.table import Table

    data = (
        content.decode("utf-8-sig").splitlines() if format == "ascii.ecsv" else io.BytesIO(content)
    )
    names = {"use_names_over_ids": True} if format == "votable" else {}
    with warnings.catch_warnings(action="ignore"):
        table = Table.read(data, format=format, **names)
    sheet = sheet_of_table(source, table)
    if format == "fits" and table.meta.get("ESCAPED"):
        sheet.headings = [_unescaped(heading) for heading in sheet.headings]
        sheet.columns = [[_unescaped(text) for text in column] for column in sheet.columns]
    if "EQUINOX" in table.meta and "equinox" not in map(str.lower, sheet.headings):
        sheet.headings.append("equinox")
        sheet.columns.append([str(table.meta["EQUINOX"])] * len(sheet))
    return sheet


def _unescaped(text: str) -> str:
    return text.encode("ascii").decode("unicode_escape") if "\\" in text else text


def read_workbook(source: str, content: bytes, recognises: HeaderTest) -> Sheet | None:
    """The one worksheet that has a header. None if none has."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    sheets = {}
    for page in book.worksheets:
        page.reset_dimensions()
        rows = [(n, list(map(_shown, row))) for n, row in enumerate(page.values, 1)]
        for line, cells in rows[:200]:
            if recognises(cells):
                sheets[page.title] = sheet_of_rows(source, cells, rows[line:])
                break
    if len(sheets) > 1:
        raise InputError(
            f"{source} has a list on more than one sheet: {', '.join(sheets)}. Keep only one."
        )
    return next(iter(sheets.values()), None)


def _shown(value: Any) -> str:
    """A spreadsheet takes a typed 25:30:00 for a duration."""
    if not isinstance(value, dt.timedelta):
        return cell(value)
    minutes, seconds = divmod(abs(value).total_seconds(), 60)
    return f"{'-' * (value.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"


def read_json(source: str, text: str) -> Sheet:
    """An array of objects, which a SISPI script is too."""
    try:
        entries = json.loads(text)
    except json.JSONDecodeError as problem:
        raise InputError(
            f"{source}, line {problem.lineno}: {problem.msg}. Mend the JSON."
        ) from None
    except (ValueError, RecursionError) as problem:
        raise InputError(f"{source}: {problem}. Mend the JSON.") from None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f"{source} is JSON, but not an array of objects. Give an object a row.")
    kinds = [
        {key.lower(): value for key, value in entry.items()}.get("exptype") for entry in entries
    ]
    on_sky = [str(kind or "object").strip().lower() == "object" for kind in kinds]
    if kinds and not any(on_sky):
        raise InputError(f"{source} has no entry on the sky: expType is {kinds[0]!r}, not object.")
    sheet = sheet_of_records(source, (e for e, kept in zip(entries, on_sky, strict=True) if kept))
    if not all(on_sky):
        sheet.notes.append(
            f"Entries whose expType is not object were skipped: {on_sky.count(False)}."
        )
    return sheet
