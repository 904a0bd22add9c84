"""Options that several commands share are declared once, as the fields of a dataclass."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass parameter as its fields, and hand the command the dataclass."""
    declared = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(parameter.annotation).parameters  # type: ignore[arg-type]
        for name, parameter in declared.items()
        if is_dataclass(parameter.annotation)
    }
    flat = [
        field.replace(kind=field.KEYWORD_ONLY)
        for name, parameter in declared.items()
        for field in groups.get(name, {name: parameter}).values()
    ]

    @wraps(command)
    def run(**values: Any) -> None:
        grouped = {
            name: declared[name].annotation(**{field: values.pop(field) for field in fields})
            for name, fields in groups.items()
        }
        command(**values, **grouped)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {field.name: field.annotation for field in flat}
    return run
