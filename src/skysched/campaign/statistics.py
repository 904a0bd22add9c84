"""The figures by which a campaign's plan is judged."""

from typing import Any

import numpy as np

from skysched.campaign.shares import Shares
from skysched.campaign.wants import Wants
from skysched.core.arrays import Floats, Texts
from skysched.model.history import History
from skysched.model.programmes import time_by_programme
from skysched.model.requests import Requests
from skysched.model.visits import Visits


def statistics_of(
    requests: Requests,
    wants: Wants,
    history: History,
    programmes: dict[str, dict[str, float]],
    visits: Visits,
) -> dict[str, Any]:
    calendar, table, targets = requests.calendar, wants.table, requests.targets
    airmass, had = requests.view(visits.target, visits.middle_s).airmass, wants.nights_had(visits)
    wanted = table.nights + table.done > 0
    return {
        "telescope": requests.telescope.name,
        "date": str(calendar.date),
        "nights": len(np.unique(calendar.night_number(calendar.spans.opens))),
        "hours": float(calendar.spans.lengths.sum() / 3600),
        "requests": int(wanted.sum()),
        "requests_finished": int((wanted & (had >= table.nights)).sum()),
        "completion": float((had + table.done).sum() / ((table.nights + table.done).sum() or 1)),
        "mean_airmass": float(airmass.mean()) if len(airmass) else None,
        "open_shutter_fraction": float(visits.open_s.sum() / calendar.spans.lengths.sum()),
        "programmes": programmes,
        "unused_columns": targets.unused_columns,
        "notes": [*targets.origin.notes, *history.notes],
    }


def standings(
    owners: Texts,
    wants: Wants,
    charged_s: Floats,
    used_s: Floats,
    planned_s: Floats,
    visits: Visits,
    shares: Shares | None,
) -> dict[str, dict[str, float]]:
    """Each programme's hours and share of the plan, what it asked for, and how far it gets."""
    found, table = time_by_programme(owners, planned_s), wants.table
    had, owner = wants.nights_had(visits), owners[table.row]
    night_s = (
        np.array([charged_s[list(wants.ways[way])].sum() for way in table.first_way]) * table.most
    )
    for name, standing in found.items():
        own = (owner == name) & (table.nights + table.done > 0)
        asked_s = (night_s * (table.nights + table.done))[own].sum()
        standing |= {
            "hours_done": float(used_s[owners == name].sum() / 3600),
            "hours_asked": float(asked_s / 3600),
            "completion": float((night_s * (had + table.done))[own].sum() / asked_s)
            if asked_s
            else 1.0,
            "requests": int(own.sum()),
            "requests_finished": int((own & (had >= table.nights)).sum()),
        }
        programme = table.programme[owner == name][:1]
        if shares and len(programme) and programme[0] < len(shares.allotted_s) - 1:
            standing["hours_allotted"] = float(shares.allotted_s[programme[0]] / 3600)
    return found
