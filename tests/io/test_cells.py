"""Reading cells: numbers, missing values, dates, categories and identifiers."""

import pyarrow as pa
import pytest
from file_samples import assert_fit, make_csv

import linreg
from linreg.inputs.number_parsing import parse_number
from linreg.io.cells import parse_column


def make_linear_csv(cells, values, delimiter=";"):
    """Return a file in which y = 1 + 2x holds only if the cells are read as the values."""
    y = [f"{round((1 + 2 * value) * 10**6)}e-6" for value in values]
    return make_csv(f"x{delimiter}y", [f'"{cell}"' for cell in cells], y, delimiter=delimiter)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "2,5", "4"], [1.5, 2.5, 4]),
        (["1,250", "2,5", "4"], [1.25, 2.5, 4]),
        (["1,250", "2,300.5", "4"], [1250, 2300.5, 4]),
        (["452.600", "1.452.600", "4"], [452600, 1452600, 4]),
        (["452.600", "0.125", "4"], [452.6, 0.125, 4]),
        (["1.234,5", "2", "-3,25"], [1234.5, 2, -3.25]),
        (["1\u00a0234,5", "2 000", "3"], [1234.5, 2000, 3]),
        (["1'234.5", "2’000", "3"], [1234.5, 2000, 3]),
        (["12,34,567", "2", "3"], [1234567, 2, 3]),
        (["$1,200.50", "-$2", "3"], [1200.5, -2, 3]),
        (["$ 1.50", "$ -", "$ (3.00)"], [1.5, 0, -3]),
        (["1,5 €", "2 €", "(3 €)"], [1.5, 2, -3]),
        (["(1.5)", "2-", "−3"], [-1.5, -2, -3]),
        (["1.5%", "2 %", "30%"], [1.5, 2, 30]),
        (["1.5 kg", "2kg", "30 kg"], [1.5, 2, 30]),
        (["1.5E+02", ".5", "１２"], [150, 0.5, 12]),
        (["TRUE", "false", "True"], [1, 0, 1]),
    ],
)
def test_number_parser_supported_format_gives_value(fit, cells, values):
    assert_fit(fit(make_linear_csv(cells, values)), 1, {"x": 2}, rows=3)


@pytest.mark.parametrize("decimal", ".,")
def test_parse_column_literals_agree_with_parse_number(decimal):
    texts = ["1.250", "-1.250", "0.250", "1234.250", "1.25", "12", "1e3", "1.250e1", "+.125"]
    texts = [text.replace(".", decimal) for text in texts]
    cells = parse_column(pa.array(texts), ".,")
    assert cells.values.tolist() == [parse_number(text)[".,".index(decimal)] for text in texts]


@pytest.mark.parametrize(("decimal", "other"), [",.", ".,"])
def test_decimal_separator_ambiguous_is_resolved_by_other_cells_or_option(fit, decimal, other):
    cells = [f"1{decimal}250", f"2{decimal}750", f"4{decimal}250"]
    assert_fit(
        fit(
            make_csv("x;y", cells, [f"3{decimal}5", f"6{decimal}5", f"9{decimal}5"], delimiter=";")
        ),
        1,
        {"x": 2},
    )
    y = [f"2501{other}0", 5501, 8501]
    assert_fit(fit(make_csv("x;y", cells, y, delimiter=";")), 1, {"x": 2})
    ambiguous = make_csv("x;y", cells, [2501, 5501, 8501], delimiter=";")
    with pytest.raises(linreg.InputError, match="decimal="):
        fit(ambiguous)
    assert_fit(fit(ambiguous, decimal=other), 1, {"x": 2})


def test_decimal_separator_comma_delimiter_implies_point(fit):
    assert_fit(fit("x,y\n1.250,3.500\n2.750,6.500\n4.250,9.500\n"), 1, {"x": 2})
    result = fit('x,y\n"1,250",2501\n"2,750",5501\n3,7\n')
    assert_fit(result, 1, {"x": 2})
    assert "read '1,250' as thousands" in result.notes[0]


@pytest.mark.parametrize(
    "invalid_cell", ["12o", "about 3", "inf", "1_0", "3%", "3 kg", "<3", "1,2,3", "3²"]
)
def test_number_parser_invalid_cell_raises_input_error(fit, invalid_cell):
    with pytest.raises(linreg.InputError, match=f"Line 4 has '{invalid_cell}' in column 'x'"):
        fit(make_linear_csv([1, 2, invalid_cell, 4], [1, 2, 3, 4]))


