"""The game for each kind of problem."""

from typing import Any

from skysched.night.game import NightGame
from skysched.survey.game import SurveyGame

GAMES: dict[str, Any] = {"night": NightGame, "survey": SurveyGame}
