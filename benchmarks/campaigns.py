"""Campaigns: AstroQ's benchmark beside its integer program, a large queue, and short runs.

python benchmarks/campaigns.py [astroq FOLDER] [highs FOLDER] [large] [runs]
"""

import datetime as dt
import json
import sys
import tempfile
import time
from pathlib import Path

import highspy
import numpy as np
from common import command, header, night_targets, row, with_interval
from queues import queue

import skysched

sys.path.append(str(Path(__file__).parents[1] / "tests"))
SLOT_S, ASKED = 300.0, 4992


def astroq(folder):
    import oracle

    header("Requests", "Shortfall", "At the bound", "Gap", "Seconds", "Rules broken, by astropy")
    with tempfile.TemporaryDirectory() as scratch:
        for count in (200, 1080):
            listed, path = folder / f"requests-{count}.csv", Path(scratch, "a.csv")
            words = "--telescope", folder / "telescope.toml", "--windows", folder / "allocation.csv"
            taken_s, _, out = command(
                "campaign", listed, *words, "--objective", "priority", "--json", "-o", path
            )
            score, bound = (json.loads(out)[key] for key in ("score", "bound"))
            plan, wants = (
                np.genfromtxt(own, delimiter=",", names=True, dtype=None) for own in (path, listed)
            )
            plan, wants = ({key: own[key] for key in own.dtype.names} for own in (plan, wants))
            telescope = skysched.Telescope.load(folder / "telescope.toml").model_dump()
            broken = oracle.broken_rules(
                plan | {"filter": [""] * len(plan["name"])}, telescope, 3, wants
            )
            row(
                count,
                f"{ASKED - score:.1f}",
                f"{ASKED - bound:.1f}",
                f"{1 - score / bound:.2%}",
                f"{taken_s:.1f}",
                broken or "none",
            )


def highs(folder, limit_s=256):
    """A binary for each request, night and 5-minute start, and for each request and night."""
    campaign = skysched.Campaign(
        folder / "requests-200.csv",
        folder / "telescope.toml",
        windows=folder / "allocation.csv",
        objective="priority",
    )
    targets, wants, numbers = campaign.targets, campaign.model.wants, campaign.model.numbers
    gains, rows, holding = [], [], {}
    for request, want in enumerate(wants):
        size, nights = round(targets.exposure_s[request] / SLOT_S), {}
        apart = size + round(want.min_gap_s / SLOT_S)
        for night, spans in enumerate(campaign.prospects.starts):
            own = spans.take(spans.row == request)
            slots = [
                slot
                for a, b in zip(*own[1:], strict=True)
                for slot in range(int(np.ceil(a / SLOT_S - 1e-9)), int(b // SLOT_S) + 1)
            ]
            if not slots:
                continue
            columns = dict(zip(slots, range(len(gains), len(gains) + len(slots)), strict=True))
            gains += [targets.priority[request]] * len(slots) + [0.0]
            chosen = nights[numbers[night]] = len(gains) - 1
            rows += [
                (dict.fromkeys(columns.values(), sign) | {chosen: -sign * count}, 0)
                for sign, count in ((1, want.most), (-1, want.fewest))
            ]
            for slot, column in columns.items():
                for held in range(slot, slot + size):
                    holding.setdefault((night, held), {})[column] = 1
                if want.most > 1:
                    rows.append(
                        (
                            {columns[s]: 1 for s in range(slot, slot + apart) if s in columns}
                            | {chosen: -1},
                            0,
                        )
                    )
        rows.append((dict.fromkeys(nights.values(), 1), want.nights))
        for first in nights if want.gap_d > 1 else ():
            rows.append(
                ({c: 1 for day, c in nights.items() if first <= day < first + want.gap_d}, 1)
            )
    solver, every = highspy.Highs(), np.arange(len(gains), dtype="i4")
    solver.silent()
    for option, value in {"threads": 1, "time_limit": float(limit_s)}.items():
        solver.setOptionValue(option, value)
    solver.addVars(len(gains), np.zeros(len(gains)), np.ones(len(gains)))
    solver.changeColsCost(len(gains), every, -np.array(gains))
    solver.changeColsIntegrality(len(gains), every, np.ones(len(gains), "u1"))
    for entries, most in rows + [(own, 1) for own in holding.values()]:
        solver.addRow(
            -np.inf,
            float(most),
            len(entries),
            np.array([*entries], "i4"),
            np.array([*entries.values()], float),
        )
    began = time.perf_counter()
    solver.run()
    found = solver.getInfo()
    header("Solver", "Shortfall", "Seconds")
    row(
        "HiGHS",
        f"{ASKED + found.objective_function_value:.1f}",
        f"{time.perf_counter() - began:.0f}",
    )


def large():
    header("Input", "Visits", "Share of the bound", "Seconds", "MB")
    with tempfile.TemporaryDirectory() as scratch:
        listed = Path(scratch, "list.csv")
        skysched.write_targets(queue(4, 5000, 184, whole=True, load=1.3, build=False), listed)
        words = listed, "--telescope", "keck1", "--date", "2027-02-01", "--json"
        taken_s, peak_mb, out = command(
            "campaign", *words, "--nights", 184, "-o", Path(scratch, "a.csv")
        )
        found = json.loads(out)
        row(
            "5,000 requests, 184 nights",
            f"{found['visits']:,}",
            f"{found['score'] / found['bound']:.1%}",
            f"{taken_s:.0f}",
            f"{peak_mb:.0f}",
        )
        skysched.write_targets(night_targets(150, 0, 1500), listed)
        taken_s, peak_mb, out = command(
            "campaign", *words, "--nights", 3, "-o", Path(scratch, "a.csv")
        )
        found = json.loads(out)
        row(
            "150 targets, 3 nights",
            found["visits"],
            f"{found['score'] / found['bound']:.1%}",
            f"{taken_s:.1f}",
            f"{peak_mb:.0f}",
        )
        skysched.write_targets(skysched.Footprint().scatter(1000), listed)
        taken_s, peak_mb, _ = command("observability", *words, "-o", Path(scratch, "a.csv"))
        row("`observability`: 1,000 targets, a year", "", "", f"{taken_s:.1f}", f"{peak_mb:.0f}")


def runs():
    header("Targets", "Share of the bound, %", "Lead over three chained nights, %", "Least lead")
    for count, longest_s in (40, 3600), (100, 3000), (200, 1200), (600, 300):
        shares, leads = [], []
        for seed in range(6):
            targets, first = (
                night_targets(count, 10 + seed, longest_s),
                dt.date(2027, 2, 1 + 4 * seed),
            )
            campaign, done = skysched.Campaign(targets, "keck1", first, 3), []
            for day in range(3):
                names = [name for own in done for name in own.name]
                done.append(
                    skysched.solve(
                        skysched.Night(targets, "keck1", first + dt.timedelta(day), done=names)
                    ).visits
                )
            plan = skysched.solve(campaign)
            shares.append(100 * plan.score / plan.bound)
            leads.append(
                100
                * (plan.score / skysched.check(skysched.Visits.joined(done), campaign).score - 1)
            )
        row(count, with_interval(shares), with_interval(leads), f"{min(leads):.2f}")


if __name__ == "__main__":
    words = iter(sys.argv[1:])
    for word in words:
        if word in ("astroq", "highs"):
            {"astroq": astroq, "highs": highs}[word](Path(next(words)))
        else:
            {"large": large, "runs": runs}[word]()
