"""A substitute for matplotlib.ft2font: unhinted glyphs, from tables that the build exports.

The file at each font's path holds the arrays of tooling.font_tables, in font units. An empty file
is a placeholder, and is downloaded on first use.
"""

from __future__ import annotations

import json
import re
import unicodedata
from dataclasses import dataclass
from enum import Enum, Flag
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import host
from .unsupported import raise_unsupported

CharacterCodeType = GlyphIndexType = int
Kerning = Enum("Kerning", "DEFAULT UNFITTED UNSCALED")
LoadFlags = Flag("LoadFlags", "DEFAULT NO_HINTING NO_AUTOHINT FORCE_AUTOHINT TARGET_LIGHT")
RenderMode = Enum("RenderMode", "NORMAL MONO")

SUBPIXELS = 64  # FreeType reports lengths in 64ths of a pixel
LINEAR_SUBPIXELS = 65536  # except linearHoriAdvance
MISSING_GLYPH_INDEX = 0
ACCENT_GAP = 0.05  # as a fraction of the font size


class FontTables:
    def __init__(self, path: Path) -> None:
        if path.stat().st_size == 0:
            host.download_file(f"fonts/{path.stem}.npz", str(path))
        with np.load(path) as arrays:
            self.metadata: dict[str, Any] = json.loads(arrays["metadata"].item())
            self.charmap: dict[int, int] = dict(arrays["charmap"].tolist())
            self.kerning: dict[tuple[int, int], int] = {
                (left, right): gap for left, right, gap in arrays["kerning"].tolist()
            }
            self.advances = arrays["advances"]
            self.bounds = arrays["bounds"]
            self.outline_starts = arrays["outline_starts"]
            self.vertices = arrays["vertices"]
            self.codes = arrays["codes"]


@cache
def load_font_tables(path: str) -> FontTables:
    return FontTables(Path(path))


@dataclass
class Glyph:
    bbox: tuple[int, int, int, int]
    width: int
    height: int
    horiBearingY: int
    linearHoriAdvance: int


@dataclass
class LayoutItem:
    ft_object: FT2Font
    glyph_index: int
    x: float
    y: float = 0.0


