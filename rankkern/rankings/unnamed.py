"""What to call the items that `--n-items` adds, which have no names of their own."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence

NUMBERED = re.compile(r"#[1-9][0-9]{0,17}")


def item_names(items: Sequence[str], numbers: Iterable[int]) -> list[str]:
    """The names of just these items, so that the cost does not grow with n.

    Those beyond `items` are `#6`, `#7` and so on, passing over any such name that is in use.
    """
    taken = sorted(int(name[1:]) for name in items if NUMBERED.fullmatch(name))
    first = len(items) - len(taken) + 1
    taken = [number for number in taken if number >= first]
    # So many unnamed items come before each name that is taken.
    before = [number - first - at for at, number in enumerate(taken)]

    def numbered(rank: int) -> str:
        return f"#{first + rank + bisect_right(before, rank)}"

    return [items[at] if at < len(items) else numbered(at - len(items)) for at in numbers]
