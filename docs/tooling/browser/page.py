"""Run one block for the browser, as if the blocks above it had just been run in order."""

import io
import json
import sys
from dataclasses import dataclass
from typing import Any, NoReturn

from linreg import Solver
from linreg.estimators.plugins import registered_solvers

from . import host
from .checking import Namespace
from .runner import (
    FIGURE_SETTINGS,
    Output,
    ProgressCallback,
    grade_answer,
    isolate_namespace,
    run_code,
)

DEFAULT_OUTPUT_WIDTH = 700  # CSS pixels


@dataclass
class Snapshot:
    """A block's code and outputs, with the namespace, solvers and rcParams after it ran."""

    code: str
    outputs: list[Output]
    namespace: Namespace
    solvers: dict[str, type[Solver]]
    rc_params: dict[str, Any]


class UnavailableInput(io.TextIOBase):
    """Standard input for a web worker, which cannot wait for the keyboard."""

    def read(self, size: int | None = -1) -> NoReturn:
        raise EOFError(
            "input() is not available in this page. Assign the value in the code instead, "
            "as in: rate = 0.1"
        )

    readline = read


# A cache: the initial state, then one snapshot per block from the top of the page.
SNAPSHOTS = [Snapshot("", [], {"__name__": "__main__"}, {}, {})]


def handle_request(request: str) -> str:
    """Run the block in the JSON `request`, after any uncached preceding blocks; return JSON."""
    block = json.loads(request)
    FIGURE_SETTINGS.enable(widths=())
    warnings = run_preceding_blocks(block["above"])

    def send_outputs(outputs: list[Output]) -> None:
        host.report_progress(json.dumps([*warnings, *outputs]))

    set_output_width(block.get("outputWidth"))
    block_index = len(block["above"])
    host.report_block_start(block_index)
    snapshot = run_from_snapshot(SNAPSHOTS[block_index], block, send_outputs)
    if not block.get("check") and not block.get("isFigure"):
        SNAPSHOTS[block_index + 1 :] = [snapshot]
    return json.dumps([*warnings, *snapshot.outputs])


def set_output_width(width: int | None) -> None:
    """Make `run_code` return figures, laid out for `width` CSS pixels."""
    FIGURE_SETTINGS.enable(widths=(width or DEFAULT_OUTPUT_WIDTH,))


def run_preceding_blocks(blocks: list[dict[str, Any]]) -> list[tuple[str, str, int]]:
    """Update SNAPSHOTS for `blocks`. Return a warning output, with its index, for each failure."""
    warnings = []
    for index, block in enumerate(blocks, start=1):
        if index >= len(SNAPSHOTS) or SNAPSHOTS[index].code != block["code"]:
            host.report_block_start(index - 1)
            SNAPSHOTS[index:] = [run_from_snapshot(SNAPSHOTS[index - 1], {"code": block["code"]})]
        errors = [text for kind, text in SNAPSHOTS[index].outputs if kind == "error"]
        if errors and not block["mayFail"]:
            warnings.append(("warning", f"A block above this one fails:\n{errors[0]}", index - 1))
    return warnings


def run_from_snapshot(
    previous: Snapshot, block: dict[str, Any], on_progress: ProgressCallback | None = None
) -> Snapshot:
    # Restore the global state too, so that deleting a `register` or `style.use` call undoes it.
    registered_solvers.clear()
    registered_solvers.update(previous.solvers)
    restore_rc_params(previous.rc_params)
    code = block["code"]
    original_stdin, sys.stdin = sys.stdin, UnavailableInput()
    try:
        with isolate_namespace(previous.namespace) as namespace:
            if block.get("check"):
                outputs = grade_answer(code, block["check"], namespace, on_progress)
            else:
                show_value = not block.get("isFigure")
                outputs = run_code(code, namespace, on_progress, show_value=show_value)
            solvers = dict(registered_solvers)
            return Snapshot(code, outputs, dict(namespace), solvers, copy_rc_params())
    finally:
        sys.stdin = original_stdin


def copy_rc_params() -> dict[str, Any]:
    """Return matplotlib's settings, or none if it has not been imported."""
    matplotlib = sys.modules.get("matplotlib")
    return dict(dict.items(matplotlib.rcParams)) if matplotlib else {}


def restore_rc_params(rc_params: dict[str, Any]) -> None:
    """Apply the result of copy_rc_params, or the initial settings if that was empty."""
    if matplotlib := sys.modules.get("matplotlib"):
        settings = rc_params or dict(dict.items(matplotlib.rcParamsOrig))
        if isinstance(settings["backend"], str):  # otherwise matplotlib selects one itself
            matplotlib.use(settings["backend"])
        # dict's own methods skip the validation of several hundred values.
        dict.update(matplotlib.rcParams, settings)
