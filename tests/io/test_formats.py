"""Parquet files, workbooks and other formats give what the same frame gives."""

import io
import re
import subprocess
import sys
import tracemalloc
import zipfile

import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import linreg
from linreg.errors import InputError

Y = [3.0, 5.5, 6.5, 9.25, 11.0, 12.5]
TYPED_COLUMNS = {
    "period": pd.period_range("2022-01", periods=6, freq="M"),
    "large_integer": 2**60 + np.array([0, 3, 4, 9, 11, 12]) * 2**30 + 1,
    "ordered": pd.Categorical(["low", "high", "mid"] * 2, ["mid", "low", "high"], ordered=True),
    "case_sensitive": pd.Categorical(["a", "A", "NA", "b", "a", "A"]),
    "boolean": [True, False, False, True, True, False],
}


@pytest.mark.parametrize("kind", TYPED_COLUMNS)
def test_parquet_typed_column_matches_frame_and_is_written_back(tmp_path, kind):
    frame, path = pd.DataFrame({"x": TYPED_COLUMNS[kind], "y": Y}), tmp_path / "table.parquet"
    frame.to_parquet(path)
    actual, expected = linreg.fit_file(path, "y", folds=0).model, linreg.fit("y ~ x", frame)
    assert actual.encoding_.names == expected.encoding_.names
    np.testing.assert_allclose(actual.coef_, expected.coef_, rtol=1e-12)
    linreg.predict_file(actual, path, output := io.StringIO())
    cells, _, predictions = zip(*(x.split(",") for x in output.getvalue().split()[1:]), strict=True)
    assert [cell.lower() for cell in cells] == [str(value).lower() for value in frame.x]
    np.testing.assert_allclose(np.array(predictions, float), expected.predict(frame), rtol=1e-12)


@pytest.mark.parametrize("write_table", [pl.DataFrame.write_parquet, pl.DataFrame.write_csv])
def test_consecutive_large_integers_are_not_rounded(tmp_path, write_table):
    frame = pl.DataFrame({"x": 2**60 + np.arange(6) ** 2, "y": 3.0 * np.arange(6) ** 2})
    write_table(frame, tmp_path / "table")
    np.testing.assert_allclose(linreg.fit_file(tmp_path / "table", "y", folds=0).model.coef_, [3])


@pytest.mark.parametrize("write_table", [pl.DataFrame.write_parquet, pl.DataFrame.write_csv])
def test_large_integers_with_missing_value_raise_only_if_used(tmp_path, write_table):
    large = [2**60 + step for step in range(5)]
    write_table(pl.DataFrame({"id": [*large, None], "x": range(6), "y": Y}), tmp_path / "table")
    assert list(linreg.fit_file(tmp_path / "table", formula="y ~ x").recipe.names) == ["x"]
    with pytest.raises(InputError, match="'id' holds integers that float64 would round"):
        linreg.fit_file(tmp_path / "table", "y", keep=["id"])


def test_parquet_list_column_is_left_out(tmp_path):
    pl.DataFrame({"x": range(6), "tags": [[y] for y in Y], "y": Y}).write_parquet(
        tmp_path / "table"
    )
    assert list(linreg.fit_file(tmp_path / "table", "y").columns_left_out) == ["tags"]


def test_parquet_period_is_a_date_before_pandas_is_imported(tmp_path):
    path = tmp_path / "table.parquet"
    pd.DataFrame({"x": TYPED_COLUMNS["period"], "y": Y}).to_parquet(path)
    code = "import linreg, sys; print(linreg.fit_file(sys.argv[1], 'y').recipe.columns['x'].origin)"
    output = subprocess.check_output([sys.executable, "-c", code, path], text=True)
    assert output.startswith("2022-01-01")


def test_dask_directory_is_read_in_partition_order(tmp_path):
    frame = pd.DataFrame({"x": np.arange(24.0), "y": 2 * np.arange(24.0)})
    dd.from_pandas(frame, npartitions=12).to_parquet(tmp_path)
    predictions = linreg.predict_file(linreg.fit("y ~ x", frame), tmp_path).predictions
    np.testing.assert_allclose(predictions, frame.y, atol=1e-9)


