"""A plot, drawn on request. It uses no window and leaves matplotlib's global state alone."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, GREY, PALE = "#1f63a8", "#7b8594", "#c3c9d1"
# Told apart by colour-blind readers too.
COLOURS = (BLUE, "#e08214", "#009e73", "#cc79a7", "#56b4e9", "#a6341b", "#c9b800", "#1c2430")
LINE = 0.21  # inches for a line of text

_SETTINGS: Any = {
    "text.parse_math": False,  # a name with two dollar signs is no formula
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "rankkern",  # the same data gives the same bytes
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@dataclass(frozen=True)
class Plot:
    width: float  # in inches
    height: float
    draw: Callable[["Figure"], None]
    caption: str

    def figure(self) -> "Figure":
        from matplotlib.figure import Figure

        with _styled():
            figure = Figure((self.width, self.height), 130, layout="constrained")
            self.draw(figure)
        return figure

    def render(self, form: str = "svg") -> bytes:
        """As "svg" or "png"."""
        keys = ("Software",) if form == "png" else ("Date", "Creator", "Format", "Type")
        stream = io.BytesIO()
        with _styled():
            self.figure().savefig(stream, format=form, metadata=dict.fromkeys(keys))
        return stream.getvalue()


@contextmanager
def _styled() -> Iterator[None]:
    import matplotlib

    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield
