"""Parse formatted numbers: 1,234.5 and 1.234,5, $12, (12), 12% and 12 kg."""

import re
from math import isnan, nan
from typing import NamedTuple

CURRENCY_PATTERN = re.compile(r"(?:US|[ACRS])?\$|[€£¥₹]|USD|EUR|GBP|CHF")
UNIT_PATTERN = r"%|°[CF]?|(?!st|nd|rd|th)[^\W\d_]{1,6}(?:[23]|/\w{1,3})?"
NUMBER_PATTERN = re.compile(
    rf"([-+(]?) ?({CURRENCY_PATTERN.pattern})? ?([-+(]?)([.,]?\d(?:[\d.,' ]*\d)?(?:\.$)?)"
    rf"([eE][-+]?\d+)? ?({CURRENCY_PATTERN.pattern}|{UNIT_PATTERN})?([-)]?)"
)
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}
_DIGIT_PATTERNS = {  # by decimal separator; the other separator may group thousands or lakhs
    ".": re.compile(r"(\d*|(?!0)\d{1,3}([,' ]\d{3})+|(?!0)\d\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|(?!0)\d{1,3}([.' ]\d{3})+)(,\d+)?"),
}
_TO_FLOAT_SYNTAX = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_TO_ASCII = str.maketrans("−–－＋．，％’\u00a0\u202f\u2009", "---+.,%'   ")
_BOOLEAN_DIGITS = {"true": "1", "false": "0"}


class ParsedNumber(NamedTuple):
    """A string's value under a decimal point and a decimal comma (NaN if invalid), and its unit."""

    point_value: float
    comma_value: float
    unit: str

    def get_value(self, decimal_separator: str | None) -> float:
        """Return the value under `decimal_separator`, which defaults to a point."""
        return self.comma_value if decimal_separator == "," else self.point_value


def parse_number(text: str) -> ParsedNumber | None:
    """Parse `text` under both decimal separators. Return None if it is invalid under both."""
    if text.endswith("-") and CURRENCY_PATTERN.fullmatch(currency := text[:-1].strip()):
        return ParsedNumber(0, 0, currency)  # zero in a spreadsheet's accounting format
    match = NUMBER_PATTERN.fullmatch(_BOOLEAN_DIGITS.get(text.lower()) or text.translate(_TO_ASCII))
    if not match:
        return None
    prefix, currency, inner_prefix, digits, exponent, unit, suffix = match.groups("")
    sign = _SIGNS.get(prefix + inner_prefix + suffix, nan)
    point_value = sign * _parse_digits(digits, exponent, ".")
    comma_value = sign * _parse_digits(digits, exponent, ",")
    if isnan(point_value) and isnan(comma_value):
        return None
    return ParsedNumber(point_value, comma_value, currency + unit)


def _parse_digits(digits: str, exponent: str, decimal_separator: str) -> float:
    has_grouped_mantissa = exponent and digits.strip(decimal_separator + "0123456789")
    if has_grouped_mantissa or not _DIGIT_PATTERNS[decimal_separator].fullmatch(digits):
        return nan
    return float(digits.translate(_TO_FLOAT_SYNTAX[decimal_separator]) + exponent)
