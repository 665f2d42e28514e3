"""Validate lists, arrays and frames of real numbers, and convert them to NumPy."""

import sys
from collections.abc import Sequence, Sized
from numbers import Integral, Number
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from linreg.errors import InputError, InputTypeError, format_list

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Vector: TypeAlias = np.ndarray[Any, np.dtype[np.floating[Any]]]
Matrix: TypeAlias = np.ndarray[Any, np.dtype[np.floating[Any]]]
Names: TypeAlias = tuple[str, ...] | None

MAX_COLUMNS = 5_000  # a documented limit; the Gram matrix then takes 200 MB
EPSILON = 2.0**-52  # machine epsilon of float64
MAX_EXACT_INTEGER = 2**53  # float64 has a 53-bit significand
_EPSILON_BY_TYPECODE = {"d": EPSILON, "g": EPSILON, "O": EPSILON, "f": 2.0**-23, "e": 2.0**-10}
_FORMULA_HINT = "For categories, use a formula: linreg.fit('y ~ x + group', data)."


class NumericArray(NamedTuple):
    """An input array, with the information that a cast to float64 would lose."""

    values: Array
    precision: list[float]  # each column's machine epsilon, or 0 for integers
    low_order_part: Array | None = None  # exact value − float64 value, for integers above 2**53
    names: Names = None


def read_numeric(data: Any, label: str) -> NumericArray:
    """Validate `data` as 1-D or 2-D real numbers, avoiding a copy. `label` names it in errors."""
    if type(data) is np.ndarray:
        return _read_array(data, label)
    data_type = type(data)  # a frame instance would also expose its columns as attributes
    if hasattr(data_type, "toarray"):
        raise InputTypeError(f"{label} is sparse. Pass dense data: {label}.toarray().")
    _check_not_lazy(data, label)
    if is_frame(data):
        return _read_frame(data, label)
    if hasattr(data_type, "to_frame"):
        name = getattr(data, "name", None)
        names = (name,) if name and isinstance(name, str) else None
        return _read_series(data, label)._replace(names=names)
    if data_type is list and data and is_pandas(data[0]):  # a pandas Series per row
        return _read_frame(sys.modules["pandas"].DataFrame(data), label)
    if hasattr(data, "mask") and np.any(data.mask):
        location = format_location(np.argwhere(data.mask)[0])
        raise InputError(f"{label} is masked at {location}. Drop or impute the masked rows.")
    return _read_sequence(data, label)


def is_frame(data: Any) -> bool:
    """Return whether `data` is a data frame, without importing any frame library."""
    return hasattr(type(data), "columns")


def is_pandas(data: Any) -> bool:
    """Return whether `data` is a pandas frame or series, or Dask's frame, which imitates one."""
    return hasattr(type(data), "iloc")


def as_frame(frame: Any, label: str) -> Any:
    """Wrap a pandas, Polars or Arrow `frame` in narwhals."""
    import narwhals

    _check_not_lazy(frame, label)
    if type(frame).__name__ == "RecordBatch":  # narwhals supports only Arrow's Table
        frame = sys.modules["pyarrow"].table(frame)
    try:
        frame = narwhals.from_native(frame, eager_only=True)
    except narwhals.exceptions.DuplicateError:
        raise InputError(f"{label} has duplicate column names. Rename or drop one.") from None
    except TypeError:
        raise InputTypeError(
            f"{label} is a {type(frame).__name__}. Pass a pandas or Polars frame or an Arrow table."
        ) from None
    if frame.implementation.is_pyarrow():  # Arrow stores an unnamed pandas index as a column
        return frame.drop([name for name in frame.columns if name.startswith("__index_level_")])
    return frame


def is_numpy_backed(series: Any) -> bool:
    """Return whether `series` has a NumPy dtype other than object."""
    return isinstance(getattr(series, "dtype", None), np.dtype) and series.dtype.kind != "O"


def as_series(column: Any) -> Any:
    """Wrap a pandas, Polars or Arrow `column` in narwhals."""
    import narwhals

    library = type(column).__module__.split(".")[0]
    if library == "pandas" and not is_pandas(column):  # an Index or a Categorical
        column = sys.modules[library].Series(column)
    if library == "pyarrow":
        column = sys.modules[library].table({"": column})[0]
    try:
        return narwhals.from_native(column, series_only=True)
    except TypeError:
        raise InputTypeError(f"A {type(column).__name__} is not a column. Pass an array.") from None


