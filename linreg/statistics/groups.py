"""Training rows together with a column that is not in the model, such as the cluster labels."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from linreg.errors import InputError
from linreg.formula.design_matrix import DesignMatrixSource
from linreg.formula.exclusions import ExclusionLog
from linreg.inputs.arrays import check_same_length, check_same_order
from linreg.inputs.columns import CategoricalArray, ColumnBatch, ColumnSpec
from linreg.inputs.frames import InMemoryColumns
from linreg.inputs.row_block import RowBlock, is_dask, sum_non_null
from linreg.inputs.sources import Batches, RowSource

T = TypeVar("T")
GroupMapper = Callable[[RowBlock, CategoricalArray], T]


class GroupedRows(NamedTuple):
    """The rows of `source`, which was made from `data`, and the cluster label of each."""

    source: RowSource
    groups: Any  # a column's name, or one label for each row of the data
    data: tuple[Any, Any, Any]  # X, y and the weights

    def map_reduce(self, mapper: GroupMapper[T]) -> T:
        """Return the sum of `mapper` over the row blocks and their labels."""

        def map_labelled(rows: RowBlock, values: Any) -> T:
            labels = values if isinstance(values, CategoricalArray) else _read_labels(values)
            if labels.codes.min() < 0:
                raise InputError(
                    f"groups has no label at {rows.format_row(int(labels.codes.argmin()))}. Fill "
                    "in the missing labels, or drop those rows and fit again."
                )
            return mapper(rows, labels)

        if isinstance(self.source, DesignMatrixSource):
            return _map_reduce_table(self.source, self.groups, map_labelled)
        if isinstance(self.groups, str):
            raise InputError(
                f"groups={self.groups!r} names a column, but the data is X and y. Pass the labels "
                f"themselves, as in groups=data[{self.groups!r}]."
            )
        if is_dask(self.groups) and is_dask(self.data[0]):
            from linreg.inputs.dask_source import map_reduce_with_column

            return map_reduce_with_column(map_labelled, *self.data, self.groups)
        return self._map_reduce_arrays(map_labelled)

    def _map_reduce_arrays(self, mapper: GroupMapper[T]) -> T:
        source, labels, (X, _, weights) = self.source, _read_labels(self.groups), self.data
        if not is_dask(X):
            check_same_order(X, self.groups, "groups")
        row_count = _count_rows(X)
        check_same_length(row_count, "groups", len(labels))
        if isinstance(source, RowBlock):  # whose row ids may be pandas labels, and not positions
            is_complete = len(source) == row_count
            return mapper(source, labels if is_complete else labels[np.flatnonzero(weights)])
        return source.map_reduce(lambda rows: mapper(rows, labels[rows.get_row_ids()]))


def map_reduce_with_columns(
    source: DesignMatrixSource,
    columns: Mapping[str, ColumnSpec],
    mapper: Callable[[RowBlock, ColumnBatch], T],
) -> T:
    """Sum `mapper` over the row blocks of `source` and the same rows' raw `columns`.

    The `columns` exclude no row, even where they have a missing value.
    """
    spec, data, max_cells = source.spec, copy.copy(source.data), source.data.max_cells
    required = {column.name: column for column in source.selected_columns}
    # Numbers can be converted to categories later, but categories not to numbers.
    numeric = {name: column for name, column in columns.items() if column.kind != "category"}
    data.select(list((dict(columns) | required | numeric).values()))
    strict = source.strict  # a closure over `source` would send Dask the table with each task

    def map_batch(batch: ColumnBatch) -> T | None:
        inputs = replace(batch, columns={name: batch.columns[name] for name in required})
        raw = replace(batch, columns={name: batch.columns[name] for name in columns})
        log = ExclusionLog()
        blocks = spec.iter_row_blocks(inputs, max_cells, log, with_target=True, strict=strict)
        return sum_non_null(
            mapper(rows, raw[raw.row_ids.searchsorted(rows.row_ids)]) for rows in blocks
        )

    return data.map_reduce(map_batch)


def _map_reduce_table(
    source: DesignMatrixSource, groups: Any, mapper: Callable[[RowBlock, Any], T]
) -> T:
    if isinstance(groups, str):
        name = source.data.resolve_name(groups)
    elif isinstance(source.data, InMemoryColumns):
        name = "(groups)"
        source.data.add_column(name, groups)
    else:
        raise InputError("For a file or a Dask frame, groups must name one of its own columns.")
    columns = {name: ColumnSpec(name, "category")}
    return map_reduce_with_columns(
        source, columns, lambda rows, raw: mapper(rows, raw.columns[name])
    )


def _read_labels(values: Any) -> CategoricalArray:
    table = InMemoryColumns({"groups": values})
    table.select([ColumnSpec("groups", "category")])
    return CategoricalArray.from_values(next(table.iter_batches()).columns["groups"])


def _count_rows(X: Any) -> int:
    """Return the number of rows of `X`, including those with a weight of 0."""
    if isinstance(X, Batches):
        return sum(len(batch[0]) for batch in X.make_iterator())
    if is_dask(X) and hasattr(X, "chunks"):  # whose sizes may be unknown
        return len(X.copy().compute_chunk_sizes())
    return len(X)
