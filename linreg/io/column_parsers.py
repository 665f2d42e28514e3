"""Second-pass conversion of cells to numbers, dates or categories.

A numeric or date result is NaN for a missing value and inf for a parse error.
"""

import re
from collections import Counter
from datetime import UTC, datetime
from math import inf, isnan, nan

import numpy as np

from linreg.errors import format_list
from linreg.inputs.arrays import Array
from linreg.inputs.columns import (
    CategoricalArray,
    ColumnSpec,
    ColumnValues,
    ValueRange,
    format_level,
    normalize_text,
)
from linreg.inputs.dates import has_two_digit_year, parse_date
from linreg.inputs.number_parsing import CURRENCY_PATTERN, parse_number
from linreg.io.cells import DATE_UNIT, ParsedColumn
from linreg.io.column_profile import MAX_CATEGORIES, ColumnProfile
from linreg.io.messages import format_choices, format_option, quote_text
from linreg.io.read_options import DATE_ORDERS, NUMERIC_NA_VALUES

CASE_SENSITIVE_PATTERN = re.compile(r"(?i:(([a-z])\2){1,3})|[a-z][A-Z][a-z]?")  # Aa, aa; mW, mPa
NON_LATIN_PATTERN = re.compile(r"[^a-zA-Z]*[^ -~][^a-zA-Z]*")
SENTINEL_PATTERN = re.compile(r"-?9{3,8}(\.99?)?|-99(\.99?)?|-9\.99?|-888|-999\.25")
SENTINEL_DISTANCE = 10  # heuristic, in multiples of the other values' range
MAX_EXTRAPOLATION = 30  # about sqrt(1000), in multiples of the largest fitted magnitude
YEAR_2000 = datetime(2000, 1, 1, tzinfo=UTC).timestamp()
HALF_CENTURY_SECONDS = 50 * 365.25 * 86_400


class ColumnParser:
    """The base class. `parse_options` starts as the model's saved options, and is saved again."""

    expected = ""  # a description of a valid cell, for error messages

    def __init__(self, column: ColumnSpec, profile: ColumnProfile):
        self.column, self.profile, self.options = column, profile, profile.options
        self.quoted_name = quote_text(profile.name)
        self.is_fitted = bool(column.categories) or column.minimum is not None
        self.parse_options = column.parse_options | self.options.get_persistent_options()
        self.notes: list[str] = []
        self.errors: list[str] = []
        if not self.is_fitted and profile.row_count and not profile.category_count:
            self.errors.append(f"Column {self.quoted_name} is empty. Use another column.")

    def parse_cells(self, cells: ParsedColumn) -> ColumnValues:
        raise NotImplementedError

    def describe_error(self, text: str) -> str:
        """Return the message for the invalid cell `text`, to follow its line number."""
        message = f"has {quote_text(text)} in column {self.quoted_name}, which is not "
        message += f"{self.expected}. Correct it, or declare it with {format_option('missing')}."
        if not self.is_fitted:
            categorical, exclude = format_option("categorical"), format_option("exclude")
            message += f" For a feature, {categorical} reads text, and {exclude} drops the column."
        return message

    def _encode_unparsed(self, text: str) -> float:
        return nan if self.options.is_missing(text, NUMERIC_NA_VALUES) else inf

    def _add_note(self, text: str) -> None:
        self.notes.append(f"In column {self.quoted_name}, {text}.")


