"""The checker's data, the correct formulas, and the known bugs. A new bug is one table entry."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from linreg.inputs.arrays import Matrix, Vector


@dataclass(frozen=True, eq=False)
class Sample:
    """Training rows, test rows, and a θ (intercept first) at which to evaluate a formula."""

    X: Matrix
    y: Vector
    theta: Vector
    X_test: Matrix

    @property
    def m(self) -> int:
        return len(self.y)

    @property
    def A(self) -> Matrix:
        """X after a column of ones."""
        return add_ones(self.X)

    @property
    def y_pred(self) -> Vector:
        return self.A @ self.theta

    @property
    def error(self) -> Vector:
        return self.y_pred - self.y

    @property
    def optimum(self) -> Vector:
        return np.linalg.lstsq(self.A, self.y)[0]

    def select_rows(self, rows: Any) -> "Sample":
        return replace(self, X=self.X[rows], y=self.y[rows])


def add_ones(X: Matrix) -> Matrix:
    return np.concatenate([np.ones((len(X), 1)), X], axis=1)


@cache
def make_samples(feature_count: int) -> tuple[Sample, ...]:
    """Return two noisy samples: well conditioned, but not centred, scaled or uncorrelated."""
    rng, samples = np.random.default_rng(1), []
    for m, solution, theta in [
        (12, [4, 3, -2, 2], [3, 2, -1, 4]),
        (8, [-3, 2, 4, -1], [-1, 3, 2, -2]),
    ]:
        Q = np.linalg.qr(add_ones(rng.normal(size=(m, feature_count)))).Q[:, 1:]
        X = np.round(np.sqrt(m) * Q @ (0.8 * np.eye(feature_count) + 0.1) + 0.4, 1)
        y = np.round(add_ones(X) @ solution[: feature_count + 1] + rng.normal(size=m), 1)
        X_test = np.round(rng.normal(1, 2, size=(7, feature_count)), 1)
        samples.append(Sample(X, y, np.array(theta[: feature_count + 1], float), X_test))
    return tuple(samples)


class Formula(NamedTuple):
    """A correct formula, with its text, or a known bug, with its identifier and explanation."""

    text: str
    compute: Callable[[Sample], Any]
    bug: str = ""


def compute_gradient(s: Sample) -> Vector:
    return s.A.T @ s.error / s.m


def _compute_r2(y: Vector, y_pred: Vector) -> Any:
    return 1 - np.sum((y - y_pred) ** 2) / np.sum((y - y.mean()) ** 2)


def _standardize_columns(X: Matrix, reference: Matrix, ddof: int = 0) -> Any:
    return (X - reference.mean(axis=0)) / reference.std(axis=0, ddof=ddof)


def _rescale_columns(X: Matrix, reference: Matrix) -> Any:
    return (X - reference.min(axis=0)) / np.ptp(reference, axis=0)


def _sum_products(u: Any, v: Any, rows: slice = slice(None)) -> Any:
    products = (u.ravel() - u.mean()) * (v.ravel() - v.mean())
    return products[rows].sum()


def _make_line(s: Sample, slopes: Any) -> Vector:
    return np.append(s.y.mean() - np.sum(s.X.mean(axis=0) * slopes), slopes)


def _fit_with_square_of_sum(s: Sample) -> Vector:
    x = s.X[:, 0]
    return _make_line(s, _sum_products(x, s.y) / (x.sum() ** 2 - s.m * x.mean() ** 2))


def _fit_rows(s: Sample, rows: slice) -> Vector:
    x = s.X[:, 0]
    return _make_line(s, _sum_products(x, s.y, rows) / _sum_products(x, x, rows))


def _fit_with_test_statistics(s: Sample) -> Vector:
    slopes = s.optimum[1:] * s.X.std(axis=0) / s.X_test.std(axis=0)
    return np.append(s.y.mean() - s.X_test.mean(axis=0) @ slopes, slopes)


def _drop_intercept(s: Sample) -> Sample:
    return replace(s, theta=np.append(0, s.theta[1:]))


_BROADCAST = "An (m, 1) array is broadcast against an (m,) one, which pairs every ŷ with every y."
_NO_MEAN = "The sum over the rows is not divided by m."
_TWO_MEANS = "The sum over the rows is divided by m twice."
_NO_INTERCEPT = "The prediction leaves out the intercept."
_OWN_STATISTICS = "The test rows are scaled by their own statistics, not by the training rows'."
_DENOMINATORS = "The slope is off by m/(m − 1), as when covariance and variance divide differently."

_MSE_BUGS = [
    Formula(
        "It squares the sum of the errors, instead of summing their squares.",
        lambda s: s.error.sum() ** 2 / s.m,
        "square_of_sum",
    ),
    Formula(
        "It squares the mean of the errors, instead of averaging their squares.",
        lambda s: s.error.mean() ** 2,
        "square_of_sum",
    ),
    Formula(_NO_MEAN, lambda s: s.error @ s.error, "missing_mean"),
    Formula(_TWO_MEANS, lambda s: s.error @ s.error / s.m**2, "doubled_mean"),
    Formula(
        "The sum is multiplied by m instead of divided. Note that 1 / 2 * m is m/2.",
        lambda s: s.error @ s.error * s.m,
        "missing_mean",
    ),
    Formula(_BROADCAST, lambda s: np.mean((s.y_pred[:, None] - s.y) ** 2), "broadcast"),
    Formula(_BROADCAST, lambda s: np.sum((s.y_pred[:, None] - s.y) ** 2) / s.m, "broadcast"),
    Formula("The errors are not squared.", lambda s: s.error.mean(), "not_squared"),
    Formula(_NO_INTERCEPT, lambda s: np.mean(_drop_intercept(s).error ** 2), "no_intercept"),
]
GRADIENT_BUGS = [
    Formula(
        "The slope's gradient lacks its factor x: it is the mean error, as for the intercept.",
        lambda s: np.full(len(s.theta), s.error.mean()),
        "missing_factor_x",
    ),
    Formula(
        "The slope's gradient is ŷ − y·x instead of (ŷ − y)·x: parentheses are missing.",
        lambda s: np.mean(s.y_pred[:, None] - s.y[:, None] * s.A, axis=0),
        "parentheses",
    ),
    Formula(
        "The sign is flipped, so a step increases the cost.",
        lambda s: -compute_gradient(s),
        "flipped_sign",
    ),
    Formula(
        "The sign is flipped for the intercept.",
        lambda s: compute_gradient(s) * np.where(np.arange(len(s.theta)), 1, -1),
        "flipped_sign",
    ),
    Formula(
        "The sign is flipped for the slope.",
        lambda s: compute_gradient(s) * np.where(np.arange(len(s.theta)), -1, 1),
        "flipped_sign",
    ),
    Formula(
        "The intercept is never updated.",
        lambda s: np.append(0, compute_gradient(s)[1:]),
        "intercept_not_updated",
    ),
    Formula(_NO_INTERCEPT, lambda s: compute_gradient(_drop_intercept(s)), "no_intercept"),
    Formula(_NO_MEAN, lambda s: s.A.T @ s.error, "missing_mean"),
    Formula(
        "The intercept's gradient is not divided by m.",
        lambda s: np.append(s.error.sum(), compute_gradient(s)[1:]),
        "missing_mean",
    ),
    Formula(
        "The slope's gradient is not divided by m.",
        lambda s: np.append(s.error.mean(), s.X.T @ s.error),
        "missing_mean",
    ),
    Formula(_TWO_MEANS, lambda s: compute_gradient(s) / s.m, "doubled_mean"),
    Formula(
        "The intercept's gradient is divided by m twice.",
        lambda s: np.append(s.error.mean() / s.m, compute_gradient(s)[1:]),
        "doubled_mean",
    ),
    Formula(
        "The slope's gradient is divided by m twice.",
        lambda s: np.append(s.error.mean(), compute_gradient(s)[1:] / s.m),
        "doubled_mean",
    ),
    Formula(_BROADCAST, lambda s: s.A.T @ (s.y_pred - s.y.mean()) / s.m, "broadcast"),
    Formula(_BROADCAST, lambda s: s.A.T @ (s.y_pred - s.y.mean()), "broadcast"),
    Formula(_BROADCAST, lambda s: s.A.T @ (s.y_pred.mean() - s.y) / s.m, "broadcast"),
    Formula(_BROADCAST, lambda s: s.A.T @ (s.y_pred.mean() - s.y), "broadcast"),
]
_FIT_BUGS = [
    Formula(
        "The slopes are correct, but the intercept is left out.",
        lambda s: np.append(0, s.optimum[1:]),
        "no_intercept",
    ),
    Formula(
        "No intercept is fitted: the line passes through the origin.",
        lambda s: np.append(0, np.linalg.lstsq(s.X, s.y)[0]),
        "no_intercept",
    ),
    Formula(
        "The intercept is ȳ + slope·x̄ instead of ȳ − slope·x̄.",
        lambda s: np.append(2 * s.y.mean() - s.optimum[0], s.optimum[1:]),
        "flipped_sign",
    ),
    Formula(
        "The sign of the slope is flipped.", lambda s: _make_line(s, -s.optimum[1:]), "flipped_sign"
    ),
    Formula("The sign of every coefficient is flipped.", lambda s: -s.optimum, "flipped_sign"),
    Formula(
        _DENOMINATORS, lambda s: _make_line(s, s.optimum[1:] * s.m / (s.m - 1)), "denominators"
    ),
    Formula(
        _DENOMINATORS, lambda s: _make_line(s, s.optimum[1:] * (s.m - 1) / s.m), "denominators"
    ),
    Formula(
        "The slope is m times too large: only its denominator is divided by m.",
        lambda s: _make_line(s, s.optimum[1:] * s.m),
        "missing_mean",
    ),
    Formula(
        "The slope is m times too small: only its numerator is divided by m.",
        lambda s: _make_line(s, s.optimum[1:] / s.m),
        "missing_mean",
    ),
    Formula(
        "The denominator has (Σx)² where it needs Σx².", _fit_with_square_of_sum, "square_of_sum"
    ),
    Formula("The sums skip the first row.", lambda s: _fit_rows(s, slice(1, None)), "skipped_row"),
    Formula("The sums skip the last row.", lambda s: _fit_rows(s, slice(-1)), "skipped_row"),
    Formula(
        "The sums stop after the first row, as when return is inside the loop.",
        lambda s: _fit_rows(s, slice(1)),
        "early_return",
    ),
    Formula("The slope and the intercept are exchanged.", lambda s: s.optimum[::-1], "swapped"),
    Formula(_OWN_STATISTICS, _fit_with_test_statistics, "test_statistics"),
]
_MSE = Formula("(1/m)·Σ(ŷ − y)²", lambda s: np.mean(s.error**2))
_RMSE = Formula("√((1/m)·Σ(ŷ − y)²)", lambda s: np.sqrt(_MSE.compute(s)))
_GRADIENT = Formula("(1/m)·Σ(ŷ − y)·x, with x = 1 for the intercept", compute_gradient)


def _scale_formulas(formulas: list[Formula], factor: float, old: str, new: str) -> list[Formula]:
    """Return `formulas`, and each multiplied by `factor`, with `old` in its text replaced."""

    def scale_formula(formula: Formula) -> Formula:
        text = formula.text.replace(old, new)
        return Formula(text, lambda s: factor * formula.compute(s), formula.bug)

    return [*formulas, *map(scale_formula, formulas)]


def _map_formulas(formulas: list[Formula], function: Callable[[Any], Any]) -> list[Formula]:
    def map_formula(formula: Formula) -> Formula:
        return formula._replace(compute=lambda s: function(formula.compute(s)))

    return [*map(map_formula, formulas)]


_SUMS = [
    Formula("Σ(ŷ − y)², or half of it", lambda s: s.error @ s.error),
    Formula(_MSE_BUGS[0].text, lambda s: s.error.sum() ** 2, "square_of_sum"),
]
_COSTS = _scale_formulas([_MSE, *_MSE_BUGS], 0.5, "1/m", "1/2m")
_GRADIENTS = _scale_formulas([_GRADIENT, *GRADIENT_BUGS], 2, "1/m", "2/m")

# For each kind, the correct formulas and the bugs. The first entry is correct.
FORMULAS: dict[str, list[Formula]] = {
    "fit": [
        Formula(
            "θ = (XᵀX)⁻¹Xᵀy, or for one feature, slope = Σ(x − x̄)(y − ȳ) / Σ(x − x̄)² "
            "and intercept = ȳ − slope·x̄",
            lambda s: s.optimum,
        ),
        *_FIT_BUGS,
    ],
    "slope": [
        Formula("Σ(x − x̄)(y − ȳ) / Σ(x − x̄)²", lambda s: s.optimum[1:]),
        *_map_formulas(_FIT_BUGS[3:-2], lambda theta: theta[1:]),
    ],
    "intercept": [
        Formula("ȳ − slope·x̄", lambda s: s.optimum[0]),
        *_map_formulas(_FIT_BUGS[2:3], lambda theta: theta[0]),
    ],
    "cost": [*_COSTS, _RMSE],
    "mse": _COSTS,
    "rmse": [
        _RMSE,
        Formula("The square root is missing.", _MSE.compute, "missing_root"),
        *_map_formulas(_MSE_BUGS, np.sqrt),
    ],
    "sse": [*_scale_formulas(_SUMS, 0.5, "", ""), _MSE],
    "mae": [
        Formula("(1/m)·Σ|ŷ − y|", lambda s: np.mean(abs(s.error))),
        Formula(_NO_MEAN, lambda s: np.sum(abs(s.error)), "missing_mean"),
    ],
    "r2": [
        Formula("1 − Σ(y − ŷ)² / Σ(y − ȳ)²", lambda s: _compute_r2(s.y, s.y_pred)),
        Formula(
            "It is the squared correlation, which equals R² only for a least-squares fit on "
            "its training rows.",
            lambda s: np.corrcoef(s.y, s.y_pred)[0, 1] ** 2,
            "correlation",
        ),
        Formula(
            "It is Σ(ŷ − ȳ)² / Σ(y − ȳ)², which equals R² only for a least-squares fit on its "
            "training rows.",
            lambda s: np.mean((s.y_pred - s.y.mean()) ** 2) / s.y.var(),
            "explained",
        ),
        Formula(
            "The true and the predicted values are exchanged.",
            lambda s: _compute_r2(s.y_pred, s.y),
            "swapped",
        ),
        Formula(
            "The ratio is not subtracted from 1.",
            lambda s: 1 - _compute_r2(s.y, s.y_pred),
            "flipped_sign",
        ),
        Formula(
            _MSE_BUGS[0].text, lambda s: 1 - s.error.sum() ** 2 / s.y.var() / s.m, "square_of_sum"
        ),
        Formula(
            _BROADCAST,
            lambda s: 1 - np.sum((s.y_pred[:, None] - s.y) ** 2) / s.y.var() / s.m,
            "broadcast",
        ),
    ],
    "gradient": _GRADIENTS,
    "intercept gradient": _map_formulas(_GRADIENTS, lambda gradient: gradient[0]),
    "slope gradient": _map_formulas(_GRADIENTS, lambda gradient: gradient[1:]),
    "predict": [
        Formula("ŷ = intercept + slope·x", lambda s: s.y_pred),
        Formula(_NO_INTERCEPT, lambda s: s.y_pred - s.theta[0], "no_intercept"),
        Formula(
            "The intercept is subtracted.", lambda s: s.y_pred - 2 * s.theta[0], "flipped_sign"
        ),
        Formula(
            "The slope and the intercept are exchanged.", lambda s: s.A @ s.theta[::-1], "swapped"
        ),
    ],
    "standardize": [
        Formula("(x − mean) / std, for each column", lambda s: _standardize_columns(s.X, s.X)),
        Formula("(x − mean) / std, with ddof=1", lambda s: _standardize_columns(s.X, s.X, ddof=1)),
        Formula("(x − min) / (max − min)", lambda s: _rescale_columns(s.X, s.X)),
        Formula(
            "(x − mean) / (max − min)", lambda s: (s.X - s.X.mean(axis=0)) / np.ptp(s.X, axis=0)
        ),
        Formula("x / max, for each column", lambda s: s.X / s.X.max(axis=0)),
        Formula(
            "It divides by the variance instead of the standard deviation.",
            lambda s: _standardize_columns(s.X, s.X) / s.X.std(axis=0),
            "variance",
        ),
        Formula(
            "Only the mean is divided by the standard deviation: parentheses are missing.",
            lambda s: s.X - s.X.mean(axis=0) / s.X.std(axis=0),
            "parentheses",
        ),
    ],
    "standardize test": [
        Formula(
            "(x − training mean) / training std", lambda s: _standardize_columns(s.X_test, s.X)
        ),
        Formula(
            "(x − training mean) / training std", lambda s: _standardize_columns(s.X_test, s.X, 1)
        ),
        Formula("(x − training min) / training range", lambda s: _rescale_columns(s.X_test, s.X)),
        Formula(
            _OWN_STATISTICS, lambda s: _standardize_columns(s.X_test, s.X_test), "test_statistics"
        ),
        Formula(
            _OWN_STATISTICS,
            lambda s: _standardize_columns(s.X_test, s.X_test, 1),
            "test_statistics",
        ),
        Formula(_OWN_STATISTICS, lambda s: _rescale_columns(s.X_test, s.X_test), "test_statistics"),
    ],
    "mean": [Formula("Σx / m", lambda s: s.X.mean())],
    "variance": [
        Formula("Σ(x − x̄)² / m", lambda s: s.X.var()),
        Formula("Σ(x − x̄)² / (m − 1)", lambda s: s.X.var(ddof=1)),
        Formula("Σ(x − x̄)², not divided", lambda s: s.X.var() * s.m),
    ],
    "correlation": [
        Formula("cov(x, y) / (std(x)·std(y))", lambda s: np.corrcoef(s.X.T, s.y)[0, 1])
    ],
    "covariance": [
        Formula("Σ(x − x̄)(y − ȳ) / m", lambda s: _sum_products(s.X, s.y) / s.m),
        Formula("Σ(x − x̄)(y − ȳ) / (m − 1)", lambda s: _sum_products(s.X, s.y) / (s.m - 1)),
        Formula("Σ(x − x̄)(y − ȳ), not divided", lambda s: _sum_products(s.X, s.y)),
        Formula(
            "The sum skips the first row.",
            lambda s: _sum_products(s.X, s.y, slice(1, None)),
            "skipped_row",
        ),
        Formula(
            "The sum skips the last row.",
            lambda s: _sum_products(s.X, s.y, slice(-1)),
            "skipped_row",
        ),
    ],
}
