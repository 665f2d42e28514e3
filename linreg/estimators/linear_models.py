"""scikit-learn's linear models, with its parameters and `alpha` scale, over the solver registry."""

from dataclasses import field
from typing import Any, Self

import numpy as np

from linreg.errors import DependentColumnWarning, InputError, ParameterError, capture_warnings
from linreg.estimators.iterative.solver import IterativeSolver
from linreg.estimators.model import Model
from linreg.estimators.parameters import Parameterized, require_choice, require_number
from linreg.estimators.registry import make_solver
from linreg.estimators.solver import Solver
from linreg.foreign_names import explain_foreign_keywords
from linreg.inputs.arrays import Vector
from linreg.least_squares.minimum_norm import minimize_coefficient_norm
from linreg.least_squares.summary import make_source_unless_summary, summarize_rows


class _LinearModel(Parameterized, Model):
    """A model that converts its parameters to a solver's, and runs that solver."""

    fit_intercept: bool = True
    solver: str | Solver = "auto"
    copy_X: bool = True
    positive: bool = False

    @property
    def name(self) -> str:
        """The public name, which a plugin's class cannot have."""
        return f"linreg.{type(self).__name__}"

    @explain_foreign_keywords
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Estimate the coefficients. It takes and raises as `Solver.fit` does, but X is 2-D."""
        is_flat_list = isinstance(X, list | tuple) and X and np.isscalar(X[0])
        if is_flat_list or len(getattr(X, "shape", ())) == 1:
            raise InputError("X must be 2-D. Reshape your data: one feature is X.reshape(-1, 1).")
        self._check_parameters()
        with np.errstate(all="ignore"):
            source = make_source_unless_summary(X, y, sample_weight)
            summary = X if source is None else source.map_reduce(summarize_rows)
            solver = self._make_solver(summary.weight)
            solver._check_accepts_source(source)
            with capture_warnings(DependentColumnWarning):  # no coefficient is set to 0 here
                coordinates = solver._choose_coordinates(solver._build_problem(summary))
            coordinates.mean[:] = 0  # centring keeps the slopes, and speeds up a descent
            output = solver._run_solver(coordinates, source)
            fit = minimize_coefficient_norm(solver._verify_output(coordinates, output, source))
        return self._set_fit_result(fit, {"n_iter_": 1} | output.attributes)

    def _check_parameters(self) -> None:
        if self.positive:
            raise ParameterError(
                "positive=True is not supported: linreg has no constrained solver."
            )

    def _convert_penalties(self, total_weight: float) -> dict[str, float]:
        """Return the `ridge` and `lasso` of linreg's cost, MSE + ridge·Σθⱼ² + lasso·Σ|θⱼ|."""
        return {}

    def _make_solver(self, total_weight: float) -> Solver:
        given, penalties = self.solver, self._convert_penalties(total_weight)
        if isinstance(given, Solver) and (given.ridge or given.lasso or not given.fit_intercept):
            raise ParameterError(
                f"solver={given!r} sets ridge, lasso or fit_intercept, which {self.name} "
                "determines from its own parameters. Remove them from the solver."
            )
        solver = make_solver(
            None if given == "auto" else given,
            fit_intercept=self.fit_intercept,
            standardize=not any(penalties.values()),  # alpha penalizes the unscaled slopes
            **penalties,
        )
        if isinstance(solver, IterativeSolver):
            solver.set_params(**self._get_iteration_parameters(solver))
        solver.check_parameters()
        return solver

    def _get_iteration_parameters(self, solver: Solver) -> dict[str, Any]:
        return {}


