"""`skysched survey`."""

from typing import Annotated, Any

from typer import Option

import skysched
from skysched.cli import printing
from skysched.cli.options import (
    Cluster,
    Effort,
    ListFile,
    Output,
    Policy,
    ReadOptions,
    Season,
    Setting,
    option,
)
from skysched.core.errors import InputError
from skysched.report.page import counted


def survey(
    fields: ListFile,
    setting: Setting,
    season: Season,
    output: Output,
    reading: ReadOptions,
    effort: Effort,
    scheduler: Annotated[str | None, option("forecast, policy, greedy-rate, ...", "NAME")] = None,
    policy: Policy = None,
    realisations: Annotated[
        int | None,
        option("Forecast over so many draws of weather.", "N", "--realisations", "--realizations"),
    ] = None,
    write_nights: Annotated[
        int | None, Option(min=1, metavar="N", help="Plan them all, and write the first N.")
    ] = None,
    cluster: Cluster = None,
) -> None:
    """Plan or simulate a survey."""
    from skysched.api.results import PAGE_WRITERS
    from skysched.api.studies import Realisations

    if cluster and realisations is None:
        raise InputError("One plan runs on one core. Drop --cluster, or add --realisations N.")
    if write_nights and realisations is not None:
        raise InputError("Realisations have no one plan to write. Drop --write-nights.")
    writers = (skysched.Plan if realisations is None else Realisations).WRITERS
    paths = output.prepare(writers, *fields, policy, *setting.inputs, *season.inputs)
    problem = season.survey(fields, setting, reading, effort.seed)
    with printing.progress("Planning") as on_progress:
        settings: dict[str, Any] = effort.settings | {"policy": policy, "on_progress": on_progress}
        result = (
            skysched.solve(problem, scheduler, **settings)
            if realisations is None
            else skysched.realise(problem, realisations, scheduler, cluster=cluster, **settings)
        )
    if not (write_nights and isinstance(result, skysched.Plan)):
        printing.deliver(result, paths, output.json)
        return
    # A report is of the whole season, and only the tables and scripts are cut short.
    part, pages = (
        result.first_nights(write_nights),
        [p for p in paths if p.suffix.lower() in PAGE_WRITERS],
    )
    part.write(*(path for path in paths if path not in pages))
    printing.deliver(result, pages, output.json)
    if not output.json:
        printing.say(f"The first {counted(write_nights, 'night')}: {counted(len(part), 'visit')}.")
