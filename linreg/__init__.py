"""Linear regression that you can read, with solvers that you can swap.

>>> import linreg
>>> model = linreg.get_solver().fit([1, 2, 3, 4, 5], [2, 3, 4, 2, 3])
>>> model.intercept_, float(model.coef_[0])
(2.5, 0.1)
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from linreg.errors import ConvergenceWarning as ConvergenceWarning
from linreg.errors import DataUnavailableError as DataUnavailableError
from linreg.errors import DependentColumnWarning as DependentColumnWarning
from linreg.errors import DivergenceError as DivergenceError
from linreg.errors import IllConditionedError as IllConditionedError
from linreg.errors import InputError as InputError
from linreg.errors import InputTypeError as InputTypeError
from linreg.errors import LinregError as LinregError
from linreg.errors import LinregWarning as LinregWarning
from linreg.errors import ModelFileError as ModelFileError
from linreg.errors import NeedsRowsError as NeedsRowsError
from linreg.errors import NoRowsError as NoRowsError
from linreg.errors import NotConvergedError as NotConvergedError
from linreg.errors import NotFittedError as NotFittedError
from linreg.errors import ParameterError as ParameterError
from linreg.errors import PrecisionWarning as PrecisionWarning
from linreg.errors import RegistryError as RegistryError
from linreg.errors import SolverCheckError as SolverCheckError
from linreg.errors import SolverError as SolverError
from linreg.errors import UndefinedMetricWarning as UndefinedMetricWarning

# These names are imported lazily, so that `linreg --help` does not import NumPy.
_NAMES_BY_MODULE = {
    "checks": ["check_solver"],
    "comparison": ["compare"],
    "least_squares.curvature": ["Curvature"],
    "estimators.formula_fit": ["fit"],
    "statistics.anova": ["anova"],
    "statistics.diagnostics": ["Diagnostics"],
    "model_selection.bootstrap": ["bootstrap_coefficients"],
    "model_selection.learning_curve": ["compute_learning_curve"],
    "model_selection.selection": ["select_features"],
    "model_selection.penalties": ["choose_penalty"],
    "model_selection.cross_validation": ["cross_validate"],
    "estimators.iterative.history": ["History"],
    "statistics.inference": ["Inference"],
    "inputs.arrays": ["Matrix", "Vector"],
    "estimators.iterative.solver": ["IterativeSolver"],
    "metrics": ["Metrics"],
    "estimators.linear_models": ["LinearRegression", "Ridge", "Lasso", "ElasticNet"],
    "estimators.model": ["Model"],
    "estimators.parameters": ["require_choice", "require_number"],
    "estimators.registry": ["available_solvers", "get_solver", "register"],
    "inputs.row_block": ["as_points"],
    "inputs.sources": ["Batches"],
    "estimators.solver": ["Solver"],
    "model_selection.splits": ["Standardizer", "train_test_split"],
    "estimators.loading": ["load"],
    "least_squares.summary": ["Summary"],
    "tables": ["compare_file", "fit_file", "predict_file"],
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
_MODULES = ["checks", "comparison", "datasets", "display", "metrics", "plot", "study", "tables"]


class _ForeignModuleFinder:
    """The last import finder. It gives the linreg call for a guess such as linreg.linear_model."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name.startswith("linreg."):
            import_module("linreg.foreign_names").raise_if_foreign_module(name)


sys.meta_path.append(_ForeignModuleFinder())

if TYPE_CHECKING:
    from linreg import datasets as datasets
    from linreg import plot as plot
    from linreg import study as study
    from linreg.checks import check_solver as check_solver
    from linreg.comparison import compare as compare
    from linreg.estimators.formula_fit import fit as fit
    from linreg.estimators.iterative.history import History as History
    from linreg.estimators.iterative.solver import IterativeSolver as IterativeSolver
    from linreg.estimators.linear_models import ElasticNet as ElasticNet
    from linreg.estimators.linear_models import Lasso as Lasso
    from linreg.estimators.linear_models import LinearRegression as LinearRegression
    from linreg.estimators.linear_models import Ridge as Ridge
    from linreg.estimators.loading import load as load
    from linreg.estimators.model import Model as Model
    from linreg.estimators.parameters import require_choice as require_choice
    from linreg.estimators.parameters import require_number as require_number
    from linreg.estimators.registry import available_solvers as available_solvers
    from linreg.estimators.registry import get_solver as get_solver
    from linreg.estimators.registry import register as register
    from linreg.estimators.solver import Solver as Solver
    from linreg.inputs.arrays import Matrix as Matrix
    from linreg.inputs.arrays import Vector as Vector
    from linreg.inputs.row_block import as_points as as_points
    from linreg.inputs.sources import Batches as Batches
    from linreg.least_squares.curvature import Curvature as Curvature
    from linreg.least_squares.summary import Summary as Summary
    from linreg.metrics import Metrics as Metrics
    from linreg.model_selection.bootstrap import bootstrap_coefficients as bootstrap_coefficients
    from linreg.model_selection.cross_validation import cross_validate as cross_validate
    from linreg.model_selection.learning_curve import (
        compute_learning_curve as compute_learning_curve,
    )
    from linreg.model_selection.penalties import choose_penalty as choose_penalty
    from linreg.model_selection.selection import select_features as select_features
    from linreg.model_selection.splits import Standardizer as Standardizer
    from linreg.model_selection.splits import train_test_split as train_test_split
    from linreg.statistics.anova import anova as anova
    from linreg.statistics.diagnostics import Diagnostics as Diagnostics
    from linreg.statistics.inference import Inference as Inference
    from linreg.tables import compare_file as compare_file
    from linreg.tables import fit_file as fit_file
    from linreg.tables import predict_file as predict_file
else:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"linreg.{name}")
        if name == "__version__":
            return import_module("importlib.metadata").version("linreg-course")
        if name not in _MODULE_BY_NAME:
            import_module("linreg.foreign_names").raise_missing_module_attribute(__name__, name)
        globals()[name] = getattr(import_module(f"linreg.{_MODULE_BY_NAME[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULE_BY_NAME, *_MODULES})
