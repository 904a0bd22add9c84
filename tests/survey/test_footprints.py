import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy_healpix import HEALPix

from skysched import Footprint, InputError, read_targets
from skysched.survey.footprints import polygon


def test_a_grid_is_even_and_keeps_its_limits():
    fields = Footprint((-60, 10), (300, 90), 20).grid(2000)
    places = SkyCoord(fields.ra_deg, fields.dec_deg, unit="deg")
    nearest_deg = places.match_to_catalog_sky(places, nthneighbor=2)[1].deg
    assert len(fields) == 2000
    assert nearest_deg.std() < 0.1 * nearest_deg.mean()
    assert abs(places.galactic.b.deg).min() > 19.99
    assert -60 <= fields.dec_deg.min() < fields.dec_deg.max() <= 10
    assert ((fields.ra_deg >= 300) | (fields.ra_deg <= 90)).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_an_outline_may_circle_a_pole(sign):
    cap = polygon(np.arange(0.0, 360, 30), np.full(12, sign * 60.0))
    assert cap(np.array([5.0, 200, 5]), sign * np.array([70.0, 89, 50])).tolist() == [
        True,
        True,
        False,
    ]


def test_an_outline_across_ra_zero(run, saved):
    run(
        "fields",
        "--polygon",
        saved("# a triangle\n-20 0\n20 0\n20 10\n"),
        "--spacing",
        0.5,
        "-o",
        "a.csv",
    )
    fields = read_targets("a.csv")
    assert len(fields) == pytest.approx(200 / 0.25, rel=0.03)
    assert (fields.dec_deg <= (fields.ra_deg + 20) % 360 / 4).all()


@pytest.mark.parametrize(("order", "system"), [("ring", "C"), ("nested", "G")])
def test_a_healpix_map(run, order, system):
    inside = HEALPix(16, order).healpix_to_lonlat(np.arange(3072))[1].deg > 40
    table = fits.BinTableHDU.from_columns(
        [fits.Column("SIGNAL", "E", array=np.where(inside, 1, -1.6375e30))]
    )
    table.header.update(NSIDE=16, ORDERING=order.upper(), COORDSYS=system)
    table.writeto("map.fits")
    run("fields", "--healpix", "map.fits", "--count", 500, "--bands", "g,r", "-o", "a.csv")
    fields = read_targets("a.csv")
    places = SkyCoord(fields.ra_deg, fields.dec_deg, unit="deg")
    assert len(fields) == 1000
    assert 36 < (places.galactic.b.deg if system == "G" else fields.dec_deg).min() < 42


def test_a_seed_gives_the_same_targets():
    lists = [Footprint().scatter(50, seed).ra_deg.tolist() for seed in (1, 1, 2)]
    assert lists[0] == lists[1] != lists[2]


def test_an_empty_footprint_is_refused():
    with pytest.raises(InputError, match="empty"):
        Footprint((60, 70), min_galactic_latitude_deg=80).grid(10)
