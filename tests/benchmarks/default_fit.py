"""The default fit against its peers, on every kind of data and on shapes drawn from the seed."""

from statistics import geometric_mean

import data_generators
from threadpoolctl import threadpool_limits
from timing import (
    add_ones_column,
    compare_times,
    fit_linreg,
    get_theta,
    make_peer_fits,
    measure_best_time,
    round_figure,
)

import linreg
from linreg.display import Table

WIDTHS = [(1, 3), (4, 15), (16, 60), (61, 200)]


def format_shape(X):
    return "{:,}×{:,}".format(*X.shape)


def format_kind(generator):
    return generator.__name__.removeprefix("make_").replace("_", " ")


def is_optimal(actual, X, y, weights):
    """Whether the residuals are orthogonal to every column, to 1e-6 standard deviations of y."""
    residuals = (y - X @ actual[1:] - actual[0]) * (1 if weights is None else weights)
    gradient = residuals @ add_ones_column((X - X.mean(axis=0)) / X.std(axis=0)) / len(y)
    return bool(abs(gradient).max() < 1e-6 * y.std())


def time_libraries(X, y, weights):
    """Time linreg, scikit-learn and the fastest native peer whose answer is correct."""
    fits = make_peer_fits(X, y, weights)
    assert is_optimal(get_theta(fit_linreg(X, y, weights)), X, y, weights)
    linreg_time, sklearn_time = (
        measure_best_time(lambda: fit_linreg(X, y, weights)),
        measure_best_time(fits.pop("scikit-learn")),
    )
    correct_fits = [call for call in fits.values() if is_optimal(call(), X, y, weights)]
    return linreg_time, sklearn_time, min(map(measure_best_time, correct_fits), default=None)


def benchmark_large(rng):
    """From one to ten million cells, with a table from each band of widths for each kind."""
    rows, by_kind, by_width = [], {}, {}
    for kind in data_generators.GENERATORS:
        label = format_kind(kind)
        for min_columns, max_columns in WIDTHS:
            columns = int(rng.integers(min_columns, max_columns + 1))
            X, y, weights = kind(rng, int(10 ** rng.uniform(6, 7)) // columns + 1, columns)
            linreg_time, sklearn_time, native = time_libraries(X, y, weights)
            ratios = [sklearn_time / linreg_time, native and native / linreg_time]
            rows.append(
                [
                    label,
                    format_shape(X),
                    *map(round_figure, [linreg_time, sklearn_time, native, *ratios]),
                ]
            )
            by_kind.setdefault(label, []).append(ratios)
            band = next(band for band in WIDTHS if X.shape[1] <= band[1])
            by_width.setdefault("{} to {}".format(*band), []).append(ratios)
    versus = ["× scikit-learn", "× native"]
    yield Table(
        ["kind", "shape", "linreg", "scikit-learn", "native", *versus], rows, "Milliseconds"
    )
    by_kind["all"] = [ratios for group in by_kind.values() for ratios in group]
    for heading, groups in (("kind", by_kind), ("columns", by_width)):
        means = [
            [label, *map(_average_ratios, zip(*group, strict=True))]
            for label, group in groups.items()
        ]
        yield Table([heading, *versus], means, "Geometric means")


def _average_ratios(ratios):
    actual = [ratio for ratio in ratios if ratio]
    return round_figure(geometric_mean(actual)) if actual else None


def benchmark_collinear(rng):
    """A table with every dummy kept, against the same without its last column."""
    rows = []
    for count, columns in [(2_000_000, 3), (1_000_000, 8), (500_000, 34), (40_000, 150)]:
        X, y, _ = data_generators.make_every_dummy_kept(rng, count, columns)
        fewer = X[:, :-1].copy()
        assert fit_linreg(X, y).dependent_.sum() == 1
        rows.append(
            [
                format_shape(X),
                *compare_times(
                    lambda X=fewer, y=y: fit_linreg(X, y), lambda X=X, y=y: fit_linreg(X, y)
                ),
            ]
        )
    yield Table(["shape", "without it (ms)", "with it (ms)", "times as long"], rows)


def benchmark_small(rng):
    """Smaller tables against scikit-learn, and the housing rows if they are available."""
    chosen = [
        data_generators.make_noisy,
        data_generators.make_weighted,
        data_generators.make_no_noise,
    ]

    def time_fits(X, y, weights=None):
        return compare_times(
            lambda: fit_linreg(X, y, weights), make_peer_fits(X, y, weights)["scikit-learn"]
        )

    rows = []
    for size in [(5, 1), (100, 5), (442, 10), (2_000, 9), (10_000, 1), (10_000, 20), (100_000, 5)]:
        times = [time_fits(*kind(rng, *size)) for kind in chosen]
        rows.append(["{:,}×{}".format(*size), times[0][0], *(actual[-1] for actual in times)])
    try:
        linreg_time, _, times = time_fits(*linreg.datasets.california_housing())
        rows.append(["housing, 20,640×8", linreg_time, times, None, None])
    except linreg.DataUnavailableError:
        pass
    header = ["shape", "noisy (ms)", "noisy", "weighted", "no noise, zero coefficients"]
    yield Table(header, rows, "Times as fast as scikit-learn")


def benchmark_phases(rng):
    """Where the time goes, on one thread so that the parts add up."""

    def time_phases(kind, count, columns):
        X, y, _ = kind(rng, count, columns)
        summary = linreg.Summary.of(X, y)
        calls = [
            lambda: fit_linreg(X, y),
            lambda: linreg.Summary.of(X, y),
            lambda: linreg.get_solver().fit_summary(summary),
        ]
        whole, *parts = map(measure_best_time, calls)
        times = [whole, *parts, max(whole - sum(parts), 0), measure_best_time(lambda: X.T @ X)]
        return [format_kind(kind), format_shape(X), *(round(time, 2) for time in times)]

    cases = [
        (data_generators.make_noisy, *size) for size in [(5, 1), (2_000_000, 2), (10_000, 200)]
    ]
    for kind in (
        data_generators.make_noisy,
        data_generators.make_close_fit,
        data_generators.make_very_close_fit,
    ):
        cases.append((kind, 300_000, 13))
    with threadpool_limits(1):
        rows = [time_phases(*case) for case in cases]
    header = [
        "kind",
        "shape",
        "whole fit",
        "summary",
        "QR and verification",
        "refinement on the rows",
        "XᵀX",
    ]
    yield Table(header, rows, "Milliseconds on one thread")


def benchmark_nonconvergence(rng):
    """How long a descent takes to say that it cannot converge, on 1,000 rows."""
    rows = []
    for columns, condition in [(3, 1e4), (30, 1e3), (200, 1e4)]:
        X, y = linreg.datasets.synthetic(1_000, columns, condition, 1, int(rng.integers(99)))
        row = [f"{format_shape(X)}, κ = {condition:,.0f}"]
        for name in ("batch_gd", "minibatch_gd", "coordinate_descent"):
            solver = linreg.get_solver(name)
            assert not solver.fit(X, y).converged_
            row.append(
                round_figure(measure_best_time(lambda s=solver, X=X, y=y: s.fit(X, y)) / 1000)
            )
        rows.append(row)
    yield Table(["table", "batch_gd", "minibatch_gd", "coordinate_descent"], rows, "Seconds")
