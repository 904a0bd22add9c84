"""A rough plan under one draw of the weather: what the dome loses is allotted again."""

import numpy as np

from skysched.campaign.allotting import Guide, allot
from skysched.campaign.diary import IDLE, Diary, clear
from skysched.campaign.model import Model
from skysched.core.arrays import Mask
from skysched.core.budget import Budget
from skysched.core.compiled import kernel

_ITERATIONS_A_LOSS = 1500
_HEAT = 0.5


def weathered(model: Model, diary: Diary, guide: Guide, closed: Mask) -> Diary:
    """`closed` is by night and slot. No night's plan knows the weather of any that follow."""
    copies = {name: part.copy() for name, part in diary._asdict().items() if hasattr(part, "copy")}
    diary = diary._replace(**copies)
    for night in np.flatnonzero(closed.any(axis=1)).tolist():
        booked = diary.booked.count[:, night].sum()
        _lose(model, diary, night, closed[night])
        if lost := int(booked - diary.booked.count[:, night].sum()):
            diary = diary._replace(first_night=night + 1)
            allot(model, diary, guide, Budget(iterations=_ITERATIONS_A_LOSS * (lost + 2)), _HEAT)
    return diary


@kernel
def _lose(model: Model, diary: Diary, night: int, closed: Mask) -> None:
    for slot in range(len(closed)):
        diary.totals[0].changes = 0
        if closed[slot]:
            clear(model, diary, night, slot, slot + 1, IDLE)
