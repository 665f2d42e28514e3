"""The NumPy substitutes for matplotlib's compiled modules, against the compiled originals."""

import importlib
import re
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from matplotlib import _layoutgrid, _path, ft2font
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.site

NAN, INF = np.nan, np.inf
TRANSFORM = Affine2D().rotate(0.3).scale(40, 25).translate(100, 80)
CLIP_RECTANGLE = (0, 0, 200, 150)
SVG_OPERATORS = [b"M", b"L", b"Q", b"C", b"z"]
SQUARE = [(0, 0), (2, 0), (2, 2), (0, 2), (0, 0)]
RANDOM_POINTS = np.random.default_rng(0).normal(scale=2, size=(400, 2))
CLOSED_PATHS = {
    "anticlockwise": Path(SQUARE, closed=True),
    "clockwise": Path(SQUARE[::-1], closed=True),
    "star": Path.unit_regular_star(5),
    "circle": Path.circle(radius=2),
    "two squares": Path.make_compound_path(
        Path(SQUARE, closed=True), Path(np.subtract(SQUARE, 3), closed=True)
    ),
}
POLYLINES = {
    "zigzag": Path(RANDOM_POINTS[:40]),
    "gaps": Path([(NAN, 0), (0, 0), (1, 1), (INF, 2), (2, 0), (1, -1), (0, NAN), (NAN, 1), (0, 1)]),
}
PATHS = {
    **CLOSED_PATHS,
    **POLYLINES,
    "quadratic": Path([(0, 0), (1, 2), (2, 0)], [1, 3, 3]),
    "closed with a gap": Path([(0, 0), (2, 0), (NAN, 2), (1, 3), (0, 2), (0, 0)], closed=True),
    "empty": Path(np.empty((0, 2))),
}


@pytest.fixture
def substitutes(tooling):
    return importlib.import_module("tooling.browser.substitutes")


def list_segments(path_data):
    """Return each visible command of SVG path data, with its starting point, to 4 decimals."""
    segments, position, subpath_start = [], None, None
    for operator, text in re.findall(r"([MLQCz])([^MLQCz]*)", path_data.decode()):
        numbers = [round(float(number), 4) for number in text.split()]
        if operator == "M":
            subpath_start = numbers
        elif operator == "z":
            operator, numbers = "L", subpath_start
        if operator != "M" and numbers != position:
            segments.append((operator, position, numbers))
        position = numbers[-2:]
    return segments


@pytest.mark.parametrize("points", [RANDOM_POINTS, [1, 2], [[NAN, 1], [INF, 2]], np.empty((0, 2))])
def test_affine_transform_matches_original(substitutes, points):
    arguments = np.array(points, dtype=float), TRANSFORM.get_matrix()
    actual = substitutes.paths.affine_transform(*arguments)
    assert_allclose(actual, _path.affine_transform(*arguments), strict=True)


@pytest.mark.parametrize(
    ("name", "clip"),
    [(name, None) for name in PATHS]
    + [(name, CLIP_RECTANGLE) for name in [*POLYLINES, "two squares"]],
)
def test_convert_to_string_draws_original_segments(substitutes, name, clip):
    arguments = PATHS[name], TRANSFORM, clip, False, None, 6, SVG_OPERATORS, False
    actual = substitutes.paths.convert_to_string(*arguments)
    assert list_segments(actual) == list_segments(_path.convert_to_string(*arguments))


def test_convert_to_string_diverging_line_is_clipped_accurately(substitutes):
    path = Path([(-1e200, -1e200), (50, 50), (1e300, 50)])
    arguments = path, None, CLIP_RECTANGLE, False, None, 6, SVG_OPERATORS, False
    assert list_segments(substitutes.paths.convert_to_string(*arguments)) == [
        ("L", [-1, -1], [50, 50]),
        ("L", [50, 50], [201, 50]),
    ]


@pytest.mark.parametrize("name", ["zigzag", "gaps", "quadratic", "empty"])
def test_cleanup_path_matches_original(substitutes, name):
    arguments = PATHS[name], TRANSFORM, True, None, False, 1.0, False, True, None
    vertices, codes = substitutes.paths.cleanup_path(*arguments)
    expected_vertices, expected_codes = _path.cleanup_path(*arguments)
    assert_array_equal(codes, expected_codes, strict=True)
    assert_allclose(vertices[:-1], expected_vertices[:-1])  # the vertex of STOP is arbitrary


