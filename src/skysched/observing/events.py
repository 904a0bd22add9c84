"""What can happen at the telescope, and what each kind of event may say."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from skysched.core.errors import InputError
from skysched.formats.journal import Entry
from skysched.sky.weather import CLOUD_MAG, SEEING_ARCSEC

type Text = Annotated[str, Field(min_length=1, max_length=200)]
type Seeing = Annotated[float, Field(ge=SEEING_ARCSEC[0], le=SEEING_ARCSEC[1])]


class Event(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    time_utc: Text | None = None
    id: Text | None = None  # Events that share one count once.


class Plain(Event):
    kind: Literal["closed", "open", "undo", "replan"]


class Named(Event):
    kind: Literal["failed", "skip"]
    name: Text
    filter: Annotated[str, Field(max_length=200)] | None = None


class Done(Event):
    kind: Literal["done"]
    name: Text
    filter: Annotated[str, Field(max_length=200)] | None = None
    tau: Annotated[float, Field(ge=0, le=1000)] | None = None
    fwhm_arcsec: Seeing | None = None


class Reported(Event):
    kind: Literal["conditions"]
    seeing_arcsec: Seeing | None = None
    cloud_mag: Annotated[float, Field(ge=CLOUD_MAG[0], le=CLOUD_MAG[1])] | None = None


class Added(Event):
    """Its other keys are a row's columns."""

    model_config = ConfigDict(extra="allow")

    kind: Literal["add"]


_ANY: TypeAdapter[Any] = TypeAdapter(
    Annotated[Plain | Named | Done | Reported | Added, Field(discriminator="kind")]
)


def checked(given: object) -> Entry:
    """With only the keys that have values. An added row's columns are under `row`."""
    try:
        event = _ANY.validate_python(given)
    except ValidationError as problem:
        faults = (
            ": ".join([*map(str, fault["loc"][1:2]), fault["msg"]])
            for fault in problem.errors()[:3]
        )
        raise InputError(f"The event is not sound. {'. '.join(faults)[:400]}.") from None
    row = event.model_extra or {}
    entry: Entry = event.model_dump(exclude_none=True, exclude=set(row))
    if event.kind == "conditions" and not entry.keys() & {"seeing_arcsec", "cloud_mag"}:
        raise InputError("Conditions need seeing_arcsec, cloud_mag or both.")
    if event.kind == "add":
        if not all(isinstance(cell, str | float | int | None) for cell in row.values()):
            raise InputError("Each column of an added row must be text or a number.")
        entry["row"] = {key: str(cell) for key, cell in row.items() if cell not in ("", None)}
    return entry
