"""A one-token mutation fails the check, or gives the original's results when run directly."""

import io
import random
import tokenize

import numpy as np
import pytest
from learner_samples import STYLES, check_code

REPLACEMENTS = {"+": "-", "-": "+", "*": "/", "/": "*", "**": "*", "+=": "-=", "-=": "+="}
REPLACEMENTS |= {"0": "1", "1": "0", "2": "3", "x": "y", "y": "x", "sum": "max", "mean": "sum"}
MUTATIONS_PER_STYLE = 12

# Expressions that use every definition, without the checker. Each descent runs to convergence.
RESULTS = {
    "lecture": "*simple_linear_regression(x, y), *predict(x, 2, 3), r_squared(y, x)",
    "housing": "compute_cost(A, y, t), *gradient_descent(A, y, t, 0.05, 3000)[0]",
    "weight_and_bias": "compute_cost(x, y, 2, 3), *compute_gradient(x, y, 2, 3), "
    "*gradient_descent(x, y, 0, 0, compute_cost, compute_gradient, 0.05, 3000)[:2]",
    "dataset": "*coefficients(rows), *simple_linear_regression(rows, rows), rmse_metric(x, y)",
    "points": "compute_error_for_line_given_points(2, 3, rows), "
    "*gradient_descent_runner(rows, 0, 0, 0.05, 3000)",
    "estimator": "(model := LinearRegression(0.05, 3000)).fit(X, y) or 0, *model.predict(X), "
    "model.score(X, x)",
    "helper_methods": "*(model := Regressor(0.05, 3000).fit(X, y)).predict(X), "
    "model.compute_cost(X, x)",
    "normal_equation": "*normal_equation(X, y), r2_score(y, x), *np.ravel(standardize(X, X + 1))",
}


def list_mutants(style):
    lines = STYLES[style].splitlines(keepends=True)
    tokens = tokenize.generate_tokens(io.StringIO(STYLES[style]).readline)
    tokens = [token for token in tokens if token.string in REPLACEMENTS]
    for token in random.Random(0).sample(tokens, MUTATIONS_PER_STYLE):
        (row, start), (_, end) = token.start, token.end
        line = token.line[:start] + REPLACEMENTS[token.string] + token.line[end:]
        yield f"{style}-{row}:{start}", "".join([*lines[: row - 1], line, *lines[row:]])


def compute_results(style, code):
    rng = np.random.default_rng(5)
    X, y = rng.normal(0.5, 1, (9, 2)), rng.normal(2, 1, 9)
    namespace = {"np": np, "X": X, "x": X[:, 0], "y": y, "t": np.array([1.0, 2, 3])}
    namespace |= {"A": np.c_[np.ones(9), X], "rows": np.c_[X[:, 0], y]}
    exec(code, namespace)
    return eval(f"[{RESULTS[style]}]", namespace)


@pytest.mark.parametrize(
    ("style", "mutant"),
    [
        pytest.param(style, mutant, id=label, marks=[] if index == 1 else [pytest.mark.sweep])
        for style in RESULTS
        for index, (label, mutant) in enumerate(list_mutants(style))
    ],
)
def test_check_source_mutant_fails_or_is_equivalent(style, mutant):
    expected = pytest.approx(compute_results(style, STYLES[style]), abs=1e-6)
    assert not check_code(mutant).passed or compute_results(style, mutant) == expected
