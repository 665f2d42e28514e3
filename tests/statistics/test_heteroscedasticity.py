"""The Breusch–Pagan and White tests, against statsmodels."""

import copy
import pickle

import dask.dataframe as dd
import numpy as np
import pytest
import statsmodels.api as sm
from inference_samples import fit_reference, make_panel
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.diagnostic import het_breuschpagan, het_white

import linreg
from linreg.statistics.distributions import compute_chi2_survival

PANEL = make_panel(0)


def list_statistics(test):
    return [test.statistic, test.p_value, test.f, test.f_p_value]


@pytest.mark.filterwarnings("ignore:The design matrix is rank")
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("seed", "terms", "white_df"),
    [(0, "a + b", 5), (1, "0 + a + b", 5), (2, "g + a", 6), (3, "0 + g + g:a", 8)],
)
def test_variance_tests_match_statsmodels(seed, terms, white_df, weights):
    data = make_panel(seed)
    result = linreg.fit(f"y ~ {terms}", data, weights=weights).diagnostics()
    residuals = fit_reference(f"y ~ {terms}", data, weights).wresid
    design = fit_reference(f"y ~ {terms.removeprefix('0 + ')}", data).model.exog
    assert_allclose(
        list_statistics(result.breusch_pagan), het_breuschpagan(residuals, design), 1e-7
    )
    assert_allclose(list_statistics(result.white), het_white(residuals, design), 1e-7)
    assert result.white.degrees_of_freedom == white_df


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("origin", [0, 2000])
def test_white_polynomial_counts_each_power_once(origin, seed):
    data = make_panel(seed).assign(t=lambda frame: 10 * frame.a + origin)
    result = linreg.fit("y ~ poly(t, 3)", data).diagnostics()
    expected = sm.OLS(result.residuals**2, np.vander(data.a - 3, 7)).fit().rsquared * 120
    assert result.white.degrees_of_freedom == 6
    assert result.white.statistic == pytest.approx(expected, rel=1e-5)


def test_variance_tests_file_dask_and_batches_match_frame(tmp_path):
    PANEL.to_csv(tmp_path / "panel.csv", index=False)
    tables = [PANEL, tmp_path / "panel.csv", dd.from_pandas(PANEL, npartitions=3)]
    results = [linreg.fit("y ~ a + b", table, weights="w").diagnostics() for table in tables]
    parts = [(part[["a", "b"]], part.y, part.w) for _, part in PANEL.groupby("firm")]
    batches = linreg.Batches(lambda: parts)
    results.append(linreg.get_solver().fit(batches).diagnostics(batches))
    statistics = [(result.breusch_pagan.statistic, result.white.statistic) for result in results]
    assert_allclose(statistics, [statistics[0]] * 4, rtol=1e-9)


def test_variance_tests_read_rows_only_on_first_access():
    calls = []

    def list_batches():
        calls.append(None)
        return [(PANEL[["a"]], PANEL.y)]

    model = linreg.get_solver().fit(PANEL[["a"]], PANEL.y)
    result = model.diagnostics(linreg.Batches(list_batches))
    assert "influential" in str(result)
    assert len(calls) == 1
    assert str(result.white) == str(result.white)
    assert len(calls) == 2
    unpickled = pickle.loads(pickle.dumps(result))
    assert unpickled.white == result.white
    with pytest.raises(linreg.InputError, match="before pickling"):
        _ = unpickled.breusch_pagan
    assert copy.deepcopy(result).breusch_pagan == result.breusch_pagan


def test_variance_tests_undefined_cases_raise_input_error():
    X, y = np.random.default_rng(0).normal(size=(60, 51)), PANEL.y[:60].to_numpy(copy=True)
    for columns, target, message in [
        (51, y, "limited to 50"),
        (12, y, "no degrees"),
        (2, X[:, 0], "all 0"),
    ]:
        result = linreg.get_solver().fit(X[:, :columns], target).diagnostics(X[:, :columns], target)
        with pytest.raises(linreg.InputError, match=message):
            _ = result.white
    result = linreg.get_solver().fit(X, y).diagnostics(X, y)
    y[0] += 50
    with pytest.raises(linreg.InputError, match="not the rows"):
        _ = result.breusch_pagan


def test_breusch_pagan_equal_squared_residuals_give_zero():
    x = np.repeat(np.arange(20) / 7, 2)
    y = x / 3 + np.tile([0.1, -0.1], 20)
    assert linreg.get_solver().fit(x, y).diagnostics(x, y).breusch_pagan.p_value == 1


@pytest.mark.parametrize("df", [1, 2, 7, 100, 1325])
@pytest.mark.parametrize("p", [0.999, 0.5, 0.05, 1e-10, 1e-250])
def test_chi2_survival_matches_scipy(p, df):
    assert_allclose(compute_chi2_survival(stats.chi2.isf(p, df), df), p, rtol=1e-9)


def test_white_many_blocks_match_statsmodels():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 7)), rng.normal(size=20_000)
    result = linreg.get_solver().fit(X, y).diagnostics(X, y)
    assert_allclose(list_statistics(result.white), het_white(result.residuals, sm.add_constant(X)))
