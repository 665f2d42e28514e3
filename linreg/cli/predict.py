"""`linreg predict`."""

import atexit
import gc
import io
import sys
from typing import Any

import click

from linreg.cli.file_options import INPUT_PATH, read_options
from linreg.cli.terminal import print_note, show_progress
from linreg.io.messages import use_flag_syntax


@click.command()
@click.argument("model", type=click.Path(exists=True, dir_okay=False))
@click.argument("file", type=INPUT_PATH)
@click.option("--output", "-o", metavar="FILE.csv", help="Write here, not to standard output.")
@click.option(
    "--interval",
    type=click.Choice(["prediction", "confidence"]),
    help="Add the bounds for a new observation, or for the mean response.",
)
@click.option("--level", default=0.95, show_default=True, help="The interval's confidence level.")
@click.option(
    "--weights",
    metavar="COLUMN",
    help="The new rows' weights, for a prediction interval. The default is the fit's column.",
)
@read_options
@use_flag_syntax()
def predict(model: str, file: str, output: str | None, **options: Any) -> None:
    """Write each row of a file with a saved model's prediction, as CSV.

    MODEL comes from `linreg fit --save`. FILE needs the model's columns, in any order.
    """
    from linreg.tables import predict_file

    atexit.register(gc.freeze)  # skips the garbage collection at exit, about 25 ms
    to_stdout = output in (None, "-")
    if to_stdout and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # override the console's settings
    progress = None if to_stdout and sys.stdout.isatty() else show_progress  # would mix with rows
    destination = sys.stdout if to_stdout else output
    result = predict_file(model, file, destination, progress=progress, **options)
    for text in result.notes:
        print_note(text)
