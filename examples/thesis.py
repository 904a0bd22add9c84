"""The thesis's tables and figures, made again, with the true optimum beside them.

python examples/thesis.py FOLDER
"""

import sys
import time
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import skysched
from skysched.sources.thesis.tables import DEPTH_LEVELS, TIME_LEVELS, Sizes, follow_table

HERE = Path(__file__).parent
EPISODES = 1500, 5000, 20_000, 40_000


def case(name):
    """The thesis starts when RA 285° is on the meridian."""
    fields = skysched.read_targets(HERE / f"thesis-{name}.csv")
    telescope = skysched.Telescope.load(HERE / "thesis.toml")
    return skysched.Survey(fields, telescope, "2018-09-22", 1, start="23:37Z", sky="simple")


def optimum(survey):
    """The best counts of visits whose total is near greedy's, with waits on a grid of 20 s.

    Wherever two targets are both up, one rises as the other sets, so swapping their visits into
    the order of transit improves both. Only that order need be tried.
    """
    order, cycle_s = np.argsort((survey.targets.ra_deg - 250) % 360), survey.model.rows.cycle_s[0]
    end_s = survey.model.slots.end_s[-1]
    most = [np.count_nonzero(np.equal(greedy_alone(survey, row).order, 0)) for row in order]
    best = skysched.solve(survey, "greedy")
    waits_s = np.arange(0, cycle_s, 20) if len(order) > 2 else [0]
    for counts, wait_s in product(product(*(range(n + 1) for n in most)), waits_s):
        if not len(best) - 3 <= sum(counts) <= len(best) + 1:
            continue
        target, not_before_s = np.repeat(order, counts), np.zeros(sum(counts))
        first_s = survey.model.slots.start_s[0]
        not_before_s[counts[0] :] = first_s + counts[0] * cycle_s + wait_s
        if counts[-1]:  # The last target is still rising at dawn.
            not_before_s[-counts[-1]] = end_s - counts[-1] * cycle_s + 29.99
        with suppress(ValueError):
            plan = skysched.Plan(survey, skysched.Decisions(target, not_before_s))
            best = max(best, plan, key=lambda plan: plan.score)
    return best


def greedy_alone(survey, row):
    alone = survey.targets.take(np.array([row]))
    options = {"start": "23:37Z", "sky": "simple"}
    return skysched.solve(
        skysched.Survey(alone, survey.telescope, survey.date, 1, **options), "greedy"
    )


def table(title, *rows):
    print(f"\n{title}\n")
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("| " + " | ".join(map(str, row)) + " |")


def quantisation():
    sizes = [Sizes.of(targets) for targets in (2, 3)]
    table(
        "Table 5.2",
        ["", "Two targets", "Three targets"],
        ["Time levels", TIME_LEVELS, TIME_LEVELS],
        ["t_eff levels", DEPTH_LEVELS, DEPTH_LEVELS],
        ["t_eff array states", *(size.depth_states for size in sizes)],
        ["States", *(size.states for size in sizes)],
    )


def depths(title, plans):
    def cells(plan):
        row = plan.visits.target
        visits, t_eff = (np.bincount(row, w, len(names)) for w in (None, plan.visits.tau))
        return [f"{depth:.2f} in {count}" for depth, count in zip(t_eff, visits, strict=True)]

    names = plans["greedy"].problem.targets.name
    rows = ([name, *cells(plan)] for name, plan in plans.items())
    table(f"{title}: t_eff, and in how many visits", ["", *names], *rows)


def episodes(survey, plans, folder):
    rows = []
    for number, count in enumerate(EPISODES, 4):
        began = time.perf_counter()
        agent = skysched.train(survey, "q-learning", iterations=count)
        seconds = time.perf_counter() - began
        decisions, actions, invalid = follow_table(survey, agent)
        score = skysched.Plan(survey, decisions).score
        shares = (f"{score / plans[name].score:.2%}" for name in ("greedy", "optimum"))
        rows.append([f"{count:,}", actions, invalid, f"{score:.1f}", *shares, f"{seconds:.2f}"])
        agent.write(folder / f"figure-5.{number}.png")
    headings = "Episodes", "Actions", "Invalid", "Score", "Of greedy", "Of the optimum", "Seconds"
    table("Table 5.6: Q-learning, three targets", headings, *rows)


