"""Map-reduce over Dask arrays and frames. Each partition is mapped on the worker that holds it."""

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any, TypeAlias, TypeVar

import dask.array
import dask.base
import numpy as np
from dask.delayed import delayed
from dask.utils import key_split

from linreg.errors import InputError
from linreg.inputs.arrays import (
    Vector,
    check_column_count,
    check_same_length,
    has_default_index,
    is_pandas,
    read_numeric,
)
from linreg.inputs.row_block import RowBlock, is_dask, raise_no_rows, sum_non_null

T = TypeVar("T")
_BlockSlice: TypeAlias = tuple[Any, int, int]  # a block, and the start and stop rows within it

_REDUCTION_FAN_IN = 8  # results summed per task, as in Dask's own frame reductions


def map_reduce_tree(
    task: Callable[..., Any], mapper: Callable[..., T | None], partitions: Iterable[Any]
) -> T:
    """Sum `task(mapper, *partition)` over `partitions` by tree reduction, skipping None."""
    shared_mapper = delayed(mapper, traverse=False)  # serialized once, not once per task
    results = [delayed(task)(shared_mapper, *partition) for partition in partitions]
    while len(results) > 1:
        starts = range(0, len(results), _REDUCTION_FAN_IN)
        results = [delayed(sum_non_null)(results[i : i + _REDUCTION_FAN_IN]) for i in starts]
    total: T | None = results[0].compute() if results else None
    return raise_no_rows() if total is None else total


class DaskRowSource:
    """The row blocks of X, each aligned with the corresponding slices of y and the weights."""

    def __init__(self, X: Any, y: Any, sample_weight: Any) -> None:
        if X.ndim == 2:
            check_column_count(len(X.columns) if hasattr(X, "columns") else X.shape[1])
        inputs = {"X": X, "y": y}
        if sample_weight is not None:
            inputs["sample_weight"] = sample_weight
        blocks, lengths = zip(*map(_split_into_blocks, inputs.values(), inputs), strict=True)
        for label, input_blocks in zip(inputs, blocks, strict=True):
            _check_same_shuffles(blocks[0], input_blocks, label)
        (lengths,) = dask.base.compute(lengths)
        for label, block_lengths in zip(inputs, lengths, strict=True):
            check_same_length(sum(lengths[0]), label, sum(block_lengths))
        bounds = [list(pairwise(accumulate(sizes, initial=0))) for sizes in lengths]
        columns = list(zip(blocks[1:], bounds[1:], strict=True))  # y, and the weights if any
        self.partitions = []
        for X_block, (start, stop) in zip(blocks[0], bounds[0], strict=True):
            if stop > start:
                slices = [list(_iter_block_slices(*column, start, stop)) for column in columns]
                self.partitions.append((start, X_block, *slices))

    def map_reduce(self, mapper: Callable[[RowBlock], T]) -> T:
        """Return the sum of `mapper` over the blocks, computed by the active Dask scheduler."""
        return map_reduce_tree(_map_partition, mapper, self.partitions)


def map_reduce_with_column(
    mapper: Callable[[RowBlock, Any], T], X: Any, y: Any, sample_weight: Any, column: Any
) -> T:
    """Sum `mapper(rows, values)` over X's blocks, where `values` are those rows of `column`."""

    def map_partition(mapper: Any, column_slices: Any, first_row: int, *data: Any) -> T | None:
        values = _concatenate_slices(column_slices)
        values = values.iloc if is_pandas(values) else values
        return _map_partition(
            lambda rows: mapper(rows, values[rows.get_row_ids() - first_row]), first_row, *data
        )

    column_slices = [partition[-1] for partition in DaskRowSource(X, column, None).partitions]
    pairs = zip(column_slices, DaskRowSource(X, y, sample_weight).partitions, strict=True)
    return map_reduce_tree(map_partition, mapper, [(slices, *data) for slices, data in pairs])


def map_rows(predict: Callable[[Any], Vector], X: Any) -> Any:
    """Apply `predict` to each block of X, and return a lazy Dask array with one value per row."""

    def predict_block(block: Any) -> Vector:
        try:
            return predict(block) if len(block) else np.empty(0)
        except InputError as error:
            note = "Rows are counted from the start of their Dask block."
            raise type(error)(f"{error} {note}") from None

    if not isinstance(X, dask.array.Array):
        return X.map_partitions(predict_block, meta=np.empty(0))
    X = _merge_column_chunks(X)
    return X.map_blocks(predict_block, drop_axis=range(1, X.ndim), meta=np.empty(0))


def _merge_column_chunks(array: Any) -> Any:
    return array.rechunk({1: -1}) if array.ndim == 2 else array


def _split_into_blocks(data: Any, label: str) -> tuple[list[Any], list[Any]]:
    """Return the delayed row blocks of `data` and their lengths, which are delayed if unknown."""
    # Optimizing X and y separately could shuffle a frame twice, into two different orders.
    if is_dask(data) and not isinstance(data, dask.array.Array):
        blocks = data.to_delayed(optimize_graph=False)
        return blocks, [delayed(len)(block) for block in blocks]
    if not is_dask(data):
        read_numeric(data, label)  # raises an error that names it if it is not numeric
        if is_pandas(data) and not has_default_index(data):
            # Dask sorts a pandas frame by its index, so keep the labels for `check_same_order`.
            return [delayed(data, traverse=False)], [len(data)]
        data = dask.array.from_array(np.asarray(data))
    array = _merge_column_chunks(data)
    blocks = list(array.to_delayed(optimize_graph=False).ravel())
    sizes = zip(blocks, array.chunks[0], strict=True)
    return blocks, [delayed(len)(block) if np.isnan(size) else size for block, size in sizes]


def _check_same_shuffles(X_blocks: list[Any], other_blocks: list[Any], label: str) -> None:
    """Reject separately shuffled inputs: the row order of a disk shuffle is nondeterministic."""

    def find_shuffle_keys(blocks: list[Any]) -> set[Any]:
        return {key for key in blocks[0].dask if "diskshuffle" in key_split(key)}

    if find_shuffle_keys(X_blocks) != find_shuffle_keys(other_blocks):
        raise InputError(
            f"Dask merges, shuffles or sorts X and {label} separately, which misaligns their rows. "
            "Pass the columns of one frame, as in fit(frame[['a', 'b']], frame['y']), or call "
            "frame = frame.persist() before converting it to arrays."
        )


def _iter_block_slices(
    blocks: list[Any], bounds: list[tuple[int, int]], start: int, stop: int
) -> Iterator[_BlockSlice]:
    """Yield the slices of `blocks` that cover the global rows from `start` to `stop`."""
    for block, (block_start, block_stop) in zip(blocks, bounds, strict=True):
        if max(start, block_start) < min(stop, block_stop):
            yield block, max(start - block_start, 0), stop - block_start


def _map_partition(
    mapper: Callable[[RowBlock], T], first_row: int, X: Any, *columns: list[_BlockSlice]
) -> T | None:
    y, *weights = map(_concatenate_slices, columns)
    rows = RowBlock.from_partition(X, y, weights[0] if weights else None, first_row)
    return mapper(rows) if rows else None


def _concatenate_slices(slices: list[_BlockSlice]) -> Any:
    """Concatenate `slices`, preserving their masks or pandas index."""
    arrays = []
    for block, start, stop in slices:
        arrays.append(block.iloc[start:stop] if is_pandas(block) else block[start:stop])
    if len(arrays) == 1:
        return arrays[0]
    if is_pandas(arrays[0]):
        return sys.modules["pandas"].concat(arrays)
    return np.ma.concatenate(list(map(np.asanyarray, arrays)))
