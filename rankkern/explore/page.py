"""The page that `--report` writes."""

from collections.abc import Sequence

from rankkern.explore.plots import Plot
from rankkern.explore.wording import Block
from rankkern.reports.page import Page


def exploration_page(
    title: str, lead: Sequence[Block], plots: Sequence[Plot], details: Sequence[Block], command: str
) -> str:
    page = Page(title)
    _add(page, lead)
    for plot in plots:
        page.figure(plot.render(), plot.caption)
    if details:
        page.heading("Details")
        _add(page, details)
    page.heading("Command")
    page.code(command)
    return page.html()


def _add(page: Page, blocks: Sequence[Block]) -> None:
    for block in blocks:
        if isinstance(block, str):
            page.paragraph(block)
        else:
            page.table(block)
