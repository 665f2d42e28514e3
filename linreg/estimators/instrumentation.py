"""Rewrite loaded code so that its loops can be limited and its constants overridden.

A loop counter needs no thread, signal or subprocess, so it also works in the browser.
"""

import ast
import copy
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

ITERATION_LIMIT = 2_000_000  # For one call.
# A `while` iteration counts as several, so that an infinite loop is stopped sooner.
_WHILE_ITERATION_COST = 20
_MIN_ITERATION_COUNT = 20  # A shorter `range(n)` is taken to be over rows or columns.


class LoopLimitExceeded(BaseException):
    """It is not an `Exception`, so the loop's own `except Exception` cannot catch it."""


@dataclass
class _State:
    remaining_iterations: float = math.inf
    overrides: Mapping[str, float] = field(default_factory=dict)

    def count_iteration(self, cost: int) -> bool:
        self.remaining_iterations -= cost
        if self.remaining_iterations < 0:
            raise LoopLimitExceeded("A loop did not end, and was stopped")
        return True

    def get_constant(self, name: str, value: float) -> float:
        return self.overrides.get(name, value)


_STATE = _State()
HOOKS = {"__count_iteration__": _STATE.count_iteration, "__get_constant__": _STATE.get_constant}
"""The globals that instrumented code needs."""


@contextmanager
def limit_loops(
    iteration_count: float = ITERATION_LIMIT, overrides: Mapping[str, float] | None = None
) -> Iterator[None]:
    """Raise `LoopLimitExceeded` after `iteration_count`, and replace constants by `overrides`."""
    previous = dict(vars(_STATE))
    _STATE.remaining_iterations, _STATE.overrides = iteration_count, overrides or {}
    try:
        yield
    finally:
        vars(_STATE).update(previous)


def get_constant(node: ast.AST) -> tuple[str, float] | None:
    """Return the name and the value if `node` is `name = 0.01`, or a loop over `range(1000)`."""
    match node:
        case ast.Assign([ast.Name(name)], ast.Constant(int() | float() as value)):
            return name, value
        case ast.For(iter=ast.Call(ast.Name("range"), [ast.Constant(int() as value)])):
            return (f"range({value})", value) if value >= _MIN_ITERATION_COUNT else None
    return None


def instrument_statement(statement: ast.stmt) -> ast.Module:
    """Return a module that holds a copy of `statement`, with calls to the `HOOKS`."""
    module = ast.Module([copy.deepcopy(statement)], [])
    for node in list(ast.walk(module)):
        if constant := get_constant(node):
            hook = _make_call("__get_constant__", *constant)
            if isinstance(node, ast.Assign):
                node.value = hook
            elif isinstance(node, ast.For) and isinstance(node.iter, ast.Call):
                node.iter.args = [hook]
        if isinstance(node, ast.For | ast.While):
            cost = _WHILE_ITERATION_COST if isinstance(node, ast.While) else 1
            node.body.insert(0, ast.Expr(_make_call("__count_iteration__", cost)))
        elif isinstance(node, ast.comprehension):
            node.ifs.insert(0, _make_call("__count_iteration__", 1))
    return ast.fix_missing_locations(module)


def _make_call(name: str, *arguments: Any) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), [ast.Constant(value) for value in arguments], [])
