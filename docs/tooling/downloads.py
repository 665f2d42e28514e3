"""Download the browser's dependencies at pinned versions, into a cache that outlasts a build."""

import hashlib
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

PROJECT_ROOT = Path(__file__).resolve().parents[2]
VENDOR_DIRECTORY = PROJECT_ROOT / "docs" / "assets" / "vendor"
DOWNLOAD_CACHE = PROJECT_ROOT / ".cache" / "downloads"

VERSIONS = {
    "katex": "0.19.6",
    "pyodide": "314.0.8",
    "numpy": "2.6.0",
    "matplotlib": "3.11.2",  # the `docs` extra in pyproject.toml pins the same version
    "contourpy": "1.4.0",
    "cycler": "0.12.1",
    "packaging": "26.4",
    "pyparsing": "3.3.4",
    "python_dateutil": "4.0.0",
}
SHA256 = {
    "katex": "cf348da4fc30d70ef79a2f0a4def02c734c7fce26b0b401f995ec0f31a02b771",
    "pyodide": "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb",
    "numpy": "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc",
    "matplotlib": "8c8255de28f986d935a64c9ca71c0ec2d2f41d355691f5ea684725dc91413f71",
    "contourpy": "fa1b787362a3856e63dd2b89449f6c384d55ee1beb8f94f4bcc871b40f02462c",
    "cycler": "85cef7cff222d8644161529808465972e51340599459b8ac3ccbac5a854e0d30",
    "packaging": "81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2",
    "pyparsing": "908d480b884e4c8418067f47abf4c4a90ac920b2b4e9436d6ca18080337b2dac",
    "python_dateutil": "a5e246f79eb80475e691bf93862cead98decd8a498cf53ba0516fcdc0f50dc1c",
}
# The version of Pyodide determines these two.
PYTHON_VERSION = "3.14"
PLATFORM_TAG = "pyemscripten_2026_0_wasm32"


def download_npm_package(name: str) -> Path:
    command = [shutil.which("npm") or "npm", "pack", "--silent", f"{name}@{VERSIONS[name]}"]
    return download_file(name, "tgz", command)


def download_wheel(name: str, platform: str = PLATFORM_TAG) -> Path:
    command = [sys.executable, "-m", "pip", "download", "--quiet", f"{name}=={VERSIONS[name]}"]
    command += ["--no-deps", "--only-binary=:all:"]
    command += ["--python-version", PYTHON_VERSION, "--platform", platform]
    return download_file(name, "whl", command)


def download_file(name: str, extension: str, command: list[str]) -> Path:
    """Return the cached archive of `name`, running `command` unless one matches SHA256[name]."""
    pattern = f"{name}-{VERSIONS[name]}*.{extension}"
    for path in DOWNLOAD_CACHE.glob(pattern):
        if compute_checksum(path) == SHA256[name]:
            return path
        path.unlink()
    DOWNLOAD_CACHE.mkdir(parents=True, exist_ok=True)
    run_program(command, DOWNLOAD_CACHE)
    for path in DOWNLOAD_CACHE.glob(pattern):
        if compute_checksum(path) == SHA256[name]:
            return path
    sys.exit(f"Could not fetch {pattern} with its pinned checksum: {' '.join(command)}")


def compute_checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def run_program(command: list[str], working_directory: Path) -> int:
    """Run `command` without its standard output, and return its exit status."""
    try:
        return subprocess.run(command, cwd=working_directory, stdout=subprocess.DEVNULL).returncode
    except FileNotFoundError:
        sys.exit(f"Building the site needs {command[0]}: install Node.js and build again.")


def read_npm_files(name: str, prefix: str, patterns: list[str]) -> Iterator[tuple[str, bytes]]:
    """Yield the unprefixed name and the content of each file named `prefix` + a pattern."""
    with tarfile.open(download_npm_package(name)) as archive:
        for member in archive:
            is_match = any(fnmatch(member.name, prefix + pattern) for pattern in patterns)
            if is_match and (file := archive.extractfile(member)):
                yield member.name.removeprefix(prefix), file.read()


def write_if_changed(path: Path, content: bytes) -> None:
    """Write `content` only if it differs, so that a file watcher does not trigger a rebuild."""
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
