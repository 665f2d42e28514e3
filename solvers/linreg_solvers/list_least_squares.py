"""Least squares as a first lecture does it: means, sums and plain Python lists."""

from collections.abc import Sequence

from linreg import Matrix, Solver, Vector, as_points


def compute_slope(x: Sequence[float], y: Sequence[float]) -> float:
    """Return Σxy / Σx², the slope of the least-squares line through the origin."""
    return sum(xi * yi for xi, yi in zip(x, y, strict=True)) / sum(xi * xi for xi in x)


def fit_line(x: Sequence[float], y: Sequence[float]) -> tuple[float, float]:
    """Return the slope and the intercept of the least-squares line for the points (x, y)."""
    x, y = as_points(x, y)
    x_mean, y_mean = sum(x) / len(x), sum(y) / len(y)
    theta_1 = compute_slope([xi - x_mean for xi in x], [yi - y_mean for yi in y])
    return theta_1, y_mean - theta_1 * x_mean


def fit_columns(columns: list[list[float]], y: list[float]) -> list[float]:
    """Return θ for any number of `columns`, by modified Gram–Schmidt orthogonalization.

    Projecting out a column of ones subtracts the means, so for [ones, x] this is `fit_line`.
    """
    # Regress every later column, and y, on each column in turn, and keep the residuals.
    slopes = []
    residuals = [*columns, y]
    while len(residuals) > 1:
        x, *later_columns = residuals
        slopes.append([compute_slope(x, column) for column in later_columns])
        residuals = [
            [value - b * xi for value, xi in zip(column, x, strict=True)]
            for column, b in zip(later_columns, slopes[-1], strict=True)
        ]
    # Back substitution. Each step has the form of intercept = ȳ − slope·x̄.
    theta: list[float] = []
    for *column_slopes, y_slope in reversed(slopes):
        known_terms = sum(t * b for t, b in zip(theta, column_slopes, strict=True))
        theta.insert(0, y_slope - known_terms)
    return theta


class ListLeastSquares(Solver):
    """The lecture's slope formula on plain lists, one column at a time."""

    def solve(self, X: Matrix, y: Vector) -> list[float]:
        return fit_columns(X.T.tolist(), y.tolist())
