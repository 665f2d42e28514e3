"""Named raw columns in batches: the interface shared by dicts, frames, Dask frames and files."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from linreg.errors import InputError, InputTypeError, format_choices
from linreg.inputs.arrays import MAX_EXACT_INTEGER, Array, Vector
from linreg.inputs.dates import parse_date, to_datetime64
from linreg.inputs.row_block import raise_no_rows, sum_non_null
from linreg.inputs.sources import PartitionedSource

T = TypeVar("T")
ColumnKind: TypeAlias = Literal["number", "category", "date"]

_DECIMAL_PATTERN = re.compile(r"[-+]?[0-9]{1,15}(\.[0-9]*)?")  # float64 holds 15 digits exactly
_BOOLEAN_VALUES = {"False": 0.0, "True": 1.0}


@dataclass(frozen=True, eq=False)
class CategoricalArray:
    """A dictionary-encoded column. Row i is `labels[codes[i]]`, or missing if its code is −1."""

    codes: Array
    labels: Sequence[str]
    ordered: bool = False  # whether the dtype declares the order of `labels`

    @staticmethod
    def from_values(values: "ColumnValues") -> "CategoricalArray":
        """Encode `values` with one category per distinct number or date."""
        if isinstance(values, CategoricalArray):
            return values
        if values.dtype.kind == "i" and len(values):
            minimum = int(values.min())
            if int(values.max()) - minimum < len(values):  # counting is faster than sorting
                offsets = values.astype(np.int64, copy=False) - minimum
                is_present = np.bincount(offsets) > 0
                labels = list(map(str, (np.flatnonzero(is_present) + minimum).tolist()))
                return CategoricalArray((is_present.cumsum() - 1)[offsets], labels)
        distinct = np.unique(values)
        distinct = distinct[~np.isnan(distinct)]
        codes = np.where(np.isnan(values), -1, np.searchsorted(distinct, values))
        if values.dtype.kind == "M":
            return CategoricalArray(codes, np.datetime_as_string(distinct, unit="auto").tolist())
        return CategoricalArray(codes, list(map(format_level, distinct + 0)))  # −0 + 0 is 0

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, index: slice | Array) -> "CategoricalArray":
        return replace(self, codes=self.codes[index])

    def map_labels(self, function: Callable[[str], float], fill_value: float) -> Array:
        """Return `function(label)` for each row, or `fill_value` where the label is missing."""
        lookup_table: Array = np.array([*map(function, self.labels), fill_value])
        return lookup_table.take(self.codes)


# An array holds numbers or datetime64, with NaN or NaT for a missing value.
ColumnValues: TypeAlias = Array | CategoricalArray


@dataclass(frozen=True, eq=False)
class ColumnBatch:
    """Rows of a table, stored by column. `row_ids` are increasing positions or line numbers."""

    columns: dict[str, ColumnValues]
    row_ids: Array
    row_id_kind: str = "row"

    def __len__(self) -> int:
        return len(self.row_ids)

    def __getitem__(self, index: slice | Array) -> "ColumnBatch":
        columns = {name: values[index] for name, values in self.columns.items()}
        return ColumnBatch(columns, self.row_ids[index], self.row_id_kind)

    def format_first_row(self, mask: Array) -> str:
        """Return the location of the first row in `mask`, such as "line 9"."""
        return f"{self.row_id_kind} {self.row_ids[mask.argmax()]:,}"


@dataclass(frozen=True)
class ValueRange:
    """The minimum and maximum of numbers or dates. The default is empty; `+` merges two ranges."""

    minimum: Any = np.inf
    maximum: Any = -np.inf

    @staticmethod
    def from_values(values: Array) -> "ValueRange":
        """Return the range of `values`, ignoring NaN."""
        if not len(values) or np.isnan(minimum := np.fmin.reduce(values)):
            return ValueRange()
        return ValueRange(minimum, np.fmax.reduce(values))

    def __add__(self, other: "ValueRange") -> "ValueRange":
        return ValueRange(min(self.minimum, other.minimum), max(self.maximum, other.maximum))


@dataclass(frozen=True)
class ColumnSpec:
    """The schema of a raw column, which a model keeps to parse new data like its training data.

    Attributes:
        kind: None until it is inferred from the values.
        categories: The levels in the training rows, with the reference level first.
        minimum: The minimum of the training rows, in days since `origin` for dates.
        maximum: Their maximum.
        origin: The date from which days are counted.
        parse_options: The options with which a file was parsed. "missing", "decimal",
            "unit", "date_order", "first_year" and "ignore_case" also apply to frames.
    """

    name: str
    kind: ColumnKind | None = None
    categories: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    origin: str | None = None
    parse_options: dict[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """Return the column under the keys of the saved-model format."""
        return {
            "name": self.name,
            "kind": self.kind,
            "categories": list(self.categories),
            "low": self.minimum,
            "high": self.maximum,
            "origin": self.origin,
            "spelling": self.parse_options,
        }

    @staticmethod
    def from_dict(saved: dict[str, Any]) -> "ColumnSpec":
        return ColumnSpec(
            name=saved["name"],
            kind=saved["kind"],
            categories=tuple(saved["categories"]),
            minimum=saved["low"],
            maximum=saved["high"],
            origin=saved["origin"],
            parse_options=saved["spelling"],
        )

    @property
    def is_constant(self) -> bool:
        """Whether every training row had the same number or category."""
        if self.kind != "number":
            return len(self.categories) == 1
        return self.minimum == self.maximum and abs(self.minimum or 0) < MAX_EXACT_INTEGER

    def repeat_constant(self, row_count: int) -> ColumnValues:
        """Return the value of a constant column, repeated `row_count` times."""
        if self.kind != "number":
            return CategoricalArray(np.zeros(row_count, dtype=int), self.categories)
        return np.full(row_count, self.minimum)

    def encode_categories(self, values: ColumnValues) -> Array:
        """Return the index in `categories` of each of `values`, or −1 if it is not there."""
        exact_codes = {label: code for code, label in enumerate(self.categories)}
        normalized_codes = {
            format_level(number): exact_codes[label]
            for label, number in _BOOLEAN_VALUES.items()
            if label in exact_codes
        }
        if self.parse_options.get("ignore_case"):
            keys = [normalize_text(label) for label in self.categories]
            counts = Counter(keys)
            normalized_codes |= {key: code for code, key in enumerate(keys) if counts[key] == 1}

        def find_code(label: str) -> int:
            if label in exact_codes:
                return exact_codes[label]
            return normalized_codes.get(normalize_text(label), -1)

        return CategoricalArray.from_values(values).map_labels(find_code, -1)

    def get_category_code(self, label: str) -> int:
        """Return the index in `categories` of `label`, or raise `InputError`."""
        (code,) = self.encode_categories(CategoricalArray(np.array([0]), [label]))
        if code < 0:
            hint = format_choices(label, self.categories)
            raise InputError(f"Column {self.name!r} has no category {label!r}.{hint}")
        return int(code)

    def to_numbers(self, values: ColumnValues) -> Vector:
        """Return `values` as numbers: booleans as 0 or 1, and dates as days since `origin`."""
        if self.kind == "date":
            elapsed = self._to_dates(values) - np.datetime64(self.origin)
            days: Vector = elapsed / np.timedelta64(1, "D")
            return days
        if isinstance(values, CategoricalArray):
            return self.parse_labels(values, lambda x: _BOOLEAN_VALUES.get(x, np.nan), "numbers")
        if values.dtype.kind == "M":
            raise InputTypeError(f"Column {self.name!r} holds dates, where numbers are needed.")
        return values

    def _to_dates(self, values: ColumnValues) -> Array:
        if not isinstance(values, CategoricalArray) and values.dtype.kind == "M":
            return values.astype("datetime64[us]", copy=False)  # ns overflows after 292 years
        order = self.parse_options.get("date_order") or ""
        parse = partial(parse_date, order=order, first_year=self.parse_options.get("first_year"))
        return to_datetime64(
            self.parse_labels(CategoricalArray.from_values(values), parse, "dates")
        )

    def parse_labels(
        self, values: CategoricalArray, parse: Callable[[str], float], expected_type: str
    ) -> Vector:
        """Return `parse(label)` for each row. Raise `InputTypeError` if it gives NaN."""
        numbers = values.map_labels(parse, np.nan)
        is_invalid = np.isnan(numbers) & (values.codes >= 0)
        if is_invalid.any():
            label = values.labels[values.codes[is_invalid.argmax()]]
            raise InputTypeError(
                f"Column {self.name!r} holds {label!r:.60}, where {expected_type} are needed. "
                f"Convert the column to {expected_type}."
            )
        return numbers


class ColumnSource(PartitionedSource[ColumnBatch]):
    """A table whose columns are selected by name and whose rows are read in batches."""

    names: Sequence[str]
    row_id_kind = "row"  # or "line"
    notes: Sequence[str] = ()  # the reader's exclusions and inferences, for the user
    max_cells = 2_000_000  # the number of elements of X to build at once: 16 MB

    def resolve_name(self, name: str) -> str:
        """Return the entry of `names` that matches `name`, or raise `InputError`."""
        if name not in self.names:
            raise InputError(f"The data has no column {name!r}.{format_choices(name, self.names)}")
        return name

    def list_other_columns(self, excluded_columns: Collection[str], /) -> list[str]:
        """Return the columns that `.` denotes in a formula, omitting `excluded_columns`."""
        return [name for name in self.names if name not in excluded_columns]

    def select(self, columns: Sequence[ColumnSpec], /) -> Sequence[ColumnSpec]:
        """Restrict the batches to `columns`, and return them with any inferred parse options."""
        raise NotImplementedError

    def iter_batches(self) -> Iterator[ColumnBatch]:
        """Yield the selected columns in batches, restarting at each call."""
        raise NotImplementedError

    def map_reduce(self, mapper: Callable[[ColumnBatch], T | None], /) -> T:
        """Return the sum of `mapper` over the batches, skipping results that are None."""
        total = sum_non_null(map(mapper, self.iter_batches()))
        return raise_no_rows() if total is None else total


def mask_rows(values: ColumnValues, mask: Array) -> ColumnValues:
    """Return `values` with the rows in `mask` marked as missing."""
    if isinstance(values, CategoricalArray):
        return replace(values, codes=np.where(mask, -1, values.codes))
    missing_value = np.array("NaT", values.dtype) if values.dtype.kind in "Mm" else np.nan
    return np.where(mask, missing_value, values)


def format_level(value: object) -> str:
    """Return `value` as a category label, which is the same for 3 and 3.0."""
    return value if isinstance(value, str) else str(value).removesuffix(".0")


def normalize_level(label: str) -> str:
    """Fold the case, whitespace and number format of `label`: ' Inland' gives 'inland'."""
    label = " ".join(label.split())
    return format_level(float(label)) if _DECIMAL_PATTERN.fullmatch(label) else label.casefold()


def normalize_text(text: str) -> str:
    """Return the key by which `text` is matched: `normalize_level` of its Unicode NFKC form."""
    return normalize_level(unicodedata.normalize("NFKC", text))


def make_natural_sort_key(label: str) -> tuple[float, list[int | str], str]:
    """Return a key that sorts −1 before 0.5, 'week 2' before 'week 10', and 'a' before 'B'."""
    number = float(label) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?", label) else np.inf
    tokens = re.split(r"([0-9]{1,18})", normalize_level(label))  # digit runs have odd indices
    return number, [int(token) if i % 2 else token for i, token in enumerate(tokens)], label
