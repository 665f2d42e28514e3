"""The default tolerance on large data, tested where rounding errors accumulate."""

from contextlib import suppress

import numpy as np
import pytest
from exact_reference import (
    compute_exact_fit,
    compute_tolerance_ratio,
    count_correct_digits,
    get_coefficients,
)
from samples import make_regression

import linreg

# Seeds from 110 on are large enough for the pilot fit.
SEEDS = [
    seed if seed < 24 or 110 <= seed < 122 else pytest.param(seed, marks=pytest.mark.sweep)
    for seed in range(150)
]


def make_repeated_rows_case(seed):
    """Return a few rows and an index that repeats them, so rounding errors do not cancel."""
    random = np.random.default_rng(seed)
    columns = int(random.choice([1, 2, 3, 5, 8]))
    rows = columns + int(random.choice([3, 10, 40]))
    X = [
        make_regression(rows, columns, seed, condition=random.choice([1, 30, 1e3, 1e5]))[0],
        0.1 * np.eye(columns + 1)[np.arange(rows) % (columns + 1), 1:]
        + random.normal(size=columns),
        random.uniform(0, 10, (rows, 1)) ** np.arange(1, min(columns, 4) + 1),
    ][seed % 3]
    X = X + random.choice([0, 1.5, 1e3, 1e9]) * X.std(axis=0) * (seed % 3 > 0)
    slopes = np.append(1, random.choice([1, -0.3, 1e-3, 0], X.shape[1] - 1)) / X.std(axis=0)
    noise = random.choice([0, 1e-9, 1e-6, 1e-3, 0.03, 1])
    y = X @ slopes + random.choice([0, 3]) + noise * random.normal(size=rows)
    weights = random.lognormal(0, 5, rows) if random.random() < 0.3 else np.ones(rows)
    repeats = (60_000 if seed < 110 else 450_000) // X.size
    order = (np.tile if seed % 2 else np.repeat)(np.arange(rows), repeats)
    return X, y, weights, repeats, noise > 1e-15 * abs(y).max(), order


@pytest.mark.parametrize("seed", SEEDS)
def test_qr_repeated_rows_meets_tolerance_or_warns(seed):
    X, y, weights, repeats, has_noise, order = make_repeated_rows_case(seed)
    data = X[order], y[order], None if (weights == 1).all() else weights[order]
    batches = [[array if array is None else array[k::3] for array in data] for k in range(3)]

    def compute_ratio(model):
        return compute_tolerance_ratio(
            get_coefficients(model), X, y, weights, True, repeats, has_noise
        )

    assert compute_ratio(linreg.get_solver().fit(*data)) < 1
    assert compute_ratio(linreg.get_solver().fit(linreg.Batches(lambda: batches))) < 1
    with suppress(linreg.PrecisionWarning, linreg.IllConditionedError):  # warnings are errors here
        assert compute_ratio(linreg.get_solver().fit_summary(linreg.Summary.of(*data))) < 1


@pytest.mark.parametrize("noise", [0, 1e-7, 1e-3])
@pytest.mark.parametrize("outlier", [0, 50])
def test_summary_small_residuals_keeps_rmse_accurate(noise, outlier):
    X, y = make_regression(1_000, 4, noise=noise)
    X, y = np.tile(X + 7, (120, 1)), np.tile(y, 120)
    y[1] += outlier  # in a row outside the pilot sample
    summary = linreg.Summary.of(X, y)
    reference = linreg.get_solver(every_digit=True).fit(X, y)
    assert summary.mean == pytest.approx([*X.mean(axis=0), y.mean()], rel=1e-11)
    assert summary.spread == pytest.approx([*X.std(axis=0), y.std()], rel=1e-11)
    rmse = abs(summary.R[-1, -1]) / len(y) ** 0.5
    assert rmse == pytest.approx(reference.metrics(X, y).rmse, rel=1e-7, abs=1e-14)


