"""Real DECam data: the fit's errors, the replay gain, and DELVE's requests.

python benchmarks/decam.py FOLDER [fit] [replay] [delve]
"""

import sys
from pathlib import Path

import numpy as np
from common import command, header, row

import skysched
from skysched.model.logbook import Logbook
from skysched.sky.atmosphere import simple_tau
from skysched.sky.brightness import Band
from skysched.studies.calibration import tau_errors

sys.path.append(str(Path(__file__).parents[1] / "tests"))

BLANCO = skysched.Telescope.load("blanco")


def unfitted():
    """The preset was fitted to this log, so the fit starts from plain defaults instead."""
    published = {"extinction_mag", "fwhm_ratio", "least_tau"}
    bands = {
        name: Band().model_dump() | band.model_dump(include=published)
        for name, band in BLANCO.bands.items()
    }
    return BLANCO.changed(
        bands=bands, slew={"rate_deg_per_s": 1, "settle_s": 0}, instrument={"readout_s": 0}
    )


def fit(folder):
    path = folder / "exposures-2025.csv.gz"
    folds = skysched.calibrate(path, unfitted())
    log = folds.log
    early = log.start_s < np.quantile(log.start_s, 2 / 3)
    telescope, late = skysched.calibrate(log.take(early), unfitted()).telescope, log.take(~early)
    seen = Logbook(late, telescope)
    weather_factor = simple_tau(seen.zenith_seeing_arcsec(telescope.bands), 1.0)
    tau = seen.tau(telescope.bands) * weather_factor
    header(
        "Band",
        "Five folds: R²",
        "Median bias",
        "Median error",
        "Last third: R²",
        "Median bias",
        "Median error",
    )
    for band, errors in folds.summary()["bands"].items():
        rows = folds.usable[band][~early]
        both = errors, tau_errors(late.tau[rows], tau[rows])
        forms = {"r_squared": ".3f", "median_bias": "+.1%", "median_error": ".0%"}
        row(band, *(f"{found[key]:{form}}" for found in both for key, form in forms.items()))
    print(f"\nMedian error of a gap: {folds.summary()['median_gap_error_s']:.2f} s")
    print(
        "Whole command: {:.1f} s, {:.0f} MB".format(
            *command("calibrate", path, "--telescope", "blanco")
        )
    )


def replay(folder):
    words = "replay", folder / "exposures-2025.csv.gz", "--telescope", "blanco"
    print(command(*words, "--date", "2025-10-28")[2], command(*words)[2], sep="\n")


def delve(folder):
    import oracle

    fields = skysched.read_targets(folder / "delve-target-fields-v10.csv.gz", priority="rank")
    survey = skysched.Survey(fields, BLANCO, windows=folder / "delve-windows-v2.csv.gz")
    header("Scheduler", "Visits", "Share of the bound", "Seconds", "Rules broken, by astropy")
    for name in ("greedy-rate", "forecast", "policy"):
        plan = skysched.solve(survey, name)
        broken = oracle.broken_rules(plan.columns, BLANCO.model_dump(), samples=3) or "none"
        row(
            f"`{name}`",
            f"{len(plan):,}",
            f"{plan.score / plan.bound:.2%}",
            f"{plan.solve_s:.1f}",
            broken,
        )


if __name__ == "__main__":
    parts = {"fit": fit, "replay": replay, "delve": delve}
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