@pytest.mark.parametrize("closed_only", [False, True])
@pytest.mark.parametrize("name", ["star", "two squares", "zigzag"])
def test_convert_path_to_polygons_matches_original(substitutes, name, closed_only):
    arguments = PATHS[name], TRANSFORM, 0, 0, closed_only
    actual = substitutes.paths.convert_path_to_polygons(*arguments)
    for polygon, expected in zip(actual, _path.convert_path_to_polygons(*arguments), strict=True):
        assert_allclose(polygon, expected)


@pytest.mark.parametrize("radius", [0, 6, -6])
@pytest.mark.parametrize("name", CLOSED_PATHS)
def test_points_in_path_matches_original(substitutes, name, radius):
    points = TRANSFORM.transform(np.vstack([RANDOM_POINTS, [NAN, 1]]))
    arguments = points, radius, PATHS[name], TRANSFORM
    actual = substitutes.paths.points_in_path(*arguments)
    mismatch_count = np.sum(actual != _path.points_in_path(*arguments))
    # The original approximates curves differently, and mitres the corners of an expanded path.
    assert mismatch_count <= (1 if radius or name == "circle" else 0)
    assert substitutes.paths.point_in_path(*points[0], *arguments[1:]) == actual[0]


@pytest.mark.parametrize("filled", [False, True])
@pytest.mark.parametrize("name", ["anticlockwise", "star", "zigzag", "empty"])
def test_path_intersects_rectangle_matches_original(substitutes, name, filled):
    first_corners = RANDOM_POINTS[40:]  # the earlier points are vertices of the zigzag
    rectangles = np.hstack([first_corners, first_corners + first_corners[::-1] / 8])
    actual, expected = (
        [module.path_intersects_rectangle(PATHS[name], *corners, filled) for corners in rectangles]
        for module in (substitutes.paths, _path)
    )
    assert actual == expected


@pytest.mark.parametrize("transform_count", [0, 1, 3])
@pytest.mark.parametrize("offset_count", [1, 7])
def test_get_path_collection_extents_matches_original(substitutes, transform_count, offset_count):
    paths = [PATHS["circle"], PATHS["gaps"]]
    matrices = [Affine2D().rotate(k).scale(k + 1).get_matrix() for k in range(transform_count)]
    offsets = np.vstack([RANDOM_POINTS[:offset_count], [NAN, 0], [-3, -4]])
    arguments = Affine2D().scale(5), paths, np.reshape(matrices, (-1, 3, 3)), offsets, TRANSFORM
    actual = substitutes.paths.get_path_collection_extents(*arguments)
    expected = _path.get_path_collection_extents(*arguments)
    assert_allclose(np.append(*actual), np.append(*expected))


@pytest.mark.parametrize("box_count", [0, 200])
def test_count_bboxes_overlapping_bbox_matches_original(substitutes, box_count):
    boxes = np.round(RANDOM_POINTS).reshape(-1, 2, 2)[:box_count]  # integers, so that some touch
    arguments = Bbox([[2, 0], [-1, 1]]), boxes
    actual = substitutes.paths.count_bboxes_overlapping_bbox(*arguments)
    assert actual == _path.count_bboxes_overlapping_bbox(*arguments)


@pytest.mark.parametrize("values", [[], [NAN], [1, 1, 2], [1, NAN, 2], [2, NAN, 1], [-INF, INF]])
def test_is_sorted_and_has_non_nan_matches_original(substitutes, values):
    array = np.array(values, dtype=float)
    actual = substitutes.paths.is_sorted_and_has_non_nan(array)
    assert actual == _path.is_sorted_and_has_non_nan(array)


@pytest.fixture(scope="session")
def exported_fonts():
    return {}


@pytest.fixture(params=["DejaVuSans", "DejaVuSans-Oblique", "DejaVuSerif"])
def fonts(request, substitutes, exported_fonts, tmp_path_factory):
    """The substitute and the original of one font, at the size that the SVG backend uses."""
    from tooling.font_tables import FONT_DIRECTORY, export_font_tables

    source_path = FONT_DIRECTORY / f"{request.param}.ttf"
    if source_path not in exported_fonts:
        exported_fonts[source_path] = tmp_path_factory.mktemp("fonts") / source_path.name
        exported_fonts[source_path].write_bytes(export_font_tables(source_path))
    substitute = substitutes.fonts.FT2Font(str(exported_fonts[source_path]))
    original = ft2font.FT2Font(str(source_path))
    substitute.set_size(100, 72)
    original.set_size(100, 72)
    return SimpleNamespace(substitute=substitute, original=original)


