"""Tail probabilities and quantiles of the F, t, χ² and normal distributions.

t² is distributed as F(1, df), so the regularized incomplete beta function Iₓ(a, b) serves both.
Results have 10 correct digits for probabilities down to 1e-300 and up to 1e9 degrees of freedom.
"""

import math
from functools import lru_cache
from itertools import count
from statistics import NormalDist

compute_normal_quantile = NormalDist().inv_cdf

_HALF_LOG_TAU = math.log(math.tau) / 2
_CHI2_DENOMINATOR_DF = 1e20  # df·F differs from χ² by about statistic² / this, relatively
_MIN_F = 1e-290  # P(F < this) is below rounding, and 1 − x could underflow
_NEWTON_TOLERANCE = 1e-9  # convergence is quadratic, so the error after such a step is rounding
_LENTZ_TOLERANCE = 1e-14  # convention: about 50 ε
_STIRLING_SERIES_START = 100  # from here the first omitted term, 1 / (1680·n⁷), is below 1e-17


def compute_t_p_value(t: float, df: float) -> float:
    """Return P(|T| ≥ |`t`|) for Student's T with `df` degrees of freedom."""
    return compute_f_survival(t * t, 1, df)


def compute_f_survival(f: float, df_numerator: float, df_denominator: float) -> float:
    """Return P(F ≥ `f`) for F(`df_numerator`, `df_denominator`)."""
    if math.isnan(f):
        return math.nan
    if f < _MIN_F or f == math.inf:
        return float(f < 1)
    return math.exp(_compute_log_survival(f, df_numerator, df_denominator)[0])


def compute_chi2_survival(statistic: float, df: int) -> float:
    """Return P(χ² ≥ `statistic`) on `df` degrees of freedom, which is a limit of F."""
    return compute_f_survival(statistic / df, df, _CHI2_DENOMINATOR_DF)


@lru_cache
def compute_t_quantile(p: float, df: float) -> float:
    """Return the t > 0 whose two-sided p-value on `df` degrees of freedom is `p`."""
    z = compute_normal_quantile(p / 2)
    initial_t = z + (z**3 + z) / (4 * df)  # the Cornish–Fisher expansion, to first order
    return math.sqrt(compute_f_quantile(p, 1, df, initial_t * initial_t))


def compute_f_quantile(p: float, df_numerator: float, df_denominator: float, f: float = 1) -> float:
    """Invert `compute_f_survival` at `p` by Newton's method on log-log axes, starting from `f`."""
    if p > 0.5:
        return 1 / compute_f_quantile(1 - p, df_denominator, df_numerator)
    step = math.inf
    while abs(step) > _NEWTON_TOLERANCE and f < math.inf:
        log_survival, log_density = _compute_log_survival(f, df_numerator, df_denominator)
        step = (log_survival - math.log(p)) * math.exp(log_survival - log_density)
        f *= math.exp(min(step, 2))  # damped, because convergence after an overshoot is slow
    return f


def _compute_log_survival(f: float, df1: float, df2: float) -> tuple[float, float]:
    """Return log P(F(`df1`, `df2`) ≥ `f`) = log Iₓ(a, b), and the log density of log F there."""
    a, b = df2 / 2, df1 / 2
    x, y = a / b / (f + a / b), f / (f + a / b)  # y = 1 − x, without cancellation for x near 1
    lambda_ = b * x * (f - 1)  # a·y − b·x, which is positive in the upper tail
    log_density = _compute_log_beta_prefactor(a, b, x, y, lambda_)
    if f > 1 + 2 / b:  # otherwise the fraction of the complement converges faster
        return log_density - math.log(_evaluate_beta_fraction(a, b, x, lambda_)), log_density
    cdf = math.exp(log_density) / _evaluate_beta_fraction(b, a, y, -lambda_)
    return math.log1p(-cdf), log_density


def _compute_log_beta_prefactor(a: float, b: float, x: float, y: float, lambda_: float) -> float:
    """Return log(xᵃyᵇ / B(a, b)), with the leading terms of log Γ cancelled analytically."""
    log_x = math.log1p(-lambda_ / a) if lambda_ < a / 2 else math.log(x * (a + b) / a)
    log_y = math.log1p(lambda_ / b) if -lambda_ < b / 2 else math.log(y * (a + b) / b)
    error = _compute_stirling_error(a + b) - _compute_stirling_error(a) - _compute_stirling_error(b)
    return a * log_x + b * log_y + math.log(a * b / (a + b)) / 2 - _HALF_LOG_TAU + error


@lru_cache
def _compute_stirling_error(n: float) -> float:
    """Return log Γ(`n`) minus Stirling's approximation to it."""
    if n < _STIRLING_SERIES_START:
        return math.lgamma(n) - ((n - 0.5) * math.log(n) - n + _HALF_LOG_TAU)
    return 1 / (12 * n) - 1 / (360 * n**3) + 1 / (1260 * n**5)


def _evaluate_beta_fraction(a: float, b: float, x: float, lambda_: float) -> float:
    """Return xᵃyᵇ / (B(a, b)·Iₓ(a, b)), where y = 1 − x and `lambda_` = a·y − b·x.

    This is the continued fraction of the incomplete beta function (DiDonato and Morris, 1992).
    Lentz's method evaluates it: C and D are ratios of successive numerators and denominators.
    """
    value = C = a * (lambda_ + 1) / (a + 1) or 1e-100  # Lentz's substitute for a zero divisor
    D = 0.0
    for m in count(1):
        divisor = a + 2 * m - 1
        common_term = m * (b - m) * x / divisor
        numerator = common_term * (a + m - 1) * (a + b + m - 1) * x / divisor
        denominator = m + common_term + (a + m) * (lambda_ + 1 + m * (2 - x)) / (divisor + 2)
        C, D = denominator + numerator / C, 1 / (denominator + numerator * D)
        value *= C * D
        if abs(C * D - 1) < _LENTZ_TOLERANCE:
            break
    return value
