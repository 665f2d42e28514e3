"""Correct code passes in each style, and each known bug is named."""

import pytest
from learner_samples import BUGS, STYLES, VARIANTS, check_code

HELPERS = {"evaluate_algorithm", "Regressor._calculate_derivative", "Regressor.update_weights"}


def list_bug_cases():
    """Yield every case. The first of each bug is in the default run."""
    seen_bugs = set()
    for style, bug, old, new in BUGS:
        marks = [pytest.mark.sweep] if bug in seen_bugs else []
        seen_bugs.add(bug)
        yield pytest.param(style, bug, old, new, id=f"{bug}-{style}", marks=marks)


@pytest.mark.parametrize("style", STYLES)
def test_check_source_correct_style_passes(style):
    report = check_code(STYLES[style])
    assert report.passed, report
    assert {result.name for result in report.definitions if result.status != "correct"} <= HELPERS


@pytest.mark.parametrize(("style", "bug", "old", "new"), list(list_bug_cases()))
def test_check_source_known_bug_is_named(style, bug, old, new):
    assert old in STYLES[style]
    report = check_code(STYLES[style].replace(old, new))
    named_bugs = {result.bug for result in report.definitions} - {""}
    if bug == "early_return":
        named_bugs.discard("skipped_row")  # True of a descent that is given such a gradient.
    assert not report.passed
    assert named_bugs == {bug}, report


def test_check_source_sequential_updates_pass_with_note():
    code = STYLES["constructor_data"].replace(
        "np.mean(error)", "np.mean(self.hypothesis() - self.y)"
    )
    report = check_code(code)
    assert report.passed
    assert "one coefficient at a time" in " ".join(str(report).split())
    assert "at a time" not in " ".join(str(check_code(STYLES["constructor_data"])).split())


def test_check_source_slow_defaults_pass_with_required_settings():
    fit = check_code(STYLES["estimator"]).definitions[0]
    assert fit.status == "correct"
    assert "lr=0.001" in fit.notes[0]
    assert "learning rate of 0.2 and 200 iterations" in fit.notes[0]


def test_check_source_summed_gradient_without_cost_passes_with_note():
    code = STYLES["printed_result"].replace("(2 / n)", "2").replace("    n = len(x)\n", "")
    report = check_code(code)
    assert report.passed
    assert any("sum over the rows" in note for note in report.definitions[0].notes)


def test_check_source_helper_method_is_not_classified_as_metric():
    results = check_code(STYLES["helper_methods"]).definitions
    assert [result.kind for result in results if "derivative" in result.name] == [""]


def test_check_source_wrong_cost_called_by_correct_fit_fails():
    code = STYLES["helper_methods"].replace("** 2)", "** 4)")
    code = code.replace("self.update_weights()", "self.update_weights(); self.compute_cost(X, Y)")
    code = code.replace("self.predict(X) - Y) **", "self.predict(X) + Y) **")
    assert not check_code(code).passed


def test_check_source_unknown_bug_gives_reproducible_call():
    code = "def mse(y_true, y_pred):\n    return np.mean((y_true - y_pred) ** 4)\n"
    (result,) = check_code(code).definitions
    call, _, actual = result.example.splitlines()
    namespace = {}
    exec(f"import numpy as np\n{code}\nvalue = {call}", namespace)
    assert (result.status, result.bug) == ("incorrect", "")
    assert namespace["value"] == pytest.approx(float(actual.split()[-1]), rel=1e-4)


@pytest.mark.parametrize(("rate", "count"), [("a", "n"), ("speed", "passes")])
def test_check_source_unusual_setting_names_are_inferred(rate, count):
    code = STYLES["housing"].replace("alpha", rate).replace("iterations", count)
    assert check_code(code).passed


@pytest.mark.parametrize("name", VARIANTS)
def test_check_source_less_usual_style_passes_unless_sign_is_flipped(name):
    report = check_code(VARIANTS[name])
    assert report.passed, report
    assert not check_code(VARIANTS[name].replace("-=", "+=")).passed


def test_check_source_weights_initialized_to_ones_do_not_imply_intercept():
    code = STYLES["estimator"].replace(" + self.bias", "").replace("np.zeros", "np.ones")
    code = code.replace(
        "self.weights, self.bias = np.ones(n_features), 0", "self.weights = np.ones(n_features)"
    )
    code = code.replace("self.bias -= self.lr * np.sum(error) / n_samples", "pass")
    assert [fault["check"] for fault in check_code(code).faults] == ["no_intercept"]
    assert check_code(f"{code}\nX = np.c_[np.ones(3), [1, 2, 4]]").passed


def test_check_source_penalty_selector_keeps_default():
    report = check_code("""
def fit(X, y, theta, lr=0.01, iterations=100, regularisation=None):
    gradient = np.zeros_like(theta)
    for _ in range(iterations):
        if regularisation is None:
            gradient = X.T @ (X @ theta - y) / len(y)
        if regularisation == "l2":
            gradient = X.T @ (X @ theta - y) / len(y) + 0.1 * theta
        theta = theta - lr * gradient
    return theta
""")
    assert report.passed, report