class LinearRegression(_LinearModel):
    """Ordinary least squares, as scikit-learn's. Collinear columns get the minimum-norm solution.

    Attributes:
        fit_intercept: Whether the model has an intercept.
        solver: A solver's name, a configured solver, or "auto" for "qr".
        positive: Must be False.
        tol: Must be 1e-6. No singular value is truncated, unless it is rounding error.
        copy_X: Has no effect, since X is never modified.
        n_jobs: Has no effect, since there is one target.
    """

    tol: float = 1e-6
    n_jobs: int | None = None

    @explain_foreign_keywords
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Estimate the coefficients. A y of shape (m, 1) gives 2-D coefficients and predictions."""
        super().fit(X, y, sample_weight)
        if len(y.shape if hasattr(y, "shape") else np.asarray(y).shape) == 2:
            vars(self).update(coef_=self.coef_[None], intercept_=np.array([self.intercept_]))
        return self

    @explain_foreign_keywords
    def predict(self, X: Any, *, back_transform: bool = True) -> Vector:
        """Return the prediction for each row, in the shape of the training y."""
        predictions = super().predict(X, back_transform=back_transform)
        return predictions[:, None] if self.coef_.ndim == 2 else predictions

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.tol != LinearRegression.tol:
            raise ParameterError(
                f"tol={self.tol!r} is not supported: linreg does not truncate singular values. "
                "Remove it. To regularize, use Ridge."
            )


class _PenalisedModel(_LinearModel):
    alpha: float = field(default=1.0, kw_only=False)
    max_iter: int | None = None
    tol: float | None = None
    random_state: Any = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        require_number("alpha", self.alpha, zero=True)

    def _get_iteration_parameters(self, solver: Solver) -> dict[str, Any]:
        names = {"max_iter", "tol", "random_state"} & solver.get_params().keys()
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


class Ridge(_PenalisedModel):
    """Minimizes ‖y − Xθ‖² + alpha·Σθⱼ² over unscaled slopes, as scikit-learn's does.

    `fit_intercept`, `positive` and `copy_X` are as for `LinearRegression`.

    Attributes:
        alpha: The weight of the penalty.
        solver: A solver's name, a configured solver, or "auto" for "qr".
        max_iter: An iterative solver's `max_iter`, or None for its default.
        tol: An iterative solver's `tol`, or None for its default.
        random_state: A stochastic solver's seed, or None for its default.
    """

    def _convert_penalties(self, total_weight: float) -> dict[str, float]:
        return {"ridge": self.alpha / total_weight}


class Lasso(_PenalisedModel):
    """Minimizes MSE/2 + alpha·Σ|θⱼ| over unscaled slopes, as scikit-learn's does.

    It takes the parameters of `Ridge`, and these.

    Attributes:
        solver: A solver that supports the lasso, or "auto" for the exact `LassoPath`.
        precompute: Has no effect, since the solver always works from a summary of the rows.
        selection: "cyclic" or "random". It has no effect on the minimum.
        warm_start: Has no effect on the minimum. With an iterative solver, it is an error.
    """

    precompute: Any = False
    selection: str = "cyclic"
    warm_start: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        require_choice("selection", self.selection, ("cyclic", "random"))

    def _get_iteration_parameters(self, solver: Solver) -> dict[str, Any]:
        if self.warm_start:
            raise ParameterError(
                f"warm_start=True is not supported with {solver.name}: every fit starts from 0. "
                "Remove it, and read the iterates from history_."
            )
        return super()._get_iteration_parameters(solver)

    def _convert_penalties(self, total_weight: float) -> dict[str, float]:
        return {"lasso": 2 * self.alpha}


class ElasticNet(Lasso):
    """Minimizes MSE/2 + alpha·(l1_ratio·Σ|θⱼ| + (1 − l1_ratio)·Σθⱼ²/2), as scikit-learn's does.

    It takes the parameters of `Lasso`, and this.

    Attributes:
        l1_ratio: The L1 fraction of the penalty, from 0 to 1.
    """

    l1_ratio: float = 0.5

    def _convert_penalties(self, total_weight: float) -> dict[str, float]:
        require_number("l1_ratio", self.l1_ratio, zero=True)
        if self.l1_ratio > 1:
            raise ParameterError(f"l1_ratio must be at most 1, not {self.l1_ratio!r}.")
        return {"ridge": self.alpha * (1 - self.l1_ratio), "lasso": 2 * self.alpha * self.l1_ratio}


LINEAR_MODELS = {
    f"linreg.{cls.__name__}": cls for cls in (LinearRegression, Ridge, Lasso, ElasticNet)
}