@pytest.mark.parametrize(
    "cells", [["$1", "$2", "€3"], ["1%", "2%", "0.03"], ["1 kg", "2 kg", "3 g"]]
)
def test_number_parser_mixed_units_raise_input_error(fit, cells):
    with pytest.raises(linreg.InputError, match=r"Line 4.*is not a number in"):
        fit(make_linear_csv(cells, [1, 2, 3]))


@pytest.mark.parametrize(
    "missing_token", ["?", "", " ", "NA", "n/a", "NaN", "NULL", "None", "-", "#DIV/0!"]
)
def test_fit_file_missing_token_excludes_row(fit, missing_token):
    result = fit(make_csv("x,y", [1, 2, missing_token, 4, 5], [3, 5, 6, 9, 11]))
    assert_fit(result, 1, {"x": 2}, rows=4)
    assert result.rows_left_out == 1
    assert result.notes == ["Left out 1 row: no value for 'x' (line 4)."]


def test_fit_file_missing_target_excludes_row(fit):
    result = fit("x,y\n1,2\n2,NaN\n3,6\n4,8\n")
    assert_fit(result, 0, {"x": 2}, rows=3)
    assert result.rows_left_out == 1


def test_fit_file_declared_missing_codes_exclude_rows(fit):
    content = make_csv("x,y", [1, 2, "-999.0", 4, "Refused"], [3, 5, 6, 9, 1])
    assert_fit(fit(content, missing=["-999", "refused"]), 1, {"x": 2}, rows=3)


@pytest.mark.parametrize(
    ("first", "second", "coefficients", "rows"),
    [
        ("+", "-", {"g=-": 4}, 6),
        ("north", "-", {}, 4),
        ("AA", "Aa", {"g=Aa": 4}, 6),
        ("MW", "mW", {"g=mW": 4}, 6),
        ("Large", "None", {"g=None": 4}, 6),
        ("north", "NA", {}, 4),
    ],
)
def test_category_parser_missing_tokens_depend_on_other_labels(
    fit, first, second, coefficients, rows
):
    groups = [first, second, first, second, "zone", "zone"]
    result = fit(make_csv("g,y", groups, [1, 5, 1, 5, 3, 3]))
    assert_fit(result, 1, {**coefficients, "g=zone": 2}, rows=rows)


@pytest.mark.parametrize("missing_token", ["", "NA"])
def test_fit_file_mostly_empty_column_is_excluded(fit, missing_token):
    content = make_csv(
        "x,pool,y",
        [1, 2, 4, 5, 7],
        [missing_token, "big", missing_token, "big", missing_token],
        [3, 5, 9, 11, 15],
    )
    result = fit(content)
    assert_fit(result, 1, {"x": 2}, rows=5)
    assert result.columns_left_out == {"pool": "3 of its 5 cells are empty"}


def test_category_parser_label_variants_are_merged(fit):
    result = fit(make_csv("g,y", ["South", "north", "NORTH ", "south.", "North"], [5, 1, 1, 5, 1]))
    assert_fit(result, 1, {"g=South": 4}, rows=5)
    assert "Baseline of g: north" in str(result)


def test_category_parser_most_frequent_spelling_is_label(fit):
    labels = ["ｃｏａｓｔ", "coast", "coast", "inland", "inland"]
    assert_fit(fit(make_csv("g,y", labels, [1, 1, 1, 5, 5])), 1, {"g=inland": 4})


def test_fit_file_categorical_option_reads_numbers_as_labels(fit):
    content = make_csv("g,y", [10, 2, "2.0", "3+", 10, "3+"], [7, 1, 1, 4, 7, 4])
    assert_fit(fit(content, categorical=["g"]), 1, {"g=10": 6, "g=3+": 3})


def test_fit_file_without_intercept_encodes_every_category(fit):
    solver = linreg.get_solver(fit_intercept=False)
    assert_fit(fit(make_csv("g,y", "abab", [1, 5, 3, 7]), solver=solver), 0, {"g=a": 2, "g=b": 6})


