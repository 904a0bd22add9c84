"""A rough plan of every night, in slots of equal length, with each visit given a typical slew."""

import math
from typing import NamedTuple

import numpy as np

from skysched.campaign.model import Model, earned, spans_of, visits_wanted
from skysched.campaign.prospects import STEP_S, earned_at
from skysched.campaign.shares import Shares
from skysched.core.arrays import Floats, Ints, Records, records
from skysched.core.compiled import inlined, subroutine

IDLE = -1
_MOST_CHANGES = 4096
_ROUNDING = 0.06  # The mean error that is allowed in the visits' lengths.
_SLOT_S = 15.0, 450.0
_IMPATIENCE = 0.02  # Of its worth, so much is lost by a visit that waits for the last night.

_SLOT = [("way", "i4"), ("start", "i4"), ("next", "i4")]  # `next` visit of its request that night.
_BOOKED = [("count", "i2"), ("first", "i4")]
_CHANGE = [("way", "i4"), ("night", "i4"), ("start", "i4"), ("added", "?")]
_TOTALS = [("value", "f8"), ("changes", "i8")]


class Diary(NamedTuple):
    slots: Records  # By night and slot.
    booked: Records  # By request and night.
    nights_left: Ints  # By request.
    owed_s: Floats  # By programme: what is left of its share.
    totals: Records  # One record.
    changes: Records  # Since the last one was accepted.
    size: Ints  # By way and night, in slots.
    slot_s: float
    share_rate: float  # The value of a second within a share, and
    duty: float  # that of a night that a request must have. Both outrank all weights.
    first_night: int  # Those before it are past.


def new_diary(model: Model, transition_s: float) -> Diary:
    ways, (nights, steps), wants = model.ways, model.capacity_s.shape, model.wants
    between_s = (ways.legs - 1) * (transition_s - model.least_transition_s) / 2
    busy_s = model.length_s + (ways.acquisition_s + transition_s + between_s)[:, None]
    possible = np.diff(model.first_span).reshape(busy_s.shape) > 0
    up = possible.any(axis=1)
    slot_s = _slot_s(
        np.where(possible, busy_s, np.inf).min(axis=1)[up],
        (wants.nights * wants.most)[ways.request[up]],
    )
    size = np.maximum(np.round(np.where(possible, busy_s, 0) / slot_s), 1).astype("i4")
    overhang_s = (ways.acquisition_s + between_s).max() + transition_s
    slots = records((nights, int((steps * STEP_S + overhang_s) / slot_s) + 3), _SLOT, way=IDLE)
    return Diary(
        slots,
        records((len(wants), nights), _BOOKED, first=IDLE),
        wants.nights.copy(),
        model.allotted_s.copy(),
        records(1, _TOTALS),
        records(_MOST_CHANGES + 2 * slots.shape[1] + 2 * nights * wants.most.max(), _CHANGE),
        size,
        slot_s,
        share_rate(model),
        float(4 * (ways.worth / ways.charged_s).max() * steps * STEP_S),
        0,
    )


def share_rate(model: Model) -> float:
    return float((model.ways.worth / model.ways.charged_s).max() * (model.beyond < 1))


def _slot_s(busy_s: Floats, weight: Ints) -> float:
    """The longest to which the visits round well."""
    if not len(busy_s):
        return _SLOT_S[1]
    lengths_s, kind = np.unique(busy_s, return_inverse=True)
    usual_s = lengths_s[np.argsort(-np.bincount(kind, weight))[:8]]
    tried_s = np.append(usual_s[:, None] / np.arange(1, 9), np.geomspace(*_SLOT_S, 40))
    tried_s = np.unique(np.clip(tried_s, *_SLOT_S))[:, None]
    miss_s = np.abs(np.maximum(np.round(busy_s / tried_s), 1) * tried_s - busy_s)
    error = miss_s @ weight / (busy_s @ weight)
    # One that fits exactly is worth a good deal of fineness.
    return float(tried_s[np.argmin(error / _ROUNDING - 0.7 * np.log(tried_s[:, 0])), 0])


@inlined
def start_s_of(model: Model, diary: Diary, way: int, start: int) -> float:
    return float(start * diary.slot_s + model.ways[way].acquisition_s)


@inlined
def can_start(model: Model, diary: Diary, way: int, night: int, start: int) -> bool:
    """A span of starts that is shorter than a slot has the slot nearest to it."""
    if start < 0 or start + diary.size[way, night] > diary.slots.shape[1]:
        return False
    start_s, (first, stop) = start_s_of(model, diary, way, start), spans_of(model, way, night)
    for span in range(first, stop):
        opens_s, closes_s = model.starts_s[span, 0], model.starts_s[span, 1]
        spare_s = max(diary.slot_s - (closes_s - opens_s), 0.0) / 2 + 1e-6
        if opens_s - spare_s <= start_s <= closes_s + spare_s:
            return True
    return False


