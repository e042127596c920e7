"""Packs a finished study into one file, and reproduces its tables from that file's contents."""

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
import yaml
from packaging.requirements import Requirement

import rsaflow
from rsaflow.core.errors import listed
from rsaflow.datasets.catalog import public_datasets
from rsaflow.io.results import load_table
from rsaflow.workflow.records import Stamp, trace

BUNDLED = (
    "Snakefile",
    "config.yaml",
    "envs",
    "profiles",
    "rules",
    "scripts/run_job.py",
    "studies",
    "templates",
)
# These take gigabytes, and only some models need them.
NETWORKS = ("torch", "torchvision", "timm")
# Another processor adds in another order.
TOLERANCE = 1e-6
SCRIPT = """\
#!/bin/sh
# Installs the pinned packages into .venv, computes the study again and compares its tables.
set -e
cd "$(dirname "$0")"
"${{PYTHON:-python{python}}}" -m venv .venv
echo "Installing the pinned packages into .venv, which takes a few minutes."
.venv/bin/python -m pip install --quiet --requirement requirements.txt
PYTHONPATH="$PWD/software" .venv/bin/python -m rsaflow reproduce "$@"
"""
README = """\
# The study {name}

Open `published/index.html` to read the results. They were computed with rsaflow {version}.

To compute them again, you need Python {python} and an internet connection. {inputs}Then run:

    sh reproduce.sh

This installs the packages of `requirements.txt` into `.venv`, checks every input against its hash
in `manifest.json`, runs the study in `study/` with the copy of rsaflow in `software/`, and says
whether each table equals the published one. Set `PYTHON` to choose the interpreter.
"""


def pinned(home: Path, used: Collection[str]) -> str:
    """The installed version of each package that rsaflow needs, directly or through another.

    used: the numerical packages that the study's jobs loaded.
    """
    lines = (home / "envs" / "requirements.txt").read_text(encoding="utf-8").splitlines()
    waiting = [Requirement(line) for line in lines if line[:1].isalpha()]
    waiting = [each for each in waiting if each.name not in NETWORKS or "torch" in used]
    pins, seen = set(), set()
    while waiting:
        needed = waiting.pop()
        for extra in {"", *needed.extras}:
            if (needed.name, extra) not in seen:
                seen.add((needed.name, extra))
                with suppress(metadata.PackageNotFoundError):
                    found = metadata.distribution(needed.name)
                    # A local label such as +cpu names a build that the public index lacks.
                    pins.add(f"{found.name}=={found.version.partition('+')[0]}")
                    further = map(Requirement, found.requires or [])
                    waiting += [
                        r for r in further if not r.marker or r.marker.evaluate({"extra": extra})
                    ]
    # Another platform has no use for torch's GPU libraries, and no builds of them.
    here = f"; sys_platform == '{sys.platform}' and platform_machine == '{platform.machine()}'"
    lines = [pin + here * pin.startswith(("nvidia", "cuda", "triton")) for pin in pins]
    return "".join(f"{line}\n" for line in sorted(lines, key=str.lower))


def _software(home: Path) -> Iterator[tuple[Path, str]]:
    """rsaflow itself, laid out as a wheel installs it."""
    package = Path(rsaflow.__file__).parent
    for path in sorted(package.rglob("*")):
        if "bundled" not in path.relative_to(package).parts:
            yield path, f"software/rsaflow/{path.relative_to(package)}"
    for top in BUNDLED:
        for path in sorted([home / top, *(home / top).rglob("*")]):
            yield path, f"software/rsaflow/bundled/{path.relative_to(home)}"


def _scalars(study_file: Path) -> tuple[str, list[yaml.ScalarToken]]:
    text = study_file.read_bytes().decode("utf-8-sig", "surrogateescape")
    return text, [token for token in yaml.scan(text) if isinstance(token, yaml.ScalarToken)]


def _public_folders(study_file: Path) -> list[Path]:
    """The data sets under RSAFLOW_DATA, but for any that the study file names by their path."""
    if not (supplied := os.environ.get("RSAFLOW_DATA")):
        return []
    texts = (os.path.expanduser(token.value) for token in _scalars(study_file)[1])
    named = [Path(os.path.abspath(study_file.parent / text)) for text in texts]
    folders = (Path(supplied, name).expanduser().resolve() for name in public_datasets())
    return [folder for folder in folders if not any(p.is_relative_to(folder) for p in named)]


def _movable(study_file: Path, inputs: Sequence[str]) -> bytes:
    """The study file, with each absolute path of an input made relative to it."""
    text, scalars = _scalars(study_file)
    for token in reversed(scalars):
        path = os.path.expanduser(token.value)
        start = re.split("[{*]", path)[0]
        if (
            os.path.isabs(path)
            and len(start) > 1
            and any(file.startswith(start) for file in inputs)
        ):
            relative = json.dumps(os.path.relpath(path, study_file.parent), ensure_ascii=False)
            text = text[: token.start_mark.index] + relative + text[token.end_mark.index :]
    return text.encode("utf-8", "surrogateescape")


