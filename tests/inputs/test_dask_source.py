"""Fitting Dask data on real worker processes."""

import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from exact_reference import count_correct_digits, get_coefficients
from samples import SUMMARY_SOLVERS, make_regression

import linreg

X, y = make_regression(3_000, 4)
WEIGHTS = (np.arange(3_000) >= 500) * np.arange(3_000.0)


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        yield c


def assert_matches_in_memory_fit(model, *data, min_digits=13):
    assert (
        count_correct_digits(
            get_coefficients(model), get_coefficients(linreg.get_solver().fit(*data))
        )
        >= min_digits
    )


@pytest.mark.parametrize("name", SUMMARY_SOLVERS)
def test_dask_fit_unaligned_and_empty_blocks_matches_in_memory(name):
    blocks = da.from_array(X, chunks=((400, 0, 1, 1_599, 1_000), 3))
    weights = da.from_array(WEIGHTS, chunks=((0, 3_000),))
    model = linreg.get_solver(name).fit(blocks, da.from_array(y, chunks=700), weights)
    assert_matches_in_memory_fit(
        model, X, y, WEIGHTS, min_digits=12 if name in ("qr", "normal_equation") else 8
    )
    assert vars(model.metrics(blocks, y)) == pytest.approx(vars(model.metrics(X, y)))
    assert model.predict(blocks).compute() == pytest.approx(model.predict(X))


def test_dask_fit_unknown_block_sizes_matches_in_memory():
    blocks, target = da.from_array(X, chunks=(150, 4)), da.from_array(y, chunks=150)
    mask = target > 8
    assert_matches_in_memory_fit(
        linreg.get_solver().fit(blocks[mask], target[mask]), X[y > 8], y[y > 8]
    )


def test_dask_fit_shuffled_frame_preserves_names_and_alignment():
    table = pd.DataFrame(X, columns=list("abcd")).assign(y=y, key=np.arange(3_000) % 7)
    frame = dd.from_pandas(table, npartitions=6)
    frame, table = frame[frame.a > 0].shuffle("key"), table[table.a > 0]
    model = linreg.get_solver().fit(frame[list("abcd")], frame.y)
    assert model.feature_names_in_.tolist() == list("abcd")
    assert_matches_in_memory_fit(model, table[list("abcd")], table.y)
    assert model.predict(frame[list("abcd")]).compute().sum() == pytest.approx(table.y.sum())


def test_dask_fit_ill_conditioned_data_matches_refinement_and_hc3():
    X, y = make_regression(3_000, 4, condition=1e9)
    blocks = da.from_array(X, chunks=(1_000, 4))
    model = linreg.get_solver().fit(blocks, y)
    assert_matches_in_memory_fit(model, X, y)
    expected = model.inference(X, y, errors="hc3").standard_errors
    assert model.inference(blocks, y, errors="hc3").standard_errors == pytest.approx(expected)


def test_dask_fit_persisted_blocks_stay_on_worker():
    client_pid = os.getpid()

    def make_unpicklable(block):
        class UnpicklableArray(np.ndarray):
            def __reduce_ex__(self, protocol):
                raise AssertionError("a block of X was sent away from its worker")

        assert os.getpid() != client_pid
        return block.view(UnpicklableArray)

    # One worker, so that the scheduler has no reason of its own to move a block.
    blocks = da.from_array(X, chunks=(500, 4)).map_blocks(make_unpicklable, meta=X[:0])
    client = Client.current()
    blocks = client.persist(blocks, workers=list(client.nthreads())[:1])
    assert_matches_in_memory_fit(linreg.get_solver().fit(blocks, y), X, y)


def test_dask_fit_invalid_input_reports_global_row():
    invalid_X = X.copy()
    invalid_X[2_345, 1] = np.nan
    with pytest.raises(linreg.InputError, match="row 2345, column 1"):
        linreg.get_solver().fit(da.from_array(invalid_X, chunks=(1_000, 4)), y)
    with pytest.raises(linreg.InputError, match="X has 3000 rows but y has 2999"):
        linreg.get_solver().fit(da.from_array(X), y[1:])
    masked = np.ma.masked_equal(y, y[5])
    for target in (masked, da.from_array(masked, chunks=700)):
        with pytest.raises(linreg.InputError, match="masked"):
            linreg.get_solver().fit(da.from_array(X, chunks=(1_000, 4)), target)
    with pytest.raises(linreg.InputError, match=r"y\.compute\(\)"):
        linreg.get_solver().fit(X, da.from_array(y))
    with pytest.raises(linreg.NeedsRowsError, match="qr, normal_equation, batch_gd"):
        linreg.get_solver("minibatch_gd").fit(da.from_array(X), y)


def test_dask_fit_worker_failure_recovers(tmp_path):
    marker = tmp_path / "died"

    def exit_worker_once(block, block_id=None):
        if block_id == (7, 0) and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    blocks = da.from_array(X, chunks=(200, 4)).map_blocks(exit_worker_once, meta=X[:0])
    assert_matches_in_memory_fit(linreg.get_solver().fit(blocks, y), X, y)
    assert marker.exists()


@pytest.mark.parametrize("step", ["merge", "shuffle", "sort_values", "set_index"])
def test_dask_fit_separately_shuffled_columns_raises_input_error(step):
    table = pd.DataFrame({"x": X[:, 0], "y": 1 + 2 * X[:, 0], "key": np.arange(3_000) % 50})
    keys = dd.from_pandas(pd.DataFrame({"key": range(50)}), npartitions=4)
    with dask.config.set({"dataframe.shuffle.method": "disk", "scheduler": "threads"}):
        frame = dd.from_pandas(table, npartitions=6)
        frame = frame.merge(keys) if step == "merge" else getattr(frame, step)("key")
        for features in (frame[["x"]], frame[["x"]].to_dask_array(lengths=True)):
            with pytest.raises(linreg.InputError, match="columns of one frame"):
                linreg.get_solver().fit(features, frame.y.to_dask_array(lengths=True))
        persisted = frame.persist()
        for data in [(frame[["x"]], frame.y), (persisted[["x"]].values, persisted.y.values)]:
            assert get_coefficients(linreg.get_solver().fit(*data)) == pytest.approx([1, 2])


def test_dask_diagnostics_many_blocks_preserves_row_order():
    model = linreg.get_solver().fit(X, y, WEIGHTS)
    actual = model.diagnostics(da.from_array(X, chunks=(130, 4)), y, WEIGHTS)
    pd.testing.assert_frame_equal(actual.to_frame(), model.diagnostics(X, y, WEIGHTS).to_frame())


@pytest.mark.parametrize("partition_count", [1, 2])
def test_fit_dask_frame_sorted_apart_from_target_raises_input_error(partition_count):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=40)}, index=rng.permutation(40))
    y = 2 * table.x
    sorted_X = dd.from_pandas(table, partition_count)  # sorts by the index
    for target in (y, dd.from_pandas(y, 3, sort=False)):
        with pytest.raises(linreg.InputError, match="row labels"):
            linreg.get_solver().fit(sorted_X, target)
        X = dd.from_pandas(table, partition_count, sort=False)
        assert linreg.get_solver().fit(X, target).coef_ == pytest.approx([2])
    with pytest.raises(linreg.InputError, match="X and sample_weight have"):
        linreg.get_solver().fit(sorted_X, y.sort_index(), y.abs())
