"""What several charts do to their axes."""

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
