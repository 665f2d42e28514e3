"""Delimited text. Arrow tokenizes it; this module detects the dialect and tracks line numbers."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from linreg.errors import InputError
from linreg.inputs.arrays import Array
from linreg.io.arrow import ArrowArray, from_numpy, from_strings, to_numpy
from linreg.io.chunks import MAX_TEXT_LENGTH, RawChunk, RawTable, check_text_length
from linreg.io.decoding import detect_encoding
from linreg.io.header import Row, count_names, find_header, find_header_index, has_number
from linreg.io.messages import format_option
from linreg.io.read_options import ReadOptions

BLOCK_CHARACTERS = 4_000_000
BLOCK_CHARACTERS_PER_COLUMN = 3000
SAMPLE_LINES = 130  # HEADER_SEARCH_ROWS, and 30 data rows to detect the dialect
MAX_CELLS_PER_ROW = 50_000
NO_DELIMITER = "\x1f"  # for a single-column file, in which 1,5 is one cell
DELIMITERS = NO_DELIMITER + "\t;|, "  # the earlier one wins a tie: 1,5;2,5 is two cells
QUOTED_CELL = r'"[^"]*(?:""[^"]*)*"'
RaggedRows = dict[int, list[str]]  # the rows with an unexpected cell count, by row index


def open_delimited(file: IO[bytes], expected_names: Row, options: ReadOptions) -> RawTable:
    """Detect the encoding, the delimiter and the header, which should contain `expected_names`."""
    detected_encoding = None if options.encoding else detect_encoding(file)
    encoding = options.encoding or detected_encoding
    stream = io.TextIOWrapper(file, encoding, newline="")
    lines = (_read_line(stream) for _ in range(SAMPLE_LINES if encoding else 0))
    sample = "".join(lines).removeprefix("\ufeff")
    if not encoding or "\0" in sample.partition("\n")[0]:
        raise InputError(
            "The file is not text, xlsx or Parquet. Save it in one of those formats or, if it is "
            f"text, pass its encoding, as in {format_option('encoding', 'utf-16-le')}."
        )
    candidates = [Tokenizer(x, options.quotes) for x in options.delimiter or DELIMITERS]
    tokenizer = max(candidates, key=lambda x: x.score_delimiter(sample, expected_names))
    delimiter, rows = tokenizer.delimiter, tokenizer.split_rows(sample)
    data_start, header = find_header(rows, expected_names, options.header)
    body = _drop_blank_rows(rows[data_start:])
    modal_width = Counter(map(len, body)).most_common(1)[0][0] if body else len(header)
    if delimiter == " " and options.header and len(header) > modal_width:
        if header[0] != "#" or len(header) > modal_width + 1:
            raise InputError(
                "The header has more words than the rows have cells. Quote any name that contains "
                f"a space, or pass {format_option('delimiter')}."
            )
        del header[0]
    # R's write.table omits the header of the row names. But 1,1,250 may be 1 and an unquoted 1,250.
    has_row_names = all(len(row) == len(header) + 1 and row[-1].strip() for row in body)
    may_be_thousands = delimiter == "," and all(row[-1].isdigit() for row in body)
    if body and has_row_names and (sample.startswith('"') or not may_be_thousands):
        header.insert(0, "")
    chunks = tokenizer.iter_chunks(sample, stream, len(header), data_start)
    table = RawTable(header, chunks, data_start, tokenizer.errors, delimiter, detected_encoding)
    if not options.pad_short_rows:  # some writers omit trailing empty cells, hence `modal_width`
        last_named_column = max(position for position, name in enumerate(header, 1) if name)
        table.min_cell_count = min(modal_width, last_named_column)
    if detected_encoding not in (None, "UTF-8"):
        option = format_option("encoding")
        table.notes.append(f"Read the file as {encoding}. If its text looks wrong, pass {option}.")
    return table


class Tokenizer:
    """A splitter of text into cells. A space delimiter matches any run of spaces and tabs."""

    def __init__(self, delimiter: str, quotes: bool | None):
        self.delimiter, self.quotes = delimiter, quotes
        self.errors: list[str] = []

    def score_delimiter(self, sample: str, expected_names: Row) -> tuple[float, ...]:
        """Return a sort key: the names found, several columns, and consistent row widths."""
        if self.delimiter not in sample + NO_DELIMITER or not sample.strip():
            return ()
        rows = _drop_blank_rows(self.split_rows(sample)) or [[""]]
        header, *body = rows[find_header_index(rows, expected_names) :]
        if self.delimiter == " " and sum(len(row) > 1 for row in body) < len(body) / 2:
            return ()
        consistent_count = sum(len(row) - len(header) in (0, 1) for row in body)
        return (
            count_names(header, expected_names),
            len(header) > 1,
            consistent_count > len(body) / 2,
        )

    def split_rows(self, text: str) -> list[list[str]]:
        (column,), ragged = self._split_columns(self._strip_padding(text), width=1)
        single_cells = iter(column.to_pylist())
        return [ragged.get(i) or [next(single_cells)] for i in range(len(column) + len(ragged))]

    def iter_chunks(self, head: str, stream: IO[str], width: int, skip: int) -> Iterator[RawChunk]:
        """Yield the rows of `head` and then of `stream`, except for the first `skip` rows."""
        block_size = max(BLOCK_CHARACTERS, BLOCK_CHARACTERS_PER_COLUMN * width)
        block = head + stream.read(block_size) + _read_line(stream)
        line_number = 1
        while block:
            next_block = stream.read(block_size) + _read_line(stream)
            if not next_block:
                block = block.rstrip("\r\n\x1a") + "\n"  # \x1a is the DOS end-of-file marker
            chunk, remainder, line_count = self._parse_block(block, width, line_number)
            columns = [column[skip:] for column in chunk.columns]
            yield RawChunk(columns, chunk.line_numbers[skip:], chunk.cell_counts[skip:])
            line_number += line_count
            skip = max(0, skip - len(chunk.line_numbers))
            block = remainder + next_block
            if remainder and (not next_block or len(remainder) > MAX_TEXT_LENGTH):
                self.errors.append(
                    f'Line {line_number} opens a quote (") that is never closed. Close it, or pass '
                    f"{format_option('quotes', False)} if quotes are ordinary characters."
                )
                return

    def _parse_block(self, block: str, width: int, first_line: int) -> tuple[RawChunk, str, int]:
        """Return the complete rows, the text of an unclosed last row, and the lines consumed."""
        block = self._strip_padding(block)
        # The appended blank line becomes an extra last row, unless an open quote absorbs it.
        columns, ragged = self._split_columns(block + "\r\n", width)
        columns, cell_counts = _insert_ragged_rows(columns, ragged)
        newline_counts = np.zeros(len(cell_counts), int)  # inside each row's cells
        if '"' in block and _count_newlines(block) + 1 != len(cell_counts):
            for column in columns:
                newline_counts += to_numpy(pc.count_substring_regex(column, r"\r\n|\r|\n"))
            for index, row in ragged.items():
                newline_counts[index] = _count_newlines(" ".join(row))
        offsets = np.cumsum(newline_counts + 1) - (newline_counts + 1)  # of each row's first line
        remainder = ""
        may_be_blank = (cell_counts == 1) | (to_numpy(pc.binary_length(columns[0])) == 0)
        if newline_counts.any() or may_be_blank[:-1].any():
            lines = io.StringIO(block, newline="").readlines()
            remainder = "".join(lines[offsets[-1] :])
            for index in np.flatnonzero(may_be_blank[:-1]).tolist():
                if width > 1 and not lines[offsets[index]].strip():
                    cell_counts[index] = 0
            for index in np.flatnonzero(newline_counts[:-1]).tolist():
                start, end = offsets[index : index + 2]
                if self.quotes is None:
                    self._check_multiline_row(lines[start:end], width, first_line + start)
        columns = [column[:-1] for column in columns]
        return (
            RawChunk(columns, first_line + offsets[:-1], cell_counts[:-1]),
            remainder,
            offsets[-1],
        )

    def _check_multiline_row(self, lines: list[str], width: int, line_number: int) -> None:
        """Record an error if `lines` look like separate rows that a stray quote has joined."""
        first_row, *rows = (line.split(self.delimiter) for line in lines)
        numeric = [index for index, cell in enumerate(first_row[:width]) if has_number([cell])]
        if any(len(row) == width and has_number([row[i] for i in numeric]) for row in rows):
            self.errors.append(
                f'Line {line_number} opens a quote (") that ends on line {line_number + len(rows)} '
                f"and may enclose data rows. If it does, pass {format_option('quotes', False)}; "
                f"otherwise pass {format_option('quotes', True)}."
            )

    def _strip_padding(self, text: str) -> str:
        """Remove whitespace that Arrow would read as empty cells, or that precedes a quote."""
        if self.delimiter == " " and '"' not in text:
            return "\n".join(" ".join(line.split()) for line in io.StringIO(text, None)) + "\n"
        if self.delimiter == " ":
            padding = r"(?<![^ \t\r\n])[ \t]+|[ \t]+(?![^\r\n])"
            pattern = rf"((?<!\S){QUOTED_CELL})|{padding}|([ \t]+)"
            return re.sub(pattern, lambda match: match[1] or (" " if match[2] else ""), text)
        if '"' not in text or ' "' not in text or self.quotes is False:  # the first test is fastest
            return text
        cell_start = rf"(?<![^{re.escape(self.delimiter)}\r\n])"
        return re.sub(rf"{cell_start} *({QUOTED_CELL})", r"\1", text)

    def _split_columns(self, text: str, width: int) -> tuple[list[ArrowArray], RaggedRows]:
        """Return the columns of the rows that have `width` cells, and the other rows."""
        if width > MAX_CELLS_PER_ROW:
            raise InputError(f"A row has more than {MAX_CELLS_PER_ROW:,} cells. Remove columns.")
        rows_by_width = defaultdict(list)

        def collect_ragged_row(row: Any) -> str:
            rows_by_width[row.actual_columns].append(row)
            return "skip"

        data, names = (text or "\n").encode(), list(map(str, range(width)))
        table = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(
                delimiter=self.delimiter,
                quote_char=False if self.quotes is False else '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=collect_ragged_row,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
        ragged: RaggedRows = {}
        for row_width, rows in rows_by_width.items():
            columns, _ = self._split_columns("".join(row.text + "\n" for row in rows), row_width)
            for row, *cells in zip(rows, *(column.to_pylist() for column in columns), strict=True):
                ragged[row.number - 1] = cells
        columns = [x.combine_chunks() if x.num_chunks else from_strings([]) for x in table.columns]
        return columns, dict(sorted(ragged.items()))


def _read_line(stream: IO[str]) -> str:
    line = stream.readline(MAX_TEXT_LENGTH + 1)
    check_text_length(len(line))
    return line


def _insert_ragged_rows(columns: list[ArrowArray], ragged: RaggedRows) -> tuple[list[Any], Array]:
    """Return `columns` with the `ragged` rows padded or truncated, and each row's cell count."""
    width = len(columns)
    cell_counts = np.full(len(columns[0]) + len(ragged), width)
    if not ragged:
        return columns, cell_counts
    for index, row in ragged.items():
        has_extra_cells = "".join(row[width:]).strip()
        cell_counts[index] = len(row) if has_extra_cells else min(len(row), width)
    is_ragged = np.isin(np.arange(len(cell_counts)), list(ragged))
    file_order = from_numpy(is_ragged.argsort(kind="stable").argsort())
    merged = []
    for index, column in enumerate(columns):
        cells = from_strings([row[index] if index < len(row) else "" for row in ragged.values()])
        merged.append(pa.concat_arrays([column, cells]).take(file_order))
    return merged, cell_counts


def _drop_blank_rows(rows: list[list[str]]) -> list[list[str]]:
    return [row for row in rows if "".join(row).strip()]


def _count_newlines(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")