class CountingBatchFactory:
    def __init__(self, X, y):
        self.rows, self.pass_count = (X, y), 0

    def __call__(self):
        self.pass_count += 1
        yield self.rows


@pytest.mark.parametrize("noise", [0, 1e-3, 1])
def test_refinement_zero_coefficient_rereads_rows_only_with_every_digit(noise):
    X, _ = make_regression(30_000, 4)
    y = X @ [1, 0, 2, 0] + noise * np.random.default_rng(1).normal(size=len(X))
    default, full_precision = CountingBatchFactory(X, y), CountingBatchFactory(X, y)
    linreg.get_solver().fit(linreg.Batches(default))
    model = linreg.get_solver(every_digit=True).fit(linreg.Batches(full_precision))
    assert default.pass_count == 1 < full_precision.pass_count
    assert count_correct_digits(get_coefficients(model), compute_exact_fit(X, y)) >= 12


def test_partial_fit_tolerance_not_met_warns():
    X, _ = make_regression(12_000)
    noise = np.random.default_rng(1).normal(size=len(X))
    linreg.get_solver().partial_fit(X, X @ [1, 0, 2] + noise)
    with pytest.warns(linreg.PrecisionWarning, match="Batches"):
        linreg.get_solver().partial_fit(X, X @ [1, 0, 2] + 1e-9 * noise)


@pytest.mark.parametrize("power", [2, 4, 8])
@pytest.mark.parametrize("seed", range(20))
def test_qr_widely_varying_weights_give_12_digits(seed, power):
    random = np.random.default_rng(seed)
    X = 10 ** random.uniform(0, 8, (12, 2))
    y = 3 + X @ [2, -1] + X[:, 0] * random.normal(size=12)
    weights = X[:, 0] ** -power
    model = linreg.get_solver().fit(X, y, weights)
    assert count_correct_digits(get_coefficients(model), compute_exact_fit(X, y, weights)) >= 12


@pytest.mark.parametrize("intercept", [True, False])
def test_residuals_large_integers_stay_accurate(intercept):
    x = 1_700_000_000_000_000_000 + 10**6 * np.arange(100)
    noise = np.random.default_rng(0).integers(-50, 51, 100)
    model = linreg.get_solver(fit_intercept=intercept).fit(x, x + noise)
    for scores in (model.metrics(x, x + noise), model.metrics(linreg.Summary.of(x, x + noise))):
        assert scores.rmse == pytest.approx(noise.std(), rel=0.02)
    assert linreg.metrics.mae(x + noise, x) == abs(noise).mean()
    assert not intercept or model.inference(x, x + noise, errors="hc3").standard_errors.all()


@pytest.mark.parametrize("change", ["other rows", "fewer rows", "one cell"])
def test_refinement_changed_batches_raises_input_error(change):
    X, y = make_regression()
    edited = y + 0.01 * (np.arange(60) == 7)
    second = {"other rows": make_regression(seed=1), "fewer rows": (X[1:], y[1:])}.get(
        change, (X, edited)
    )
    batches = iter([(X, y), second])
    with pytest.raises(linreg.InputError, match="changed between two passes"):
        linreg.get_solver().fit(linreg.Batches(lambda: [next(batches)]))


def test_summary_select_string_returns_one_column():
    X, y = make_regression()
    summary = linreg.Summary.of(linreg.Batches(lambda: [(X, y)], names=["a", "b", "ab"]))
    assert summary.select("ab").names == ("ab",)


def test_metrics_summary_with_y_raises_input_error():
    X, y = make_regression()
    summary = linreg.Summary.of(X, y)
    with pytest.raises(linreg.InputError, match="must be None when X is a Summary"):
        linreg.get_solver().fit_summary(summary).metrics(summary, y, np.ones(60))


def test_summary_select_boolean_mask_raises_input_error():
    summary = linreg.Summary.of(*make_regression())
    assert summary.select(np.int64(1)).mean[0] == summary.mean[1]
    with pytest.raises(linreg.InputError, match="no column True"):
        summary.select([True, False, True])