def test_category_parser_above_limit_raises_input_error(fit):
    with pytest.raises(linreg.InputError, match="'g' has more than 1,000 categories"):
        fit(make_csv("g,y", [f"g{i % 1001}" for i in range(3000)], range(3000)))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("", [0, 1, 2, 3]),
        ("Unnamed: 0", [7, 1, 2, 3]),
        ("id", [1, 2, 3, 4]),
        ("PassengerId", [17, 4, 99, 5]),
        ("Order No", [1007, 1012, 1013, 1040]),
        ("No.", [1, 2, 3, 4]),
        ("name", ["Ann", "Bob", "Cy", "Di"]),
    ],
)
def test_fit_file_identifier_column_is_excluded(fit, name, cells):
    result = fit(make_csv(f"{name},x,y", cells, [1, 2, 4, 9], [3, 5, 9, 19]))
    assert_fit(result, 1, {"x": 2})
    assert list(result.columns_left_out) == [name or "column1"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("dose", [1, 2, 3]),
        ("year", [2021, 2022, 2023]),
        ("index", [98, 104, 101]),
        ("has_id", [1, 0, 1]),
        ("paid", [1, 2, 3]),
        ("phone", [0, 1, 3, 2]),
        ("order", [1, 2, 3]),
        ("key", [1, 2, 3]),
        ("ID mm", [12, 15, 20]),
        ("NO", [12, 15, 20]),
        ("shelf_id", [1, 2, 3, 1, 2, 3]),
        ("panel_id", [*range(2500), *range(2500)]),
    ],
)
def test_fit_file_integer_column_is_included(fit, name, values):
    assert_fit(fit(make_csv(f"{name},y", values, [1 + 2 * x for x in values])), 1, {name: 2})


def test_fit_file_names_with_one_duplicate_are_excluded(fit):
    names = ["Al", "Bo", "Cy", "Al", "Di"]
    assert_fit(fit(make_csv("name,x,y", names, [1, 2, 4, 9, 5], [3, 5, 9, 19, 11])), 1, {"x": 2})


def test_fit_file_identifier_in_features_is_included(fit):
    content = "id,y\n1,3\n2,5\n3,7\n"
    assert_fit(fit(content, features=["ID"]), 1, {"id": 2})
    with pytest.raises(linreg.InputError, match=r"No feature is left.*'id': an identifier"):
        fit(content)


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-02-13", "2024-03-01"],
        ["01/02/2024", "13/02/2024", "01/03/2024"],
        ["2/1/24", "2/13/24", "3/1/24"],
        ["1.2.2024", "13.2.2024", "1.3.2024"],
        ["1 Feb 2024", "13-Feb-24", "March 1, 2024"],
        ["2024/02/01 12:00 AM", "2024/2/13 0:00", "2024/03/01"],
        ["2024-02-01T05:30+05:30", "2024-02-12 19:00:00-05:00", "2024-03-01T00:00Z"],
        ["20240201", "20240213", "20240301"],
        ["2024-02", "2024-02-13", "Mar 2024"],
    ],
)
def test_date_parser_supported_format_gives_days_since_minimum(fit, cells):
    result = fit(make_csv("date;y", cells, [1, 25, 59], delimiter=";"))
    assert_fit(result, 1, {"date": 2}, rows=3)
    assert "days since 2024-02-01" in str(result)


def test_date_parser_ambiguous_order_raises_input_error(fit):
    content = make_csv("sold,y", ["01/02/2024", "03/02/2024", "06/02/2024"], [1, 5, 11])
    with pytest.raises(
        linreg.InputError, match=r"'01/02/2024'.*date_order='dmy' or date_order='mdy'"
    ):
        fit(content)
    assert_fit(fit(content, date_order="dmy"), 1, {"sold": 2})


def test_date_parser_mixed_orders_raise_input_error(fit):
    with pytest.raises(linreg.InputError, match="Line 4 has '02/15/2024' in column 'sold'"):
        fit(make_csv("sold,y", ["13/02/2024", "14/02/2024", "02/15/2024"], [1, 5, 11]))


def test_fit_file_weights_column_gives_weighted_fit(fit):
    result = fit(make_csv("x,w,y", [1, 2, 3, 4, 5], [1, 4, 1, 2, 0], [1, 3, 2, 6, 99]), weights="w")
    assert_fit(result, -0.21875, {"x": 1.4375}, rows=4)
    assert result.inference.standard_errors[1] == pytest.approx(0.578, abs=5e-4)
    with pytest.raises(linreg.InputError, match="weight at line 3 is -1"):
        fit("x,w,y\n1,1,1\n2,-1,2\n", weights="w")


BIRTH_DATES = make_csv("born,y", [f"13/03/{year}" for year in range(55, 95, 5)], range(70, 30, -5))


