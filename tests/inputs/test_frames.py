"""Conversion of dicts and of pandas, Polars, Arrow and Dask frames to columns."""

import subprocess
import sys
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import linreg
from linreg.formula.design_matrix import DesignMatrixSource
from linreg.inputs.row_block import RowBlock

COLUMNS = {
    "y": [1.0, 2.0, 4.0, 3.0, 7.0, 5.0, 6.0, 9.0],
    "n": [3, 1, None, 4, 1, 5, 9, 2],
    "text": ["b", "a", "c", None, "week 10", "week 2", "a", "b"],
    "flag": [True, False, True, True, None, False, True, False],
    "day": [datetime(2024, 1, day, 12) for day in (9, 2, 1, 4, 5, 6, 7)] + [None],
    "wait": [timedelta(hours=6 * k) for k in range(8)],
}
TABLES = {
    "lists": dict,
    "arrays": lambda table: {name: np.array(x, dtype=object) for name, x in table.items()},
    "series": lambda table: {name: pd.Series(x) for name, x in table.items()},
    "pandas": pd.DataFrame,
    "pandas objects": lambda table: pd.DataFrame(table, dtype=object),
    "pandas nullable": lambda table: pd.DataFrame(table).convert_dtypes(),
    "pandas on arrow": lambda table: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "dask": lambda table: dd.from_pandas(pd.DataFrame(table).convert_dtypes(), npartitions=8),
}


@pytest.mark.parametrize("make_table", TABLES.values(), ids=TABLES)
def test_design_matrix_each_table_type_gives_same_rows(make_table):
    data = DesignMatrixSource.from_formula("y ~ .", make_table(COLUMNS))
    rows = data.materialize()
    assert rows.names == ("n", "text=b", "text=week 2", "flag=True", "day", "wait")
    assert rows.X.tolist() == [
        [3, 1, 0, 1, 7.5, 0],
        [1, 0, 0, 0, 0.5, 0.25],
        [5, 0, 1, 0, 4.5, 1.25],
        [9, 0, 0, 1, 5.5, 1.5],
    ]
    assert (rows.y.tolist(), rows.row_ids.tolist()) == ([1, 2, 5, 6], [0, 1, 5, 6])
    assert data.describe_exclusions() == [
        f"Left out 1 row: no value for {name!r} (row {row})."
        for name, row in [("n", 2), ("text", 3), ("flag", 4), ("day", 7)]
    ]


LEVELS, SIZES = ["small", "unused", "medium", "large"], ["large", "small", "medium", None]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"y": range(4), "g": pd.Categorical(SIZES, LEVELS)}),
        pl.DataFrame({"y": range(4), "g": pl.Series(SIZES, dtype=pl.Enum(LEVELS))}),
        pa.table(pd.DataFrame({"y": range(4), "g": pd.Categorical(SIZES, LEVELS, ordered=True)})),
    ],
)
def test_categories_declared_order_is_preserved(table):
    assert DesignMatrixSource.from_formula("y ~ g", table).spec.names == ("g=medium", "g=large")


@pytest.mark.parametrize(
    ("values", "term", "names"),
    [
        ([10, 2, -1, 0.5], "C(g)", "g=0.5 g=2 g=10"),
        (pd.Categorical([10, 2, 2, 3]), "g", "g=3 g=10"),
        (["b10", "B9", "a", "mW"], "g", "g=B9 g=b10 g=mW"),
        (["mW", "MW", "mW", "MW"], "g", "g=mW"),
        (pl.Series(["c", "a", "b", "a"], dtype=pl.Categorical), "g", "g=b g=c"),
        ([4, 6, 8, 6], "C(g, baseline=8)", "g=4 g=6"),
        ([date(2024, 1, 2), date(2024, 1, 1)] * 2, "C(g)", "g=2024-01-02"),
    ],
)
def test_categories_undeclared_order_sorts_naturally(values, term, names):
    source = DesignMatrixSource.from_formula(f"y ~ {term}", {"y": range(4), "g": values})
    assert source.spec.names == tuple(names.split())


@pytest.mark.parametrize("make_table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_design_matrix_time_zones_and_decimals_convert(make_table):
    zone = timezone(timedelta(hours=6))
    times = [datetime(2024, 1, 1, 12, tzinfo=zone), datetime(2024, 1, 3, 6, tzinfo=zone)]
    table = make_table({"y": [Decimal("1.5"), Decimal("2.5")], "t": times})
    rows = DesignMatrixSource.from_formula("y ~ t", table).materialize()
    assert (rows.X.tolist(), rows.y.tolist()) == ([[0.25], [2]], [1.5, 2.5])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1, "?", 3], "all numbers, all text"),
        ([1, 2], "has 2"),
        (5, "not a list"),
        ([[1], [2], [3]], "holds lists"),
        ([1j, 2j, 3j], "all numbers"),
        ([None] * 3, "no row to use.*no value for 'x'"),
        ([1, np.inf, 3], "x is not a finite number at row 1"),
        ([1, 10**400, 3], "too large"),
        (pd.DataFrame({"a": [1, 2, 3]}), "not a list"),
        (pl.DataFrame({"a": [1, 2, 3]}), "not a list"),
    ],
)
def test_fit_invalid_column_raises_input_error(column, message):
    with pytest.raises(linreg.InputError, match=message):
        linreg.fit("y ~ x", {"y": [1, 2, 3], "x": column})