class NumberParser(ColumnParser):
    """A parser of numbers in one unit. `decimals` has the separators of all selected columns."""

    def __init__(
        self, column: ColumnSpec, profile: ColumnProfile, decimals: set[str], delimiter: str | None
    ):
        super().__init__(column, profile)
        self.parse_options.setdefault("unit", "" if self.is_fitted else profile.unit)
        self.unit: str = self.parse_options["unit"]
        # A model that was fitted on a frame saw a workbook's 5% as 0.05, and a duration as days.
        has_saved_format = self.unit or "decimal" in self.parse_options
        self.is_from_frame = self.is_fitted and not has_saved_format
        self.decimal = self.options.decimal or profile.decimal
        self.decimal = self.decimal or self._infer_decimal(decimals, delimiter)
        self.parse_options["decimal"] = self.decimal
        self.expected = f"a number in {self.unit}" if self.unit else "a plain, finite number"
        self.expected += " with a decimal comma" if self.decimal == "," else ""
        self.range = ValueRange()  # excluding sentinels
        self.sentinel_lines: dict[str, int] = {}  # the first line number of each sentinel
        if self.unit and not self.is_fitted:
            self.notes.append(f"Column {self.quoted_name} is in units of {self.unit}.")
        if delimiter == "\t" and not self.options.delimiter and self._may_be_several_columns():
            self.errors.append(
                f"Column {self.quoted_name} may be several columns that spaces separate. "
                f"Pass {format_choices('delimiter', ' ', 'tab')}."
            )

    def _may_be_several_columns(self) -> bool:
        """Return whether every cell has as many spaces as the name, as 1 100 under "dose mass"."""
        space_counts = {text.count(" ") for text in self.profile.numbers}
        has_other_cells = self.unit or self.profile.value_counts or 0 in space_counts
        return space_counts == {self.profile.name.count(" ")} and not has_other_cells

    def _infer_decimal(self, decimals: set[str], delimiter: str | None) -> str | None:
        """Infer the separator from the model, the other columns' `decimals` and the delimiter."""
        numbers = self.profile.numbers.items()
        ambiguous = next((text for text, x in numbers if x.point_value != x.comma_value), "")
        candidates = set(decimals)
        implies_point = "." in ambiguous and not decimals and delimiter not in (";", "\t")
        if saved := self.parse_options.get("decimal"):
            candidates.add(saved)
            if ambiguous and saved not in ambiguous and self._may_be_fraction(ambiguous, delimiter):
                candidates = {".", ","}
        elif ambiguous and (delimiter == "," or implies_point):
            candidates.add(".")
            if "," in ambiguous and not decimals:
                option = format_option("decimal", ",")
                self._add_note(f"read {quote_text(ambiguous)} as thousands; if not, pass {option}")
        if ambiguous and len(candidates) != 1:
            self.errors.append(
                f"In column {self.quoted_name}, {quote_text(ambiguous)} may contain a decimal or a "
                f"thousands separator. Pass {format_choices('decimal', '.', ',')}."
            )
        return candidates.pop() if len(candidates) == 1 else None

    def _may_be_fraction(self, text: str, delimiter: str | None) -> bool:
        """Return whether the delimiter or the fitted range contradicts thousands in `text`."""
        value = self.profile.numbers[text].get_value(self.parse_options["decimal"])
        magnitude = max(abs(self.column.minimum or 0), abs(self.column.maximum or 0))
        is_extrapolation = abs(value) > MAX_EXTRAPOLATION * magnitude
        return is_extrapolation or delimiter == ("," if "." in text else ";")

    def parse_cells(self, cells: ParsedColumn) -> Array:
        codes = self.options.missing_codes
        values = codes.mask_numbers(cells.values, self.decimal)
        if self.is_from_frame and cells.unit in ("%", "days"):
            values = values / (100 if cells.unit == "%" else 1)
        elif not self._accepts_unit(cells.unit):
            values = np.where(np.isnan(values), nan, inf)
        elif cells.decimal and self.decimal and cells.decimal != self.decimal:
            # Fractions used the wrong separator. If there are none, cells such as 2,0 did.
            is_integer = ~(values % 1 > 0)
            values = np.where(is_integer & ~is_integer.all(), values, inf)
        text_values = np.array([self._parse_text(text) for text in cells.texts])
        return cells.merge_rows(values, codes.mask_numbers(text_values, self.decimal))

    def _parse_text(self, text: str) -> float:
        number = self.profile.numbers.get(text) or parse_number(text)
        if number and self._accepts_unit(number.unit):
            is_ambiguous = not self.decimal and number.point_value != number.comma_value
            value = number.get_value(self.decimal)
            if not isnan(value) and (not is_ambiguous or self.errors):  # report ambiguity once
                return value
        return self._encode_unparsed(text)

    def _accepts_unit(self, unit: str) -> bool:
        """Return whether `unit` is the column's. Only a currency symbol may be omitted."""
        if unit and self.unit:
            return unit == self.unit
        return unit == self.unit or bool(CURRENCY_PATTERN.fullmatch(unit or self.unit))

    def track_sentinels(self, values: Array, line_numbers: Array) -> None:
        """Record extreme values that match SENTINEL_PATTERN, and the range of the others."""
        while len(values):
            extremes = np.fmin.reduce(values), np.fmax.reduce(values)
            sentinels = [x for x in extremes if SENTINEL_PATTERN.fullmatch(format_level(x))]
            if not sentinels:
                self.range += ValueRange(*map(float, extremes))
                return
            mask = values == sentinels[0]
            self.sentinel_lines.setdefault(format_level(sentinels[0]), int(line_numbers[mask][0]))
            values, line_numbers = values[~mask], line_numbers[~mask]

    def describe_sentinels(self) -> dict[int, str]:
        """Return a message, by line number, for each undeclared sentinel that is an outlier."""
        minimum, maximum = self.range.minimum, self.range.maximum
        margin, messages = SENTINEL_DISTANCE * (maximum - minimum), {}
        for code, line_number in self.sentinel_lines.items():
            is_far = not minimum - margin < float(code) < maximum + margin
            is_only_negative = float(code) < 0 <= minimum
            if margin > 0 and (is_far or is_only_negative) and code not in self.options.not_missing:
                messages[line_number] = (
                    f"has {code} in column {self.quoted_name}, whose other values range from "
                    f"{minimum:g} to {maximum:g}. Pass {format_option('missing', code)} "
                    f"if it is a missing value, or else {format_option('not_missing', code)}."
                )
        return messages


