"""Penalty paths, against the KKT conditions, exact fractions and scikit-learn."""

import dask.array as da
import numpy as np
import pytest
from exact_reference import compute_exact_fit
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LassoCV
from sklearn.model_selection import PredefinedSplit
from test_cross_validate import RowSolver, compute_refit_mse, make_batches, make_data, make_frame

import linreg
from linreg import Summary, choose_penalty, get_solver
from linreg.least_squares.problem import Objective
from linreg.model_selection.penalty_paths import compute_penalty_path

pytestmark = pytest.mark.filterwarnings("error", "ignore:The best penalty is", "ignore:.*constant")

GRID = [3.0, 0.01, 0.0, 0.3]


def make_design(kind, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 8)) + rng.normal(size=(30, 1))
    y = X @ rng.normal(size=8) + rng.normal(size=30)
    if kind == "duplicates":
        X = np.column_stack([X, X[:, 0], -3 * X[:, 1], X[:, 2] + X[:, 3], np.ones(30)])
    elif kind == "near duplicates":
        X = np.column_stack([X, X + 10.0 ** -rng.integers(4, 16) * rng.normal(size=X.shape)])
    elif kind == "wide":
        X = np.column_stack([X, rng.normal(size=(30, 60))])
    elif kind == "ties":
        X, y = rng.integers(0, 2, (6, 12)) * 1.0, rng.integers(0, 3, 6) + np.eye(6)[0] * 3
    elif kind == "dummies":
        X = np.column_stack([np.eye(4)[np.arange(24) % 4], np.eye(3)[np.arange(24) % 3]])
        y = X @ rng.integers(-1, 2, 7) + 3 * X[:, 0]
    elif kind == "powers":
        X = rng.uniform(0, 1, (30, 1)) ** np.arange(1, 13)
    elif kind == "units":
        X = X * 10.0 ** rng.integers(-3, 4, 8)
    return X, y


KINDS = ["plain", "duplicates", "near duplicates", "wide", "ties", "dummies", "powers", "units"]


def compute_max_kkt_violation(X, y, standardize):
    """Return the lasso path's largest violation of the KKT conditions, in standardized units."""
    is_nonconstant = X.std(axis=0) > 0
    std = X.std(axis=0)[is_nonconstant]
    penalties = np.append(np.geomspace(30, 1e-6, 1000), [2, 1, 0.5])
    actual = compute_penalty_path(
        Summary.of(X, y), "lasso", penalties, Objective(standardize=standardize)
    )
    residuals = y - actual[:, :1] - actual[:, 1:] @ X.T
    negative_gradient = 2 * residuals @ ((X - X.mean(axis=0))[:, is_nonconstant] / std) / len(y)
    bounds, slopes = (
        penalties[:, None] / (1 if standardize else std),
        actual[:, 1:][:, is_nonconstant],
    )
    violations = np.where(
        slopes == 0,
        abs(negative_gradient) - bounds,
        abs(negative_gradient - bounds * np.sign(slopes)),
    )
    return max(violations.max(), abs(residuals.mean(axis=1)).max()) / y.std()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("standardize", [True, False])
def test_lasso_path_satisfies_kkt_conditions(kind, standardize):
    seeds = [*range(12), 138, 263, 587]  # the last three have columns that differ in digit 12
    max_violation = max(
        compute_max_kkt_violation(*make_design(kind, seed), standardize) for seed in seeds
    )
    assert max_violation < (2e-8 if kind in ("near duplicates", "powers") else 1e-13)


def test_lasso_path_kkt_violation_raises_ill_conditioned_error(monkeypatch):
    monkeypatch.setattr("linreg.least_squares.lasso_path._ZERO_TOLERANCE", 1e-3)
    with pytest.raises(linreg.IllConditionedError, match="larger penalties"):
        choose_penalty(*make_design("plain", 0))


@pytest.mark.parametrize("noise", [3e-8, 3e-7, 1e-6])
def test_choose_penalty_nearly_identical_columns_gives_single_column_path(noise):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=50)
        choice = choose_penalty(x[:, None] + noise * rng.normal(size=(50, 2)), x)
        expected = np.maximum(1 - choice.penalties / (2 * x.std()), 0)  # soft thresholding
        assert choice.coefficients.sum(axis=1) == pytest.approx(expected, abs=1e-5)
        assert (choice.coefficients >= 0).all()


