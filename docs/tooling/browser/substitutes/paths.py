"""Substitutes for the functions of matplotlib._path. They never simplify a path or snap it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import geometry
from .geometry import CLOSEPOLY, LINETO, MOVETO, STOP, Codes, Points
from .unsupported import raise_unsupported

if TYPE_CHECKING:
    from matplotlib.path import Path
    from matplotlib.transforms import BboxBase, Transform

__all__ = [
    "affine_transform",
    "cleanup_path",
    "convert_path_to_polygons",
    "convert_to_string",
    "count_bboxes_overlapping_bbox",
    "get_path_collection_extents",
    "is_sorted_and_has_non_nan",
    "path_intersects_rectangle",
    "point_in_path",
    "points_in_path",
]

CLIP_MARGIN = np.array([-1, -1, 1, 1])  # keeps the cap of a clipped line outside the rectangle


def affine_transform(points: ArrayLike, transform: Transform | ArrayLike | None) -> Points:
    points = np.asarray(points, dtype=float)
    if transform is None:
        return points
    matrix = np.asarray(transform, dtype=float)
    with np.errstate(all="ignore"):
        return np.asarray(points @ matrix[:2, :2].T + matrix[:2, 2])


def transform_path(path: Path, transform: Transform | None) -> tuple[Points, Codes]:
    """Return the transformed vertices of `path` and their codes, up to any STOP."""
    vertices = affine_transform(path.vertices, transform)
    if path.codes is None:
        codes = np.full(len(vertices), LINETO, dtype=np.uint8)
        codes[:1] = MOVETO
        return vertices, codes
    codes = np.asarray(path.codes, dtype=np.uint8)
    is_before_stop = np.logical_and.accumulate(codes != STOP)
    return vertices[is_before_stop], codes[is_before_stop]


def convert_to_polylines(path: Path, transform: Transform | None) -> list[Points]:
    finite_path = geometry.remove_nonfinite(*transform_path(path, transform))
    return geometry.split_subpaths(*geometry.flatten_curves(*finite_path))


def cleanup_path(
    path: Path,
    transform: Transform | None,
    remove_nans: bool,
    clip_rectangle: ArrayLike | None,
    snap: bool | None,
    stroke_width: float,
    simplify: bool | None,
    return_curves: bool,
    sketch: tuple[float, float, float] | None,
) -> tuple[Points, Codes]:
    if sketch:
        raise_unsupported("sketched lines (xkcd)")
    vertices, codes = transform_path(path, transform)
    if remove_nans:
        vertices, codes = geometry.remove_nonfinite(vertices, codes)
    if clip_rectangle is not None:
        rectangle = (np.ravel(clip_rectangle) + CLIP_MARGIN).tolist()
        vertices, codes = geometry.clip_polyline(vertices, codes, rectangle)
    if not return_curves:
        vertices, codes = geometry.flatten_curves(vertices, codes)
    return np.concatenate([vertices, [[0, 0]]]), np.append(codes, np.uint8(STOP))


def convert_to_string(
    path: Path,
    transform: Transform | None,
    clip_rectangle: ArrayLike | None,
    simplify: bool | None,
    sketch: tuple[float, float, float] | None,
    precision: int,
    operators: list[bytes],
    postfix: bool,
) -> bytes:
    """Return `path` as SVG path data. `operators` are in the order of VERTEX_COUNTS."""
    if postfix:
        raise_unsupported("PDF and PostScript files")
    vertices, codes = cleanup_path(
        path, transform, True, clip_rectangle, False, 1.0, simplify, True, sketch
    )
    names = dict(zip(geometry.VERTEX_COUNTS, map(bytes.decode, operators), strict=True))
    lines = []
    for code, points in geometry.iterate_commands(vertices[:-1], codes[:-1]):
        coordinates = [f"{x:.{precision}f} {y:.{precision}f}" for x, y in points]
        lines.append(names[code] if code == CLOSEPOLY else " ".join([names[code], *coordinates]))
    return "\n".join(lines).encode()


def convert_path_to_polygons(
    path: Path, transform: Transform | None, width: float, height: float, closed_only: bool
) -> list[Points]:
    polylines = convert_to_polylines(path, transform)
    if not closed_only:
        return polylines
    return [
        points if np.array_equal(points[0], points[-1]) else np.vstack([points, points[0]])
        for points in polylines
        if len(points) >= 3
    ]


def points_in_path(
    points: ArrayLike, radius: float, path: Path, transform: Transform | None
) -> NDArray[np.bool_]:
    points = np.asarray(points, dtype=float)
    is_inside = np.zeros(len(points), dtype=bool)
    for polygon in convert_to_polylines(path, transform):
        with np.errstate(all="ignore"):
            # The original strokes the outline with width `radius`, so half of it lies outside.
            is_inside |= geometry.are_points_in_polygon(points, polygon, radius / 2)
    is_inside &= np.isfinite(points).all(axis=1)
    return is_inside


def point_in_path(
    x: float, y: float, radius: float, path: Path, transform: Transform | None
) -> bool:
    return bool(points_in_path([[x, y]], radius, path, transform)[0])


def path_intersects_rectangle(
    path: Path, x0: float, y0: float, x1: float, y1: float, filled: bool
) -> bool:
    polylines = convert_to_polylines(path, None)
    if not polylines:
        return False
    ends = np.concatenate(polylines)  # the original also bridges the gaps between subpaths
    starts = np.concatenate([ends[:1], ends[:-1]])
    rectangle = [min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)]
    *_, is_visible = geometry.clip_segments(starts, ends, rectangle)
    if is_visible.any():
        return True
    return filled and point_in_path((x0 + x1) / 2, (y0 + y1) / 2, 0, path, None)


def get_path_collection_extents(
    master_transform: Transform,
    paths: Sequence[Path],
    transforms: NDArray[np.float64],
    offsets: ArrayLike,
    offset_transform: Transform,
) -> tuple[Points, Points]:
    """Return (left, bottom, right, top), and the smallest positive x and y."""
    matrices = transforms if transforms.size else np.asarray(master_transform)[None]
    shifts = affine_transform(offsets, offset_transform) if np.size(offsets) else np.zeros((1, 2))
    item_count = max(len(paths), len(shifts))
    point_groups = []
    for path_index, path in enumerate(paths):
        vertices, codes = transform_path(path, None)
        items = np.arange(path_index, item_count, len(paths))
        item_matrices = matrices[items % len(matrices)]
        translations = item_matrices[:, :2, 2] + shifts[items % len(shifts)]
        with np.errstate(all="ignore"):
            linear_parts = vertices[codes != CLOSEPOLY] @ item_matrices[:, :2, :2].mT
            point_groups.append((linear_parts + translations[:, None]).reshape(-1, 2))
    points = np.concatenate(point_groups)
    points = points[np.isfinite(points).all(axis=1)]
    extents = np.append(points.min(axis=0, initial=np.inf), points.max(axis=0, initial=-np.inf))
    return extents, points.min(axis=0, initial=np.inf, where=points > 0)


def count_bboxes_overlapping_bbox(bbox: BboxBase, bboxes: Any) -> int:
    lower, upper = np.sort(np.asarray(bbox), axis=0)
    corners = np.sort(np.asarray(bboxes, dtype=float).reshape(-1, 2, 2), axis=1)
    is_separate = (corners[:, 1] <= lower) | (corners[:, 0] >= upper)
    return int(np.count_nonzero(~is_separate.any(axis=1)))


def is_sorted_and_has_non_nan(array: ArrayLike) -> bool:
    values = np.asarray(array, dtype=float)
    values = values[~np.isnan(values)]
    return values.size > 0 and bool((values[:-1] <= values[1:]).all())
