"""Infer a `DesignSpec` from the training rows: categories, ranges, date origins and knots."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from linreg.errors import InputError, NoRowsError
from linreg.formula.design_spec import DesignSpec
from linreg.formula.exclusions import ExclusionLog, find_complete_rows
from linreg.formula.expressions import COMPARISONS, Node, make_formula_error
from linreg.formula.parser import Formula
from linreg.formula.table_statistics import TableStatistics
from linreg.formula.transforms import TRANSFORMS
from linreg.inputs.arrays import MAX_COLUMNS, Array
from linreg.inputs.columns import ColumnBatch, ColumnSource, ColumnSpec


def infer_spec(
    formula: Formula, data: ColumnSource, columns: Sequence[ColumnSpec], weights: str | None
) -> tuple[DesignSpec, TableStatistics]:
    """Read the selected `columns` of `data` once, and once more for each learned transform."""
    factors = {node.operands[0] for node in formula.list_variables() if node.operation == "factor"}
    statistics = data.map_reduce(
        partial(TableStatistics.from_batch, columns=columns, factors=factors, weights=weights)
    )
    notes = [*data.notes, *statistics.excluded_rows.format_notes(data.row_id_kind)]
    if not statistics.row_count:
        raise make_no_rows_error(notes)
    specs = {}
    for column in columns:
        name, column_statistics = column.name, statistics.column_statistics[column.name]
        if (level_count := len(column_statistics.observed_levels)) > MAX_COLUMNS:
            raise make_formula_error(
                f"Column {name!r} has {level_count:,} categories, and the limit is "
                f"{MAX_COLUMNS:,}. Remove it from the formula, or merge its categories."
            )
        specs[name] = column_statistics.to_column_spec(column, formula.baselines.get(name))
    if _is_date(formula.target, specs):
        raise make_formula_error(
            f"The target {formula.target} is a date. Subtract another date from it."
        )
    for variable in formula.list_variables():
        _is_date(variable, specs)
    specs |= _share_date_origin(formula, specs)
    left_out = {reason: rows.count for reason, rows in statistics.excluded_rows.items()}
    if any(node.has_operation(*TRANSFORMS) for node in [formula.target, *formula.list_variables()]):
        formula = _learn_transforms(formula, data, specs, weights)
    spec = DesignSpec(formula, specs, weights, left_out, tuple(notes))
    if unused_columns := spec.unused_columns:  # `replace` discards the cached expansion of terms
        notes += [f"Left out column {name!r}: {why}." for name, why in unused_columns.items()]
        spec = replace(spec, notes=tuple(notes))
    return spec, statistics


def make_no_rows_error(notes: Sequence[str]) -> NoRowsError:
    advice = "Impute the missing values, or drop their column." if notes else "Pass at least one."
    return NoRowsError(" ".join(["There is no row to use.", *notes, advice]))


def _is_date(node: Node, columns: Mapping[str, ColumnSpec]) -> bool:
    """Return whether `node` is a date. Raise `InputError` if it uses a number as one."""
    if node.operation == "column":
        return columns[node.operands[0]].kind == "date"
    are_dates = [_is_date(x, columns) for x in node.operands if isinstance(x, Node)]
    if node.operation in (*COMPARISONS, "-") and node.operands[1].operation == "text":
        return False
    if node.operation in TRANSFORMS:
        transform = node.operands[1]
        has_knots = any(map(transform.get_argument, ["knots", "Boundary.knots"]))
        is_invalid = are_dates[0] and (has_knots or len(transform.get_argument("breaks", ())) > 1)
    elif node.operation in COMPARISONS:
        is_invalid = are_dates[0] != are_dates[1]
    else:
        is_invalid = node.operation == "-" and are_dates == [False, True]
    if is_invalid:
        raise make_formula_error(
            f"{node} uses a number as a date. Compare a date with another, as in "
            'I(day > "2020-01-31"), or subtract one to count days: I(day - "2020-01-31").'
        )
    if node.operation == "-":
        return are_dates == [True, False]
    if node.operation == "/":
        return are_dates[0]
    return node.operation in ("+", "*") and any(are_dates)


def _share_date_origin(
    formula: Formula, columns: Mapping[str, ColumnSpec]
) -> dict[str, ColumnSpec]:
    """Return the date columns that meet in an expression, counted from the earliest origin."""
    shared: dict[str, ColumnSpec] = {}
    for node in [formula.target, *formula.list_variables()]:
        dates = {name: columns[name] for name in node.list_columns() if columns[name].origin}
        shared |= dates if len(dates) > 1 else {}
    origin = min((str(column.origin) for column in shared.values()), key=np.datetime64, default="")
    for name, column in shared.items():
        days = (np.datetime64(column.origin) - np.datetime64(origin)) / np.timedelta64(1, "D")
        minimum, maximum = (days + np.array([column.minimum, column.maximum])).tolist()
        shared[name] = replace(column, origin=origin, minimum=minimum, maximum=maximum)
    return shared


def _learn_transforms(
    formula: Formula, data: ColumnSource, columns: Mapping[str, ColumnSpec], weights: str | None
) -> Formula:
    """Return `formula` with each transform's constants learned from the complete rows of `data`."""

    @cache
    @np.errstate(all="ignore")  # the next pass over the rows reports non-finite values
    def learn_node(node: Node) -> Node:
        operands: list[Any] = [learn_node(x) if isinstance(x, Node) else x for x in node.operands]
        if node.operation in TRANSFORMS:
            select_values = partial(_select_finite_values, operands[0], columns, weights)
            x = np.concatenate(data.map_reduce(select_values))
            if not len(x) or x.min() == x.max():
                raise make_formula_error(
                    f"{node} needs two distinct, finite values. Remove that term."
                )
            try:
                operands[1] = operands[1].learn(x)
            except InputError as error:
                raise make_formula_error(f"In {node}, {error}") from None
        return Node.create(node.operation, *operands)

    terms = tuple(tuple(map(learn_node, term)) for term in formula.terms)
    return replace(formula, target=learn_node(formula.target), terms=terms)


@np.errstate(all="ignore")
def _select_finite_values(
    node: Node, columns: Mapping[str, ColumnSpec], weights: str | None, batch: ColumnBatch
) -> list[Array]:
    values = node.evaluate(columns, batch.columns)
    return [values[find_complete_rows(batch, weights, ExclusionLog()) & np.isfinite(values)]]