def test_choose_penalty_formula_model_keeps_its_data():
    choice = choose_penalty("price ~ x + zone", make_frame(), "ridge", penalties=[0])
    expected = linreg.fit("price ~ x + zone", make_frame()).inference(errors="hc3")
    actual = choice.model.inference(errors="hc3")
    assert actual.standard_errors == pytest.approx(expected.standard_errors)


def test_lasso_path_duplicate_columns_selects_first():
    X, y = make_design("duplicates", 0)
    actual = compute_penalty_path(Summary.of(X, y), "lasso", np.geomspace(1, 1e-4, 20))[:, 1:]
    assert actual[-1, :2].all()
    assert not actual[:, [8, 9, 11]].any()


@pytest.mark.parametrize("kind", ["plain", "duplicates", "powers", "units", "wide"])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("intercept", [True, False])
def test_ridge_path_matches_exact_fit(kind, standardize, intercept):
    X, y = make_design(kind, 0)
    X, y = X[:10, :11], y[:10]
    penalties = [2.0**-16, 4.0]
    actual = compute_penalty_path(
        Summary.of(X, y), "ridge", penalties, Objective(intercept, standardize)
    )
    for row, ridge in zip(actual, penalties, strict=True):
        exact = compute_exact_fit(X, y, None, intercept, ridge, standardize)
        assert row[-X.shape[1] :] == pytest.approx(
            np.array(exact[-X.shape[1] :], dtype=float), rel=1e-7
        )


@pytest.mark.parametrize("parameters", [{}, {"standardize": False}, {"fit_intercept": False}])
@pytest.mark.parametrize(("kind", "ridge"), [("ridge", 0), ("lasso", 0), ("lasso", 0.2)])
@pytest.mark.parametrize("folds", ["labels", "loo"])
def test_choose_penalty_each_penalty_matches_refitting(kind, ridge, folds, parameters):
    X, y, w, labels = make_data(16)
    labels = np.arange(16) if folds == "loo" else labels
    solver = get_solver(
        "qr" if kind == "ridge" else "coordinate_descent", ridge=ridge, **parameters
    )
    choice = choose_penalty(X, y, kind, "loo" if folds == "loo" else labels, GRID, solver, w)
    for index, penalty in enumerate(GRID):
        scores = compute_refit_mse(solver.set_params(**{kind: penalty}), X, y, labels, w)
        expected = np.average(scores, weights=w if folds == "loo" else None)
        assert choice.mse[index] == pytest.approx(expected, rel=1e-7)
        solver.fit(X, y, w)
        assert choice.coefficients[index] == pytest.approx(solver.coef_, rel=1e-7)
        assert choice.intercepts[index] == pytest.approx(solver.intercept_, rel=1e-6)
    assert choice.penalty == GRID[choice.mse.argmin()]
    assert choice.model.coef_ == pytest.approx(choice.coefficients[choice.mse.argmin()])


def test_choose_penalty_diabetes_matches_lasso_cv():
    X, y = load_diabetes(return_X_y=True)
    labels, solver = np.arange(442) % 5, get_solver("coordinate_descent", standardize=False)
    choice = choose_penalty(X, y, folds=labels, solver=solver)
    reference = LassoCV(
        alphas=choice.penalties / 2, cv=PredefinedSplit(labels), tol=1e-13, max_iter=10**6
    ).fit(X, y)
    mse, errors = (
        reference.mse_path_.mean(axis=1),
        reference.mse_path_.std(axis=1, ddof=1) / np.sqrt(5),
    )
    assert choice.mse == pytest.approx(mse, rel=1e-9)
    assert choice.standard_errors == pytest.approx(errors, rel=1e-7)
    assert choice.penalty == 2 * reference.alpha_
    assert choice.model.coef_ == pytest.approx(reference.coef_, rel=1e-6)
    is_within_one_se = mse <= mse.min() + errors[mse.argmin()]
    assert choice.one_se_penalty == choice.penalties[is_within_one_se].max() > choice.penalty


@pytest.mark.parametrize("kind", ["lasso", "ridge"])
@pytest.mark.parametrize("data", ["plain", "duplicates", "wide", "powers", "near duplicates"])
def test_choose_penalty_model_matches_path_and_round_trips(kind, data, tmp_path):
    X, y = make_design(data, 1)
    choice = choose_penalty(X, y, kind)
    best = choice.mse.argmin()
    expected = X @ choice.coefficients[best] + choice.intercepts[best]
    assert choice.model.predict(X) == pytest.approx(expected, rel=1e-7)
    assert getattr(choice.model, kind) == choice.penalty
    choice.model.save(tmp_path / "model.json")
    assert linreg.load(tmp_path / "model.json").predict(X) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("kind", ["lasso", "ridge"])
