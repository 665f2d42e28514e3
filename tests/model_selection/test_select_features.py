"""Feature selection, against enumeration, statsmodels, scikit-learn and R's leaps."""

import io
import sys
from itertools import combinations

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.datasets import load_diabetes
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression
from test_cross_validate import make_batches
from test_estimability import make_table

import linreg
from linreg import select_features
from linreg.model_selection import best_subset, progress

METHODS = ["best", "forward", "backward"]

# regsubsets of leaps 3.2 on `make_diabetes_products`: the RSS at LEAPS_SIZES, Cp and adjusted R² at
# 8 columns, and the size of least BIC.
LEAPS_SIZES = [4, 5, 6, 10, 15]
LEAPS_RSS = {
    "best": [1321682.605, 1287881.155, 1251707.769, 1192783.957, 1169790.211],
    "forward": [1321682.605, 1293219.452, 1267014.135, 1202406.457, 1172459.427],
    "backward": [1331431.404, 1310870.855, 1271493.997, 1192783.957, 1178188.323],
}
LEAPS_CRITERIA = {
    "best": (9.297095, 0.53002797, 7),
    "forward": (10.695095, 0.52851164, 7),
    "backward": (9.297095, 0.53002797, 8),
}


def make_diabetes_products():
    X, y = load_diabetes(return_X_y=True)
    pairs = list(combinations(range(10), 2))[:20]
    return np.column_stack([X, *(X[:, i] * X[:, j] for i, j in pairs)]), y


def make_correlated(seed, row_count=40, column_count=9):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, column_count))
    X = X @ (np.eye(column_count) + seed % 3 * rng.normal(size=(column_count, column_count)))
    y = X @ rng.normal(size=column_count) + 3 * rng.normal(size=row_count)
    return (X + 50) * 10.0 ** rng.integers(-2, 3, column_count), y, rng.uniform(0.2, 3, row_count)


def fit_columns(X, y, columns, weights):
    """Return the weighted RSS, and the prediction for each row, those of weight 0 included."""
    design = np.column_stack([np.ones(len(y)), (X - X.mean(axis=0))[:, list(columns)]])
    theta = np.linalg.lstsq(design * weights[:, None] ** 0.5, y * weights**0.5)[0]
    return weights @ (y - design @ theta) ** 2, design @ theta


def search_by_refitting(X, y, method, weights):
    def find_best(candidates):
        return min(candidates, key=lambda columns: fit_columns(X, y, columns, weights)[0])

    everything = range(X.shape[1])
    if method == "best":
        return [list(find_best(combinations(everything, k))) for k in range(X.shape[1] + 1)]
    path = [set() if method == "forward" else set(everything)]
    for _ in everything:
        changes = set(everything) - path[-1] if method == "forward" else path[-1]
        path.append(find_best(path[-1] ^ {column} for column in changes))
    return sorted(map(sorted, path), key=len)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("method", METHODS)
def test_select_features_matches_refitting(method, seed, monkeypatch):
    monkeypatch.setattr(best_subset, "_PILOT_NODES", 1 if seed % 2 else 256)
    monkeypatch.setattr(best_subset, "_BATCH_CELLS", 100)
    X, y, w = make_correlated(seed)
    actual = select_features(X, y, method, sample_weight=w)
    expected = search_by_refitting(X, y, method, w)
    assert actual.subsets == [[f"x{index}" for index in columns] for columns in expected]
    assert actual.rss == pytest.approx([fit_columns(X, y, x, w)[0] for x in expected], rel=1e-8)
    predictions = fit_columns(X, y, expected[actual.scores.argmin()], w)[1]
    assert actual.model.predict(X[:, actual.columns]) == pytest.approx(predictions)


