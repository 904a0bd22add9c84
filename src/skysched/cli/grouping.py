"""Options that several commands share are declared once, as the fields of a dataclass."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from functools import wraps
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass parameter as its fields, and hand the command the dataclass."""
    flat = list(_fields(command))

    @wraps(command)
    def run(**values: Any) -> None:
        _called(command, values)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {field.name: field.annotation for field in flat}
    return run


def _fields(function: Any) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(function).parameters.values():
        if is_dataclass(parameter.annotation):
            yield from _fields(parameter.annotation)
        else:
            yield parameter.replace(kind=parameter.KEYWORD_ONLY)


def _called(function: Any, values: dict[str, Any]) -> Any:
    return function(
        **{
            name: _called(own.annotation, values) if is_dataclass(own.annotation) else values[name]
            for name, own in inspect.signature(function).parameters.items()
        }
    )
