"""`skysched tile`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import skysched
from skysched.cli import printing
from skysched.cli.options import Effort, Output, ReadOptions, Setting, option
from skysched.cli.problems import Alert, Colours


def tile(
    skymap: Annotated[Path, Argument(metavar="MAP", help="A HEALPix probability map in FITS.")],
    setting: Setting,
    alert: Alert,
    colours: Colours,
    output: Output,
    reading: ReadOptions,
    effort: Effort,
    scheduler: Annotated[str | None, option("search (default) or greedy.", "NAME")] = None,
) -> None:
    """Cover a probability map. By default, for 24 hours from the map's own time."""
    paths = output.prepare(skysched.Plan.WRITERS, skymap, *setting.inputs, *alert.inputs)
    problem = alert.tiling(skymap, setting, reading, colours)
    with printing.progress("Planning") as on_progress:
        plan = skysched.solve(problem, scheduler, **effort.settings, on_progress=on_progress)
    printing.deliver(plan, paths, output.json)
