"""From whatever a caller has to our own objects. Files are read here, and no deeper."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from skysched.api.files import read_log, read_targets
from skysched.core.times import TimeLike
from skysched.core.units import Measure
from skysched.core.windows import Windows
from skysched.formats.conditions import read_weather, read_windows
from skysched.formats.opening import Source
from skysched.formats.programmes import read_programmes
from skysched.learning.agents import Agent, read_agent
from skysched.model.columns import with_exposure
from skysched.model.origin import Origin
from skysched.model.plan import Plan
from skysched.model.programmes import Programmes
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.sky.weather import Weather
from skysched.telescope.description import Telescope


def as_targets(
    given: Targets | Source, telescope: Telescope, date: TimeLike, exposure_s: Measure = None
) -> Targets:
    several = (
        isinstance(given, list | tuple) and all(isinstance(p, str | Path) for p in given) and given
    )
    if not isinstance(given, Targets):
        given = read_targets(*(given if several else [given]), site=telescope.site, date=date)
    if exposure_s is None:
        return given
    return given.changed(exposure_s=with_exposure(given.exposure_s, exposure_s))


def as_visits(given: Visits | Source, telescope: Telescope, date: TimeLike = None) -> Visits:
    """A list may hold names, or any of the others."""
    if isinstance(given, Plan):
        return given.visits
    if isinstance(given, list | tuple | set | None):
        names = [part for part in given or () if isinstance(part, str)]
        others = [
            as_visits(part, telescope, date) for part in given or () if not isinstance(part, str)
        ]
        return Visits.joined([Visits.of(Origin("the visits done"), name=names), *others])
    return given if isinstance(given, Visits) else read_log(given, site=telescope.site, date=date)


def as_windows(given: Windows | Source, telescope: Telescope) -> Windows | None:
    return given if isinstance(given, Windows | None) else read_windows(given, telescope.site)


def as_weather(given: str | Weather | Source, telescope: Telescope) -> str | Weather:
    named = isinstance(given, str) and given in ("clear", "simulated")
    return given if named or isinstance(given, Weather) else read_weather(given, telescope)


def as_agent(given: Agent | str | Path) -> Agent:
    return given if isinstance(given, Agent) else read_agent(given)


def as_programmes(given: Mapping[str, float] | Source) -> Programmes | None:
    """A mapping from names to numbers gives shares."""
    if isinstance(given, Mapping) and all(map(np.isscalar, given.values())):
        return Programmes(given)
    return given if isinstance(given, Programmes | None) else read_programmes(given)
