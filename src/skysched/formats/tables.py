"""Formats that other libraries read, and tables already in memory. Types and units are kept."""

import datetime as dt
import io
import warnings
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skysched.core.errors import InputError
from skysched.formats import headings as h
from skysched.formats.delimited import HEAD, HeaderTest, sheet_of_rows
from skysched.formats.sheet import TEXT, Options, Sheet, chosen_table
from skysched.sky.positions import columns_of_coord


def sheet_of_table(source: str, table: Any) -> Sheet:
    """From a Table, a DataFrame, a mapping of columns, a SkyCoord or astroplan's FixedTargets."""
    if isinstance(table, list | tuple) and all(hasattr(target, "coord") for target in table):
        rows = [
            {k: v[0] for k, v in columns_of_coord(t.coord).items()} | {"name": t.name}
            for t in table
        ]
        return Sheet.of_records(source, rows)
    table = {"coord": table} if hasattr(table, "icrs") else table
    if not hasattr(table, "items"):
        raise InputError(
            f"Cannot read a {type(table).__name__}. Give a path, a table or a dict of columns."
        )
    if hasattr(table, "reset_index") and any(table.index.names):
        table = table.reset_index(allow_duplicates=True)
    sheet = Sheet(source, [], [])
    for heading, column in table.items():
        unit = str(getattr(column, "unit", None) or "")
        parts = (
            columns_of_coord(column)
            if hasattr(column, "icrs")
            else {f"{heading} [{unit}]" if unit else str(heading): _cells(column)}
        )
        sheet.headings += parts
        sheet.columns += parts.values()
    if len({column.shape for column in sheet.columns}) > 1 or not all(
        c.ndim for c in sheet.columns
    ):
        raise InputError(f"The columns of {source} differ in length. Give each a value a row.")
    return sheet


def _cells(column: Any) -> NDArray[Any]:
    with warnings.catch_warnings(action="ignore"):  # ERFA doubts future leap seconds.
        values = np.asarray(column.utc.isot + "Z" if hasattr(column, "isot") else column)
    if values.ndim > 1 or values.dtype.kind in "OS":
        values = np.array(
            [v.decode() if isinstance(v, bytes) else "" if v is None else str(v) for v in values],
            TEXT,
        )
    values = values.astype(values.dtype.newbyteorder("=")) if values.dtype.kind in "fiu" else values
    hidden = getattr(column, "mask", None)
    if isinstance(hidden, np.ndarray) and hidden.shape == values.shape and hidden.any():
        return (
            np.where(hidden, np.nan, values)
            if values.dtype.kind == "f"
            else np.where(hidden, "", values.astype(TEXT))
        )
    return values


def read_ascii(source: str, text: str, format: str) -> Sheet:
    """ECSV, IPAC or a machine-readable table."""
    from astropy.table import Table

    table = Table.read(
        text.replace("\r\n", "\n").rstrip("\n").split("\n"), format=f"ascii.{format}"
    )
    keywords = (
        {key.upper(): entry["value"] for key, entry in table.meta.get("keywords", {}).items()}
        if format == "ipac"
        else table.meta
    )
    return _in_frame(
        sheet_of_table(source, table), keywords.get("RADESYS"), keywords.get("EQUINOX")
    )


def read_fits(source: str, content: bytes, options: Options) -> Sheet:
    from astropy.io import fits
    from astropy.table import Table

    with fits.open(io.BytesIO(content)) as units:
        tables = {
            unit.name or f"HDU {n}": unit
            for n, unit in enumerate(units)
            if hasattr(unit, "columns")
        }
        unit = chosen_table(source, tables, options)
        keys = dict(units[0].header) | dict(unit.header)
        sheet = sheet_of_table(source, Table.read(unit, astropy_native=True))
    if keys.get("ESCAPED"):  # Ours, since FITS holds only ASCII.
        sheet.headings = [*map(_unescaped, sheet.headings)]
        sheet.columns = [
            np.array([*map(_unescaped, c)], TEXT) if c.dtype.kind in "TU" else c
            for c in sheet.columns
        ]
    return _in_frame(sheet, keys.get("RADESYS", keys.get("RADECSYS")), keys.get("EQUINOX"))


