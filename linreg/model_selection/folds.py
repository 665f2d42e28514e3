"""Assignment of rows to folds, and a single-pass map-reduce grouped by fold."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from linreg.errors import InputError
from linreg.formula.design_matrix import DesignMatrixSource
from linreg.formula.exclusions import sum_by_key
from linreg.inputs.arrays import Array, Vector
from linreg.inputs.row_block import RowBlock, sum_pairwise
from linreg.inputs.sources import RowSource
from linreg.least_squares.summary import Summary, summarize_rows
from linreg.linalg.primitives import MAX_SAFE_NORM, MIN_SAFE_NORM

T = TypeVar("T")

_COPY_CELLS = 400_000  # convention: bounds the copy of one fold's rows to a few megabytes


Fold = int  # the index of a fold, or −1 for the rows that are never held out


class FoldResults(dict[Fold, T]):
    """A value for each fold. `+` merges two dictionaries, adding the values of common folds."""

    def __add__(self, other: "FoldResults[Any]") -> "FoldResults[T]":
        return FoldResults(sum_by_key(self, other))


@dataclass(frozen=True)
class FoldSplitter:
    """A row source and its assignment to folds, which is leave-one-out by default."""

    source: RowSource
    is_sequential: bool  # whether partitions are mapped in order, which Dask's are not
    assign_folds: Callable[[RowBlock, Array], Array] = lambda rows, indices: indices
    fold_count: int | None = None  # set for random folds
    labels: tuple[str, ...] = ()  # set for labelled folds
    design: DesignMatrixSource | None = None  # set if the rows come from a formula
    partition_starts: dict[int, int] | None = None  # see `index_partitions`

    def map_reduce(self, mapper: Callable[[Fold, RowBlock], T]) -> FoldResults[T]:
        """Return the sum of `mapper` over the rows of each fold, in order of fold index."""
        next_start = 0

        def map_block(block: RowBlock, indices: Array) -> FoldResults[T]:
            codes = self.assign_folds(block, indices)
            order, results = codes.argsort(kind="stable"), FoldResults[T]()
            for members in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
                fold = int(codes[members[0]])
                try:
                    results[fold] = mapper(fold, block[members])
                except InputError:
                    block.check_finite()  # reports the row's index in the data, not in the fold
                    raise
            return results

        def map_partition(rows: RowBlock) -> FoldResults[T]:
            nonlocal next_start
            start, next_start = next_start, next_start + len(rows)
            if not self.is_sequential:
                first_id = int(rows[:1].get_row_ids()[0])
                start = self.partition_starts[first_id] if self.partition_starts else first_id
            cells_per_row = rows.X.shape[1] + 8  # includes the arrays that sort rows by fold
            rows_per_copy = max(_COPY_CELLS // cells_per_row, 4 * cells_per_row)
            # With up to five folds, memory allows each copy to be twice as large.
            block_size = rows_per_copy * min(2 * (self.fold_count or len(self.labels)), 10)
            block_size = block_size or _COPY_CELLS
            return sum_pairwise(
                map_block(block, start + index * block_size + np.arange(len(block)))
                for index, block in enumerate(rows.iter_blocks(block_size))
            )

        return FoldResults(sorted(self.source.map_reduce(map_partition).items()))

    def index_partitions(self) -> "FoldSplitter":
        """Count the usable rows before each partition, by its first row's id, in one more pass.

        Partitions that are mapped out of order need this wherever rows are excluded.
        """
        partitions = self.source.map_reduce(
            lambda rows: [(int(rows[:1].get_row_ids()[0]), len(rows))]
        )
        first_ids, row_counts = zip(*partitions, strict=True)
        starts = zip(first_ids, accumulate(row_counts, initial=0), strict=False)
        return replace(self, partition_starts=dict(starts))

    def summarize_folds(self) -> FoldResults[Summary]:
        """Return the summary of each fold. Raise `InputError` if a fold is empty."""
        by_fold = self.map_reduce(lambda _, rows: summarize_rows(rows))
        if len(by_fold) < (required_count := self.fold_count or 2):
            raise InputError(
                f"The {sum(x.count for x in by_fold.values()):,} usable rows fill {len(by_fold):,} "
                f"of the {required_count:,} folds that are required. Add rows, or change folds."
            )
        return by_fold

    def summarize_splits(self) -> tuple[Summary, Iterator[tuple[Fold, Summary, Summary]]]:
        """Return the summary of all rows, and (fold, test summary, train summary) for each fold."""
        by_fold = self.summarize_folds()
        summaries = list(by_fold.values())
        tree = _SummaryTree(summaries)
        require_squarable_target(tree.total)
        splits = zip(by_fold, summaries, tree.iter_complements(0), strict=True)
        return tree.total, ((fold, test, train) for fold, test, train in splits if fold >= 0)


class _SummaryTree:
    """A binary tree of partial sums, which gives each leaf's complement without subtraction."""

    def __init__(self, leaves: list[Summary]) -> None:
        half = len(leaves) // 2
        self.children = [_SummaryTree(leaves[:half]), _SummaryTree(leaves[half:])] if half else []
        self.total: Summary = self.children[0].total + self.children[1].total if half else leaves[0]

    def iter_complements(self, outside_sum: Any) -> Iterator[Summary]:
        """Yield, for each leaf, `outside_sum` plus the sum of all the other leaves."""
        if self.children:
            left, right = self.children
            yield from left.iter_complements(outside_sum + right.total)
            yield from right.iter_complements(outside_sum + left.total)
        else:
            yield outside_sum


def get_fold_weights(summaries: Mapping[Fold, Summary], folds: Iterable[Fold]) -> Vector:
    """Return the weights of `folds` in the mean score: equal, unless each fold is one row."""
    is_leave_one_out = all(summary.count == 1 for summary in summaries.values())
    return np.array([summaries[fold].weight if is_leave_one_out else 1.0 for fold in folds])


def can_square_target(summary: Summary) -> bool:
    """Return whether the std of y in `summary` can be squared without overflow or underflow."""
    return bool(summary.spread[-1] == 0 or MIN_SAFE_NORM < summary.spread[-1] < MAX_SAFE_NORM)


def require_squarable_target(summary: Summary) -> None:
    """Raise `InputError` unless `can_square_target`."""
    if not can_square_target(summary):
        raise InputError("Squared errors in y's units do not fit in float64. Rescale y.")


def assign_random_folds(fold_count: int, seed: int, rows: RowBlock, indices: Array) -> Array:
    """Assign `indices` round-robin, starting each cycle of `fold_count` rows at a random fold.

    The start is a multiplicative hash of `seed` and the cycle, so batching does not affect it.
    """
    cycles = indices // fold_count
    hashes = np.arange(cycles[0], cycles[-1] + 1, dtype=np.uint64) + seed
    for _ in range(2):
        hashes *= 0x9E3779B97F4A7C15  # 2⁶⁴ divided by the golden ratio
        hashes ^= hashes >> 32
    codes: Array = (indices + (hashes % fold_count).astype(int)[cycles - cycles[0]]) % fold_count
    return codes.astype(np.min_scalar_type(-fold_count))  # small integers sort fastest
