"""`skysched calibrate` and `skysched replay`."""

from pathlib import Path
from typing import Annotated

import typer

import skysched
from skysched.cli import printing
from skysched.cli.options import (
    Cluster,
    Effort,
    Output,
    Policy,
    ReadOptions,
    TelescopeName,
    load_telescope,
    option,
    telescope_files,
)
from skysched.core.errors import InputError

LogFile = Annotated[
    Path, typer.Argument(help="Times, positions and exposures; with bands, τ and FWHM if known.")
]


def calibrate(
    log: LogFile, output: Output, reading: ReadOptions, telescope: TelescopeName = None
) -> None:
    """Fit a telescope to an exposure log. -o takes its file (.toml) and a plot or a report."""
    from skysched.api.logs import Calibration

    if reading.priority:
        raise InputError("A log has no priorities. Drop --priority.")
    paths, base = (
        output.prepare(Calibration.WRITERS, log, *telescope_files(telescope)),
        load_telescope(telescope),
    )
    with printing.progress("Fitting", measured=False):
        calibration = skysched.calibrate(reading.log(log, base), base)
    printing.deliver(calibration, paths, output.json)


def replay(
    log: LogFile,
    output: Output,
    reading: ReadOptions,
    effort: Effort,
    telescope: TelescopeName = None,
    date: Annotated[
        str | None, option("The night. By default, all nearly complete ones.", "DATE")
    ] = None,
    fields: Annotated[Path | None, option("Choose freely from this survey's list.", "FILE")] = None,
    scheduler: Annotated[
        str | None, option("A night's, or with --fields a survey's.", "NAME")
    ] = None,
    policy: Policy = None,
    cluster: Cluster = None,
) -> None:
    """Plan a logged night again, and score both under the weather that it had."""
    from skysched.api.logs import Replay, Replays

    if reading.priority and not fields:
        raise InputError("A log has no priorities. Drop --priority, or add --fields.")
    paths = output.prepare(
        (Replay if date else Replays).WRITERS, log, fields, policy, *telescope_files(telescope)
    )
    base = load_telescope(telescope)
    listed = (
        ReadOptions(reading.exposure, reading.priority, ra_unit=reading.ra_unit).targets(
            [fields], base, date
        )
        if fields
        else None
    )
    with printing.progress("Planning") as on_progress:
        result = skysched.replay(
            reading.log(log, base),
            base,
            date,
            fields=listed,
            scheduler=scheduler,
            policy=policy,
            cluster=cluster,
            on_progress=on_progress,
            **effort.settings,
        )
    printing.deliver(result, paths, output.json)
