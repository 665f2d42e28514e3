"""Classification of a chunk's rows as data, blank lines, comments or repeated headers."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linreg.inputs.arrays import Array
from linreg.inputs.columns import normalize_text
from linreg.io import arrow
from linreg.io.aggregate_rows import AGGREGATE_LABEL, CANDIDATE_LABEL, SUM_LABEL
from linreg.io.arrow import ArrowArray
from linreg.io.chunks import RawChunk
from linreg.io.messages import format_option

BLANK_LINE = "a blank line"
COMMENT = "a comment or footnote"
REPEATED_HEADER = "a repeated header"
EMPTY_ROW = "only empty cells"
TEXT_ROW = "only text, as in a footnote or a row of units"
NEVER_ROWS = BLANK_LINE, COMMENT, REPEATED_HEADER
ROWS_ONLY_IN_PREDICTION = EMPTY_ROW, TEXT_ROW
COMMENT_PATTERN = r"(?i)^\s*(#(\s|$)|\*+\s*\w|```|(sources?|notes?)\s*:)"
MEASUREMENT_PATTERN = r"^\s*([<>≤≥~]|[-+]?\d)"  # such as <1 or 12o, which are not units
MAX_UNIT_ROWS = 10
THREE_WORDS_PATTERN = r"\S\s+\S+\s+\S"


class RowClassifier:
    """Row masks for one chunk, computed before the column types are known."""

    def __init__(self, chunk: RawChunk, header: list[str], min_cell_count: int):
        columns, self.line_numbers = chunk.columns, chunk.line_numbers
        nonempty_counts = sum(map(_find_nonempty_cells, columns), np.zeros(1, np.int32))
        self.is_blank = chunk.cell_counts == 0
        self.is_empty = nonempty_counts == 0
        self.is_short = chunk.cell_counts < min_cell_count
        self.is_long = chunk.cell_counts > len(header)
        self.has_one_cell = (nonempty_counts == 1) & (len(header) > 1)
        self.is_comment = _match_text(columns[0], COMMENT_PATTERN)
        self.is_prose = _match_text(columns[0], THREE_WORDS_PATTERN)
        self.may_be_units = np.zeros(len(self.line_numbers), bool)
        measurements = [_match_text(x[:MAX_UNIT_ROWS], MEASUREMENT_PATTERN) for x in columns]
        self.may_be_units[:MAX_UNIT_ROWS] = ~np.any(measurements, axis=0)
        self.is_header = _find_repeated_headers(columns, header)
        is_footnote = self.has_one_cell & (self.is_prose | self.is_comment)
        is_ragged = self.is_blank | self.is_short | self.is_long
        self.is_regular = ~(self.is_empty | self.is_header | is_ragged | is_footnote)
        self.aggregate_labels = _find_aggregate_labels(columns)

    def classify_rows(
        self, columns: list[Array], is_first: bool, is_last: bool
    ) -> dict[str, Array]:
        """Return masks of the non-data rows by reason, in order of precedence.

        `columns` are the numeric and date columns, with inf for a parse error. `is_first` and
        `is_last` give the chunk's position in the file.
        """
        zeros = np.zeros(len(self.line_numbers), np.int32)
        has_value = sum(map(np.isfinite, columns), zeros) > 0
        has_error = sum(map(np.isinf, columns), zeros) > 0
        is_body = has_value if has_value.any() else self.is_regular
        is_above = is_first & ~np.logical_or.accumulate(is_body)
        is_below = is_last & ~np.logical_or.accumulate(is_body[::-1])[::-1]
        is_malformed = has_error | self.has_one_cell | self.is_short | self.is_long
        is_footnote = (is_above | is_below) & is_malformed & self.is_prose
        is_units = (
            is_above & has_error & self.may_be_units & ~self.has_one_cell & (len(columns) > 1)
        )
        pad_option = format_option("pad_short_rows", True)
        return {
            BLANK_LINE: self.is_blank,
            EMPTY_ROW: self.is_empty,
            REPEATED_HEADER: self.is_header,
            COMMENT: (is_malformed & self.is_comment) | (is_footnote & self.is_short),
            TEXT_ROW: is_footnote | is_units,
            f"fewer cells than the header, unless you pass {pad_option}": self.is_short,
            "one text cell and no values": self.has_one_cell & has_error & ~has_value,
        }


def _find_repeated_headers(columns: list[ArrowArray], header: list[str]) -> Array:
    """Return a mask of the rows equal to `header`, prefiltered by one name's first word."""
    column, name = next((x, name) for x, name in zip(columns, header, strict=True) if name)
    prefix = rf"(?i)^[\s\x{{feff}}]*{re.escape(name.split()[0])}"
    is_numeric_name = name.isdigit() and column.type == pa.string()
    match = arrow.match_regex if is_numeric_name else _match_text
    is_header = match(column, prefix).copy()
    for index in np.flatnonzero(is_header):
        cells = [str(column[index]).strip("\ufeff") for column in columns]
        is_header[index] = list(map(normalize_text, cells)) == list(map(normalize_text, header))
    return is_header


def _find_aggregate_labels(columns: list[ArrowArray]) -> dict[int, str]:
    """Return, by row index, each row's first cell with a letter if it matches CANDIDATE_LABEL.

    Otherwise, the label is "" for a row with an empty cell, which may be a subtotal.
    """
    labels: dict[int, str] = {}
    for column in columns:
        empty_indices = np.flatnonzero(~_find_nonempty_cells(column))
        if len(empty_indices) <= len(column) / 2:
            labels |= dict.fromkeys(empty_indices.tolist(), "")
    for column_index, column in enumerate(columns):
        is_label = _match_text(column, CANDIDATE_LABEL)
        if not is_label.any():
            continue
        for previous_column in columns[:column_index]:
            is_label = is_label & ~_match_text(previous_column, r"\pL")
        texts = arrow.cast_to_strings(arrow.filter_array(column, is_label)).to_pylist()
        for index, text in zip(np.flatnonzero(is_label).tolist(), texts, strict=True):
            labels[index] = text.strip().lower()
        for index in np.flatnonzero(_match_text(column, f"(?i)^{SUM_LABEL}$")).tolist():
            if not re.fullmatch(AGGREGATE_LABEL, labels.get(index, "")):
                labels[index] = "group total"  # the cells "North", "Total" equal "North total"
    return labels


def _find_nonempty_cells(column: ArrowArray) -> Array:
    if column.type != pa.string() or column.null_count:
        return arrow.to_numpy(column.is_valid())
    return arrow.to_numpy(pc.binary_length(column)) > 0


def _match_text(column: ArrowArray, pattern: str) -> Array:
    """Return a mask of the cells that match `pattern`, which must never match a number."""
    strings = None if pa.types.is_primitive(column.type) else arrow.cast_to_strings(column)
    if strings is None or arrow.is_numeric_text(strings):
        return np.zeros(len(column), bool)
    return arrow.match_regex(strings, pattern)
