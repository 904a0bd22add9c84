"""Our kernels leave other people's Numba alone, and their cache is never stale or broken."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import skysched

PLAN = """
import skysched
from skysched.sky.weather import simulate
print(simulate(skysched.Telescope.load("blanco").weather, 1, 0, 9000, 0).zenith_seeing_arcsec[-1])
"""


def python(script, **variables):
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {k: str(v) for k, v in variables.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_users_own_numba_works():
    theirs = """
import numba
from numba.experimental import jitclass

@jitclass([("x", numba.float64)])
class Box:
    def __init__(self, x):
        self.x = x

print(Box(2.0).x, numba.vectorize(["f8(f8)"])(lambda x: 2 * x)(3.0), repr(numba.config.CACHE_DIR))
"""
    assert python(PLAN + theirs, NUMBA_CACHE_DIR="").endswith("2.0 6.0 ''\n")


def test_plans_are_made_with_the_compiler_switched_off():
    script = """
import skysched
targets = {"ra": [150, 160], "dec": [-20, -30], "exposure_s": [900, 900]}
hour = {"start": "04:00Z", "end": "05:00Z"}
for problem in skysched.Night, lambda *a, **k: skysched.Survey(*a, 1, **k):
    print(len(skysched.solve(problem(targets, "blanco", "2027-03-01", **hour), iterations=20)))
"""
    assert python(script, NUMBA_DISABLE_JIT=1).split() == ["2", "3"]


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_is_mended(tmp_path, ending, kept):
    expected = python(PLAN, NUMBA_CACHE_DIR=tmp_path)
    (entry,) = tmp_path.rglob(f"*.{ending}")
    entry.write_bytes(entry.read_bytes()[:kept])
    assert python(PLAN, NUMBA_CACHE_DIR=tmp_path) == expected
    assert entry.stat().st_size > 40


def test_a_full_disk_only_stops_the_caching(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert python(full + PLAN, NUMBA_CACHE_DIR=tmp_path) == python(PLAN, NUMBA_CACHE_DIR=tmp_path)


def test_the_cache_follows_every_source_file(tmp_path):
    shutil.copytree(Path(skysched.__file__).parent, tmp_path / "skysched")
    script = "from skysched.core.compiled import _cache_folder; print(_cache_folder())"
    before = python(script, PYTHONPATH=tmp_path)
    with (tmp_path / "skysched" / "survey" / "model.py").open("a") as source:
        source.write("TABLE_STEPS = 7")
    assert python(script, PYTHONPATH=tmp_path) != before
