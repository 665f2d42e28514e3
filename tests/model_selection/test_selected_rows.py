"""Model selection on a table whose incomplete rows are excluded."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(80, 3)), np.arange(80) + 500, ["a", "b", "noise"])
TABLE["y"] = np.exp(TABLE.a + TABLE.b + 0.1 * RNG.normal(size=80))
TABLE["firm"] = np.arange(80) % 9
TABLE.loc[[503, 510], "noise"] = np.nan
FORMULA = "log(y) ~ a + b + noise"


@pytest.mark.parametrize("groups", ["firm", TABLE.firm.to_numpy()], ids=["name", "labels"])
def test_selected_model_dropped_incomplete_column_gives_clustered_errors(groups):
    selection = linreg.select_features(FORMULA, TABLE)
    assert selection.selected == ["a", "b"]
    actual = selection.model.inference(errors="cluster", groups=groups)
    reference = linreg.fit("log(y) ~ a + b", TABLE.dropna())
    expected = reference.inference(errors="cluster", groups="firm")
    assert_allclose(actual.standard_errors, expected.standard_errors)


def test_selected_model_diagnostics_keep_pandas_labels():
    labels = linreg.select_features(FORMULA, TABLE).model.diagnostics().labels
    assert labels.tolist() == TABLE.dropna().index.tolist()


def test_selected_model_dropped_incomplete_column_verifies_nesting_from_rows():
    smaller = linreg.fit("log(y) ~ I(a + b)", TABLE.dropna())
    actual = linreg.anova(smaller, linreg.select_features(FORMULA, TABLE).model)
    expected = linreg.anova(smaller, linreg.fit("log(y) ~ a + b", TABLE.dropna()))
    assert actual.f == pytest.approx(expected.f)


@pytest.mark.parametrize(
    ("compute_result", "scale"),
    [
        (linreg.cross_validate, "error in y"),
        (linreg.choose_penalty, "error in log(y)"),
        (linreg.compute_learning_curve, "curve for y"),
        (linreg.select_features, "are for log(y)"),
        (linreg.bootstrap_coefficients, "are for log(y)"),
        (lambda *arguments: linreg.anova(linreg.fit(*arguments)), "are for log(y)"),
    ],
)
def test_table_reports_excluded_rows_and_target_scale(compute_result, scale):
    text = str(compute_result(FORMULA, TABLE))
    assert text.count("Left out 2 rows: no value for 'noise'") == 1
    assert scale in text
