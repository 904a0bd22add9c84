"""The telescope file."""

import datetime as dt
import logging
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from skysched.core.sections import Rate, Section
from skysched.sky.brightness import Band, band_named
from skysched.sky.weather import SEEING_ARCSEC, Climate
from skysched.telescope import loading

Seconds = Annotated[float, Field(ge=0, le=86_400)]
Altitude = Annotated[float, Field(ge=0, le=90)]
Azimuth = Annotated[float, Field(ge=0, le=360)]
Wound = Annotated[float, Field(ge=-720, le=720)]
Declination = Annotated[float, Field(ge=-90, le=90)]
Hours = Annotated[float, Field(ge=0, le=12)]
Keyword = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)

DEFAULT_MAX_AIRMASS = 2.0


@cache
def _zone_at(east_deg: float, latitude_deg: float) -> str:
    from tzfpy import get_tz

    return get_tz(east_deg, latitude_deg) or f"Etc/GMT{-round(east_deg / 15):+d}"


class Site(Section):
    latitude_deg: Declination
    longitude_deg: Annotated[float, Field(ge=-180, le=360)]
    height_m: Annotated[float, Field(ge=-500, le=10_000)] = 0
    timezone: str | None = None
    zenith_seeing_arcsec: Annotated[float, Field(ge=SEEING_ARCSEC[0], le=SEEING_ARCSEC[1])] = 0.9

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except KeyError, ValueError, OSError:
            raise ValueError("use an IANA name such as America/Santiago") from None

    @property
    def east_deg(self) -> float:
        """The longitude from −180 to 180."""
        return self.longitude_deg - 360 * (self.longitude_deg > 180)

    @property
    def zone(self) -> dt.tzinfo:
        """The one given, or else the one in force at the site."""
        return ZoneInfo(self.timezone or _zone_at(self.east_deg, self.latitude_deg))

    @property
    def seems_mirrored(self) -> bool:
        """A remote observer may use any zone, so this is only a sign of a slip."""
        zone_h = (self.zone.utcoffset(dt.datetime(2020, 1, 1)) or dt.timedelta()) / dt.timedelta(
            hours=1
        )
        off_h, mirrored_h = (
            abs((zone_h + sign * self.east_deg / 15 + 12) % 24 - 12) for sign in (-1, 1)
        )
        return bool(self.timezone) and off_h > 4 and mirrored_h < 2


class Obstruction(Section):
    """A floor on altitude over the sector that runs east from one azimuth to the other."""

    from_azimuth_deg: Azimuth
    to_azimuth_deg: Azimuth
    min_altitude_deg: Altitude = 90


