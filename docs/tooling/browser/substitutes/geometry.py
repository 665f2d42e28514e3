"""Operations on a path's vertices and codes, from which the `paths` substitutes are composed."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]
Codes = NDArray[np.uint8]

STOP, MOVETO, LINETO, CURVE3, CURVE4, CLOSEPOLY = 0, 1, 2, 3, 4, 79
VERTEX_COUNTS = {MOVETO: 1, LINETO: 1, CURVE3: 2, CURVE4: 3, CLOSEPOLY: 1}
SEGMENTS_PER_CURVE = 16


def iterate_commands(vertices: Points, codes: Codes) -> Iterator[tuple[int, list[list[float]]]]:
    """Yield the code and the vertices of each drawing command."""
    vertex_list, code_list = vertices.tolist(), codes.tolist()
    start = 0
    while start < len(code_list):
        end = start + VERTEX_COUNTS[code_list[start]]
        yield code_list[start], vertex_list[start:end]
        start = end


def join_commands(commands: list[tuple[int, list[list[float]]]]) -> tuple[Points, Codes]:
    vertices = [point for _, points in commands for point in points]
    codes = [code for code, points in commands for _ in points]
    return np.array(vertices, dtype=float).reshape(-1, 2), np.array(codes, dtype=np.uint8)


def remove_nonfinite(vertices: Points, codes: Codes) -> tuple[Points, Codes]:
    """Leave a gap in place of each segment that has a NaN or infinite vertex."""
    if np.isfinite(vertices).all():
        return vertices, codes
    commands = []
    first_point: list[float] = []
    has_gap = is_pen_down = False
    for code, points in iterate_commands(vertices, codes):
        if code == MOVETO:
            first_point, has_gap = points[0], False
        elif code == CLOSEPOLY:
            # After a gap, CLOSEPOLY would return to the end of the gap.
            code, points = (LINETO if has_gap else CLOSEPOLY), [first_point]
        if is_pen_down and np.isfinite(points).all():
            commands.append((code, points))
            continue
        has_gap |= code != MOVETO or not np.isfinite(points).all()
        is_pen_down = bool(np.isfinite(points[-1]).all())
        if is_pen_down:
            commands.append((MOVETO, points[-1:]))
    return join_commands(commands)


def has_curves(codes: Codes) -> bool:
    return bool(((codes == CURVE3) | (codes == CURVE4)).any())


def flatten_curves(vertices: Points, codes: Codes) -> tuple[Points, Codes]:
    """Replace each Bézier curve with SEGMENTS_PER_CURVE line segments."""
    if not has_curves(codes):
        return vertices, codes
    t = np.linspace(0, 1, SEGMENTS_PER_CURVE + 1)[1:, None]
    commands: list[tuple[int, list[list[float]]]] = []
    for code, points in iterate_commands(vertices, codes):
        if code in (CURVE3, CURVE4):
            degree = len(points)
            k = np.arange(degree + 1)
            basis = [math.comb(degree, index) for index in k] * t**k * (1 - t) ** (degree - k)
            previous_point = commands[-1][1][-1]
            code, points = LINETO, (basis @ [previous_point, *points]).tolist()
        commands.append((code, points))
    return join_commands(commands)


def split_subpaths(vertices: Points, codes: Codes) -> list[Points]:
    """Split a path without curves at each MOVETO. A closed subpath repeats its first vertex."""
    subpaths = []
    for start, end in pairwise([*np.flatnonzero(codes == MOVETO), len(codes)]):
        is_closing = codes[start:end, None] == CLOSEPOLY
        subpaths.append(np.where(is_closing, vertices[start], vertices[start:end]))
    return subpaths


def clip_segments(
    starts: Points, ends: Points, rectangle: Sequence[float]
) -> tuple[Points, Points, NDArray[np.bool_]]:
    """Clip segments to (left, bottom, right, top). Return their ends, and which are visible."""
    starts, ends = starts.copy(), ends.copy()
    is_visible = np.ones(len(starts), dtype=bool)
    for axis, sign, limit in zip([0, 1, 0, 1], [-1, -1, 1, 1], rectangle, strict=True):
        is_start_outside = sign * starts[:, axis] > sign * limit
        is_end_outside = sign * ends[:, axis] > sign * limit
        is_visible &= ~(is_start_outside & is_end_outside)
        sides = [(starts, ends, is_start_outside), (ends, starts, is_end_outside)]
        for outer, inner, is_outside in sides:
            rows = is_visible & is_outside
            # Measured from the inner end: the outer one may be too large to subtract accurately.
            direction = outer[rows] - inner[rows]
            fraction = (limit - inner[rows, axis]) / direction[:, axis]
            outer[rows] = inner[rows] + fraction[:, None] * direction
    return starts, ends, is_visible


def clip_polyline(
    vertices: Points, codes: Codes, rectangle: Sequence[float]
) -> tuple[Points, Codes]:
    """Remove what lies outside `rectangle`, unless the path has curves."""
    is_inside = (vertices >= rectangle[:2]) & (vertices <= rectangle[2:])
    if is_inside.all() or has_curves(codes):
        return vertices, codes
    if (codes == CLOSEPOLY).any():
        vertices = np.concatenate(split_subpaths(vertices, codes))
        codes = np.minimum(codes, LINETO)
    original_starts = np.where(codes[:, None] == MOVETO, vertices, np.roll(vertices, 1, axis=0))
    starts, ends, is_visible = clip_segments(original_starts, vertices, rectangle)
    needs_move = is_visible & (starts != original_starts).any(axis=1)
    is_kept = np.column_stack([needs_move, is_visible])
    paired_codes = np.column_stack([np.full_like(codes, MOVETO), codes])
    return np.stack([starts, ends], axis=1)[is_kept], paired_codes[is_kept]


def are_points_in_polygon(points: Points, polygon: Points, margin: float) -> NDArray[np.bool_]:
    """Apply the even-odd rule. `margin` expands an anticlockwise polygon, and shrinks any other."""
    edges = np.roll(polygon, -1, axis=0) - polygon
    offsets = points[:, None] - polygon
    is_above = offsets[..., 1] > 0
    spans_point = is_above != np.roll(is_above, -1, axis=1)
    is_left = edges[:, 0] * offsets[..., 1] > edges[:, 1] * offsets[..., 0]
    crossing_counts = (spans_point & (is_left == (edges[:, 1] > 0))).sum(axis=1)
    is_inside: NDArray[np.bool_] = crossing_counts % 2 == 1
    if margin == 0:
        return is_inside
    squared_lengths = np.maximum((edges**2).sum(axis=1), np.finfo(float).tiny)
    fractions = np.clip((offsets * edges).sum(axis=2) / squared_lengths, 0, 1)
    distances = np.linalg.norm(offsets - fractions[..., None] * edges, axis=2).min(axis=1)
    is_near: NDArray[np.bool_] = distances < abs(margin)
    signed_area = np.sum(polygon[:, 0] * edges[:, 1] - polygon[:, 1] * edges[:, 0])
    return is_inside | is_near if margin * signed_area > 0 else is_inside & ~is_near
