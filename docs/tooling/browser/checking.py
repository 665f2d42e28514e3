"""Run an exercise's check in its own namespace, with hints for a wrong type or shape."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from numbers import Number
from typing import Any

import numpy as np

import linreg

from .diagnosis import find_placeholder_line, remove_rounding

Namespace = dict[str, Any]

ROUNDING_HINT = (
    "Your method is right, but rounding changes the result. Remove the rounding from the "
    "calculation, and round only what you print."
)


class AnswerFormatError(AssertionError):
    """The answer is missing, or of the wrong type or shape, so its values cannot be compared."""


class UndefinedNameError(AnswerFormatError):
    """The answer does not define a name that the check uses."""


def expect(
    actual: Any,
    expected: Any,
    hint: str,
    mistakes: Iterable[tuple[Any, str]] = (),
    tolerance: float = 1e-6,
) -> None:
    """Raise AssertionError(hint) unless `actual` equals `expected` to the relative `tolerance`.

    `mistakes` holds (incorrect value, hint) pairs. The first that matches replaces `hint`.
    """
    expect_like(actual, expected)
    if not are_close(actual, expected, tolerance):
        hints = [text for mistake, text in mistakes if are_close(actual, mistake, tolerance)]
        raise AssertionError(
            hints[0] if hints else describe_mismatch(actual, expected, tolerance) + hint
        )


def describe_mismatch(actual: Any, expected: Any, tolerance: float) -> str:
    """Return a sentence that says which values of a tuple are correct, or "" if none is."""
    if not isinstance(expected, tuple):
        return ""
    matches = [are_close(*pair, tolerance) for pair in zip(actual, expected, strict=True)]
    if not any(matches):
        return ""
    correct_position, incorrect_position = matches.index(True) + 1, matches.index(False) + 1
    return (
        f"Value {correct_position} of the result is right, but value {incorrect_position} is not. "
    )


def expect_like(actual: Any, example: Any, subject: str = "The result") -> Any:
    """Return `actual`, or raise AnswerFormatError if its type or shape differs from `example`'s."""
    if actual is ...:
        raise AnswerFormatError(f"{subject} is still `...`. Replace the dots with your own code.")
    if isinstance(example, tuple) and is_sequence(actual) and len(actual) == len(example):
        for position, (item, example_item) in enumerate(zip(actual, example, strict=True), start=1):
            expect_like(item, example_item, f"Value {position} of the result")
    elif isinstance(example, tuple):
        raise AnswerFormatError(
            f"{subject} should be {len(example)} values, but it is {describe_type(actual)}."
        )
    elif describe_type(actual) != describe_type(example):
        raise AnswerFormatError(
            f"{subject} should be {describe_type(example)}, but it is {describe_type(actual)}."
        )
    return actual


def describe_type(value: Any) -> str:
    """Describe the type and shape of `value`. A list of numbers counts as an array."""
    if value is None:
        return "None"
    if isinstance(value, str):
        return "text"
    if is_numeric(value):
        shape = np.shape(value)
        return f"an array of shape {shape}" if shape else "a single number"
    if is_sequence(value):
        return f"a list of {len(value)} items"
    return f"of type {type(value).__name__}"


def is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def is_numeric(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(is_numeric, value)) and len({np.shape(item) for item in value}) <= 1
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biufc"
    return isinstance(value, Number)


def are_close(actual: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(expected, tuple):
        pairs = zip(actual, expected, strict=True)
        return all(are_close(left, right, tolerance) for left, right in pairs)
    if describe_type(actual) != describe_type(expected):
        return False
    if is_numeric(expected):
        actual, expected = np.asarray(actual, complex), np.asarray(expected, complex)
        return np.allclose(actual, expected, rtol=tolerance, atol=tolerance / 1000)
    return list(actual) == list(expected) if is_sequence(expected) else bool(actual == expected)


def run_check(check: str, answer: Namespace, page_namespace: Namespace, source: str = "") -> None:
    """Raise an exception with a hint unless the names in `answer` pass `check`.

    A fault found in the answer's `source` takes precedence over the check's own hint.
    """
    try:
        execute_check(check, answer, page_namespace)
    except UndefinedNameError:
        raise  # `source` may not even parse
    except Exception:
        if line := find_placeholder_line(source):
            raise AnswerFormatError(
                f"Line {line} still has `...`. Replace the dots with your own code."
            ) from None
        if passes_without_rounding(check, source, answer, page_namespace):
            raise AssertionError(ROUNDING_HINT) from None
        raise


def passes_without_rounding(
    check: str, source: str, answer: Namespace, page_namespace: Namespace
) -> bool:
    unrounded_source = remove_rounding(source)
    if unrounded_source is None:
        return False
    namespace = dict(page_namespace)
    with suppress(Exception):  # as in grading, keep what was defined before the exception
        exec(unrounded_source, namespace)
    try:
        execute_check(check, {name: namespace[name] for name in answer}, namespace)
    except Exception:
        return False
    return True


def execute_check(check: str, answer: Namespace, page_namespace: Namespace) -> None:
    """Execute `check` on the names in `answer`, with the data in `page_namespace` hidden."""
    namespace = {name: wrap_answer_function(name, value) for name, value in answer.items()}
    namespace |= {"np": np, "linreg": linreg, "expect": expect, "expect_like": expect_like}
    with hide_page_data(page_namespace, answer) as hidden:
        try:
            exec(compile(check, "<check>", "exec"), namespace)
        except linreg.SolverCheckError as error:
            raise AssertionError(str(error)) from None
        except NameError as error:
            if inspect.trace(0)[-1].filename == "<check>":
                raise UndefinedNameError(f"Your answer must define `{error.name}`.") from None
            if error.name in hidden:
                raise AssertionError(
                    f"Your answer relies on the lesson's `{error.name}`, but the check brings "
                    "its own data. Use only what is passed in."
                ) from None
            raise


def wrap_answer_function(name: str, value: Any) -> Any:
    """If `value` is a function, wrap it to copy its arguments and to reject a None or `...`."""
    if not inspect.isfunction(value):
        return value
    function: Callable[..., Any] = value

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            inspect.signature(function).bind(*args, **kwargs)
        except TypeError:
            raise AnswerFormatError(
                f"Keep the parameters that `{name}` had at the start."
            ) from None
        result = function(*copy.deepcopy(args), **copy.deepcopy(kwargs))
        if result is None:
            raise AnswerFormatError(
                f"`{name}` returns nothing. End it with `return` and the result."
            )
        if result is ...:
            raise AnswerFormatError(
                f"`{name}` still returns `...`. Replace the dots with your own code."
            )
        return result

    return wrapper


@contextmanager
def hide_page_data(page_namespace: Namespace, answer: Namespace) -> Iterator[Namespace]:
    """Temporarily remove and yield the variables of `page_namespace` that `answer` lacks.

    Modules, callables and names with a leading underscore stay.
    """
    hidden = {}
    for name, value in list(page_namespace.items()):
        is_data = not callable(value) and not inspect.ismodule(value)
        if is_data and name not in answer and not name.startswith("_"):
            hidden[name] = page_namespace.pop(name)
    try:
        yield hidden
    finally:
        page_namespace.update(hidden)
