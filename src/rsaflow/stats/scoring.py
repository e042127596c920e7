"""Scores of RDMs on one target: what all scorers share, and those of fixed models."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from rsaflow.core.errors import InputError, listed
from rsaflow.core.rdms import Floats, RDMs, mean_of_present, square
from rsaflow.stats import design_effects
from rsaflow.stats.draws import Integers, resample_counts
from rsaflow.stats.measure_base import Measure, Prepared, permuted_products
from rsaflow.stats.measures import measure_named
from rsaflow.stats.permutation import Columns, chance_of_keeping
from rsaflow.stats.ranks import is_constant
from rsaflow.stats.significance import benjamini_hochberg, resampling_p

FEWEST_STIMULI = 3
# With more stimuli than this, first-order shortcuts agree with the full computation.
MOST_EXACT = 256
Flags = NDArray[np.bool_]


def over(rdms: RDMs, stimuli: Sequence[str]) -> RDMs:
    return rdms if rdms.stimuli == tuple(stimuli) else rdms.subset(stimuli)


def measured(target: RDMs, name: str, chosen: Flags | None = None) -> RDMs:
    """The target over those of the `chosen` stimuli that it has data for.

    Stimuli without data must not be permuted or resampled with the others.
    """
    present = np.isfinite(square(target.mean(), diagonal=np.nan))
    kept = present.any(axis=1) if chosen is None else chosen & present[:, chosen].any(axis=1)
    among = "" if chosen is None else " among the set's `stimuli`"
    if kept.sum() < FEWEST_STIMULI:
        raise InputError(
            f"Target {name!r} has data for {kept.sum()} stimuli{among}. Comparing RDMs takes at "
            f"least {FEWEST_STIMULI}."
        )
    target = over(target, [target.stimuli[index] for index in np.flatnonzero(kept)])
    if flat := [target.names[row] for row in np.flatnonzero(is_constant(target.values))]:
        raise InputError(
            f"Target {name!r}: the RDM of subject {listed(flat)} is constant or empty{among}, so "
            "no model can correlate with it. Check that subject's data, or leave it out."
        )
    return target


class Scorer(ABC):
    """Scores k named RDMs on one target: a row for each subject, and one for their mean RDM."""

    target: RDMs
    measure: str

    @property
    def n_stimuli(self) -> int:
        return len(self.target.stimuli)

    @property
    def metric(self) -> Measure:
        return measure_named(self.measure)

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]: ...

    @abstractmethod
    def scores(self, counts: Integers | None = None) -> Floats:
        """(n_subjects + 1, k), or with a first axis for resamples that hold these stimuli."""

    @abstractmethod
    def influences(self, row: int) -> NDArray[np.float32]:
        """(k, n_pairs): see `Measure.influences`."""

    @abstractmethod
    def covered(self) -> Flags:
        """(k, n_pairs): the pairs that can enter each score."""

    @abstractmethod
    def on(self, target: RDMs, columns: Sequence[int]) -> Scorer:
        """These of its RDMs on another target."""

    @cached_property
    def observed(self) -> Floats:
        return self.scores()

    def left_out(self) -> Floats:
        """(n_stimuli, n_subjects + 1, k): the scores without each stimulus in turn."""
        return self.scores(1 - np.eye(self.n_stimuli, dtype=np.int64))

    @property
    def by_subject(self) -> Floats:
        """`observed`, with the same mean, plus what each subject does to the others' scores."""
        return self.observed

    def curvature(self, left_out: Floats) -> Floats:
        """(k,): the score that the error of one fitted weight costs, given `left_out`'s result."""
        return np.zeros(len(self.names))


