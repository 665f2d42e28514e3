"""Sandwich estimators of the coefficients' covariance.

HC0 is from White (1980), HC1 and HC2 from MacKinnon and White (1985), whose jackknife HC3
approximates, and the clustered estimator from Liang and Zeger (1986). Each is a multiple of
(XᵀWX)⁻¹·SᵀS·(XᵀWX)⁻¹, where S holds the scores xᵢ·wᵢ·rᵢ of the rows, or their sums by cluster.
Whitening makes XᵀWX the identity, which leaves only SᵀS.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import compress, count
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from linreg.errors import InputError, ParameterError, format_list
from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.inputs.columns import CategoricalArray
from linreg.inputs.row_block import RowBlock
from linreg.inputs.sources import RowSource
from linreg.least_squares.summary import get_column_names
from linreg.linalg.error_bounds import STANDARD_ERROR_TOLERANCE
from linreg.linalg.primitives import compute_column_norms, compute_dot, compute_r_factor
from linreg.statistics.groups import GroupedRows
from linreg.statistics.leverage import HIGH_LEVERAGE, iter_hat_factors
from linreg.statistics.ols_fit import OLSFit

ErrorKind = Literal["classical", "hc0", "hc1", "hc2", "hc3", "cluster"]
ERROR_KINDS: tuple[str, ...] = get_args(ErrorKind)
SINGULAR_COVARIANCE_MESSAGE = (
    "The robust covariance is singular, as it is with no more clusters than coefficients, or where "
    "one cluster or row has a coefficient to itself."
)

_LEVERAGE_EXPONENTS = {"hc0": 0, "hc1": 0, "hc2": 0.5, "hc3": 1}  # r is divided by (1 − h) to this
_MAX_GRAM_CONDITION = 1e5  # above this, forming SᵀS loses more than 5 digits
_NEGLIGIBLE_SENSITIVITY = 1e-6  # convention, relative to the most sensitive slope


@dataclass(frozen=True)
class Covariance:
    """The covariance factorᵀ·factor of the whitened coefficients.

    Attributes:
        df: The degrees of freedom of t, and of the denominator of F.
        cluster_count: The number of clusters, if the errors are clustered.
        tolerance: A whitened standard error that is not above this is rounding error.
    """

    factor: Matrix
    df: int
    cluster_count: int | None = None
    tolerance: float = -math.inf

    def compute_standard_errors(self, combinations: Matrix) -> Vector:
        """Return the standard error of each row's combination of coefficients, or NaN for 0."""
        errors = compute_column_norms(self.factor @ combinations.T)
        is_positive = errors > self.tolerance * compute_column_norms(combinations.T)
        return np.where(is_positive, errors, np.nan)

    def compute_f(self, basis: Matrix, estimates: Vector) -> float:
        """Return Wald's F for `estimates` along the orthonormal columns of `basis`.

        It is NaN if their covariance is singular.
        """
        R = compute_r_factor(self.factor @ basis)
        min_error = max(self.tolerance, 0)
        if not 0 < len(estimates) <= len(R) or np.linalg.svdvals(R)[-1] <= min_error:
            return math.nan
        return float(np.mean(np.linalg.solve(R.T, estimates) ** 2))

    def list_notes(self) -> list[str]:
        """Return the table footnote on the clusters, if there are any."""
        if not self.cluster_count:
            return []
        return [
            f"{self.cluster_count:,} clusters, so the tests have {self.df:,} degrees of freedom"
        ]


