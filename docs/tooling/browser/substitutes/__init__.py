"""NumPy substitutes for the compiled modules that matplotlib needs to draw SVG.

matplotlib, kiwisolver and Pillow have no WebAssembly wheels. The substitutes keep the names and
signatures of the originals, which are private to the pinned version of matplotlib. Any compiled
function without a substitute raises NotImplementedError when called.
"""

import sys
from types import ModuleType
from typing import Any

from . import fonts, layout_solver, paths
from .unsupported import raise_unsupported

RASTER_FEATURE = "raster images (imshow, matshow and PNG files; pcolormesh can draw a matrix)"
INTERPOLATION_NAMES = (
    "NEAREST BILINEAR BICUBIC SPLINE16 SPLINE36 HANNING HAMMING HERMITE KAISER QUADRIC CATROM "
    "GAUSSIAN BESSEL MITCHELL SINC LANCZOS BLACKMAN"
)


def create_module(name: str, feature: str, **attributes: Any) -> ModuleType:
    """Return a module with `attributes`, whose other names report `feature` as unsupported."""

    class Unsupported:  # a class, because matplotlib also uses these names in isinstance
        def __init__(self, *_: Any, **__: Any) -> None:
            raise_unsupported(feature)

    def get_missing_attribute(attribute: str) -> type[Unsupported]:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        return Unsupported

    module = ModuleType(name)
    vars(module).update(attributes, __getattr__=get_missing_attribute)
    return module


def install_substitutes() -> None:
    """Add the substitutes to sys.modules. Call this before importing matplotlib."""
    interpolations = {name: index for index, name in enumerate(INTERPOLATION_NAMES.split())}
    path_functions = {name: getattr(paths, name) for name in paths.__all__}
    modules = [
        create_module("matplotlib._path", "this operation on paths", **path_functions),
        create_module("matplotlib._image", RASTER_FEATURE, **interpolations),
        create_module("matplotlib._qhull", "triangular grids"),
        create_module("matplotlib._tri", "triangular grids"),
        create_module("matplotlib._c_internal_utils", "windows", display_is_valid=lambda: False),
        create_module("matplotlib.backends._backend_agg", RASTER_FEATURE),
        create_module("matplotlib.backends.backend_pdf", "PDF files"),
        create_module("matplotlib.backends.backend_ps", "PostScript files"),
        create_module("matplotlib.backends.backend_pgf", "LaTeX"),
        create_module("fontTools", "LaTeX"),
        create_module("fontTools.agl", "LaTeX"),
    ]
    pillow_modules = {
        name: create_module(f"PIL.{name}", RASTER_FEATURE)
        for name in ["Image", "PngImagePlugin", "features"]
    }
    modules += [create_module("PIL", RASTER_FEATURE, **pillow_modules), *pillow_modules.values()]
    sys.modules.update({module.__name__: module for module in modules})
    sys.modules.update({"matplotlib.ft2font": fonts, "kiwisolver": layout_solver})
