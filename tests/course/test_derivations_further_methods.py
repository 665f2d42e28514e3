"""The identities that lessons 16 to 18 derive, tested on the lessons' own code and data."""

import functools
import re
import textwrap
from types import SimpleNamespace

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pytest import approx  # noqa: PT013
from scipy import interpolate, stats

import linreg

RUN_BLOCK = re.compile(r"^( *)```python run\b.*?\n(.*?)^\1```", re.M | re.S)


@pytest.fixture(scope="module")
def run_lesson(pytestconfig):
    """A function that executes a lesson's run blocks after a text edit, and returns its names."""

    @functools.cache
    def run_blocks(lesson, fragment="", replacement=""):
        (page,) = (pytestconfig.rootpath / "docs/course").glob(f"{lesson}-*.md")
        code = "".join(textwrap.dedent(c) for _, c in RUN_BLOCK.findall(page.read_text("utf-8")))
        assert fragment in code
        namespace = {}
        exec(code.replace(fragment, replacement), namespace)
        return SimpleNamespace(**namespace)

    return run_blocks


@pytest.mark.filterwarnings("ignore::linreg.DependentColumnWarning")  # the dummy variable trap
def test_lesson_12_interaction_without_centring_gives_same_f(run_lesson):
    lesson = run_lesson(
        "12", 'crossed = linreg.fit("mass ~ u', 'crossed = linreg.fit("mass ~ flipper'
    )
    original = run_lesson("12")
    expected = linreg.anova(original.parallel, original.crossed).f
    assert linreg.anova(lesson.parallel, lesson.crossed).f == approx(expected)


class TestSplines:
    @pytest.fixture
    def lesson(self, run_lesson):
        return run_lesson("16")

    def test_tables_match_statsmodels_copies(self, lesson):
        assert_allclose(lesson.flow, sm.datasets.nile.load().data["volume"])
        assert_allclose(lesson.co2, sm.datasets.co2.load().data["co2"]["1990":"1991"])

    def test_step_function_predicts_bin_means(self, lesson):
        means = lesson.flow.reshape(4, 25).mean(axis=1)
        assert_allclose(lesson.steps.predict(lesson.nile), np.repeat(means, 25))

    def test_step_function_break_at_1898_beats_four_bins(self, lesson, run_lesson):
        edited = run_lesson("16", "1895, 1920, 1945, 1970]", "1898, 1970]")
        assert edited.steps.metrics(lesson.nile).mse < lesson.steps.metrics(lesson.nile).mse

    @pytest.mark.parametrize("degree", range(4))
    def test_recurrence_matches_scipy_and_sums_to_one(self, lesson, degree):
        bumps = lesson.build_b_splines(lesson.week, lesson.padded_knots, degree)
        expected = interpolate.BSpline.design_matrix(lesson.week, lesson.padded_knots, degree)
        assert_allclose(bumps, expected.toarray(), atol=1e-14)
        assert_allclose(bumps.sum(axis=1), 1)

    @pytest.mark.parametrize("knots", ["[13, 26]", "[52]", "list(range(8, 100, 8))"])
    def test_three_bases_any_knots_give_one_curve(self, run_lesson, knots):
        lesson = run_lesson("16", "[13, 26, 39, 52, 65, 78, 91]", knots)
        assert_allclose(lesson.by_hand.predict(lesson.bumps), lesson.fitted[3], rtol=1e-9)
        assert_allclose(lesson.by_formula.predict(lesson.air), lesson.fitted[3], rtol=1e-9)

    def test_natural_basis_matches_ns_and_is_linear_outside(self, lesson):
        assert lesson.columns.shape[1] + 1 == len(lesson.k) == 9
        assert_allclose(lesson.ours, lesson.natural.predict(lesson.air), rtol=1e-9)
        for weeks in [[-40, -20, 0], [103, 123, 143]]:
            assert np.diff(lesson.natural.predict({"week": weeks}), 2) == approx(0, abs=1e-9)

    def test_model_comparisons_match_prose(self, lesson):
        spline_scores = dict(zip(lesson.sizes, lesson.scores["natural spline"], strict=True))
        assert spline_scores[8] < min(lesson.scores["steps"])
        assert spline_scores[32] > spline_scores[16]
        assert linreg.anova(lesson.straight, lesson.bent).p_value == approx(0.03, abs=0.005)


