"""Plots, checked through the data of their artists."""

import io
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.collections import PathCollection
from matplotlib.dates import date2num
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import linreg
from linreg import datasets, get_solver, plot
from linreg.plot.canvas import MAX_SCATTER_POINTS

X, y = datasets.lecture()
LINE_MODEL = get_solver().fit(X, y)


@pytest.fixture(autouse=True)
def use_agg_backend():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


@pytest.fixture
def ax():
    return plot.panels(1, 1)[1][0]


def fit_descent(**parameters):
    return get_solver("batch_gd", **{"max_iter": 20, "tol": 0} | parameters).fit(X, y)


def capture_divergence(rate=2):
    with pytest.raises(linreg.DivergenceError) as caught:
        fit_descent(learning_rate=rate)
    return caught.value


def render_svg(ax):
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(buffer, format="svg")
    return buffer.getvalue()


def list_scatter_points(ax):
    return [x.get_offsets() for x in ax.collections if isinstance(x, PathCollection)]


def test_fitted_line_spans_data_range(ax):
    assert plot.fitted_line(LINE_MODEL, [3, 5, 1], [4, 3, 2], ax) is ax
    assert_allclose(ax.lines[0].get_xydata(), [[1, 2.6], [5, 3.0]])
    assert_array_equal(ax.collections[0].get_offsets(), [[3, 4], [5, 3], [1, 2]])


def test_predicted_against_actual_draws_each_row(ax):
    assert plot.predicted_against_actual(LINE_MODEL, X, y, ax) is ax
    assert_allclose(ax.collections[0].get_offsets(), np.c_[y, LINE_MODEL.predict(X)])


@pytest.mark.filterwarnings("ignore:A column-vector y")
def test_residuals_column_vector_y_gives_actual_minus_predicted(ax):
    assert plot.residuals(LINE_MODEL, X, y[:, None], ax) is ax
    assert_allclose(ax.collections[0].get_offsets()[:, 1], [-0.6, 0.3, 1.2, -0.9, 0], atol=1e-12)


def test_cost_curves_accept_models_histories_and_errors(ax):
    model, error = fit_descent(learning_rate=0.1), capture_divergence()
    assert plot.cost_curves([model, model.history_, error], ax) is ax
    for line, history in zip(ax.lines, [model.history_] * 2 + [error.history], strict=True):
        assert_array_equal(line.get_xydata(), np.c_[history.step, history.cost])
    assert len({(line.get_color(), line.get_linestyle()) for line in ax.lines}) == 3
    assert ax.lines[0].get_label().startswith("batch_gd(")
    assert ax.get_yscale() == "log"


def test_descent_paths_diverged_iterates_do_not_set_limits(ax):
    model = fit_descent(learning_rate=0.1)
    assert plot.descent_paths({"stable": model, "diverged": capture_divergence()}, ax) is ax
    assert_array_equal(ax.lines[0].get_xydata(), model.history_.theta)
    left, right = ax.get_xlim()
    assert -10 < left < 0 < 2.8 < right < 10


@pytest.mark.parametrize("draw", [plot.cost_curves, plot.descent_paths])
@pytest.mark.parametrize("rate", [2, 1e100, 1e300])
def test_descent_plots_extreme_divergence_renders(ax, draw, rate):
    assert "DivergenceError" in render_svg(draw(capture_divergence(rate), ax))


def test_plots_invalid_input_raises_errors(ax):
    with pytest.raises(linreg.InputError, match="one feature"):
        plot.fitted_line(get_solver().fit(np.c_[X, X**2], y), np.c_[X, X**2], y, ax)
    with pytest.raises(linreg.InputError, match="row 1"):
        plot.residuals(LINE_MODEL, [1, 2], [1, np.nan], ax)
    with pytest.raises(linreg.InputError, match="qr has no history_"):
        plot.cost_curves(LINE_MODEL, ax)
    with pytest.raises(linreg.InputError, match="different cost surface"):
        plot.descent_paths([fit_descent(), fit_descent(standardize=False)], ax)
    with pytest.raises(linreg.ParameterError, match="which has 2"):
        plot.descent_paths(fit_descent(), ax, parameters=(1, 2))
    with pytest.raises(linreg.ParameterError, match=r"\.png"):
        plot.save(ax.figure, "figure.txt")


