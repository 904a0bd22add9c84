"""The ties between rows that a telescope's own format implies."""

import re

import numpy as np

from skysched.core.arrays import Columns, Floats, Texts, carried
from skysched.sky.ephemeris import separation_deg, unit_vectors

_SAME_ARCSEC = 3.0


def ties_in(format: str, keys: Columns, names: Texts, values: Columns) -> Columns:
    """Columns of the list, from its other keys."""
    indented = keys.pop("indented", np.full(len(names), "")) != ""
    named = {heading.lower(): cells for heading, cells in keys.items()}
    if format == "sispi" and "seqid" in named and "seqnum" in named:
        # A sequence is a run of entries that are numbered one after another.
        label, number = named["seqid"].astype(str), _numbers(named["seqnum"])
        run = np.cumsum(np.append(True, (label[1:] != label[:-1]) | ~(np.diff(number) == 1)))
        return {
            "group": np.where(np.bincount(run)[run] > 1, [f"sequence {n}" for n in run], "").astype(
                object
            )
        }
    if format != "keck":
        return {}
    # A tip-tilt star is indented under its target, and an offset star's offsets lead to it.
    above = carried(names, ~indented)
    companion_of = np.where(
        indented & np.logical_or.accumulate(~indented), above, values["companion_of"]
    )
    east, north = (
        np.nan_to_num(_numbers(named.get(key, names[:] * 0))) for key in ("raoffset", "decoffset")
    )
    places, offset = unit_vectors(values["ra_deg"], values["dec_deg"]), (east != 0) | (north != 0)
    for row in np.flatnonzero(offset & (companion_of == "")).tolist():
        miss_arcsec = np.abs(
            3600 * separation_deg(places, places[row]) - np.hypot(east[row], north[row])
        )
        if len(near := np.flatnonzero(~offset & (miss_arcsec < _SAME_ARCSEC))):
            companion_of[row] = names[near[np.abs(near - row).argmin()]]
    return {"companion_of": companion_of}


def _numbers(texts: Texts) -> Floats:
    return np.array(
        [float(text) if re.fullmatch(r"[-+]?\d+\.?\d*", str(text)) else np.nan for text in texts]
    )
