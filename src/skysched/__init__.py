"""A telescope scheduler for nights and surveys, with a proven bound on every plan."""

import gymnasium
import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, so that
# `skysched --help` need not wait for Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

gymnasium.register(
    "skysched/Night-v0",
    "skysched.api.environments:night",
    vector_entry_point="skysched.api.environments:nights",
)
gymnasium.register(
    "skysched/Survey-v0",
    "skysched.api.environments:survey",
    vector_entry_point="skysched.api.environments:surveys",
)
