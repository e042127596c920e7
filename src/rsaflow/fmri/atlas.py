"""Many regions of one atlas, measured in one pass over each session's data."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from rsaflow.core.account import counted
from rsaflow.core.errors import InputError, listed, suggestion
from rsaflow.core.patterns import Patterns
from rsaflow.core.progress import track
from rsaflow.core.rdms import Floats
from rsaflow.fmri.quality import reliability_table, session_rdms, session_row, slices
from rsaflow.fmri.recording import Recording
from rsaflow.fmri.region import Measurer, Region, measure_region
from rsaflow.fmri.sessions import Session, at
from rsaflow.fmri.settings import RegionSettings
from rsaflow.fmri.sources import Source, inspect_sessions, require_same_stimuli
from rsaflow.fmri.volumes import Voxels, atlas_labels, read_atlas
from rsaflow.io.numerals import number
from rsaflow.io.rows import name_key
from rsaflow.io.tables import read_table

# The atlas values of each region, by name.
Regions = Mapping[str, Sequence[int]]
FEWEST_VOXELS = 3
LABEL_COLUMNS, NAME_COLUMNS = ("index", "label", "id", "value", "roi"), ("name", "region", "label")


def label_table_of(atlas: Path) -> Path | None:
    """The table of the same name beside it, or the one that a BIDS segmentation inherits."""
    stem = atlas.name.removesuffix(".gz").rpartition(".")[0]
    beside = [atlas.with_name(stem + ending) for ending in (".tsv", ".csv", ".txt", ".lut")]
    entities = set(stem.split("_"))
    above = (path for folder in atlas.parents[:4] for path in sorted(folder.glob("*dseg.tsv")))
    inherited = (path for path in above if set(path.stem.split("_")) <= entities)
    return next(filter(Path.is_file, [*beside, *inherited]), None)


def read_label_table(path: Path) -> dict[str, list[int]]:
    """BIDS' columns `index` and `name`, or FreeSurfer's rows of a value, a name and a colour."""
    table, fix = read_table(path, header=False), "Give it the columns `index` and `name`."
    headings = {name_key(cell): table[key][1:] for key, cell in table.iloc[0].items()}
    columns = [table[key][~table["1"].str.startswith("#")] for key in table.columns[:2]]
    if label := next(filter(headings.__contains__, LABEL_COLUMNS), None):
        columns = [headings.pop(label), *(headings[key] for key in NAME_COLUMNS if key in headings)]
    if len(columns) < 2:
        raise InputError(f"'{path}' is no label table: it has no names. {fix}")
    regions = defaultdict(list)
    for cell, given in zip(*columns[:2], strict=True):
        if (value := number(cell)) is None or not value.is_integer():
            raise InputError(f"'{path}' is no label table: it has {cell!r} for a value. {fix}")
        # A region's name becomes a folder's.
        name = re.sub(r"[./\\{}*:<>\x00-\x1f]", "_", given)[:80].strip("_ ")
        regions[name or str(int(value))].append(int(value))
    return regions


def regions_in(
    atlases: Sequence[Path], table: Path | None, wanted: Sequence[str] | None
) -> dict[str, list[int]]:
    """The regions that any of the atlases has. Values without a name are named by their number."""
    present = set().union(*map(atlas_labels, atlases))
    table = table or label_table_of(atlases[0])
    named = read_label_table(table) if table else {}
    regions = {
        name: kept for name, of in named.items() if (kept := sorted(present.intersection(of)))
    }
    regions |= {str(value): [value] for value in sorted(present.difference(*named.values()))}
    if unknown := [name for name in wanted or () if name not in regions]:
        source = f"with the names in '{table}'" if table else "which has no label table"
        raise InputError(
            f"There is no region {listed(unknown)} in '{atlases[0]}', {source}. "
            + suggestion(unknown[0], regions)
        )
    if not regions:
        raise InputError(f"The atlas '{atlases[0]}' has no region.")
    return {name: regions[name] for name in wanted or regions}


def _atlas(source: Source) -> Path:
    assert source.mask
    return source.mask.path


def _labels(regions: Regions) -> set[int]:
    return {label for labels in regions.values() for label in labels}


def _require_labels(sessions: Iterable[Source], regions: Regions) -> None:
    present = set().union(*(atlas_labels(_atlas(source)) for source in sessions))
    if absent := _labels(regions) - present:
        raise InputError(
            f"No subject's atlas has the value {listed(sorted(absent))}; they hold "
            f"{listed(sorted(present))}. Correct `regions`."
        )


def inspect_atlas(
    *, sessions: Sequence[Source], settings: RegionSettings, stimuli: pd.DataFrame, regions: Regions
) -> str:
    """The line for `check`."""
    _require_labels(sessions, regions)
    whole = settings.model_copy(update={"threshold": 0.5})
    line = inspect_sessions(sessions=sessions, settings=whole, stimuli=stimuli)
    return f"{counted(len(regions), 'region')} ({listed(regions, 4)}); {line}"


def _read(
    source: Source, ids: Sequence[str], settings: RegionSettings, regions: Regions
) -> tuple[Recording, Voxels]:
    """The session in all regions at once, and the atlas value of each of its voxels."""
    labels = sorted(_labels(regions) & atlas_labels(_atlas(source))) or sorted(_labels(regions))
    recording = source.read(ids, settings.model_copy(update={"labels": labels}))
    atlas = read_atlas(_atlas(source), recording.place.grid, resample=settings.resample)
    return recording.held(), atlas[recording.place.voxels].astype(np.intp)


def region_patterns(
    source: Source, settings: RegionSettings, stimuli: pd.DataFrame, labels: Sequence[int]
) -> Patterns:
    """They are read again when needed, since all regions' patterns are as large as the data."""
    recording, _ = _read(source, tuple(stimuli.index), settings, {"": labels})
    return measure_region(recording, settings, stimuli).patterns


