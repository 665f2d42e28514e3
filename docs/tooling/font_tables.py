"""Export matplotlib's fonts as the arrays that browser/substitutes/fonts.py reads."""

import io
import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib
import numpy as np
from fontTools.ttLib import TTFont
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font, LoadFlags

FONT_DIRECTORY = Path(matplotlib.get_data_path(), "fonts", "ttf")
LIGATURE_CANDIDATES = ["ffi", "ffl", "ff", "fi", "fl"]  # longest first, the order of matching


def list_font_files() -> list[Path]:
    return sorted(path for path in FONT_DIRECTORY.glob("*.ttf") if "LastResort" not in path.name)


def export_font_list() -> tuple[str, bytes]:
    """Return the name and content of a font cache that lists only matplotlib's own fonts."""
    manager = object.__new__(font_manager.FontManager)
    vars(manager).update(vars(font_manager.fontManager), afmlist=[])
    manager.ttflist = [
        replace(entry, fname=f"fonts/ttf/{Path(entry.fname).name}")
        for entry in font_manager.fontManager.ttflist
        if Path(entry.fname) in list_font_files()
    ]
    with TemporaryDirectory() as directory:
        path = Path(directory, f"fontlist-v{vars(manager)['_version']}.json")
        font_manager.json_dump(manager, path)
        return path.name, path.read_bytes()


def export_font_tables(path: Path) -> bytes:
    """Return the metrics and outlines of the font at `path` as an .npz file, in font units."""
    font = FT2Font(str(path))
    font.set_size(font.units_per_EM, 72)
    advances, bounds, outlines = [], [], []
    for index in range(font.num_glyphs):
        glyph = font.load_glyph(index, LoadFlags.NO_HINTING)  # type: ignore[arg-type]
        advances.append(glyph.linearHoriAdvance / 65536)
        bounds.append(np.divide(glyph.bbox, 64))
        outlines.append(font.get_path())
    buffer = io.BytesIO()
    np.savez_compressed(
        buffer,
        metadata=json.dumps(collect_metadata(font)),
        charmap=np.array(list(font.get_charmap().items()), dtype=np.int32),
        kerning=np.array(read_kerning_pairs(path), dtype=np.int32),
        advances=np.array(advances, dtype=np.float32),
        bounds=np.array(bounds, dtype=np.float32),
        outline_starts=np.cumsum([0, *(len(codes) for _, codes in outlines)], dtype=np.int32),
        vertices=np.concatenate([vertices for vertices, _ in outlines], dtype=np.float32),
        codes=np.concatenate([codes for _, codes in outlines]).astype(np.uint8),
    )
    return buffer.getvalue()


def collect_metadata(font: FT2Font) -> dict[str, Any]:
    ligatures = {}
    if {ord(letter) for letter in "fil"} <= font.get_charmap().keys():
        for text in LIGATURE_CANDIDATES:
            first_item, *other_items = font._layout(text, LoadFlags.NO_HINTING)
            if not other_items:
                ligatures[text] = first_item.glyph_index
    tables = {
        "head": font.get_sfnt_table("head"),
        "hhea": font.get_sfnt_table("hhea"),
        "OS/2": font.get_sfnt_table("OS/2"),
    }
    return {
        "postscript_name": font.postscript_name,
        "family_name": font.family_name,
        "ligatures": ligatures,
        "sfnt_tables": {
            name: table and {key: value for key, value in table.items() if isinstance(value, int)}
            for name, table in tables.items()
        },
    }


def read_kerning_pairs(path: Path) -> list[tuple[int, int, int]]:
    """Return (left glyph, right glyph, adjustment) triples, which FT2Font cannot enumerate."""
    with TTFont(path) as font:
        subtables = font["kern"].kernTables if "kern" in font else []
        return [
            (font.getGlyphID(left), font.getGlyphID(right), adjustment)
            for subtable in subtables
            for (left, right), adjustment in subtable.kernTable.items()
        ]
