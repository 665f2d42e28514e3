"""Periods, large integers, dictionaries, short dates, units and pandas row labels."""

import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import linreg
from linreg.errors import format_suggestion
from linreg.inputs.columns import CategoricalArray, ColumnSpec
from linreg.inputs.dates import has_two_digit_year, parse_date
from linreg.inputs.frames import apply_spec, convert_column

Y = [1.0, 2.0, 4.0, 7.0]


def list_cells(values):
    if isinstance(values, CategoricalArray):
        return [None if code < 0 else values.labels[code] for code in values.codes]
    values = values.astype("datetime64[us]") if values.dtype.kind == "M" else values
    return [None if cell != cell else cell for cell in values.tolist()]


@pytest.mark.parametrize(
    ("cells", "arrow_type"),
    [
        ([1, None, -3], pa.int16()),
        ([2**63 + 1, 2**63 + 2], pa.uint64()),
        ([0.5, None, 2.0], pa.float32()),
        ([Decimal("0.1"), None, Decimal("12.7")], pa.decimal128(9, 2)),
        ([True, None, False], pa.bool_()),
        ([date(1950, 1, 2), None, date(2024, 2, 29)], pa.date32()),
        ([datetime(2024, 1, 2, 3, tzinfo=UTC), None], pa.timestamp("ns", "Asia/Tokyo")),
        ([timedelta(hours=6), None], pa.duration("ms")),
        (["b", None, "a"], pa.string_view()),
        (["b", None, "a"], pa.dictionary(pa.uint8(), pa.string())),
        ([None, None], pa.null()),
    ],
    ids=str,
)
def test_convert_column_arrow_slice_or_chunks_matches_list(cells, arrow_type):
    array, expected = pa.array(cells, arrow_type), list_cells(convert_column(cells, "x"))
    assert list_cells(convert_column(array[1:], "x")) == expected[1:]
    assert list_cells(convert_column(pa.chunked_array([array, array]), "x")) == expected * 2
    assert len(convert_column(pa.chunked_array([], arrow_type), "x")) == 0


def test_convert_column_parquet_types_do_not_import_pandas(tmp_path):
    columns = {"n": [1, None], "b": [True, None], "s": ["a", None], "d": [date(2024, 1, 1), None]}
    pd.DataFrame(columns).convert_dtypes().to_parquet(tmp_path / "a.parquet")
    code = (
        "import sys, pyarrow.parquet as pq; from linreg.inputs.frames import convert_column\n"
        "for column in pq.ParquetFile(sys.argv[1]).read().columns: convert_column(column, 'x')\n"
        "assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.parquet"], check=True)


@pytest.mark.parametrize(("dtype", "name"), [(pl.Categorical, "g=b"), (pl.Enum(["b", "a"]), "g=a")])
def test_fit_arrow_table_from_polars_has_same_baseline(dtype, name):
    frame = pl.DataFrame({"y": [*Y, 9.0], "g": pl.Series([*"baba", None], dtype=dtype)})
    for table in (frame, frame.to_arrow()):
        assert list(linreg.fit("y ~ g", table).feature_names_in_) == [name]


def test_apply_spec_missing_codes_keep_declared_order_and_integers():
    column = ColumnSpec("g", parse_options={"missing": ["-9"]})
    assert apply_spec(column, CategoricalArray(np.arange(3), ["low", "high", "-9"], True)).ordered
    assert apply_spec(column, np.array([2**60 + 1])).tolist() == [2**60 + 1]


@pytest.mark.parametrize("make_table", [pd.DataFrame, pa.table, lambda x: x.to_dict("list")])
def test_fit_periods_are_their_first_days(make_table):
    months = pd.PeriodIndex(["2024-01", "2024-02", "2024-03", None], freq="M")
    table = make_table(pd.DataFrame({"month": months, "y": [0, 31, 60, 5]}))
    model = linreg.fit("y ~ month", table)
    assert model.predict({"month": [date(2024, 1, 11)]}) == pytest.approx([10])


