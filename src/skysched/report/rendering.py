"""A page as a figure, or as one HTML file that needs nothing else."""

import base64
import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from skysched.report.page import Chart, Page

_WIDTH_IN = 6.4  # Narrow enough for its labels to be read on a phone.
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
        figure(page.charts, page.title).savefig(image, format=path.suffix[1:].lower())
    path.write_bytes(image.getvalue())


def write_html(page: Page, path: Path) -> None:
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    html = jinja2.Template(template, autoescape=True).render(page=page, image=_image, zip=zip)
    path.write_text(html, encoding="utf-8", errors="replace")


def _image(chart: Chart) -> str:
    svg = io.BytesIO()
    with _styled():
        figure([chart]).savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
