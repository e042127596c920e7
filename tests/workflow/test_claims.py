import pandas as pd
import pytest
from drawn import drawn, marked, texts
from hypothesis import given
from hypothesis import strategies as st

from rsaflow.core.errors import InputError
from rsaflow.plotting.claims import claim_variants
from rsaflow.workflow.report.claims_file import compute, read_claims
from rsaflow.workflow.report.publishing import as_spreadsheet
from rsaflow.workflow.report.verdicts import judge, judge_variants, tally

FIT = pd.DataFrame({"model": ["a", "007", "c"], "score": [0.1, 0.3, 0.2], "size": [4, 8, 8]})


def verdicts(tmp_path, rule, value="{table: fit, where: {model: 007}, column: score}"):
    path = tmp_path / "claims.yaml"
    path.write_text(
        f"- {{claim: x, published: 0.25, basis: stand-in, values: {{ours: {value}}}, {rule}}}"
    )
    return judge(read_claims(path), {"fit": FIT}).iloc[0]


def test_a_pair_in_the_other_order_gets_the_remedy(tmp_path):
    value = "{table: pairs, where: {model_a: b, model_b: a}, column: difference}"
    (path := tmp_path / "claims.yaml").write_text(
        f"- {{claim: x, basis: simulated, values: {{gain: {value}}}, test: gain > 0}}"
    )
    pairs = pd.DataFrame({"model_a": ["a"], "model_b": "b", "difference": -0.1})
    with pytest.raises(InputError, match="swap the two names and the sign"):
        judge(read_claims(path), {"pairs": pairs})


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        ("tolerance: 0.06", "reproduced"),
        ("tolerance: 0.04", "differs"),
        ("test: 0.2 < ours < 0.4 and not ours == 0", "reproduced"),
        ("test: ours * 2 < 0.5 or ours < 0", "differs"),
        ("test: ours > 0.4, refuted: ours < 0.1", "inconclusive"),
        ("test: ours > 0.4, refuted: ours < 0.35", "differs"),
        ("tolerance: 0.01, refuted: ours > 1", "inconclusive"),
        ("test: ours < 0.4, control: ours > 0.35", "inconclusive"),
        ("test: ours < 0.4, control: ours > 0", "reproduced"),
        ("test: ours < 0.2, control: ours > 0.35", "differs"),
        ("not_testable: no data", "not testable"),
    ],
)
def test_the_verdict_follows_the_rule(tmp_path, rule, verdict):
    row = verdicts(tmp_path, rule)
    assert (row["verdict"], row["ours"], row["basis"]) == (verdict, "0.3", "stand-in")


@pytest.mark.parametrize(
    ("value", "ours"),
    [
        ("{table: fit, exclude: {model: 007}, column: score, reduce: max}", "0.2"),
        ("{table: fit, where: {size: 8}, column: score, reduce: mean}", "0.25"),
        ("{table: fit, where: {model: [a, c]}, reduce: count}", "2"),
    ],
)
def test_rows_are_selected_and_reduced(tmp_path, value, ours):
    assert verdicts(tmp_path, "tolerance: 1", value)["ours"] == ours


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("{table: fit, column: score}", "3 rows match"),
        ("{table: fit, where: {model: [a, d]}, reduce: count}", "no row has model 'd'"),
        ("{table: fit, where: {model: a}, column: scor}", "Did you mean 'score'"),
    ],
)
def test_a_claim_that_cannot_be_read_is_an_error_and_no_verdict(tmp_path, value, message):
    with pytest.raises(InputError, match=message):
        verdicts(tmp_path, "tolerance: 1", value)


@pytest.mark.parametrize(
    "rule",
    ["test: other > 0", "test: ours > 0 or other > 0", "test: ours.real > 0", "test: 'ours >'"],
)
def test_a_bad_test_is_refused_when_the_file_is_read(tmp_path, rule):
    with pytest.raises(InputError, match=r"claims\.yaml"):
        verdicts(tmp_path, rule)


@pytest.mark.parametrize(
    ("lower", "upper", "verdict"),
    [(-0.02, 0.02, "reproduced"), (-0.2, 0.2, "inconclusive"), (-0.2, -0.04, "differs")],
)
def test_no_difference_needs_an_interval_within_the_bound(tmp_path, lower, upper, verdict):
    (path := tmp_path / "claims.yaml").write_text(
        "- {claim: x, published: none, basis: stand-in, equivalence: 0.03, values:"
        " {lower: {table: t, column: a}, upper: {table: t, column: b}}}"
    )
    table = pd.DataFrame({"a": [lower], "b": [upper]})
    assert judge(read_claims(path), {"t": table})["verdict"][0] == verdict


VARIED = """
- &claim
  claim: Stays
  published: high
  basis: original data
  values: {ours: {table: fit, where: {model: 007}, column: score}}
  test: ours > 0.15
  variants: [&c {name: model c, replace: {007: c}}]
- <<: *claim
  claim: Turns
  basis: stand-in
  variants: [*c, {name: halved, replace: {fit: half}, after_results: true}]
- {<<: *claim, claim: Ours, published: "", variants: []}
"""


def test_variants_decide_robustness_and_tallies_leave_out_own_questions(tmp_path):
    (path := tmp_path / "claims.yaml").write_text(VARIED)
    arguments = read_claims(path), {"fit": FIT, "half": FIT.assign(score=FIT["score"] / 2)}
    claims, variants = judge(*arguments), judge_variants(*arguments)
    assert list(claims["robust"]) == ["yes", "no", ""]
    assert variants[["row", "ours", "verdict", "after_results"]].to_numpy().tolist() == [
        [1, "0.2", "reproduced", False],
        [2, "0.2", "reproduced", False],
        [2, "0.15", "differs", True],
    ]
    assert tally(claims).to_numpy().tolist() == [
        ["original data", 1, 0, 0, 0, 0],
        ["stand-in", 1, 0, 0, 0, 1],
    ]
    ax = drawn(claim_variants, claims, variants).axes[0]
    assert (len(marked(ax, "o")), len(marked(ax, "X"))) == (4, 1)
    assert {"halved †", "Turns [stand-in]"} <= set(texts(ax))


def test_a_variant_that_changes_nothing_is_refused(tmp_path):
    with pytest.raises(InputError, match="changes nothing"):
        verdicts(tmp_path, "tolerance: 1, variants: [{name: typo, replace: {fti: other}}]")


@given(st.floats(-9, 9), st.floats(-9, 9))
def test_expressions_mean_what_python_means(a, b):
    expected = (-1 < a - b <= max(a, 2) * 3 and not b > 0) or abs(a) + 1 == 1
    text = "-1 < a - b <= max(a, 2) * 3 and not b > 0 or abs(a) + 1 == 1"
    assert compute(text, {"a": a, "b": b}) == expected


def test_published_text_is_never_a_formula():
    table = pd.DataFrame({"label": ["=1+1", "-x", "-0.5", "@a", "ok"], "value": [-1.0] * 5})
    published = as_spreadsheet(table)
    assert list(published["label"]) == ["'=1+1", "'-x", "-0.5", "'@a", "ok"]
    assert list(published["value"]) == [-1.0] * 5
