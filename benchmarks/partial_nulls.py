"""False positives of `partial` on ranks, when the controls carry all of the signal.

    python benchmarks/partial_nulls.py [--studies 1000] [--subjects 8]

The nulls are those of the calibration, with more simulated studies and more stimuli.
"""

import argparse
from collections import defaultdict

import numpy as np

from rsaflow.stats.controls import controlled_tables
from rsaflow.stats.evidence import Sampling
from rsaflow.stats.significance import LEVEL
from rsaflow.stats.subject_calibration import Simulation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--subjects", type=int, default=8)
    given = parser.parse_args()
    print("stimuli\tmodel\tp\tp_population")
    for n_stimuli in (24, 48, 92):
        found = defaultdict(list)
        for index in range(given.studies):
            rng = np.random.default_rng([2007, n_stimuli, index])
            sampling = Sampling(permutations=199, seed=index)
            study = Simulation(rng, n_stimuli, given.subjects, 0.5, sampling)
            for kind, (target, _), model, controls in study.controlled_data():
                models, others = study.rdms(model[None]), study.rdms(controls, "control")
                table, _ = controlled_tables(target, "", models, others, sampling, ranked=True)
                found[kind].append([table["p"][0], table["p_population"][0]])
        for kind, p in found.items():
            percent = 100 * (np.array(p) <= LEVEL).mean(axis=0)
            print(n_stimuli, kind, *percent.round(1), sep="\t", flush=True)


if __name__ == "__main__":
    main()
