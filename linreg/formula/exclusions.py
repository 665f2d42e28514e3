"""Rows that are excluded from a fit or a prediction, counted by reason."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from linreg.errors import InputError
from linreg.inputs.arrays import Array, Vector
from linreg.inputs.columns import CategoricalArray, ColumnBatch, ColumnSpec

K = TypeVar("K")

_MAX_REPORTED_ROW_IDS = 5


@dataclass(frozen=True)
class ExcludedRows:
    """A row count, and the ids of the first few of those rows."""

    count: int
    row_ids: tuple[int, ...]

    def __add__(self, other: "ExcludedRows") -> "ExcludedRows":
        row_ids = self.row_ids + other.row_ids
        return ExcludedRows(self.count + other.count, row_ids[:_MAX_REPORTED_ROW_IDS])


class ExclusionLog(dict[str, ExcludedRows]):
    """Excluded rows by reason. `+` merges the logs of consecutive batches."""

    def record(self, reason: str, row_ids: Array) -> None:
        """Count the rows `row_ids`, if any, under `reason`."""
        if len(row_ids):
            rows = ExcludedRows(len(row_ids), tuple(row_ids[:_MAX_REPORTED_ROW_IDS].tolist()))
            self[reason] = self[reason] + rows if reason in self else rows

    def __add__(self, other: "ExclusionLog") -> "ExclusionLog":
        return ExclusionLog(sum_by_key(self, other))

    @property
    def row_count(self) -> int:
        return sum(rows.count for rows in self.values())

    def format_notes(self, row_id_kind: str, prefix: str = "Left out") -> list[str]:
        """Return one sentence per reason, as in "Left out 2 rows: a weight of 0 (lines 4, 9)."."""
        notes = []
        for reason, rows in self.items():
            plural = "s" if rows.count > 1 else ""
            ellipsis = ", …" if rows.count > len(rows.row_ids) else ""
            location = f"{row_id_kind}{plural} {', '.join(map(str, rows.row_ids))}{ellipsis}"
            notes.append(f"{prefix} {rows.count:,} row{plural}: {reason} ({location}).")
        return notes


def sum_by_key(first: dict[K, Any], second: dict[K, Any]) -> dict[K, Any]:
    """Merge `first` and `second`, adding the values of the keys that are in both."""
    return first | second | {key: first[key] + second[key] for key in first.keys() & second.keys()}


def find_complete_rows(batch: ColumnBatch, weights: str | None, log: ExclusionLog) -> Array:
    """Return a mask of the rows with no missing value and no 0 in the column named `weights`.

    Every other row is recorded in `log` under its first reason. The reasons are saved-model keys.
    """
    masks = {}
    for name, values in batch.columns.items():
        if isinstance(values, CategoricalArray):
            masks[f"no value for {name!r}"] = values.codes < 0
        elif values.dtype.kind not in "iu":
            masks[f"no value for {name!r}"] = np.isnan(values)
    if weights in batch.columns:
        masks["a weight of 0"] = get_weights(batch, weights) == 0
    is_complete = np.ones(len(batch), dtype=bool)
    for reason, mask in masks.items():
        if mask.any():
            log.record(reason, batch.row_ids[mask & is_complete])
            is_complete &= ~mask
    return is_complete


def get_weights(batch: ColumnBatch, name: str) -> Vector:
    """Return the column `name` as float64 weights, rejecting negative and infinite values."""
    weights = np.ascontiguousarray(ColumnSpec(name).to_numbers(batch.columns[name]), dtype=float)
    is_invalid = (weights < 0) | (weights == np.inf)
    if is_invalid.any():
        raise InputError(
            f"The weight at {batch.format_first_row(is_invalid)} is {weights[is_invalid][0]:g}. "
            "Weights cannot be negative or infinite; use 0 to exclude a row."
        )
    return weights
