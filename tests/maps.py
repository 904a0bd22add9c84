"""Generated probability maps, and a scorer of tilings. It imports nothing from skysched."""

from itertools import permutations

import numpy as np
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from astropy.time import Time
from astropy_healpix import HEALPix
from matplotlib.path import Path

EVENT = "2027-02-07T03:00:00"


def arcs(seed, nside=64, size_deg=6.0):
    """By nested pixel: two bananas on one ring, as a pair of detectors gives."""
    random, grid = np.random.default_rng(seed), HEALPix(nside, "nested", "icrs")
    places = np.transpose(grid.healpix_to_xyz(np.arange(grid.npix)))
    ra, dec = np.radians([random.uniform(60, 220), random.uniform(-10, 60)])
    centre = np.array([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])
    axis = (own := random.standard_normal(3)) / np.linalg.norm(own)
    off_deg = np.degrees(np.arccos(places @ axis) - np.arccos(centre @ axis))
    other = 2 * (centre @ axis) * axis - centre
    along = (np.degrees(np.arccos((places @ own).clip(-1, 1))) for own in (centre, other))
    density = sum(
        weight * np.exp(-0.5 * (deg / (3 * size_deg)) ** 2)
        for weight, deg in zip((1, 0.3), along, strict=True)
    )
    density *= np.exp(-0.5 * (off_deg / (0.6 * size_deg)) ** 2)
    return density / density.sum()


def blob(ra_deg, dec_deg, sigma_deg, nside=64):
    grid = HEALPix(nside, "nested", "icrs")
    apart = grid.healpix_to_skycoord(np.arange(grid.npix)).separation(
        SkyCoord(ra_deg, dec_deg, unit="deg")
    )
    density = np.exp(-0.5 * (apart.deg / sigma_deg) ** 2)
    return density / density.sum()


def write(path, columns, **header):
    """A bare array is a flat, nested map."""
    if not isinstance(columns, dict):
        columns, header = (
            {"PROB": columns},
            {"NSIDE": round((np.size(columns) / 12) ** 0.5)} | header,
        )
    part = fits.BinTableHDU(Table(columns))
    part.header.update({"ORDERING": "NESTED", "COORDSYS": "C", "DATE-OBS": EVENT} | header)
    part.writeto(path, overwrite=True)
    return path


def square(width_deg):
    return [np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * width_deg / 2]


def covered(probability, plan, shapes, bands, gap_s=0.0, nside=256):
    """`probability` is by nested pixel, and `shapes` are polygons around (0°, 0°), in degrees.

    The visits that count for a pixel start at least `gap_s` apart.
    """
    grid, parts = HEALPix(nside, "nested", "icrs"), 12 * nside**2 // len(probability)
    starts_s, paths = Time(np.asarray(plan["start_utc"], str)).unix, [*map(Path, shapes)]
    reach_deg, seen, held = 1.05 * np.hypot(*np.concatenate(shapes).T).max(), {}, {}
    for ra, dec, band, start_s in zip(
        plan["ra_deg"], plan["dec_deg"], plan["filter"], starts_s, strict=True
    ):
        if (ra, dec) not in held:
            centre = SkyCoord(ra, dec, unit="deg")
            near = grid.cone_search_lonlat(centre.ra, centre.dec, reach_deg * u.deg)
            offset = grid.healpix_to_skycoord(near).transform_to(centre.skyoffset_frame())
            places = np.column_stack([offset.lon.wrap_at(180 * u.deg).deg, offset.lat.deg])
            held[ra, dec] = near[np.any([path.contains_points(places) for path in paths], axis=0)]
        for pixel in held[ra, dec].tolist():
            seen.setdefault(pixel, []).append((start_s, band))

    def complete(visits, order):
        ready_s, left = -np.inf, list(order)
        for start_s, band in sorted(visits):
            if left and band == left[0] and start_s >= ready_s:
                ready_s, left = start_s + gap_s, left[1:]
        return not left

    verdicts = {
        own: any(complete(own, order) for order in permutations(bands))
        for own in set(map(tuple, seen.values()))
    }
    pixels = np.array([pixel for pixel, visits in seen.items() if verdicts[tuple(visits)]], int)
    return probability[pixels // parts].sum() / parts
