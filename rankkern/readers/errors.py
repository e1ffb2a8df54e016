"""The error of reading, whose fields say where it arose and which options would settle it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rankkern.errors import DataError, RowError

Offers = Sequence[Mapping[str, Any]]


class ReadError(DataError):
    """Each of `offers` holds options under which the source could be read after all."""

    readings: Offers = ()  # from `inspect`: the first rankings under each offer

    def __init__(self, cause: str, offers: Offers = (), place: str = "", source: str = "") -> None:
        where = ", ".join(filter(None, (source, place)))
        super().__init__(f"{where}: {cause}" if where else cause)
        self.cause = cause
        self.offers = offers
        self.place = place
        self.source = source


@contextmanager
def placed(place: Callable[[int], str], offers: Offers = ()) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise ReadError(error.cause, offers, place(error.row)) from None


@contextmanager
def named(source: str) -> Iterator[None]:
    try:
        yield
    except ReadError as error:
        raise ReadError(error.cause, error.offers, error.place, source) from None
    except DataError as error:
        raise ReadError(str(error), source=source) from None