class Limits(Section):
    max_airmass: Annotated[float, Field(ge=1)] | None = None
    min_altitude_deg: Altitude | None = None
    max_altitude_deg: Altitude = 90
    min_dec_deg: Declination = -90
    max_dec_deg: Declination = 90
    min_hour_angle_h: Annotated[float, Field(ge=-12, le=12)] | None = None
    max_hour_angle_h: Hours = 12
    hour_angle_by_dec: tuple[tuple[Declination, Hours], ...] = ()
    horizon: tuple[Obstruction, ...] = ()
    min_moon_separation_deg: Annotated[float, Field(ge=0, le=180)] | None = None
    full_moon_separation_deg: Annotated[float, Field(ge=0, le=180)] | None = None
    max_sun_altitude_deg: Annotated[float, Field(ge=-90, le=90)] = -18
    max_filter_changes: Annotated[int, Field(ge=0)] | None = None  # In a night.

    @field_validator("max_sun_altitude_deg")
    @classmethod
    def _is_no_slip(cls, altitude_deg: float) -> float:
        if 3 <= altitude_deg <= 20:
            raise ValueError(
                f"twilight is below the horizon: write -{altitude_deg:g}, or 90 for daylight"
            )
        return altitude_deg

    @model_validator(mode="before")
    @classmethod
    def _with_a_moon_limit(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and given.get("full_moon_separation_deg") is None:
            return {"min_moon_separation_deg": 30.0} | dict(given)
        return given

    @property
    def airmass_limit(self) -> float:
        """The default applies only where nothing else keeps the telescope off the horizon."""
        unlimited = self.min_altitude_deg is not None
        return self.max_airmass or (float("inf") if unlimited else DEFAULT_MAX_AIRMASS)


class Slew(Section):
    model: Annotated[Literal["great-circle", "equatorial", "alt-az"], Keyword] = "great-circle"
    rate_deg_per_s: Rate = 1.0
    hour_angle_rate_deg_per_s: Rate | None = None
    dec_rate_deg_per_s: Rate | None = None
    azimuth_rate_deg_per_s: Rate | None = None
    altitude_rate_deg_per_s: Rate | None = None
    acceleration_deg_per_s2: Rate | None = None
    hour_angle_acceleration_deg_per_s2: Rate | None = None
    dec_acceleration_deg_per_s2: Rate | None = None
    azimuth_acceleration_deg_per_s2: Rate | None = None
    altitude_acceleration_deg_per_s2: Rate | None = None
    dome_rate_deg_per_s: Rate | None = None  # In azimuth, round an alt-az mount.
    wrap_azimuth_deg: Azimuth | None = None
    azimuth_range_deg: tuple[Wound, Wound] | None = None
    meridian_flip_s: Seconds = 0
    settle_s: Seconds = 0

    @field_validator("azimuth_range_deg")
    @classmethod
    def _is_a_range(cls, ends_deg: tuple[float, float] | None) -> tuple[float, float] | None:
        if ends_deg and not 360 <= ends_deg[1] - ends_deg[0] <= 720:
            raise ValueError("give the two ends, 360° to 720° apart, as [-145, 315]")
        return ends_deg

    @property
    def wrap_deg(self) -> tuple[float, float] | None:
        """The ends of an alt-az mount's travel in azimuth, if it has any."""
        cut_deg = self.wrap_azimuth_deg
        ends_deg = self.azimuth_range_deg if cut_deg is None else (cut_deg - 360, cut_deg)
        return ends_deg if self.model == "alt-az" else None

    @property
    def axis_rates_deg_per_s(self) -> tuple[float, float]:
        """Around the mount's pole, and towards it."""
        return self._by_axis("rate_deg_per_s")

    @property
    def axis_accelerations_deg_per_s2(self) -> tuple[float, float]:
        """Likewise. Infinite where none is given."""
        return self._by_axis("acceleration_deg_per_s2")

    def _by_axis(self, key: str) -> tuple[float, float]:
        axes = {"equatorial": ("hour_angle_", "dec_"), "alt-az": ("azimuth_", "altitude_")}
        around, towards = (
            getattr(self, axis + key) or getattr(self, key) or float("inf")
            for axis in axes.get(self.model, ("", ""))
        )
        return around, towards


class Instrument(Section):
    readout_s: Seconds = 0
    filter_change_s: Seconds = 0
    acquisition_s: Seconds = 0
    max_exposure_s: Annotated[float, Field(ge=1)] | None = None
    overheads: Annotated[Literal["serial", "parallel"], Keyword] = "serial"


class Optics(Section):
    """The camera's field: a circle, a square, or the shapes in a DS9 region file."""

    radius_deg: Annotated[float, Field(ge=0.001, le=30)] | None = None
    width_deg: Annotated[float, Field(ge=0.001, le=60)] | None = None
    footprint: str | None = None

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if len(self.model_dump(exclude_none=True)) > 1:
            raise ValueError("give only one of radius_deg, width_deg and footprint")
        return self


class Telescope(Section):
    """A site, and the limits, speeds, bands and climate of the telescope there.

    Parameters
    ----------
    name
        For titles and messages.
    site, limits, slew, instrument, camera, weather, bands
        The tables of a telescope file, as dicts. A key that ends in a unit also takes a Quantity.

    Examples
    --------
    >>> site = {"latitude_deg": 51.5, "longitude_deg": -0.1}
    >>> skysched.Telescope(site=site, instrument={"readout_s": 2 * u.min}).instrument.readout_s
    120.0
    """

    name: str = "Telescope"
    site: Site
    limits: Limits = Limits()
    slew: Slew = Slew()
    instrument: Instrument = Instrument()
    camera: Optics = Optics()
    weather: Climate = Field(default_factory=dict, validate_default=True)
    bands: dict[str, Band] = Field(default_factory=dict, validate_default=True)

    @field_validator("weather", "bands", mode="before")
    @classmethod
    def _over_fitted(cls, given: Any, field: ValidationInfo) -> Any:
        """What a file leaves out of these is taken from the fit to Blanco's log."""
        fitted = loading.preset("blanco")[str(field.field_name)]
        if field.field_name == "bands":  # When to retake an exposure is each team's own rule.
            fitted = {name: band | {"least_tau": 0} for name, band in fitted.items()}
        return loading.merged(fitted, given) if isinstance(given, Mapping) else given

    @classmethod
    def load(cls, source: str | Path) -> Self:
        """Find a telescope by name.

        Parameters
        ----------
        source
            A preset's name, an MPC observatory code, the path of a TOML file, or "LAT,LON[,HEIGHT]"
            in degrees north and east, and metres.

        Examples
        --------
        >>> skysched.Telescope.load("keck1").name
        'Keck I'
        """
        telescope = loading.load(cls, source)
        if telescope.site.seems_mirrored:
            logging.getLogger("skysched").warning(
                f"{source}: the time zone fits longitude {-telescope.site.east_deg:g}, and not "
                f"{telescope.site.east_deg:g}. East is positive."
            )
        return telescope

    @classmethod
    def at(cls, where: Any) -> Self:
        """A plain telescope at a site.

        Parameters
        ----------
        where
            An astropy EarthLocation, or an astroplan Observer, whose name and time zone are kept.

        Examples
        --------
        >>> from astropy.coordinates import EarthLocation
        >>> skysched.Telescope.at(EarthLocation(lon=-70.4, lat=-24.6)).limits.airmass_limit
        2.0
        """
        place, zone = getattr(where, "location", where), str(getattr(where, "timezone", "UTC"))
        site = {"latitude_deg": place.lat, "longitude_deg": place.lon, "height_m": place.height}
        # UTC is only astroplan's default.
        site |= {"timezone": zone if "/" in zone else None}
        name = getattr(where, "name", None) or "Telescope"
        return loading.validated(cls, {"name": name, "site": site} | loading.BARE, name)

    @property
    def location(self) -> Any:
        """The site, as an astropy EarthLocation."""
        from astropy.coordinates import EarthLocation

        site = self.site
        return EarthLocation.from_geodetic(site.east_deg, site.latitude_deg, site.height_m)

    def with_bands(self, filters: Iterable[str]) -> Self:
        """A copy that knows these filters. Those that are new to it get a band's defaults."""
        new: dict[str, Any] = {
            name: {} for name in sorted(set(filters)) if not band_named(self.bands, name)
        }
        return self.changed(bands=new)

    def changed(self, **sections: Mapping[str, Any]) -> Self:
        """A copy with some keys changed.

        Parameters
        ----------
        **sections
            For each table of the telescope file, the keys to change.

        Examples
        --------
        >>> skysched.Telescope.load("keck1").changed(limits={"max_airmass": 1.5}).limits.max_airmass
        1.5
        """
        settings = loading.merged(self.model_dump(exclude_unset=True), sections)
        return loading.validated(type(self), settings, self.name)
