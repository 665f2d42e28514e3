"""Finding the table in a file: encodings, delimiters, headers, notes and totals."""

import datetime
import re
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from file_samples import assert_fit, make_csv

import linreg

CLEAN_CSV = "x,y\n1,3\n2,5\n4,9\n5,11\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN_CSV,
        CLEAN_CSV.replace("\n", "\r\n"),
        CLEAN_CSV.replace("\n", "\r"),
        CLEAN_CSV.rstrip(),
        CLEAN_CSV + "\x1a",
        CLEAN_CSV.replace(",", ";"),
        CLEAN_CSV.replace(",", "\t"),
        CLEAN_CSV.replace(",", " | "),
        CLEAN_CSV.replace(",", "   "),
        CLEAN_CSV.replace("\n", ",\n"),
        CLEAN_CSV.encode("utf-8-sig"),
        CLEAN_CSV.encode("utf-16"),
        "sep=;\n" + CLEAN_CSV.replace(",", ";"),
        "Survey of y, spring\n\nx,y\n1,3\n\n2,5\n,\n4,9\n5,11\n\nSource: our own, 2024\n",
        "y\nExported,2024-01-01\n" + CLEAN_CSV + "Figures for 2024 are provisional\n",
        "x,y\n-,$\n1,3\n2,5\n4,9\n5,11\n",
        "x,y\nm2,EUR\n1,3\n2,5\n4,9\n5,11\n",
        "x,y\n1,3\n2,5\nx,y\n4,9\n5,11\n",
        "# a comment\nx,y\n1,3\n# 3,8\n2,5\n4,9\n5,11\n",
        "# x, y\n" + CLEAN_CSV,
        '"x" "y"\n"1" 1 3\n"2" 2 5\n"3" 4 9\n"4" 5 11\n',
        '"x","y"\n"a",1,3\n"b",2,5\n"c",4,9\n"d",5,11\n',
        "# y,x\n3,1\n5,2\n9,4\n11,5\n",
        "# y x\n3 1\n5 2\n9 4\n11 5\n",
        "```csv\n" + CLEAN_CSV + "```\n",
        '"x","y"\n"1","3"\n"2","5"\n"4","9"\n"5","11"\n',
    ],
)
def test_fit_file_dialect_variant_matches_clean_file(fit, content):
    result = fit(content)
    assert_fit(result, 1, {"x": 2}, rows=4)
    assert result.rows_left_out == 0


def test_fit_file_skipped_lines_are_reported(fit):
    notes = fit("Title\n\n" + CLEAN_CSV + "\nSource: ours\n").notes
    assert notes == [
        "Skipped 2 rows above the header.",
        "Skipped 1 row: a blank line (line 8).",
        "Skipped 1 row: a comment or footnote (line 9).",
    ]


def test_tokenizer_commas_in_names_selects_semicolon(fit):
    result = fit("Area, m2;Price, EUR\n1,5;4\n2;5\n4;9\n", "price, eur")
    assert_fit(result, 1, {"Area, m2": 2})


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_detect_encoding_non_ascii_after_64_kb_is_decoded(fit, encoding):
    content = "town,y\n" + "Paris,1\n" * 10_000 + "Orléans,3\n" * 2
    assert_fit(fit(content.encode(encoding)), 3, {"town=Paris": -2}, rows=10_002)
    assert fit(content.encode(encoding)).to_dict()["baselines"] == {"town": "Orléans"}


def test_encoding_option_overrides_detection(fit):
    content = CLEAN_CSV.replace("x", "площадь").encode("cp1251")
    assert_fit(fit(content, encoding="cp1251"), 1, {"площадь": 2})
    with pytest.raises(linreg.InputError, match="encoding="):
        fit(content, encoding="utf-8")


def test_resolve_names_case_and_whitespace_are_ignored(fit):
    assert_fit(fit(CLEAN_CSV.replace("x,y", " X , Sale  Price "), "sale_price"), 1, {"X": 2})


def test_header_false_generates_column_names(fit):
    assert_fit(fit(CLEAN_CSV[4:], "column2", header=False), 1, {"column1": 2}, rows=4)


def test_find_header_consecutive_years_are_names(fit):
    assert_fit(fit(CLEAN_CSV.replace("x,y", "2023,2024"), "2024"), 1, {"2023": 2})


