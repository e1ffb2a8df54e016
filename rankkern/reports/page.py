"""One HTML file that needs no other. Every text that goes in is escaped here."""

import base64
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from html import escape
from itertools import repeat, takewhile

from rankkern import __version__
from rankkern.reports.plot import Plot
from rankkern.support.units import printable

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
  max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin-bottom: .5rem }
h2 { font-size: 1.2rem; margin-top: 2.2rem; border-bottom: 1px solid #d5dae1 }
table { border-collapse: collapse; margin: 1rem 0; font-size: .9rem; overflow-wrap: normal }
.title { margin: 1.2rem 0 -.6rem }
.title, figcaption, footer { color: #556070; font-size: .9rem }
th, td { text-align: left; padding: .3rem .7rem; border-bottom: 1px solid #e6e9ee }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.marked { font-weight: 600; background: #eef4fb }
.wide { overflow-x: auto; background: linear-gradient(#fff, #fff) right / 12px 100% no-repeat local,
  linear-gradient(to left, #0003, #0000) right / 12px 100% no-repeat }
figure { margin: 1rem 0 }
img { max-width: 100%; min-width: min(100%, 40rem); height: auto }
pre { background: #f4f6f8; padding: .8rem; white-space: pre-wrap; font-size: .85rem }
footer { margin-top: 2.5rem }
th.number { white-space: normal }
ul { padding-left: 1.2rem }
li { margin: .4rem 0 }
.bar { position: relative; width: 22%; min-width: 5.5rem;
  background: linear-gradient(#c3c9d1, #c3c9d1) no-repeat var(--zero) / 1px 100% }
.bar span { position: absolute; top: 50%; background: #1f63a8; transform: translateY(-50%) }
.bar .range { height: 2px }
.bar .dot { width: 7px; height: 7px; margin-left: -3.5px; border-radius: 50% }
.barred { width: 100% }
.barred td:not(.number, .bar), .shaded td:not(.number) { min-width: 5em }
.shaded .number { padding: .3rem .4rem; text-align: center; border: 1px solid #fff }
* { print-color-adjust: exact }
@media (max-width: 40rem) { table { font-size: .8rem } th, td { padding: .3rem } }
"""
_NUMBER = ' class="number"'
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


@dataclass(frozen=True)
class Table:
    """A table of texts, for a page or a terminal."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Collection[int] = ()  # the columns to align on the right
    marked: int | None = None  # the row that stands out
    # For a page alone: each row's low, middle and high, drawn after its first two cells;
    bars: Sequence[tuple[float, float, float]] = ()
    # and for each row's last cells, a shade from -1 (red) to 1 (blue).
    shades: Sequence[Sequence[float]] = ()


Block = str | Table


def _text(text: str) -> str:
    return escape(printable(text))


def _shade(value: float) -> str:
    colour = "31 99 168" if value > 0 else "200 60 40"
    return f' style="background: rgb({colour} / {0.6 * min(1, abs(value)):.2f})"'


def _bars(bars: Sequence[tuple[float, float, float]]) -> list[str]:
    """On one scale, with a line at 0."""
    least, most = (pick([0.0, *(x for bar in bars for x in bar)]) for pick in (min, max))

    def place(value: float) -> float:
        return 4 + 92 * (value - least) / (most - least or 1)

    return [
        f'<td class="bar" style="--zero: {place(0):.1f}%"><span class="range" style="left: '
        f'{place(low):.1f}%; right: {100 - place(high):.1f}%"></span>'
        f'<span class="dot" style="left: {place(middle):.1f}%"></span></td>'
        for low, middle, high in bars
    ]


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

    def bullets(self, texts: Sequence[str]) -> None:
        self.parts.append("<ul>" + "".join(f"<li>{_text(text)}</li>\n" for text in texts) + "</ul>")

    def table(self, sheet: Table) -> None:
        def line(tag: str, texts: Sequence[str], bar: str, shades: Sequence[float] = ()) -> str:
            styles = [""] * (len(texts) - len(shades)) + list(map(_shade, shades))
            cells = [
                f"<{tag}{_NUMBER * (at in sheet.numeric)}{style}>{_text(text)}</{tag}>"
                for at, (text, style) in enumerate(zip(texts, styles, strict=True))
            ]
            return "".join([*cells[:2], bar, *cells[2:]]) + "</tr>\n"

        bars = _bars(sheet.bars) or repeat("")
        shades = sheet.shades or repeat(())
        body = "".join(
            ('<tr class="marked">' if at == sheet.marked else "<tr>") + line("td", *row)
            for at, row in enumerate(zip(sheet.rows, bars, shades, strict=False))
        )
        head = line("th", sheet.header, ("<th></th>" if sheet.bars else ""))
        kind = ' class="barred"' if sheet.bars else ' class="shaded"' if sheet.shades else ""
        self.parts.append(
            (f'<p class="title">{_text(sheet.title)}</p>' if sheet.title else "")
            + f'<div class="wide"><table{kind}>\n'
            f"<thead><tr>{head}</thead>\n<tbody>{body}</tbody></table></div>"
        )

    def add(self, blocks: Sequence[Block | Plot]) -> None:
        for block in blocks:
            if isinstance(block, str):
                self.paragraph(block)
            elif isinstance(block, Plot):
                self._figure(block.render(), block.caption)
            else:
                self.table(block)

    def _figure(self, svg: bytes, caption: str) -> None:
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
    page = Page(title)
    lead = lead_of(blocks)
    page.add([*lead, *plots, *blocks[len(lead) :]])
    page.heading("Command")
    page.code(command)
    return page.html()
