"""The base of every table in a telescope file."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from skysched.core.units import in_unit

Positive = Annotated[float, Field(ge=1e-3, le=1e6)]
Rate = Annotated[float, Field(ge=1e-4, le=1e6)]
Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_units(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        return {key: in_unit(key, value) for key, value in given.items()}
