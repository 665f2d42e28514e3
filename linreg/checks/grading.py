"""Grade submissions, each in its own subprocess, so that one cannot affect another's result."""

import ast
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from linreg.checks.report import Curves, DefinitionResult, Report
from linreg.checks.submission import check_argument, grade_report
from linreg.estimators.source_loading import (
    SOURCE_SUFFIXES,
    describe_error,
    find_local_module,
    read_source,
    split_cells,
)

# The checker's arrays are tiny, so starting a BLAS thread for each core only costs time.
_ENVIRONMENT = {"MPLBACKEND": "agg", "OPENBLAS_NUM_THREADS": "1"}


def grade_submissions(
    submissions: Sequence[str], time_limit: float, entry: str | None, require: Sequence[str]
) -> Iterator[Report]:
    """Yield the report of each submission in order, running one subprocess per core."""
    grade = partial(_grade_submission, time_limit=time_limit, options=[entry or "", *require])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from pool.map(grade, submissions)


def find_imported_modules(files: Sequence[Path]) -> set[Path]:
    """Return those of `files` that are loaded through another one, which nothing imports.

    Files that only import each other in a cycle therefore remain submissions.
    """
    imports = {file: _find_local_imports(file) & set(files) for file in files}
    pending = set(files).difference(*imports.values())
    modules: set[Path] = set()
    while pending:
        new_modules = imports[pending.pop()] - modules
        modules |= new_modules
        pending |= new_modules
    return modules


def _find_local_imports(file: Path) -> set[Path]:
    """Return the files in `file`'s directory that its top-level statements import."""
    try:
        cells = split_cells(read_source(file), file.name).values()
    except (OSError, ValueError):
        return set()
    names = []
    for code in cells:
        with suppress(SyntaxError, ValueError):
            for node in ast.parse(re.sub(r"(?m)^[%!].*", "", code)).body:  # Less any magics.
                if isinstance(node, ast.Import):
                    names += [alias.name for alias in node.names]
                elif isinstance(node, ast.ImportFrom) and node.module:
                    names.append(node.module)
    return {module for name in names if (module := find_local_module(file.parent, name))}


def merge_reports(directory: str, reports: Sequence[Report], require: Sequence[str]) -> Report:
    """Return one report for a student's `directory`. A file with nothing to check adds a note."""
    merged = Report(directory)
    for report in reports:
        prefix = "" if report.file == directory else f"{Path(report.file).relative_to(directory)}: "
        merged.definitions += [
            replace(result, name=prefix + result.name) for result in report.definitions
        ]
        merged.notes += [prefix + note for note in report.notes]
        for fault in report.faults:
            if fault["check"] in ("no_definition", "entry"):
                merged.notes.append(prefix + fault["message"])
            elif not fault["function"]:
                merged.add_fault(fault["check"], prefix + fault["message"])
    return grade_report(merged, require)


def _grade_submission(submission: str, time_limit: float, options: list[str]) -> Report:
    """Check `submission` in a subprocess with no standard streams, for `time_limit` seconds."""
    path, report = Path(submission).resolve(), Report(submission)
    is_file = submission.lower().endswith(SOURCE_SUFFIXES)
    with TemporaryDirectory() as temporary_directory:
        output_path = Path(temporary_directory, "report.json")
        # -P stops a submission named random.py from shadowing the standard library's module.
        command = [sys.executable, "-B", "-P", "-X", "utf8", "-m", __name__]
        try:
            status = subprocess.run(
                [*command, path if is_file else submission, output_path, *options],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=path.parent if is_file else None,
                env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
                timeout=time_limit,
            ).returncode
        except subprocess.TimeoutExpired:
            message = f"Timed out after {time_limit:g} s. Fix an infinite loop or use --time-limit."
            report.add_fault("time_limit", message)
            return report
        if not output_path.exists():
            report.add_fault("runs", f"Python exited early, with status {status}.")
            return report
        fields = json.loads(output_path.read_text()) | {"file": submission}
    fields["definitions"] = [DefinitionResult(**result) for result in fields["definitions"]]
    fields["curves"] = fields["curves"] and Curves(**fields["curves"])
    return Report(**fields)


def _write_report(submission: str, output_path: str, entry: str, *require: str) -> None:
    sys.argv = [submission]  # The submission may parse its arguments.
    sys.path.append(os.getcwd())  # It may import a package from its directory.
    try:
        [report] = check_argument(submission, entry or None, require)
    except Exception as error:
        report = Report(submission)
        report.add_fault("runs", describe_error(error))
    Path(output_path).write_text(json.dumps(asdict(report)))


if __name__ == "__main__":
    _write_report(*sys.argv[1:])
    os._exit(0)  # Skips interpreter shutdown, which is slow and waits for a submission's threads.
