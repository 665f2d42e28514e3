"""Every lesson's notebook, executed from top to bottom in an environment with only a kernel."""

import functools
import json
import os
import re
import symtable
from pathlib import Path

import pytest
from bare_kernel import create_kernel_environment, write_stub_wheels

pytestmark = pytest.mark.site

COURSE_DIRECTORY = Path(__file__).parents[2] / "docs" / "course"
LESSONS = [
    file
    for file in sorted(COURSE_DIRECTORY.glob("*.md"))
    if os.getenv("LINREG_PAGE", "") in file.as_posix()
]
parametrize_lessons = pytest.mark.parametrize("file", LESSONS, ids=lambda file: file.stem)


def read_blocks(file):
    from tooling.blocks import find_blocks
    from tooling.lessons import expand_snippets

    return list(find_blocks(expand_snippets(file.read_text("utf-8"))).values())


@pytest.fixture(scope="session")
def get_kernel_environment(tmp_path_factory):
    """A function that returns the environment shared by notebooks with the same install cell."""
    wheel_directory = tmp_path_factory.mktemp("wheels")
    write_stub_wheels(wheel_directory)

    @functools.cache
    def get_environment(install_cell_source):
        return create_kernel_environment(tmp_path_factory.mktemp("kernel"), wheel_directory)

    return get_environment


@parametrize_lessons
def test_notebook_in_bare_kernel_installs_draws_and_checks(
    tooling, tmp_path, monkeypatch, site_url, get_kernel_environment, file
):
    import nbformat
    from nbclient import NotebookClient
    from tooling.lessons import expand_snippets
    from tooling.notebook_prose import SITE_URL
    from tooling.notebooks import build_notebook

    notebook = build_notebook(expand_snippets(file.read_text("utf-8")), f"course/{file.stem}/")
    nbformat.validate(notebook)
    for cell in notebook.cells:
        cell.source = cell.source.replace(SITE_URL, site_url)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    site_markup = r"(?m)^ *(?:!!!|\?\?\?|:::) .*|\]\([^):]*\.md\b|data-chart|md-button|--8<--"
    assert re.findall(site_markup, prose) == []

    blocks = read_blocks(file)
    starters = [cell for cell in notebook.cells if cell.source.startswith("%%exercise")]
    solutions = [block.code for block in blocks if block.kind == "solution"]
    answers = []
    for starter, solution in zip(starters, solutions, strict=True):
        magic = starter.source.partition("\n")[0]
        answers.append(nbformat.v4.new_code_cell(f"{magic}\n{solution}"))
        notebook.cells.insert(notebook.cells.index(starter) + 1, answers[-1])
    python, variables = get_kernel_environment(notebook.cells[1].source)
    command = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel_file = tmp_path / "kernels" / "bare" / "kernel.json"
    kernel_file.parent.mkdir(parents=True)
    kernel_file.write_text(json.dumps({"argv": command, "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    client = NotebookClient(
        notebook, kernel_name="bare", resources={"metadata": {"path": tmp_path}}
    )
    client.execute(env=variables)

    # A shell command that fails does not fail its cell.
    for cell in notebook.cells:
        if re.search(r"(?m)^(!|%pip)", cell.source) and cell.cell_type == "code":
            printed = "".join(output.get("text", "") for output in cell.outputs)
            assert not re.search(r"(?i)error:|not found|No module", printed), printed

    def has_passed(cell):
        return any(output.get("text", "").endswith("Correct.\n") for output in cell.outputs)

    assert not any(map(has_passed, starters))
    assert all(map(has_passed, answers))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    figures = [block for block in blocks if block.kind == "figure"]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= len(figures)


@parametrize_lessons
def test_run_block_reads_no_variable_reassigned_by_build_block(tooling, file):
    """The page has separate namespaces for build and run blocks, but a notebook has only one."""

    def find_global_reads(table):
        names = {
            symbol.get_name()
            for symbol in table.get_symbols()
            if symbol.is_referenced() and symbol.is_global()
        }
        return names.union(*map(find_global_reads, table.get_children()))

    run_variables, reassigned, conflicts = set(), set(), set()
    for block in read_blocks(file):
        if block.language != "python" or block.kind == "check":
            continue
        table = symtable.symtable(block.code, "block", "exec")
        assigned = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned()}
        if block.kind in ("build", "figure"):
            reassigned |= assigned & run_variables
            continue
        conflicts |= (find_global_reads(table) - assigned) & reassigned
        if block.kind == "run":
            run_variables |= assigned
            reassigned -= assigned
    assert conflicts == set()
