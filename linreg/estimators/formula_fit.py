"""Fitting a formula to a table of raw columns."""

from typing import Any

from linreg.errors import ParameterError
from linreg.estimators.registry import make_solver
from linreg.estimators.solver import Solver
from linreg.formula.design_matrix import DesignMatrixSource
from linreg.formula.design_spec import DesignSpec
from linreg.formula.parser import Formula


def fit(
    formula: str | Formula,
    data: Any,
    solver: str | Solver | None = None,
    weights: Any = None,
    **parameters: Any,
) -> Solver:
    """Fit a formula, such as `"log(price) ~ area + area^2 + zone + area:zone"`.

    Text, Boolean and categorical columns become dummies. Incomplete rows are excluded and counted.
    The methods of the returned model take raw columns by name. It keeps a reference to `data`,
    which is the default of `metrics`, `inference`, `diagnostics` and the plots.

    Args:
        formula: The target, `~` and the terms, as in R. It is never evaluated as Python.
        data: A pandas, Polars, Arrow or Dask frame, a dict of columns, a `Dataset` or a path.
        solver: A solver's name, or a configured solver, which is copied. The default is "qr",
            or the exact `LassoPath` if `lasso` is given.
        weights: The name of a column of weights, or one weight for each row of a frame.
        **parameters: The solver's parameters, such as `ridge=0.1`.

    Raises:
        InputError: If the formula is invalid, or produces a non-finite value such as log(0).
        ParameterError: If the solver has no such parameter, or its value is invalid.
        RegistryError: If no solver has that name, or its plugin does not load.
        NoRowsError: If no row is complete.
        LinregError: As for `Solver.fit`.
    """
    model = make_solver(solver, **parameters)
    design = DesignMatrixSource.from_formula(formula, data, weights)
    fit_design_matrix(design, model)
    model._set_design(design.spec, data, weights)  # `design` holds converted copies of columns
    return model


def fit_design_matrix(data: DesignMatrixSource, model: Solver) -> Solver:
    """Fit `model` to `data`, and store the design specification and a reference to `data`."""
    apply_formula_intercept(model, data.spec)
    model.fit(data.materialize() if model.needs_rows else data.row_source)
    model._set_design(data.spec, data)
    return model


def apply_formula_intercept(model: Solver, spec: DesignSpec) -> None:
    """Set `model.fit_intercept` to whether the formula of `spec` has an intercept."""
    if spec.has_intercept and not model.fit_intercept:
        raise ParameterError(
            "The formula has an intercept, but the solver has fit_intercept=False. "
            "To fit without one, write it in the formula: 'y ~ 0 + x'."
        )
    model.fit_intercept = spec.has_intercept
