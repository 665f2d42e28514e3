"""Draw the build's figures with the backend and style that the browser uses."""

import matplotlib

from tooling.browser.checking import Namespace
from tooling.browser.figure_style import PLOT_STYLE
from tooling.browser.runner import FIGURE_SETTINGS, Output, has_failure, run_code

LAYOUT_WIDTHS = (700, 330)  # CSS pixels, for a desktop and a phone; figures.css shows one of them


def enable_figures() -> None:
    """Make `run_code` return each figure that a block draws as an "svg" output."""
    if not FIGURE_SETTINGS.is_enabled:
        matplotlib.use("module://tooling.browser.figure_backend")
        matplotlib.rcParams.update(PLOT_STYLE)  # type: ignore[arg-type]
        FIGURE_SETTINGS.enable(LAYOUT_WIDTHS)


def render_figure(code: str, namespace: Namespace) -> list[Output]:
    """Run a figure block's `code` in `namespace`. It is an error unless it draws one figure."""
    enable_figures()
    with matplotlib.rc_context():
        outputs = run_code(code, namespace, show_value=False)
    figure_count = sum(kind == "svg" for kind, _ in outputs)
    if figure_count != 1 and not has_failure(outputs):
        return [("error", f"A figure block draws one figure, not {figure_count}.")]
    return outputs
