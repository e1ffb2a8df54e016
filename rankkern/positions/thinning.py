"""Weights on m positions, as seen by a chain of fewer items that lies among them at random.

Slot s of a chain of k is at position a with probability C(a, s) C(m-1-a, k-1-s) / C(m, k). The last
axis of every array here is a channel: several sets of weights go through together.
"""

import functools
import math
from itertools import product

import numpy as np

from rankkern.support.arrays import Floats
from rankkern.support.compiled import compiled

_UNDERFLOW = 1e-290
_FEW_POSITIONS = 20  # not worth loading a compiled loop for


def rung_above(k: int, m: int) -> int:
    """A length just above k through which to thin from m, so that similar chains share the work.

    It depends on no other chain, and so neither does the rounding.
    """
    step = 1 << max(0, k.bit_length() - 4)
    rung = -(-k // step) * step
    return rung if 2 * rung < m else k


def thin_values(values: Floats, k: int) -> Floats:
    """E values[position of slot s], for each slot."""
    if k == len(values) or values.strides[0] == 0 or (values == values[0]).all():
        return values[:k]
    return _thin_values(np.ascontiguousarray(values), k)


@compiled
def _slot_marginal(slot: int, k: int, marginal: Floats) -> tuple[int, int]:
    """Fill in the marginal of one slot's position, and return the span that holds it.

    Ratios outwards from the middle keep every digit, which log-factorials would not.
    """
    m = len(marginal)
    low = high = min(max((slot + 1) * (m + 1) // (k + 1) - 1, slot), m - k + slot)
    marginal[low] = total = 1.0
    while high < m - k + slot and marginal[high] > _UNDERFLOW:
        ratio = (high + 1.0) * (m - k + slot - high) / ((high + 1.0 - slot) * (m - 1 - high))
        high += 1
        marginal[high] = marginal[high - 1] * ratio
        total += marginal[high]
    while low > slot and marginal[low] > _UNDERFLOW:
        ratio = (low - slot + 0.0) * (m - low) / (low * (m - k + slot - low + 1.0))
        low -= 1
        marginal[low] = marginal[low + 1] * ratio
        total += marginal[low]
    for position in range(low, high + 1):
        marginal[position] /= total
    return low, high + 1


@compiled
def _thin_values(values: Floats, k: int) -> Floats:
    thinned = np.zeros((k, values.shape[1]))
    marginal = np.empty(len(values))
    for slot in range(k):
        low, high = _slot_marginal(slot, k, marginal)
        for position in range(low, high):
            for channel in range(values.shape[1]):
                thinned[slot, channel] += marginal[position] * values[position, channel]
    return thinned


def slot_marginals(k: int, m: int) -> Floats:
    """The probability of each slot's being at each position."""
    if m > _FEW_POSITIONS:
        return _slot_marginals(k, m)
    before = np.array([[math.comb(at, slot) for at in range(m)] for slot in range(k)])
    return np.asarray(before * np.flip(before) / math.comb(m, k)).reshape(k, m)


@compiled
def _slot_marginals(k: int, m: int) -> Floats:
    marginals = np.zeros((k, m))
    for slot in range(k):
        _slot_marginal(slot, k, marginals[slot])
    return marginals


@compiled
def thin_products(values: Floats, k: int) -> Floats:
    """E values[position of s] · values[position of t] for slots s < t, in O((m - k) k²)."""
    m = len(values)
    products = np.zeros((k, k))
    reach = np.zeros(k + 1)  # the chance that so many slots are placed
    carried = np.zeros((k + 1, k))  # the same, weighted by the value at an earlier slot
    reach[0] = 1.0
    for position in range(m):
        for placed in range(min(position, k - 1), max(0, k - m + position) - 1, -1):
            chance = (k - placed) / (m - position)
            if reach[placed] < _UNDERFLOW:
                continue
            here = carried[placed]
            onward = carried[placed + 1]
            sums = products[placed]
            for slot in range(placed):
                moving = chance * here[slot]
                sums[slot] += moving * values[position]
                onward[slot] += moving
                here[slot] -= moving
            onward[placed] += chance * reach[placed] * values[position]
            reach[placed + 1] += chance * reach[placed]
            reach[placed] -= chance * reach[placed]
    return products.T


def thin_matrix(weights: Floats, k: int) -> Floats:
    """E weights[position of s, position of t] for each two slots."""
    if k == len(weights):
        return weights
    if k == 2:  # any two places, in O(m²); the diagonal is not used
        above = np.triu(np.ones(weights.shape[:2], dtype=np.bool_), 1)
        pair = np.zeros((2, 2, weights.shape[2]))
        pair[0, 1] = weights[above].mean(axis=0)
        pair[1, 0] = weights[above.T].mean(axis=0)
        return pair
    if len(weights) <= _FEW_POSITIONS and weights.shape[2] == 1:
        return thin_tensor(weights[:, :, 0], 0, k, 0)[:, :, None]
    thinned = np.array(np.moveaxis(weights, 2, 0), order="C")
    _drop_positions(thinned, k, np.empty(len(weights)))
    return np.moveaxis(thinned[:, :k, :k], 0, 2).copy()


@compiled
def _drop_positions(channels: Floats, k: int, line: Floats) -> None:
    """Drop one random position at a time. It lies before both slots, between them, or after."""
    for channel in range(len(channels)):
        for m in range(channels.shape[1], k, -1):
            share = 1.0 / m
            for s in range(m - 1):
                row = channels[channel, s]
                below = channels[channel, s + 1]
                for t in range(s):
                    line[t] = (t + 1) * below[t + 1] + (s - t) * below[t] + (m - 1 - s) * row[t]
                here = row[s:]
                under = below[s:]
                target = line[s:]
                for gap in range(m - 1 - s):
                    shifted = (s + 1) * under[gap + 1] + gap * here[gap + 1]
                    target[gap] = shifted + (m - 1 - s - gap) * here[gap]
                for t in range(m - 1):
                    row[t] = share * line[t]


def thin_tensor(weights: Floats, top: int, k: int, bottom: int) -> Floats:
    """The same for any order and no channels, keeping the first `top` and last `bottom` places."""
    for m in range(len(weights), top + k + bottom, -1):
        indices = np.ogrid[(slice(m - 1),) * weights.ndim]
        thinned = np.zeros((m - 1,) * weights.ndim)
        for shifts in product((0, 1), repeat=weights.ndim):
            # The dropped position lies after every index that stays, and up to each that shifts.
            stay = [index + 1 for index, shift in zip(indices, shifts, strict=True) if not shift]
            move = [index for index, shift in zip(indices, shifts, strict=True) if shift]
            first = functools.reduce(np.maximum, stay, np.array(top))
            last = functools.reduce(np.minimum, move, np.array(m - 1 - bottom))
            shifted = weights[tuple(slice(shift, m - 1 + shift) for shift in shifts)]
            thinned += np.maximum(last - first + 1, 0) * shifted
        weights = thinned / (m - top - bottom)
    return weights
