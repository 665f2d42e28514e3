"""The part of kiwisolver that matplotlib's constrained layout uses.

Given the margins, the layout's equalities determine every edge, so one linear solve replaces the
simplex method. Its inequalities fail only where an axes has a negative size. matplotlib detects
that itself, and warns that the layout was not applied.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

__version__ = "1.5.1"  # of the original; matplotlib checks it on import


class Expression:
    """`constant` plus a linear combination of variables, keyed by their ids."""

    __array_ufunc__ = None  # makes a NumPy scalar defer to the reflected operators

    def __init__(self, terms: dict[int, tuple[Variable, float]], constant: float = 0.0) -> None:
        self.terms = terms
        self.constant = constant

    def __add__(self, other: Expression | float) -> Expression:
        if not isinstance(other, Expression):
            return Expression(self.terms, self.constant + other)
        terms = dict(self.terms)
        for key, (variable, coefficient) in other.terms.items():
            _, existing_coefficient = terms.get(key, (variable, 0.0))
            terms[key] = (variable, existing_coefficient + coefficient)
        return Expression(terms, self.constant + other.constant)

    def __mul__(self, factor: float) -> Expression:
        terms = {
            key: (variable, coefficient * factor)
            for key, (variable, coefficient) in self.terms.items()
        }
        return Expression(terms, self.constant * factor)

    def __sub__(self, other: Expression | float) -> Expression:
        return self + other * -1.0

    def __truediv__(self, divisor: float) -> Expression:
        return self * (1 / divisor)

    def __eq__(self, other: Expression | float) -> Constraint:  # type: ignore[override]
        return Constraint(self - other, is_equality=True)

    def __ge__(self, other: Expression | float) -> Constraint:
        return Constraint(self - other, is_equality=False)


class Variable(Expression):
    def __init__(self, name: str = "") -> None:
        super().__init__({id(self): (self, 1.0)})
        self.solution = 0.0

    def value(self) -> float:
        return self.solution


@dataclass
class Constraint:
    """`expression == 0`, or `expression >= 0`."""

    expression: Expression
    is_equality: bool

    def __or__(self, strength: str) -> Constraint:
        return self  # the equalities never conflict, so their strengths have no effect


class Solver:
    def __init__(self) -> None:
        self.equations: list[Expression] = []
        self.suggestions: dict[int, tuple[Variable, float]] = {}

    def addConstraint(self, constraint: Constraint) -> None:
        if constraint.is_equality:
            self.equations.append(constraint.expression)

    def addEditVariable(self, variable: Variable, strength: str) -> None:
        self.suggestValue(variable, 0.0)

    def suggestValue(self, variable: Variable, value: float) -> None:
        self.suggestions[id(variable)] = (variable, value)

    def updateVariables(self) -> None:
        for variable, value in self.suggestions.values():
            variable.solution = value
        unknowns = {
            key: variable
            for equation in self.equations
            for key, (variable, _) in equation.terms.items()
            if key not in self.suggestions
        }
        columns = {key: column for column, key in enumerate(unknowns)}
        matrix = np.zeros((len(self.equations), len(unknowns)))
        constants = np.array([equation.constant for equation in self.equations], dtype=float)
        for row, equation in enumerate(self.equations):
            for key, (variable, coefficient) in equation.terms.items():
                if key in columns:
                    matrix[row, columns[key]] = coefficient
                else:
                    constants[row] += coefficient * variable.solution
        solution = np.linalg.solve(matrix, -constants)
        for variable, value in zip(unknowns.values(), solution.tolist(), strict=True):
            variable.solution = value
