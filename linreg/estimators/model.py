"""A fitted model: its attributes, predictions, metrics and inference."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar

import numpy as np

from linreg.display import Table, format_number
from linreg.errors import InputError, NoRowsError, NotConvergedError, ParameterError, format_list
from linreg.estimators.input_adapter import InputAdapter, TrainingData
from linreg.estimators.parameters import require_choice
from linreg.estimators.saving import save_model
from linreg.estimators.sklearn_compat import RegressorMixin, make_not_fitted_error
from linreg.foreign_names import ForeignAttributeHints, explain_foreign_keywords
from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.inputs.sources import RowSource
from linreg.least_squares.coordinates import SolverCoordinates
from linreg.least_squares.curvature import Curvature
from linreg.least_squares.fit_result import FitResult
from linreg.least_squares.summary import Summary, get_column_names
from linreg.metrics import ErrorSums, Metrics
from linreg.statistics.covariance import ErrorKind, make_estimator
from linreg.statistics.inference import Inference, OLSInference, get_coefficient_names

if TYPE_CHECKING:  # these are imported on first use, so that a plain fit starts faster
    from linreg.formula.design_spec import DesignSpec
    from linreg.statistics.diagnostics import Diagnostics
    from linreg.statistics.hypothesis import HypothesisTest

T = TypeVar("T")

_OPTIONAL_ATTRIBUTES = ("feature_names_in_", "history_", "converged_")  # not set by every fit


class FittedAttribute(Generic[T]):
    """A descriptor that raises `NotFittedError` until `fit` sets the instance's attribute."""

    def __get__(self, model: object, owner: type) -> T:
        if model is None:
            return self  # type: ignore[return-value]
        raise make_not_fitted_error(owner.__name__)


