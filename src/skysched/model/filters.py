"""From the filters that a list names to the telescope's bands."""

import re
from collections.abc import Sequence

import numpy as np

from skysched.core.arrays import Floats, Ints, first
from skysched.core.errors import InputError
from skysched.model.targets import Targets
from skysched.sky.brightness import Band, band_like, band_named
from skysched.telescope.description import Telescope

MAX_ROWS = 1_000_000


def split_bands(text: str, telescope: Telescope) -> list[str]:
    """From g,r,i or gri."""
    letters = {*telescope.bands, *map(str.lower, telescope.bands)}
    run_together = not band_named(telescope.bands, text) and set(text) <= letters
    return list(text) if run_together else re.split(r"[\s,;+]+", text.strip())


def in_bands(fields: Targets, telescope: Telescope, bands: str | Sequence[str] | None) -> Targets:
    """A row for each field and band. `bands` serves the fields that name none."""

    def split(text: str) -> list[str]:
        return list(dict.fromkeys(split_bands(text, telescope)))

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


def bands_of(targets: Targets, telescope: Telescope) -> tuple[list[Band], Ints]:
    """The bands in use, and each row's index among them."""
    known = telescope.bands
    names = {text: band_named(known, text) or text for text in set(targets.filter)}
    used = sorted(set(names.values()))
    index = {text: used.index(name) for text, name in names.items()}
    bands = [known.get(name) or band_like(known, name) for name in used]
    return bands, np.array([index[text] for text in targets.filter], int)


def require_known_bands(fields: Targets, telescope: Telescope) -> None:
    """A survey's depths are too much at stake for a band to be taken as like another."""
    unknown = [text for text in set(fields.filter) if not band_named(telescope.bands, text)]
    if (row := first(np.isin(fields.filter, unknown) & (fields.priority > 0))) is not None:
        text = fields.filter[row]
        raise InputError(
            f"{fields.origin.place(row)}: the sky's brightness in {text!r} is not known. Use "
            f"one of {', '.join(telescope.bands)}, add [bands.{text}] to the telescope file, "
            "or give `sky='simple'`."
        )


def seeing_limits_arcsec(targets: Targets, telescope: Telescope) -> Floats:
    """Each row's own, or else its band's. NaN is no limit."""
    bands, band = bands_of(targets, telescope)
    by_band = np.array([own.max_seeing_arcsec for own in bands], float)[band]
    return np.where(np.isnan(targets.max_seeing_arcsec), by_band, targets.max_seeing_arcsec)
