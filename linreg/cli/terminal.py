"""Notes and progress bars. They go to standard error, so standard output holds only results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from linreg.display import escape_control_characters

FIGURE_PATH = click.Path(dir_okay=False, path_type=Path)


def escape_lines(text: str) -> str:
    """Escape every control character in `text` except line feeds."""
    return "\n".join(escape_control_characters(line) for line in text.split("\n"))


def print_note(text: str) -> None:
    """Print `text` as a note on standard error."""
    click.echo(f"Note: {escape_lines(text)}", err=True)


@contextmanager
def show_progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show a progress bar if stderr is a terminal, and yield `advance(count)` to update it."""
    with click.progressbar(
        length=total,
        label=escape_control_characters(label),
        file=sys.stderr,
        hidden=not sys.stderr.isatty(),
    ) as bar:
        yield bar.update
