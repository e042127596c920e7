"""Scores and noise ceilings for a batch of RDMs from a stream, such as a searchlight's spheres."""

import numpy as np

from rsaflow.core.errors import InputError, listed
from rsaflow.core.rdms import Floats, RDMs, mean_of_present
from rsaflow.stats.ceiling import LowerBound
from rsaflow.stats.controls import partial_scores
from rsaflow.stats.kendall import TauA
from rsaflow.stats.kernels import lanes
from rsaflow.stats.measure_base import Measure, Prepared
from rsaflow.stats.pairs import stimulus_count


class Scorer:
    """From (n_rdms, n_pairs) to (n_rdms, n_models). An RDM that is all NaN scores NaN.

    With controls (k, n_pairs), the scores are partial correlations.
    """

    def __init__(self, measure: Measure, models: Floats, controls: Floats | None = None) -> None:
        self._measure, self._models, self._controls = measure, measure.prepare(models), controls

    def __call__(self, rdms: Floats) -> Floats:
        gaps = np.isnan(rdms[:, 0])
        gaps[gaps] = np.isnan(rdms[gaps]).all(axis=1)
        found = np.full((len(rdms), len(self._models)), np.nan)
        if gaps.all():
            return found
        sound, measure = rdms[~gaps] if gaps.any() else rdms, self._measure
        if self._controls is None:
            found[~gaps] = measure.scores(Prepared(sound), self._models)
        else:
            found[~gaps] = partial_scores(measure.name, sound, self._models.values, self._controls)
        return found


def beyond(models: RDMs, controls: RDMs, measure: str) -> RDMs:
    """The models that are not themselves controls. Each must have variance of its own."""
    if rows := [row for row, name in enumerate(models.names) if name not in controls.names]:
        models = models.take(rows)
    with_itself = partial_scores(measure, models.values, models.values, controls.values).diagonal()
    if collinear := [models.names[row] for row in np.flatnonzero(np.isnan(with_itself))]:
        raise InputError(
            f"Model {listed(collinear)} is collinear with {listed(controls.names)}: it is a "
            "weighted sum of them, so it has no effect of its own. Leave it out."
        )
    return models


def ceilings(measure: Measure, rdms: Floats) -> Floats:
    """(n_rdms, 2): the lower and upper bound of (n_subjects, n_rdms, n_pairs), as in `ceiling`."""
    n_subjects, n_rdms, n_pairs = rdms.shape
    found, quick = np.full((n_rdms, 2), np.nan), np.zeros(n_rdms, dtype=bool)
    if (
        measure.name in ("tau_a", "rho_a", "pearson")
        and stimulus_count(n_pairs) <= lanes.MOST_STIMULI
    ):
        quick = (np.ptp(rdms, axis=2) > 0).all(axis=0)
    if quick.any():
        own = [Prepared(subject[quick]) for subject in rdms]
        scaled = [each.ranking.centred if measure.ranked else _unit(each.values) for each in own]
        total = np.sum(scaled, axis=0)
        everyone, bounds = Prepared(total), []
        for subject, rows in zip(own, scaled, strict=True):
            bounds.append(
                [_paired(measure, subject, y) for y in (Prepared(total - rows), everyone)]
            )
        found[quick] = np.mean(bounds, axis=0).T
    names, ids = ("",) * n_subjects, ("",) * stimulus_count(n_pairs)
    for row in np.flatnonzero(~quick & np.isfinite(rdms).any(axis=2).all(axis=0)):
        lower = LowerBound(RDMs(rdms[:, row], names, ids), measure.name)
        if len(lower.subjects):
            upper = measure.scores(lower.subjects, mean_of_present(lower.scaled))
            found[row] = lower.observed[:-1].mean(), upper.mean()
    return found


def _unit(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-300)


def _paired(measure: Measure, x: Prepared, y: Prepared) -> Floats:
    """(n_rdms,): each complete RDM of x with the same row of y."""
    n = x.values.shape[1]
    if not measure.ranked:
        return np.einsum("kp,kp->k", _unit(x.values), _unit(y.values))
    if not isinstance(measure, TauA):
        return np.einsum("kp,kp->k", x.ranking.centred, y.ranking.centred) * (12 / (n**3 - n))
    # With each row of y put in the order of its row of x, all rows meet one rising RDM.
    levels = np.take_along_axis(y.ranking.levels, x.ranking.order, axis=1)
    rising, width = Prepared(np.arange(n, dtype=float)[None]).ranking, lanes.PERMUTATIONS
    taus, table = np.empty(len(x)), np.zeros((n, width), np.int16)
    for start in range(0, len(x), width):
        block = levels[start : start + width]
        table[:, : len(block)] = (lanes.LOWEST + 2 * block).T
        found = lanes.tabled_tau_a(table, (rising.order, rising.rises, rising.present), True)
        taus[start : start + width] = found[0, : len(block)]
    for row in np.flatnonzero(~x.ranking.rises.all(axis=1)):
        taus[row] = measure.scores(x.values[row], y.values[row]).item()
    return taus
