"""How long a scheduler may work."""

import math
from dataclasses import dataclass, field

from skysched.core.compiled import running_s
from skysched.core.errors import InputError
from skysched.core.parallel import Progress, unwatched
from skysched.core.units import in_unit


@dataclass
class Budget:
    """A limit on time, on iterations or on both. With neither, a scheduler sets its own."""

    time_limit_s: float | None = None
    iterations: int | None = None
    workers: int = 1
    on_progress: Progress = unwatched
    started_s: float = field(default_factory=running_s)

    def __post_init__(self) -> None:
        self.time_limit_s = in_unit("time_limit_s", self.time_limit_s)
        if self.time_limit_s is not None and not 0 < self.time_limit_s < math.inf:
            raise InputError(f"The time limit is {self.time_limit_s}. Give seconds above 0.")
        if self.iterations is not None and self.iterations < 1:
            raise InputError(f"The number of iterations is {self.iterations}. Give 1 or more.")

    @property
    def elapsed_s(self) -> float:
        return running_s() - self.started_s

    @property
    def remaining_s(self) -> float:
        return (self.time_limit_s or math.inf) - self.elapsed_s

    def default_to(self, time_limit_s: float | None = None, iterations: int | None = None) -> None:
        if self.time_limit_s is None and self.iterations is None:
            self.time_limit_s, self.iterations = time_limit_s, iterations

    def spent(self, iterations_done: int) -> float:
        """The share of the budget that is gone, from 0 to 1."""
        of_time = self.elapsed_s / (self.time_limit_s or math.inf)
        share = min(1.0, max(of_time, iterations_done / (self.iterations or math.inf)))
        self.on_progress(share)
        return share
