"""Forward and backward stepwise selection, by modified Gram–Schmidt on a summary."""

from itertools import accumulate

import numpy as np

from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.linalg.primitives import compute_column_norms, compute_norm
from linreg.model_selection.progress import Advance
from linreg.model_selection.terms import MIN_RSS, SubsetProblem, Subsets

_RANK_TOLERANCE = 1e-9  # convention: a unit column this close to the chosen columns' span is in it


def search_forward(problem: SubsetProblem, advance: Advance) -> Subsets:
    """Add the term that most lowers log(RSS) per column, until none adds to the rank."""
    steps = _order_terms(
        problem.A, problem.z, problem.term_indices, problem.terms.requires, advance
    )
    return list(accumulate(steps, initial=[]))


def search_backward(problem: SubsetProblem, advance: Advance) -> Subsets:
    """Remove the term that least raises log(RSS) per column, until none is left.

    Row j of R⁻¹ is orthogonal to every column of R but j. So removing columns raises the RSS by the
    squared projection of z on their rows of R⁻¹, as adding columns lowers it by that on themselves.
    """
    R_inverse, z, rss = problem.full_model
    steps = _order_terms(
        R_inverse.T, z, problem.term_indices, problem.terms.requires.T, advance, rss
    )
    return list(accumulate(reversed(steps), initial=[]))


def _order_terms(
    A: Matrix,
    z: Vector,
    term_indices: Array,
    waits_for: Array,
    advance: Advance,
    rss: float | None = None,
) -> list[list[int]]:
    """Return the columns of each step: backward from a full model's `rss`, or else forward."""
    A, z, steps = A.copy(), z.copy(), list[list[int]]()
    later_terms, earlier_terms = waits_for.nonzero()
    while (is_live := (norms := compute_column_norms(A)) > _RANK_TOLERANCE).any():
        live_terms = term_indices[is_live]
        ranks = np.bincount(live_terms, minlength=len(waits_for))
        ranks[later_terms[ranks[earlier_terms] > 0]] = 0
        changes = np.bincount(live_terms, (z @ A / norms)[is_live] ** 2, len(waits_for))
        for term in np.flatnonzero(ranks > 1):
            U, singular_values, _ = np.linalg.svd(A[:, term_indices == term], full_matrices=False)
            projections = z @ U[:, singular_values > _RANK_TOLERANCE]
            changes[term], ranks[term] = projections @ projections, len(projections)
        new_rss = z @ z - changes if rss is None else rss + changes
        ratios = np.maximum(new_rss, MIN_RSS) / max(z @ z if rss is None else rss, MIN_RSS)
        term = np.where(ranks > 0, np.log(ratios) / ranks, np.inf).argmin()
        rss = None if rss is None else new_rss[term]
        steps.append([])
        for column in np.flatnonzero(term_indices == term):
            if (norm := compute_norm(A[:, column])) > _RANK_TOLERANCE:
                direction = A[:, column] / norm
                A -= np.outer(direction, direction @ A)
                z -= direction * (direction @ z)
                steps[-1].append(int(column))
            A[:, column] = 0
        advance(len(steps[-1]) / min(A.shape))
    return steps
