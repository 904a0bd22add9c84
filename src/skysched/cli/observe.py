"""`skysched observe`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import skysched
from skysched.cli import printing
from skysched.cli.options import ListFile, Policy, Seed, option
from skysched.cli.problems import AnyProblem
from skysched.report.page import counted


def observe(
    targets: ListFile,
    described: AnyProblem,
    journal: Annotated[
        Path | None,
        option("Where events are kept. By default, named for the list and the night.", "FILE"),
    ] = None,
    port: Annotated[int, option("Default 8765. With 0, any that is free.", "N")] = 8765,
    host: Annotated[
        str, option("Default 127.0.0.1. Any other needs a token, which is printed.", "ADDRESS")
    ] = "127.0.0.1",
    now: Annotated[
        str | None, option("Start the clock at another time, to rehearse.", "TIME")
    ] = None,
    scheduler: Annotated[str | None, option("For a survey: forecast, policy, ...", "NAME")] = None,
    policy: Policy = None,
    seed: Seed = 0,
) -> None:
    """Open a console for the telescope, in your browser."""
    from skysched.model.calendar import coming_night
    from skysched.observing.console.server import Console, listening, serve
    from skysched.observing.journal import read_journal

    setting, allocation = described.setting, described.season.allocation
    begun = read_journal(journal)[0] if journal else []
    if setting.date is None and (begun or (now and allocation.windows is None)):
        date = begun[0].get("date") if begun else coming_night(setting.load().site, now)
        described.setting = replace(setting, date=str(date))
    with listening(host, port) as listener:
        problem = described.problem(targets, seed)
        journal = journal or _default_journal(targets[0], problem, now)
        with skysched.LivePlan(problem, journal, now, scheduler, policy, seed) as live:
            live.warm_up()
            console = Console(live, None if now is None else problem.calendar.time_s(now, 0))

            def announce(address: str) -> None:
                printing.say(
                    f"The journal is {journal}, with {counted(live.version - 1, 'event')} so far."
                )
                print(
                    f"The console is at {address}\nCtrl-C stops it; the same command goes on from "
                    "there.",
                    flush=True,
                )

            serve(console, listener, announce)


def _default_journal(listed: Path, problem: Any, now: str | None) -> Path:
    """A rehearsal never writes into a real night's."""
    from skysched.api.live import opening
    from skysched.observing.campaign import coming_in

    (time_s, rehearsal), date = opening(problem, now), problem.calendar.date
    if problem.kind == "campaign":
        date = coming_in(problem, time_s).date
    return Path(f"{listed.name.split('.')[0]}-{date}{'-rehearsal' * rehearsal}.journal")
