"""Well-known names from other libraries, and the linreg call for each. None is an alias.

This one table supplies the error messages and the page docs/how-to/coming-from.md.
"""

import inspect
import sys
from collections.abc import Callable
from functools import lru_cache, wraps
from opcode import opmap
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, cast

from linreg.errors import ParameterError

Function = TypeVar("Function", bound=Callable[..., Any])

# By kind: each linreg call, and the space-separated foreign names that it replaces.
FOREIGN_NAMES = {
    "function": {
        'linreg.fit("y ~ x + group", data)': "api ols OLS lm add_constant dmatrices dmatrix",
        'linreg.fit("y ~ x", data, weights="w")': "wls WLS",
        "linreg.LinearRegression().fit(X, y)": "linear_model linregress lstsq normalEqn",
        'linreg.get_solver("batch_gd").fit(X, y)': "gradient_descent gradientDescent",
        'linreg.get_solver("minibatch_gd").fit(X, y)': "SGDRegressor",
        'linreg.fit("y ~ poly(x, 3)", data)': "PolynomialFeatures polyfit polyFeatures",
        'linreg.fit("y ~ C(group)", data)': "OneHotEncoder get_dummies",
        "linreg.Standardizer.of(X).transform(X)": "preprocessing StandardScaler featureNormalize",
        "linreg.cross_validate(X, y, folds=5)": "cross_val_score KFold cv_glm",
        'linreg.cross_validate(X, y, folds="loo")': "LeaveOneOut",
        'linreg.choose_penalty(X, y, kind="ridge")': "RidgeCV validation_curve validationCurve",
        'linreg.choose_penalty(X, y, kind="lasso")': "LassoCV lasso_path glmnet cv_glmnet",
        'linreg.choose_penalty(X, y, solver=linreg.get_solver("coordinate_descent", ridge=0.1))': (
            "ElasticNetCV enet_path"
        ),
        "linreg.Lasso(alpha=0.1).fit(X, y)": "LassoLars",
        "linreg.metrics.mse(y, predictions)": "mean_squared_error computeCost compute_cost",
        "linreg.metrics.rmse(y, predictions)": "root_mean_squared_error",
        "linreg.metrics.mae(y, predictions)": "mean_absolute_error",
        "linreg.metrics.r2(y, predictions)": "r2_score",
        "linreg.datasets.diabetes()": "load_diabetes",
        "linreg.plot.diagnostics(model)": "qqplot influence_plot plot_diagnostics",
        "linreg.anova(smaller, model)": "anova_lm aov compare_f_test",
        "model.diagnostics().vif": "vif variance_inflation_factor",
        'model.inference(errors="hc3")': "vcovHC coeftest get_robustcov_results HC3_se",
        'model.inference(errors="cluster", groups="group")': "vcovCL",
        'model.test_hypothesis("x = 0, z = 1")': "linearHypothesis f_test t_test wald_test",
        "model.diagnostics().breusch_pagan": "bptest het_breuschpagan",
        "model.diagnostics().white": "het_white",
        'linreg.select_features(X, y, method="best")': "regsubsets leaps",
        'linreg.select_features(X, y, method="forward")': "step stepAIC SequentialFeatureSelector",
        "linreg.bootstrap_coefficients(X, y)": "boot bootstrap resample",
        "linreg.compute_learning_curve(X, y)": "learning_curve learningCurve",
    },
    "attribute": {
        "model.intercept_, model.coef_": "params coef coefficients coefs intercept slope theta",
        "model.inference().standard_errors": "bse stderr standard_errors",
        "model.inference().covariance": "cov_params vcov",
        "model.inference().t_values": "tvalues t_values",
        "model.inference().p_values": "pvalues pvalue p_values",
        "model.inference(level=0.95).confidence_intervals": "conf_int confint",
        "model.inference().r2": "rsquared r_squared r2",
        "model.inference().adjusted_r2": "rsquared_adj adj_r_squared adjusted_r2",
        "model.inference().f_statistic": "fvalue fstatistic",
        "model.inference().f_p_value": "f_pvalue",
        "model.inference().aic": "aic AIC",
        "model.inference().bic": "bic BIC",
        "model.inference().count - model.inference().degrees_of_freedom + 1"
        " - model.inference().aic / 2": "llf logLik",
        "model.inference().count": "nobs",
        "model.inference().degrees_of_freedom": "df_resid df_residual",
        "model.inference().residual_sd": "sigma",
        "model.inference().residual_sd ** 2": "mse_resid",
        "model.inference().residual_sd ** 2 * model.inference().degrees_of_freedom": "ssr deviance",
        "model.metrics().mse": "mse",
        "model.metrics().rmse": "rmse",
        "model.diagnostics().residuals": "resid residuals",
        "model.diagnostics().fitted": "fittedvalues fitted fitted_values",
        "model.diagnostics().leverage": "hatvalues hat_matrix_diag",
        "model.diagnostics().cooks_distance": "cooks_distance",
        "model.diagnostics().studentized": "rstudent resid_studentized_external",
        "model.diagnostics()": "get_influence outlier_test",
        "linreg.plot.diagnostics(model)": "plot",
        "linreg.anova(model)": "anova",
        "model.predict(new)": "predict",
        "model.predict_interval(new)": "get_prediction",
        "model.summary()": "summary summary2",
        "(~model.dependent_).sum()": "rank_ df_model",
        "model.condition_number_": "condition_number",
        'linreg.fit("y ~ x", data, ridge=0.1, lasso=0.1)': "fit_regularized",
    },
    "keyword": {
        'model.inference(errors="hc3")': "cov_type vcov robust",
        'model.inference(errors="cluster", groups="group")': "cov_kwds cluster",
        "linreg.train_test_split(data, test_size=0.3)": "train_size",
        'linreg.select_features(X, y, method="forward")': "direction",
        "linreg.bootstrap_coefficients(X, y, resample_count=100)": "n_resamples R",
        'model.predict_interval(new, kind="confidence")': "interval return_std",
        "model.predict(new)": "newdata exog",
        "model.inference(level=0.95)": "alpha conf_level",
        "linreg.Ridge(alpha=1.0)": "alpha",
        'linreg.get_solver("batch_gd", learning_rate=0.1)': "alpha lr eta eta0 step_size",
        'linreg.get_solver("batch_gd", max_iter=1500)': "epochs n_iter num_iters iterations",
        'linreg.fit("y ~ x", data, ridge=0.1, lasso=0.1)': "lambda lambda_ lam penalty l1_ratio",
        'linreg.fit("y ~ x", data, weights="w")': "sample_weight",
        "linreg.get_solver().fit(X, y, sample_weight=data.w)": "weights",
        'linreg.fit("y ~ x", data[data.x > 0])': "subset",
        "linreg.get_solver(fit_intercept=False)": "intercept",
        'linreg.fit("y ~ x", data)': "missing na_action",
        "linreg.get_solver(standardize=True)": "normalize",
        "linreg.cross_validate(X, y, folds=5)": "cv nfolds n_splits",
        "linreg.cross_validate(X, y).mse": "scoring",
        "linreg.choose_penalty(X, y, penalties=[0, 0.001, 1])": "alphas lambdas",
    },
    "call without data": {
        "model.predict(new)": "predict",
        "model.diagnostics().fitted": "predict",
        "model.predict_interval(data)": "predict_interval",
        "linreg.get_solver().fit(X, y)": "fit",
        'linreg.fit("y ~ x", data)': "fit",
    },
    "solver": {
        'linreg.get_solver("qr")': "ols lm linear linearregression lstsq svd pinv lsqr lbfgs",
        'linreg.get_solver("normal_equation")': "cholesky normal closed_form",
        'linreg.get_solver("batch_gd")': "gd gradient_descent sparse_cg",
        'linreg.get_solver("minibatch_gd")': "sgd sag saga stochastic_gradient_descent",
        'linreg.get_solver("qr", ridge=0.1)': "ridge",
        'linreg.get_solver("coordinate_descent", lasso=0.1)': "lasso cd lars",
        'linreg.get_solver("coordinate_descent", ridge=0.1, lasso=0.1)': "elasticnet elastic_net",
    },
}


