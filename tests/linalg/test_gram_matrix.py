"""The blocked Gram matrix."""

import numpy as np
import pytest

from linreg.inputs.row_block import RowBlock
from linreg.linalg.gram_matrix import compute_gram_matrix

LAYOUTS = {
    "by column": np.asfortranarray,
    "backwards": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "slice of a wider table": lambda X: np.hstack([X, X])[:, : X.shape[1]],
    "every other column": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "big-endian": lambda X: X.astype(">f8"),
    "integers": lambda X: X.astype("int64"),
}


@pytest.mark.parametrize("columns", [3, 9, 75])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_gram_matrix_any_memory_layout_is_exact(layout, columns):
    random = np.random.default_rng(0)
    X = random.integers(100, size=(600_001 // columns, columns)).astype(float)
    y, weights = X.sum(axis=1), random.choice([1.0, 4.0], len(X))  # so every sum is exact
    origin = np.arange(columns + 1.0)
    table = np.column_stack([np.column_stack([X, y]) - origin, np.ones(len(X))])
    actual = compute_gram_matrix(RowBlock.from_data(LAYOUTS[layout](X), y, weights), origin)
    assert np.array_equal(actual, (table.T * weights) @ table[:, :-1])
