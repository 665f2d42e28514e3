"""The six documented parsing rules, each on files that heuristics tend to misread."""

import bz2
import csv
import datetime
import gzip
import io
import lzma
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from file_samples import assert_fit, make_csv

import linreg
from linreg import InputError

NAN = float("nan")
CLEAN_CSV = "x,y\n1,3\n2,5\n4,9\n5,11\n"
FIXTURES = Path(__file__).parents[1] / "fixtures"


def join_notes(result):
    return " ".join(result.notes)


def predict_to_rows(model, path, **options):
    output = io.StringIO(newline="")
    linreg.predict_file(model, path, output, **options)
    return list(csv.reader(io.StringIO(output.getvalue(), newline="")))


@pytest.fixture
def workbook(tmp_path):
    def save_workbook(rows, edit_workbook=lambda book: None):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        edit_workbook(book)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save_workbook


# 1. Every row is used, reported or an error.


@pytest.mark.parametrize("seed", range(10))
def test_aggregate_detector_grade_named_average_is_data(fit, seed):
    random = np.random.default_rng(seed)
    grades = random.choice(["Poor", "Average", "Good"], 90)
    grades[[0, -1]] = "Average"
    x, y = random.uniform([[292], [499]], [[294], [501]], (2, 90)).round(seed % 3)
    assert fit(make_csv("grade,x,y", grades, x, y)).rows_used == 90


def test_aggregate_detector_titles_in_unused_column_are_data(fit):
    titles = [f"{word} {i}" for i, word in enumerate(["All Season Tyre", "Total Care"] * 10)]
    x = [100 + i % 3 for i in range(20)]
    assert_fit(fit(make_csv("title,x,y", titles, x, [1 + 2 * v for v in x])), 1, {"x": 2}, rows=20)


def test_aggregate_detector_small_coincidental_sum_is_data(fit):
    content = make_csv(
        "title,x,y", ["Up", "Jaws", "Total Recall", "Big"], [1, 2, 3, 9], [3, 5, 7, 19]
    )
    assert_fit(fit(content), 1, {"x": 2}, rows=4)


@pytest.mark.parametrize("first", [0, 10])
def test_aggregate_detector_geometric_series_is_data(fit, first):
    n = [2**power for power in range(first, first + 12)]
    assert_fit(fit(make_csv("n,y", n, [8 * x + 32 for x in n])), 32, {"n": 8}, rows=12)


def test_tokenizer_stray_quote_raises_input_error(fit):
    content = 'x,y,note\n1,2,ok\n2,4,"big one\n3,6.1,ok\n4,8,red; wet\n\n5,10,pipe 5"\n6,12,ok\n'
    with pytest.raises(InputError, match=r"Line 3 opens a quote.*line 7.*quotes=False"):
        fit(content)
    assert fit(content, quotes=False).rows_used == 6
    assert fit(content, quotes=True, features=["x"]).rows_used == 3


def test_row_classifier_single_text_cell_counts_as_excluded(fit):
    result = fit("x,y\n1,3\n<LOD,\n2,5\nfailed,\n4,9\nlost in the post,\n5,11\nfailed,\n")
    assert_fit(result, 1, {"x": 2}, rows=4)
    assert result.rows_left_out == 4
    assert "lines 3, 5, 7, 9" in join_notes(result)


def test_fit_file_hc3_singleton_category_error_names_line(fit):
    content = "x,g,y\n1,a,3\n,a,1\n2,a,6\n3,b,7\n9,rare,4\n4,b,9\n5,b,12\n6,a,12\n"
    with pytest.raises(InputError, match=r"(?i)line 6.*g=rare"):
        fit(content, errors="hc3")


# 2. A column's cells determine its type.


@pytest.mark.parametrize("name", ["consolidated_sales", "sales to date"])
def test_column_profile_date_like_name_stays_numeric(fit, name):
    x = [1204.5, 1310.2, 1422.8, 1518.1]
    assert_fit(fit(make_csv(f"{name},y", x, [2409, 2620.4, 2845.6, 3036.2])), 0, {name: 2})


