"""Blocks as one HTML file that needs no other. Every text that goes in is escaped here."""

import base64
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from itertools import repeat

from rankkern import __version__
from rankkern.reports.blocks import Block, Bullets, Code, Heading, Table, flattened
from rankkern.reports.plot import Plot
from rankkern.support.units import printable

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def page(
    title: str, blocks: Sequence[Block], command: str | None = None, warnings: Sequence[str] = ()
) -> str:
    """A whole page, with the warnings at its head and the command at its foot."""
    style = files("rankkern.reports").joinpath("page.css").read_text("utf-8")
    foot: list[Block] = [Heading("Command"), Code(command)] if command else []
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{_text(title)}</title>\n<style>\n{style}</style>\n</head>\n<body>",
            f"<h1>{_text(title)}</h1>",
            *(f'<p class="warning">Warning: {_text(warning)}</p>' for warning in warnings),
            fragment([*blocks, *foot]),
            f"<footer>Written by rankkern {__version__}.</footer>\n</body>\n</html>\n",
        ]
    )


def fragment(blocks: Sequence[Block]) -> str:
    """The blocks alone, as a notebook takes them."""
    return "\n".join(map(_element, flattened(blocks)))


def _element(block: Block) -> str:
    match block:
        case Heading(text):
            return f"<h2>{_text(text)}</h2>"
        case Code(text):
            return f"<pre><code>{_text(text)}</code></pre>"
        case Bullets(texts):
            return "<ul>" + "".join(f"<li>{_text(text)}</li>\n" for text in texts) + "</ul>"
        case Table():
            return _table(block)
        case Plot():
            return _figure(block)
    return f"<p>{_text(str(block))}</p>"


def _text(text: str) -> str:
    return escape(printable(text))


def _figure(plot: Plot) -> str:
    """As an image, so that nothing in the drawing can act on the page."""
    source = "data:image/svg+xml;base64," + base64.b64encode(plot.render()).decode()
    caption = _text(plot.caption)
    image = f'<img src="{source}" alt="{caption}">'
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"


def _table(table: Table) -> str:
    def line(tag: str, texts: Sequence[str], bar: str, shades: Sequence[float] = ()) -> str:
        styles = [""] * (len(texts) - len(shades)) + list(map(_shade, shades))
        cells = []
        for at, (text, style) in enumerate(zip(texts, styles, strict=True)):
            kind = ' class="number"' if at in table.numeric else ""
            cells.append(f"<{tag}{kind}{style}>{_text(text)}</{tag}>")
        return "".join([*cells[:2], bar, *cells[2:]]) + "</tr>\n"

    rows = zip(
        table.rows, _bars(table.bars) or repeat(""), table.shades or repeat(()), strict=False
    )
    body = "".join(
        ('<tr class="marked">' if at == table.marked else "<tr>") + line("td", *row)
        for at, row in enumerate(rows)
    )
    head = line("th", table.header, "<th></th>" if table.bars else "")
    kind = ' class="barred"' if table.bars else ' class="shaded"' if table.shades else ""
    title = f'<p class="title">{_text(table.title)}</p>' if table.title else ""
    return (
        f'{title}<div class="wide"><table{kind}>\n'
        f"<thead><tr>{head}</thead>\n<tbody>{body}</tbody></table></div>"
    )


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
