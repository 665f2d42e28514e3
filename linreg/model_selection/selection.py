"""Feature selection: a search for the best subset of each size, and a criterion for the size."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from linreg.display import Table, TableDisplayMixin
from linreg.errors import InputError
from linreg.estimators.formula_fit import fit_design_matrix
from linreg.estimators.parameters import require_choice
from linreg.estimators.solver import Solver
from linreg.foreign_names import explain_foreign_keywords
from linreg.formula.design_spec import DesignSpec
from linreg.inputs.arrays import Vector
from linreg.inputs.row_block import RowBlock
from linreg.least_squares.problem import Objective, StandardizedProblem
from linreg.least_squares.summary import Summary, get_column_names, summarize_rows
from linreg.model_selection.arguments import resolve_arguments
from linreg.model_selection.best_subset import search_best
from linreg.model_selection.cross_validation import average_scores
from linreg.model_selection.estimability import HeldOutRows, report_excluded_rows, select_columns
from linreg.model_selection.folds import FoldSplitter, get_fold_weights, require_squarable_target
from linreg.model_selection.penalties import compute_test_mse
from linreg.model_selection.progress import show_progress
from linreg.model_selection.stepwise import search_backward, search_forward
from linreg.model_selection.terms import MIN_RSS, SubsetProblem, Terms
from linreg.statistics.inference import compute_information_criterion

_SEARCHES = {"best": search_best, "forward": search_forward, "backward": search_backward}
CRITERION_LABELS = {
    "bic": "BIC",
    "aic": "AIC",
    "cp": "Mallows' Cp",
    "adjusted_r2": "adjusted R²",
    "cv": "cross-validated MSE",
}


@dataclass(frozen=True, eq=False, repr=False)
class FeatureSelection(TableDisplayMixin):
    """The subset found for each number of columns, and the model that the criterion prefers.

    Attributes:
        method: "best", "forward" or "backward".
        criterion: The name of the criterion.
        subsets: At index k, the terms (or column names) of the subset with k columns. It is None,
            and the arrays hold NaN, at a size that terms of several columns skip or make useless.
        rss: Each subset's weighted residual sum of squares, on the fitted scale.
        scores: Each subset's criterion.
        selected: The subset with the best score.
        model: The least-squares fit of `selected`. For arrays, it takes `X[:, columns]`.
        columns: The indices in X of the columns of `selected`.
        notes: Messages, printed below the table.
    """

    method: str
    criterion: str
    subsets: list[list[str] | None]
    rss: Vector
    scores: Vector
    selected: list[str]
    model: Solver
    columns: list[int]
    notes: list[str]

    def table(self) -> Table:
        """Return a table with a row for each subset, in which * marks the selected one."""
        rows = [
            ("*" * (terms == self.selected), k, self.rss[k], self.scores[k], ", ".join(terms))
            for k, terms in enumerate(self.subsets)
            if terms is not None
        ]
        header = ["", "columns", "RSS", CRITERION_LABELS[self.criterion], "terms"]
        return Table(header, rows, f"{self.method.capitalize()} subset selection", self.notes)


@explain_foreign_keywords
@np.errstate(all="ignore")
def select_features(
    X: Any,
    y: Any = None,
    method: Literal["best", "forward", "backward"] = "best",
    criterion: Literal["bic", "aic", "cp", "adjusted_r2", "cv"] = "bic",
    folds: Any = 5,
    sample_weight: Any = None,
    random_state: int | None = 42,
) -> FeatureSelection:
    """Find a least-squares subset of each size, and fit the one with the best `criterion`.

    A formula's term enters with all its columns, and an interaction only with its main effects.

    Args:
        X: Any input of `Solver.fit` but a `Summary`, or a formula.
        y: The targets, or the formula's data.
        method: "best" is the exact search. The other two add or remove one term at a time.
        criterion: The score that decides the size. "cv" repeats the search in each fold.
        folds: As for `cross_validate`, if `criterion` is "cv".
        sample_weight: The row weights, or a column's name.
        random_state: The seed of the fold assignment.

    Raises:
        ParameterError: If `method`, `criterion`, `folds` or `random_state` is invalid.
        InputError: If the data is invalid, the "best" search is too large, "best" or "backward"
            gets collinear columns, or there are too few rows for `criterion`.
        IllConditionedError: If the columns are too nearly collinear for "best", or for the fit.

    Warns:
        DependentColumnWarning: If "cv" leaves out rows that the other folds cannot estimate.
    """
    require_choice("method", method, tuple(_SEARCHES))
    require_choice("criterion", criterion, tuple(CRITERION_LABELS))
    model, splitter, spec = resolve_arguments(X, y, sample_weight, "qr", folds, random_state)
    summary = splitter.source.map_reduce(summarize_rows)
    require_squarable_target(summary)
    problem = SubsetProblem(summary, Terms.from_design(summary, spec), model.fit_intercept)
    with show_progress("Searching subsets") as advance:
        subsets = _SEARCHES[method](problem, advance)
    sizes = np.array([len(subset) for subset in subsets])
    relative_rss, notes = problem.fit_subsets(subsets)[1], list[str]()
    if criterion == "cv":
        scores, notes = _cross_validate_sizes(problem, method, sizes, splitter, spec)
    else:
        scores = _compute_criterion(criterion, problem, relative_rss, sizes)
    ranking = np.argsort(-scores if criterion == "adjusted_r2" else scores, kind="stable")
    best = next((x for x in ranking if sizes[x] or model.fit_intercept), 0)  # y ~ 0 is no model

    terms = problem.list_terms(subsets[best])
    columns = [column for term in terms for column in problem.terms.columns[term]]
    _fit_selected(model, summary, splitter, terms, columns)
    names: list[list[str] | None] = [None] * (sizes[-1] + 1)
    for subset in subsets:
        names[len(subset)] = [problem.terms.names[term] for term in problem.list_terms(subset)]
    rss_by_size, scores_by_size = np.full((2, len(names)), np.nan)
    rss_by_size[sizes], scores_by_size[sizes] = relative_rss * problem.total_squares, scores
    selected, notes = names[sizes[best]] or [], [*notes, *(spec.statistics_notes if spec else ())]
    return FeatureSelection(
        method, criterion, names, rss_by_size, scores_by_size, selected, model, columns, notes
    )


def _compute_criterion(
    criterion: str, problem: SubsetProblem, relative_rss: Vector, sizes: Vector
) -> Vector:
    """Return `criterion` for each subset."""
    m, parameter_counts = problem.summary.count, sizes + problem.has_intercept
    if m <= parameter_counts[-1]:
        raise InputError(
            f"criterion={criterion!r} needs more rows than coefficients, but {sizes[-1]:,} columns "
            f"fit the {m:,} rows exactly. Use method='forward' with criterion='cv'."
        )
    rss = np.maximum(relative_rss, MIN_RSS)  # exact fits tie, so that the smallest wins
    variances = rss / (m - parameter_counts)
    if criterion == "adjusted_r2":
        return np.asarray(1 - variances / variances[0])
    if criterion == "cp":
        return np.asarray(rss / variances[-1] - m + 2 * parameter_counts)
    rmse = np.sqrt(rss) * problem.summary.spread[-1]
    return compute_information_criterion(criterion, problem.summary, rmse, parameter_counts)


def _cross_validate_sizes(
    full: SubsetProblem, method: str, sizes: Vector, splitter: FoldSplitter, spec: DesignSpec | None
) -> tuple[Vector, list[str]]:
    """Return the held-out MSE of each fold's own largest subset within each size, and the notes."""
    summary, splits = splitter.summarize_splits()
    held_out, trains = HeldOutRows(splitter, spec), {}
    for fold, test_summary, train_summary in splits:
        # As under a penalty, a subset of wide data can estimate any row of a known category.
        is_wide = train_summary.count <= len(full.columns)
        objective = Objective(full.has_intercept, lasso=float(is_wide))
        trains[fold] = StandardizedProblem(train_summary, objective)
        held_out.add_fold(fold, test_summary, trains[fold])
    tests = held_out.summarize()
    notes, scores = report_excluded_rows(held_out.excluded, len(tests)), []
    with show_progress("Cross-validating") as advance:
        for fold, test in tests.items():
            problem = SubsetProblem(trains[fold].full_summary, full.terms, full.has_intercept)
            subsets = _SEARCHES[method](problem, lambda _: advance(0))
            mse = compute_test_mse(test, trains[fold], problem.fit_subsets(subsets)[0])
            scores.append(mse[np.searchsorted(list(map(len, subsets)), sizes, "right") - 1])
            advance(1 / len(tests))
    mse, _ = average_scores(np.array(scores), get_fold_weights(held_out.summaries, tests))
    return np.maximum(mse, MIN_RSS * full.total_squares / summary.weight), notes


def _fit_selected(
    model: Solver, summary: Summary, splitter: FoldSplitter, terms: list[int], columns: list[int]
) -> None:
    """Fit `model` to the `terms` of a formula, on the same rows, or else to the `columns` of X."""
    names = tuple(get_column_names(summary)[column] for column in columns)
    if design := splitter.design:
        formula = design.spec.formula
        formula = replace(formula, terms=tuple(formula.terms[term] for term in terms))
        fit_design_matrix(replace(design, spec=replace(design.spec, formula=formula)), model)
    elif isinstance(splitter.source, RowBlock):
        model.fit(replace(select_columns(splitter.source, columns), names=names))
    else:
        model.fit(replace(summary.select(columns), names=names))
