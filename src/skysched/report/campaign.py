"""A campaign's plan: who has the telescope, how far each programme gets, and every night."""

from collections import defaultdict
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from skysched.campaign.problem import CampaignProblem
from skysched.core.times import format_time
from skysched.model.plan import Plan
from skysched.night.notes import moon_lit
from skysched.report.campaign_charts import draw_calendar, draw_completion
from skysched.report.night import efficiency, scored
from skysched.report.night_charts import Track, altitude_charts
from skysched.report.page import Chart, Page, Table, counted, notes_of
from skysched.report.study_charts import draw_intervals
from skysched.report.timeline import left_out, timeline
from skysched.studies.chances import Chances
from skysched.studies.comparison import reach

_SHORT_RUN = 5  # Nights. Up to so many are shown in full.
_MOST_PROGRAMMES = 60
_MOST_NAMED = 4  # Targets in a night, as when transits are sought.


def campaign_page(plan: Plan[CampaignProblem]) -> Page:
    campaign, summary = plan.problem, plan.summary()
    nights, programmes = campaign.each_night, summary["programmes"]
    ends = np.searchsorted(campaign.night_of(plan.visits.start_s), np.arange(len(nights) + 1))
    parts = [slice(*pair) for pair in pairwise(ends.tolist())]
    whole = timeline(campaign, plan.visits, plan.columns)._replace(
        folded=len(nights) > _SHORT_RUN, leads=len(nights) <= _SHORT_RUN
    )
    charts = [
        Chart(
            "Calendar",
            partial(draw_calendar, plan),
            1.4 + min(0.14 * len(nights) + 0.4, 9) + 0.04 * len(programmes),
        )
    ]
    if 0 < len(programmes) <= _MOST_PROGRAMMES:
        charts.append(
            Chart("Completion", partial(draw_completion, programmes), 0.8 + 0.24 * len(programmes))
        )
    for night, part in zip(nights, parts, strict=True) if len(nights) <= _SHORT_RUN else ():
        track = Track(campaign.telescope, night, plan.visits.take(part))
        charts.extend(altitude_charts(track, f"Night of {night.date}"))
    return Page(
        f"{summary['telescope']}, {counted(len(nights), 'night')} from {nights[0].date} to "
        f"{nights[-1].date}: {summary['hours']:,.1f} hours",
        [*_facts(plan, summary), *notes_of(summary)],
        charts,
        [
            _programmes(programmes),
            _nights(plan, parts),
            left_out("Short of what was asked", plan.dropped),
            *(
                whole.take(part, f"Night of {night.date}")
                for night, part in zip(nights, parts, strict=True)
            ),
        ],
    )


def _facts(plan: Plan[CampaignProblem], summary: dict[str, Any]) -> list[str]:
    finished = (
        f"{summary['requests_finished']:,} of {counted(summary['requests'], 'request')} finished."
    )
    return [scored(plan, summary["objective"]), " ".join([finished, *efficiency(summary)])]


def _programmes(programmes: dict[str, dict[str, float]]) -> Table:
    layout = {
        "Asked": "{hours_asked:,.1f} h",
        "Done": "{hours_done:,.1f} h",
        "Share left": "{hours_allotted:,.1f} h",
        "Planned": "{hours:,.1f} h",
        "Of the plan": "{share:.1%}",
        "Completion": "{completion:.0%}",
        "Finished": "{requests_finished:,} of {requests:,}",
    }
    every = [defaultdict(float, own) for own in programmes.values()]
    columns = {title: [form.format_map(own) for own in every] for title, form in layout.items()}
    columns = {title: cells for title, cells in columns.items() if set(cells) != {"0.0 h"}}
    return Table(
        "By programme",
        {"Programme": [name or "(none)" for name in programmes]} | columns,
        ("Programme",),
    )


def _nights(plan: Plan[CampaignProblem], parts: list[slice]) -> Table:
    nights, visits = plan.problem.each_night, plan.visits
    hours = [night.spans.lengths.sum() / 3600 for night in nights]
    busy_h = (visits.end_s - visits.start_s + plan.problem.transitions_s(visits)) / 3600
    columns = {
        "Night": [str(night.date) for night in nights],
        "UT": [f"{format_time(night.start_s)} to {format_time(night.end_s)}" for night in nights],
        "Hours": [f"{own:.1f}" for own in hours],
        "Moon": [f"{moon_lit(night):.0%}" for night in nights],
        "Visits": [f"{part.stop - part.start:,}" for part in parts],
        "Idle": [
            f"{max(own - busy_h[part].sum(), 0):.1f} h"
            for own, part in zip(hours, parts, strict=True)
        ],
    }
    names = [list(dict.fromkeys(visits.name[part])) for part in parts]
    if max(map(len, names)) <= _MOST_NAMED:
        columns["Targets"] = [*map(", ".join, names)]
    return Table("By night", columns, ("Night", "Targets"))


def chances_page(chances: Chances) -> Page:
    summary, columns, campaign = chances.summary(), chances.columns, chances.plan.problem
    odds = summary["programmes"] | {"All": summary}
    runs = np.array([100 * chances.completion(name) for name in (*summary["programmes"], None)])
    names = [name or "(none)" for name in odds]
    by_programme = {
        "Programme": names,
        "Chance of finishing": [f"{own['chance']:.0%}" for own in odds.values()],
    } | {
        f"Completion, {level[1:]}%": [f"{own['completion'][level]:.0%}" for own in odds.values()]
        for level in summary["completion"]
    }
    order = np.argsort(columns["chance"], kind="stable")
    by_request = {
        "Request": list(columns["name"][order]),
        "Programme": list(columns["programme"][order]),
        "Chance of finishing": [f"{chance:.0%}" for chance in columns["chance"][order]],
        "Nights asked": [*map(str, columns["nights"][order])],
        "10% to 90%": [
            f"{a} to {b}"
            for a, b in zip(columns["nights_p10"][order], columns["nights_p90"][order], strict=True)
        ],
    }
    low, middle, high = summary["completion"].values()
    return Page(
        f"{campaign.telescope.name}, {counted(len(campaign.each_night), 'night')} from "
        f"{campaign.date}, under {len(chances.seeds):,} draws of the weather",
        [
            f"Of the time asked for, {middle:.0%} is observed in the median draw, and {low:.0%} "
            f"to {high:.0%} in eight of ten.",
            f"{(columns['chance'] >= 0.9).sum():,} of {counted(len(order), 'request')} finish in "
            "nine draws of ten.",
            *notes_of(summary),
        ],
        [
            Chart(
                "Completion",
                partial(
                    draw_intervals, names, runs, reach(runs), "Of the time asked for, % observed"
                ),
                1 + 0.26 * len(names),
            )
        ],
        [
            Table("By programme", by_programme, ("Programme",)),
            Table("By request", by_request, ("Request", "Programme"), folded=len(order) > 60),
        ],
    )
