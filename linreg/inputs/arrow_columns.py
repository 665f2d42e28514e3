"""Convert Arrow arrays through their buffers, since Arrow's `to_numpy` imports pandas."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from linreg.inputs.arrays import Array, exceeds_exact_integer_range
from linreg.inputs.columns import CategoricalArray, format_level, mask_rows


def convert_arrow_column(column: Any) -> Any:
    """Return `column` as categories, an array, or else a list or series for further conversion."""
    if getattr(column.type, "extension_name", "").startswith("pandas."):
        return column.to_pandas()
    if column.type in (pa.string(), pa.large_string(), pa.string_view()):
        return _convert_dictionary(column.cast(pa.large_string()).dictionary_encode(), False)
    if types.is_dictionary(column.type):
        # Polars' Categorical has unsigned indices and an arbitrary order; pandas' has neither.
        is_ordered = column.type.ordered or types.is_signed_integer(column.type.index_type)
        return _convert_dictionary(column, is_ordered)
    array = _combine_chunks(column)
    if types.is_boolean(array.type):
        codes = _read_buffer(array.cast(pa.int8()), "i1")
        return mask_rows(CategoricalArray(codes, ["False", "True"]), _find_nulls(array))
    if types.is_decimal(array.type):  # through text, since a direct cast is not correctly rounded
        array = array.cast(pa.string()).cast(pa.float64())
    if types.is_date(array.type):
        array = array.cast(pa.timestamp("s"), safe=False)
    dtype = _get_numpy_dtype(array.type)
    if dtype is None:
        return array.to_pylist()
    values = _read_buffer(array, dtype)
    if not array.null_count:
        return values
    if values.dtype.kind in "iu" and exceeds_exact_integer_range(values):
        return array.to_pylist()
    return mask_rows(values, _find_nulls(array))


def _convert_dictionary(column: Any, is_ordered: bool) -> CategoricalArray:
    array = _combine_chunks(column)
    labels = array.dictionary.to_pylist()
    codes = _read_buffer(array.indices.cast(pa.int32()), "i4")
    categories = CategoricalArray(codes, list(map(format_level, labels)), is_ordered)
    if not array.null_count and None not in labels:
        return categories
    is_null_label = np.isin(codes, [code for code, label in enumerate(labels) if label is None])
    return CategoricalArray.from_values(mask_rows(categories, _find_nulls(array) | is_null_label))


def _get_numpy_dtype(arrow_type: Any) -> str | None:
    if types.is_timestamp(arrow_type):  # stored in UTC
        return f"datetime64[{arrow_type.unit}]"
    if types.is_duration(arrow_type):
        return f"timedelta64[{arrow_type.unit}]"
    if types.is_floating(arrow_type):
        return f"float{arrow_type.bit_width}"
    return str(arrow_type) if types.is_integer(arrow_type) else None


def _combine_chunks(column: Any) -> Any:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _read_buffer(array: Any, dtype: str) -> Array:
    """Return a view of the fixed-width values of `array`, which are arbitrary where it is null."""
    end = array.offset + len(array)
    return np.frombuffer(array.buffers()[1] or b"", dtype, end)[array.offset :]


def _find_nulls(array: Any) -> Array:
    return _read_buffer(array.is_null().cast(pa.int8()), "?")