class CovarianceEstimator(NamedTuple):
    """One of `ERROR_KINDS`, and the training rows if it needs them."""

    kind: str = "classical"
    source: RowSource | GroupedRows | None = None

    @np.errstate(all="ignore")
    def estimate(self, ols: OLSFit) -> Covariance:
        """Return the covariance of the coefficients of `ols`."""
        if self.source is None or not (ols.sigma and ols.problem.parameter_count):
            return Covariance(ols.sigma * np.eye(ols.problem.parameter_count), ols.df_residual)
        row_count, df, cluster_count = ols.problem.summary.count, ols.df_residual, None
        if isinstance(self.source, GroupedRows):
            factor, cluster_count = _compute_cluster_factor(ols, self.source)
            correction = cluster_count / (cluster_count - 1) * (row_count - 1) / df  # Stata's
            df = cluster_count - 1
        else:
            factor = _compute_hc_factor(ols, self.source, self.kind)
            correction = row_count / df if self.kind == "hc1" else 1
        tolerance = max(STANDARD_ERROR_TOLERANCE * ols.sigma, ols.estimate_residual_error())
        return Covariance(math.sqrt(correction) * factor, df, cluster_count, tolerance)


def make_estimator(
    errors: str, groups: Any, data: tuple[Any, Any, Any], make_source: Callable[..., RowSource]
) -> CovarianceEstimator:
    """Validate `errors` and `groups`. `make_source` converts `data`: X, y and the weights."""
    kind = str(errors).lower()
    if kind not in ERROR_KINDS:
        choices = format_list(map(repr, ERROR_KINDS))
        raise ParameterError(f"errors must be one of {choices}, not {errors!r}.")
    if (kind == "cluster") == (groups is None):
        raise ParameterError(
            "errors='cluster' requires groups, and no other kind of errors takes them. Pass both, "
            "as in errors='cluster', groups='firm', or neither."
        )
    if kind == "classical":
        if any(argument is not None for argument in data):
            raise ParameterError(
                "errors='classical' takes no training rows. Omit them, or choose robust errors, "
                "such as errors='hc3'."
            )
        return CovarianceEstimator()
    source = make_source(*data)
    return CovarianceEstimator(
        kind, source if groups is None else GroupedRows(source, groups, data)
    )


def _factorize(iter_scores: Callable[[], Iterable[Matrix]]) -> Matrix:
    """Return F with FᵀF = SᵀS, for the blocks of S: from SᵀS if that is accurate, else by QR."""
    gram = reduce(np.add, (S.T @ S for S in iter_scores()))
    if np.isfinite(gram).all():
        eigenvalues = np.linalg.eigvalsh(gram)
        if eigenvalues[-1] < _MAX_GRAM_CONDITION * eigenvalues[0]:
            return np.linalg.cholesky(gram).T
    return reduce(_merge_factors, iter_scores(), gram[:0])


def _merge_factors(first: Matrix, second: Matrix) -> Matrix:
    return compute_r_factor(np.vstack([first, second]))


@dataclass(frozen=True)
class _RowScores:
    totals: Vector  # the arguments of `check_same_rows`
    factor: Matrix  # of the scores of all rows but those of high leverage
    high_leverage_rows: list[tuple[str, Vector]]  # the location and hat factor of each

    def __add__(self, other: "_RowScores") -> "_RowScores":
        return _RowScores(
            self.totals + other.totals,
            _merge_factors(self.factor, other.factor),
            self.high_leverage_rows + other.high_leverage_rows,
        )


def _compute_hc_factor(ols: OLSFit, source: RowSource, kind: str) -> Matrix:
    """Return a square root of SᵀS, for the scores zᵢ·rᵢ / (1 − hᵢ)ᵏ of the whitened rows z."""
    exponent = _LEVERAGE_EXPONENTS[kind]
    scores = source.map_reduce(partial(_sum_row_scores, ols, exponent))
    ols.check_same_rows(*scores.totals)
    if not scores.high_leverage_rows:
        return scores.factor
    locations, hat_rows = zip(*scores.high_leverage_rows, strict=True)
    Z = np.array(hat_rows)
    residuals, one_minus_h = ols.refine_high_leverage_rows(source, Z)
    if exponent and not one_minus_h.all():
        row = one_minus_h.argmin()
        raise InputError(
            f"{kind.upper()} standard errors are undefined: {locations[row]} has leverage 1 and "
            f"alone determines the coefficient of {_list_determined_columns(ols, Z[row])}. "
            "Drop that row or column, or use the HC1 or classical errors."
        )
    return _merge_factors(scores.factor, Z * (residuals / one_minus_h**exponent)[:, None])


