"""One HTML file that needs no other. Every text that goes in is escaped here."""

import base64
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from html import escape
from itertools import takewhile

from rankkern import __version__
from rankkern.reports.plot import Plot
from rankkern.support.units import printable

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
  max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin-bottom: .5rem }
h2 { font-size: 1.2rem; margin-top: 2.2rem; border-bottom: 1px solid #d5dae1 }
table { border-collapse: collapse; margin: 1rem 0; font-size: .9rem; overflow-wrap: normal }
caption { text-align: left; padding-bottom: .4rem }
caption, figcaption, footer { color: #556070; font-size: .9rem }
th, td { text-align: left; padding: .3rem .7rem; border-bottom: 1px solid #e6e9ee }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.marked { font-weight: 600; background: #eef4fb }
.wide { overflow-x: auto }
figure { margin: 1rem 0 }
img { max-width: 100%; height: auto }
pre { background: #f4f6f8; padding: .8rem; white-space: pre-wrap; font-size: .85rem }
footer { margin-top: 2.5rem }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


@dataclass(frozen=True)
class Sheet:
    """A table of texts, for a page or a terminal."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Collection[int] = ()  # the columns to align on the right
    marked: int | None = None  # the row that stands out


Block = str | Sheet
visible = printable  # until figures.py has switched


def _text(text: str) -> str:
    return escape(printable(text))


class Page:
    def __init__(self, title: str) -> None:
        self._title = _text(title)
        self.parts: list[str] = []

    def heading(self, text: str) -> None:
        self.parts.append(f"<h2>{_text(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self.parts.append(f"<p>{_text(text)}</p>")

    def code(self, text: str) -> None:
        self.parts.append(f"<pre><code>{_text(text)}</code></pre>")

    def table(self, sheet: Sheet) -> None:
        def line(tag: str, cells: Sequence[str], marked: bool = False) -> str:
            kinds = [' class="number"' * (at in sheet.numeric) for at in range(len(cells))]
            inner = (
                f"<{tag}{k}>{_text(cell)}</{tag}>" for k, cell in zip(kinds, cells, strict=True)
            )
            return ('<tr class="marked">' if marked else "<tr>") + "".join(inner) + "</tr>\n"

        body = "".join(line("td", row, at == sheet.marked) for at, row in enumerate(sheet.rows))
        self.parts.append(
            f'<div class="wide"><table><caption>{_text(sheet.title)}</caption>\n'
            f"<thead>{line('th', sheet.header)}</thead>\n<tbody>{body}</tbody></table></div>"
        )

    def add(self, blocks: Sequence[Block | Plot]) -> None:
        for block in blocks:
            if isinstance(block, str):
                self.paragraph(block)
            elif isinstance(block, Plot):
                self.figure(block.render(), block.caption)
            else:
                self.table(block)

    def figure(self, svg: bytes, caption: str) -> None:
        """As an image, so that nothing in the drawing can act on the page."""
        source = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
        self.parts.append(
            f'<figure><img src="{source}" alt="{_text(caption)}">'
            f"<figcaption>{_text(caption)}</figcaption></figure>"
        )

    def html(self) -> str:
        return "\n".join(
            [
                '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
                f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                f"<title>{self._title}</title>\n<style>{_STYLE}</style>\n</head>\n<body>",
                f"<h1>{self._title}</h1>",
                *self.parts,
                f"<footer>Written by rankkern {__version__}.</footer>\n</body>\n</html>\n",
            ]
        )


def fragment(blocks: Sequence[Block]) -> str:
    """For a notebook, which has a page and a style of its own."""
    page = Page("")
    page.add(blocks)
    return "\n".join(page.parts)


def lead_of(blocks: Sequence[Block]) -> list[Block]:
    """The sentences before the first table."""
    return list(takewhile(lambda block: isinstance(block, str), blocks))


def result_page(title: str, blocks: Sequence[Block], plots: Sequence[Plot], command: str) -> str:
    page, lead = Page(title), lead_of(blocks)
    page.add([*lead, *plots, *blocks[len(lead) :]])
    page.heading("Command")
    page.code(command)
    return page.html()