class DateParser(ColumnParser):
    """A parser of dates to Unix timestamps, in seconds."""

    def __init__(self, column: ColumnSpec, profile: ColumnProfile):
        super().__init__(column, profile)
        counts = Counter(order for orders in profile.date_orders.values() for order in orders)
        best_orders = sorted(order for order in counts if counts[order] == max(counts.values()))
        known_order = self.options.date_order or self.parse_options.get("date_order")
        self.orders = [known_order] if known_order else best_orders or list(DATE_ORDERS)
        order = self.parse_options["date_order"] = self.orders[0] if len(self.orders) == 1 else None
        self.expected = f"a date in {order or 'a known'} order (see {format_option('date_order')})"
        self.first_year = self.options.first_year or self.parse_options.get("first_year")
        is_old_model = (
            "date_order" in column.parse_options and "first_year" not in column.parse_options
        )
        self.parse_options["first_year"] = self.first_year
        short_dates = (x for x in profile.date_orders if has_two_digit_year(x, self.orders[0]))
        self.short_date = "" if self.first_year or is_old_model else next(short_dates, "")
        self.range = ValueRange()
        if ambiguous := next((x for x in profile.date_orders if len(self._parse_all(x)) > 1), None):
            self.errors.append(
                f"In column {self.quoted_name}, dates such as {quote_text(ambiguous)} have an "
                f"ambiguous field order. Pass {format_choices('date_order', *best_orders)}."
            )
            self.orders = best_orders[:1]

    def parse_cells(self, cells: ParsedColumn) -> Array:
        if cells.unit == DATE_UNIT:
            seconds = cells.merge_rows(cells.values, list(map(self._parse_text, cells.texts)))
        else:
            texts, indices = cells.factorize_as_text()
            seconds = np.array(list(map(self._parse_text, texts)))[indices]
        seconds = self.options.missing_codes.mask_timestamps(seconds, self.orders, self.first_year)
        if self.short_date:
            self._check_century(seconds[np.isfinite(seconds)])
        return seconds

    def _check_century(self, seconds: Array) -> None:
        """Record an error unless the dates are near the model's, or past and in one century."""
        self.range += ValueRange.from_values(seconds)
        earliest, latest = self.range.minimum, self.range.maximum
        if self.column.origin:
            origin = parse_date(self.column.origin, "ymd")
            is_uncertain = max(origin - earliest, latest - origin) > HALF_CENTURY_SECONDS
        else:
            is_uncertain = latest > datetime.now(UTC).timestamp() or earliest < YEAR_2000 <= latest
        if is_uncertain:
            self.errors.append(
                f"In column {self.quoted_name}, the century of dates such as "
                f"{quote_text(self.short_date)} is uncertain. Pass the earliest possible year, "
                f"as in {format_option('first_year', 1930)} for 1930 to 2029."
            )
            self.short_date = ""

    def _parse_text(self, text: str) -> float:
        timestamps = self._parse_all(text)
        return timestamps.pop() if len(timestamps) == 1 else self._encode_unparsed(text)

    def _parse_all(self, text: str) -> set[float]:
        """Return the distinct timestamps of `text` under the candidate field orders."""
        timestamps = (parse_date(text, order, self.first_year) for order in self.orders)
        return {value for value in timestamps if not isnan(value)}


