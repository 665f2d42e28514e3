"""The lazy design matrix: raw columns and a `DesignSpec` as a row source, and predictions on it."""

import copy
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from linreg.errors import InputError, NoRowsError
from linreg.formula.design_spec import DesignSpec
from linreg.formula.exclusions import ExclusionLog, find_complete_rows, get_weights
from linreg.formula.expressions import make_formula_error
from linreg.formula.parser import Formula
from linreg.formula.spec_inference import infer_spec, make_no_rows_error
from linreg.formula.table_statistics import TableStatistics
from linreg.inputs.arrays import Array
from linreg.inputs.columns import ColumnBatch, ColumnKind, ColumnSource, ColumnSpec, ValueRange
from linreg.inputs.frames import InMemoryColumns, make_column_source
from linreg.inputs.row_block import RowBlock, sum_non_null
from linreg.inputs.sources import RowSource

T = TypeVar("T")


def is_formula(X: Any) -> bool:
    """Return whether a function that takes `(X, y)` received `(formula, data)` instead."""
    return isinstance(X, str | Formula)


@dataclass(frozen=True)
class DesignMatrixSource:
    """The usable rows of a table as X and y, rebuilt block by block on each pass."""

    spec: DesignSpec
    data: ColumnSource  # with its columns already selected
    statistics: TableStatistics | None = None  # computed on demand if None
    strict: bool = True  # whether an unseen category raises an error or excludes its row

    @staticmethod
    def from_formula(
        formula: str | Formula, data: Any, weights: Any = None
    ) -> "DesignMatrixSource":
        """Select `formula`'s columns from `data`, and infer their kinds, ranges and categories."""
        if not is_formula(formula):
            raise InputError(
                "The formula comes first, as in fit('y ~ x', data). For arrays, use "
                "get_solver().fit(X, y)."
            )
        source = make_column_source(data)
        weights = _resolve_weight_column(source, weights)
        weight_columns = [] if weights is None else [weights]
        if isinstance(formula, str):
            formula = Formula.parse(formula, source, weight_columns)
        columns = source.select(_make_column_specs(formula, weight_columns))
        spec, statistics = infer_spec(formula, source, columns, weights)
        return DesignMatrixSource(spec, source, statistics)

    @staticmethod
    def from_spec(
        spec: DesignSpec, data: Any, y: Any = None, weights: Any = None
    ) -> "DesignMatrixSource":
        """Encode `data` by a fitted `spec`. `y` and `weights` override the columns of `data`."""
        source = make_column_source(data)
        if y is not None:
            if spec.target not in spec.columns:
                raise make_formula_error(
                    f"The target {spec.target} is computed from the data. Pass no y."
                )
            _add_column(source, spec.target, y)
        if name := _resolve_weight_column(source, weights):
            columns = {name: ColumnSpec(name, "number")} | spec.columns
            spec = replace(spec, columns=columns, weights=name)
        source.select(spec.get_required_columns(source, with_target=True))
        return DesignMatrixSource(spec, source)

    def map_reduce(self, mapper: Callable[[RowBlock], T], max_cells: int | None = None) -> T:
        """Return the sum of `mapper` over row blocks of about `max_cells` elements."""
        iter_row_blocks = partial(self.spec.iter_row_blocks, with_target=True, strict=self.strict)
        block_cells = max_cells or self.data.max_cells

        def map_batch(batch: ColumnBatch) -> T | None:
            return sum_non_null(map(mapper, iter_row_blocks(batch, block_cells, ExclusionLog())))

        try:
            return self.data.map_reduce(map_batch)
        except NoRowsError:
            raise make_no_rows_error(self.describe_exclusions()) from None

    @property
    def selected_columns(self) -> list[ColumnSpec]:
        """The columns that `data` reads. A missing value in any of them excludes its row."""
        if self.statistics:  # training rows: these include the columns that selection has dropped
            return list(self.spec.columns.values())
        return self.spec.get_required_columns(self.data, with_target=True)

    @cached_property
    def row_source(self) -> RowSource:
        """The rows for a fit: materialized if X has at most `max_cells` elements, else lazy."""
        is_small = self.row_count * len(self.spec.names) <= self.data.max_cells
        return self.materialize() if is_small else self

    def materialize(self) -> RowBlock:
        """Return all usable rows as one block."""
        return RowBlock.concatenate(self.map_reduce(lambda rows: [rows], sys.maxsize))

    @cached_property
    def _row_statistics(self) -> TableStatistics:
        return self.statistics or self.data.map_reduce(partial(_count_rows, self.spec, self.strict))

    @property
    def row_count(self) -> int:
        """The number of usable rows."""
        return self._row_statistics.row_count

    @property
    def excluded_rows(self) -> ExclusionLog:
        return self._row_statistics.excluded_rows

    def describe_exclusions(self) -> list[str]:
        return self.excluded_rows.format_notes(self.data.row_id_kind)

    def get_row_ids(self) -> Array:
        """Return each usable row's position in its frame, or line number in its file."""
        evaluate = partial(self.spec.evaluate_variables, with_target=True, strict=self.strict)

        def select_row_ids(batch: ColumnBatch) -> list[Array]:
            _, is_usable = evaluate(batch, ExclusionLog())
            return [batch.row_ids[is_usable]]

        return np.concatenate(self.data.map_reduce(select_row_ids))

    def update_ranges(self, spec: DesignSpec) -> DesignSpec:
        """Return `spec` with these rows merged into its column ranges, `left_out` and `notes`."""
        columns = dict(spec.columns)
        for name, value_range in self.data.map_reduce(partial(_compute_ranges, self.spec)):
            value_range += ValueRange(columns[name].minimum, columns[name].maximum)
            minimum, maximum = float(value_range.minimum), float(value_range.maximum)
            columns[name] = replace(columns[name], minimum=minimum, maximum=maximum)
        left_out = Counter(spec.left_out)
        left_out.update({reason: rows.count for reason, rows in self.excluded_rows.items()})
        notes = (*spec.notes, *self.describe_exclusions())
        return replace(spec, columns=columns, left_out=dict(left_out), notes=notes)

    def split_rows(self, is_test: Array) -> tuple["DesignMatrixSource", "DesignMatrixSource"]:
        """Split the usable rows by `is_test`, inferring the spec from the training rows only."""
        row_ids, columns = self.get_row_ids(), list(self.spec.columns.values())
        train_data = _RowSubset(self.data, row_ids[~is_test])
        test_data = _RowSubset(self.data, row_ids[is_test])
        spec, statistics = infer_spec(self.spec.formula, train_data, columns, self.spec.weights)
        notes = tuple(dict.fromkeys(self.spec.notes + spec.notes))
        spec = replace(spec, left_out=self.spec.left_out, notes=notes)
        train = DesignMatrixSource(spec, train_data, statistics)
        return train, DesignMatrixSource(spec, test_data, strict=False)


