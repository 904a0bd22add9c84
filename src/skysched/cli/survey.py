"""`skysched survey`."""

from typing import Annotated, Any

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


def survey(
    fields: ListFile,
    setting: Setting,
    season: Season,
    output: Output,
    reading: ReadOptions,
    effort: Effort,
    scheduler: Annotated[str | None, option("forecast (default), greedy-rate, ...", "NAME")] = None,
    policy: Policy = None,
    realisations: Annotated[
        int | None,
        option("Forecast over so many draws of weather.", "N", "--realisations", "--realizations"),
    ] = None,
    cluster: Cluster = None,
) -> None:
    """Plan or simulate a survey."""
    from skysched.api.studies import Realisations

    if cluster and realisations is None:
        raise InputError("One plan runs on one core. Drop --cluster, or add --realisations N.")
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
    printing.deliver(result, paths, output.json)
