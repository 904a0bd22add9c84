"""The most that any row would pay for each moment, by branch and bound over tiles of the sky."""

import math

import numpy as np

from skysched.core.arrays import Floats, Record, Records, records
from skysched.core.compiled import inlined, kernel
from skysched.sky.ephemeris import TURN_RAD_PER_S, dot, normalised
from skysched.survey.model import FIELDS_A_TILE, Model
from skysched.survey.moments import ABERRATION, height_at_most, may_visit
from skysched.survey.prices import worth
from skysched.survey.state import State
from skysched.survey.view import along, fiducial_tau, lobes_at

_LEVELS = 128
_TILE = [(name, "f8") for name in ("x", "y", "z", "radius")]


def fill_best_rates(model: Model, state: State, prices: Records, moments: Records) -> None:
    fields = model.fields
    places, first = (
        np.column_stack([fields.x, fields.y, fields.z]),
        np.arange(0, len(fields), FIELDS_A_TILE),
    )
    centre = normalised(np.add.reduceat(places, first) + 1e-9)
    cosine = dot(places, np.repeat(centre, FIELDS_A_TILE, axis=0)[: len(places)])
    radius = np.arccos(np.clip(np.minimum.reduceat(cosine, first), -1, 1)) + 1e-7
    tiles = records(
        len(first), _TILE, x=centre[:, 0], y=centre[:, 1], z=centre[:, 2], radius=radius
    )
    # Levels of τ are evenly spaced in its square root, up to the best that this sky allows.
    darkest = model.light[..., 0].min() * model.paths[:, -1, 1].min() if model.full_sky else 1
    highest = np.quantile(moments.weather_factor, 0.999) * model.paths[..., 0].max() / darkest
    level_tau = highest * np.linspace(0, 1, _LEVELS + 1) ** 2
    ceilings = np.zeros((len(tiles), len(model.paths), _LEVELS + 1))
    _fill_ceilings(model, state, prices, level_tau, ceilings)
    _fill_rates(model, state, prices, moments, tiles, level_tau, ceilings)


@kernel
def _fill_ceilings(
    model: Model, state: State, prices: Records, level_tau: Floats, out: Floats
) -> None:
    """By tile and band, the best rate of any row at each level of τ."""
    for index in range(len(model.rows)):
        row = model.rows[index]
        for level in range(_LEVELS + 1):
            place = row.place // FIELDS_A_TILE, row.band, level
            rate = worth(model, state, index, prices[index], level_tau[level]) / row.cycle_s
            out[place] = max(out[place], rate)


@kernel
def _fill_rates(
    model: Model,
    state: State,
    prices: Records,
    moments: Records,
    tiles: Records,
    level_tau: Floats,
    ceilings: Floats,
) -> None:
    winner = 0
    for moment in moments:
        # The last moment's best tile goes first, and sets a high bar for the rest.
        first = winner
        for turn in range(len(tiles)):
            number = first + turn - len(tiles) * (first + turn >= len(tiles))
            tile = tiles[number]
            height = _highest_within(
                along(tile, moment.zenith), tile.radius + TURN_RAD_PER_S * moment.reach_s
            )
            if height < model.lowest_sin_altitude:
                continue
            lobes, hopeful = lobes_at(model, tile, moment.slot, tile.radius), 0
            for band in range(len(model.paths)):
                tau = moment.weather_factor * fiducial_tau(model, band, moment.slot, height, lobes)
                level = int(math.sqrt(tau / level_tau[_LEVELS]) * _LEVELS) + 1
                if level > _LEVELS or ceilings[number, band, level] > moment.rate:
                    hopeful |= 1 << band % 62
            if hopeful and _outbids(model, state, prices, moment, number, hopeful):
                winner = number


@inlined
def _highest_within(sin_altitude: float, radius: float) -> float:
    cos_altitude = math.sqrt(max(1 - sin_altitude * sin_altitude, 0.0))
    return (
        sin_altitude
        + cos_altitude * radius
        + 0.5 * radius * radius * (sin_altitude < 0)
        + 2 * ABERRATION
    )


@inlined
def _outbids(
    model: Model,
    state: State,
    prices: Records,
    moment: Record,
    tile: int,
    bands: int,
) -> bool:
    """Raise the moment's rate to the best of a tile's rows in some bands, given as bits."""
    before = moment.rate
    for place in range(tile * FIELDS_A_TILE, min((tile + 1) * FIELDS_A_TILE, len(model.fields))):
        field = model.fields[place]
        height, lobes = height_at_most(field, moment), lobes_at(model, field, moment.slot)
        for index in range(field.first_row, field.stop_row):
            row = model.rows[index]
            if bands >> row.band % 62 & 1:
                tau = moment.weather_factor * fiducial_tau(
                    model, row.band, moment.slot, height, lobes
                )
                gain = worth(model, state, index, prices[index], tau)
                if gain > moment.rate * row.cycle_s and may_visit(model, row, moment, height):
                    moment.rate = gain / row.cycle_s
    return bool(moment.rate > before)
