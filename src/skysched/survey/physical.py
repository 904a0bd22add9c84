"""A survey in the physical form: pairs that can be closed, fields nearby, and some by chance."""

import math
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Record, Records, records
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.core.randomness import below, new_stream
from skysched.model.batch import Screen, clear_from, show, stacked
from skysched.model.problem import Decisions
from skysched.sky.ephemeris import TURN_RAD_PER_S
from skysched.survey.cadence.epochs import is_lone, prospect, recent, timeliness
from skysched.survey.forecast import nearest_fields
from skysched.survey.model import NOTHING, Model
from skysched.survey.seasons import STAGES, Seasons, seasons_of
from skysched.survey.state import NEVER, State, night_at
from skysched.survey.step import filter_changes_left, goes_on, is_wanted, preview, take, value_of
from skysched.survey.view import Vector, along, weather_for, zenith_and_drift
from skysched.telescope.mount import changes_filter

SHOWN, _CLOSING = 12, 5
_RINGS = 1, 3, 6, 10, 16, 32  # Of a field's neighbours, by distance. Each ring shows one.
_DRAWS = 5  # For each of the other rows that are shown.
_OFFER = [("start_s", "f8"), ("tau", "f8"), ("opened_s", "f8"), ("reward", "f8")]


class _Scene(NamedTuple):
    near: Ints  # By field: its nearest fields.
    seasons: Seasons
    streams: Ints  # By episode.
    offers: Records  # Scratch, for those shown.


class SurveyBatch:
    SHOWN: int = SHOWN
    FEATURES: tuple[str, ...] = (
        "reward",  # Over the greatest shown. A pair's first visit counts for its part.
        "reward_rate",  # Likewise, a second.
        "log_reward",
        "quality",  # The logarithm of τ over the best that the row can have.
        "airmass",  # 1 less the sine of altitude.
        "setting",
        "moon",
        "field_season",  # The logarithm of the share of its time in the sky that has passed.
        "band_season",  # Likewise, of the band's dark sky.
        "slew",  # The share of the visit's time that goes to a slew or a filter change.
        "filter_change",
        "filter_change_if_few_left",
        "nights_since",  # The field's last epoch, in cadences; or the row's last visit, in weeks.
        "due",  # It is one to two of those.
        "lapsed",  # It is more.
        "closes_a_pair",
        "pair_age",  # Of the greatest gap.
        "keeps_a_pair_waiting",  # The age of the oldest that could be closed in its place.
        "too_late_for_a_pair",
        "depth",  # The share of its goal that the row has.
        "finishes",  # It meets that goal.
        "weather",
        "night_left",
        "survey_left",
    )

    def __init__(self, model: Model, start: State, episodes: int) -> None:
        self._model, self._start, self._states = model, start, stacked(start, episodes)
        streams = np.tile(new_stream(0), (episodes, 1))
        self._scene = _Scene(
            nearest_fields(model), seasons_of(model), streams, records(SHOWN, _OFFER)
        )

    def restart(self, episodes: Ints, seeds: Ints, screen: Screen) -> None:
        for name in set(State._fields) - {"log"}:
            getattr(self._states, name)[episodes] = getattr(self._start, name)
        self._scene.streams[episodes] = [new_stream(seed) for seed in seeds.tolist()]
        self.step(episodes, np.full(len(screen.counts), NOTHING), screen)

    def step(self, episodes: Ints, rows: Ints, screen: Screen) -> None:
        _step(self._model, self._states, self._scene, episodes, rows, screen)

    def decisions(self, episode: int) -> Decisions:
        return State._make(part[episode] for part in self._states).decisions(self._model)

    def progress(self, episode: int) -> float:
        return float(self._states.clock[episode, 0].slot / len(self._model.slots))