@pytest.mark.parametrize("name", [r"$\nonsense$ in $", "US$ per A$", "_hidden", r"a\$b$"])
def test_plot_labels_special_characters_render_literally(name):
    _, (left, right) = plot.panels(1, 2)
    frame, target = pd.DataFrame({name: X[:, 0]}), pd.Series(y, name=name)
    plot.fitted_line(get_solver().fit(frame, target), frame, target, left)
    plot.cost_curves({name: fit_descent()}, right)
    assert render_svg(left).count(f"{name}</text>") == 3


def test_residuals_many_rows_use_hexbin(ax):
    data = datasets.synthetic(50_000, 1)
    plot.residuals(get_solver().fit(*data), *data, ax)
    counts = ax.collections[0].get_array()
    assert counts.sum() == 50_000
    assert len(counts) < MAX_SCATTER_POINTS


def test_plots_without_axes_create_figure():
    ax = plot.fitted_line(LINE_MODEL, X, y)
    assert ax.figure is pyplot.gcf()
    assert plot.diagnostics(LINE_MODEL, X, y) is pyplot.gcf()


def make_curved_data(row_count=60):
    rng = np.random.default_rng(1)
    x = rng.uniform(1, 5, row_count)
    return {
        "note": ["a"] * row_count,
        "y": np.exp((x - 3) ** 2 + rng.normal(0, 0.2, row_count)),
        "x": x,
    }


def test_fitted_line_log_formula_draws_curve_and_band_in_target_units(ax):
    data = make_curved_data()
    model = linreg.fit("log(y) ~ x + x^2", data)
    plot.fitted_line(model, data, ax=ax, band="prediction")
    grid, curve = ax.lines[0].get_data()
    assert_allclose(curve, np.exp(np.polyval(np.polyfit(data["x"], np.log(data["y"]), 2), grid)))
    assert_allclose(ax.collections[0].get_offsets(), np.c_[data["x"], data["y"]])
    bounds, band = model.predict_interval({"x": grid}), ax.collections[1].get_paths()[0].vertices
    assert_allclose(np.unique(band[:, 1]), np.unique(bounds))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x", "y")


def test_report_file_input_draws_curve_and_labels_lines(tmp_path, monkeypatch):
    frame = pd.DataFrame(make_curved_data())
    frame.loc[3, "x"], frame.loc[10, "y"] = np.nan, 1e6
    frame.to_csv(tmp_path / "data.csv", index=False)
    figures = []
    monkeypatch.setattr(plot, "save", lambda figure, path: figures.append(figure))
    linreg.fit_file(tmp_path / "data.csv", formula="log(y) ~ x + x^2", plot=tmp_path / "fit.png")
    curve = figures[0].axes[0].lines[0].get_ydata()
    assert curve.min() < min(curve[0], curve[-1]) / 5
    assert figures[0].axes[1].texts[0].get_text() == "line 12"


def test_diagnostics_panels_match_statistics():
    data = make_curved_data()
    model = linreg.fit("y ~ x", data)
    result, axes = model.diagnostics(data), plot.diagnostics(model, data).axes
    points = [ax.collections[0].get_offsets() for ax in axes]
    assert_allclose(points[0], np.c_[result.fitted, result.residuals])
    assert_allclose(
        points[1][:, 0], stats.norm.ppf((stats.rankdata(result.studentized) - 0.5) / 60)
    )
    assert_allclose(points[2][:, 1] ** 2, abs(result.studentized))
    assert_allclose(points[3], np.c_[result.leverage, result.studentized])
    assert axes[3].texts[0].get_text() == str(result.cooks_distance.argmax())


def test_diagnostics_contour_has_cooks_distance_one_half():
    x, y = np.append(np.arange(9.0), 20), np.array([1, 3, 2, 5, 4, 6, 8, 7, 9, 14])
    ax = plot.diagnostics(get_solver().fit(x, y), x, y).axes[3]
    h, t = ax.lines[0].get_data()
    assert_allclose(8 * t**2 / (7 + t**2) * h / (1 - h) / 2, 0.5)


