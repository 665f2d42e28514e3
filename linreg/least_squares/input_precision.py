"""The relative rounding error of each input column, which sets the rank-detection tolerance."""

import numpy as np

from linreg.inputs.arrays import EPSILON, Vector
from linreg.inputs.row_block import RowBlock
from linreg.linalg.gram_matrix import sample_rows

# Conventions.
_MAX_RMS_TO_MEDIAN = 1e5  # a larger ratio is due to outliers, whose rounding affects few rows
_SIGNIFICANT_ROUNDING = 1e-6  # in standard deviations; smaller errors skip the integer test
# Between 1/ε and 2/ε every float is an integer, whether exact or rounded. This error lies above the
# RMS of two roundings to integers (0.41), and below the residual of consecutive squares (≥ 0.47).
_INTEGER_ROUNDING_RMS = 0.45


def estimate_precision(rows: RowBlock, origin: Vector, mean: Vector, std: Vector) -> Vector:
    """Return the epsilon of each column of [X y], reduced for outliers and for exact integers."""
    precision = np.array(rows.precision)
    if max(rows.precision[:-1], default=0) > EPSILON:
        magnitudes = np.sort(abs(sample_rows(rows.X).astype(float)), axis=0)
        medians = magnitudes[(len(magnitudes) - 1) // 2]
        reductions = _MAX_RMS_TO_MEDIAN * medians / np.hypot(mean, std)[:-1]
        precision[:-1] *= np.where((reductions > 0) & (reductions < 1), reductions, 1)
    is_significant = precision * abs(origin) > _SIGNIFICANT_ROUNDING * std
    for column in is_significant[:-1].nonzero()[0]:
        values = rows.X[:, column]
        max_magnitude = float(abs(values).max())
        if max_magnitude > 2 / precision[column] or (values != values.round()).any():
            continue
        if max_magnitude < 1 / precision[column]:  # a fraction would have been representable
            precision[column] = 0
        else:
            precision[column] = _INTEGER_ROUNDING_RMS / np.hypot(mean[column], std[column])
    return precision
