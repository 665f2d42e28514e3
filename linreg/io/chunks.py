"""The format-independent representation of a file: a header and chunks of raw rows."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from linreg.errors import InputError
from linreg.inputs.arrays import Array
from linreg.io.arrow import ArrowArray
from linreg.io.cells import ParsedColumn
from linreg.io.header import make_unique_names

MAX_TEXT_LENGTH = 10_000_000  # characters in a cell, or in a line of a text file


def check_text_length(length: int) -> None:
    if length > MAX_TEXT_LENGTH:
        raise InputError(f"A line or cell has over {MAX_TEXT_LENGTH:,} characters. Shorten it.")


@dataclass
class RawChunk:
    """Consecutive rows, with their cells as stored in the file."""

    columns: list[ArrowArray]  # short rows are padded
    line_numbers: Array  # of each row's first line, from 1
    cell_counts: Array  # before padding; 0 for a blank line
    parsed_columns: dict[int, ParsedColumn] = field(default_factory=dict)  # a workbook's, by index


@dataclass
class RawTable:
    """An open file, positioned after its header."""

    header: list[str]
    chunks: Iterator[RawChunk]
    data_start: int = 0  # the number of rows above the data
    errors: list[str] = field(default_factory=list)  # appended to while `chunks` is consumed
    delimiter: str | None = None
    detected_encoding: str | None = None
    min_cell_count: int = 0  # of a complete row
    index_columns: Collection[str] = ()  # as declared by the file's metadata
    categorical_columns: Collection[str] = ()
    byte_count: int = 0
    get_byte_offset: Callable[[], int] = int

    def __post_init__(self) -> None:
        self.names = make_unique_names(self.header)
        rows = "1 row" if self.data_start == 2 else f"{self.data_start - 1} rows"
        self.notes = [f"Skipped {rows} above the header."] if self.data_start > 1 else []
