"""Column sources for a dict, a frame, a Dask frame or a file path."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import accumulate, compress
from numbers import Integral, Number
from typing import Any, TypeVar

import numpy as np

from linreg.errors import InputError, InputTypeError
from linreg.inputs.arrays import (
    MAX_COLUMNS,
    MAX_EXACT_INTEGER,
    as_frame,
    as_series,
    check_same_order,
    get_series_values,
    is_frame,
    is_missing_value,
    is_numpy_backed,
    is_pandas,
)
from linreg.inputs.columns import (
    CategoricalArray,
    ColumnBatch,
    ColumnSource,
    ColumnSpec,
    ColumnValues,
    format_level,
)
from linreg.inputs.missing_values import mask_missing_codes
from linreg.inputs.number_parsing import parse_number
from linreg.inputs.row_block import is_dask

T = TypeVar("T")

_NUMERIC_DATE_PATTERN = re.compile(r"[0-9]+[-/.][0-9]+[-/.][0-9]{2}")
# Heuristic: a text column is unparsed data if more labels than both limits are numbers or dates.
_MAX_NUMERIC_LABEL_COUNT = 10
_MAX_NUMERIC_LABEL_FRACTION = 0.8
_MAX_RELATIVE_ROUNDING = 1e-6  # of a large integer, relative to the gap between the nearest values


def has_named_columns(data: Any) -> bool:
    """Return whether `make_column_source` accepts `data`."""
    is_table = is_frame(data) or _is_dataset(data)
    return is_table or isinstance(data, ColumnSource | Mapping | str | os.PathLike)


def _is_dataset(data: Any) -> bool:
    """Return whether `data` has the fields of a `linreg.datasets.Dataset`."""
    return {"X", "y", "names", "target"} <= set(getattr(data, "__dict__", ()))


def make_column_source(data: Any) -> ColumnSource:
    """Wrap a dict, frame, `Dataset` or file path as a `ColumnSource`."""
    if not has_named_columns(data):
        raise InputTypeError(
            f"data must have named columns, but its type is {type(data).__name__}. Pass a "
            "frame, a dict of columns or a file path."
        )
    if isinstance(data, ColumnSource):
        return data
    if isinstance(data, str | os.PathLike):
        from linreg.io.file_columns import open_file  # imports Arrow, which the browser lacks

        return open_file(data)
    if _is_dataset(data):
        data = dict(zip(data.names, data.X.T, strict=True)) | {data.target: data.y}
    return DaskColumns(data) if is_dask(data) else InMemoryColumns(data)


class InMemoryColumns(ColumnSource):
    """A dict of columns or a frame, as one batch. Only the selected columns are converted."""

    def __init__(self, data: Any, first_row: int = 0) -> None:
        self.data, self.first_row = data, first_row
        keys = data if isinstance(data, Mapping) else as_frame(data, "data").columns
        self._keys_by_name = {str(key): key for key in keys}
        self._added_columns: dict[str, Any] = {}
        self.names = list(self._keys_by_name)

    def add_column(self, name: str, values: Any) -> None:
        """Add or override the column `name`, without modifying `data`."""
        check_same_order(self.data, values, name)
        self._added_columns[name] = values
        self.names = list(self._keys_by_name | self._added_columns)

    def _get_column(self, name: str) -> Any:
        if name in self._added_columns:
            return self._added_columns[name]
        return self.data[self._keys_by_name[self.resolve_name(name)]]

    def select(self, columns: Sequence[ColumnSpec]) -> Sequence[ColumnSpec]:
        """Convert `columns` and check that their rows are aligned."""
        native = {column.name: self._get_column(column.name) for column in columns}
        converted = {name: convert_column(native[name], f"Column {name!r}") for name in native}
        first_name = next(iter(converted), "")
        row_count = len(converted.get(first_name, ()))
        first_series = next((x for x in native.values() if is_pandas(x)), None)
        for name, values in converted.items():
            check_same_order(first_series, native[name], name)
            if len(values) != row_count:
                raise InputError(
                    f"Column {first_name!r} has {row_count} rows but {name!r} has {len(values)}. "
                    "Give every column one value for each row."
                )
        converted = {column.name: apply_spec(column, converted[column.name]) for column in columns}
        self.batch = ColumnBatch(converted, np.arange(self.first_row, self.first_row + row_count))
        return columns

    def iter_batches(self) -> Iterator[ColumnBatch]:
        yield self.batch


class DaskColumns(ColumnSource):
    """A Dask frame. Each partition is converted and mapped on the worker that holds it."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.names = [str(name) for name in frame.columns]

    def select(self, columns: Sequence[ColumnSpec]) -> Sequence[ColumnSpec]:
        """Project the frame onto `columns`, and compute each partition's first row."""
        keys_by_name = dict(zip(self.names, self.frame.columns, strict=True))
        frame = self.frame[[keys_by_name[self.resolve_name(column.name)] for column in columns]]
        first_rows = accumulate(frame.map_partitions(len).compute(), initial=0)
        self._partitions = list(zip(frame.to_delayed(), first_rows, strict=False))
        self._columns = columns
        return columns

    def map_reduce(self, mapper: Callable[[ColumnBatch], T | None]) -> T:
        from linreg.inputs.dask_source import map_reduce_tree

        columns = self._columns  # a closure over `self` would serialize the frame with each task

        def map_partition(mapper: Callable[[ColumnBatch], T | None], *partition: Any) -> T | None:
            source = InMemoryColumns(*partition)
            source.select(columns)
            return mapper(source.batch)

        return map_reduce_tree(map_partition, mapper, self._partitions)


