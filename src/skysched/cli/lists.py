"""`skysched targets` and `skysched fields`."""

from pathlib import Path
from typing import Annotated

import skysched
from skysched.cli import printing
from skysched.cli.options import Date, ListFile, Output, ReadOptions, Seed, option, telescope_files
from skysched.report.page import Table, notes_of

_ROWS_SHOWN = 20


def targets(
    file: ListFile,
    output: Output,
    reading: ReadOptions,
    telescope: Annotated[str | None, option("For times given as local.", "NAME")] = None,
    date: Date = None,
) -> None:
    """Show how a list was read, or convert it with -o."""
    from skysched.formats.scripts import LIST_WRITERS

    paths = output.prepare(LIST_WRITERS, *file, *telescope_files(telescope))
    listed = reading.targets(file, skysched.Telescope.load(telescope) if telescope else None, date)
    _deliver(listed, paths, output.json, date)


def fields(
    output: Output,
    count: Annotated[int | None, option("How many fields (default 8,000).", "N")] = None,
    spacing: Annotated[float | None, option("Or how far apart.", "DEGREES")] = None,
    dec_min: Annotated[float, option("The southern limit.", "DEGREES")] = -90,
    dec_max: Annotated[float, option("The northern limit.", "DEGREES")] = 90,
    ra_min: Annotated[float, option("The western limit.", "DEGREES")] = 0,
    ra_max: Annotated[float, option("The eastern limit.", "DEGREES")] = 360,
    min_galactic_latitude: Annotated[float, option("On either side of the plane.", "DEGREES")] = 0,
    polygon: Annotated[Path | None, option("An outline: RA and declination.", "FILE")] = None,
    healpix: Annotated[
        Path | None, option("A FITS map: above 0 inside, or its 90% region.", "FILE")
    ] = None,
    random: Annotated[
        bool,
        option("Scatter targets with priorities and exposures, for a night.", None, "--random"),
    ] = False,
    seed: Seed = 0,
    exposure: Annotated[float | None, option("For every row.", "SECONDS")] = None,
    goal: Annotated[float | None, option("The depth wanted in each band.", "SECONDS")] = None,
    bands: Annotated[str | None, option("A row for each of these, as g,r,i.", "BANDS")] = None,
) -> None:
    """Lay fields over a footprint, or draw a seeded list of targets."""
    from skysched.formats import maps, regions
    from skysched.formats.scripts import LIST_WRITERS
    from skysched.model.filters import in_bands
    from skysched.sky.maps import CREDIBLE
    from skysched.survey import footprints

    paths = output.prepare(LIST_WRITERS, polygon, healpix)
    inside = [footprints.polygon(*regions.read_outline(polygon))] if polygon else []
    if healpix:
        skymap = maps.read_healpix(healpix)
        inside.append(skymap.region(CREDIBLE if maps.is_probability(skymap) else None))
    footprint = footprints.Footprint(
        (dec_min, dec_max), (ra_min, ra_max), min_galactic_latitude, inside
    )
    columns = {
        key: given
        for key, given in {"exposure_s": exposure, "goal_s": goal}.items()
        if given is not None
    }
    if random:
        listed = footprint.scatter(100 if count is None else count, seed, **columns)
    else:
        listed = footprint.grid(
            8000 if (count, spacing) == (None, None) else count, spacing, **columns
        )
    _deliver(in_bands(listed, skysched.Telescope.load("blanco"), bands), paths, output.json)


def _deliver(
    listed: skysched.Targets, paths: list[Path], json: bool, date: str | None = None
) -> None:
    from skysched.formats.listings import listing_of
    from skysched.formats.writing import plain_values

    skysched.write_targets(listed, *paths, date=date)
    columns = listing_of(listed).columns
    summary = {
        "rows": len(listed),
        "columns": listed.origin.headings,
        "unused_columns": [
            heading for heading in listed.extra if heading not in listed.origin.heeded
        ],
        "notes": listed.origin.notes,
    }
    if json:
        printing.as_json(summary)
        return
    ours = list(columns)[: len(columns) - len(listed.extra)]
    shown = {
        heading: [_shown(value) for value in plain_values(columns[heading][:_ROWS_SHOWN])]
        for heading in ours
    }
    printing.table(Table("", shown, ("name", "filter")))
    cut = f"; the first {_ROWS_SHOWN} are shown" * (len(listed) > _ROWS_SHOWN)
    printing.say(f"\n{len(listed):,} rows{cut}.")
    if listed.origin.headings:
        pairs = (f"{role} from {heading!r}" for role, heading in listed.origin.headings.items())
        printing.paragraph(f"Read {', '.join(pairs)}.")
    for note in notes_of(summary):
        printing.paragraph(note)


def _shown(value: object) -> str:
    return (
        f"{round(value, 6):.10g}"
        if isinstance(value, float)
        else ""
        if value is None
        else str(value)
    )
