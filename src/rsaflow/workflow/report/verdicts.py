"""Decides each claim from the study's tables."""

from typing import Any, get_args

import numpy as np
import pandas as pd

from rsaflow.core.errors import InputError, Problems, suggestion
from rsaflow.core.settings import Basis
from rsaflow.io.results import NAME_COLUMNS
from rsaflow.workflow.report.claims_file import Claim, Value, Variant, compute

VERDICTS = ["reproduced", "differs", "inconclusive", "not testable"]
Tables = dict[str, pd.DataFrame]


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    if name not in table:
        raise InputError(f"it has no column {name!r}. {suggestion(name, table.columns)}")
    return table[name]


def _holds(table: pd.DataFrame, name: str, wanted: list[Any]) -> pd.Series:
    cells = _column(table, name)
    if name in NAME_COLUMNS:
        # A misspelt name would otherwise narrow the claim without a word.
        known = set(table.filter(NAME_COLUMNS).stack().dropna())
        for value in map(str, wanted):
            if value not in known:
                raise InputError(f"no row has {name} {value!r}. {suggestion(value, sorted(known))}")
    return cells.isin(wanted) | cells.astype(str).isin([str(value) for value in wanted])


def _read(value: Value, table: pd.DataFrame) -> float:
    kept = pd.Series(True, index=table.index)
    for name, wanted in value.where.items():
        kept &= _holds(table, name, wanted)
    for name, unwanted in value.exclude.items():
        kept &= ~_holds(table, name, unwanted)
    if value.reduce == "count" or value.column is None:
        return np.float64(kept.sum())
    cells = _column(table, value.column)[kept].astype(float)
    if cells.empty and {"model_a", "model_b"} <= value.where.keys():
        raise InputError(
            "no row matches. Each pair has one row, whose `model_a` is the model that the set "
            "lists first: swap the two names and the sign in the rule, or change `where`."
        )
    if cells.empty or (value.reduce is None and cells.nunique(dropna=False) > 1):
        raise InputError(f"{len(cells)} rows match. Change `where`, or add `reduce`.")
    if cells.isna().any():
        raise InputError(f"its column {value.column!r} is empty in a matching row.")
    return np.float64(cells.agg(value.reduce or "max"))


def _verdict(claim: Claim, values: dict[str, float]) -> str:
    if claim.not_testable is not None:
        return "not testable"
    if compute(claim.passes_if, values):
        return "reproduced" if compute(claim.control or "1", values) else "inconclusive"
    return "differs" if compute(claim.differs_if or "1", values) else "inconclusive"


def _rule(claim: Claim) -> str:
    if claim.not_testable is not None:
        return claim.not_testable
    further = {"control:": claim.control, "differs only if": claim.differs_if}
    return "; ".join([claim.passes_if, *(f"{k} {rule}" for k, rule in further.items() if rule)])


def _outcome(claim: Claim, variant: Variant | None, tables: Tables) -> dict[str, str]:
    values = {}
    for name, value in claim.values_under(variant).items():
        try:
            values[name] = _read(value, tables[value.table])
        except InputError as error:
            under = f", variant {variant.name!r}" if variant else ""
            place = f"Claim {claim.claim!r}{under}, value {name!r}, table {value.table!r}"
            raise InputError(f"{place}: {error}") from None
    listing = ", ".join(f"{name} = {number:.4g}" for name, number in values.items())
    plain = f"{values['ours']:.3g}" if list(values) == ["ours"] else listing
    ours = claim.show.format_map(values) if claim.show else plain
    return {"ours": ours, "verdict": _verdict(claim, values), "values": listing}


def _outcomes(claims: list[Claim], tables: Tables) -> list[list[dict[str, str]]]:
    """Each claim's own, and then its variants'. Every claim that cannot be read is reported."""
    outcomes, problems = [], Problems()
    for claim in claims:
        with problems.collected():
            outcomes.append([_outcome(claim, v, tables) for v in (None, *claim.variants)])
    problems.raise_any()
    return outcomes


def judge(claims: list[Claim], tables: Tables) -> pd.DataFrame:
    """A row per claim."""
    rows = []
    for claim, (own, *others) in zip(claims, _outcomes(claims, tables), strict=True):
        robust = "yes" if all(other["verdict"] == own["verdict"] for other in others) else "no"
        rows.append(
            {"claim": claim.claim, "published": str(claim.published), "ours": own["ours"]}
            | {"basis": claim.basis, "verdict": own["verdict"], "rule": _rule(claim)}
            | {"values": own["values"], "robust": robust if others else ""}
        )
    return pd.DataFrame(rows)


def judge_variants(claims: list[Claim], tables: Tables) -> pd.DataFrame:
    """A row per variant. `row` counts the claims from 1."""
    rows = [
        {"row": row + 1, "claim": claim.claim, "variant": variant.name}
        | {"after_results": variant.after_results, **outcome}
        for row, (claim, outcomes) in enumerate(zip(claims, _outcomes(claims, tables), strict=True))
        for variant, outcome in zip(claim.variants, outcomes[1:], strict=True)
    ]
    columns = ["row", "claim", "variant", "after_results", "ours", "verdict", "values"]
    return pd.DataFrame(rows, columns=columns)


def tally(claims: pd.DataFrame) -> pd.DataFrame:
    """The verdicts on the paper's claims for each basis, and how many some variant changes."""
    published = claims[claims["published"].fillna("") != ""]
    rows = [
        {"basis": basis, **{verdict: sum(own["verdict"] == verdict) for verdict in VERDICTS}}
        | {"not robust": sum(own["robust"] == "no")}
        for basis in get_args(Basis)
        if len(own := published[published["basis"] == basis])
    ]
    return pd.DataFrame(rows)
