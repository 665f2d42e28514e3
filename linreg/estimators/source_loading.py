"""Load the imports, definitions and constants of a script or notebook, and run nothing else."""

import ast
import builtins
import json
import linecache
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from linreg.estimators.instrumentation import (
    HOOKS,
    LoopLimitExceeded,
    instrument_statement,
    limit_loops,
)

MODULE_NAME = "solver_file"
SOURCE_SUFFIXES = (".py", ".ipynb")

_STUBBED_PACKAGES = (
    "matplotlib",
    "mpl_toolkits",
    "pylab",
    "seaborn",
    "plotly",
    "google",
    "IPython",
)
_IO_PATTERN = r"read|load|open|input|fromtxt|fromfile|fetch|request|url|save|plt\."
_MAGIC_PATTERN = r"(?m)^([ \t]*)(?:(?:\w+ *= *)?[%!][%a-zA-Z].*|pip install .*|[\w.]+\?+)$"
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)


@dataclass
class LoadedSource:
    """The result of loading one file, and the modules in its directory that it imports.

    Attributes:
        definitions: Each function and class, by name.
        statements: Every top-level statement with its location, whether or not it was run.
        unavailable: For each global name that has no value, the reason and the next step.
        errors: The reason for each definition, cell or file that could not be loaded.
    """

    module: ModuleType = field(default_factory=lambda: ModuleType(MODULE_NAME))
    text: str = ""
    definitions: dict[str, Any] = field(default_factory=dict)
    statements: list[tuple[str, ast.stmt]] = field(default_factory=list)
    unavailable: dict[str, str] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _Stub:
    """Replaces a plotting or notebook package: every attribute, item and call is the stub."""

    __all__ = ()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self

    def __iter__(self) -> Iterator[Any]:
        return iter([self, self])  # For `figure, ax = plt.subplots()`.

    def __exit__(self, *exception: Any) -> None:
        return None

    __getitem__ = __enter__ = __call__


class _ProgressBar(_Stub):
    """Replaces `tqdm`: it yields the elements of `iterable`, and prints nothing."""

    def __init__(self, iterable: Iterable[Any] = (), *arguments: Any, **keywords: Any) -> None:
        self.iterable = iterable

    def __iter__(self) -> Iterator[Any]:
        return iter(self.iterable)


def read_source(path: Path) -> str:
    """Return the text of `path`. A byte that is not UTF-8 is in a comment or a string."""
    return path.read_text("utf-8-sig", errors="replace")


def split_cells(text: str, filename: str) -> dict[str, str]:
    """Return the code of each cell, by a name for tracebacks. A script is one cell.

    Raises:
        ValueError: If `filename` is a notebook's and `text` is not.
    """
    if not filename.lower().endswith(".ipynb"):
        return {f"<{filename}>": text}
    try:
        cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
        sources = ["".join(cell["source"]) for cell in cells]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError("The file is not a Jupyter notebook. Save it again as .ipynb.") from error
    return {f"<{filename}, cell {index}>": code for index, code in enumerate(sources, start=1)}


def load_source(
    text: str, filename: str, directory: Path | None = None, importers: tuple[Path, ...] = ()
) -> LoadedSource:
    """Load `text`. Modules in `directory` are loaded likewise, unless they are in `importers`."""
    source = LoadedSource()
    try:
        cells = split_cells(text.removeprefix("\ufeff"), filename)
    except ValueError as error:
        return LoadedSource(errors=[str(error)])
    source.text = "\n".join(cells.values())
    for cell_name, code in cells.items():
        try:
            statements = _flatten_blocks(_parse_cell(code, cell_name))
            source.statements += [(cell_name, statement) for statement in statements]
        except (SyntaxError, ValueError) as error:
            is_essential = len(cells) == 1 or re.search(r"(?m)^\s*(def|class) ", code)
            messages = source.errors if is_essential else source.notes
            messages.append(_describe_syntax_error(error, cell_name))
    importer = _Importer(source, directory, importers)
    vars(source.module).update(HOOKS, __file__=str(Path(directory or "", filename)))
    vars(source.module)["__unavailable__"] = source.unavailable
    vars(source.module)["__builtins__"] = vars(builtins) | {"__import__": importer.import_module}
    previous_module = sys.modules.get(MODULE_NAME)
    sys.modules[MODULE_NAME] = source.module  # dataclasses looks up a class's module.
    try:
        _run_statements(source)
    finally:
        del sys.modules[MODULE_NAME]
        if previous_module:
            sys.modules[MODULE_NAME] = previous_module
    return source