def test_decimal_separator_unused_column_is_ignored(fit):
    content = (
        'rent,devices,score\n"1,250",1,30\n"2,100","1,2",47\n"1,600",3,38\n'
        '"3,050","2,3",66\n"1,900",2,42\n"2,700","1,3",60\n'
    )
    assert fit(content, "score", features=["rent"]).model.coef_ == pytest.approx(0.0201319, 1e-5)
    with pytest.raises(InputError, match=r"'rent'.*decimal="):
        fit(content, "score")


def test_date_parser_compact_timestamps_give_days(fit):
    stamps = ["20240105T000000", "20240106T120000", "20240109T000000"]
    assert_fit(fit(make_csv("when,y", stamps, [1, 4, 9])), 1, {"when": 2})


def test_workbook_percent_cells_match_csv(fit, workbook):
    def format_as_percent(book):
        for (cell,) in book.active["A2:A4"]:
            cell.number_format = "0.0%"

    path = workbook([["x", "y"], [0.05, 11], [0.07, 15], [0.01125, 3.25]], format_as_percent)
    from_csv = fit("x,y\n5%,11\n7%,15\n1.125%,3.25\n")
    assert_fit(from_csv, 1, {"x": 2})
    assert_fit(linreg.fit_file(path, "y"), 1, {"x": 2})
    assert linreg.predict_file(from_csv.model, path).predictions == pytest.approx([11, 15, 3.25])
    from_frame = linreg.fit("y ~ x", {"x": [0.01, 0.02, 0.07], "y": [3, 5, 15]})
    assert linreg.predict_file(from_frame, path).predictions == pytest.approx([11, 15, 3.25])


def test_workbook_merged_cells_are_filled_and_hidden_sheet_ignored(workbook):
    def edit_workbook(book):
        book.active.merge_cells("A2:A4")
        book.active.merge_cells("A5:A7")
        hidden = book.create_sheet("Old", 0)
        for row in [["x", "y"], [1, 0], [2, 0], [3, 7]]:
            hidden.append(row)
        hidden.sheet_state, book.active = "hidden", 1

    groups = ["a", None, None, "b", None, None]
    rows = [["g", "x", "y"], *zip(groups, [1, 2, 4, 1, 3, 7], [3, 5, 9, 8, 12, 20], strict=True)]
    assert_fit(linreg.fit_file(workbook(rows, edit_workbook), "y"), 1, {"g=b": 5, "x": 2}, rows=6)


def test_parquet_declared_types_are_used(tmp_path):
    hours = np.array([1, 2, 4, 7, 3, 9])
    frame = pd.DataFrame(
        {"size": pd.Categorical([1, 2, 5] * 2), "wait": pd.to_timedelta(hours, "h").as_unit("ns")},
        index=pd.date_range("2024-01-01", periods=6, name="day"),
    )
    frame["y"] = 1 + hours + np.array([0, 7, 3] * 2)
    frame.to_parquet(tmp_path / "a.parquet")
    result = linreg.fit_file(tmp_path / "a.parquet", "y")
    assert_fit(result, 1, {"size=2": 7, "size=5": 3, "wait": 24})
    frame.assign(wait=frame.wait.dt.as_unit("us")).to_parquet(tmp_path / "b.parquet")
    actual = linreg.predict_file(result.model, tmp_path / "b.parquet").predictions
    assert actual == pytest.approx(frame.y.to_numpy())


def test_parquet_unused_nested_columns_are_accepted(tmp_path):
    odd = {"list": [[1], None, []], "bytes": [b"\xff", b"", None], "nothing": [None] * 3}
    odd |= {"record": [{"a": 1}] * 3, "time": [datetime.time(1)] * 3}
    pq.write_table(pa.table(odd | {"x": [1, 2, 4], "y": [3.0, 5, 9]}), tmp_path / "t.parquet")
    result = linreg.fit_file(tmp_path / "t.parquet", "y", features=["x"])
    assert_fit(result, 1, {"x": 2})
    assert [row[0] for row in predict_to_rows(result.model, tmp_path / "t.parquet")] == [
        "list", "[1]", "", "[]"
    ]  # fmt: skip


