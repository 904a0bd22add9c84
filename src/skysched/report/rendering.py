"""A page as a figure, or as one HTML file that needs nothing else."""

import base64
import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import batched
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from skysched.report.page import Chart, Page, lines_of

_WIDTH_IN = 6.4  # Narrow enough for its labels to be read on a phone.
_PAPER_IN, _LINES_A_SHEET = (11.2, 8.2), 36  # It fits A4 and Letter.
_STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.formatter.useoffset": False,
    "font.size": 10.5,
    "legend.frameon": False,
    "legend.fontsize": 9.5,
    "svg.fonttype": "none",
    "text.usetex": False,
}


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A name may be in any script.
        yield


def figure(charts: Sequence[Chart], title: str = "") -> Figure:
    """The charts, one above another. With a title, each also has its own."""
    heights_in = [chart.height_in + 0.3 * bool(title) for chart in charts]
    with _styled():
        whole = Figure((_WIDTH_IN, sum(heights_in) + 0.5 * bool(title)), 150, layout="constrained")
        parts = whole.subfigures(len(charts), squeeze=False, height_ratios=heights_in)
        for chart, part in zip(charts, parts.flat, strict=True):
            chart.draw(part)
            if title:
                part.suptitle(chart.title, fontsize=11, parse_math=False)
        if title:
            whole.suptitle(textwrap.fill(title, 68), fontsize=11, weight="bold", parse_math=False)
    return whole


def write_figure(page: Page, path: Path) -> None:
    image = io.BytesIO()  # Matplotlib's PDF writer cannot recover from a full disk.
    with _styled():
        if path.suffix.lower() == ".pdf":
            from matplotlib.backends.backend_pdf import PdfPages

            with PdfPages(image) as pages:
                for sheet in _sheets(page):
                    pages.savefig(sheet)
        else:
            figure(page.charts, page.title).savefig(image, format=path.suffix[1:].lower())
    path.write_bytes(image.getvalue())


def _sheets(page: Page) -> Iterator[Figure]:
    """For paper: the tables by which one observes, and then a sheet for each chart."""
    facts = [line for fact in page.facts for line in textwrap.wrap(fact, 150)][:10]
    tables = [table for table in page.tables if table.leads and table.filled]
    for table in tables:
        heading, *rows = lines_of(table)
        for part in batched(rows, _LINES_A_SHEET - len(facts), strict=False):
            sheet, lines = Figure(_PAPER_IN), [page.title, *facts, "", table.title, heading, *part]
            size = min(8.0, 1280 / max(map(len, lines)))
            sheet.text(
                0.03,
                0.96,
                "\n".join(lines),
                va="top",
                family="monospace",
                size=size,
                linespacing=1.5,
                parse_math=False,
            )
            yield sheet
    for charts in [[chart] for chart in page.charts] if tables else [page.charts]:
        yield figure(charts, page.title)


@cache
def templates() -> jinja2.Environment:
    """Those of the reports, and of the console."""
    package = Path(__file__).parents[1]
    loader = jinja2.FileSystemLoader([package / "report", package / "observing" / "console"])
    found = jinja2.Environment(loader=loader, autoescape=jinja2.select_autoescape(["html"]))
    found.globals["zip"] = zip
    return found


def write_html(page: Page, path: Path) -> None:
    html = templates().get_template("page.html").render(page=page, image=_image)
    path.write_text(html, encoding="utf-8", errors="replace")


def svg_of(chart: Chart) -> bytes:
    svg = io.BytesIO()
    with _styled():
        figure([chart]).savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


def _image(chart: Chart) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg_of(chart)).decode()}"
