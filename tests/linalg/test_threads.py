"""Large fits use threads, and leave no thread, lock or global setting behind."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import dask.array as da
import numpy as np
import pytest
from samples import make_regression
from threadpoolctl import threadpool_info, threadpool_limits

import linreg
from linreg.inputs.row_block import RowBlock
from linreg.linalg import threads

X, y = make_regression(20_000, 60)
SETUP = """
import atexit, os, threading, time
import numpy as np, linreg
X = np.random.default_rng(0).normal(size=(100_000, 8))
def fit():
    return linreg.get_solver().fit(X, X.sum(axis=1) + X[::-1, 0]).coef_.round()[1]
"""


def run_script(script):
    result = subprocess.run(
        [sys.executable, "-c", SETUP + script], capture_output=True, timeout=120
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.decode().split()


def test_fit_concurrent_calls_agree_and_preserve_blas_limits():
    def fit(_):
        return linreg.get_solver().fit(X, y).predict(X), threadpool_info()

    with threadpool_limits(1):
        expected = fit(0)[0]
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        for predictions, during in pool.map(fit, range(12)):
            assert np.allclose(predictions, expected, rtol=0, atol=1e-11)
            assert during == before
        linreg.get_solver().fit(da.from_array(np.tile(X, (3, 1)), (20_000, 60)), np.tile(y, 3))
        assert threadpool_info() == before


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_map_partitions_on_exception_joins_all_threads(monkeypatch, error):
    def mapper(partition):
        if (partition.first_row == 0) == (error is KeyboardInterrupt):
            raise error

    monkeypatch.setattr(threads, "_get_thread_limit", lambda: 2)
    with pytest.raises(error):
        threads.map_partitions(mapper, RowBlock.from_data(X, y))
    assert not any(thread.name.startswith("linreg") for thread in threading.enumerate())


def test_fit_during_interpreter_shutdown_succeeds():
    script = """
def fit_after_main_thread():
    threading.main_thread().join()
    print(fit())
threading.Thread(target=fit_after_main_thread).start()
atexit.register(lambda: print(fit()))
"""
    assert run_script(script) == ["1.0", "1.0"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
def test_fit_forked_during_threaded_fit_succeeds():
    script = """
fit()
done = threading.Event()
threading.Thread(target=lambda: [fit() for _ in iter(done.is_set, True)]).start()
for _ in range(10):
    if (child := os.fork()) == 0:
        os._exit(int(fit()))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
done.set()
"""
    assert run_script(script) == ["1"] * 10


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
def test_fit_while_other_thread_is_blocked_succeeds_in_child_and_parent():
    script = """
import signal
entered, forked, inv = threading.Event(), threading.Event(), np.linalg.inv
def blocking_inv(matrix):
    if threading.current_thread().name == "other":
        entered.set()
        forked.wait()
    return inv(matrix)
np.linalg.inv = blocking_inv
def fit_small():
    return linreg.get_solver().fit([1, 2, 3], [2, 4, 6]).coef_[0]
threading.Thread(target=fit_small, name="other").start()
entered.wait()
if (child := os.fork()) == 0:
    signal.alarm(20)
    os._exit(int(fit_small()))
signal.alarm(20)
print(int(fit_small()))
forked.set()
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert run_script(script) == ["2", "2"]


def test_thread_count_follows_blas_limit_or_core_count(monkeypatch):
    rows = RowBlock.from_data(X, y)
    with threadpool_limits(1):
        assert threads.map_partitions(len, rows) == [20_000]
    monkeypatch.setattr(threads, "_find_blas_libraries", list)  # as with Apple's Accelerate
    monkeypatch.setattr(threads.os, "cpu_count", lambda: 4)
    with patch.dict("os.environ", clear=True):
        assert threads.map_partitions(len, rows) == [5_000] * 4


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"OMP_NUM_THREADS": "1"}, 1),
        ({"OMP_NUM_THREADS": " 2,1"}, 2),
        ({"OMP_NUM_THREADS": "64"}, 3),
        ({"OMP_NUM_THREADS": "2", "VECLIB_MAXIMUM_THREADS": "1"}, 1),
        ({"OPENBLAS_NUM_THREADS": "1"}, 1),
        ({"MKL_NUM_THREADS": "1"}, 1),
        *[({"OMP_NUM_THREADS": invalid}, 3) for invalid in ("", "0", "-1", "all")],
    ],
)
def test_thread_count_without_blas_follows_environment(monkeypatch, environment, expected):
    monkeypatch.setattr(threads, "_find_blas_libraries", list)
    monkeypatch.setattr(threads.os, "cpu_count", lambda: 3)
    with patch.dict("os.environ", environment, clear=True):
        assert len(threads.map_partitions(len, RowBlock.from_data(X, y))) == expected
