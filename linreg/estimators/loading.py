"""Model deserialization and validation."""

import json
import os
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np

from linreg.errors import ModelFileError, ParameterError
from linreg.estimators import migrations
from linreg.estimators.linear_models import LINEAR_MODELS
from linreg.estimators.model import Model
from linreg.estimators.registry import make_solver
from linreg.estimators.saving import (
    FORMAT_NAME,
    FORMAT_VERSION,
    HEADER_BYTES,
    MAX_FILE_BYTES,
    compute_checksum,
    has_model_header,
)
from linreg.formula.design_spec import DesignSpec
from linreg.least_squares.fit_result import FitResult
from linreg.least_squares.predictor import LinearPredictor
from linreg.least_squares.problem import Objective, StandardizedProblem
from linreg.least_squares.summary import Summary


class SavedModel(Model):
    """A `Model` read from a file, which records its `solver` and `parameters`.

    The plugin that fitted it need not be installed.
    """

    def __init__(self, solver: str, parameters: dict[str, Any]) -> None:
        self._solver, self._parameters = solver, parameters

    @property
    def name(self) -> str:
        """The name of the solver that fitted the model."""
        return self._solver

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self._parameters)

    def fit(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raise `ParameterError`. scikit-learn's scorers require this method, but never call it."""
        raise ParameterError(
            "A loaded model cannot fit other data. Add rows with partial_fit, or fit a new model."
        )

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows to the training data, and refit with the same formula and penalties.

        `X`, `y` and `sample_weight` are as for `metrics`. The solver becomes "qr", or
        `LassoPath` for the lasso, so no plugin is required.

        Raises:
            InputError: As for `Solver.partial_fit`.
        """
        return self._add_rows(X, y, sample_weight, self._refit)

    def _refit(self, summary: Summary) -> None:
        objective = self.fit_.objective
        parameters: dict[str, Any] = {"fit_intercept": objective.has_intercept}
        if self.name in LINEAR_MODELS:  # Ridge's alpha is a different ridge for each row count
            names = self._parameters.keys() & {"alpha", "l1_ratio"}
            parameters |= {name: self._parameters[name] for name in names}
            solver: Model = LINEAR_MODELS[self.name](**parameters).fit(summary)
        else:
            parameters |= {"ridge": objective.ridge, "lasso": objective.lasso}
            solver = make_solver(None, standardize=objective.standardize, **parameters).fit(summary)
        self._solver, self._parameters = solver.name, solver.get_params()
        self._set_fit_result(solver.fit_, {})

    def __repr__(self) -> str:
        return f"SavedModel(solver={self._solver!r})"


def load(path: str | os.PathLike[str]) -> SavedModel:
    """Read the model that `model.save` wrote to `path`. Its predictions are bitwise identical.

    Raises:
        ModelFileError: If the file is missing, corrupt, over 400 MB or from a newer linreg.
    """
    try:
        contents = _read_bytes(path)
    except OSError as error:
        raise ModelFileError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    try:
        document = json.loads(contents)
    except (ValueError, RecursionError) as error:
        raise _make_corrupt_file_error(path, f"it is not valid JSON ({error})") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT_NAME:
        raise _make_wrong_format_error(path)
    version = document.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, and this linreg reads up to {FORMAT_VERSION}. "
            "Install a newer linreg."
        )
    try:
        with np.errstate(all="ignore"):
            return _build_model(_verify_and_migrate(document))
    except KeyError as error:
        raise _make_corrupt_file_error(path, f"{error} is missing") from error
    except (ValueError, TypeError, IndexError, AttributeError, ArithmeticError) as error:
        raise _make_corrupt_file_error(path, str(error).removesuffix(".")) from error


def _read_bytes(path: str | os.PathLike[str]) -> bytes:
    """Return the file's contents, after rejecting a large file that cannot be a model."""
    with Path(path).open("rb") as file:
        header = file.read(HEADER_BYTES)
        if len(header) == HEADER_BYTES and not has_model_header(header):
            raise _make_wrong_format_error(path)
        if (size := os.fstat(file.fileno()).st_size) > MAX_FILE_BYTES:
            reason = f"it has {size:,} bytes, and a model has at most {MAX_FILE_BYTES:,}"
            raise _make_corrupt_file_error(path, reason)
        return header + file.read()


def _verify_and_migrate(document: dict[str, Any]) -> dict[str, Any]:
    """Verify the checksum of `document`, and return it in the current format version."""
    version, checksum = document["format_version"], document.pop("checksum")
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"format_version {version!r} is unknown")
    fields = migrations.get_checksum_fields(document) if version == 1 else document
    if checksum != compute_checksum(fields):
        raise ValueError("its contents do not match its checksum")
    return migrations.migrate_document(document)


def _build_model(document: dict[str, Any]) -> SavedModel:
    for key, expected_type in (("solver", str), ("parameters", dict)):
        if not isinstance(document[key], expected_type):
            raise ValueError(f"{key!r} has the wrong type")
    summary = Summary.from_dict(document["summary"])
    spec = None if document["source"] is None else DesignSpec.from_dict(document["source"])
    if spec and spec.names != (summary.names or ()):
        raise ValueError("the column names of 'source' and 'summary' differ")
    objective_keys = ("fit_intercept", "standardize", "ridge", "lasso")
    objective = Objective(*(document[key] for key in objective_keys))
    coef, origin = (np.array(document[key], dtype=float) for key in ("coefficients", "origin"))
    fit = FitResult(
        StandardizedProblem(summary, objective, document["dependent"]),
        np.append(document["intercept"], coef),
        LinearPredictor(coef, origin, document["level"], document["y_origin"]),
        document["rmse"],
        document["converged"],
    )
    model = SavedModel(document["solver"], document["parameters"])
    return model._set_fit_result(fit, {"encoding_": spec})


def _make_wrong_format_error(path: str | os.PathLike[str]) -> ModelFileError:
    return ModelFileError(
        f"{path} is not a linreg model. Write one with model.save or linreg fit --save."
    )


def _make_corrupt_file_error(path: str | os.PathLike[str], reason: str) -> ModelFileError:
    return ModelFileError(f"{path} is corrupt: {reason}. Restore it, or fit and save again.")
