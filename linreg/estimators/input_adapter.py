"""The conversion of arrays, frames, files and Dask data to the rows that a fitted model expects."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeGuard, TypeVar

import numpy as np

from linreg.errors import (
    DependentColumnWarning,
    InputError,
    ParameterError,
    emit_warning,
    format_list,
)
from linreg.inputs.arrays import Array, Names, Vector, check_same_columns, is_pandas
from linreg.inputs.frames import InMemoryColumns, has_named_columns, make_column_source
from linreg.inputs.row_block import RowBlock, is_dask
from linreg.inputs.sources import RowSource, make_row_source
from linreg.least_squares.fit_result import FitResult
from linreg.least_squares.summary import (
    Summary,
    check_summary_arguments,
    get_column_names,
    summarize_rows,
)
from linreg.metrics import ErrorSums
from linreg.statistics.leverage import find_non_estimable_rows

if TYPE_CHECKING:  # formulas are imported on first use, so that a plain fit starts faster
    from linreg.formula.design_matrix import DesignMatrixSource
    from linreg.formula.design_spec import DesignSpec

T = TypeVar("T")
RowFunction = Callable[[RowBlock], Array]

NON_ESTIMABLE_REASON = "a combination of values that was not seen in fitting"
# Conventions: they allow for the rounding error of two passes over the same rows.
_SAME_DATA_TOLERANCE, _MIN_RELATIVE_SPREAD = 1e-9, 1e-4


@dataclass(frozen=True, eq=False)
class TrainingData:
    """A reference to the `data` and `weights` of a formula fit. It is never copied or pickled."""

    data: Any
    weights: Any = None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        return type(None), ()


class InputAdapter(NamedTuple):
    """A model's `fit`, and the `spec` and `training_data` of a model fitted by formula."""

    model_name: str
    fit: FitResult
    spec: "DesignSpec | None"
    training_data: TrainingData | None

    @property
    def is_weighted(self) -> bool:
        """Whether the model was fitted with weights."""
        summary = self.fit.summary
        has_unit_weights = summary.weight == summary.count and summary.log_weight == 0
        return not has_unit_weights or bool(self.spec and self.spec.weights)

    def resolve_data(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
        """Return the arguments, with the training data in their place if `X` is None."""
        if X is not None:
            return X, y, sample_weight
        if y is not None or sample_weight is not None:
            raise ParameterError("y and sample_weight must be None when X is None. Pass X too.")
        if self.training_data is None:
            expected = "the table as the first argument" if self.spec else "X and y"
            raise ParameterError(
                f"This requires the training rows: pass {expected}. A model refers to them only "
                "after linreg.fit(formula, data), and not after loading, pickling or partial_fit."
            )
        return self.training_data.data, None, self.training_data.weights

    def make_row_source(self, X: Any, y: Any = None, sample_weight: Any = None) -> RowSource:
        """Return the data, or else the training data, as rows of the design matrix and its y."""
        if X is None:
            source = self.make_row_source(*self.resolve_data(X, y, sample_weight))
            _check_same_data(self.fit.summary, Summary.of(source))
            return source
        if self.spec and has_named_columns(X):
            from linreg.formula.design_matrix import DesignMatrixSource

            return DesignMatrixSource.from_spec(self.spec, X, y, sample_weight)
        self._check_is_design_matrix(X)
        source = make_row_source(X, y, sample_weight)
        if isinstance(source, RowBlock):
            return self.validate_columns(source)
        if _is_design_source(source):
            self._check_features(len(source.spec.names), source.spec.names or None)
            return source
        return _ValidatedSource(source, self)

    def predict(self, X: Any, back_transform: bool) -> Vector:
        """Return the prediction for each row of `X`: a lazy Dask array if `X` is Dask data."""
        if is_dask(X):
            from linreg.inputs.dask_source import map_rows

            predict = partial(self.predict, back_transform=back_transform)
            lazy_predictions: Vector = map_rows(predict, X)
            return lazy_predictions
        return self._map_rows(self._predict_rows, X, None, (), back_transform)

    def predict_intervals(
        self,
        compute_intervals: RowFunction,
        X: Any,
        sample_weight: Any,
        *,
        needs_weights: bool,
        back_transform: bool,
    ) -> Array:
        """Apply `compute_intervals` to `X`. `sample_weight` defaults to the weights column."""
        if needs_weights and sample_weight is None and self.spec and has_named_columns(X):
            X = make_column_source(X)
            sample_weight = self.spec.weights if self.spec.weights in X.names else None

        def compute_checked_intervals(rows: RowBlock) -> Array:
            if needs_weights:
                self._check_has_weights(rows, "A prediction interval")
            if self.spec:  # for arrays, `compute_intervals` warns and returns infinite bounds
                self._check_estimable(rows)
            return compute_intervals(rows)

        return self._map_rows(compute_checked_intervals, X, sample_weight, (2,), back_transform)

    def sum_errors(self, X: Any, y: Any, sample_weight: Any, back_transform: bool) -> ErrorSums:
        """Return the sums of the model's errors on rows or a `Summary`."""
        predictor, spec = self.fit.predictor, self.spec if back_transform else None
        if isinstance(X, Summary):
            check_summary_arguments(y, sample_weight)
            self._check_is_design_matrix(X)
            self._check_features(len(X.origin) - 1, X.names)
            return ErrorSums.from_summary(X, predictor)
        skips_unseen_rows = _is_design_source(X) and not X.strict

        def sum_block(rows: RowBlock) -> Any:
            if not skips_unseen_rows:
                self._check_estimable(rows)
            elif (is_non_estimable := self.find_non_estimable(rows)).any():
                rows = rows[~is_non_estimable]
            if not rows:
                return None
            return ErrorSums.from_residuals(rows, predictor.compute_residuals(rows), spec)

        sums: ErrorSums = self.make_row_source(X, y, sample_weight).map_reduce(sum_block)
        return sums

    def summarize_new_rows(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Summary, "DesignSpec | None"]:
        """Return the summary of more training rows, and `spec` with their ranges included."""
        if X is None:
            raise InputError("X is None. Pass the rows that partial_fit should add.")
        spec = self.spec
        if spec and spec.is_identity and not has_named_columns(X):
            columns = self.validate_columns(RowBlock.from_data(X)).X.T
            X = dict(zip(spec.names, columns, strict=True))
        source = self.make_row_source(X, y, sample_weight)

        def summarize_block(rows: RowBlock) -> Summary:
            self._check_has_weights(rows, "partial_fit")
            return summarize_rows(rows)

        summary = source.map_reduce(summarize_block)
        if spec and _is_design_source(source):
            spec = source.update_ranges(spec)
        return summary, spec

    def find_non_estimable(self, rows: RowBlock) -> Array:
        """Return a mask of the `rows` whose prediction the training rows do not determine."""
        if not self._has_multiple_solutions:
            return np.zeros(len(rows), dtype=bool)
        return np.asarray(find_non_estimable_rows(self.fit.problem, rows).any(axis=1))

    def get_row_labels(self, X: Any, row_ids: Array) -> Array:
        """Return the index labels at `row_ids` if `spec` reads a pandas `X`, and else `row_ids`."""
        X, _, _ = self.resolve_data(X, None, None)
        if _is_design_source(X) and isinstance(X.data, InMemoryColumns):
            X = X.data.data
        if self.spec and has_named_columns(X) and is_pandas(X) and not is_dask(X):
            return np.asarray(X.index).take(row_ids)
        return row_ids

    def validate_columns(self, rows: RowBlock) -> RowBlock:
        """Return `rows`, or raise `InputError` if their columns are not the model's features."""
        self._check_features(rows.X.shape[1], rows.names)
        return rows

    def _map_rows(
        self,
        function: RowFunction,
        X: Any,
        sample_weight: Any,
        shape: tuple[int, ...],
        back_transform: bool,
    ) -> Array:
        """Return `function`'s result, of `shape`, for each row of `X`."""
        spec = self.spec
        if spec and has_named_columns(X):
            from linreg.formula.design_matrix import map_each_row

            results = map_each_row(spec, X, sample_weight, function, shape)
        else:
            self._check_is_design_matrix(X)
            self._check_is_not_frame_row(X)
            rows = X if isinstance(X, RowBlock) else RowBlock.from_data(X, None, sample_weight)
            if sample_weight is not None and len(rows) != len(X):
                from linreg.formula.design_matrix import make_zero_weight_error

                raise make_zero_weight_error()
            results = function(self.validate_columns(rows))
        return spec.inverse_transform_target(results) if spec and back_transform else results

    def _predict_rows(self, rows: RowBlock) -> Vector:
        predictions = self.fit.predictor.predict(rows)
        self._check_estimable(rows)
        return predictions

    @property
    def _has_multiple_solutions(self) -> bool:
        """Whether X was rank deficient, with no penalty to select one solution."""
        return bool(self.fit.problem.dependent_columns) and not self.fit.objective.is_penalised

    def _check_estimable(self, rows: RowBlock) -> None:
        """Raise for a non-estimable row. For arrays, warn: scikit-learn requires a prediction."""
        if not self._has_multiple_solutions:
            return
        with np.errstate(all="ignore"):
            is_violated = find_non_estimable_rows(self.fit.problem, rows)
        if not is_violated.any():
            return
        row, column = np.argwhere(is_violated)[0]
        name = get_column_names(self.fit.summary)[column]
        message = (
            f"The prediction for {rows.format_row(row)} is not estimable: it has "
            f"{NON_ESTIMABLE_REASON}, where {name!r} was constant or collinear with other "
            "columns. Drop that row, remove that term, or fit to rows that include such values."
        )
        if self.spec:
            raise InputError(message)
        emit_warning(message, DependentColumnWarning)

    def _check_has_weights(self, rows: RowBlock, operation: str) -> None:
        """Reject unweighted `rows` after a weighted fit: a default of 1 has an arbitrary scale."""
        if rows.weights is not None or not self.is_weighted:
            return
        column = self.spec.weights if self.spec else None
        alternative = "" if column in (None, "(weights)") else f" or the column {column!r}"
        raise InputError(
            f"{operation} requires each new row's weight, because the model was fitted with "
            f"weights. Pass sample_weight{alternative}, on the scale of the training weights."
        )

    def _check_features(self, count: int, names: Names) -> None:
        check_same_columns(self.fit.summary.names, names)
        if count != (expected_count := self.fit.problem.feature_count):
            fix = "Reshape your data: one row is [[...]]" if count == 1 else "Pass the same columns"
            raise InputError(
                f"X has {count} features, but {self.model_name} is expecting "
                f"{expected_count} features as input. {fix}, as in fitting."
            )

    def _check_is_design_matrix(self, X: Any) -> None:
        """Reject unnamed columns, unless `spec` would leave them unchanged."""
        spec = self.spec
        if spec and not spec.is_identity and not (isinstance(X, RowBlock) or _is_design_source(X)):
            names = format_list(repr(column.name) for column in spec.input_columns)
            raise InputError(
                f"This model selects its columns by name ({names}), but X is a {type(X).__name__}, "
                "which has no raw columns. Pass a frame, a dict of columns or a file's path."
            )

    def _check_is_not_frame_row(self, X: Any) -> None:
        """Reject a row of a pandas frame, which is a Series and would be read as one column."""
        names = self.fit.summary.names
        is_series = is_pandas(X) and X.ndim == 1 and len(X) > 1
        if is_series and names and X.name not in names and names[0] in X.index:
            raise InputError("X is one row of a frame. Pass it as a frame: data.iloc[[0]].")


class _ValidatedSource(NamedTuple):
    """A row source that checks each block's columns as it is read."""

    source: RowSource
    adapter: InputAdapter

    def map_reduce(self, mapper: Callable[[RowBlock], T]) -> T:
        validate_columns = (
            self.adapter.validate_columns
        )  # capturing `self` would send Dask the whole source
        return self.source.map_reduce(lambda rows: mapper(validate_columns(rows)))


def _check_same_data(expected: Summary, actual: Summary) -> None:
    """Raise `InputError` unless the summaries have the same count, means and covariances."""
    scale = np.hypot(expected.spread, _MIN_RELATIVE_SPREAD * expected.mean)
    scale[scale == 0] = 1

    def compute_moments(summary: Summary) -> Array:
        factor = summary.R / (scale * np.sqrt(expected.weight))
        return np.vstack([(summary.mean - expected.mean) / scale, factor.T @ factor])

    max_difference = abs(compute_moments(actual) - compute_moments(expected)).max()
    if actual.count != expected.count or max_difference > _SAME_DATA_TOLERANCE:
        raise InputError(
            "The data has changed since the model was fitted. Fit again, or pass the data to use."
        )


def _is_design_source(data: Any) -> TypeGuard["DesignMatrixSource"]:
    module = sys.modules.get("linreg.formula.design_matrix")
    return module is not None and isinstance(data, module.DesignMatrixSource)
