"""Read the steps of a diffusion: cycles of positions with a weight, such as `(1 3)(2 4) 0.5`."""

import math
import os
import re
from collections.abc import Iterable, Mapping

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.support.arrays import Floats, Ints
from rankkern.support.job_files import read_once

StepSource = str | os.PathLike[str] | Iterable[str] | Mapping[str, float]
Moves = tuple[tuple[int, int], ...]  # (position, where it goes), for the positions that move

_LINE = re.compile(r"((?:\s*\([\d\s,]*\))+)\s*(\S+)?")


class Steps:
    """Weighted permutations of positions, closed under inverse. A step listed twice adds up."""

    def __init__(self, source: StepSource) -> None:
        self._weights: dict[Moves, float] = {}
        self._places: dict[Moves, str] = {}
        origin, lines = _lines(source)
        for number, line in enumerate(lines, start=1):
            if text := line.partition("#")[0].strip():
                place = f"{origin}, line {number}"
                moves, weight = _parse(text, place)
                self._weights[moves] = self._weights.get(moves, 0.0) + weight
                self._places.setdefault(moves, place)
        if not self._weights:
            raise DataError(f"{origin} lists no step")
        for moves, weight in self._weights.items():
            inverse = tuple(sorted((to, at) for at, to in moves))
            other = self._weights.get(inverse, 0.0)
            if not math.isclose(weight, other, rel_tol=1e-14):
                raise DataError(
                    f"{self._places[moves]}: the steps are not symmetric: {_cycles(moves)} has "
                    f"weight {weight} but its inverse {_cycles(inverse)} has {other}"
                )

    def spelled(self) -> list[str]:
        """One line per step, in an order that does not depend on the source's."""
        return [f"{_cycles(moves)} {weight!r}" for moves, weight in sorted(self._weights.items())]

    def on_letters(self, n: int) -> tuple[Ints, Floats]:
        """The steps as permutations of letters, where the best position is letter n - 1."""
        steps = np.tile(np.arange(n), (len(self._weights), 1))
        for step, moves in zip(steps, sorted(self._weights), strict=True):
            for at, to in moves:
                if max(at, to) > n:
                    raise DataError(
                        f"{self._places[moves]}: there is no position {max(at, to)} among {n} items"
                    )
                step[n - at] = n - to
        return steps, np.array([weight for _, weight in sorted(self._weights.items())])


def _lines(source: StepSource) -> tuple[str, list[str]]:
    if isinstance(source, Mapping):
        return "steps", [f"{cycles} {weight}" for cycles, weight in source.items()]
    if isinstance(source, str | os.PathLike):
        try:
            return os.fspath(source), read_once(source).decode("utf-8-sig").splitlines()
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise DataError(f"cannot read steps from {os.fspath(source)}: {cause}") from None
    if not isinstance(source, Iterable):
        raise OptionError(f"steps must be a file, a list of lines or a mapping, not {source!r}")
    return "steps", [str(line) for line in source]


def _parse(text: str, place: str) -> tuple[Moves, float]:
    match = _LINE.fullmatch(text)
    if match is None or match[2] is None:
        raise DataError(f"{place}: expected cycles and a weight, as in (1 3)(2 4) 0.5: {text!r}")
    try:
        weight = float(match[2])
    except ValueError:
        weight = math.nan
    if not 0 <= weight <= 1e60:
        raise DataError(f"{place}: the weight must be a number from 0 to 1e60: {match[2]!r}")
    cycles = [[int(at) for at in re.findall(r"\d+", cycle)] for cycle in match[1].split(")")]
    positions = [at for cycle in cycles for at in cycle]
    if 0 in positions:
        raise DataError(f"{place}: positions count from 1, the best, so there is no position 0")
    if len(set(positions)) < len(positions):
        raise DataError(f"{place}: a position is repeated; write the step as disjoint cycles")
    moves = [(cycle[i - 1], to) for cycle in cycles if len(cycle) > 1 for i, to in enumerate(cycle)]
    return tuple(sorted(moves)), weight


def _cycles(moves: Moves) -> str:
    pending = dict(moves)
    cycles = []
    while pending:
        cycle = [min(pending)]
        while (to := pending.pop(cycle[-1])) != cycle[0]:
            cycle.append(to)
        cycles.append(f"({' '.join(map(str, cycle))})")
    return "".join(cycles) or "()"