@kernel
def _step(
    model: Model, states: State, scene: _Scene, episodes: Ints, rows: Ints, screen: Screen
) -> None:
    for n in episodes:
        state = State(
            states.clock[n],
            states.rows[n],
            states.fields[n],
            states.log[n],
            states.recent[n],
            states.programmes[n],
        )
        shown, count, searched = screen.shown[n], 0, NOTHING
        screen.reward[n] = 0.0 if rows[n] == NOTHING else take(model, state, shown[rows[n]])[1]
        while goes_on(state, NEVER):
            count = _gather(
                model, state, scene, scene.streams[n], shown, searched != state.clock[0].slot
            )
            if count:
                break
            searched = state.clock[0].slot
            take(model, state, NOTHING)
        _describe(model, state, scene, shown[:count], screen.features[n])
        screen.counts[n] = count


@subroutine
def _gather(
    model: Model, state: State, scene: _Scene, stream: Ints, shown: Ints, search: bool
) -> int:
    """If none of the usual rows can be visited, `search` looks at them all."""
    clock, offers = state.clock[0], scene.offers
    zenith = zenith_and_drift(model, clock.slot, clock.time_s)[0]
    count, band = _closers(model, state, offers, shown) if model.counts_epochs else 0, 0
    if clock.at != NOTHING:
        here, first = model.rows[clock.at].place, 0
        band = clock.at - model.fields[here].first_row
        for stop in _RINGS:
            best, most = NOTHING, 0.0
            for place in scene.near[here, first:stop]:
                index = _row_in(model.fields[place], band)
                need = _need(model, state, place, index, zenith)
                if need > most:
                    best, most = index, need
            count, first = _offer(model, state, offers, shown, count, best, NEVER), stop
    for group in range(min(SHOWN - count, 4)):
        best, most = NOTHING, 0.0
        for _ in range(_DRAWS):
            place = below(stream, len(model.fields))
            if group % 2 == 0 and clock.at != NOTHING and not model.counts_epochs:
                place = scene.near[
                    model.rows[clock.at].place, below(stream, min(scene.near.shape[1], 6))
                ]
            field = model.fields[place]
            index = _row_in(field, band) if group == 1 else _any_row(field, stream)
            need = _need(model, state, place, index, zenith)
            if need > most:
                best, most = index, need
        count = _offer(model, state, offers, shown, count, best, NEVER)
    first = below(stream, len(model.rows))
    for step in range(len(model.rows) * (search and count == 0)):
        index = (first + step) % len(model.rows)
        if count < SHOWN and _need(model, state, model.rows[index].place, index, zenith) > 0:
            count = _offer(model, state, offers, shown, count, index, NEVER)
    return count


@inlined
def _row_in(field: Record, band: int) -> int:
    return int(min(field.first_row + band, field.stop_row - 1))


@inlined
def _any_row(field: Record, stream: Ints) -> int:
    return int(field.first_row + below(stream, field.stop_row - field.first_row))


@inlined
def _need(model: Model, state: State, place: int, index: int, zenith: Vector) -> float:
    """Roughly, a visit's reward: more for a row that is high, and shallow or due."""
    field, time_s = model.fields[place], state.clock[0].time_s
    height = along(field, zenith)
    if height < model.lowest_sin_altitude - 0.01:
        return 0.0
    if model.counts_epochs:
        own = state.fields[place]
        idle = own.seen_s < time_s - model.most_pair_gap_s
        due = timeliness(night_at(time_s) - own.epoch_night, field.cadence_d)
        return float(idle * field.epoch_worth * due * max(height, 0.01))
    row, own = model.rows[index], state.rows[index]
    reward = value_of(model, row, own.depth_s + 0.5 * row.open_s) - own.value
    return float(reward * max(height, 0.01))


@inlined
def _closers(model: Model, state: State, offers: Records, shown: Ints) -> int:
    """For the oldest lone visits: the mounted band if it makes a pair, and otherwise each other."""
    clock, count = state.clock[0], 0
    for back in range(len(state.recent), 0, -1):
        entry = recent(state, back)
        if count >= 2 or entry.start_s > clock.time_s - model.least_pair_gap_s:
            break
        if not is_lone(model, state, entry):
            continue
        opener = model.rows[entry.row]
        for index in range(
            model.fields[opener.place].first_row, model.fields[opener.place].stop_row
        ):
            row = model.rows[index]
            if (
                row.band != opener.band
                and clock.filter in (opener.filter, row.filter)
                and count < _CLOSING
            ):
                count = _offer(model, state, offers, shown, count, index, entry.start_s)
    return count


