"""The sufficient statistics of least squares, in square-root form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from linreg.display import Table, TableDisplayMixin
from linreg.errors import InputError, format_suggestion
from linreg.inputs.arrays import Matrix, Names, Vector, check_same_columns
from linreg.inputs.row_block import BLOCK_CELLS, RowBlock, sum_pairwise
from linreg.inputs.sources import RowSource, make_row_source
from linreg.least_squares.input_precision import estimate_precision
from linreg.linalg.factorizations import Factorization, factorize_cholesky, factorize_householder
from linreg.linalg.primitives import MIN_SAFE_NORM, compute_column_norms, compute_r_factor, sum_logs


@dataclass(frozen=True, eq=False, repr=False)
class Summary(TableDisplayMixin):
    """Sufficient statistics in square-root form: the count, means and R factor of [X y].

    The sum of two summaries is the summary of all their rows.

    Attributes:
        count: The number of rows with a positive weight.
        weight: The total weight, which equals `count` for unweighted rows.
        origin: A shift near the data. The mean is stored as origin + offset, which avoids
            cancellation where the data lies far from zero.
        offset: The mean minus `origin`.
        R: The upper-triangular factor: RᵀR is the weighted Gram matrix of the centred columns.
        precision: The relative rounding error of each input column.
        names: The names of X's columns, or None.
        log_weight: The sum of the weights' logarithms, for AIC and BIC.
        error_amplification: The factor by which computing R amplified summation errors, or NaN.
        spread: The population standard deviation of each column of X, then of y.
    """

    count: int
    weight: float
    origin: Vector
    offset: Vector
    R: Matrix
    precision: Vector
    names: Names = None
    log_weight: float = 0.0
    error_amplification: float = math.nan
    spread: Vector = field(init=False)

    @np.errstate(all="ignore")
    def __post_init__(self) -> None:
        object.__setattr__(self, "spread", compute_column_norms(self.R) / math.sqrt(self.weight))

    @staticmethod
    def of(X: Any, y: Any = None, sample_weight: Any = None) -> "Summary":
        """Summarize `X`, `y` and `sample_weight`, in any form that `Solver.fit` accepts.

        Raises:
            InputError: If the data is not finite real numbers of matching lengths.
        """
        return make_row_source(X, y, sample_weight).map_reduce(summarize_rows)

    @property
    def mean(self) -> Vector:
        """The mean of each column of X, then of y."""
        return self.origin + self.offset

    @property
    def rms_to_std_ratios(self) -> Vector:
        """Each column of X's root mean square, in its own standard deviations."""
        return np.asarray(np.hypot(1, self.mean[:-1] / self.spread[:-1]))

    @property
    def correlation_factor(self) -> Matrix:
        """R with its nonzero columns scaled to norm 1: a square root of the correlation matrix."""
        return self.R / (np.where(self.spread, self.spread, 1.0) * math.sqrt(self.weight))

    @property
    def uncentered(self) -> "Summary":
        """The summary with moments about zero instead of the mean, for a fit with no intercept."""
        zeros = np.zeros(len(self.origin))
        R = compute_r_factor(np.vstack([math.sqrt(self.weight) * self.mean, self.R]))
        return replace(self, origin=zeros, offset=zeros, R=R)

    def equivalent_rows(self) -> tuple[Matrix, Vector]:
        """Return at most 2(d+1) pseudo-observations X, y with the data's cost for every θ."""
        rows = make_pseudo_observations(self.mean, self.R / math.sqrt(self.weight))
        return rows[:, :-1], rows[:, -1]

    @np.errstate(all="ignore")
    def __add__(self, other: "Summary") -> "Summary":
        """Merge by the pairwise update of Chan, Golub and LeVeque (1979), in square-root form."""
        if not isinstance(other, Summary):
            return self.__radd__(other)
        _check_compatible(self, other)
        heavier, lighter = (self, other) if self.weight >= other.weight else (other, self)
        total_weight = heavier.weight + lighter.weight
        weight_fraction = lighter.weight / total_weight
        mean_difference = (lighter.origin - heavier.origin) + (lighter.offset - heavier.offset)
        # Total sum of squares = the sums within the two groups + the sum between their means.
        between_row = math.sqrt(heavier.weight * weight_fraction) * mean_difference
        amplification = np.maximum(self.error_amplification, other.error_amplification)
        return Summary(
            count=self.count + other.count,
            weight=total_weight,
            origin=heavier.origin,
            offset=heavier.offset + weight_fraction * mean_difference,
            R=compute_r_factor(np.vstack([heavier.R, lighter.R, between_row])),
            precision=_merge_precisions(self, other),
            names=self.names or other.names,
            log_weight=self.log_weight + other.log_weight,
            error_amplification=float(amplification),
        )

    def __radd__(self, other: int) -> "Summary":
        """Support `sum`, which starts from 0."""
        return self if other == 0 else NotImplemented

    def select(self, columns: Sequence[str | int] | str | int) -> "Summary":
        """Return the summary of y and the given `columns` of X, each a name or an index.

        Raises:
            InputError: If there is no such column.
        """
        names, feature_count = self.names or (), len(self.origin) - 1
        if isinstance(columns, str | int | np.integer):
            columns = [columns]
        selected = [names.index(column) if column in names else column for column in columns]
        for column in selected:
            if isinstance(column, bool | np.bool_) or column not in range(feature_count):
                suggestion = format_suggestion(str(column), names)
                raise InputError(f"The summary has no column {column!r}.{suggestion}")
        indices = [*map(int, selected), feature_count]
        return replace(
            self,
            origin=self.origin[indices],
            offset=self.offset[indices],
            R=compute_r_factor(self.R[:, indices]),
            precision=self.precision[indices],
            error_amplification=math.nan,  # it applied to the residuals of the full model
            names=tuple(names[index] for index in indices[:-1]) if names else None,
        )

    def append_ridge_rows(self, scales: Vector) -> "Summary":
        """Return the summary augmented with rows that add Σ(scalesⱼ·slopeⱼ)² to the MSE."""
        d = len(scales)
        penalty_rows = math.sqrt(self.weight) * np.eye(d, d + 1) * scales[:, None]
        return replace(self, R=compute_r_factor(np.vstack([penalty_rows, self.R])))

    def to_dict(self) -> dict[str, Any]:
        """Return the summary as JSON-compatible values. Each row of R starts at the diagonal."""
        return {
            "count": self.count,
            "weight": self.weight,
            "log_weight": None if math.isnan(self.log_weight) else self.log_weight,
            "names": list(self.names) if self.names else None,
            "origin": self.origin.tolist(),
            "offset": self.offset.tolist(),
            "precision": self.precision.tolist(),
            "R": [row[start:].tolist() for start, row in enumerate(self.R)],
        }

    @staticmethod
    def from_dict(values: dict[str, Any]) -> "Summary":
        """Rebuild a summary from the `values` that `to_dict` returned.

        Raises:
            InputError: If a key is missing, or its value has the wrong type or shape.
        """
        try:
            vectors = [values[key] for key in ("origin", "offset", "precision")]
            origin, offset, precision = np.array(vectors, dtype=float)
            R = np.array([[0.0] * start + row for start, row in enumerate(values["R"])], float)
            names = tuple(values["names"]) if values["names"] else None
            count, weight = values["count"], values["weight"]
            log_weight = values.get("log_weight", 0.0 if weight == count else None)
            log_weight = math.nan if log_weight is None else float(log_weight)
            if R.shape[1:] != origin.shape or (names and len(names) != len(origin) - 1):
                raise ValueError("'R', 'names' and 'origin' differ in their number of columns")
            if not (
                count > 0 and weight > 0 and np.isfinite([*R, origin, offset, precision]).all()
            ):
                raise ValueError("'count' and 'weight' must be positive, and all numbers finite")
            return Summary(count, weight, origin, offset, R, precision, names, log_weight)
        except (KeyError, TypeError, ValueError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"Expected a dict from Summary.to_dict, but {cause}.") from error

    def table(self) -> Table:
        """Return a table of each column's mean and standard deviation."""
        names = [*get_column_names(self), "y"]
        rows = list(zip(names, self.mean.tolist(), self.spread.tolist(), strict=True))
        return Table(["column", "mean", "std"], rows, f"Summary of {self.count:,} rows")


