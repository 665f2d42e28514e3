"""`linreg check` and `compare` on a class's unchanged submissions."""

import csv
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import linreg
from linreg.checks import check_source
from linreg.checks.grading import find_imported_modules
from linreg.cli import main
from linreg.plot.check_report import draw_check_report

FUNCTIONS = """
import numpy as np

def compute_cost(X, y, theta):
    return np.mean((X @ theta - y) ** 2) / 2

def compute_gradient(X, y, theta):
    return X.T @ (X @ theta - y) / len(y)

def gradient_descent(X, y, theta, alpha=0.1, num_iters=1000):
    for _ in range(num_iters):
        theta = theta - alpha * compute_gradient(X, y, theta)
    return theta
"""
WRONG_COST = FUNCTIONS.replace("** 2) / 2", ") ** 2 / 2")
CLASS = """
import numpy as np

class Regression:
    def __init__(self, lr=0.1, n_iters=1000):
        self.lr, self.n_iters = lr, n_iters

    def fit(self, X, y):
        self.w, self.b = np.zeros(X.shape[1]), 0.0
        for _ in range(self.n_iters):
            error = self.predict(X) - y
            self.w -= self.lr * X.T @ error / len(y)
            self.b -= self.lr * error.mean()

    def predict(self, X):
        return X @ self.w + self.b
"""
LECTURE = """
def simple_linear_regression(x, y):
    x_mean, y_mean = sum(x) / len(x), sum(y) / len(y)
    covariance = sum((a - x_mean) * (b - y_mean) for a, b in zip(x, y))
    m = covariance / sum((a - x_mean) ** 2 for a in x)
    return m, y_mean - m * x_mean
"""
SOLVER_CLASS = """
import numpy as np
import linreg

class Negated(linreg.Solver):
    def solve(self, X, y):
        return -np.linalg.solve(X.T @ X, X.T @ y)
"""


@pytest.fixture(autouse=True)
def use_empty_directory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def make_notebook(*sources):
    return json.dumps({"cells": [{"cell_type": "code", "source": [text]} for text in sources]})


def run_check(*arguments):
    return CliRunner().invoke(main, ["check", *arguments], catch_exceptions=False)


def get_records(*arguments):
    records = json.loads(run_check(*arguments, "--json").stdout)
    return {Path(record["file"]).name: record for record in records}


def get_faults(record):
    return [(fault["function"], fault["check"]) for fault in record["faults"]]


def load_object(source, name):
    """Define `name` as a notebook's cell does: in a namespace, from source that can be read."""
    write_files({"cell.py": source})
    namespace = {"__name__": "__main__"}
    exec(compile(source, Path("cell.py").resolve(), "exec"), namespace)
    return namespace[name]


def test_check_json_and_csv_give_score_and_each_definition():
    write_files({"hw/a.py": WRONG_COST, "hw/b.ipynb": make_notebook("%matplotlib inline", CLASS)})
    records = get_records("hw")
    assert [(record["passed"], record["score"]) for record in records.values()] == [
        (False, 0.667),
        (True, 1),
    ]
    assert get_faults(records["a.py"]) == [("compute_cost", "square_of_sum")]
    statuses = [result["status"] for result in records["a.py"]["definitions"]]
    assert statuses == ["incorrect", "correct", "correct"]
    row, _ = csv.DictReader(run_check("hw", "--csv").stdout.splitlines())
    assert (row["passed"], row["faults"], row["score"]) == ("no", "square_of_sum", "0.667")
    assert row["details"].startswith("compute_cost: ")
    assert row["definitions"].startswith("compute_cost (cost): incorrect; compute_gradient")


@pytest.mark.parametrize(
    ("files", "expected_modules"),
    [
        ({"a.py": "import os, b", "b.py": "from c import f", "c.py": ""}, {"b.py", "c.py"}),
        ({"a.ipynb": make_notebook("!ls\nfrom lib.b import f"), "lib/b.py": ""}, {"lib/b.py"}),
        ({"a.py": "import b", "b.py": "import c", "c.py": "import a"}, set()),
        ({"a.py": '"""\nimport b\n"""', "b.py": ""}, set()),
        ({"a.py": "import b\ndef (", "b.py": ""}, set()),
        ({"a.py": "import random", "random.py": ""}, set()),
    ],
)
def test_find_imported_modules_returns_only_files_that_are_loaded(files, expected_modules):
    write_files(files)
    assert find_imported_modules(list(map(Path, files))) == set(map(Path, expected_modules))


@pytest.mark.parametrize("module_source", [WRONG_COST, SOLVER_CLASS])
def test_check_defect_in_imported_module_fails_importing_file(module_source):
    write_files({"main.py": "import model\n" + LECTURE, "model.py": module_source})
    [(name, record)] = get_records("main.py", "model.py").items()
    assert (name, record["passed"]) == ("main.py", False)


def test_check_per_directory_gives_one_row_to_each_student():
    write_files(
        {
            "hw/s1/src/descent.py": FUNCTIONS,
            "hw/s1/plots.py": "print(1)",
            "hw/s2/model.py": CLASS,
            "hw/s3/essay.pdf": "?",
            "hw/s4.py": WRONG_COST,
        }
    )
    records = get_records("hw", "--per-directory", "--require", "cost,fit")
    scores = {name: (record["passed"], record["score"]) for name, record in records.items()}
    assert scores == {"s1": (True, 1), "s2": (False, 0.5), "s3": (False, 0), "s4.py": (False, 0.5)}
    assert records["s1"]["notes"][-1].startswith("plots.py: ")


