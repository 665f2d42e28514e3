"""Generators of typical data. Each returns X, y and weights (or None) of about the given shape."""

import numpy as np
from sklearn.datasets import make_regression

import linreg


def _draw_correlated(rng, rows, columns):
    X = rng.normal(size=(rows, columns))
    X += 0.3 * rng.normal(size=(rows, 1))
    return X * rng.uniform(0.5, 20, columns)


def _draw_target(rng, X, noise=0.5, intercept=5.0, zero_fraction=0.0):
    """Draw y. `noise` is relative to the standard deviation of the signal."""
    slopes = rng.normal(size=X.shape[1]) / X.std(axis=0)
    slopes[1:] *= rng.random(X.shape[1] - 1) >= zero_fraction
    signal = X @ slopes
    return intercept + signal + noise * signal.std() * rng.normal(size=len(X))


def _add_target(rng, X, **target_options):
    return X, _draw_target(rng, X, **target_options), None


def make_noisy(rng, rows, columns):
    return _add_target(rng, _draw_correlated(rng, rows, columns))


def make_away_from_zero(rng, rows, columns):
    return _add_target(rng, _draw_correlated(rng, rows, columns) + rng.uniform(-99, 99, columns))


def make_zero_coefficients(rng, rows, columns):
    return _add_target(
        rng, _draw_correlated(rng, rows, columns), noise=0.1, intercept=0, zero_fraction=0.5
    )


def make_close_fit(rng, rows, columns):
    return _add_target(rng, _draw_correlated(rng, rows, columns), noise=1e-3, intercept=0)


def make_very_close_fit(rng, rows, columns):
    return _add_target(rng, _draw_correlated(rng, rows, columns), noise=1e-6, intercept=0)


def make_no_noise(rng, rows, columns):
    return *make_regression(rows, columns, random_state=rng.integers(1000)), None


def _draw_dummies(rng, rows, columns):
    categories = max(2, columns * 3 // 4)
    indicators = np.eye(categories)[rng.integers(categories, size=rows)]
    return np.hstack([_draw_correlated(rng, rows, max(columns - categories, 0)), indicators])


def make_dummies(rng, rows, columns):
    return _add_target(rng, _draw_dummies(rng, rows, columns + 1)[:, :-1].copy())


def make_every_dummy_kept(rng, rows, columns):
    return _add_target(rng, _draw_dummies(rng, rows, columns))


def make_powers(rng, rows, columns):
    x = rng.uniform(0, 10, (rows, -(-columns // 3)))
    return _add_target(rng, np.hstack([x, x**2, x**3])[:, :columns].copy(), noise=0.2)


def make_skewed(rng, rows, columns):
    return _add_target(rng, rng.lognormal(size=(rows, columns)) * rng.uniform(1, 99, columns))


def make_integers(rng, rows, columns):
    return _add_target(rng, rng.poisson(rng.uniform(1, 50, columns), (rows, columns)))


def make_years_and_timestamps(rng, rows, columns):
    X = _draw_correlated(rng, rows, columns)
    X[:, -1] = rng.integers(1990, 2025, rows)
    X[:, 0] = 1.7e9 + 60.0 * np.arange(rows)
    return _add_target(rng, X)


def make_weighted(rng, rows, columns):
    X, y, _ = make_noisy(rng, rows, columns)
    return X, y, rng.lognormal(size=rows)


def make_real_rows(rng, rows, columns):
    """The diabetes table's rows, drawn with replacement. It keeps its ten columns."""
    X, y = linreg.datasets.diabetes()
    row_indices = rng.integers(len(y), size=rows * columns // X.shape[1] + 1)
    return X[row_indices], y[row_indices], None


GENERATORS = [
    make_noisy,
    make_away_from_zero,
    make_zero_coefficients,
    make_close_fit,
    make_very_close_fit,
    make_no_noise,
    make_dummies,
]
GENERATORS += [
    make_every_dummy_kept,
    make_powers,
    make_skewed,
    make_integers,
    make_years_and_timestamps,
    make_weighted,
    make_real_rows,
]
