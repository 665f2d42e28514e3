"""A validated block of rows in memory, and pairwise summation of per-block results."""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Real
from typing import Any, NoReturn, Self, TypeVar

import numpy as np

from linreg.errors import InputError, NoRowsError, emit_warning
from linreg.inputs.arrays import (
    EPSILON,
    Array,
    Matrix,
    Names,
    NumericArray,
    Vector,
    check_same_length,
    check_same_order,
    format_location,
    is_pandas,
    read_numeric,
)

T = TypeVar("T")

BLOCK_CELLS = 65_536  # 512 KiB of float64, so that a block fits in the CPU cache
_NO_TARGET = NumericArray(np.empty(0), [EPSILON])


@dataclass(eq=False)
class RowBlock:
    """Rows in memory. X keeps the caller's dtype and buffer, and is never written."""

    X: Array
    y: Vector  # empty if there is no target, as in prediction
    weights: Vector | None
    names: Names
    precision: list[float]  # the machine epsilon of each column of [X y], or 0 for integers
    low_order_part: Matrix | None = None  # exact [X y] − float64 [X y], for integers above 2**53
    first_row: int = 0  # the offset of these rows in their stream
    row_ids: Any = None  # an array or a pandas index; None identifies rows by position
    row_id_kind: str = "row"  # or "line", if `row_ids` are a file's line numbers

    @classmethod
    def from_data(cls, X: Any, y: Any = None, sample_weight: Any = None) -> "RowBlock":
        """Validate shapes, dtypes and weights. NaN is detected by the next pass over the rows."""
        index = X.index if is_pandas(X) else None
        return cls.from_partition(X, y, sample_weight, row_ids=index) or raise_no_rows()

    @classmethod
    def from_partition(
        cls, X: Any, y: Any, sample_weight: Any = None, first_row: int = 0, row_ids: Any = None
    ) -> Self | None:
        """Validate one partition like `from_data`. Return None if no row has a positive weight."""
        features = read_numeric(X, "X")
        values = features.values if features.values.ndim == 2 else features.values[:, None]
        row_count, column_count = values.shape
        target = _NO_TARGET if y is None else _read_vector(y, "y", X, row_count)
        if row_count == 0:
            return None
        if column_count == 0:
            raise InputError(
                f"X has 0 feature(s) (shape={values.shape}) while a minimum of 1 is required. "
                "Pass at least one column."
            )
        precision = features.precision + target.precision
        rows = cls(values, target.values, None, features.names, precision, None, first_row, row_ids)
        if features.low_order_part is not None:
            rows.set_low_order_part(np.s_[:, :-1], features.low_order_part.reshape(values.shape))
        if target.low_order_part is not None:
            rows.set_low_order_part(np.s_[:, -1], target.low_order_part.ravel())
        if sample_weight is None:
            return rows
        if isinstance(sample_weight, Real):
            sample_weight = np.full(row_count, float(sample_weight))
        weights = _read_vector(sample_weight, "sample_weight", X, row_count).values
        return rows._apply_weights(weights)

    @staticmethod
    def concatenate(blocks: "list[RowBlock]") -> "RowBlock":
        """Stack `blocks`, which must have the same columns and explicit `row_ids`."""
        if len(blocks) == 1:
            return blocks[0]
        arrays: dict[str, Any] = {}
        for name in ("X", "y", "weights", "row_ids"):
            if getattr(blocks[0], name) is not None:
                arrays[name] = np.concatenate([getattr(block, name) for block in blocks])
        stacked = replace(blocks[0], **arrays, low_order_part=None)
        start = 0
        for block in blocks:
            if block.low_order_part is not None:
                stacked.set_low_order_part(np.s_[start : start + len(block)], block.low_order_part)
            start += len(block)
        return stacked

    def set_low_order_part(self, index: Any, values: Array) -> None:
        """Assign `values` to `low_order_part[index]`, first allocating it as zeros if needed."""
        if self.low_order_part is None:
            self.low_order_part = np.zeros((len(self), len(self.precision)))
        self.low_order_part[index] = values

    def _apply_weights(self, weights: Vector) -> Self | None:
        """Validate and set `weights`. Return the rows with a positive weight, or None."""
        min_weight = weights.min()
        if not (min_weight >= 0 and weights.max() < np.inf):
            row = int(((weights >= 0) & (weights < np.inf)).argmin())
            raise InputError(
                f"sample_weight is {weights[row]} at row {self.first_row + row}. Weights cannot "
                "be negative, NaN or infinite; use 0 to exclude a row."
            )
        self.weights = weights
        if min_weight > 0:
            return self
        self.check_finite()  # before dropping rows changes their positions
        return self[weights > 0] or None

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, index: slice | Array) -> Self:
        row_ids = None if self.row_ids is None else self.row_ids[index]
        if isinstance(index, slice):
            X, first_row = self.X[index], self.first_row + (index.start or 0)
        else:
            index = np.flatnonzero(index) if index.dtype == bool else index
            # `take` is several times as fast, but would first copy a column-major X.
            X = self.X.take(index, axis=0) if self.X.flags.c_contiguous else self.X[index]
            first_row = self.first_row
            row_ids = first_row + index if row_ids is None else row_ids
        return replace(
            self,
            X=X,
            y=self.y[index] if len(self.y) else self.y,
            weights=None if self.weights is None else self.weights[index],
            low_order_part=None if self.low_order_part is None else self.low_order_part[index],
            first_row=first_row,
            row_ids=row_ids,
        )

    def get_row_ids(self) -> Array:
        """Return `row_ids`, or the rows' positions if there are none."""
        if self.row_ids is None:
            return np.arange(self.first_row, self.first_row + len(self))
        return np.asarray(self.row_ids)

    def format_row(self, index: int) -> str:
        """Identify the row at `index` for a message: "row 7", "row Fiat 128" or "line 9"."""
        return f"{self.row_id_kind} {self.get_row_ids()[index]}"

    @property
    def total_weight(self) -> float:
        """The sum of the weights, or the row count if there are none."""
        return float(len(self.X) if self.weights is None else self.weights.sum())

    def map_reduce(self, mapper: "Callable[[RowBlock], T]") -> T:
        """Apply `mapper` to this block, which is a `RowSource` of one partition."""
        return mapper(self)

    def iter_blocks(self, block_size: int) -> Iterator[Self]:
        """Yield consecutive views of at most `block_size` rows."""
        return (self[start : start + block_size] for start in range(0, len(self), block_size))

    def subtract_origin(self, origin: Vector, out: Matrix | None = None) -> Matrix:
        """Return `[X y] − origin` in float64, in `out` or in a new column-major array."""
        X = self.X
        if out is None:
            out = np.empty((X.shape[1] + 1, len(X))).T
        if not np.count_nonzero(origin[:-1]):
            out[:, :-1] = X
        elif out.strides[0] < out.strides[1]:  # NumPy is fastest on a row-major output
            np.subtract(X.T, origin[:-1, None], out=out.T[:-1])
        else:
            np.subtract(X, origin[:-1], out=out[:, :-1])
        np.subtract(self.y, origin[-1], out=out[:, -1])
        if self.low_order_part is not None:
            out += self.low_order_part
        return out

    def get_shifted_features(self, origin: Vector, row_slice: slice = slice(None)) -> Matrix:
        """Return `X[row_slice] − origin` in float64. Do not modify it: it may be a view of X."""
        X = self.X[row_slice]
        X = X - origin if np.count_nonzero(origin) else X.astype(float, copy=False)
        return X if self.low_order_part is None else X + self.low_order_part[row_slice, :-1]

    def check_finite(self) -> None:
        """Raise `InputError` with the location of the first NaN or infinity in X or y."""
        for label, values in (("X", self.X), ("y", self.y)):
            is_finite = np.isfinite(values)
            if not is_finite.all():
                row, *column = map(int, np.unravel_index(is_finite.argmin(), is_finite.shape))
                value = "NaN (a missing value)" if np.isnan(values[row, *column]) else "infinity"
                location = format_location([self.first_row + row, *column], self.names)
                raise InputError(f"{label} holds {value} at {location}. Drop or impute that row.")


