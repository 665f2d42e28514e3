"""The held-out rows that a fit to the other folds can estimate.

A row outside the row space of the training X has no unique least-squares prediction: it depends on
which collinear column is dropped, and so on a category's baseline. Such rows are not scored.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from linreg.errors import DependentColumnWarning, InputError, emit_warning, format_list
from linreg.formula.contrasts import get_term_variables, is_factor
from linreg.formula.design_spec import DesignSpec
from linreg.inputs.arrays import Array
from linreg.inputs.row_block import RowBlock, sum_non_null
from linreg.least_squares.problem import Objective, StandardizedProblem
from linreg.least_squares.summary import Summary, summarize_rows
from linreg.model_selection.folds import Fold, FoldSplitter
from linreg.statistics.leverage import find_non_estimable_rows

T = TypeVar("T")
RankDeficiency = tuple[list[int], StandardizedProblem]  # columns of X, and their training problem


def find_rank_deficiencies(
    train: StandardizedProblem, spec: DesignSpec | None
) -> list[RankDeficiency]:
    """Return the groups of columns whose collinearity in `train` can make a row non-estimable.

    A penalty determines every slope, even with more columns than rows. A penalised fit therefore
    fails only on a category with no training row, which each factor's own dummies reveal.
    """
    groups = [(list(range(train.feature_count)), train)]
    if train.objective.is_penalised:
        groups = [
            (columns, StandardizedProblem(train.full_summary.select(columns), Objective()))
            for columns in (_list_factor_columns(spec) if spec else [])
        ]
    return [(columns, problem) for columns, problem in groups if problem.dependent_columns]


def _list_factor_columns(spec: DesignSpec) -> list[list[int]]:
    return [
        list(columns)
        for term, columns in zip(spec.formula.terms, spec.term_columns.values(), strict=True)
        if len(term) == 1 and columns and is_factor(get_term_variables(term, spec.columns)[0])
    ]


def find_estimable_rows(rows: RowBlock, deficiencies: list[RankDeficiency]) -> Array:
    """Return a mask of the `rows` that satisfy every collinearity in `deficiencies`."""
    is_estimable = np.ones(len(rows), dtype=bool)
    for columns, problem in deficiencies:
        is_violated = find_non_estimable_rows(problem, select_columns(rows, columns))
        is_estimable &= ~is_violated.any(axis=1)
    return is_estimable


def select_columns(rows: RowBlock, columns: list[int]) -> RowBlock:
    """Return `rows` with only the given `columns` of X, unnamed."""
    with_target, low_order = [*columns, -1], rows.low_order_part
    precision = [rows.precision[column] for column in with_target]
    low_order = None if low_order is None else low_order[:, with_target]
    X = rows.X[:, columns]
    return replace(rows, X=X, names=None, precision=precision, low_order_part=low_order)


@dataclass
class HeldOutRows:
    """The rows of each fold that are scored, and after `summarize` the names of the others."""

    splitter: FoldSplitter
    spec: DesignSpec | None
    summaries: dict[Fold, Summary] = field(default_factory=dict)
    deficiencies: dict[Fold, list[RankDeficiency]] = field(default_factory=dict)
    excluded: list[str] = field(default_factory=list)

    def add_fold(self, fold: Fold, test: Summary, train: StandardizedProblem) -> None:
        """Record the summary of all the rows of `fold`, and the problem of the other folds."""
        self.summaries[fold] = test
        if deficiencies := find_rank_deficiencies(train, self.spec):
            self.deficiencies[fold] = deficiencies

    def summarize(self) -> dict[Fold, Summary]:
        """Return the summary of each fold's estimable rows, omitting a fold that has none."""
        if not self.deficiencies:
            return self.summaries
        return self.map_reduce(lambda _, rows: summarize_rows(rows))

    def map_reduce(self, mapper: Callable[[Fold, RowBlock], T]) -> dict[Fold, T]:
        """Return the sum of `mapper` over each fold's estimable rows, and set `excluded`."""
        deficiencies = self.deficiencies  # a closure over `self` would send Dask the whole source

        def map_fold(fold: Fold, rows: RowBlock) -> list[tuple[T | None, list[str]]]:
            if fold < 0:
                return []
            is_estimable = find_estimable_rows(rows, deficiencies.get(fold, []))
            excluded = [f"{rows.row_id_kind} {x}" for x in rows.get_row_ids()[~is_estimable]]
            rows = rows[is_estimable] if excluded else rows
            return [(mapper(fold, rows) if len(rows) else None, excluded)]

        totals, self.excluded = {}, []
        for fold, blocks in self.splitter.map_reduce(map_fold).items():
            self.excluded += [name for _, names in blocks for name in names]
            if (total := sum_non_null(result for result, _ in blocks)) is not None:
                totals[fold] = total
        return totals


def report_excluded_rows(excluded: list[str], scored_fold_count: int) -> list[str]:
    """Warn of the `excluded` rows and return the note. Raise if under two folds have a score."""
    cause = (
        "the other folds cannot estimate their predictions, as with a category found in one fold "
        "only, a row of leverage 1, or more columns than training rows"
    )
    advice = "Merge rare categories, or use fewer columns, more folds or a penalty."
    if scored_fold_count < 2:
        raise InputError(f"Fewer than 2 folds have rows to score: {cause}. {advice}")
    if not excluded:
        return []
    note = (
        f"The score leaves out {len(excluded):,} of the rows ({format_list(excluded, 3)}): "
        f"{cause}. {advice}"
    )
    emit_warning(note, DependentColumnWarning)
    return [note]
