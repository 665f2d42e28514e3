"""Plots of a model's predictions and its data, in the target's own units."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from linreg.errors import InputError, ParameterError
from linreg.estimators.model import Model
from linreg.estimators.parameters import require_choice
from linreg.formula.design_matrix import DesignMatrixSource
from linreg.inputs.arrays import Vector
from linreg.inputs.row_block import RowBlock
from linreg.inputs.sources import RowSource
from linreg.metrics import convert_to_target_units
from linreg.plot.canvas import COLOURS, draw_points, prepare_axes
from linreg.plot.curves import MAX_CURVES, draw_curves


def fitted_line(
    model: Model,
    x: Any = None,
    y: Any = None,
    ax: Axes | None = None,
    *,
    feature: str = "",
    target: str = "",
    band: str | None = "confidence",
) -> Axes:
    """Draw the data and the fitted line of one feature, or the curve of a formula in one variable.

    A formula that also has categorical columns gets a curve for each category, up to 12.

    Args:
        model: A fitted model.
        x: The feature. For a formula, a table of raw columns that includes the target, and by
            default its training data.
        y: The targets, unless `x` contains them.
        ax: The axes to draw on.
        feature: The label of x. By default, its name.
        target: The label of y.
        band: The 95% band around a formula's curve: "confidence", "prediction" or None.
            A penalised or unconverged model has none.

    Raises:
        InputError: If the data is invalid, or the model does not have exactly one numeric variable.
        NotFittedError: If the model has not been fitted.
        ParameterError: If `band` is invalid, or `x` is None and the model has no training data.
    """
    require_choice("band", band or "confidence", ("confidence", "prediction"))
    if not is_univariate(model):
        raise InputError(
            f"fitted_line requires one feature of numbers or dates, and at most {MAX_CURVES} "
            "combinations of categories. Use predicted_against_actual for this model."
        )
    if band == "prediction" and model._input_adapter.is_weighted:
        raise ParameterError(
            "band='prediction' is undefined for a weighted model, because its width depends on "
            "each new row's weight. Use band='confidence'."
        )
    source = x if isinstance(x, DesignMatrixSource) else model._input_adapter.make_row_source(x, y)
    if isinstance(source, DesignMatrixSource):
        band = band if supports_inference(model) else None
        return draw_curves(model, source, ax, feature, target, band)
    if model.encoding_ and not model.encoding_.is_identity:
        raise InputError("A formula's curve is drawn over its raw column. Pass the table as x.")
    x, actual, predicted, _ = _evaluate_model(model, source)
    feature = feature or (model.summary_.names or ["x"])[0]
    ax = prepare_axes(ax, "The fitted line", feature, target or get_target_name(model, y))
    draw_points(ax, x, actual)
    endpoints = [x.argmin(), x.argmax()]
    ax.plot(x[endpoints], predicted[endpoints], color=COLOURS[1], linewidth=2)
    return ax


def predicted_against_actual(
    model: Model, X: Any = None, y: Any = None, ax: Axes | None = None, *, target: str = ""
) -> Axes:
    """Draw on `ax` the predictions of `model` against the actual values, labelled `target`.

    `X` and `y` are as for `Model.metrics`, and default to a formula's training data. A perfect
    model lies on the diagonal.

    Raises:
        InputError: If the data is invalid, or its columns are not the model's.
        NotFittedError: If the model has not been fitted.
        ParameterError: If `X` is None and the model has no training data.
    """
    _, actual, predicted, _ = _evaluate_model(model, model._input_adapter.make_row_source(X, y))
    target = target or get_target_name(model, y)
    ax = prepare_axes(ax, "Predicted against actual", f"actual {target}", f"predicted {target}")
    draw_points(ax, actual, predicted)
    endpoints = [actual.min(), actual.max()]
    ax.plot(endpoints, endpoints, color=COLOURS[1], linestyle="--")
    return ax


def residuals(
    model: Model, X: Any = None, y: Any = None, ax: Axes | None = None, *, target: str = ""
) -> Axes:
    """Draw on `ax` the residuals of `model` against its predictions, labelled `target`.

    `X` and `y` are as for `Model.metrics`, and default to a formula's training data. Look for
    nonlinearity and non-constant variance.

    Raises:
        InputError: If the data is invalid, or its columns are not the model's.
        NotFittedError: If the model has not been fitted.
        ParameterError: If `X` is None and the model has no training data.
    """
    *_, predicted, errors = _evaluate_model(model, model._input_adapter.make_row_source(X, y))
    target = target or get_target_name(model, y)
    ax = prepare_axes(ax, "Residuals", f"predicted {target}", "actual − predicted")
    draw_points(ax, predicted, errors)
    ax.axhline(0, color=COLOURS[1], linestyle="--")
    return ax


def is_univariate(model: Model) -> bool:
    """Return whether `model` has one column of numbers or dates, and few enough categories."""
    if not model.encoding_:
        return model.n_features_in_ == 1
    category_counts = [len(column.categories) for column in model.encoding_.input_columns]
    return category_counts.count(0) == 1 and math.prod(filter(None, category_counts)) <= MAX_CURVES


def supports_inference(model: Model) -> bool:
    fit = model.fit_
    has_residual_df = fit.summary.count > fit.problem.parameter_count
    return fit.converged and not fit.objective.is_penalised and has_residual_df


def get_target_name(model: Model, y: Any) -> str:
    return model.encoding_.target if model.encoding_ else str(getattr(y, "name", None) or "y")


def _evaluate_model(model: Model, source: RowSource) -> list[Vector]:
    """Return X's first column, then y, ŷ and the residuals in the target's units."""

    def evaluate_rows(rows: RowBlock) -> tuple[Vector, ...]:
        rows.check_finite()  # matplotlib would silently omit a non-finite row
        errors = model.fit_.predictor.compute_residuals(rows)
        target_rows, errors = convert_to_target_units(rows, errors, model.encoding_)
        return rows.X[:, :1].ravel(), target_rows.y, model.predict(rows), errors

    partitions = source.map_reduce(lambda rows: [list(map(np.array, evaluate_rows(rows)))])
    return [np.concatenate(arrays) for arrays in zip(*partitions, strict=True)]