def test_category_parser_keep_case_distinguishes_labels(fit, write_file):
    content = make_csv("unit,y", ["mg", "Mg", "kg"] * 4, [1, 9, 4] * 4)
    assert "keep_case=True" in join_notes(fit(content))
    result = fit(content, keep_case=True)
    assert linreg.predict_file(
        result.model, write_file("unit\nMg\nmg\n")
    ).predictions == pytest.approx([9, 1])


def test_undeclared_sentinel_value_raises_input_error(fit):
    content = make_csv("x,y", range(1, 9), [5, 7, -999, 11, 13, -999, 17, 19.5])
    with pytest.raises(InputError, match=r"Line 4 has -999 in column 'y'.*missing='-999'"):
        fit(content)
    model = fit(content, missing=-999).model
    assert [model.intercept_, *model.coef_] == pytest.approx([2.8733, 2.046667], abs=5e-5)
    assert fit(content, not_missing=-999).rows_used == 8


def test_predict_file_undeclared_sentinel_value_raises_input_error(fit, write_file):
    model, path = fit(CLEAN_CSV).model, write_file("x\n1\n-999\n3\n", "new.csv")
    with pytest.raises(InputError, match=r"Line 3 has -999.*missing='-999'"):
        linreg.predict_file(model, path)
    predictions = linreg.predict_file(model, path, missing=-999).predictions
    assert predictions == pytest.approx([3, NAN, 7], nan_ok=True)


def test_sentinel_value_near_range_is_data(fit):
    x = [199, 499, 999, 299]
    assert_fit(fit(make_csv("x,y", x, [1 + 2 * v for v in x])), 1, {"x": 2}, rows=4)


@pytest.mark.parametrize("name", ["minutes_on_phone", "valid", "rapid", "zipper"])
def test_column_profile_identifier_substring_is_included(fit, name):
    assert_fit(fit(make_csv(f"{name},y", [10, 25, 40], [21, 51, 81])), 1, {name: 2})


def test_column_profile_numbered_labels_are_categories(fit):
    insured = ["1. Yes", "2. No"] * 3
    content = make_csv(
        "insured,age,wage", insured, [30, 25, 45, 41, 52, 33], [52, 38, 66, 50, 75, 45]
    )
    actual = fit(content, "wage").to_dict()["coefficients"]
    assert list(actual) == ["insured=2. No", "age"]
    assert actual["age"] == pytest.approx(0.934326, abs=5e-7)


def test_column_profile_digit_prefixed_labels_are_categories(fit):
    result = fit(make_csv("style,y", ["1Story", "2Story", "SLvl"] * 2, [1, 5, 3] * 2))
    assert_fit(result, 1, {"style=2Story": 4, "style=SLvl": 2})


def test_column_profile_unit_typo_raises_input_error(fit):
    weights = [f"{50 + i % 30} kg" for i in range(300)]
    with pytest.raises(InputError, match="Line 302 has '70 kgg' in column 'x'"):
        fit(make_csv("x,y", [*weights, "70 kgg"], range(301)))


def test_fit_file_6000_columns_selects_one(fit):
    header = ",".join(f"c{i}" for i in range(6000))
    content = make_csv(f"{header},y", [",".join([x] * 6000) for x in "124"], [3, 5, 9])
    assert_fit(fit(content, features=["c77"]), 1, {"c77": 2})


# 3. Prediction reuses the parse options from fitting.


def test_ambiguous_total_raises_in_metrics_and_is_noted_in_prediction(fit, write_file):
    model, path = (
        fit(CLEAN_CSV).model,
        write_file("name,x,y\na,1,3\nb,2,5\nTotal,7,90\n", "new.csv"),
    )
    with pytest.raises(InputError, match="Line 4"):
        model.metrics(path)
    assert "Line 4" in join_notes(linreg.predict_file(model, path))


def test_predict_file_saved_model_reuses_decimal_and_missing_codes(fit, write_file, tmp_path):
    content = "area;y\n1.100;2.201\n900;1.801\n-1;5\n2.500;5.001\n"
    fit(content, decimal=",", missing=-1, save=tmp_path / "m.json")
    path = write_file("area\n1.250\n-1\n2.000\n")
    expected = pytest.approx([2501, NAN, 4001], nan_ok=True)
    assert linreg.predict_file(tmp_path / "m.json", path).predictions == expected