@inlined
def spacing(model: Model, diary: Diary, way: int, night: int) -> int:
    """The fewest slots from the start of a request's visit to that of its next."""
    min_gap_s = model.wants[model.ways[way].request].min_gap_s
    slots = math.ceil((model.length_s[way, night] + min_gap_s) / diary.slot_s - 1e-6)
    return int(max(slots * (min_gap_s > 0), diary.size[way, night]))


@inlined
def gain_of(model: Model, diary: Diary, way: int, night: int, start: int) -> float:
    """What a visit would add to the value, but for any duty."""
    own = model.ways[way]
    patience = 1 - _IMPATIENCE * night / len(model.numbers)
    within_s = min(max(diary.owed_s[model.wants[own.request].programme], 0.0), own.charged_s)
    gain = earned(model, way, night, start_s_of(model, diary, way, start))
    return float(gain * patience + diary.share_rate * within_s)


@subroutine
def write(model: Model, diary: Diary, way: int, night: int, start: int, added: bool) -> None:
    """Book a visit in idle slots, or cancel one that is booked."""
    request, slots, totals = model.ways[way].request, diary.slots[night], diary.totals[0]
    want, booked, sign = model.wants[request], diary.booked[request, night], 2 * added - 1
    for slot in slots[start : start + diary.size[way, night]]:
        slot.way, slot.start = way if added else IDLE, start
    if added:
        totals.value += gain_of(model, diary, way, night, start)
        slots[start].next, booked.first = booked.first, start
    elif booked.first == start:
        booked.first = slots[start].next
    else:
        before = booked.first
        while slots[before].next != start:
            before = slots[before].next
        slots[before].next = slots[start].next
    diary.owed_s[want.programme] -= sign * model.ways[way].charged_s
    if not added:
        totals.value -= gain_of(model, diary, way, night, start)
    booked.count += sign
    if booked.count == added:  # Its first visit that night, or its last.
        diary.nights_left[request] -= sign
        totals.value += sign * diary.duty * (want.required + (model.due[request] == night))
    change = diary.changes[totals.changes]
    change.way, change.night, change.start, change.added = way, night, start, added
    totals.changes += 1


@inlined
def undo(model: Model, diary: Diary) -> None:
    totals = diary.totals[0]
    for index in range(totals.changes - 1, -1, -1):
        change, totals.changes = diary.changes[index], index
        write(model, diary, change.way, change.night, change.start, not change.added)
    totals.changes = 0


@subroutine
def cancel_night(model: Model, diary: Diary, request: int, night: int) -> None:
    booked = diary.booked[request, night]
    while booked.count:
        write(model, diary, diary.slots[night, booked.first].way, night, booked.first, False)


@subroutine
def clear(model: Model, diary: Diary, night: int, start: int, stop: int, spared: int) -> None:
    """Empty some slots. A request left with too few visits loses the night, unless `spared`."""
    for slot in diary.slots[night, start:stop]:
        if slot.way >= 0:
            request = model.ways[slot.way].request
            write(model, diary, slot.way, night, slot.start, False)
            too_few = (
                diary.booked[request, night].count < visits_wanted(model.wants[request], night)[0]
            )
            if too_few and request != spared:
                cancel_night(model, diary, request, night)


def bookings(model: Model, diary: Diary, night: int) -> tuple[Ints, Floats]:
    """The ways of a night's visits, in order, and their starts."""
    slots = np.asarray(diary.slots[night])
    start = np.flatnonzero((slots["way"] >= 0) & (slots["start"] == np.arange(len(slots))))
    way = slots["way"][start]
    return way, start * diary.slot_s + model.ways.acquisition_s[way]


def rough_score(model: Model, diary: Diary) -> float:
    """With each visit at the start of its slot."""
    found = [bookings(model, diary, night) for night in range(len(model.numbers))]
    way, start_s = (np.concatenate(part) for part in zip(*found, strict=True))
    night, ways = np.repeat(np.arange(len(found)), [len(own) for own, _ in found]), model.ways[way]
    gain = earned_at(model.curves, ways.curve, night, start_s) if model.timed else ways.worth
    shares = Shares(model.allotted_s, model.beyond)
    return shares.score(model.wants.programme[ways.request], gain, ways.charged_s)