def get_series_values(series: Any) -> Array:
    """Return a narwhals `series` as an array, with time-zone-aware values converted to UTC."""
    import narwhals

    is_too_wide = series.dtype in (narwhals.Int128, narwhals.UInt128)  # for any NumPy dtype
    has_integer_nulls = series.dtype.is_integer() and series.null_count()  # NumPy rounds to float
    if is_too_wide or (
        has_integer_nulls and exceeds_exact_integer_range(series.drop_nulls().to_numpy())
    ):
        return np.array(series.to_list(), dtype=object)
    if series.dtype == narwhals.Datetime and series.dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    values: Array = series.to_numpy()
    return values


def is_missing_value(cell: Any) -> bool:
    """Return whether `cell` is None, NaN, or pandas' NA or NaT."""
    pandas_na = getattr(sys.modules.get("pandas"), "NA", None)
    return cell is None or cell is pandas_na or (np.ndim(cell) == 0 and cell != cell)


def format_location(index: Sequence[int] | Array, names: Names = None) -> str:
    """Format a zero-based `index` as "row 5, column 1", using the column's name if known."""
    if len(index) < 2:
        return f"row {index[0]}"
    return f"row {index[0]}, column {repr(names[index[1]]) if names else index[1]}"


def check_same_columns(expected: Names, actual: Names) -> None:
    """Raise `InputError` if both name tuples are known and differ, even if only in order."""
    if expected is None or actual is None or expected == actual:
        return
    differences = []
    if missing := [repr(name) for name in expected if name not in actual]:
        differences.append(f"missing: {format_list(missing)}")
    if unexpected := [repr(name) for name in actual if name not in expected]:
        differences.append(f"unexpected: {format_list(unexpected)}")
    detail = "; ".join(differences) or f"they are in the order {format_list(map(repr, actual))}"
    raise InputError(
        f"The columns differ from those seen in fitting ({detail}). "
        f"Select them in this order: X[[{format_list(map(repr, expected))}]]."
    )


def check_same_length(row_count: int, label: str, actual_length: int) -> None:
    """Raise `InputError` unless the argument `label` has X's `row_count`."""
    if actual_length != row_count:
        raise InputError(
            f"X has {row_count} rows but {label} has {actual_length}. Pass one value per row of X."
        )


def check_same_order(X: Any, other: Any, label: str) -> None:
    """Raise `InputError` if pairing the rows by position contradicts their pandas indexes."""
    if (
        not (is_pandas(X) and is_pandas(other))
        or X.index.equals(other.index)
        or len(X) != len(other)
    ):
        return
    X_index, other_index = X.index.to_flat_index(), other.index.to_flat_index()
    if X_index.isin(other_index).all() and other_index.isin(X_index).all():
        raise InputError(
            f"X and {label} have the same row labels in different orders. To align rows by label, "
            f"pass {label}.loc[X.index]; to align them by position, {label}.to_numpy()."
        )
    if not has_default_index(X) and not has_default_index(other):
        raise InputError(
            f"X and {label} have different row labels. Take both from one frame, after dropping "
            "or sorting its rows (Dask's from_pandas sorts them). If they are already in the same "
            f"order, pass {label}.to_numpy()."
        )


def has_default_index(data: Any) -> bool:
    """Return whether the labels of the pandas `data` are only its row positions."""
    index = data.index
    return type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)


def check_column_count(column_count: int, label: str = "X") -> None:
    """Raise `InputError` if `column_count` exceeds `MAX_COLUMNS`."""
    if column_count > MAX_COLUMNS:
        raise InputError(
            f"{label} has {column_count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Each row should be one observation: transpose it, or keep fewer columns."
        )


def _check_not_lazy(data: Any, label: str) -> None:
    for method in ("collect", "compute"):
        if hasattr(type(data), method):
            raise InputTypeError(f"{label} is lazy but must be in memory. Pass {label}.{method}().")


def _read_sequence(data: Any, label: str) -> NumericArray:
    is_list = isinstance(data, list | tuple)
    if is_list and data and isinstance(first := data[0], list | tuple | np.ndarray | range):
        check_column_count(first.size if isinstance(first, np.ndarray) else len(first), label)
    try:
        values = np.asarray(data)
    except ValueError:
        lengths = [len(row) if isinstance(row, Sized) else None for row in data]
        row = next((row for row, length in enumerate(lengths) if length != lengths[0]), None)
        detail = "a cell holds a list" if row is None else f"row {row} and row 0 differ in length"
        raise InputError(f"{label} is ragged: {detail}. Pass one number per column.") from None
    # One string or float makes NumPy coerce the whole list, hiding the string or rounding integers.
    may_be_rounded = is_list and values.dtype == float and exceeds_exact_integer_range(values)
    if may_be_rounded or (is_list and values.dtype.kind in "US"):
        values = np.array(data, dtype=object)
    return _read_array(values, label)


