"""Column type inference, and the heuristics that exclude identifier and sparse columns."""

import re
from collections import Counter
from functools import cached_property
from math import isnan

import numpy as np

from linreg.inputs.arrays import Array
from linreg.inputs.columns import ColumnKind, ValueRange
from linreg.inputs.dates import parse_date
from linreg.inputs.number_parsing import CURRENCY_PATTERN, ParsedNumber, parse_number
from linreg.io.aggregate_rows import CANDIDATE_LABEL
from linreg.io.cells import DATE_UNIT, ParsedColumn
from linreg.io.read_options import DATE_ORDERS, NA_VALUES, NUMERIC_NA_VALUES, ReadOptions

MAX_CATEGORIES = 1000
MAX_SAMPLE_SIZE = 2 * MAX_CATEGORIES  # distinct cells
MAX_DISTINCT_FRACTION = 0.75  # of a categorical column's cells
MAX_QUANTITY_CATEGORIES = 20  # a column with more distinct cells like "12 kg" is numeric
MAX_DATE_PARSE_FAILURES = 100
IDENTIFIER_NAME = re.compile(r"(?i:(.* )?(id|uid|uuid)|#|row ?(names?|number))|(.* )?No")
MIN_IDENTIFIER_DISTINCT_FRACTION = 0.9