def algorithms(title, survey, plans):
    others = "astroplan", "q-learning", "sarsa", "policy-iteration", "forecast"
    plans = plans | {name: skysched.solve(survey, name) for name in others}
    rows = (
        [
            name,
            f"{plan.score:.1f}",
            *(f"{plan.score / plans[of].score:.2%}" for of in ("greedy", "optimum")),
        ]
        for name, plan in plans.items()
    )
    headings = "", "Score", "Of greedy", "Of the optimum"
    table(f"{title}; the bound is {survey.bound:.1f}", headings, *rows)


def plot(path, xlabel, ylabel, lines, **style):
    figure = Figure((6, 3.6), 130, layout="constrained")
    axes = figure.subplots()
    for label, (x, y) in lines.items():
        axes.plot(x, y, label=label)
    axes.set(xlabel=xlabel, ylabel=ylabel, **style)
    axes.legend()
    figure.savefig(path)


def model_figures(two, folder):
    visits = np.arange(1, 101)
    volume = two.worth.curve(480.0 * np.append(0, visits))
    lines = {"Accumulated": (visits, volume[1:]), "Of each visit": (visits, np.diff(volume))}
    plot(folder / "figure-3.1.png", "Visits at τ = 1", "Reward", lines)
    varied = {"time_levels": range(2, 101), "depth_levels": range(2, 51), "targets": range(1, 13)}
    for number, (key, values) in enumerate(varied.items(), 1):
        sizes = np.array([Sizes.of(**{"targets": 3, key: value}) for value in values], float)
        lines = {name: (values, sizes[:, n]) for name, n in (("Q", 2), ("π", 1), ("t_eff", 0))}
        label = key.replace("depth", "t_eff").replace("_levels", " levels")
        plot(
            folder / f"figure-4.{number}.png", f"Number of {label}", "Entries", lines, yscale="log"
        )


def sky_figures(two, three, folder):
    time_s = np.linspace(two.model.slots.start_s[0], two.model.slots.end_s[-1], 200)
    hours = (time_s - time_s[0]) / 3600
    lines = {
        name: (hours, two.requests.view(row, two.origin_s + time_s).altitude_deg)
        for row, name in enumerate(two.targets.name)
    }
    plot(folder / "figure-5.1.png", "Hours from the start", "Altitude (°)", lines, ylim=(0, 90))
    figure = Figure((4.4, 4.4), 130, layout="constrained")
    axes = figure.add_subplot(projection="polar", theta_offset=np.pi / 2, ylim=(0, 100))
    middle = three.requests.view(np.arange(3), three.origin_s + time_s.mean())
    for name, azimuth_deg, altitude_deg in zip(
        three.targets.name, middle.azimuth_deg, middle.altitude_deg, strict=True
    ):
        axes.plot(np.radians(azimuth_deg), 90 - altitude_deg, "o", label=name)
    axes.set_xticks(np.radians([0, 90, 180, 270]), list("NESW"))
    axes.set_yticks([30, 60, 90], ["60°", "30°", "0°"])
    axes.legend(loc="lower center", ncols=3)
    figure.savefig(folder / "figure-5.3.png")


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    two, three = case("two"), case("three")
    first, second = (
        {"greedy": skysched.solve(s, "greedy"), "optimum": optimum(s)} for s in (two, three)
    )
    quantisation()
    depths("Table 5.4", first)
    depths("Table 5.5", second)
    skysched.train(two, "q-learning", iterations=1500).write(folder / "figure-5.2.png")
    episodes(three, second, folder)
    algorithms("Table 5.7: three targets", three, second)
    algorithms("The same for two targets", two, first)
    model_figures(two, folder)
    sky_figures(two, three, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else sys.exit(__doc__))
