"""The `%%exercise` cells of a lesson's notebook, checked as they are in the page."""

import sys
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

from .runner import get_defined_names, grade_answer


def register_exercise_magic(shell: Any, checks: dict[int, str]) -> None:
    """Define `%%exercise N`, which applies checks[N] to its cell."""
    import matplotlib.pyplot as plt

    def run_exercise(line: str, answer: str) -> None:
        exercise_number, *flags = line.split()
        namespace = dict(shell.user_ns)
        check = checks[int(exercise_number)]
        # The answer's figures are shown first. A check's own calls of plt.show() draw nothing.
        with ExitStack() as stack:

            def show_answer_figures() -> None:
                plt.show()
                stack.enter_context(patch.object(plt, "show"))

            outputs = grade_answer(answer, check, namespace, before_check=show_answer_figures)
        plt.close("all")  # discards the check's figures
        for kind, content in outputs:
            if kind == "html":
                shell.display_pub.publish({"text/html": content})
            else:
                print(content.rstrip(), file=sys.stdout if kind in ("text", "pass") else sys.stderr)
        if "shared" in flags:
            shell.user_ns.update(get_defined_names(answer, namespace))

    shell.register_magic_function(run_exercise, "cell", "exercise")
