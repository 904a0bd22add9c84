"""What a time-domain survey asks for, and its place in the model."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, Records, first, nearest
from skysched.core.errors import InputError
from skysched.core.units import Measure, in_unit
from skysched.core.windows import Windows
from skysched.model.calendar import SKY_DEG_PER_S
from skysched.model.columns import RANGES
from skysched.model.links import Fault, Sequences
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.survey.model import NOTHING, Model
from skysched.telescope.mount import (
    GREAT_CIRCLE,
    Mount,
    arc_over_deg,
    axes_slew_s,
    axis_s,
    overhead_s,
)

DEFAULT_CADENCE_D = 3.0
DEFAULT_PAIR_GAP_S = 1200.0, 3600.0
_LONGEST_PAIR_GAP_S = 43_200


class Cadence(NamedTuple):
    cadence_d: Floats  # By row of the list.
    pair_gap_s: tuple[float, float]
    programme: Ints  # By row.

    @classmethod
    def of(
        cls, fields: Targets, cadence_d: Measure, pair_gap_s: Measure, programme: Ints
    ) -> Cadence:
        cadence_d = DEFAULT_CADENCE_D if cadence_d is None else in_unit("cadence_d", cadence_d)
        if not RANGES["cadence_d"].low <= cadence_d <= RANGES["cadence_d"].high:
            raise InputError(f"The cadence is {cadence_d:g} nights. Give {RANGES['cadence_d']}.")
        gap_s = DEFAULT_PAIR_GAP_S if pair_gap_s is None else in_unit("pair_gap_s", pair_gap_s)
        if np.shape(gap_s) != (2,) or not 0 <= gap_s[0] < gap_s[1] <= _LONGEST_PAIR_GAP_S:
            raise InputError(
                f"The pair gap is {gap_s}. Give the least and the most seconds, up to "
                f"{_LONGEST_PAIR_GAP_S:,}, as in `pair_gap_s=[1200, 3600]`."
            )
        # The least gap runs from a visit's end, and the pair gap from its start.
        apart_s = np.where(
            fields.priority > 0, fields.min_gap_s + fields.exposure_s * fields.count, 0
        )
        if (row := first(apart_s >= gap_s[1])) is not None:
            raise InputError(
                f"{fields.origin.place(row)}: {fields.name[row]} has a least gap that leaves no "
                f"pair within {gap_s[1]:g} s. Shorten it, or give `pair_gap_s=[LEAST, MOST]`."
            )
        return cls(
            np.nan_to_num(fields.cadence_d, nan=cadence_d),
            (float(gap_s[0]), float(gap_s[1])),
            programme,
        )


def set_epochs(
    cadence: Cadence, grouped: Mask, mount: Mount, fields: Records, rows: Records
) -> None:
    """Fill in what a model's fields and rows need for cadence. `grouped` is by row of the list."""
    firsts, in_group, on = fields.first_row, grouped[rows.target], rows.weight > 0
    fields.cadence_d = np.minimum.reduceat(cadence.cadence_d[rows.target], firsts)
    fields.programme = cadence.programme[rows.target[firsts]]
    fields.sequence = in_group[firsts]
    rows.follows = in_group & (np.diff(rows.place, prepend=-1) == 0)
    rows.following = np.where(np.roll(rows.follows, -1), np.arange(len(rows)) + 1, NOTHING)

    new_filter = rows.follows & (rows.filter != np.roll(rows.filter, 1))
    slew_s = (
        _least_slew_s(mount, fields, rows[in_group], rows.acquisition_s.max())[rows.place]
        * ~in_group
    )
    lead_s = overhead_s(mount, slew_s, new_filter) + rows.acquisition_s
    # A field's two visits may follow each other with no slew, and only the least gap between.
    unslewed_s = np.maximum(
        cadence.pair_gap_s[0] - np.maximum.reduceat(rows.visit_s, firsts)[rows.place],
        overhead_s(mount, 0.0, ~in_group) + rows.acquisition_s,
    )
    rows.occupied_s = rows.visit_s + np.where(in_group, lead_s, np.minimum(lead_s, unslewed_s))

    priority = np.maximum.reduceat(rows.weight, firsts)
    rows.mix = rows.weight / np.maximum(np.add.reduceat(rows.weight, firsts), 1e-300)[rows.place]
    paired = ~fields.sequence & (np.add.reduceat(on.astype(int), firsts) > 1)
    shortest_s = np.minimum.reduceat(np.where(on, rows.occupied_s, np.inf), firsts)
    sums_s = np.add.reduceat(rows.occupied_s, firsts)
    fields.epoch_s = np.where(paired, 2 * shortest_s, sums_s)
    # A sequence is worth as many pairs as would fit in its time.
    pair_s = np.median(fields.epoch_s[paired if paired.any() else priority >= 0])
    fields.epoch_worth = priority * np.where(fields.sequence, sums_s / pair_s, paired)
    part = np.where(in_group, rows.occupied_s / sums_s[rows.place], 0.5)
    rows.epoch_worth = fields.epoch_worth[rows.place] * part * on


def _least_slew_s(
    mount: Mount, fields: Records, sequences: Records, acquisition_s: float
) -> Floats:
    """To each field from any other, in whichever direction the mount is quickest."""
    places = [np.column_stack([part.x, part.y, part.z]) for part in (fields, sequences)]
    chord = nearest(np.concatenate(places), places[0], 2)[0][:, 1]
    arc_deg = arc_over_deg(chord)

    def slew_s(arc_deg: Floats) -> Floats:
        if mount.model == GREAT_CIRCLE:
            return np.asarray(axis_s(arc_deg, mount.around_s_per_deg, mount.around_ramp_s))
        turns = np.linspace(0, np.pi / 2, 33)[:, None]
        parts_deg = arc_deg * np.cos(turns[1:]), arc_deg * np.sin(turns[:-1])
        return np.asarray(axes_slew_s(mount, (0.0, 0.0), parts_deg).min(axis=0))

    # During the move, the sky may bring the field closer.
    moving_s = overhead_s(mount, slew_s(arc_deg), False) + acquisition_s
    return slew_s(np.maximum(arc_deg - SKY_DEG_PER_S * moving_s, 0))


def require_epochs(model: Model, listed: Targets) -> None:
    if (listed.priority > 0).any() and not model.fields.epoch_worth.any():
        raise InputError(
            f"A pair is two bands, and no field of {listed.origin.source} has more than one. "
            "Give `bands='g,r'`, or list the bands in each filter cell."
        )


def sequence_faults(
    model: Model, visits: Visits, dome: Windows, idle_s: Floats, allowance_s: float
) -> Iterator[Fault]:
    """A sequence must be whole, unless the dome closes on it."""
    fields = model.fields[model.fields.sequence]
    runs = [tuple(model.rows.target[f.first_row : f.stop_row].tolist()) for f in fields]
    longest_s = 2 * fields.epoch_s.max(initial=0)
    for visit, text in Sequences(runs).faults(visits, idle_s, allowance_s) if runs else ():
        start_s = visits.start_s[visit : visit + 1]
        if dome.hold(start_s, start_s + longest_s)[0]:
            yield visit, text
