"""Batches, weights and row ids."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression

import linreg
from linreg.inputs.row_block import RowBlock

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=["a", "b"])
y = FRAME.a + 5 * FRAME.b


@pytest.mark.parametrize("names", [None, ["a", "b"], ["first", "second"]])
def test_batches_reordered_columns_raises_input_error(names):
    batches = linreg.Batches(lambda: [(FRAME, y), (FRAME[["b", "a"]], y)], names)
    with pytest.raises(linreg.InputError, match="order 'b', 'a'"):
        linreg.get_solver().fit(batches)


def test_batches_names_rename_but_cannot_permute_columns():
    model = linreg.get_solver().fit(linreg.Batches(lambda: [(FRAME, y)], pd.Index(["p", "q"])))
    assert dict(zip(model.feature_names_in_, model.coef_.round(9), strict=True)) == {"p": 1, "q": 5}
    with pytest.raises(linreg.InputError, match="order 'a', 'b'"):
        model.fit(linreg.Batches(lambda: [(FRAME, y)], ["b", "a"]))


@pytest.mark.parametrize("weight", [3, 0.5, np.float32(2)])
def test_fit_scalar_weight_broadcasts(weight):
    model = linreg.get_solver().fit(FRAME, y**2, weight)
    assert model.coef_ == pytest.approx(LinearRegression().fit(FRAME, y**2, weight).coef_)
    assert model.summary_.weight == 20 * weight
    with pytest.raises(linreg.InputError, match="negative"):
        model.fit(FRAME, y, -weight)


def test_row_block_zero_weights_preserves_row_ids():
    assert RowBlock.from_data([1, 2, 3, 4], [1, 2, 3, 4], [0, 1, 0, 1])[1:].format_row(0) == "row 3"
    named = pd.Series([1.0, 2, 3], index=["p", "q", "r"])
    assert RowBlock.from_data(named, named, [0, 1, 1])[1:].format_row(0) == "row r"


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_train_test_split_each_frame_type_matches_array(make_frame):
    frame = make_frame(FRAME.to_dict("list"))
    expected = linreg.train_test_split(FRAME.to_numpy(), FRAME.a.to_numpy())
    actual = linreg.train_test_split(frame, frame["a"])
    assert type(actual[0]) is type(frame)
    assert np.array_equal(actual[1]["b"], expected[1][:, 1])
    assert np.array_equal(actual[3], expected[3])


@pytest.mark.parametrize("batch", [([1, 2],), ([1, 2], None), np.eye(2)])
def test_batches_missing_y_raises_input_error(batch):
    with pytest.raises(linreg.InputError, match=r"must be \(X, y\)"):
        linreg.get_solver().fit(linreg.Batches(lambda: [batch]))


def test_batches_with_weights_in_only_some_raises_input_error():
    batches = [([1, 2], [1, 2], [100, 300]), ([3, 4], [3, 5])]
    for ordered in (batches, batches[::-1]):
        with pytest.raises(linreg.InputError, match="Only some batches"):
            linreg.Summary.of(linreg.Batches(ordered.__iter__))
