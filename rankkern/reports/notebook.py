"""Any result as HTML or as a figure, for the methods that results offer in Python."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

import rankkern.reports
from rankkern.errors import DataError
from rankkern.reports.blocks import Block, blocks, first_plot, summary_of
from rankkern.reports.page import fragment, page

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def summary_html(result: object) -> str:
    return fragment(summary_of(_blocks(result)))


def page_html(result: object, title: str, command: str | None = None) -> str:
    return page(title, _blocks(result), command)


def figure(result: object, **options: Any) -> "Figure":
    plot = first_plot(_blocks(result, **options))
    if plot is None:
        raise DataError("this result has nothing to plot")
    return plot.figure()


def _blocks(result: object, **options: Any) -> list[Block]:
    for module in pkgutil.iter_modules(rankkern.reports.__path__):  # each registers its results
        importlib.import_module(f"rankkern.reports.{module.name}")
    return blocks(result, **options)