def test_date_parser_first_year_sets_century_and_is_saved(fit, write_file, tmp_path):
    result = fit(BIRTH_DATES, first_year=1930, save=tmp_path / "m.json")
    assert result.model.coef_ == pytest.approx([-1 / 365.25], rel=1e-4)
    predictions = linreg.predict_file(
        tmp_path / "m.json", write_file("born\n13/03/45\n")
    ).predictions
    assert predictions == pytest.approx([80], abs=0.01)
    assert result.model.predict({"born": ["13/03/45"]}) == pytest.approx(predictions)


@pytest.mark.parametrize("years", [(55, 60, 90), (66, 67, 68), (10, 80, 90)])
def test_date_parser_uncertain_century_raises_input_error(fit, years):
    with pytest.raises(linreg.InputError, match=r"century.*first_year=1930"):
        fit(make_csv("born,y", [f"13/03/{year}" for year in years], [1, 2, 4]))


def test_date_parser_two_digit_year_far_from_model_raises_input_error(fit, write_file):
    model = fit(BIRTH_DATES.replace("03/", "03/19")).model
    assert model.predict(write_file("born\n13/03/80\n")) == pytest.approx([45], abs=0.01)
    with pytest.raises(linreg.InputError, match="first_year="):
        model.predict(write_file("born\n13/03/60\n"))


@pytest.mark.parametrize("first_year", [30, "1930", 1930.5])
def test_read_options_invalid_first_year_raises_parameter_error(fit, first_year):
    with pytest.raises(linreg.ParameterError, match="four-digit year"):
        fit(BIRTH_DATES, first_year=first_year)


def test_date_parser_month_name_and_two_digits_is_month(fit):
    assert_fit(
        fit(make_csv("month,y", ["Jan-21", "Feb-21", "Mar-21"], [1, 63, 119])), 1, {"month": 2}
    )


@pytest.mark.parametrize("code", ["-9.99", "-99.99"])
def test_number_parser_decimal_sentinel_raises_input_error(fit, code):
    content = make_csv("x,y", [0.2, code, 0.5, code, 0.9], [1.4, 7, 2, 7, 2.8])
    with pytest.raises(linreg.InputError, match=f"missing='{code}'"):
        fit(content)
    assert_fit(fit(content, missing=code), 1, {"x": 2}, rows=3)


@pytest.mark.parametrize(
    ("training", "content", "decimal"),
    [
        ("x;y\n1,5;3\n2,5;5\n900;1800\n", "x,k\n1.250,a\n2.375,b\n", "."),
        ("x;y\n1,5;3\n2,5;5\n4;8\n", "x\n1.250\n2.375\n", "."),
        ("x,y\n1.5,3\n2.5,5\n900,1800\n", "x;k\n1,250;a\n2,375;b\n", ","),
    ],
)
def test_decimal_separator_saved_but_contradicted_raises_input_error(
    fit, write_file, training, content, decimal
):
    model, path = fit(training).model, write_file(content, "new.csv")
    with pytest.raises(linreg.InputError, match="decimal="):
        linreg.predict_file(model, path)
    assert linreg.predict_file(model, path, decimal=decimal).predictions == pytest.approx(
        [2.5, 4.75]
    )


def test_number_parser_spaces_in_name_and_every_cell_raise_input_error(fit):
    content = 'dose weight\t"y"\n1 100\t"103"\n2 300\t"305"\n4 200\t"209"\n'
    with pytest.raises(linreg.InputError, match="delimiter=' ' or delimiter='tab'"):
        fit(content)
    assert_fit(fit(content, delimiter=" "), 1, {"dose": 2, "weight": 1})
    assert list(fit(content, delimiter="tab").to_dict()["coefficients"]) == ["dose weight"]


def test_category_parser_label_in_two_encodings_raises_input_error(fit):
    rows = "Orléans,1\nParis,2\n" * 2
    with pytest.raises(linreg.InputError, match="'Orléans' in both UTF-8 and cp1252"):
        fit(b"g,y\n" + rows.encode() + rows.encode("cp1252"))


@pytest.mark.parametrize("missing_cell", ["", "NA"])
def test_fit_file_huge_integers_beside_missing_cell_raise(tmp_path, missing_cell):
    rows = [f"{2**60 + offset},{2 * offset}" for offset in (1, 2, 4, 7, 11)]
    (tmp_path / "table.csv").write_text("\n".join(["t,y", *rows, f"{missing_cell},5"]))
    with pytest.raises(linreg.InputError, match="float64"):
        linreg.fit_file(tmp_path / "table.csv", "y")
