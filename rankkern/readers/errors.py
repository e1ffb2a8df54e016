"""The error of reading, which says where it arose and which options would settle it, and limits."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rankkern.errors import DataError, RowError
from rankkern.rankings.faults import shown
from rankkern.spelling import either, option

Offer = Mapping[str, Any]
Reject = Callable[[int, str], None]  # takes a row that is invalid, and the cause

# Past these, input is refused. `rankings.relations` has the limits of a partial order.
LIMITS = {
    "bytes": 10**9,  # after unpacking
    "bytes in a line": 2**24,
    "columns": 200_000,
    "cells": 200_000_000,
    "named items": 2_000_000,
    "rows or columns of a sparse matrix": 2_000_000,
}


def check_limit(what: str, count: int, where: str = "it") -> None:
    if count > LIMITS[what]:
        raise DataError(f"{where} has more than {LIMITS[what]:,} {what}, which is the limit")


class Advice(dict[str, Any]):
    """Options that an error's message ends with, once they have been tried, and `when` to."""

    def __init__(self, when: str = "", /, **options: Any) -> None:
        super().__init__(options)
        self.when = when


class Overruling(Advice):
    """Advice that keeps the plain reading, in spite of a check."""


def some(names: Iterable[str]) -> str:
    """The first few, as a message quotes them."""
    listed = list(names)
    return ", ".join(map(shown, listed[:8])) + (", ..." if len(listed) > 8 else "")


def as_typed(options: Mapping[str, Any]) -> str:
    """The options as the caller would pass them."""
    flags = [
        option(name, value)
        for name, given in options.items()
        for value in (given if isinstance(given, list) else [given])
    ]
    return either(" ".join(flags), ", ".join(f"{key}={value!r}" for key, value in options.items()))


class UnusedColumns(str):
    """A note that names columns which nobody asked for. No page shows it."""


class ReadError(DataError):
    """Each of `offers` holds options under which the source could be read after all."""

    readings: Sequence[Offer] = ()  # from `inspect`: the first rankings under each offer

    def __init__(self, cause: str, *offers: Offer, place: str = "", source: str = "") -> None:
        ways = [f"{as_typed(way)} {way.when}".strip() for way in offers if isinstance(way, Advice)]
        message = f"{cause}; pass {', or '.join(ways)}" if ways else cause
        where = ", ".join(filter(None, (source, place)))
        super().__init__(f"{where}: {message}" if where else message)
        self.cause = cause
        self.offers = list(offers)
        self.place = place
        self.source = source


@contextmanager
def placed(place: Callable[[int], str], *offers: Offer) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise ReadError(error.cause, *offers, place=place(error.row)) from None


@contextmanager
def named(source: str) -> Iterator[None]:
    try:
        yield
    except ReadError as error:
        raise ReadError(error.cause, *error.offers, place=error.place, source=source) from None
    except DataError as error:
        raise ReadError(str(error), source=source) from None
