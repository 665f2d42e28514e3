"""The solver protocol: a subclass implements `solve`, and `fit` runs every other stage."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from linreg.errors import InputError, NeedsRowsError, ParameterError, SolverError
from linreg.estimators.model import Model
from linreg.estimators.parameters import Parameterized, require_choice, require_number
from linreg.estimators.plugins import get_registered_name
from linreg.foreign_names import explain_foreign_keywords
from linreg.inputs.arrays import Matrix, Vector
from linreg.inputs.row_block import RowBlock
from linreg.inputs.sources import RowSource
from linreg.least_squares import verification
from linreg.least_squares.coordinates import SolverCoordinates
from linreg.least_squares.fit_result import FitResult
from linreg.least_squares.problem import Objective, StandardizedProblem
from linreg.least_squares.summary import Summary, make_source_unless_summary, summarize_rows

# From this κ on, a solver's failure is attributed to X: κ²ε = 0.02, so XᵀX is nearly singular.
_MAX_CONDITION_NUMBER = 1e7


class SolverOutput(NamedTuple):
    """A solver's θ. Only an iterative solver reports `converged`, and sets more `attributes`."""

    theta: Vector
    converged: bool | None
    attributes: dict[str, Any]


class Solver(Parameterized, Model):
    """An algorithm that finds the θ of minimum cost. Subclass it and implement `solve`.

    The cost is J(θ) = MSE + ridge·Σθⱼ² + lasso·Σ|θⱼ|, over the slopes in the solver's coordinates.
    Annotated class attributes of a subclass become its keyword parameters.

    Attributes:
        fit_intercept: Whether the model has an intercept, or passes through the origin.
        standardize: Whether the solver receives each column centred and divided by its standard
            deviation. With no intercept, columns are only divided by their root mean square.
        ridge: The weight of the L2 penalty. The core appends it to X as rows, for every solver.
        lasso: The weight of the L1 penalty, for a solver that sets `handles_lasso`.
        every_digit: Whether `polish` always refines to full precision, which on large data takes
            more passes over the rows.
        needs_rows: Set it to False in a solver that depends only on the cost and its gradient.
            It then receives a summary's few equivalent rows (pseudo-observations), and supports
            `fit_summary`, `partial_fit`, `Batches` and Dask.
        polish: Set it to True to have the core apply iterative refinement to the solution. An
            error larger than rounding explains then raises `SolverError`.
        handles_lasso: Set it to True in a solver that adds `self.lasso`·Σ|θⱼ| to the cost itself.
            θ[0] is not penalized if `self.fit_intercept`.
    """

    fit_intercept: bool = True
    standardize: bool = True
    ridge: float = 0.0
    lasso: float = 0.0
    every_digit: bool = False

    needs_rows: ClassVar[bool] = True
    polish: ClassVar[bool] = False
    handles_lasso: ClassVar[bool] = False
    _common_parameters = ("ridge", "lasso", "every_digit")

    def solve(self, X: Matrix, y: Vector) -> Any:
        """Return the θ that minimizes ‖Xθ − y‖, with one number for each column of `X`.

        `X` is validated, standardized and of full rank, with its column of ones first.

        Raises:
            SolverError: If the subclass does not implement it.
        """
        raise SolverError(f"{self.name} has no solve(X, y) method. Write one that returns theta.")

    @explain_foreign_keywords
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Estimate the coefficients. If this raises an error, the model is unchanged.

        Args:
            X: One row for each observation: lists, an array, a pandas, Polars or Arrow frame, a
                Dask array or frame, or `Batches`. A flat list is one feature.
            y: The target of each row.
            sample_weight: The weight of each row. A weight of 2 is equivalent to repeating it.

        Raises:
            InputError: If the data is not finite real numbers of matching lengths.
            ParameterError: If a parameter has an invalid value.
            NeedsRowsError: If the solver needs rows in memory, and X is not in memory.
            SolverError: If the solver's output is not a valid θ, or is too inaccurate to refine.
            IllConditionedError: If rounding leaves fewer than about four correct digits.
            DivergenceError: If an iterative solver diverges.

        Warns:
            DependentColumnWarning: If a column is collinear with earlier ones.
            ConvergenceWarning: If the solver's θ does not minimize the cost.
        """
        self.check_parameters()
        with np.errstate(all="ignore"):
            source = self._read_rows(X, y, sample_weight)
            summary = X if source is None else source.map_reduce(summarize_rows)
            problem = self._build_problem(summary)
            coordinates = self._choose_coordinates(problem)
            output = self._run_solver(coordinates, source)
            fit = self._verify_output(coordinates, output, source)
        return self._set_fit_result(fit, output.attributes)

    def fit_summary(self, summary: Summary) -> Self:
        """Estimate the coefficients from the training rows' `summary`. It raises as `fit` does.

        Raises:
            InputError: If `summary` is not a `Summary`.

        Warns:
            PrecisionWarning: If meeting the accuracy tolerance would take a pass over the rows.
        """
        if not isinstance(summary, Summary):
            raise InputError("fit_summary takes a Summary: create one with Summary.of(X, y).")
        return self.fit(summary)

    @property
    def partial_fit(self) -> Callable[..., Self]:
        """`partial_fit(X, y, sample_weight=None)` adds rows to the training data, and refits.

        Raises:
            NeedsRowsError: If the solver cannot fit a summary.
            InputError: As for `fit`, or if the columns differ from those of earlier calls, or if
                earlier rows had weights and these have none.
        """
        if self.needs_rows:
            raise self._make_needs_rows_error()
        return self._partial_fit

    @explain_foreign_keywords
    def _partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        if not hasattr(self, "fit_"):
            return self.fit_summary(Summary.of(X, y, sample_weight))
        return self._add_rows(X, y, sample_weight, self.fit_summary)

    _partial_fit.__name__ = "partial_fit"  # scikit-learn identifies a method by its __name__

    def check_parameters(self) -> None:
        """Validate the parameters. `fit` calls this first.

        Raises:
            ParameterError: If a parameter has an invalid value.
        """
        for name in ("fit_intercept", "standardize", "every_digit"):
            require_choice(name, getattr(self, name), (True, False))
        require_number("ridge", self.ridge, zero=True)
        require_number("lasso", self.lasso, zero=True)
        if self.lasso and not self.handles_lasso:
            raise ParameterError(
                f"{self.name} does not support lasso={self.lasso}: the L1 penalty is not "
                "differentiable at 0. Use the 'coordinate_descent' solver."
            )
        if self.ridge and any(map(_declares_own_ridge, type(self).__mro__)):
            raise ParameterError(
                f"{self.name} declares ridge, which linreg adds for every solver, so the penalty "
                "could be applied twice. Delete that parameter and its penalty, or rename it."
            )

    @property
    def name(self) -> str:
        """The name that the solver is registered under, or else its class name."""
        return str(vars(self).get("name") or get_registered_name(type(self)))

    @name.setter
    def name(self, name: str) -> None:
        vars(self)["name"] = name

    # The stages of `fit`, in order.

    def _read_rows(self, X: Any, y: Any, sample_weight: Any) -> RowSource | None:
        """Return the validated rows, or None if `X` is already a `Summary`."""
        source = make_source_unless_summary(X, y, sample_weight)
        self._check_accepts_source(source)
        return source

    def _check_accepts_source(self, source: RowSource | None) -> None:
        if self.needs_rows and not isinstance(source, RowBlock):
            raise self._make_needs_rows_error()

    def _build_problem(self, summary: Summary) -> StandardizedProblem:
        objective = Objective(
            bool(self.fit_intercept), bool(self.standardize), float(self.ridge), float(self.lasso)
        )
        problem = StandardizedProblem(summary, objective)
        problem.warn_if_rank_deficient()
        return problem

    def _choose_coordinates(self, problem: StandardizedProblem) -> SolverCoordinates:
        return SolverCoordinates(problem)

    def _run_solver(self, coordinates: SolverCoordinates, source: RowSource | None) -> SolverOutput:
        X, y = self._get_solver_input(coordinates, source)
        try:
            theta = self._validate_theta(self.solve(X, y), X.shape[1]) if X.size else np.zeros(0)
            if not np.isfinite(theta).all():
                raise SolverError(
                    f"{self.name} returned NaN or infinity. Look for a division by 0, or for "
                    "a step size that is too large."
                )
        except (np.linalg.LinAlgError, ArithmeticError, SolverError) as error:
            if self.lasso or coordinates.curvature.condition_number < _MAX_CONDITION_NUMBER:
                raise
            raise verification.make_ill_conditioned_error(self.name, coordinates) from error
        return SolverOutput(theta, converged=None, attributes={})

    def _verify_output(
        self, coordinates: SolverCoordinates, output: SolverOutput, source: RowSource | None
    ) -> FitResult:
        """Refine θ if `polish` is set; else verify it, unless the convergence monitor has."""
        theta, converged = output.theta, output.converged
        if self.polish and not self.lasso:
            return verification.refine_and_verify(
                self.name, coordinates, theta, source, self.every_digit
            )
        if converged is None:
            return verification.verify_solution(self.name, coordinates, theta, source)
        slopes, mean_residual = coordinates.to_standard_units(theta)
        return FitResult.from_solution(coordinates.problem, slopes, float(mean_residual), converged)

    def _get_solver_input(
        self, coordinates: SolverCoordinates, source: RowSource | None
    ) -> tuple[Matrix, Vector]:
        if self.needs_rows and isinstance(source, RowBlock):
            return coordinates.transform_rows(source)
        return coordinates.make_pseudo_observations()

    def _validate_theta(self, result: Any, parameter_count: int) -> Vector:
        try:
            theta = np.asarray(result)
        except ValueError:  # a ragged sequence
            theta = np.array(None)
        is_real = theta.dtype.kind in "fiu"
        if not is_real or theta.shape != (parameter_count,):
            actual = f"shape {theta.shape}" if is_real else f"{result!r:.60}"
            raise SolverError(
                f"{self.name} returned {actual} where theta should have shape ({parameter_count},)"
                ": one real number for each column of X, including the column of ones."
            )
        return theta.astype(float)

    def _make_needs_rows_error(self) -> NeedsRowsError:
        return NeedsRowsError(
            f"{self.name} needs all the rows in memory. For a Summary, partial_fit, Batches or "
            "Dask data, use qr, normal_equation, batch_gd or coordinate_descent."
        )


def _declares_own_ridge(cls: type) -> bool:
    """Return whether `cls` itself defines both an algorithm and a parameter named ridge."""
    namespace = vars(cls)
    if cls is Solver or not ("solve" in namespace or "steps" in namespace):
        return False
    has_custom_init = "__init__" in namespace and "__dataclass_fields__" not in namespace
    return "ridge" in (inspect.signature(cls).parameters if has_custom_init else namespace)
