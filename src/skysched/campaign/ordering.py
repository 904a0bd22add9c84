"""From a rough plan to real nights: each is ordered with its true slews, and its gaps filled."""

from collections.abc import Callable
from typing import cast

import numpy as np

from skysched.campaign.diary import Diary, bookings, share_rate
from skysched.campaign.model import possible_nights
from skysched.campaign.problem import CampaignProblem
from skysched.core.arrays import Floats, Ints, Mask
from skysched.core.budget import Budget
from skysched.model.problem import Decisions, Scheduler

_SPARE_NIGHTS = 2.0  # A night is offered other requests enough to fill it so many times,
_FEWEST_SPARE, _MOST_SPARE = 30, 300  # within these limits.


class Timetable:
    """The visits of every night so far, whether sketched or ordered."""

    def __init__(self, campaign: CampaignProblem, diary: Diary | None) -> None:
        self._campaign, self._model = campaign, campaign.model
        model, self._sketched = campaign.model, diary is not None
        self._possible = possible_nights(model)
        self._count = np.zeros(self._possible.shape, int)
        self.nights = [Decisions(np.zeros(0, int), np.zeros(0))] * len(model.numbers)
        self._offered = [set[int]() for _ in model.numbers]
        for night in range(len(model.numbers)) if diary else ():
            way, start_s = bookings(model, cast(Diary, diary), night)
            rows = [row for own in way.tolist() for row in campaign.wants.ways[own]]
            self._keep(
                night, Decisions(np.array(rows, int), np.repeat(start_s, model.ways.legs[way]))
            )

    def decisions(self) -> Decisions:
        offsets_s = [own.start_s - self._campaign.origin_s for own in self._campaign.each_night]
        return Decisions(
            np.concatenate([own.target for own in self.nights]),
            np.concatenate(
                [own.not_before_s + s for own, s in zip(self.nights, offsets_s, strict=True)]
            ),
        )

    def has_news(self, night: int) -> bool:
        """Whether a request could now have the night, and was not offered it."""
        return not self._offered[night].issuperset(self._spare(night).tolist())

    def order(
        self, night: int, scheduler: Scheduler, budget: Callable[[], Budget], seed: int
    ) -> None:
        """A request with too few visits to be any use is taken out, and the rest tried again."""
        wants, held = self._model.wants, self._count[:, night] > 0
        offered = held | np.isin(np.arange(len(wants)), self._spare(night))
        self._offered[night].update(np.flatnonzero(offered).tolist())
        fewest = wants.fewest - wants.begun * (night == 0)
        mandatory = wants.required | (self._model.due == night)
        firm, bonus = mandatory | (held & (fewest > 1)), self._bonus(night, held)
        while offered.any():
            rows, problem = self._campaign.night(night, np.flatnonzero(offered), firm, bonus)
            problem.price = self._campaign.prices.dual.price[night] if self._sketched else None
            target, start_s = self.nights[night]
            kept = np.isin(target, rows)
            problem.sketch = Decisions(np.searchsorted(rows, target[kept]), start_s[kept] * 0)
            made = scheduler(problem, budget(), seed)
            visits = self._campaign.timed(rows, problem, made)
            self._keep(night, Decisions(visits.target, visits.start_s - problem.origin_s))
            short = offered & (self._count[:, night] < fewest)
            unwanted = short & (self._count[:, night] > 0)
            if (short & mandatory & held).any() and (offered & firm & ~mandatory).any():
                unwanted = offered & firm & ~mandatory
            if not unwanted.any():
                return
            offered &= ~unwanted
        self._keep(night, Decisions(np.zeros(0, int), np.zeros(0)))

    def _keep(self, night: int, decisions: Decisions) -> None:
        self.nights[night], self._count[:, night] = (
            decisions,
            self._campaign.wants.counted(decisions.target),
        )

    def _spare(self, night: int) -> Ints:
        """The requests that could have this night too, best first."""
        model, wants = self._model, self._model.wants
        booked = self._count > 0
        free = self._possible[:, night] & ~booked[:, night] & (booked.sum(axis=1) < wants.nights)
        if self._sketched:  # Several visits that count only together are the sketch's to place.
            free &= (wants.fewest == 1) | wants.required
        request = np.flatnonzero(free)
        near = np.abs(model.numbers - model.numbers[night]) < wants.gap_d[request, None]
        request = request[~(near & booked[request]).any(axis=1)]
        ways = model.ways[wants.first_way[request]]
        best = model.curves[ways.curve, night].max(axis=1) if model.timed else ways.worth
        mandatory = wants.required[request] | (model.due[request] == night)
        order = np.lexsort(
            (-best / ways.charged_s - self._bonus(night, free & False)[request], ~mandatory)
        )
        room_s = _SPARE_NIGHTS * model.capacity_s[night].sum()
        count = np.searchsorted(
            ways.charged_s[order].cumsum(), room_s if self._sketched else 3 * room_s
        )
        count = min(count, _MOST_SPARE) if self._sketched else count
        return np.take(request, order[: max(count, _FEWEST_SPARE, mandatory.sum())])

    def _bonus(self, night: int, held: Mask) -> Floats:
        """By request: the worth of a second, to a programme that needs this night for its share."""
        model, programme = self._model, self._model.wants.programme
        charged_s = self._count * model.ways.charged_s[model.wants.first_way, None]
        had_s, tonight_s = (
            np.bincount(programme, part, len(model.allotted_s))
            for part in (charged_s.sum(axis=1), charged_s[:, night])
        )
        owed_s, rate = (model.allotted_s - had_s)[programme], share_rate(model)
        # A newcomer has less, so that it fills a gap and displaces no other programme's due.
        bonus: Floats = rate * np.where(held, 3.0 * (owed_s + tonight_s[programme] > 0), owed_s > 0)
        return bonus
