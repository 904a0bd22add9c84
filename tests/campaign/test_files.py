import pytest

from skysched import Campaign, InputError, Night, Targets, read_log, realise, solve
from skysched.formats.programmes import read_programmes

LONG = Targets(name=[*"abc"], ra_deg=[140] * 3, dec_deg=[0] * 3, exposure_s=18000)


@pytest.mark.parametrize(
    ("text", "shares"),
    [
        ("share\na,0.5%\nb,0.5%", [0.005, 0.005]),
        ("share\na,30%\nb,0.7", [0.3, 0.7]),
        ("share\na,30%\nb,60", [0.3, 0.6]),
        ("Percent\na,1\nb,0", [0.01, 0]),
    ],
)
def test_a_percentage_is_one_however_small(text, shares, saved):
    programmes = read_programmes(saved(f"programme,{text}\n", "shares.csv"))
    assert [*programmes.amounts.values()] == pytest.approx(shares)


def test_planning_the_last_night_again_replaces_its_starlist(tmp_path):
    solve(Campaign(LONG, "keck1", "2027-02-06", 3), "greedy").write(tmp_path / "run.starlist")
    again = Campaign(LONG.changed(name=[*"xyz"]), "keck1", "2027-02-08", 1)
    (plan := solve(again, "greedy")).write(tmp_path / "run.starlist")
    assert list(read_log(tmp_path / "run-2027-02-08.starlist").name) == list(plan.visits.name)


def test_a_night_has_no_realisations():
    with pytest.raises(InputError, match="a survey or a campaign"):
        realise(Night(LONG, "keck1", "2027-02-06"), 2)


@pytest.mark.parametrize("whole", ["2027-02-05,2027-02-06", "2027.02.05,2027.02.06"])
def test_whole_nights_and_timed_windows_share_a_file(whole, saved):
    path = saved(f"start,end\n{whole}\n2027-02-11T10:30,2027-02-11T16:00\n", "w.csv")
    nights = Campaign(LONG, "keck1", windows=path).each_night
    assert [str(night.date) for night in nights] == ["2027-02-05", "2027-02-06", "2027-02-10"]
