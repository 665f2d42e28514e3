"""CSV output of a file's rows, with result columns appended."""

from collections.abc import Iterable, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from linreg.display import escape_control_characters, escape_spreadsheet_formula
from linreg.inputs.arrays import Array, Matrix
from linreg.inputs.number_parsing import parse_number
from linreg.io import arrow
from linreg.io.arrow import ArrowArray
from linreg.io.chunks import RawChunk

# Text that a spreadsheet may evaluate, except for a negative literal or a lone sign.
FORMULA_PATTERN = r"^\s*([=@]|[-+]([eE]|.*[^-+\d.,eE]|.*[\d.,][-+]))"


def write_rows(
    output: IO[str],
    header: Sequence[str],
    result_names: Sequence[str],
    chunks: Iterable[RawChunk],
    results: Iterable[tuple[Array, Matrix]],
) -> None:
    """Write the rows that have results. `results` has (line numbers, values) for each chunk."""
    while set(result_names) & set(header):
        result_names = [f"new_{name}" for name in result_names]
    _write_columns(output, [arrow.from_strings([name]) for name in [*header, *result_names]])
    for chunk, (line_numbers, values) in zip(chunks, results, strict=True):
        has_result = np.isin(chunk.line_numbers, line_numbers)
        columns = [arrow.filter_array(column, has_result) for column in chunk.columns]
        _write_columns(output, [*columns, *map(arrow.from_numpy, values.T)])


def _write_columns(output: IO[str], columns: list[ArrowArray]) -> None:
    columns = list(map(_escape_formulas, columns))
    string_columns = (column for column in columns if column.type == pa.string())
    needs_quotes = any(arrow.contains_any_byte(column, b',"\r\n') for column in string_columns)
    quoting_style = "needed" if needs_quotes else "none"
    options = csv.WriteOptions(include_header=False, quoting_style=quoting_style)
    sink = pa.BufferOutputStream()
    csv.write_csv(pa.Table.from_arrays(columns, [""] * len(columns)), sink, options)
    text = str(sink.getvalue(), "utf-8")
    if output.isatty():
        text = "\n".join(map(escape_control_characters, text.split("\n")))
    output.write(text)


def _escape_formulas(column: ArrowArray) -> ArrowArray:
    """Prefix an apostrophe to each cell that a spreadsheet would evaluate as a formula."""
    if pa.types.is_primitive(column.type) and not pa.types.is_duration(column.type):
        return column
    strings = arrow.cast_to_strings(column)
    if arrow.is_numeric_text(strings):
        return strings
    is_formula = arrow.match_regex(strings, FORMULA_PATTERN)
    texts = arrow.filter_array(strings, is_formula).to_pylist()
    if not texts:
        return strings
    escaped = [x if parse_number(x.strip()) else escape_spreadsheet_formula(x) for x in texts]
    mask = arrow.from_numpy(is_formula.view(np.uint8)).cast(pa.bool_())
    return pc.replace_with_mask(strings, mask, arrow.from_strings(escaped))