class TestFeatureSelection:
    @pytest.fixture
    def lesson(self, run_lesson):
        return run_lesson("17")

    def test_exhaustive_search_matches_branch_and_bound(self, lesson):
        for size, subset in lesson.best.items():
            assert lesson.compute_rss(subset) == approx(lesson.selection.rss[size])
            assert list(lesson.names[list(subset)]) == list(lesson.selection.subsets[size])

    def test_forward_selection_matches_library_and_misses_only_size_five(self, lesson):
        rss = [lesson.compute_rss(lesson.order[:size]) for size in lesson.best]
        assert_allclose(rss, lesson.forward.rss[1:])
        assert list(np.flatnonzero(~np.isclose(rss, lesson.selection.rss[1:])) + 1) == [5]

    @pytest.mark.parametrize(("criterion", "penalty"), [("aic", 2), ("bic", np.log(442))])
    def test_criterion_differs_from_library_by_constant(self, lesson, criterion, penalty):
        result = linreg.select_features(*lesson.diabetes, criterion=criterion)
        scores = 442 * np.log(result.rss / 442) + penalty * np.arange(1, 12)
        assert np.ptp(result.scores - scores) == approx(0, abs=1e-8)

    def test_compute_t_matches_scipy(self, lesson):
        fits = [stats.linregress(column, lesson.y) for column in lesson.X.T]
        assert_allclose(lesson.compute_t(lesson.X, lesson.y), [f.slope / f.stderr for f in fits])

    @pytest.mark.parametrize("count", [2, 20, 100])
    def test_false_positive_rate_is_inflated_only_on_same_rows(self, run_lesson, count):
        lesson = run_lesson("17", "candidate_count = 20", f"candidate_count = {count}")
        rates = [np.mean(np.abs(t) > 1.98) for t in lesson.reported.values()]
        expected = np.array([0.05, 1 - 0.95**count, 0.05])
        assert np.all(abs(rates - expected) < 3 * np.sqrt(expected * (1 - expected) / 2000))

    def test_selected_noise_p_values_match_prose(self, lesson):
        fit = sm.OLS(lesson.y, sm.add_constant(lesson.noise[:, lesson.chosen])).fit()
        assert np.sum(fit.pvalues[1:] < 0.05) == 3
        assert round(fit.f_pvalue, 4) == 0.0001


class TestRobustInference:
    @pytest.fixture
    def lesson(self, run_lesson):
        return run_lesson("18")

    @pytest.fixture
    def reference(self, lesson):
        """The statsmodels fit of the log model, clustered by firm."""
        options = {"groups": np.unique(lesson.firm, return_inverse=True)[1]}
        model = sm.OLS(np.log(lesson.invest), lesson.X)
        return model.fit(cov_type="cluster", cov_kwds=options, use_t=True)

    def test_table_matches_statsmodels_copy(self, lesson):
        rows = sm.datasets.grunfeld.load().data.query("year % 4 == 3")
        for name, column in lesson.firms.items():
            assert list(column) == list(rows[name])

    def test_breusch_pagan_and_sandwich_by_hand_match_library(self, lesson):
        assert 55 * lesson.r2 == approx(lesson.dollars.diagnostics().breusch_pagan.statistic)
        for _, by_hand, from_library in lesson.rows:
            assert by_hand == approx(from_library)

    def test_clustered_covariance_matches_statsmodels(self, lesson, reference):
        assert_allclose(lesson.V, reference.cov_params())

    def test_wald_statistics_match_statsmodels(self, lesson, reference):
        assert lesson.t**2 == approx(reference.f_test("x1 + x2 = 1").fvalue)
        f = lesson.d @ np.linalg.solve(lesson.A @ lesson.V @ lesson.A.T, lesson.d) / 2
        assert f == approx(reference.f_test("x1 = 1, x2 = 0").fvalue)

    def test_wald_test_classical_errors_equals_anova(self, lesson):
        smaller = linreg.fit("log(invest) ~ 1", lesson.firms)
        wald = lesson.logs.test_hypothesis("log(value) = 0, log(capital) = 0")
        assert wald.f == approx(linreg.anova(smaller, lesson.logs).f)

    def test_claim_edited_to_equal_slopes_matches_library(self, run_lesson):
        lesson = run_lesson("18", "np.array([0, 1, 1]), 1", "np.array([0, 1, -1]), 0")
        result = lesson.logs.test_hypothesis(lesson.claim, errors="cluster", groups="firm")
        assert lesson.t**2 == approx(result.f)

    def test_simulated_error_matches_library(self, lesson):
        groups = np.repeat(np.arange(30), 10)
        model = linreg.get_solver().fit(lesson.x, lesson.n[0])
        table = model.inference(lesson.x, lesson.n[0], errors="cluster", groups=groups)
        assert lesson.se[0] == approx(table.standard_errors[1])

    def test_design_effect_predicts_hc1_coverage(self, lesson):
        design_effects = 1 + 9 * np.array(lesson.correlations)
        expected = 100 * (2 * stats.norm.cdf(1.96 / np.sqrt(design_effects)) - 1)
        assert_allclose(lesson.coverage["HC1"], expected, atol=5)

    def test_coverage_rises_with_cluster_count(self, run_lesson):
        few, many = (run_lesson("18", "= 30, 10", f"= {count}, 10") for count in (6, 100))
        assert max(few.coverage["clustered"]) < min(many.coverage["clustered"])
