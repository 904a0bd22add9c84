"""The errors that bad input raises."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the place, the value and the cure.

    A cure that is an argument stands in backticks, as in `exposure_s=SECONDS`. The command line
    shows its own option in that place.

    Examples
    --------
    >>> skysched.Telescope.load("kek1")
    Traceback (most recent call last):
    skysched.core.errors.InputError: 'kek1' is not a telescope ... Did you mean keck1?
    """


class IncompleteError(InputError):
    """A scheduler found no plan that holds every required target."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The cure for a name that is not among `known`."""
    names = {name.lower(): name for name in known}
    if close := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean {names[close[0]]}?"
    listed = list(names.values())
    return f"Use one of: {', '.join(listed[:30])}{', …' if listed[30:] else '.'}"


@contextmanager
def missing_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import into the command that mends it."""
    try:
        yield
    except ModuleNotFoundError as missing:
        raise InputError(
            f"{feature} needs {missing.name}. In your clone of skysched, run: "
            f'pip install ".[{extra}]"'
        ) from None