def archive(
    page: Path,
    study_file: str,
    claims: str | None,
    changes: list[str],
    with_inputs: bool,
    home: str,
) -> Callable[[Path], None]:
    """What writes the ZIP file.

    changes: the `--config` arguments that the study ran with. home: the Snakefile's folder.
    """
    name, source = page.parent.name, Path(study_file).resolve()
    behind, public = trace([page]), _public_folders(source)
    read = {os.path.abspath(file): digest for file, digest in behind.inputs}
    inputs = {file: read[file] for file in read if not any(map(Path(file).is_relative_to, public))}
    own = [str(source), *([os.path.abspath(claims)] if claims else [])]
    # Inputs keep their places relative to the study file, also those outside its folder.
    root = os.path.commonpath([source.parent, *map(os.path.dirname, [*own, *inputs])])
    inside = {file: f"study/{os.path.relpath(file, root)}" for file in [*own, *inputs]}
    manifest = {
        "name": name,
        "study": inside[own[0]],
        "changes": changes,
        "inputs": {inside[file]: digest for file, digest in inputs.items() if file not in own},
    }
    facts = {
        "name": name,
        "version": rsaflow.__version__,
        "python": ".".join(platform.python_version_tuple()[:2]),
    }
    lacking = "Put the input files that `manifest.json` lists in their places. " * bool(
        inputs and not with_inputs
    )
    texts = {
        "README.md": README.format(inputs=lacking, **facts).encode(),
        "reproduce.sh": SCRIPT.format(**facts).encode(),
        "requirements.txt": pinned(Path(home), dict(behind.packages)).encode(),
        "manifest.json": json.dumps(manifest, indent=1, ensure_ascii=False).encode(),
        inside[own[0]]: _movable(source, list(inputs)),
    }
    copied = {*own[1:], *(inputs if with_inputs else ())} - {own[0]}
    files = [(Path(file), inside[file]) for file in sorted(copied)]
    files += [
        (f, f"published/{f.relative_to(page.parent)}") for f in sorted(page.parent.rglob("[!.]*"))
    ]

    def write(path: Path) -> None:
        with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as packed:
            for place, content in texts.items():
                packed.writestr(f"{name}/{place}", content)
            for file, place in [*files, *_software(Path(home))]:
                if file.is_file() and "__pycache__" not in file.parts:
                    packed.write(file, f"{name}/{place}")

    return write


def difference(published: pd.DataFrame, new: pd.DataFrame) -> str:
    """How two tables differ, or "" if they don't."""
    if published.shape != new.shape or list(published) != list(new):
        return "it has other rows or columns"
    differing = [
        name
        for name, column in published.items()
        if not (
            np.allclose(column, new[name], TOLERANCE, TOLERANCE**2, equal_nan=True)
            if column.dtype == new[name].dtype == float
            else column.equals(new[name])
        )
    ]
    return f"it differs in {listed(differing)}" if differing else ""


def reproduce(arguments: Sequence[str]) -> str | None:
    """Run in an unpacked archive. What went wrong, if anything. arguments: Snakemake's."""
    if not Path("manifest.json").exists():
        return "Error: There is no manifest.json here. Run this inside an unpacked archive."
    manifest = json.loads(Path("manifest.json").read_bytes())
    inputs, name = manifest["inputs"], manifest["name"]
    if missing := [file for file in inputs if not os.path.isfile(file)]:
        return f"Error: These inputs are missing: {listed(missing)}. Put them in these places."
    if changed := [file for file, digest in inputs.items() if Stamp.of(file).sha256 != digest]:
        return f"Error: These inputs are not the ones that were used: {listed(changed)}."
    published = sorted(Path("published/tables").glob("*.tsv"))
    tables = [f"reports/{name}/tables/{path.name}" for path in published]
    study = ["--configfile", manifest["study"], *manifest["changes"]]
    command = [sys.executable, "-m", "rsaflow", f"reports/{name}/index.html", *tables, *study]
    if subprocess.run([*command, *arguments]).returncode:
        return "Error: The study did not run to its end."
    faults = [
        difference(load_table(old), load_table(Path(new)))
        for old, new in zip(published, tables, strict=True)
    ]
    for path, fault in zip(published, faults, strict=True):
        print(f"{path.name}: {fault or 'the same'}")
    print(f"{faults.count('')} of {len(faults)} tables equal the published ones.")
    return "Error: Some tables differ." if any(faults) else None
