"""The report on one submission, as text, HTML and JSON."""

import sys
import textwrap
from dataclasses import asdict, dataclass, field
from html import escape
from typing import Any

from linreg.display import escape_control_characters

CORRECT, INCORRECT, NOT_CHECKED = "correct", "incorrect", "not checked"
_LINE_WIDTH = 94


@dataclass
class DefinitionResult:
    """The result for one function, method or solver.

    Attributes:
        kind: What it was checked as, such as "fit" or "cost". Empty if it was not recognized.
        status: "correct", "incorrect" or "not checked".
        bug: The identifier of the bug or of the failed check, if one was confirmed.
        call: How it was called.
        example: The smallest failing call, with the expected and the actual value.
        is_graded: False for a helper, which affects neither `passed` nor `score`.
    """

    name: str
    kind: str
    status: str
    message: str = ""
    bug: str = ""
    call: str = ""
    example: str = ""
    notes: list[str] = field(default_factory=list)
    is_graded: bool = True

    def list_paragraphs(self) -> list[str]:
        call = [f"Called as {self.call}."] if self.call else []
        return [*self.message.splitlines(), *call, *(f"Note: {note}" for note in self.notes)]

    @property
    def heading(self) -> str:
        return f"{self.name}{f' ({self.kind})' if self.kind else ''}: {self.status}"


@dataclass
class Curves:
    """One fit beside the reference, on one feature. Each line is [intercept, slope]."""

    name: str
    x: list[float]
    y: list[float]
    line: list[float]
    reference_line: list[float]
    iterations: list[int] = field(default_factory=list)
    costs: list[float] = field(default_factory=list)
    reference_costs: list[float] = field(default_factory=list)


@dataclass(repr=False)
class Report:
    """The result for one submission. It prints as text, and as HTML in a notebook.

    Attributes:
        faults: Each reason why it does not pass, with the keys "function", "check" and "message".
            "solver" repeats "function", which is empty for a fault of the whole file.
        score: The fraction of the graded definitions, or of the required kinds, that is correct.
        curves: The data of `draw_check_report`, if there is a fit.
    """

    file: str
    definitions: list[DefinitionResult] = field(default_factory=list)
    faults: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    score: float = 0.0
    curves: Curves | None = None

    @property
    def passed(self) -> bool:
        """Whether there is no fault. Code that could not be checked is a fault."""
        return not self.faults

    def add_fault(self, check: str, message: str, function: str = "") -> None:
        self.faults.append(
            {"function": function, "solver": function, "check": check, "message": message}
        )

    def list_notes(self) -> list[str]:
        """Return the notes on each definition and on the file."""
        return [
            f"{result.name}: {note}" for result in self.definitions for note in result.notes
        ] + self.notes

    def to_dict(self) -> dict[str, Any]:
        """Return the record that `linreg check --json` prints."""
        return {
            "file": self.file,
            "passed": self.passed,
            "score": self.score,
            "solvers": [
                result.name for result in self.definitions if result.kind in ("fit", "solver")
            ],
            "faults": self.faults,
            "notes": self.list_notes(),
            "definitions": [asdict(result) for result in self.definitions],
        }

    def _list_closing_paragraphs(self) -> list[str]:
        messages = [fault["message"] for fault in self.faults if not fault["function"]]
        statuses = [result.status for result in self.definitions]
        counts = [
            f"{statuses.count(status)} {status}"
            for status in (CORRECT, INCORRECT, NOT_CHECKED)
            if status in statuses
        ]
        verdict = f"{self.file} {'passes' if self.passed else 'does not pass'}"
        if self.passed and all(result.kind == "solver" for result in self.definitions):
            verdict += " every check"
        verdict += f": {', '.join(counts)}." if counts else "."
        return [*messages, *(f"Note: {note}" for note in self.notes), verdict]

    def __repr__(self) -> str:
        lines = []
        for result in self.definitions:
            lines.append(result.heading)
            for paragraph in result.list_paragraphs():
                # A failed check stays on one line, which a test can match with a regex.
                width = sys.maxsize if result.kind == "solver" else _LINE_WIDTH
                wrapped_lines = textwrap.wrap(paragraph, width, break_on_hyphens=False)
                lines += [f"  {line}" for line in wrapped_lines]
            lines += [*(f"    {line}" for line in result.example.splitlines()), ""]
        return "\n".join(map(escape_control_characters, lines + self._list_closing_paragraphs()))

    def _repr_html_(self) -> str:
        def make_element(tag: str, text: str) -> str:
            lines = map(escape_control_characters, text.split("\n"))
            return f"<{tag}>{escape(chr(10).join(lines))}</{tag}>" if text else ""

        *paragraphs, verdict = self._list_closing_paragraphs()
        parts = [make_element("h3", verdict), *(make_element("p", text) for text in paragraphs)]
        for result in self.definitions:
            parts += [
                f'<section class="{result.status.replace(" ", "-")}">',
                make_element("h4", result.heading),
            ]
            parts += [make_element("p", text) for text in result.list_paragraphs()]
            parts += [make_element("pre", result.example), "</section>"]
        return f'<div class="linreg-report tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
