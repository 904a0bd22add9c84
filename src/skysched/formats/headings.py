"""Which column is which, and in what unit: the words that people put above their columns."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from skysched.core.times import ZONES_H

# Patterns match a heading once it is in lower case, with only its letters and digits left.
DEGREES = {"deg(?:ree)?s?|d": 1.0, "dms|s?ddmm(?:s+)?": 1.0, "rad(?:ian)?s?": 180 / math.pi}
RA_UNITS = DEGREES | {"hourangle|h(?:ou)?rs?(?:min)?|hms|hhmm(?:s+)?|h": 15.0}
SECONDS = {
    "sec(?:ond)?s?|s|hhmmss|hms": 1.0,
    "ms|msec|milliseconds?": 1e-3,
    "ks|ksec": 1e3,
    "min(?:ute)?s?|m": 60.0,
    "h(?:ou)?rs?|h": 3600.0,
    "days?|d": 86_400.0,
}
MAS_A_YEAR = {"mas(?:per)?(?:yr|year|a|y)1?": 1.0, "arcsec(?:per)?(?:yr|year|a|y)1?": 1e3}
# Seconds of time are of RA itself, not on the sky. Their sign marks them.
PM_RA_UNITS = MAS_A_YEAR | {"s(?:ec)?(?:per)?(?:yr|year|a|y)1?": -15e3}
ARCSECONDS = {"arcsec(?:ond)?s?|as": 1.0}
_FRAMES = "(?:eq?|ep)?j?20000?|icrs|fk5|b?19500?|fk4|decimal|sexagesimal|sex|str(?:ing)?|j"
_CLOCKS = "|".join(ZONES_H) + "|local|mjd|jd|isot?|time|date"


@dataclass(frozen=True, eq=False)
class Role:
    """A meaning that a column can have. `aliases` are patterns, the most telling first."""

    name: str
    aliases: str
    units: Mapping[str, float] = field(default_factory=dict)
    remarks: str = ""  # Words that may follow the alias and leave the unit alone.
    optional: bool = False  # A heading with a remark that is not known is then something else.


class Match(NamedTuple):
    rank: int
    unit: float | None
    remarks: str
    unknown: str  # What stood in brackets and was not understood.

    @property
    def fk4(self) -> bool:
        return "1950" in self.remarks or "fk4" in self.remarks

    @property
    def preference(self) -> tuple[bool, int, bool]:
        """Of two columns for one role, the lesser is taken."""
        return bool(self.unknown and self.unit is None), self.rank, self.fk4


NAME = Role(
    "name",
    "name (?:target|object|obj|star|source|field|pl|common)name toi target object star designation "
    "catalogu?e?entry mainid hostname source objid field "
    "(?:target|object|obj|source|field|unique)id id identifier label hex pane",
)
RA = Role("ra", "ra|rightascension (?:field|target|obj|tel|s)ra alpha|α", RA_UNITS, _FRAMES)
DEC = Role("dec", "dec|declination|decl|de (?:field|target|obj|tel|s)dec delta|δ", DEGREES, _FRAMES)
POSITION = Role("position", "coord(?:inate)?s?1?|position|pos|radec", remarks=_FRAMES + "|deg")
EQUINOX = Role("equinox", "equinox radesys coordsys|csys|(?:coord)?frame")
EPOCH = Role("pm_epoch_yr", "pmepoch refepoch epoch", remarks="yr|year", optional=True)
PM_RA = Role(
    "pm_ra_mas_per_yr", "(?:s[ty])?pmra(?:cosdec)? propermotion(?:in)?ra rapm", PM_RA_UNITS
)
PM_DEC = Role("pm_dec_mas_per_yr", "(?:s[ty])?pmdec? propermotion(?:in)?dec decpm", MAS_A_YEAR)
EXPOSURE = Role(
    "exposure_s",
    "exposure(?:time|length|sec)|exp(?:time|t)|texp|otmexptime exposure|exp "
    "int(?:egration)?time|integration|itime|tint duration",
    SECONDS,
)
COUNT = Role(
    "count", "count n(?:um(?:ber)?)?(?:of)?exp(?:s|osures)? exposures(?:pervisit)? nframes frames"
)
PRIORITY = Role("priority", "weight|priority|prio?|prior")
PERIOD = Role("period_d", "(?:orbital)?period|plorbper", SECONDS)
T0 = Role(
    "t0_bjd",
    "t0|tc|pltranmid|(?:mid)?transit(?:epoch|midpoint|time)",
    remarks="bjd|tdb|days?|d",
    optional=True,
)
DURATION = Role("duration_h", "pltrandurh?|transitduration|t14|duration", SECONDS)
BASELINE = Role("baseline_s", "baseline", SECONDS)
PHASE_MIN = Role("phase_min", "phasemin|minphase")
PHASE_MAX = Role("phase_max", "phasemax|maxphase")
MAG = Role(
    "mag",
    "mag(?:nitude)? (?:s[ty])?rmag (?:s[ty])?v(?:isual)?mag (?:phot)?g(?:mean)?mag "
    "(?:st)?t(?:ess)?mag",
    remarks="nitude|mag|ab|vega",
    optional=True,
)
ACQUISITION = Role("acquisition_s", "acq(?:uisition)?(?:time)?", SECONDS)
MAX_SUN = Role("max_sun_altitude_deg", "maxsunalt(?:itude)?", DEGREES)
MAX_MOON = Role("max_moon_illumination", "maxmoonillum(?:ination)?")
MAX_SEEING = Role("max_seeing_arcsec", "max(?:imum)?seeing", ARCSECONDS)
ASAP = Role("asap", "asap")
GROUP = Role("group", "group")
ONE_OF = Role("one_of", "oneof")
CALIBRATOR = Role("calibrator_for", "calibratorfor")
COMPANION = Role("companion_of", "companionof")
UNPLANNED = Role("unplanned", "unplanned")
SLIT = Role("pa_deg", "(?:slit)?(?:pa|positionangle)", DEGREES)
RANK = Role("rank", "rank")
FILTER = Role("filter", "filters? bands? filtername passband filt?")
EARLIEST = Role(
    "earliest_utc", "earliest(?:start)? notbefore windowstart early(?:time)?", remarks=_CLOCKS
)
LATEST = Role("latest_utc", "latest(?:end)? notafter windowend late", remarks=_CLOCKS)
MAX_AIRMASS = Role("max_airmass", "max(?:imum)?airmass airmass(?:max|limit)")
MIN_ALTITUDE = Role("min_altitude_deg", "min(?:imum)?(?:alt(?:itude)?|elev(?:ation)?)", DEGREES)
MIN_MOON = Role(
    "min_moon_separation_deg",
    "min(?:imum)?(?:moon|lunar)(?:sep(?:aration)?|dist(?:ance)?|angle)?",
    DEGREES,
)
GOAL = Role("goal_s", "goal depthgoal goal(?:depth|time|teff)", SECONDS)
VISITS = Role("visits", "n?visits (?:desired)?visits(?:in|per|a)night nintramax")
MIN_VISITS = Role("min_visits", "min(?:imum)?visits acceptedvisitspernight nintramin")
MIN_GAP = Role("min_gap_s", "min(?:imum)?gap(?!d|night)", SECONDS)
CADENCE_H = Role("cadence_h", "(?:minimum)?intranightcadence tauintra", SECONDS)
NIGHTS = Role("nights", "(?:n(?:um(?:ber)?)?)?(?:of)?nights(?:persemester)? nintermax")
MIN_GAP_D = Role(
    "min_gap_d", "min(?:imum)?gap(?:d|days?|nights?) (?:minimum)?internightcadence tauinter"
)
REQUIRED = Role("required", "required must(?:observe)? mandatory")
ACTIVE = Role("active", "active enabled")
TILING = Role("tiling", "tiling")
CADENCE = Role("cadence_d", "cadence(?:d|days?|nights?)")
PROGRAMME = Role("programme", "program(?:me)?(?:code|name|id)?")
EXPOSURE_AT = Role("exposure_at_utc", "exposureat otmstart", remarks=_CLOCKS)

START = Role(
    "start_utc",
    "(?:utc?|observation)?start begin from datetime timestamp time(?:obs)? utc? mjd(?:obs)?",
    remarks=_CLOCKS,
)
DATE = Role("date_utc", "(?:utc?)?date(?:obs)?", remarks="utc?|gmt|local")
END = Role("end_utc", "(?:utc?)?(?:end|stop) finish until to", remarks=_CLOCKS)
FWHM = Role("fwhm_arcsec", "fwhm psffwhm seeingfwhmeff seeing", ARCSECONDS)
TAU = Role("tau", "tau τ teff")


ALL = tuple(role for role in dict(vars()).values() if isinstance(role, Role))


@lru_cache(maxsize=4096)
def match(role: Role, heading: str) -> Match | None:
    if len(heading) > 100:
        return None
    # Without its underscore, exposure_s would read as a number of exposures.
    spelt_out = re.sub(r"[\W_]s(?=\s*(?:[(\[]|$))", "sec", heading.lower().replace("°", "deg"))
    spelt_out = re.sub(r"^epoch[\W_]*bjd.*", "t0", spelt_out)  # As ExoFOP has it.
    spelt_out = re.sub(r"^cadence\W+", "cadence", spelt_out)  # Without its unit, it is not ours.
    words, *brackets = re.split(r"[(\[]", spelt_out)
    word = "|".join(filter(None, [*role.units, role.remarks, "in"]))
    for rank, alias in enumerate(role.aliases.split()):
        found = re.fullmatch(f"(?:{alias})((?:{word}){{0,4}})", _squashed(words))
        if found is None:
            continue
        known = [b for b in brackets if re.fullmatch(f"(?:{word}){{0,4}}", _squashed(b))]
        remarks = found[1] + "".join(map(_squashed, known))
        unit = _unit(role, remarks)
        unknown = "".join(b for b in brackets if b not in known).strip(")] ")
        if unknown and unit is None and role.optional:
            return None
        return Match(rank, unit, remarks, unknown if role.units or role.remarks else "")
    return None


def _unit(role: Role, remarks: str) -> float | None:
    others = "|".join(filter(None, [role.remarks, "in"]))
    for pattern, unit in role.units.items():
        if re.fullmatch(f"(?:{others})*(?:{pattern}){{1,2}}(?:{others})*", remarks):
            return unit
    return None


def _squashed(text: str) -> str:
    return re.sub(r"[\W_]", "", text)
