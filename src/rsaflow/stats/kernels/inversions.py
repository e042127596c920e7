"""Kendall's tau-a of large or incomplete RDMs, by counting inversions one permutation at a time.

The model's levels are read in the target's sort order. Two levels form an inversion at the
highest digit in which they differ, so each digit is counted in a loop of its own, with running
counts that one vector instruction updates. A model with few levels has one digit, and the last
nine bits of a model with few ties need only bit sets.

Indices are unsigned throughout, which spares Numba's test for negative ones.
"""

from typing import Any

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from rsaflow.stats.kernels.vectors import (
    aligned_zeros,
    bit_counts,
    lane_numbers,
    load,
    loader,
    prefetch,
    spread,
    store,
    summed,
)

TOP_BITS, ROW_BITS, LINE_BITS = 7, 4, 9
TOP, ROW, LINE = 2**TOP_BITS, 2**ROW_BITS, 2**LINE_BITS
# Counters of the top digit are bytes, emptied into wider ones before they overflow.
BYTE_MAX = 255
# All digits are counted in this many values, while the next ones are on their way from memory.
CHUNK = 4 * BYTE_MAX
# Counters are fetched this many values before they are needed.
AHEAD = 32
# Below this length, comparing all pairs is quicker than the passes.
SHORT = 48
# For each bit of a cache line, a line with all bits from that one on.
_FROM = np.packbits(np.arange(LINE) >= np.arange(LINE)[:, None], bitorder="little").view("<u8")
_load_top = loader(TOP)


@njit(cache=True, inline="always")
def _raised(counts: Any, digit: int) -> Any:
    """With 1 added to the counters below a digit."""
    return counts - (spread(digit, counts) > lane_numbers(counts))


@njit(cache=True)
def _top_inversions(values: NDArray, shift: int, recent: NDArray, earlier: NDArray) -> int:
    """Inversions of `values >> shift`, which is below TOP."""
    total = 0
    for start in range(0, len(values), BYTE_MAX):
        recent[:] = 0
        for k in range(uint64(start), uint64(min(start + BYTE_MAX, len(values)))):
            digit = uint64(values[k] >> shift)
            total += recent[digit]
            store(recent, 0, _raised(_load_top(recent, 0), digit))
        # Each of the block's values also meets the larger ones of earlier blocks.
        total += (min(BYTE_MAX, len(values) - start) - recent[0]) * np.int64(earlier[0])
        for digit in range(1, TOP):
            total += (np.int64(recent[digit - 1]) - np.int64(recent[digit])) * earlier[digit]
        for digit in range(TOP):
            earlier[digit] += recent[digit]
    return total


