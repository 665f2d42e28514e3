"""A file as a `ColumnSource`. The first pass profiles the columns; the second converts them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from linreg.errors import InputError, format_list
from linreg.inputs.columns import ColumnBatch, ColumnKind, ColumnSource, ColumnSpec, ColumnValues
from linreg.inputs.frames import apply_spec
from linreg.io import formats
from linreg.io.cells import ParsedColumn, parse_column
from linreg.io.chunk_converter import ChunkConverter, ScannedChunks
from linreg.io.chunks import RawChunk, RawTable
from linreg.io.column_parsers import CategoryParser, ColumnParser, DateParser, NumberParser
from linreg.io.column_profile import ColumnProfile
from linreg.io.disk_backed_list import DiskBackedList
from linreg.io.formats import FilePath, Progress
from linreg.io.header import resolve_names
from linreg.io.messages import format_option, quote_text
from linreg.io.read_options import ReadOptions


def open_file(path: FilePath, **read_options: Any) -> "FileColumns":
    """Open a file to pass as `data`, where a bare path would need read options.

    Args:
        path: The file, or a directory of Parquet files.
        **read_options: The attributes of `ReadOptions`, such as `decimal=","`.

    Raises:
        ParameterError: If an option is unknown or invalid.
    """
    formats.check_paths([path])
    return FileColumns(path, ReadOptions.from_keywords(read_options))


class TypedCategoryParser(ColumnParser):
    """A parser for a column that the file stores as categories. It keeps their labels and order."""

    def parse_cells(self, cells: ParsedColumn) -> ColumnValues:
        assert cells.categories is not None
        column = replace(self.column, parse_options=self.parse_options)
        return apply_spec(column, cells.categories)


class FileColumns(ColumnSource):
    """The columns of a file. Set the configuration attributes before the first read."""

    def __init__(self, path: FilePath, options: ReadOptions, progress: Progress | None = None):
        self.path, self.options, self.progress = path, options, progress
        self.expected_names: Sequence[str] = ()  # these identify the header row
        self.excluded: Collection[str] = ()  # from a formula's dot
        self.kept: Collection[str] = ()  # even if they have an exclusion reason
        self.categorical: Collection[str] = ()
        self.raw_chunks: DiskBackedList[RawChunk] | None = None  # if set, receives every chunk
        self.strict = True  # see `ChunkConverter.convert_chunks`
        self.exclusion_reasons: dict[str, str] = {}  # by column name
        self._copy_fd = formats.copy_if_pipe(path, self)
        self._profiles: dict[str, ColumnProfile] = {}
        self._is_consumed = False

    @cached_property
    def table(self) -> RawTable:
        return formats.open_table(self.path, self._copy_fd, self.expected_names, self.options)

    @property
    def names(self) -> list[str]:  # type: ignore[override]
        return self.table.names

    def resolve_name(self, name: str) -> str:
        self.expected_names = self.expected_names or [name]
        return resolve_names([name], self.names)[0]

    def list_other_columns(self, excluded_columns: Collection[str]) -> list[str]:
        """Return the other columns, except those that have an exclusion reason."""
        others = [x for x in self.names if x not in excluded_columns and x not in self.excluded]
        self._scan_columns([*excluded_columns, *others], self.categorical)
        for name in others:
            reason = self._profiles[name].get_exclusion_reason(self._get_kind(name) == "category")
            is_unnamed = name == self.names[0] and not self.table.header[0]
            if name in self.table.index_columns:
                reason = "the table's index"
            elif is_unnamed or name.startswith("Unnamed: 0"):
                reason = "an unnamed index"
            if reason and name not in self.kept and name not in self.categorical:
                self.exclusion_reasons[name] = reason
        return [name for name in others if name not in self.exclusion_reasons]

    def select(self, requested_columns: Sequence[ColumnSpec]) -> Sequence[ColumnSpec]:
        """Read `requested_columns`, or raise one InputError that lists all their errors."""
        requested_names = [column.name for column in requested_columns]
        if not self.expected_names:  # detect the header again, now that there are names to match
            self.expected_names = requested_names
            vars(self).pop("table", None)
        saved_options = next((x.parse_options for x in requested_columns if x.parse_options), {})
        self.options = self.options.merge_persistent_options(saved_options)
        names = resolve_names(requested_names, self.names)
        if len(set(names)) < len(names):
            raise InputError(f"Two of {requested_names} match one column. Use the exact names.")
        parsers = self._make_parsers(dict(zip(names, requested_columns, strict=True)))
        self.table.errors += [self._errors[name] for name in names if name in self._errors]
        self.row_id_kind = "line" if self.table.delimiter else "row"
        self.converter = ChunkConverter(parsers, self.options.totals, self.row_id_kind)
        row_notes = self.converter.convert_chunks(self._scanned, self.table.errors, self.strict)
        self.exclusion_reasons = {x: y for x, y in self.exclusion_reasons.items() if x not in names}
        self.notes = [*self.table.notes, *row_notes, *self._describe_columns(names)]
        self.notes += [note for parser in parsers for note in parser.notes]
        del self._scanned
        self._profiles = {}
        return [replace(parser.column, parse_options=parser.parse_options) for parser in parsers]

    def iter_batches(self) -> Iterator[ColumnBatch]:
        return (batch for batch, _ in self.converter.iter_batches())

    def _scan_columns(self, names: Sequence[str], text_columns: Collection[str]) -> None:
        """Run the first pass over `names`, without parsing numbers in `text_columns`."""
        if self._is_consumed:
            del self.table
        self._is_consumed, self._text_columns = True, set(text_columns)
        self._scanned = ScannedChunks()
        self._typed_categories: set[str] = set()
        self._errors: dict[str, str] = {}  # by column name
        self._profiles = {name: ColumnProfile(name, self.options) for name in names}
        indices = {name: index for index, name in enumerate(self.names) if name in self._profiles}
        for chunk, rows in formats.read_chunks(self.path, self.table, self.progress):
            cells = {}
            for name, index in indices.items():
                decimals = None if name in text_columns else self.options.decimal or ".,"
                parsed = chunk.parsed_columns.get(index)
                cells[name] = parsed or parse_column(chunk.columns[index], decimals, name)
                if cells[name].categories is not None:
                    self._typed_categories.add(name)
                if cells[name].error:
                    self._errors[name] = cells[name].error
                self._profiles[name].add_chunk(cells[name], rows.is_regular)
            self._scanned.append((rows, cells))
            if self.raw_chunks is not None:
                self.raw_chunks.append(chunk)

    def _get_kind(self, name: str) -> ColumnKind:
        is_declared = name in self.categorical or name in self.table.categorical_columns
        return "category" if is_declared else self._profiles[name].kind

    def _make_parsers(self, columns: dict[str, ColumnSpec]) -> list[ColumnParser]:
        """Return a parser for each of `columns`, running the first pass if necessary."""
        if not self._profiles or not self._profiles.keys() >= columns.keys():
            text_columns = [name for name, column in columns.items() if column.kind == "category"]
            self._scan_columns(list(columns), [*self.categorical, *text_columns])
        kinds = {name: column.kind or self._get_kind(name) for name, column in columns.items()}
        categorical = {name for name in kinds if kinds[name] == "category"}
        if any(self._profiles[name].value_counts for name in categorical - self._text_columns):
            self._scan_columns(list(self._profiles), categorical)  # "007" was parsed as 7
        numeric_profiles = [self._profiles[name] for name in kinds if kinds[name] == "number"]
        decimals = {profile.decimal for profile in numeric_profiles if profile.decimal}
        parsers: list[ColumnParser] = []
        for name, kind in kinds.items():
            column, profile = replace(columns[name], kind=kind), self._profiles[name]
            if name in self._typed_categories:
                parsers.append(TypedCategoryParser(column, profile))
            elif kind == "number":
                parsers.append(NumberParser(column, profile, decimals, self.table.delimiter))
            elif kind == "date":
                parsers.append(DateParser(column, profile))
            else:
                parsers.append(CategoryParser(column, profile, self.table.detected_encoding))
        return parsers

    def _describe_columns(self, selected_names: list[str]) -> list[str]:
        """Return notes on the excluded columns, and on tokens that were read as missing."""
        reasons = self.exclusion_reasons
        notes = [f"Left out column {quote_text(name)}: {reasons[name]}." for name in reasons]
        if notes:
            notes[-1] += f" To include a column, name it in {format_option('keep')}."
        parsed_names = [x for x in [*selected_names, *reasons] if x not in self._typed_categories]
        profiles = [self._profiles[name] for name in parsed_names]
        for token in ("NA", "N/A", "n/a", "-"):
            if names := [quote_text(x.name) for x in profiles if x.treats_as_missing(token)]:
                notes.append(
                    f"Read {token!r} as a missing value in {format_list(names)}. If it is a "
                    f"category, pass {format_option('not_missing', token)}."
                )
        return notes
