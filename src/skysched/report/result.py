"""What every result offers: a summary, a table, a figure, a page, and files of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from skysched.arrays import Columns
from skysched.formats.writing import LIST_WRITERS, TABLE_WRITERS, to_table, write_all
from skysched.report.page import Page

Writers = dict[str, Callable[[Any, Path], None]]


def _write_html(result: "Result", path: Path) -> None:
    from skysched.report.rendering import write_html

    write_html(result.page(), path)


def _write_figure(result: "Result", path: Path) -> None:
    from skysched.report.rendering import write_figure

    write_figure(result.page(), path)


def _writers(of_columns: Writers) -> Writers:
    def of_result(write: Callable[[Columns, Path], None]) -> Callable[["Result", Path], None]:
        return lambda result, path: write(result.columns, path)

    pages = {".html": _write_html} | dict.fromkeys((".png", ".pdf", ".svg"), _write_figure)
    return {ending: of_result(write) for ending, write in of_columns.items()} | pages


VISIT_WRITERS = _writers(LIST_WRITERS)


class Result(ABC):
    WRITERS: ClassVar[Writers] = _writers(TABLE_WRITERS)

    @property
    @abstractmethod
    def columns(self) -> Columns: ...

    @abstractmethod
    def summary(self) -> dict[str, Any]: ...

    @abstractmethod
    def page(self) -> Page: ...

    def to_table(self) -> Any:
        """An astropy Table."""
        return to_table(self.columns)

    def figure(self) -> Any:
        """A Matplotlib figure, with a subfigure for each chart of the report."""
        from skysched.report.rendering import figure

        page = self.page()
        return figure(page.charts, page.title)

    def write(self, *paths: str | Path) -> None:
        """Each name's ending gives its format."""
        write_all(self, paths, self.WRITERS)
