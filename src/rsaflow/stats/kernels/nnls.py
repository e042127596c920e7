"""Non-negative least squares with a free constant, from sums of products alone.

The method is the active set of Lawson and Hanson (1974), on the Gram matrix with a Cholesky
factor that grows and shrinks with the set.

Components are scaled to unit length and given a ridge of 1e-10, far too small to change a fit.
It makes the solution unique: collinear components share their weight equally. Without it, a warm
start from the fit to all pairs would choose between components that differ only on held-out
stimuli, and so leak those stimuli into the fold.
"""

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from rsaflow.stats.kernels.vectors import aligned_zeros, loader, spread, store

RIDGE = 1e-10
# A component with less of its variance in the training pairs is constant there, but for rounding.
LEAST_VARIANCE = 1e-11
LEAST_GRADIENT = 1e-14
# The components of a warm start enter the factor in groups of this size.
GROUP = 16
# The gradient is found for this many components at once. Its inputs have room to be read past.
WIDE = 32
_load, _load_wide = loader(GROUP), loader(WIDE)


@njit(cache=True, fastmath={"reassoc", "contract"}, inline="always")
def _remainder(value: float, factor: NDArray, row: int, known: NDArray) -> float:
    for k in range(uint64(row)):
        value -= factor[row, k] * known[k]
    return value


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _extend(
    gram: NDArray, products: NDArray, state: tuple, size: int, component: int, known: int
) -> int:
    """Make a component the last of `size` active ones, unless rounding forbids. Gives the size.

    known: how many entries of its row of the factor are there already.
    """
    active, factor, forward, _, _ = state
    row = factor[size]
    # The factor's diagonal holds reciprocals.
    for k in range(uint64(known), uint64(size)):
        row[k] = _remainder(gram[component, active[k]], factor, k, row) * factor[k, k]
    pivot = _remainder(gram[component, component], factor, size, row)
    if not pivot > RIDGE / 2:
        return size
    row[size] = 1 / np.sqrt(pivot)
    forward[size] = _remainder(products[component], factor, size, forward) * row[size]
    active[size] = component
    return size + 1


@njit(cache=True)
def _extend_by_group(
    gram: NDArray, products: NDArray, state: tuple, size: int, group: NDArray, weights: NDArray
) -> int:
    """`_extend` by each in turn. Their rows' entries for the active components come in lanes."""
    (active, factor, _, _, _), known, rows = state, size, np.zeros((size, GROUP))
    for k in range(known):
        for lane, component in enumerate(group):
            rows[k, lane] = gram[component, active[k]]
    for k in range(known):
        # Two sums, so that neither waits for its last addition.
        even = _load(rows, k)
        odd = spread(factor[k, k - 1] if k % 2 else 0.0, even) * _load(rows, k - k % 2)
        for j in range(uint64(0), uint64(k - k % 2), uint64(2)):
            even = even - spread(factor[k, j], even) * _load(rows, j)
            odd = odd + spread(factor[k, j + uint64(1)], even) * _load(rows, j + uint64(1))
        store(rows, k, (even - odd) * spread(factor[k, k], even))
    for lane, component in enumerate(group):
        for k in range(known):
            factor[size, k] = rows[k, lane]
        grown = _extend(gram, products, state, size, np.int64(component), known)
        if grown == size:
            weights[component] = 0.0
        size = grown
    return size


@njit(cache=True, fastmath={"contract"}, error_model="numpy")
def _remove(state: tuple, size: int, gone: int) -> int:
    """Drop the active component at `gone`. Givens rotations make the factor triangular again."""
    active, factor, forward, cosines, sines = state
    # The forward substitution rotates as one more row of the factor would.
    for row in range(gone, size):
        last = row == size - 1
        old, new = (forward, forward) if last else (factor[row + 1], factor[row])
        for k in range(uint64(gone)):
            new[k] = old[k]
        carried = old[gone]
        for k in range(uint64(gone), uint64(row)):
            following = old[k + uint64(1)]
            new[k] = cosines[k] * carried + sines[k] * following
            carried = cosines[k] * following - sines[k] * carried
        if not last:
            diagonal = 1 / old[row + 1]
            new[row] = 1 / np.sqrt(carried**2 + diagonal**2)
            cosines[row], sines[row] = carried * new[row], diagonal * new[row]
            active[row] = active[row + 1]
    return size - 1


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _descend(weights: NDArray, state: tuple, size: int) -> int:
    """Move to the least-squares fit of the active set, dropping weights that reach zero."""
    active, factor, forward, goal, _ = state
    while True:
        for k in range(uint64(size)):
            goal[k] = forward[k]
        for row in range(size - 1, -1, -1):
            value = goal[row] = goal[row] * factor[row, row]
            for k in range(uint64(row)):
                goal[k] -= value * factor[row, k]
        step, blocking = 1.0, -1
        for k in range(size):
            now = weights[active[k]]
            if goal[k] <= 0 and now <= step * (now - goal[k]):
                step, blocking = now / (now - goal[k]) if now else 0.0, k
        if blocking < 0:
            for k in range(size):
                weights[active[k]] = goal[k]
            return size
        for k in range(size):
            weights[active[k]] = max(0.0, (1 - step) * weights[active[k]] + step * goal[k])
        weights[active[blocking]] = 0.0
        size = _remove(state, size, blocking)


