"""Precompile archives of Python modules for the browser, and cache them between builds."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from tooling.downloads import PROJECT_ROOT, VERSIONS, read_npm_files, run_program, write_if_changed

BYTECODE_CACHE = PROJECT_ROOT / ".cache" / "bytecode"
COMPILER_SCRIPT = Path(__file__).with_name("compile_bytecode.py")

Files = dict[str, bytes]  # content by relative path


@dataclass
class Archive:
    """A zip file to compile. `collect_files` is called only if `inputs` are not in the cache."""

    name: str
    inputs: bytes
    collect_files: Callable[[], Files]
    keep_source: bool = False
    optimize: int = 0  # as for `compile`: 2 removes docstrings

    @property
    def options(self) -> bytes:
        return json.dumps({"keep_source": self.keep_source, "optimize": self.optimize}).encode()

    @property
    def cache_path(self) -> Path:
        compiler = VERSIONS["pyodide"].encode() + COMPILER_SCRIPT.read_bytes()
        digest = hashlib.sha256(compiler + self.options + self.inputs).hexdigest()
        return BYTECODE_CACHE / self.name / f"{digest[:16]}.zip"


def compile_archives(archives: list[Archive]) -> Files:
    """Return each of `archives` compiled, by name. Pyodide starts only if one is not cached."""
    if uncached_archives := [archive for archive in archives if not archive.cache_path.exists()]:
        with TemporaryDirectory() as directory:
            compile_into_cache(uncached_archives, Path(directory))
    return {archive.name: archive.cache_path.read_bytes() for archive in archives}


def compile_into_cache(archives: list[Archive], directory: Path) -> None:
    for index, archive in enumerate(archives):
        with ZipFile(directory / f"{index}.source.zip", "w") as sources:
            sources.comment = archive.options
            for name, content in archive.collect_files().items():
                sources.writestr(name, content)
    for name, content in read_npm_files("pyodide", "package/", ["*"]):
        write_if_changed(directory / "pyodide" / name, content)
    arguments = [COMPILER_SCRIPT.with_suffix(".mjs"), directory / "pyodide", COMPILER_SCRIPT]
    if run_program(["node", *map(str, arguments)], directory):
        sys.exit("Pyodide could not compile the site's Python modules. Its error is above.")
    for index, archive in enumerate(archives):
        shutil.rmtree(archive.cache_path.parent, ignore_errors=True)
        # Renamed once complete, so that an interrupted build leaves no truncated entry.
        partial_path = archive.cache_path.with_suffix(".partial")
        write_if_changed(partial_path, (directory / f"{index}.zip").read_bytes())
        partial_path.replace(archive.cache_path)
