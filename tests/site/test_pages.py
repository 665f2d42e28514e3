"""Invariants of every page, block and exercise, discovered from the Markdown sources."""

import json
import os
import re
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlsplit

import pytest
from page_helpers import (
    PHONE_VIEWPORT,
    click_and_wait,
    set_code,
)

pytestmark = pytest.mark.site

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
SOURCES = {
    re.sub(r"(index)?\.md$", lambda end: "" if end[1] else "/", name): file.read_text("utf-8")
    for file in sorted(DOCS_DIRECTORY.rglob("*.md"))
    if not (name := file.relative_to(DOCS_DIRECTORY).as_posix()).startswith("momentum-plugin/")
    if os.environ.get("LINREG_PAGE", "") in name
}


def count_fences(path, kind):
    outside_examples = re.sub(r"(?ms)^````.*?^````", "", SOURCES[path])
    return len(re.findall(rf"(?m)^ *```python {kind}\b", outside_examples))


def parametrize_pages(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.strip("/") or "home")


@parametrize_pages(SOURCES)
def test_page_on_phone_renders_without_overflow_or_broken_links(
    open_page, built_site, site_url, path
):
    page = open_page(path, viewport=PHONE_VIEWPORT)
    assert page.locator("article h1").count() == 1

    # KaTeX marks a syntax error with a class, and an unknown command only with a colour.
    unrendered = ".arithmatex:not(:has(.katex)), .katex-error, .katex [mathcolor='#cc0000']"
    assert page.locator(unrendered).all_text_contents() == []
    prose = page.locator("article").evaluate(
        """article => {
            const copy = article.cloneNode(true);
            const literal = "pre, code, .cm-editor, .arithmatex, .output";
            copy.querySelectorAll(literal).forEach(node => node.remove());
            return copy.textContent;
        }"""
    )
    assert re.findall(r".*(?:\$\$|\$\S*[\\_^]|\\[a-z]{3,}|```|!!! |\?\?\? ).*", prose) == []

    undescribed = "article img:not([alt], [aria-hidden]), article [role=img]:not([aria-label])"
    assert page.locator(undescribed).count() == 0
    figures = page.locator(".block-figure:has(svg, .not-run)")
    assert figures.count() == count_fences(path, "figure")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    clipped_tables = page.locator("table[data-prose]").evaluate_all(
        "all => all.filter(t => t.getBoundingClientRect().right > 360).map(t => t.textContent)"
    )
    assert clipped_tables == []
    assert_links_resolve(page, built_site, site_url)


def assert_links_resolve(page, built_site, site_url):
    presets = re.findall(r"\?(preset=\w+)", (DOCS_DIRECTORY / "playground.md").read_text("utf-8"))
    for link in set(page.eval_on_selector_all("a[href]", "links => links.map(a => a.href)")):
        if urlsplit(link).netloc != urlsplit(site_url).netloc:
            continue
        assert link.startswith(site_url)
        url, fragment = urldefrag(link.removeprefix(site_url))
        target = built_site / urlsplit(url).path
        target = target / "index.html" if target.is_dir() else target
        assert target.is_file(), link
        assert urlsplit(url).query in ["", *presets], link
        if fragment and urlsplit(url).path in SOURCES:
            assert f'id="{unquote(fragment)}"' in target.read_text("utf-8"), link


# Sets the lesson's data to None: the worked solution must pass regardless.
CLEAR_PAGE_DATA = """\
globals().update({
    name: None for name, value in globals().items()
    if not (name.startswith("_") or callable(value) or type(value).__name__ == "module")
})
"""


@parametrize_pages([path for path in SOURCES if count_fences(path, "(run|exercise)")])
def test_page_blocks_run_and_exercises_accept_only_solutions(open_page, path):
    page = open_page(path)
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")

    blocks = page.locator(".block-run").all()
    assert len(blocks) == count_fences(path, "run")
    for block in reversed(blocks):  # in reverse, so that no block relies on an earlier click
        built_classes = block.locator(".output > *").evaluate_all(
            "all => all.map(n => n.className)"
        )
        state, output = click_and_wait(block, "Run")
        raises = "block-raises" in block.get_attribute("class")
        assert state == ("failed" if raises else "done"), output
        # Last digits and timings differ from the build's, but warnings and tables may not.
        assert (
            block.locator(".output > *").evaluate_all("all => all.map(n => n.className)")
            == built_classes
        )

    exercises = page.locator(".block-exercise").all()
    solutions = page.locator("details .block-solution .highlight code").all_text_contents()
    assert len(exercises) == count_fences(path, "exercise")
    for exercise, solution in zip(exercises, solutions, strict=True):
        state, output = click_and_wait(exercise, "Check")
        assert state == "failed", output
        set_code(exercise, CLEAR_PAGE_DATA + solution)
        state, output = click_and_wait(exercise, "Check")
        assert (state, output[-8:]) == ("done", "Correct."), output


@pytest.mark.skipif("LINREG_PAGE" in os.environ, reason="LINREG_PAGE leaves the index empty")
def test_search_term_ranks_its_lesson_first(open_page):
    from playwright.sync_api import expect

    page = open_page("", isolated=True)
    lessons = {"p-value": "08-", "multicollinearity": "(07|13)-", "learning rate": "04-"}
    for query, lesson in lessons.items():
        page.locator(".md-search__input").fill("")
        page.locator(".md-search__input").press_sequentially(query)
        first_result = page.locator(".md-search-result__link").first
        expect(first_result).to_have_attribute(
            "href", re.compile(f"/course/{lesson}"), timeout=60_000
        )


def test_search_index_contains_no_tex(built_site):
    index = json.loads((built_site / "search/search_index.json").read_text("utf-8"))
    text = " ".join(entry["title"] + entry["text"] for entry in index["docs"])
    prose = re.sub(r"(?s)<(code|pre)>.*?</\1>", "", text)
    assert re.findall(r"\\[a-z(\[]+", prose) == []


def test_404_page_nested_path_links_home(unmonitored_page, site_url):
    requests = []
    unmonitored_page.on("request", lambda request: requests.append(request.resource_type))
    assert unmonitored_page.goto(site_url + "no/such/page/").status == 404
    unmonitored_page.locator(f"a[href='{site_url}']").wait_for()
    assert set(requests) == {"document", "fetch"}