def measure_sessions(
    *, sessions: Sequence[Source], settings: RegionSettings, stimuli: pd.DataFrame, regions: Regions
) -> dict[str, object]:
    """The files of the atlas's folder. A region lacks the sessions in which it is too small."""
    require_same_stimuli(sessions, list(stimuli.index))
    _require_labels(sessions, regions)
    ids, fewest = tuple(stimuli.index), settings.select.voxels if settings.select else FEWEST_VOXELS
    found: dict[str, dict[Session, Region]] = {name: {} for name in regions}
    folder: dict[str, object] = {}
    views: dict[str, Floats] = {}
    rows = []
    for count, source in enumerate(track(sessions, "Sessions")):
        recording, values = _read(source, ids, settings, regions)
        session, grid = recording.session, recording.place.grid
        used, measurer = np.zeros(grid.size, np.int16), Measurer(recording, settings, stimuli)
        members = pd.Series(values).groupby(values).indices
        usable = np.isin(np.arange(len(values)), recording.usable)
        for position, (name, labels) in enumerate(regions.items(), 1):
            inside = np.unique(np.concatenate([members.get(k, values[:0]) for k in labels]))
            size, kept = len(inside), inside[usable[inside]]
            if len(kept) < fewest:
                continue
            with at(f"Region {name!r}"):
                region = measurer.region(kept)
            used[np.asarray(region.patterns.channels)] = position
            counts = {"in_mask": size, "dropped": size - len(kept)}
            rows.append({"region": name} | session_row(recording, region) | counts)
            found[name][session] = region.reduced()
        folder[f"{session.label}_roi{grid.suffix}"] = grid.image(used).to_filename
        roi = grid.image((used > 0).astype(np.uint8))
        views |= {f"{count}_{key}": view for key, view in slices(recording.place, roi)}
        measured = counted(sum(session in of for of in found.values()), "region")
        print(f"{session}: {np.count_nonzero(used)} voxels in {measured}")
    if empty := [name for name, of in found.items() if not of]:
        raise InputError(
            f"The region {listed(empty)} has fewer than {fewest} usable voxels in every session. "
            "Check that the atlas fits the data, or list the other `regions`."
        )
    reliabilities = []
    for name, of in found.items():
        folder[f"{name}.npz"] = rdms = session_rdms(of, settings, ids)
        reliabilities.append(reliability_table(of, rdms).assign(region=name))
    table = pd.DataFrame(rows)
    sums = dict.fromkeys(table.columns.drop(["region", "subject", "session"]), "first")
    sums |= dict.fromkeys(["in_mask", "dropped", "used"], "sum")
    return folder | {
        "regions.tsv": table,
        "voxels.tsv": table.groupby(["subject", "session"], sort=False).agg(sums).reset_index(),
        "reliability.tsv": pd.concat(reliabilities),
        "slices.npz": views,
    }