def test_predict_file_conflicting_date_order_raises_input_error(fit, write_file):
    model = fit("day,y\n01/02/2024,1\n13/02/2024,25\n03/02/2024,5\n").model
    with pytest.raises(InputError, match=r"Line 3 .*dmy.*date_order="):
        linreg.predict_file(model, write_file("day\n05/02/2024\n02/13/2024\n"))


def test_file_model_frame_and_path_give_same_predictions(write_file):
    path = write_file("date,y\n20240101,1\n20240103,5\n20240201,63\n")
    model = linreg.fit_file(path, "y").model
    assert model.predict(pd.read_csv(path)) == pytest.approx([1, 5, 63])
    assert model.predict(path) == pytest.approx([1, 5, 63])


def test_file_model_date_origin_survives_partial_fit_and_is_checksummed(fit, write_file, tmp_path):
    model = fit("day,y\n2024-01-01,1\n2024-01-03,5\n2024-01-04,7\n", save=tmp_path / "m.json").model
    model.partial_fit({"day": ["2024-01-10"], "y": [19.0]})
    assert linreg.predict_file(model, write_file("day\n2024-01-05\n")).predictions == pytest.approx(
        [9]
    )
    edited = write_file(
        (tmp_path / "m.json").read_text().replace("2024-01-01", "2024-01-02"), "e.json"
    )
    with pytest.raises(linreg.ModelFileError):
        linreg.predict_file(edited, write_file("day\n2024-01-05\n"))


def test_predict_file_version_1_model_keeps_predictions(write_file):
    path = write_file("rate;zone;sold;area\n5%;INLAND;02/03/2024;10,5\n6%;coast;2024-03-01;-1\n")
    actual = linreg.predict_file(FIXTURES / "model-version-1-rates.json", path).predictions
    assert actual == pytest.approx([1 + 2 * 5 + 7 + 1 + 3 * 10.5, NAN], nan_ok=True)


# 4. All errors in one run, and every default can be turned off.


def test_fit_file_several_errors_are_reported_together(fit):
    rows = ["1;1,250;01/02/2024;3", "12o;2,500;03/02/2024;5", "3;4;05/02/2024;7;7"]
    rows += ["4;5;06/02/2024;x", "5o;6;07/02/2024;9", "6;7;08/02/2024;9"]
    with pytest.raises(InputError) as raised:
        fit("\n".join(["a;b;c;y", *rows]))
    for fragment in ("'12o'", "the next: 6", "decimal=", "date_order=", "Line 4 has more", "'x'"):
        assert fragment in str(raised.value)
    with pytest.raises(InputError, match=r"(?s)no column 'v'.*no column 'u'"):
        fit(CLEAN_CSV, features=["u"], weights="v")


def test_not_missing_na_becomes_category(fit, write_file):
    content = make_csv("pool,y", ["NA", "big", "small", "big", "small", "NA"], [1, 9, 4, 9, 4, 1])
    assert "not_missing='NA'" in join_notes(fit(content))
    result = fit(content, not_missing="NA")
    assert_fit(result, 9, {"pool=NA": -8, "pool=small": -5}, rows=6)
    assert linreg.predict_file(result.model, write_file("pool\nNA\n")).predictions == pytest.approx(
        [1]
    )


@pytest.mark.parametrize("codes", [["EU", "NA", "AS"], ["CA", "NY", "NA"]])
def test_category_parser_na_among_codes_raises_input_error(fit, codes):
    content = make_csv("region,y", codes * 2, [1, 5, 3] * 2)
    with pytest.raises(InputError, match="missing='NA' or not_missing='NA'"):
        fit(content)
    assert fit(content, not_missing="NA").rows_used == 6
    assert fit(content, missing="NA").rows_used == 4


def test_keep_option_excluded_column_is_included(fit):
    content = make_csv("id,x,y", [1, 2, 3, 4], [1, 0, 2, 5], [12, 21, 33, 46])
    assert "keep=" in join_notes(fit(content))
    assert_fit(fit(content, keep=["id"]), 1, {"id": 10, "x": 1})