def convert_column(column: Any, label: str) -> ColumnValues:
    """Convert a list, array or series to numbers, dates or categories, according to its dtype."""
    if is_frame(column):
        raise InputError(f"{label} is a table, not a list of values. Pass one of its columns.")
    if type(column).__module__ == "pyarrow.lib":
        from linreg.inputs.arrow_columns import convert_arrow_column

        if isinstance(column := convert_arrow_column(column), CategoricalArray):
            return column
    if is_pandas(column) and column.dtype.name.startswith("period"):
        column = column.dt.start_time
    if is_pandas(column) and column.dtype.name in ("str", "string", "category"):
        return _factorize_pandas_series(column)
    if hasattr(type(column), "to_numpy") and not is_numpy_backed(column):
        series = as_series(column)
        if series.dtype.base_type().__name__ in ("String", "Categorical", "Enum"):
            return _factorize_series(series)
        column = get_series_values(series)
    if np.ma.is_masked(column):
        column = column.tolist()  # masked elements become None
    is_list = isinstance(column, list | tuple)  # np.asarray would turn NaN among strings into "nan"
    values = np.fromiter(column, object) if is_list else np.asarray(column)
    if values.ndim != 1:
        raise InputError(f"{label} is not a list of values. Pass one value per row, as in [5].")
    if values.dtype.kind == "b":
        return CategoricalArray(values.astype(np.int8), ["False", "True"])
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "D")
    return values if values.dtype.kind in "fiuM" else _convert_objects(values.tolist(), label)


def _factorize_pandas_series(series: Any) -> CategoricalArray:
    array, is_ordered = series.array, series.dtype.name == "category"
    codes, labels = (array.codes, array.categories) if is_ordered else array.factorize()
    return CategoricalArray(codes, list(map(format_level, labels.tolist())), is_ordered)


def _factorize_series(series: Any) -> CategoricalArray:
    """Dictionary-encode a narwhals series through its native library: narwhals exposes no codes."""
    import narwhals

    native = series.to_native()
    if series.implementation.is_pandas_like():
        return _factorize_pandas_series(native)
    is_ordered = series.dtype == narwhals.Enum
    labels = series.dtype.categories if is_ordered else series.unique().drop_nulls().to_list()
    codes = series.cast(narwhals.Enum(labels)).to_native().to_physical().cast(int).fill_null(-1)
    return CategoricalArray(codes.to_numpy(), labels, is_ordered)


