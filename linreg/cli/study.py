"""`linreg study`."""

from pathlib import Path

import click

from linreg.cli.terminal import FIGURE_PATH


@click.command()
@click.option("--download", is_flag=True, help="Download the housing rows if necessary.")
@click.option("--plot", "plot_path", type=FIGURE_PATH, help="Save the plot (.png, .svg or .pdf).")
@click.option(
    "--table",
    "table_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the table as CSV, at full precision.",
)
def study(download: bool, plot_path: Path | None, table_path: Path | None) -> None:
    """Run the California Housing study.

    It uses the housing rows if they are in the directory $LINREG_DATA, or in scikit-learn's
    cache. Otherwise it uses the summaries and histograms packaged with linreg.
    """
    from linreg.estimators.saving import open_atomic
    from linreg.study import run

    result = run(download)
    click.echo(result)
    if table_path:
        with open_atomic(table_path) as file:
            file.write(result.table().to_csv())
    if plot_path:
        from linreg import plot

        plot.save(result.figure(), plot_path)
