"""Bundle CodeMirror into one ES module, at the versions pinned in codemirror/package.json."""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tooling.downloads import DOWNLOAD_CACHE

SOURCE_DIRECTORY = Path(__file__).with_name("codemirror")
SOURCE_FILES = [SOURCE_DIRECTORY / "package.json", SOURCE_DIRECTORY / "index.js"]
INSTALL_ARGUMENTS = ["install", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
BUNDLE_ARGUMENTS = ["exec", "--no", "--", "esbuild", "index.js", "--bundle", "--format=esm"]


def load_editor_bundle() -> bytes:
    """Return the bundle, building it only if DOWNLOAD_CACHE has none for SOURCE_FILES."""
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in SOURCE_FILES)).hexdigest()
    cached_file = DOWNLOAD_CACHE / f"codemirror-{digest[:16]}.js"
    if not cached_file.exists():
        bundle = build_editor_bundle()
        DOWNLOAD_CACHE.mkdir(parents=True, exist_ok=True)
        cached_file.write_bytes(bundle)
    return cached_file.read_bytes()


def build_editor_bundle() -> bytes:
    with TemporaryDirectory() as directory:
        for file in SOURCE_FILES:
            shutil.copy(file, directory)
        run_npm(INSTALL_ARGUMENTS, directory)
        script = run_npm([*BUNDLE_ARGUMENTS, "--minify"], directory)
        licence_files = Path(directory).glob("node_modules/**/LICENSE")
        licences = sorted({file.read_bytes() for file in licence_files})
    return script + b"\n/*\n" + b"\n".join(licences) + b"*/\n"


def run_npm(arguments: list[str], working_directory: str) -> bytes:
    """Return the standard output of npm, or exit with its error."""
    executable = shutil.which("npm")
    if executable is None:
        sys.exit("Building the site needs npm: install Node.js and build again.")
    process = subprocess.run([executable, *arguments], cwd=working_directory, capture_output=True)
    if process.returncode:
        error = process.stderr.decode(errors="replace")
        sys.exit(f"Could not bundle the editor. `npm {' '.join(arguments)}` failed:\n{error}")
    return process.stdout
