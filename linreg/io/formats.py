"""File access: format detection by magic number, decompression, Parquet and path checks."""

import json
import os
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import copy_context
from importlib import import_module
from importlib.util import find_spec
from lzma import LZMAError
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linreg.errors import InputError, InputTypeError, ParameterError
from linreg.inputs.columns import make_natural_sort_key
from linreg.io.arrow import ArrowArray
from linreg.io.chunks import RawChunk, RawTable, check_text_length
from linreg.io.delimited import open_delimited
from linreg.io.header import Row
from linreg.io.messages import format_option
from linreg.io.read_options import ReadOptions
from linreg.io.row_classifier import RowClassifier

FilePath = str | os.PathLike[str]  # "-" is standard input
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
MIN_BYTES_FOR_PROGRESS = 10_000_000
PARQUET_BATCH_CELLS = 500_000
COMPRESSION_BY_MAGIC = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}
READ_ERRORS = OSError, EOFError, zlib.error, LZMAError, BadZipFile, ParseError, pa.ArrowException


def copy_if_pipe(path: FilePath, owner: object) -> int | None:
    """If `path` is a pipe, return the descriptor of a copy that lives as long as `owner`."""
    if path != "-" and (os.path.isfile(path) or os.path.isdir(path)):
        return None
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    weakref.finalize(owner, copy.close)
    with _translate_errors(path), ExitStack() as stack:
        pipe = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        shutil.copyfileobj(pipe, copy)
        copy.flush()
    return copy.fileno()


def open_table(path: FilePath, copy_fd: int | None, names: Row, options: ReadOptions) -> RawTable:
    """Open `path`, or its copy, and read up to the header, which should contain `names`."""
    with _translate_errors(path), ExitStack() as stack:
        if copy_fd is None and os.path.isdir(path):
            return _open_parquet_directory(path)
        source = path if copy_fd is None else copy_fd
        file = stack.enter_context(open(source, "rb", closefd=copy_fd is None))
        byte_count = file.seek(0, os.SEEK_END)
        table = _open_by_magic(file, names, options)
        table.byte_count, table.get_byte_offset = byte_count, file.tell
        weakref.finalize(table, stack.pop_all().close)
        return table


def read_chunks(
    path: FilePath, table: RawTable, progress: Progress | None
) -> Iterator[tuple[RawChunk, RowClassifier]]:
    """Yield each chunk with its row classifier, prefetching the next on a second thread."""
    chunks = (chunk for chunk in table.chunks if len(chunk.line_numbers))
    items = ((x, RowClassifier(x, table.header, table.min_cell_count)) for x in chunks)
    if not progress or table.byte_count <= MIN_BYTES_FOR_PROGRESS:
        progress = hide_progress
    progress_bar = progress("Reading", table.byte_count)
    with _translate_errors(path), progress_bar as advance, ThreadPoolExecutor(1) as executor:
        item, reported_offset = next(items, None), 0
        while item:
            offset = max(reported_offset, table.get_byte_offset())
            advance(offset - reported_offset)
            # The thread formats error messages, so it needs the caller's option syntax.
            prefetch = executor.submit(copy_context().run, lambda: next(items, None))
            yield item
            item, reported_offset = prefetch.result(), offset


def hide_progress(label: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda amount: None)


def _open_by_magic(file: IO[bytes], expected_names: Row, options: ReadOptions) -> RawTable:
    file.seek(0)
    magic = file.read(5)
    file.seek(0)
    if magic == b"PAR1\x15":
        from pyarrow import parquet

        reader = parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        return _wrap_parquet_batches(reader.schema_arrow, reader.iter_batches)
    if magic in (b"ARROW", b"FEA1\0"):
        raise InputError("The file is Feather (Arrow IPC), which is not read. Save it as Parquet.")
    members: list[str] = []
    if magic.startswith(b"PK\x03\x04"):
        archive = ZipFile(file)
        members = [x for x in archive.namelist() if not x.startswith("__MACOSX") and x[-1] != "/"]
        if not {"[Content_Types].xml", "mimetype"} & set(members):  # not xlsx or ods
            if len(members) != 1:
                raise InputError(f"The archive has {len(members)} files. Extract it, and pass one.")
            return _open_by_magic(archive.open(members[0]), expected_names, options)
    if members or magic.startswith(b"\xd0\xcf\x11\xe0"):  # the magic number of xls
        from linreg.io.workbook import open_workbook

        return open_workbook(file, expected_names, options, is_xlsx="xl/workbook.xml" in members)
    for prefix, module_name in COMPRESSION_BY_MAGIC.items():
        if magic.startswith(prefix):
            return _open_by_magic(import_module(module_name).open(file), expected_names, options)
    return open_delimited(file, expected_names, options)


