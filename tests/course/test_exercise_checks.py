"""Mistakes that a reader might make in an exercise, and the hint that each one gets."""

import functools
import re
import textwrap

import numpy as np
import pytest

FENCE = re.compile(r"^( *)```python (run|check|solution)\b.*?\n(.*?)^\1```", re.M | re.S)

# (lesson number, fragment of a worked solution, its incorrect replacement, expected hint substring)
MISTAKES = [
    ("01", "1 - rss / tss", "rss / tss", "Subtract it from 1"),
    ("01", "numerator / sum(xi * xi for xi in x)", "sum(y) / sum(x)", "through the means"),
    ("02", "np.ones(len(x)), x, x**2", "x**2, x, np.ones(len(x))", "in the order"),
    ("02", "return alone, with_area", "return 0.6, -1.52405", "first with age alone"),
    ("02", "(both, y).coef_[1]", "(both, y).coef_[0]", "slope on area"),
    ("03", "(2 / m) * (X.T @ errors)", "2 * (X.T @ errors)", "times too long"),
    ("03", "errors = X @ theta - y", "errors = y - X @ theta", "uphill"),
    ("03", "return after", "return 1.42", "first step for which"),
    ("03", "before - after < 0.001", "after - before < 0.001", "after one step"),
    ("03", "rate = 0.001", "rate = 0.05", "near the minimum"),
    ("03", "rate = 0.001", "rate = 0.5", "goes up"),
    ("04", "X.T @ X / len(X)", "X.T @ X", "number of rows"),
    ("04", "(test - mean) / std", "test", "unchanged"),
    ("05", "alpha * (2 / b)", "alpha * (2 / len(y))", "not by m"),
    ("05", "order[start : start + b]", "slice(start, start + b)", "given order"),
    ("05", "1 / (2 * k)", "1 / 2**k", "1/k of the way"),
    ("06", "ax.plot(costs)", "ax.plot(costs, range(len(costs)))", "horizontal axis"),
    ("06", "ax.plot(costs)", "ax.plot(costs[1:])", "all the costs"),
    ("06", ', ylabel="training cost"', "", "vertical axis has no label"),
    ("07", "np.mean((x - np.mean(x)) ** 2)", "np.mean(x**2) - np.mean(x) ** 2", "16 digits"),
    ("07", "return Q, R", "return Q[:, ::-1], R[::-1]", "upper triangular"),
    ("07", "u -= R[i, j] * Q[:, i]", "pass", "orthogonal"),
    ("08", "powers(x_fit, k), y_fit", "powers(x, k), y", "x_fit"),
    ("08", "(len(x) - 2)", "(len(x) - 1)", "m − 2"),
    ("09", "(kappa**2 + 1)", "(kappa + 1)", "κ² belongs"),
    ("09", "x - x.mean()", "x - 15", "from 1 to 4"),
    ("10", ', between]), mode="r")', ', between]), mode="r")[::-1]', "upper triangular"),
    ("10", "mean_A + m_B / m * u, R", "mean_A + u / 2, R", "more rows"),
    ("10", "sum(parts[:i] + parts[i + 1 :])", "sum(parts)", "training error"),
    ("12", "in categories[1:]", "in categories[:-1]", "reference level is the first"),
    ("12", "theta[1] + theta[3]", "theta[3]", "difference between the slopes"),
    ("12", "theta[1] + theta[3]", "theta[1]", "The columns are right"),
    ("12", "np.maximum(x - knot, 0)", "x * (x > knot)", "jumps"),
    ("13", "r @ r / (m - p)", "r @ r / m", "m − p"),
    ("13", "x[drawn], y[drawn]", "x[drawn], y", "whole rows"),
    ("14", "fit(X[~held], y[~held])", "fit(X[held], y[held])", "the fold itself"),
    ("14", "(r / (1 - h)) ** 2", "r**2 / (1 - h)", "then square"),
    ("15", "np.sqrt(m * ridge)", "np.sqrt(ridge)", "an m under the root"),
    ("15", "abs(X.T @ y / len(y))", "X.T @ y / len(y)", "negative"),
    ("15", "abs(rho) - lasso / 2", "abs(rho) - lasso", "lasso / 2"),
    ("16", "len(lower) * lower.var() + len(upper) * upper.var()", "lower.var()", "both count"),
    ("16", "max(x - knot, 0) ** 2", "(x - knot) ** 2", "every knot"),
    ("16", "3 * coefficient", "coefficient", "lack the 3"),
    ("16", "np.quantile(x, [", "np.quantile(x_new, [", "come from x_new"),
    ("17", "(d + 1) * np.log(m)", "d * np.log(m)", "intercept"),
    ("17", "(d + 1) * np.log(m)", "(d + 1) * 2", "That is AIC"),
    ("17", "min(kept, key", "max(kept, key", "most useful"),
    ("17", "return kept", "return kept[::-1]", "rising order"),
    ("17", "abs(compute_t(X, y[order]))", "compute_t(X, y[order])", "negative t"),
    ("18", "S = X * r[:, None]", "S = X * r[:, None] ** 2", "r⁴"),
    ("18", ".sum(axis=0)", ".mean(axis=0)", "mean score"),
    ("18", "- 2 * V[j, k]", "+ 2 * V[j, k]", "of the sum"),
    ("18", "- 2 * V[j, k]", "- V[j, k]", "counts twice"),
]


@pytest.fixture(scope="module")
def grade_edit(pytestconfig):
    """A function that grades a worked solution with `fragment` replaced, as the page would."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(pytestconfig.rootpath / "docs")
        from tooling.browser.runner import grade_answer, isolate_namespace, run_code

    @functools.cache
    def load_lesson(lesson):
        (page,) = (pytestconfig.rootpath / "docs/course").glob(f"{lesson}-*.md")
        blocks = {"run": [], "check": [], "solution": []}
        for _, kind, code in FENCE.findall(page.read_text("utf-8")):
            blocks[kind].append(textwrap.dedent(code))
        with isolate_namespace({"__name__": "__main__"}) as namespace:
            for code in blocks["run"]:
                run_code(code, namespace)
            return dict(namespace), list(zip(blocks["check"], blocks["solution"], strict=True))

    def grade_edited_solution(lesson, fragment, replacement, edit_data=False):
        page_namespace, exercises = load_lesson(lesson)
        ((check, solution),) = [pair for pair in exercises if fragment in pair[1]]
        with isolate_namespace(page_namespace) as namespace:
            if edit_data:
                namespace["y"] = 2 * np.flip(namespace.get("y", [0])) + 7
            return grade_answer(solution.replace(fragment, replacement), check, namespace)[-1]

    return grade_edited_solution


@pytest.mark.parametrize(("lesson", "fragment", "mistake", "hint"), MISTAKES)
def test_exercise_check_known_mistake_fails_with_matching_hint(
    grade_edit, lesson, fragment, mistake, hint
):
    status, message = grade_edit(lesson, fragment, mistake)
    assert status == "fail"
    assert hint in message


@pytest.mark.parametrize(("lesson", "fragment"), sorted({mistake[:2] for mistake in MISTAKES}))
def test_exercise_check_after_lesson_data_edit_accepts_solution(grade_edit, lesson, fragment):
    assert grade_edit(lesson, fragment, fragment, edit_data=True)[0] == "pass"
