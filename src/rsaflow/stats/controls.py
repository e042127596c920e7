"""What a model explains of each subject's RDM beyond other RDMs: partial correlation, regression.

The permutation test relabels the stimuli of what the controls leave of a model, and takes the
controls out again (double semi-partialling; Dekker, Krackhardt and Snijders, 2007). Permuting the
target or the model itself would also break its relation to the controls. What is left of the two
may still vary most on the same stimuli, so the null is widened by as much as the data show of that.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from operator import itemgetter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rsaflow.core.errors import InputError, listed
from rsaflow.core.progress import track
from rsaflow.core.rdms import Floats, RDMs
from rsaflow.stats.design_effects import (
    design_scores,
    permuted_spread,
    refuse_resemblance,
    widening,
    widening_by_stimuli,
)
from rsaflow.stats.draws import Integers
from rsaflow.stats.evidence import Sampling
from rsaflow.stats.measure_base import permuted_products
from rsaflow.stats.measures import measure_named
from rsaflow.stats.pairs import rows_by_missing_pairs
from rsaflow.stats.permutation import Columns, Relatedness, chance_of_keeping, permutation_test
from rsaflow.stats.ranks import tied_ranks
from rsaflow.stats.scoring import over
from rsaflow.stats.significance import Contrasts, benjamini_hochberg
from rsaflow.stats.variance import influence_test

# An RDM that keeps less than this share of its variance is a combination of the controls.
COLLINEAR = 1e-6
# Of the curves through ranks, and the fewest pairs that each of their terms needs.
DEGREE, PAIRS_PER_TERM = 5, 5
# Products of values have long tails, so a sample mostly shows too little of their excess variance.
# This factor on it was chosen in simulations of 24 stimuli.
EXCESS_OF_VALUES = 1.5


def _units(rdms: Floats, pairs: NDArray[np.bool_], ranked: bool) -> Floats:
    """Each row centred and of length 1 on these pairs, and 0 elsewhere or if it is constant."""
    values = np.where(pairs, rdms, np.nan)
    values = np.nan_to_num(tied_ranks(values) if ranked and len(values) else values)
    centred = (values - values.sum(axis=1, keepdims=True) / max(pairs.sum(), 1)) * pairs
    return _normalised(centred, 1e-20 * (values**2).sum(axis=1, keepdims=True))


def _normalised(rows: Floats, least: Floats | float = COLLINEAR) -> Floats:
    squares = (rows**2).sum(axis=1, keepdims=True)
    return np.divide(rows, np.sqrt(squares), out=np.zeros_like(rows), where=squares > least)


def _basis(rows: Floats, pairs: NDArray[np.bool_]) -> Floats:
    """Orthonormal rows that span a constant and these `_units`."""
    constant = pairs / np.sqrt(max(pairs.sum(), 1))
    _, sizes, basis = np.linalg.svd(np.vstack([constant, rows]), full_matrices=False)
    return basis[sizes**2 > COLLINEAR]


def _curves(controls: Floats, explained: Floats, pairs: NDArray[np.bool_]) -> Floats:
    """`_units` whose sums are smooth functions of the controls.

    These are their values, and powers of their ranks. Ranking bends a sum of controls as a whole,
    so the weighted sums that best predict each row of `explained` count as controls too.
    """
    values = _units(controls, pairs, False)
    if len(controls) > 1:
        basis = _basis(values, pairs)
        values = np.vstack([values, _units(explained, pairs, False) @ basis.T @ basis])
    ranks = _units(values, pairs, True) * np.sqrt(pairs.sum())
    powers = (ranks**power for power in range(1, DEGREE + 1))
    terms = _units(np.vstack([values, *powers]), pairs, False)
    basis, expected = _basis(terms, pairs), np.zeros((1, len(pairs)))
    expected[0, pairs] = _expected_ranks(explained[0, pairs], basis[:, pairs])
    return np.vstack([terms, _units(expected, pairs, False)])


def _expected_ranks(model: Floats, basis: Floats) -> Floats:
    """Each pair's mean rank, given what the basis predicts of it and the residuals of all pairs.

    Ranks follow the gaps and clusters among the values, which no polynomial does. A model and a
    target that are both close to a control have the same ones.
    """
    if len(model) < 2:
        return model
    fitted = model @ basis.T @ basis
    levels = np.quantile(fitted, np.linspace(0, 1, 257))
    residuals = np.quantile(model - fitted, (np.arange(16) + 0.5) / 16)
    ranks = np.searchsorted(np.sort(model), levels[:, None] + residuals).mean(axis=1)
    return np.interp(fitted, levels, ranks)


def partial_scores(measure: str, rdms: Floats, models: Floats, controls: Floats) -> Floats:
    """(n_rdms, n_models): partial correlations, of ranks under a rank measure. NaN if undefined.

    Each rests on the pairs that the RDM, the model and all controls have.
    """
    ranked, scores = measure_named(measure).ranked, np.full((len(rdms), len(models)), np.nan)
    for rows in rows_by_missing_pairs(rdms):
        for columns in rows_by_missing_pairs(models):
            pairs = np.isfinite(rdms[rows[0]] + models[columns[0]] + controls.sum(axis=0))
            basis = _basis(_units(controls, pairs, ranked), pairs)
            y, x = (_units(each, pairs, ranked) for each in (rdms[rows], models[columns]))
            x = _normalised(x - x @ basis.T @ basis)
            left = (y**2).sum(axis=1) - ((y @ basis.T) ** 2).sum(axis=1)
            spread = np.sqrt(np.where(left > COLLINEAR, left, np.nan))[:, None]
            scores[np.ix_(rows, columns)] = y @ np.where(x.any(axis=1), x.T, np.nan) / spread
    return scores


@dataclass(frozen=True)
class _Block:
    """Subjects with the same pairs. `x` and `y` are the model and the subjects, of length 1."""

    rows: list[int]
    pairs: NDArray[np.bool_]
    basis: Floats
    x: Floats
    y: Floats

    @cached_property
    def x_left(self) -> Floats:
        return self.x - self.x @ self.basis.T @ self.basis

    @cached_property
    def y_left(self) -> Floats:
        return self.y - self.y @ self.basis.T @ self.basis

    @cached_property
    def directions(self) -> tuple[Floats, Floats]:
        """What is left of the model at length 1, and the sum of the same over the subjects."""
        return _normalised(self.x_left)[0], _normalised(self.y_left).sum(axis=0)

    def evened(self) -> _Block:
        """With what is left of the model at one spread for all values of the controls.

        Ranks spread least at both ends, and permuting would hide that the subjects' do so too.
        """
        spread = np.abs(self.x_left) @ self.basis.T @ self.basis
        if not (typical := spread[0, self.pairs].mean()) > 0:
            return self
        return replace(self, x=self.x_left * typical / spread.clip(typical / 4))

    def estimates(self, weights: bool) -> Iterator[tuple[int, float, Floats]]:
        """Each subject's row, weight or partial correlation, and each pair's influence on that."""
        (x,), (x_left,), u = self.x, self.x_left, self.directions[0]
        for row, y, y_left in zip(self.rows, self.y, self.y_left, strict=True):
            if weights:
                slope = x_left / max(x_left @ x_left, COLLINEAR)
                b = slope @ y
                yield row, b, slope * (y_left - b * x_left) + b / 2 * (x**2 - y**2)
            else:
                (v,) = _normalised(y_left[None])
                yield row, u @ v, u * v - u @ v / 2 * (u**2 + v**2)

    def least_error(self, weights: bool) -> float:
        """Of a single subject's estimate: what it would be if all stimuli had the same noise."""
        u, v = self.directions
        r = u @ v
        scale = np.sqrt((self.y_left**2).sum() / (self.x_left**2).sum()) if weights else 1
        share = max(1 - r**2, 0) / self.pairs.mean()
        return float(scale * permuted_spread(u, v - r * u) * np.sqrt(share))

    def null(self, orders: Integers) -> Floats:
        """(n_permutations,): the sum of the subjects' partial correlations."""
        u, pooled = self.directions
        products = permuted_products(u, np.vstack([pooled, self.basis]), orders)
        kept = (
            1
            if self.pairs.all()
            else permuted_products(u**2, self.pairs[None].astype(float), orders).T
        )
        left = (kept - (products[:, 1:] ** 2).sum(axis=1)).ravel()
        return products[:, 0] / np.sqrt(np.where(left > COLLINEAR, left, np.inf))


