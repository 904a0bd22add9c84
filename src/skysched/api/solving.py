"""From a problem to a plan, and from any plan to its judgement."""

from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from skysched.api.inputs import as_visits
from skysched.api.results import VISIT_WRITERS, Result, Writers
from skysched.api.schedulers import default_for, method_for
from skysched.campaign.problem import CampaignProblem
from skysched.core.arrays import Columns
from skysched.core.errors import InputError
from skysched.core.files import write_each
from skysched.core.parallel import Progress, unwatched
from skysched.core.times import DAY_S
from skysched.core.units import Measure
from skysched.formats.listings import listing_of_plan, with_extra
from skysched.formats.logs import read_visits
from skysched.formats.opening import Source
from skysched.formats.opsim import write_opsim
from skysched.formats.scripts import SCRIPT_WRITERS, Listing
from skysched.formats.sheet import Options
from skysched.learning.agents import Agent
from skysched.model import plan as model
from skysched.model.checking import Judgement, judge
from skysched.model.problem import Problem, Scheduler
from skysched.model.sky_problem import SkyProblem
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.night.problem import NightProblem
from skysched.report.campaign import campaign_page
from skysched.report.night import night_page
from skysched.report.page import Page

_NO_SKY = "This needs a sky, and a night made from arrays has none."


def _write_opsim(plan: Plan, path: Path) -> None:
    if plan.problem.kind != "survey":
        raise InputError("An opsim database is for a survey. Write this plan as .csv or .ecsv.")
    from skysched.survey.opsim import observations

    write_opsim(observations(plan.problem, plan.visits), path)


class Plan(model.Plan[Any], Result):
    """Visits in time order. A plan comes only from replay, so it cannot break a limit.

    Parameters
    ----------
    problem, decisions
        A `Night`, `Campaign` or `Survey`, and the `Decisions` to replay on it.
    scheduler, solve_s
        Who made them, and in how long.

    Attributes
    ----------
    visits
        A table of `Visits`.
    score, bound
        What it is worth, and what no plan exceeds.

    Examples
    --------
    >>> skysched.Plan(night, skysched.Decisions.without_waiting([]))
    <Plan: 0 visits, score 0, within 100% of the best possible>
    """

    WRITERS: ClassVar[Writers] = VISIT_WRITERS | dict.fromkeys((".db", ".sqlite"), _write_opsim)

    @cached_property
    def columns(self) -> Columns:
        """The plan's table, with the user's own columns, as NumPy arrays by heading."""
        return with_extra(self.problem.columns(self.visits), self.extra)

    @property
    def listing(self) -> Listing:
        """Its table, with what a telescope's own formats carry besides."""
        if isinstance(self.problem, SkyProblem):
            return listing_of_plan(self.problem, self.visits, self.columns)
        return Listing(self.columns, Targets(), self.visits.target)

    def first_nights(self, count: int) -> Self:
        """The plan as far as the end of its first nights: a script that is priced for them all.

        Parameters
        ----------
        count
            How many nights, of those that have time. One that is nearly done, and gets no more
            visits, is not counted.

        Examples
        --------
        >>> set(skysched.solve(survey).first_nights(1).columns["night"].tolist())
        {1}
        """
        if not isinstance(self.problem, SkyProblem):
            raise InputError(_NO_SKY)
        if count < 1:
            raise InputError(f"That is {count} nights to write. Give 1 or more.")
        calendar, visits = self.problem.calendar, self.visits
        nights, night = (
            np.unique(calendar.night_number(calendar.spans.opens)),
            calendar.night_number(visits.start_s),
        )
        under_way = self.problem.history.end_s > calendar.noon_s + (nights[0] - 1) * DAY_S
        kept = visits.take(
            np.isin(night, nights[int(under_way and nights[0] not in night) :][:count])
        )
        return self._of_some(kept)

    def files(self, *paths: str | Path) -> list[tuple[Self, Path]]:
        """Each file that `write` would make, with the part of the plan that goes into it.

        A campaign's starlist or script also gets a file for each night, named with its date.

        Parameters
        ----------
        *paths
            As for `write`.

        Examples
        --------
        >>> [path.name for _, path in plan.files("tonight.starlist")]
        ['tonight.starlist']
        """
        jobs, campaign = [(self, Path(path)) for path in paths], self.problem
        if not isinstance(campaign, CampaignProblem):
            return jobs
        night = campaign.night_of(self.visits.start_s)
        for path in [path for _, path in jobs if len(night)]:
            ending = next((e for e in SCRIPT_WRITERS if path.name.lower().endswith(e)), "")
            for place, own in enumerate(campaign.each_night[: night[-1] + 1] if ending else ()):
                dated = path.with_name(f"{path.name[: -len(ending)]}-{own.date}{ending}")
                # One that is left from an earlier plan must not go to the telescope.
                if night[0] < night[-1] or dated.exists():
                    jobs.append((self._of_some(self.visits.take(night == place)), dated))
        return jobs

    def write(self, *paths: str | Path) -> None:
        """Write files. If one cannot be written, none is replaced.

        Parameters
        ----------
        *paths
            Each name's ending gives its format.

        Examples
        --------
        >>> plan.write("plan.csv", "plan.starlist")
        """
        write_each(self.files(*paths), self.WRITERS)

    def page(self) -> Page:
        if not isinstance(self.problem, SkyProblem):
            raise InputError(_NO_SKY)
        if isinstance(self.problem, NightProblem):
            return night_page(self)
        if isinstance(self.problem, CampaignProblem):
            return campaign_page(self)
        if self.problem.kind == "tiling":
            from skysched.report.tiling import tiling_page

            return tiling_page(self)
        from skysched.report.survey import survey_page  # A night need not wait for its imports.

        return survey_page(self)


