"""Allotting requests to nights: force a visit in, fill the holes that it leaves, and anneal.

The bound's prices say which visits to try at each time. So idle time wanders from night to night,
until it meets a request that can use it.
"""

import math
from typing import NamedTuple

import numpy as np

from skysched.campaign.bound import Dual, fill_regrets, typical_rate
from skysched.campaign.diary import (
    IDLE,
    Diary,
    can_start,
    cancel_night,
    clear,
    gain_of,
    spacing,
    undo,
    write,
)
from skysched.campaign.model import NO_NIGHT, Model, spans_of, visits_wanted
from skysched.campaign.prospects import STEP_S
from skysched.core.arrays import Ints, smallest
from skysched.core.budget import Budget
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.core.randomness import below, new_stream, uniform

_SHORTLIST = 24
_TEMPERATURES = 0.28, 0.08  # In what a slot typically earns.
_TIMED_TEMPERATURES = 0.15, 0.025
_COLD_FROM = 0.95  # Of the effort.
_ROUNDS, _MOST_A_ROUND = 100, 4000
_ITERATIONS_A_SLOT = 3000  # More gain nothing.
_IDLE_SHARE, _WANTING_SHARE = 0.5, 0.2  # Of the moves: into idle time, and for a request in want.
_MOST_CHANGES = 64  # After which no more holes are filled.


class Guide(NamedTuple):
    shortlist: Ints  # By night and step: the ways that lose least by starting there.
    lengths: Ints
    open_slots: Ints  # The night and slot of all in which something can start, in order.
    stream: Ints
    slot_worth: float


