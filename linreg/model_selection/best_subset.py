"""Exact best subsets by branch and bound (Furnival and Wilson, 1974), on batches of nodes.

A node is a model, whose columns are either fixed or free. It branches on one free column, which one
child fixes and the other removes. Removing columns never lowers the RSS, which gives the bound.
"""

from typing import NamedTuple

import numpy as np

from linreg.errors import IllConditionedError, InputError
from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.model_selection.progress import Advance
from linreg.model_selection.stepwise import search_backward, search_forward
from linreg.model_selection.terms import MIN_RSS, SubsetProblem, Subsets

_MAX_TERMS, _MAX_COLUMNS = 63, 300  # a set of terms is the bits of an int64
_MAX_SEARCH_CELLS = 5e9  # summed over the nodes' covariance matrices: about a minute's work
_BATCH_CELLS = 250_000  # the search holds at most two batches for each level of the tree
_PILOT_NODES = 256
_MAX_VARIANCE_INFLATION = 1e10  # an RSS has a relative error of up to ε times this
_ALTERNATIVE = "Use method='forward' or method='backward', or pass fewer columns."


class _Nodes(NamedTuple):
    covariance: Array  # the free columns' block of the inverse of the model's Gram matrix
    slopes: Matrix  # of the free columns
    terms: Array  # of the free columns
    rss: Vector
    size: Array  # the number of columns, fixed and free
    kept: Array  # the terms that must stay, as bits
    removed: Array  # the terms that must go, as bits

    def take(self, index: Array | slice) -> "_Nodes":
        return _Nodes(*(values[index] for values in self))


def search_best(problem: SubsetProblem, advance: Advance) -> Subsets:
    """Return the subset of least RSS for each size at which it beats all smaller subsets."""
    if len(problem.terms.names) > _MAX_TERMS or len(problem.columns) > _MAX_COLUMNS:
        raise InputError(
            f"method='best' takes at most {_MAX_TERMS} terms and {_MAX_COLUMNS} columns, but X has "
            f"{len(problem.terms.names):,} and {len(problem.columns):,}. {_ALTERNATIVE}"
        )
    search = _Search(problem)
    cell_count, is_complete = search.run_pilot()
    if cell_count > _MAX_SEARCH_CELLS:
        raise InputError(
            f"method='best' on these {len(problem.columns)} columns would take about "
            f"{cell_count / _MAX_SEARCH_CELLS:,.1f} times its limit of work. {_ALTERNATIVE}"
        )
    stack = [] if is_complete else [search.root]
    while stack:
        advance(stack[-1].covariance.size / cell_count)
        nodes = search.branch(search.prune(stack.pop()))
        batch_size = _BATCH_CELLS // (nodes.slopes.shape[1] + 1) ** 2
        stack += [
            nodes.take(np.s_[x : x + batch_size]) for x in range(0, len(nodes.rss), batch_size)
        ]
    is_best = search.best_rss <= np.minimum.accumulate(search.best_rss) * (1 + 1e-9) + MIN_RSS
    is_kept = (search.best_removed[is_best, None] >> problem.term_indices) & 1 == 0
    return [np.flatnonzero(mask).tolist() for mask in is_kept]


