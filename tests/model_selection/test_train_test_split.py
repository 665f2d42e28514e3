"""Splitting one table."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import train_test_split

import linreg

COLUMNS = {"x": list(range(11)), "g": list("abcdefghijk")}


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_train_test_split_one_table_matches_scikit_learn(container):
    actual = linreg.train_test_split(container(COLUMNS), test_size=0.3)
    expected = train_test_split(pd.DataFrame(COLUMNS), test_size=0.3, random_state=42)
    for part, reference in zip(actual, expected, strict=True):
        assert type(part) is type(container(COLUMNS))
        for name in COLUMNS:
            assert np.asarray(part[name]).tolist() == reference[name].tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((pd.DataFrame(COLUMNS), 0.3), "pass test_size=0.3"),
        (({"x": [1, 2, 3], "y": [1, 2]},), "'y' has 2"),
        (("homes.csv",), "lists, arrays or frames"),
        (({},), "lists, arrays or frames"),
    ],
)
def test_train_test_split_invalid_table_raises_input_error(arguments, message):
    with pytest.raises(linreg.InputError, match=message):
        linreg.train_test_split(*arguments)
