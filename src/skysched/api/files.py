"""Reading and writing lists and logs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skysched.core.arrays import first
from skysched.core.errors import InputError
from skysched.core.files import write_all
from skysched.core.times import TimeLike, parse_time_s
from skysched.core.units import Measure
from skysched.formats.ephemerides import read_ephemerides
from skysched.formats.listings import listing_of
from skysched.formats.logs import read_visits
from skysched.formats.opening import Source
from skysched.formats.scripts import LIST_WRITERS, Listing, write_sispi
from skysched.formats.sheet import Options
from skysched.formats.target_lists import read_list
from skysched.model.columns import with_exposure
from skysched.model.plan import Plan
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.telescope.description import Site, Telescope

# A preset's name, an MPC code, a file, a Telescope, an EarthLocation or an astroplan Observer.
type TelescopeLike = Any


def as_telescope(given: TelescopeLike) -> Telescope:
    if isinstance(given, Telescope):
        return given
    if hasattr(given, "geodetic") or hasattr(given, "location"):
        return Telescope.at(given)
    return Telescope.load(given)


def read_targets(
    source: Source,
    *more: Source,
    exposure_s: Measure = None,
    priority: str | None = None,
    resolve: bool = False,
    ephemerides: Sequence[Source] = (),
    format: str | None = None,
    headings: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    ignore_columns: Sequence[str] = (),
    sheet: str | int | None = None,
    skip_bad_rows: bool = False,
    ra_unit: str | None = None,
    telescope: TelescopeLike = None,
    site: Site | None = None,
    date: TimeLike = None,
) -> Targets:
    """Read targets or fields. What could be misread is refused, with the argument that settles it.

    Parameters
    ----------
    source, *more
        Files, astropy Tables, DataFrames, dicts of columns, SkyCoords, or lists of FixedTargets.
    exposure_s
        For the rows that give none.
    priority
        What a column of that name holds: "weight" (larger is worth more) or "rank".
    resolve
        Look up online the names that have no position and are not Messier, NGC or IC objects.
    ephemerides
        For targets that move: Horizons tables, MPC elements, or rows of name, time and position.
    format
        Where the file does not show it: keck, lick, magellan, sispi, ipac, mrt, ds9, table, ...
    headings
        For a file with no header, its columns in order, as `["name", "ra", "dec", "-"]`.
    columns
        The heading for a role, as `{"ra": "alfa"}`. A unit may follow it: `"Duration (min)"`.
    ignore_columns
        Headings that only look like ours.
    sheet
        Which table of a workbook, a FITS file or a VOTable: its name, or its number from 1.
    skip_bad_rows
        Leave out the rows that cannot be read, and list them in the notes.
    ra_unit
        "degrees" or "hours", for bare numbers.
    telescope, site, date
        They place local times and bare times of day. Either of the first two will do.

    Examples
    --------
    >>> skysched.read_targets({"name": ["M31"]}, exposure_s=300).dec_deg.round(2)
    array([41.27])
    """
    site = site if telescope is None else as_telescope(telescope).site
    options = Options(
        format, headings, columns or {}, ignore_columns, sheet, skip_bad_rows, ra_unit, site, date
    )
    parts = (part.columns if isinstance(part, Plan) else part for part in (source, *more))
    files = [ephemerides] if isinstance(ephemerides, str | Path) else ephemerides
    bodies = {
        name: body for file in files for name, body in read_ephemerides(file, options.date).items()
    }
    targets = Targets.joined(
        [read_list(part, options, priority, resolve, bodies) for part in parts]
    )
    origin = replace(targets.origin, notes=(*targets.origin.notes, *_on_priorities(targets)))
    return targets.changed(exposure_s=with_exposure(targets.exposure_s, exposure_s), origin=origin)


def _on_priorities(targets: Targets) -> Iterator[str]:
    scored = targets.calibrator_for + targets.companion_of == ""
    wanted = targets.priority[scored & (targets.priority > 0)]
    if targets.origin.question:
        yield targets.origin.question
    elif len(wanted) and np.ptp(wanted):
        top = list(dict.fromkeys(targets.given_name[scored & (targets.priority == wanted.max())]))
        yield (
            "First in priority: "
            f"{', '.join(top[:5])}{f' and {len(top) - 5:,} more' * (len(top) > 5)}."
        )
    if len(wanted) < scored.sum() and not targets.origin.question:
        yield (
            "Left out as switched off (inactive, or priority 0 or negative): "
            f"{scored.sum() - len(wanted):,}."
        )


def read_log(
    source: Source, *, exposure_s: Measure = None, telescope: TelescopeLike = None, **options: Any
) -> Visits:
    """Read a plan, an exposure log, or a file of names. Each visit needs a name or a position.

    Parameters
    ----------
    source
        A file, a table or a `Plan`.
    exposure_s, telescope, **options
        As for `read_targets`, less `priority`, `resolve` and `ephemerides`.

    Examples
    --------
    >>> skysched.read_log({"name": ["M31"], "teff": [0.4]}).tau
    array([0.4])
    """
    options |= {} if telescope is None else {"site": as_telescope(telescope).site}
    given = Options(**{key: value for key, value in options.items() if value is not None})
    log = source.visits if isinstance(source, Plan) else read_visits(source, given)
    return replace(log, exposure_s=with_exposure(log.exposure_s, exposure_s))


def write_targets(targets: Targets, *paths: str | Path, date: TimeLike = None) -> None:
    """Write a list. If one file cannot be written, none is replaced.

    Parameters
    ----------
    targets, *paths
        Each name's ending gives its format.
    date
        When a DECam script is for, since it takes no proper motions. By default, now.

    Examples
    --------
    >>> skysched.write_targets(targets, "list.ecsv", "list.starlist")
    """
    if targets.origin.question and paths:
        raise InputError(targets.origin.question)
    if paths and (row := first(targets.moving)) is not None:
        raise InputError(
            f"{targets.origin.place(row)}: {targets.name[row]} moves, and a list would "
            "fix it in one place. Write a plan."
        )
    time_s = parse_time_s("now" if date is None else date)

    def dated(_: Listing, path: Path) -> None:
        write_sispi(listing_of(targets.at_epoch(time_s)), path)

    write_all(
        listing_of(targets), paths, LIST_WRITERS | dict.fromkeys((".sispi", ".sispi.json"), dated)
    )