class _Search:
    """The root node, and the best subset of each size so far, which stepwise searches start."""

    def __init__(self, problem: SubsetProblem) -> None:
        R_inverse, z, rss = problem.full_model
        covariance, terms = R_inverse @ R_inverse.T, problem.term_indices
        if covariance.diagonal().max(initial=1) > _MAX_VARIANCE_INFLATION:
            raise IllConditionedError(
                f"The columns are too nearly collinear for method='best'. {_ALTERNATIVE}"
            )
        root = covariance, R_inverse @ z, terms, rss, len(terms), np.int64(0), np.int64(0)
        self.root = _Nodes(*(np.array([values]) for values in root))
        bits = np.int64(1) << np.arange(len(problem.terms.names), dtype=np.int64)
        self.kept_with = bits | problem.terms.requires @ bits
        self.removed_with = bits | bits @ problem.terms.requires
        self.best_rss = np.full(len(terms) + 1, np.inf)
        self.best_removed = np.zeros(len(terms) + 1, dtype=np.int64)
        for search in search_forward, search_backward:
            subsets = search(problem, lambda _: None)
            sizes = np.array([len(subset) for subset in subsets])
            removed = np.array([~np.bitwise_or.reduce(bits[terms[x]]) for x in subsets])
            self._record(problem.fit_subsets(subsets)[1], sizes, removed)

    def run_pilot(self) -> tuple[float, bool]:
        """Search a sample of each level, to estimate the whole search's cells (Knuth, 1975).

        Also return whether no node was skipped, in which case the search is complete.
        """
        nodes, rng, weight, cell_count = self.root, np.random.default_rng(0), 1.0, 1.0
        while len(nodes.rss):
            cell_count += weight * nodes.covariance.size
            nodes = self.prune(nodes)
            if (count := len(nodes.rss)) > _PILOT_NODES:
                nodes = nodes.take(rng.choice(count, _PILOT_NODES, replace=False))
                weight *= count / _PILOT_NODES
            nodes = self.branch(nodes)
        return cell_count, weight == 1

    def _record(self, rss: Vector, sizes: Array, removed: Array) -> None:
        for index in np.flatnonzero(rss < self.best_rss[sizes]):
            if rss[index] < self.best_rss[size := sizes[index]]:
                self.best_rss[size], self.best_removed[size] = rss[index], removed[index]

    def prune(self, nodes: _Nodes) -> _Nodes:
        """Record the `nodes` that are whole terms, and return those whose descendants may win."""
        is_partial = _test_bits(nodes.removed, nodes.terms).any(axis=1)
        self._record(np.where(is_partial, np.inf, nodes.rss), nodes.size, nodes.removed)
        bounds = nodes.rss[:, None] + _bound_removal_costs(nodes)
        sizes = nodes.size[:, None] - 1 - np.arange(bounds.shape[1])
        targets = np.minimum.accumulate(self.best_rss) * (1 - 1e-12) - MIN_RSS  # ties never win
        return nodes.take((bounds < targets[sizes]).any(axis=1))

    def branch(self, nodes: _Nodes) -> _Nodes:
        """Return the children of `nodes`, which are overwritten, on their costliest column."""
        if not len(nodes.rss):
            return nodes
        is_decided = _test_bits(nodes.removed, nodes.terms)
        pivots = np.where(is_decided, np.inf, _compute_removal_costs(nodes)).argmax(axis=1)

        def pop_pivot(values: Array) -> tuple[Array, Array]:
            popped = values[np.arange(len(pivots)), pivots]
            values[np.arange(len(pivots)), pivots] = values[:, -1]
            return popped, values[:, :-1]

        row, other_rows = pop_pivot(nodes.covariance)
        (variance, row), covariance = pop_pivot(row), pop_pivot(other_rows.mT)[1].mT
        (slope, slopes), (term, terms) = pop_pivot(nodes.slopes), pop_pivot(nodes.terms)
        # The sweep operator removes the pivot column: a rank-one update along `multipliers`.
        multipliers = row / variance[:, None]
        kept = nodes.kept | self.kept_with[term]
        with_pivot = nodes._replace(covariance=covariance, slopes=slopes, terms=terms, kept=kept)
        without_pivot = _Nodes(
            covariance - multipliers[:, :, None] * row[:, None],
            slopes - multipliers * slope[:, None],
            terms,
            nodes.rss + slope * slope / variance,
            nodes.size - 1,
            nodes.kept,
            nodes.removed | self.removed_with[term],
        )
        children = _Nodes(*map(np.concatenate, zip(with_pivot, without_pivot, strict=True)))
        is_consistent = children.kept & children.removed == 0
        return children if is_consistent.all() else children.take(is_consistent)


def _test_bits(sets: Array, terms: Array) -> Array:
    return np.asarray((sets[:, None] >> terms) & 1 == 1)


def _bound_removal_costs(nodes: _Nodes) -> Matrix:
    """Return, in column m − 1, a lower bound on the rise in RSS from removing m free columns.

    A set costs at least as much as any member. By Gershgorin's theorem, it also costs at least the
    sum of its members' costs, each divided by that member's sum of absolute correlations.
    """
    costs, scales = _compute_removal_costs(nodes), np.linalg.diagonal(nodes.covariance) ** -0.5
    correlation_sums = np.einsum("nij,nj->ni", abs(nodes.covariance), scales) * scales
    bounds: Matrix = np.maximum(np.sort(costs), np.sort(costs / correlation_sums).cumsum(axis=1))
    return bounds


def _compute_removal_costs(nodes: _Nodes) -> Matrix:
    """Return the rise in RSS from removing each free column alone, or ∞ if it must stay."""
    costs = nodes.slopes**2 / np.linalg.diagonal(nodes.covariance)
    return np.where(_test_bits(nodes.kept, nodes.terms), np.inf, costs)
