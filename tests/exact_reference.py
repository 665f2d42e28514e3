"""Least squares in exact rational arithmetic: the oracle for all accuracy tests."""

import json
import math
from fractions import Fraction

import numpy as np


def _to_integers(column):
    """Return the numerators of `column` over a common denominator, and that denominator."""
    ratios = [value.as_integer_ratio() for value in column]
    denominator = max(value_denominator for _, value_denominator in ratios)
    numerators = [
        numerator * (denominator // value_denominator) for numerator, value_denominator in ratios
    ]
    return np.array(numerators, dtype=object), denominator


def _compute_gram_matrix(X, y, weights, intercept):
    """Return [1 X y]ᵀW[1 X y] / Σw."""
    X = np.asarray(X).reshape(len(y), -1)
    columns = [*[[1] * len(y)] * intercept, *X.T.tolist(), np.asarray(y).tolist()]
    columns = [_to_integers(column) for column in columns]
    w = _to_integers([1] * len(y) if weights is None else np.asarray(weights).tolist())[0]
    total = int(w.sum())
    return [
        [
            Fraction(int((w * a).dot(b)), a_denominator * b_denominator * total)
            for b, b_denominator in columns
        ]
        for a, a_denominator in columns
    ]


def _compute_variances(gram, intercept):
    """Return the second moments of [X y] about the mean, or about zero without an intercept."""
    columns = range(intercept, len(gram))
    return [gram[j][j] - intercept * gram[0][j] ** 2 for j in columns]


def _solve_gauss_jordan(gram):
    """Return the coefficients, the diagonal of (XᵀX/m)⁻¹ and the minimum cost."""
    p = len(gram) - 1
    system = [[*row, *(int(i == j) for j in range(p))] for i, row in enumerate(gram)]
    for j in range(p):
        pivot = [value / system[j][j] for value in system[j]]
        system = [[v - row[j] * q for v, q in zip(row, pivot, strict=True)] for row in system]
        system[j] = pivot
    return [row[p] for row in system[:p]], [system[j][p + 1 + j] for j in range(p)], system[p][p]


def compute_exact_fit(X, y, weights=None, intercept=True, ridge=0, standardize=True):
    """Return the exact coefficients for the numbers as stored, intercept first."""
    gram = _compute_gram_matrix(X, y, weights, intercept)
    for j, variance in enumerate(_compute_variances(gram, intercept)[:-1], start=intercept):
        gram[j][j] += Fraction(ridge) * (variance if standardize else 1)
    return _solve_gauss_jordan(gram)[0]


def compute_tolerance_ratio(actual, X, y, weights=None, intercept=True, repeats=1, has_noise=True):
    """Return the largest ratio of a coefficient's error to the default tolerance for large data.

    The tolerance is 12 digits, or 1e-8 of its standard error; with no noise, 12 digits of the
    largest standardized slope. `actual` is the fit of these rows, each `repeats` times.
    """
    gram = _compute_gram_matrix(X, y, weights, intercept)
    exact, inverse, cost = _solve_gauss_jordan(gram)
    df_residual = len(y) * repeats - len(exact)
    stds = [1.0] * intercept + [math.sqrt(v) for v in _compute_variances(gram, intercept)[:-1]]
    largest = max(abs(c) * s for c, s in list(zip(exact, stds, strict=True))[intercept:])
    ratios = []
    for value, expected, diagonal, std in zip(actual, exact, inverse, stds, strict=True):
        error = 1e-8 * math.sqrt(cost * diagonal / df_residual)
        tolerance = max(1e-12 * abs(expected), error if has_noise else 1e-12 * largest / std)
        ratios.append(abs(Fraction(float(value)) - expected) / Fraction(tolerance or 1e-30))
    return float(max(ratios))


def count_correct_digits(actual, exact):
    """Return the smallest log relative error (number of correct digits), capped at 15."""
    errors = [
        abs(Fraction(float(value)) - Fraction(expected)) / (abs(Fraction(expected)) or 1)
        for value, expected in zip(actual, exact, strict=True)
    ]
    return -math.log10(max(*errors, 1e-15))


def get_coefficients(model):
    """Return the intercept, if the model has one, then the slopes."""
    return np.array([*[model.intercept_] * model.fit_.objective.has_intercept, *model.coef_])


def load_nist(data_directory, name):
    """Return X (with its powers), y and the certified values of the NIST dataset `name`."""
    certified = json.loads((data_directory / "nist" / "certified.json").read_text())[name]
    table = np.loadtxt(data_directory / "nist" / f"{name}.csv", delimiter=",", skiprows=1)
    X, y = table[:, 1:], table[:, 0]
    if X.shape[1] == 1:
        X = X ** np.arange(1, certified["degree"] + 1)
    return X, y, certified


NIST_SETS = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST_SETS += [f"Wampler{number}" for number in range(1, 6)]