class Model(RegressorMixin, ForeignAttributeHints):
    """A linear model: the base class of every solver, and of what `linreg.load` returns.

    Attributes:
        coef_: The slope of each feature, in the data's units.
        intercept_: The prediction where every feature is 0.
        n_features_in_: The number of features.
        feature_names_in_: Their names. Present only after fitting named columns.
        summary_: The `Summary` (the sufficient statistics) of the training rows.
        encoding_: How raw columns become the design matrix, for a formula or a file; else None.
            Its `left_out` counts the excluded training rows, by reason.
    """

    fit_ = FittedAttribute[FitResult]()
    coef_ = FittedAttribute[Vector]()
    intercept_ = FittedAttribute[float]()
    n_features_in_ = FittedAttribute[int]()
    summary_ = FittedAttribute[Summary]()
    encoding_: "DesignSpec | None" = None
    _training_data: TrainingData | None = None
    _fit_parameters = FittedAttribute[dict[str, Any]]()  # `set_params` may change the current ones

    @property
    def name(self) -> str:
        """The model's name in messages."""
        return type(self).__name__

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name. `deep` is accepted for scikit-learn, and ignored."""
        return {}

    @property
    def source_(self) -> dict[str, Any] | None:
        """`encoding_` as the JSON-compatible dict that a saved model holds."""
        return self.encoding_.to_dict() if self.encoding_ else None

    @property
    def dependent_(self) -> Array:
        """For each feature, whether it is constant or collinear with earlier ones."""
        return ~np.isin(np.arange(self.n_features_in_), self.fit_.problem.independent_columns)

    @property
    def curvature_(self) -> Curvature:
        """The extreme eigenvalues of XᵀX/m, for the X that the solver received."""
        return SolverCoordinates(self.fit_.problem).curvature

    @property
    def condition_number_(self) -> float:
        """The condition number κ of the X that the solver received."""
        return self.curvature_.condition_number

    @property
    def safe_rate_(self) -> float:
        """The stability limit: the learning rate below which batch gradient descent converges."""
        return self.curvature_.safe_rate

    @property
    def best_rate_(self) -> float:
        """The learning rate at which batch gradient descent converges fastest."""
        return self.curvature_.best_rate

    @explain_foreign_keywords
    def predict(self, X: Any, *, back_transform: bool = True) -> Vector:
        """Return the prediction for each row. For a Dask array or frame, return a lazy Dask array.

        Args:
            X: The new rows. A model of a formula or a file selects its raw columns by name,
                and returns NaN for a row with a missing value.
            back_transform: Whether a model of `log(price)` predicts price, or else log(price).

        Raises:
            InputError: If a column is missing or holds an invalid value. For a formula, also if
                a row has an unseen category or is not estimable, as in an empty interaction cell.
            NotFittedError: If the model has not been fitted.
            ParameterError: If `coef_` or `intercept_` was modified.

        Warns:
            DependentColumnWarning: If a model fitted to X and y receives a non-estimable row.
        """
        return self._input_adapter.predict(X, back_transform)

    @explain_foreign_keywords
    def predict_interval(
        self,
        X: Any,
        kind: Literal["prediction", "confidence"] = "prediction",
        level: float = 0.95,
        sample_weight: Any = None,
        *,
        back_transform: bool = True,
    ) -> Matrix:
        """Return a lower and an upper bound for each row.

        Args:
            X: The new rows, as for `predict`.
            kind: "prediction" bounds a new observation; "confidence" bounds the mean response.
            level: The coverage probability of each interval.
            sample_weight: The weight (precision) of each new observation, which a weighted model's
                prediction interval requires. By default, it is the weights column of `X`.
            back_transform: As for `predict`.

        Raises:
            InputError: As for `predict`, or if a weight is missing or not positive.
            NotConvergedError: If the model is not the least-squares solution.
            NotFittedError: If the model has not been fitted.
            ParameterError: If the model has a penalty, or `kind` or `level` is invalid.
        """
        require_choice("kind", kind, ("prediction", "confidence"))
        inference = OLSInference(self._get_verified_fit_result(), self.name, level)
        return self._input_adapter.predict_intervals(
            partial(inference.compute_intervals, kind=kind),
            X,
            sample_weight,
            needs_weights=kind == "prediction",
            back_transform=back_transform,
        )

    @explain_foreign_keywords
    def metrics(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        back_transform: bool = True,
    ) -> Metrics:
        """Return the MSE, RMSE, MAE and R².

        Args:
            X: Rows, `Batches`, Dask data, or a `Summary` (which gives no MAE). For a model of a
                formula or a file, raw columns that include the target; by default, its own data.
            y: The targets, if X does not contain them.
            sample_weight: The weight of each row.
            back_transform: Whether a model of `log(price)` is scored on price, or else log(price).

        Raises:
            InputError: As for `predict`, or if the targets or weights are invalid.
            NotFittedError: If the model has not been fitted.
            ParameterError: If X is None and the model has no reference to its data.
        """
        sums = self._input_adapter.sum_errors(X, y, sample_weight, back_transform)
        spec = self.encoding_
        if not (spec and spec.has_log_target):
            return sums.to_metrics()
        return sums.to_metrics(scale=spec.target if back_transform else str(spec.formula.target))

    @explain_foreign_keywords
    def score(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> float:
        """Return R². It takes `X`, `y` and `sample_weight`, and raises, as `metrics` does."""
        return self.metrics(X, y, sample_weight).r2

    @explain_foreign_keywords
    def inference(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        errors: ErrorKind = "classical",
        groups: Any = None,
        level: float = 0.95,
    ) -> Inference:
        """Return standard errors, t, p, confidence intervals, R² and F. Weights are precisions.

        Args:
            X: The training rows, for robust errors. A formula model defaults to its own data.
            y: Their targets, if X does not contain them.
            sample_weight: Their weights.
            errors: "classical"; "hc0" to "hc3", which allow for heteroscedasticity; or "cluster",
                which also allows for correlation within `groups`.
            groups: For errors="cluster": a column's name, or one label for each row.
            level: The confidence level of the intervals.

        Raises:
            InputError: If there are too few rows, they are not the training rows, a label in
                `groups` is missing, or `coef_` is the minimum-norm solution of collinear columns.
            NotConvergedError: If the model is not the least-squares solution.
            NotFittedError: If the model has not been fitted.
            ParameterError: If the model has a penalty, if `errors`, `groups` or `level` is
                invalid, or if robust errors lack the training rows.
        """
        self._check_coefficients_identifiable()
        estimator = make_estimator(errors, groups, (X, y, sample_weight), self._read_training_rows)
        inference = OLSInference(self._get_verified_fit_result(), self.name, level)
        return inference.compute_inference(estimator, self._list_notes())

    @explain_foreign_keywords
    def test_hypothesis(
        self,
        hypothesis: str | Sequence[str],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        errors: ErrorKind = "classical",
        groups: Any = None,
    ) -> "HypothesisTest":
        """Return the Wald F test of linear restrictions on the coefficients.

        `X`, `y`, `sample_weight`, `errors` and `groups` are as for `inference`.

        Args:
            hypothesis: Linear equations in the coefficients, named as in the table:
                "tenure = 0, a = 2 * b". A term alone, as in "zone = 0", stands for all its
                coefficients.

        Raises:
            InputError: As for `inference`, or if the hypothesis is invalid, contradictory or not
                estimable.
            NotConvergedError: If the model is not the least-squares solution.
            NotFittedError: If the model has not been fitted.
            ParameterError: As for `inference`.
        """
        from linreg.statistics.hypothesis import compute_wald_test

        self._check_coefficients_identifiable()
        estimator = make_estimator(errors, groups, (X, y, sample_weight), self._read_training_rows)
        fit = self._get_verified_fit_result()
        return compute_wald_test(fit, self.name, hypothesis, estimator, self.encoding_)

    @explain_foreign_keywords
    def diagnostics(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> "Diagnostics":
        """Return each training row's residual, leverage and influence, and each feature's VIF.

        `X`, `y` and `sample_weight` are the training data. They are optional after `linreg.fit`.

        Raises:
            InputError: If the rows are not the training rows, or have changed since the fit.
            NotConvergedError: If the model is not the least-squares solution.
            NotFittedError: If the model has not been fitted.
            ParameterError: If the model has a penalty, or the data is required but not given.
        """
        from linreg.statistics.diagnostics import compute_diagnostics

        fit = self._get_verified_fit_result()
        result = compute_diagnostics(fit, self.name, self._read_training_rows(X, y, sample_weight))
        return replace(result, labels=self._input_adapter.get_row_labels(X, result.labels))

    @explain_foreign_keywords
    def summary(
        self, *, errors: ErrorKind = "classical", groups: Any = None, level: float = 0.95
    ) -> Table:
        """Return the formula, the coefficient table and the fit statistics, as one table.

        A model for which `inference` is undefined, such as a penalized one, gets its coefficients,
        its training RMSE and R², and the reason. `errors`, `groups` and `level` are as for
        `inference`.

        Raises:
            LinregError: As for `inference`, if a parameter is given and cannot be applied.
            NotFittedError: If the model has not been fitted.
        """
        fit = self._get_verified_fit_result()
        try:
            table = self.inference(errors=errors, groups=groups, level=level).table()
        except (InputError, NotConvergedError, ParameterError) as error:
            if errors != "classical" or groups is not None or level != 0.95:
                raise
            sums, table = ErrorSums.from_summary(fit.summary, fit.predictor), self.table()
            statistics = f"RMSE {format_number(sums.rmse)}, R² {format_number(sums.r2)}"
            notes = [f"Training {statistics} ({fit.summary.count:,} rows)", *table.notes]
            table = replace(table, notes=[*notes, f"No standard errors: {error}"])
        title = str(self.encoding_.formula) if self.encoding_ else self._format_title()
        return replace(table, title=title)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path` as JSON for `linreg.load`, atomically.

        Raises:
            ModelFileError: If the model exceeds the size limit of a model file.
            NotFittedError: If the model has not been fitted.
            OSError: If `path` cannot be written.
            ParameterError: If `path` exists and is neither empty nor a saved model.
        """
        fit = self._get_verified_fit_result()
        save_model(path, fit, self.name, self._fit_parameters, self.encoding_)

    def table(self) -> Table:
        """Return a table of the intercept and the coefficients."""
        names = get_coefficient_names(self.summary_)
        rows = list(zip(names, self.fit_.coefficients.tolist(), strict=True))
        notes = [] if self.fit_.converged else ["Not converged: this does not minimize the cost."]
        return Table(["", "coefficient"], rows, self._format_title(), notes + self._list_notes())

    def __str__(self) -> str:
        return str(self.table()) if hasattr(self, "fit_") else repr(self)

    def _repr_html_(self) -> str | None:
        return self.table()._repr_html_() if hasattr(self, "fit_") else None

    def _format_title(self) -> str:
        return repr(self)

    @property
    def _input_adapter(self) -> InputAdapter:
        fit = self._get_verified_fit_result()
        return InputAdapter(type(self).__name__, fit, self.encoding_, self._training_data)

    def _read_training_rows(self, X: Any, y: Any, sample_weight: Any) -> RowSource:
        """Return the rows of `X` or of the model's own data, which the caller must verify."""
        adapter = self._input_adapter
        return adapter.make_row_source(*adapter.resolve_data(X, y, sample_weight))

    def _set_design(self, spec: "DesignSpec", data: Any, weights: Any = None) -> None:
        """Record that the fit was to the design matrix that `spec` builds from `data`."""
        self.encoding_, self._training_data = spec, TrainingData(data, weights)

    def _add_rows(
        self, X: Any, y: Any, sample_weight: Any, refit: Callable[[Summary], Any]
    ) -> Self:
        """Call `refit` on the summary of the training rows and these, and keep the design."""
        spec = self.encoding_
        if spec and getattr(self, "fit_intercept", spec.has_intercept) != spec.has_intercept:
            raise ParameterError("fit_intercept contradicts the formula. Restore it, or fit again.")
        try:
            new_summary, spec = self._input_adapter.summarize_new_rows(X, y, sample_weight)
        except NoRowsError:
            return self
        refit(self.summary_ + new_summary)
        self.encoding_ = spec
        return self

    def _get_stored_parameters(self) -> dict[str, Any]:
        return self.get_params()

    def _set_fit_result(self, fit: FitResult, extra_attributes: dict[str, Any]) -> Self:
        """Set the fitted attributes in one assignment, so that an interrupt sets all or none."""
        attributes = {
            "fit_": fit,
            "coef_": fit.predictor.coef.copy(),
            "intercept_": float(fit.coefficients[0]),
            "n_features_in_": len(fit.predictor.coef),
            "summary_": fit.summary,
            "encoding_": None,
            "_training_data": None,
            "_fit_parameters": self._get_stored_parameters(),
        }
        if fit.summary.names:
            attributes["feature_names_in_"] = np.array(fit.summary.names, dtype=object)
        previous = {
            key: value for key, value in vars(self).items() if key not in _OPTIONAL_ATTRIBUTES
        }
        self.__dict__ = previous | attributes | extra_attributes
        return self

    def _get_verified_fit_result(self) -> FitResult:
        """Return `fit_`, or raise `ParameterError` if `coef_` or `intercept_` differs from it."""
        fit = self.fit_
        has_same_coef = np.asarray(self.coef_).tobytes() == fit.predictor.coef.tobytes()
        if not (has_same_coef and self.intercept_ == fit.coefficients[0]):
            raise ParameterError(
                "coef_ or intercept_ was modified after fit, which is not supported. Fit again, "
                "or compute X @ coef + intercept yourself."
            )
        return fit

    def _check_coefficients_identifiable(self) -> None:
        """Reject a minimum-norm solution: inference assumes 0 for each dependent column."""
        fit = self.fit_
        nonzero_columns = [j for j in fit.problem.dependent_columns if fit.predictor.coef[j]]
        if nonzero_columns and not fit.objective.is_penalised:
            names = get_column_names(fit.summary)
            raise InputError(
                "X is rank deficient, so coef_ is the minimum-norm one of many solutions. Remove "
                f"the collinear {format_list(repr(names[index]) for index in nonzero_columns)}, "
                "or fit linreg.get_solver(), which gives such a column the coefficient 0."
            )

    def _list_notes(self) -> list[str]:
        """Return the table footnotes on a transformed target and on excluded rows."""
        return self.encoding_.statistics_notes if self.encoding_ else []
