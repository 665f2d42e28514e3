"""`linreg fit`."""

import atexit
import gc
from contextlib import suppress
from typing import Any

import click

from linreg.cli.file_options import INPUT_PATH, TEST_SIZE, column_options, parse_pairs, read_options
from linreg.cli.terminal import FIGURE_PATH, print_note, show_progress
from linreg.io.messages import use_flag_syntax


def _parse_value(text: str) -> object:
    """Return `text` as an int, float, bool or None, or else unchanged."""
    for number_type in (int, float):
        with suppress(ValueError):
            return number_type(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


@click.command()
@click.argument("file", type=INPUT_PATH)
@column_options
@click.option("--solver", metavar="NAME", help="See `solvers`. The default is qr.")
@click.option("--ridge", type=_parse_value, metavar="SIZE|cv", help="The L2 penalty.")
@click.option("--lasso", type=_parse_value, metavar="SIZE|cv", help="The L1 penalty.")
@click.option("--learning-rate", type=_parse_value, metavar="RATE|auto", help="The step size.")
@click.option("--max-iter", type=_parse_value, metavar="N", help="The iteration limit.")
@click.option("--tol", type=_parse_value, metavar="SIZE", help="Stopping tolerance; 0 disables it.")
@click.option("--batch-size", type=_parse_value, metavar="N", help="The rows per mini-batch.")
@click.option(
    "--param", multiple=True, callback=parse_pairs, metavar="NAME=VALUE", help="A solver parameter."
)
@click.option("--no-intercept", is_flag=True, help="Fit through the origin.")
@click.option("--test-size", **TEST_SIZE)
@click.option("--folds", default=5, show_default=True, help="For cross-validation; 0 for none.")
@click.option("--seed", default=42, show_default=True, help="The seed of the split and the folds.")
@click.option(
    "--errors",
    type=click.Choice(["classical", "hc0", "hc1", "hc2", "hc3", "cluster"], case_sensitive=False),
    default="classical",
    help="The type of standard error; hc0 to hc3 are robust to heteroscedasticity.",
)
@click.option("--groups", metavar="COLUMN", help="The cluster labels, for --errors cluster.")
@click.option("--level", default=0.95, show_default=True, help="The intervals' confidence level.")
@click.option("--plot", type=FIGURE_PATH, help="Plot the fit and diagnostics (.png, .svg or .pdf).")
@click.option("--save", metavar="MODEL.json", help="Save the model, for `linreg predict`.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of the table.")
@read_options
@use_flag_syntax()
def fit(file: str, param: dict[str, str], as_json: bool, **options: Any) -> None:
    """Fit one column of a file on the others, or fit a formula, and print the coefficient table.

    FILE is CSV, TSV, xlsx or Parquet, or - for standard input. Notes on excluded rows and columns
    go to standard error.
    """
    import json

    from linreg.tables import fit_file

    atexit.register(gc.freeze)  # skips the garbage collection at exit, about 25 ms
    parameters = {name.replace("-", "_"): _parse_value(text) for name, text in param.items()}
    result = fit_file(file, param=parameters, progress=show_progress, on_note=print_note, **options)
    output = json.dumps(result.to_dict(), indent=2) if as_json else result.table(with_notes=False)
    click.echo(output)
