"""`skysched targets`."""

from typing import Annotated, Any

import skysched
from skysched.cli import printing
from skysched.cli.options import Date, ListFile, Output, Reading, option

_ROWS_SHOWN = 20


def targets(
    file: ListFile,
    output: Output,
    reading: Reading,
    telescope: Annotated[str | None, option("For times given as local.", "NAME")] = None,
    date: Date = None,
) -> None:
    """Show how a list was read, or convert it with -o."""
    from skysched.formats.writing import TABLE_WRITERS

    paths = output.prepare(TABLE_WRITERS, file)
    listed = reading.targets(file, skysched.Telescope.load(telescope) if telescope else None, date)
    _deliver(listed, paths, output.json)


def _deliver(listed: "skysched.Targets", paths: list[Any], json: bool) -> None:
    from skysched.formats.target_lists import target_columns
    from skysched.formats.writing import plain_values, write_table

    columns = target_columns(listed)
    write_table(columns, *paths)
    summary = {
        "rows": len(listed),
        "columns": listed.origin.headings,
        "unused_columns": list(listed.extra),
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
    printing.table(shown, left=("name", "filter"))
    cut = f"; the first {_ROWS_SHOWN} are shown" * (len(listed) > _ROWS_SHOWN)
    printing.say(f"\n{len(listed):,} rows{cut}.")
    if listed.origin.headings:
        pairs = (f"{role} from {heading!r}" for role, heading in listed.origin.headings.items())
        printing.paragraph(f"Read {', '.join(pairs)}.")
    printing.notes(summary)


def _shown(value: object) -> str:
    return (
        f"{round(value, 6):.10g}"
        if isinstance(value, float)
        else ""
        if value is None
        else str(value)
    )