def _open_parquet_directory(path: FilePath) -> RawTable:
    """Open a directory of Parquet files as one table, with its Hive partition keys as columns."""
    from pyarrow.dataset import dataset

    files = dataset(os.fspath(path), format="parquet")
    if not files.files:
        raise InputError(f"The directory '{path}' contains no Parquet files. Pass a file.")
    keys = re.findall(r"([^/=]+)=[^/]*/", Path(os.path.relpath(files.files[0], path)).as_posix())
    if not set(keys) <= set(files.schema.names):  # Polars stores the keys in each file as well
        files = dataset(os.fspath(path), format="parquet", partitioning="hive")
    fragments = sorted(files.get_fragments(), key=lambda x: make_natural_sort_key(x.path))
    schemas = [files.schema, *(fragment.physical_schema for fragment in fragments)]
    schema = pa.unify_schemas(schemas, promote_options="permissive")  # promotes int to float

    def iter_batches(batch_size: int) -> Iterator[Any]:
        for fragment in fragments:
            yield from fragment.to_batches(schema, batch_size=batch_size, batch_readahead=0)

    return _wrap_parquet_batches(schema, iter_batches)


def _wrap_parquet_batches(schema: Any, iter_batches: Callable[[int], Iterator[Any]]) -> RawTable:
    def iter_chunks() -> Iterator[RawChunk]:
        first_row, width = 1, len(schema)
        for batch in iter_batches(max(1000, PARQUET_BATCH_CELLS // width)):
            columns = list(map(_restore_type, batch.columns, schema))
            yield RawChunk(columns, first_row + np.arange(len(batch)), np.full(len(batch), width))
            first_row += len(batch)

    metadata = schema.pandas_metadata or {}
    index = [name for name in metadata.get("index_columns", ()) if isinstance(name, str)]
    categorical = [x.name for x in schema if pa.types.is_dictionary(x.type) or x.type == pa.bool_()]
    for column in metadata.get("columns", ()):  # only pandas' metadata marks integer categories
        if column["pandas_type"] == "categorical":
            categorical.append(column["name"])
    return RawTable(
        schema.names, iter_chunks(), index_columns=index, categorical_columns=categorical
    )


def _restore_type(column: ArrowArray, field: Any) -> ArrowArray:
    """Return text as `pa.string()`, and a Period's ordinals as pandas' extension type."""
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":
        if not find_spec("pandas"):
            raise InputError(f"Column {field.name!r} holds pandas Periods. Run: pip install pandas")
        frequency = json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
        return column.cast(pa.array(import_module("pandas").PeriodIndex([], freq=frequency)).type)
    if column.type in (pa.string(), pa.large_string(), pa.string_view()):
        column = column.cast(pa.string())
        check_text_length(pc.max(pc.binary_length(column)).as_py() or 0)
    return column


@contextmanager
def _translate_errors(path: FilePath) -> Iterator[None]:
    """Convert the libraries' decoding and read errors to InputError."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"Cannot decode all of '{path}' ({getattr(error, 'reason', error)}). Pass its "
            f"encoding, as in {format_option('encoding', 'cp1252')}."
        ) from None
    except READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read '{path}' ({cause}). Check it, or save it again.") from None


def check_paths(inputs: Sequence[FilePath], outputs: Sequence[FilePath | None] = ()) -> None:
    """Raise if an output path is unwritable, or is the same file as an input or another output."""
    for input_path in inputs:
        if not isinstance(input_path, str | os.PathLike):
            raise InputTypeError(
                f"Expected a file path, not a {type(input_path).__name__}. For a table in memory, "
                "call linreg.fit(formula, data) and model.predict(data)."
            )
    used_files = [_get_file_identity(path) for path in inputs]
    for path in filter(None, outputs):
        if _get_file_identity(path) in used_files:
            raise ParameterError(f"Writing '{path}' would overwrite a file in use. Rename it.")
        is_special = os.path.exists(path) and not os.path.isfile(path)
        if is_special or not os.path.isdir(os.path.dirname(path) or "."):
            raise ParameterError(f"Cannot write '{path}'. Name a file in an existing directory.")
        used_files.append(_get_file_identity(path))


def _get_file_identity(path: FilePath) -> object:
    """Return a key that is equal for links to one file, and for it as redirected standard input."""
    try:
        status = os.stat(sys.stdin.fileno() if path == "-" else path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
