"""Gram matrices in float64, by blocked and pairwise summation.

Rounding errors accumulate where values repeat, so BLAS sums only short segments of rows. Segments
form cache-sized blocks, whose sums are added pairwise (Higham 1993, SIAM J. Sci. Comput. 14).
"""

from collections.abc import Callable, Iterator
from math import ceil

import numpy as np

from linreg.inputs.arrays import Array, Matrix, Vector
from linreg.inputs.row_block import BLOCK_CELLS, RowBlock, sum_pairwise
from linreg.linalg.threads import map_partitions

_SAMPLE_SIZE = 31
_FLOAT64_BYTES = 8
# Performance crossovers.
_MAX_NARROW_COLUMNS = 7  # up to here, a dot product per column pair beats a matrix product
_MAX_THREADED_COLUMNS = 70  # above this, BLAS parallelizes the product itself
_MAX_SERIAL_MULTIPLICATIONS = 400_000  # the largest product that OpenBLAS runs on one thread
_MAX_SEQUENTIAL_TERMS = 128
_NARROW_SEGMENT_SIZE, _WIDE_SEGMENT_SIZE = 256, 2048  # BLAS subdivides these sums itself


def sample_rows(values: Array) -> Array:
    """Return a view of at most _SAMPLE_SIZE evenly spaced rows of `values`."""
    return values[:: len(values) // _SAMPLE_SIZE + 1]


def choose_origin(rows: RowBlock) -> Vector:
    """Return a sample median of each column of [X y]: a robust shift that keeps integers exact."""
    sample = np.concatenate([sample_rows(rows.X), sample_rows(rows.y)[:, None]], axis=1)
    sample.sort(axis=0)
    origin: Vector = sample[len(sample) // 2]
    return origin


def compute_gram_matrix(
    rows: RowBlock, origin: Vector, combination: Vector | None = None
) -> Matrix:
    """Return [X y 1]ᵀW[X y], with `origin` subtracted from [X y].

    If `combination` is given, [X y 1]·combination replaces y.
    """
    d = rows.X.shape[1]

    def multiply_block(segments: Array) -> Matrix:
        if combination is not None:
            segments[:, :, d] = segments[:, :, : d + 2] @ combination
        if d > _MAX_NARROW_COLUMNS:
            return _sum_segments(segments.mT @ segments)[: d + 2, : d + 1]
        columns, products = segments.transpose(2, 0, 1), np.empty((d + 2, d + 2, len(segments)))
        for j in range(d + 1):
            products[j, j:] = products[j:, j] = np.vecdot(columns[j:], columns[j])
        gram: Matrix = products[:, :-1].sum(axis=-1)
        return gram

    return _sum_over_blocks(multiply_block, rows, origin)


def compute_residual_products(rows: RowBlock, origin: Vector, combinations: Matrix) -> Matrix:
    """Return [X y 1 E]ᵀWE for E = [X y 1]·combinations, with `origin` subtracted from [X y]."""

    def multiply_block(segments: Array) -> Matrix:
        segments = segments[:, :, : len(combinations)]
        E = np.array([segments @ combination for combination in combinations.T])
        cross_products = _sum_segments(E.swapaxes(0, 1) @ segments).T
        return np.vstack([cross_products, np.vecdot(E[:, None], E).sum(axis=-1)])

    return _sum_over_blocks(multiply_block, rows, origin)


def allocate_blocks(rows: RowBlock, block_count: int, block_size: int, width: int) -> Array:
    """Return an uninitialized stack of blocks, in the memory order fastest to fill from rows.X."""
    if rows.X.shape[1] > _MAX_NARROW_COLUMNS and abs(rows.X.strides[0]) > abs(rows.X.strides[1]):
        return np.empty((block_count, block_size, width))
    # Eight rows of padding prevent cache-line conflicts between columns.
    return np.empty((block_count, width, block_size + 8)).mT[:, :block_size]


def _sum_segments(stack: Array) -> Array:
    """Sum along the first axis. NumPy sums pairwise only along the last, so transpose if long."""
    is_short = len(stack) <= _MAX_SEQUENTIAL_TERMS
    total: Array = np.add.reduce(stack) if is_short else stack.T.copy().sum(axis=-1).T
    return total


def _sum_over_blocks(mapper: Callable[[Array], Matrix], rows: RowBlock, origin: Vector) -> Matrix:
    def sum_partition(partition: RowBlock) -> Matrix:
        with np.errstate():  # restores the ufunc buffer size on exit
            np.setbufsize(512)  # NumPy would copy whole segments into a larger buffer, slowly
            return sum_pairwise(map(mapper, _iter_blocks(partition, origin)))

    if rows.X.shape[1] > _MAX_THREADED_COLUMNS:
        return sum_partition(rows)
    return sum_pairwise(map_partitions(sum_partition, rows))


def _iter_blocks(rows: RowBlock, origin: Vector) -> Iterator[Array]:
    """Yield √W·[[X y] − origin, 1] as zero-padded (segment, row, column) views of one buffer."""
    d = rows.X.shape[1]
    block_size, segment_size, width = _choose_block_shape(rows)
    (buffer,) = allocate_blocks(rows, 1, block_size, width)
    if width > d + 2:
        buffer.fill(0)
    buffer[:, d + 1] = 1
    for start in range(0, len(rows), block_size):
        index, row_count = slice(start, start + block_size), min(block_size, len(rows) - start)
        table = buffer[: segment_size * ceil(row_count / segment_size)]
        _write_shifted_rows(table, rows.X[index], rows.y[index], origin, segment_size)
        if rows.low_order_part is not None:
            table[:row_count, : d + 1] += rows.low_order_part[index]
        if rows.weights is not None:
            table[:, d + 1] = 1
            table[:row_count] *= np.sqrt(rows.weights[index, None])
        table[row_count:] = 0
        yield table.reshape(-1, segment_size, width)


def _choose_block_shape(rows: RowBlock) -> tuple[int, int, int]:
    """Return the rows per block (one buffer) and per segment (one BLAS sum), and the width.

    The width is the column count of [X y 1], after padding.
    """
    m, d = rows.X.shape
    if d <= _MAX_NARROW_COLUMNS:
        width, segment_size, min_cells = d + 2, _NARROW_SEGMENT_SIZE, 4 * BLOCK_CELLS
    else:
        width = 4 * ceil((d + 2) / 4)  # BLAS is fastest on multiples of 4
        segment_size, min_cells = _WIDE_SEGMENT_SIZE, 2 * BLOCK_CELLS
        if d <= _MAX_THREADED_COLUMNS:
            segment_size = min(_MAX_SEQUENTIAL_TERMS, _MAX_SERIAL_MULTIPLICATIONS // width**2)
    segment_size = ceil(m / ceil(m / segment_size))  # equal segments minimize the padding
    if d > _MAX_THREADED_COLUMNS:
        return segment_size, segment_size, width
    # Large blocks reduce contention between threads, but the buffer must stay under 1/16 of X.
    block_cells = min(max(rows.X.nbytes // (16 * _FLOAT64_BYTES), min_cells), 8 * BLOCK_CELLS)
    block_count = ceil(m * width / block_cells)
    return segment_size * ceil(m / segment_size / block_count), segment_size, width


def _write_shifted_rows(
    table: Matrix, X: Array, y: Vector, origin: Vector, segment_size: int
) -> None:
    """Write [X y] − origin into the top left of `table`, with long inner loops for speed."""
    m, d = X.shape
    if table.strides[0] < table.strides[1]:
        np.subtract(X.T, origin[:-1, None], out=table.T[:d, :m])
        np.subtract(y, origin[-1], out=table[:m, d])
        return
    if X.dtype == float and X.strides[1] == _FLOAT64_BYTES:
        row_dtype = f"V{_FLOAT64_BYTES * d}"  # a row is copied fastest as one item of raw bytes
        table[:m, :d].view(row_dtype)[:] = X.view(row_dtype)
    else:
        table[:m, :d] = X
    table[:m, d] = y
    shift = np.zeros((segment_size if d <= _MAX_THREADED_COLUMNS else 1, table.shape[1]))
    shift[:, : d + 1] = origin
    flat_segments = table.reshape(-1, shift.size)
    flat_segments -= shift.ravel()