def as_points(x: Any, y: Any) -> tuple[list[float], list[float]]:
    """Return `x` and `y` as lists of floats, after checking that they determine a line.

    Raises:
        InputError: If they are not finite numbers, or `x` has only one distinct value.
    """
    rows = RowBlock.from_data(x, y)
    rows.check_finite()
    if rows.X.shape[1] > 1 or rows.X.min() == rows.X.max():
        raise InputError("A line needs one x for each point, and two different values of x.")
    return rows.X[:, 0].astype(float).tolist(), rows.y.tolist()


def sum_pairwise(terms: Iterable[T]) -> T:
    """Sum one or more `terms` in order by pairwise summation, whose error grows as O(log n).

    See Higham, Accuracy and Stability of Numerical Algorithms, 2nd edition, chapter 4.
    """
    partial_sums: list[Any] = []  # one per set bit of the term count
    for term_count, term in enumerate(terms, start=1):
        partial_sums.append(term)
        while term_count % 2 == 0:
            partial_sums[-2:] = [partial_sums[-2] + partial_sums[-1]]
            term_count //= 2
    total: T = sum(partial_sums[1:], partial_sums[0])
    return total


def sum_non_null(results: Iterable[T | None]) -> T | None:
    """Return the pairwise sum of the `results` that are not None, or None if all are."""
    terms = (result for result in results if result is not None)
    first = next(terms, None)
    return None if first is None else sum_pairwise(chain([first], terms))


def is_dask(data: Any) -> bool:
    """Return whether `data` is a Dask collection, without importing Dask."""
    return hasattr(type(data), "__dask_graph__")


def raise_no_rows() -> NoReturn:
    raise NoRowsError(
        "There are no rows, or every weight is zero. Pass at least one row with a positive weight."
    )


def _read_vector(data: Any, label: str, X: Any, row_count: int) -> NumericArray:
    """Read y or the weights as a float64 vector that is aligned with the rows of X."""
    values, precision, low_order_part, _ = read_numeric(data, label)
    if values.ndim == 2:
        if values.shape[1] != 1:
            raise InputError(f"{label} has {values.shape[1]} columns. Pass one number per row.")
        if label == "y" and (sklearn_exceptions := sys.modules.get("sklearn.exceptions")):
            message = "A column-vector y was passed when a 1d array was expected; it is flattened."
            emit_warning(message, sklearn_exceptions.DataConversionWarning)
        values = values[:, 0]
    check_same_length(row_count, label, len(values))
    check_same_order(X, data, label)
    return NumericArray(np.ascontiguousarray(values, dtype=float), precision, low_order_part)
