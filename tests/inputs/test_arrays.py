"""Input validation, and preservation of a model's state when it fails."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from exact_reference import get_coefficients
from samples import ALL_SOLVERS, make_regression

import linreg

X, y = make_regression(8, 2)
NAMES = ["u", "v"]


def replace_cell(value, dtype=float):
    modified = X.astype(dtype)
    modified[5, 1] = value
    return modified


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        lambda X: tuple(map(tuple, X)),
        list,
        np.ma.array,
        lambda X: X.astype(">f8"),
        lambda X: X.astype(np.longdouble),
        lambda X: [[Decimal(value) for value in row] for row in X],
        lambda X: pd.DataFrame(X, columns=NAMES),
        lambda X: pd.DataFrame(X, columns=NAMES).astype({"u": "Float64", "v": object}),
        lambda X: pl.DataFrame(X, schema=NAMES),
    ],
)
def test_fit_each_container_gives_same_model(convert):
    expected = linreg.get_solver().fit(X, y)
    model = linreg.get_solver().fit(convert(X), pl.Series(y))
    assert get_coefficients(model) == pytest.approx(get_coefficients(expected), rel=1e-14)
    assert model.predict(convert(X)) == pytest.approx(expected.predict(X))
    assert model.predict(convert(X)).dtype == float


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_feature_names_from_frame_are_stored_checked_and_reset(frame):
    data = frame({"n": [1, 2, 3, 5], "flag": [True, False, False, True], "x": [0.5, 2, 1, 3]})
    model = linreg.get_solver().fit(data, [1, 2, 4, 3])
    assert model.feature_names_in_.tolist() == ["n", "flag", "x"]
    with pytest.raises(linreg.InputError, match="missing: 'flag', 'x'; unexpected: 'z'"):
        model.metrics(frame({"n": [1], "z": [2]}), [1])
    assert not hasattr(model.fit(X, y), "feature_names_in_")


@pytest.mark.parametrize("name", ALL_SOLVERS)
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((replace_cell(np.nan), y), "NaN .* at row 5, column 1"),
        ((replace_cell(-np.inf), y), "infinity at row 5, column 1"),
        ((replace_cell(None, object), y), "NaN .* at row 5, column 1"),
        (
            (pd.DataFrame(replace_cell(np.nan), columns=NAMES, dtype="Float64"), y),
            "row 5, column 'v'",
        ),
        ((pl.DataFrame({"u": [1, None, 3]}), [1, 2, 3]), "NaN .* row 1, column 'u'"),
        ((replace_cell("12", object).tolist(), y), "text, '12', at row 5, column 1"),
        ((pd.DataFrame({"town": ["a", "b"]}), [1, 2]), "'town' .* text"),
        ((pl.DataFrame({"town": ["a", "b"]}), [1, 2]), "'town' .* text"),
        ((pd.DataFrame({"zip": pd.Categorical([1, 2])}), [1, 2]), "'zip' .* categories"),
        ((pd.DataFrame({"day": pd.date_range("2020", periods=2)}), [1, 2]), "'day' .* dates"),
        (([[1, 2], [3, 4], [5]], [1, 2, 3]), "ragged: row 2"),
        (([], []), "no rows"),
        ((X + 1j, y), "complex"),
        ((np.ma.masked_invalid(replace_cell(np.nan)), y), "masked at row 5, column 1"),
        ((scipy.sparse.csr_array(X), y), "sparse.*toarray"),
        ((pl.DataFrame(X).lazy(), y), "collect"),
        ((X[None], y), "3 dimensions"),
        ((None, y), "X is None"),
        ((X, X), "y has 2 columns"),
        ((X,), "requires y"),
        ((X, y, [1, 1, -1, 1, 1, 1, 1, 1]), "row 2.*negative"),
        ((X, y, np.zeros(8)), "every weight is zero"),
        ((X, y, [1, 2]), "sample_weight has 2"),
        ((replace_cell(np.nan), y, [0, 0, 1, 1, 1, 1, 1, 1]), "row 5"),
        ((np.broadcast_to(1.0, (10**6, 10**6)), y), "limit is 5,000"),
    ],
)
def test_fit_invalid_input_raises_and_preserves_state(name, arguments, message):
    model = linreg.get_solver(name).fit(X, y)
    before = dict(vars(model))
    with pytest.raises(linreg.InputError, match=message):
        model.fit(*arguments)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[key] is value for key, value in before.items())


@pytest.mark.parametrize("repeats", [1, 110_000])
def test_model_non_finite_value_reports_location(repeats):
    model = linreg.get_solver().fit(X, y)
    large_X = np.vstack([np.tile(X, (repeats, 1)), replace_cell(np.inf)])
    with pytest.raises(linreg.InputError, match=f"infinity at row {8 * repeats + 5}, column 1"):
        model.predict(large_X)
    with pytest.raises(linreg.InputError, match=f"infinity at row {8 * repeats + 5}, column 1"):
        model.fit(large_X, np.ones(len(large_X)))
    with pytest.raises(linreg.InputError, match=r"y holds NaN .* row 5"):
        model.metrics(X, replace_cell(np.nan)[:, 1])


@pytest.mark.parametrize("name", ALL_SOLVERS)
def test_fit_read_only_arrays_succeeds(name):
    arrays = [X.copy(), y.copy(), np.arange(1.0, 9)]
    for array in arrays:
        array.flags.writeable = False
    model = linreg.get_solver(name).fit(*arrays)
    assert model.metrics(*arrays) == model.metrics(X, y, range(1, 9))


def test_refit_interrupted_preserves_previous_model():
    class Interrupted(linreg.Solver):
        def solve(self, X, y):
            if X.shape[1] == 2:
                raise KeyboardInterrupt
            return np.linalg.lstsq(X, y)[0]

    model = Interrupted().fit(X, y)
    before = model.predict(X)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:, 0], y)
    assert np.array_equal(model.predict(X), before)


@pytest.mark.parametrize(
    "call",
    [lambda m: m.predict(X), lambda m: m.coef_, lambda m: m.history_, lambda m: m.inference()],
)
def test_model_before_fit_raises_not_fitted_error(call):
    with pytest.raises(linreg.NotFittedError, match=r"Call fit\(X, y\) first"):
        call(linreg.get_solver("batch_gd"))


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        *[("learning_rate", value) for value in (0, -1, np.nan, np.inf, "fast", None, True)],
        *[("max_iter", value) for value in (0, 2.5, "10")],
        ("tol", -1),
        ("batch_size", 0),
        ("schedule", "constnt"),
        ("random_state", -1),
        ("fit_intercept", "no"),
        ("standardize", None),
    ],
)
def test_fit_invalid_parameter_raises_parameter_error(parameter, value):
    with pytest.raises(linreg.ParameterError, match=f"{parameter} must be"):
        linreg.get_solver("minibatch_gd", **{parameter: value}).fit(X, y)


@pytest.mark.parametrize(
    "result", [None, [1, 2], np.ones((3, 1)), [1, np.nan, 1], "abc", [1j] * 3, [1, [2, 3]]]
)
def test_plugin_invalid_theta_error_names_plugin(result):
    class Direct(linreg.Solver):
        def solve(self, X, y):
            return result

    class Descent(linreg.IterativeSolver):
        learning_rate: float = 0.1

        def steps(self, X, y):
            yield from [np.zeros(3)] * 9
            yield result

    for plugin in (Direct, Descent):
        with pytest.raises(linreg.LinregError, match=f"{plugin.__name__}.*(shape|NaN)"):
            plugin().fit(X, y)


def test_pandas_input_permuted_index_raises_input_error():
    frame, target = pd.DataFrame(X, columns=["collect", "mask"]), pd.Series(y)
    for call in (linreg.get_solver().fit, linreg.train_test_split):
        with pytest.raises(linreg.InputError, match=r"different orders.*y\.loc\[X\.index\]"):
            call(frame.sort_values("mask"), target)
    reindexed_model = linreg.get_solver().fit(frame, target.set_axis(range(10, 18)))
    assert reindexed_model.coef_ == pytest.approx(linreg.get_solver().fit(X, y).coef_)


@pytest.mark.parametrize("convert", [pa.table, lambda frame: [row for _, row in frame.iterrows()]])
def test_predict_reordered_columns_raises_input_error(convert):
    frame = pd.DataFrame(X, columns=NAMES)
    model = linreg.get_solver().fit(convert(frame), y)
    with pytest.raises(linreg.InputError, match="order 'v', 'u'"):
        model.predict(convert(frame[["v", "u"]]))


def test_model_modified_coefficients_raises_parameter_error():
    model = linreg.get_solver().fit(X, y)
    model.coef_ *= 2
    with pytest.raises(linreg.ParameterError, match="modified after fit"):
        model.predict(X)
    model.fit(X, y).intercept_ = 0.0
    with pytest.raises(linreg.ParameterError, match="modified after fit"):
        model.inference()


def test_partial_fit_empty_batch_adds_no_rows():
    model = linreg.get_solver().partial_fit(X, y).partial_fit(X[:0], y[:0])
    assert model.partial_fit(X, y, np.zeros(8)).summary_.count == 8
