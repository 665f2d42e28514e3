"""`linreg compare`."""

from pathlib import Path
from typing import Any

import click

from linreg.cli.file_options import INPUT_PATH, TEST_SIZE, column_options, read_options
from linreg.cli.terminal import FIGURE_PATH, print_note, show_progress
from linreg.io.messages import use_flag_syntax


@click.command()
@click.argument("arguments", nargs=-1, metavar="[FILE] [NAME|SOLVER.py|DIRECTORY]...")
@column_options
@click.option("--solver", multiple=True, metavar="SOLVER", help="The same as a solver argument.")
@click.option("--test-size", default="0.2", show_default=True, **TEST_SIZE)
@click.option("--time-limit", default=3.0, show_default=True, metavar="SECONDS", help="Per solver.")
@click.option("--plot", "plot_path", type=FIGURE_PATH, help="Save a figure (.png, .svg or .pdf).")
@read_options
@use_flag_syntax()
def compare(
    arguments: tuple[str, ...],
    target: str | None,
    solver: tuple[str, ...],
    test_size: float,
    time_limit: float,
    plot_path: Path | None,
    **options: Any,
) -> None:
    """Compare solvers on the diabetes data, or on a file.

    FILE is read as by `linreg fit`, and all its rows are held in memory. Solvers are given as for
    `linreg check`, and their files are run. The default is every solver, and scikit-learn.
    """
    from linreg import comparison, datasets

    solver_arguments = list(filter(comparison.is_solver_argument, arguments))
    files = [str(INPUT_PATH(word)) for word in arguments if word not in solver_arguments]
    if len(files) > 1:
        raise click.UsageError("Pass one data FILE. A solver's file name ends in .py.")
    solvers = comparison.load_solvers([*solver_arguments, *solver] or None, time_limit)
    settings: dict[str, Any] = {
        "solvers": solvers,
        "test_size": test_size,
        "time_limit": time_limit,
    }
    if files and (target or options["formula"]):
        from linreg.io.formats import check_paths
        from linreg.tables import compare_file

        check_paths(files, [plot_path])
        result = compare_file(
            files[0], target, progress=show_progress, on_note=print_note, **settings, **options
        )
    elif files or target or not options.pop("header") or any(options.values()):
        raise click.UsageError("To compare on your own data, give both FILE and --target COLUMN.")
    else:
        data = datasets.diabetes()
        target = data.target
        with show_progress("Fitting", len(solvers)) as advance:
            result = comparison.compare(*data, names=data.names, on_progress=advance, **settings)
    click.echo(result)
    if plot_path:
        from linreg import plot

        plot.save(plot.comparison_figure(result, target=target or ""), plot_path)