@pytest.mark.parametrize(
    ("formula", "y"),
    [
        ("y ~ x", [2, 4, 6, 8, 10]),
        ("y ~ x", [2, 4, 6, 8, 50]),
        ("y ~ x + g", [2, 3, 4, 2, 3]),
        ("y ~ g", [2, 3, 4, 2, 3]),
        ("y ~ 1", [2, 3, 4, 2, 3]),
        ("y ~ day", [2, 3, 4, 2, 3]),
        ("y ~ poly(x, 3)", [2, 3, 4, 2, 3]),
        ("y ~ poly(x, 4)", [2, 3, 4, 2, 3]),
    ],
)
def test_report_small_fit_renders(formula, y):
    days = np.datetime64("2024-01-01") + np.arange(5)
    data = {"x": [1, 2, 3, 4, 5], "g": list("aabbc"), "day": days, "y": y}
    first = plot.report(linreg.fit(formula, data), data).axes[0]
    assert "Residuals" in render_svg(first)
    assert sum(map(len, list_scatter_points(first))) == 5


def test_report_penalised_model_omits_band_and_diagnostics():
    data = make_curved_data()
    axes = plot.report(linreg.fit("y ~ x", data, get_solver(ridge=1)), data).axes
    assert (len(axes), len(axes[0].collections)) == (2, 1)


def test_cost_curves_penalised_solver_includes_penalty(ax):
    model = fit_descent(ridge=2, max_iter=200)
    plot.cost_curves(model, ax)
    cost = model.metrics(X, y).mse + 2 * (model.coef_[0] * X.std()) ** 2
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(cost)
    with pytest.raises(linreg.InputError, match="same penalty"):
        plot.descent_paths([model, fit_descent()], ax)


def test_penalty_plots_unsorted_grid_is_sorted():
    X, y = datasets.synthetic(60, 1)
    choice = linreg.choose_penalty(5 * X, y, kind="ridge", penalties=[1, 0, 0.01, 100])
    _, (left, right) = plot.panels(1, 2)
    penalties, slopes = plot.penalty_path(choice, left).lines[-1].get_data()
    assert_array_equal(penalties, [0, 0.01, 1, 100])
    assert_allclose(slopes, np.polyfit(X[:, 0], y, 1)[0] * X.std() / (1 + penalties))
    best, errors, _ = plot.penalty_error(choice, right).lines
    assert_array_equal(errors.get_ydata(), choice.mse[[1, 2, 0, 3]])
    assert best.get_xdata()[0] == choice.penalty


def test_penalty_error_wide_range_uses_log_scale(ax):
    choice = linreg.choose_penalty(*datasets.synthetic(60, 3, noise=0.1), kind="lasso")
    assert plot.penalty_error(choice, ax).get_yscale() == "log"


@pytest.mark.parametrize("sign", [1, -1])
def test_diagnostics_clustered_labels_stay_inside_without_overlap(sign):
    x, y = datasets.synthetic(80, 1)
    x[:6], y[:6] = 3, sign * (40 + np.arange(6) / 10)
    figure = plot.diagnostics(get_solver().fit(x, y), x, y, labels=6)
    figure.draw_without_rendering()
    for ax in figure.axes:
        boxes = [Text.get_window_extent(name) for name in ax.texts]  # excludes the leader lines
        assert len(boxes) == 6
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.corners())


@pytest.mark.parametrize("draw", [plot.cost_curves, plot.descent_paths])
def test_legend_long_or_many_labels_fits_in_figure(draw):
    long_labels = [fit_descent(learning_rate=rate, standardize=False) for rate in (0.01, 0.02)]
    many_labels = {f"s{student}.py": long_labels[0] for student in range(30)}
    for descents in (long_labels, many_labels):
        figure, (ax,) = plot.panels(1, 1)
        legend = draw(descents, ax).get_legend()
        figure.draw_without_rendering()
        assert all(figure.bbox.contains(*corner) for corner in legend.get_window_extent().corners())


def test_comparison_figure_log_formula_uses_target_units():
    result = linreg.compare("log(y) ~ x + x^2", make_curved_data(), "qr")
    (ax,) = plot.comparison_figure(result).axes
    actual, predicted = ax.collections[0].get_offsets().T
    assert_allclose(actual, np.exp(result.test.y))
    assert np.mean((actual - predicted) ** 2) == pytest.approx(result["qr"].test.mse)