class _Controlled:
    """One model (n_pairs,) on a target, beyond controls (k, n_pairs)."""

    def __init__(
        self, target: RDMs, model: Floats, controls: Floats, ranked: bool, curved: bool = False
    ) -> None:
        self.target, self.ranked, self.blocks = target, ranked, []
        self.has_controls = bool(len(controls))
        for rows in rows_by_missing_pairs(target.values):
            pairs = np.isfinite(target.values[rows[0]] + model + controls.sum(axis=0))
            x, y = (_units(each, pairs, ranked) for each in (model[None], target.values[rows]))
            explained = np.array([model, target.values[rows].mean(axis=0)])
            terms = (
                _curves(controls, explained, pairs) if curved else _units(controls, pairs, ranked)
            )
            block = _Block(rows, pairs, _basis(terms, pairs), x, y)
            self.blocks.append(block.evened() if curved else block)
        # The share of the model's variance that the controls leave, for the worst-off subject.
        self.own_share = min(float((block.x_left**2).sum()) for block in self.blocks)
        self.contrast = np.mean([block.directions[0] for block in self.blocks], axis=0)

    @cached_property
    def widening(self) -> Floats:
        """Of the null, for noise that follows the order of trials (see `design_effects`)."""
        if self.target.noise is None:
            return np.ones(1)
        left = self.target.values.copy()
        for block in self.blocks:
            left[block.rows] -= np.nan_to_num(left[block.rows]) @ block.basis.T @ block.basis
        return widening(replace(self.target, values=left), self.contrast[None], "pearson")

    @cached_property
    def stimulus_widening(self) -> float:
        """Of the null, where what is left of the model and of the subjects varies alike."""
        pooled = np.sum([block.directions[1] for block in self.blocks], axis=0)
        present = np.any([block.pairs for block in self.blocks], axis=0).mean()
        factor = widening_by_stimuli(self.contrast, pooled, present) if self.has_controls else 1
        return float(np.sqrt(1 + (factor**2 - 1) * (1 if self.ranked else EXCESS_OF_VALUES)))

    def over_subjects_and_stimuli(self, weights: bool) -> tuple[Floats, Contrasts]:
        """Each subject's estimate, and the t test of their mean."""
        each_block = (block.estimates(weights) for block in self.blocks)
        found = sorted(chain(*each_block), key=itemgetter(0))
        estimates = np.array([estimate for _, estimate, _ in found])
        slopes = [each[None] for *_, each in found]
        test = influence_test(estimates[:, None], slopes)
        if len(self.target) == 1 and test.se[0] > 0:
            # For a lone subject, leaving stimuli out understates the noise as permuting them does.
            # It also gives too small an error wherever the sample lacks its rare large terms.
            wider = np.maximum(self.widening, self.blocks[0].least_error(weights) / test.se)
            test = influence_test(estimates[:, None], slopes, widening=wider)
        return estimates, test

    def permutation(self, signs: Floats, sampling: Sampling) -> Relatedness:
        """A one-sided test for each sign."""

        def null(orders: Integers, columns: Columns) -> Floats:
            total = sum(block.null(orders) for block in self.blocks)
            return np.outer(total, signs[columns]) / len(self.target)

        terms = np.sum([np.prod(block.directions, axis=0) for block in self.blocks], axis=0)
        n, least = len(self.target.stimuli), chance_of_keeping(terms[None])
        # Noise that follows the order of trials raises both factors, and must count once.
        wider = np.maximum(self.widening, self.stimulus_widening)
        return permutation_test(
            null, n, sampling.permutations, sampling.seed, widening=wider, least_p=least
        )


