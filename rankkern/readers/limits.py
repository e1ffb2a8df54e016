"""The sizes past which input is refused. `rankings.relations` has those of a partial order."""

from rankkern.errors import DataError

LIMITS = {
    "bytes": 10**9,  # after unpacking
    "bytes in a line": 2**24,
    "columns": 200_000,
    "cells": 200_000_000,
    "named items": 2_000_000,
    "rows or columns of a sparse matrix": 2_000_000,
}


def check(what: str, count: int, where: str = "it") -> None:
    if count > LIMITS[what]:
        raise DataError(f"{where} has more than {LIMITS[what]:,} {what}, which is the limit")
