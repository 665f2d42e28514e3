"""Render tables as terminal text, HTML or CSV, escaping user-supplied strings for each."""

import io
import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

Cell = str | int | float | None

_BIDI_CONTROLS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def escape_control_characters(text: str) -> str:
    """Replace the control and bidirectional formatting characters in `text` with escapes."""
    return "".join(
        repr(char)[1:-1]
        if unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") or char in _BIDI_CONTROLS
        else char
        for char in text
    )


def escape_spreadsheet_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it (CSV injection)."""
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text


def format_number(value: float) -> str:
    """Format an integer in full, and a float to at least six significant digits."""
    if isinstance(value, Integral):
        return f"{value:,}"
    if math.isnan(value):
        return "NaN"
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e10 else f"{value + 0.0:.6g}"


def format_p_value(p: float) -> Cell:
    """Round `p` to four significant digits, or return a bound if it underflowed to 0."""
    return "< 1e-300" if p == 0 else float(f"{p:.4g}")


def _format_cell(cell: Cell) -> str:
    if cell is None:
        return ""
    return escape_control_characters(cell) if isinstance(cell, str) else format_number(cell)


def _escape_csv_cell(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    return escape_spreadsheet_formula(escape_control_characters(cell))


def _compute_display_width(text: str) -> int:
    """Return the number of terminal columns that `text` occupies."""
    base_chars = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in base_chars)


@dataclass(frozen=True, repr=False)
class Table:
    """Rows under a header. Columns that hold numbers are right-aligned."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    notes: Sequence[str] = ()

    def _list_alignments(self) -> list[str]:
        return [
            "left" if all(isinstance(row[column], str | None) for row in self.rows) else "right"
            for column in range(len(self.header))
        ]

    def __repr__(self) -> str:
        grid = [[_format_cell(cell) for cell in row] for row in [self.header, *self.rows]]
        widths = [max(map(_compute_display_width, column)) for column in zip(*grid, strict=True)]
        grid.insert(1, ["-" * width for width in widths])
        alignments = self._list_alignments()
        lines = [escape_control_characters(self.title)] if self.title else []
        for row in grid:
            cells = []
            for text, width, alignment in zip(row, widths, alignments, strict=True):
                padding = " " * (width - _compute_display_width(text))
                cells.append(padding + text if alignment == "right" else text + padding)
            lines.append("  ".join(cells).rstrip())
        return "\n".join([*lines, *map(escape_control_characters, self.notes)])

    def _repr_html_(self) -> str:
        from html import escape

        alignments = self._list_alignments()

        def format_row(tag: str, row: Sequence[Cell]) -> str:
            cells = (
                f'<{tag} style="text-align:{alignment}">{escape(_format_cell(cell))}</{tag}>'
                for cell, alignment in zip(row, alignments, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        caption = f"<caption>{escape(_format_cell(self.title))}</caption>" if self.title else ""
        header = format_row("th", self.header)
        body = "".join(format_row("td", row) for row in self.rows)
        notes = "".join(f"<p>{escape(_format_cell(note))}</p>" for note in self.notes)
        # The classes stop MathJax from typesetting a name such as "$ per $".
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table>{caption}'
            f"<thead>{header}</thead><tbody>{body}</tbody></table>{notes}</div>"
        )

    def to_csv(self) -> str:
        """Return the header and the rows as CSV, with numbers at full precision."""
        import csv

        output = io.StringIO()
        writer = csv.writer(output, lineterminator="\n")
        writer.writerows(map(_escape_csv_cell, row) for row in [self.header, *self.rows])
        return output.getvalue()


class TableDisplayMixin:
    """A result that prints as its `table()`, in a terminal and in a notebook."""

    def table(self) -> Table:
        """Return the result as a table."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()
