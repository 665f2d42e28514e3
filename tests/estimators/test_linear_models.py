"""`LinearRegression`, `Ridge`, `Lasso` and `ElasticNet`, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from samples import PRECISE_SOLVERS, make_regression
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

import linreg

PENALTIES = {
    "LinearRegression": {},
    "Ridge": {"alpha": 3.0},
    "Lasso": {"alpha": 0.2},
    "ElasticNet": {"alpha": 0.2, "l1_ratio": 0.3},
}


def make_model(name, library=linreg, **parameters):
    if name in ("Lasso", "ElasticNet") and library is linear_model:
        parameters |= {"tol": 1e-14, "max_iter": 1_000_000}
    return getattr(library, name)(**PENALTIES[name], **parameters)


def fit_reference(name, X, y, weights=None, **parameters):
    return make_model(name, linear_model, **parameters).fit(X, y, weights)


def assert_same_coefficients(model, reference):
    assert model.coef_ == pytest.approx(reference.coef_, rel=1e-6, abs=1e-8)
    assert model.intercept_ == pytest.approx(reference.intercept_, rel=1e-6, abs=1e-8)


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning", "ignore:Estimator .* does not inherit")
@pytest.mark.parametrize("name", PENALTIES)
def test_check_estimator_passes_with_no_expected_failures(name):
    results = check_estimator(getattr(linreg, name)(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("name", PENALTIES)
def test_parameters_of_sklearn_are_all_accepted(name):
    X, y = make_regression()
    reference = getattr(linear_model, name)(**PENALTIES[name]).fit(X, y)
    model = getattr(linreg, name)(**reference.get_params()).fit(X, y)
    assert model.coef_ == pytest.approx(reference.coef_, abs=1e-3)


@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.parametrize("seed", range(8))
def test_fit_unscaled_columns_matches_sklearn(seed, name):
    rng, fit_intercept = np.random.default_rng(seed), seed % 4 > 0
    X, y = make_regression(50, 5, seed)
    X = X * 10 ** rng.uniform(-1, 2, 5) + fit_intercept * rng.uniform(0, 2000, 5)
    weights = rng.uniform(0, 30, 50) if seed % 2 else None
    model = make_model(name, fit_intercept=fit_intercept).fit(X, y, weights)
    assert_same_coefficients(model, fit_reference(name, X, y, weights, fit_intercept=fit_intercept))


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "ElasticNet"])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("row_count", [5, 60])
def test_fit_rank_deficient_matches_sklearn(row_count, fit_intercept, name):
    X, y = make_regression(row_count)
    dummies = np.eye(3)[np.arange(row_count) % 3]
    X = np.column_stack([X, dummies, 10 * X[:, 0] + 3, np.full(row_count, 2.0)])
    model = make_model(name, fit_intercept=fit_intercept).fit(X, y)
    reference = fit_reference(name, X, y, fit_intercept=fit_intercept)
    assert_same_coefficients(model, reference)
    assert model.predict(X) == pytest.approx(reference.predict(X))


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
@pytest.mark.parametrize("solver", PRECISE_SOLVERS)
def test_fit_any_solver_matches_sklearn(solver, name):
    X, y = make_regression()
    model = make_model(name, solver=solver).fit(X + 500, y)
    assert_same_coefficients(model, fit_reference(name, X + 500, y))
    assert hasattr(model, "history_") == (solver in ("batch_gd", "coordinate_descent"))


def test_grid_search_over_solvers_and_alpha_selects_alpha():
    solvers = ["qr", linreg.get_solver("batch_gd", learning_rate=0.01)]
    search = GridSearchCV(linreg.Ridge(), {"alpha": [300, 0.1], "solver": solvers})
    assert search.fit(*make_regression()).best_params_["alpha"] == 0.1
    assert search.cv_results_["mean_test_score"][2] == pytest.approx(search.best_score_)
    assert not hasattr(solvers[1], "coef_")


def test_linear_regression_column_vector_target_has_shapes_of_sklearn():
    X, y = make_regression()
    y = pd.DataFrame({"y": y})
    with pytest.warns(UserWarning, match="column-vector"):
        model = linreg.LinearRegression().fit(X, y)
    reference = linear_model.LinearRegression().fit(X, y)
    assert_same_coefficients(model, reference)
    assert model.predict(X) == pytest.approx(reference.predict(X))


@pytest.mark.parametrize("name", PENALTIES)
def test_fit_default_tolerance_matches_converged_sklearn(name):
    X, y = linreg.datasets.diabetes()
    model = getattr(linreg, name)(**PENALTIES[name]).fit(X, y)
    assert model.coef_ == pytest.approx(fit_reference(name, X, y).coef_, rel=1e-4)


def test_fit_after_changing_solver_discards_history():
    model = linreg.Lasso(solver="coordinate_descent").fit(*make_regression())
    assert not hasattr(model.set_params(solver="auto").fit(*make_regression()), "history_")


def test_lasso_max_iter_and_tol_reach_iterative_solver():
    def count_sweeps(**parameters):
        model = linreg.Lasso(1e-4, solver="coordinate_descent", **parameters)
        return model.fit(*make_regression(condition=30)).n_iter_

    with pytest.warns(linreg.ConvergenceWarning):
        assert count_sweeps(max_iter=2) == 2
    assert count_sweeps(tol=0.01) < count_sweeps()


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
@pytest.mark.parametrize("row_count", [30, 442])
def test_elastic_net_ill_conditioned_columns_satisfies_kkt_conditions(row_count, l1_ratio):
    X, y = (values[:row_count] for values in linreg.datasets.diabetes())
    X, alpha = PolynomialFeatures(include_bias=False).fit_transform(X), 0.1
    model = linreg.ElasticNet(alpha, l1_ratio=l1_ratio).fit(X, y)
    correlations = (X - X.mean(axis=0)).T @ (y - model.predict(X)) / row_count
    subgradient = (correlations / alpha - (1 - l1_ratio) * model.coef_) / l1_ratio
    is_active = model.coef_ != 0
    assert subgradient[is_active] == pytest.approx(np.sign(model.coef_[is_active]), abs=1e-4)
    assert abs(subgradient[~is_active]).max() < 1


def test_linear_regression_minimum_norm_solution_has_no_standard_errors(tmp_path):
    X, y = make_regression()
    fitted = linreg.LinearRegression().fit(np.column_stack([X, 2 * X[:, 0]]), y)
    fitted.save(tmp_path / "model.json")
    for model in (fitted, linreg.load(tmp_path / "model.json")):
        assert [row[1] for row in model.summary().rows] == [model.intercept_, *model.coef_]
        with pytest.raises(linreg.InputError, match="minimum-norm"):
            model.inference()
        with pytest.raises(linreg.InputError, match="minimum-norm"):
            model.test_hypothesis("x0 = 0")


def test_linear_regression_constant_column_has_standard_errors():
    X, y = make_regression()
    model = linreg.LinearRegression().fit(np.column_stack([X, np.full(len(y), 0.1)]), y)
    assert model.inference().coefficients.tolist() == [model.intercept_, *model.coef_]


@pytest.mark.parametrize("scale", [1e-12, 1e-6, 1e6, 1e12])
def test_linear_regression_duplicate_column_in_other_units_splits_slope(scale):
    X, y = make_regression(60, 3)
    X[:, 1] *= scale
    first, shared, last = linreg.LinearRegression().fit(X, y).coef_
    model = linreg.LinearRegression().fit(np.column_stack([X, 2 * X[:, 1]]), y)
    assert model.coef_ == pytest.approx([first, shared / 5, last, 2 * shared / 5], rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (linreg.LinearRegression(positive=True), "positive=True is not supported"),
        (linreg.LinearRegression(tol=0.1), "does not truncate"),
        (linreg.Ridge(alpha=[1, 2]), "alpha must be"),
        (linreg.Ridge(solver="svd"), r'get_solver\("qr"\)'),
        (linreg.Ridge(solver=linreg.get_solver(ridge=1)), "Remove them from the solver"),
        (linreg.Lasso(solver="qr"), "does not support lasso"),
        (linreg.Lasso(warm_start=True, solver="coordinate_descent"), "every fit starts from 0"),
        (linreg.ElasticNet(l1_ratio=1.5), "at most 1"),
    ],
    ids=repr,
)
def test_fit_unsupported_parameter_raises_linreg_error(model, message):
    with pytest.raises(linreg.LinregError, match=message):
        model.fit(*make_regression())


def test_fit_unsupported_input_raises_input_error():
    X, y = make_regression()
    for data in ((scipy.sparse.csr_array(X), y), (X, np.column_stack([y, y])), (list(y), y)):
        with pytest.raises(linreg.InputError):
            linreg.LinearRegression().fit(*data)


@pytest.mark.parametrize("name", PENALTIES)
def test_partial_fit_loaded_linear_model_equals_one_fit(name, tmp_path):
    X, y = make_regression()
    make_model(name).fit(X[:20], y[:20]).save(tmp_path / "model.json")
    model = linreg.load(tmp_path / "model.json").partial_fit(X[20:], y[20:])
    assert_same_coefficients(model, fit_reference(name, X, y))