def _convert_objects(cells: list[Any], label: str) -> ColumnValues:
    """Convert `cells`, which must be all numbers, all strings or booleans, or all dates."""
    if set(map(type, cells)) <= {int, float}:
        numbers = np.array(cells)
        if numbers.dtype.kind in "iu" or not (abs(numbers) >= MAX_EXACT_INTEGER).any():
            return numbers
    try:
        code_by_cell = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        raise InputTypeError(f"{label} holds lists. Pass one value per row.") from None
    is_present = np.array([not is_missing_value(cell) for cell in code_by_cell])
    distinct = list(compress(code_by_cell, is_present))
    codes = np.fromiter(map(code_by_cell.__getitem__, cells), np.intp, len(cells))
    codes = np.where(is_present, is_present.cumsum() - 1, -1)[codes]  # index in `distinct`, or −1
    if all(isinstance(cell, str | bool | np.bool_) for cell in distinct):
        return CategoricalArray(codes, list(map(str, distinct)))
    if all(type(cell).__name__ == "Period" for cell in distinct):
        distinct = [cell.start_time for cell in distinct]
    if all(isinstance(cell, date | np.datetime64) for cell in distinct):
        return np.array([*map(_to_naive_utc, distinct), None], dtype="datetime64[us]")[codes]
    if all(isinstance(cell, timedelta) for cell in distinct):
        distinct = [cell / timedelta(days=1) for cell in distinct]
    for cell in distinct:
        if not isinstance(cell, Number) or isinstance(cell, complex):
            raise InputTypeError(
                f"{label} holds {cell!r:.60} at row {cells.index(cell)}. A column must be all "
                "numbers, all text or all dates, with None for a missing value. Convert it."
            )
    try:
        numbers = np.array([*distinct, np.nan], dtype=float)
    except OverflowError:
        raise InputError(f"{label} holds a number too large for float64. Rescale it.") from None
    large = [
        int(x) for x in distinct if isinstance(x, Integral) and abs(int(x)) > MAX_EXACT_INTEGER
    ]
    rounding_error = max((abs(x - int(float(x))) for x in large), default=0)
    min_spacing = np.diff(np.sort(np.array(large, dtype=float))).min(initial=np.inf)
    if rounding_error > _MAX_RELATIVE_ROUNDING * min_spacing:
        raise InputError(
            f"{label} holds integers that float64 would round, and missing values or others that "
            "int64 cannot hold. Drop the incomplete rows, or subtract a constant from the column."
        )
    return numbers.take(codes)


def _to_naive_utc(value: date) -> date:
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).replace(tzinfo=None)
    return value


def apply_spec(column: ColumnSpec, values: ColumnValues) -> ColumnValues:
    """Apply `column`'s missing-value codes, unit and kind. Reject numbers or dates in text."""
    values = mask_missing_codes(column, values)
    if column.kind == "number" and column.parse_options.get("unit"):
        return _apply_unit(column, values)
    if column.kind is None and isinstance(values, CategoricalArray) and not values.ordered:
        labels = values.labels[:MAX_COLUMNS]  # more than these are refused in any case
        numeric_labels = list(filter(_is_number_or_date, labels))
        limit = max(_MAX_NUMERIC_LABEL_COUNT, _MAX_NUMERIC_LABEL_FRACTION * len(labels))
        if len(numeric_labels) > limit:
            raise InputTypeError(
                f"Column {column.name!r} holds numbers or dates as text, such as "
                f"{numeric_labels[0]!r}. Convert it, or write C({column.name}) for categories."
            )
    return CategoricalArray.from_values(values) if column.kind == "category" else values


def _apply_unit(column: ColumnSpec, values: ColumnValues) -> ColumnValues:
    """Parse text in the unit of `column`'s file. Reject percentages that may be fractions."""
    unit, decimal = column.parse_options["unit"], column.parse_options.get("decimal")

    def parse_label(label: str) -> float:
        number = parse_number(label.strip())
        return number.get_value(decimal) if number and number.unit == unit else np.nan

    if isinstance(values, CategoricalArray):
        return column.parse_labels(values, parse_label, f"numbers in {unit}")
    largest = np.fmax.reduce(abs(column.to_numbers(values)), initial=0)
    # As fractions, larger values would be over ten times the largest that was fitted.
    if unit == "%" and 0 < largest <= max(abs(column.minimum or 0), abs(column.maximum or 0)) / 10:
        raise InputError(
            f"Column {column.name!r} was fitted in %, so {largest:g} may be {largest:g}% or "
            f"{100 * largest:g}%. Pass text such as '10%', or the file."
        )
    return values


def _is_number_or_date(label: str) -> bool:
    number = parse_number(label.strip())
    return not number.unit if number else bool(_NUMERIC_DATE_PATTERN.match(label.strip()))