def guide_of(model: Model, dual: Dual, diary: Diary, seed: int) -> Guide:
    (nights, steps), random = model.capacity_s.shape, np.random.default_rng(seed)
    rate, regret = typical_rate(model), np.empty((steps, len(model.ways)))
    shortlist = np.empty((nights, steps, min(_SHORTLIST, len(model.ways))), "i4")
    lengths = np.empty((nights, steps), int)
    for night in range(nights):
        fill_regrets(model, dual, night, regret)
        # Among near ties each time has its own few, or the same would fill every list.
        shortlist[night], least = smallest(
            regret + 0.05 * rate * random.random(regret.shape), _SHORTLIST
        )
        lengths[night] = np.isfinite(least).sum(axis=1)
    step = np.minimum(np.arange(diary.slots.shape[1]) * diary.slot_s // STEP_S, steps - 1)
    open_slots = np.argwhere(lengths[:, step.astype(int)] > 0)
    return Guide(
        shortlist, lengths, np.ascontiguousarray(open_slots), new_stream(seed), rate * diary.slot_s
    )


def allot(model: Model, diary: Diary, guide: Guide, budget: Budget, heat: float = 1.0) -> None:
    """Improve the nights that are not past. With less `heat`, it keeps more of what is there."""
    guide = guide._replace(open_slots=guide.open_slots[guide.open_slots[:, 0] >= diary.first_night])
    enough = _ITERATIONS_A_SLOT * min(
        len(guide.open_slots), 3 * len(model.ways) * len(model.numbers)
    )
    first, last = _TIMED_TEMPERATURES if model.timed else _TEMPERATURES
    step, done, share = (
        min(enough, budget.iterations or enough, _ROUNDS * _MOST_A_ROUND) // _ROUNDS + 1,
        0,
        0.0,
    )
    while enough and share < 1:
        temperature = max(first * heat, last) ** (1 - share) * last**share * (share < _COLD_FROM)
        _anneal(model, diary, guide, step, temperature * guide.slot_worth)
        done += step
        share = max(done / enough, budget.spent(done))


@kernel
def _anneal(model: Model, diary: Diary, guide: Guide, iterations: int, temperature: float) -> None:
    totals, stream = diary.totals[0], guide.stream
    for _ in range(iterations):
        way, night, start = _proposal(model, diary, guide)
        if not can_start(model, diary, way, night, start):
            continue
        totals.changes, value = 0, totals.value
        if _force(model, diary, way, night, start, stream):
            forced = totals.changes
            _refill(model, diary, guide)
            _rehome(model, diary, guide, forced)
            if totals.value >= value + temperature * math.log(1 - uniform(stream)):
                continue
        undo(model, diary)
        totals.value = value


@inlined
def _step_of(diary: Diary, guide: Guide, slot: int) -> int:
    return min(int(slot * diary.slot_s * (1 / STEP_S)), guide.lengths.shape[1] - 1)


@inlined
def _proposal(model: Model, diary: Diary, guide: Guide) -> tuple[int, int, int]:
    """A visit that begins or ends where another does, so that it leaves few slivers."""
    stream, move, night, slot = guide.stream, uniform(guide.stream), 0, 0
    for _ in range(24 if move < _IDLE_SHARE else 1):
        place = below(stream, len(guide.open_slots))
        night, slot = guide.open_slots[place, 0], guide.open_slots[place, 1]
        if diary.slots[night, slot].way == IDLE:
            break
    step, own = _step_of(diary, guide, slot), diary.slots[night, slot]
    way = guide.shortlist[night, step, int(uniform(stream) ** 1.5 * guide.lengths[night, step])]
    if move > 1 - _WANTING_SHARE:
        way, night = _wanting(model, diary, guide)
        first, stop = spans_of(model, way, night)
        if first < stop:
            span = first + below(stream, stop - first)
            opens_s, closes_s = model.starts_s[span, 0], model.starts_s[span, 1]
            start_s = (
                opens_s + uniform(stream) * (closes_s - opens_s) - model.ways[way].acquisition_s
            )
            return way, night, int(start_s / diary.slot_s + 0.5)
    size, side = diary.size[way, night], uniform(stream)
    first, stop = own.start, own.start + diary.size[max(own.way, 0), night]
    if own.way == IDLE:
        first, stop = _idle_around(diary, night, slot, size)
    if side < 0.8:
        return way, night, first if side < 0.4 else stop - size
    return way, night, slot - below(stream, size)


@inlined
def _wanting(model: Model, diary: Diary, guide: Guide) -> tuple[int, int]:
    """A way, and a night that it could have; if one turns up, for a request that lacks some."""
    way, night = 0, 0
    for _ in range(32):
        way = below(guide.stream, len(model.ways))
        night = diary.first_night + below(guide.stream, len(model.numbers) - diary.first_night)
        request = model.ways[way].request
        if diary.nights_left[request] and not diary.booked[request, night].count:
            first, stop = spans_of(model, way, night)
            if first < stop:
                break
    return way, night


@inlined
def _idle_around(diary: Diary, night: int, slot: int, reach: int) -> tuple[int, int]:
    slots, first, stop = diary.slots[night], slot, slot + 1
    while first > max(slot - reach + 1, 0) and slots[first - 1].way == IDLE:
        first -= 1
    while stop < min(slot + reach, len(slots)) and slots[stop].way == IDLE:
        stop += 1
    return first, stop


@inlined
def _rival_night(model: Model, diary: Diary, request: int, night: int) -> int:
    """Another of the request's nights that is too near this one, or NO_NIGHT."""
    gap_d, numbers = model.wants[request].gap_d, model.numbers
    for side in (-1, 1):
        other = night + side
        while 0 <= other < len(numbers) and abs(numbers[other] - numbers[night]) < gap_d:
            if diary.booked[request, other].count:
                return other
            other += side
    return NO_NIGHT


@inlined
def _rival_visit(model: Model, diary: Diary, way: int, night: int, start: int) -> int:
    """The start of another of the request's visits that is too near this one, or IDLE."""
    other = diary.booked[model.ways[way].request, night].first
    while other != IDLE and abs(other - start) >= spacing(model, diary, way, night):
        other = diary.slots[night, other].next
    return int(other)


@subroutine
def _force(model: Model, diary: Diary, way: int, night: int, start: int, stream: Ints) -> bool:
    """Book a visit, and any more that its night needs, whatever gives way. False if it fails."""
    request, size = model.ways[way].request, diary.size[way, night]
    booked, (fewest, most) = (
        diary.booked[request, night],
        visits_wanted(model.wants[request], night),
    )
    clear(model, diary, night, start, start + size, request)
    while True:
        other = _rival_visit(model, diary, way, night, start)
        if other == IDLE and booked.count < most:
            break
        other = booked.first if other == IDLE else other
        write(model, diary, diary.slots[night, other].way, night, other, False)
    while not booked.count:
        other = _rival_night(model, diary, request, night)
        if other == NO_NIGHT and diary.nights_left[request]:
            break
        if other == NO_NIGHT:
            other = _any_night(model, diary, request, stream)
        if other < diary.first_night:
            return False
        cancel_night(model, diary, request, other)
    write(model, diary, way, night, start, True)
    side, apart = 1 - 2 * below(stream, 2), spacing(model, diary, way, night)
    for direction in (side, -side):
        other = start + direction * apart
        while booked.count < fewest and 0 <= other < diary.slots.shape[1]:
            if (
                can_start(model, diary, way, night, other)
                and _rival_visit(model, diary, way, night, other) == IDLE
                and (diary.slots[night, other].way == IDLE or uniform(stream) < 0.3)
            ):
                clear(model, diary, night, other, other + size, request)
                write(model, diary, way, night, other, True)
            other += direction
    return bool(booked.count >= fewest)


@inlined
def _any_night(model: Model, diary: Diary, request: int, stream: Ints) -> int:
    skipped = below(stream, model.wants[request].nights)
    for night in range(len(model.numbers)):
        skipped -= diary.booked[request, night].count > 0
        if skipped < 0:
            return night
    return NO_NIGHT


@subroutine
def _refill(model: Model, diary: Diary, guide: Guide) -> None:
    """Fill the slots just emptied, from the visits just cancelled and from the shortlists."""
    totals = diary.totals[0]
    forced = totals.changes
    for change in diary.changes[:forced]:
        night, slots = change.night, diary.slots[change.night]
        slot, stop = change.start, change.start + diary.size[change.way, night] * (not change.added)
        if slot < stop and slots[slot].way == IDLE:
            slot = _idle_around(diary, night, slot, 4)[0]
        while slot < stop and totals.changes < _MOST_CHANGES:
            way = IDLE
            if slots[slot].way == IDLE:
                way = _best_filler(model, diary, guide, night, slot, forced)
            if way != IDLE:
                write(model, diary, way, night, slot, True)
            slot += 1 if way == IDLE else diary.size[way, night]
            while way == IDLE and slot < stop and slots[slot - 1].way == slots[slot].way:
                slot += 1  # The rest of a hole has even less room.


@subroutine
def _rehome(model: Model, diary: Diary, guide: Guide, forced: int) -> None:
    """Give each visit that is still out some other idle time in its night."""
    for change in diary.changes[:forced]:
        way, night = change.way, change.night
        if change.added or diary.totals[0].changes >= _MOST_CHANGES:
            continue
        if not _may_have(model, diary, model.ways[way].request, night):
            continue
        (first, stop), size = spans_of(model, way, night), diary.size[way, night]
        start = max(int(model.starts_s[first, 0] / diary.slot_s) - 1, 0)
        last = min(int(model.starts_s[stop - 1, 1] / diary.slot_s) + 1, diary.slots.shape[1] - size)
        best, most = IDLE, 0.0
        while start <= last:
            # From its far end, so that a slot in use rules out many starts at once.
            free = start + size
            while free > start and diary.slots[night, free - 1].way == IDLE:
                free -= 1
            if free == start and _may_add(model, diary, way, night, start):
                merit = gain_of(model, diary, way, night, start) * (
                    1 + 0.02 * uniform(guide.stream)
                )
                if merit > most:
                    best, most = start, merit
            start = free if free > start else start + (size + 1) // 2
        if best != IDLE:
            write(model, diary, way, night, best, True)


@inlined
def _best_filler(
    model: Model, diary: Diary, guide: Guide, night: int, start: int, forced: int
) -> int:
    step, best, most, room = _step_of(diary, guide, start), IDLE, 0.0, 1
    for rank in range(forced + guide.lengths[night, step]):
        way = (
            diary.changes[rank].way
            if rank < forced
            else guide.shortlist[night, step, rank - forced]
        )
        request = model.ways[way].request
        if not diary.nights_left[request] and model.wants[request].most == 1:
            continue
        size = diary.size[way, night]
        while (
            room < size
            and start + room < diary.slots.shape[1]
            and diary.slots[night, start + room].way == IDLE
        ):
            room += 1
        if room < size or not _may_add(model, diary, way, night, start):
            continue
        gain = gain_of(model, diary, way, night, start) + diary.duty * model.wants[request].required
        merit = gain / (size + 0.5) * (1 + 0.3 * uniform(guide.stream))
        if merit > most:
            best, most = way, merit
    return best


@inlined
def _may_have(model: Model, diary: Diary, request: int, night: int) -> bool:
    """Whether it could take one more visit that night, with nothing else changed."""
    count, (fewest, most) = (
        diary.booked[request, night].count,
        visits_wanted(model.wants[request], night),
    )
    if count:
        return bool(count < most)
    wanted = fewest == 1 and diary.nights_left[request] > 0
    return bool(wanted and _rival_night(model, diary, request, night) == NO_NIGHT)


@inlined
def _may_add(model: Model, diary: Diary, way: int, night: int, start: int) -> bool:
    return bool(
        _may_have(model, diary, model.ways[way].request, night)
        and _rival_visit(model, diary, way, night, start) == IDLE
        and can_start(model, diary, way, night, start)
    )
