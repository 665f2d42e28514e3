"""The solver registry, solver parameters and model display."""

import subprocess
import sys
from importlib.metadata import EntryPoint
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from samples import ALL_SOLVERS

import linreg
from linreg.display import Table
from linreg.estimators import registry
from linreg_solvers.list_least_squares import fit_line


class Ridge(linreg.Solver):
    """Least squares with a penalty."""

    penalty: float = 1.0

    def solve(self, X, y):
        return np.linalg.solve(X.T @ X + self.penalty * np.eye(X.shape[1]), X.T @ y)


def test_available_solvers_includes_built_ins():
    assert set(ALL_SOLVERS) <= set(linreg.available_solvers())
    assert linreg.get_solver().name == "qr"


def test_fit_line_standalone_fits_and_validates_input():
    assert fit_line([1, 2, 3, 4, 5], [2, 3, 4, 2, 3]) == pytest.approx((0.1, 2.5))
    assert fit_line(np.array([100, 200, 250], "uint8"), [1, 2, 2.5]) == pytest.approx((0.01, 0))
    for x in ([0.1, 0.1, 0.1], [1, 2], [1, 2, float("nan")]):
        with pytest.raises(linreg.InputError):
            fit_line(x, [1, 2, 4])


def test_lookup_misspelled_name_suggests_close_match():
    with pytest.raises(linreg.RegistryError, match="Did you mean 'batch_gd'"):
        linreg.get_solver("batchgd")
    with pytest.raises(linreg.ParameterError, match="Did you mean 'learning_rate'"):
        linreg.get_solver("batch_gd", learningrate=0.1)
    with pytest.raises(linreg.ParameterError, match="Did you mean 'penalty'"):
        Ridge(penalti=2)
    with pytest.raises(linreg.ParameterError, match="Did you mean 'standardize'"):
        Ridge().set_params(standardise=False)


def test_register_adds_solver_and_rejects_invalid_arguments(monkeypatch):
    monkeypatch.setitem(registry.registered_solvers, "ridge", None)  # removed at teardown
    linreg.register("ridge", Ridge)
    assert repr(linreg.get_solver("ridge", penalty=2)) == "Ridge(penalty=2)"
    assert "Least squares with a penalty." in str(registry.describe_solvers())
    with pytest.raises(linreg.RegistryError, match="taken by linreg-course"):
        linreg.register("qr", Ridge)
    with pytest.raises(linreg.RegistryError, match="the class itself"):
        linreg.register("instance", Ridge())


def test_solver_custom_init_gains_common_parameters():
    class CustomInit(Ridge):
        def __init__(self, penalty=0.0):
            self.penalty = penalty

    assert CustomInit().get_params() == {
        "penalty": 0.0,
        "ridge": 0,
        "lasso": 0,
        "every_digit": False,
    }
    assert CustomInit().fit([1, 2, 3], [3, 5, 7]).coef_ == pytest.approx([2])


def test_get_solver_broken_or_duplicate_plugin_affects_only_its_name(monkeypatch):
    def make_entry_point(name, package):
        entry_point = EntryPoint(name, "no_such_module:Solver", "linreg.solvers")
        return SimpleNamespace(
            load=entry_point.load, dist=SimpleNamespace(name=package, version="1")
        )

    entry_points = {
        "broken": [make_entry_point("broken", "a")],
        "duplicate": [make_entry_point("duplicate", "b"), make_entry_point("duplicate", "c")],
    }
    entry_points |= registry.get_entry_points()
    monkeypatch.setattr(registry, "get_entry_points", lambda: entry_points)
    with pytest.raises(linreg.RegistryError, match="from a 1 does not load"):
        linreg.get_solver("broken")
    with pytest.raises(linreg.RegistryError, match="defined by b 1 and c 1"):
        linreg.get_solver("duplicate")
    assert len(registry.describe_solvers().rows) == len(linreg.available_solvers())


@pytest.mark.parametrize("name", ["minibatch_gd", "list_least_squares"])
def test_needs_rows_error_lists_summary_solvers(name):
    model, rows = linreg.get_solver(name), ([1, 2, 3], [1, 3, 2])
    for fit in (
        lambda: model.partial_fit(*rows),
        lambda: model.fit_summary(linreg.Summary.of(*rows)),
        lambda: model.fit(linreg.Batches(lambda: [rows])),
    ):
        with pytest.raises(linreg.NeedsRowsError, match="qr, normal_equation, batch_gd"):
            fit()


def test_display_special_characters_in_names_are_escaped():
    name = "=<b>\x1b[31m"
    model = linreg.get_solver().fit(pd.DataFrame({name: [1, 2, 4]}), [1, 3, 2])
    for result in (model, model.summary_, model.inference()):
        assert r"=<b>\x1b[31m" in str(result)
        assert r"=&lt;b&gt;\x1b[31m" in result._repr_html_()
    assert Table(["a", "b"], [["=1+1", -2.5]]).to_csv() == "a,b\n'=1+1,-2.5\n"


def test_library_without_optional_packages_runs():
    script = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "scipy", "pandas", "matplotlib", "threadpoolctl"]))
import linreg
X, y = linreg.datasets.synthetic(50, 2)
linreg.check_solver(linreg.get_solver())
print(linreg.compare(X, y))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert b"minibatch_gd" in result.stdout
