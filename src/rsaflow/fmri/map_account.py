"""The report's words on a searchlight, from what its jobs saved."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from rsaflow.core.account import MEASURES, Account, counted, in_words, spanned
from rsaflow.fmri.account import design_findings, session_methods
from rsaflow.fmri.group import MOST_COMPARED
from rsaflow.fmri.settings import RegionSettings
from rsaflow.stats.significance import LEVEL

KRIEGESKORTE = (
    "Kriegeskorte N, Goebel R, Bandettini P (2006). Information-based functional brain mapping. "
    "PNAS 103: 3863-3868."
)
SMITH = (
    "Smith SM, Nichols TE (2009). Threshold-free cluster enhancement: addressing problems of "
    "smoothing, threshold dependence and localisation in cluster inference. NeuroImage 44: 83-98."
)


def maps_methods(
    about: Mapping[str, Any],
    summary: pd.DataFrame,
    clusters: pd.DataFrame,
    controls: Sequence[str] = (),
) -> Account:
    """One folder of maps. about: its `about.json`. summary: its rows of `searchlight.tsv`."""
    n, folder = summary["subject"].nunique(), f"maps/{summary['maps'].iloc[0]}"
    how = MEASURES[about["measure"]]
    if controls:
        kind = "Spearman" if about["measure"] in ("tau_a", "rho_a") else "Pearson"
        how = f"the partial {kind} correlation, controlling for {in_words(controls)}"
    text = [
        f"Each sphere's RDM was compared with {counted(len(about['models']), 'model')} by {how}."
    ]
    means = summary.assign(score=summary.groupby("model")["score"].transform("mean"))
    findings, answer = design_findings(means), f"Each subject's maps are in {folder}."
    if about["refusal"]:
        findings.append(
            f"There are no group maps, because {about['refusal']}. A test across subjects needs "
            "their data on one grid or mesh, such as MNI space or fsLR."
        )
    elif n > 1:
        what = "difference between two models" if about["biased"] else "score"
        text.append(
            f"At the {about['voxels']:,} centres that all {n} subjects have, the mean {what} was "
            f"tested against 0, {'two' if about['biased'] else 'one'}-sided, under "
            f"{about['flips']:,} patterns of the subjects' "
            "signs. The family-wise error within each map was controlled by the largest t "
            f"after threshold-free cluster enhancement (E = {about['extent_power']:g}, H = 2; "
            "Smith and Nichols, 2009). This test generalises over subjects, and holds for these "
            "stimuli only."
        )
        if about["biased"]:
            findings.append(
                "No single model was tested, since distances that are not cross-validated have a "
                "positive cosine with any model. Use crossnobis, or `correlation_whitened`."
            )
        elif about["differences"]:
            pairs = counted(about["differences"], "difference")
            text.append(f"The same test, two-sided, was made of {pairs} between models.")
        elif len(about["models"]) > MOST_COMPARED:
            findings.append(f"Models are compared only within sets of at most {MOST_COMPARED}.")
        if about["unequal_pairs"]:
            findings.append(
                f"We left out {counted(about['unequal_pairs'], 'difference')} between models that "
                "lack different pairs of stimuli. To compare them, give their set the `stimuli` "
                "that both cover."
            )
        if about["ceiling"]:
            text.append(
                "The noise ceiling is each subject's score against the pool of the others, and of "
                "all, in the same sphere."
            )
        if 1 / about["flips"] >= LEVEL:
            findings.append(
                f"{counted(about['flips'], 'flip')} of {n} subjects' signs give no p below "
                f"{1 / about['flips']:.3g}, so no voxel can be significant."
            )
        found = clusters[clusters["model_b"].isna()].groupby("model", sort=False)["size"].sum()
        extents = [f"{model} in {counted(size, 'centre')}" for model, size in found.items()]
        if everywhere := [
            str(model) for model, size in found.items() if 2 * size > about["voxels"]
        ]:
            findings.append(
                f"The score of {in_words(everywhere)} is significant at most centres. If the mask "
                "is large, check whether similar stimuli shared a run or a baseline."
            )
        winners = in_words(extents) or "no model"
        if not about["biased"]:
            answer = f"With family-wise correction, the score is above 0 for {winners}."
    if 2 * summary["too_few_voxels"].max() > (summary["spheres"] + summary["too_few_voxels"]).max():
        findings.append("Most spheres have too few voxels for a score. Raise `radius`.")
    tested = n > 1 and not about["refusal"]
    return Account(" ".join(text), [SMITH] * tested, findings, answer)


def searchlight_methods(
    settings: RegionSettings,
    sessions: Sequence[pd.DataFrame],
    summaries: Sequence[pd.DataFrame],
    maps: Sequence[Account],
    source: str,
    fitted: Sequence[str] = (),
) -> Account:
    """sessions: each subject's table. summaries, maps: of the target's own folders of maps.

    fitted: the models that have no map, since they are fitted to each target.
    """
    assert settings.searchlight
    table, spheres = pd.concat(sessions), settings.searchlight
    units = ("vertex", "vertices") if spheres.mesh else ("voxel", "voxels")
    text = [
        f"A searchlight (Kriegeskorte et al., 2006) was centred on each of "
        f"{spanned(list(table['used']), *units)}{' of the mask' * bool(settings.mask)}, and held "
        f"those within {spheres.radius:g} mm{' along the edges of the mesh' * bool(spheres.mesh)}."
    ]
    if table["dropped"].any():
        dropped = spanned(list(table["dropped"]), *units)
        text.append(f"We had dropped {dropped} with constant or missing values in a run.")
    for summary in summaries[:1]:
        text.append(f"The median sphere had {spanned(list(summary['median_voxels']), *units)}.")
        if summary["too_few_voxels"].any():
            few = spanned(list(summary["too_few_voxels"]), "sphere")
            text.append(f"In a subject, {few} had fewer than {spheres.min_voxels} and no score.")
    parts = [session_methods(settings, table, source), *maps]
    if fitted:
        lacking = f"There is no map of {in_words(fitted)}, since no model was fitted in a sphere."
        fix = f"For a map of {in_words(fitted)}, choose another target with `fit_to`."
        parts.append(Account(lacking, findings=[fix]))
    return Account(
        " ".join([*text, *(part.text for part in parts)]),
        [KRIEGESKORTE, *(citation for part in parts for citation in part.citations)],
        [finding for part in parts for finding in part.findings],
        " ".join(part.answer for part in maps),
    )
