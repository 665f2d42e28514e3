"""User-declared missing-value codes, such as -999, applied alike to files and frames."""

from collections.abc import Iterable, Sequence
from math import isnan

import numpy as np

from linreg.inputs.arrays import Array
from linreg.inputs.columns import (
    CategoricalArray,
    ColumnSpec,
    ColumnValues,
    mask_rows,
    normalize_text,
)
from linreg.inputs.dates import parse_date
from linreg.inputs.number_parsing import parse_number


class MissingValueCodes:
    """The strings that denote a missing value, matched as text, numbers or dates."""

    def __init__(self, codes: Sequence[str]) -> None:
        self.codes = codes
        self._normalized_codes = set(map(normalize_text, codes))

    def matches(self, text: str) -> bool:
        """Return whether `text` is a code, ignoring case and whitespace."""
        return bool(self.codes) and normalize_text(text) in self._normalized_codes

    def mask_numbers(self, values: Array, decimal_separator: str | None) -> Array:
        """Return `values` with NaN for each code. "-99.9" and "-99,9" are the same code."""
        if not self.codes:
            return values
        sentinels = []
        for number in filter(None, map(parse_number, self.codes)):
            value = number.get_value(decimal_separator)
            if isnan(value):  # the code uses the other decimal separator
                value = np.fmax(number.point_value, number.comma_value)
            sentinels.append(value)
        dtype = values.dtype if values.dtype.kind == "f" else float  # float32 rounds -99.9
        is_code = np.isin(values, np.array(sentinels, dtype))
        if not is_code.any():
            return values  # np.where would convert integers to floats
        return np.where(is_code, np.nan, values)

    def mask_timestamps(
        self, seconds: Array, date_orders: Iterable[str], first_year: int | None = None
    ) -> Array:
        """Return the Unix times `seconds` with NaN for each code, under any of `date_orders`."""
        sentinels = [
            parse_date(code, order, first_year) for order in date_orders for code in self.codes
        ]
        return np.where(np.isin(seconds, sentinels), np.nan, seconds)


def mask_missing_codes(column: ColumnSpec, values: ColumnValues) -> ColumnValues:
    """Return `values` with the codes saved in `column.parse_options` marked as missing."""
    options = column.parse_options
    if not options.get("missing"):
        return values
    codes = MissingValueCodes(options["missing"])
    if isinstance(values, CategoricalArray):
        return mask_rows(values, values.map_labels(codes.matches, True))
    if values.dtype.kind != "M":
        return codes.mask_numbers(values, options.get("decimal"))
    seconds = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    seconds = codes.mask_timestamps(
        seconds, [options.get("date_order") or ""], options.get("first_year")
    )
    return mask_rows(values, np.isnan(seconds))
