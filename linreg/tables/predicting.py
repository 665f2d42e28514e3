"""Prediction for the rows of a file."""

import os
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any, Literal

import numpy as np

from linreg.errors import InputError, LinregWarning, emit_warning
from linreg.estimators.input_adapter import NON_ESTIMABLE_REASON
from linreg.estimators.loading import load
from linreg.estimators.model import Model
from linreg.estimators.saving import open_atomic
from linreg.formula.design_matrix import predict_batch
from linreg.formula.design_spec import DesignSpec
from linreg.formula.exclusions import ExclusionLog, get_weights
from linreg.formula.parser import Formula
from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.inputs.columns import ColumnBatch, ColumnSpec
from linreg.inputs.row_block import RowBlock
from linreg.io.disk_backed_list import DiskBackedList
from linreg.io.file_columns import FileColumns
from linreg.io.formats import FilePath, Progress, check_paths
from linreg.io.messages import format_option, quote_text
from linreg.io.read_options import ReadOptions
from linreg.io.writing import write_rows

Interval = Literal["prediction", "confidence"]


@dataclass
class FilePredictions:
    """The result of `predict_file`. Both arrays are None if the rows were written to `output`.

    Attributes:
        predictions: One value per row, NaN for an excluded row.
        intervals: The lower and upper bound for each row, if `interval` was passed.
        notes: Which rows have no prediction, and why.
    """

    predictions: Vector | None
    intervals: Matrix | None
    notes: list[str]


def predict_file(
    model: Model | FilePath,
    path: FilePath,
    output: FilePath | IO[str] | None = None,
    *,
    interval: Interval | None = None,
    level: float = 0.95,
    weights: str | None = None,
    progress: Progress | None = None,
    **read_options: Any,
) -> FilePredictions:
    """Predict every row of a file, matching the model's columns by name.

    Args:
        model: A fitted model, or the path of a saved one.
        path: The file, a directory of Parquet files, or "-" for standard input.
        output: A path or text stream that receives each row with its prediction, as CSV, in
            constant memory. If None, the predictions are returned.
        interval: "prediction" or "confidence", to add the bounds of that interval.
        level: The interval's confidence level.
        weights: The column of each new row's weight, which a weighted model's prediction
            interval requires. The default is the column that weighted the fit.
        progress: As for `fit_file`.
        **read_options: The attributes of `ReadOptions`.

    Raises:
        InputError: With all of the file's errors, or if no row can be predicted.
        ModelFileError: If the saved model is corrupt.
        ParameterError: If an option is unknown, or `output` would overwrite an input.

    Warns:
        LinregWarning: If values are far outside the training range.
    """
    output_path = output if isinstance(output, str | os.PathLike) else None
    check_paths([path] if isinstance(model, Model) else [model, path], [output_path])
    model = model if isinstance(model, Model) else load(model)
    spec = model.encoding_ or _make_numeric_spec(model)
    file = FileColumns(path, ReadOptions.from_keywords(read_options), progress)
    file.expected_names = [column.name for column in spec.input_columns]
    file.strict = False
    file.raw_chunks = None if output is None else DiskBackedList()
    notes = [] if model.summary_.names and file.options.header else _match_by_position(file)
    input_columns = spec.get_required_columns(file)
    columns = {column.name: column for column in input_columns}
    weights = _resolve_weights(model, file, weights) if interval == "prediction" else None
    if weights:
        columns.setdefault(weights, spec.columns.get(weights, ColumnSpec(weights, "number")))
    file.select(list(columns.values()))
    result_names = ["prediction", "lower", "upper"] if interval else ["prediction"]

    def predict_rows(batch: ColumnBatch, rows: RowBlock) -> Matrix:
        values = np.full((len(rows), *shape), np.nan)
        is_usable = ~model._input_adapter.find_non_estimable(rows)
        unpredicted.record(NON_ESTIMABLE_REASON, rows.row_ids[~is_usable])
        if is_usable.any():
            values[is_usable, 0] = model.predict(rows if is_usable.all() else rows[is_usable])
        if weights:
            rows.weights = get_weights(batch, weights)[batch.row_ids.searchsorted(rows.row_ids)]
            has_weight = rows.weights > 0
            unbounded.record(f"no positive {weights!r}", rows.row_ids[is_usable & ~has_weight])
            is_usable &= has_weight
        if interval and is_usable.any():
            values[is_usable, 1:] = model.predict_interval(rows[is_usable], interval, level)
        return values

    results: DiskBackedList[tuple[Array, Matrix]] = DiskBackedList()
    unpredicted, unbounded, out_of_range = ExclusionLog(), ExclusionLog(), ExclusionLog()
    valid_count = 0
    shape = (len(result_names),)
    for batch, is_excluded in file.converter.iter_batches():
        valid = batch[~is_excluded] if is_excluded.any() else batch
        inputs = replace(valid, columns={x.name: valid.columns[x.name] for x in input_columns})
        _record_out_of_range(spec, inputs, out_of_range)
        predict = partial(predict_rows, valid)
        values = predict_batch(spec, inputs, predict, shape, file.max_cells, unpredicted)
        if is_excluded.any():
            valid_values, values = values, np.full((len(batch), *shape), np.nan)
            values[~is_excluded] = valid_values
        results.append((batch.row_ids, values))
        valid_count += len(valid)
    notes += [*file.notes, *unpredicted.format_notes(file.row_id_kind, "No prediction for")]
    if unpredicted.row_count == valid_count:
        raise InputError(" ".join(["No row can be predicted.", *notes]))
    for text in out_of_range.format_notes(file.row_id_kind, "Check the unit in"):
        emit_warning(text, LinregWarning)
    notes += unbounded.format_notes(file.row_id_kind, "No interval for")
    if output is None or file.raw_chunks is None:
        values = np.vstack([batch_values for _, batch_values in results])
        return FilePredictions(values[:, 0], values[:, 1:] if interval else None, notes)
    with (
        open_atomic(output)
        if isinstance(output, str | os.PathLike)
        else nullcontext(output) as stream
    ):
        write_rows(stream, file.table.header, result_names, file.raw_chunks, results)
    return FilePredictions(None, None, notes)


