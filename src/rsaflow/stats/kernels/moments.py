"""Sums over the training pairs of every fold, and predictions for the held-out pairs.

A fold's training pairs are all pairs, less those of each held-out stimulus, plus the pairs of two
held-out stimuli, which that took away twice. So the pairs are read about three times in all,
however many folds there are.

Tables have one row a pair, and then `LANES` rows of zeros, because a vector may be read past the
end of a row. Folds are `members[bounds[f] : bounds[f + 1]]`, sorted.
"""

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from rsaflow.stats.kernels.vectors import load, spread, store

LANES, BLOCK = 8, 512
# Up to here, looking for zeros takes longer than multiplying by them.
FEW_COLUMNS = 32
# All folds take their share of about this many pairs, while those are in the cache.
BLOCK_PAIRS = 2**13


@njit(cache=True, nogil=True)
def fill_table(
    rdms: NDArray, offsets: NDArray, scales: NDArray, present: NDArray, table: NDArray
) -> None:
    """Write (k, n_pairs) as the first k columns, shifted and scaled. Further columns are ones."""
    for pair in range(len(present)):
        for k in range(len(rdms) if present[pair] else 0):
            table[pair, k] = (rdms[k, pair] - offsets[k]) * scales[k]
        for k in range(len(rdms), table.shape[1]):
            table[pair, k] = 1.0


@njit(cache=True, inline="always")
def _pair(low: int, high: int, n: int) -> int:
    return (low * (2 * n - low - 3) >> 1) + high - 1


@njit(cache=True)
def _add_products(
    left: NDArray, right: NDArray, weights: NDArray, pairs: NDArray, sums: NDArray
) -> None:
    """Add the sum over `pairs` of weights * left[:, a] * right[:, b] to the flat (a, b) of `sums`.

    If `sums` is too short for all of them, it is the lower triangle of a symmetric matrix.
    """
    n_left, n_right, x, y = left.shape[1], right.shape[1], left.reshape(-1), right.reshape(-1)
    triangle, tile = len(sums) < n_left * n_right, np.empty(LANES)
    spare = np.empty(len(pairs) if n_right > FEW_COLUMNS else 0, pairs.dtype)
    for a in range(0, n_left, 4):
        # Most pairs are 0 in the RDM of a label.
        used = 0
        for pair in pairs[: len(spare)]:
            spare[used], at = pair, pair * n_left + a
            used += (x[at] != 0) | (x[at + 1] != 0) | (x[at + 2] != 0) | (x[at + 3] != 0)
        needed = spare[:used] if len(spare) else pairs
        for b in range(0, min(a + 4, n_right) if triangle else n_right, LANES):
            p = q = r = s = spread(0.0, load(tile, 0))
            for pair in needed:
                row = spread(weights[pair], p) * load(y, pair * n_right + b)
                at = uint64(pair * n_left + a)
                p = p + spread(x[at], p) * row
                q = q + spread(x[at + uint64(1)], p) * row
                r = r + spread(x[at + uint64(2)], p) * row
                s = s + spread(x[at + uint64(3)], p) * row
            for own in range(a, min(a + 4, n_left)):
                found, start, size = (p, q, r, s)[own - a], own * n_right + b, n_right - b
                if triangle:
                    start, size = own * (own + 1) // 2 + b, own + 1 - b
                if size >= LANES:
                    store(sums, start, load(sums, start) + found)
                    continue
                store(tile, 0, found)
                for lane in range(size):
                    sums[start + lane] += tile[lane]


@njit(cache=True, nogil=True)
def products_by_stimulus(
    left: NDArray, right: NDArray, weights: NDArray, n: int, start: int, sums: NDArray
) -> None:
    """Add to sums[s] the products over the pairs of stimulus start + s, of n."""
    pairs = np.empty(n, np.uint32)
    for s in range(len(sums)):
        stimulus, used = start + s, 0
        for other in range(n):
            if other != stimulus:
                pairs[used] = _pair(min(stimulus, other), max(stimulus, other), n)
                used += weights[pairs[used]] != 0
        _add_products(left, right, weights, pairs[:used], sums[s])


@njit(cache=True, nogil=True)
def training_sums(
    left: NDArray,
    right: NDArray,
    weights: NDArray,
    by_stimulus: NDArray,
    total: NDArray,
    members: NDArray,
    bounds: NDArray,
    sums: NDArray,
) -> None:
    """Write to sums[f] the products over the pairs with neither stimulus in fold f."""
    n = len(by_stimulus)
    # All folds take their share of one block of the stimuli's sums, while that is in the cache.
    for start in range(0, len(total), BLOCK):
        everything = total[start : start + BLOCK]
        for fold in range(len(sums)):
            into = sums[fold, start : start + BLOCK]
            for k in range(len(into)):
                into[k] = everything[k]
            for stimulus in members[bounds[fold] : bounds[fold + 1]]:
                own = by_stimulus[stimulus, start : start + BLOCK]
                for k in range(len(into)):
                    into[k] -= own[k]
    done, stop = bounds[: len(sums)].copy(), 0
    pairs = np.empty(BLOCK_PAIRS + n, np.uint32)
    while stop < n:
        size = 0
        while stop < n and size < BLOCK_PAIRS:
            size, stop = size + n - 1 - stop, stop + 1
        for fold in range(len(sums)):
            used, end = 0, bounds[fold + 1]
            while done[fold] < end and members[done[fold]] < stop:
                row = _pair(members[done[fold]], 0, n)
                done[fold] += 1
                for at in range(uint64(done[fold]), uint64(end)):
                    pair = uint64(row + members[at])
                    pairs[uint64(used)] = pair
                    used += weights[pair] != 0
            if used:
                _add_products(left, right, weights, pairs[:used], sums[fold])


@njit(cache=True, nogil=True)
def predict_held_out(
    columns: NDArray, fits: NDArray, n: int, members: NDArray, bounds: NDArray, means: NDArray
) -> None:
    """Write to `means` (k, n_pairs) the mean prediction of the folds that hold each pair out.

    fits: (F, k, n_columns) the weights for k <= LANES targets, NaN for a fold without a fit.
    """
    weights = np.zeros((len(fits), fits.shape[2], LANES))
    for fold, target, column in np.ndindex(fits.shape):
        weights[fold, column, target] = fits[fold, target, column]
    done, sums, counts = bounds[: len(fits)].copy(), np.empty((n, LANES)), np.empty(n)
    for stimulus in range(n - 1):
        sums[stimulus:], counts[stimulus:], row = 0.0, 0.0, _pair(stimulus, 0, n)
        for fold in range(len(fits)):
            end, fit = bounds[fold + 1], weights[fold]
            if done[fold] == end or members[done[fold]] != stimulus or np.isnan(fit[0, 0]):
                continue
            done[fold] += 1
            for at in range(uint64(done[fold]), uint64(end)):
                other = members[at]
                total, pair = load(sums, other), uint64(row + other)
                for column in range(len(fit)):
                    total = total + spread(columns[pair, column], total) * load(fit, column)
                store(sums, other, total)
                counts[uint64(other)] += 1
        for other in range(uint64(stimulus + 1), uint64(n)):
            share = 1 / counts[other] if counts[other] else np.nan
            for target in range(len(means)):
                means[target, uint64(row + np.int64(other))] = sums[other, target] * share
