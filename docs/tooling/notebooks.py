"""Convert a lesson to a Jupyter notebook that installs linreg and checks the exercises."""

import re
import tomllib
from pathlib import Path
from pprint import pformat
from typing import Any

from click import ClickException
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tooling.blocks import FENCE_PATTERN, find_blocks, find_exercise_titles
from tooling.browser.figure_style import PLOT_STYLE
from tooling.execute import Block
from tooling.notebook_prose import SITE_URL, convert_prose, flatten_admonitions

TOOLING_DIRECTORY = Path(__file__).resolve().parent
SETUP_MODULES = ["checking.py", "diagnosis.py", "runner.py", "jupyter.py"]
COLLAPSED_METADATA = {"jupyter": {"source_hidden": True}, "cellView": "form"}  # Jupyter; Colab
KERNEL_SPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}
# The requirement for each package that a `build` block may import, and that linreg does not need.
OPTIONAL_REQUIREMENTS = {
    "dask": "dask[array,dataframe]",
    "pandas": "pandas",
    "polars": "polars",
    "statsmodels": "statsmodels",
}

INTRODUCTION = f"""\
Run the next two cells first. One [installs linreg]({SITE_URL}how-to/install/) from the course's
site, and the other sets up the figures and the exercises. A cell that starts with `%%exercise` is
checked whenever you run it.
"""
SETUP_TEMPLATE = """\
# @title Set up the figures, and the checks of the exercises
def _set_up_lesson():
    import importlib, pathlib, sys, tempfile

    importlib.invalidate_caches()  # finds the packages that were just installed
    import matplotlib.pyplot as plt

    plt.rcParams.update({style})
    directory = tempfile.mkdtemp()
    pathlib.Path(directory, "lesson_tools").mkdir()
    for name, source in {sources}.items():
        pathlib.Path(directory, "lesson_tools", name).write_text(source, "utf-8")
    sys.path.append(directory)
    from lesson_tools.jupyter import register_exercise_magic

    register_exercise_magic(get_ipython(), {checks})

_set_up_lesson()"""


def build_notebook(text: str, page_path: str) -> Any:
    """Convert the Markdown `text` of the lesson served at `page_path` to a notebook."""
    exercise_numbers = find_exercise_numbers(text)
    text = re.sub(r"(?s)\A---\n.*?\n---\n", "", text)  # remove the YAML front matter
    text = flatten_admonitions(text + "\n")
    blocks = find_blocks(text)
    cells = []
    prose, offset = "", 0
    for fence in FENCE_PATTERN.finditer(text):
        prose += convert_prose(text[offset : fence.start()], page_path)
        offset, block = fence.end(), blocks.get(fence.start())
        listing = fence[0].replace(fence["header"], fence["header"].partition(" ")[0], 1)
        if block is None or block.kind == "solution":
            prose += listing
        elif block.language == "bash" and not has_only_linreg_commands(block.code):
            prose += "" if "hide" in block.flags else listing + "\n\n"
            prose += f"[The output is in the lesson's page.]({SITE_URL}{page_path})"
        elif block.kind != "check":
            cells += [new_markdown_cell(prose.strip()), build_code_cell(block, exercise_numbers)]
            prose = ""
    cells.append(new_markdown_cell((prose + convert_prose(text[offset:], page_path)).strip()))

    exercises = [block for block in blocks.values() if block.kind == "exercise"]
    checks = {exercise_numbers[exercise.id]: exercise.check for exercise in exercises}
    install_cell = build_install_cell(list(blocks.values()))
    first_cells = [new_markdown_cell(INTRODUCTION), install_cell, build_setup_cell(checks)]
    cells = first_cells + [cell for cell in cells if cell.source]
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"  # a random id would change the file at every build
    return new_notebook(cells=cells, metadata={"kernelspec": KERNEL_SPEC})


def find_exercise_numbers(text: str) -> dict[str, int]:
    """Return the number in each coding exercise's title, by block id."""
    numbers: dict[str, int] = {}
    for block_id, title in find_exercise_titles(text).items():
        match = re.match(r"Exercise (\d+)\b", title)
        if not match or int(match[1]) in numbers.values():
            raise ClickException(
                f'Exercise id={block_id} needs its own title "Exercise N: …", not "{title}".'
            )
        numbers[block_id] = int(match[1])
    return numbers


def has_only_linreg_commands(script: str) -> bool:
    """Return whether each line of `script` calls linreg, with no syntax specific to bash."""
    return all(re.fullmatch(r"linreg [\w ./=,-]+", line) for line in script.splitlines())


def build_code_cell(block: Block, exercise_numbers: dict[str, int]) -> Any:
    code = block.code
    if block.language == "bash":
        # The kernel's scripts directory may not be on PATH.
        commands = [f'!"{{sys.executable}}" -m {line}' for line in code.splitlines()]
        code = "\n".join(["import sys", "", *commands])
    elif block.kind == "exercise":
        magic_line = " ".join(["%%exercise", str(exercise_numbers[block.id]), *block.flags])
        code = f"{magic_line}\n{code}"
    elif block.kind == "figure":
        code += ";"  # suppresses the value of the last expression
    if "rows" in block.flags:
        code = f"# This needs the housing rows: linreg study --download\n{code}"

    metadata: dict[str, Any] = {"block_id": block.id} if block.id else {}
    if "raises" in block.flags or "rows" in block.flags:
        metadata["tags"] = ["raises-exception"]
    if "hide" in block.flags:
        metadata["jupyter"] = COLLAPSED_METADATA["jupyter"]
    return new_code_cell(code, metadata=metadata)


def build_install_cell(blocks: list[Block]) -> Any:
    pyproject = tomllib.loads((TOOLING_DIRECTORY.parents[1] / "pyproject.toml").read_text("utf-8"))
    wheel_name = f"linreg_course-{pyproject['project']['version']}-py3-none-any.whl"
    requirements = [f"{SITE_URL}assets/vendor/{wheel_name}"]
    code = "\n".join(block.code for block in blocks)
    imported = re.findall(r"(?m)^ *(?:import|from) (\w+)", code)
    requirements += [text for name, text in OPTIONAL_REQUIREMENTS.items() if name in imported]
    return new_code_cell("%pip install --quiet " + " ".join(f'"{text}"' for text in requirements))


def build_setup_cell(checks: dict[int, str]) -> Any:
    directory = TOOLING_DIRECTORY / "browser"
    sources = {name: (directory / name).read_text("utf-8") for name in SETUP_MODULES}
    code = SETUP_TEMPLATE.format(style=pformat(PLOT_STYLE), sources=sources, checks=checks)
    return new_code_cell(code, metadata=COLLAPSED_METADATA)
