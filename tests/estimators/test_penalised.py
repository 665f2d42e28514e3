"""Ridge and the lasso, checked against exact fractions and optimality conditions."""

import dask.array as da
import numpy as np
import pytest
from exact_reference import compute_exact_fit, count_correct_digits, get_coefficients
from samples import ALL_SOLVERS, DIRECT_SOLVERS, SUMMARY_SOLVERS, make_regression
from sklearn.linear_model import ElasticNet, Ridge
from sklearn.utils.estimator_checks import check_estimator

import linreg

X, y = make_regression(60, 4)
X = X * [1, 3, 0.5, 2] + 1
WEIGHTS = np.arange(1.0, 61)
DEGENERATE_CASES = {
    "duplicate": (X[:, [0, 1, 1, 2]], y),
    "sum": (np.column_stack([X[:, :3].round(), X[:, :2].round().sum(axis=1)]), y),
    "wide": make_regression(6, 15),
    "saturated": make_regression(5, 4),
}


def assert_exact(model, exact):
    min_digits = {"qr": 14, "batch_gd": 6, "coordinate_descent": 6}.get(model.name, 10)
    if model.name == "minibatch_gd":
        assert get_coefficients(model) == pytest.approx(np.array(exact, dtype=float), abs=0.1)
    else:
        assert count_correct_digits(get_coefficients(model), exact) >= min_digits


@pytest.mark.parametrize("name", ALL_SOLVERS)
@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("intercept", [True, False])
def test_ridge_every_solver_matches_exact_solution(name, weights, standardize, intercept):
    model = linreg.get_solver(name, ridge=0.3, standardize=standardize, fit_intercept=intercept)
    assert_exact(
        model.fit(X, y, weights), compute_exact_fit(X, y, weights, intercept, 0.3, standardize)
    )


@pytest.mark.parametrize("name", ALL_SOLVERS)
@pytest.mark.parametrize("case", DEGENERATE_CASES)
def test_ridge_rank_deficient_x_keeps_every_column(name, case):
    model = linreg.get_solver(name, ridge=0.2).fit(*DEGENERATE_CASES[case])
    assert_exact(model, compute_exact_fit(*DEGENERATE_CASES[case], ridge=0.2))
    assert not model.dependent_.any()


@pytest.mark.parametrize("name", DIRECT_SOLVERS)
@pytest.mark.parametrize("ridge", [1e-12, 1e-4, 1e4, 1e12])
def test_ridge_extreme_values_match_exact_solution(name, ridge):
    assert_exact(
        linreg.get_solver(name, ridge=ridge).fit(X, y), compute_exact_fit(X, y, ridge=ridge)
    )


@pytest.mark.parametrize("name", SUMMARY_SOLVERS)
def test_ridge_out_of_core_inputs_match_exact_solution(name):
    exact, halves = compute_exact_fit(X, y, ridge=0.3), [(X[:25], y[:25]), (X[25:], y[25:])]
    models = [linreg.get_solver(name, ridge=0.3) for _ in range(4)]
    models[0].fit_summary(linreg.Summary.of(X, y))
    models[1].fit(linreg.Batches(lambda: halves))
    models[2].fit(da.from_array(X, chunks=(20, 4)), y)
    models[3].partial_fit(*halves[0]).partial_fit(*halves[1])
    for model in models:
        assert count_correct_digits(get_coefficients(model), exact) >= (
            13 if name in DIRECT_SOLVERS else 6
        )


def test_ridge_times_row_count_equals_sklearn_alpha():
    model = linreg.get_solver(ridge=0.3, standardize=False).fit(X, y)
    assert model.coef_ == pytest.approx(Ridge(alpha=60 * 0.3).fit(X, y).coef_, rel=1e-12)


def test_ridge_plugin_with_custom_init_is_supported():
    class CustomInit(linreg.Solver):
        def __init__(self, cutoff=None):
            self.cutoff = cutoff

        def solve(self, X, y):
            return np.linalg.lstsq(X, y, self.cutoff)[0]

    assert_exact(CustomInit(1e-14, ridge=0.3).fit(X, y), compute_exact_fit(X, y, ridge=0.3))


