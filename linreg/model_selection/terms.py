"""The candidates of feature selection: groups of columns that enter and leave a model together."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from linreg.errors import InputError, format_list
from linreg.formula.contrasts import get_term_variables, is_factor
from linreg.formula.design_spec import DesignSpec
from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.least_squares.problem import Objective, StandardizedProblem
from linreg.least_squares.rank import find_constant_columns
from linreg.least_squares.summary import Summary, get_column_names
from linreg.linalg.primitives import compute_r_factor, invert_upper_triangular

Subsets = list[list[int]]  # each lists columns of `SubsetProblem.A`; in ascending order of size

MIN_RSS = 1e-24  # convention: below this fraction of the total, an RSS is rounding error


class Terms(NamedTuple):
    """A formula's terms, or one term for each column of an array.

    Attributes:
        columns: The indices in X of each term's columns.
        requires: `requires[i, j]` is whether a model with term i must also have term j.
    """

    names: list[str]
    columns: list[list[int]]
    requires: Array

    @staticmethod
    def from_design(summary: Summary, spec: DesignSpec | None) -> "Terms":
        if spec is None:
            names = get_column_names(summary)
            columns = [[index] for index in range(len(names))]
            return Terms(names, columns, np.zeros((len(names), len(names)), dtype=bool))
        columns = list(map(list, spec.term_columns.values()))
        return Terms(list(spec.term_columns), columns, _find_requirements(spec))


def _find_requirements(spec: DesignSpec) -> Array:
    """Return `Terms.requires`, under which no subset's fit depends on a baseline or an origin.

    A term requires its lower-order terms. It also requires an earlier term that spans a subterm of
    both, since its own contrasts omit that subterm: b requires a in `0 + a + b`.
    """
    terms = [frozenset(get_term_variables(term, spec.columns)) for term in spec.formula.terms]
    explicit = {*terms, frozenset()} if spec.has_intercept else set(terms)
    requires = np.zeros((len(terms), len(terms)), dtype=bool)
    for i, term in enumerate(terms):
        for j, earlier in enumerate(terms[:i]):
            differ_by_factors = all(is_factor(variable) for variable in term ^ earlier)
            if earlier < term or (differ_by_factors and term & earlier not in explicit):
                requires[i, j] = True
                requires[i] |= requires[j]
    return requires


class SubsetProblem:
    """A summary as the system A·u ≈ z, where z has norm 1 and each term's block is orthonormal.

    Attributes:
        columns: The index in X of each column of A. A column is omitted if it is constant, or
            collinear with its own and the required terms, as the dummy of an empty cell is.
        term_indices: The term of each column of A.
    """

    def __init__(self, summary: Summary, terms: Terms, has_intercept: bool) -> None:
        self.terms, self.has_intercept = terms, has_intercept
        self.summary = summary if has_intercept else summary.uncentered
        self.total_squares = self.summary.weight * float(self.summary.spread[-1]) ** 2
        factor, constant = self.summary.correlation_factor, find_constant_columns(self.summary)
        blocks, self.columns, term_indices = [factor[:, :0]], list[int](), []
        for index, own in enumerate(terms.columns):
            required = [x for j in np.flatnonzero(terms.requires[index]) for x in terms.columns[j]]
            own = [column for column in own if column not in constant]
            if len(required + own) > 1:
                problem = StandardizedProblem(self.summary.select(required + own), Objective())
                own = [own[i] for i in problem.independent_columns - len(required) if i >= 0]
            blocks.append(np.linalg.qr(factor[:, own]).Q if len(own) > 1 else factor[:, own])
            self.columns += own
            term_indices += [index] * len(own)
        self.A: Matrix = np.hstack(blocks)
        self.z: Vector = factor[:, -1]
        self.term_indices = np.array(term_indices, dtype=int)

    def list_terms(self, subset: list[int]) -> list[int]:
        """Return the indices of the terms of `subset`, in ascending order."""
        return sorted(set(self.term_indices[subset].tolist()))

    @cached_property
    def full_model(self) -> tuple[Matrix, Vector, float]:
        """R⁻¹, Qᵀz and the RSS, for A = QR. It raises `InputError` if A is rank deficient."""
        problem = StandardizedProblem(self.summary.select(self.columns), Objective())
        if dependent := [self.columns[index] for index in problem.dependent_columns]:
            names = format_list((repr(get_column_names(self.summary)[x]) for x in dependent), 3)
            raise InputError(
                f"This search starts from all the columns, but in {self.summary.count:,} training "
                f"rows some are collinear with earlier ones: {names}. Remove those, or use "
                "method='forward'."
            )
        R, rank = compute_r_factor(np.column_stack([self.A, self.z])), len(self.columns)
        return (
            invert_upper_triangular(R[:rank, :-1]),
            R[:rank, -1],
            float(R[rank:, -1] @ R[rank:, -1]),
        )

    def fit_subsets(self, subsets: Subsets) -> tuple[Matrix, Vector]:
        """Return each subset's slopes for all the columns of X, and its RSS over the total."""
        slopes, rss = np.zeros((len(subsets), len(self.summary.spread) - 1)), np.zeros(len(subsets))
        factor, factored = self.summary.correlation_factor, None
        for index, subset in reversed(list(enumerate(subsets))):
            k, columns = len(subset), [self.columns[x] for x in subset]
            if factored is None or columns != factored[:k]:  # a prefix reuses the factorization
                R, factored = compute_r_factor(factor[:, [*columns, -1]]), columns
                R_inverse = invert_upper_triangular(R[:k, :k])
            slopes[index, columns] = R_inverse[:k, :k] @ R[:k, -1]
            rss[index] = R[k:, -1] @ R[k:, -1]
        spread = self.summary.spread
        return slopes * spread[-1] / np.where(spread[:-1], spread[:-1], 1), rss
