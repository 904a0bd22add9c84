"""What every result offers: a summary, a table, a figure, a page, and files of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from skysched.core.arrays import Columns
from skysched.core.files import write_all
from skysched.formats.scripts import LIST_WRITERS
from skysched.formats.writing import TABLE_WRITERS, to_qtable, to_table
from skysched.report.page import Page

Writers = dict[str, Callable[[Any, Path], None]]


def _write_html(result: Result, path: Path) -> None:
    from skysched.report.rendering import write_html

    write_html(result.page(), path)


def _write_figure(result: Result, path: Path) -> None:
    from skysched.report.rendering import write_figure

    write_figure(result.page(), path)


def _writers(writers: Mapping[str, Callable[[Any, Path], None]], part: str) -> Writers:
    def of_result(write: Callable[[Any, Path], None]) -> Callable[[Result, Path], None]:
        return lambda result, path: write(getattr(result, part), path)

    return {ending: of_result(write) for ending, write in writers.items()} | PAGE_WRITERS


FIGURE_WRITERS: Writers = dict.fromkeys((".png", ".pdf", ".svg"), _write_figure)
PAGE_WRITERS: Writers = {".html": _write_html} | FIGURE_WRITERS
VISIT_WRITERS = _writers(LIST_WRITERS, "listing")


class Result(ABC):
    """A mixin that joins a result to its report and its files."""

    WRITERS: ClassVar[Writers] = _writers(TABLE_WRITERS, "columns")

    @property
    @abstractmethod
    def columns(self) -> Columns: ...

    @abstractmethod
    def summary(self) -> dict[str, Any]: ...

    @abstractmethod
    def page(self) -> Page:
        """The facts, charts and tables that the terminal, the report and the figure show."""

    def to_table(self) -> Any:
        """An astropy Table of plain numbers and text, as the files hold it.

        Examples
        --------
        >>> plan.to_table().colnames[:3]
        ['name', 'ra_deg', 'dec_deg']
        """
        return to_table(self.columns)

    def to_qtable(self) -> Any:
        """An astropy QTable, with Quantities, Times, and positions as a SkyCoord, `coord`.

        A heading loses the unit at its end, so `start_utc` is `start`.

        Examples
        --------
        >>> table = plan.to_qtable()
        >>> table["exposure"].unit, table["start"].scale
        (Unit("s"), 'utc')
        """
        return to_qtable(self.columns)

    def figure(self) -> Any:
        """A Matplotlib figure, with a subfigure for each chart of the report.

        Examples
        --------
        >>> len(plan.figure().subfigs)
        2
        """
        from skysched.report.rendering import figure

        page = self.page()
        return figure(page.charts, page.title)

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
        write_all(self, paths, self.WRITERS)