def test_default_grid_widens_while_error_falls(kind):
    year = np.arange(1980.0, 2020)
    y = (year - 2000) ** 2 + year + np.random.default_rng(0).normal(size=40)
    X = np.column_stack([year, year**2])
    assert choose_penalty(X, y, kind).mse.min() < 1.05 * linreg.cross_validate(X, y).mse


def test_default_lasso_grid_starts_at_first_knot():
    X, y, *_ = make_data()
    choice = choose_penalty(X, y)
    assert choice.coefficients.shape == (100, 3)
    assert not choice.coefficients[0].any()
    assert choice.coefficients[1].any()
    assert choice.scale == pytest.approx(X.std(axis=0))


@pytest.mark.parametrize("kind", ["lasso", "ridge"])
def test_choose_penalty_streams_match_arrays_in_one_pass(kind):
    X, y, *_ = make_data()
    passes, expected = [], choose_penalty(X, y, kind)
    for data in (make_batches(X, y, passes=passes), None), (da.from_array(X, chunks=9), y):
        actual = choose_penalty(*data, kind)
        assert actual.mse == pytest.approx(expected.mse)
        assert actual.model.coef_ == pytest.approx(expected.model.coef_)
    assert len(passes) == 1


def test_choose_penalty_row_solver_refits_from_rows():
    X, y, *_ = make_data()
    choice = choose_penalty(X, y, "ridge", solver=RowSolver())
    assert isinstance(choice.model, RowSolver)
    assert choice.model.coef_ == pytest.approx(choose_penalty(X, y, "ridge").model.coef_)


def test_choose_penalty_log_target_scores_logs_and_predicts_original_units():
    data = make_frame()
    choice = choose_penalty("log(price) ~ x + zone", data)
    reference = choose_penalty("y ~ x + zone", data.assign(y=np.log(data.price)))
    assert choice.mse == pytest.approx(reference.mse)
    assert choice.model.predict(data) == pytest.approx(np.exp(reference.model.predict(data)))
    assert choice.names == ["x", "zone=b", "zone=c"]
    assert "error in log(price)" in str(choice)


@pytest.mark.parametrize(("penalties", "edge"), [([5, 50], "smallest"), ([1e-9, 1e-3], "largest")])
def test_choose_penalty_optimum_at_grid_edge_warns(penalties, edge):
    with pytest.warns(linreg.LinregWarning, match=f"{edge} .* edge"):
        choice = choose_penalty(*make_design("powers", 0), "ridge", penalties=penalties)
    assert edge in str(choice)
    assert not choose_penalty(*load_diabetes(return_X_y=True), "ridge").notes


@pytest.mark.parametrize("kind", ["lasso", "ridge"])
def test_choose_penalty_constant_x_or_y_fits_intercept_only(kind):
    X, y, *_ = make_data()
    constant_choice = choose_penalty(X, np.full(60, 2.0), kind)
    assert not constant_choice.coefficients.any()
    assert constant_choice.model.intercept_ == 2
    with pytest.warns(linreg.DependentColumnWarning):
        assert choose_penalty(np.ones(60), y, kind).model.intercept_ == pytest.approx(y.mean())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "rigde"}, "Did you mean 'ridge'"),
        ({"penalties": []}, "must be a list"),
        ({"penalties": 100}, "must be a list"),
        ({"penalties": [1, -1]}, "Each penalty"),
        ({"penalties": [np.nan]}, "Each penalty"),
        ({"penalties": ["1"]}, "Each penalty"),
        ({"solver": "qr"}, "coordinate_descent"),
        ({"kind": "ridge", "solver": get_solver("coordinate_descent", lasso=1)}, "elastic net"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_choose_penalty_invalid_arguments_raise_parameter_error(arguments, message):
    with pytest.raises(linreg.ParameterError, match=message):
        choose_penalty(*make_data()[:2], **arguments)


def test_ridge_path_unequal_column_scales_matches_direct_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 4))
    X, y = X * [1, 1, 1, 1e16], X.sum(axis=1) + rng.normal(size=100)
    unstandardized = linreg.get_solver(standardize=False)
    choice = linreg.choose_penalty(X, y, "ridge", solver=unstandardized, penalties=[0, 0.01, 1e9])
    direct = unstandardized.set_params(ridge=0.01)
    assert choice.coefficients[1] == pytest.approx(direct.fit(X, y).coef_, rel=1e-10, abs=0)
    assert choice.mse[1] == pytest.approx(linreg.cross_validate(X, y, direct).mse)