@pytest.mark.parametrize("method", METHODS)
def test_select_features_diabetes_products_match_leaps(method):
    data = make_diabetes_products()
    bic, cp, r2 = (select_features(*data, method, name) for name in ("bic", "cp", "adjusted_r2"))
    assert bic.rss[LEAPS_SIZES] == pytest.approx(LEAPS_RSS[method], abs=1e-3)
    actual = cp.scores[8], r2.scores[8], len(bic.selected)
    assert actual == pytest.approx(LEAPS_CRITERIA[method], abs=1e-6)
    assert len(r2.selected) == r2.scores.argmax()


@pytest.mark.parametrize("method", ["forward", "backward"])
def test_stepwise_matches_sequential_feature_selector(method):
    X, y, _ = make_correlated(1, column_count=7)
    selector = SequentialFeatureSelector(
        LinearRegression(), n_features_to_select=3, direction=method, cv=[(np.arange(40),) * 2]
    )
    expected = selector.fit(X, y).get_feature_names_out().tolist()
    assert select_features(X, y, method).subsets[3] == expected


@pytest.mark.parametrize("criterion", ["aic", "bic", "adjusted_r2"])
def test_select_features_criteria_match_statsmodels(criterion):
    X, y, w = make_correlated(0)
    actual = select_features(X, y, criterion=criterion, sample_weight=w)
    fit = sm.WLS(y, sm.add_constant(X[:, actual.columns]), w).fit()
    # statsmodels does not count the error variance as a parameter.
    expected = {"aic": fit.aic + 2, "bic": fit.bic + np.log(40), "adjusted_r2": fit.rsquared_adj}
    assert actual.scores[len(actual.columns)] == pytest.approx(expected[criterion])


@pytest.mark.parametrize("method", METHODS)
def test_select_features_cv_repeats_search_in_each_fold(method):
    X, y, w = make_correlated(2, column_count=6)
    labels, expected = np.arange(40) % 4, []
    for is_test in (labels == label for label in range(4)):
        subsets = search_by_refitting(X, y, method, w * ~is_test)
        errors = [y - fit_columns(X, y, columns, w * ~is_test)[1] for columns in subsets]
        expected.append(np.average(np.square(errors), axis=1, weights=w * is_test))
    actual = select_features(X, y, method, "cv", labels, w)
    assert actual.scores == pytest.approx(np.mean(expected, axis=0))
    assert len(actual.selected) == np.mean(expected, axis=0).argmin()


@pytest.mark.filterwarnings("ignore::linreg.DependentColumnWarning", "ignore:.*rank-deficient")
@pytest.mark.parametrize("seed", range(3))
def test_best_subset_of_terms_matches_enumeration(seed):
    data = make_table(seed)
    data["y"] += 2 * data.x * (data.h == "q")
    terms, fits = ["g", "h", "x", "w", "g:h", "h:x"], {}
    for subset in (x for size in range(7) for x in combinations(terms, size)):
        if all(set(term.split(":")) <= set(subset) for term in subset):
            fits[subset] = smf.ols(f"y ~ {' + '.join(['1', *subset])}", data).fit()
    actual = select_features(f"y ~ {' + '.join(terms)}", data)
    assert tuple(actual.selected) == min(fits, key=lambda subset: fits[subset].bic)
    for size, subset in enumerate(actual.subsets):
        best = min((x for x in fits if fits[x].df_model <= size), key=lambda x: fits[x].ssr)
        assert subset == (list(best) if fits[best].df_model == size else None)
        assert np.isnan(actual.rss[size]) or actual.rss[size] == pytest.approx(fits[best].ssr)


@pytest.mark.parametrize("method", METHODS)
def test_select_features_formula_model_keeps_rows_and_round_trips(method, tmp_path):
    data = make_table(0).assign(noise=np.random.default_rng(5).normal(size=70), constant=1)
    data.loc[9, "noise"] = np.nan
    actual = select_features("log(y) ~ g + poly(w, 2) + h + x + noise + constant", data, method)
    assert actual.selected == ["g", "h", "x"]
    expected = linreg.fit("log(y) ~ g + h + x", data.dropna())
    assert actual.model.coef_ == pytest.approx(expected.coef_)
    assert actual.scores[6] == pytest.approx(actual.model.inference().bic)
    actual.model.save(tmp_path / "model.json")
    loaded = linreg.load(tmp_path / "model.json")
    assert loaded.predict(data[["g", "h", "x"]]) == pytest.approx(expected.predict(data))
    assert "g, h, x" in next(line for line in str(actual).splitlines() if line.startswith("*"))


