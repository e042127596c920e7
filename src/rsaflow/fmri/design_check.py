"""Tests before the run whether a design without repeats resembles a model. It reads no voxel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rsaflow.core.account import counted
from rsaflow.core.rdms import RDMs, square
from rsaflow.fmri.least_squares import Solver
from rsaflow.fmri.region import design_rdm, plan_runs
from rsaflow.fmri.sessions import at
from rsaflow.fmri.settings import RegionSettings
from rsaflow.fmri.sources import Source
from rsaflow.stats.design_effects import design_scores, refuse_resemblance
from rsaflow.stats.scoring import FEWEST_STIMULI, Flags, over

# The run corrects for all of a set's models. Where some have yet to be computed, assuming this
# many keeps the check from refusing what the run would accept.
MOST_MODELS = 1000


class ModelsAtHand(NamedTuple):
    """Those of a set that need no job. chosen: its stimuli. complete: it has no others."""

    models: RDMs
    measure: str
    chosen: Flags
    complete: bool


def check_design(
    *,
    name: str,
    sessions: Sequence[Source],
    settings: RegionSettings,
    stimuli: pd.DataFrame,
    sets: Sequence[ModelsAtHand],
) -> str:
    """The line for `check`, or the refusal that the run would end with."""
    ids, biases = list(stimuli.index), []
    for source in sessions:
        plan = plan_runs(source.session, source.outline(ids).shown, settings, ids)
        if plan.distance == "crossnobis":
            return "stimuli repeat across runs, so their order biases no score"
        designs = source.designs(ids)
        with at(source.session.place(plan.pattern_runs)):
            solver = Solver([designs[run] for run in plan.pattern_runs], ids)
        biases.append(design_rdm(solver, plan, settings))
    subjects, bias = tuple(source.session.subject for source in sessions), np.array(biases)
    design = RDMs(bias, subjects, sets[0].models.stimuli, bias=bias).mean_by_name()
    shown = np.isfinite(square(design.mean(), np.nan)).any(axis=1)
    for models, measure, chosen, complete in sets:
        if len(kept := np.array(design.stimuli)[shown & chosen].tolist()) >= FEWEST_STIMULI:
            target = over(design, kept)
            scores, p = design_scores(target, over(models, kept).values, measure)
            p *= 1 if complete else max(1, MOST_MODELS / len(p))
            refuse_resemblance(target, name, models.names, scores, p)
    tested = counted(len({model for each in sets for model in each.models.names}), "model")
    rest = "" if all(each.complete for each in sets) else "; the run will test all, more strictly"
    return f"compared with {tested}, and resembles none{rest}"
