import dask.array as da
import pytest
from samples import make_regression

import linreg


def test_lazy_prediction_after_refit_uses_original_model():
    X, y = make_regression()
    model = linreg.get_solver().fit(X, y)
    lazy, expected = model.predict(da.from_array(X, chunks=(20, 3))), model.predict(X)
    model.fit(X, -y)
    assert lazy.compute() == pytest.approx(expected)


def test_lazy_prediction_invalid_value_reports_block_relative_row():
    X, y = make_regression()
    model = linreg.get_solver().fit(X, y)
    X[23, 0] = float("nan")
    with pytest.raises(linreg.InputError, match=r"row 3,.*start of their Dask block"):
        model.predict(da.from_array(X, chunks=(20, 3))).compute()
