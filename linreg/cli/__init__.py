"""The `linreg` command.

Each subcommand is one module here. It imports NumPy and the library inside its function, so that
`linreg --help` starts quickly.
"""

import io
import sys
import warnings
from typing import Any

import click

from linreg.cli import check, compare, fit, predict, solvers, study
from linreg.cli.terminal import escape_lines, print_note
from linreg.errors import LinregError


class CommandGroup(click.Group):
    """A command group that prints errors without a traceback, and warnings as notes on stderr."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")  # The encoding may lack θ or ².
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # Not actionable by users.
            warnings.showwarning = lambda message, *_, **__: print_note(str(message))
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise  # click exits silently when the pipe is closed, as with `| head`.
            except (LinregError, OSError) as error:
                raise click.ClickException(escape_lines(str(error))) from error


@click.group(cls=CommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="linreg-course", prog_name="linreg")
def main() -> None:
    """Linear regression that you can read: fit it, compare solvers and check your own."""


main.add_command(solvers.solvers)
main.add_command(compare.compare)
main.add_command(study.study)
main.add_command(check.check)
main.add_command(fit.fit)
main.add_command(predict.predict)
