"""Whether one least-squares model is a special case of another, on the same rows."""

import sys
from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np

from linreg.errors import InputError, ParameterError, format_list
from linreg.formula.contrasts import get_term_variables, is_factor
from linreg.formula.design_matrix import DesignMatrixSource
from linreg.formula.design_spec import DesignSpec
from linreg.formula.exclusions import ExclusionLog
from linreg.inputs.arrays import EPSILON, Array
from linreg.inputs.columns import ColumnBatch
from linreg.inputs.row_block import RowBlock
from linreg.least_squares.problem import StandardizedProblem
from linreg.least_squares.summary import Summary, get_column_names, summarize_rows
from linreg.statistics.groups import map_reduce_with_columns
from linreg.statistics.ols_fit import OLSFit

_RTOL = 1e-9  # convention: statistics of two fits that agree this closely count as equal


def check_nested(reduced: OLSFit, full: OLSFit, models: tuple[Any, Any], is_assumed: bool) -> None:
    """Raise `InputError` unless the column space of `reduced` is a proper subspace of `full`'s."""
    _check_same_rows(reduced.problem.full_summary, full.problem.full_summary)
    if reduced.df_residual <= full.df_residual:
        raise InputError(
            f"smaller has {reduced.problem.parameter_count} parameters and larger has "
            f"{full.problem.parameter_count}. Pass the smaller first, or compare their AIC."
        )
    if not is_assumed:
        _check_nested_columns(reduced, full, *models)
    if reduced.rmse < (1 - _RTOL) * full.rmse or (reduced.has_constant and not full.has_constant):
        raise InputError(
            "The models are not nested: larger has a higher RSS than smaller, or lacks its "
            "intercept. Compare their AIC."
        )


def _check_same_rows(reduced: Summary, full: Summary) -> None:
    if reduced.count != full.count:
        raise InputError(
            f"The models were fitted to different rows ({reduced.count:,} and {full.count:,}). "
            "Drop the rows with missing values first, and refit both models."
        )
    is_same_target = _match_columns(reduced, full)[-1, -1]
    if not (is_same_target and np.isclose(reduced.weight, full.weight, rtol=_RTOL, atol=0)):
        raise InputError("The models have different rows, weights or targets. Refit on the same.")


def _check_nested_columns(reduced: OLSFit, full: OLSFit, smaller: Any, larger: Any) -> None:
    """Prove the nesting from the summaries and formulas if possible, and else from the rows."""
    summary, full_summary = reduced.problem.full_summary, full.problem.full_summary
    names, spec, full_spec = get_column_names(summary), smaller.encoding_, larger.encoding_
    is_matched = np.count_nonzero(_match_columns(summary, full_summary)[:-1, :-1], axis=1) > 0
    if spec and full_spec and _collect_subterms(spec) <= _collect_subterms(full_spec):
        is_matched |= ~np.isin(names, get_column_names(full_summary))  # contrasts may differ
    if full.has_constant:
        is_matched |= summary.spread[:-1] == 0
    unmatched = [j for j in reduced.problem.independent_columns if not is_matched[j]]
    advice = "Compare their AIC, or pass assume_nested=True if larger's columns span it."
    if unmatched and spec and full_spec:
        with suppress(ParameterError, InputError):  # larger has no data, or not smaller's columns
            joint = _summarize_jointly(larger._input_adapter.make_row_source(None), spec)
            if all(_match_columns(x, joint).any(axis=1).all() for x in (summary, full_summary)):
                columns = StandardizedProblem(joint, full.problem.objective).independent_columns
                unmatched = [j - len(full_spec.names) for j in columns if j >= len(full_spec.names)]
                advice = "Compare their AIC."
    if unmatched:
        raise InputError(
            "The models are not nested: larger has no column with the values of "
            f"{format_list(repr(names[j]) for j in unmatched)}. {advice}"
        )


def _summarize_jointly(source: DesignMatrixSource, spec: DesignSpec) -> Summary:
    """Return the summary of the columns of `source`, followed by those that `spec` builds."""

    def summarize_block(rows: RowBlock, batch: ColumnBatch) -> Summary:
        log = ExclusionLog()
        blocks = list(spec.iter_row_blocks(batch, sys.maxsize, log, with_target=False, strict=True))
        if log:
            raise InputError("The models were fitted to different rows.")
        X, precision = np.hstack([rows.X, blocks[0].X]), rows.precision[:-1] + blocks[0].precision
        return summarize_rows(RowBlock(X, rows.y, rows.weights, None, precision))

    columns = {column.name: column for column in spec.input_columns}
    return map_reduce_with_columns(source, columns, summarize_block)


def _match_columns(first: Summary, second: Summary) -> Array:
    """Return whether each pair of [X y] columns has equal mean, std and correlation with y."""
    means, stds = first.mean[:, None], first.spread[:, None]
    first_correlations = first.correlation_factor.T @ first.correlation_factor[:, -1]
    second_correlations = second.correlation_factor.T @ second.correlation_factor[:, -1]
    is_match: Array = (
        (abs(means - second.mean) <= _RTOL * stds + 4 * EPSILON * abs(means))
        & (abs(stds - second.spread) <= _RTOL * stds)
        & (abs(first_correlations[:, None] - second_correlations) <= _RTOL)
    )
    return is_match


def _collect_subterms(spec: DesignSpec) -> set[frozenset[object]]:
    """Return the subterms that `spec` spans, whatever its contrasts: g:x spans x, but not g."""
    subterms: set[frozenset[object]] = {frozenset()}
    for term in spec.formula.terms:
        variables = get_term_variables(term, spec.columns)
        factors = list(filter(is_factor, variables))
        for size in range(len(factors) + 1):
            subterms.update(map(frozenset(variables).difference, combinations(factors, size)))
    return subterms
