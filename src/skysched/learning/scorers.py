"""What evolution trains: a linear map, with or without a hidden layer beside it."""

from typing import NamedTuple, Self

import numpy as np

from skysched.core.arrays import Floats
from skysched.learning.agents import Agent


class Scorer(NamedTuple):
    """Each array may have a leading axis, for a population."""

    linear: Floats
    hidden: Floats
    bias: Floats
    output: Floats

    @classmethod
    def new(cls, linear: Floats, width: int, random: np.random.Generator) -> Self:
        """The hidden layer adds nothing at first."""
        inputs, outputs = linear.shape
        hidden = random.normal(0, 2 / np.sqrt(inputs), (inputs, width))
        return cls(linear, hidden, np.zeros((1, width)), np.zeros((width, outputs)))

    @classmethod
    def of(cls, agent: Agent, inputs: int, outputs: int) -> Self:
        width = agent.array("bias").size
        shapes = (inputs, outputs), (inputs, width), (1, width), (width, outputs)
        return cls(
            *(agent.array(*both).astype("f4") for both in zip(cls._fields, shapes, strict=True))
        )

    def __call__(self, inputs: Floats) -> Floats:
        outputs: Floats = inputs @ self.linear
        if self.bias.size:
            outputs += np.maximum(inputs @ self.hidden + self.bias, 0) @ self.output
        return outputs

    @property
    def flat(self) -> Floats:
        return np.concatenate([part.ravel() for part in self])

    def with_values(self, flat: Floats) -> Self:
        """Of the same shape, from `flat` parameters or from a row of them for each member."""
        parts = np.split(flat.astype("f4"), np.cumsum([part.size for part in self])[:-1], axis=-1)
        return type(self)(
            *(
                np.ascontiguousarray(new).reshape(*flat.shape[:-1], *old.shape)
                for new, old in zip(parts, self, strict=True)
            )
        )