def test_residuals_log_formula_are_in_target_units(ax):
    data = make_curved_data()
    model = linreg.fit("log(y) ~ x", data)
    predicted = model.predict(data)
    points = plot.residuals(model, data, ax=ax).collections[0].get_offsets()
    assert_allclose(points, np.c_[predicted, data["y"] - predicted])


def make_grouped_data():
    data = pd.DataFrame(make_curved_data())
    return data.assign(g=["_a", "$b$", "c"] * 20, k=np.arange(60) % 2)


@pytest.mark.parametrize(
    ("terms", "factors"), [("x + g", ["g"]), ("g * x + x^2 + C(k) + note", ["g", "k"])]
)
def test_fitted_line_categories_get_one_curve_each(ax, terms, factors):
    data = make_grouped_data()
    model = linreg.fit(f"log(y) ~ {terms}", data)
    plot.fitted_line(model, ax=ax)
    groups = {", ".join(map(str, key)): rows for key, rows in data.groupby(factors)}
    assert len(ax.get_legend().texts) == len(groups)
    for line, points in zip(ax.lines, list_scatter_points(ax), strict=True):
        rows = groups[line.get_label().strip().replace("\\", "")]
        assert_allclose(points, rows[["x", "y"]])
        endpoints = rows.loc[[rows.x.idxmin(), rows.x.idxmax()]]
        assert_allclose(line.get_xydata()[[0, -1]], np.c_[endpoints.x, model.predict(endpoints)])


def test_fitted_line_too_many_categories_raises_input_error(ax):
    model = linreg.fit("y ~ x + C(k)", make_grouped_data().assign(k=np.arange(60) % 13))
    with pytest.raises(linreg.InputError, match="at most 12"):
        plot.fitted_line(model, ax=ax)
    assert plot.report(model).axes[0].get_title() == "Predicted against actual"


@pytest.mark.parametrize(
    "draw",
    [
        plot.fitted_line,
        plot.predicted_against_actual,
        plot.residuals,
        plot.diagnostics,
        plot.report,
    ],
)
def test_plots_formula_model_default_to_training_data_and_save(draw, tmp_path):
    data = make_curved_data()
    model = linreg.fit("y ~ x", data, weights=data["x"])
    result = draw(model)
    assert len(list_scatter_points(result.figure.axes[0])[0]) == 60
    plot.save(result, tmp_path / "plot.svg")
    assert "</svg>" in (tmp_path / "plot.svg").read_text("utf-8")
    with pytest.raises(linreg.ParameterError, match="training rows"):
        draw(LINE_MODEL)


def test_report_weighted_array_model_takes_sample_weight():
    weights = [1, 2, 3, 4, 5]
    model = get_solver().fit(X, y, weights)
    (points,) = list_scatter_points(plot.report(model, X, y, weights).axes[5])
    assert_allclose(points[:, 0], model.diagnostics(X, y, weights).leverage)


def test_save_other_type_raises_input_type_error(tmp_path):
    with pytest.raises(linreg.InputTypeError, match="figure or axes"):
        plot.save(LINE_MODEL, tmp_path / "plot.png")


@pytest.mark.parametrize(
    "terms", ["bs(x, df=5)", "ns(x, df=3) * C(k)", "cut(x, 4)", "x * I(x > 3)"]
)
def test_fitted_line_spline_and_step_terms_follow_predictions(ax, terms):
    model = linreg.fit(f"y ~ {terms}", make_grouped_data())
    grid, curve = plot.fitted_line(model, ax=ax).lines[0].get_data()
    assert_allclose(curve, model.predict({"x": grid, "k": np.zeros(len(grid))}))


def test_fitted_line_date_curve_spans_the_dates(ax):
    data = {"day": np.datetime64("2024-03-01") + np.arange(0, 50, 10), "y": y}
    model = linreg.fit("y ~ day", data)
    endpoints = plot.fitted_line(model, ax=ax).lines[0].get_xydata()[[0, -1]]
    assert_allclose(endpoints, np.c_[date2num(data["day"]), model.predict(data)][[0, -1]])


def test_fitted_line_weighted_prediction_band_raises_parameter_error():
    model = linreg.fit("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 3, 2, 6]}, weights=[1, 4, 1, 2])
    with pytest.raises(linreg.ParameterError, match="Use band='confidence'"):
        plot.fitted_line(model, band="prediction")
