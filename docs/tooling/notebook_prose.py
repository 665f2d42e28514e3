"""Convert a lesson's prose from the site's Markdown to the plain Markdown of a notebook."""

import inspect
import pkgutil
import posixpath
import re
import textwrap

SITE_URL = "{{site_url}}"  # a placeholder, which assets/notebook.js replaces at download time
ADMONITION_PATTERN = re.compile(
    r'^(!!!|\?\?\?\+?) (\w+)(?: "(.*)")? *\n((?:(?: {4}.*)?\n)*)', re.MULTILINE
)
CELL_FENCE_PATTERN = re.compile(r"^```(python|bash) (run|build|figure|exercise)\b", re.MULTILINE)


def flatten_admonitions(text: str) -> str:
    """Convert admonitions to plain Markdown, or to <details> if collapsible and without cells."""

    def flatten_admonition(admonition: re.Match[str]) -> str:
        marker, kind, title, body = admonition.groups()
        title = title or kind.title()
        body = flatten_admonitions(textwrap.dedent(body)).strip()
        if marker == "!!!" or CELL_FENCE_PATTERN.search(body):
            return f"**{title}**\n\n{body}\n\n"
        return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>\n\n"

    return ADMONITION_PATTERN.sub(flatten_admonition, text)


def convert_prose(prose: str, page_path: str) -> str:
    """Rewrite the links in `prose` to point to the site, and remove MkDocs-specific markup."""

    def rewrite_link(link: re.Match[str]) -> str:
        path = posixpath.normpath(f"course/{link[1]}") + "/"
        return f"]({SITE_URL}{path.removesuffix('index/')}{link[2]})"

    chart_link = f"[Try this on the interactive chart in the lesson's page.]({SITE_URL}{page_path})"
    prose = re.sub(r"\]\(([\w./-]+)\.md([?#][^)]*|)\)", rewrite_link, prose)
    prose = re.sub(
        r"(?m)^::: ([\w.]+)\n(?: {4}.*\n)*", lambda match: format_source_listing(match[1]), prose
    )
    prose = re.sub(r"<div data-chart=.*</div>", chart_link, prose)
    return re.sub(r"\{ [.#][^}]* \}|(?m:^</?div\b.*>$)", "", prose)


def format_source_listing(qualified_name: str) -> str:
    source = textwrap.dedent(inspect.getsource(pkgutil.resolve_name(qualified_name)))
    return f"```python\n{source}```\n"
