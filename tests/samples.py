"""Seeded data and solver names that many tests share."""

import numpy as np
import pandas as pd

DIRECT_SOLVERS = ["qr", "normal_equation", "list_least_squares"]
PRECISE_SOLVERS = [*DIRECT_SOLVERS, "batch_gd", "coordinate_descent"]
ALL_SOLVERS = [*PRECISE_SOLVERS, "minibatch_gd"]
SUMMARY_SOLVERS = ["qr", "normal_equation", "batch_gd", "coordinate_descent"]


def make_regression(rows=60, columns=3, seed=0, condition=3.0, noise=0.5):
    """Return X with a condition number near `condition`, and y = 2 + X·w + noise."""
    rng = np.random.default_rng(seed)
    rotation = np.linalg.qr(rng.normal(size=(columns, columns)))[0]
    X = rng.normal(size=(rows, columns)) * np.geomspace(1, 1 / condition, columns) @ rotation
    w = rng.uniform(1, 3, columns) * rng.choice([-1, 1], columns)
    return X, 2 + X @ w + noise * rng.normal(size=rows)


def make_table(seed, row_count=100):
    """Return a frame with a positive y, numbers x and z, weights w, a category and two dates."""
    rng = np.random.default_rng(seed)
    x, z, noise = rng.normal(size=(3, row_count))
    codes, start_days = np.arange(row_count) % 3, rng.integers(0, 400, row_count)
    start = pd.Timestamp("2021-03-01") + pd.to_timedelta(start_days, "D")
    return pd.DataFrame(
        {
            "y": 20 + x * (1 + codes) - z + start_days / 100 + noise,
            "x": x,
            "z": z,
            "w": rng.uniform(5000, 15000, row_count),
            "group": np.array(["ash", "elm", "yew"])[codes],
            "start": start,
            "end": start + pd.to_timedelta(rng.integers(1, 30, row_count), "D"),
        }
    )
