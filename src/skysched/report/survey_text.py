"""A survey's summary in words, for the terminal and the report alike."""

from typing import Any


def survey_heading(summary: dict[str, Any]) -> str:
    return (
        f"{summary['telescope']}, {summary['nights']:,} nights from {summary['date']}: "
        f"{summary['objective']} objective, {summary['sky']} sky, {summary['weather']} weather"
    )


def band_table(summary: dict[str, Any]) -> dict[str, list[str]]:
    bands = summary["bands"]
    layout = {
        "Fields": "{rows:,}",
        "Visits": "{visits:,}",
        "At goal" if summary["objective"] == "goal" else "Visited": "{completion:.1%}",
        "Median depth": "{median_depth_s:,.0f} s",
        "10% to 90%": "{depth_10_s:,.0f} to {depth_90_s:,.0f} s",
        "Scatter": "{depth_scatter:.0%}",
    }
    columns = {
        title: [form.format(**band) for band in bands.values()] for title, form in layout.items()
    }
    return {"Band": list(bands)} | columns


def survey_facts(plan: Any, summary: dict[str, Any]) -> list[str]:
    hours = ", ".join(f"{spent:,.1f} {use}" for use, spent in summary["hours"].items())
    facts = [
        f"Hours: {hours}. Shutter open {summary['open_shutter_fraction']:.1%} of the usable time."
    ]
    if len(plan):
        facts.append(
            f"{len(plan):,} visits, {summary['retakes']:,} of them to be retaken. Mean airmass "
            f"{summary['mean_airmass']:.2f}, mean τ {summary['mean_tau']:.2f}, mean slew "
            f"{summary['mean_slew_deg'] or 0:.1f}°, {summary['filter_changes']:,} filter changes."
        )
    if summary["finished_utc"]:
        facts.append(f"Every goal is met on {summary['finished_utc'][:10]}.")
    return [
        *facts,
        f"Score {plan.score:,.1f} against a bound of {plan.bound:,.1f}: {plan.verdict}.",
    ]
