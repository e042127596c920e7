"""What models explain beyond controls, or beyond each other."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pydantic import Field

from rsaflow.core.account import Account, counted, in_words
from rsaflow.core.deferred import deferred
from rsaflow.core.errors import InputError
from rsaflow.core.settings import Names
from rsaflow.kinds.map_sets import MapSet, of_analysis
from rsaflow.kinds.subject_analysis import SubjectAnalysis, by_region
from rsaflow.kinds.time_source import curves, curves_figure, tested
from rsaflow.study.calls import Call
from rsaflow.study.circularity import target_for

with deferred():
    from rsaflow.stats.controls import controlled_tables
    from rsaflow.stats.scoring import measured
    from rsaflow.timeseries.account import of_tests
    from rsaflow.timeseries.scoring import analysis_tables

if TYPE_CHECKING:
    import pandas as pd

    from rsaflow.core.rdms import RDMs
    from rsaflow.stats.evidence import Sampling
    from rsaflow.study.study import Study

DEKKER = (
    "Dekker D, Krackhardt D, Snijders TAB (2007). Sensitivity of MRQAP tests to collinearity and "
    "autocorrelation conditions. Psychometrika 72: 563-581."
)
# A variance inflation above this is the usual sign of collinearity.
MOST_INFLATION = 10


class _Controlled(SubjectAnalysis):
    target: str
    """The target to explain. An atlas stands for each of its regions."""
    controls: Names = []
    """Models to take out, which are not tested themselves."""

    def is_ranked(self, study: Study) -> bool:
        raise NotImplementedError

    def needs(self, study: Study) -> dict[str, Any]:
        cases = {}
        for name in study.regions_of(self.target):
            for reference in self.models:
                if study.model_entry(reference).fitted_to(name) == name:
                    raise InputError(
                        f"Model {reference!r} is fitted to {name!r}, and this test would not "
                        "allow for that. Name its components, or use `variance_partition`."
                    )
            target = target_for(study, name, [*self.models, *self.controls])
            cases[name] = [
                Call(measured, {"target": target, "name": name}),
                study.models(self.models, name),
                study.models(self.controls, name) if self.controls else None,
            ]
        return {"cases": cases, "sampling": self.sampling(study), "ranked": self.is_ranked(study)}

    def run(
        self, *, cases: dict[str, tuple[RDMs, RDMs, RDMs | None]], sampling: Sampling, ranked: bool
    ) -> dict[str, Any]:
        options = {"regression": self.kind == "regression", "ranked": ranked}
        return by_region(
            controlled_tables(target, name, models, controls, sampling, **options)
            for name, (target, models, controls) in cases.items()
        )

    def methods_after(self, first: str, table: pd.DataFrame, sides: str) -> Account:
        row = table.iloc[0]
        sentences = [
            first,
            f"For the {sides} p, the stimuli of what the other RDMs leave of a model were "
            f"permuted up to {table['permutations'].max():,} times (double semi-partialling; "
            "Dekker et al., 2007).",
            "The permutation distribution was widened wherever the products of the two residuals "
            "varied more over stimuli than it did." * bool(table["stimulus_widening"].max() > 1),
            f"Standard errors and p_population come from a t test over {row['generalises_over']}.",
            "Each p is the larger of two, with the other RDMs taken out along a line and along a "
            "curve (a polynomial of the fifth degree, and the model's expected rank)."
            * bool(table["curved"].any()),
            f"The false discovery rate was controlled over {len(table)} tests." * (len(table) > 1),
        ]
        others = in_words([*["the other models"] * (self.kind == "regression"), *self.controls])
        claim = f"Models that are related to {self.target} beyond {others}"
        close = table[table["vif"] > MOST_INFLATION].drop_duplicates("model")
        names = [f"{row.model} ({1 - 1 / row.vif:.1%})" for row in close.itertuples()]
        finding = (
            f"The other RDMs are nearly collinear with {in_words(names)}: they explain that much "
            "of its variance. Its result rests on the little that is left, and is uncertain."
        )
        return Account(
            " ".join(filter(None, sentences)),
            [DEKKER],
            findings=[finding] * bool(names),
            answer=self.answer(table, self.row_names(table), claim),
        )


class Partial(_Controlled):
    """Each model's partial correlation with each subject's RDM, given the `controls`: of ranks
    under a rank measure, and otherwise of the values. The table `subjects` has each subject's."""

    controls: Names = Field(min_length=1)
    """Models to take out of both the target and each model."""

    def is_ranked(self, study: Study) -> bool:
        return self.settings(study).measure in ("tau_a", "rho_a")

    def _maps(self, study: Study) -> MapSet | None:
        """On a searchlight, the maps have jobs of their own, whose tables this one passes on."""
        is_searchlight = self.target in study.targets_of(None, "spheres")
        return of_analysis(study, study.name_of(self)) if is_searchlight else None

    def _is_timed(self, study: Study) -> bool:
        return self.target in study.targets_of(None, "times")

    def needs(self, study: Study) -> dict[str, Any]:
        if self._is_timed(study):
            found = curves(study, self.target, self.settings(study), self.models, self.controls)
            return {"tables": Call(analysis_tables, {"curves": found})}
        if not (maps := self._maps(study)):
            return super().needs(study)
        tables = {"table.tsv": maps.table("clusters"), "subjects.tsv": maps.table("searchlight")}
        return {"tables": tables, "stimuli": study.stimuli()}

    def run(self, *, tables: dict[str, Any] | None = None, **needs: Any) -> dict[str, Any]:
        return tables or super().run(**needs)

    def figures(self, study: Study, name: str) -> dict[str, dict[str, Any]]:
        if self._is_timed(study):
            return curves_figure(name, self.caption(), self.on_request)
        maps = self._maps(study)
        return {f"maps_{name}"[:80]: maps.figure()} if maps else super().figures(study, name)

    def methods_needs(self, study: Study, name: str) -> dict[str, Any]:
        told = {"told": maps.account()} if (maps := self._maps(study)) else {}
        if self._is_timed(study):
            scale = "Spearman" if self.is_ranked(study) else "Pearson"
            lead = (
                f"At each time, each model's partial {scale} correlation with {self.target} was "
                f"computed in each subject, controlling for {in_words(self.controls)}."
            )
            told = {
                "told": Call(of_tests, {"lead": lead, **tested(study, name, self.settings(study))})
            }
        return super().methods_needs(study, name) | told

    def methods(self, *, table: pd.DataFrame, told: Account | None = None) -> Account:
        if told:
            return told
        row = table.iloc[0]
        first = (
            f"For {counted(table['model'].nunique(), 'model')}, the partial "
            f"{'Spearman' if row['scale'] == 'ranks' else 'Pearson'} correlation with "
            f"{self.target} was computed in {self.who(table)}, controlling for {row['controls']}."
        )
        return self.methods_after(first, table, "one-sided")

    def caption(self) -> str:
        return f"What the models explain of {self.target} beyond {in_words(self.controls)}."


class Regression(_Controlled):
    """Regresses each subject's RDM on all models at once. `effect` is a model's mean weight, with
    every RDM scaled to a standard deviation of 1. The table `subjects` has each subject's."""

    ranks: bool = False
    """Regress ranks on ranks."""

    def is_ranked(self, study: Study) -> bool:
        return self.ranks

    def methods(self, *, table: pd.DataFrame) -> Account:
        predictors = [*table["model"].unique(), *self.controls]
        first = (
            f"The z-scored {table['scale'].iloc[0]} of the RDM of {self.target} were regressed on "
            f"those of {in_words(predictors)}, by least squares in {self.who(table)}."
        )
        return self.methods_after(first, table, "two-sided")

    def caption(self) -> str:
        return f"Each model's weight in a regression of {self.target} on all of them."
