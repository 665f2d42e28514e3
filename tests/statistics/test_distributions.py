"""Tail probabilities and quantiles, against SciPy and against closed forms."""

import math

import pytest
from scipy import stats

from linreg.statistics.distributions import (
    compute_f_quantile,
    compute_f_survival,
    compute_t_p_value,
    compute_t_quantile,
)

DF_VALUES = [1, 2, 3, 7, 30, 199, 200, 10**4, 10**6, 10**9]
TAIL_PROBABILITIES = [0.999, 0.6, 0.5, 0.3, 0.05, 0.02, 1e-3, 1e-12, 1e-50, 1e-140]


def approx_ten_digits(expected):
    return pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("df", DF_VALUES)
def test_t_distribution_matches_scipy(df):
    for t in [0, 1e-3, 0.5, 1, math.sqrt(3), 2, 2.3, 3, 8, 20, 37]:
        assert compute_t_p_value(-t, df) == approx_ten_digits(2 * stats.t.sf(t, df))
    for p in TAIL_PROBABILITIES:
        assert compute_t_quantile(p, df) == approx_ten_digits(stats.t.isf(p / 2, df))


@pytest.mark.parametrize("df_numerator", DF_VALUES)
@pytest.mark.parametrize("df_denominator", DF_VALUES)
def test_f_distribution_matches_scipy(df_numerator, df_denominator):
    # When one df is 1e9, SciPy has as few as 8 correct digits for some values of the other.
    is_scipy_inaccurate = max(df_numerator, df_denominator) == 10**9 and min(
        df_numerator, df_denominator
    ) in (30, 10**9)
    for p in TAIL_PROBABILITIES:
        f = compute_f_quantile(p, df_numerator, df_denominator)
        assert (
            compute_f_survival(f * (1 + 1e-11), df_numerator, df_denominator)
            < p
            < compute_f_survival(f * (1 - 1e-11), df_numerator, df_denominator)
        )
        digits = 7 if is_scipy_inaccurate else 10
        expected = pytest.approx(
            stats.f.sf(f, df_numerator, df_denominator), rel=10.0**-digits, abs=0
        )
        assert compute_f_survival(f, df_numerator, df_denominator) == expected


@pytest.mark.parametrize("df_denominator", [30, 10**4, 10**9])
@pytest.mark.parametrize("df_numerator", [2, 10, 30])
def test_f_quantile_even_df_matches_finite_sum(df_numerator, df_denominator):
    for p in [0.6, 0.1, 1e-300]:
        ratio = compute_f_quantile(p, df_numerator, df_denominator) * df_numerator / df_denominator
        terms = [1.0]
        for k in range(1, df_numerator // 2):
            terms.append(terms[-1] * (df_denominator / 2 + k - 1) / k * ratio / (1 + ratio))
        exact = math.exp(math.log(sum(terms)) - df_denominator / 2 * math.log1p(ratio))
        assert p == approx_ten_digits(exact)


def test_t_p_value_extreme_arguments_give_limits():
    assert (
        compute_t_p_value(0, 5),
        compute_t_p_value(math.inf, 5),
        compute_t_p_value(1e100, 50),
    ) == (1, 0, 0)
    assert math.isnan(compute_t_p_value(math.nan, 5))