def test_ridge_declared_by_plugin_raises_parameter_error():
    class RidgeAttribute(linreg.Solver):
        ridge: float = 1.0

        def solve(self, X, y):
            return np.linalg.solve(X.T @ X + self.ridge * np.eye(X.shape[1]), X.T @ y)

    class RidgeInInit(linreg.Solver):
        def __init__(self, ridge=1.0):
            self.ridge = ridge

        solve = RidgeAttribute.solve

    class InheritedRidge(RidgeAttribute):
        pass

    for plugin in (RidgeAttribute, RidgeInInit, InheritedRidge):
        with pytest.raises(linreg.ParameterError, match="applied twice"):
            plugin().fit(X, y)


@pytest.mark.parametrize("name", ["batch_gd", "minibatch_gd"])
def test_ridge_history_and_safe_rate_include_penalty(name):
    unpenalised, model = (linreg.get_solver(name, ridge=ridge).fit(X, y) for ridge in (0, 2.0))
    theta = model.history_.theta[-1]
    assert model.history_.cost[-1] == pytest.approx(
        model.metrics(X, y).mse + 2 * theta[1:] @ theta[1:]
    )
    assert 1 / model.safe_rate_ == pytest.approx(1 / unpenalised.safe_rate_ + 2)
    with pytest.raises(linreg.DivergenceError):
        linreg.get_solver("batch_gd", ridge=2.0, learning_rate=unpenalised.best_rate_).fit(X, y)


@pytest.mark.parametrize("case", [*DEGENERATE_CASES, "full rank"])
@pytest.mark.parametrize("ridge", [0, 0.1])
@pytest.mark.parametrize("lasso", [0.02, 0.8, 50])
@pytest.mark.parametrize("intercept", [True, False])
def test_lasso_solution_meets_optimality_conditions(case, ridge, lasso, intercept):
    A, b = DEGENERATE_CASES.get(case, (X, y))
    parameters = {"lasso": lasso, "ridge": ridge, "fit_intercept": intercept}
    model = linreg.get_solver("coordinate_descent", **parameters).fit(A, b)
    centred = A - intercept * A.mean(axis=0)
    scale = np.sqrt((centred**2).mean(axis=0))
    theta, residuals = model.coef_ * scale, b - model.predict(A)
    negative_gradient = 2 * residuals @ (centred / scale) / len(b) - 2 * ridge * theta
    assert negative_gradient[theta != 0] == pytest.approx(
        lasso * np.sign(theta[theta != 0]), abs=1e-8
    )
    assert (abs(negative_gradient[theta == 0]) <= lasso + 1e-8).all()
    assert not intercept or abs(residuals.mean()) < 1e-9
    assert lasso < 50 or not theta.any()


def test_elastic_net_with_weights_matches_sklearn():
    parameters = {"lasso": 1.6, "ridge": 0.2, "standardize": False}
    model = linreg.get_solver("coordinate_descent", **parameters).fit(X, y, WEIGHTS)
    reference = ElasticNet(alpha=0.8 + 0.2, l1_ratio=0.8, tol=1e-14).fit(X, y, WEIGHTS)
    assert get_coefficients(model) == pytest.approx(
        [reference.intercept_, *reference.coef_], abs=1e-8
    )
    assert (model.coef_ == 0).tolist() == (reference.coef_ == 0).tolist() != [False] * 4


@pytest.mark.parametrize("name", sorted(set(ALL_SOLVERS) - {"coordinate_descent"}))
def test_lasso_unsupported_solver_suggests_coordinate_descent(name):
    with pytest.raises(linreg.ParameterError, match="'coordinate_descent'"):
        linreg.get_solver(name, lasso=0.1).fit(X, y)


@pytest.mark.parametrize("value", [-1, np.nan, np.inf, "cv", None, True, [0.1]])
@pytest.mark.parametrize("kind", ["ridge", "lasso"])
def test_penalty_invalid_value_raises_parameter_error(kind, value):
    with pytest.raises(linreg.ParameterError, match=f"{kind} must be a positive number or 0"):
        linreg.get_solver("coordinate_descent", **{kind: value}).fit(X, y)


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning", "ignore:Estimator .* does not inherit")
@pytest.mark.parametrize(("name", "lasso"), [("qr", 0), ("coordinate_descent", 0.01)])
def test_check_estimator_penalised_models_pass(name, lasso):
    results = check_estimator(
        linreg.get_solver(name, ridge=0.01, lasso=lasso),
        expected_failed_checks={"check_fit1d": "a flat list is one feature"},
        on_skip=None,
    )
    assert sum(result["status"] == "passed" for result in results) > 40
