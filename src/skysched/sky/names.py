"""Where an object is, from its name."""

import re
from collections import Counter
from functools import cache
from typing import Any

import numpy as np

_CATALOGUED = re.compile(r"(?i)(m|ngc|ic)(?:essier)?[\s_-]*(\d{1,4}[a-z]?)")


def position_of(name: str, resolve: bool) -> tuple[float, float]:
    """ICRS degrees: from OpenNGC, or with `resolve` from astropy's resolver, on the network.

    Raises ValueError with the cure.
    """
    from pyongc import ongc

    # OpenNGC takes M102 for a second sighting of M101. Observers mean the Spindle Galaxy.
    parts = _CATALOGUED.fullmatch(re.sub(r"(?i)^m(essier)?[\s_-]*102$", "NGC5866", name))
    found = ongc.get(parts[1] + parts[2]) if parts else _by_common_name().get(name.casefold())
    if found is not None and found.rad_coords is not None:
        return float(np.degrees(found.rad_coords[0])), float(np.degrees(found.rad_coords[1]))
    if not resolve:
        raise ValueError(
            "is not in the Messier, NGC or IC catalogues; give its position, or "
            "`resolve=True` to look it up online"
        )
    from astropy.coordinates import SkyCoord, name_resolve

    try:
        place = SkyCoord.from_name(name)
    except (name_resolve.NameResolveError, OSError) as problem:
        raise ValueError(f"was not resolved ({' '.join(str(problem).split())[:120]})") from None
    return place.ra.deg, place.dec.deg


@cache
def _by_common_name() -> dict[str, Any]:
    """Such as the Orion Nebula. A name that several objects share is left out."""
    from pyongc import ongc

    named = [
        (name.casefold(), own)
        for own in ongc.listObjects(withname=True)
        for name in own.identifiers[3] or ()
    ]
    counts = Counter(name for name, _ in named)
    return {name: own for name, own in named if counts[name] == 1}
