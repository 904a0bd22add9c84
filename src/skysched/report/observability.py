"""When each target can be observed."""

import datetime as dt
from functools import partial

import numpy as np

from skysched.core.arrays import Floats
from skysched.report.axes import label_dates
from skysched.report.page import Canvas, Chart, Page, Table, counted
from skysched.studies.observability import DARK_ILLUMINATION, Observability

_MOST_NAMES = 80


def observability_page(found: Observability) -> Page:
    (months, dark, bright), names = found.by_month(), found.targets.name
    form = "%b" if len(months) <= 12 else "%b %y"
    labels = [dt.date.fromisoformat(f"{month}-01").strftime(form) for month in months]
    columns = {"Target": list(names)} | {
        label: [
            f"{a:.0f}+{b:.0f}" if a + b else "-" for a, b in zip(own_dark, own_bright, strict=True)
        ]
        for label, own_dark, own_bright in zip(
            labels, dark.T.tolist(), bright.T.tolist(), strict=True
        )
    }
    columns["In all"] = [
        f"{a:,.0f}+{b:,.0f}" for a, b in zip(dark.sum(axis=1), bright.sum(axis=1), strict=True)
    ]
    never = names[~found.hours.any(axis=1)]
    height_in = 1.3 + 0.17 * min(len(names), _MOST_NAMES if len(names) <= _MOST_NAMES else 25)
    return Page(
        f"{found.telescope.name}, {counted(found.calendar.nights, 'night')} from "
        f"{found.calendar.date}",
        [
            f"{len(names) - len(never):,} of {counted(len(names), 'target')} can be observed.",
            "Hours within every limit, as dark+bright. It is dark while the Moon is down, or under "
            f"{DARK_ILLUMINATION:.0%} lit.",
            *found.targets.origin.notes,
        ],
        [
            Chart(title, partial(_draw_hours, found, hours), height_in)
            for title, hours in (
                ("Hours a night", found.hours),
                ("Dark hours a night", found.dark_hours),
            )
        ],
        [Table("Hours by month", columns, ("Target",))],
    )


def _draw_hours(found: Observability, hours: Floats, canvas: Canvas) -> None:
    """In order of RA, so that the seasons show."""
    axes, targets = canvas.subplots(), found.targets
    order = np.argsort(targets.ra_deg, kind="stable")
    extent = 0, len(found.dates), len(order), 0
    image = axes.imshow(
        hours[order],
        aspect="auto",
        extent=extent,
        vmin=0,
        vmax=found.hours.max() or 1,
        interpolation="nearest",
    )
    if len(order) <= _MOST_NAMES:
        axes.set_yticks(
            np.arange(len(order)) + 0.5,
            [name[:24] for name in targets.name[order]],
            size=8,
            parse_math=False,
        )
    else:
        hours_h = np.arange(0, 24, 3)
        axes.set_yticks(
            np.searchsorted(targets.ra_deg[order], 15 * hours_h), [f"{h} h" for h in hours_h]
        )
        axes.set_ylabel("Targets, in order of RA")
    label_dates(axes.xaxis, found.dates)
    canvas.colorbar(image, label="Hours", pad=0.02)
