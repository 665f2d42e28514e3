"""Date arithmetic, and the encoding choices on which no prediction may depend."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import linreg
from linreg.estimators.formula_fit import fit_design_matrix
from linreg.formula.design_matrix import DesignMatrixSource

STAYS = pd.DataFrame({"start": pd.date_range("2024-01-01", periods=4, freq="MS")})
STAYS["end"] = STAYS.start + pd.to_timedelta([10, 20, 30, 40], "D")
STAYS["cost"] = [1000, 2000, 3000, 4000]


def make_frame(rng, row_count=200):
    frame = pd.DataFrame(rng.uniform(1, 5, (row_count, 3)), columns=[*"xzy"])
    frame["g"], frame["h"] = rng.choice([*"abc"], row_count), rng.choice([*"pq"], row_count)
    frame["start"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        rng.integers(900, size=row_count), "D"
    )
    frame["end"] = frame.start + pd.to_timedelta(rng.integers(30, 2000, row_count), "h")
    return frame


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("cost ~ 0 + I(end - start)", 100),
        ("cost ~ 0 + I(end / 7 - start / 7)", 700),
        ("cost ~ 0 + I((start + end) / 2 - start)", 200),
        ("cost ~ 0 + abs(start - end)", 100),
        ("log(cost / 100) ~ 0 + log(end - start)", 1),
        ("I(end - start) ~ 0 + cost", 0.01),
        ("cost ~ I(end > start + 25)", 2000),
        ("cost ~ I(start >= '2024-04-01')", 2000),
        ("I(start - '2023-12-31') ~ 0 + I(start + 1)", 1),
    ],
)
def test_fit_date_arithmetic_gives_expected_slope(formula, expected, tmp_path):
    STAYS.to_csv(tmp_path / "stays.csv", index=False)
    for data in (STAYS, tmp_path / "stays.csv"):
        assert linreg.fit(formula, data).coef_ == pytest.approx([expected])


def test_fit_shared_origin_shifts_column_range():
    end = linreg.fit("cost ~ I(end - start)", STAYS).encoding_.columns["end"]
    assert (end.origin, end.minimum, end.maximum) == ("2024-01-01", 10, 131)


@pytest.mark.parametrize(
    "formula",
    [
        "cost ~ I(start > 2023)",
        "cost ~ I(2024 - start)",
        "cost ~ I(start > '1/2/2024')",
        "cost ~ ns(start, knots=2024)",
        "cost ~ cut(start, c(2020, 2025))",
        "I(start + cost) ~ end",
    ],
)
def test_fit_number_used_as_date_raises_input_error(formula):
    with pytest.raises(linreg.InputError, match=r"(a|unambiguous) date"):
        linreg.fit(formula, STAYS)


@pytest.mark.parametrize("seed", range(10))
def test_predict_other_date_origin_is_unchanged(seed):
    rng = np.random.default_rng(seed)
    frame = make_frame(rng)
    terms = [
        "start * g",
        "poly(end, 2)",
        "log(end - start)",
        "x:I(end - start)",
        "I(end > start + 40)",
    ]
    terms += ["ns(start - '2019-05-05', 1):z", "sin(end / 58) + cos(end / 58)", "cut(end, 3)"]
    formula = "y ~ " + " + ".join(rng.choice(terms, 3, replace=False))
    design = DesignMatrixSource.from_formula(formula, frame)
    expected = linreg.fit(formula, frame).predict(frame)
    origin = str(np.datetime64("2019-01-01") + rng.integers(2000))
    columns = {
        name: replace(column, origin=column.origin and origin)
        for name, column in design.spec.columns.items()
    }
    if "cut" not in formula:  # whose breaks are in days since the origin
        moved = replace(design, spec=replace(design.spec, columns=columns))
        assert fit_design_matrix(moved, linreg.get_solver()).predict(frame) == pytest.approx(
            expected
        )
    shift = pd.Timedelta(days=int(rng.integers(-9000, 9000)))
    shifted = frame.assign(start=frame.start + shift, end=frame.end + shift)
    formula = formula.replace("2019-05-05", str((pd.Timestamp("2019-05-05") + shift).date()))
    assert linreg.fit(formula, shifted).predict(shifted) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(15))
def test_predict_other_spelling_or_baseline_is_unchanged(seed):
    rng = np.random.default_rng(seed)
    frame, variables = make_frame(rng), ["g", "h", "x", "ns(z, 2)", "I(x > 3)"]
    terms = [
        rng.choice([":", "*", "/"]).join(rng.choice(variables, 2, replace=False)) for _ in "12"
    ]
    formula = f"y ~ {rng.choice(['0', '1'])} + {' + '.join(terms)}"
    expected = linreg.fit(formula, frame).predict(frame)
    spellings = dict(zip("abcpq", rng.permutation(["Z", "é", "10", "9", "a b"]), strict=True))
    respelled = frame.assign(g=frame.g.map(spellings), h=frame.h.map(spellings))
    assert linreg.fit(formula, respelled).predict(respelled) == pytest.approx(expected)
    with_baseline = formula.replace("g", f"C(g, baseline='{rng.choice([*'bc'])}')")
    assert linreg.fit(with_baseline, frame).predict(frame) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.filterwarnings("ignore::linreg.DependentColumnWarning")
def test_fit_each_input_column_is_used_or_reported(seed):
    rng = np.random.default_rng(seed)
    frame = make_frame(rng).assign(flag=lambda rows: rows.z > 3, country="NO")
    name = rng.choice(["g", "h", "flag"])
    frame["x"] = frame.x.where(frame[name] == frame[name][0])
    model = linreg.fit("y ~ ." + rng.choice(["", " + x:h"]), frame)
    used = {part.split("=")[0] for x in model.feature_names_in_ for part in x.split(":")}
    assert set(model.encoding_.unused_columns) == set(frame) - used - {"y"} == {name, "country"}
    assert f"Left out column '{name}'" in str(model)


def test_split_rows_column_constant_in_training_rows_is_reported():
    table = {"y": [1, 2, 3, 5], "x": [1, 2, 4, 5], "g": [*"aaab"]}
    train, _ = DesignMatrixSource.from_formula("y ~ .", table).split_rows(np.arange(4) == 3)
    assert train.spec.notes == (
        "Left out column 'g': every row that was used has the same category.",
    )