@subroutine
def _offer(
    model: Model,
    state: State,
    offers: Records,
    shown: Ints,
    count: int,
    index: int,
    opened_s: float,
) -> int:
    if index == NOTHING or not is_wanted(model, state, index):
        return count
    for other in shown[:count]:
        if other == index:
            return count
    start_s, tau = preview(model, state, index)
    if start_s == NEVER or start_s > opened_s + model.most_pair_gap_s:
        return count
    row, own, offer = model.rows[index], state.rows[index], offers[count]
    tau *= weather_for(model, row, state.clock[0].slot)
    offer.start_s, offer.tau, offer.opened_s, shown[count] = start_s, tau, opened_s, index
    if model.counts_epochs:
        offer.reward = prospect(model, state, index, tau)
    else:
        offer.reward = (
            value_of(model, row, own.depth_s + row.open_s * tau * (tau >= row.least_tau))
            - own.value
        )
    return count + 1


@subroutine
def _describe(model: Model, state: State, scene: _Scene, shown: Ints, features: Floats) -> None:
    clear_from(features, len(shown))
    if not len(shown):
        return
    clock, offers, most, quickest = state.clock[0], scene.offers, 1e-300, 1e-300
    slot, tonight = model.slots[clock.slot], night_at(clock.time_s)
    zenith, drift = zenith_and_drift(model, clock.slot, clock.time_s)
    left_s, weather = (
        slot.span_end_s - clock.time_s,
        math.log(model.weather_factor[clock.slot] / model.usual_weather_factor),
    )
    waiting = 2 * max(clock.time_s - offers[0].opened_s, 0.0) / (model.most_pair_gap_s + 1)
    stage = clock.slot * STAGES // len(model.slots)
    changes_left = filter_changes_left(model, state)
    scarcity = left_s / 3600 / (changes_left + 0.5)
    for place, index in enumerate(shown):
        offer, row = offers[place], model.rows[index]
        most = max(most, offer.reward)
        quickest = max(
            quickest, offer.reward / max(offer.start_s + row.visit_s - clock.time_s, row.cycle_s)
        )
    for place, index in enumerate(shown):
        offer, row = offers[place], model.rows[index]
        spent_s = max(offer.start_s + row.visit_s - clock.time_s, row.cycle_s)
        closes, change = offer.opened_s < NEVER, changes_filter(clock.filter, row.filter)
        since = (tonight - state.rows[index].last_night) / 7
        if model.counts_epochs:
            since = (tonight - state.fields[row.place].epoch_night) / model.fields[
                row.place
            ].cadence_d
        depth = state.rows[index].depth_s * row.per_scale / model.saturation
        values = (
            offer.reward / most,
            offer.reward / spent_s / quickest,
            math.log(offer.reward / most + 1e-9),
            math.log(offer.tau * row.per_best_tau + 1e-9),
            3 * (1 - along(row, zenith)),
            -2 * along(row, drift) / TURN_RAD_PER_S,
            along(row, slot.moon) * slot.moon_ever_up,
            scene.seasons.by_field[stage, row.place],
            scene.seasons.by_band[stage, row.band],
            3 * (1 - row.cycle_s / spent_s),
            1.0 * change,
            change * scarcity,
            min(since, 2.5) / 2,
            1.0 * (1 <= since <= 2),
            1.0 * (since > 2),
            1.0 * closes,
            2 * (offer.start_s - offer.opened_s) / model.most_pair_gap_s - 1 if closes else 0.0,
            waiting * (not closes),
            1.0 * (not closes and left_s < model.least_pair_gap_s),
            depth,
            1.0 * (depth + offer.tau * row.open_s * row.per_scale / model.saturation >= 1),
            weather,
            left_s / 36_000,
            1 - clock.slot / len(model.slots),
        )
        show(features[place], values)
