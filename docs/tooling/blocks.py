"""The Markdown extension for executable blocks. docs/writing-lessons.md gives their syntax."""

import re
import shlex
import textwrap
from collections import Counter
from html import escape
from typing import Any

from click import ClickException
from markdown import Extension, Markdown
from markdown.preprocessors import Preprocessor
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from tooling.browser.runner import Output
from tooling.execute import Block, execute_page

FENCE_PATTERN = re.compile(
    r"^(?P<indent> *)(?P<ticks>`{3,})(?P<header>[^`\n]*)\n(?P<code>.*?)^(?P=indent)(?P=ticks) *$",
    re.MULTILINE | re.DOTALL,
)
ALLOWED_FLAGS = {
    "python run": {"raises"},
    "python build": {"hide", "raises", "rows"},
    "python figure": {"hide", "show"},
    "python exercise": {"shared"},
    "python submission": set(),
    "python check": set(),
    "python solution": set(),
    "bash build": {"hide", "raises", "rows"},
}
EDITABLE_KINDS = {"run", "exercise", "figure", "submission"}
SKIP_MESSAGES = {
    "rows": "This needs the housing rows, which were absent when the site was built. "
    "To fetch them, run <code>linreg study --download</code>.",
    "bash": "This needs bash, which was absent when the site was built.",
}


class BlockPreprocessor(Preprocessor):
    def run(self, lines: list[str]) -> list[str]:
        text = "\n".join(lines)
        blocks = find_blocks(text)
        if not blocks:
            return lines
        visible_blocks = {start: block for start, block in blocks.items() if block.kind != "check"}
        outputs = dict(
            zip(visible_blocks, execute_page(list(visible_blocks.values())), strict=True)
        )

        def replace_fence(fence: re.Match[str]) -> str:
            if fence.start() not in visible_blocks:
                return "" if fence.start() in blocks else fence[0]
            html = render_block(visible_blocks[fence.start()], outputs[fence.start()])
            return f"\n{fence['indent']}{self.md.htmlStash.store(html)}\n"

        return FENCE_PATTERN.sub(replace_fence, text).split("\n")


def find_blocks(text: str) -> dict[int, Block]:
    """Return the executable blocks of the Markdown `text`, keyed by character offset."""
    fences = FENCE_PATTERN.finditer(text)
    blocks = {fence.start(): block for fence in fences if (block := parse_fence(fence))}
    attach_checks(list(blocks.values()))
    id_counts = Counter(block.id for block in blocks.values() if block.id)
    for block_id, count in id_counts.items():
        if count > 1:
            raise ClickException(f"id={block_id} is on {count} blocks. Make it unique in the page.")
    return blocks


def find_exercise_titles(text: str) -> dict[str, str]:
    """Return the title of the admonition around each exercise block of `text`, by block id."""
    titles = {}
    for offset, block in find_blocks(text).items():
        if block.kind == "exercise":
            preceding_titles = re.findall(r'!!! exercise "(.*)"', text[:offset])
            titles[block.id] = preceding_titles[-1] if preceding_titles else "an exercise"
    return titles


def parse_fence(fence: re.Match[str]) -> Block | None:
    """Return the Block that `fence` declares, or None if it is a display-only listing."""
    if not re.match(r"(python|bash) +\w+( |$)", fence["header"]):
        return None
    language, kind, *arguments = shlex.split(fence["header"])
    alt_text = "".join(
        argument.removeprefix("alt=") for argument in arguments if argument.startswith("alt=")
    )
    flags = [argument for argument in arguments if not argument.startswith(("alt=", "id="))]
    block_id = " ".join(
        argument.removeprefix("id=") for argument in arguments if argument.startswith("id=")
    )
    allowed_flags = ALLOWED_FLAGS.get(f"{language} {kind}")
    if allowed_flags is None or not allowed_flags.issuperset(flags):
        raise ClickException(f"Unknown block `{fence['header']}`: see docs/writing-lessons.md.")
    if kind == "figure" and not alt_text:
        raise ClickException(f'This figure needs alt="what it shows":\n{fence[0]}')
    if kind in EDITABLE_KINDS and not re.fullmatch(r"[a-z0-9-]+", block_id):
        raise ClickException(f"This block needs one id=lowercase-slug:\n{fence[0]}")
    if kind not in EDITABLE_KINDS and block_id:
        raise ClickException(f"A `{kind}` block takes no id. Remove id={block_id}.")
    code = textwrap.dedent(fence["code"]).strip("\n")
    return Block(language, kind, flags, code, alt_text, id=block_id)


def attach_checks(blocks: list[Block]) -> None:
    """Copy the code of each check block to the adjacent exercise and solution blocks."""
    exercise_blocks = [block for block in blocks if block.kind in ("exercise", "check", "solution")]
    for start in range(0, len(exercise_blocks), 3):
        group = exercise_blocks[start : start + 3]
        if [block.kind for block in group] != ["exercise", "check", "solution"]:
            raise ClickException(f"Expected exercise, check and solution from:\n{group[0].code}")
        exercise, check, solution = group
        exercise.check = solution.check = check.code


def render_block(block: Block, outputs: list[Output]) -> str:
    formatter = HtmlFormatter(wrapcode=True)
    code = highlight(block.code, get_lexer_by_name(block.language), formatter)
    output = "".join(render_output(kind, content, block.alt_text) for kind, content in outputs)
    output = f'<div class="output">{output}</div>'
    if block.kind == "figure" and "show" not in block.flags:
        summary = "<summary>Edit this figure</summary>"
        body = f'{output}<details class="source">{summary}{code}</details>'
    elif "hide" in block.flags:
        body = output
    else:
        body = code + output
    classes = " ".join(f"block-{name}" for name in [block.language, block.kind, *block.flags])
    attributes = f'class="block {classes}"'
    if block.kind in EDITABLE_KINDS:
        attributes += f' id="block-{block.id}" data-id="{block.id}"'
    if block.kind == "figure":
        attributes += f' data-alt="{escape(block.alt_text)}"'
    if block.kind == "exercise":
        attributes += f' data-check="{escape(block.check)}"'
    if block.language == "python":  # identifiers and numbers would outrank the prose in search
        attributes += " data-search-exclude"
    # Not a div: the search plugin ends an exclusion at the first end tag of the same name.
    return f"<section {attributes}>{body}</section>"


def render_output(kind: str, content: str, alt_text: str) -> str:
    if kind == "skipped":
        return f'<p class="not-run"><strong>Not run.</strong> {SKIP_MESSAGES[content]}</p>'
    if kind == "svg":
        descriptions = re.findall(r'data-description="([^"]*)"', content)  # already escaped
        label = escape(alt_text) or next(iter(descriptions), "A figure")
        return f'<div class="output-figure" role="img" aria-label="{label}">{content}</div>'
    if kind == "html":
        return f'<div class="output-html">{content}</div>'
    return f'<pre class="output-{kind}">{escape(content.rstrip())}</pre>' if content else ""


class BlocksExtension(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        # After snippets are included (32) and before ordinary fences are parsed (25).
        md.preprocessors.register(BlockPreprocessor(md), "executed_blocks", 28)


def makeExtension(**options: Any) -> Extension:
    return BlocksExtension(**options)
