"""A formula such as `log(price) ~ area * zone`, and its parser. Nothing is evaluated as Python."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, product
from typing import Any, NoReturn, TypeAlias

import numpy as np

from linreg.display import escape_control_characters
from linreg.errors import InputError
from linreg.formula.expressions import (
    COMPARISONS,
    CONSTANTS,
    FUNCTIONS,
    NAME_PATTERN,
    Node,
    make_formula_error,
)
from linreg.formula.transforms import TRANSFORMS
from linreg.formula.unsupported_syntax import ADVICE
from linreg.inputs.arrays import MAX_COLUMNS
from linreg.inputs.columns import ColumnSource, format_level

Term: TypeAlias = tuple[Node, ...]  # the product of these variables

_NUMBER_PATTERN = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.])"
_TEXT_PATTERN = r""""[^"]*"|'[^']*'"""
_TOKEN_PATTERN = re.compile(
    rf"{_NUMBER_PATTERN}|\.?\w[\w.]*|`[^`]*`|{_TEXT_PATTERN}|\*\*|::|[<>=!]=|%[\w/*]*%|\S"
)
_FUNCTION_NAMES = [*FUNCTIONS, "I", "poly", "C", "factor", *TRANSFORMS]
_BOOLEANS = {"TRUE": True, "T": True, "True": True, "FALSE": False, "F": False, "False": False}
_NAMED_NUMBERS = CONSTANTS | {"TRUE": 1.0, "FALSE": 0.0}
_MAX_TERM_ORDER = 10  # a documented limit: a term of k factors has 2**k subterms
_LIMIT_MESSAGE = f"The limits are {MAX_COLUMNS:,} columns and {_MAX_TERM_ORDER} variables per term."


@dataclass(frozen=True)
class Formula:
    """A parsed formula. `baselines` maps a column's name to its requested reference level."""

    target: Node
    terms: tuple[Term, ...]
    intercept: bool = True
    baselines: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def parse(
        text: str, data: ColumnSource | None = None, excluded: Sequence[str] = ()
    ) -> "Formula":
        """Parse `text`, resolving its names in `data`. A `.` omits the columns in `excluded`."""
        try:
            return _Parser(text, data, excluded).parse_formula()
        except RecursionError:
            raise InputError("The formula has too many nesting levels. Simplify it.") from None

    @staticmethod
    def from_columns(
        target: str,
        features: Iterable[str],
        categorical: Sequence[str] = (),
        intercept: bool = True,
    ) -> "Formula":
        """Build `target ~ features` without parsing, so that names may contain any character."""
        terms = [(Node.create("factor" if x in categorical else "column", x),) for x in features]
        return Formula(Node.create("column", target), tuple(terms), intercept)

    def list_variables(self) -> list[Node]:
        """Return the distinct variables of the terms."""
        return list(dict.fromkeys(variable for term in self.terms for variable in term))

    def list_columns(self) -> list[str]:
        """Return the distinct column names, starting with the target's."""
        nodes = [self.target, *self.list_variables()]
        return list(dict.fromkeys(name for node in nodes for name in node.list_columns()))

    def to_dict(self) -> dict[str, Any]:
        """Return the formula under the keys of the saved-model format."""
        terms = [[variable.to_list() for variable in term] for term in self.terms]
        return {
            "target": self.target.to_list(),
            "terms": terms,
            "intercept": self.intercept,
            "baselines": self.baselines,
        }

    @staticmethod
    def from_dict(saved: dict[str, Any]) -> "Formula":
        terms = tuple(tuple(map(Node.from_list, term)) for term in saved["terms"])
        target = Node.from_list(saved["target"])
        return Formula(target, terms, bool(saved["intercept"]), dict(saved["baselines"]))

    def __str__(self) -> str:
        terms = list(map(_format_term, self.terms))
        return f"{self.target} ~ {' + '.join(terms if self.intercept else ['0', *terms]) or 1}"


