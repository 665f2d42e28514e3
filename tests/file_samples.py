"""Small files for the tests of `fit_file` and `predict_file`."""

import numpy as np


def make_csv(header, *columns, delimiter=","):
    """Return CSV text from a header line and its columns."""
    rows = (delimiter.join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([header, *rows]) + "\n"


def assert_fit(result, intercept, coefficients, rows=None):
    """Check the intercept, the coefficients by name and in order, and the number of rows."""
    actual = result.to_dict()
    assert list(actual["coefficients"]) == list(coefficients)
    np.testing.assert_allclose(
        [actual["intercept"], *actual["coefficients"].values()],
        [intercept, *coefficients.values()],
        rtol=1e-9,
        atol=1e-9,
    )
    assert rows is None or result.rows_used == rows
