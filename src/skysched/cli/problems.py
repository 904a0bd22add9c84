"""The options that describe each kind of problem."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import skysched
from skysched.cli.options import ReadOptions, Setting, option
from skysched.core.errors import InputError


@dataclass
class Habits:
    first: Annotated[
        list[str] | None, option("Observe it as soon as possible. Repeatable.", "NAME")
    ] = None
    scale_exposures: Annotated[
        bool, option("Divide exposures by τ, to hold signal-to-noise.", None, "--scale-exposures")
    ] = False

    @property
    def arguments(self) -> dict[str, Any]:
        return {"first": self.first or (), "scale_exposures": self.scale_exposures}


@dataclass
class Tonight:
    habits: Habits = field(default_factory=Habits)
    pointing: Annotated[
        str | None, option("Where the telescope points now: a target, or RA,DEC.", "WHERE")
    ] = None
    seeing: Annotated[float | None, option("The zenith seeing now.", "ARCSEC")] = None
    cloud: Annotated[float, option("The extinction by cloud now.", "MAGNITUDES")] = 0.0

    def night(self, paths: list[Path], setting: Setting, reading: ReadOptions) -> skysched.Night:
        telescope = setting.load()
        targets = reading.targets(paths, telescope, setting.date)
        pointing: Any = self.pointing
        if pointing and pointing.count(",") == 1 and pointing not in targets.name:
            ra, dec = pointing.split(",")
            place = skysched.read_targets({"ra": [ra], "dec": [dec]}, ra_unit="degrees")
            pointing = place.ra_deg[0], place.dec_deg[0]
        return skysched.Night(
            targets,
            telescope,
            **setting.arguments(telescope),
            **self.habits.arguments,
            pointing=pointing,
            seeing_arcsec=self.seeing,
            cloud_mag=self.cloud,
        )


@dataclass
class Allocation:
    nights: Annotated[int | None, option("How many nights.", "N")] = None
    windows: Annotated[Path | None, option("Or the time allocated: starts and ends.", "FILE")] = (
        None
    )
    programmes: Annotated[Path | None, option("Each programme's hours or share.", "FILE")] = None

    @property
    def given(self) -> bool:
        return self.nights is not None or self.windows is not None

    @property
    def inputs(self) -> list[str | Path | None]:
        return [self.windows, self.programmes]

    def campaign(
        self, paths: list[Path], setting: Setting, reading: ReadOptions, habits: Habits
    ) -> skysched.Campaign:
        telescope = setting.load()
        return skysched.Campaign(
            reading.targets(paths, telescope, setting.date),
            telescope,
            nights=self.nights,
            windows=self.windows,
            programmes=self.programmes,
            **setting.arguments(telescope),
            **habits.arguments,
        )


@dataclass
class Colours:
    bands: Annotated[str | None, option("For fields that name no filter, as g,r,i.", "BANDS")] = (
        None
    )
    min_gap: Annotated[float, option("Between two visits to a field.", "SECONDS")] = 0.0


@dataclass
class Season:
    allocation: Allocation = field(default_factory=Allocation)
    colours: Colours = field(default_factory=Colours)
    weather: Annotated[
        str, option("clear (default), simulated (from --seed), a weather file or a log.", "SOURCE")
    ] = "clear"
    cadence: Annotated[float | None, option("The nights between a field's pairs.", "DAYS")] = None
    pair_gap: Annotated[
        str | None, option("Seconds from one visit of a pair to the other (1200,3600).", "MIN,MAX")
    ] = None

    @property
    def inputs(self) -> list[str | Path | None]:
        return [*self.allocation.inputs, self.weather]

    def survey(
        self, paths: list[Path], setting: Setting, reading: ReadOptions, seed: int
    ) -> skysched.Survey:
        telescope = setting.load()
        return skysched.Survey(
            reading.targets(paths, telescope, setting.date),
            telescope,
            nights=self.allocation.nights,
            windows=self.allocation.windows,
            **setting.arguments(telescope),
            bands=self.colours.bands,
            min_gap_s=self.colours.min_gap,
            weather=self.weather,
            weather_seed=seed,
            cadence_d=self.cadence,
            pair_gap_s=self._pair_gap_s,
            programmes=self.allocation.programmes,
        )

    @property
    def _pair_gap_s(self) -> list[float] | None:
        try:
            return None if self.pair_gap is None else [*map(float, self.pair_gap.split(","))]
        except ValueError:
            raise InputError(
                f"--pair-gap is {self.pair_gap!r}. Give seconds, as 1200,3600."
            ) from None


@dataclass
class Alert:
    fields: Annotated[
        Path | None, option("A fixed grid. Without one, tiles are laid freely.", "FILE")
    ] = None
    footprint: Annotated[
        str | None, option("The camera: a DS9 region file, or a radius in degrees.", "FILE")
    ] = None
    hours: Annotated[float | None, option("How long from the start (default 24).", "HOURS")] = None
    done_footprint: Annotated[
        str | None, option("The camera of the pointings in --done, if it is another.", "FILE")
    ] = None

    @property
    def inputs(self) -> list[str | Path | None]:
        return [self.fields, self.footprint, self.done_footprint]

    def tiling(
        self, path: Path, setting: Setting, reading: ReadOptions, colours: Colours
    ) -> skysched.Tiling:
        telescope = setting.load()
        arguments = setting.arguments(telescope)
        if arguments.pop("objective", None) or arguments.pop("done_through"):
            raise InputError("--objective and --done-through are not for a map.")
        return skysched.Tiling(
            path,
            telescope,
            fields=self.fields and reading.targets([self.fields], telescope, None),
            footprint=self.footprint,
            bands=colours.bands or "r",
            exposure_s=reading.exposure,
            min_gap_s=colours.min_gap,
            hours=self.hours,
            done_footprint=self.done_footprint,
            **arguments,
        )


@dataclass
class AnyProblem:
    """A campaign if it says so; a survey if it has nights or windows; and otherwise a night."""

    setting: Setting = field(default_factory=Setting)
    reading: ReadOptions = field(default_factory=ReadOptions)
    tonight: Tonight = field(default_factory=Tonight)
    season: Season = field(default_factory=Season)
    campaign: Annotated[
        bool, option("The nights are a campaign, and not a survey.", None, "--campaign")
    ] = False

    @property
    def inputs(self) -> list[str | Path | None]:
        return [*self.setting.inputs, *self.season.inputs, *(self.reading.ephemeris or ())]

    def problem(self, paths: list[Path], seed: int) -> Any:
        tonight, season, allocation = self.tonight, self.season, self.season.allocation
        if self.campaign:
            if tonight != Tonight(tonight.habits) or season != Season(allocation):
                raise InputError(
                    "Some of those options are not a campaign's. See `skysched campaign -h`."
                )
            return allocation.campaign(paths, self.setting, self.reading, tonight.habits)
        if allocation.given and tonight != Tonight():
            raise InputError(
                "--first, --scale-exposures, --pointing, --seeing and --cloud are not for a survey."
            )
        if allocation.given:
            return season.survey(paths, self.setting, self.reading, seed)
        if season != Season():
            raise InputError("Those options are for a survey. Add --nights N or --windows FILE.")
        return tonight.night(paths, self.setting, self.reading)


@dataclass
class AnyOrMap:
    """With --map, the problem is a tiling, and any list is its grid."""

    others: AnyProblem
    alert: Alert
    map: Annotated[Path | None, option("The problem is to cover this probability map.", "MAP")] = (
        None
    )

    @property
    def inputs(self) -> list[str | Path | None]:
        return [*self.others.inputs, *self.alert.inputs, self.map]

    def problem(self, paths: list[Path], seed: int) -> Any:
        others, alert = self.others, self.alert
        if self.map is None:
            if not paths or alert != Alert():
                raise InputError(
                    "Give a list of targets; or for --fields, --footprint and --hours, --map MAP."
                )
            return others.problem(paths, seed)
        colours = others.season.colours
        if others != AnyProblem(others.setting, others.reading, season=Season(colours=colours)):
            raise InputError("Some of those options are not for a map. See `skysched tile -h`.")
        if len({*paths, *filter(None, [alert.fields])}) > 1:
            raise InputError("A map takes one grid of fields.")
        return replace(alert, fields=alert.fields or next(iter(paths), None)).tiling(
            self.map, others.setting, others.reading, colours
        )
