"""Real Snakemake runs whose jobs all share one interpreter, which saves each job's start-up.

The rules, the scheduler, the job script and the cache are the product's. Only the command that
would start a new Python for the script is replaced.
"""

import gc
import os
import runpy
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

SNAKEFILE = Path(__file__).parents[1] / "Snakefile"


class Worker(ProcessPoolExecutor):
    """A process of its own, since jobs change thread counts, logging and the garbage collector."""

    def __init__(self):
        super().__init__(1, get_context("spawn"), _use_one_thread)

    def snakemake(self, folder, *arguments, snakefile=SNAKEFILE):
        arguments = [*arguments, "--snakefile", str(snakefile), "--cores", "1"]
        data = os.environ.get("RSAFLOW_DATA", "")
        assert self.submit(_snakemake, folder, arguments, data).result() == 0

    def add_kinds(self, package, folder):
        """As if the modules of this folder lay in that package of `rsaflow.kinds`."""
        self.submit(_add_kinds, package, str(folder)).result()


def _use_one_thread():
    for library in ("NUMBA", "OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"


def _add_kinds(package, folder):
    import_module(package).__path__.append(folder)
    import_module("rsaflow.study.kinds").Kind._classes.cache_clear()


def _run_script(_, path, edit=False):
    try:
        with patch.object(sys, "path", list(sys.path)), patch.object(gc, "freeze"):
            runpy.run_path(path, run_name="__main__")
    except SystemExit as error:
        raise RuntimeError(f"The job ended with {error.code}") from None


def _snakemake(folder, arguments, data):
    os.chdir(folder)
    os.environ["RSAFLOW_DATA"] = data
    with patch("snakemake.script.PythonScript.execute_script", _run_script):
        try:
            import_module("snakemake.cli").main(arguments)
        except SystemExit as error:
            return error.code
