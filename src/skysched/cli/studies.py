"""`skysched compare` and `skysched train`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import skysched
from skysched.cli import printing
from skysched.cli.options import (
    Cluster,
    Effort,
    ListFile,
    Output,
    ReadOptions,
    Season,
    Setting,
    Tonight,
    either_problem,
    option,
)
from skysched.errors import InputError


def compare(
    targets: ListFile,
    setting: Setting,
    reading: ReadOptions,
    tonight: Tonight,
    season: Season,
    effort: Effort,
    output: Output,
    scheduler: Annotated[
        list[str] | None,
        option("Which ones, as search,greedy. Repeatable.", "NAMES", "--scheduler", "--schedulers"),
    ] = None,
    policy: Annotated[list[Path] | None, option("A trained agent. Repeatable.", "FILE")] = None,
    seeds: Annotated[int, option("How many, from --seed up (default 5).", "N")] = 5,
    cluster: Cluster = None,
) -> None:
    """Run several schedulers on the same problem, seeds and weather."""
    from skysched.studies.comparison import Comparison

    paths = output.prepare(
        Comparison.WRITERS, targets, *setting.inputs, *season.inputs, *policy or ()
    )
    problem = either_problem(targets, setting, reading, tonight, season, effort.seed)
    with printing.progress("Comparing") as on_progress:
        comparison = skysched.compare(
            problem,
            ",".join(scheduler or ()),
            seeds=seeds,
            policies=policy or (),
            cluster=cluster,
            on_progress=on_progress,
            **effort.settings,
        )
    printing.deliver(comparison, paths, output.json)


def train(
    scheduler: Annotated[str, option("q-learning, ddpg, actor-critic, double-dqn, ...", "NAME")],
    setting: Setting,
    reading: ReadOptions,
    tonight: Tonight,
    season: Season,
    effort: Effort,
    output: Output,
    targets: Annotated[Path | None, typer.Argument(help="The list of targets or fields.")] = None,
    family: Annotated[str | None, option("Or generated problems: night or survey.", "KIND")] = None,
    resume: Annotated[
        Path | None, option("Go on from this agent.", "FILE", "--resume", "--policy")
    ] = None,
    seeds: Annotated[int, option("Train so many side by side, and keep the best.", "N")] = 1,
    cluster: Cluster = None,
) -> None:
    """Train a learner. -o takes the agent (.h5, .npz) and its learning curve (.png, .pdf)."""
    from skysched.learning.agents import AGENT_WRITERS, STORES
    from skysched.training import Interrupted, seed_checkpoints

    paths = output.prepare(AGENT_WRITERS, targets, *setting.inputs, *season.inputs)
    stores = [path for path in paths if path.suffix.lower() in STORES]
    if not stores:
        raise InputError("The agent needs a file. Add -o agent.h5 or -o agent.npz.")
    if (targets is None) == (family is None):
        raise InputError("Give either a list of targets or --family night|survey.")
    if family and (setting, reading, tonight, season) != (
        Setting(),
        ReadOptions(),
        Tonight(),
        Season(),
    ):
        raise InputError("A family makes its own problems. Drop the options that describe one.")
    problem: Any = family
    if targets:
        problem = either_problem(targets, setting, reading, tonight, season, effort.seed)
    # An agent that is already there gives way only to a finished one, or to its own continuation.
    checkpoint, partial = stores[0], stores[0].with_suffix(f".partial{stores[0].suffix}")
    if seeds > 1 or (checkpoint.exists() and checkpoint.resolve() != (resume and resume.resolve())):
        checkpoint = partial
    try:
        with printing.progress("Training") as on_progress:
            agent = skysched.train(
                problem,
                scheduler,
                seeds=seeds,
                cluster=cluster,
                resume=resume,
                checkpoint=checkpoint,
                command=shlex.join(["skysched", *sys.argv[1:]]),
                on_progress=on_progress,
                **effort.settings,
            )
    except Interrupted as stopped:
        stopped.agent.write(*(path for path in paths if not path.exists()))
        raise
    agent.write(*paths)
    if checkpoint == partial:
        for spent in (partial, *seed_checkpoints(partial, range(effort.seed, effort.seed + seeds))):
            spent.unlink(missing_ok=True)
    _show_agent(agent, None if family else skysched.solve(problem, policy=agent), output.json)


def _show_agent(agent: Any, plan: "skysched.Plan | None", json: bool) -> None:
    episodes, measure = len(agent.curve), agent.settings["curve"]
    if json:
        facts = {"scheduler": agent.method, "episodes": episodes, "late_mean": agent.late_mean}
        printing.as_json((plan.summary() if plan is not None else {}) | facts)
        return
    printing.say(f"{agent.method} has learned from {episodes:,} episodes.")
    if episodes:
        printing.say(
            f"{measure} in the last tenth of them, while exploring: {agent.late_mean:.5g}."
        )
    if plan is not None:
        printing.say(f"Its plan scores {plan.score:.6g}: {plan.verdict}.")