def predict_batch(
    spec: DesignSpec,
    batch: ColumnBatch,
    predict: Callable[[RowBlock], Array],
    output_shape: tuple[int, ...],
    max_cells: int,
    exclusion_log: ExclusionLog | None = None,
) -> Array:
    """Return `predict`'s output, of `output_shape`, for each row of `batch`; NaN if it is unusable.

    Unusable rows are recorded in `exclusion_log`. Without a log, an unseen category or a
    non-finite value raises `InputError`.
    """
    strict = exclusion_log is None
    log = ExclusionLog() if exclusion_log is None else exclusion_log
    outputs = np.full((len(batch), *output_shape), np.nan)
    for rows in spec.iter_row_blocks(batch, max_cells, log, with_target=False, strict=strict):
        outputs[_locate_rows(batch, rows)] = predict(rows)
        del rows  # frees this block before the next is built, so that its memory is reused
    return outputs


def map_each_row(
    spec: DesignSpec,
    data: Any,
    weights: Any,
    predict: Callable[[RowBlock], Array],
    output_shape: tuple[int, ...],
) -> Array:
    """Apply `predict_batch` to all of `data`. `weights` is a scalar, an array or a column name."""
    source = make_column_source(data)
    weight_column = None if isinstance(weights, Real) else _resolve_weight_column(source, weights)
    columns = spec.get_required_columns(source)
    if weight_column and weight_column not in (column.name for column in columns):
        columns.append(spec.columns.get(weight_column, ColumnSpec(weight_column, "number")))
    # A model without input columns, such as y ~ 1, reads one column only to count the rows.
    source.select(columns or [ColumnSpec(name, "category") for name in source.names[:1]])
    max_cells = source.max_cells

    def map_batch(batch: ColumnBatch) -> list[Array]:
        row_weights = get_weights(batch, weight_column) if weight_column else weights

        def predict_weighted(rows: RowBlock) -> Array:
            if weights is not None:
                rows.weights = np.broadcast_to(row_weights, len(batch))[_locate_rows(batch, rows)]
                if not ((rows.weights > 0) & (rows.weights < np.inf)).all():
                    raise make_zero_weight_error()
            return predict(rows)

        inputs = batch if columns else replace(batch, columns={})
        return [predict_batch(spec, inputs, predict_weighted, output_shape, max_cells)]

    outputs = np.concatenate(source.map_reduce(map_batch))
    if not len(outputs):
        raise make_no_rows_error(source.notes)
    return outputs


