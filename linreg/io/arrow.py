"""Arrow array utilities. Arrow's own NumPy conversions import pandas, which is slow to load."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linreg.inputs.arrays import Array

ArrowArray: TypeAlias = Any  # pyarrow has no type annotations


def to_numpy(array: ArrowArray) -> Array:
    """Convert a numeric or Boolean array that has no nulls."""
    if array.type == pa.bool_():
        return np.from_dlpack(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array)


def from_numpy(values: Array) -> ArrowArray:
    """Convert a numeric array, with a null for each NaN."""
    validity = pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little"))
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_strings(strings: Sequence[str]) -> ArrowArray:
    encoded = [string.encode() for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(strings), buffers)


def cast_to_strings(array: ArrowArray) -> ArrowArray:
    """Convert an array of any type to strings, with "" for a null."""
    if pa.types.is_duration(array.type):  # Arrow's cast would give a tick count
        ticks_per_day = np.timedelta64(1, "D") / np.timedelta64(1, array.type.unit)
        ticks = array.cast(pa.int64()).to_pylist()
        return from_strings(["" if n is None else format_days(n / ticks_per_day) for n in ticks])
    if getattr(array.type, "extension_name", "").startswith("pandas."):  # a Period or an Interval
        return from_strings(array.to_pandas().astype("string").fillna("").tolist())
    try:
        strings = array.cast(pa.string())
    except pa.ArrowException:  # lists, structs and bytes
        return from_strings(["" if cell is None else str(cell) for cell in array.to_pylist()])
    return pc.coalesce(strings, from_strings([""])[0]) if strings.null_count else strings


def cast_from_strings(strings: ArrowArray, arrow_type: Any) -> ArrowArray:
    """Parse `strings` as `arrow_type`, with a null for ""."""
    if not to_numpy(lengths := pc.binary_length(strings)).all():
        strings = pc.if_else(lengths.cast(pa.bool_()), strings, pa.nulls(len(strings), pa.string()))
    return strings.cast(arrow_type)


def format_days(days: float) -> str:
    """Format a duration so that it parses back to the same number."""
    return f"{np.format_float_positional(days, trim='-')} days"


def filter_array(array: ArrowArray, mask: Array) -> ArrowArray:
    return array if mask.all() else array.take(from_numpy(np.flatnonzero(mask)))


def get_bytes(strings: ArrowArray) -> Array:
    """Return the concatenated UTF-8 bytes, which are faster to search than each string."""
    _, offsets, data = strings.buffers()
    start, end = np.frombuffer(offsets, np.int32)[[strings.offset, strings.offset + len(strings)]]
    return np.frombuffer(data or b"", np.uint8)[start:end]


def is_numeric_text(strings: ArrowArray) -> bool:
    """Return whether `strings` contains only digits and the characters `,-./`."""
    data = get_bytes(strings)
    return not len(data) or bool(ord(",") <= data.min() and data.max() <= ord("9"))


def contains_any_byte(strings: ArrowArray, characters: bytes) -> bool:
    data = get_bytes(strings).tobytes()
    return any(character in data for character in characters)


def match_regex(strings: ArrowArray, pattern: str) -> Array:
    """Return a mask of the strings that contain a match of the RE2 `pattern`."""
    return to_numpy(pc.match_substring_regex(strings, pattern))