@lru_cache
def format_equivalent(name: str, *kinds: str) -> str:
    """Return " In linreg, write …" if `name` is a foreign name of one of `kinds`, or else ""."""
    rows = (row for kind in kinds for row in FOREIGN_NAMES[kind].items())
    calls = [call for call, names in rows if name in names.split()]
    return f" In linreg, write: {' or '.join(calls)}" if calls else ""


def raise_missing_module_attribute(module_name: str, name: str) -> NoReturn:
    """Raise the error for a module's `__getattr__`, with the linreg call for a foreign `name`."""
    hint = format_equivalent(name, "function", "attribute")
    if name in dir(sys.modules["linreg"]) and not name.startswith("_"):
        hint = f" In linreg, write: linreg.{name}"
    message = f"module {module_name!r} has no attribute {name!r}"
    if not hint:
        raise AttributeError(message)
    # `from module import name` would discard the message of an AttributeError.
    caller = sys._getframe(2)
    is_import = caller.f_code.co_code[caller.f_lasti] == opmap["IMPORT_FROM"]
    raise (ImportError if is_import else AttributeError)(f"{message}.{hint}", name=None)


def raise_if_foreign_module(full_name: str) -> None:
    """Raise `ModuleNotFoundError`, with the linreg call, if `full_name` ends in a foreign name."""
    if hint := format_equivalent(full_name.rpartition(".")[2], "function"):
        raise ModuleNotFoundError(f"No module named {full_name!r}.{hint}")


class ForeignAttributeHints:
    """A mixin whose `AttributeError` for a foreign name gives the linreg call."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            hint = format_equivalent(name, "attribute", "function")
            if hint and not hasattr(type(self), name):
                message = f"{type(self).__name__} has no attribute {name!r}.{hint}"
                raise AttributeError(message, name=None)  # None disables Python's own guess
            return object.__getattribute__(self, name)  # raises again, such as NotFittedError


def explain_foreign_keywords(function: Function) -> Function:
    """Make `function` raise `ParameterError`, with the linreg call, for a foreign signature."""
    parameter_names = inspect.signature(function).parameters.keys()

    @wraps(function)
    def check_and_call(*args: Any, **keywords: Any) -> Any:
        for name in keywords:
            if name not in parameter_names and (hint := format_equivalent(name, "keyword")):
                raise ParameterError(f"{function.__name__} has no parameter {name!r}.{hint}")
        is_without_data = len(args) < 2 and "X" not in keywords
        if is_without_data and (hint := format_equivalent(function.__name__, "call without data")):
            raise ParameterError(f"{function.__name__} requires the argument X.{hint}")
        return function(*args, **keywords)

    return cast(Function, check_and_call)
