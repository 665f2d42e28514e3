"""The train-test split, and standardization by the training rows' statistics."""

import math
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from linreg.errors import InputError, ParameterError
from linreg.estimators.parameters import require_number
from linreg.foreign_names import explain_foreign_keywords
from linreg.inputs.arrays import (
    Array,
    Matrix,
    Names,
    Vector,
    check_same_columns,
    check_same_length,
    check_same_order,
)
from linreg.inputs.row_block import RowBlock, is_dask
from linreg.least_squares.summary import Summary


def split_indices(
    row_count: int, test_size: float = 0.2, random_state: int | None = 42
) -> tuple[Array, Array]:
    """Return the train and test indices that scikit-learn picks from `row_count` rows."""
    require_number("random_state", random_state, whole=True, zero=True, words=(None,))
    is_count = isinstance(test_size, Integral)
    if not (is_count or (isinstance(test_size, Real) and 0 < test_size < 1)):
        raise ParameterError(
            f"test_size must be a fraction between 0 and 1, or a number of rows, not {test_size!r}."
        )
    test_count = int(test_size) if is_count else math.ceil(test_size * row_count)
    if not 0 < test_count < row_count:
        raise InputError(
            f"test_size={test_size} of {row_count} rows leaves the training or the test set empty. "
            "Change test_size, or add rows."
        )
    order = np.random.RandomState(random_state).permutation(row_count)
    return order[test_count:], order[:test_count]


@explain_foreign_keywords
def train_test_split(
    X: Any, y: Any = None, test_size: float = 0.2, random_state: int | None = 42
) -> tuple[Any, ...]:
    """Return X_train, X_test, y_train, y_test; or, without `y`, the two parts of X.

    Lists stay lists, frames stay frames, and a dict of columns stays a dict.

    Args:
        X: The rows, or a whole table for a formula.
        y: Their targets, if X does not contain them.
        test_size: The fraction of the rows to hold out, or their number.
        random_state: The seed of the shuffle.

    Raises:
        InputError: If the data is not in memory, X and y differ in length or index, or either set
            would be empty.
        ParameterError: If `test_size` or `random_state` is invalid.
    """
    if is_dask(X) or is_dask(y):
        raise InputError("X and y must be in memory. Split a Dask frame with random_split.")
    if isinstance(y, Real):
        raise InputError(f"y is the number {y}. To set the test set's size, pass test_size={y}.")
    columns = {repr(name): X[name] for name in X} if isinstance(X, Mapping) else {"X": X}
    if y is not None:
        columns["y"] = y
    if not columns or not all(_is_sequence(column) for column in columns.values()):
        raise InputError("Pass X and y as lists, arrays or frames, with one entry for each row.")
    first = next(iter(columns.values()))
    for name, column in columns.items():
        check_same_length(len(first), name, len(column))
        check_same_order(first, column, name)
    train, test = split_indices(len(first), test_size, random_state)
    inputs = [X] if y is None else [X, y]
    return tuple(_take_rows(data, indices) for data in inputs for indices in (train, test))


def _is_sequence(data: Any) -> bool:
    return isinstance(data, Sized) and not isinstance(data, str | Mapping)


def _take_rows(data: Any, indices: Array) -> Any:
    if isinstance(data, Mapping):
        return {name: _take_rows(column, indices) for name, column in data.items()}
    if isinstance(data, list | tuple | range):
        return [data[index] for index in indices]
    if hasattr(type(data), "take") and not isinstance(data, np.ndarray):  # pandas and Arrow
        return data.take(indices)
    return data[indices]


@dataclass(frozen=True, eq=False)
class Standardizer:
    """The transform z = (x − mean) / scale, which solvers apply to their input internally.

    Attributes:
        mean: The mean of each training column.
        scale: Its population standard deviation, or 1 if it is constant.
    """

    mean: Vector
    scale: Vector
    names: Names = None

    @staticmethod
    def of(X: Any) -> "Standardizer":
        """Estimate the means and standard deviations from the training rows `X`.

        Raises:
            InputError: If `X` has no rows, or is not finite real numbers.
        """
        summary = Summary.of(X, np.arange(len(RowBlock.from_data(X))))
        std = summary.spread[:-1]
        return Standardizer(summary.mean[:-1], np.where(std, std, 1.0), summary.names)

    def transform(self, X: Any) -> Matrix:
        """Return `X` standardized by the training rows' statistics.

        Raises:
            InputError: If `X` is not finite real numbers, or lacks the training columns.
        """
        rows = RowBlock.from_data(X)
        check_same_columns(self.names, rows.names)
        actual, expected = rows.X.shape[1], len(self.mean)
        if actual != expected:
            raise InputError(f"X has {actual} columns. Pass the {expected} training columns.")
        rows.check_finite()
        return rows.get_shifted_features(self.mean) / self.scale
