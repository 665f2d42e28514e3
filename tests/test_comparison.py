import contextlib
import io
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error, r2_score
from sklearn.model_selection import train_test_split

import linreg
from linreg import compare, datasets, get_solver

X, y = datasets.synthetic(200, 3, condition_number=3)


def test_compare_diabetes_matches_scikit_learn():
    data = datasets.diabetes()
    result = compare(*data)
    assert list(result.results) == [*linreg.available_solvers(), "scikit-learn"]
    X_train, X_test, y_train, y_test = train_test_split(*data, test_size=0.2, random_state=42)
    predicted = LinearRegression().fit(X_train, y_train).predict(X_test)
    for name in ("qr", "normal_equation", "list_least_squares", "batch_gd", "scikit-learn"):
        assert result[name].test.mse == pytest.approx(mean_squared_error(y_test, predicted))
        assert result[name].test.r2 == pytest.approx(r2_score(y_test, predicted))
        assert result[name].distance < 1e-8
        assert result[name].seconds > 0
    assert 1e-8 < result["minibatch_gd"].distance < 0.03
    assert not result["minibatch_gd"].warnings
    assert result["batch_gd"].steps == result["batch_gd"].model.n_iter_
    assert result["qr"].steps is None
    statuses = {row[0]: row[-1] for row in result.table().rows}
    assert (statuses["batch_gd"], statuses["minibatch_gd"]) == ("summary", "rows")


def test_distance_unconverged_fit_equals_scaled_excess_cost():
    result = compare(X, y, {"short": get_solver("batch_gd", max_iter=3, tol=0)})
    excess = result["short"].history.cost[-1] - result.best.metrics(result.train).mse
    assert result["short"].distance == pytest.approx(np.sqrt(excess) / result.train.y.std())


def test_compare_sample_weight_applies_to_fit_and_score():
    weights = np.random.default_rng(0).uniform(0.1, 5, len(y))
    X1, X2, y1, y2, w1, w2 = train_test_split(X, y, weights, test_size=0.3, random_state=1)
    expected = mean_squared_error(
        y2, LinearRegression().fit(X1, y1, w1).predict(X2), sample_weight=w2
    )
    solvers = ["qr", "list_least_squares", "scikit-learn"]
    result = compare(X, y, solvers, sample_weight=weights, test_size=0.3, random_state=1)
    assert_allclose([result[name].test.mse for name in solvers], expected)


def test_compare_configured_solvers_get_distinct_labels_and_stay_unfitted():
    slow = get_solver("batch_gd", learning_rate=0.1)
    result = compare(X, y, [slow, "batch_gd", get_solver("batch_gd")])
    assert list(result.results) == ["batch_gd(learning_rate=0.1)", "batch_gd", "batch_gd #3"]
    assert not hasattr(slow, "coef_")


def test_compare_errors_and_warnings_become_rows_and_notes():
    class Broken(linreg.Solver):
        def solve(self, X, y):
            raise KeyError("<b>oops</b>")

    solvers = {
        "broken": Broken(),
        "divergent": get_solver("batch_gd", learning_rate=5),
        "short": get_solver("batch_gd", max_iter=2),
        "qr": "qr",
    }
    result = compare(X, y, solvers)
    assert [row[-1] for row in result.table().rows] == ["failed", "failed", "summary", "summary"]
    assert isinstance(result["divergent"].error, linreg.DivergenceError)
    assert list(result.histories) == ["divergent", "short"]
    assert "broken: KeyError" in str(result)
    assert "short: batch_gd did not converge: it reached max_iter" in str(result)
    assert "<b>" not in result._repr_html_()


@pytest.mark.parametrize("as_frame", [False, True])
def test_compare_shared_warning_is_reported_once_with_column_names(as_frame):
    table, names = np.column_stack([X[:, 0], 2 * X[:, 0]]), ["metres", "halves"]
    arguments = (
        {"X": pd.DataFrame(table, columns=names)} if as_frame else {"X": table, "names": names}
    )
    result = compare(y=y, solvers=["qr", "normal_equation", "scikit-learn"], **arguments)
    [note] = [note for note in result.table().notes if "halves" in note]
    assert note.startswith("qr, normal_equation: ")
    assert result["scikit-learn"].distance < 1e-12


def test_compare_invalid_data_raises_input_error():
    with pytest.raises(linreg.InputError, match="row 7"):
        compare(X, np.where(np.arange(len(y)) == 7, np.nan, y))
    with pytest.raises(linreg.InputError, match="3 columns"):
        compare(X, y, names=["a"])
    with pytest.raises(linreg.InputError, match="in memory"):
        compare(linreg.Batches(lambda: [(X, y)]), None)


def test_compare_invalid_solver_or_time_limit_raises():
    with pytest.raises(linreg.RegistryError, match="Did you mean 'batch_gd'"):
        compare(X, y, "batchgd")
    with pytest.raises(linreg.ParameterError, match="not a solver"):
        compare(X, y, [3])
    with pytest.raises(linreg.ParameterError, match="time_limit"):
        compare(X, y, time_limit=0)


def test_compare_class_function_and_file_are_accepted(tmp_path, capsys):
    def solve(X, y):
        print("noise")
        return np.linalg.lstsq(X, y)[0]

    file = tmp_path / "mine.py"
    file.write_text("import numpy as np\ndef solve(X, y):\n    return np.linalg.pinv(X) @ y")
    result = compare(X, y, [type(get_solver("qr")), solve, file])
    assert list(result.results) == ["qr", "solve", str(file)]
    assert all(entry.distance < 1e-12 for entry in result.results.values())
    assert capsys.readouterr() == ("", "")


