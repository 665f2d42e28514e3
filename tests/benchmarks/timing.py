"""Timing one call, making data, and the peers' fits."""

import time
from importlib.util import find_spec

import numpy as np
import polars as pl
from sklearn.linear_model import LinearRegression

import linreg

PAUSE_SECONDS = 0.2  # seconds: long enough for the last library's threads to stop spinning
REPEAT_SECONDS = 0.3  # seconds of repeats


def measure_best_time(function):
    """The shortest of at least three runs (one, if it takes seconds), in milliseconds."""
    time.sleep(PAUSE_SECONDS)
    times, elapsed = [], 0
    while elapsed < REPEAT_SECONDS or (len(times) < 3 and elapsed < 2):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
        elapsed += times[-1]
    return 1000 * min(times)


def round_figure(value):
    return None if value is None else float(f"{value:.3g}")


def compare_times(linreg_call, peer_call):
    """Both times in milliseconds, and the peer's time divided by linreg's."""
    linreg_time, peer_time = measure_best_time(linreg_call), measure_best_time(peer_call)
    return [
        round_figure(linreg_time),
        round_figure(peer_time),
        round_figure(peer_time / linreg_time),
    ]


def make_data(rng, rows, columns, offset=True):
    """Mildly correlated columns of unlike scales, around zero or some way from it."""
    X = rng.normal(size=(rows, columns))
    X += 0.3 * rng.normal(size=(rows, 1))
    y = X @ rng.normal(size=columns) + rng.normal(size=rows) + 5
    if offset:
        X += rng.uniform(-5, 5, columns)
    return X * rng.uniform(0.5, 20, columns), y


def get_theta(model):
    return np.append(model.intercept_, model.coef_)


def add_ones_column(X):
    return np.column_stack([np.ones(len(X)), X])


def make_peer_fits(X, y, weights=None):
    """Each peer's fit as a call that returns θ, given the data in the form that suits it best."""
    fits = {"scikit-learn": lambda: get_theta(LinearRegression().fit(X, y, weights))}
    if weights is not None:  # intelex then calls scikit-learn, and polars-ds fails on Polars 2
        return fits
    if find_spec("sklearnex"):
        from sklearnex.linear_model import LinearRegression as Intel

        fits["intelex"] = lambda: get_theta(Intel().fit(X, y))
    if find_spec("polars_ds"):
        import polars_ds
        from polars_ds.linear_models import LR

        frame = pl.DataFrame(X, orient="row")
        query = polars_ds.lin_reg(*frame.columns, target="y", add_bias=True, singular_x_tol=0.0)
        frame = frame.with_columns(y=y)

        def fit_arrays():
            model = LR(has_bias=True).fit(X, y[:, None])
            return np.append(model.bias(), model.coeffs())

        fits["polars-ds, frame"] = lambda: np.roll(frame.select(query).item().to_numpy(), 1)
        fits["polars-ds, array"] = fit_arrays
    return fits


def fit_linreg(X, y, weights=None, name="qr", **parameters):
    return linreg.get_solver(name, **parameters).fit(X, y, weights)


def is_close(actual, expected, tolerance=1e-6):
    """Whether two answers are the same, relative to the largest entry."""
    return np.abs(np.subtract(actual, expected)).max() <= tolerance * np.abs(expected).max()
