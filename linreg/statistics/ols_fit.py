"""The verified ordinary least-squares fit that inference, diagnostics and ANOVA start from."""

import math

import numpy as np

from linreg.errors import InputError, NotConvergedError, ParameterError
from linreg.inputs.arrays import EPSILON, Array, Matrix, Vector
from linreg.inputs.row_block import RowBlock
from linreg.inputs.sources import RowSource
from linreg.least_squares.fit_result import FitResult
from linreg.least_squares.rank import detect_rank
from linreg.linalg.error_bounds import MAX_CHOLESKY_KAPPA, RESIDUAL_ERROR
from linreg.statistics.leverage import compute_weight_fractions, iter_hat_factors

_SAME_ROWS_TOLERANCE = 1e-3  # a convention: relative for the RMSE, absolute for the leverages


class OLSFit:
    """The least-squares optimum of an unpenalised, converged fit.

    Attributes:
        df_residual: The residual degrees of freedom: rows minus parameters.
        rmse: The training RMSE, or 0 if it is within the rounding error of y.
        residual_sd: The estimated standard deviation of the noise, at weight 1.
        sigma: The classical standard error of a whitened coefficient, in standard units.
        reported: The slice of `coefficients` that omits the intercept if the model has none.
        constant_columns: Without an intercept, the independent columns that combine to a constant.
        has_constant: Whether the column space contains the constant vector.
    """

    def __init__(self, fit: FitResult, solver: str) -> None:
        if fit.objective.is_penalised:
            raise ParameterError(
                f"{solver} was fitted with a penalty (ridge={fit.objective.ridge:g}, "
                f"lasso={fit.objective.lasso:g}), which biases its coefficients. Standard errors, "
                "intervals, diagnostics and anova hold only for least squares: fit without ridge "
                "and lasso, or evaluate this model with cross_validate."
            )
        if not fit.converged:
            raise NotConvergedError(
                f"{solver} has not converged to the least-squares fit, so that fit's standard "
                "errors do not apply. Increase max_iter, or use the 'qr' solver."
            )
        optimum = fit.compute_optimum()
        problem, summary, rmse = optimum.problem, optimum.summary, optimum.rmse or 0.0
        self.problem, self.predictor = problem, optimum.predictor
        self.coefficients = optimum.coefficients
        self.df_residual = summary.count - problem.parameter_count
        if self.df_residual < 1:
            raise InputError(
                f"The model has as many parameters as rows ({summary.count}), which leaves no "
                "degrees of freedom to estimate the noise. Add rows, or use fewer columns."
            )
        y_rounding = min(summary.precision[-1], EPSILON) * abs(problem.mean[-1])
        self.rmse = rmse if rmse > EPSILON * problem.y_scale + y_rounding / 2 else 0.0
        self.residual_sd = self.rmse * math.sqrt(summary.weight / self.df_residual)
        self.sigma = np.float64(self.rmse / problem.y_scale / math.sqrt(self.df_residual))
        self.reported = slice(0 if problem.has_intercept else 1, None)
        self.constant_columns = [] if problem.has_intercept else self._find_implicit_intercept()
        self.has_constant = problem.has_intercept or bool(self.constant_columns)

    @np.errstate(all="ignore")
    def _find_implicit_intercept(self) -> list[int]:
        """Return the independent columns that become collinear when centred."""
        summary = self.problem.full_summary.select(self.problem.independent_columns.tolist())
        dependent, _ = detect_rank(summary, summary.correlation_factor)
        return [column for last, earlier in dependent.items() for column in (*earlier, last)]

    def scale_residuals(self, rows: RowBlock, residuals: Array) -> Array:
        """Return `residuals` in standard units, weighted so that their squares sum to the MSE."""
        weight_fractions = compute_weight_fractions(self.problem, rows)
        return np.asarray(residuals / self.problem.y_scale * np.sqrt(weight_fractions))

    def compute_scaled_residuals(self, rows: RowBlock) -> Array:
        """Return the residuals of `rows`, scaled as by `scale_residuals`."""
        return self.scale_residuals(rows, self.predictor.compute_residuals(rows))

    def refine_high_leverage_rows(self, source: RowSource, Z: Matrix) -> tuple[Vector, Vector]:
        """Return the scaled residual r and 1 − h of the rows whose hat factor is `Z`.

        Near h = 1 both are differences of nearly equal numbers. The hat matrix satisfies H·r = 0
        and H² = H, so sums over the other rows j give them without cancellation:
        hᵢ·rᵢ = −ΣHᵢⱼ·rⱼ and hᵢ·(1 − hᵢ) = ΣHᵢⱼ².
        """

        def sum_other_rows(rows: RowBlock) -> Matrix:
            sums, residuals = np.zeros((2, len(Z))), self.compute_scaled_residuals(rows)
            for block, Z_block in iter_hat_factors(self.problem, rows):
                H = Z_block @ Z.T
                H[H > 0.5] = 0  # only a diagonal entry can exceed 1/2
                sums += [-residuals[block] @ H, np.einsum("ij,ij->j", H, H)]
            return sums

        sums = source.map_reduce(sum_other_rows) / np.einsum("ij,ij->i", Z, Z)
        kappa = self.problem.kappa  # an R from the Gram matrix has errors of order κ²
        rounding = RESIDUAL_ERROR * kappa * min(kappa, MAX_CHOLESKY_KAPPA)
        sums[:, sums[1] <= rounding**2] = 0  # h is exactly 1
        return sums[0], sums[1]

    def estimate_residual_error(self) -> float:
        """Return a bound on the rounding error of a residual, in standard units."""
        summary, y_scale = self.problem.full_summary, self.problem.y_scale
        x_magnitudes = abs(summary.mean[:-1] - self.predictor.origin) + summary.spread[:-1]
        return float(RESIDUAL_ERROR * (1 + abs(self.predictor.coef) @ x_magnitudes / y_scale))

    def check_same_rows(
        self, row_count: int, sum_of_squares: float, leverage_sum: float | None = None
    ) -> None:
        """Raise unless `row_count` and the scaled residuals' `sum_of_squares` match the fit's.

        The leverages sum to the number of parameters, which detects a change in a column that
        has too small a coefficient to change the residuals.
        """
        summary, y_scale = self.problem.full_summary, self.problem.y_scale
        rounding = self.estimate_residual_error()
        rounding += 0 if self.rmse else EPSILON * abs(self.problem.mean[-1]) / y_scale
        actual, expected = math.sqrt(sum_of_squares), self.rmse / y_scale
        is_close = math.isclose(actual, expected, rel_tol=_SAME_ROWS_TOLERANCE, abs_tol=rounding)
        if leverage_sum is not None:
            rank = self.problem.parameter_count
            tolerance = _SAME_ROWS_TOLERANCE + rank * RESIDUAL_ERROR * self.problem.kappa
            is_close &= abs(leverage_sum - rank) <= tolerance
        if row_count != summary.count or not is_close:
            raise InputError(
                "These are not the rows that the model was fitted on. "
                "Pass the same data and weights as to fit, or fit again if the data has changed."
            )
