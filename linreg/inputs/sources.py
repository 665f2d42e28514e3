"""The map-reduce protocol, through which every pass over the data runs, and its row sources."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar

from linreg.errors import InputError, NoRowsError
from linreg.inputs.arrays import check_same_columns
from linreg.inputs.row_block import RowBlock, is_dask, sum_non_null

T = TypeVar("T")
Partition_co = TypeVar("Partition_co", covariant=True)


class PartitionedSource(Protocol[Partition_co]):
    """Data that can be traversed repeatedly, one partition at a time."""

    def map_reduce(self, mapper: Callable[[Partition_co], T], /) -> T:
        """Return the sum of `mapper` over the partitions, in order, or raise `NoRowsError`."""


RowSource: TypeAlias = PartitionedSource[RowBlock]


@dataclass(frozen=True)
class Batches:
    """Rows that are read one batch at a time, for data that does not fit in memory.

    Pass it instead of X and y to `fit`, `metrics`, `inference` or `Summary.of`.

    Attributes:
        make_iterator: A function that yields `(X, y)` or `(X, y, sample_weight)` for each batch.
            It may be called several times, and must yield the same rows each time.
        names: The column names, if the batches are not frames.
        precision: The relative rounding error of each column and then of y, if the values were
            previously stored at a lower precision than their dtype's.
    """

    make_iterator: Callable[[], Iterable[tuple[Any, ...]]]
    names: Sequence[str] | None = None
    precision: Sequence[float] | None = None

    def _iter_row_blocks(self) -> Iterator[RowBlock]:
        if not callable(self.make_iterator):
            raise InputError("Batches takes a function that yields batches: Batches(lambda: ...).")
        names = None if self.names is None else tuple(self.names)
        first_row, frame_names, weight_presence = 0, None, set()
        for batch in self.make_iterator():
            if not isinstance(batch, tuple | list) or len(batch) not in (2, 3) or batch[1] is None:
                raise InputError("Each batch must be (X, y) or (X, y, sample_weight).")
            X, y, weights = batch[0], batch[1], batch[2] if len(batch) == 3 else None
            rows = RowBlock.from_partition(X, y, weights, first_row)
            first_row += len(X)
            if not rows:
                continue
            weight_presence.add(weights is not None)
            if len(weight_presence) > 1:  # a default of 1 has an arbitrary scale
                raise InputError("Only some batches have sample_weight. Give it to all or none.")
            # `names` may rename a frame's columns, but must not conceal a permutation of them.
            if names and rows.names and sorted(names) == sorted(rows.names):
                check_same_columns(names, rows.names)
            frame_names = frame_names or rows.names
            check_same_columns(frame_names, rows.names)
            if names and len(names) != rows.X.shape[1]:
                raise InputError(f"Give Batches one name for each of {rows.X.shape[1]} columns.")
            rows.names = names or rows.names
            rows.precision = list(self.precision or rows.precision)
            yield rows

    def map_reduce(self, mapper: Callable[[RowBlock], T]) -> T:
        """Return the sum of `mapper` over the batches."""
        total = sum_non_null(map(mapper, self._iter_row_blocks()))
        if total is None:
            raise NoRowsError(
                "The batches have no rows, or every weight is zero. make_iterator must return a "
                "new iterator at each call, since the rows may be read more than once."
            )
        return total


def make_row_source(X: Any, y: Any, sample_weight: Any = None) -> RowSource:
    """Wrap arrays, frames or Dask collections as a `RowSource`. Return X if it already is one."""
    if hasattr(type(X), "map_reduce"):
        if y is not None or sample_weight is not None:
            raise InputError(
                f"y and sample_weight must be None when X is a {type(X).__name__}, which "
                "supplies both."
            )
        source: RowSource = X
        return source
    if y is None:
        raise InputError(
            "This requires y to be passed, but the target y is None. Pass X and y, or *dataset."
        )
    if is_dask(X):
        from linreg.inputs.dask_source import DaskRowSource

        return DaskRowSource(X, y, sample_weight)
    return RowBlock.from_data(X, y, sample_weight)
