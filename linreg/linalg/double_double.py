"""Error-free transformations and double-double arithmetic.

A double-double number is an unevaluated sum high + low of two float64 values. `longdouble` is not
used, because it is float64 on many platforms. References: Dekker (1971), Numer. Math. 18; Ozaki,
Ogita, Oishi and Rump (2012), Numer. Algorithms 59.
"""

import math
from typing import Any

import numpy as np

from linreg.inputs.arrays import Array

SLICE_BITS = 19  # a sum of 2**15 products of 19-bit numbers fits in float64's 53 bits


def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """Return the rounded sum a + b and its exact rounding error (Knuth's TwoSum)."""
    total = a + b
    b_rounded = total - a
    return total, (a - (total - b_rounded)) + (b - b_rounded)


def two_product(a: Any, b: Any) -> tuple[Any, Any]:
    """Return the rounded product a·b and its exact rounding error (Dekker's TwoProduct)."""
    (a_high, a_low), (b_high, b_low) = _veltkamp_split(a), _veltkamp_split(b)
    product = a * b
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def _veltkamp_split(a: Any) -> tuple[Any, Any]:
    """Return high and low parts of at most 26 bits each, whose sum is exactly `a`."""
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


def sum_rows(terms: Array) -> Array:
    """Return [high, low], the double-double sum of each row of `terms`."""
    rows = terms.tolist()
    highs = [math.fsum(row) for row in rows]
    lows = [math.fsum([*row, -high]) for row, high in zip(rows, highs, strict=True)]
    return np.array([highs, lows])


def split_in_place(slices: Array, low: Array | None = None) -> Array:
    """Overwrite `slices` with the Ozaki splitting of slices[-1] + low, most significant first.

    Each slice but the last holds SLICE_BITS-bit multiples of one power of two, so a product of
    two such slices is exact in any summation order. The last slice holds the remainder.
    """
    remainder = slices[-1]
    max_exponent = math.frexp(max(remainder.max(), -remainder.min()))[1]
    for level, current_slice in enumerate(slices[:-1], start=1):
        # Adding and subtracting 1.5·2^(k + 52) rounds to a multiple of 2^k.
        rounding_constant = math.ldexp(1.5, max_exponent + 52 - SLICE_BITS * level)
        np.add(remainder, rounding_constant, out=current_slice)
        current_slice -= rounding_constant
        remainder -= current_slice
        if low is not None and level < len(slices) - 1:
            remainder[...], low = two_sum(remainder, low)
    if low is not None:
        remainder += low
    return slices


def split_vector(high: Array, low: Array, slice_count: int) -> Array:
    """Return the Ozaki splitting of the vector high + low, with one slice per row."""
    slices = np.empty((slice_count, len(high)))
    slices[-1] = high
    return split_in_place(slices, low)


def build_slice_operand(high: Array, low: Array, slice_count: int) -> Array:
    """Arrange the slices of the vector high + low for `multiply_slices`.

    Entry [i, k] is vector slice k − i, to multiply matrix slice i. Products of one level k share
    a power of two, so they sum exactly. The last level takes all the remaining vector slices.
    """
    slices = split_vector(high, low, slice_count)
    operand = np.zeros((slice_count, slice_count, len(high)))
    for i in range(slice_count):
        operand[i, i:-1] = slices[: slice_count - 1 - i]
    operand[:, -1] = np.add.accumulate(slices[::-1])
    return operand


def multiply_slices(matrix_slices: Array, operand: Array) -> tuple[Array, Array]:
    """Return the double-double product of a split matrix and a `build_slice_operand` vector."""
    levels = np.add.reduce(operand @ matrix_slices.mT)
    high, low = two_sum(levels[0], levels[1])
    for level in levels[2:]:
        high, error = two_sum(high, level)
        low += error
    return high, low
