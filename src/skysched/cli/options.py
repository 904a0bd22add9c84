"""The options that commands share, and the objects that they describe."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import skysched
from skysched.core.errors import InputError


def option(help: str, metavar: str | None = None, *names: str) -> Any:
    return Option(*names, help=help, metavar=metavar, show_default=False)


AnyLists = Annotated[
    list[Path] | None, Argument(metavar="[TARGETS...]", help="One list or several.")
]
ListFile = Annotated[list[Path], Argument(metavar="TARGETS...", help="One list or several.")]
TelescopeName = Annotated[
    str | None,
    option("A preset (blanco, keck1, rubin, ztf, ...), MPC code, LAT,LON or TOML file.", "NAME"),
]
Date = Annotated[str | None, option("The local date on which the (first) night begins.", "DATE")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The seed for all that is random.")]
Json = Annotated[bool, option("Print only a summary object.", None, "--json")]
Policy = Annotated[Path | None, option("Plan with an agent from `skysched train`.", "FILE")]
Realisations = Annotated[
    int | None,
    option("Forecast over so many draws of weather.", "N", "--realisations", "--realizations"),
]
WriteNights = Annotated[
    int | None, Option(min=1, metavar="N", help="Plan them all, and write the first N.")
]
Cluster = Annotated[str | None, option("Run on the Dask scheduler here.", "ADDRESS")]


def load_telescope(name: str | None) -> skysched.Telescope:
    if name is None:
        raise InputError("Give --telescope: a preset such as keck1, an MPC code or a TOML file.")
    return skysched.Telescope.load(name)


def telescope_files(name: str | None) -> list[Path]:
    from skysched.telescope.loading import files_of

    return files_of(name) if name else []


@dataclass
class ReadOptions:
    exposure: Annotated[float | None, option("For rows that give none.", "SECONDS")] = None
    priority: Annotated[
        str | None, option("weight: the largest is best. rank: the smallest is.", "MEANING")
    ] = None
    resolve: Annotated[
        bool, option("Look up names online, if they have no position.", None, "--resolve")
    ] = False
    format: Annotated[
        str | None, option("keck, lick, magellan, sispi, ipac, table, ...", "NAME")
    ] = None
    columns: Annotated[
        str | None, option("For a file with no header, as name,ra,dec,-.", "HEADINGS")
    ] = None
    column: Annotated[
        list[str] | None, option("Name a column, as in ra=alfa. Repeatable.", "ROLE=HEADING")
    ] = None
    ignore_column: Annotated[list[str] | None, option("Do not use it. Repeatable.", "HEADING")] = (
        None
    )
    sheet: Annotated[str | None, option("Which table of a workbook or FITS file.", "NAME")] = None
    skip_bad_rows: Annotated[
        bool, option("Leave them out, and list them.", None, "--skip-bad-rows")
    ] = False
    ra_unit: Annotated[str | None, option("degrees or hours, for bare numbers.", "UNIT")] = None

    ephemeris: Annotated[
        list[Path] | None,
        option("A Horizons table or MPC elements, for a row of that name.", "FILE"),
    ] = None

    def targets(
        self, paths: list[Path], telescope: skysched.Telescope | None, date: str | None
    ) -> skysched.Targets:
        meaning = self.priority and self.priority.lower()
        return skysched.read_targets(
            *paths,
            priority=meaning,
            resolve=self.resolve,
            ephemerides=self.ephemeris or (),
            telescope=telescope,
            date=date,
            **self._settings,
        )

    def log(self, path: Path, telescope: skysched.Telescope) -> skysched.Visits:
        return skysched.read_log(path, telescope=telescope, **self._settings)

    @property
    def _settings(self) -> dict[str, Any]:
        for entry in self.column or ():
            if "=" not in entry:
                raise InputError(f"--column is {entry!r}. Write ROLE=HEADING, as in ra=alfa.")
        unit = self.ra_unit
        return {
            "exposure_s": self.exposure,
            "format": self.format and self.format.lower(),
            "headings": self.columns.split(",") if self.columns else (),
            "columns": dict(entry.split("=", 1) for entry in self.column or ()),
            "ignore_columns": self.ignore_column or (),
            "sheet": self.sheet,
            "skip_bad_rows": self.skip_bad_rows,
            "ra_unit": unit and {"d": "degrees", "h": "hours"}.get(unit[0].lower(), unit),
        }


@dataclass
class Site:
    telescope: TelescopeName = None
    date: Date = None
    max_airmass: Annotated[float | None, option("In place of the telescope's.", "X")] = None
    min_altitude: Annotated[float | None, option("In place of the telescope's.", "DEGREES")] = None
    min_moon_separation: Annotated[float | None, option("Likewise.", "DEGREES")] = None
    twilight: Annotated[float | None, option("The Sun's greatest altitude, as -12.", "DEGREES")] = (
        None
    )

    def load(self) -> skysched.Telescope:
        limits = {
            "max_airmass": self.max_airmass,
            "min_altitude_deg": self.min_altitude,
            "min_moon_separation_deg": self.min_moon_separation,
            "max_sun_altitude_deg": self.twilight and -abs(self.twilight),
        }
        given = {key: value for key, value in limits.items() if value is not None}
        return load_telescope(self.telescope).changed(limits=given)


@dataclass
class Setting(Site):
    start: Annotated[
        str | None, option("Begin at now, 07:30Z, '21:30 local', or a UTC date and time.", "TIME")
    ] = None
    end: Annotated[str | None, option("Finish by this time.", "TIME")] = None
    done: Annotated[
        list[str] | None,
        option("A plan or log of visits made, or names. Repeatable.", "FILE|NAMES"),
    ] = None
    done_through: Annotated[
        str | None, option("The plan in --done was followed up to this visit.", "NAME")
    ] = None
    sky: Annotated[str, option("full (default): bands, Moon, twilight. Or simple.", "MODEL")] = (
        "full"
    )
    objective: Annotated[
        str | None,
        option("signal or priority. For a survey: volume, goal, complete or cadence.", "NAME"),
    ] = None

    def arguments(self, telescope: skysched.Telescope) -> dict[str, Any]:
        """Those that every problem takes."""
        objective = {"objective": self.objective.lower()} if self.objective else {}
        times = {
            "date": self.date,
            "start": self.start,
            "end": self.end,
            "done_through": self.done_through,
        }
        return times | objective | {"sky": self.sky.lower(), "done": self.visits_done(telescope)}

    def visits_done(self, telescope: skysched.Telescope) -> skysched.Visits | None:
        from skysched.model.origin import Origin

        logs = []
        for entry in self.done or ():
            if is_file(entry) or re.search(r"\.[a-z]{2,8}$", entry):
                logs.append(skysched.read_log(entry, site=telescope.site, date=self.date))
            else:
                names = [name.strip() for name in entry.split(",") if name.strip()]
                logs.append(skysched.Visits.of(Origin("--done"), name=names))
        return skysched.Visits.joined(logs) if logs else None

    @property
    def inputs(self) -> list[str | Path]:
        return [*telescope_files(self.telescope), *(self.done or ())]


@dataclass
class Effort:
    seed: Seed = 0
    time_limit: Annotated[float | None, option("How long to work.", "SECONDS")] = None
    iterations: Annotated[
        int | None, option("Or how much (episodes, for a learner). This repeats exactly.", "N")
    ] = None
    workers: Annotated[int | None, option("How many cores to use (default: up to 8).", "N")] = None

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "seed": self.seed,
            "time_limit_s": self.time_limit,
            "iterations": self.iterations,
            "workers": self.workers,
        }


@dataclass
class Output:
    output: Annotated[
        list[Path] | None,
        option("Write a file; its ending is its format. Repeatable.", "FILE", "-o", "--output"),
    ] = None
    json: Json = False

    def prepare(self, writers: dict[str, Any], *inputs: str | Path | None) -> list[Path]:
        """Refuse a bad output before the work starts."""
        from skysched.core.files import require_writable, writer_for

        for path in self.output or ():
            writer_for(path, writers)
        require_writable(self.output or (), [name for name in inputs if name and is_file(name)])
        return self.output or []


def is_file(name: str | Path) -> bool:
    try:
        return Path(name).is_file()
    except OSError:  # A long list of names is too long for a path.
        return False