def _resolve_weights(model: Model, file: FileColumns, weights: str | None) -> str | None:
    """Return the name of the column of new rows' weights, or None if `model` requires none."""
    if weights is not None:
        return file.resolve_name(weights)
    if not model._input_adapter.is_weighted:
        return None
    training_column = model.encoding_.weights if model.encoding_ else None
    if training_column and training_column != "(weights)":
        with suppress(InputError):
            file.resolve_name(training_column)
            return training_column
    raise InputError(
        "A prediction interval requires each new row's weight, because the model was fitted with "
        f"weights. Add a column of weights on the same scale, and name it with "
        f"{format_option('weights')}."
    )


def _make_numeric_spec(model: Model) -> DesignSpec:
    """Return a spec for a model fitted on an array, with mean ± 3 std as each column's range."""
    summary = model.summary_
    names = summary.names or [f"column{index + 1}" for index in range(model.n_features_in_)]
    columns = {}
    for name, mean, std in zip(names, summary.mean, summary.spread, strict=False):
        maximum = np.nextafter(mean + 3 * std, np.inf)  # so that no column counts as constant
        columns[name] = ColumnSpec(name, "number", minimum=mean - 3 * std, maximum=maximum)
    return DesignSpec(Formula.from_columns("", names), columns)


def _match_by_position(file: FileColumns) -> list[str]:
    """Rename the file's columns to the expected names unless it has them, and return a note."""
    if set(file.expected_names) <= set(file.names):
        return []
    if len(file.names) != len(file.expected_names):
        raise InputError(
            f"Without column names to match, the file must have exactly the model's "
            f"{len(file.expected_names)} feature columns, in order. It has {len(file.names)}."
        )
    file.table.names = list(file.expected_names)
    return ["Without column names to match, the columns were matched by position."]


def _record_out_of_range(spec: DesignSpec, batch: ColumnBatch, log: ExclusionLog) -> None:
    """Log values beyond the training range by more than its width, or below minimum / 10."""
    for column in (spec.columns[name] for name in batch.columns):
        if column.kind == "category":
            continue
        values = column.to_numbers(batch.columns[column.name])
        minimum, maximum = column.minimum or 0.0, column.maximum or 0.0
        is_far = (values < minimum - (maximum - minimum)) | (values > maximum + (maximum - minimum))
        if not column.origin:
            is_far |= (values > 0) & (values < minimum / 10)
        unit = f" days from {column.origin}" if column.origin else ""
        reason = f"is far outside the training range, {minimum:g} to {maximum:g}{unit}"
        log.record(f"{quote_text(column.name)} {reason}", batch.row_ids[is_far])