def test_fit_numbers_as_text_raises_input_type_error():
    table = pd.DataFrame({"y": range(40), "hp": ["?", *map(str, range(19))] * 2})
    with pytest.raises(linreg.InputTypeError, match=r"numbers or dates as text.*C\(hp\)"):
        linreg.fit("y ~ hp", table)
    assert len(linreg.fit("y ~ C(hp)", table).coef_) == 19


def test_fit_dates_as_text_raises_input_type_error():
    with pytest.raises(linreg.InputTypeError, match="as text, such as '2024-01-10'"):
        linreg.fit("y ~ t", {"y": range(20), "t": [f"2024-01-{day}" for day in range(10, 30)]})


def test_design_matrix_nanosecond_dates_do_not_overflow():
    times = np.array(["1700-01-01", "2100-01-01"], dtype="datetime64[ns]")
    for column in (times, list(times)):
        rows = DesignMatrixSource.from_formula("y ~ t", {"y": [1, 2], "t": column}).materialize()
        assert rows.X[1] == [146_097]


def test_predict_booleans_and_numbers_are_interchangeable():
    booleans, numbers = [False, True, True], [0, 1, 1]
    for old, new in [(booleans, numbers), (numbers, booleans)]:
        model = linreg.fit("y ~ x", {"y": [1, 2, 4], "x": old})
        assert model.predict({"x": new}) == pytest.approx([1, 3, 3])


def test_fit_masked_values_are_excluded():
    x = np.ma.masked_equal([1, -999, 3, 4], -999)
    assert linreg.fit("y ~ x", {"y": [2, 0, 6, 8], "x": x}).coef_ == pytest.approx([2])


def test_fit_permuted_series_index_raises_input_error():
    x = pd.Series([1.0, 2.0, 4.0])
    with pytest.raises(linreg.InputError, match="different orders"):
        linreg.fit("y ~ x", {"y": x[::-1], "x": x})
    with pytest.raises(linreg.InputError, match="different orders"):
        linreg.fit("y ~ x", pd.DataFrame({"y": x, "x": x}), weights=x[::-1])


def test_fit_dict_input_imports_only_numpy():
    script = (
        "import sys, linreg; linreg.fit('y ~ g', {'y': [1, 2, 4], 'g': ['a', 'b', 'b']});"
        "assert not {'narwhals', 'pandas', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_fit_polars_and_arrow_without_pandas_succeeds():
    script = """
import sys
class PandasBlocker:
    def find_spec(self, name, path=None, target=None):
        if name == "pandas":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, PandasBlocker())
import linreg, polars, pyarrow
for make_table in (polars.DataFrame, pyarrow.table):
    table = make_table({"y": [1, 2, 4, 9], "g": ["a", "b", "b", None]})
    assert linreg.fit("y ~ g", table).predict(table)[:3].round(9).tolist() == [1, 3, 3]
    linreg.get_solver().fit(make_table({"x": [1, 2, 4]}), [1, 2, 3])
"""
    subprocess.run([sys.executable, "-c", script], check=True)


# Frames as X, with no formula.

X, Y = np.array([[1.0, 5], [2, 3], [3, 8], [4, 1]]), np.array([16.0, 11, 27, 7])


def test_row_block_float64_frame_shares_memory():
    frame = pd.DataFrame(X, columns=["a", "b"])
    assert np.shares_memory(RowBlock.from_data(frame).X, frame.to_numpy())


@pytest.mark.parametrize(
    "frame",
    [
        pa.Table.from_pandas(pd.DataFrame(X, columns=["a", "b"]).set_index("b")),
        pd.DataFrame(X, columns=pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])),
        pd.DataFrame(X, columns=pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])).astype(int),
        pd.DataFrame(X, index=pd.MultiIndex.from_product([[1, 2], [1, 2]])),
        pl.DataFrame(X, orient="row").cast(pl.Int128),
    ],
    ids=[
        "index column",
        "two-level names",
        "two-level names, integers",
        "two-level rows",
        "Int128",
    ],
)
def test_fit_unusual_frame_recovers_coefficients(frame):
    assert linreg.get_solver().fit(frame, pd.Series(Y)).coef_ == pytest.approx([1, 3])


def test_arrow_table_unnamed_pandas_index_is_dropped():
    table = pa.Table.from_pandas(pd.DataFrame({"a": X[:, 0], "y": Y}, index=[7, 2, 9, 4]))
    assert RowBlock.from_data(table).names == ("a", "y")
    assert DesignMatrixSource.from_formula("y ~ .", table).spec.names == ("a",)


def test_fit_integer_column_labels_sets_no_feature_names():
    model = linreg.get_solver().fit(pd.DataFrame(X), Y)
    assert not hasattr(model, "feature_names_in_")
    assert model.predict(pd.DataFrame(X, columns=[5, 6])) == pytest.approx(Y)
