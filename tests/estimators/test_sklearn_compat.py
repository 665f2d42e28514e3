"""Every solver is a scikit-learn estimator."""

import pickle

import numpy as np
import pytest
import sklearn
from samples import ALL_SOLVERS, make_regression
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

import linreg

pytestmark = pytest.mark.parametrize("name", ALL_SOLVERS)


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning", "ignore:Estimator .* does not inherit")
def test_check_estimator_every_solver_passes(name):
    expected_failures = {"check_fit1d": "a flat list is one feature"}
    if name == "minibatch_gd":
        expected_failures["check_sample_weight_equivalence_on_dense_data"] = "the batches differ"
    results = check_estimator(
        linreg.get_solver(name), expected_failed_checks=expected_failures, on_skip=None
    )
    assert sum(result["status"] == "passed" for result in results) > 40


def test_pipeline_search_and_cross_validation_match_sklearn(name):
    X, y = make_regression(80, 2)
    pipeline = make_pipeline(PolynomialFeatures(2, include_bias=False), linreg.get_solver(name))
    reference = make_pipeline(PolynomialFeatures(2, include_bias=False), LinearRegression())
    assert cross_val_score(pipeline, X, y) == pytest.approx(
        cross_val_score(reference, X, y), abs=0.01
    )
    search = GridSearchCV(linreg.get_solver(name), {"fit_intercept": [False, True]}).fit(X, y)
    assert search.best_params_ == {"fit_intercept": True}
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_metadata_routing_default_passes_weights_to_fit(name):
    X, y = make_regression()
    weights = np.arange(len(y)) ** 2
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(linreg.get_solver(name)).fit(X, y, sample_weight=weights)
    assert np.array_equal(pipeline[-1].coef_, linreg.get_solver(name).fit(X, y, weights).coef_)


def test_set_fit_request_alias_survives_clone(name):
    X, y = make_regression()
    weights = np.arange(1, len(y) + 1) ** 2
    with sklearn.config_context(enable_metadata_routing=True):
        solver = linreg.get_solver(name).set_fit_request(sample_weight="precision")
        pipeline = clone(make_pipeline(solver.set_score_request(sample_weight=False)))
        pipeline.fit(X, y, precision=weights)
    assert np.array_equal(pipeline[-1].coef_, linreg.get_solver(name).fit(X, y, weights).coef_)


def test_metadata_routing_default_passes_weights_to_partial_fit(name):
    X, y = make_regression()
    weights, solver = np.arange(1, len(y) + 1) ** 2, linreg.get_solver(name)
    with sklearn.config_context(enable_metadata_routing=True):
        multi_output = MultiOutputRegressor(solver)
        assert hasattr(multi_output, "partial_fit") != solver.needs_rows
        if not solver.needs_rows:
            multi_output.partial_fit(X, y[:, None], sample_weight=weights)
            (fitted,) = multi_output.estimators_
            assert fitted.coef_ == pytest.approx(solver.fit(X, y, weights).coef_)


def test_sklearn_scorer_accepts_loaded_model(name, tmp_path):
    X, y = make_regression()
    model = linreg.get_solver(name).fit(X, y)
    model.save(tmp_path / "model.json")
    loaded = linreg.load(tmp_path / "model.json")
    assert check_scoring(loaded, "r2")(loaded, X, y) == pytest.approx(model.score(X, y))
    assert permutation_importance(loaded, X, y, random_state=0).importances_mean.min() > 0
