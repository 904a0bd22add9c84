"""From the filters that a list names to the telescope's bands."""

import re
from collections.abc import Sequence

import numpy as np

from skysched.core.arrays import Ints
from skysched.core.errors import InputError
from skysched.model.targets import Targets
from skysched.sky.brightness import Band, band_named
from skysched.telescope.description import Telescope

MAX_ROWS = 1_000_000


def in_bands(fields: Targets, telescope: Telescope, bands: str | Sequence[str] | None) -> Targets:
    """A row for each field and band. `bands` serves the fields that name none."""

    def split(text: str) -> list[str]:
        run_together = not band_named(telescope.bands, text) and set(text) <= set(telescope.bands)
        return list(dict.fromkeys(text if run_together else re.split(r"[\s,;+]+", text.strip())))

    default = split(bands or "") if isinstance(bands, str | None) else list(bands)
    lists = {text: split(text) if text else default for text in set(fields.filter)}
    counts = [len(lists[text]) for text in fields.filter]
    if sum(counts) > MAX_ROWS:
        raise InputError(
            f"{fields.origin.source} has {sum(counts):,} pairs of field and band, and a survey "
            f"takes at most {MAX_ROWS:,}. Split it."
        )
    if all(listed == [text] for text, listed in lists.items()):
        return fields
    filters = np.array([band for text in fields.filter for band in lists[text]], object)
    return fields.take(np.repeat(np.arange(len(fields)), counts), filter=filters)


def bands_of(fields: Targets, telescope: Telescope, full_sky: bool) -> tuple[list[Band], Ints]:
    """The bands in use, and each row's index among them."""
    names = {text: band_named(telescope.bands, text) for text in set(fields.filter)}
    for row, text in enumerate(fields.filter if full_sky and None in names.values() else ()):
        if names[text] is None and fields.priority[row] > 0:
            raise InputError(
                f"{fields.origin.place(row)}: the sky's brightness in {text!r} is not known. Use "
                f"one of {', '.join(telescope.bands)}, add [bands.{text}] to the telescope file, "
                "or give `sky='simple'`."
            )
    used = sorted(set(names.values()), key=str)
    index = {text: used.index(name) for text, name in names.items()}
    bands = [telescope.bands.get(name or "", Band()) for name in used]
    return bands or [Band()], np.array([index[text] for text in fields.filter], int)
