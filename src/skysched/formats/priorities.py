"""What each row is worth, from a weight, a rank, or a priority that could be either."""

import numpy as np

from skysched.core.arrays import Floats
from skysched.core.errors import InputError
from skysched.formats import cells
from skysched.formats import headings as h
from skysched.formats.reading import Column, Faults, Reading, each, plain_numbers
from skysched.model.columns import RANGES


def read_weights(reading: Reading, meaning: str | None) -> tuple[Floats, str]:
    """The weights, and the question to put before planning if they could be ranks."""
    if meaning not in (None, "weight", "rank"):
        raise InputError(f"Priority cannot be read as {meaning!r}. Give weight or rank.")
    role = h.PRIORITY if reading.candidates(h.PRIORITY) else h.RANK
    headings = [column.heading.lower() for column in reading.candidates(role)]
    worded: set[bool] = set()

    def parse(text: str) -> float:
        worded.add(text.isalpha())
        return cells.rank(text) if text.isalpha() else cells.number(text, reading.decimal_mark)

    def read(column: Column, faults: Faults) -> Floats:
        plain = plain_numbers(column, reading.decimal_mark)
        return each(column, faults, parse) if plain is None else plain

    given, question = reading.values(role, read, RANGES["priority"]), ""
    if len(worded) > 1:
        column = reading.used[role.name]
        reading.sheet.fault(
            np.strings.isalpha(column.cells) & ~np.isnan(given),
            f"{column.heading} is a word among numbers; give a number",
        )
    plan = {"start_utc", "airmass", "tau"} <= set(reading.sheet.headings)  # Ours hold weights.
    if role is h.RANK or worded == {True}:
        meaning = "rank"
    elif plan or any("weight" in heading for heading in headings):
        meaning = meaning or "weight"
    if meaning is None and could_be_ranks(given):
        question = (
            f"{reading.sheet.source}: is the largest {headings[0]} the best, or the smallest? Give "
            "`priority='weight'` or `priority='rank'`, or head the column weight or rank."
        )
    unfilled = meaning is None and (given <= 0).all()  # A priority of 0 throughout says nothing.
    if meaning == "rank" or unfilled:
        given = np.where(given >= 0, np.fmax.reduce(given, initial=0) + 1 - given, given)
    return np.where(reading.parsed(h.ACTIVE, cells.truth) == 0, 0, given), question


def could_be_ranks(values: Floats) -> bool:
    used = np.unique(values[values >= 0])
    return bool(len(used) > 1 and not (used % 1).any() and (used[-1] <= 5 or used[0] == 0))
