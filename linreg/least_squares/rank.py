"""Rank detection: which columns are collinear with earlier ones, to within their rounding."""

from contextlib import suppress

import numpy as np

from linreg.errors import format_list
from linreg.inputs.arrays import Matrix, Vector
from linreg.least_squares.summary import Summary, get_column_names
from linreg.linalg.error_bounds import NEGLIGIBLE, RANK_ERROR
from linreg.linalg.primitives import invert_upper_triangular

Dependencies = dict[int, list[int]]  # dependent column → the earlier columns that it combines

_MAX_REPORTED_COLUMNS = 8
_MAJOR_COEFFICIENT_FRACTION = 0.1  # of the largest; such a column is always named in the warning


def find_constant_columns(summary: Summary) -> Dependencies:
    """Return the columns whose standard deviation does not exceed their rounding error."""
    return {int(index): [] for index in np.flatnonzero(~(_compute_rank_tolerances(summary) < 1))}


def detect_rank(summary: Summary, factor: Matrix) -> tuple[Dependencies, Matrix | None]:
    """Return the dependent columns, given `summary` and its correlation `factor`.

    A column is dependent if its component orthogonal to the earlier ones is within the rounding
    error of the columns involved. Also return the inverse of X's factor, if it proved full rank.
    """
    tolerances = _compute_rank_tolerances(summary)
    d = len(tolerances)
    if len(factor) > d:
        with suppress(np.linalg.LinAlgError):
            # Column j of the inverse combines the columns into j's unit orthogonal component.
            inverse = invert_upper_triangular(factor[:d, :-1])
            if (tolerances.dot(abs(inverse)) < 1).all():
                return {}, inverse
    return _detect_rank_gram_schmidt(factor[:, :-1].T, tolerances), None


def _compute_rank_tolerances(summary: Summary) -> Vector:
    """Return the rounding error of each column of X, in its own standard deviations."""
    tolerances: Vector = RANK_ERROR + summary.precision[:-1] * summary.rms_to_std_ratios
    return tolerances


def _detect_rank_gram_schmidt(columns: Matrix, tolerances: Vector) -> Dependencies:
    """Test the unit vectors columns[j] in order, by Gram–Schmidt with reorthogonalization.

    Two projections suffice: Giraud, Langou and Rozložník (2005), Comput. Math. Appl. 50.
    """
    max_rank = min(columns.shape)
    basis, R_inverse = np.zeros((max_rank, columns.shape[1])), np.zeros((max_rank, max_rank))
    independent: list[int] = []
    dependent = {}
    for index, column in enumerate(columns):
        rank = len(independent)
        projections = basis[:rank] @ column
        orthogonal_component = column - projections @ basis[:rank]
        orthogonal_component -= (basis[:rank] @ orthogonal_component) @ basis[:rank]
        norm = np.sqrt(orthogonal_component @ orthogonal_component)
        coefficients = R_inverse[:rank, :rank] @ projections  # on the independent columns
        tolerance = tolerances[index] + abs(coefficients) @ tolerances[independent]
        if rank < max_rank and norm > tolerance:
            basis[rank] = orthogonal_component / norm
            R_inverse[:rank, rank], R_inverse[rank, rank] = -coefficients / norm, 1 / norm
            independent.append(index)
        else:
            major = _MAJOR_COEFFICIENT_FRACTION * abs(coefficients).max(initial=0)
            involved = np.flatnonzero(abs(coefficients) > min(max(tolerance, NEGLIGIBLE), major))
            dependent[index] = [independent[k] for k in involved] if tolerances[index] < 1 else []
    return dependent


def format_rank_warning(summary: Summary, dependent: Dependencies, has_intercept: bool) -> str:
    """Return the warning that names each `dependent` column and those it is collinear with."""
    names = [repr(name) for name in get_column_names(summary)]
    if_constant = "is constant (collinear with the intercept)" if has_intercept else "is all zeros"
    clauses = []
    for column, sources in list(dependent.items())[:_MAX_REPORTED_COLUMNS]:
        source_names = format_list(names[source] for source in sources)
        cause = f"is collinear with {source_names}" if sources else if_constant
        clauses.append(f"column {names[column]} {cause}")
    if len(dependent) > len(clauses):
        clauses.append(f"and {len(dependent) - len(clauses):,} more")
    advice = "Add rows or remove columns" if summary.count <= len(names) else "Remove it from X"
    return (
        f"X is rank deficient within the precision of the data: {'; '.join(clauses)}. "
        f"Such a column gets the coefficient 0. {advice}."
    )