def test_fit_file_keywords_match_command_options(fit):
    content = make_csv("x,y", range(1, 11), [2, 4, 7, 8, 11, 12, 13, 17, 18, 20])
    seeded, same = (fit(content, test_size=3, **{key: 1}) for key in ("seed", "random_state"))
    assert seeded.test_metrics == same.test_metrics != fit(content, test_size=3).test_metrics
    assert fit(content, no_intercept=True).model.intercept_ == 0
    assert fit(content, solver="batch_gd", learning_rate=0.1).model.learning_rate == 0.1
    with pytest.raises(linreg.ParameterError, match="Did you mean 'decimal'"):
        fit(content, decimals=",")
    with pytest.raises(InputError, match=r"linreg.fit\(formula, data\)"):
        linreg.fit_file(pd.DataFrame({"y": [1]}), "y")


# 5. One row out for each row in.


def test_predict_file_training_file_writes_every_row(write_file):
    path = write_file("country,x,y\nA,1,3\nA,2,5\nB,3,9\nB,4,10\nA,5,11\nC,,7\n")
    rows = predict_to_rows(linreg.fit_file(path, "y").model, path)
    assert (len(rows), rows[-1]) == (7, ["C", "", "7", ""])
    assert float(rows[1][-1]) == pytest.approx(3.0909, abs=5e-5)


@pytest.mark.parametrize("content", ["id,x\nA,1\nB\nC,3\n", "id,x\nA,1\nC,3\nB\n"])
def test_predict_file_short_row_is_written(fit, write_file, content):
    rows = predict_to_rows(fit(CLEAN_CSV).model, write_file(content))
    assert sorted(rows[1:]) == [["A", "1", "3"], ["B", "", ""], ["C", "3", "7"]]


def test_predict_file_last_row_like_footnote_is_written(fit, write_file):
    rows = predict_to_rows(fit(CLEAN_CSV).model, write_file("city,x\nRome,1\nRio de Janeiro,\n"))
    assert rows[1:] == [["Rome", "1", "3"], ["Rio de Janeiro", "", ""]]


def test_predict_file_unseen_category_gives_nan_and_note(fit, write_file):
    model = fit(make_csv("zone,y", ["INLAND", "COAST"] * 2, [1, 5, 1, 5])).model
    result = linreg.predict_file(model, write_file("zone\ninland\nISLAND\n"))
    assert result.predictions == pytest.approx([1, NAN], nan_ok=True)
    assert "'ISLAND'" in join_notes(result)
    assert "line 3" in join_notes(result)


def test_test_size_category_only_in_test_set_is_unseen(fit):
    groups = ["a", "b"] * 5
    groups[linreg.train_test_split(range(10), range(10), 3)[1][0]] = "rare"
    y = [x + {"a": 1, "b": 5, "rare": 100}[group] for x, group in enumerate(groups)]
    result = fit(make_csv("g,x,y", groups, range(10), y), test_size=3)
    assert_fit(result, 1, {"g=b": 4, "x": 1})
    assert result.test_metrics.rmse < 1e-12
    assert "not seen" in join_notes(result)


def test_predict_file_absent_constant_column_is_accepted(fit, write_file):
    model = fit(make_csv("site,x,y", "aaa", [1, 2, 4], [3, 5, 9])).model
    assert linreg.predict_file(model, write_file("x\n3\n")).predictions == pytest.approx([7])


def test_predict_command_cp1252_console_writes_cells_in_utf_8(fit, write_file, tmp_path):
    fit(CLEAN_CSV, save=tmp_path / "m.json")
    cells = ["two\nlines", "a\r\nb", "-", "Łódź", ' say "hi", ', "007", "-1,5", "+"]
    text = io.StringIO(newline="")
    csv.writer(text).writerows([["note", "x"], *([cell, "1.50"] for cell in cells)])
    command = [
        sys.executable,
        "-m",
        "linreg",
        "predict",
        tmp_path / "m.json",
        write_file(text.getvalue()),
    ]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    rows = list(csv.reader(io.StringIO(output.decode(), newline="")))
    assert [row[:2] for row in rows[1:]] == [[cell, "1.50"] for cell in cells]


