"""A threaded map over row partitions. No thread outlives a call, and no global setting changes."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from linreg.inputs.row_block import RowBlock

T = TypeVar("T")

_MIN_CELLS_PER_THREAD = 250_000  # below this, starting a thread costs more than it saves
_MIN_ROWS_PER_COLUMN = 4  # keeps each thread's Gram matrix small relative to its partition
_THREAD_LIMIT_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def map_partitions(mapper: Callable[[RowBlock], T], rows: RowBlock) -> list[T]:
    """Apply `mapper` to consecutive partitions of `rows`, one per thread, and list the results."""
    row_count, width = len(rows), rows.X.shape[1] + 1
    max_partitions = min(
        row_count * width // _MIN_CELLS_PER_THREAD, row_count // (_MIN_ROWS_PER_COLUMN * width)
    )
    thread_count = min(max_partitions, _get_thread_limit()) if max_partitions > 1 else 1
    if thread_count == 1:
        return [mapper(rows)]
    bounds = [row_count * index // thread_count for index in range(thread_count + 1)]
    partitions = [rows[start:stop] for start, stop in pairwise(bounds)]
    mapper = np.errstate(all="ignore")(mapper)  # a new thread does not inherit the error state
    with suppress(RuntimeError):  # executors are unavailable during interpreter shutdown
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(thread_count - 1, thread_name_prefix="linreg") as executor:
            later_results = executor.map(mapper, partitions[1:])
            return [mapper(partitions[0]), *later_results]
    return [mapper(partition) for partition in partitions]


def _get_thread_limit() -> int:
    """Return the BLAS thread limit, or else the environment's, or else the core count."""
    if sys.platform in ("emscripten", "wasi"):  # the browser has no threads
        return 1
    if libraries := _find_blas_libraries():
        return int(min(library.num_threads for library in libraries))
    # threadpoolctl does not find Apple's Accelerate. OpenMP allows a list, outermost level first.
    values = [os.environ.get(name, "").split(",")[0].strip() for name in _THREAD_LIMIT_VARIABLES]
    limits = [int(value) for value in values if value.isdecimal() and int(value) > 0]
    return min([*limits, os.cpu_count() or 1])


@cache
def _find_blas_libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers
