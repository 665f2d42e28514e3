"""Serializable expression trees for arithmetic on columns, over a closed set of operations."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from linreg.display import escape_control_characters
from linreg.errors import InputError
from linreg.formula.transforms import INFINITY, TRANSFORMS, Transform
from linreg.inputs.arrays import read_numeric
from linreg.inputs.columns import CategoricalArray, ColumnSpec, ColumnValues, format_level
from linreg.inputs.dates import parse_date

NAME_PATTERN = r"[^\W\d][\w.]*"  # a name that needs no backticks
CONSTANTS = {"pi": np.pi, "Inf": INFINITY}
FUNCTIONS: dict[str, np.ufunc] = {
    name: getattr(np, name)
    for name in ("log", "log2", "log10", "log1p", "sqrt", "exp", "abs", "sin", "cos")
}
COMPARISONS: dict[str, np.ufunc] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
_OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
_OPERATIONS: dict[str, np.ufunc] = {
    **FUNCTIONS,
    **COMPARISONS,
    **_OPERATORS,
    "negative": np.negative,
}
_PRECEDENCE = dict.fromkeys(COMPARISONS, 0) | {
    "+": 1,
    "-": 1,
    "*": 2,
    "/": 2,
    "negative": 3,
    "^": 4,
}


class Node(NamedTuple):
    """An operation and its operands. `log(x + 1)` is a "log" of a "+" of a column and a number.

    A "column" or a "factor" (a categorical column) has a name as its operand, a "number"
    has a float, and a "text" has a category or a date. "poly" has a node and its degree, each of
    `TRANSFORMS` has a node and a `Transform`, and all the others have nodes.
    """

    operation: str
    operands: tuple[Any, ...]

    @staticmethod
    def create(operation: str, *operands: Any) -> "Node":
        """Return the node that applies `operation` to `operands`."""
        return Node(operation, operands)

    @staticmethod
    def from_list(saved: list[Any]) -> "Node":
        """Invert `to_list`. Raise `ValueError` for an unknown operation or invalid operands."""
        match saved:
            case ["column" | "factor" | "text", str()] | ["number", float()]:
                return Node.create(*saved)
            case ["poly", base, ["number", float()] as degree]:
                return Node.create("poly", Node.from_list(base), Node.from_list(degree))
            case [str(name), base, dict(fields)] if name in TRANSFORMS:
                transform = TRANSFORMS[name](**{key: _to_tuples(fields[key]) for key in fields})
                return Node.create(name, Node.from_list(base), transform)
            case [str(name), *args] if name in _OPERATIONS and len(args) == _OPERATIONS[name].nin:
                return Node.create(name, *map(Node.from_list, args))
        raise ValueError(f"{saved!r:.60} is not a valid formula expression")

    def to_list(self) -> list[Any]:
        """Return the tree as nested lists, for JSON."""
        if self.operation in TRANSFORMS:
            return [self.operation, self.operands[0].to_list(), asdict(self.operands[1])]
        return [self.operation, *(x.to_list() if isinstance(x, Node) else x for x in self.operands)]

    def list_columns(self) -> list[str]:
        """Return the names of the columns in the tree, with repetitions."""
        if self.operation in ("column", "factor"):
            return [self.operands[0]]
        return [name for x in self.operands if isinstance(x, Node) for name in x.list_columns()]

    def expand_powers(self) -> list["Node"]:
        """Return `[x, x^2, x^3]` for `poly(x, 3)`, and `[self]` for any other node."""
        if self.operation != "poly":
            return [self]
        base, degree = self.operands
        exponents = range(2, int(degree.operands[0]) + 1)
        return [base, *(Node.create("^", base, Node.create("number", float(k))) for k in exponents)]

    def evaluate(self, specs: Mapping[str, ColumnSpec], columns: Mapping[str, ColumnValues]) -> Any:
        """Evaluate the tree on `columns`. A factor gives its codes, and a spline its argument."""
        match self.operands:
            case (str(name),):
                return specs[name].to_numbers(columns[name])
            case (float(number),):
                return number
            case (argument, Transform() as transform):
                return transform.apply(argument.evaluate(specs, columns))
            case (("column", (name,)), ("text", (text,))):
                operands = _encode_with_text(self.operation, specs[name], columns[name], text)
            case _:
                operands = [operand.evaluate(specs, columns) for operand in self.operands]
        if self.operation in COMPARISONS:
            is_undefined = np.isnan(operands[0]) | np.isnan(operands[1])
            return np.where(is_undefined, np.nan, COMPARISONS[self.operation](*operands))
        result = _OPERATIONS[self.operation](*operands, dtype=float)
        if self.operation == "-":  # exact for integers above 2**53, such as times in nanoseconds
            result += _get_low_order_part(operands[0]) - _get_low_order_part(operands[1])
        return result

    def has_operation(self, *operations: str) -> bool:
        """Return whether any node of the tree has one of `operations`."""
        children = [x for x in self.operands if isinstance(x, Node)]
        return self.operation in operations or any(x.has_operation(*operations) for x in children)

    @property
    def levels(self) -> list[str]:
        """The categories of a comparison or a `cut`, which are factors. Other nodes have none."""
        if self.operation == "cut":
            return list(self.operands[1].levels)
        return ["False", "True"] if self.operation in COMPARISONS else []

    @property
    def label(self) -> str:
        """The display name: the formula syntax, but without backticks for a single column."""
        return str(self.operands[0] if self.operation == "column" else self)

    def __str__(self) -> str:
        """Return formula syntax, with I() around operators that would parse as term algebra."""
        is_arithmetic = self.operation in _PRECEDENCE
        if self.operation == "^" and self.operands[1].operation == "number":
            is_arithmetic = self.operands[0].operation in _PRECEDENCE
        return f"I({self._format_infix()})" if is_arithmetic else self._format_infix()

    def _format_infix(self, parent_precedence: int = 0) -> str:
        """Return infix notation, parenthesized if its precedence is below `parent_precedence`."""
        operation, first = self.operation, self.operands[0]
        if operation == "number":
            return _format_constant(first)
        if operation == "text":
            return f"'{first}'" if '"' in first else f'"{first}"'
        if operation in TRANSFORMS:
            arguments = (f", {key}={_format_constant(x)}" for key, x in self.operands[1].arguments)
            return f"{operation}({first._format_infix()}{''.join(arguments)})"
        if operation in ("column", "factor"):
            name = first if re.fullmatch(NAME_PATTERN, first) else f"`{first}`"
            return name if operation == "column" else f"C({name})"
        if operation not in _PRECEDENCE:
            return f"{operation}({', '.join(x._format_infix() for x in self.operands)})"
        precedence, last = _PRECEDENCE[operation], self.operands[-1]
        if operation == "negative":
            text = f"-{last._format_infix(precedence)}"
        elif operation == "^":
            text = f"{first._format_infix(precedence + 1)}^{last._format_infix(precedence)}"
        else:
            left = first._format_infix(max(precedence, 1))  # comparisons do not associate
            right = last._format_infix(precedence + 1)
            text = f"{left} {operation} {right}"
        return f"({text})" if precedence < parent_precedence else text


def make_formula_error(message: str) -> InputError:
    """Return an `InputError` for a `message` that contains expressions or cells unquoted."""
    return InputError(escape_control_characters(message))


def _encode_with_text(
    operation: str, spec: ColumnSpec, values: ColumnValues, text: str
) -> list[Any]:
    """Return a column's `values` and the quoted `text` as days, or as category codes."""
    if spec.kind == "date":
        if np.isnan(parse_date(text, "")):
            raise InputError(f"{text!r} is not an unambiguous date. Write it as in '2020-01-31'.")
        return [spec.to_numbers(values), spec.to_numbers(CategoricalArray(np.array([0]), [text]))]
    if spec.kind == "number" or operation not in ("==", "!="):
        raise InputError(
            f"Column {spec.name!r} holds a {spec.kind}, so {operation} {text!r} does not apply. "
            "Write a number without quotes, and compare a category with == or !=."
        )
    codes = spec.encode_categories(values)
    return [np.where(codes < 0, np.nan, codes), spec.get_category_code(text)]


def _get_low_order_part(values: Any) -> Any:
    low_order_part = read_numeric(np.atleast_1d(values), "X").low_order_part
    return 0.0 if low_order_part is None else low_order_part


def _format_constant(value: Any) -> str:
    if isinstance(value, tuple):
        numbers = ", ".join(map(_format_constant, value))
        return numbers if len(value) == 1 else f"c({numbers})"
    if isinstance(value, bool):
        return str(value).upper()
    names = {number: name for name, number in CONSTANTS.items()} | {-INFINITY: "-Inf"}
    return names.get(value) or format_level(value)


def _to_tuples(value: Any) -> Any:
    return tuple(map(_to_tuples, value)) if isinstance(value, list | tuple) else value
