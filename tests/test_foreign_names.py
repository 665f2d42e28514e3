"""Names from other libraries: each raises an error that gives a linreg call which runs."""

import re

import pytest
from samples import make_table
from scipy.stats import norm

import linreg
from linreg.foreign_names import FOREIGN_NAMES

CALLS = sorted({call for calls in FOREIGN_NAMES.values() for call in calls})


def list_names(*kinds):
    rows = [row for kind in kinds for row in FOREIGN_NAMES[kind].items()]
    return [(name, call) for call, names in rows for name in names.split()]


@pytest.fixture(scope="module")
def namespace():
    data = make_table(0)
    model, smaller = linreg.fit("y ~ x + z", data), linreg.fit("y ~ x", data)
    variables = {"X": data[["x", "z"]], "y": data.y, "new": data[:3], "data": data}
    models = {"model": model, "smaller": smaller, "predictions": model.predict(data)}
    return {"linreg": linreg} | variables | models


@pytest.mark.parametrize("call", CALLS)
def test_foreign_names_every_suggested_call_runs(call, namespace):
    assert eval(call, dict(namespace)) is not None


def test_module_attribute_foreign_name_raises_with_call():
    for name, call in list_names("function", "attribute"):
        if name not in ("anova", "plot"):  # other libraries' methods, which linreg exports
            assert not hasattr(linreg, name)
            with pytest.raises(AttributeError, match=re.escape(call)):
                getattr(linreg, name)


def test_model_attribute_foreign_name_raises_with_call(namespace):
    for model in (namespace["model"], linreg.LinearRegression()):
        for name, call in list_names("attribute", "function"):
            if name not in ("predict", "summary"):  # R's functions, which are methods here
                assert not hasattr(model, name)
                with pytest.raises(AttributeError, match=re.escape(call)):
                    getattr(model, name)


@pytest.mark.parametrize("method", ["inference", "diagnostics", "metrics"])
def test_result_attribute_foreign_name_raises_with_call(method, namespace):
    result = getattr(namespace["model"], method)()
    assert not hasattr(result, "pvalues")
    with pytest.raises(AttributeError, match=r"inference\(\)\.p_values"):
        _ = result.pvalues


@pytest.mark.parametrize(
    ("statement", "call"),
    [
        ("from linreg.linear_model import Ridge", "linreg.LinearRegression("),
        ("import linreg.formula.api as smf", "linreg.fit("),
        ("from linreg.formula import ols", "linreg.fit("),
        ("from linreg import ElasticNetCV", "linreg.choose_penalty("),
        ("from linreg import OLS", "linreg.fit("),
        ("from linreg import cross_val_score", "linreg.cross_validate("),
        ("from linreg.metrics import mean_squared_error", "linreg.metrics.mse("),
        ("from linreg.model_selection import train_test_split", "linreg.train_test_split"),
    ],
)
def test_import_foreign_name_raises_import_error_with_call(statement, call):
    with pytest.raises(ImportError, match=re.escape(call)):
        exec(statement, {})


def test_solver_keyword_foreign_name_raises_with_call(namespace):
    for name, call in list_names("keyword"):
        with pytest.raises(linreg.ParameterError, match=re.escape(call)):
            linreg.get_solver(**{name: 1})


@pytest.mark.parametrize(
    ("guess", "call"),
    [
        ('model.predict(new, interval="confidence")', "model.predict_interval("),
        ('model.inference(cov_type="HC3")', 'errors="hc3"'),
        ("linreg.cross_validate(X, y, cv=3)", "folds="),
        ("model.predict()", "model.diagnostics().fitted"),
        ("model.predict_interval(level=0.9)", "model.predict_interval(data)"),
        ("model.fit()", "linreg.fit("),
        ("model.summary(alpha=0.1)", "level=0.95"),
        ('linreg.fit("y ~ x", data, cov_type="HC3")', 'errors="hc3"'),
        ("linreg.Ridge().fit(X, y, weights=y)", "sample_weight="),
        ("linreg.get_solver().fit(X, y, epochs=5)", "max_iter="),
    ],
)
def test_method_keyword_foreign_name_raises_with_call(guess, call, namespace):
    with pytest.raises(linreg.ParameterError, match=re.escape(call)):
        eval(guess, dict(namespace))


def test_get_solver_foreign_name_raises_with_call_and_no_guess():
    for name, call in list_names("solver"):
        with pytest.raises(linreg.RegistryError, match=re.escape(call)) as error:
            linreg.get_solver(name.title())
        assert "Did you mean" not in str(error.value)


def test_attribute_other_names_keep_their_errors():
    with pytest.raises(linreg.NotFittedError):
        _ = linreg.get_solver().coef_
    for owner in (linreg, linreg.get_solver()):
        with pytest.raises(AttributeError, match=r"has no attribute 'unheard_of'$"):
            _ = owner.unheard_of


def test_log_likelihood_call_matches_normal_density(namespace):
    call = dict(list_names("attribute"))["llf"]
    for formula in ("y ~ x + z", "y ~ 0 + x"):
        model = linreg.fit(formula, namespace["data"])
        residuals = model.diagnostics().residuals
        expected = norm.logpdf(residuals, scale=model.metrics().rmse).sum()
        assert eval(call, {"model": model}) == pytest.approx(expected)


def test_glmnet_conversion_matches_r():
    # R: coef(glmnet(X, y, lambda = 5, alpha = 0.3, thresh = 1e-20)), with glmnet 5.0.
    expected = [0, -15.865736, 5.403842, 0.964904, -0.060154, -0.02332, -0.832932, 0, 42.442533]
    X, y = linreg.datasets.diabetes()
    model = linreg.get_solver("coordinate_descent", lasso=2 * 5 * 0.3, ridge=5 * 0.7 / y.std())
    assert model.fit(X, y).coef_ == pytest.approx([*expected, 0.231101], abs=1e-6)
