"""Exclusion logs and block-wise construction of the design matrix."""

import numpy as np

from linreg.formula.design_matrix import DesignMatrixSource, predict_batch
from linreg.formula.exclusions import ExclusionLog
from linreg.inputs.columns import ColumnBatch
from linreg.inputs.row_block import RowBlock


def test_exclusion_log_merged_batches_keeps_counts_and_first_row_ids():
    first, second = ExclusionLog(), ExclusionLog()
    first.record("blank", np.arange(3))
    first.record("unused", np.arange(0))
    second.record("total", np.array([9]))
    second.record("blank", np.arange(10, 14))
    assert (first + second).row_count == 8
    assert (first + second).format_notes("line", "Skipped") == [
        "Skipped 7 rows: blank (lines 0, 1, 2, 10, 11, …).",
        "Skipped 1 row: total (line 9).",
    ]


def test_predict_batch_unusable_rows_across_blocks_are_nan_and_logged():
    spec = DesignMatrixSource.from_formula("y ~ sqrt(x)", {"y": [1, 2], "x": [1, 4]}).spec
    x, expected = np.arange(3500.0) ** 2, np.arange(3500.0)
    x[[0, 1500]], x[3499], expected[[0, 1500, 3499]] = np.nan, -1, np.nan
    batch, log = ColumnBatch({"x": x}, 2 * np.arange(3500)), ExclusionLog()
    actual = predict_batch(spec, batch, lambda rows: rows.X[:, 0], (), 1, log)
    np.testing.assert_array_equal(actual, expected)
    assert [rows.row_ids for rows in log.values()] == [(0, 3000), (6998,)]


def test_concatenate_one_block_with_large_integers_aligns_low_order_part():
    small = RowBlock.from_partition([1, 2], [1, 2], row_ids=np.array([0, 1]))
    large = RowBlock.from_partition([2**53 + 1], [3], row_ids=np.array([2]))
    assert RowBlock.concatenate([small, large]).low_order_part.tolist() == [[0, 0], [0, 0], [1, 0]]


def test_term_columns_factor_and_polynomial_span_their_columns():
    table = {"y": [1, 2, 3], "x": [1, 2, 4], "g": [*"abc"]}
    spec = DesignMatrixSource.from_formula("y ~ g * poly(x, 2)", table).spec
    assert spec.term_columns == {
        "g": range(2),
        "poly(x, 2)": range(2, 4),
        "g:poly(x, 2)": range(4, 8),
    }
