"""Surveys of 8,000 fields: shares of the bound, paired weather, and whole commands.

python benchmarks/surveys.py [bound] [weather] [commands] [scaling]
"""

import json
import sys
import tempfile
from pathlib import Path

from common import command, header, one_core, row, with_interval

import skysched

DATE = "2027-03-01"
FOOTPRINT = skysched.Footprint((-70, 10), min_galactic_latitude_deg=15)
BLANCO = skysched.Telescope.load("blanco")
PLAIN = skysched.Telescope(
    site={"latitude_deg": -30.1653, "longitude_deg": -70.815},
    slew={"rate_deg_per_s": 2.2},
    instrument={"readout_s": 30},
)


def bound():
    one_core()
    fields, names = FOOTPRINT.grid(8000, exposure_s=120), ("greedy", "greedy-rate", "forecast")
    header("Case", *(f"`{name}`" for name in names), "`forecast`'s decisions a second")
    for label, telescope, nights, options in [
        ("Simple sky, 150 nights", PLAIN, 150, {"sky": "simple"}),
        ("Simple sky, 365 nights", PLAIN, 365, {"sky": "simple"}),
        ("Blanco, r, clear, 150 nights", BLANCO, 150, {}),
        ("Blanco, r, weather, 150 nights", BLANCO, 150, {"weather": "simulated"}),
        ("Blanco, five bands, clear, 150 nights", BLANCO, 150, {"bands": "grizY"}),
    ]:
        survey = skysched.Survey(fields, telescope, DATE, nights, **options)
        plans = [skysched.solve(survey, name) for name in names]
        speed = len(plans[-1]) / plans[-1].solve_s
        row(label, *(f"{plan.score / plan.bound:.2%}" for plan in plans), f"{speed:,.0f}")


def weather():
    header("Objective", "`greedy-rate`, % of bound", "`forecast`", "Ratio of their gaps")
    for label, goal_s in [("Volume", None), ("Goal, 60 s", 60), ("Goal, 200 s", 200)]:
        fields = FOOTPRINT.grid(8000, exposure_s=120, goal_s=goal_s)
        survey = skysched.Survey(fields, BLANCO, DATE, 150, bands="grizY", weather="simulated")
        shares = skysched.compare(survey, ["greedy-rate", "forecast"], seeds=20, seed=100).share
        ratio = (1 - shares[1]) / (1 - shares[0])
        row(label, *(with_interval(100 * share) for share in shares), with_interval(ratio))


def survey_command(folder, count, nights, *options):
    footprint = "--dec-min", -70, "--dec-max", 10, "--min-galactic-latitude", 15
    command("fields", *footprint, "--count", count, "--exposure", 120, "-o", folder / "fields.csv")
    words = "survey", folder / "fields.csv", "--telescope", "blanco", "--date", DATE, "--json"
    return command(*words, "--nights", nights, "-o", folder / "plan.csv", *options)


def commands():
    one_core()
    header("Fields", "Nights", "Visits", "Share of the bound", "Whole command", "Peak memory")
    with tempfile.TemporaryDirectory() as scratch:
        survey_command(Path(scratch), 100, 2)
        for count, nights in [(8000, 150), (80_000, 150), (8000, 3650)]:
            seconds, megabytes, out = survey_command(Path(scratch), count, nights)
            run = json.loads(out)
            cells = f"{run['visits']:,}", f"{run['score'] / run['bound']:.2%}", f"{seconds:.1f} s"
            row(f"{count:,}", f"{nights:,}", *cells, f"{megabytes:.0f} MB")


def scaling():
    header("Workers", "24 realisations of 8,000 fields and 150 nights")
    with tempfile.TemporaryDirectory() as scratch:
        for workers in (1, 2):
            options = "--realisations", 24, "--workers", workers
            row(workers, f"{survey_command(Path(scratch), 8000, 150, *options)[0]:.1f} s")


if __name__ == "__main__":
    # Those that use every core come first: the others pin the process to one.
    parts = {"weather": weather, "scaling": scaling, "bound": bound, "commands": commands}
    for name, part in parts.items():
        if name in (sys.argv[1:] or parts):
            part()