class _Parser:
    """A recursive-descent parser, with one method per precedence level from lowest to highest."""

    def __init__(self, text: str, data: ColumnSource | None, excluded: Sequence[str]) -> None:
        self.text, self.data, self.excluded = text, data, list(excluded)
        matches = list(_TOKEN_PATTERN.finditer(text))
        self.tokens = ["^" if match[0] == "**" else match[0] for match in matches] + ["", ""]
        self.offsets = [match.start() for match in matches] + [len(text)] * 2
        self.index = 0
        self.intercept = True
        self.baselines: dict[str, str] = {}

    def parse_formula(self) -> Formula:
        if "~" not in self.tokens[1:]:
            self.raise_error("Expected a target, ~ and terms, as in 'price ~ area + zone'.")
        target = self.parse_expression()
        if not target.list_columns():
            self.raise_error("The target, before ~, must contain a column.", 0)
        self.expect_token("~")
        self.excluded += target.list_columns()
        terms = self.parse_term_sum(is_top_level=True)
        self.expect_token("")
        if (target,) in terms:
            raise make_formula_error(f"{target} is on both sides of ~. Remove it from the right.")
        return Formula(target, tuple(sorted(terms, key=len)), self.intercept, self.baselines)

    # Term algebra: + adds a term, - removes one, and :, * and / form interactions.

    def parse_term_sum(self, is_top_level: bool = False) -> list[Term]:
        terms: list[Term] = []
        sign = self.accept_token("+", "-") or "+"
        while sign:
            if is_top_level and (digit := self.accept_token("0", "1")):
                self.intercept = (digit == "1") == (sign == "+")
            elif sign == "+":
                terms += self.parse_crossing()
            else:
                terms = self.parse_removal(terms)
            sign = self.accept_token("+", "-")
        return self.deduplicate_terms(_split_shared_polynomials(terms, terms))

    def parse_removal(self, terms: list[Term]) -> list[Term]:
        """Parse the terms after a minus sign, and return `terms` without them."""
        start, removed = self.index, self.parse_crossing()
        context = terms + removed
        terms = self.deduplicate_terms(_split_shared_polynomials(terms, context))
        removed = self.deduplicate_terms(_split_shared_polynomials(removed, context))
        present, removed_keys = set(map(frozenset, terms)), set(map(frozenset, removed))
        kept = [term for term in terms if frozenset(term) not in removed_keys]
        kept_by_columns = {_collect_columns(term): term for term in kept}
        for term in removed:
            if frozenset(term) not in present and _collect_columns(term) in kept_by_columns:
                similar = _format_term(kept_by_columns[_collect_columns(term)])
                message = (
                    f"There is no term {_format_term(term)} to remove, but there is {similar}."
                )
                self.raise_error(f"{message} Write it as it was added.", start)
        return kept

    def parse_crossing(self) -> list[Term]:
        terms = self.parse_interaction()
        while operator := self.accept_token("*", "/"):
            others = self.parse_interaction()
            if operator == "*":
                added = chain(others, _multiply_terms(terms, others))
            else:  # (a + b)/c nests c in every combination of a and b
                added = chain(_multiply_terms([sum(terms, ())], others))
            terms = self.deduplicate_terms(chain(terms, added))
        return terms

    def parse_interaction(self) -> list[Term]:
        terms = self.parse_group()
        while self.accept_token(":"):
            terms = self.deduplicate_terms(_multiply_terms(terms, self.parse_group()))
        return terms

    def parse_group(self) -> list[Term]:
        if self.data and self.accept_token("."):
            names = self.data.list_other_columns(self.excluded)
            return self.parse_term_power([(Node.create("column", name),) for name in names])
        if not self.accept_token("("):
            return [(self.parse_variable(),)]
        inner = self.parse_term_sum()
        self.expect_token(")")
        if self.token == "^" and len(inner) == 1:
            self.raise_error("To square this, write it inside I(), as in I((x - 1)^2).")
        return self.parse_term_power(inner)

    def parse_term_power(self, terms: list[Term]) -> list[Term]:
        """Parse an optional `^n`, which adds the interactions of `terms` up to order n."""
        degree = self.parse_degree() if self.accept_token("^") else 1
        result = terms
        for _ in range(min(degree, len(terms)) - 1):
            result = self.deduplicate_terms(chain(result, _multiply_terms(result, terms)))
        return result

    def deduplicate_terms(self, terms: Iterable[Term]) -> list[Term]:
        """Return the distinct `terms` (a:b equals b:a), raising as soon as a limit is exceeded."""
        terms_by_variables: dict[frozenset[Node], Term] = {}
        for term in terms:
            terms_by_variables.setdefault(frozenset(term), term)
            if len(terms_by_variables) > MAX_COLUMNS or len(term) > _MAX_TERM_ORDER:
                self.raise_error(_LIMIT_MESSAGE, self.index - 1)
        return list(terms_by_variables.values())

    def parse_variable(self) -> Node:
        start = self.index
        if self.accept_call("C", "factor"):
            node = self.parse_factor()
        elif self.accept_call("poly"):
            base = self.parse_expression()
            arguments = self.parse_arguments("poly", {"degree": int, "raw": bool})
            if not arguments.get("raw", True):
                self.raise_error(
                    "poly() has no orthogonal form. raw=TRUE predicts the same.", start
                )
            node = Node.create(
                "poly", base, Node.create("number", float(arguments.get("degree", 1)))
            )
        elif function := self.accept_call("cut", "bs", "ns"):
            node = self.parse_transform(function)
        else:
            node = self.parse_power()
        if not node.list_columns():
            self.reject_operator(self.index)
            self.raise_error("A term needs a column. Write arithmetic inside I(): I(2 * x).", start)
        return node

    def parse_factor(self) -> Node:
        name = self.parse_column_name()
        if self.accept_token(","):
            if not self.accept_token("baseline"):
                self.raise_error('C() takes only a baseline, as in C(zone, baseline="coast").')
            self.expect_token("=")
            baseline = self.parse_level()
            if self.baselines.setdefault(name, baseline) != baseline:
                self.raise_error(f"{name!r} has two baselines. Keep one.", self.index - 1)
        self.expect_token(")")
        return Node.create("factor", name)

    def parse_transform(self, function: str) -> Node:
        start, base = self.index, self.parse_expression()
        if not base.list_columns():
            self.raise_error(f"The first argument of {function}() must contain a column.", start)
        arguments = self.parse_arguments(function, TRANSFORMS[function].parameter_types)
        return Node.create(function, base, TRANSFORMS[function](tuple(arguments.items())))

    def parse_arguments(self, function: str, parameter_types: dict[str, type]) -> dict[str, Any]:
        """Parse the rest of a call after its first argument. Only the second may be unnamed."""
        parsers = {int: self.parse_degree, bool: self.parse_boolean, tuple: self.parse_numbers}
        arguments: dict[str, Any] = {}
        while self.accept_token(","):
            is_named = self.tokens[self.index + 1] == "="
            name = self.token if is_named else next(iter(parameter_types))
            if name not in parameter_types or name in arguments or (arguments and not is_named):
                keywords = ", ".join(f"{name}=" for name in parameter_types)
                self.raise_error(
                    f"Unexpected argument {self.token!r}. {function}() takes {keywords}."
                )
            self.index += 2 if is_named else 0
            arguments[name] = parsers[parameter_types[name]]()
        self.expect_token(")")
        return {name: arguments[name] for name in parameter_types if name in arguments}

    def parse_numbers(self) -> tuple[float, ...]:
        """Parse a number or `c(...)`, and return the numbers in increasing order."""
        start, is_vector = self.index, self.accept_call("c")
        nodes = [self.parse_expression()]
        while is_vector and self.accept_token(","):
            nodes.append(self.parse_expression())
        if is_vector:
            self.expect_token(")")
        with np.errstate(all="ignore"):
            numbers = [np.nan if x.list_columns() else float(x.evaluate({}, {})) for x in nodes]
        if not np.isfinite(numbers).all():
            self.raise_error("Expected numbers, as in c(25, 40, 60).", start)
        return tuple(sorted(numbers))

    # Arithmetic: in the target, and in function arguments.

    def parse_comparison(self) -> Node:
        node = self.parse_expression()
        if sign := self.accept_token(*COMPARISONS):
            node = Node.create(sign, node, self.parse_text(node) or self.parse_expression())
        return node

    def parse_expression(self) -> Node:
        node = self.parse_product()
        while sign := self.accept_token("+", "-"):
            text = self.parse_text(node) if sign == "-" else None
            node = Node.create(sign, node, text or self.parse_product())
        return node

    def parse_text(self, left: Node) -> Node | None:
        """Parse a quoted category or date, if one follows the column `left` and an operator."""
        if left.operation != "column" or not re.fullmatch(_TEXT_PATTERN, self.token):
            return None
        return Node.create("text", self.accept_token(self.token)[1:-1])

    def parse_product(self) -> Node:
        node = self.parse_unary()
        while sign := self.accept_token("*", "/"):
            node = Node.create(sign, node, self.parse_unary())
        return node

    def parse_unary(self) -> Node:
        if self.accept_token("-"):
            return Node.create("negative", self.parse_unary())
        return self.parse_power()

    def parse_power(self) -> Node:
        base = self.parse_atom()
        return Node.create("^", base, self.parse_unary()) if self.accept_token("^") else base

    def parse_atom(self) -> Node:
        if re.fullmatch(_NUMBER_PATTERN, self.token):
            return Node.create("number", float(self.accept_token(self.token)))
        if self.token in _NAMED_NUMBERS and not (self.data and self.token in self.data.names):
            return Node.create("number", _NAMED_NUMBERS[self.accept_token(self.token)])
        if self.accept_call("scale"):
            return self.parse_transform("scale")
        function = self.accept_call("I", *FUNCTIONS)
        if not (function or self.accept_token("(")):
            return Node.create("column", self.parse_column_name())
        inner = self.parse_comparison()
        if function == "log" and self.token == ",":
            self.raise_error("log() takes no base. Write log2(x), log10(x) or I(log(x) / log(3)).")
        self.expect_token(")")
        return Node.create(function, inner) if function in FUNCTIONS else inner

    # Terminals.

    def parse_column_name(self) -> str:
        token = self.token
        if not re.fullmatch(rf"{NAME_PATTERN}|`.+`", token, re.DOTALL):
            self.reject_operator(self.index)
            self.raise_error("Expected a column name. Quote special characters in `backticks`.")
        if self.tokens[self.index + 1] in ("$", "[", "::"):
            self.reject_operator(self.index + 1)
        if self.tokens[self.index + 1] == "(":
            if token in _FUNCTION_NAMES:
                self.raise_error(f"{token}() can only be a term of its own, to the right of ~.")
            advice = f"The functions are {', '.join(_FUNCTION_NAMES)}. Compute others in the data."
            if (unqualified := token.split(".")[-1].lower()) in _FUNCTION_NAMES:
                advice = f"Did you mean {unqualified!r}?"
            self.raise_error(f"There is no function {token!r}. {ADVICE.get(token, advice)}")
        name = token.strip("`")
        try:
            name = self.data.resolve_name(name) if self.data else name
        except InputError as error:
            self.raise_error(str(error))
        self.index += 1
        return name

    def parse_degree(self) -> int:
        if not re.fullmatch(r"[1-9][0-9]{0,8}", self.token):
            self.raise_error("Expected a positive integer.")
        if int(self.token) > MAX_COLUMNS:
            self.raise_error(_LIMIT_MESSAGE)
        return int(self.accept_token(self.token))

    def parse_boolean(self) -> bool:
        if self.token not in _BOOLEANS:
            self.raise_error("Expected TRUE or FALSE.")
        return _BOOLEANS[self.accept_token(self.token)]

    def parse_level(self) -> str:
        sign = self.accept_token("-")
        if re.fullmatch(_NUMBER_PATTERN, self.token):
            return format_level(float(sign + self.accept_token(self.token)))
        if sign or not re.fullmatch(rf"{NAME_PATTERN}|{_TEXT_PATTERN}", self.token):
            self.raise_error('Expected a category, as in C(zone, baseline="coast").')
        label = self.accept_token(self.token)
        return label[1:-1] if label[0] in "\"'" else label

    @property
    def token(self) -> str:
        return self.tokens[self.index]

    def accept_token(self, *tokens: str) -> str:
        """Consume and return the current token if it is in `tokens`. Otherwise return ""."""
        if self.token not in tokens:
            return ""
        self.index += 1
        return self.tokens[self.index - 1]

    def accept_call(self, *functions: str) -> str:
        """Consume one of `functions` and its opening parenthesis, returning its name or ""."""
        if self.tokens[self.index + 1] != "(" or self.token not in functions:
            return ""
        self.index += 2
        return self.tokens[self.index - 2]

    def expect_token(self, token: str) -> None:
        if self.token != token:
            self.reject_operator(self.index)
            expected = repr(token) if token else "an operator such as +, or the end of the formula"
            self.raise_error(f"Expected {expected}.")
        self.index += 1

    def reject_operator(self, index: int) -> None:
        """Raise `InputError` if the token at `index` is an operator that only R has there."""
        token = self.tokens[index]
        if token in ADVICE and not re.fullmatch(NAME_PATTERN, token):
            self.raise_error(f"The operator {token} is not supported here. {ADVICE[token]}", index)

    def raise_error(self, message: str, index: int | None = None) -> NoReturn:
        """Raise `InputError` with a caret under the token at `index` (default: the current one)."""
        offset = self.offsets[self.index if index is None else index]
        start = max(0, offset - 60)  # show at most 100 characters
        message, text = escape_control_characters(message), re.sub(r"\s", " ", self.text)
        before, after = map(escape_control_characters, [text[start:offset], text[offset:][:40]])
        raise InputError(f"{message}\n    {before}{after}\n    {' ' * len(before)}^") from None


def _multiply_terms(left: list[Term], right: list[Term]) -> Iterable[Term]:
    return (tuple(dict.fromkeys(first + second)) for first in left for second in right)


def _format_term(term: Term) -> str:
    return ":".join(map(str, term))


def _collect_columns(term: Term) -> frozenset[str]:
    return frozenset(name for variable in term for name in variable.list_columns())


def _split_shared_polynomials(terms: list[Term], context: list[Term]) -> Iterable[Term]:
    """Yield `terms`, with a term per power of each `poly` that shares a power in `context`."""
    variables = {variable for term in context for variable in term}
    counts = Counter(power for variable in variables for power in variable.expand_powers())
    for term in terms:
        choices = []
        for variable in term:
            powers = variable.expand_powers()
            is_shared = any(counts[power] > 1 for power in powers)
            # Splitting x:poly(x, 2) would give x:x, which is x and not its square.
            is_repeated = sum(powers[0] in other.expand_powers() for other in term) > 1
            choices.append(powers if is_shared and not is_repeated else [variable])
        yield from product(*choices)
