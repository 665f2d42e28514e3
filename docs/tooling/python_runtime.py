"""Assemble the Python that runs in the page: Pyodide, NumPy, matplotlib and linreg."""

import io
import json
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder

from tooling.browser.figure_style import PLOT_STYLE
from tooling.browser.matplotlib_loader import CONFIG_DIRECTORY
from tooling.bytecode import Archive, Files, compile_archives
from tooling.downloads import PROJECT_ROOT, SHA256, VERSIONS, download_wheel, read_npm_files

TOOLING_DIRECTORY = Path(__file__).parent
PYODIDE_FILES = ["pyodide.mjs", "pyodide.asm.*", "pyodide-lock.json"]
NUMPY_EXCLUDES = ["*/tests/*", "*_tests.*.so", "*.pyi", "*.pxd", "*.h", "*.a", "numpy/f2py/*"]
# Only the Python files of this wheel are used: browser/substitutes replaces the compiled ones.
MATPLOTLIB_PLATFORM = "manylinux_2_28_x86_64"
MATPLOTLIB_DEPENDENCIES = ["contourpy", "cycler", "packaging", "pyparsing", "python_dateutil"]
MATPLOTLIB_EXCLUDES = [
    "*.pyi",
    "*-linux-gnu.so",
    "*/tests/*",
    "matplotlib.libs/*",
    "matplotlib/testing/*",
    "matplotlib/sphinxext/*",
    "matplotlib/backends/qt_editor/*",
    "matplotlib/backends/web_backend/*",
    *(f"matplotlib/backends/*{toolkit}*" for toolkit in ["gtk", "qt", "tk", "wx", "cairo"]),
    *(f"matplotlib/backends/backend_{file_type}.py" for file_type in ["pdf", "ps", "pgf"]),
    "matplotlib/mpl-data/fonts/*.afm",
    "matplotlib/mpl-data/fonts/*.ttf",
    "matplotlib/mpl-data/images/*",
    "matplotlib/mpl-data/sample_data/*",
]
PRELOADED_FONTS = ["DejaVuSans", "DejaVuSansDisplay"]  # all that plain text and log axes need


def generate_runtime_files() -> Iterator[tuple[str, bytes]]:
    """Yield the path, relative to the vendor directory, and the content of each file."""
    if version("matplotlib") != VERSIONS["matplotlib"]:
        sys.exit(
            f"Building the site needs matplotlib {VERSIONS['matplotlib']}, as in the page, "
            f'not {version("matplotlib")}. Run: pip install ".[docs]"'
        )
    for name, content in read_npm_files("pyodide", "package/", PYODIDE_FILES):
        # Stock nginx has no MIME type for .mjs, and a browser rejects a module without one.
        yield "pyodide/" + name.replace(".mjs", ".js"), content

    wheel_name, wheel = build_linreg_wheel()
    yield wheel_name, wheel

    archives = define_archives(wheel)
    compiled = compile_archives(list(archives.values()))
    # The browser downloads these fonts one by one, so their archive is only a cache entry.
    fonts = read_zip(compiled.pop(archives.pop("fonts").name))
    for name, content in (compiled | fonts).items():
        yield f"python/{name}", content
    manifest = {role: archive.name for role, archive in archives.items()}
    yield "python/manifest.json", json.dumps(manifest).encode()


def define_archives(linreg_wheel: bytes) -> dict[str, Archive]:
    recipe_files = ["python_runtime.py", "font_tables.py"]
    recipe = b"".join((TOOLING_DIRECTORY / name).read_bytes() for name in recipe_files)
    recipe += repr(SHA256).encode()
    linreg_files = read_zip(linreg_wheel) | collect_browser_files()
    return {
        "stdlib": Archive(f"stdlib-{VERSIONS['pyodide']}.zip", b"", collect_stdlib_files),
        "numpy": Archive(
            f"numpy-{VERSIONS['numpy']}.zip",
            repr([SHA256["numpy"], NUMPY_EXCLUDES]).encode(),
            lambda: read_zip(download_wheel("numpy").read_bytes(), NUMPY_EXCLUDES),
        ),
        "matplotlib": Archive(
            f"matplotlib-{VERSIONS['matplotlib']}.zip",
            recipe + repr(PLOT_STYLE).encode(),
            collect_matplotlib_files,
            optimize=2,  # without docstrings, it downloads and imports faster
        ),
        "fonts": Archive("fonts.zip", recipe, collect_font_files),
        # Lessons show linreg's source, with inspect.
        "linreg": Archive(
            "linreg.zip", repr(linreg_files).encode(), lambda: linreg_files, keep_source=True
        ),
    }


def build_linreg_wheel() -> tuple[str, bytes]:
    with TemporaryDirectory() as directory:
        builder = WheelBuilder(str(PROJECT_ROOT))
        (path,) = map(Path, builder.build(directory=directory, versions=["standard"]))
        return path.name, path.read_bytes()


def read_zip(content: bytes, excludes: list[str] | None = None) -> Files:
    with ZipFile(io.BytesIO(content)) as archive:
        return {
            name: archive.read(name)
            for name in archive.namelist()
            if not any(fnmatch(name, pattern) for pattern in excludes or [])
        }


def collect_stdlib_files() -> Files:
    ((_, content),) = read_npm_files("pyodide", "package/", ["python_stdlib.zip"])
    return read_zip(content)


def collect_browser_files() -> Files:
    """Return the `browser` package, and the diabetes data that scikit-learn usually supplies."""
    from linreg.datasets import _load_diabetes_columns

    files = {
        path.relative_to(TOOLING_DIRECTORY).as_posix(): path.read_bytes()
        for path in sorted(TOOLING_DIRECTORY.glob("browser/**/*.py"))
    }
    return files | {"linreg/diabetes.json": json.dumps(_load_diabetes_columns()).encode()}


def collect_matplotlib_files() -> Files:
    from tooling.font_tables import export_font_list, export_font_tables, list_font_files

    wheels = [download_wheel("matplotlib", MATPLOTLIB_PLATFORM)]
    wheels += map(download_wheel, MATPLOTLIB_DEPENDENCIES)
    files: Files = {}
    for wheel in wheels:
        files |= read_zip(wheel.read_bytes(), MATPLOTLIB_EXCLUDES)
    files["matplotlib/artist.py"] = remove_docstring_generation(files["matplotlib/artist.py"])
    for path in list_font_files():
        tables = export_font_tables(path) if path.stem in PRELOADED_FONTS else b""
        files[f"matplotlib/mpl-data/fonts/ttf/{path.name}"] = tables
    font_list_name, font_list = export_font_list()
    settings = PLOT_STYLE | {"backend": "module://browser.figure_backend", "savefig.format": "svg"}
    matplotlibrc = "".join(f"{key}: {value}\n" for key, value in settings.items())
    return files | {
        f"{CONFIG_DIRECTORY}/{font_list_name}": font_list,
        f"{CONFIG_DIRECTORY}/matplotlibrc": matplotlibrc.encode(),
    }


def remove_docstring_generation(artist_source: bytes) -> bytes:
    """Remove the call that documents each artist's `set`: a third of matplotlib's import time."""
    before, after = artist_source.split(b"cls._update_set_signature_and_docstring()")
    return before + b"pass" + after


def collect_font_files() -> Files:
    from tooling.font_tables import export_font_tables, list_font_files

    return {
        f"fonts/{path.stem}.npz": export_font_tables(path)
        for path in list_font_files()
        if path.stem not in PRELOADED_FONTS
    }
