"""The candidates form as a batch. Each episode has its own planner, so they take turns."""

from skysched.core.arrays import Ints
from skysched.model.batch import Screen
from skysched.model.problem import CANDIDATES, Decisions, Playable


class InTurn:
    def __init__(self, problem: Playable, episodes: int, shaped: bool = False) -> None:
        self._problem, self._shaped = problem, shaped
        self._episodes = {0: problem.candidates(shaped)}
        self.FEATURES, self.SHOWN = self._episodes[0].FEATURES, CANDIDATES

    def restart(self, episodes: Ints, seeds: Ints, screen: Screen) -> None:
        for episode in episodes.tolist():
            if episode in self._episodes:
                self._episodes[episode].restart()
            else:
                self._episodes[episode] = self._problem.candidates(self._shaped)
            self._show(episode, screen)

    def step(self, episodes: Ints, rows: Ints, screen: Screen) -> None:
        for episode, row in zip(episodes.tolist(), rows[episodes].tolist(), strict=True):
            candidates = self._episodes[episode]
            reward = candidates.play(row)
            screen.reward[episode] = candidates.shaped_reward if self._shaped else reward
            self._show(episode, screen)

    def decisions(self, episode: int) -> Decisions:
        return self._episodes[episode].decisions()

    def progress(self, episode: int) -> float:
        return self._episodes[episode].progress

    def _show(self, episode: int, screen: Screen) -> None:
        candidates = self._episodes[episode]
        screen.features[episode], screen.counts[episode] = candidates.features, candidates.count
