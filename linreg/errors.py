"""Exceptions, warnings and message helpers. Every message names the cause and the next step."""

import re
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


class LinregError(Exception):
    """The base class of linreg's exceptions."""


class InputError(LinregError, ValueError):
    """The input data is invalid."""


class InputTypeError(InputError, TypeError):
    """The input data has an unsupported type, such as text where numbers are required."""


class NoRowsError(InputError):
    """The data has no row with a positive weight."""


class ParameterError(LinregError, ValueError):
    """A parameter has an unknown name or an invalid value."""


class NotFittedError(LinregError, ValueError, AttributeError):
    """The model was used before `fit`."""


class NeedsRowsError(LinregError, ValueError, AttributeError):
    """The solver requires rows in memory, but received a summary, batches or Dask data."""


class RegistryError(LinregError, ValueError):
    """A solver's name is unknown or registered twice, or its plugin fails to load."""


class SolverError(LinregError):
    """A solver returned an invalid θ, or one too inaccurate for iterative refinement."""


class IllConditionedError(LinregError, ArithmeticError):
    """Rounding error left the solution with fewer than about four correct digits."""


class DivergenceError(LinregError, ArithmeticError):
    """An iterative solver diverged.

    Attributes:
        history: The `History` of the iterations so far, for plotting.
        safe_rate: The learning rate below which batch descent converges on this data.
    """

    def __init__(self, message: str, history: Any = None, safe_rate: float = float("nan")) -> None:
        super().__init__(message)
        self.history = history
        self.safe_rate = safe_rate


class NotConvergedError(LinregError, ValueError):
    """Inference was requested for coefficients that are not the least-squares solution."""


class SolverCheckError(LinregError, AssertionError):
    """`check_solver` found a defect in a solver."""


class ModelFileError(LinregError, ValueError):
    """A saved model is corrupt, or was written by a newer version of linreg."""


class DataUnavailableError(LinregError):
    """A data set is not available locally."""


class LinregWarning(UserWarning):
    """The base class of linreg's warnings."""


class DependentColumnWarning(LinregWarning):
    """A column is collinear with earlier ones, so its coefficient is 0."""


class ConvergenceWarning(LinregWarning):
    """A solver stopped before reaching the optimum, for example at `max_iter`."""


class PrecisionWarning(LinregWarning):
    """A fit from a summary alone may not meet the accuracy tolerance."""


class UndefinedMetricWarning(LinregWarning):
    """A statistic is undefined for this data, so it is NaN."""


_captures = ContextVar[tuple[tuple[type[Warning], list[str]], ...]]("captures", default=())


@contextmanager
def capture_warnings(category: type[Warning]) -> Iterator[list[str]]:
    """Collect the messages of linreg's warnings of `category` instead of emitting them.

    Unlike `warnings.catch_warnings`, which is process-wide, this affects only the current thread.
    """
    messages: list[str] = []
    token = _captures.set(((category, messages), *_captures.get()))
    try:
        yield messages
    finally:
        _captures.reset(token)


def emit_warning(message: str, category: type[Warning]) -> None:
    """Emit a warning that is attributed to the first stack frame outside linreg and NumPy."""
    for captured_category, messages in _captures.get():
        if issubclass(category, captured_category):
            messages.append(message)
            return
    frame, stack_level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("linreg.", "numpy.")):
        frame, stack_level = frame.f_back, stack_level + 1
    warnings.warn(message, category, stacklevel=stack_level)


def format_suggestion(word: str, options: Iterable[str]) -> str:
    """Return " Did you mean …?" with the option that `word` misspells or abbreviates, or ""."""
    from difflib import get_close_matches

    word = str(word).lower()
    candidates = {
        option.lower(): option for option in options if _is_misspelling(word, option.lower())
    }
    matches = get_close_matches(word, candidates, n=1, cutoff=0)
    return f" Did you mean {candidates[matches[0]]!r}?" if matches else ""


def _is_misspelling(word: str, option: str) -> bool:
    """Return whether `word` is the first words of `option`, or differs by about one typo.

    Other digits (hc1 and hc3) or another initial (sepal and petal) denote a different thing.
    """
    from difflib import SequenceMatcher

    if option.startswith((f"{word}_", f"{word} ")):
        return True
    word, option = word.strip(), option.strip()
    if word[:1] != option[:1] or re.findall(r"\d+", word) != re.findall(r"\d+", option):
        return False
    similarity = SequenceMatcher(None, word, option).ratio()
    unmatched_count = round((1 - similarity) * (len(word) + len(option)))
    return unmatched_count <= min(3, 1 + len(word) // 4)


def format_choices(word: str, options: Collection[str]) -> str:
    """Return `format_suggestion` for `word`, or a list of `options` if none is close."""
    return format_suggestion(word, options) or f" It has {format_list(map(repr, options))}."


def format_list(names: Iterable[str], max_items: int = 8) -> str:
    """Join `names` with commas, truncating after `max_items`."""
    names = list(names)
    suffix = f" and {len(names) - max_items:,} more" if len(names) > max_items else ""
    return ", ".join(names[:max_items]) + suffix
