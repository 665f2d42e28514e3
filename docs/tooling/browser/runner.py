"""Run a lesson's code as a notebook would. The build and the browser both use this file."""

import ast
import copy
import importlib
import io
import linecache
import re
import symtable
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from time import monotonic
from types import ModuleType
from typing import Any

from .checking import Namespace, UndefinedNameError, run_check

Output = tuple[
    str, str
]  # a kind (such as text, html, svg, warning, error, pass or fail), and content
ProgressCallback = Callable[[list[Output]], None]  # receives all outputs so far

MAX_TEXT_LENGTH = 20_000  # characters per output; longer text keeps only its start and end
MAX_OUTPUT_COUNT = 100
UNTHROTTLED_REPORT_COUNT = 200
REPORT_INTERVAL_SECONDS = 0.1  # the minimum time between later progress reports

IS_BROWSER = sys.platform == "emscripten"
TRUNCATION_MARKER = "… (output left out) …"
MISSING_PACKAGE_HINT = (
    "Python in this page has NumPy, matplotlib, linreg and the standard library only. For files "
    "and data frames, download the lesson as a notebook."
)


@dataclass
class FigureSettings:
    is_enabled: bool = False  # False in a notebook, whose kernel shows the figures
    widths: tuple[int, ...] = ()  # in CSS pixels, one per layout; with none, figures are discarded

    def enable(self, widths: tuple[int, ...]) -> None:
        self.is_enabled = True
        self.widths = widths


FIGURE_SETTINGS = FigureSettings()


class OutputRecorder(io.StringIO):
    """A text stream that records a block's printed text, warnings and markup, in order."""

    def __init__(self, on_progress: ProgressCallback | None) -> None:
        super().__init__()
        self.outputs: list[Output] = []
        self.on_progress = on_progress
        self.report_count = 0
        self.last_report_time = 0.0

    def write(self, text: str) -> int:
        self.append_output("text", text)
        return len(text)

    def record_warning(
        self, message: Warning | str, category: type[Warning], *_: Any, **__: Any
    ) -> None:
        self.append_output("warning", f"{category.__name__}: {message}\n")

    def append_output(self, kind: str, text: str) -> None:
        if not text:
            return
        if self.outputs and self.outputs[-1][0] == kind:
            text = self.outputs.pop()[1] + text
        self.append_whole(kind, truncate_text(text))

    def append_whole(self, kind: str, content: str) -> None:
        """Append `content` without merging or truncating it, as markup requires."""
        self.outputs.append((kind, content))
        if len(self.outputs) > MAX_OUTPUT_COUNT:
            self.outputs[1:4] = [("text", TRUNCATION_MARKER)]
        has_interval_elapsed = monotonic() > self.last_report_time + REPORT_INTERVAL_SECONDS
        is_due = self.report_count < UNTHROTTLED_REPORT_COUNT or has_interval_elapsed
        if self.on_progress and is_due:
            self.on_progress(self.outputs)
            self.report_count += 1
            self.last_report_time = monotonic()


