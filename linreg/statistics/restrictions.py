"""Parse a hypothesis such as "a = 0, log(x) = 2 * b" into exact linear restrictions."""

import ast
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from linreg.errors import InputError, format_choices
from linreg.inputs.arrays import Array

_NUMBER_PATTERN = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
_UNKNOWN_NAME_PATTERN = r"(?:\([^()]*\)|[^-+*/,\s])+"  # only parentheses may hold an operator


class Restriction(NamedTuple):
    """The equation `form`·[coefficients, 1] = 0. The entries of `form` are exact fractions."""

    text: str
    form: Array


Operands = dict[str, list[Restriction]]  # by identifier; a term has one for each of its columns


def parse_restrictions(
    hypothesis: str, names: Sequence[str], terms: Mapping[str, list[str]]
) -> list[Restriction]:
    """Return the restrictions in `hypothesis` on the coefficients with these `names`.

    A key of `terms` that is a whole side of an equation stands for each name that it lists.
    """
    source, operands = _substitute_operands(hypothesis, names, terms)

    def evaluate_side(node: ast.expr) -> list[Restriction]:
        if isinstance(node, ast.Name):
            return operands[node.id]
        form = _evaluate_form(node, operands)
        text = re.sub(r"_[0-9]+", lambda match: operands[match[0]][0].text, ast.unparse(node))
        return [Restriction(text, form)]

    try:
        restrictions = []
        tree = ast.parse(source.strip(), mode="eval").body
        for equation in tree.elts if isinstance(tree, ast.Tuple) else [tree]:
            if not isinstance(equation, ast.Compare):
                raise SyntaxError
            for sides in pairwise(map(evaluate_side, [equation.left, *equation.comparators])):
                for left, right in product(*sides):
                    form = left.form - right.form
                    form.astype(float)  # raises if a number is too large
                    restrictions.append(Restriction(f"{left.text} = {right.text}", form))
    except (SyntaxError, ArithmeticError, RecursionError, MemoryError):
        raise InputError(
            f"Cannot read the hypothesis {hypothesis!r:.200}. Write linear equations in the "
            "coefficients, separated by commas, as in 'a = 0, b = 2 * c'."
        ) from None
    return restrictions


def drop_redundant(restrictions: list[Restriction]) -> list[Restriction]:
    """Return the `restrictions` that the earlier ones do not imply, by Gaussian elimination."""
    independent = []
    form_by_pivot: dict[int, Array] = {}
    for restriction in restrictions:
        form = restriction.form
        for pivot, pivot_form in form_by_pivot.items():
            if form[pivot]:
                form = form - Fraction(form[pivot], pivot_form[pivot]) * pivot_form
        if form[:-1].any():
            form_by_pivot[int(np.flatnonzero(form)[0])] = form
            independent.append(restriction)
        elif form[-1]:
            raise InputError(
                f"The hypothesis is contradictory: {restriction.text!r} cannot hold"
                f"{' with the restrictions before it' * bool(independent)}. Correct or remove it."
            )
    if not independent:
        raise InputError("The hypothesis restricts no coefficient. Write one, as in 'a = 0'.")
    return independent


def _substitute_operands(
    hypothesis: str, names: Sequence[str], terms: Mapping[str, list[str]]
) -> tuple[str, Operands]:
    """Return `hypothesis` as Python syntax, with an identifier for each name, term and number.

    Names may contain operators, as `g=b` and `I(a + b)` do, so the longest one that matches wins.
    """
    indices = {name: index for index, name in enumerate(names)}
    members = {**terms, **{name: [name] for name in names}}
    # In g=0, the level 0 may be the baseline, which has no coefficient: never read it as g = 0.
    patterns = [
        re.escape(name) if name in indices else f"{re.escape(name)}(?!=)"
        for name in sorted(filter(None, members), key=len, reverse=True)
    ]
    known_pattern = rf"(?:{'|'.join([*patterns, _NUMBER_PATTERN])})(?![\w.:^\[])"
    token_pattern = rf"`[^`]*`|{known_pattern}|==?|[-+*/(),]|{_UNKNOWN_NAME_PATTERN}"

    def make_operand(text: str, index: int, value: Fraction) -> Restriction:
        form = np.zeros(len(names) + 1, dtype=object)
        form[index] = value
        return Restriction(text, form)

    operands: Operands = {}
    tokens = []
    for token in re.findall(token_pattern, hypothesis):
        name = token if token in members else token.strip("`")
        if re.fullmatch(_NUMBER_PATTERN, token) and len(token) < 1000:
            operand = [make_operand(token, -1, Fraction(token))]
        elif name in members:
            operand = [make_operand(x, indices[x], Fraction(1)) for x in members[name]]
        elif re.fullmatch(r"==?|[-+*/(),]", token):
            tokens.append("==" if token == "=" else token)
            continue
        else:
            hint = format_choices(name, members)
            if "=" in name and name.partition("=")[0] in terms:
                hint += " A baseline has no coefficient. To test a term, put a space before =."
            raise InputError(f"The model has no coefficient {name!r:.60}.{hint}")
        tokens.append(f"_{len(operands)}")
        operands[tokens[-1]] = operand
    return " ".join(tokens), operands


def _evaluate_form(node: ast.expr, operands: Operands) -> Array:
    """Return the multiplier of each coefficient in `node`, and then its constant term."""
    match node:
        case ast.Name(identifier) if len(operands[identifier]) == 1:
            return operands[identifier][0].form
        case ast.UnaryOp(sign, operand):
            return _evaluate_form(operand, operands) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left_node, operator, right_node):
            left, right = _evaluate_form(left_node, operands), _evaluate_form(right_node, operands)
            match operator, any(left[:-1]), any(right[:-1]):  # whether each has a coefficient
                case ast.Add(), _, _:
                    return left + right
                case ast.Sub(), _, _:
                    return left - right
                case ast.Mult(), False, _:
                    return np.asarray(left[-1] * right)
                case ast.Mult(), _, False:
                    return np.asarray(left * right[-1])
                case ast.Div(), _, False:
                    return np.asarray(left / Fraction(right[-1]))
    raise SyntaxError  # not linear, or arithmetic on a term of several columns