def controlled_tables(
    target: RDMs,
    name: str,
    models: RDMs,
    controls: RDMs | None,
    sampling: Sampling,
    *,
    regression: bool = False,
    ranked: bool,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row per model, and a row per model and subject.

    regression: give standardised weights with two-sided tests; the models then control each other.
        Otherwise give partial correlations with one-sided tests.
    ranked: use ranks. A straight line through those leaves a little of a control that carries all
        of the signal, so each p is then the larger of two: with a line, and with a curve.
    """
    value, rows, subjects = "effect" if regression else "score", [], []
    given = (
        dict(zip(controls.names, over(controls, target.stimuli).values, strict=True))
        if controls
        else {}
    )
    tested = dict(zip(models.names, over(models, target.stimuli).values, strict=True))
    tested = {key: rdm for key, rdm in tested.items() if key not in given} or tested
    for model, rdm in track(list(tested.items()), "Models"):
        others = given | {key: of for key, of in tested.items() if regression and key != model}
        matrix = np.array(list(others.values())).reshape(len(others), len(rdm))
        plain = _Controlled(target, rdm, matrix, ranked)
        _require_own_variance(plain, name, model, list(others))
        refuse_resemblance(
            target, name, [model], *design_scores(target, plain.contrast[None], "pearson")
        )
        versions = [plain]
        if ranked and others:
            curved = _Controlled(target, rdm, matrix, ranked, curved=True)
            ample = all(b.pairs.sum() >= PAIRS_PER_TERM * len(b.basis) for b in curved.blocks)
            versions += [curved] * (ample and curved.own_share > COLLINEAR)
        signs = np.array([1.0, -1.0][: 1 + regression])
        permuted = max((v.permutation(signs, sampling) for v in versions), key=lambda t: t.p.min())
        estimates, tests = zip(
            *(v.over_subjects_and_stimuli(regression) for v in versions), strict=True
        )
        side, test = permuted.p.argmin(), tests[0]
        rows.append(
            {"target": name, "model": model, value: test.estimate[0], "se": test.se[0]}
            | {"p": min(1, len(signs) * permuted.p[side])}
            | {key: column[0] for key, column in test.interval_columns().items()}
            | {"p_population": max((t.p if regression else t.p_above)[0] for t in tests)}
            | {"vif": 1 / plain.own_share, "pairs": min(b.pairs.sum() for b in plain.blocks)}
            | {"permutations": permuted.permutations[side], "p_method": permuted.method[side]}
            | {"curved": len(versions) > 1}
            | {"stimulus_widening": max(v.stimulus_widening for v in versions)}
        )
        columns = {"target": name, "model": model, "subject": target.names, value: estimates[0]}
        subjects.append(pd.DataFrame(columns))
    table = pd.DataFrame(rows)
    for p in ("p", "p_population"):
        table.insert(list(table).index(p) + 1, f"q{p[1:]}", benjamini_hochberg(table[p]))
    return table.assign(
        generalises_over="subjects and stimuli" if len(target) > 1 else "stimuli",
        p_generalises_over="this sample only",
        controls=", ".join(given),
        scale="ranks" if ranked else "values",
        subjects=len(target),
        stimuli=len(target.stimuli),
    ), pd.concat(subjects)


def _require_own_variance(found: _Controlled, target: str, model: str, others: list[str]) -> None:
    for block in found.blocks:
        who = f"subject {listed(found.target.names[row] for row in block.rows)} of {target!r}"
        if block.pairs.sum() < len(block.basis) + 2:
            raise InputError(
                f"Model {model!r}, {listed(others)} and {who} have {block.pairs.sum()} pairs of "
                "stimuli in common, which is too few. Name fewer models and controls."
            )
        if not block.x.any():
            raise InputError(f"Model {model!r} is constant on the pairs of {who}. Leave it out.")
        if not _normalised(block.y_left).any(axis=1).all():
            raise InputError(f"{listed(others)} explain all of {who}, so nothing is left to test.")
    if found.own_share <= COLLINEAR:
        raise InputError(
            f"Model {model!r} is collinear with {listed(others)}: it is a weighted sum of them, so "
            "it has no effect of its own. Leave it out, or one of the others."
        )