class CategoryParser(ColumnParser):
    """A parser of categories, which merges labels that differ only in case or whitespace."""

    def __init__(self, column: ColumnSpec, profile: ColumnProfile, detected_encoding: str | None):
        super().__init__(column, profile)
        self.may_be_mojibake = detected_encoding == "cp1252"
        self.categories = set(column.categories)
        ignore_case = self.parse_options.get("ignore_case", True) and not self.options.keep_case
        self.parse_options["ignore_case"] = ignore_case
        self.na_values = profile.category_na_values - {label.lower() for label in self.categories}
        texts = [text for text, _ in profile.count_texts(self.na_values).most_common()]
        self.label_by_key = {self._make_key(x): x for x in reversed(column.categories or texts)}
        if self.is_fitted:
            if unseen := [text for text in texts if self._get_label(text) not in self.categories]:
                self._add_note(f"{format_list(map(quote_text, unseen))} did not occur in fitting")
            return
        if "NA" in texts and "na" not in self.options.not_missing:
            self.errors.append(
                f"In column {self.quoted_name}, 'NA' may be a missing value or a code. Pass "
                f"{format_option('missing', 'NA')} or {format_option('not_missing', 'NA')}."
            )
        for text in texts if self.may_be_mojibake else ():
            garbled = text.encode().decode("cp1252", "replace")
            if garbled != text and self._make_key(garbled) in self.label_by_key:
                self.errors.append(
                    f"Column {self.quoted_name} has {quote_text(text)} in both UTF-8 and cp1252. "
                    "Save the file in one encoding."
                )
        if profile.category_count > MAX_CATEGORIES:
            self.errors.append(
                f"Column {self.quoted_name} has more than {MAX_CATEGORIES:,} categories. "
                f"Merge some, or drop the column with {format_option('exclude')}."
            )
        elif variant := next((text for text in texts if self._get_label(text) != text), None):
            self._add_note(
                f"merged labels such as {quote_text(variant)} and "
                f"{quote_text(self._get_label(variant))}. "
                f"{format_option('keep_case', True)} keeps them distinct"
            )

    def parse_cells(self, cells: ParsedColumn) -> CategoricalArray:
        texts, indices = cells.factorize_as_text()
        is_missing = np.array([self.options.is_missing(x, self.na_values) for x in texts], bool)
        codes = np.where(is_missing[indices], -1, indices)
        return CategoricalArray(codes, [self._get_label(text) for text in texts])

    def _get_label(self, text: str) -> str:
        if text in self.categories:
            return text
        return self.label_by_key.get(self._make_key(text), text)

    def _make_key(self, text: str) -> str:
        # Case folding would merge distinct words of another script that was decoded as cp1252.
        is_mojibake = self.may_be_mojibake and NON_LATIN_PATTERN.fullmatch(text)
        is_case_sensitive = is_mojibake or CASE_SENSITIVE_PATTERN.fullmatch(text)
        if is_case_sensitive or not self.parse_options["ignore_case"]:
            return text
        return normalize_text(text).rstrip(".")
