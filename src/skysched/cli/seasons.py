"""`skysched campaign`, `skysched survey` and `skysched observability`."""

from dataclasses import dataclass, replace
from pathlib import Path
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
    Realisations,
    Setting,
    Site,
    WriteNights,
    option,
    telescope_files,
)
from skysched.cli.problems import Allocation, Habits, Season
from skysched.core.errors import InputError
from skysched.core.files import write_each
from skysched.report.page import counted


@dataclass
class Draws:
    realisations: Realisations = None
    write_nights: WriteNights = None
    cluster: Cluster = None

    def writers(self) -> dict[str, Any]:
        from skysched.api.results import Result

        if self.cluster and self.realisations is None:
            raise InputError(
                "One plan runs on one computer. Drop --cluster, or add --realisations N."
            )
        if self.write_nights and self.realisations is not None:
            raise InputError("Realisations have no one plan to write. Drop --write-nights.")
        return (skysched.Plan if self.realisations is None else Result).WRITERS

    def run(
        self,
        problem: Any,
        scheduler: str | None,
        output: Output,
        inputs: list[Any],
        **settings: Any,
    ) -> None:
        from skysched.api.results import PAGE_WRITERS

        paths = output.output or []
        with printing.progress("Planning") as settings["on_progress"]:
            result = (
                skysched.solve(problem, scheduler, **settings)
                if self.realisations is None
                else skysched.realise(
                    problem, self.realisations, scheduler, cluster=self.cluster, **settings
                )
            )
        if self.realisations is not None:
            printing.deliver(result, paths, output.json)
            return
        # A report is of the whole season, and only the tables and scripts are cut short.
        part = result.first_nights(self.write_nights) if self.write_nights else result
        pages = [path for path in paths if path.suffix.lower() in PAGE_WRITERS]
        jobs = [*part.files(*(path for path in paths if path not in pages)), *result.files(*pages)]
        replace(output, output=[path for _, path in jobs]).prepare(result.WRITERS, *inputs)
        write_each(jobs, result.WRITERS)
        printing.deliver(result, [], output.json)
        if len(jobs) > len(paths) and not output.json:
            printing.say(
                f"Each night also has its own file, as {jobs[len(paths) - len(pages)][1]}."
            )
        if self.write_nights and not output.json:
            printing.say(
                f"Written: {counted(len(part), 'visit')}, in {counted(self.write_nights, 'night')}."
            )


def campaign(
    targets: ListFile,
    setting: Setting,
    allocation: Allocation,
    habits: Habits,
    output: Output,
    reading: ReadOptions,
    effort: Effort,
    draws: Draws,
    scheduler: Annotated[
        str | None, option("search (default), nightly, greedy or random.", "NAME")
    ] = None,
) -> None:
    """Plan a run of a few nights, or a semester's queue."""
    inputs = [*targets, *(reading.ephemeris or ()), *setting.inputs, *allocation.inputs]
    output.prepare(draws.writers(), *inputs)
    problem = allocation.campaign(targets, setting, reading, habits)
    draws.run(problem, scheduler, output, inputs, **effort.settings)


def survey(
    fields: ListFile,
    setting: Setting,
    season: Season,
    output: Output,
    reading: ReadOptions,
    effort: Effort,
    draws: Draws,
    scheduler: Annotated[str | None, option("forecast, policy, greedy-rate, ...", "NAME")] = None,
    policy: Policy = None,
) -> None:
    """Plan or simulate a survey."""
    inputs = [*fields, policy, *setting.inputs, *season.inputs]
    output.prepare(draws.writers(), *inputs)
    problem = season.survey(fields, setting, reading, effort.seed)
    draws.run(problem, scheduler, output, inputs, policy=policy, **effort.settings)


def observability(
    targets: ListFile,
    site: Site,
    output: Output,
    reading: ReadOptions,
    nights: Annotated[int | None, option("How many nights (default 365).", "N")] = None,
    windows: Annotated[
        Path | None, option("Or the time allocated: starts and ends.", "FILE")
    ] = None,
) -> None:
    """The hours that each target is up, by month: dark and bright."""
    from skysched.api.results import Result

    inputs = *targets, *(reading.ephemeris or ()), windows, *telescope_files(site.telescope)
    paths, telescope = output.prepare(Result.WRITERS, *inputs), site.load()
    listed = reading.targets(targets, telescope, site.date)
    found = skysched.observability(listed, telescope, site.date, nights, windows=windows)
    printing.deliver(found, paths, output.json)