def test_fit_difference_of_large_integers_is_exact():
    start = 2**60 + 1000 * np.arange(4) + 1
    table = {"start": start, "end": start + np.array([1, 2, 4, 7]), "y": Y}
    assert linreg.fit("y ~ 0 + I(end - start)", table).coef_ == pytest.approx([1])


@pytest.mark.parametrize(
    "make_column", [list, pl.Series, pa.array, lambda x: pd.Series(x, dtype="Int64")]
)
def test_fit_large_integers_with_missing_value_raises_only_if_rounding_matters(make_column):
    close, distant = ([2**60 + 1 + step * k for k in range(3)] + [None] for step in (1, 10**12))
    with pytest.raises(linreg.InputError, match="float64 would round"):
        linreg.fit("y ~ x", {"x": make_column(close), "y": Y})
    model = linreg.fit("y ~ x", {"x": make_column(distant), "y": Y})
    assert model.coef_ * 1e12 == pytest.approx([1.5])


def test_fit_too_many_categories_raises_input_error():
    table = {"y": np.arange(5001), "g": [f"id {k}" for k in range(5001)]}
    with pytest.raises(linreg.InputError, match="'g' has 5,001 categories, and the limit is 5,000"):
        linreg.fit("y ~ g", table)


def test_fit_different_row_labels_raises_unless_one_index_is_default():
    frame = pd.DataFrame({"x": [1, None, 3, 4, 5], "y": [2, 4, 6, None, 10]})
    X, y = frame[["x"]].dropna(), frame.y.dropna()
    with pytest.raises(linreg.InputError, match="different row labels"):
        linreg.get_solver().fit(X, y)
    with pytest.raises(linreg.InputError, match="different row labels"):
        linreg.fit("z ~ x + y", {"z": Y, "x": X.x, "y": y})
    assert linreg.get_solver().fit(X, pd.Series([2, 6, 8, 10])).coef_ == pytest.approx([2])


@pytest.mark.parametrize(
    ("text", "first_year", "expected"),
    [
        ("13/03/55", 1930, "1955-03-13"),
        ("13/03/29", 1930, "2029-03-13"),
        ("13/03/55", None, "2055-03-13"),
        ("Jan-21", None, "2021-01-01"),
        ("Sept-21", 1900, "1921-09-01"),
    ],
)
def test_parse_date_two_digit_year_follows_first_year(text, first_year, expected):
    assert parse_date(text, "dmy", first_year) == parse_date(expected, "")
    assert has_two_digit_year(text, "dmy")
    assert not has_two_digit_year(expected, "dmy")


@pytest.mark.parametrize("text", ["21-Jan", "Jan 21", "10-21", "lot-21"])
def test_parse_date_without_year_is_nan(text):
    assert np.isnan(parse_date(text, "dmy"))


def test_apply_spec_percentages_reject_possible_fractions():
    column = ColumnSpec("x", "number", minimum=10, maximum=50, parse_options={"unit": "%"})
    assert apply_spec(column, convert_column(["10%", "0.5 %"], "x")).tolist() == [10, 0.5]
    assert apply_spec(column, np.array([20.0])).tolist() == [20]
    with pytest.raises(linreg.InputError, match=r"0.5 may be 0.5% or 50%"):
        apply_spec(column, np.array([0.1, 0.5]))
    with pytest.raises(linreg.InputError, match="numbers in %"):
        apply_spec(column, convert_column(["10 kg"], "x"))


@pytest.mark.parametrize(
    ("word", "option", "is_suggested"),
    [
        ("aera", "area", True),
        ("learningrate", "learning_rate", True),
        ("normal", "normal_equation", True),
        ("log1p", "log10", False),
        ("hc1", "hc3", False),
        ("gradient_descent", "coordinate_descent", False),
        ("male", "female", False),
        ("price_min", "price_max", False),
        ("sepal_length", "petal_length", False),
    ],
)
def test_format_suggestion_suggests_only_misspellings(word, option, is_suggested):
    assert bool(format_suggestion(word, [option])) == is_suggested
