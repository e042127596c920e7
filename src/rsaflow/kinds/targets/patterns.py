"""A target given as response patterns."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from rsaflow.core.account import spanned
from rsaflow.core.distances import Distance, distances
from rsaflow.core.errors import InputError
from rsaflow.core.noise import Noise, best_noise
from rsaflow.core.patterns import Patterns, Recorded
from rsaflow.core.rdms import Floats, RDMs
from rsaflow.core.settings import Names
from rsaflow.io.grids import Grid
from rsaflow.io.headings import BOOKKEEPING, REPEAT, TRIAL_FACTS
from rsaflow.io.matrices import as_patterns, read_repeats, read_sessions, read_trials
from rsaflow.io.paths import Files
from rsaflow.io.rdm_files import require_variation
from rsaflow.io.subjects import read_sittings, read_subjects, require_placeholders
from rsaflow.kinds.rdm_source import methods_of_sessions, name_in
from rsaflow.study.calls import Call
from rsaflow.study.exclusion import reading
from rsaflow.study.kinds import Target
from rsaflow.study.sources import ReadsMatrices
from rsaflow.study.study import Study
from rsaflow.study.summaries import target_summary

T = TypeVar("T")
_AXES = ("channel stimulus", "channel repeat stimulus")


class _Facts(NamedTuple):
    """What the check and the methods say of a session. repeats: the most of any stimulus."""

    channels: int
    repeats: int
    has_runs: bool
    noise: Noise


class PatternsTarget(Target, ReadsMatrices):
    """Responses as stimuli by channels (voxels, units, sensors), a file per subject and session."""

    has_patterns: ClassVar[bool] = True

    files: str
    """A path, which may hold `{subject}` and `{session}`. A table may have them as columns, and
    several rows for a stimulus if a column `run` or `trial` tells them apart."""
    distance: Distance = "correlation"
    """`correlation` is 1 - Pearson's r across channels. `crossnobis` needs repeats, and
    multiplies those of different runs or, without a column `run`, different repeats."""
    noise: Noise | None = None
    """How `crossnobis` weighs the channels. By default, by their noise covariance if there are
    enough repeats to estimate it, and otherwise by their spread."""
    axes: list[Literal["stimulus", "channel", "repeat"]] | None = None
    """An array's axes in order, if they are not stimuli and channels. NaN pads missing repeats."""
    trials: str | None = None
    """For an array of (trials, channels): a table with a row for each trial, and the columns
    `stimulus` and perhaps `run`. It may hold the placeholders of `files`."""
    subjects: Names | None = Field(default=None, min_length=1)
    """The subjects to keep. By default all."""
    subset: bool = False
    """The files may lack some of the table's stimuli, whose pairs then count as missing."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.axes and " ".join(sorted(self.axes)) not in _AXES:
            raise ValueError("`axes` names `stimulus`, `channel` and perhaps `repeat`, once each")
        if self.axes and self.trials:
            raise ValueError("Give `axes` or `trials`, but not both")
        if self.noise not in (None, "none") and self.distance != "crossnobis":
            raise ValueError("`noise` applies only to `distance: crossnobis`")
        return self

    def needs(self, study: Study) -> dict[str, Any]:
        files = study.files(self.files, of_subjects=True)
        trials = study.files(self.trials) if self.trials else None
        require_placeholders(files, ("subject", "session"))
        if trials:
            require_placeholders(trials, files.placeholders)
        kept = (study.cut_to or study).stimuli(self.ids)
        name = name_in(study.spec.targets, self)
        stimuli = {"stimuli": study.stimuli(self.ids), "kept": kept}
        return {"files": files, **stimuli, "name": name, "trials": trials}

    def _grids(
        self, files: Files, stimuli: pd.DataFrame, trials: Files | None, path: Path, apart: bool
    ) -> Iterable[tuple[str, str, Grid]]:
        ids = tuple(stimuli.index)
        if self.axes:
            return [("", "", read_repeats(path, ids, self.variable, self.axes, apart=apart))]
        if trials:
            fields = next(fields for fields, match in files.matches() if match == path)
            _, table = trials.fill(**fields).matches()[0]
            return [("", "", read_trials(path, ids, self.variable, table))]
        layout = self.layout([BOOKKEEPING, REPEAT, TRIAL_FACTS], stimuli.columns)
        return read_sessions(path, ids, self.variable, layout)

    def _sittings(
        self,
        use: Callable[[Patterns, str], T],
        path: Path,
        *,
        apart: bool,
        files: Files,
        stimuli: pd.DataFrame,
        name: str = "",
        trials: Files | None = None,
        kept: pd.DataFrame | None = None,
    ) -> Iterator[tuple[str, str, Callable[[], T]]]:
        """use: what to make of a session's patterns, given a description for messages."""
        ids = tuple(stimuli.index)
        without = () if kept is None else tuple(stimuli.index.difference(kept.index))

        def used(grid: Grid, place: str) -> T:
            return use(as_patterns(grid, ids, place, subset=self.subset, without=without), place)

        for subject, session, grid in self._grids(files, stimuli, trials, path, apart):
            place = f"Target {name!r}{f', subject {subject!r}' * bool(subject)} ({path})"
            yield subject, session, partial(used, grid, place)

    def _read(self, **needs: Any) -> tuple[RDMs, list[_Facts]]:
        facts: list[_Facts] = []

        def rdm(patterns: Patterns, place: str) -> Floats:
            has_runs, repeats = patterns.n_runs > 1, np.bincount(patterns.stimulus).max()
            if crossed and repeats < 2:
                raise InputError(f"{place} has no repeats of a stimulus, which crossnobis needs.")
            if crossed and not has_runs:
                patterns = patterns.repeats_as_runs()
            noise = (self.noise or best_noise(patterns)) if crossed else "none"
            facts.append(_Facts(patterns.values.shape[1], repeats, has_runs, noise))
            try:
                (values,) = distances(patterns, self.distance, noise)
            except InputError as error:
                raise InputError(f"{place}: {error}") from None
            require_variation(values, f"{place}: the RDM")
            return values

        crossed, ids = self.distance == "crossnobis", tuple(needs["stimuli"].index)
        sittings = partial(self._sittings, rdm, apart=crossed, **needs)
        return read_subjects(needs["files"], ids, self.subjects, sittings), facts

    def run(self, **needs: Any) -> RDMs:
        return self._read(**needs)[0]

    def recorded(self, study: Study, name: str) -> Call:
        return reading(study, lambda seen: Call(self.read_patterns, self.needs(seen)))

    def read_patterns(self, **needs: Any) -> list[Recorded]:
        sittings = partial(self._sittings, lambda found, _: found, apart=True, **needs)
        found, _ = read_sittings(needs["files"], self.subjects, sittings)
        return [Recorded(*each) for each in found]

    def inspect(self, **needs: Any) -> str:
        rdms, facts = self._read(**needs)
        most = max(each.repeats for each in facts)
        channels = spanned([each.channels for each in facts], "channel")
        return f"{target_summary(rdms)}; {channels}" + f"; up to {most} repeats" * bool(most > 1)

    def methods_needs(self, study: Study, name: str) -> dict[str, Any]:
        return self.needs(study)

    def methods(self, **needs: Any) -> str:
        rdms, facts = self._read(**needs)
        channels, repeats, has_runs, noises = zip(*facts, strict=True)
        parts = "runs" if all(has_runs) else "runs or repeats" if any(has_runs) else "repeats"
        measure = {
            "correlation": "1 − Pearson's r",
            "euclidean": "the Euclidean distance",
            "crossnobis": f"the crossnobis distance, cross-validated over {parts},",
        }[self.distance]
        weights = {
            "shrinkage": "their noise covariance, with shrinkage",
            "diagonal": "their noise variance",
            "spread": "their variance over the stimuli",
        }
        weighed = " or ".join(text for noise, text in weights.items() if noise in noises)
        averaged = max(repeats) > 1 and self.distance != "crossnobis"
        return (
            "Each stimulus's responses were averaged over its repeats. " * bool(averaged)
            + f"Dissimilarity was {measure} between response patterns of "
            + f"{spanned(channels, 'channel')}."
            + f" The channels were normalised by {weighed}." * bool(weighed)
            + methods_of_sessions(rdms)
        )