class FT2Font:
    def __init__(
        self,
        filename: str,
        *,
        _fallback_list: list[FT2Font] | None = None,
        _warn_if_used: bool = False,
        **_: Any,
    ) -> None:
        self.fname = filename
        self.is_last_resort = _warn_if_used
        self.fallbacks = [font for font in _fallback_list or [] if not font.is_last_resort]
        self.pixels_per_em = 12.0
        self.loaded_index = MISSING_GLYPH_INDEX
        self.clear()

    @cached_property
    def tables(self) -> FontTables:
        return load_font_tables(self.fname)

    @property
    def scale(self) -> float:
        """Pixels per font unit."""
        return self.pixels_per_em / int(self.get_sfnt_table("head")["unitsPerEm"])

    @property
    def postscript_name(self) -> str:
        return str(self.tables.metadata["postscript_name"])

    @property
    def family_name(self) -> str:
        return str(self.tables.metadata["family_name"])

    def get_sfnt_table(self, name: str) -> Any:
        return self.tables.metadata["sfnt_tables"][name]

    def clear(self) -> None:
        self.text_width = self.text_bottom = self.text_top = 0

    def set_charmap(self, index: int) -> None:
        """Do nothing: matplotlib calls this only on the last-resort font, which is not used."""

    def _set_transform(self, matrix: list[list[int]], offset: list[int]) -> None:
        """Do nothing: only the raster backend sets a transform other than the identity."""

    def set_size(self, points: float, dpi: float) -> None:
        for font in [self, *self.fallbacks]:
            font.pixels_per_em = points * dpi / 72

    def get_char_index(self, codepoint: int) -> int:
        return self.tables.charmap.get(codepoint, MISSING_GLYPH_INDEX)

    def get_kerning(self, left: int, right: int, mode: Kerning) -> int:
        """Return the kerning of two glyphs, rounded to whole pixels as for Kerning.DEFAULT."""
        return SUBPIXELS * round(self.tables.kerning.get((left, right), 0) * self.scale)

    def load_glyph(self, index: int, flags: LoadFlags | None = None) -> Glyph:
        self.loaded_index = index
        bounds = self.tables.bounds[index] * (self.scale * SUBPIXELS)
        left, bottom, right, top = map(round, bounds.tolist())
        advance = round(float(self.tables.advances[index]) * self.scale * LINEAR_SUBPIXELS)
        return Glyph((left, bottom, right, top), right - left, top - bottom, top, advance)

    def get_path(self) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
        start, end = self.tables.outline_starts[self.loaded_index : self.loaded_index + 2]
        vertices = self.tables.vertices[start:end].astype(float) * self.scale
        return np.round(vertices * SUBPIXELS) / SUBPIXELS, self.tables.codes[start:end]

    def _layout(self, text: str, flags: LoadFlags, **options: Any) -> list[LayoutItem]:
        """Position the glyphs of `text` from left to right, with kerning and ligatures."""
        if any(options.values()):
            raise_unsupported("font features or languages")
        if any(unicodedata.bidirectional(character) in ("R", "AL") for character in text):
            raise_unsupported("right-to-left text")
        items: list[LayoutItem] = []
        x = 0.0
        for font, index in self.find_glyphs(unicodedata.normalize("NFC", text)):
            if items and font.is_accent(index):
                items.append(font.position_accent(index, base=items[-1]))
                continue
            if items and items[-1].ft_object is font:
                x += font.tables.kerning.get((items[-1].glyph_index, index), 0) * font.scale
            items.append(LayoutItem(font, index, x))
            x += float(font.tables.advances[index]) * font.scale
        return items

    def is_accent(self, index: int) -> bool:
        """Return whether a glyph is a combining mark above the baseline, such as a hat."""
        return bool(self.tables.advances[index] == 0 and self.tables.bounds[index, 1] > 0)

    def position_accent(self, index: int, base: LayoutItem) -> LayoutItem:
        """Centre an accent above `base`. This approximates the font's own anchor points."""
        base_bounds = base.ft_object.tables.bounds[base.glyph_index] * base.ft_object.scale
        base_left, _, base_right, base_top = base_bounds.tolist()
        left, bottom, right, _ = (self.tables.bounds[index] * self.scale).tolist()
        x = base.x + (base_left + base_right - left - right) / 2
        y = max(0, base.y + base_top + ACCENT_GAP * self.pixels_per_em - bottom)
        return LayoutItem(self, index, x, y)

    def find_glyphs(self, text: str) -> list[tuple[FT2Font, int]]:
        """Return the font and glyph index of each character or ligature of `text`."""
        ligatures = self.tables.metadata["ligatures"]
        clusters = re.findall("|".join([*ligatures, "."]), text, re.DOTALL)
        return [
            (self, ligatures[cluster]) if cluster in ligatures else self.find_glyph(ord(cluster))
            for cluster in clusters
        ]

    def find_glyph(self, codepoint: int) -> tuple[FT2Font, int]:
        for font in [self, *self.fallbacks]:
            if index := font.get_char_index(codepoint):
                return font, index
        from matplotlib import _text_helpers

        _text_helpers.warn_on_missing_glyph(codepoint, self.family_name)
        return self, MISSING_GLYPH_INDEX

    def set_text(self, text: str, angle: float, flags: LoadFlags, **options: Any) -> None:
        self.clear()
        if items := self._layout(text, flags, **options):
            glyphs = [item.ft_object.load_glyph(item.glyph_index) for item in items]
            for item, glyph in zip(items, glyphs, strict=True):
                if glyph.linearHoriAdvance:
                    end = item.x + glyph.linearHoriAdvance / LINEAR_SUBPIXELS
                    self.text_width = round(end * SUBPIXELS)
            heights = [
                round(item.y * SUBPIXELS) + height
                for item, glyph in zip(items, glyphs, strict=True)
                for height in glyph.bbox[1::2]
            ]
            self.text_bottom, self.text_top = min(heights), max(heights)

    def get_width_height(self) -> tuple[int, int]:
        return self.text_width, self.text_top - self.text_bottom

    def get_descent(self) -> int:
        return -self.text_bottom
