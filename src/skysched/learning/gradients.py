"""JAX and Optax, which only training needs, and the steps that every network learner takes."""

from collections.abc import Callable
from typing import Any

from skysched.core.errors import missing_extra

with missing_extra("train", "Training a network"):
    import jax as jax
    import jax.numpy as jnp
    import optax as optax

__all__ = ["descend", "jax", "jnp", "new_optimiser_state", "optax"]

_ADAM = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())


def new_optimiser_state(parameters: Any) -> Any:
    return _ADAM.init(parameters)


def descend(loss: Callable[[Any], Any], parameters: Any, state: Any, rate: Any) -> tuple[Any, Any]:
    """One step of Adam. Returns the new parameters and the optimiser's new state."""
    directions, state = _ADAM.update(jax.grad(loss)(parameters), state)
    return jax.tree.map(
        lambda value, direction: value - rate * direction, parameters, directions
    ), state
