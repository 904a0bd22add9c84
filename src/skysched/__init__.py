"""A telescope scheduler for nights and surveys, with a proven bound on every plan."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from skysched.checking import check as check
    from skysched.errors import InputError as InputError
    from skysched.formats.logs import read_log as read_log
    from skysched.formats.target_lists import read_targets as read_targets
    from skysched.learning.agents import read_agent as read_agent
    from skysched.live import LiveSurvey as LiveSurvey
    from skysched.log import Log as Log
    from skysched.night.problem import Night as Night
    from skysched.plan import Plan as Plan
    from skysched.problem import Decisions as Decisions
    from skysched.solving import solve as solve
    from skysched.studies.calibration import calibrate as calibrate
    from skysched.studies.comparison import compare as compare
    from skysched.studies.realisations import realise as realise
    from skysched.studies.replay import replay as replay
    from skysched.survey.footprints import Footprint as Footprint
    from skysched.survey.problem import Survey as Survey
    from skysched.targets import Targets as Targets
    from skysched.telescope.description import Telescope as Telescope
    from skysched.training import train as train

# Imported on first use, so that `skysched --help` need not wait for Numba.
_HOMES = {
    "Decisions": "problem",
    "InputError": "errors",
    "Footprint": "survey.footprints",
    "LiveSurvey": "live",
    "Log": "log",
    "Night": "night.problem",
    "Plan": "plan",
    "Survey": "survey.problem",
    "Targets": "targets",
    "Telescope": "telescope.description",
    "calibrate": "studies.calibration",
    "replay": "studies.replay",
    "check": "checking",
    "read_agent": "learning.agents",
    "train": "training",
    "compare": "studies.comparison",
    "read_log": "formats.logs",
    "read_targets": "formats.target_lists",
    "realise": "studies.realisations",
    "solve": "solving",
}
__all__ = list(_HOMES)

gymnasium.register("skysched/Night-v0", "skysched.environments:night")
gymnasium.register("skysched/Survey-v0", "skysched.environments:survey")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
