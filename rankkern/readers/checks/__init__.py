"""Stop a reading that the data contradicts, and say which options give the likely one."""

from rankkern.readers.columns import span_of
from rankkern.readers.errors import Advice, Overruling, ReadError
from rankkern.readers.tables import Table

# For numbers in several columns.
AS_NAMES = Advice("if they are names of items, best first", layout="order")
AS_RANKS = Advice("if they are the items' ranks, and 1 is best", layout="ranks")
AS_SCORES = Advice("if they are scores, and higher is better", layout="scores")


def stray_error(
    table: Table, picked: list[int], strays: list[int], why: str, *advice: Advice
) -> ReadError:
    """The error that says `why` the first of the strays is no part of the rankings."""
    cause = f"the column {table.quoted(strays[0])} {why}"
    if strays[1:]:
        cause += f", and these seem no part of the rankings either: {table.quoted(*strays[1:])}"
    rest = span_of([at for at in picked if at not in strays])
    advice = advice or (Advice("to leave it out", columns=rest),)
    return ReadError(cause, *advice, Overruling("to keep it", columns=span_of(picked)))


def groups_error(picked: list[int], groups: list[list[int]]) -> ReadError:
    """The error for groups of columns that each hold a ranking."""
    spans = list(map(span_of, groups))
    return ReadError(
        f"the columns {' and '.join(spans[:8])} each seem to hold a ranking by themselves",
        *(Advice(columns=span) for span in spans[:4]),
        Overruling("to read them as one", columns=span_of(picked)),
    )
