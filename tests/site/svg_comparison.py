"""Compare what two of matplotlib's SVG figures draw, whatever their ids and path simplification."""

import re
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np

HREF = "{http://www.w3.org/1999/xlink}href"
NUMBER_PATTERN = re.compile(r"-?\d+\.?\d*(?:e[+-]?\d+)?")
TOLERANCE_POINTS = 0.3  # path simplification alone moves a line by up to 1/9 of a point


@dataclass
class Shape:
    group: str  # such as line2d_3, xtick_1 or text_7
    style: str
    glyph: str  # the font and glyph index, for a character of a label
    polylines: list  # arrays of vertices and control points, in figure coordinates


def list_shapes(svg):
    """Return a Shape for each line, area, marker and character of `svg`, in drawing order."""
    root = ElementTree.fromstring(svg)
    definitions = {f"#{path.get('id')}": path for path in root.iterfind(".//{*}defs/{*}path")}
    del root.attrib["style"]  # holds only the figure's width
    return list(iterate_shapes(root, definitions, np.eye(3), "", ""))


def iterate_shapes(element, definitions, matrix, group, style):
    tag = element.tag.partition("}")[2]
    matrix = matrix @ parse_transform(element.get("transform", ""))
    style += element.get("style", "")
    if tag in ("svg", "g"):
        group = element.get("id", "").partition("-")[2] or group
        for child in element:
            yield from iterate_shapes(child, definitions, matrix, group, style)
    elif tag == "use":
        offset = parse_transform(f"translate({element.get('x', 0)} {element.get('y', 0)})")
        definition = definitions[element.get(HREF)]
        yield from iterate_shapes(definition, definitions, matrix @ offset, group, style)
    elif tag == "path":
        glyph = element.get("id", "").partition("-")[2] if group.startswith("text") else ""
        subpaths = [parse_subpath(text) for text in element.get("d", "").split("M")[1:]]
        polylines = [points @ matrix[:2, :2].T + matrix[:2, 2] for points in subpaths]
        yield Shape(group, style, glyph, polylines)
    else:
        assert tag == "defs", f"Cannot compare a <{tag}> element."


def parse_numbers(text):
    return np.array(NUMBER_PATTERN.findall(text), dtype=float)


def parse_subpath(text):
    points = parse_numbers(text).reshape(-1, 2)
    return np.vstack([points, points[0]]) if "z" in text else points


def parse_transform(text):
    matrix = np.eye(3)
    for name, arguments in re.findall(r"(\w+)\(([^)]*)\)", text):
        values, step = parse_numbers(arguments), np.eye(3)
        if name == "translate":
            step[: len(values), 2] = values
        elif name == "scale":
            step[[0, 1], [0, 1]] = values
        else:
            assert name == "rotate"
            cosine, sine = np.cos(np.radians(values[0])), np.sin(np.radians(values[0]))
            step[:2, :2] = [[cosine, -sine], [sine, cosine]]
        matrix = matrix @ step
    return matrix


def compute_max_distance(polylines, other_polylines):
    """Return the largest distance from a vertex of `polylines` to `other_polylines`."""
    points = np.concatenate(polylines)
    starts = np.concatenate(other_polylines)
    ends = np.concatenate([np.vstack([line[1:], line[-1]]) for line in other_polylines])
    if points.shape == starts.shape and np.abs(points - starts).max() < TOLERANCE_POINTS / 2:
        return 0.0  # the usual case, which needs no search
    edges, offsets = ends - starts, points[:, None] - starts
    fractions = (offsets * edges).sum(axis=2) / np.maximum((edges**2).sum(axis=1), 1e-12)
    residuals = offsets - np.clip(fractions, 0, 1)[..., None] * edges
    return np.linalg.norm(residuals, axis=2).min(axis=1).max()


def find_difference(actual_svg, expected_svg):
    """Describe the first shape that differs in style, character or position, or return None."""
    actual_shapes, expected_shapes = list_shapes(actual_svg), list_shapes(expected_svg)
    for actual, expected in zip(actual_shapes, expected_shapes, strict=False):
        for field in ("group", "style", "glyph"):
            if getattr(actual, field) != getattr(expected, field):
                return f"{actual.group}: {getattr(actual, field)} != {getattr(expected, field)}"
        if bool(actual.polylines) != bool(expected.polylines):
            return f"{actual.group} is empty in one figure"
        if actual.polylines:
            distance = max(
                compute_max_distance(actual.polylines, expected.polylines),
                compute_max_distance(expected.polylines, actual.polylines),
            )
            if distance > TOLERANCE_POINTS:
                return f"{actual.group} is {distance:.2f} points out of position"
    if len(actual_shapes) != len(expected_shapes):
        return f"{len(actual_shapes)} shapes != {len(expected_shapes)}"
    return None
