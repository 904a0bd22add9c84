"""A telescope scheduler for nights and surveys, with a proven bound on every plan."""

from types import ModuleType

import lazy_loader
import wrapt

# The public names are listed in __init__.pyi. Each is imported on first use, so that
# `skysched --help` need not wait for Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


@wrapt.when_imported("gymnasium")  # Nor need a plan wait for Gymnasium.
def _register(gymnasium: ModuleType) -> None:
    for kind in ("night", "survey"):
        maker = f"skysched.api.environments:{kind}"
        gymnasium.register(f"skysched/{kind.title()}-v0", maker, vector_entry_point=f"{maker}s")
