"""A survey's constraints, in the forms that its kernels read.

Three kinds have a quick form of their own. Any other becomes windows, as it does for a night.
"""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Columns, Floats, Ints, Mask, first, first_alike
from skysched.core.errors import InputError
from skysched.core.times import FIRST_TIME_S, LAST_TIME_S
from skysched.core.windows import Windows
from skysched.model.constraints import Constraint, PointingLimit
from skysched.model.limits import AltitudeFloor, MoonSeparation
from skysched.model.periodic import transiting
from skysched.model.requests import Requests
from skysched.model.targets import Targets
from skysched.sky.ephemeris import Pointing
from skysched.survey.model import CELLS_A_DEG, MOON_DRIFT_DEG

MAX_ROW_NIGHTS = 5_000_000


class CompiledLimits(NamedTuple):
    by_row: Columns
    moon: MoonSeparation
    windows_s: Floats
    clear_cells: Ints
    possible: Mask
    free_sin_altitude: float


def compiled_limits(requests: Requests) -> CompiledLimits:
    calendar, rows = requests.calendar, np.arange(len(requests.targets))
    floor_deg, moons = np.zeros(len(rows)), list[MoonSeparation]()
    mapped, timed, others = list[PointingLimit](), list[Constraint](), list[Constraint]()
    for constraint in requests.constraints:
        if type(constraint) is AltitudeFloor:
            floor_deg = np.maximum(floor_deg, constraint.least_deg)
        elif type(constraint) is MoonSeparation and not moons:
            moons.append(constraint)
        elif isinstance(constraint, PointingLimit):
            mapped.append(constraint)
        else:
            (timed if constraint.by_the_clock else others).append(constraint)
    spans = calendar.spans if others else Windows.of(FIRST_TIME_S, LAST_TIME_S)
    if len(rows) * len(spans.row) > MAX_ROW_NIGHTS:
        raise InputError(
            f"A survey can keep the {others[0]} for up to {MAX_ROW_NIGHTS:,} rows × nights, and "
            f"this has {len(rows) * len(spans.row):,}. Plan fewer at a time."
        )
    windows = requests.narrowed(spans.for_each(rows), timed + others)
    by_row = {
        "sin_floor": np.sin(np.radians(floor_deg)),
        **moon_cosines(moons[0].least_deg),
        "first_window": np.searchsorted(windows.row, rows),
        "stop_window": np.searchsorted(windows.row, rows, "right"),
    }
    windows_s = np.column_stack(windows[1:]) - calendar.noon_s
    return CompiledLimits(by_row, moons[0], windows_s, *_mapped(mapped, calendar.site.latitude_deg))


def moon_cosines(least_deg: Floats) -> Columns:
    """With the Moon's drift in a slot added, and taken off. NaN stays NaN."""
    return {
        "cos_moon_safe": np.where(
            least_deg == 0, 2, np.cos(np.radians(least_deg + MOON_DRIFT_DEG))
        ),
        "cos_moon_least": np.cos(np.radians(np.maximum(least_deg - MOON_DRIFT_DEG, 0))) + 1e-12,
    }


def _mapped(limits: list[PointingLimit], latitude_deg: float) -> tuple[Ints, Mask, float]:
    """A cell is sure only if the margins at its corners leave no room for a failure inside."""
    turn, side_deg = 360 * CELLS_A_DEG, 1 / CELLS_A_DEG
    dec_rad = np.radians(np.linspace(-90, 90, turn // 2 + 1))[:, None]
    corners = Pointing(latitude_deg, np.linspace(0, 2 * np.pi, turn, endpoint=False), dec_rad)
    margin_deg = np.full((len(dec_rad), turn), 90, np.float32)
    for limit in limits:
        np.minimum(margin_deg, limit.margin(corners), out=margin_deg)
    following_deg = np.roll(margin_deg, -1, axis=1)
    holds = np.minimum(margin_deg, following_deg) >= 0
    sure = holds[1:] & holds[:-1] & (margin_deg[1:] + following_deg[:-1] >= 2 * side_deg)
    cell = np.arange(2 * turn, dtype=np.int16)
    blocked = np.where(np.tile(sure, 2), 4 * turn, cell)
    blocked_at = np.minimum.accumulate(blocked[:, ::-1], axis=1)[:, ::-1]
    close = np.maximum(margin_deg[1:], margin_deg[:-1]) >= -side_deg
    # A slot's half is three cells of hour angle.
    near = np.logical_or.reduce([np.roll(close, cells, axis=1) for cells in range(-4, 4)])
    # It ignores a limit near the zenith, which only loosens prices and bounds.
    barred = corners.sin_altitude[1:][~near]
    free_sin_altitude = float(barred[barred < 0.95].max(initial=-1))
    return np.ascontiguousarray((blocked_at - cell)[:, :turn]), near, free_sin_altitude


def require_for_a_survey(fields: Targets) -> None:
    """Refuse what a survey could not keep."""
    asked = {
        "an exposure table": fields.tabled,
        "a moving position": fields.moving,
        "a transit to fill": transiting(fields),
        "asap set": fields.asap > 0,
        "an alternative or a calibrator": fields.one_of + fields.calibrator_for != "",
    }
    for what, rows in asked.items():
        if (row := first(rows & (fields.priority > 0))) is not None:
            raise InputError(
                f"{fields.origin.place(row)}: {fields.name[row]} has {what}, which only a night "
                "takes. Remove it, or give `ignore_columns=[HEADING]`."
            )


def with_sequences(fields: Targets, cadenced: bool) -> Targets:
    """Only rows that are switched on, and not alone, stay in groups. They need no least gap.

    Without cadence, a script's own sequences are only its order.
    """
    if not any(fields.group):
        return fields
    group = np.where(fields.priority > 0, fields.group, "")
    lead = first_alike(group)
    group[(np.bincount(lead)[lead] == 1) | (fields.origin.format == "sispi" and not cadenced)] = ""
    if not cadenced and (row := first(group != "")) is not None:
        raise InputError(
            f"{fields.origin.place(row)}: {fields.name[row]} has a group, which only a night or "
            "`objective='cadence'` takes. Remove it, or give `ignore_columns=[HEADING]`."
        )
    return fields.changed(group=group, min_gap_s=np.where(group == "", fields.min_gap_s, 0))