def test_compare_same_named_sibling_modules_stay_isolated(tmp_path):
    for student, body in [("a", "y *= 0; return X[0] * 0"), ("b", "return lstsq(X, y)[0]")]:
        (tmp_path / student).mkdir()
        helper = f"from numpy.linalg import lstsq\ndef work(X, y): {body}"
        (tmp_path / student / "helper.py").write_text(helper)
        (tmp_path / student / "mine.py").write_text(
            "import helper\nsolve = lambda X, y: helper.work(X, y)"
        )
    path = list(sys.path)
    result = compare(X, y, {student: tmp_path / student / "mine.py" for student in "ab"})
    assert result["a"].distance > 0.5
    assert result["b"].test.mse == pytest.approx(compare(X, y, "qr")["qr"].test.mse)
    assert sys.path == path


def test_compare_solver_reading_stdin_fails_without_consuming_it(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("typed\n"))
    assert "calls input()" in str(compare(X, y, lambda X, y: input("Rate? ")))
    assert input() == "typed"


def yield_noisy_optimum(X, y):
    rng, optimum = np.random.default_rng(0), np.linalg.lstsq(X, y)[0]
    while True:
        time.sleep(0.001)
        yield optimum + rng.normal(0, 0.01, len(optimum))


@pytest.mark.parametrize("has_alarm", [True, False])
def test_compare_slow_iteration_times_out_with_partial_result(monkeypatch, has_alarm):
    if not has_alarm:
        monkeypatch.delattr(signal, "getitimer", raising=False)
    result = compare(X, y, [yield_noisy_optimum, "qr"], time_limit=0.05)
    slow = result["yield_noisy_optimum"]
    assert (slow.timed_out, result["qr"].timed_out) == (True, False)
    assert 0 < slow.steps == slow.history.step[-1] <= 50
    assert 0 < slow.distance < 0.1
    assert slow.warnings == ("Timed out after 0.05 s. Increase the time limit.",)
    assert "rows, timed out" in str(result)
    assert "steps" not in vars(slow.model)


def test_compare_slow_iteration_prints_progress(capsys):
    compare(X, y, yield_noisy_optimum, time_limit=1.1)
    assert capsys.readouterr().err.startswith("yield_noisy_optimum: ")


@pytest.mark.skipif(not hasattr(signal, "SIGALRM"), reason="this system has no alarm")
def test_compare_infinite_loop_is_interrupted_and_signal_handler_restored():
    def loop_forever(X, y):
        while True:
            with contextlib.suppress(Exception):
                time.sleep(0.01)

    handler = signal.getsignal(signal.SIGALRM)
    result = compare(X, y, [loop_forever, "qr"], time_limit=0.01)
    assert "loop_forever: Timed out" in str(result)
    assert result["qr"].distance < 1e-12
    assert signal.getsignal(signal.SIGALRM) is handler
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)


@pytest.mark.parametrize("predictors", ["species + flipper_length_mm", "0 + bill_depth_mm"])
def test_compare_log_formula_scores_in_original_units(predictors):
    formula, table = f"log(body_mass_g) ~ {predictors}", datasets.penguins()
    solvers = ["qr", "list_least_squares", "scikit-learn"]
    result = compare(formula, table, solvers)
    complete_rows = pd.DataFrame(table).dropna(subset="body_mass_g")
    train, test = train_test_split(complete_rows, test_size=0.2, random_state=42)
    predicted = np.exp(smf.ols(f"np.{formula}", train).fit().predict(test))
    expected = mean_squared_error(test["body_mass_g"], predicted)
    assert_allclose([result[name].test.mse for name in solvers], expected)
    assert_allclose(result["qr"].model.predict(test), predicted)
    assert "body_mass_g" in " ".join(result.notes)


def test_tools_with_only_numpy_run():
    script = """
import sys
for name in ("sklearn", "scipy", "pandas", "matplotlib", "threadpoolctl", "click"):
    sys.modules[name] = None
import linreg
result = linreg.compare(*linreg.datasets.synthetic(50, 2))
assert list(result.results) == linreg.available_solvers()
assert result["batch_gd"].distance < 1e-6
linreg.check_solver("batch_gd")
print(linreg.study.run())
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert process.returncode == 0, process.stderr
    assert b"qr, all eight" in process.stdout


def test_compare_non_estimable_test_row_is_excluded_and_reported():
    _, test_indices = train_test_split(np.arange(len(y)), test_size=0.2, random_state=42)
    indicator = np.arange(len(y)) == test_indices[0]  # Constant in the training rows.
    result = compare(np.column_stack([X, indicator]), y, ["qr", "scikit-learn"])
    residuals = (y - compare(X, y, "qr").best.predict(X))[test_indices[1:]]
    assert_allclose([entry.test.mse for entry in result.results.values()], np.mean(residuals**2))
    assert "tested on 39" in str(result)
    assert result.notes[0].endswith(f"not seen in fitting (row {test_indices[0]}).")


def test_compare_no_estimable_test_row_raises_input_error():
    with pytest.raises(linreg.InputError, match="No test row can be predicted"):
        compare(np.random.default_rng(0).normal(size=(10, 12)), y[:10], "qr")


@pytest.mark.parametrize("function", [compare, linreg.cross_validate])
def test_solver_argument_estimator_points_to_get_solver(function):
    with pytest.raises(linreg.ParameterError, match=r"get_solver\(ridge="):
        function(X, y, linreg.Ridge())