@njit(cache=True, fastmath={"reassoc", "contract"})
def _solve(gram: NDArray, products: NDArray, weights: NDArray, state: tuple) -> None:
    """Minimise w'Gw - 2b'w over w >= 0, from the start in `weights`."""
    (active, _, _, _, gradient), flat = state, gram.reshape(-1)
    size, tolerance = 0, 0.0
    for component in range(len(weights)):
        tolerance = max(tolerance, LEAST_GRADIENT * abs(products[component]))
        if weights[component] > 0:
            # Small weights go last: they are the likeliest to leave, and the last leave cheaply.
            at = size
            while at and weights[active[at - 1]] < weights[component]:
                active[at] = active[at - 1]
                at -= 1
            active[at] = component
            size += 1
    listed, size = size, np.int64(0)  # type: ignore[assignment]
    for start in range(0, listed, GROUP):
        group = active[start : min(start + GROUP, listed)]
        size = _extend_by_group(gram, products, state, size, group, weights)
    size = _descend(weights, state, size)
    # Every step lowers the residual, so only rounding could make the steps cycle.
    for _ in range(30 * len(weights)):
        for start in range(0, len(weights), WIDE):
            slope = _load_wide(products, start)
            for k in range(size):
                row = _load_wide(flat, active[k] * gram.shape[1] + start)
                slope = slope - spread(weights[active[k]], row) * row
            store(gradient, start, slope)
        for k in range(size):
            gradient[active[k]] = 0.0
        while True:
            best = gradient[: len(weights)].argmax()
            if gradient[best] <= tolerance:
                return
            if (
                _extend(gram, products, state, size, best, np.int64(0)) > size
                and state[2][size] > 0
            ):
                break
            gradient[best] = 0.0
        size = _descend(weights, state, size + 1)


@njit(cache=True, nogil=True, error_model="numpy")
def fit_folds(
    moments: NDArray, cross: NDArray, scales: NDArray, starts: NDArray, fits: NDArray
) -> None:
    """Fit k targets in F folds. The last of the K + 1 columns is the constant.

    moments: for each fold, the lower triangle of the columns' products over its training pairs.
    cross: (F, k, K + 1) the same for targets and columns.
    scales: (K,) the factors that give the components unit length over all pairs.
    starts: (k, K + 1) the weights to start from.
    fits: (F, k, K + 1) receives the weights; NaN where a fold has no training pair.
    """
    n = len(scales)
    # Rows are an odd number of cache lines long, so that a column spreads over the whole cache.
    width, products, gradient = (n + 7) & -8 | 8, np.zeros(n + WIDE), np.empty(n + WIDE)
    gram = aligned_zeros((n + WIDE // 8) * width, np.float64).reshape(-1, width)
    state = (np.empty(n, np.uint32), np.empty((n, n)), np.empty(n), np.empty(n), gradient)
    weights, means, used = np.empty(n), np.empty(n), np.empty(n)
    for fold in range(len(moments)):
        sums, total = moments[fold, n * (n + 1) // 2 :], moments[fold, -1]
        if total < 0.5:
            fits[fold] = np.nan
            continue
        for a in range(n):
            means[a] = sums[a] / total
            variance = (moments[fold, a * (a + 3) // 2] - sums[a] * means[a]) * scales[a] ** 2
            used[a] = scales[a] if variance > LEAST_VARIANCE else 0.0
        for a in range(n):
            row, raw, mean, scale = gram[a], moments[fold, a * (a + 1) // 2 :], means[a], used[a]
            for b in range(uint64(a + 1)):
                row[b] = (raw[b] - mean * sums[b]) * scale * used[b]
            row[a] += RIDGE
        for start in range(0, n, 8):
            for b in range(min(start + 8, n)):
                for a in range(uint64(max(start, b + 1)), uint64(min(start + 8, n))):
                    gram[uint64(b), a] = gram[a, uint64(b)]
        for target in range(len(starts)):
            target_sum = cross[fold, target, n]
            for a in range(n):
                products[a] = (cross[fold, target, a] - means[a] * target_sum) * used[a]
                weights[a] = starts[target, a] / used[a] if used[a] else 0.0
            _solve(gram, products, weights, state)
            fit = fits[fold, target]
            fit[n] = target_sum / total
            for a in range(n):
                fit[a] = weights[a] * used[a]
                fit[n] -= fit[a] * means[a]
