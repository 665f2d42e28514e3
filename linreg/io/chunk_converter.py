"""Conversion of chunks to typed batches, recording every excluded row and parse error."""

from collections.abc import Iterator

import numpy as np

from linreg.errors import InputError, NoRowsError
from linreg.formula.exclusions import ExclusionLog
from linreg.inputs.arrays import Array
from linreg.inputs.columns import CategoricalArray, ColumnBatch, mask_rows
from linreg.inputs.dates import to_datetime64
from linreg.io.aggregate_rows import AggregateRowDetector
from linreg.io.cells import ParsedColumn
from linreg.io.column_parsers import ColumnParser, NumberParser
from linreg.io.disk_backed_list import DiskBackedList
from linreg.io.messages import format_option
from linreg.io.row_classifier import NEVER_ROWS, ROWS_ONLY_IN_PREDICTION, RowClassifier

MAX_ERRORS_SHOWN = 30
ScannedChunks = DiskBackedList[tuple[RowClassifier, dict[str, ParsedColumn]]]


class ChunkConverter:
    """The second pass. For a fitted model, excluded rows stay in the output as missing values."""

    def __init__(self, parsers: list[ColumnParser], totals: str | None, row_id_kind: str):
        self.parsers, self.totals, self.row_id_kind = parsers, totals, row_id_kind
        self.keeps_excluded = not parsers or any(parser.is_fitted for parser in parsers)
        self.skip_reasons = NEVER_ROWS + (() if self.keeps_excluded else ROWS_ONLY_IN_PREDICTION)
        self.number_parsers = [parser for parser in parsers if isinstance(parser, NumberParser)]
        self.detector = AggregateRowDetector(len(self.number_parsers))
        self.batches: DiskBackedList[tuple[ColumnBatch, Array]] = DiskBackedList()
        self.skipped_lines, self.excluded_rows = ExclusionLog(), ExclusionLog()
        self.invalid_rows = ExclusionLog()  # by error message
        self.first_errors: dict[ColumnParser, str] = {}
        self.has_rows = False

    def convert_chunks(self, chunks: ScannedChunks, errors: list[str], strict: bool) -> list[str]:
        """Convert all `chunks` and return notes, or raise one InputError that includes `errors`.

        An ambiguous aggregate row is an error if `strict`, and otherwise a note.
        """
        for index, (rows, cells) in enumerate(chunks):
            self._convert_chunk(rows, cells, index == 0, index == len(chunks.offsets) - 1)
        kind = self.row_id_kind
        warnings = [f"{kind.capitalize()} {line} {x}" for line, x in self._exclude_aggregate_rows()]
        for parser in self.number_parsers:
            for line, text in parser.describe_sentinels().items():
                self.invalid_rows.record(text, np.array([line]))
        errors = errors + [text for parser in self.parsers for text in parser.errors]
        for text, invalid in self.invalid_rows.items():
            first, *others = map(str, invalid.row_ids)
            more = f" There are {invalid.count:,} such rows; the next: {', '.join(others)}."
            errors.append(f"{kind.capitalize()} {first} {text}{more if others else ''}")
        if strict:
            errors += warnings
        if len(errors) > 1:
            bullets = "".join(f"\n- {text}" for text in errors[:MAX_ERRORS_SHOWN])
            raise InputError(f"The file has {len(errors):,} errors:{bullets}")
        if errors:
            raise InputError(errors[0])
        notes = self.skipped_lines.format_notes(kind, "Skipped")
        prefix = "No prediction for" if self.keeps_excluded else "Left out"
        notes += self.excluded_rows.format_notes(kind, prefix)
        if not self.has_rows:
            raise NoRowsError(" ".join(["The file has a header but no rows of data.", *notes]))
        return notes + warnings

    def iter_batches(self) -> Iterator[tuple[ColumnBatch, Array]]:
        """Yield each batch with a mask of the excluded rows that it still contains."""
        for batch, is_excluded in self.batches:
            is_excluded = is_excluded | np.isin(batch.row_ids, self.aggregate_lines)
            if is_excluded.any() and self.keeps_excluded:
                for name, values in batch.columns.items():
                    batch.columns[name] = mask_rows(values, is_excluded)
            elif is_excluded.any():
                batch, is_excluded = batch[~is_excluded], is_excluded[~is_excluded]
            yield batch, is_excluded

    def _exclude_aggregate_rows(self) -> list[tuple[int, str]]:
        """Set `aggregate_lines`, and return a (line number, message) for each ambiguous row."""
        self.aggregate_lines, ambiguous, footer_start = self.detector.classify_rows()
        footer = self._list_footer_lines(footer_start) if footer_start < np.inf else []
        footer = [line for line in footer if line not in ambiguous]
        if self.totals == "drop":
            self.aggregate_lines, ambiguous = (
                sorted({*self.aggregate_lines, *ambiguous, *footer}),
                {},
            )
        elif footer:
            text = f"is the first of {len(footer):,} unrecognized rows" if footer[1:] else "is"
            ambiguous[footer[0]] = (
                f"{text} in the footer that starts at {self.row_id_kind} {footer_start}"
            )
        drop, keep = format_option("totals", "drop"), format_option("totals", "keep")
        reason = f"a total of other rows, unless you pass {keep}"
        self.excluded_rows.record(reason, np.array(self.aggregate_lines))
        advice = f"Pass {drop} to exclude it, or {keep} if it is data."
        return [(line, f"{text}. {advice}") for line, text in ambiguous.items()]

    def _list_footer_lines(self, start: float) -> list[int]:
        """Return the line numbers from `start` on that are neither excluded nor aggregates."""
        lines = (batch.row_ids[~is_excluded] for batch, is_excluded in self.iter_batches())
        return [line for numbers in lines for line in numbers[numbers >= start].tolist()]

    def _convert_chunk(
        self, rows: RowClassifier, cells: dict[str, ParsedColumn], is_first: bool, is_last: bool
    ) -> None:
        columns = {x: x.parse_cells(cells[x.profile.name]) for x in self.parsers}
        numeric = {x: v for x, v in columns.items() if not isinstance(v, CategoricalArray)}
        masks = rows.classify_rows(list(numeric.values()), is_first, is_last)
        is_data, is_output = self._record_exclusions(rows, masks)
        lines = rows.line_numbers
        if self.number_parsers and self.totals != "keep":
            matrix = np.array([numeric[parser] for parser in self.number_parsers], float)
            data_indices = np.cumsum(is_data) - 1
            all_labels = sorted(rows.aggregate_labels.items())
            labels = {int(data_indices[i]): label for i, label in all_labels if is_data[i]}
            self.detector.add_rows(lines[is_data], labels, matrix[:, _make_indexer(is_data)])
        candidate_lines = [row.line_number for row in self.detector.get_candidates()]
        is_confirmed = is_data & ~np.isin(lines, candidate_lines)
        confirmed = _make_indexer(is_confirmed)
        for parser, values in numeric.items():
            if (is_error := np.isinf(values)).any():
                column_cells = cells[parser.profile.name]
                self._record_errors(parser, column_cells, lines, is_error & is_confirmed)
                columns[parser] = values = np.where(is_error, np.nan, values)
            if isinstance(parser, NumberParser):
                parser.track_sentinels(values[confirmed], lines[confirmed])
            else:
                columns[parser] = to_datetime64(values)
        columns_by_name = {parser.column.name: values for parser, values in columns.items()}
        batch = ColumnBatch(columns_by_name, lines, self.row_id_kind)
        self.batches.append((batch[_make_indexer(is_output)], ~is_data[is_output]))
        self.has_rows |= bool(is_output.any())

    def _record_exclusions(
        self, rows: RowClassifier, masks: dict[str, Array]
    ) -> tuple[Array, Array]:
        """Log each non-data row under its first reason. Return masks of data and output rows."""
        is_data, is_output = np.ones((2, len(rows.line_numbers)), bool)
        for reason, mask in masks.items():
            mask, is_data = mask & is_data, is_data & ~mask
            log = self.skipped_lines if reason in self.skip_reasons else self.excluded_rows
            log.record(reason, rows.line_numbers[mask])
            if log is self.skipped_lines or not self.keeps_excluded:
                is_output &= ~mask
        self.invalid_rows.record(
            "has more cells than the header. Quote any cell that contains the delimiter, or pass "
            f"{format_option('delimiter')}.",
            rows.line_numbers[is_data & rows.is_long],
        )
        return is_data & ~rows.is_long, is_output

    def _record_errors(
        self, parser: ColumnParser, cells: ParsedColumn, line_numbers: Array, is_error: Array
    ) -> None:
        """Log the rows in `is_error` under a message quoting the column's first invalid cell."""
        if is_error.any() and parser not in self.first_errors:
            texts, indices = cells.factorize_as_text()
            self.first_errors[parser] = parser.describe_error(texts[indices[is_error.argmax()]])
        self.invalid_rows.record(self.first_errors.get(parser, ""), line_numbers[is_error])


def _make_indexer(mask: Array) -> Array | slice:
    """Return `mask`, or a slice, which does not copy, if `mask` selects every row."""
    return slice(None) if mask.all() else mask
