"""Long names, cut to fit a plot or a heading and still told apart."""

from collections import defaultdict
from collections.abc import Iterable
from os.path import commonprefix

from rankkern.support.units import printable


def label(text: str, most: int = 60) -> str:
    """A user's text, fit for an axis."""
    return clipped(printable(text), most)


def labels(names: Iterable[str], most: int = 36) -> dict[str, str]:
    return {name: printable(short) for name, short in short_names(names, most).items()}


def clipped(name: str, most: int = 36) -> str:
    """Long names often share their start, so the end is kept too."""
    return name if len(name) <= most else f"{name[: most * 2 // 3]}…{name[-(most // 3 - 1) :]}"


def short_names(names: Iterable[str], most: int = 36) -> dict[str, str]:
    """Names that clipping would make alike show the part in which they differ."""
    short = {name: clipped(name, most) for name in names}
    for alike in _clashes(short):
        start = _shared_words(alike)
        end = _shared_words([name[start:][::-1] for name in alike])
        for name in alike:
            short[name] = f"…{clipped(name[start : len(name) - end], most)}…"
    for alike in _clashes(short):
        for number, name in enumerate(sorted(alike), start=1):
            short[name] += f" [{number}]"
    return short


def _clashes(short: dict[str, str]) -> list[list[str]]:
    owners = defaultdict(list)
    for name, text in short.items():
        owners[text].append(name)
    return [alike for alike in owners.values() if len(alike) > 1]


def _shared_words(names: list[str]) -> int:
    """How many leading characters can go. The last word that all share stays, as context."""
    shared = commonprefix(names)  # noqa: RUF071 (these are no paths)
    return max(shared.rfind(" ", 0, max(0, shared.rfind(" "))) + 1, len(shared) - 12)
