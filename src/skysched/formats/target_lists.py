"""Lists of targets and fields, read and written."""

from collections.abc import Mapping

import numpy as np

from skysched.core.arrays import Columns, Floats, Ints
from skysched.core.errors import InputError
from skysched.core.times import TimeLike, iso_utc
from skysched.formats import cells, positions
from skysched.formats import headings as h
from skysched.formats.opening import Source
from skysched.formats.reading import Reading
from skysched.model.targets import RANGES, ExposureTable, Origin, Targets, with_exposure
from skysched.telescope.description import Site

_NUMBERS = (
    h.EXPOSURE, h.COUNT, h.PRIORITY, h.MAX_AIRMASS, h.MIN_ALTITUDE, h.MIN_MOON, h.GOAL, h.VISITS,
    h.MIN_GAP, h.TILING, h.PM_RA, h.PM_DEC,
)  # fmt: skip
ROLES = (
    h.NAME, *positions.ROLES, *_NUMBERS, h.FILTER, h.RANK, h.EARLIEST, h.LATEST, h.CADENCE_H,
    h.REQUIRED, h.ACTIVE, h.EXPOSURE_AT,
)  # fmt: skip


def read_targets(
    source: Source,
    *,
    exposure_s: float | None = None,
    priority: str | None = None,
    columns: Mapping[str, str] | None = None,
    ra_unit: str | None = None,
    site: Site | None = None,
    date: TimeLike = None,
) -> Targets:
    """Read targets or fields from a file, an astropy Table or a pandas DataFrame.

    `exposure_s` serves rows that give none. `priority` is "weight" (larger is worth more) or
    "rank" (1 is first). `columns` names headings that cannot be guessed, as in `{"ra": "alfa"}`.
    `ra_unit` is "degrees" or "hours", for bare numbers. `site` and `date` place local times and
    bare times of day.
    """
    reading = Reading(source, ROLES, (h.RA, h.DEC), columns, site, date)
    sheet = reading.sheet
    names = reading.texts(h.NAME)
    ra_deg, dec_deg, epoch_yr = positions.read_positions(reading, ra_unit)
    values = {role.name: reading.numbers(role, RANGES[role.name]) for role in _NUMBERS}
    required = reading.parsed(h.REQUIRED, cells.truth)
    values |= {
        "priority": _weights(reading, values["priority"], priority, required),
        "min_gap_s": np.fmax(
            values["min_gap_s"], reading.numbers(h.CADENCE_H, RANGES["min_gap_s"], unit=3600)
        ),
        "earliest_s": reading.times_s(h.EARLIEST),
        "latest_s": reading.times_s(h.LATEST),
        "required": required,
    }
    if h.PM_RA.name in reading.used or h.PM_DEC.name in reading.used:
        values["pm_epoch_yr"] = epoch_yr
    values["exposure_s"] = with_exposure(values["exposure_s"], exposure_s)
    filters, exposure_at_s = reading.texts(h.FILTER), reading.times_s(h.EXPOSURE_AT)
    for row in np.flatnonzero(values["latest_s"] <= values["earliest_s"]).tolist():
        reading.fault(row, "the window ends before it begins; dates change at midnight UTC")
    rows, table = _exposure_table(reading, names, exposure_at_s, values["exposure_s"])
    reading.finish()

    values |= {"ra_deg": ra_deg, "dec_deg": dec_deg}
    return Targets(
        name=names[rows],
        filter=np.array([("" if f.lower() in cells.BLANK else f) for f in filters[rows]], object),
        exposure_table=table,
        extra={heading: texts[rows] for heading, texts in reading.unused().items()},
        origin=Origin(
            sheet.source,
            None if sheet.lines is None else np.asarray(sheet.lines)[rows],
            {role: column.heading for role, column in reading.used.items()},
            tuple(dict.fromkeys(sheet.notes)),
        ),
        **{column: numbers[rows] for column, numbers in values.items()},
    )


def _weights(reading: Reading, given: Floats, meaning: str | None, required: Floats) -> Floats:
    if meaning not in (None, "weight", "rank"):
        raise InputError(f"Priority cannot be read as {meaning!r}. Give weight or rank.")
    if h.PRIORITY.name not in reading.used and reading.candidates(h.RANK):
        given, meaning = reading.numbers(h.RANK, RANGES["priority"]), "rank"
    notes = reading.sheet.notes
    if np.isnan(given).all():
        notes.append("No priorities were given, so every target is worth 1.")
    elif meaning == "rank":
        last = np.nanmax(given)
        for row in np.flatnonzero(given == 0).tolist():
            reading.fault(row, "rank 0 could be first or switched off; count from 1, or give -1")
        given = np.where(given > 0, last + 1 - given, given)
        notes.append(f"Priority was read as a rank: 1 is worth {last:g}, and {last:g} is worth 1.")
    else:
        notes.append("Priority was read as a weight: larger is worth more (see --priority rank).")
    inactive = reading.parsed(h.ACTIVE, cells.truth) == 0
    for row in np.flatnonzero((required == 1) & (given <= 0) & ~inactive).tolist():
        reading.fault(row, "it is required, but its priority switches it off; give one above 0")
    weights = np.where(inactive, 0, given)
    if off := np.count_nonzero(weights <= 0):
        notes.append(f"Left out as switched off (inactive, or priority 0 or negative): {off:,}.")
    return weights


def _exposure_table(
    reading: Reading, names: Floats, at_s: Floats, exposure_s: Floats
) -> tuple[Ints, ExposureTable | None]:
    """Rows with a name in common and a time each are one target. Returns each target's row."""
    timed = np.flatnonzero(~np.isnan(at_s))
    owner = np.arange(len(names))
    if not len(timed):
        return owner, None
    first_row: dict[str, int] = {}
    owner[timed] = [first_row.setdefault(names[row], row) for row in timed.tolist()]
    timed = timed[np.lexsort((at_s[timed], owner[timed]))]
    repeated = timed[1:][(np.diff(owner[timed]) == 0) & (np.diff(at_s[timed]) == 0)]
    for row in [*repeated, *timed[np.isnan(exposure_s[timed])]]:
        reading.fault(row, f"{names[row]} needs exactly one exposure for each time in its table")
    rows, target = np.unique(owner, return_inverse=True)
    return rows, ExposureTable(target[timed], at_s[timed], exposure_s[timed])


def target_columns(targets: Targets) -> Columns:
    """The table that `read_targets` reads back as these targets."""
    columns = {"name": targets.name, "ra_deg": targets.ra_deg, "dec_deg": targets.dec_deg}
    for column, allowed in RANGES.items():
        values = getattr(targets, column)
        if column not in columns and not np.isnan(values).all():
            if column in ("earliest_s", "latest_s"):
                columns[column.replace("_s", "_utc")] = iso_utc(values)
            elif column in ("count", "priority") or (values != allowed.default).any():
                columns[column] = values
    if any(targets.filter):
        columns["filter"] = targets.filter
    rows, table = np.arange(len(targets)), targets.exposure_table
    if table is not None:
        fixed = np.setdiff1d(rows, table.target)
        order = np.argsort(np.append(fixed, table.target), kind="stable")
        rows = np.append(fixed, table.target)[order]
        columns = {heading: values[rows] for heading, values in columns.items()} | {
            "exposure_s": np.append(targets.exposure_s[fixed], table.exposure_s)[order],
            "exposure_at_utc": iso_utc(np.append(fixed * np.nan, table.start_s)[order]),
        }
    return with_extra(columns, {heading: texts[rows] for heading, texts in targets.extra.items()})


def with_extra(columns: Columns, extra: Columns) -> Columns:
    """Add the user's own columns, renaming any that would be taken for ours on reading back."""
    joined = dict(columns)
    for heading, texts in extra.items():
        while heading.lower() in map(str.lower, joined) or _has_a_role(heading):
            heading = f"input_{heading}"
        joined[heading] = texts
    return joined


def _has_a_role(heading: str) -> bool:
    # A name's rivals do no harm: a column headed "name" comes before them all.
    return any(h.match(role, heading) for role in (*ROLES[1:], h.START, h.END, h.DATE, h.TAU))