@pytest.mark.parametrize("text", ["AVATAR, To y", "the first coefficient", " −0.25 ", "θ ŷ²", ""])
def test_font_layout_matches_original(fonts, text):
    flags = ft2font.LoadFlags.NO_HINTING
    actual, expected = fonts.substitute._layout(text, flags), fonts.original._layout(text, flags)
    assert [item.glyph_index for item in actual] == [item.glyph_index for item in expected]
    assert_allclose([item.x for item in actual], [item.x for item in expected], atol=0.2)
    extents = []
    for font in (fonts.substitute, fonts.original):
        font.set_text(text, 0.0, flags=flags)
        extents.append([*font.get_width_height(), font.get_descent()])
    assert_allclose(*extents, atol=0.2 * 64)


@pytest.mark.parametrize("character", "gθ√ ")
def test_font_glyph_matches_original(fonts, character):
    index = fonts.original.get_char_index(ord(character))
    assert fonts.substitute.get_char_index(ord(character)) == index
    actual = fonts.substitute.load_glyph(index)
    expected = fonts.original.load_glyph(index, ft2font.LoadFlags.NO_HINTING)
    for name, value in vars(actual).items():
        assert_allclose(value, getattr(expected, name), atol=2, rtol=1e-4, err_msg=name)
    (vertices, codes), expected_path = fonts.substitute.get_path(), fonts.original.get_path()
    assert_allclose(vertices, expected_path[0], atol=2 / 64)
    assert_array_equal(codes, expected_path[1])


def test_font_combining_accent_is_above_tall_letter(fonts):
    letter, accent = fonts.substitute._layout("θ\N{COMBINING CIRCUMFLEX ACCENT}", flags=None)
    letter_box, accent_box = (
        np.divide(fonts.original.load_glyph(item.glyph_index).bbox, 64) + [item.x, item.y] * 2
        for item in (letter, accent)
    )
    assert 0 < accent_box[1] - letter_box[3] < 10
    assert accent_box[::2].mean() == pytest.approx(letter_box[::2].mean(), abs=1)


def test_font_kerning_matches_original(fonts):
    for pair in ["AV", "To", "xx"]:
        arguments = *map(fonts.original.get_char_index, map(ord, pair)), ft2font.Kerning.DEFAULT
        assert fonts.substitute.get_kerning(*arguments) == fonts.original.get_kerning(*arguments)


def test_font_missing_glyph_warns(fonts):
    with pytest.warns(UserWarning, match="Glyph 27721 .* missing from font"):
        fonts.substitute.set_text("汉", 0.0, flags=None)


def draw_grid(figure):
    axes = figure.subplots(2, 3, width_ratios=[1, 2, 1], height_ratios=[3, 2])
    axes[0, 1].set(title="two\nlines", ylabel="y", ylim=(0, 12345))
    figure.supxlabel("x")


def draw_mosaic_with_colorbar(figure):
    axes = figure.subplot_mosaic("ab;cc")
    figure.colorbar(axes["b"].scatter([1, 2], [1, 2], c=[0, 1], label="points"))
    figure.legend(loc="outside upper center")


def draw_nested_grids(figure):
    left, right = figure.subfigures(1, 2, width_ratios=[2, 1])
    left.add_gridspec(1, 1)[0].subgridspec(2, 2).subplots()
    right.subplots().set(xlabel="x")


@pytest.mark.parametrize("draw", [draw_grid, draw_mosaic_with_colorbar, draw_nested_grids])
def test_layout_solver_positions_axes_as_kiwisolver(substitutes, monkeypatch, draw):
    def compute_positions():
        figure = Figure(layout="constrained")
        draw(figure)
        figure.draw_without_rendering()
        return [ax.get_position().bounds for ax in figure.axes]

    expected = compute_positions()
    monkeypatch.setattr(_layoutgrid, "kiwi", substitutes.layout_solver)
    assert_allclose(compute_positions(), expected, atol=1e-9)


def test_layout_solver_without_room_for_axes_warns(substitutes, monkeypatch):
    monkeypatch.setattr(_layoutgrid, "kiwi", substitutes.layout_solver)
    figure = Figure(figsize=(1, 1), layout="constrained")
    draw_grid(figure)
    with pytest.warns(UserWarning, match="constrained_layout not applied"):
        figure.draw_without_rendering()


def test_installed_matplotlib_is_version_in_page(tooling):
    from tooling.downloads import VERSIONS

    assert matplotlib.__version__ == VERSIONS["matplotlib"]
