"""A checker of plans built on astropy alone. It imports nothing from skysched."""

import warnings
from contextlib import contextmanager
from itertools import accumulate

import numpy as np
from astropy import units as u
from astropy.coordinates import AltAz, EarthLocation, HADec, SkyCoord, get_body
from astropy.coordinates.erfa_astrom import ErfaAstromInterpolator, erfa_astrom
from astropy.time import Time
from astropy.utils import data, iers

ARCMIN_DEG = 1 / 60


@contextmanager
def offline():
    with (
        iers.conf.set_temp("auto_download", False),
        iers.conf.set_temp("auto_max_age", None),
        iers.conf.set_temp("iers_degraded_accuracy", "ignore"),
        data.conf.set_temp("allow_internet", False),
        erfa_astrom.set(ErfaAstromInterpolator(1200 * u.s)),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


def location(site):
    return EarthLocation.from_geodetic(
        site["longitude_deg"], site["latitude_deg"], site["height_m"]
    )


def seen(site, ra_deg, dec_deg, time, frame=AltAz):
    place = frame(obstime=time, location=location(site))
    return SkyCoord(ra_deg, dec_deg, unit="deg").transform_to(place)


def body(site, name, time):
    place = location(site)
    return get_body(name, time, place).transform_to(AltAz(obstime=time, location=place))


def hardie(altitude_deg):
    excess = 1 / np.sin(np.radians(np.maximum(altitude_deg, 3))) - 1
    return 1 + excess - 0.0018167 * excess - 0.002875 * excess**2 - 0.0008083 * excess**3


def broken_rules(plan, telescope, samples=5, listed=None):
    """`plan` and `listed`, the list, map headings to columns. `telescope` is its file as a dict."""
    listed = listed or {"name": plan["name"], "filter": plan["filter"]}
    filters = listed.get("filter", [""] * len(listed["name"]))
    rows = {key: row for row, key in enumerate(zip(listed["name"], filters, strict=True))}
    keys = zip(plan["name"], plan["filter"], strict=True)
    row = np.array([rows.get(key, rows.get((key[0], ""))) for key in keys])

    def own(heading, default=np.nan):
        """Each visit's value in a column of the list."""
        if heading not in listed:
            return np.full(len(row), default)
        values = np.asarray(listed[heading])[row]
        return np.where(np.isnan(values), default, values) if values.dtype.kind == "f" else values

    with offline():
        start, end = (Time(np.asarray(plan[key], str)) for key in ("start_utc", "end_utc"))
        rules = _limits(plan, telescope, start, end, samples, own) | _timing(
            plan, telescope, start, end, own
        )
        rules |= _requests(plan, start, end, row, own) if "ra_deg" in listed else {}
    return {rule: np.flatnonzero(~held).tolist() for rule, held in rules.items() if not held.all()}


def _requests(plan, start, end, row, own):
    """What each row asks for itself."""
    rules, tau = {}, np.asarray(plan["tau"])
    for heading, sign, time in (("earliest_utc", 1, start), ("latest_utc", -1, end)):
        given = own(heading, "")
        edge = Time(np.where(given == "", time.isot, given).astype(str))
        rules[heading] = sign * (time - edge).sec > -0.002
    wanted_s = own("exposure_s")
    scaled = np.abs(plan["exposure_s"] * tau / wanted_s - 1) < 0.02
    rules["exposure"] = ~(np.abs(plan["exposure_s"] - wanted_s) > 1e-3) | scaled
    rules["count"] = plan["count"] == own("count", 1)
    rules["gap"], rules["visits"] = np.ones((2, len(row)), bool)
    surveyed = "night" in plan and "hour_angle_h" not in plan
    place = np.asarray(plan["name"]) if surveyed else row
    if "night" in plan and not surveyed:  # A campaign's visits and gaps are those of one night.
        place = row + 10**6 * np.asarray(plan["night"])
        rules |= _cadences(row, np.asarray(plan["night"]), own)
    start_s, end_s, gap_s, last = start.unix, end.unix, own("min_gap_s", 0), {}
    for visit, key in enumerate(place):
        if key in last:
            rules["gap"][visit] = start_s[visit] - end_s[last[key]] > gap_s[last[key]] - 0.002
        last[key] = visit
        if not surveyed:
            rules["visits"][visit] = (place[: visit + 1] == key).sum() <= own("visits", 1)[visit]
    return rules


def _cadences(row, night, own):
    had = {key: np.unique(night[row == key], return_counts=True) for key in set(row)}
    fewest = np.fmin(own("min_visits"), own("visits", 1))
    return {
        "nights": np.array([len(had[key][0]) for key in row]) <= own("nights", 1),
        "nights apart": np.array([np.diff(had[key][0]).min(initial=10**6) for key in row])
        >= own("min_gap_d", 1),
        "fewest visits": np.array([had[key][1].min() for key in row]) >= fewest,
    }


def _limits(plan, telescope, start, end, samples, own):
    site, limits = telescope["site"], telescope["limits"]
    time = start[:, None] + (end - start)[:, None] * np.linspace(0, 1, samples)
    ra_deg, dec_deg = (np.asarray(plan[key])[:, None] for key in ("ra_deg", "dec_deg"))
    sky, equatorial = (seen(site, ra_deg, dec_deg, time, frame) for frame in (AltAz, HADec))
    moon, altitude_deg = body(site, "moon", time), sky.alt.deg
    sun, full_deg = body(site, "sun", time), limits["full_moon_separation_deg"] or 0
    lit = (1 - np.cos(sun.separation(moon).rad)) / 2
    fixed_deg = limits["min_moon_separation_deg"]
    own_deg = own("min_moon_separation_deg", np.nan if fixed_deg is None else fixed_deg)[:, None]
    least_moon_deg = np.where(
        np.isnan(own_deg), np.maximum(full_deg * (lit - 0.005), min(full_deg, 5)), own_deg
    )
    greatest_h = limits["max_hour_angle_h"]
    if limits["hour_angle_by_dec"]:
        by_dec = np.interp(
            equatorial.dec.deg - ARCMIN_DEG, *np.transpose(limits["hour_angle_by_dec"])
        )
        greatest_h = np.minimum(greatest_h, by_dec)
    airmass = limits["max_airmass"] or (np.inf if limits["min_altitude_deg"] is not None else 2)
    slack_h = ARCMIN_DEG / 15 / np.cos(equatorial.dec.rad)
    rules = {
        "twilight": sun.alt.deg
        <= own("max_sun_altitude_deg", limits["max_sun_altitude_deg"])[:, None] + ARCMIN_DEG,
        "moonlight": (lit <= own("max_moon_illumination", 1)[:, None] + 0.005)
        | (moon.alt.deg < ARCMIN_DEG),
        "east limit": equatorial.ha.hour >= (limits["min_hour_angle_h"] or -12) - slack_h,
        "meridian": (equatorial.ha.hour * equatorial.ha.hour[:, :1] > -slack_h)
        | (not telescope["slew"]["meridian_flip_s"]),
        "airmass": hardie(altitude_deg + ARCMIN_DEG) <= own("max_airmass", airmass)[:, None],
        "own floor": altitude_deg >= own("min_altitude_deg", 0)[:, None] - ARCMIN_DEG,
        "declination": (equatorial.dec.deg >= limits["min_dec_deg"] - ARCMIN_DEG)
        & (equatorial.dec.deg <= limits["max_dec_deg"] + ARCMIN_DEG),
        "floor": altitude_deg >= (limits["min_altitude_deg"] or 0) - ARCMIN_DEG,
        "ceiling": altitude_deg <= limits["max_altitude_deg"] + ARCMIN_DEG,
        "hour angle": np.abs(equatorial.ha.hour) <= greatest_h + slack_h,
        "moon": (sky.separation(moon).deg >= least_moon_deg - ARCMIN_DEG)
        | (moon.alt.deg < ARCMIN_DEG),
    }
    for number, sector in enumerate(limits["horizon"]):
        into_deg = (sky.az.deg - sector["from_azimuth_deg"]) % 360
        width_deg = (sector["to_azimuth_deg"] - sector["from_azimuth_deg"]) % 360
        edge_deg = ARCMIN_DEG / np.cos(sky.alt.rad)
        behind = (edge_deg < into_deg) & (into_deg < width_deg - edge_deg)
        rules[f"horizon {number}"] = ~behind | (
            altitude_deg > sector["min_altitude_deg"] - ARCMIN_DEG
        )
    middle = hardie(altitude_deg[:, samples // 2])
    rules = {rule: held.all(axis=1) for rule, held in rules.items()}
    return rules | {"airmass column": np.abs(plan["airmass"] / middle - 1) < 2e-3}


def _timing(plan, telescope, start, end, own):
    slew, instrument = telescope["slew"], telescope["instrument"]
    ra_deg, dec_deg, count = (np.asarray(plan[key]) for key in ("ra_deg", "dec_deg", "count"))
    wraps = {}
    if slew["model"] == "great-circle":
        places = SkyCoord(ra_deg, dec_deg, unit="deg")
        slew_s = _axis_s(slew, "", places[:-1].separation(places[1:]).deg)
    elif slew["model"] == "equatorial":
        slew_s = np.maximum(
            _axis_s(slew, "hour_angle_", np.abs((np.diff(ra_deg) + 180) % 360 - 180)),
            _axis_s(slew, "dec_", np.abs(np.diff(dec_deg))),
        )
    else:
        left, reached = (seen(telescope["site"], ra_deg, dec_deg, time) for time in (end, start))
        tracked_deg = _tracked_deg(telescope["site"], ra_deg, dec_deg, start, end)
        if ends_deg := slew["azimuth_range_deg"]:
            mount_deg = np.asarray(plan["mount_azimuth_deg"])[:, None]
            off_deg = (mount_deg - tracked_deg[:, :1] + 180) % 360 - 180
            tracked_deg += mount_deg - tracked_deg[:, :1] - off_deg
            within = (
                (ends_deg[0] - 0.1 < tracked_deg)
                & (tracked_deg < ends_deg[1] + 0.1)
                & (abs(off_deg) < 1)
            )
            wraps = {"wrap": within.all(axis=1)}
        left, reached, wrap_deg = left[:-1], reached[1:], slew["wrap_azimuth_deg"]
        turn_deg = (reached.az.deg - left.az.deg + 180) % 360 - 180
        if wrap_deg is not None:
            turn_deg = (reached.az.deg - wrap_deg) % 360 - (left.az.deg - wrap_deg) % 360
        if ends_deg:
            turn_deg = tracked_deg[1:, 0] - tracked_deg[:-1, -1]
        unsure_deg = ARCMIN_DEG * (1 / np.cos(left.alt.rad) + 1 / np.cos(reached.alt.rad))
        slew_s = np.maximum(
            _axis_s(slew, "azimuth_", np.abs(turn_deg) - unsure_deg),
            _axis_s(slew, "altitude_", np.abs(reached.alt.deg - left.alt.deg) - 2 * ARCMIN_DEG),
        )
        dome_deg = np.abs((turn_deg + 180) % 360 - 180) - unsure_deg
        slew_s = np.maximum(
            slew_s, dome_deg / (slew["dome_rate_deg_per_s"] or np.inf) - slew["settle_s"]
        )
    if slew["meridian_flip_s"] and slew["model"] != "alt-az":
        left, reached = (
            seen(telescope["site"], ra_deg, dec_deg, t, HADec).ha.hour for t in (end, start)
        )
        slew_s = slew_s + slew["meridian_flip_s"] * (left[:-1] * reached[1:] < -1e-3)
    night = np.asarray(plan["night"]) if "night" in plan else np.ones(len(count), int)
    mounted = np.array(
        [
            kept
            for own in np.unique(night)
            for kept in accumulate(np.asarray(plan["filter"])[night == own], lambda a, b: b or a)
        ],
        str,
    )
    changes = (mounted[1:] != mounted[:-1]) & (mounted[:-1] != "")
    parts_s = np.broadcast_arrays(
        slew_s + slew["settle_s"], changes * instrument["filter_change_s"], instrument["readout_s"]
    )
    needed_s = (np.max if instrument["overheads"] == "parallel" else np.sum)(parts_s, axis=0)
    needed_s = needed_s + own("acquisition_s", instrument["acquisition_s"])[1:]
    length_s = count * plan["exposure_s"] + (count - 1) * instrument["readout_s"]
    most = telescope["limits"]["max_filter_changes"]
    by_night = np.bincount(night[1:], changes & (np.diff(night) == 0))
    return wraps | {
        "filter changes": by_night <= (np.inf if most is None else most),
        "transition": (start[1:] - end[:-1]).sec >= needed_s - 0.003,
        "length": np.abs((end - start).sec - length_s) < 0.003,
    }


def _axis_s(slew, axis, angle_deg):
    """A triangle of speed against time, or a trapezium."""
    rate, gain = (
        slew[axis + key] or slew[key] for key in ("rate_deg_per_s", "acceleration_deg_per_s2")
    )
    if gain is None:
        return angle_deg / rate
    short = angle_deg < rate**2 / gain
    return np.where(short, 2 * np.sqrt(angle_deg.clip(0) / gain), angle_deg / rate + rate / gain)


def _tracked_deg(site, ra_deg, dec_deg, start, end):
    time = start[:, None] + (end - start)[:, None] * np.linspace(0, 1, 5)
    return np.unwrap(seen(site, ra_deg[:, None], dec_deg[:, None], time).az.deg, period=360)
