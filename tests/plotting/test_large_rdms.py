"""An RDM with more rows than a page can show is drawn as the means of blocks."""

import numpy as np
from numpy.testing import assert_allclose

from rsaflow.plotting import matrices


def test_blocks_are_means_of_the_pairs_that_are_present(monkeypatch):
    monkeypatch.setattr(matrices, "MOST_ROWS", 3)
    matrix = np.arange(25.0).reshape(5, 5)
    matrix[:2, :2] = matrix[2, 2] = np.nan
    expected = [[np.nan, 5, 6.5], [13, 16, 16.5], [20.5, 22.5, 24]]
    assert_allclose(matrices._reduced(matrix), expected)
