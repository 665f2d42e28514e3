"""The residual of the normal equations, XᵀW(y − Xθ), in extended precision."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.inputs.row_block import BLOCK_CELLS, RowBlock
from linreg.linalg import double_double as dd
from linreg.linalg.gram_matrix import allocate_blocks
from linreg.linalg.threads import map_partitions

_MIN_BLOCK_ROWS = 256


@dataclass
class NormalResidual:
    """[1 X r]ᵀWr over `row_count` rows with residuals r. `sums` is [high, low] in double-double."""

    row_count: int
    sums: Matrix

    def __add__(self, other: "NormalResidual") -> "NormalResidual":
        sums = dd.sum_rows(np.vstack([self.sums, other.sums]).T)
        return NormalResidual(self.row_count + other.row_count, sums)


@np.errstate(all="ignore")
def compute_normal_residual(
    columns: list[int], origin: Vector, scale: Vector, theta: Any, slice_count: int, rows: RowBlock
) -> NormalResidual:
    """Return [1 X r]ᵀWr for r = y − [1 X]θ, by Ozaki splitting into `slice_count` slices.

    Only X's `columns` are used. They and y are transformed to (value − origin) / scale, with
    powers of two in `scale`. `theta` is a double-double pair (high, low), intercept first.
    """
    d = rows.X.shape[1]
    # These vectors index the columns of [X y 1], and r = [X y 1]·(high + low).
    shift, multiplier, high, low = np.zeros((4, d + 2))
    data_indices, theta_indices = np.array([*columns, d]), np.array([d + 1, *columns])
    shift[data_indices], multiplier[data_indices] = origin, 1 / scale
    high[theta_indices], low[theta_indices], high[d] = -theta[0], -theta[1], 1
    operand = dd.build_slice_operand(high, low, slice_count)
    terms = map_partitions(partial(_compute_terms, shift, multiplier, operand), rows)
    sums = dd.sum_rows(np.concatenate(terms, axis=1))
    return NormalResidual(len(rows), sums.take([d + 1, *columns, d], axis=1))


def _compute_terms(shift: Vector, multiplier: Vector, operand: Array, rows: RowBlock) -> Matrix:
    """Return a matrix whose row sums are [X r 1]ᵀWr, where r is [X y 1] times `operand`."""
    slice_count, d = len(operand), rows.X.shape[1]
    block_size = min(len(rows), max(2 * BLOCK_CELLS // (d + 4), _MIN_BLOCK_ROWS))
    buffer = allocate_blocks(rows, slice_count, block_size, d + 2)
    high = low = np.zeros((slice_count, d + 2, slice_count))
    for block in rows.iter_blocks(block_size) if len(rows) > block_size else [rows]:
        slices = buffer[:, : len(block)]
        table_low, weights = _write_scaled_rows(slices[-1], block, shift, multiplier)
        residuals, residuals_low = dd.multiply_slices(dd.split_in_place(slices, table_low), operand)
        weighted, weighted_low = residuals, residuals_low
        if weights is not None:
            weighted, weighted_low = dd.two_product(weights, residuals)
            weighted_low += weights * residuals_low
        products = slices.mT @ dd.split_vector(weighted, weighted_low, slice_count).T
        products[:, d] = 0  # replace yᵀWr with rᵀWr
        products[0, d, 0] = weighted.dot(residuals)
        high, error = dd.two_sum(high, products)
        low = low + error
    return np.concatenate([*high, *low], axis=1)


def _write_scaled_rows(
    table: Matrix, rows: RowBlock, shift: Vector, multiplier: Vector
) -> tuple[Any, Any]:
    """Write [X y 1] into `table`, with X and y transformed to (value − shift)·multiplier.

    Return the table's low-order part and the weights to apply to it. Either may be None.
    """
    low, weights = None, rows.weights
    if rows.low_order_part is None and (weights is None or not shift.any()):
        # A nonzero shift is close to every value, so subtraction is exact (Sterbenz's lemma).
        rows.subtract_origin(shift[:-1], out=table[:, :-1])
    else:  # a low-weight row may be far from the shift, and a large integer has a low-order part
        replace(rows, low_order_part=None).subtract_origin(0 * shift[:-1], out=table[:, :-1])
        table[:, -1] = 0
        high, low = dd.two_sum(table, -shift)
        low[:, :-1] += 0 if rows.low_order_part is None else rows.low_order_part
        table[...], low = dd.two_sum(high, low)
        low *= multiplier
    table *= multiplier
    table[:, -1] = 1
    if weights is None:
        return low, None
    # Splitting is relative to the largest entry, so scale each row by a power of two near √weight.
    row_scales = np.ldexp(1.0, np.frexp(weights / weights.max())[1] // 2)
    table *= row_scales[:, None]
    return None if low is None else low * row_scales[:, None], weights / row_scales / row_scales