def test_check_require_reports_missing_kind_and_rejects_unknown_kind():
    write_files({"mine.py": CLASS})
    record = get_records("mine.py", "--require", "cost,fit,predict")["mine.py"]
    assert (get_faults(record), record["score"]) == ([("", "missing")], 0.667)
    assert "Cannot require 'loss'" in run_check("mine.py", "--require", "loss").stderr


def test_check_entry_checks_only_named_definition():
    write_files({"mine.py": WRONG_COST})
    assert run_check("mine.py", "--entry", "gradient_descent").exit_code == 0
    assert run_check("mine.py", "--entry", "compute_cost").exit_code == 1
    result = run_check("mine.py", "--entry", "absent")
    assert (result.exit_code, "no definition named 'absent'" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("library", "import_line", "expression"),
    [
        ("lstsq", "import numpy as np", "np.linalg.lstsq(X, y)[0]"),
        ("statsmodels", "import statsmodels.api as sm", "sm.OLS(y, X).fit().params"),
        ("linreg", "import linreg", "linreg.get_solver(fit_intercept=False).fit(X, y).coef_"),
        (
            "scikit-learn",
            "from sklearn.linear_model import LinearRegression",
            "LinearRegression(fit_intercept=False).fit(X, y).coef_",
        ),
    ],
)
@pytest.mark.parametrize("name", ["fit", "solve"])
def test_check_source_delegated_fit_gets_note(name, library, import_line, expression):
    report = check_source(f"{import_line}\ndef {name}(X, y):\n    return {expression}")
    assert f"{name}: It delegates the fit to {library}." in report.list_notes()


@pytest.mark.parametrize("source", [FUNCTIONS, CLASS, SOLVER_CLASS])
def test_check_source_own_fit_gets_no_delegation_note(source):
    assert "delegates" not in str(check_source(source))


def test_report_user_text_is_escaped_in_html_and_terminal():
    source = "def fit(X, y):\n    raise ValueError('<img src=x>\\x1b[2J')"
    report = check_source(source, "<b>\x1b.py")
    html = report._repr_html_()
    assert "&lt;img src=x&gt;" in html
    assert not any(text in html for text in ("<img", "<b>", "\x1b"))
    assert "\x1b" not in str(report)


@pytest.mark.parametrize(
    ("source", "exit_code"), [(FUNCTIONS, 0), (SOLVER_CLASS, 1)], ids=["descent", "solver"]
)
def test_check_plot_saves_figure(source, exit_code):
    write_files({"mine.py": source})
    assert run_check("mine.py", "--plot", "fit.png").exit_code == exit_code
    assert Path("fit.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("step", "is_correct"), [("- alpha", True), ("+ alpha", False)])
def test_draw_check_report_cost_matches_reference_only_if_correct(step, is_correct):
    figure = draw_check_report(check_source(FUNCTIONS.replace("- alpha", step)))
    reference, actual = (list(line.get_ydata()) for line in figure.axes[1].lines)
    assert (actual == pytest.approx(reference)) is is_correct
    assert ("out of range" in figure.axes[0].get_title()) is not is_correct
    [legend] = figure.legends
    assert [text.get_text() for text in legend.texts] == ["reference", "gradient_descent"]


def test_check_solver_live_function_class_and_instance_pass():
    model_class = load_object(CLASS, "Regression")
    instance = model_class(lr=0.05)
    for value in (model_class, instance, load_object(FUNCTIONS, "compute_cost")):
        assert "passes every check" in linreg.check_solver(value).title
    assert vars(instance) == {"lr": 0.05, "n_iters": 1000}


def test_check_solver_live_function_with_bug_raises_report():
    with pytest.raises(linreg.SolverCheckError, match=r"compute_cost \(cost\): incorrect"):
        linreg.check_solver(load_object(WRONG_COST, "compute_cost"))


@pytest.mark.parametrize(
    ("source", "name", "feature_count"),
    [
        (FUNCTIONS, "gradient_descent", 3),
        (CLASS, "Regression", 3),
        (LECTURE, "simple_linear_regression", 1),
    ],
    ids=["descent", "class", "lecture"],
)
def test_compare_unchanged_object_script_and_notebook_reach_optimum(source, name, feature_count):
    X, y = linreg.datasets.synthetic(100, feature_count, condition_number=1)
    write_files({"mine.py": source + "open('absent.csv')", "mine.ipynb": make_notebook(source)})
    comparison = linreg.compare(5 * X + 20, y, [load_object(source, name), "mine.py", "mine.ipynb"])
    assert [result.distance for result in comparison.results.values()] == pytest.approx(
        [0, 0, 0], abs=1e-6
    )


def test_compare_instance_keeps_its_own_settings():
    X, y = linreg.datasets.synthetic(100, 3, condition_number=1)
    instance = load_object(CLASS, "Regression")(n_iters=2)
    assert linreg.compare(X, y, {"short": instance})["short"].distance > 0.1


def test_compare_one_feature_code_on_several_features_reports_cause():
    write_files({"mine.py": LECTURE})
    X, y = linreg.datasets.synthetic(100, 3)
    assert "takes one feature, and the data has 3" in str(linreg.compare(X, y, "mine.py"))


def test_compare_unchanged_class_with_weights_reaches_weighted_optimum():
    X, y = linreg.datasets.synthetic(100, 3, condition_number=1)
    solvers = {"mine": load_object(CLASS, "Regression")}
    assert linreg.compare(X, y, solvers, sample_weight=range(1, 101))["mine"].distance < 1e-6


def test_compare_class_that_raises_gets_failed_row_with_cause():
    X, y = linreg.datasets.synthetic(100, 3)
    model_class = load_object(CLASS.replace("error.mean()", "error.mena()"), "Regression")
    comparison = linreg.compare(X, y, [model_class, "qr"])
    assert "mena" in str(comparison["Regression"].error)
    assert comparison["qr"].error is None