@np.errstate(all="ignore")
def _sum_row_scores(ols: OLSFit, exponent: float, rows: RowBlock) -> _RowScores:
    residuals = ols.compute_scaled_residuals(rows)
    leverage = np.empty(len(rows))
    high_leverage_rows: dict[int, Vector] = {}

    def iter_scores() -> Iterator[Matrix]:
        for block, Z in iter_hat_factors(ols.problem, rows):
            h = np.einsum("ij,ij->i", Z, Z, out=leverage[block])
            multipliers = residuals[block] / (1 - h) ** exponent
            # The leverages sum to the number of parameters, unless these are the wrong rows.
            for row in np.flatnonzero(h > HIGH_LEVERAGE)[: 2 * Z.shape[1]]:
                high_leverage_rows[block.start + row], multipliers[row] = Z[row].copy(), 0
            Z *= multipliers[:, None]
            yield Z

    factor = _factorize(iter_scores)
    located_rows = [(rows.format_row(row), z) for row, z in high_leverage_rows.items()]
    totals = np.array([len(rows), compute_dot(residuals, residuals), leverage.sum()])
    return _RowScores(totals, factor, located_rows)


def _list_determined_columns(ols: OLSFit, z: Vector) -> str:
    """Name the slopes that depend on the target of the row whose hat factor is `z`."""
    problem = ols.problem
    sensitivity = abs(problem.R_inverse @ z[problem.has_intercept :])
    columns = problem.independent_columns[sensitivity > _NEGLIGIBLE_SENSITIVITY * sensitivity.max()]
    names = get_column_names(problem.full_summary)
    return format_list(repr(names[column]) for column in columns)


@dataclass(frozen=True)
class _ClusterScores:
    totals: Vector  # the arguments of `check_same_rows`
    labels: Sequence[str]
    scores: Matrix  # the sum for each of `labels`

    def __add__(self, other: "_ClusterScores") -> "_ClusterScores":
        labels, codes = _encode_labels([*self.labels, *other.labels])
        scores = np.zeros((len(labels), self.scores.shape[1]))
        scores[: len(self.labels)] = self.scores
        scores[codes[len(self.labels) :]] += other.scores
        return _ClusterScores(self.totals + other.totals, labels, scores)


def _compute_cluster_factor(ols: OLSFit, source: GroupedRows) -> tuple[Matrix, int]:
    """Return a square root of SᵀS for the clusters' summed scores, and the number of clusters."""
    sums = source.map_reduce(partial(_sum_cluster_scores, ols))
    ols.check_same_rows(*sums.totals)
    if len(sums.labels) < 2:
        raise InputError("groups has one label, and clustered errors require at least two.")
    return _factorize(lambda: [sums.scores]), len(sums.labels)


@np.errstate(all="ignore")
def _sum_cluster_scores(ols: OLSFit, rows: RowBlock, groups: CategoricalArray) -> _ClusterScores:
    is_used = np.bincount(groups.codes, minlength=len(groups.labels)) > 0
    new_codes = np.zeros(len(is_used), dtype=np.intp)
    labels, new_codes[is_used] = _encode_labels(list(compress(groups.labels, is_used.tolist())))
    codes, residuals = new_codes[groups.codes], ols.compute_scaled_residuals(rows)
    scores = np.zeros((len(labels), ols.problem.parameter_count), order="F")
    totals = np.array([len(rows), compute_dot(residuals, residuals), 0])
    for block, Z in iter_hat_factors(ols.problem, rows):
        totals[2] += np.einsum("ij,ij", Z, Z)
        Z *= residuals[block, None]
        for sums, column in zip(scores.T, Z.T, strict=True):
            np.add.at(sums, codes[block], column)
    return _ClusterScores(totals, labels, scores)


def _encode_labels(labels: list[str]) -> tuple[list[str], Array]:
    """Return the distinct `labels` in order of appearance, and each label's index among them."""
    code_by_label = dict(zip(dict.fromkeys(labels), count()))
    return list(code_by_label), np.fromiter(map(code_by_label.get, labels), np.intp, len(labels))