def load_file(path: Path, importers: tuple[Path, ...] = ()) -> LoadedSource:
    """Load the script or notebook at `path`."""
    path = path.resolve()
    return load_source(read_source(path), path.name, path.parent, (*importers, path))


def find_local_module(directory: Path, name: str) -> Path | None:
    """Return the file that `import name` denotes in `directory`. It never shadows a library."""
    path = directory / f"{name.replace('.', '/')}.py"
    is_library = name in sys.stdlib_module_names or name in ("numpy", "pandas", "linreg", "sklearn")
    return path if path.is_file() and not is_library else None


@dataclass
class _Importer:
    source: LoadedSource
    directory: Path | None
    importers: tuple[Path, ...]
    modules: dict[Path, ModuleType] = field(default_factory=dict)

    def import_module(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        package = name.partition(".")[0]
        if package in _STUBBED_PACKAGES:
            return _Stub()
        if package == "tqdm":  # A progress bar would be printed for each of the checker's calls.
            return SimpleNamespace(
                tqdm=_ProgressBar, trange=lambda *bounds, **_: _ProgressBar(range(*bounds))
            )
        path = find_local_module(self.directory, name) if self.directory else None
        if path is None or path in self.importers:
            return builtins.__import__(name, globals, locals, fromlist, level)
        if path not in self.modules:
            imported = load_file(path, self.importers)
            self.modules[path] = imported.module
            self.source.text += f"\n{imported.text}"
            self.source.errors += [f"In {path.name}: {error}" for error in imported.errors]
            self.source.unavailable |= imported.unavailable
            for key, value in imported.definitions.items():
                self.source.definitions[f"{name}.{key}"] = value
        return self.modules[path]


def _parse_cell(code: str, cell_name: str) -> list[ast.stmt]:
    try:
        tree = ast.parse(code)
    except SyntaxError:
        code = re.sub(_MAGIC_PATTERN, r"\1pass", code.replace("\r\n", "\n"))
        tree = ast.parse(code)
    linecache.cache[cell_name] = (len(code), None, f"{code}\n".splitlines(True), cell_name)
    return tree.body


def _flatten_blocks(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield `statements`, with the contents of each main block in its place."""
    for statement in statements:
        if isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test):
            yield from statement.body
        else:
            yield statement


def _run_statements(source: LoadedSource) -> None:
    statements = [statement for _, statement in source.statements]
    defined_names = [node.name for node in statements if isinstance(node, _DEFINITIONS)]
    needed_names = _find_needed_names(statements)
    namespace = vars(source.module)
    for node in ast.walk(ast.Module(statements, [])):
        for name in node.names if isinstance(node, ast.Global) else []:
            source.unavailable[name] = f"'{name}' is a global variable. Pass it as a parameter."
    for cell_name, statement in source.statements:
        location, names = format_location(cell_name, statement.lineno), _get_targets(statement)
        if not _should_run(statement, needed_names, set(defined_names)):
            for name in names - {*defined_names}:
                namespace.pop(name, None)  # An earlier value would be out of date.
                source.unavailable[name] = (
                    f"'{name}' comes from top-level code ({location}), which is not run. "
                    "Pass it as a parameter."
                )
            continue
        try:
            with limit_loops():
                exec(compile(instrument_statement(statement), cell_name, "exec"), namespace)
        except (Exception, SystemExit, LoopLimitExceeded) as error:
            reason = explain_error(error, source.unavailable)
            source.unavailable |= dict.fromkeys(names, reason)
            if isinstance(statement, _DEFINITIONS):
                source.errors.append(f"{statement.name} could not be defined. {reason}")
            continue
        if not isinstance(statement, _IMPORTS):
            for name in names:
                if getattr(namespace.get(name), "__module__", None) == MODULE_NAME:
                    source.definitions[name] = namespace[name]
        for name in {*defined_names} & source.definitions.keys():
            namespace[name] = source.definitions[name]  # An import must not replace a definition.
    for name in dict.fromkeys(name for name in defined_names if defined_names.count(name) > 1):
        source.notes.append(f"{name} is defined more than once. The last definition was checked.")


def _should_run(statement: ast.stmt, needed_names: set[str], defined_names: set[str]) -> bool:
    """Return whether `statement` is a definition, an import or the assignment of a constant."""
    if isinstance(statement, ast.Try):
        return all(isinstance(node, _IMPORTS) for node in statement.body)
    if isinstance(statement, _IMPORTS):  # These take seconds, so import them only if used.
        is_slow = re.search(
            r"sklearn|pandas|scipy|statsm|torch|tensorf|keras", ast.unparse(statement)
        )
        return not is_slow or bool(_get_targets(statement) & needed_names)
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return isinstance(statement, _DEFINITIONS)
    targets = _get_targets(statement)
    if isinstance(statement.value, ast.Lambda) or targets & {"solve", "steps"}:
        return True
    callees = [ast.unparse(node.func) for node in ast.walk(statement) if isinstance(node, ast.Call)]
    is_script = any(name in defined_names or re.search(_IO_PATTERN, name) for name in callees)
    return bool(targets & needed_names) and not targets & defined_names and not is_script


def _find_needed_names(statements: list[ast.stmt]) -> set[str]:
    """Return the global names that definitions read, directly or through other statements."""
    needed_names = {"solve", "steps", "*"}
    for node in statements:
        has_parameters = isinstance(node, ast.FunctionDef) and node.args.args
        is_lambda = isinstance(getattr(node, "value", None), ast.Lambda)
        if has_parameters or is_lambda or isinstance(node, ast.ClassDef):
            needed_names |= _get_targets(node)
    for statement in 2 * statements[::-1]:  # Twice, as a function may call a later one.
        if _get_targets(statement) & needed_names:
            nodes = list(ast.walk(statement))
            parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
            needed_names |= {node.id for node in nodes if isinstance(node, ast.Name)} - parameters
    return needed_names


def _get_targets(statement: ast.stmt) -> set[str]:
    """Return the global names that `statement` assigns."""
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    if isinstance(statement, _IMPORTS):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.Expr):
        return set()
    names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}


def format_location(cell_name: str, line_number: int | None) -> str:
    """Return "line 3", or "cell 2, line 3" in a notebook, where only code cells are counted."""
    cell = re.search(r", (cell \d+)>$", cell_name)
    return f"{cell[1]}, line {line_number}" if cell else f"line {line_number}"


def _describe_syntax_error(error: Exception, cell_name: str) -> str:
    if not isinstance(error, SyntaxError) or not error.lineno:
        return f"The file is not Python source ({error}). Save it as UTF-8 text."
    line = (error.text or "").strip()
    advice = "Fix that line, or the one before it, and check again."
    if re.search(r"\bprint\s+[^\s(=]|except \w+, \w+:", line):
        advice = "This is Python 2. Convert it to Python 3, where print is called as print(...)."
    location = format_location(cell_name, error.lineno)
    return f"{type(error).__name__}: {error.msg} ({location}: {line}). {advice}"


def describe_error(error: BaseException) -> str:
    """Format `error`, with the innermost line of its traceback that is in a loaded file."""
    is_linreg_error = type(error).__module__.startswith("linreg.")
    message = str(error) if is_linreg_error else f"{type(error).__name__}: {error}"
    if isinstance(error, EOFError):
        message = "The code calls input(), but standard input is empty"
    elif isinstance(error, SystemExit):
        message = "The code calls exit()"
    for frame, line_number in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__") == MODULE_NAME:
            cell_name = frame.f_code.co_filename
            source_line = linecache.getline(cell_name, line_number).strip()
            return f"{message} ({format_location(cell_name, line_number)}: {source_line})"
    return message


def explain_error(error: BaseException, unavailable: dict[str, str]) -> str:
    """Describe `error` in sentences, with the cause if it is a name that was not loaded."""
    if isinstance(error, NameError):
        with suppress(KeyError):
            return unavailable[error.name or ""]
    if isinstance(error, ImportError):
        return f"{describe_error(error)}. Install the package, or put the module beside this file."
    return f"{describe_error(error)}."