def _unescaped(text: str) -> str:
    return text.encode("ascii").decode("unicode_escape") if "\\" in text else text


def read_votable(source: str, content: bytes, options: Options) -> Sheet:
    from astropy.io import votable

    file = votable.parse(io.BytesIO(content))
    table = chosen_table(
        source, {t.name or f"TABLE {n}": t for n, t in enumerate(file.iter_tables(), 1)}, options
    )
    sheet = sheet_of_table(source, table.to_table(use_names_over_ids=True))
    systems = {system.ID: system for system in file.iter_coosys()}
    angles = sorted(
        (found.preference, n)
        for n, f in enumerate(table.fields)
        if (found := h.match(h.RA, f.name))
    )
    system = systems.get(
        table.fields[angles[0][1]].ref if angles else None,
        next(iter(systems.values()), None) if len(systems) == 1 else None,
    )
    if system is None:
        return sheet
    if system.epoch and not any(h.match(h.EPOCH, heading) for heading in sheet.headings):
        sheet.add("pm_epoch", system.epoch)
    return _in_frame(sheet, (system.system or "").removeprefix("eq_"), system.equinox)


def _in_frame(sheet: Sheet, frame: str | None, equinox: Any) -> Sheet:
    """What a file declares of all its rows becomes a column, which any other must agree with."""
    frame, year = (frame or "").upper().strip(), str(equinox or "").strip("'\" ")
    if frame in ("FK4", "FK5") and year:
        year = "BJ"[frame == "FK5"] + year.lstrip("BJ")
    if declared := (year if frame in ("", "FK4", "FK5") else "") or frame:
        sheet.add("equinox", declared)
    return sheet


def read_workbook(source: str, content: bytes, recognises: HeaderTest, options: Options) -> Sheet:
    import openpyxl

    saved, typed = (
        openpyxl.load_workbook(io.BytesIO(content), True, data_only=only) for only in (True, False)
    )
    sheets, known = {}, list[str]()
    for values, formulas in zip(saved.worksheets, typed.worksheets, strict=True):
        values.reset_dimensions(), formulas.reset_dimensions()
        rows = [
            (n, [*map(_shown, *pair, strict=False)])
            for n, pair in enumerate(zip(values.values, formulas.values, strict=True), 1)
        ]
        headers = [(0, [*options.headings])] if options.headings else rows[:HEAD]
        # Where none is known, a likely header lets the message say what it lacks.
        header = max(
            headers,
            key=lambda row: (recognises(row[1]), sum(map(bool, row[1][:3]))),
            default=(0, []),
        )
        width = max(len(cells) for _, cells in [header, *rows[header[0] :]])
        headings = (header[1] + [""] * width)[:width]
        sheets[values.title] = partial(sheet_of_rows, source, headings, rows[header[0] :], options)
        known += [values.title] * bool(recognises(header[1]))
    listed = {title: sheets[title] for title in known or [*sheets][:1]}
    sheet: Sheet = chosen_table(source, listed, options)()
    return sheet


def _shown(value: Any, formula: Any) -> str:
    """A spreadsheet takes a typed 25:30:00 for a duration."""
    if value is None:
        return (
            ""
            if formula is None or '""' in str(formula)
            else "#UNSAVED! (a formula with no saved value)"
        )
    if not isinstance(value, dt.timedelta):
        return str(value).strip()
    minutes, seconds = divmod(abs(value).total_seconds(), 60)
    return f"{'-' * (value.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"


def read_ds9(source: str, text: str) -> Sheet:
    """The centre of each shape, named by its text."""
    from regions import Regions

    with warnings.catch_warnings(action="error"):  # It only warns of a shape that it skips.
        shapes = Regions.parse(text.replace("\r", "\n"), format="ds9")
    if not all(hasattr(getattr(shape, "center", None), "icrs") for shape in shapes):
        raise InputError(
            f"{source} has a shape with no centre on the sky. Remove it, or save in icrs."
        )
    places = [shape.center.icrs for shape in shapes]
    rows = zip(shapes, places, strict=True)
    return Sheet.of_records(
        source,
        [{"name": s.meta.get("text"), "ra_deg": p.ra.deg, "dec_deg": p.dec.deg} for s, p in rows],
    )