def _read_frame(frame: Any, label: str) -> NumericArray:
    # A frame of one float dtype bypasses narwhals, whose overhead dominates a one-row prediction.
    dtype_names = {str(dtype).lower() for dtype in set(getattr(frame, "dtypes", ()))}
    has_one_float_dtype = dtype_names in ({"float64"}, {"float32"})
    keys = list(frame.columns) if has_one_float_dtype else []
    if not has_one_float_dtype or len(set(keys)) < len(keys):
        keys = as_frame(frame, label).columns
    check_column_count(len(keys), label)
    if not keys:
        return NumericArray(np.empty((len(frame), 0)), [])
    # As in scikit-learn, integer column labels are not feature names.
    names = None if all(isinstance(key, Integral) for key in keys) else tuple(map(str, keys))
    if has_one_float_dtype:
        values = frame.to_numpy()  # a view if the frame is one contiguous block
        if values.dtype != object:
            return _read_array(values, label)._replace(names=names)
    columns = [_read_series(frame[key], f"Column {key!r} of {label}") for key in keys]
    values = np.array([column.values for column in columns], dtype=float).T
    low_order_part = None
    for index, column in enumerate(columns):
        if column.low_order_part is not None:
            low_order_part = np.zeros_like(values) if low_order_part is None else low_order_part
            low_order_part[:, index] = column.low_order_part
    return NumericArray(values, [column.precision[0] for column in columns], low_order_part, names)


def _read_series(native_series: Any, label: str) -> NumericArray:
    if is_numpy_backed(native_series):
        return _read_array(native_series.to_numpy(), label)
    series = as_series(native_series)
    if series.dtype.base_type().__name__ in ("Categorical", "Enum"):
        raise InputTypeError(f"{label} holds categories. {_FORMULA_HINT}")
    return _read_array(get_series_values(series), label)


def _read_array(values: Array, label: str) -> NumericArray:
    if values.ndim not in (1, 2):
        detail = f"has {values.ndim} dimensions" if values.ndim else f"is {values.item()!r:.60}"
        is_formula_input = (
            label == "X" and not values.ndim and isinstance(values.item(), str | dict)
        )
        hint = " A formula, a dict or a path goes to linreg.fit." if is_formula_input else ""
        raise InputError(f"{label} {detail}. Pass a 1-D or 2-D array or list of numbers.{hint}")
    column_count = values.shape[1] if values.ndim == 2 else 1
    check_column_count(column_count, label)
    kind = values.dtype.kind
    precision = [_EPSILON_BY_TYPECODE.get(values.dtype.char, 0.0)] * column_count
    if kind in "iu" and values.itemsize == 8 and exceeds_exact_integer_range(values):
        rounded = values.astype(float)
        high_bits, low_bits = values >> 11 << 11, values & 2047  # 53 and 11 bits: both are exact
        return NumericArray(rounded, precision, (high_bits - rounded) + low_bits)
    if kind in "fiub":
        return NumericArray(values if values.itemsize <= 8 else values.astype(float), precision)
    if kind == "c":
        raise InputTypeError(
            f"Complex data not supported: {label} is complex. "
            "Use the real and imaginary parts as separate columns."
        )
    if kind in "Mm":
        raise InputTypeError(f"{label} holds dates or durations. Convert them to numbers of days.")
    return _read_objects(values.astype(object), label, precision)


def _read_objects(cells: Array, label: str, precision: list[float]) -> NumericArray:
    values, low_order_part = np.empty(cells.shape), np.zeros(cells.shape)
    cell: Any
    for index, cell in np.ndenumerate(cells):
        if not isinstance(cell, Number) and is_missing_value(cell):
            cell = np.nan
        if not isinstance(cell, Number | np.bool_) or isinstance(cell, complex):
            type_name = "text" if isinstance(cell, str | bytes) else f"a {type(cell).__name__}"
            raise InputTypeError(  # check_estimator matches "argument must be .* string.* number"
                f"{label} holds {type_name}, {cell!r:.60}, at {format_location(index)}. Each cell "
                "of this argument must be neither a string nor another object but a real number: "
                f"convert it. {_FORMULA_HINT}"
            )
        try:
            values[index] = cell  # type: ignore[assignment]
        except OverflowError:
            values[index] = np.inf
        else:
            if isinstance(cell, Integral):
                low_order_part[index] = int(cell) - int(values[index])
    return NumericArray(values, precision, low_order_part if low_order_part.any() else None)


def exceeds_exact_integer_range(values: Array) -> bool:
    """Return whether float64 may round an integer as large as one of `values`."""
    if values.dtype == np.int64 and values.view(np.uint64).max(initial=0) < MAX_EXACT_INTEGER:
        return False  # one pass suffices for non-negative integers
    return values.size > 0 and max(-float(values.min()), float(values.max())) >= MAX_EXACT_INTEGER
