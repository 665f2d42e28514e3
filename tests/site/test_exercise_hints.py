"""Every exercise's hint for an untouched, a half-finished and a rounded answer."""

import ast
import difflib
import re
import textwrap
from pathlib import Path

import pytest

pytestmark = pytest.mark.site

LESSONS = sorted((Path(__file__).parents[2] / "docs" / "course").glob("*.md"))


def list_partial_answers(starter, solution):
    """Return the starter with the first 1, 2, … of the line changes that give the solution."""
    starter_lines, solution_lines = starter.splitlines(), solution.splitlines()
    answers = []
    matcher = difflib.SequenceMatcher(None, starter_lines, solution_lines)
    for operation, start, end, solution_start, solution_end in matcher.get_opcodes():
        if operation == "equal":
            continue
        for count in range(1, solution_end - solution_start + 1):
            unwritten_count = solution_end - solution_start - count
            unreplaced_lines = starter_lines[max(start, end - unwritten_count) : end]
            # Any other starter line could overwrite the variable that the answer has just assigned.
            kept_lines = [line for line in unreplaced_lines if re.search(r"\.\.\.|return", line)]
            remaining_lines = kept_lines + starter_lines[end:]
            answers.append("\n".join(solution_lines[: solution_start + count] + remaining_lines))
    return [answer for answer in answers if list_expressions(answer) is not None]


def list_expressions(code):
    """Return the source of each arithmetic expression and call, or None for a syntax error."""
    try:
        nodes = ast.walk(ast.parse(code))
    except SyntaxError:
        return None
    return {ast.unparse(node) for node in nodes if isinstance(node, ast.BinOp | ast.Call)}


def round_results(solution):
    """Return `solution` with each value that a top-level function returns rounded to 3 decimals."""

    def wrap_value(node):
        return f"np.round({ast.unparse(node)}, 3)"

    tree = ast.parse(solution)
    for function in tree.body:
        if isinstance(function, ast.FunctionDef) and isinstance(function.body[-1], ast.Return):
            value = function.body[-1].value
            items = value.elts if isinstance(value, ast.Tuple) else [value]
            function.body[-1].value = ast.parse(", ".join(map(wrap_value, items))).body[0].value
    return "import numpy as np\n" + ast.unparse(tree)


def find_false_hints(exercise, solution, page_namespace):
    from tooling.browser.checking import ROUNDING_HINT
    from tooling.browser.runner import grade_answer, isolate_namespace

    def get_outputs(answer):
        with isolate_namespace(page_namespace) as namespace:
            return grade_answer(answer, exercise.check, namespace)

    def is_error(kind, text):
        return kind == "error" or "gave an error" in text

    for kind, text in get_outputs(exercise.code):
        if is_error(kind, text):
            yield "untouched", text

    kind, text = get_outputs(round_results(solution.code))[-1]
    # An error means that the result is not numeric, and so cannot be rounded.
    if kind == "fail" and not is_error(kind, text) and ROUNDING_HINT not in text:
        yield "rounded", text

    new_expressions = list_expressions(solution.code) - list_expressions(exercise.code)
    for answer in list_partial_answers(exercise.code, solution.code):
        kind, text = get_outputs(answer)[-1]
        ascii_text = text.replace("−", "-")
        quoted = {expression for expression in new_expressions if expression in ascii_text}
        asks_for_finished_work = quoted and quoted <= list_expressions(answer)
        reports_missing_dots = re.search(r"still \w+ `\.\.\.`", text) and "..." not in answer
        is_false = asks_for_finished_work or reports_missing_dots or ROUNDING_HINT in text
        if kind == "fail" and not is_error(kind, text) and is_false:
            yield "half-finished", f"{text}\n{textwrap.indent(answer, '    ')}"


@pytest.mark.parametrize("file", LESSONS, ids=lambda file: file.stem)
def test_exercise_hints_for_unfinished_or_rounded_answers_are_true(tooling, file):
    from tooling.blocks import find_blocks
    from tooling.browser.runner import isolate_namespace, run_code
    from tooling.lessons import expand_snippets

    blocks = list(find_blocks(expand_snippets(file.read_text("utf-8"))).values())
    solutions = (block for block in blocks if block.kind == "solution")
    false_hints = []
    with isolate_namespace({"__name__": "__main__"}) as namespace:
        for block in blocks:
            if block.kind == "exercise":
                for case, text in find_false_hints(block, next(solutions), dict(namespace)):
                    false_hints.append(f"{block.id}, {case}: {text}")
            if block.kind == "run" or "shared" in block.flags:
                run_code(block.code, namespace)
    assert not false_hints, "\n".join(false_hints)
