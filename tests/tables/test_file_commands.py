"""`linreg fit` and `linreg predict`, as a user runs them."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from click.testing import CliRunner
from file_samples import make_csv

import linreg
from linreg.cli import main

pytestmark = pytest.mark.filterwarnings("default::linreg.LinregWarning")

# price = 1 + 10·u + v + 100·(INLAND)
HOUSES = make_csv(
    "u,v,zone,price",
    [1, 2, 3, 4, 5],
    [1, 0, 2, 5, 1],
    ["COAST", "INLAND", "COAST", "INLAND", "COAST"],
    [12, 121, 33, 146, 52],
)


def run_command(*arguments, code=0, stdin=None):
    result = CliRunner().invoke(
        main, list(map(str, arguments)), input=stdin, catch_exceptions=False
    )
    assert result.exit_code == code, result.output
    return result


def run_json(*arguments, **options):
    return json.loads(
        run_command(*arguments, "--json", **options).stdout, parse_constant=pytest.fail
    )


def parse_predictions(result):
    rows = csv.DictReader(io.StringIO(result.stdout))
    return [round(float(row["prediction"]), 9) if row["prediction"] else None for row in rows]


@pytest.fixture
def model(write_file, tmp_path):
    run_command(
        "fit",
        write_file(HOUSES, "houses.csv"),
        "--target",
        "price",
        "--save",
        tmp_path / "model.json",
    )
    return tmp_path / "model.json"


@pytest.fixture
def noisy_table(write_file):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(60, 3)), columns=["a", "b", "y"])
    frame["y"] += 2 * frame.a
    return frame, write_file(frame.to_csv(index=False), "noisy.csv")


def test_fit_command_raw_housing_matches_reference(shared_data):
    arguments = ["fit", shared_data / "housing_raw.csv", "--target", "median_house_value"]
    actual = run_json(*arguments)
    assert (actual["rows_used"], actual["rows_left_out"]) == (20_433, 207)
    assert actual["metrics"]["r2"] == pytest.approx(0.64646383, abs=5e-9)
    assert actual["coefficients"]["median_income"] == pytest.approx(39259.5729, abs=5e-5)
    assert actual["coefficients"]["ocean_proximity=ISLAND"] == pytest.approx(152901.94, abs=5e-3)
    errors = dict(
        zip(actual["inference"]["names"], actual["inference"]["standard_errors"], strict=True)
    )
    assert errors["median_income"] == pytest.approx(338.0048, abs=5e-5)
    result = run_command(*arguments)
    assert "Baseline of ocean_proximity: <1H OCEAN" in result.stdout
    assert "207 rows" in result.stderr
    assert "207 rows" not in result.stdout


def test_fit_command_stdin_keeps_features_in_file_order():
    actual = run_json("fit", "-", "--target", "PRICE", "--features", "zone, v,u", stdin=HOUSES)
    assert list(actual["coefficients"]) == ["u", "v", "zone=INLAND"]
    assert [actual["intercept"], *actual["coefficients"].values()] == pytest.approx([1, 10, 1, 100])


def test_fit_command_undefined_statistic_is_json_null(write_file):
    actual = run_json("fit", write_file("x,y\n1,5\n2,5\n3,5\n"), "--target", "y")
    assert actual["metrics"]["r2"] is None


def test_fit_command_two_rows_omit_inference(write_file):
    actual = run_json("fit", write_file("x,y\n1,3\n2,5\n"), "--target", "y")
    assert (actual["coefficients"], actual["inference"]) == ({"x": 2}, None)


def test_fit_command_solver_options_reach_solver(noisy_table):
    frame, path = noisy_table
    options = ["--learning-rate", "0.01", "--max-iter", "7", "--param", "standardize=false"]
    actual = run_json("fit", path, "--target", "y", "--solver", "batch_gd", "--tol", "0", *options)
    solver = linreg.get_solver("batch_gd", learning_rate=0.01, max_iter=7, tol=0, standardize=False)
    expected = solver.fit(frame[["a", "b"]], frame.y).coef_
    assert list(actual["coefficients"].values()) == pytest.approx(expected, rel=1e-12)
    assert (actual["converged"], actual["inference"]) == (False, None)


def test_fit_command_test_size_matches_train_test_split(noisy_table):
    frame, path = noisy_table
    X, X_test, y, y_test = linreg.train_test_split(frame[["a", "b"]], frame.y, 0.25)
    expected = linreg.get_solver().fit(X, y).metrics(X_test, y_test)
    actual = run_json("fit", path, "--target", "y", "--test-size", "0.25")
    assert actual["test_metrics"]["mse"] == pytest.approx(expected.mse, rel=1e-12)


def test_commands_hc3_and_intervals_match_statsmodels(noisy_table, tmp_path):
    frame, path = noisy_table
    reference = sm.OLS(frame.y, sm.add_constant(frame[["a", "b"]])).fit()
    actual = run_json(
        "fit", path, "--target", "y", "--errors", "hc3", "--save", tmp_path / "m.json"
    )
    assert actual["inference"]["standard_errors"] == pytest.approx(
        list(reference.HC3_se), rel=1e-10
    )
    result = run_command(
        "predict", tmp_path / "m.json", path, "--interval", "prediction", "--level", "0.9"
    )
    bounds = pd.read_csv(io.StringIO(result.stdout))[["lower", "upper"]]
    np.testing.assert_allclose(
        bounds, reference.get_prediction().conf_int(obs=True, alpha=0.1), 1e-10
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--solver", "qrr"], "Did you mean 'qr'"),
        (["--param", "standardise=true"], "Did you mean 'standardize'"),
        (["--features", "price"], "only one of"),
        (["--encoding", "latin-99"], "--encoding"),
        (["--delimiter", ";;"], "one ASCII character"),
        (["--save", "no/such/directory.json"], "existing directory"),
    ],
)
def test_fit_command_invalid_option_prints_error(write_file, options, message):
    assert (
        message
        in run_command("fit", write_file(HOUSES), "--target", "price", *options, code=1).stderr
    )


@pytest.mark.parametrize("command", ["fit", "compare"])
@pytest.mark.parametrize("size", ["1.5", "1.0", "-3", "half"])
def test_commands_invalid_test_size_is_usage_error(write_file, command, size):
    arguments = [command, write_file(HOUSES), "--target", "price", "--test-size", size]
    assert "between 0 and 1" in run_command(*arguments, code=2).stderr


@pytest.mark.parametrize(
    ("content", "flag", "keyword"),
    [
        ("x;y\n1.250;3\n2.500;5\n", "--decimal '.' or --decimal ','", "decimal='.' or decimal=','"),
        ("x,y\n1,3\n2,5\nTotal,99\n", "--totals drop", "totals='drop'"),
        ("1,3\n2,5\n", "--no-header", "header=False"),
        ('x,y\n1,3\n"2,5\n4,9\n', "--no-quotes", "quotes=False"),  # from the prefetch thread
    ],
)
def test_format_option_command_names_flag_and_python_names_keyword(
    write_file, content, flag, keyword
):
    path = write_file(content)
    assert flag in run_command("fit", path, "--target", "y", code=1).stderr
    with pytest.raises(linreg.InputError, match=keyword):
        linreg.fit_file(path, "y")


def test_compare_command_file_matches_compare(noisy_table, write_file):
    frame, _ = noisy_table
    path = write_file(frame.to_csv(sep=";", decimal=","))
    expected = linreg.compare(frame[["a"]], frame.y, ["qr"])["qr"].test.mse
    result = run_command("compare", path, "--target", "Y", "--exclude", "b")
    rows = {line.split()[0]: line.split()[1] for line in result.stdout.splitlines()}
    for solver in ("qr", "list_least_squares", "scikit-learn"):
        assert float(rows[solver]) == pytest.approx(expected, rel=1e-5)
    assert "an unnamed index" in result.stderr
    for arguments in ([path], ["--target", "y"], ["--features", "a"]):
        assert "both FILE and --target" in run_command("compare", *arguments, code=2).stderr


def test_predict_command_names_and_categories_ignore_case(model, write_file):
    result = run_command(
        "predict", model, write_file("Zone;extra; V ;U\ncoast;a;0;5\ninland;b;1;6,0\n")
    )
    assert parse_predictions(result) == [51, 162]


def test_predict_command_excluded_rows_are_written(model, write_file):
    rows = ["1,1,COAST", "2,,COAST", ",,", "3,1,NA", ",,Far far away", "4,1", "1,1,INLAND"]
    result = run_command(
        "predict", model, write_file("\n".join(["u,v,zone", *rows, "", "Source: ours"]))
    )
    assert parse_predictions(result) == [12, None, None, None, None, None, 112]
    assert "No prediction for 1 row: no value for 'v' (line 3)" in result.stderr


def test_predict_command_intercept_only_model_reads_stdin(write_file, tmp_path):
    run_command(
        "fit", write_file("y\n1\n3\n8\n"), "--formula", "y ~ 1", "--save", tmp_path / "m.json"
    )
    assert parse_predictions(
        run_command("predict", tmp_path / "m.json", "-", stdin="x\n1\n2\n")
    ) == [4, 4]


def test_predict_command_blank_line_in_single_column_is_row(write_file, tmp_path):
    run_command(
        "fit", write_file("x,y\n1,3\n2,5\n4,9\n"), "--target", "y", "--save", tmp_path / "m.json"
    )
    result = run_command("predict", tmp_path / "m.json", "-", stdin="x\n1,5\n\n3\n\n")
    assert parse_predictions(result) == [4, None, 7]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("u,v,zone\n1,1,Total Eclipse\n", "'Total Eclipse' did not occur in fitting"),
        ("u,v,zone\n1,,COAST\n", "No row can be predicted"),
        ("u,zone\n1,COAST\n", "no column 'v'"),
        ("u,v,zone\n1,12%,COAST\n", "not a plain, finite number"),
    ],
)
def test_predict_command_failure_leaves_output_unchanged(model, write_file, content, message):
    output = write_file("earlier", "out.csv")
    assert (
        message in run_command("predict", model, write_file(content), "-o", output, code=1).stderr
    )
    assert output.read_text() == "earlier"


@pytest.mark.parametrize(("u", "is_far"), [(7, False), (3000, True), (0.003, True)])
def test_predict_command_value_far_outside_range_warns(model, write_file, u, is_far):
    result = run_command("predict", model, write_file(f"u,v,zone\n{u},1,COAST\n"))
    assert ("'u' is far outside the training range, 1 to 5" in result.stderr) == is_far


def test_predict_file_dates_reuse_origin_and_order(write_file):
    trained = linreg.fit_file(write_file("day,y\n01/02/2024,1\n13/02/2024,25\n03/02/2024,5\n"), "y")
    for content in ("day\n05/02/2024\n", "day\n2024-02-05\n"):
        assert linreg.predict_file(trained.model, write_file(content)).predictions == pytest.approx(
            [9]
        )


def test_predict_command_saved_model_is_bitwise_equal(noisy_table, tmp_path):
    _, path = noisy_table
    fitted = linreg.fit_file(path, "y", save=tmp_path / "m.json").model
    written = pd.read_csv(
        io.StringIO(run_command("predict", tmp_path / "m.json", path).stdout), dtype=str
    )
    assert list(map(float, written.prediction)) == list(
        linreg.predict_file(fitted, path).predictions
    )


def test_predict_command_python_model_matches_by_name_or_position(write_file, tmp_path):
    frame, y = pd.DataFrame({"u": [1, 2, 3, 4], "v": [1, 0, 2, 5]}), [12, 21, 33, 46]
    path = write_file("v,u\n0,5\n1,6\n")
    linreg.get_solver().fit(frame, y).save(tmp_path / "named.json")
    assert parse_predictions(run_command("predict", tmp_path / "named.json", path)) == [51, 62]
    linreg.get_solver().fit(frame.to_numpy(), y).save(tmp_path / "unnamed.json")
    result = run_command(
        "predict", tmp_path / "unnamed.json", write_file("5,0\n6,1\n"), "--no-header"
    )
    assert parse_predictions(result) == [51, 62]
    assert (
        "2 feature columns"
        in run_command("predict", tmp_path / "unnamed.json", write_file(HOUSES), code=1).stderr
    )


def test_commands_output_equal_to_input_is_rejected(model, write_file, tmp_path):
    path, saved = write_file(HOUSES), model.read_text()
    (tmp_path / "link.png").hardlink_to(path)
    for arguments in (
        ["fit", path, "--target", "price", "--save", path],
        ["fit", path, "--target", "price", "--plot", tmp_path / "link.png"],
        ["predict", model, path, "-o", tmp_path / "." / path.name],
        ["predict", model, path, "-o", model],
        ["compare", path, "--target", "price", "--plot", tmp_path / "link.png"],
    ):
        assert "would overwrite" in run_command(*arguments, code=1).stderr
    assert (path.read_text(), model.read_text()) == (HOUSES, saved)


def test_commands_special_characters_are_escaped(write_file, tmp_path):
    labels = ["=1+1", "<b>\x1b[31m", "=1+1", "<b>\x1b[31m"]
    path = write_file(make_csv("@g,x,$\\oops$", labels, [-1, 2, -3, 5], [1, 2, 3, 5]))
    figure_path, saved = tmp_path / "fit.png", tmp_path / "m.json"
    result = run_command(
        "fit", path, "--target", "$\\oops$", "--save", saved, "--plot", figure_path
    )
    assert "<b>\\x1b[31m" in result.stdout
    assert figure_path.read_bytes().startswith(b"\x89PNG")
    assert "<b>" not in linreg.fit_file(path, "$\\oops$")._repr_html_()
    header, first, second, *_ = csv.reader(io.StringIO(run_command("predict", saved, path).stdout))
    assert (header[0], first[:2], second[0]) == ("'@g", ["'=1+1", "-1"], labels[1])


@pytest.mark.parametrize("from_a_pipe", [False, True])
@pytest.mark.parametrize("codes", [["12E3", "007"], ["1,5", "2"], ["1" * 18, "1" * 17 + "2"]])
def test_commands_numeric_looking_categories_are_verbatim(write_file, tmp_path, codes, from_a_pipe):
    y = [1, 2, 3, 4, 5] * 2
    content = make_csv("code;y", [*codes, "A", "B", "C"] * 2, y, delimiter=";")
    path, saved = write_file(content), tmp_path / "m.json"
    run_command(
        "fit", "-" if from_a_pipe else path, "--target", "y", "--save", saved, stdin=content
    )
    assert set(linreg.load(saved).encoding_.columns["code"].categories) == {*codes, *"ABC"}
    assert parse_predictions(run_command("predict", saved, path)) == y