def test_make_unique_names_duplicates_get_positions(fit):
    result = fit("x,x,y\n1,0,3\n2,1,8\n4,0,9\n5,1,14\n")
    assert_fit(result, 1, {"x (column 1)": 2, "x (column 2)": 3})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("4,a,30\nx,g,y\n1,a,3\n2,b,5\n", "Row 1 looks like data, but is above the header"),
        ("x,y\n<1,<3\n2,5\n4,9\n5,11\n", "Line 2 has '<1'"),
        (CLEAN_CSV[4:], "header=False"),
        ("x,yy\n1,2\n", "no column 'y'. Did you mean 'yy'"),
        ("x,y,y\n1,2,3\n", "no column 'y'.*column 2"),
        ("Y ,x, Y\n1,2,3\n", "no column 'y'"),
        ("dry mass y z\n1 3 7\n2 5 1\n4 9 2\n", "more words than the rows have cells"),
        ("x,y\n1,1,250\n2,2,500\n", "Line 2 has more cells"),
        ("x,y\n1,3\n2,5\n4 min,9\n5,11\n", "Line 4 has .* in column 'x'"),
        ("x,y\n1,3\n2,5,5\n4,9\n", "Line 3 has more cells than the header"),
        ('x,y\n1,3\n"2,5\n4,9\n', "Line 3 opens a quote"),
        ('n,x,y\n"a,1,3\nb,2,5\nc",4,9\nd,5,11\n', "Line 2 opens a quote"),
        ("x," * 60_000 + "y", "more than 50,000 cells"),
        (b"PK\x03\x04 not a workbook", "not a zip file"),
        (b"PAR1\x15 not a table", "Cannot read .*Parquet"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_fit_file_invalid_file_error_names_cause(fit, content, message):
    with pytest.raises(linreg.InputError, match=message):
        fit(content)


def test_row_classifier_short_row_is_excluded_unless_padded(fit):
    result = fit("x,y,z\n1,3,7\n2,5,7\n8,7\n4,9,7\n", features=["x"])
    assert_fit(result, 1, {"x": 2}, rows=3)
    assert re.match(r"Left out 1 row: fewer cells.*pad_short_rows=True \(line 4\)", result.notes[0])
    assert (
        fit("x,y,z\n1,3,7\n2,5,7\n8,17\n4,9,7\n", features=["x"], pad_short_rows=True).rows_used
        == 4
    )


def test_tokenizer_multiline_cell_keeps_line_numbers(fit):
    with pytest.raises(linreg.InputError, match=r"Line 5 has .* in column 'x'"):
        fit('note,x,y\n"one,\ntwo",1,3\nb,2,5\nc,4o,9\nd,5,11\n')


LABELLED_CSV = "name,x,y\na,1,3\nb,2,5\nc,4,9\nd,5,11\ne,7,15\n"


@pytest.mark.parametrize(
    "content",
    [
        LABELLED_CSV + "Total,19,43\n",
        LABELLED_CSV + "TOTAL:,3.8,43\n",
        LABELLED_CSV + "Total 2024,19,43\n\nSource: ours\n",
        LABELLED_CSV + "Average,3.8,8.6\n",
        LABELLED_CSV + "Total,19.01,43\n",
        LABELLED_CSV + "Mittelwert,3.8,8.6\n",
        LABELLED_CSV.replace("c,", "Subtotal,1.5,8\nc,"),
        LABELLED_CSV.replace("y\n", "y\nTotal,19,43\n"),
        LABELLED_CSV.replace("c,", "North total,3,8\nc,"),
        "x,y\n1,3\n2,5\n4,9\n5,11\n7,15\nTotal,43\n",
    ],
)
def test_aggregate_detector_verified_total_is_excluded(fit, content):
    result = fit(content)
    assert_fit(result, 1, {"x": 2}, rows=5)
    assert result.rows_left_out == 1
    assert "a total of other rows" in " ".join(result.notes)


@pytest.mark.parametrize("row", ["Total,19,70", "Median,4,10", ",19,43", "Yhteensä,19,43"])
@pytest.mark.parametrize("line", [2, 7])
def test_aggregate_detector_label_or_sum_alone_raises_input_error(fit, row, line):
    rows = LABELLED_CSV.splitlines()
    content = "\n".join([*rows[: line - 1], row, *rows[line - 1 :]])
    with pytest.raises(linreg.InputError, match=f"Line {line} .*totals='drop'.*totals='keep'"):
        fit(content)
    dropped = fit(content, totals="drop")
    assert_fit(dropped, 1, {"x": 2}, rows=5)
    assert dropped.rows_left_out == 1
    assert fit(content, totals="keep").rows_used == 6


def test_aggregate_detector_nested_subtotals_are_excluded(fit):
    rows = ["a,1,3", "b,2,5", "Subtotal,3,8", "c,4,9", "d,50,101", "Subtotal,54,110"]
    rows += ["North total,57,118", "e,7,15", "f,30,61", "Subtotal,37,76", "Grand total,94,194"]
    result = fit("\n".join(["name,x,y", *rows]))
    assert_fit(result, 1, {"x": 2}, rows=6)
    assert result.rows_left_out == 5


def test_aggregate_detector_subtotal_with_rate_raises_input_error(fit):
    rows = ["a,1,3", "b,2,5", "Subtotal,9,8", "c,4,9", "d,50,101", "Subtotal,9,110", "e,7,15"]
    content = "\n".join(["name,x,y", *rows])
    with pytest.raises(linreg.InputError, match=r"(?s)Line 4 .*Line 7 .*totals="):
        fit(content)
    assert_fit(fit(content, totals="drop"), 1, {"x": 2}, rows=5)


@pytest.mark.parametrize("order", [1, -1])
def test_aggregate_detector_sorted_grades_are_data(fit, order):
    rows = [f"{g},{293 + i % 3},{500 + i % 2}" for g in ("Average", "Good") for i in range(30)]
    assert fit("\n".join(["grade,x,y", *rows[::order]])).rows_used == 60


def test_aggregate_detector_tolerance_follows_cell_rounding(fit):
    content = "name,x,y\na,1.1,3.2\nb,2.2,5.4\nc,4.3,9.6\nTotal,{},18.2\n"
    assert fit(content.format(7.7)).rows_left_out == 1
    with pytest.raises(linreg.InputError, match="totals="):
        fit(content.format(7.9))


def test_aggregate_detector_statistics_below_verified_mean_are_excluded(fit):
    result = fit(LABELLED_CSV + "\nMean,3.8,8.6\nSD,2.4,4.8\nCount,5,5\n")
    assert_fit(result, 1, {"x": 2}, rows=5)
    assert result.rows_left_out == 3


@pytest.mark.parametrize(("row", "name"), [("c", "Total Oil"), ("e", "Max"), ("e", "SD")])
def test_aggregate_detector_name_like_statistic_is_data(fit, row, name):
    assert_fit(fit(LABELLED_CSV.replace(f"\n{row},", f"\n{name},")), 1, {"x": 2}, rows=5)


def test_aggregate_detector_inner_total_that_does_not_add_up_raises_input_error(fit):
    content = LABELLED_CSV.replace("\nc,", "\nTotal,")
    with pytest.raises(linreg.InputError, match=r"Line 4 is labelled as a total.*totals='keep'"):
        fit(content)
    assert_fit(fit(content, totals="keep"), 1, {"x": 2}, rows=5)


@pytest.mark.parametrize(
    "footer",
    [
        "Total,19,43\nMean,3.8,8.6\nSD,2.39,4.77\nN,5,5\nCV,62.8,55.5\n",
        "Total,19,43\nSkew,0.2,0.2\nMean,3.8,8.6\nRange,6,12\n",
        "Mean,3.8,8.6\n\nTarget,4,10\n",
        "Min,1,3\nMax,7,15\nRange,6,12\n",
        "Min,1,3\nMax,7,15\nStd Dev,2.4,4.8\n",
        "Total,99,43\nCV,62.8,55.5\n",
    ],
)
def test_aggregate_detector_unknown_label_in_footer_raises_input_error(fit, footer):
    with pytest.raises(linreg.InputError, match=r"footer that starts at line 7.*totals='drop'"):
        fit(LABELLED_CSV + footer)
    assert_fit(fit(LABELLED_CSV + footer, totals="drop"), 1, {"x": 2}, rows=5)


@pytest.mark.parametrize("groups", ["NS", "12"])
def test_aggregate_detector_subtotal_with_empty_unused_label_raises_input_error(fit, groups):
    content = (
        "region,x,y\n{0},1,13\n{0},2,15\n{0},3,17\n,6,45\n{1},4,19\n{1},5,21\n{1},7,25\n,16,65\n"
    )
    content = content.format(*groups)
    with pytest.raises(linreg.InputError, match=r"(?s)Line 5 adds up.*Line 9 adds up"):
        fit(content, features=["x"])
    assert_fit(fit(content, features=["x"], totals="drop"), 11, {"x": 2}, rows=6)


def test_aggregate_detector_small_integers_with_missing_labels_are_data(fit):
    random = np.random.default_rng(0)
    x, y = random.integers(1, 4, (2, 600))
    content = make_csv("g,x,y", random.choice(["a", "b", ""], 600), x, y)
    assert fit(content, features=["x"]).rows_used == 600


def test_aggregate_detector_indicators_that_sum_to_one_are_data(fit):
    assert fit(make_csv("x,y", [1, 0, 0, 0, 0, 1], [0, 1, 0, 0, 0, 1])).rows_used == 6


def test_aggregate_detector_only_labelled_rows_are_data(fit):
    assert_fit(fit("dose,x,y\nMin,1,3\nMedian,2,5\nMax,4,9\n"), 1, {"x": 2}, rows=3)


def test_predict_file_total_and_thousands_separator_add_notes(fit, write_file):
    model = fit("x,y\n100,201\n900,1801\n2000,4001\n").model
    result = linreg.predict_file(
        model, write_file('n,x\na,"1,250"\nb,500\nTotal,"1,750"\n', "new.csv")
    )
    assert result.predictions == pytest.approx([2501, 1001, float("nan")], nan_ok=True)
    assert re.match(r"No prediction for 1 row: a total.*line 4", result.notes[0])
    assert "read '1,250' as thousands" in result.notes[1]
    with pytest.raises(linreg.InputError, match=r"declare it with missing=\.$"):
        linreg.predict_file(model, write_file("x\n1\n<2\n3\n", "new.csv"))


@pytest.mark.parametrize("label", ["Total", "Average"])
def test_aggregate_detector_repeated_label_is_category(fit, label):
    result = fit(make_csv("kind,x,y", ["A", label] * 3, [1, 2, 4, 3, 9, 5], [3, 15, 9, 17, 19, 21]))
    assert_fit(result, 1, {f"kind={label}": 10, "x": 2}, rows=6)


def test_aggregate_detector_near_constant_columns_are_data(fit):
    rows = ["Good,2020,51.50,10", "Average,2021,51.52,3", "Good,2022,51.49,12"] * 30
    assert fit("\n".join(["rating,year,latitude,y", *rows, "Good,2019,51.5,7"])).rows_used == 91


def test_workbook_several_sheets_selects_by_column_names(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    sheet.append(["Sales"])
    sheet.append(["x", "day", "y"])
    for x, day in [(1.125, 1), (2.375, 4), (4.5, 2), ("5,5", 9)]:
        value = 5.5 if isinstance(x, str) else x
        sheet.append([x, datetime.date(2024, 3, day), 1 + 2 * value + 3 * (day - 1)])
    book.save(tmp_path / "book.xlsx")
    result = linreg.fit_file(tmp_path / "book.xlsx", "y")
    assert_fit(result, 1, {"x": 2, "day": 3}, rows=4)
    assert "sheet 'Data'" in result.notes[0]
    with pytest.raises(linreg.InputError, match="Did you mean 'Data'"):
        linreg.fit_file(tmp_path / "book.xlsx", "y", sheet="data")


def test_parquet_index_nulls_and_typed_columns_are_read(tmp_path):
    frame = pd.DataFrame(
        {
            "x": pd.array([1, 2, None, 5, 3, 8, 6], dtype="Int32"),
            "flag": [True, False, True, True, False, False, True],
            "kind": pd.Categorical(list("abababa")),
            "day": pd.to_datetime([f"2024-03-0{day}" for day in (1, 5, 2, 2, 9, 3, 7)]),
        },
        index=[5, 3, 9, 1, 0, 2, 7],
    )
    frame["y"] = 1 + 2 * frame.x + 3 * frame.flag + 4 * (frame.kind == "b") + frame.day.dt.day - 1
    frame.to_parquet(tmp_path / "table.parquet")
    result = linreg.fit_file(tmp_path / "table.parquet", "y")
    assert_fit(result, 1, {"x": 2, "flag=True": 3, "kind=b": 4, "day": 1}, rows=6)


def test_workbook_without_calamine_error_names_extra(tmp_path, monkeypatch):
    openpyxl.Workbook().save(tmp_path / "book.xlsx")
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(linreg.InputError, match=r'pip install ".\[excel\]"'):
        linreg.fit_file(tmp_path / "book.xlsx", "y")


def test_find_header_metadata_naming_target_is_skipped(fit):
    assert_fit(fit("Target,y\nUnit,metres\n\nx,y\n1,3\n2,5\n4,9\n"), 1, {"x": 2}, rows=3)


@pytest.mark.parametrize("rows", [50, 300_000])
def test_parquet_float32_collinearity_uses_input_precision(tmp_path, rows):
    celsius = pd.Series(range(rows), dtype="float32") % 37 / 3
    frame = pd.DataFrame({"C": celsius, "F": 1.8 * celsius + 32, "y": 2 * celsius + 1})
    frame.to_parquet(tmp_path / "table.parquet")
    with pytest.warns(linreg.DependentColumnWarning, match="'F' is collinear with 'C'"):
        model = linreg.fit_file(tmp_path / "table.parquet", "y").model
    assert model.coef_ == pytest.approx([2, 0])


@pytest.mark.parametrize("extra", [["150,306", "25,51"], ["25,51", "150,306"]])
@pytest.mark.parametrize("is_at_top", [False, True])
def test_aggregate_detector_unlabelled_sum_and_mean_raise_input_error(fit, extra, is_at_top):
    rows = [f"{x},{2 * x + 1}" for x in (12, 30, 21, 45, 17, 25)]
    content = "\n".join(["x,y", *(extra + rows if is_at_top else rows + extra)])
    with pytest.raises(linreg.InputError, match=r"(?s)2 errors.*adds up, but has no label"):
        fit(content)
    assert_fit(fit(content, totals="drop"), 1, {"x": 2}, rows=6)