def test_select_features_streams_match_arrays(tmp_path):
    X, y, _ = make_correlated(0)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    table.to_csv(tmp_path / "rows.csv", index=False)
    expected = select_features(X, y, criterion="cv")
    dask_data, file_data = (da.from_array(X, chunks=15), y), ("y ~ .", tmp_path / "rows.csv")
    for data in (make_batches(X, y),), dask_data, file_data:
        actual = select_features(*data, criterion="cv")
        assert actual.scores == pytest.approx(expected.scores)
        assert actual.model.coef_ == pytest.approx(expected.model.coef_)


@pytest.mark.parametrize("criterion", ["bic", "aic", "cp", "adjusted_r2", "cv"])
@pytest.mark.parametrize("method", METHODS)
def test_select_features_exact_fit_selects_smallest_subset(method, criterion):
    X, *_ = make_correlated(0)
    assert select_features(X, X[:, 2] - X[:, 5], method, criterion).selected == ["x2", "x5"]
    constant = select_features(X, np.full(40, 3.0), method, criterion)
    assert (constant.selected, constant.model.intercept_) == ([], 3)


@pytest.mark.parametrize("method", ["best", "backward"])
def test_select_features_collinear_columns_require_forward(method):
    X, y, w = make_correlated(0, column_count=4)
    collinear = np.column_stack([X, X[:, 0] + X[:, 1]])
    with pytest.raises(linreg.InputError, match=r"'x4'.*method='forward'"):
        select_features(collinear, y, method)
    rss = select_features(collinear, y, "forward", sample_weight=w).rss
    assert rss[4:] == pytest.approx([fit_columns(X, y, range(4), w)[0]])


def test_forward_wide_data_requires_cv():
    X = np.random.default_rng(0).normal(size=(41, 100))
    X, y = X[:40], 5 * X[:40, 7] - 5 * X[:40, 70] + X[40, :40]
    with pytest.raises(linreg.InputError, match="criterion='cv'"):
        select_features(X, y, "forward")
    assert select_features(X, y, "forward", "cv").selected == ["x7", "x70"]


@pytest.mark.parametrize(("column_count", "message"), [(64, "at most 63"), (50, "limit of work")])
def test_best_subset_too_large_is_refused(column_count, message):
    X = np.random.default_rng(0).normal(size=(300, column_count + 1))
    with pytest.raises(linreg.InputError, match=f"{message}.*method='forward'"):
        select_features(X[:, 1:], X.sum(axis=1))


def test_best_subset_nearly_collinear_columns_raise_ill_conditioned_error():
    X, y, w = make_correlated(0)
    with pytest.raises(linreg.IllConditionedError, match="method='backward'"):
        select_features(np.column_stack([X, X[:, 0] * (1 + 1e-9 * w)]), y)


@pytest.mark.parametrize("arguments", [{"method": "both"}, {"criterion": "r2"}, {"folds": 1}])
def test_select_features_invalid_arguments_raise_parameter_error(arguments):
    with pytest.raises(linreg.ParameterError, match=next(iter(arguments))):
        select_features(*make_correlated(0)[:2], **arguments)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("is_terminal", "delay"), [(True, 0), (False, 0), (True, 1000)])
def test_progress_bar_appears_only_for_long_work_on_terminal(
    is_terminal, delay, method, monkeypatch
):
    stream = type("Stream", (io.StringIO,), {"isatty": lambda _: is_terminal})()
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "_DELAY_SECONDS", delay)
    monkeypatch.setattr(best_subset, "_PILOT_NODES", 1)
    select_features(*make_correlated(0)[:2], method)
    assert "100%" in stream.getvalue() if is_terminal and not delay else not stream.getvalue()