def make_zero_weight_error() -> InputError:
    """Return the error for an interval requested with an invalid weight."""
    return InputError("An interval requires a positive, finite weight. Correct sample_weight.")


def _locate_rows(batch: ColumnBatch, rows: RowBlock) -> slice | Array:
    """Return the index of `rows` within `batch`, as a slice if they are contiguous."""
    start = int(batch.row_ids.searchsorted(rows.row_ids[0]))
    stop = start + len(rows)
    is_contiguous = batch.row_ids[stop - 1] == rows.row_ids[-1]
    return slice(start, stop) if is_contiguous else np.searchsorted(batch.row_ids, rows.row_ids)


class _RowSubset(ColumnSource):
    """The rows of `data` whose ids are in the sorted array `row_ids`."""

    def __init__(self, data: ColumnSource, row_ids: Array) -> None:
        self.data, self.row_ids = data, row_ids
        self.names, self.row_id_kind = data.names, data.row_id_kind

    def resolve_name(self, name: str) -> str:
        return self.data.resolve_name(name)

    def select(self, columns: Sequence[ColumnSpec]) -> Sequence[ColumnSpec]:
        self.data = copy.copy(self.data)  # the other subset shares it
        return self.data.select(columns)

    def map_reduce(self, mapper: Callable[[ColumnBatch], T | None]) -> T:
        row_ids = self.row_ids  # a closure over `self` would serialize the table with each task

        def map_subset(batch: ColumnBatch) -> T | None:
            left = np.searchsorted(row_ids, batch.row_ids, "left")
            right = np.searchsorted(row_ids, batch.row_ids, "right")
            return mapper(batch[left < right])

        return self.data.map_reduce(map_subset)


def _resolve_weight_column(data: ColumnSource, weights: Any) -> str | None:
    """Return the name of the weight column, first adding `weights` to `data` if it is an array."""
    if weights is None or isinstance(weights, str):
        return weights and data.resolve_name(weights)
    _add_column(data, "(weights)", weights)
    return "(weights)"


def _add_column(data: ColumnSource, name: str, values: Any) -> None:
    if not isinstance(data, InMemoryColumns):
        raise InputError(f"For a file or a Dask frame, {name} must be one of its own columns.")
    data.add_column(name, values)


def _make_column_specs(formula: Formula, weight_columns: list[str]) -> list[ColumnSpec]:
    """Return the columns to read, each with its kind if `formula` determines it."""
    kinds: dict[str, ColumnKind | None] = dict.fromkeys(formula.list_columns(), "category")
    for variable in [formula.target, *formula.list_variables()]:
        if variable.operation != "factor":
            kinds |= dict.fromkeys(variable.list_columns(), None)
    # Dates and categories can be in the target only beside another column or quoted text.
    target_columns = formula.target.list_columns()
    if len(target_columns) == 1 and not formula.target.has_operation("text"):
        kinds[target_columns[0]] = "number"
    kinds |= dict.fromkeys(weight_columns, "number")
    return [ColumnSpec(name, kind) for name, kind in kinds.items()]


def _compute_ranges(spec: DesignSpec, batch: ColumnBatch) -> list[tuple[str, ValueRange]]:
    """Return the range of each numeric or date column over the complete rows of `batch`."""
    batch = batch[find_complete_rows(batch, spec.weights, ExclusionLog())]
    return [
        (name, ValueRange.from_values(spec.columns[name].to_numbers(values)))
        for name, values in batch.columns.items()
        if len(batch) and spec.columns[name].minimum is not None
    ]


def _count_rows(spec: DesignSpec, strict: bool, batch: ColumnBatch) -> TableStatistics:
    log = ExclusionLog()
    _, is_usable = spec.evaluate_variables(batch, log, with_target=True, strict=strict)
    return TableStatistics(int(is_usable.sum()), log)
