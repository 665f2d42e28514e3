"""The first pass over raw columns: their kinds, ranges and categories, and the excluded rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from linreg.errors import InputError
from linreg.formula.exclusions import ExclusionLog, find_complete_rows, sum_by_key
from linreg.inputs.columns import (
    CategoricalArray,
    ColumnBatch,
    ColumnKind,
    ColumnSpec,
    ColumnValues,
    ValueRange,
    make_natural_sort_key,
)


@dataclass(frozen=True)
class ColumnStatistics:
    """Mergeable statistics of one column over complete rows."""

    name: str
    kind: ColumnKind
    value_range: ValueRange  # empty for a categorical column
    observed_levels: set[str]
    declared_levels: tuple[str, ...] = ()  # in order, if the dtype declares one

    @staticmethod
    def from_values(
        column: ColumnSpec, values: ColumnValues, is_factor: bool
    ) -> "ColumnStatistics":
        """Summarize `values`. With `is_factor`, also collect numbers or dates as levels."""
        if column.kind == "number":
            values = column.to_numbers(values)
        if column.kind == "category" or isinstance(values, CategoricalArray):
            values = CategoricalArray.from_values(values)
            observed_codes = np.flatnonzero(np.bincount(values.codes)).tolist()
            observed = {values.labels[code] for code in observed_codes}
            declared = tuple(dict.fromkeys(values.labels)) if values.ordered else ()
            return ColumnStatistics(column.name, "category", ValueRange(), observed, declared)
        kind: ColumnKind = "date" if values.dtype.kind == "M" else "number"
        observed = set(CategoricalArray.from_values(values).labels) if is_factor else set()
        return ColumnStatistics(column.name, kind, ValueRange.from_values(values), observed)

    def __add__(self, other: "ColumnStatistics") -> "ColumnStatistics":
        if self.kind != other.kind:
            raise InputError(
                f"Column {self.name!r} holds a {self.kind} in some rows and a {other.kind} in "
                "others. Convert it to one type."
            )
        value_range = self.value_range + other.value_range
        observed = self.observed_levels | other.observed_levels
        declared = self.declared_levels if self.declared_levels == other.declared_levels else ()
        return ColumnStatistics(self.name, self.kind, value_range, observed, declared)

    def to_column_spec(self, column: ColumnSpec, reference_level: str | None) -> ColumnSpec:
        """Return `column` with its kind, range and categories, `reference_level` first."""
        levels = [level for level in self.declared_levels if level in self.observed_levels]
        levels = levels or sorted(self.observed_levels, key=make_natural_sort_key)
        column = replace(column, kind=self.kind, categories=tuple(levels))
        if reference_level is not None:
            levels.insert(0, levels.pop(column.get_category_code(reference_level)))
            column = replace(column, categories=tuple(levels))
        if self.kind == "category":
            return column
        bounds = np.array([self.value_range.minimum, self.value_range.maximum])
        if self.kind == "date":
            column = replace(column, origin=str(bounds[0].astype("datetime64[D]")))
        minimum, maximum = map(float, column.to_numbers(bounds))
        return replace(column, minimum=minimum, maximum=maximum)


@dataclass(frozen=True)
class TableStatistics:
    """The usable row count, the excluded rows and each column's statistics. `+` merges two."""

    row_count: int
    excluded_rows: ExclusionLog
    column_statistics: dict[str, ColumnStatistics] = field(default_factory=dict)

    @staticmethod
    def from_batch(
        batch: ColumnBatch, columns: Sequence[ColumnSpec], factors: set[str], weights: str | None
    ) -> "TableStatistics":
        """Summarize `columns` over the complete rows of `batch`. `factors` are those in `C()`."""
        log = ExclusionLog()
        is_complete = find_complete_rows(batch, weights, log)
        if not is_complete.any():
            return TableStatistics(0, log)
        batch = batch[is_complete] if log else batch
        statistics = {}
        for column in columns:
            values, is_factor = batch.columns[column.name], column.name in factors
            statistics[column.name] = ColumnStatistics.from_values(column, values, is_factor)
        return TableStatistics(len(batch), log, statistics)

    def __add__(self, other: "TableStatistics") -> "TableStatistics":
        return TableStatistics(
            self.row_count + other.row_count,
            self.excluded_rows + other.excluded_rows,
            sum_by_key(self.column_statistics, other.column_statistics),
        )
