"""Header row detection and column name matching."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from linreg.errors import InputError, format_list, format_suggestion
from linreg.inputs.columns import normalize_text
from linreg.inputs.number_parsing import parse_number
from linreg.io.messages import format_option, quote_text

HEADER_SEARCH_ROWS = 100
Row = Sequence[str]


def find_header_index(rows: Sequence[Row], expected_names: Row) -> int:
    """Return the index of the most header-like row among those with most `expected_names`."""
    counts = [count_names(row, expected_names) for row in rows[:HEADER_SEARCH_ROWS]]
    scores = {i: _score_header(rows[i]) for i, count in enumerate(counts) if count == max(counts)}
    best = max(scores, key=scores.__getitem__)
    # Of tied rows above the first number, take the last: metadata "Target,y" may precede "x,y".
    data_start = next((i for i in range(best + 1, len(counts)) if has_number(rows[i])), 0)
    ties = [i for i in range(best, data_start) if counts[i] and scores.get(i) == scores[best]]
    return max(ties, default=best)


def _score_header(row: Row) -> tuple[int, ...]:
    """Return a sort key that ranks a header above a title, a data row and a comment."""
    nonempty = [index for index, cell in enumerate(row) if cell.strip()]
    is_comment = "".join(row).startswith("#")
    return min(len(nonempty), 2), not has_number(row), max(nonempty, default=-1), not is_comment


def find_header(
    rows: Sequence[Row], expected_names: Row, has_header: bool
) -> tuple[int, list[str]]:
    """Return the index of the first data row, and the header's cells."""
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError("The file is empty. It needs a header row, then data rows.")
    if not has_header:
        return 0, [f"column{index + 1}" for index in range(max(map(len, rows)))]
    header_index = find_header_index(rows, expected_names)
    header = [cell.strip() for cell in rows[header_index]]
    names = [cell for cell in header if cell]
    # Numeric names are accepted only if consecutive, like years or pandas' default 0, 1, 2.
    offsets = {int(name) - index for index, name in enumerate(names) if name.isdecimal()}
    is_consecutive = len(offsets) == 1 and all(map(str.isdecimal, names))
    if all(map(_is_number, names)) and not (is_consecutive and count_names(header, expected_names)):
        raise InputError(
            f"No header row was found. If there is none, pass {format_option('header', False)} "
            "and refer to the columns as column1, column2 and so on."
        )
    if 0 < header_index < len(rows) - 1:
        above, below = (list(map(_is_number, rows[header_index + i])) for i in (-1, 1))
        if above == below and any(above):
            raise InputError(
                f"Row {header_index} looks like data, but is above the header. Move it below the "
                "header or, if it is a title, insert an empty row after it."
            )
    return header_index + 1, header


def count_names(row: Row, expected_names: Row) -> int:
    """Return how many of `expected_names` occur in `row`."""
    return len(set(map(_normalize_name, row)) & set(map(_normalize_name, expected_names)))


def has_number(row: Row) -> bool:
    return any(map(_is_number, row))


def make_unique_names(header: Row) -> list[str]:
    """Return the column names, adding the position to each empty or duplicated one."""
    names = [" ".join(cell.split()) for cell in header]
    counts = Counter(names)
    for index, name in enumerate(names):
        if not name:
            names[index] = f"column{index + 1}"
        elif counts[name] > 1:
            names[index] = f"{name} (column {index + 1})"
    return names


def resolve_names(requested_names: Row, names: Row) -> list[str]:
    """Return each requested name's exact match in `names`, or else its only normalized match."""
    exact_names, resolved, errors = set(names), [], []
    for name in requested_names:
        matches = [name]
        if name not in exact_names:
            matches = [other for other in names if _normalize_name(other) == _normalize_name(name)]
        resolved += matches
        if len(matches) > 1:
            errors.append(f"{quote_text(name)} could mean {' or '.join(map(quote_text, matches))}.")
        elif not matches:
            suggestion = format_suggestion(name, names)
            errors.append(f"The file has no column {quote_text(name)}.{suggestion}")
    if not errors:
        return resolved
    errors.append(f"Its columns: {format_list(map(quote_text, names), 30)}.")
    if len(names) == 1:
        errors.append(f"If those are split incorrectly, pass {format_option('delimiter')}.")
    if has_number(names):
        errors.append(f"If those are not names, pass {format_option('header', False)}.")
    if not all(name.isascii() and name.isprintable() for name in names):
        errors.append(f"If those are decoded incorrectly, pass {format_option('encoding')}.")
    raise InputError(" ".join(errors))


def _is_number(cell: str) -> bool:
    number = parse_number(cell.strip())
    return number is not None and not number.unit.isalpha()


@lru_cache(4096)
def _normalize_name(name: str) -> str:
    return normalize_text(name.replace("_", " ")).removeprefix("# ")  # np.savetxt adds "# "
