"""Execute one page's blocks, in a subprocess with a temporary working directory."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from click import ClickException

from tooling.browser.checking import Namespace
from tooling.browser.runner import (
    PAGE_NAMESPACE,
    Output,
    get_defined_names,
    grade_answer,
    has_failure,
    isolate_namespace,
    run_code,
)
from tooling.check_validation import find_check_defects

SKIPPED_WITHOUT_BASH: list[Output] = [("skipped", "bash")]
BUILD_ONLY_PACKAGES = {"dask", "pandas", "polars", "scipy", "sklearn", "statsmodels"}


@dataclass
class Block:
    language: str
    kind: str
    flags: list[str]
    code: str
    alt_text: str = ""
    check: str = ""
    id: str = ""


def execute_page(blocks: list[Block]) -> list[list[Output]]:
    """Return the outputs of each of `blocks`. Raise ClickException if one fails unexpectedly."""
    environment = os.environ | {
        "COLUMNS": "78",
        "MPLBACKEND": "agg",
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "PYTHONPATH": str(Path(__file__).parents[1]),
        "PYTHONUTF8": "1",
    }
    if "LINREG_DATA" in environment:
        environment["LINREG_DATA"] = os.path.abspath(environment["LINREG_DATA"])
    with TemporaryDirectory() as working_directory:
        exchange_file = Path(working_directory, ".blocks.json")
        exchange_file.write_text(json.dumps([asdict(block) for block in blocks]))
        command = [sys.executable, "-m", "tooling.execute", str(exchange_file)]
        if subprocess.run(command, cwd=working_directory, env=environment).returncode:
            raise ClickException("A block on this page failed; its code and error are above.")
        outputs: list[list[Output]] = json.loads(exchange_file.read_text())
    return outputs


def execute_blocks(blocks: list[Block]) -> Iterator[list[Output]]:
    """Yield the outputs of each of `blocks` in order, and exit at the first unexpected result."""
    from tooling.figures import enable_figures, render_figure  # matplotlib is slow to import

    enable_figures()
    # Build blocks see every variable. Other blocks see only PAGE_NAMESPACE.
    build_namespace: Namespace = dict(PAGE_NAMESPACE)
    has_skipped_bash = False
    if any(re.search("diabetes|penguins", block.code + block.check) for block in blocks):
        cache_datasets()
    for block in blocks:
        if "rows" in block.flags and not is_housing_data_available():
            yield [("skipped", "rows")]
            continue
        if block.language == "bash":
            outputs = run_shell_commands(block.code)
        elif block.kind == "submission":
            outputs = []
        elif block.kind == "build":
            outputs = run_code(block.code, build_namespace)
        elif block.kind == "figure":
            with restrict_imports(), isolate_namespace(PAGE_NAMESPACE) as namespace:
                outputs = render_figure(block.code, namespace)
        elif block.kind == "run":
            previous = dict(PAGE_NAMESPACE)
            with restrict_imports():
                outputs = run_code(block.code, PAGE_NAMESPACE)
            for name, value in PAGE_NAMESPACE.items():
                if name not in previous or previous[name] is not value:
                    build_namespace[name] = value
        else:
            outputs = grade_block(block)
            if "shared" in block.flags:
                with restrict_imports():
                    run_code(block.code, PAGE_NAMESPACE)
                build_namespace |= get_defined_names(block.code, PAGE_NAMESPACE)

        # A later block may read files that a skipped bash block would have written.
        has_skipped_bash |= outputs == SKIPPED_WITHOUT_BASH
        if has_skipped_bash and block.kind == "build" and has_failure(outputs):
            outputs = SKIPPED_WITHOUT_BASH
        if outputs != SKIPPED_WITHOUT_BASH:
            verify_outcome(block, outputs)
        if block.kind == "exercise":
            yield []
        else:
            yield [(kind, content) for kind, content in outputs if kind != "pass"]


def grade_block(block: Block) -> list[Output]:
    """Grade an exercise's starter or solution, and exit if a solution's check has a defect."""
    with restrict_imports(), isolate_namespace(PAGE_NAMESPACE) as namespace:
        outputs = grade_answer(block.code, block.check, namespace)
        if block.kind == "solution" and not has_failure(outputs):
            for defect in find_check_defects(
                block.check, get_defined_names(block.code, namespace), namespace
            ):
                sys.exit(f"\nThis check is invalid. {defect}\n\n{block.check}\n")
    return outputs


def verify_outcome(block: Block, outputs: list[Output]) -> None:
    """Exit unless `outputs` has a failure exactly when `block` is an exercise or `raises`."""
    should_fail = "raises" in block.flags or block.kind == "exercise"
    # A starter that passes its check counts as passing, even if it also raised an exception.
    starter_passed = block.kind == "exercise" and any(kind == "pass" for kind, _ in outputs)
    did_fail = has_failure(outputs) and not starter_passed
    if did_fail != should_fail:
        problem = "should fail, but passed" if should_fail else "failed"
        output_text = "\n".join(text for kind, text in outputs if kind != "svg")
        sys.exit(f"\nThis `{block.kind}` block {problem}:\n\n{block.code}\n\n{output_text}\n")


def run_shell_commands(code: str) -> list[Output]:
    if bash := shutil.which("bash"):
        command = [bash, "-ec", code]
    elif re.fullmatch(r"linreg [\w ./=,-]+", code):  # uses no shell syntax
        command = [sys.executable, "-m", *code.split()]
    else:
        return SKIPPED_WITHOUT_BASH
    process = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return [("error" if process.returncode else "text", process.stdout)]


def is_housing_data_available() -> bool:
    from linreg.datasets import california_housing
    from linreg.errors import DataUnavailableError

    try:
        california_housing(download=False)
    except DataUnavailableError:
        return False
    return True


def cache_datasets() -> None:
    """Load the diabetes data before restrict_imports blocks scikit-learn, which supplies it."""
    from linreg import datasets

    columns = datasets._load_diabetes_columns()
    datasets._load_diabetes_columns = lambda: dict(columns)


@contextmanager
def restrict_imports() -> Iterator[None]:
    """Make importing any of BUILD_ONLY_PACKAGES fail, as it does in the browser."""
    loaded_modules = {
        name: module
        for name, module in sys.modules.items()
        if name.split(".")[0] in BUILD_ONLY_PACKAGES
    }
    blocked_modules = dict.fromkeys([*loaded_modules, *BUILD_ONLY_PACKAGES])
    sys.modules.update(blocked_modules)  # type: ignore[arg-type]  # None makes an import fail
    try:
        yield
    finally:
        for name in blocked_modules:
            del sys.modules[name]
        sys.modules.update(loaded_modules)


if __name__ == "__main__":
    exchange_file = Path(sys.argv[1])
    page_blocks = [Block(**fields) for fields in json.loads(exchange_file.read_text())]
    exchange_file.write_text(json.dumps(list(execute_blocks(page_blocks))))
