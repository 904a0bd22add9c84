"""Time and peak memory of every command, reader and writer, and the rates of the rest.

python benchmarks/speed.py [commands] [formats] [rates]
"""

import sys
import tempfile
import time
from contextlib import chdir
from unittest.mock import patch

import gymnasium
from astropy.coordinates import Angle
from common import command, header, one_core, row

import skysched
from skysched.api.schedulers import LEARNERS, PLANNERS
from skysched.families import random_night, random_survey
from skysched.formats.writing import write_table

NIGHT = "targets.csv --telescope keck2 --date 2029-05-11"
SURVEY = "fields.csv --telescope blanco --date 2029-05-11 --nights {nights} --weather simulated"
SIZES = {"Small": (20, 800, 15), "Usual": (200, 8000, 150), "Ten times": (2000, 80_000, 150)}
COMMANDS = {
    "`fields`": "fields --count {fields} --dec-max 5 --exposure 90 -o fields.csv",
    "`fields --random`": "fields --random --count {targets} --dec-min -30 -o targets.csv",
    "`targets`, of the fields": "targets fields.csv -o fields.ecsv",
    "`night`": f"night {NIGHT} -o night.csv",
    "`night`, with a report": f"night {NIGHT} -o night.csv -o night.html",
    "`night`, again from midnight": f"night {NIGHT} --start 10:00Z --done night.csv --seeing 1.3",
    "`night --scheduler policy`": f"night {NIGHT} --scheduler policy",
    "`check`, of a night": f"check night.csv {NIGHT}",
    "`compare`, of a night, 2 seeds": f"compare {NIGHT} --seeds 2",
    "`train`, night `q-learning`": f"train {NIGHT} --scheduler q-learning -o agent.h5",
    "`campaign`, 10 nights": f"campaign {NIGHT} --nights 10 -o run.starlist",
    "`observability`, a year": f"observability {NIGHT}",
    "`survey`": f"survey {SURVEY} -o survey.csv",
    "`survey`, with a report and opsim": f"survey {SURVEY} -o survey.html -o survey.db",
    "`survey --scheduler policy`": f"survey {SURVEY} --scheduler policy",
    "`check`, of a survey": f"check survey.csv {SURVEY}",
    "`calibrate`, on that plan": "calibrate survey.csv --telescope blanco -o mine.toml",
    "`replay`, one night of it": "replay survey.csv --telescope blanco --date 2029-05-20",
}


def timed(function, *arguments, **options):
    began = time.perf_counter()
    outcome = function(*arguments, **options)
    return time.perf_counter() - began, outcome


def commands():
    cells = {label: [] for label in COMMANDS}
    for targets, fields, nights in (SIZES["Small"], *SIZES.values()):  # The first pass compiles.
        for label, words in COMMANDS.items():
            seconds, megabytes, _ = command(
                *words.format(targets=targets, fields=fields, nights=nights).split()
            )
            cells[label].append(f"{seconds:.1f} s, {megabytes:.0f} MB")
    header("Command", *(f"{t:,} targets; {f:,} fields, {n} nights" for t, f, n in SIZES.values()))
    for label, measured in cells.items():
        row(label, *measured[1:])


def formats():
    plan = skysched.solve(
        random_survey(11, 8000, 500, sky="simple", bands=None, objective="volume")
    )
    header(f"A plan of {len(plan.columns['name']):,} visits", "Write", "Read")
    for ending in (".csv", ".csv.gz", ".ecsv", ".fits", ".json", ".starlist", ".sispi", ".db"):
        writing_s, reading_s = (
            timed(plan.write, f"plan{ending}")[0],
            timed(skysched.read_log, f"plan{ending}")[0],
        )
        row(f"`{ending}`", f"{writing_s:.1f} s", f"{reading_s:.1f} s")
    listed = skysched.Footprint().scatter(100_000)
    ra, dec = Angle(listed.ra_deg / 15, "hour"), Angle(listed.dec_deg, "deg")
    columns = {"name": listed.name, "ra": ra.to_string(sep=":"), "dec": dec.to_string(sep=":")}
    write_table(columns, "list.csv")
    row("100,000 sexagesimal targets", "", f"{timed(skysched.read_targets, 'list.csv')[0]:.1f} s")


def steps_a_second(kind, problem, form, steps=10_000):
    env = gymnasium.make(f"skysched/{kind}-v0", problem=problem, form=form)
    actions = [env.action_space.sample() if form != "candidates" else 0 for _ in range(steps)]
    env.reset(seed=0)
    env.step(actions[0])
    began = time.perf_counter()
    for action in actions:
        if env.step(action)[2]:
            env.reset()
    return f"{steps / (time.perf_counter() - began):,.0f}"


def rates():
    nights = [random_night(11, targets) for targets, _, _ in SIZES.values()]
    plain = {"sky": "full", "bands": "r", "objective": "volume", "weather": "simulated"}
    surveys = [random_survey(11, fields, length, **plain) for _, fields, length in SIZES.values()]
    header("From Python", *SIZES)
    for kind, problems, source in (("Night", nights, "poster"), ("Survey", surveys, "thesis")):
        for form in ("candidates", source):
            row(
                f"`{kind}-v0`, {form}: steps a second",
                *(steps_a_second(kind, p, form) for p in problems),
            )
    for name in [name for name in PLANNERS["survey"] if name != "astroplan"]:
        skysched.solve(surveys[0], name)
        plans = (skysched.solve(survey, name) for survey in surveys)
        row(f"Survey `{name}`: decisions a second", *(f"{len(p) / p.solve_s:,.0f}" for p in plans))
    for name in ("random", "greedy", "policy", *list(LEARNERS["night"])[:2]):
        skysched.solve(nights[0], name, iterations=2)
        row(f"Night `{name}`: seconds", *(f"{skysched.solve(n, name).solve_s:.3f}" for n in nights))
    row("`ddpg`: updates a second", *map(ddpg_rate, nights))


def ddpg_rate(night):
    from skysched.sources.poster import ddpg

    with patch.object(ddpg, "_update", wraps=ddpg._update) as update:
        seconds = timed(skysched.train, night, "ddpg", iterations=200)[0]
    return f"{update.call_count * ddpg.UPDATES_AT_ONCE / seconds:,.0f}"


if __name__ == "__main__":
    one_core()
    parts = {"commands": commands, "formats": formats, "rates": rates}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for part in sys.argv[1:] or parts:
            parts[part]()