@pytest.mark.parametrize("cell", ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", " =A1", "-A1", "\t=1"])
def test_write_rows_spreadsheet_formula_is_escaped(fit, write_file, cell):
    assert (
        predict_to_rows(fit(CLEAN_CSV).model, write_file(f'n,x\n"{cell}",1\n'))[1][0] == f"'{cell}"
    )


# 6. Encodings, dialects and compression.


@pytest.mark.parametrize(
    ("encoding", "labels"), [("cp1251", ["север", "юг"]), ("gbk", ["南", "湎"])]
)
def test_category_parser_mojibake_labels_stay_distinct(fit, encoding, labels):
    content = make_csv("g,y", labels * 2, [1, 5] * 2).encode(encoding)
    result = fit(content)
    assert abs(result.model.coef_) == pytest.approx([4])
    assert "as cp1252" in join_notes(result)
    assert "encoding=" in join_notes(result)
    assert set(fit(content, encoding=encoding).recipe.columns["g"].categories) == set(labels)


@pytest.mark.parametrize(
    "content",
    [
        'x\ty z\tname\n1.0   3.   0\t"ford pinto"\n  2.0  5.  0\t"a  b"\n4   9 0\t"vw"  \n',
        "x y\n1 1 3\n2 2 5\n3 4 9\n",
        "x\ty\nFord\t1\t3\nVW\t2\t5\nFiat\t4\t9\n",
        'x,address,y\n1,"12 Main St, Apt 4\nSpringfield, IL",3\n2,b,5\n4,c,9\n',
        'x,y,address\n1,3,"12 Main St\nSpringfield, IL, 62701"\n2,5,b\n4,9,c\n',
        'x, note, y\n1, "a, b", 3\n2, "c", 5\n4, d, 9\n',
        "x,y,note\n1,3," + "long " * 28_000 + "\n2,5,b\n4,9,c\n",
        ",x,y,answer\n0,1,3,y\n1,2,5,n\n2,4,9,y\n",
    ],
    ids=lambda content: repr(content[:24]),
)
def test_tokenizer_unusual_dialect_gives_all_rows(fit, content):
    assert_fit(fit(content, features=["x"]), 1, {"x": 2}, rows=3)


def test_tokenizer_inch_marks_in_large_file_give_all_rows(fit):
    content = "x,y,note\n" + '1,3,a 5" pipe\n2,5,plain\n4,9,3" by 4" by 5"\n' * 110_000
    assert_fit(fit(content, features=["x"]), 1, {"x": 2}, rows=330_000)


def test_open_table_gzip_is_decompressed(fit):
    assert_fit(fit(gzip.compress(CLEAN_CSV.encode())), 1, {"x": 2}, rows=4)
    with pytest.raises(InputError, match="Cannot read"):
        fit(gzip.compress(CLEAN_CSV.encode())[:-12])


def test_open_table_zip_is_extracted(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", CLEAN_CSV)
        archive.writestr("__MACOSX/._t.csv", "")
    assert_fit(linreg.fit_file(tmp_path / "t.zip", "y"), 1, {"x": 2}, rows=4)


def test_open_table_parquet_directory_includes_partition_keys(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 4, 5], "g": list("abab"), "y": [3, 8, 9, 14]})
    frame.to_parquet(tmp_path / "parts", partition_cols=["g"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    assert_fit(linreg.fit_file(tmp_path / "parts", "y"), 1, {"x": 2, "g=b": 3}, rows=4)


def test_file_functions_csv_input_do_not_import_pandas(write_file, tmp_path):
    path, saved = write_file("g,x,y\na,1,3\nb,2,5\na,,9\nb,4,8\na,5,1\nb,1\n"), tmp_path / "m.json"
    program = (
        "import linreg, sys; path, saved = sys.argv[1:]; linreg.fit_file(path, 'y', save=saved);"
        "linreg.predict_file(saved, path, sys.stderr); print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, path, saved]).strip() == b"False"


# Totals and missing values in unusual positions.

GROUPS = "a,11,23\nb,12,25\nc,14,29\n", "d,13,27\ne,15,31\nf,18,37\n"


@pytest.mark.parametrize(
    "content",
    [
        "r,s,x,y\nN,a,11,23\nN,b,12,25\nN,c,14,29\nN,Total,37,77\n"
        "S,a,13,27\nS,b,15,31\nS,c,18,37\nS,Total,46,95\n",
        "r,x,y\nNorth total,37,77\n{}South total,46,95\n{}".format(*GROUPS),
    ],
)
def test_aggregate_detector_pivot_subtotals_are_excluded(fit, content):
    result = fit(content, features=["x"])
    assert_fit(result, 1, {"x": 2}, rows=6)
    assert result.rows_left_out == 2


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("s,x,y\na,1200,2700\nb,3001,6400\nc,2100,4403\nd,4500,9400\nUS,10802,22903\n", 6),
        ("x,rate,y\n12,.1,27\n30,.3,64\n21,.2,44\n45,.4,94\n108,.25,229\n", 6),
        ("r,x,y\n{}{},83,172\nAverage,13.8,28.7\n".format(*GROUPS), 8),
        ("r,x,y\n{}Subtotal,37,77\n{}Subtotal,50,99\ng,11,23\n".format(*GROUPS), 9),
        ("g,x,y\nb,2,5\na,3,7\nb,4,9\na,5,11\nb,<LOD,<LOD\n", 6),
        ("x,y\n10,23\n12,27\n999.9,30\n15,33\n", 4),
    ],
)
def test_fit_file_ambiguous_row_raises_input_error(fit, content, line):
    with pytest.raises(InputError, match=f"Line {line} "):
        fit(content)


def test_category_parser_sodium_symbol_is_not_missing(fit):
    assert_fit(fit(make_csv("el,y", ["Na", "Cl"] * 2, [5, 1] * 2)), 1, {"el=Na": 4}, rows=4)


def test_not_missing_na_stays_missing_in_numeric_column(fit):
    content = make_csv("g,x,y", ["NA", "a"] * 3, [1, 2, 4, "NA", 7, 3], [3, 9, 9, 0, 15, 11])
    assert_fit(fit(content, not_missing="NA"), 5, {"g=NA": -4, "x": 2}, rows=5)


def test_workbook_error_cells_are_excluded_and_mixed_formats_raise(workbook):
    rows = [["x", "y"], [0.1, 3], ["#N/A", "#N/A"], [0.2, 5], [0.4, 9], [45, 1]]
    assert linreg.fit_file(workbook(rows), "y").rows_left_out == 1

    def format_as_percent(book):
        for (cell,) in book.active["A2:A5"]:
            cell.number_format = "0%"

    with pytest.raises(InputError, match="Row 6 has '45'"):
        linreg.fit_file(workbook(rows, format_as_percent), "y")


def test_parquet_directory_integer_and_float_files_are_unified(tmp_path):
    pq.write_table(pa.table({"x": [1, 2], "y": [3, 5]}), tmp_path / "0.parquet")
    pq.write_table(pa.table({"x": [4.5], "y": [10]}), tmp_path / "1.parquet")
    assert_fit(linreg.fit_file(tmp_path, "y"), 1, {"x": 2}, rows=3)


def test_predict_file_currency_symbol_is_accepted(fit, write_file):
    assert linreg.predict_file(
        fit(CLEAN_CSV).model, write_file("x\n$3\n")
    ).predictions == pytest.approx([7])


def test_fit_file_exclude_contradicting_formula_raises_parameter_error(write_file):
    with pytest.raises(linreg.ParameterError, match="contradicts"):
        linreg.fit_file(write_file(CLEAN_CSV), formula="y ~ x", exclude=["x"])


# A missing-value code is matched by value, in the column's number or date format.


@pytest.mark.parametrize(
    ("code", "missing_token", "cell", "value"),
    [
        ("-99,9", "-99,9", "3", 3),
        ("-99.9", "-99,9", "3", 3),
        ("9.999", "9.999", "9,999", 9.999),
        ("99", "99", "99.000", 99_000),
        ("99.000", "99.000", "99", 99),
    ],
)
def test_missing_code_with_decimal_comma_matches_by_value(fit, code, missing_token, cell, value):
    y = f"{1 + 2 * value:.4f}".replace(".", ",")
    result = fit(f"x;y\n1,5;4\n2;5\n{missing_token};7\n4;9\n{cell};{y}\n", missing=code)
    assert_fit(result, 1, {"x": 2}, rows=4)


def test_missing_code_in_float32_matches_by_value(tmp_path):
    path = tmp_path / "t.parquet"
    pd.DataFrame({"x": np.float32([1, 2, -99.9, 4]), "y": [3, 5, 7, 9]}).to_parquet(path)
    with pytest.raises(InputError, match=r"missing='-99\.9' "):
        linreg.fit_file(path, "y")
    assert_fit(linreg.fit_file(path, "y", missing=-99.9), 1, {"x": 2}, rows=3)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_missing_code_date_excludes_row(tmp_path, kind):
    days = pd.to_datetime(["2024-01-01", "2024-01-02", "1900-01-01", "2024-01-04"])
    frame = pd.DataFrame({"day": days, "y": [1, 3, 5, 7]})
    getattr(frame, f"to_{kind}")(tmp_path / "t", index=False)
    assert_fit(linreg.fit_file(tmp_path / "t", "y", missing="1900-01-01"), 1, {"day": 2}, rows=3)


@pytest.mark.parametrize("options", [{"target": "day"}, {"weights": "day"}])
def test_fit_file_date_as_target_or_weights_raises_input_error(fit, options):
    with pytest.raises(InputError, match="Line 2 has '2024-01-01' in column 'day', which is not"):
        fit("day,x,y\n2024-01-01,1,3\n2024-01-03,2,5\n2024-01-07,4,9\n", **options)


def test_parse_column_late_hexadecimal_raises_input_error(fit):
    with pytest.raises(InputError, match="Line 802 has '0x10'"):
        fit("x,y\n" + "1,3\n2,5\n" * 400 + "0x10,9\n")


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_open_table_compressed_csv_or_parquet_is_read(fit, compress):
    assert_fit(fit(compress(CLEAN_CSV.encode())), 1, {"x": 2}, rows=4)
    assert_fit(fit(compress(pd.read_csv(io.StringIO(CLEAN_CSV)).to_parquet())), 1, {"x": 2}, rows=4)
    with pytest.raises(InputError, match="Cannot read"):
        fit(compress(CLEAN_CSV.encode())[:20] + b"damaged" * 9)


def test_write_rows_duration_is_formatted_as_days(fit, tmp_path):
    waits = pd.to_timedelta([36, -6, None], "h")
    pd.DataFrame({"wait": waits, "x": [1, 2, 3]}).to_parquet(tmp_path / "t.parquet")
    rows = predict_to_rows(fit(CLEAN_CSV).model, tmp_path / "t.parquet")
    assert [row[0] for row in rows] == ["wait", "1.5 days", "-0.25 days", ""]


def test_predict_file_missing_value_in_constant_column_is_ignored(fit, write_file):
    with pytest.warns(linreg.DependentColumnWarning):
        model = fit("k,x,y\n7,1,3\n7,2,5\n7,4,9\n").model
    result = linreg.predict_file(model, write_file("k,x\n,1\n7,\n7,3\n"))
    assert result.predictions == pytest.approx([3, NAN, 7], nan_ok=True)


def test_predict_file_intercept_only_model_predicts_every_row(write_file):
    model = linreg.fit_file(write_file(CLEAN_CSV), formula="y ~ 1").model
    assert [row[-1] for row in predict_to_rows(model, write_file(CLEAN_CSV))] == [
        "prediction",
        *"7777",
    ]


def test_compare_file_excluded_row_is_noted_once(write_file):
    notes, path = [], write_file(make_csv("x,y", ["", *range(20)], [i * i for i in range(21)]))
    result = linreg.compare_file(path, "y", solvers=["qr"], on_note=notes.append)
    assert " ".join([*notes, str(result)]).count("no value for 'x'") == 1
