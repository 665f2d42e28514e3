"""`linreg check`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from linreg.cli.terminal import FIGURE_PATH, escape_lines, print_note, show_progress
from linreg.display import Cell, Table
from linreg.errors import ParameterError, format_list

if TYPE_CHECKING:
    from linreg.checks.report import Report

_COLUMNS = ["file", "passed", "faults", "details", "score", "notes", "definitions"]


@click.command()
@click.argument("arguments", nargs=-1, required=True, metavar="FILE|DIRECTORY|NAME...")
@click.option("--entry", metavar="NAME", help="Check only this function or class.")
@click.option(
    "--require", default="", metavar="KINDS", help="What must be there, as in cost,gradient,fit."
)
@click.option("--per-directory", is_flag=True, help="One row for each subdirectory of DIRECTORY.")
@click.option(
    "--plot", "figure_path", type=FIGURE_PATH, help="Save the fitted line and the cost curve."
)
@click.option(
    "--time-limit",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=30,
    show_default=True,
    metavar="SECONDS",
    help="The timeout for each file.",
)
@click.option("--csv", "output_format", flag_value="csv", help="Print the results as CSV.")
@click.option("--json", "output_format", flag_value="json", help="Print the results as JSON.")
def check(
    arguments: tuple[str, ...],
    entry: str | None,
    require: str,
    per_directory: bool,
    figure_path: Path | None,
    time_limit: float,
    output_format: str | None,
) -> None:
    """Check linear regression code as it was written, and name its bugs.

    Pass .py files, .ipynb notebooks, directories of them, or names from `linreg solvers`. The exit
    status is 1 unless every one passes.

    Each file runs in its own process, with your permissions: this is not a sandbox.
    """
    from linreg.checks.grading import grade_submissions, merge_reports
    from linreg.checks.submission import validate_requirements

    kinds = require.replace(",", " ").split()
    validate_requirements(kinds)
    submissions = _list_submissions(arguments)
    if figure_path and (len(submissions) > 1 or per_directory):
        raise click.UsageError("--plot draws one file. Pass only that file.")
    reports = []
    with show_progress("Checking", len(submissions)) as advance:
        for report in grade_submissions(
            submissions, time_limit, entry, [] if per_directory else kinds
        ):
            reports.append(report)
            advance(1)
    if per_directory:
        groups = _group_by_directory(arguments, reports)
        reports = [merge_reports(name, group, kinds) for name, group in groups.items()]
    _print_reports(reports, output_format)
    if figure_path:
        from linreg.plot import save
        from linreg.plot.check_report import draw_check_report

        save(draw_check_report(reports[0]), figure_path)
    sys.exit(int(not all(report.passed for report in reports)))


def _list_submissions(arguments: tuple[str, ...]) -> list[str]:
    """Return the names and files in `arguments`, less imported modules, which a note lists."""
    from linreg.checks.grading import find_imported_modules

    sources = dict.fromkeys(source for text in arguments for source in _expand_argument(text))
    modules = find_imported_modules([source for source in sources if isinstance(source, Path)])
    if names := sorted(map(str, modules)):
        print_note(f"Checked with the files that import them: {format_list(names, 30)}.")
    return [str(source) for source in sources if source not in modules]


def _expand_argument(argument: str) -> Sequence[object]:
    """Expand `argument` to a solver name or existing files, and print a note on skipped files."""
    from linreg.estimators.solver_loading import list_files, resolve_solver_argument

    path = Path(argument)
    if path.suffix in (".csv", ".json") and not path.is_dir():
        raise click.UsageError(f"To save the results, redirect: --{path.suffix[1:]} > {argument}")
    if path.suffix.lower() in (".py", ".ipynb") and not path.exists():
        raise ParameterError(f"There is no Python file at {argument}. Check the path.")
    sources = resolve_solver_argument(argument)
    files = [source for source in sources if isinstance(source, Path)]
    if files and (skipped := [str(file) for file in list_files(path) if file not in files]):
        print_note(f"Skipped files that are not .py or .ipynb: {format_list(skipped, 30)}.")
    return sources


def _group_by_directory(
    arguments: tuple[str, ...], reports: "list[Report]"
) -> "dict[str, list[Report]]":
    """Group `reports` by the entries of each argument. A directory without code has no reports."""
    groups = {}
    for path in map(Path, arguments):
        for member in sorted(path.iterdir()) if path.is_dir() else [path]:
            group = [report for report in reports if Path(report.file).is_relative_to(member)]
            if group or (member.is_dir() and not member.name.startswith((".", "__"))):
                groups[str(member)] = group
    return groups


def _print_reports(reports: "list[Report]", output_format: str | None) -> None:
    rows = [_format_row(report) for report in reports]
    if output_format == "json":
        click.echo(json.dumps([report.to_dict() for report in reports], indent=1))
    elif output_format == "csv":
        click.echo(Table(_COLUMNS, rows).to_csv().encode(), nl=False)
    elif len(reports) == 1:
        click.echo(reports[0])
    else:
        title = f"{sum(report.passed for report in reports)} of {len(rows)} pass every check"
        summary_rows = [
            [file, passed, score, faults] for file, passed, faults, _, score, *_ in rows
        ]
        click.echo(Table(["file", "passed", "score", "faults"], summary_rows, title))
        for report in reports:
            if messages := _list_faults(report) + [f"Note: {note}" for note in report.list_notes()]:
                click.echo(escape_lines("\n  ".join([f"\n{report.file}", *messages])))


def _list_faults(report: "Report") -> list[str]:
    return [
        f"{fault['function']}: {fault['message']}".removeprefix(": ") for fault in report.faults
    ]


def _format_row(report: "Report") -> list[Cell]:
    return [
        report.file,
        "yes" if report.passed else "no",
        " ".join(dict.fromkeys(fault["check"] for fault in report.faults)),
        " ".join(_list_faults(report)),
        report.score,
        " ".join(report.list_notes()),
        "; ".join(result.heading for result in report.definitions),
    ]
