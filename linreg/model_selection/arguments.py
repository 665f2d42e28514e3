"""Validation of the arguments that the model-selection functions share."""

import copy
import random
from collections.abc import Iterator, Sized
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from linreg.errors import InputError, ParameterError
from linreg.estimators.formula_fit import apply_formula_intercept
from linreg.estimators.parameters import require_number
from linreg.estimators.solver import Solver
from linreg.estimators.solver_loading import as_solver
from linreg.formula.design_matrix import DesignMatrixSource, is_formula
from linreg.formula.design_spec import DesignSpec
from linreg.formula.parser import Formula
from linreg.formula.table_statistics import TableStatistics
from linreg.inputs.arrays import Array, check_same_length, check_same_order, is_pandas
from linreg.inputs.columns import ColumnSource, ColumnSpec
from linreg.inputs.frames import InMemoryColumns, make_column_source
from linreg.inputs.row_block import RowBlock, is_dask
from linreg.inputs.sources import Batches, make_row_source
from linreg.least_squares.summary import Summary
from linreg.model_selection.folds import FoldSplitter, assign_random_folds


def resolve_arguments(
    X: Any, y: Any, weights: Any, solver: Any, folds: Any, random_state: int | None
) -> tuple[Solver, FoldSplitter, DesignSpec | None]:
    """Return a copy of `solver`, the rows split by `folds`, and X's spec if it is a formula."""
    require_number("random_state", random_state, whole=True, zero=True, words=(None,))
    model = copy.deepcopy(as_solver(solver))
    model.check_parameters()
    is_lazy, labels, design, spec = is_dask(X) or is_dask(y), None, None, None
    if is_formula(X):
        X, labels = _apply_formula(X, make_column_source(y), weights, folds)
        y = weights = None
    elif _is_label_array(folds):
        X = _check_label_count(X, folds)
        labels = _FoldLabels(InMemoryColumns({"folds": folds}), "folds")
    if isinstance(X, Summary):
        raise InputError("X is a Summary, which has no rows to hold out. Pass rows or Batches.")
    source = make_row_source(X, y, weights)
    if isinstance(source, DesignMatrixSource):
        design, spec = source, source.spec
        apply_formula_intercept(model, spec)
        source = source.materialize() if model.needs_rows else source.row_source
    elif labels and is_pandas(X) and not is_lazy:  # labels ignore pandas' index
        source = RowBlock.from_partition(X, y, weights) or source

    is_sequential = isinstance(source, RowBlock) or not is_lazy
    splitter = FoldSplitter(source, is_sequential, design=design)
    if labels:
        return model, replace(splitter, assign_folds=labels.get_codes, labels=labels.names), spec
    if not is_sequential and (weights is not None or (spec and spec.left_out)):
        splitter = splitter.index_partitions()
    if isinstance(folds, str) and folds == "loo":
        return model, splitter, spec
    if not isinstance(folds, int | np.integer) or not 2 <= folds < 2**31:
        raise ParameterError(
            "folds must be an integer ≥ 2, 'loo', a label for each row or, with a formula, "
            f"the name of a column of labels; got {folds!r:.60}."
        )
    seed = random.Random(random_state and int(random_state)).getrandbits(63)
    assign_folds = partial(assign_random_folds, int(folds), seed)
    return model, replace(splitter, assign_folds=assign_folds, fold_count=int(folds)), spec


def load_rows(splitter: FoldSplitter, function_name: str) -> RowBlock:
    """Return the rows of `splitter` as one block, reading all of a file if necessary."""
    if isinstance(splitter.source, RowBlock):
        return splitter.source
    if splitter.design and splitter.is_sequential:
        return splitter.design.materialize()
    raise InputError(
        f"{function_name} draws rows at random, so it needs them in memory, not as Batches or Dask "
        "data. Pass arrays or a frame, such as a sample of the rows."
    )


def _is_label_array(folds: Any) -> bool:
    is_flat = len(getattr(folds, "shape", [0])) == 1
    return isinstance(folds, Sized) and is_flat and not isinstance(folds, str)


def _apply_formula(
    formula: str | Formula, data: ColumnSource, weights: Any, folds: Any
) -> tuple[DesignMatrixSource, "_FoldLabels | None"]:
    """Return the design matrix and any fold labels. A `.` excludes the column named by `folds`."""
    labels = None
    if isinstance(folds, str) and folds != "loo":
        excluded = [data.resolve_name(name) for name in (folds, weights) if isinstance(name, str)]
        formula = Formula.parse(formula, data, excluded) if isinstance(formula, str) else formula
        labels = _FoldLabels(data, excluded[0])
    design_matrix = DesignMatrixSource.from_formula(formula, data, weights)
    if _is_label_array(folds):
        if not isinstance(data, InMemoryColumns):
            raise ParameterError("For a file or a Dask frame, set folds to a column's name.")
        check_same_order(data.data, folds, "folds")
        check_same_length(len(data.batch), "folds", len(folds))
        labels = _FoldLabels(InMemoryColumns({"folds": folds}), "folds")
    return design_matrix, labels


def _check_label_count(X: Any, folds: Any) -> Any:
    """Return `X`, checked to have one row per label in `folds`. `Batches` are checked lazily."""

    def iter_checked_batches() -> Iterator[tuple[Any, ...]]:
        row_count = 0
        for batch in X.make_iterator():
            if (row_count := row_count + len(batch[0])) <= len(folds):
                yield batch
        check_same_length(row_count, "folds", len(folds))

    if isinstance(X, Batches):
        return replace(X, make_iterator=iter_checked_batches)
    check_same_order(X, folds, "folds")
    check_same_length(len(X) if isinstance(X, Sized) else 0, "folds", len(folds))
    return X


class _FoldLabels:
    """A lookup from row id to fold code, read from the column `name` of `data`."""

    def __init__(self, data: ColumnSource, name: str) -> None:
        columns = data.select([ColumnSpec(name, "category")])
        mapper = partial(TableStatistics.from_batch, columns=columns, factors=set(), weights=None)
        statistics = data.map_reduce(mapper)
        if not statistics or not statistics.row_count:
            raise InputError(f"{name!r} holds no labels. Give every row the label of its fold.")
        column = statistics.column_statistics[name].to_column_spec(columns[0], None)
        ids_and_codes = data.map_reduce(
            lambda batch: [[batch.row_ids, column.encode_categories(batch.columns[name])]]
        )
        self.names = column.categories
        self.row_ids, self.codes = np.hstack(ids_and_codes or [])

    def get_codes(self, rows: RowBlock, indices: Array) -> Array:
        codes: Array = self.codes[np.searchsorted(self.row_ids, rows.get_row_ids())]
        if codes.min() < 0:
            location = rows.format_row(int(codes.argmin()))
            raise InputError(f"folds has a missing value for {location}. Give it a label.")
        return codes