class ColumnProfile:
    """Counts of a column's cells. Read the cached properties only after the last `add_chunk`."""

    def __init__(self, name: str, options: ReadOptions):
        self.name, self.options = name, options
        split_camel_case = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
        self.name_words = " ".join(re.findall(r"[^\W_]+|#", split_camel_case))
        self.row_count = self.missing_count = self.sampled_count = 0
        self.text_counts: Counter[str] = Counter()
        self.value_counts: Counter[tuple[str, str]] = Counter()  # by (decimal separator, unit)
        self.value_sample: set[float] = set()
        self.range = ValueRange()

    def add_chunk(self, cells: ParsedColumn, row_mask: Array) -> None:
        values = cells.values if row_mask.all() else cells.values[row_mask[cells.is_value]]
        values = self.options.missing_codes.mask_numbers(values, cells.decimal)
        self.row_count += int(row_mask.sum())
        self.missing_count += int(np.isnan(values).sum())
        if not np.isfinite(values).all():
            values = values[np.isfinite(values)]
        if len(values):
            self.value_counts[cells.decimal, cells.unit] += len(values)
            self.range += ValueRange.from_values(values)
            sample = values[: MAX_SAMPLE_SIZE - len(self.value_sample)]
            self.value_sample.update(sample.astype(float).tolist())
            self.sampled_count += len(sample)
        indices = cells.text_indices[row_mask[~cells.is_value]]
        counts = np.bincount(indices, minlength=len(cells.texts)).tolist()
        has_capacity = len(self.text_counts) <= MAX_SAMPLE_SIZE
        for text, count in zip(cells.texts, counts, strict=True):
            if self.options.is_missing(text, NUMERIC_NA_VALUES):
                self.missing_count += count
            if count and has_capacity:
                self.text_counts[text] += count

    def count_texts(self, na_values: frozenset[str]) -> Counter[str]:
        """Return the frequency of each text that is not missing under `na_values`."""
        items = self.text_counts.items()
        return Counter({x: n for x, n in items if not self.options.is_missing(x, na_values)})

    @cached_property
    def category_na_values(self) -> frozenset[str]:
        """The tokens that must be missing among labels: not NA next to EU, nor - next to +."""
        region_code = r"(?!N[AO])[A-Z]{2}|APAC|EMEA|LATAM"
        has_regions = any(re.fullmatch(region_code, text) for text in self.text_counts)
        na_values = NA_VALUES - {"na"} if has_regions else NA_VALUES
        return na_values - {"-"} if "+" in self.text_counts else na_values

    @cached_property
    def category_count(self) -> int:
        """The number of distinct cells. It is a lower bound above MAX_SAMPLE_SIZE."""
        labels = set(self.count_texts(self.category_na_values))
        if not self.options.keep_case:
            labels = {label.lower() if label.isascii() else label for label in labels}
        return len(labels) + len(self.value_sample)

    @cached_property
    def numbers(self) -> dict[str, ParsedNumber]:
        """The texts that parse as formatted numbers."""
        return {x: number for x in self.count_texts(NA_VALUES) if (number := parse_number(x))}

    @cached_property
    def date_orders(self) -> dict[str, set[str]]:
        """The texts that parse as dates, each with its valid field orders."""
        date_orders: dict[str, set[str]] = {}
        texts = (text for text in self.count_texts(NA_VALUES) if text not in self.numbers)
        for attempt_count, text in enumerate(texts):
            if orders := {order for order in DATE_ORDERS if not isnan(parse_date(text, order))}:
                date_orders[text] = orders
            elif attempt_count > MAX_DATE_PARSE_FAILURES + 2 * len(date_orders):
                break
        return date_orders

    @cached_property
    def unit_counts(self) -> Counter[str]:
        """The number of numeric cells with each unit, or with none ("")."""
        counts: Counter[str] = Counter()
        for (_, unit), count in self.value_counts.items():
            counts[unit] += count
        for text, number in self.numbers.items():
            counts[number.unit] += self.text_counts[text]
        return counts

    @cached_property
    def unit(self) -> str:
        """The most frequent unit. A currency counts even if most cells omit its symbol."""
        units = [unit for unit, _ in self.unit_counts.most_common() if unit != DATE_UNIT] or [""]
        return units[0] or next(filter(CURRENCY_PATTERN.fullmatch, units), "")

    @cached_property
    def decimal(self) -> str | None:
        """The separator that most cells require: 1,5 requires a comma, and 1,250 neither."""
        numbers = self.numbers.values()
        point_count = self.value_counts[".", ""] + sum(isnan(x.comma_value) for x in numbers)
        comma_count = self.value_counts[",", ""] + sum(isnan(x.point_value) for x in numbers)
        if point_count == comma_count == 0:
            return None
        return "." if point_count >= comma_count else ","

    @cached_property
    def kind(self) -> ColumnKind:
        """The type of the majority of cells, so that a typo is an error and not a category."""
        texts, units = self.count_texts(NUMERIC_NA_VALUES), self.unit_counts
        cell_count = self.value_counts.total() + texts.total()
        date_count = units[DATE_UNIT] + sum(self.text_counts[text] for text in self.date_orders)
        if date_count >= cell_count / 2 > 0:
            return "date"
        if "date" in self.name_words.lower().split() and self.value_sample and not self.decimal:
            timestamps = (parse_date(f"{value:.0f}", "") for value in self.value_sample)
            if not any(map(isnan, timestamps)):  # integers such as 20240301
                return "date"
        word_units = [x for x in units if x[:1].isalpha() and not CURRENCY_PATTERN.fullmatch(x)]
        number_count = units.total() - sum(units[unit] for unit in word_units)
        if number_count >= cell_count / 2 > 0 or len(self.value_sample) > len(texts):
            return "number"
        # "12 kg" is a number if every cell is in kg, or if most are and they rarely repeat.
        # "1Story" and "2Story" next to "SLvl" are categories.
        same_unit_count = units[self.unit]
        label_count = sum(texts[text] for text in texts if re.match(CANDIDATE_LABEL, text))
        is_uniform = same_unit_count + label_count >= cell_count
        max_distinct = min(MAX_QUANTITY_CATEGORIES, MAX_DISTINCT_FRACTION * cell_count)
        has_typos = same_unit_count > cell_count / 2 and len(texts) > max_distinct
        return "number" if same_unit_count and (is_uniform or has_typos) else "category"

    def treats_as_missing(self, token: str) -> bool:
        """Return whether the column is categorical and contains `token` as a missing value."""
        is_missing = self.options.is_missing(token, self.category_na_values)
        return token in self.text_counts and is_missing and self.kind == "category"

    def get_exclusion_reason(self, is_categorical: bool) -> str:
        """Return the reason to exclude the column by default, or "" to include it."""
        missing_count = self.missing_count
        label_count = self.count_texts(self.category_na_values).total()
        if is_categorical:  # tokens such as "None" are categories here
            missing_count -= label_count - self.count_texts(NUMERIC_NA_VALUES).total()
        if missing_count > self.row_count / 2:
            return f"{missing_count:,} of its {self.row_count:,} cells are empty"
        value_count = self.value_counts.total()
        if is_categorical and self.category_count == 1:
            return "it has only one value"
        max_distinct = MAX_DISTINCT_FRACTION * (label_count + value_count)
        if is_categorical and self.category_count > max_distinct:
            return "an identifier or free text, since its values hardly repeat"
        return "an identifier" if self._is_row_identifier() else ""

    def _is_row_identifier(self) -> bool:
        """Return whether the column has an identifier's name, and integers that rarely repeat."""
        sample = self.value_sample
        if not sample or self.numbers or not IDENTIFIER_NAME.fullmatch(self.name_words):
            return False
        # The range bounds the distinct values that follow the sample.
        range_fraction = (self.range.maximum - self.range.minimum + 1) / self.value_counts.total()
        distinct_fraction = min(len(sample) / self.sampled_count, range_fraction)
        is_integer = all(value.is_integer() for value in sample)
        return is_integer and distinct_fraction >= MIN_IDENTIFIER_DISTINCT_FRACTION
