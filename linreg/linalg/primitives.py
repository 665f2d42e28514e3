"""Overflow-safe norms and triangular-matrix routines that NumPy lacks."""

import math
from functools import lru_cache

import numpy as np

from linreg.inputs.arrays import Array, Matrix, Vector

# Norms in this range can be squared and summed without overflow or underflow.
MIN_SAFE_NORM, MAX_SAFE_NORM = 1e-140, 1e140
# Performance crossovers.
_MAX_BLAS_DOT_LENGTH = 10_000  # above this, BLAS uses threads, which slow a dot product down
_MAX_HYPOT_SIZE = 400  # hypot never overflows, but it is slow
_MIN_INVERSION_BLOCK = 16


def compute_dot(first: Vector, second: Vector) -> float:
    """Return the dot product of `first` and `second`, computed on one thread."""
    is_long = len(first) > _MAX_BLAS_DOT_LENGTH
    return float(np.einsum("i,i", first, second) if is_long else first.dot(second))


def compute_norm(vector: Vector) -> float:
    """Return the 2-norm of `vector`, without intermediate overflow or underflow."""
    norm = math.sqrt(compute_dot(vector, vector))
    if MIN_SAFE_NORM < norm < MAX_SAFE_NORM:
        return norm
    return float(np.hypot.reduce(vector, initial=0.0))


def compute_column_norms(matrix: Matrix) -> Vector:
    """Return the 2-norm of each column of `matrix`, without intermediate overflow or underflow."""
    if matrix.size > _MAX_HYPOT_SIZE:
        norms: Vector = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
        if norms.min() > MIN_SAFE_NORM and norms.max() < MAX_SAFE_NORM:
            return norms
    return np.asarray(np.hypot.reduce(matrix, axis=0, initial=0.0))


def sum_logs(values: Vector) -> float:
    """Return Σ log(values), with one logarithm per product of 16 values where that is safe."""
    if values.min() > 1e-18 and values.max() < 1e18:  # such a product lies within 1e±288
        stop = len(values) // 16 * 16
        values = np.append(values[:stop].reshape(16, -1).prod(axis=0), values[stop:])
    return float(np.log(values).sum())


def compute_r_factor(matrix: Matrix) -> Matrix:
    """Return R of the reduced Householder QR of `matrix`, or of each matrix in a stack."""
    packed = np.linalg.qr(matrix, mode="raw")[0].mT[..., : matrix.shape[-1], :]
    return np.where(_make_upper_mask(*packed.shape[-2:]), packed, 0.0)


@lru_cache(maxsize=4)  # mode="r" rebuilds this mask, which takes as long as a small QR
def _make_upper_mask(row_count: int, column_count: int) -> Array:
    return ~np.tri(row_count, column_count, -1, dtype=bool)


def invert_upper_triangular(R: Matrix) -> Matrix:
    """Return R⁻¹ by recursive 2 × 2 block inversion, which skips the zero lower-left block."""
    half = len(R) // 2
    if half < _MIN_INVERSION_BLOCK:
        return np.linalg.inv(R)
    inverse = np.zeros(R.shape)
    top_left = inverse[:half, :half] = invert_upper_triangular(R[:half, :half])
    bottom_right = inverse[half:, half:] = invert_upper_triangular(R[half:, half:])
    inverse[:half, half:] = -top_left @ (R[:half, half:] @ bottom_right)
    return inverse