@njit(cache=True)
def _row_inversions(values: NDArray, shift: int, table: NDArray) -> int:
    """Inversions in the digit above `shift`, among values whose higher bits agree.

    A row of counters is a cache line, so the digit has four bits, or five if they are narrow.
    """
    total, last = 0, uint64(64 // table.itemsize - 1)
    for value in values:
        key = uint64(value >> shift)
        total += table[key]
        store(table, key & ~last, _raised(load(table, key & ~last), key & last))
    return total


@njit(cache=True, inline="always")
def _bits_from(words: NDArray, masks: NDArray, value: int) -> Any:
    """Lanes that sum to the bits which are set in a value's line, from its own on."""
    return bit_counts(load(words, value >> 6 & -8) & load(masks, (value & LINE - 1) * 8))


@njit(cache=True)
def _line_inversions(values: NDArray, sets: tuple, n: int, row: NDArray, coming: NDArray) -> tuple:
    """Inversions in the last nine bits among values whose higher bits agree.

    A value's first occurrence sets a bit. Later ones join the n repeats, whose new number is
    returned too, and which `_repeat_inversions` settles. Meanwhile row[coming] is fetched.
    """
    words, masks, repeats = sets
    falls = spread(0, load(words, 0))
    for k in range(uint64(len(values))):
        if k < uint64(len(coming)):
            prefetch(row, coming[k])
        value = np.uint32(values[k])
        at, bit = uint64(value >> 6), uint64(1) << uint64(value & 63)
        larger = _bits_from(words, masks, value)
        falls = falls + larger
        if words[at] & bit:
            # The smaller values that follow a repeat are all those of its line, less those so far.
            falls = falls - _bits_from(words, masks, value & -LINE) + larger
            repeats[n], n = value, n + 1
        words[at] |= bit
    return summed(falls), n


@njit(cache=True)
def _repeat_inversions(sets: tuple, n: int, row: NDArray, none: NDArray) -> tuple[int, int]:
    """What `_line_inversions` has left open for its n repeats, and the number of tied pairs."""
    (words, masks, repeats), falls, ties = sets, 0, 0
    while n:
        for value in repeats[:n]:
            line = _bits_from(words, masks, value & -LINE)
            falls += summed(line - _bits_from(words, masks, value)) - 1
        for value in repeats[:n]:
            store(words, value >> 6 & -8, spread(0, load(words, 0)))
        ties += n
        among, n = _line_inversions(repeats[:n], sets, 0, row, none)
        falls += among
    return falls, ties


@njit(cache=True)
def _rises_minus_falls(row: NDArray, source: NDArray, model: tuple, scratch: tuple) -> tuple:
    """The sum of sign(later - earlier) over the levels row[source] that are present, and their
    number. All tables are left as zeros.
    """
    (n_levels, few_ties), (chunk, recent, earlier, tables, narrow, seen, sets) = model, scratch
    lowest = (LINE_BITS + 5 if n_levels > LINE * TOP else LINE_BITS) if few_ties else 0
    top = lowest
    while (n_levels - 1) >> top >= TOP:
        top += ROW_BITS
    falls = ties = present = repeats = np.int64(0)
    earlier[:] = 0
    for start in range(0, len(source), CHUNK):
        stop = min(start + CHUNK, len(source))
        values = _gathered(row, source[start:stop], chunk)
        if few_ties:
            found, repeats = _line_inversions(values, sets, repeats, row, source[stop:])
            falls += found
        else:
            for value in values:
                ties += seen[uint64(value)]
                seen[uint64(value)] += 1
        if lowest > LINE_BITS:
            falls += _row_inversions(values, LINE_BITS, narrow)
        for shift in range(lowest, top, ROW_BITS):
            falls += _row_inversions(values, shift, tables[_start(shift, n_levels) :])
        falls += _top_inversions(values, top, recent, earlier)
        present += len(values)
    if few_ties:
        found, ties = _repeat_inversions(sets, repeats, row, source[:0])
        falls += found
        _clear(sets[0], row, source, 6, n_levels)
        _clear(narrow, row, source, LINE_BITS, n_levels)
    else:
        _clear(seen, row, source, 0, n_levels)
    for shift in range(lowest, top, ROW_BITS):
        _clear(tables[_start(shift, n_levels) :], row, source, shift, n_levels)
    return present * (present - 1) // 2 - ties - 2 * falls, present


@njit(cache=True, inline="always")
def _gathered(row: NDArray, source: NDArray, chunk: NDArray) -> NDArray:
    """row[source] in the start of `chunk`, without the missing levels."""
    for k in range(len(source)):
        chunk[k] = row[source[k]]
    kept = uint64(0)
    for k in range(len(source)):
        kept += uint64(chunk[k] >= 0)
    if kept < len(source):
        kept = uint64(0)
        for level in chunk[: len(source)]:
            chunk[kept] = level
            kept += uint64(level >= 0)
    return chunk[:kept]


@njit(cache=True)
def _start(shift: int, n_levels: int) -> int:
    """Where the table of the digit at `shift` starts. Those of higher digits lie before it."""
    return ((n_levels >> shift + 3) // ROW + 2 * (24 - shift)) * ROW


@njit(cache=True)
def _clear(table: NDArray, row: NDArray, source: NDArray, shift: int, n_levels: int) -> None:
    """Zero the cache lines that `row[source] >> shift` has touched."""
    width = 64 // table.itemsize
    if n_levels >> shift <= width * len(source):
        table[: (n_levels >> shift | width - 1) + 1] = 0
    else:
        for pair in source:
            store(table, max(row[pair], 0) >> shift & -width, spread(0, load(table, 0)))


@njit(cache=True)
def _tau_a(row: NDArray, source: NDArray, runs: NDArray, model: tuple, scratch: tuple) -> float:
    (total, present), chunk = _rises_minus_falls(row, source, model, scratch), scratch[0]
    # Pairs that the target ties were counted in an arbitrary order: take them out again.
    for run in range(len(runs)):
        own = source[runs[run, 0] : runs[run, 1]]
        if len(own) > SHORT:
            total -= _rises_minus_falls(row, own, model, scratch)[0]
            continue
        values = _gathered(row, own, chunk)
        for b in range(len(values)):
            for a in range(b):
                total -= np.int64(values[b] > values[a]) - np.int64(values[b] < values[a])
    return total / (present * (present - 1) // 2) if present > 1 else np.nan


@njit(cache=True, nogil=True)
def tie_profiles(rises: NDArray, present: NDArray) -> NDArray:
    """(k, 2): each ranked RDM's number of levels, and whether it has few enough ties for bit sets.

    Half of every 64 places must then rise, which also keeps narrow counters from overflowing.
    """
    found = np.zeros((len(rises), 2), np.int64)
    for rdm, n in enumerate(present):
        most = 0
        for start in range(0, n, 64):
            count = 0
            for place in range(uint64(start), uint64(min(start + 64, n))):
                count += rises[rdm, place]
            found[rdm, 0], most = found[rdm, 0] + count, max(most, min(64, n - start) - count)
        found[rdm, 1] = most <= 32 and found[rdm, 0] > TOP
    return found


@njit(cache=True, nogil=True)
def permuted_tau_a(
    first: NDArray,
    second: NDArray,
    runs: NDArray,
    levels: NDArray,
    profiles: NDArray,
    permutations: NDArray,
) -> NDArray:
    """Tau-a of one target with each model under each permutation, (P, M).

    first, second: (n_present,) the stimuli of the target's pairs, in its sort order.
    runs: (n_runs, 2) the start and stop of each run of ties in that order.
    levels: (M, n_pairs) the models' levels, -1 where missing. profiles: their `tie_profiles`.
    """
    n, most = permutations.shape[1], profiles[:, 0].max()
    starts = np.array([(low * (2 * n - low - 3) >> 1) - 1 for low in range(n)], np.int32)
    masks, lines = aligned_zeros(len(_FROM), np.uint64), most // LINE + 1
    for k in range(len(masks)):
        masks[k] = _FROM[k]
    # Only models with many ties need counters for the low digits, which are large.
    counted = (profiles[:, 0] * (1 - profiles[:, 1])).max()
    scratch = (
        np.empty(CHUNK, np.int32),
        aligned_zeros(TOP, np.uint8),
        np.zeros(TOP, np.int32),
        aligned_zeros(_start(0, counted) + counted + lines + ROW, np.int32),
        aligned_zeros(lines + 2 * ROW, np.uint16),
        np.zeros(counted + ROW, np.int32),
        (aligned_zeros(8 * lines, np.uint64), masks, np.empty(len(first), np.int32)),
    )
    source, taus = np.empty(len(first), np.uint32), np.empty((len(permutations), len(levels)))
    for p, permutation in enumerate(permutations):
        for k in range(len(first)):
            a, b = permutation[first[k]], permutation[second[k]]
            source[k] = starts[min(a, b)] + max(a, b)
        for model, row in enumerate(levels):
            profile = profiles[model, 0], profiles[model, 1]
            taus[p, model] = _tau_a(row, source, runs, profile, scratch)
    return taus


@njit(cache=True)
def _count_larger(
    keys: NDArray, rises: NDArray, shift: int, table: NDArray, counts: NDArray
) -> None:
    """One digit's share of: the smaller less the larger keys before each key's run of ties, plus
    the same up to that run's end. Of n keys, that is n less those above it and those above key - 1.
    """
    m, start, low = uint64(len(keys)), uint64(0), uint64(ROW - 1)
    while start < m:
        stop = start + uint64(1)
        prefetch(table, keys[min(start + uint64(AHEAD), m - uint64(1))] >> shift)
        while stop < m and not rises[stop]:
            stop += uint64(1)
        for seen in (start, stop):
            times, own = 2 if stop - start == 1 else 1, 0 if shift else np.int64(seen)
            for k in range(start, stop):
                above = table[uint64(keys[k]) >> shift] + table[uint64(keys[k] - 1) >> shift]
                counts[k] += times * (own - above)
            for k in range(seen, stop):
                key = uint64(keys[k]) >> shift
                store(table, key & ~low, _raised(load(table, key & ~low), key & low))
            if times == 2:
                break
        start = stop


@njit(cache=True, nogil=True)
def _concordances(
    order: NDArray, rises: NDArray, levels: NDArray, room: NDArray, found: NDArray
) -> None:
    m, (keys, counts, up_to, table) = (
        len(order),
        (room[0].view(np.uint32), room[1], room[2], room[3]),
    )
    for k in range(m):
        keys[k] = levels[order[k]] + 1
    most = keys[:m].max()
    for k in range(m if most < m else 0):
        prefetch(up_to, keys[min(k + AHEAD, m - 1)])
        up_to[keys[k]] += 1
    for level in range(most if most < m else 0):
        up_to[level + 1] += up_to[level]
    table = table[-np.int64(table.ctypes.data) % 64 // 4 :]
    for shift in range(0, int(np.log2(most)) + 1, ROW_BITS):
        _count_larger(keys[:m], rises, uint64(shift), table, counts)
        table[: (most >> shift) + ROW + 1] = 0
    for k in range(m):
        prefetch(up_to, keys[min(k + AHEAD, m - 1)] if most < m else 0)
        key = np.int64(keys[k])
        counts[k] -= up_to[key - 1] + up_to[key] - m if most < m else 2 * key - 1 - m
    for k in range(m):
        prefetch(found, order[min(k + AHEAD, m - 1)])
        found[order[k]] = counts[k]


def concordances(order: NDArray, rises: NDArray, levels: NDArray) -> NDArray:
    """(n_pairs,): the pairs that are concordant with each, less those that are discordant.

    order, rises: one RDM's `Ranking`. levels: the other's. Both lack the same pairs.
    """
    # NumPy asks for large pages, which make random access quicker, and Numba does not.
    found, room = np.zeros(len(levels), np.int32), np.zeros((4, len(order) + 4 * ROW), np.int32)
    _concordances(order, rises, levels, room, found)
    return found
