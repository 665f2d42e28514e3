"""Formatting of option names and cell values in messages."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_uses_flag_syntax = ContextVar("uses_flag_syntax", default=False)


@contextmanager
def use_flag_syntax() -> Iterator[None]:
    """Make `format_option` return command-line flags in this context."""
    token = _uses_flag_syntax.set(True)
    try:
        yield
    finally:
        _uses_flag_syntax.reset(token)


def format_option(name: str, value: object = None) -> str:
    """Return an option as the caller types it: `date_order='dmy'`, or `--date-order dmy`."""
    if not _uses_flag_syntax.get():
        return f"{name}=" if value is None else f"{name}={value!r}"
    flag = ("--no-" if value is False else "--") + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return flag
    is_shell_word = re.fullmatch(r"[\w./-]*\w", str(value))
    return f"{flag} {value}" if is_shell_word else f"{flag} {value!r}"


def format_choices(name: str, *values: object) -> str:
    """Return alternative values of an option, joined by "or"."""
    return " or ".join(format_option(name, value) for value in values)


def quote_text(text: str, max_length: int = 60) -> str:
    """Return the repr of a cell or a column name, truncated to `max_length` characters."""
    return repr(text if len(text) <= max_length else text[:max_length] + "…")
