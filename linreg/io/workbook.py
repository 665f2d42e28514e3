"""Reading of a workbook's sheet, with merged cells and percentages as they are displayed."""

import posixpath
import re
from collections.abc import Iterator
from datetime import timedelta
from itertools import compress
from typing import IO, Any
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np

from linreg.errors import InputError, format_list, format_suggestion
from linreg.inputs.arrays import Array
from linreg.inputs.columns import format_level
from linreg.io.arrow import ArrowArray, format_days, from_strings
from linreg.io.cells import ParsedColumn
from linreg.io.chunks import RawChunk, RawTable, check_text_length
from linreg.io.header import HEADER_SEARCH_ROWS, Row, count_names, find_header
from linreg.io.messages import format_option, quote_text
from linreg.io.read_options import ReadOptions

BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}  # the percentages, by numFmtId
FORMAT_LITERAL_PATTERN = re.compile(r'"[^"]*"|[\\_*].')  # quoted, escaped, padding or fill


def open_workbook(file: IO[bytes], names: Row, options: ReadOptions, is_xlsx: bool) -> RawTable:
    """Read `options.sheet`, or else the first visible sheet that contains most of `names`."""
    try:
        import python_calamine as calamine
    except ImportError:
        raise InputError(
            "Reading a workbook requires the excel extra. In linreg's source directory, run: "
            'pip install ".[excel]". Or save the table as CSV.'
        ) from None

    def score_sheet(sheet: Any) -> int:
        rows = _format_rows(sheet.to_python(False, HEADER_SEARCH_ROWS))
        return max((count_names(row, names) for row in rows), default=-1)

    try:
        file.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(file)
        if options.sheet not in (None, *book.sheet_names):
            available = format_list(book.sheet_names)
            hint = format_suggestion(str(options.sheet), book.sheet_names)
            raise InputError(f"No sheet '{options.sheet}' among {available}.{hint}")
        visible = calamine.SheetVisibleEnum.Visible
        visible_titles = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
        titles = [options.sheet] if options.sheet else visible_titles
        sheets = [book.get_sheet_by_name(title, load_merged_cells=is_xlsx) for title in titles]
        sheet = max(sheets, key=score_sheet)
        rows: Any = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        merged_ranges = sheet.merged_cell_ranges if is_xlsx else []
    except calamine.CalamineError as error:
        raise InputError(f"Cannot read the workbook ({error}). Save it again as xlsx.") from None
    for (top, left), (bottom, _) in merged_ranges:  # copy a merged cell to each row that it spans
        for row in rows[top + 1 : bottom + 1] if left < len(rows[0]) else []:
            row[left] = rows[top][left]
    start, header = find_header(_format_rows(rows[:HEADER_SEARCH_ROWS]), names, options.header)
    is_percent = np.zeros((len(rows), len(header)), bool)
    for row_index, column_index in (
        _iter_percent_cells(ZipFile(file), sheet.name) if is_xlsx else ()
    ):
        is_percent[row_index : row_index + 1, column_index : column_index + 1] = True
    chunk = RawChunk([], np.arange(start, len(rows)) + 1, np.full(len(rows) - start, len(header)))
    for index, mask in enumerate(is_percent[start:].T):
        cells = [row[index] for row in rows[start:]]
        strings, chunk.parsed_columns[index] = _parse_cells(cells, mask)
        chunk.columns.append(strings)
    table = RawTable(header, iter([chunk]), start)
    if len(book.sheet_names) > 1:
        note = f"Read the sheet {quote_text(sheet.name)}; {format_option('sheet')} selects another."
        table.notes.insert(0, note)
    return table


def _parse_cells(cells: list[Any], is_percent: Array) -> tuple[ArrowArray, ParsedColumn]:
    """Return a column as displayed text and as parsed values, in which 5% is 5."""
    is_number = np.array([type(cell) in (int, float) for cell in cells], bool)
    unit = "%" if (is_percent & is_number).any() else ""
    texts = list(map(_format_cell, cells))
    if unit:
        is_number &= is_percent  # an unformatted number among percentages is a parse error
        for index in np.flatnonzero(is_number):
            cells[index] = float(f"{100 * cells[index]:.15g}")  # Excel keeps 15 digits
            texts[index] = f"{format_level(cells[index])}%"
    strings, values = from_strings(texts), np.array(list(compress(cells, is_number)), float)
    return strings, ParsedColumn.from_values(strings, is_number, values, unit=unit)


def _format_rows(rows: list[list[Any]]) -> list[list[str]]:
    return [list(map(_format_cell, row)) for row in rows]


def _format_cell(cell: object) -> str:
    if isinstance(cell, timedelta):
        return format_days(cell / timedelta(days=1))
    if isinstance(cell, float):
        return format_level(cell)
    text = str(getattr(cell, "value", cell))  # an error cell has a value such as "#N/A"
    check_text_length(len(text))
    return text


def _iter_percent_cells(archive: ZipFile, title: str) -> Iterator[tuple[int, int]]:
    """Yield the (row, column) of each cell with a percentage format, which calamine omits."""

    def find_attributes(member: str, path: str) -> list[dict[str, str]]:
        text = archive.read(member) if member in archive.namelist() else b"<empty/>"
        return [element.attrib for element in ElementTree.fromstring(text).iterfind(path)]

    custom = find_attributes("xl/styles.xml", "{*}numFmts/*")
    formats = BUILT_IN_FORMATS | {x["numFmtId"]: x["formatCode"] for x in custom}
    percent_styles = {
        str(index)
        for index, style in enumerate(find_attributes("xl/styles.xml", "{*}cellXfs/*"))
        if "%" in FORMAT_LITERAL_PATTERN.sub("", formats.get(style.get("numFmtId", ""), ""))
    }
    if not percent_styles:
        return
    sheet = next(x for x in find_attributes("xl/workbook.xml", "{*}sheets/*") if x["name"] == title)
    link_id = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = {x["Id"]: x["Target"] for x in find_attributes("xl/_rels/workbook.xml.rels", "*")}
    row_number = 0
    for _, row in ElementTree.iterparse(archive.open(posixpath.join("/xl", links[link_id])[1:])):
        if row.tag.endswith("}row"):  # without an "r", a row or cell follows the previous one
            row_number, column_number = int(row.get("r", row_number + 1)), 0
            for cell in row:
                letters = cell.get("r", "").rstrip("0123456789")
                column_number = _parse_column_letters(letters) or column_number + 1
                if cell.get("s", "0") in percent_styles:
                    yield row_number - 1, column_number - 1
            row.clear()


def _parse_column_letters(letters: str) -> int:
    """Return 1 for "A" and 27 for "AA"."""
    return sum(26**power * (ord(x) - ord("A") + 1) for power, x in enumerate(reversed(letters)))
