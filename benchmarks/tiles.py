"""Tiling beside gwemopt, with both scored by tests/maps.py; and the largest inputs.

python benchmarks/tiles.py SKYMAP_FOLDER [GWEMOPT_RUN]

GWEMOPT_RUN is gwemopt's command, best installed in an environment of its own.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from astropy.table import Table
from astropy.time import Time
from common import command, header, row

import skysched

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import maps

MAPS = "GW200115.multiorder", "GW200216.multiorder", "GW200105.multiorder", "S190425z"
# ZTF as gwemopt has it.
TELESCOPE = """\
[site]
latitude_deg = 33.3563
longitude_deg = -116.8648
height_m = 1742
[limits]
max_airmass = 2.5
max_sun_altitude_deg = -12
min_moon_separation_deg = 20
[slew]
rate_deg_per_s = 2.6
[instrument]
readout_s = 10
filter_change_s = 60
"""
MODES = [
    "--scheduleType greedy --doAlternatingFilters",
    "--scheduleType greedy --doAlternatingFilters --doBalanceExposure",
    "--scheduleType greedy --doAlternatingFilters --doUsePrimary",
    "--scheduleType greedy --doUsePrimary --doMindifFilt",
    "--scheduleType greedy --doMindifFilt",
]


def flat(path, order=9):
    table = Table.read(path)
    if "UNIQ" not in table.colnames:
        return np.ravel(table["PROB"])
    density = np.zeros(12 * 4**order)
    for uniq, value in zip(table["UNIQ"].tolist(), table["PROBDENSITY"].tolist(), strict=True):
        own = (uniq.bit_length() - 3) // 2
        parts = 4 ** (order - own)
        density[(uniq - 4 ** (own + 1)) * parts :][:parts] = value
    return density * 4 * np.pi / len(density)


def gwemopt(program, path, mode, scratch):
    """Its plan and its seconds. It is kept off the network, and out of the home folder."""
    settings = scratch / ".astropy/config/astropy.cfg"
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text(
        "[utils.iers.iers]\nauto_download = False\n[utils.data]\nallow_internet = False\n"
    )
    options = (
        "--telescopes ZTF --doTiles --doSchedule --doChipGaps --doSingleExposure --geometry 2d"
    )
    options += " --filters g,r --exposuretimes 300,300 --mindiff 1800 --airmass 2.5 --Tobs 0,1"
    words = [
        program,
        "--event",
        path,
        "--outputDir",
        scratch / "out",
        *options.split(),
        *mode.split(),
    ]
    began = time.perf_counter()
    subprocess.run(
        words,
        env={"HOME": str(scratch), "PATH": os.environ["PATH"]},
        check=True,
        capture_output=True,
    )
    rows = [line.split() for line in (scratch / "out/schedule_ZTF.dat").read_text().splitlines()]
    ra_deg, dec_deg, mjd = np.array([own[1:4] for own in rows], float).reshape(-1, 3).T
    plan = {"ra_deg": ra_deg, "dec_deg": dec_deg, "filter": [own[8] for own in rows]}
    return plan | {"start_utc": Time(mjd, format="mjd").isot}, time.perf_counter() - began


def beside_gwemopt(folder, program, scratch):
    (scratch / "ztf.toml").write_text(TELESCOPE)
    text = (folder / "ZTF_Region.reg").read_text()
    shapes = [
        np.array(own.split(","), float).reshape(-1, 2)
        for own in re.findall(r"polygon\((.*)\)", text)
    ]
    shapes = [(shape + 180) % 360 - 180 for shape in shapes]
    header(
        "Map", "Ours", "Our own score", "Bound", "Seconds", "gwemopt's best", "Seconds", "Its mode"
    )
    for path in (folder / f"{name}.fits.gz" for name in MAPS):
        words = (
            "--fields",
            folder / "ZTF_Fields.csv",
            "--footprint",
            folder / "ZTF_Region.reg",
            "--bands",
            "g,r",
            "--exposure",
            300,
            "--min-gap",
            1800,
        )
        taken_s, _, out = command(
            "tile",
            path,
            "--telescope",
            scratch / "ztf.toml",
            *words,
            "--json",
            "-o",
            scratch / "a.csv",
        )
        summary, probability, theirs = json.loads(out), flat(path), []
        ours = maps.covered(probability, Table.read(scratch / "a.csv"), shapes, "gr", 1800, 512)
        for mode in MODES if program else ():
            plan, their_s = gwemopt(program, path, mode, scratch)
            theirs.append((maps.covered(probability, plan, shapes, "gr", 1799, 512), their_s, mode))
        best, their_s, mode = max(theirs, default=(np.nan, np.nan, ""))
        row(
            path.name.split(".")[0],
            f"{ours:.3f}",
            f"{summary['score']:.3f}",
            f"{summary['bound']:.3f}",
            f"{taken_s:.1f}",
            f"{best:.3f}",
            f"{their_s:.0f}",
            mode,
        )


def large(scratch):
    fine = maps.write(scratch / "fine.fits", np.repeat(maps.arcs(1, 256) / 64, 64))
    usual = maps.write(scratch / "usual.fits", maps.arcs(1, 256))
    skysched.write_targets(skysched.Footprint().grid(30_000), scratch / "grid.csv")
    header("Input", "Visits", "Score", "Bound", "Seconds", "MB")
    for label, *words in [
        (
            "A flat map of NSIDE 2048, laid freely for ZTF",
            fine,
            "--telescope",
            "ztf",
            "--exposure",
            120,
        ),
        (
            "30,000 fields for DECam",
            usual,
            "--telescope",
            "blanco",
            "--fields",
            scratch / "grid.csv",
            "--exposure",
            60,
        ),
        ("Laid freely for DECam", usual, "--telescope", "blanco", "--exposure", 60),
    ]:
        taken_s, peak_mb, out = command(
            "tile", *words, "--bands", "g,r", "--min-gap", 1800, "--json"
        )
        summary = json.loads(out)
        row(
            label,
            summary["visits"],
            f"{summary['score']:.3f}",
            f"{summary['bound']:.3f}",
            f"{taken_s:.1f}",
            f"{peak_mb:.0f}",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        large(Path(name))
        beside_gwemopt(Path(sys.argv[1]), sys.argv[2] if sys.argv[2:] else None, Path(name))