def solve(
    problem: Problem,
    scheduler: str | Scheduler | None = None,
    *,
    time_limit_s: Measure = None,
    iterations: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    policy: Agent | str | Path | None = None,
    on_progress: Progress = unwatched,
) -> Plan:
    """Plan a night, a campaign or a survey.

    Parameters
    ----------
    problem
        A `Night`, `Campaign`, `Survey` or `Tiling`.
    scheduler
        A name, or your own function of a problem, a budget and a seed: see `Episode`.
    time_limit_s, iterations
        How long to work, or how much. A seed with `iterations` repeats exactly.
    seed, workers
        For all that is random, and how many cores to use (by default, up to 8).
    policy
        A trained agent, or its file. A learner without one first trains on the problem.
    on_progress
        Called now and then with the share of the work that is done.

    Examples
    --------
    >>> plan = skysched.solve(night, time_limit_s=0.2)
    >>> 0.95 * plan.bound < plan.score <= plan.bound
    True
    """
    if scheduler is None and policy is None:
        scheduler = default_for(problem)
    method = method_for(problem.kind, scheduler, policy, time_limit_s, iterations, workers)
    return Plan.by(method, problem, seed, on_progress)


def check(plan: Visits | Source, problem: SkyProblem) -> Judgement:
    """Judge any plan: the rules that it breaks, its score and the bound.

    Parameters
    ----------
    plan
        A `Plan`, `Visits`, or a file or table of names (or positions) and start times.
    problem
        The problem that it is for.

    Examples
    --------
    >>> mine = {"name": ["M1"], "start_utc": ["2027-02-07T20:00"]}
    >>> skysched.check(mine, night).violations[0].problem
    'is not wholly in the dark time given'
    """
    if not isinstance(problem, SkyProblem):
        raise InputError(_NO_SKY)
    if not isinstance(plan, Visits | model.Plan):
        plan = read_visits(
            plan, Options(site=problem.telescope.site, date=problem.date), timed=True
        )
    return judge(as_visits(plan, problem.telescope), problem)
