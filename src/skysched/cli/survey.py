"""`skysched survey`."""

from typing import Annotated, Any

import skysched
from skysched.cli import printing
from skysched.cli.options import Effort, ListFile, Output, Reading, Season, Setting, option


def survey(
    fields: ListFile,
    setting: Setting,
    season: Season,
    output: Output,
    reading: Reading,
    effort: Effort,
    scheduler: Annotated[str | None, option("forecast (default), greedy-rate, ...", "NAME")] = None,
) -> None:
    """Plan or simulate a survey."""
    from skysched.plan import PLAN_WRITERS

    paths = output.prepare(PLAN_WRITERS, fields, *setting.inputs, *season.inputs)
    problem = season.survey(fields, setting, reading, effort.seed)
    with printing.progress("Planning") as on_progress:
        plan = skysched.solve(problem, scheduler, **effort.settings, on_progress=on_progress)
    with printing.progress("Bounding and writing", measured=False):
        summary = plan.summary()
        plan.write(*paths)
    if output.json:
        printing.as_json(summary)
    else:
        _show(plan, summary)


def _show(plan: "skysched.Plan", summary: dict[str, Any]) -> None:
    from skysched.report.survey_text import band_table, survey_facts, survey_heading

    printing.say(survey_heading(summary) + "\n")
    printing.table(band_table(summary), left=("Band",))
    printing.say()
    printing.notes(summary)
    for sentence in survey_facts(plan, summary):
        printing.paragraph(sentence)
