"""What several charts do to their axes."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np

from skysched.core.arrays import Texts


def label_dates(axis: Any, dates: Texts, offset: float = 0.5) -> None:
    """For an axis that counts consecutive days."""
    firsts = np.flatnonzero(dates.astype("datetime64[M]") == dates)
    places = firsts if len(firsts) > 2 else np.arange(len(dates))
    places = places[:: len(places) // 7 + 1]
    form = "%b\n%Y" if len(firsts) > 2 else "%d\n%b"
    axis.set_ticks(places + offset, [date.strftime(form) for date in dates[places].tolist()])


_BAND_COLOURS = {
    "u": "C4", "b": "C0", "g": "C2", "v": "C8", "r": "C3", "i": "C1", "z": "C5", "y": "C6",
    "l": "C7", "ha": "C6", "oiii": "C9", "sii": "C1",
}  # fmt: skip


def band_colours(bands: Iterable[str]) -> dict[str, str]:
    """Red is drawn red, and so on. Any other band takes a colour that is left."""
    names = sorted(set(bands))
    usual = {_BAND_COLOURS.get(name.lower()): name for name in names[::-1]}
    own = {name: colour for colour, name in usual.items() if colour}
    spare = cycle([f"C{n}" for n in range(10) if f"C{n}" not in usual] or ["k"])
    return {name: own.get(name) or next(spare) for name in names}
