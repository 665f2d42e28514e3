"""Mutation testing of an exercise's check: it must reject mutants of the worked solution."""

import inspect
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from typing import Any

from tooling.browser.checking import AnswerFormatError, Namespace, run_check

MAX_CONSTANT_MUTANTS = 8  # per function; an arbitrary bound on the build time


def find_check_defects(check: str, solution: Namespace, page_namespace: Namespace) -> Iterator[str]:
    """Yield a message for each kind of mutant of `solution` that `check` handles incorrectly."""

    def get_check_error(answer: Namespace) -> Exception | None:
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            try:
                run_check(check, answer, page_namespace)
            except Exception as error:
                return error
        return None

    if not isinstance(get_check_error({}), AnswerFormatError):
        yield "It does not use the answer."

    for name, function in solution.items():
        if not inspect.isfunction(function) or inspect.isgeneratorfunction(function):
            continue
        results: list[Any] = []
        get_check_error(solution | {name: record_results(function, results)})
        mutants = [make_constant_function(result) for result in results[:MAX_CONSTANT_MUTANTS]]
        if any(get_check_error(solution | {name: mutant}) is None for mutant in mutants):
            yield f"It passes a `{name}` that returns a constant. Try several inputs."
        if not results:
            continue
        wrong_type, wrong_shape = object(), [results[:1]] * 7
        for malformed_result in [wrong_type, wrong_shape]:
            if not isinstance(
                get_check_error(solution | {name: make_constant_function(malformed_result)}),
                AnswerFormatError,
            ):
                yield f"Give the first result of `{name}` to `expect` or `expect_like`."
                break


def record_results(function: Callable[..., Any], results: list[Any]) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        results.append(function(*args, **kwargs))
        return results[-1]

    return wrapper


def make_constant_function(result: Any) -> Callable[..., Any]:
    return lambda *_, **__: result
