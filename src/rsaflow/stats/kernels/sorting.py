"""The steps before and after NumPy's vectorised sort, for `ranks.rank`.

A value is rounded to a few bits and packed into one integer with its index, because integers sort
several times as fast as an order is found. Neighbours whose bits can't tell them apart are then
compared exactly.

Callers allocate the results, since NumPy asks for large pages and Numba does not.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz"})
def _extremes(values: NDArray) -> tuple[float, float]:
    low, high = values[0], values[0]
    for index in range(len(values)):
        low = values[index] if values[index] < low else low
        high = values[index] if values[index] > high else high
    return low, high


@njit(cache=True, nogil=True)
def pack(rdms: NDArray, keys: NDArray, bits: int, top: int, present: NDArray) -> NDArray:
    """Fills keys (k, n_pairs), with levels from 0 to `top` and missing pairs above them.

    Fills `present` (k,) too, and returns each RDM's range.
    """
    spans, n, kind = np.zeros(len(rdms)), rdms.shape[1], keys.dtype.type
    for row in range(len(rdms)):
        values, into, count = rdms[row], keys[row], 0
        for pair in range(n):
            count += values[pair] == values[pair]
        low, high = (
            _extremes(values if count == n else values[values == values]) if count else (0.0, 0.0)
        )
        present[row], spans[row], scale = count, high - low, top / max(high - low, 1e-290)
        for pair in range(n):
            level = (values[pair] - low) * scale
            into[pair] = kind(kind(level if level == level else top + 1.0) << bits) | kind(pair)
    return spans


@njit(cache=True, nogil=True)
def unpack(
    rdms: NDArray,
    keys: NDArray,
    bits: int,
    slack: int,
    tolerances: NDArray,
    ranking: tuple[NDArray, NDArray, NDArray],
) -> None:
    """Fills a `Ranking` from sorted keys. Levels up to `slack` apart may be tied, or swapped."""
    n, index = keys.shape[1], (1 << bits) - 1
    close, places = np.zeros(n + 8 - n % 8, np.bool_), np.empty(n + 16, np.intp)
    words, reach = close.view(np.uint64), keys.dtype.type((slack + 1) << bits)
    for row in range(len(keys)):
        values, own, present = rdms[row], keys[row], ranking[2][row]
        order, rises = ranking[0][row], ranking[1][row]
        for place in range(n):
            order[place], rises[place] = own[place] & index, place <= present
        close[:] = False
        for place in range(present - 1):
            close[place + 1] = keys.dtype.type(own[place + 1] - own[place]) < reach
        # The places that are close to the one before, found without a branch for each.
        count = 0
        for word in range(len(words)):
            if words[word]:
                for place in range(8 * word, 8 * word + 8):
                    places[count] = place
                    count += close[place]
        moves = 0
        for at in range(count):
            place = places[at]
            pair = order[place]
            while place and values[order[place - 1]] > values[pair]:
                order[place], place, moves = order[place - 1], place - 1, moves + 1
            order[place] = pair
            if moves > 4 * n:
                # An outlier has crowded the values into a few levels.
                order[:present] = order[np.argsort(values[order[:present]], kind="mergesort")]
                break
        for at in range(count):
            place = places[at]
            rises[place] = values[order[place]] - values[order[place - 1]] > tolerances[row]


@njit(cache=True, nogil=True)
def _fill_ranks(into: NDArray, order: NDArray, rises: NDArray, n: int, first: float) -> None:
    """Of the n pairs that are present. Tied ones share their mean."""
    count, start = 0, 0
    for place in range(n):
        into[order[place]] = first + place
    for place in range(n):
        count += rises[place]
    for stop in range(1, n + 1 if count < n else 0):
        if stop == n or rises[stop]:
            for place in range(start, stop):
                into[order[place]] = first + (start + stop - 1) / 2
            start = stop


@njit(cache=True, nogil=True)
def mean_ranks(
    order: NDArray, rises: NDArray, present: NDArray, centred: bool, ranks: NDArray
) -> NDArray:
    """Fills (k, n_pairs): ranks from 1 with NaN for missing pairs, or less their mean, with 0."""
    for row, n in enumerate(present):
        _fill_ranks(ranks[row], order[row], rises[row], n, (1 - n) / 2 if centred else 1.0)
        for pair in order[row, n:]:
            ranks[row, pair] = 0.0 if centred else np.nan
    return ranks


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def rank_products(order: NDArray, rises: NDArray, others: NDArray) -> NDArray:
    """(k, m): the centred ranks of complete RDMs times (m, n_pairs), without storing them."""
    n = order.shape[1]
    ranks, found = np.empty(n, np.float32), np.empty((len(order), len(others)))
    for row in range(len(order)):
        _fill_ranks(ranks, order[row], rises[row], n, (1 - n) / 2)
        for other in range(len(others)):
            total = 0.0
            for pair in range(n):
                total += ranks[pair] * others[other, pair]
            found[row, other] = total
    return found


@njit(cache=True, nogil=True)
def levels(order: NDArray, rises: NDArray, present: NDArray, found: NDArray) -> NDArray:
    """Fills (k, n_pairs): the number of distinct values below each pair's; -1 if it is missing."""
    for row in range(len(order)):
        into, pairs, rising, level = found[row], order[row], rises[row], -1
        for place in range(present[row]):
            level += rising[place]
            into[pairs[place]] = level
        for place in range(present[row], len(pairs)):
            into[pairs[place]] = -1
    return found
