"""Positions as observers write them."""


def format_ra(ra_deg: float, decimals: int, separator: str = ":") -> str:
    return _sexagesimal(round(ra_deg * 240, decimals) % 86_400, decimals, separator)


def format_dec(dec_deg: float, decimals: int, separator: str = ":") -> str:
    sign = "-" if dec_deg < 0 else "+"
    return sign + _sexagesimal(round(abs(dec_deg) * 3600, decimals), decimals, separator)


def _sexagesimal(seconds: float, decimals: int, separator: str) -> str:
    minutes, rest = divmod(seconds, 60)
    parts = f"{minutes // 60:02.0f}", f"{minutes % 60:02.0f}", f"{rest:0{decimals + 3}.{decimals}f}"
    return separator.join(parts)