def make_source_unless_summary(X: Any, y: Any, sample_weight: Any) -> RowSource | None:
    """Return the row source for `X`, `y` and `sample_weight`, or None if `X` is a `Summary`."""
    if not isinstance(X, Summary):
        return make_row_source(X, y, sample_weight)
    check_summary_arguments(y, sample_weight)
    return None


def check_summary_arguments(y: Any, sample_weight: Any) -> None:
    """Raise `InputError` if `y` or `sample_weight` accompanies a `Summary`."""
    if y is not None or sample_weight is not None:
        raise InputError("y and sample_weight must be None when X is a Summary, which has both.")


def get_column_names(summary: Summary) -> list[str]:
    """Return the names of X's columns, which default to x0, x1 and so on."""
    return list(summary.names or (f"x{index}" for index in range(len(summary.origin) - 1)))


def make_pseudo_observations(mean: Vector, factor: Matrix) -> Matrix:
    """Return two rows per row of `factor`, with the given `mean` and covariance factorᵀ·factor."""
    deviations = math.sqrt(len(factor)) * factor
    return np.concatenate([mean + deviations, mean - deviations])


@np.errstate(all="ignore")
def summarize_rows(rows: RowBlock) -> Summary:
    """Summarize `rows` by CholeskyQR, or else by merging the TSQR summaries of blocks."""
    if factorization := factorize_cholesky(rows):
        summary = _build_summary(rows, factorization)
    else:
        width = rows.X.shape[1] + 1
        block_size = max(BLOCK_CELLS // width, 8 * width)
        blocks = rows.iter_blocks(block_size) if len(rows) > block_size else [rows]
        summary = sum_pairwise(
            _build_summary(block, factorize_householder(block)) for block in blocks
        )
        if not np.isfinite(summary.spread).all():
            rows.check_finite()
            raise InputError("Sums over the rows overflow float64. Rescale X, y or sample_weight.")
    summary.precision[:] = estimate_precision(rows, summary.origin, summary.mean, summary.spread)
    return summary


def _build_summary(rows: RowBlock, factorization: Factorization) -> Summary:
    return Summary(
        count=len(rows),
        weight=rows.total_weight,
        precision=np.array(rows.precision),
        names=rows.names,
        log_weight=0.0 if rows.weights is None else sum_logs(rows.weights),
        **factorization._asdict(),
    )


def _check_compatible(first: Summary, second: Summary) -> None:
    if len(first.origin) != len(second.origin):
        raise InputError(
            f"Cannot merge rows with {len(second.origin) - 1} columns into rows with "
            f"{len(first.origin) - 1}. Use the same columns in every batch."
        )
    check_same_columns(first.names, second.names)


def _merge_precisions(first: Summary, second: Summary) -> Vector:
    """Return each column's larger absolute rounding error, relative to its larger RMS value."""
    if first.precision.tolist() == second.precision.tolist():
        return first.precision
    rms = np.hypot([first.mean, second.mean], [first.spread, second.spread]) + MIN_SAFE_NORM
    precision: Vector = (rms * [first.precision, second.precision]).max(axis=0) / rms.max(axis=0)
    return precision
