"""The curves of a formula in one numeric variable: one for each combination of categories."""

import sys
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.dates import date2num

from linreg.estimators.model import Model
from linreg.formula.design_matrix import DesignMatrixSource
from linreg.formula.design_spec import DesignSpec
from linreg.formula.exclusions import ExclusionLog
from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.inputs.columns import CategoricalArray, ColumnBatch, ColumnSpec, ColumnValues
from linreg.inputs.row_block import raise_no_rows
from linreg.plot.canvas import (
    COLOURS,
    MAX_SCATTER_POINTS,
    cycle_styles,
    draw_points,
    escape_label,
    get_point_style,
    prepare_axes,
)

MAX_CURVES = 12  # the period of `cycle_styles`
_MARKERS = "os^D"  # one for each line style
_GRID_SIZE = 500  # enough for a step to look vertical


def draw_curves(
    model: Model, data: DesignMatrixSource, ax: Axes | None, feature: str, target: str, band: Any
) -> Axes:
    """Draw the rows of `data`, and each category's curve and `band` over the range of its rows."""
    spec = data.spec
    (column,) = (column for column in spec.input_columns if not column.categories)
    factors = [column for column in spec.input_columns if len(column.categories) > 1]
    x, y, codes = _collect_points(data, column, factors)
    title = f"The fit and its 95% {band} band" if band else "The fit"
    ax = prepare_axes(ax, title, feature or column.name, target or spec.target)
    offset = 0.0
    if column.origin:  # a date column, encoded as days since its origin
        offset = date2num(np.datetime64(column.origin))  # type: ignore[no-untyped-call]
        with rc_context({"date.converter": "concise"}):
            ax.xaxis_date()
    has_markers = bool(factors) and len(x) <= MAX_SCATTER_POINTS
    if not has_markers:
        draw_points(ax, x + offset, y)
    styles = cycle_styles() if factors else [{"color": COLOURS[1]}]
    for index, (code, style) in enumerate(zip(np.unique(codes), styles, strict=False)):
        is_member = codes == code
        if has_markers:
            marker = {"color": style["color"], "marker": _MARKERS[index % len(_MARKERS)]}
            ax.scatter(x[is_member] + offset, y[is_member], **get_point_style(len(x)) | marker)
        level_codes = np.unravel_index(code, [len(factor.categories) for factor in factors])
        levels = {f.name: f.categories[i] for f, i in zip(factors, level_codes, strict=True)}
        grid = np.linspace(x[is_member].min(), x[is_member].max(), _GRID_SIZE)
        curve, bounds = _evaluate_curve(model, spec, _make_batch(column, grid, levels), band)
        ax.plot(
            grid + offset,
            curve,
            linewidth=2,
            label=escape_label(", ".join(levels.values())),
            **style,
        )
        if band:
            ax.fill_between(grid + offset, *bounds.T, color=style["color"], alpha=0.2, linewidth=0)
    if factors:
        ax.legend(title=escape_label(", ".join(f.name for f in factors)), fontsize="small")
    return ax


def _collect_points(
    data: DesignMatrixSource, column: ColumnSpec, factors: list[ColumnSpec]
) -> list[Array]:
    """Return each usable row's `column`, its target, and one code for its levels of `factors`."""
    spec, strict = data.spec, data.strict

    def collect_batch(batch: ColumnBatch) -> list[tuple[Array, ...]]:
        values, is_usable = spec.evaluate_variables(batch, ExclusionLog(), True, strict)
        batch, y = batch[is_usable], values[spec.formula.target][is_usable]
        codes = np.zeros(len(batch), dtype=int)
        for factor in factors:
            codes *= len(factor.categories)
            codes += factor.encode_categories(batch.columns[factor.name])
        x = column.to_numbers(batch.columns[column.name]).astype(float)
        return [(x, spec.inverse_transform_target(y), codes)]

    points = [
        np.concatenate(arrays) for arrays in zip(*data.data.map_reduce(collect_batch), strict=True)
    ]
    if not len(points[0]):
        raise_no_rows()
    return points


def _make_batch(column: ColumnSpec, grid: Vector, levels: dict[str, str]) -> ColumnBatch:
    """Return raw columns in which `column` runs over `grid`, and each factor has its level."""
    columns: dict[str, ColumnValues] = {column.name: grid}
    if column.origin:
        day = np.timedelta64(1, "D").astype("timedelta64[us]")
        columns[column.name] = np.datetime64(column.origin, "us") + grid * day
    for name, level in levels.items():
        columns[name] = CategoricalArray(np.zeros(len(grid), dtype=int), [level])
    return ColumnBatch(columns, np.arange(len(grid)))


def _evaluate_curve(
    model: Model, spec: DesignSpec, batch: ColumnBatch, band: Any
) -> tuple[Vector, Matrix]:
    """Return the predictions for `batch` and their bounds. They are NaN where not estimable."""
    curve, bounds = np.full(len(batch), np.nan), np.full((len(batch), 2), np.nan)
    log = ExclusionLog()
    for rows in spec.iter_row_blocks(batch, sys.maxsize, log, with_target=False, strict=False):
        rows.y = np.zeros(len(rows))  # selecting rows requires a target
        if estimable_rows := rows[~model._input_adapter.find_non_estimable(rows)]:
            curve[estimable_rows.row_ids] = model.predict(estimable_rows)
            if band:
                bounds[estimable_rows.row_ids] = model.predict_interval(estimable_rows, band)
    return curve, bounds
