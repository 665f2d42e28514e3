"""`linreg solvers`."""

import click


@click.command()
def solvers() -> None:
    """List every solver, with its description and the package that provides it."""
    from linreg.estimators.registry import describe_solvers

    click.echo(describe_solvers())
