"""Populate docs/assets/vendor with the browser's dependencies: `python docs/tooling/assets.py`."""

import json
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from tooling.downloads import PROJECT_ROOT, VENDOR_DIRECTORY, read_npm_files, write_if_changed
from tooling.editor_bundle import load_editor_bundle
from tooling.lessons import generate_lesson_files
from tooling.python_runtime import generate_runtime_files


def update_vendor_directory() -> None:
    files = dict(generate_runtime_files())
    files |= collect_katex_files()
    files["codemirror.js"] = load_editor_bundle()
    for name, scene in compute_initial_scenes().items():
        files[f"charts/{name}.json"] = json.dumps(scene).encode()
    for name, text in generate_lesson_files():
        files[name] = text.encode()
    for name, content in files.items():
        write_if_changed(VENDOR_DIRECTORY / name, content)


def collect_katex_files() -> dict[str, bytes]:
    files = dict(read_npm_files("katex", "package/", ["LICENSE"]))
    files |= read_npm_files("katex", "package/dist/", ["katex.min.*", "fonts/*.woff2"])
    return {f"katex/{name}": content for name, content in files.items()}


def compute_initial_scenes() -> dict[str, object]:
    """Run tooling.initial_scenes in a subprocess, so that `mkdocs serve` uses the latest code."""
    command = [sys.executable, "-B", "-m", "tooling.initial_scenes"]
    return dict(json.loads(subprocess.check_output(command, cwd=PROJECT_ROOT / "docs")))


if __name__ == "__main__":
    update_vendor_directory()
