"""A progress bar for long computations, shown on a terminal only."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

Advance = Callable[[float], None]  # reports that this fraction of the work has just been done

_DELAY_SECONDS = 1.0
_STEP_COUNT = 1000


@contextmanager
def show_progress(label: str) -> Iterator[Advance]:
    """Yield a callback that advances a bar on stderr, which appears after `_DELAY_SECONDS`."""
    start, completed, bar = time.monotonic(), 0.0, None

    def advance(fraction: float) -> None:
        nonlocal completed, bar
        completed = min(completed + fraction, 1.0)
        is_long = time.monotonic() - start >= _DELAY_SECONDS
        if bar is None and is_long and sys.stderr and sys.stderr.isatty():
            from click import progressbar  # the browser has neither click nor a terminal

            bar = stack.enter_context(progressbar(length=_STEP_COUNT, label=label, file=sys.stderr))
        if bar is not None:
            bar.update(round(completed * _STEP_COUNT) - bar.pos)

    with ExitStack() as stack:
        yield advance
        if bar is not None:
            advance(1.0)
