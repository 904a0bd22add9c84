import json

from samples import EXAMPLES

from skysched import Telescope, read_targets


def test_common_names_and_the_moon_itself_are_planned(run, saved):
    path = saved("name,exposure_s\nOrion Nebula,600\npleiades,600\nMoon,1\n")
    done = run("night", path, "--telescope", "40.7N,74.0W", "--date", "2027-01-15", "--json")
    assert (json.loads(done.out)["visits"], json.loads(done.out)["dropped"]) == (3, [])
    assert read_targets(path).ra_deg[0] == read_targets({"name": ["M42"]}).ra_deg[0]


def test_a_site_may_be_given_by_the_compass():
    site = Telescope.load("30.2 s, 70.8 W, 2200").site
    assert (site.latitude_deg, site.east_deg, site.height_m) == (-30.2, -70.8, 2200)


def test_a_transit_is_told_by_its_contacts(run):
    words = EXAMPLES / "transits.csv", "--telescope", "675", "--date", "2027-07-04"
    # Its duration is 1.8 hours.
    assert "in 07:41, mid 08:35, out 09:29" in run("night", *words).out
    assert "HD 189733 b" in run("campaign", *words, "--nights", 10).out.partition("Short of")[0]
