"""Parser options, and the tokens that denote a missing value."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from linreg.errors import ParameterError, format_suggestion
from linreg.estimators.parameters import require_choice
from linreg.inputs.columns import normalize_text
from linreg.inputs.missing_values import MissingValueCodes
from linreg.io.messages import format_option

DATE_ORDERS = ("dmy", "mdy", "ymd")
VALID_DELIMITER = re.compile(r"[\x01-\t\x1f -!#-/:-~]")  # ASCII, except newline, quote and digits
NA_VALUES = frozenset(
    {"", "?", "--", "–", "—", ".", "..", "n/a", "n.a.", "nan", "-nan", "nat", "null", "<na>"}
    | {"\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "-", "na"}
)
NUMERIC_NA_VALUES = NA_VALUES | {"none", "nil", "missing", "unknown"}


@dataclass
class ReadOptions:
    """Options for parsing a file. Each has a command-line flag, such as `--date-order`.

    Attributes:
        delimiter: The character between cells.
        encoding: The name of a Python text encoding.
        decimal: The decimal separator, "." or ",".
        date_order: "dmy", "mdy" or "ymd".
        first_year: The earliest year that two digits denote: with 1930, 55 is 1955 and 29 is 2029.
        missing: Additional missing-value codes, such as -999.
        not_missing: Tokens to read as values although they look missing, such as "NA".
        sheet: The name of a workbook's sheet.
        header: False if there is no header row. The columns are then column1, column2 and so on.
        totals: "keep" reads every row as data; "drop" also excludes ambiguous aggregate rows.
        keep_case: True if categories are case-sensitive, as "mg" and "Mg" are.
        pad_short_rows: True to pad a row that has too few cells with missing values.
        quotes: False if " is an ordinary character; True to accept any multi-line quoted cell.
    """

    delimiter: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    first_year: int | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    sheet: str | None = None
    header: bool = True
    totals: str | None = None
    keep_case: bool = False
    pad_short_rows: bool = False
    quotes: bool | None = None

    def __post_init__(self) -> None:
        self.missing = sorted(set(map(_normalize_code, to_string_list(self.missing))))
        self.missing_codes = MissingValueCodes(self.missing)
        self.not_missing = sorted(set(map(normalize_text, to_string_list(self.not_missing))))
        self.delimiter = "\t" if self.delimiter in ("tab", r"\t") else self.delimiter
        if self.delimiter is not None and not VALID_DELIMITER.fullmatch(str(self.delimiter)):
            option = format_option("delimiter", self.delimiter)
            raise ParameterError(f"Invalid {option}. Pass one ASCII character, or 'tab'.")
        require_choice("decimal", self.decimal or ".", (".", ","))
        require_choice("date_order", self.date_order or "dmy", DATE_ORDERS)
        require_choice("totals", self.totals or "keep", ("keep", "drop"))
        if self.first_year is not None and not (
            isinstance(self.first_year, int) and 1000 < self.first_year <= 2900
        ):
            option = format_option("first_year", self.first_year)
            raise ParameterError(f"Invalid {option}. Pass a four-digit year, such as 1930.")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, TypeError):
            option = format_option("encoding", self.encoding)
            raise ParameterError(f"Unknown {option}. Pass a codec name, such as utf-8.") from None

    @staticmethod
    def from_keywords(keywords: dict[str, Any]) -> "ReadOptions":
        """Construct the options, raising ParameterError for an unknown keyword."""
        names = [option.name for option in fields(ReadOptions)]
        for name in keywords:
            if name not in names:
                hint = format_suggestion(name, names) or f" Read options: {', '.join(names)}."
                raise ParameterError(f"Unknown option {name!r}.{hint}")
        return ReadOptions(**keywords)

    def get_persistent_options(self) -> dict[str, Any]:
        """Return the options that a model saves and reuses for prediction."""
        return {"missing": self.missing, "not_missing": self.not_missing, "totals": self.totals}

    def merge_persistent_options(self, saved: dict[str, Any]) -> "ReadOptions":
        return replace(
            self,
            missing=[*self.missing, *saved.get("missing", ())],
            not_missing=[*self.not_missing, *saved.get("not_missing", ())],
            totals=self.totals or saved.get("totals"),
        )

    def is_missing(self, text: str, na_values: frozenset[str]) -> bool:
        """Return whether `text` is in `missing`, or is in `na_values` and not exempt."""
        if self.missing_codes.matches(text):
            return True
        if text.lower() not in na_values:
            return False
        is_exempt = text in ("Na", "Nan", "Nat") or normalize_text(text) in self.not_missing
        return na_values is NUMERIC_NA_VALUES or not is_exempt


def _normalize_code(code: str) -> str:
    # Normalizing would turn 99.000, which is 99000 with a decimal comma, into 99.
    return code if re.fullmatch(r"-?\d+\.\d{3}", code) else normalize_text(code)


def to_string_list(value: object) -> list[str]:
    """Convert None, a scalar or an iterable to a list of strings."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [str(item) for item in value]
    return [] if value is None else [str(value)]
