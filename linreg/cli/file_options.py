"""The options that the file commands share."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

Command = Callable[..., None]
INPUT_PATH = click.Path(exists=True, allow_dash=True)


def parse_test_size(text: str) -> float:
    """Parse a row count, or a fraction between 0 and 1."""
    with suppress(ValueError):
        if text.isdecimal():
            return int(text)
        if 0 < float(text) < 1:
            return float(text)
    raise click.BadParameter(f"expected a fraction between 0 and 1 or a row count, not {text!r}.")


def _parse_names(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    """Split each text at commas. A name that contains a comma is double-quoted, as in CSV."""
    import csv

    rows = csv.reader([" ".join(text.splitlines()) for text in texts], skipinitialspace=True)
    return [name for row in rows for name in row if name]


def parse_pairs(
    _: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, str]:
    """Parse a repeated option whose values are NAME=VALUE."""
    for text in texts:
        if "=" not in text:
            raise click.BadParameter(f"expected {option.metavar}, not {text!r}.")
    return {name.strip(): value.strip() for name, value in (x.split("=", 1) for x in texts)}


def _combine_options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add_options(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add_options


_NAMES: dict[str, Any] = {"multiple": True, "metavar": "A,B", "callback": _parse_names}
_TEXTS: dict[str, Any] = {"multiple": True, "metavar": "TEXT"}
_PAIRS: dict[str, Any] = {"multiple": True, "metavar": "COLUMN=LABEL", "callback": parse_pairs}
TEST_SIZE: dict[str, Any] = {
    "type": parse_test_size,
    "metavar": "SIZE",
    "help": "The fraction or number of rows to hold out as a test set.",
}

column_options = _combine_options(
    click.option("--target", metavar="COLUMN", help="The column to predict."),
    click.option("--formula", metavar="FORMULA", help="Instead of --target: 'log(y) ~ x + zone'."),
    click.option("--features", **_NAMES, help="Use only these columns."),
    click.option("--exclude", **_NAMES, help="Exclude these columns."),
    click.option("--keep", **_NAMES, help="Include these columns even if excluded by default."),
    click.option("--categorical", **_NAMES, help="Read these as categories, even if numeric."),
    click.option("--baseline", **_PAIRS, help="Set a column's reference category."),
    click.option("--weights", metavar="COLUMN", help="The column of sample weights."),
)

read_options = _combine_options(
    click.option("--delimiter", metavar="CHAR", help="The cell separator, such as ';' or tab."),
    click.option("--encoding", metavar="NAME", help="The text encoding, such as cp1252."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal separator."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="For 01/02/03."),
    click.option("--first-year", type=int, metavar="YEAR", help="The earliest two-digit year."),
    click.option("--missing", **_TEXTS, help="A missing-value code, such as -999."),
    click.option("--not-missing", **_TEXTS, help="Read this token, such as NA, as a value."),
    click.option("--keep-case", is_flag=True, help="Make categories case-sensitive (mg, Mg)."),
    click.option("--totals", type=click.Choice(["keep", "drop"]), help="For aggregate rows."),
    click.option("--pad-short-rows", is_flag=True, help="Pad short rows with missing values."),
    click.option("--quotes/--no-quotes", default=None, help="Parse all quotes, or none."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--header/--no-header", default=True, help="With none, names are column1, ..."),
)
