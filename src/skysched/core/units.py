"""Numbers that may come as astropy's quantities or times. astropy is slow to import, so isn't."""

from typing import Any

from skysched.core.errors import InputError

# A number or an array in the unit that its name gives, or an astropy Quantity.
type Measure = Any

_UNITS = {
    "_mas_per_yr": "mas/yr",
    "_arcsec_per_h": "arcsec/h",
    "_deg_per_s2": "deg/s2",
    "_deg_per_s": "deg/s",
    "_arcsec": "arcsec",
    "_deg": "deg",
    "_mag": "mag",
    "_yr": "yr",
    "_s": "s",
    "angle_h": "hourangle",
    "_h": "h",
    "_d": "d",
    "_m": "m",
}


def in_unit(name: str, value: Measure) -> Any:
    """A Quantity in the unit with which `name` ends, a Time in UTC seconds, or else `value`."""
    if hasattr(value, "unix"):
        return (
            {"yr": value.jyear, "bjd": value.tdb.jd}[name.rpartition("_")[2]]
            if name.endswith(("_yr", "_bjd"))
            else value.unix
        )
    if isinstance(value, list | tuple) and value and hasattr(value[0], "to_value"):
        return [in_unit(name, part) for part in value]
    unit = unit_of(name)
    try:
        if getattr(value, "unit", None) is not None and hasattr(value, "quantity"):
            value = value.quantity  # A table's column.
        return value.to_value(unit) if hasattr(value, "to_value") else value
    except ValueError:
        raise InputError(f"{name} is in {value.unit}. Give {unit or 'plain numbers'}.") from None


def unit_of(name: str) -> str:
    return next((unit for ending, unit in _UNITS.items() if f"_{name}".endswith(ending)), "")