class Models(Scorer):
    """A scorer of models, which can also be tested by permutation."""

    refitted: ClassVar[bool] = False

    @property
    @abstractmethod
    def rdms(self) -> Floats:
        """(k, n_pairs): the models as they meet the subjects' mean RDM."""

    @property
    @abstractmethod
    def widening(self) -> Floats:
        """(k,): see `design_effects.widening`."""

    @property
    @abstractmethod
    def design_scores(self) -> Floats:
        """(2, k): see `design_effects.design_scores`."""

    @abstractmethod
    def null(self, orders: Integers, columns: Columns) -> Floats:
        """(n_permutations, n_columns): the mean score over subjects."""

    def quick_null(self, orders: Integers, columns: Columns) -> Floats:
        """With many stimuli, a statistic that is cheaper than the score and as good as equal."""
        return self.null(orders, columns)

    @cached_property
    def _subjects(self) -> Prepared:
        return self.metric.prepare(self.target.values, "targets")

    @cached_property
    def _mean(self) -> Prepared:
        return self._subjects if len(self.target) == 1 else Prepared(self.target.mean()[None])

    @cached_property
    def _direction(self) -> Floats:
        """The subjects' mean vector, whose product with a model's is its linear score."""
        return self.metric.vectors(self._subjects, whitened=True).mean(axis=0)

    def least_p(self) -> Floats:
        """(k,): how small the p of each model can be, given the stimuli that carry its score."""
        terms = (self.metric.vectors(rdm, whitened=True) * self._direction for rdm in self.rdms)
        return np.concatenate([chance_of_keeping(each) for each in terms])

    def covered(self) -> Flags:
        return np.isfinite(self.rdms)

    def pairs(self) -> Integers:
        """(n_subjects + 1, k): the number of pairs behind each observed score."""
        present, rows = self.covered(), map(np.isfinite, [*self.target.values, *self._mean.values])
        return np.array([[np.count_nonzero(row & model) for model in present] for row in rows])


@dataclass(frozen=True)
class Fixed(Models):
    """Scores RDMs that do not depend on the target's data. A constant one scores NaN."""

    target: RDMs
    models: RDMs
    measure: str

    @property
    def names(self) -> tuple[str, ...]:
        return self.models.names

    @cached_property
    def rdms(self) -> Floats:
        return over(self.models, self.target.stimuli).values

    @cached_property
    def widening(self) -> Floats:
        return design_effects.widening(self.target, self.rdms, self.measure)

    @cached_property
    def design_scores(self) -> Floats:
        return design_effects.design_scores(self.target, self.rdms, self.measure)

    @cached_property
    def _models(self) -> Prepared:
        return self.metric.prepare(self.rdms, "models")

    def _chosen(self, columns: Columns) -> Prepared:
        return self._models if isinstance(columns, slice) else Prepared(self.rdms[columns])

    def on(self, target: RDMs, columns: Sequence[int]) -> Fixed:
        return Fixed(target, self.models.take(columns), self.measure)

    def scores(self, counts: Integers | None = None) -> Floats:
        found = [
            self.metric.scores(rows, self._models)
            if counts is None
            else self.metric.resampled(rows, self._models, counts)
            for rows in (self._subjects, self._mean)[: len(self.target)]
        ]
        measured = np.isfinite(self._mean.values[0])
        flat = is_constant(self.rdms if measured.all() else self.rdms[:, measured])
        return np.where(flat, np.nan, np.concatenate([found[0], found[-1]], axis=-2))

    def influences(self, row: int) -> NDArray[np.float32]:
        if row == len(self.target):
            return self.metric.influences(self._mean, self._models)
        return self.metric.influences(self._subjects, self._models, row)

    def null(self, orders: Integers, columns: Columns) -> Floats:
        return self.metric.permuted(self._subjects, self._chosen(columns), orders)

    def quick_null(self, orders: Integers, columns: Columns) -> Floats:
        if self.n_stimuli <= MOST_EXACT:
            return self.null(orders, columns)
        return permuted_products(
            self._direction, self.metric.vectors(self._chosen(columns)), orders
        )


def positive_scores(
    target: Floats, models: RDMs, measure: str, bootstraps: int, seed: int
) -> dict[str, Floats]:
    """Each model's mean score with the target's (n_subjects, n_pairs), tested by a bootstrap.

    `p` is the share of stimulus resamples without a positive score; `q` corrects it over models.
    """
    scorer, counts = measure_named(measure), resample_counts(len(models.stimuli), bootstraps, seed)
    by_subject = scorer.resampled(target, models.values, counts).swapaxes(0, 1)
    # A model that is constant in a resample explains nothing there.
    resampled = np.nan_to_num(mean_of_present(by_subject))
    p = resampling_p((resampled <= 0).sum(axis=0), bootstraps)
    return {
        "score": mean_of_present(scorer.scores(target, models.values)),
        "se": resampled.std(axis=0, ddof=1),
        "p": p,
        "q": benjamini_hochberg(p),
        "pairs": np.isfinite(models.values + mean_of_present(target)).sum(axis=1),
    }
