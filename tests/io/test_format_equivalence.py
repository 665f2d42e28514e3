"""A random table gives one model, whichever frame or file holds it."""

from datetime import date, datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import linreg

LABELS = ["north", "South", "east", "week 2", "week 10", "Café", "b", "C", "<1H", "x, y"]
SEEDS = [*range(12), *(pytest.param(seed, marks=pytest.mark.sweep) for seed in range(12, 60))]


def make_columns(rng):
    """Return lists by name, with None for a missing value. "w" holds the weights."""
    row_count = int(rng.integers(60, 120))

    def draw_integers(low, high):
        return rng.integers(low, high, row_count).tolist()

    candidates = {
        "real": rng.normal(size=row_count).round(6).tolist(),
        "count": draw_integers(-5, 40),
        "large": draw_integers(10**12, 10**12 + 10**6),
        "flag": [bool(value) for value in draw_integers(0, 2)],
        "group": rng.choice(rng.choice(LABELS, 3, replace=False), row_count).tolist(),
        "day": [date(2020, 1, 1) + timedelta(days) for days in draw_integers(0, 900)],
        "moment": [datetime(2020, 1, 1) + timedelta(0, x) for x in draw_integers(0, 10**7)],
        "constant": ["same"] * row_count,
    }
    columns = {name: candidates[name] for name in rng.permutation(list(candidates))[:5].tolist()}
    columns["w"] = (rng.integers(0, 8, row_count) / 2).tolist()
    columns["y"] = rng.normal(50, 10, row_count).round(3).tolist()
    for name, cells in columns.items():
        # A file's constant column is left out before its missing values can exclude rows.
        missing_count = 0 if name == "constant" else rng.choice([0, 3])
        for index in rng.integers(row_count, size=missing_count):
            cells[index] = None
    return columns


def write_files(directory, columns):
    """Write `columns` as each library does, and return the paths."""
    pd.DataFrame(columns).to_csv(directory / "pandas.csv", index=False)
    pd.DataFrame(columns).to_parquet(directory / "pandas.parquet", row_group_size=25)
    pl.DataFrame(columns).write_csv(directory / "polars.csv")
    pl.DataFrame(columns).write_parquet(directory / "polars.parquet")
    book = openpyxl.Workbook()
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        book.active.append(row)
    book.save(directory / "book.xlsx")
    return sorted(directory.iterdir())


@pytest.mark.parametrize("seed", SEEDS)
def test_fit_random_table_is_equal_in_every_frame_and_file(tmp_path, seed):
    columns, weights = make_columns(np.random.default_rng(seed)), "w" if seed % 2 else None
    frames = [pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)]
    paths = write_files(tmp_path, columns)
    expected = linreg.fit("y ~ .", columns, weights=weights)
    expected_predictions = expected.predict(columns)
    models = {type(x).__module__: linreg.fit("y ~ .", x, weights=weights) for x in frames}
    for path in paths:
        result = linreg.fit_file(path, "y", weights=weights, folds=0)
        assert result.rows_used + result.rows_left_out == len(columns["y"]), path.name
        assert {*result.recipe.columns, *result.columns_left_out} == set(columns), path.name
        models[path.name] = result.model
    for source, model in models.items():
        spec = model.encoding_
        assert all(x in spec.columns or repr(x) in " ".join(spec.notes) for x in columns), source
        names = list(expected.encoding_.names)
        if source.endswith((".csv", ".xlsx")):  # these read true and false as 1 and 0
            names = [name.removesuffix("=True") for name in names]
        assert list(spec.names) == names, source
        assert model.summary_.count == expected.summary_.count, source
        np.testing.assert_allclose(model.coef_, expected.coef_, 1e-8, err_msg=source)
        predictions = [model.predict(frame) for frame in frames]
        predictions += [linreg.predict_file(model, path).predictions for path in paths]
        for actual in predictions:
            np.testing.assert_allclose(actual, expected_predictions, 1e-7, err_msg=source)
