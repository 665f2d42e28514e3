"""First-pass parsing of one column of one chunk, before the column's type is known."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linreg.errors import InputError
from linreg.inputs.arrays import Array, exceeds_exact_integer_range
from linreg.inputs.columns import CategoricalArray, format_level
from linreg.inputs.dates import to_datetime64
from linreg.inputs.frames import convert_column
from linreg.io import arrow
from linreg.io.arrow import ArrowArray, filter_array, match_regex, to_numpy

SAMPLE_CELLS = 500
DATE_UNIT = "date"  # the unit of values that are Unix timestamps, in seconds
LITERAL_PATTERN = {decimal: rf"^[-+]?\d*[{decimal}]?\d+([eE][-+]?\d+)?$" for decimal in ".,"}
LITERAL_PATTERN[""] = r"^[-+]?\d+$"
UNAMBIGUOUS_DECIMAL_PATTERN = {  # matches 1,5 and 0,125, but not 1,250
    decimal: rf"^\s*[-+]?((0?|\d{{4,}})[{decimal}]\d+|\d+[{decimal}](\d\d?|\d{{4,}}))([eE].*)?\s*$"
    for decimal in ".,"
}


@dataclass
class ParsedColumn:
    """A column split into the numbers that Arrow parsed and the other cells, dictionary-encoded."""

    is_value: Array  # a mask of the rows that are in `values`
    values: Array
    texts: list[str]  # the distinct cells of the other rows
    text_indices: Array  # each other row's index in `texts`
    decimal: str = ""  # the decimal separator of `values`, if they had one
    unit: str = ""  # the unit of `values`, if the file declares one
    categories: CategoricalArray | None = None  # the whole column, if its type is categorical
    error: str = ""  # why `values` are inexact, which matters only if a model uses them

    @staticmethod
    def from_values(
        array: ArrowArray, is_value: Array, values: Array, decimal: str = "", unit: str = ""
    ) -> "ParsedColumn":
        """Combine parsed `values` with the cells of `array` where `is_value` is false."""
        encoded = arrow.cast_to_strings(filter_array(array, ~is_value)).dictionary_encode()
        texts = [text.strip() for text in encoded.dictionary.to_pylist()]
        return ParsedColumn(is_value, values, texts, to_numpy(encoded.indices), decimal, unit)

    def merge_rows(self, values: Array, text_values: Sequence[float] | Array) -> Array:
        """Return one entry per row, given replacements for `self.values` and `self.texts`."""
        if not self.texts:
            return values
        merged = np.empty(len(self.is_value), values.dtype if len(values) else float)
        merged[self.is_value] = values
        merged[~self.is_value] = np.array(text_values)[self.text_indices]
        return merged

    def factorize_as_text(self) -> tuple[list[str], Array]:
        """Return all distinct cells as text, and each row's index in that list."""
        distinct, indices = np.unique(self.values, return_inverse=True)
        if self.unit == DATE_UNIT:
            texts = np.datetime_as_string(to_datetime64(distinct), unit="auto").tolist()
        else:
            texts = [format_level(value).replace(".", self.decimal or ".") for value in distinct]
        indices = self.merge_rows(indices + len(self.texts), range(len(self.texts)))
        return self.texts + texts, indices.astype(np.int32)


def parse_column(array: ArrowArray, decimals: str | None, name: str = "") -> ParsedColumn:
    """Parse `array` with one of the separators in `decimals`, or keep it as text if None."""
    if array.type != pa.string():
        try:
            return _parse_typed_array(array, name, is_categorical=decimals is None)
        except InputError as error:  # lists, structs and bytes fall through, to be read as text
            if decimals and pa.types.is_integer(array.type):
                rounded = parse_column(array.cast(pa.float64(), safe=False), decimals)
                return replace(rounded, error=str(error))
    if decimals is None:
        return ParsedColumn.from_values(array, np.zeros(len(array), bool), np.empty(0))
    return _parse_strings(arrow.cast_to_strings(array), decimals, name)


def _parse_typed_array(array: ArrowArray, name: str, is_categorical: bool) -> ParsedColumn:
    """Convert `array` as a frame's column is converted."""
    values, is_value = convert_column(array, f"Column {name!r}"), np.ones(len(array), bool)
    if is_categorical or isinstance(values, CategoricalArray):
        categories = CategoricalArray.from_values(values)
        texts = ["", *categories.labels]
        indices = categories.codes.astype(np.int32) + 1
        return ParsedColumn(~is_value, np.empty(0), texts, indices, categories=categories)
    unit = "days" if pa.types.is_duration(array.type) else ""
    if values.dtype.kind == "M":
        values, unit = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s"), DATE_UNIT
    elif values.dtype.kind != "f" and not exceeds_exact_integer_range(values):
        values = values.astype(float)
    return ParsedColumn(is_value, values, [], np.empty(0, int), unit=unit)


def _parse_strings(strings: ArrowArray, decimals: str, name: str) -> ParsedColumn:
    if not arrow.contains_any_byte(strings, b"0123456789"):
        return parse_column(strings, decimals=None)
    sample = strings[:SAMPLE_CELLS]
    evident = (x for x in decimals if match_regex(sample, UNAMBIGUOUS_DECIMAL_PATTERN[x]).any())
    decimal = next(evident, "")
    with suppress(pa.ArrowInvalid):  # fast path: one cast for a homogeneous column
        is_base_10 = decimal == "." or arrow.is_numeric_text(strings)  # Arrow parses 0x10 as 16
        is_literal = match_regex(sample, f"^$|{LITERAL_PATTERN[decimal]}").all()
        if decimal != "," and is_base_10 and is_literal:
            numbers = arrow.cast_from_strings(strings, pa.float64() if decimal else pa.int64())
            return replace(parse_column(numbers, decimals, name), decimal=decimal)
        if match_regex(sample, r"^$|^[12]\d{3}-\d\d-\d\d").all():
            return parse_column(arrow.cast_from_strings(strings, pa.timestamp("us")), decimals)
    strings = pc.ascii_trim_whitespace(strings)
    is_value = match_regex(strings, LITERAL_PATTERN[decimal])
    literals = pc.replace_substring(filter_array(strings, is_value), ",", ".")
    parsed = ParsedColumn.from_values(strings, is_value, to_numpy(literals.cast("double")), decimal)
    if not decimal and exceeds_exact_integer_range(parsed.values):
        with suppress(pa.ArrowInvalid):  # the same test of rounding as for a typed column
            integers = pc.if_else(is_value, strings, None).cast(pa.int64())
            parsed.error = parse_column(integers, decimals, name).error
    return parsed
