"""Expand a formula's terms into the columns of X, with full-rank treatment contrasts."""

import math
from collections.abc import Mapping
from itertools import combinations, product
from typing import NamedTuple, TypeAlias

from linreg.errors import InputError
from linreg.formula.expressions import Node
from linreg.formula.parser import Formula, Term
from linreg.inputs.arrays import MAX_COLUMNS
from linreg.inputs.columns import ColumnSpec

Variable: TypeAlias = Node | str  # an expression, or the name of a categorical column


class Dummy(NamedTuple):
    """The indicator of the level with index `code` of the factor `variable`."""

    variable: Variable
    code: int
    label: str


class BasisFunction(NamedTuple):
    """The function at `position` in the basis of the spline `variable`."""

    variable: Node
    position: int
    label: str


Feature: TypeAlias = tuple[Node | Dummy | BasisFunction, ...]  # a column of X is their product
FactorContrasts: TypeAlias = dict[Variable, bool]  # whether a factor's reference level has a dummy


def expand_terms(formula: Formula, columns: Mapping[str, ColumnSpec]) -> list[list[Feature]]:
    """Return each term's columns of X, checking `MAX_COLUMNS` before each expansion."""
    features_by_term: list[list[Feature]] = []
    column_count = 0
    # The subterms in the span of the columns so far. The empty subterm is the intercept.
    spanned: set[frozenset[Variable]] = {frozenset()} if formula.intercept else set()
    for term in formula.terms:
        variables = get_term_variables(term, columns)
        features: list[Feature] = []
        for contrasts in _select_contrasts(variables, spanned):
            expansions = [_list_variable_columns(x, contrasts, columns) for x in variables]
            column_count += math.prod(map(len, expansions))
            if column_count > MAX_COLUMNS:
                raise InputError(
                    f"X would have at least {column_count:,} columns, and the limit is "
                    f"{MAX_COLUMNS:,}. Remove an interaction, or a column with many categories."
                )
            # As in R, the first variable varies fastest.
            for combination in product(*reversed(expansions)):
                features.append(sum(reversed(combination), ()))
        features_by_term.append(features)
    return features_by_term


def get_term_variables(term: Term, columns: Mapping[str, ColumnSpec]) -> list[Variable]:
    """Return the distinct variables of `term`, with each categorical column as its name."""
    variables: list[Variable] = []
    for node in term:
        is_categorical = node.operation == "column" and columns[node.operands[0]].kind == "category"
        variables.append(node.operands[0] if is_categorical or node.operation == "factor" else node)
    return list(dict.fromkeys(variables))


def is_factor(variable: Variable) -> bool:
    """Return whether `variable` is a categorical column, a comparison or a `cut`."""
    return isinstance(variable, str) or bool(variable.levels)


def _select_contrasts(
    variables: list[Variable], spanned: set[frozenset[Variable]]
) -> list[FactorContrasts]:
    """Return the contrasts of a term's subterms that are not in `spanned`, and add them to it.

    The span of a:b is the direct sum of four subterms without reference-level dummies: 1, a, b and
    a:b. Two that differ by one factor merge into the larger, with a dummy for every level of that
    factor. This is the method of patsy's documentation, "How formulas work".
    """
    factors = list(filter(is_factor, variables))
    numeric = frozenset(variables).difference(factors)
    subterms = []
    for size in range(len(factors) + 1):
        for subset in combinations(factors, size):
            if numeric.union(subset) not in spanned:
                spanned.add(numeric.union(subset))
                subterms.append(dict.fromkeys(subset, False))
    while _merge_subterm_pair(subterms):
        pass
    return subterms


def _merge_subterm_pair(subterms: list[FactorContrasts]) -> bool:
    """Merge the first two `subterms` that differ by one factor. Return whether there were any."""
    for smaller, larger in combinations(subterms, 2):
        if len(larger) == len(smaller) + 1 and smaller.items() <= larger.items():
            (factor,) = larger.keys() - smaller.keys()
            larger[factor] = True
            subterms.remove(smaller)
            return True
    return False


def _list_variable_columns(
    variable: Variable, contrasts: FactorContrasts, columns: Mapping[str, ColumnSpec]
) -> list[Feature]:
    """Return the columns that `variable` contributes to the subterm with these `contrasts`."""
    if isinstance(variable, str):
        name, categories = variable, list(enumerate(columns[variable].categories))
    elif variable.levels:
        name, categories = variable.label, list(enumerate(variable.levels))
    elif variable.operation in ("bs", "ns"):
        positions = range(variable.operands[1].column_count)
        return [(BasisFunction(variable, j, f"{variable}[{j + 1}]"),) for j in positions]
    else:
        return [(power,) for power in variable.expand_powers()]
    if variable not in contrasts:
        return [()]
    levels = categories if contrasts[variable] else categories[1:]
    return [(Dummy(variable, code, f"{name}={level}"),) for code, level in levels]
