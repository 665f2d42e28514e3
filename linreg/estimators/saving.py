"""Model serialization: versioned JSON with a checksum, written atomically."""

import json
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from linreg.errors import ModelFileError, ParameterError
from linreg.least_squares.fit_result import FitResult

if TYPE_CHECKING:
    from linreg.formula.design_spec import DesignSpec

FORMAT_NAME, FORMAT_VERSION = "linreg-model", 3
# Documented limits. The factor R of the widest model, with MAX_COLUMNS columns, takes up to 325 MB.
MAX_FILE_BYTES = 400_000_000
HEADER_BYTES = 1_000_000  # a longer file is parsed only if its "format" field lies within these
_FORMAT_PATTERN = re.compile(rf'"format"\s*:\s*"{FORMAT_NAME}"'.encode())


def save_model(
    path: str | os.PathLike[str],
    fit: FitResult,
    solver_name: str,
    parameters: dict[str, Any],
    spec: "DesignSpec | None",
) -> None:
    """Write `fit`, with the solver and the `spec` that produced it, to `path` as JSON."""
    check_replaceable(path)
    document: dict[str, Any] = {
        "format": FORMAT_NAME,
        "format_version": FORMAT_VERSION,
        "solver": solver_name,
        "parameters": {key: _to_json_scalar(value) for key, value in parameters.items()},
        "fit_intercept": fit.objective.has_intercept,
        "standardize": fit.objective.standardize,
        "ridge": fit.objective.ridge,
        "lasso": fit.objective.lasso,
        "converged": fit.converged,
        "intercept": float(fit.coefficients[0]),
        "coefficients": fit.predictor.coef.tolist(),
        "dependent": list(fit.problem.dependent_columns),
        "origin": fit.predictor.origin.tolist(),
        "level": fit.predictor.shifted_intercept,
        "y_origin": fit.predictor.y_origin,
        "rmse": fit.rmse,
        "summary": fit.summary.to_dict(),
        "source": spec.to_dict() if spec else None,
    }
    document["checksum"] = compute_checksum(document)
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
    text = "{\n" + ",\n".join(lines) + "\n}\n"  # ASCII, so its length is its size in bytes
    if len(text) > MAX_FILE_BYTES:
        raise ModelFileError(
            f"The model takes {len(text):,} bytes, and the limit is {MAX_FILE_BYTES:,}. "
            "Shorten its column names or categories."
        )
    with open_atomic(path) as file:
        file.write(text)


def has_model_header(header: bytes) -> bool:
    """Return whether `header`, the first `HEADER_BYTES` of a file, declares the model format."""
    return _FORMAT_PATTERN.search(header) is not None


def check_replaceable(path: str | os.PathLike[str]) -> None:
    """Raise `ParameterError` if `path` is a file with contents other than a saved model."""
    if not Path(path).is_file():
        return
    with Path(path).open("rb") as file:
        header = file.read(HEADER_BYTES)
    if header and not has_model_header(header):
        raise ParameterError(
            f"Cannot save the model to '{path}': that file exists and is not a linreg model. "
            "Use another path, or delete the file first."
        )


@contextmanager
def open_atomic(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """Open a temporary UTF-8 text file that replaces `path` once it is completely written."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ParameterError(f"Cannot write '{path}': it is not a regular file. Use another path.")
    temporary_path = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with temporary_path.open("x", encoding="utf-8", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
    except OSError as error:
        if error.filename == str(temporary_path):  # report the path that the caller passed
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def compute_checksum(fields: object) -> str:
    """Return the CRC-32 of `fields` as JSON with sorted keys, independent of the file's layout."""
    return f"{zlib.crc32(json.dumps(fields, sort_keys=True).encode()):08x}"


def _to_json_scalar(value: object) -> object:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | None) else repr(value)
