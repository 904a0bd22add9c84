"""The command line: parse, call the library, print. Heavy imports wait inside the commands."""

import gc
import io
import logging
import sys
from typing import Annotated

import typer

from skysched.cli import check, lists, logs, night, observe, seasons, studies, tile
from skysched.cli.grouping import with_groups
from skysched.cli.spelling import Formatter, in_options
from skysched.core.errors import InputError

app = typer.Typer(
    help="Plan a night, a run, a survey or an alert, with a proven bound on any plan.",
    no_args_is_help=True,
    add_completion=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    night.night,
    observe.observe,
    seasons.campaign,
    seasons.survey,
    tile.tile,
    seasons.observability,
    check.check,
    lists.targets,
    lists.fields,
    studies.compare,
    studies.train,
    logs.calibrate,
    logs.replay,
):
    app.command()(with_groups(command))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"skysched {version('skysched')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(200_000)  # Importing Numba makes many objects and little garbage.
    logger = logging.getLogger("skysched")
    logger.handlers = [logging.StreamHandler()]
    logger.handlers[0].setFormatter(Formatter())
    logger.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="skysched")
    except InputError as problem:
        print(in_options(str(problem)), file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # Or the interpreter spends a tenth of a second sorting them on its way out.
