"""A replay buffer."""

from typing import Any

import numpy as np


class ReplayBuffer:
    """Keeps the latest transitions, as a tuple of arrays with a row each."""

    def __init__(self, capacity: int, random: np.random.Generator) -> None:
        self._capacity, self._random = capacity, random
        self._columns: list[Any] = []
        self._added = 0

    def add(self, *columns: Any) -> None:
        if not self._columns:
            self._columns = [np.zeros((self._capacity, *c.shape[1:]), c.dtype) for c in columns]
        rows = (self._added + np.arange(len(columns[0]))) % self._capacity
        for stored, column in zip(self._columns, columns, strict=True):
            stored[rows] = column
        self._added += len(rows)

    def sample(self, batches: int, size: int) -> tuple[Any, ...]:
        rows = self._random.integers(min(self._added, self._capacity), size=(batches, size))
        return tuple(column[rows] for column in self._columns)
