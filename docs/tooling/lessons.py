"""Generate each lesson's Jupyter notebook, and the lesson index that assets/lessons.js reads."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from markdown import Markdown

from tooling.blocks import EDITABLE_KINDS, find_blocks, find_exercise_titles
from tooling.notebooks import build_notebook

DOCS_DIRECTORY = Path(__file__).resolve().parents[1]


def generate_lesson_files() -> Iterator[tuple[str, str]]:
    """Yield the path, relative to the vendor directory, and the text of each generated file."""
    lesson_index = {}
    for file in sorted(DOCS_DIRECTORY.glob("course/*.md")):
        text = expand_snippets(file.read_text("utf-8"))
        name = f"notebooks/{file.stem}.ipynb"
        page_path = f"course/{file.stem}/"
        lesson_index[page_path] = build_index_entry(text) | {"notebook": f"assets/vendor/{name}"}
        yield name, nbformat.writes(build_notebook(text, page_path))
    yield "lessons.json", json.dumps(lesson_index)


def expand_snippets(text: str) -> str:
    options = {
        "base_path": [str(DOCS_DIRECTORY.parent)],
        "check_paths": True,
        "dedent_subsections": True,
    }
    name = "pymdownx.snippets"
    md = Markdown(extensions=[name], extension_configs={name: options})
    return "\n".join(md.preprocessors["snippet"].run(text.split("\n")))


def build_index_entry(text: str) -> dict[str, Any]:
    """Return a lesson's title, the ids of its editable blocks, and its exercise titles by id."""
    block_ids = [block.id for block in find_blocks(text).values() if block.kind in EDITABLE_KINDS]
    title = re.findall(r"(?m)^# (.*)", text)[0]
    return {"title": title, "blocks": block_ids, "exercises": find_exercise_titles(text)}