@pytest.mark.parametrize("keys", [list("aaabbb"), [1, 1, 1, 2, 2, 2], [True] * 3 + [False] * 3])
def test_polars_partitioned_directory_matches_frame(tmp_path, keys):
    frame = pl.DataFrame({"g": keys, "x": [1.5, 2, 4, 3, 7, 5], "y": Y})
    frame.write_parquet(tmp_path, partition_by="g")
    actual, expected = linreg.fit_file(tmp_path, "y", folds=0).model, linreg.fit("y ~ .", frame)
    assert actual.encoding_.names == expected.encoding_.names
    np.testing.assert_allclose(actual.coef_, expected.coef_)


def test_feather_file_error_names_the_format(tmp_path):
    pd.DataFrame({"x": Y, "y": Y}).to_feather(tmp_path / "table")
    with pytest.raises(InputError, match="Feather"):
        linreg.fit_file(tmp_path / "table", "y")


def write_workbook(path, number_format, edit_xml=str):
    """Write x = 0.1 to 0.5 in column AB of the second sheet, and y = 1 + 20x."""
    book = openpyxl.Workbook()
    sheet = book.create_sheet("data")
    sheet.append({"AA": "y", "AB": "x"})
    for step in range(1, 6):
        sheet.append({"AA": 1 + 2 * step, "AB": step / 10})
        sheet[f"AB{step + 1}"].number_format = number_format
    book.save(buffer := io.BytesIO())
    with zipfile.ZipFile(buffer) as source, zipfile.ZipFile(path, "w") as archive:
        for member in source.namelist():
            archive.writestr(member, edit_xml(source.read(member).decode()))
    return path


def convert_to_strict(xml):
    pattern = r"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
    return re.sub(pattern, r"purl.oclc.org/ooxml/\1", xml)


def empty_fills(xml):
    return re.sub(r"<fill>.*?</fill>", "<fill/>", xml)


@pytest.mark.parametrize("edit_xml", [str, convert_to_strict, empty_fills])
@pytest.mark.parametrize(
    ("number_format", "slope"),
    [("0%", 0.2), ("0.0%", 0.2), ("0.0%_)", 0.2), ("0.0_%", 20), ("0.0*%", 20), ('0.0"%"', 20)],
)
def test_workbook_only_percent_format_scales_values(tmp_path, edit_xml, number_format, slope):
    path = write_workbook(tmp_path / "book.xlsx", number_format, edit_xml)
    np.testing.assert_allclose(linreg.fit_file(path, "y", features=["x"]).model.coef_, [slope])


def test_model_fitted_on_percentages_rejects_fractions_from_read_excel(tmp_path):
    path = write_workbook(tmp_path / "book.xlsx", "0%")
    model = linreg.fit_file(path, "y", features=["x"]).model
    np.testing.assert_allclose(linreg.predict_file(model, path).predictions, [3, 5, 7, 9, 11])
    with pytest.raises(InputError, match="fitted in %"):
        model.predict(pd.read_excel(path, "data", engine="calamine"))


@pytest.mark.parametrize("row_count", [1, 200])
def test_text_file_oversized_cell_is_rejected_in_bounded_memory(write_file, row_count):
    path = write_file("x,y\n" + "1,2\n" * row_count + "a" * 100_000_000 + ",3\n")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="over 10,000,000 characters"):
            linreg.fit_file(path, "y")
        assert tracemalloc.get_traced_memory()[1] < 80_000_000
    finally:
        tracemalloc.stop()


def test_parquet_and_workbook_oversized_cell_is_rejected(tmp_path):
    cell, parquet_path = "a" * 10_000_001, tmp_path / "table.parquet"
    pl.DataFrame({"x": [cell, "b"], "y": [1, 2]}).write_parquet(parquet_path)
    workbook_path = write_workbook(
        tmp_path / "book.xlsx", "0", lambda x: x.replace(">x<", f">{cell}<")
    )
    for path in (parquet_path, workbook_path):
        with pytest.raises(InputError, match="over 10,000,000 characters"):
            linreg.fit_file(path, "y")
