"""Lists and plans as the tables that are written, and that read back the same."""

import numpy as np

from skysched.core.arrays import Columns
from skysched.core.times import iso_utc
from skysched.formats import headings as h
from skysched.formats.priorities import could_be_ranks
from skysched.formats.scripts import Listing
from skysched.formats.target_lists import ROLES
from skysched.model.columns import RANGES, TEXTS
from skysched.model.sky_problem import SkyProblem
from skysched.model.targets import Targets
from skysched.model.visits import Visits


def listing_of(targets: Targets) -> Listing:
    """The table that `read_targets` reads back as these targets."""
    columns = {"name": targets.name, "ra_deg": targets.ra_deg, "dec_deg": targets.dec_deg}
    for column, allowed in RANGES.items():
        values = getattr(targets, column)
        if column not in columns and not np.isnan(values).all():
            if column in ("earliest_s", "latest_s"):
                columns[column.replace("_s", "_utc")] = iso_utc(values)
            elif column in ("count", "priority") or (values != allowed.default).any():
                columns[column] = values
    if could_be_ranks(targets.priority) or not targets.priority.any():
        columns["weight"] = columns["priority"] = np.where(
            targets.priority > 0, targets.priority, -1
        )
    columns |= {key: getattr(targets, key) for key in TEXTS if any(getattr(targets, key))}
    for role in (h.MAG, h.PROGRAMME):
        if any(h.match(role, heading) for heading in targets.extra):
            columns.pop(role.name, None)
    rows, table = np.arange(len(targets)), targets.exposure_table
    if table is not None:
        fixed = np.setdiff1d(rows, table.target)
        order = np.argsort(np.append(fixed, table.target), kind="stable")
        rows = np.append(fixed, table.target)[order]
        columns = {heading: values[rows] for heading, values in columns.items()} | {
            "exposure_s": np.append(targets.exposure_s[fixed], table.exposure_s)[order],
            "exposure_at_utc": iso_utc(np.append(fixed * np.nan, table.start_s)[order]),
        }
    return Listing(
        with_extra(columns, {heading: texts[rows] for heading, texts in targets.extra.items()}),
        targets,
        rows,
    )


def listing_of_plan(problem: SkyProblem, visits: Visits, columns: Columns) -> Listing:
    """A plan's table, with the backups and companions that a starlist carries besides."""
    rows, targets = problem.spare_rows(visits), problem.targets
    ends_s = visits.start_s if len(visits) else [problem.calendar.start_s]
    ra_deg, dec_deg = problem.requests.positions.ra_dec_deg(rows, (ends_s[0] + ends_s[-1]) / 2)
    spare = {"name": targets.name[rows], "ra_deg": ra_deg, "dec_deg": dec_deg}
    spare["unplanned"] = np.full(len(rows), "yes", object)
    for key in ("exposure_s", "count", "filter", "priority", "companion_of"):
        spare[key] = getattr(targets, key)[rows]
    return Listing(columns, targets, visits.target, Listing(spare, targets, rows))


def with_extra(columns: Columns, extra: Columns) -> Columns:
    """Add the user's own columns, renaming any that would be taken for ours on reading back."""
    joined = dict(columns)
    for heading, texts in extra.items():
        while heading.lower() in map(str.lower, joined) or _has_a_role(heading):
            heading = f"input_{heading}"
        joined[heading] = texts
    return joined


def _has_a_role(heading: str) -> bool:
    # A name's rivals do no harm: a column headed "name" comes before them all.
    return any(
        h.match(role, heading)
        for role in (*ROLES[2:], h.START, h.END, h.DATE, h.TAU)
        if role not in (h.MAG, h.PERIOD, h.T0, h.DURATION, h.PROGRAMME)
    )
