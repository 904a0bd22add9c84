"""Why a target is not in the plan."""

from typing import NamedTuple

import numpy as np

from skysched.arrays import Floats, Ints, Mask
from skysched.night.model import Model
from skysched.night.visibility import Visibility
from skysched.sky.ephemeris import separation_deg
from skysched.telescope.dark_time import night_of
from skysched.times import format_duration, format_time, iso_utc

CROWDED_OUT = "crowded out: no time is left while it is up"
_HEIGHT = ("airmass limit", "target's altitude floor", "altitude floor")


class Dropped(NamedTuple):
    name: str
    reason: str


def dropped(model: Model, night: Visibility | None, visited: Ints, done: Ints) -> list[Dropped]:
    absent = np.setdiff1d(np.arange(model.nodes.target[-1]), visited)
    nodes = model.nodes[absent]
    reasons = np.full(len(absent), CROWDED_OUT, object)
    unfit = np.flatnonzero(nodes.stop_piece == nodes.first_piece)
    reasons[unfit] = "window too short"
    if night is not None:
        for some in np.array_split(unfit, len(unfit) // 256 + 1):
            reasons[some] = _obstacles(night, absent[some])
    reasons[nodes.priority <= 0] = "switched off: inactive, or priority 0 or negative"
    reasons[(nodes.priority <= 0) & np.isin(absent, np.flatnonzero(done))] = "already observed"
    names = absent.astype(str) if night is None else night.targets.name[absent]
    return [Dropped(str(name), reason) for name, reason in zip(names, reasons, strict=True)]


def _obstacles(night: Visibility, targets: Ints) -> list[str]:
    spans, time_s = night.available, night.grid_s
    time_s = time_s[((spans.opens <= time_s[:, None]) & (time_s[:, None] <= spans.closes)).any(1)]
    masks = night.masks(targets[:, None], time_s)
    altitude_deg = night.pointing(targets[:, None], time_s).altitude_deg
    return [
        _obstacle(night, target, time_s, altitude_deg[row], {k: m[row] for k, m in masks.items()})
        for row, target in enumerate(targets.tolist())
    ]


def _obstacle(
    night: Visibility, target: int, time_s: Floats, altitude_deg: Floats, masks: dict[str, Mask]
) -> str:
    """The first limit after which no time remains."""
    high = np.logical_and.reduce([masks.pop(name) for name in _HEIGHT])
    if not high.any():
        return f"never high enough: at best {altitude_deg.max():.1f}° in the dark"
    opens_s, closes_s = night.targets.earliest_s[target], night.targets.latest_s[target]
    if opens_s >= night.end_s or closes_s <= night.start_s:
        side, edge_s = ("opens", opens_s) if opens_s >= night.end_s else ("closes", closes_s)
        return f"its window is outside the night: it {side} at {str(iso_utc(edge_s))[:16]} UT"
    table = night.targets.exposure_table
    tabled_s = np.zeros(0) if table is None else table.start_s[table.target == target]
    if len(tabled_s) and (tabled_s[0] >= night.end_s or tabled_s[-1] <= night.start_s):
        date = night_of(night.telescope.site, tabled_s[0])
        return f"its exposure table is for another time: the night of {date}"
    remaining = ~(time_s < opens_s - 60) & ~(time_s > closes_s + 60)
    if not (remaining & high).any():
        best_deg = altitude_deg[remaining].max(initial=-90)
        return f"never high enough in its window: at best {best_deg:.1f}°"
    remaining &= high
    for name, holds in masks.items():
        if not (remaining & holds).any():
            if name != "Moon limit":
                return f"ruled out by the {name} whenever it is high enough"
            apart_deg = separation_deg(night.direction[target], night.sky.moon(time_s[remaining]))
            return f"too near the Moon: at best {apart_deg.max():.1f}° away"
        remaining &= holds
    own = np.flatnonzero(night.windows.row == target)
    if not len(own):
        return "window too short: under a minute"
    longest = own[night.windows.lengths[own].argmax()]
    length, opens = format_duration(night.windows.lengths[longest]), night.windows.opens[longest]
    return f"window too short: the visit does not fit in {length} from {format_time(opens)} UT"
