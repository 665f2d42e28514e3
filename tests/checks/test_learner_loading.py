"""Files that are not a clean module are checked, or get a line number and advice."""

import json

import pytest
from learner_samples import STYLES, check_code

from linreg.checks import check_source


def make_notebook(*sources):
    return json.dumps({"cells": [{"cell_type": "code", "source": [text]} for text in sources]})


@pytest.mark.parametrize(
    "script",
    [
        "import pandas as pd\ndata = pd.read_csv('missing.csv')",
        "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()",
        "from google.colab import drive\ndrive.mount('drive')",
        "x = float(input())",
        "while True:\n    pass",
        "raise SystemExit",
    ],
)
def test_check_source_top_level_code_does_not_affect_result(script):
    assert check_source(f"{script}\n{STYLES['lecture']}").passed


@pytest.mark.parametrize(
    ("code", "expected_parts"),
    [
        ("x = 1\ndef fit(X, y)\n    pass", ["SyntaxError", "line 2", "Fix that line"]),
        ("def fit(X, y):\n    print 'done'", ["line 2", "Python 2"]),
        ("def mse(y, y_pred):\n    return np.mean((y - y_pred) ** 2)", ["'np'", "line 2"]),
        (
            "import absent_package\ndef mse(y, y_pred):\n    return absent_package.f(y - y_pred)",
            ["absent_package", "line 1", "Install the package"],
        ),
        ("w = 0\nfor i in range(9):\n    w -= 0.1 * (w - 1)", ["line 2", "into a function"]),
        ("x = [1, 2]\nprint(sum(x))", ["into a function"]),
        ("def fit(X, y):\n    while True:\n        pass", ["did not end", "Check its condition"]),
    ],
)
def test_check_source_unusable_code_gets_advice(code, expected_parts):
    report = check_source(code)
    messages = " ".join(fault["message"] for fault in report.faults)
    assert not report.passed
    assert [part for part in expected_parts if part not in messages] == []


def test_check_source_notebook_with_magics_and_shadowing_import_checks_own_class():
    cells = ["%matplotlib inline\n!pip install numpy\nimport numpy as np", STYLES["estimator"]]
    cells.append("from sklearn.linear_model import LinearRegression")
    notebook = make_notebook(*cells)
    assert check_source(notebook, "work.ipynb").passed
    assert not check_source(notebook.replace("-=", "+="), "work.ipynb").passed


def test_check_source_notebook_syntax_error_names_cell():
    report = check_source(make_notebook("x = 1", "def fit(X, y)\n    pass"), "work.ipynb")
    assert "cell 2, line 1" in report.faults[0]["message"]


def test_check_source_invalid_notebook_gets_advice():
    assert "not a Jupyter notebook" in check_source("x = 1", "work.ipynb").faults[0]["message"]


def test_check_source_progress_bar_prints_nothing(capfd):
    code = STYLES["housing"].replace("range(iterations)", "tqdm(range(iterations))")
    assert check_code(f"from tqdm import tqdm\n{code}").passed
    assert capfd.readouterr() == ("", "")
