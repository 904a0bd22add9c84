"""Small networks. The forward pass runs on NumPy's arrays to plan, and on JAX's to learn."""

from itertools import pairwise
from typing import Any

import numpy as np

from skysched.core.errors import InputError
from skysched.learning.agents import Agent

type Layers = list[tuple[Any, Any]]  # Weights and biases.


def forward(layers: Layers, inputs: Any) -> Any:
    """One number for each row of inputs."""
    for weights, bias in layers[:-1]:
        sums = inputs @ weights + bias
        inputs = sums.__array_namespace__().maximum(sums, 0)
    weights, bias = layers[-1]
    return (inputs @ weights + bias)[..., 0]


def _new_layers(random: np.random.Generator, inputs: int, width: int) -> Layers:
    """Two hidden layers. The output starts near 0."""
    gains = 2**0.5, 2**0.5, 0.01
    return [
        (random.normal(0, gain / rows**0.5, (rows, columns)).astype("f4"), np.zeros(columns, "f4"))
        for (rows, columns), gain in zip(pairwise([inputs, width, width, 1]), gains, strict=True)
    ]


def starting_layers(
    resumed: Agent | None, name: str, random: np.random.Generator, inputs: int, width: int
) -> Layers:
    return stored_layers(resumed, name, inputs) if resumed else _new_layers(random, inputs, width)


def in_numpy(layers: Layers) -> Layers:
    return [(np.asarray(weights), np.asarray(bias)) for weights, bias in layers]


def named_arrays(networks: dict[str, Layers]) -> dict[str, Any]:
    return {
        f"{name}.{number}.{part}": values
        for name, layers in networks.items()
        for number, layer in enumerate(in_numpy(layers))
        for part, values in zip(("weights", "bias"), layer, strict=True)
    }


def stored_layers(agent: Agent, name: str, inputs: int) -> Layers:
    layers = []
    for number in range(3):
        bias = agent.array(f"{name}.{number}.bias").astype("f4").ravel()
        layers.append(
            (agent.array(f"{name}.{number}.weights", (inputs, len(bias))).astype("f4"), bias)
        )
        inputs = len(bias)
    if inputs != 1:
        raise InputError(
            f"{agent.source} is damaged: its {name} has {inputs} outputs. Train again."
        )
    return layers
