"""Whose time it is."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Texts
from skysched.core.errors import InputError, suggest

BEYOND_SHARE = 0.05  # Of their worth, so much is earned by a programme's visits beyond its share.


class Programmes(NamedTuple):
    """Each programme's part of the time: in hours, or else as a share of it all."""

    amounts: Mapping[str, float]
    in_hours: bool = False

    def allotted(self, owners: Texts, total_s: float) -> tuple[Ints, Floats]:
        """Each row's programme, and each programme's seconds. The last is all those not named.

        Shares that add up to over 1 are percentages, or over 100, proportions.
        """
        known = {owner.casefold() for owner in set(owners)}
        for name, amount in self.amounts.items():
            if name.casefold() not in known:
                advice = (
                    suggest(name, set(owners) - {""}) if any(owners) else "Add a programme column."
                )
                raise InputError(f"No row of the list is in the programme {name!r}. {advice}")
            if not 0 <= amount < np.inf:
                raise InputError(f"The programme {name} has {amount:g}. Give 0 or more.")
        numbers = {name.casefold(): number for number, name in enumerate(self.amounts)}
        programme = np.array([numbers.get(owner.casefold(), len(numbers)) for owner in owners])
        amounts, others = np.array([*self.amounts.values()], float), len(numbers) in programme
        if self.in_hours:
            allotted_s = 3600 * amounts
        else:
            whole = (
                max(amounts.sum(), 1 if amounts.sum() < 1.02 else 100) if others else amounts.sum()
            )
            allotted_s = total_s * amounts / (whole or 1)
        return programme, np.append(allotted_s, max(total_s - allotted_s.sum(), 0) * others)


def time_by_programme(owners: Texts, used_s: Floats) -> dict[str, dict[str, float]]:
    """The hours that each programme has had, and its share of them all. Both are by row."""
    names, programme = np.unique(owners.astype(str), return_inverse=True)
    hours = np.bincount(programme, used_s) / 3600
    return {
        str(name): {"hours": float(own), "share": float(own / (hours.sum() or 1))}
        for name, own in zip(names, hours, strict=True)
        if any(names)
    }
