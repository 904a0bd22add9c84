import pytest

from skysched import InputError, Telescope
from skysched.telescope.loading import PRESETS

SITE = "[site]\nlatitude_deg = 10\nlongitude_deg = 20\n"


@pytest.mark.parametrize("name", ["blanco", "keck1", "keck2", "palomar200"])
def test_a_preset_loads_and_says_where_its_numbers_come_from(name):
    assert Telescope.load(name.upper()).site.timezone
    assert "published" in PRESETS[name].read_text()


def test_each_keck_has_only_its_own_deck():
    decks = [Telescope.load(name).limits.horizon for name in ("keck1", "keck2")]
    assert [[sector.min_altitude_deg for sector in deck] for deck in decks] == [[33.3], [36.8]]


def test_a_base_is_changed_key_by_key(saved):
    mine = Telescope.load(saved('base = "keck1"\n[limits]\nmax_airmass = 1.5\n', "mine.toml"))
    assert (mine.name, mine.limits.max_airmass, mine.limits.min_altitude_deg) == ("mine", 1.5, 18)


def test_the_default_airmass_gives_way_to_an_altitude_floor(saved):
    assert Telescope.load(saved(SITE, "a.toml")).limits.airmass_limit == 2
    floored = Telescope.load(saved(SITE + "[limits]\nmin_altitude_deg = 10", "b.toml"))
    assert floored.limits.airmass_limit == float("inf")


def test_an_mpc_code_gives_the_site():
    site = Telescope.load("568").site
    assert (site.latitude_deg, site.east_deg) == pytest.approx((19.826, -155.472), abs=0.003)
    assert site.height_m == pytest.approx(4200, abs=100)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            SITE + "[limits]\nmax_airmas = 2",
            "line 5: limits.max_airmas .* Did you mean max_airmass",
        ),
        (SITE + "readout_s = 3", r"It belongs under \[instrument\]"),
        (
            SITE + "timezone = 'Mars/Olympus'",
            "line 4: site.timezone is 'Mars/Olympus'; use an IANA",
        ),
        (
            SITE + "[slew]\nrate_deg_per_s = 0",
            "line 5: slew.rate_deg_per_s is 0; .* greater than or equal to 0.0001",
        ),
        ("[site]\nlatitude_deg = 10", "site.longitude_deg is missing"),
        ("[site\n", "not TOML .*line 1"),
        ('base = "t.toml"', "its own base"),
        ('base = "kek1"', "Did you mean keck1"),
        ('base = "250"', "no fixed place"),
    ],
)
def test_a_bad_file_is_explained(saved, text, message):
    with pytest.raises(InputError, match=message):
        Telescope.load(saved(text, "t.toml"))
