"""`skysched compare` and `skysched train`."""

import shlex
import sys
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

import skysched
from skysched.cli import printing
from skysched.cli.options import (
    AnyLists,
    Cluster,
    Effort,
    Output,
    option,
)
from skysched.cli.problems import AnyOrMap, AnyProblem
from skysched.core.errors import InputError
from skysched.core.parallel import MAX_RUNS


def compare(
    described: AnyOrMap,
    effort: Effort,
    output: Output,
    targets: AnyLists = None,
    scheduler: Annotated[
        list[str] | None,
        option("Which ones, as search,greedy. Repeatable.", "NAMES", "--scheduler", "--schedulers"),
    ] = None,
    policy: Annotated[list[Path] | None, option("A trained agent. Repeatable.", "FILE")] = None,
    seeds: Annotated[int, option("How many, from --seed up (default 5).", "N")] = 5,
    cluster: Cluster = None,
) -> None:
    """Run several schedulers on the same problem, seeds and weather."""
    from skysched.api.studies import Comparison

    paths = output.prepare(Comparison.WRITERS, *targets or (), *described.inputs, *policy or ())
    problem = described.problem(targets or [], effort.seed)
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
    scheduler: Annotated[str, option("evolution, actor-critic, q-learning, ddpg, ...", "NAME")],
    described: AnyProblem,
    effort: Effort,
    output: Output,
    targets: Annotated[
        list[Path] | None, typer.Argument(help="The list of targets or fields.")
    ] = None,
    family: Annotated[
        str | None, option("Or generated problems: night, signal, survey or cadence.", "KIND")
    ] = None,
    form: Annotated[
        str | None, option("For evolution: candidates, physical or blocks.", "NAME")
    ] = None,
    width: Annotated[int | None, option("Its hidden layer (default 0: linear).", "N")] = None,
    resume: Annotated[
        Path | None, option("Go on from this agent.", "FILE", "--resume", "--policy")
    ] = None,
    seeds: Annotated[int, option("Train so many side by side, and keep the best.", "N")] = 1,
    cluster: Cluster = None,
) -> None:
    """Train a learner. -o takes the agent (.h5, .npz) and its learning curve (.png, .pdf)."""
    from skysched.learning.agents import STORES
    from skysched.learning.training import Interrupted

    paths = output.prepare(skysched.Agent.WRITERS, *targets or (), *described.inputs)
    stores = [path for path in paths if path.suffix.lower() in STORES]
    if not stores:
        raise InputError("The agent needs a file. Add -o agent.h5 or -o agent.npz.")
    if (not targets) == (family is None):
        raise InputError("Give either a list of targets or --family KIND.")
    if family and described != AnyProblem():
        raise InputError("A family makes its own problems. Drop the options that describe one.")
    problem: Any = family
    if targets:
        problem = described.problem(targets, effort.seed)
    checkpoint, scratch = _checkpoint(stores[0], resume, range(effort.seed, effort.seed + seeds))
    try:
        with printing.progress("Training") as on_progress:
            agent = skysched.train(
                problem,
                scheduler,
                form=form,
                width=width,
                seeds=seeds,
                cluster=cluster,
                resume=resume,
                checkpoint=checkpoint,
                command=shlex.join(["skysched", *sys.argv[1:]]),
                on_progress=on_progress,
                **effort.settings,
            )
    except Interrupted as stopped:
        skysched.Agent(**vars(stopped.agent)).write(*(path for path in paths if not path.exists()))
        raise
    agent.write(*paths)
    for spent in scratch:
        spent.unlink(missing_ok=True)
    _show_agent(agent, None if family else skysched.solve(problem, policy=agent), output.json)


def _show_agent(agent: skysched.Agent, plan: skysched.Plan | None, json: bool) -> None:
    episodes, measure = len(agent.curve), agent.settings["evaluations"]
    if json:
        facts = {
            "scheduler": agent.method,
            "episodes": episodes,
            "late_mean": agent.late_mean,
            "steps": agent.steps,
            "evaluations": agent.evaluations.tolist(),
        }
        printing.as_json((plan.summary() if plan is not None else {}) | facts)
        return
    printing.say(
        f"{agent.method} has learned from {agent.steps:,} steps, and {episodes:,} whole episodes."
    )
    (_, first), (_, last) = agent.evaluations[[0, -1]]
    printing.say(f"{measure} when evaluated: {first:.5g} at first, and {last:.5g} now.")
    if plan is not None:
        printing.say(f"Its plan scores {plan.score:.6g}: {plan.verdict}.")


def _checkpoint(store: Path, resume: Path | None, seeds: range) -> tuple[Path, list[Path]]:
    """Where to save along the way, and the files that are then this run's own to remove.

    A file that is already there gives way only to a finished agent, or to its own continuation.
    """
    from skysched.learning.training import seed_checkpoint

    def free(path: Path) -> bool:
        return not path.exists() or bool(resume and path.resolve() == resume.resolve())

    if len(seeds) == 1 and free(store):
        return store, []
    for number in count(1):
        partial = store.with_suffix(f".partial{number if number > 1 else ''}{store.suffix}")
        scratch = [partial, *(seed_checkpoint(partial, seed) for seed in seeds[:MAX_RUNS])]
        if all(map(free, scratch)):
            break
    return partial, scratch