def truncate_text(text: str) -> str:
    if len(text) <= MAX_TEXT_LENGTH:
        return text
    start, end = text[: MAX_TEXT_LENGTH // 4], text[-MAX_TEXT_LENGTH // 4 :]
    whole_lines = [
        start.rpartition("\n")[0] or start,
        TRUNCATION_MARKER,
        end.partition("\n")[2] or end,
    ]
    return "\n".join(whole_lines)


def run_code(
    code: str,
    namespace: Namespace,
    on_progress: ProgressCallback | None = None,
    *,
    show_value: bool = True,
) -> list[Output]:
    """Run `code` in `namespace`. Return its text, warnings, figures, and last value or error."""
    # A block that failed, or a check, may have left figures open.
    if figure_backend := get_figure_backend():
        figure_backend.close_figures()
    recorder = OutputRecorder(on_progress)
    filename = f"<block {hash(code)}>"
    linecache.cache[filename] = (len(code), None, code.splitlines(keepends=True), filename)
    with redirect_stdout(recorder), redirect_stderr(recorder), warnings.catch_warnings():
        warnings.simplefilter("default")
        warnings.showwarning = recorder.record_warning
        try:
            value = evaluate_code(code, filename, namespace)
            figure_backend = get_figure_backend()
            if show_value and not (figure_backend and figure_backend.is_plot_result(value)):
                record_value(recorder, value)
            if figure_backend:
                figure_backend.record_figures(recorder, value)
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            recorder.outputs.append(("error", format_error(error, filename)))
    return recorder.outputs


def get_figure_backend() -> ModuleType | None:
    """Return figure_backend, if a figure can exist. Importing it sooner would load matplotlib."""
    if FIGURE_SETTINGS.is_enabled and sys.modules.get("matplotlib.figure"):
        return importlib.import_module(".figure_backend", __package__)
    return None


def record_value(recorder: OutputRecorder, value: Any) -> None:
    if hasattr(type(value), "_repr_html_"):
        recorder.append_whole("html", prevent_exponent_breaks(value._repr_html_()))
    elif value is not None:
        print(repr(value))


def prevent_exponent_breaks(html: str) -> str:
    """Wrap each number like 3e-12 in a span, or a browser may break the line at its minus."""
    return re.sub(r"\b\d[\d.]*e-\d+\b(?![^<]*>)", r'<span class="whole">\g<0></span>', html)


def evaluate_code(code: str, filename: str, namespace: Namespace) -> Any:
    """Execute `code`, and return the value of its last statement if that is an expression."""
    tree = ast.parse(code, filename)
    last_expression: ast.expr = ast.Constant(None, lineno=1, col_offset=0)
    if tree.body and isinstance(statement := tree.body[-1], ast.Expr):
        last_expression = statement.value
        tree.body.pop()
    exec(compile(tree, filename, "exec"), namespace)
    return eval(compile(ast.Expression(last_expression), filename, "eval"), namespace)


def format_error(error: BaseException, filename: str) -> str:
    """Format `error` with the last three traceback frames that belong to `filename`."""
    if isinstance(error, SyntaxError):
        return f"Line {error.lineno}: {(error.text or '').strip()}\nSyntaxError: {error.msg}"
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename
    ]
    lines = [f"Line {frame.lineno}: {frame.line}" for frame in frames[-3:]]
    lines.append(f"{type(error).__name__}: {error}")
    if isinstance(error, ModuleNotFoundError) and IS_BROWSER:
        lines.append(MISSING_PACKAGE_HINT)
    return "\n".join(lines)


def has_failure(outputs: list[Output]) -> bool:
    return any(kind in ("error", "fail") for kind, _ in outputs)


def get_defined_names(code: str, namespace: Namespace) -> Namespace:
    """Return the entries of `namespace` whose names `code` binds at module level."""
    try:
        symbols = symtable.symtable(code, "<answer>", "exec").get_symbols()
    except SyntaxError:
        return {}
    defined = {symbol.get_name() for symbol in symbols if symbol.is_local()}
    return {name: value for name, value in namespace.items() if name in defined}


def grade_answer(
    answer: str,
    check: str,
    namespace: Namespace,
    on_progress: ProgressCallback | None = None,
    *,
    before_check: Callable[[], None] = lambda: None,
) -> list[Output]:
    """Run `answer`, then `check`. Append a "pass" output, or a "fail" output with the hint."""
    inherited = dict(namespace)
    outputs = run_code(answer, namespace, on_progress)
    before_check()
    defined = get_defined_names(answer, namespace)
    # The exception may come from the learner's own test call, so check what was defined before it.
    if has_failure(outputs):
        defined = {
            name: value for name, value in defined.items() if value is not inherited.get(name)
        }
    try:
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            run_check(check, defined, namespace, source=answer)
    except (Exception, SystemExit) as error:
        is_hint = isinstance(error, AssertionError)
        if has_failure(outputs) and (isinstance(error, UndefinedNameError) or not is_hint):
            return outputs  # the answer's own exception is more informative
        reason = format_error(error, f"<block {hash(answer)}>")
        hint = error if is_hint else f"Trying your answer gave an error.\n{reason}"
        return [*outputs, ("fail", f"Not yet. {hint}")]
    return [*outputs, ("pass", "Correct.")]


# One dictionary throughout, because a function looks up its globals where it was defined.
PAGE_NAMESPACE: Namespace = {"__name__": "__main__"}


@contextmanager
def isolate_namespace(namespace: Namespace) -> Iterator[Namespace]:
    """Yield PAGE_NAMESPACE filled with a deep copy of `namespace`, and restore it on exit."""
    original, copies = dict(PAGE_NAMESPACE), dict(namespace)
    memo: dict[int, Any] = {}
    for name in namespace.keys() - {"__builtins__"}:
        with suppress(Exception):  # modules and generators cannot be copied, so they are shared
            copies[name] = copy.deepcopy(namespace[name], memo)
    PAGE_NAMESPACE.clear()
    PAGE_NAMESPACE.update(copies)
    try:
        yield PAGE_NAMESPACE
    finally:
        PAGE_NAMESPACE.clear()
        PAGE_NAMESPACE.update(original)
