"""Generated semesters, on which the campaign's planner is tuned and timed."""

import numpy as np

import skysched
from skysched.core.times import DAY_S, parse_time_s
from skysched.core.windows import Windows

# Exposure in minutes, nights, their least gap, the most and fewest visits, and minutes between.
STRATEGIES = [
    (5, 30, 1, 1, 1, 0),
    (10, 15, 2, 1, 1, 0),
    (15, 12, 4, 1, 1, 0),
    (25, 6, 14, 1, 1, 0),
    (5, 6, 1, 4, 2, 60),
    (45, 1, 1, 1, 1, 0),
    (20, 1, 1, 1, 1, 0),
    (10, 2, 30, 1, 1, 0),
]
COLUMNS = "exposure_s", "nights", "min_gap_d", "visits", "min_visits", "min_gap_s"


def queue(seed, requests, nights, telescope="keck1", load=1.1, whole=False, build=True, **options):
    """So many of a semester's 184 nights, asked for `load` times over, with weights by the time.

    Unless `whole`, some nights are halves and the exposures are the strategies' own.
    Unless `build`, it returns only the list.
    """
    random = np.random.default_rng([seed, 16])
    first_s = parse_time_s("2027-02-02T10:20") + DAY_S * random.integers(365)
    midnight_s = first_s + DAY_S * np.sort(random.choice(184, nights, replace=False))
    half = random.choice([-1, 0, 0, 0, 1], nights) * (not whole)
    windows = Windows.of(midnight_s - 28_000 * (half < 1), midnight_s + 28_000 * (half > -1))
    kind = random.integers(len(STRATEGIES), size=requests)
    wants = dict(zip(COLUMNS, (np.array(STRATEGIES)[kind] * [60, 1, 1, 1, 1, 60]).T, strict=True))
    asked_s = (wants["exposure_s"] * wants["nights"] * wants["visits"]).sum()
    factor = load * 33_000 * (nights - np.abs(half).sum() / 2) / asked_s
    if whole:
        wants["exposure_s"] = np.round(
            wants["exposure_s"] * factor**0.4 * random.uniform(0.5, 1.5, requests)
        )
    wants["nights"] = np.maximum(np.round(wants["nights"] * factor ** (0.6 if whole else 1)), 1)
    weights = (
        random.integers(1, 11, requests) if whole else wants["exposure_s"] / 300 / wants["visits"]
    )
    targets = skysched.Targets(
        ra_deg=random.uniform(0, 360, requests),
        dec_deg=np.degrees(np.arcsin(random.uniform(-0.4, 0.9, requests))),
        priority=weights,
        programme=[f"P{number}" for number in kind],
        **wants,
    )
    return skysched.Campaign(targets, telescope, windows=windows, **options) if build else targets
