"""Saved work is keyed by block id: it survives edits of a lesson, and release 0.2.0's migrates."""

import json
import os
from pathlib import Path

import pytest
from page_helpers import (
    click_and_wait,
    download_text,
    get_block,
    get_button,
    get_code,
    reload_page,
    set_code,
)

pytestmark = pytest.mark.site

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
KEY_PREFIX = "linreg /some/course/ "
LESSON = "course/01-a-line/"
# Chromium's localStorage after edits on four pages of release 0.2.0. In lesson 1, both coding
# exercises were passed, and the second was then reset.
RELEASED_STORAGE = json.loads(Path(__file__).with_name("storage-0.2.0.json").read_text("utf-8"))
MIGRATED_KEYS = {
    "#328cfb8f-1": "#all-solvers",
    f"{LESSON}#b3191944-1": f"{LESSON}#data",
    f"{LESSON}#9a0bbb86-1": f"{LESSON}#score-predictions",
    f"{LESSON}#7b6ddff3-1": f"{LESSON}#through-origin",
    "course/11-your-own-solver/#1f39df8f-1": "course/11-your-own-solver/#coordinate-descent",
    "how-to/formulas/#ff41b022-1": "how-to/formulas/#predict",
}
MIGRATED_STORAGE = {
    KEY_PREFIX + id_key: RELEASED_STORAGE[KEY_PREFIX + digest_key]
    for digest_key, id_key in MIGRATED_KEYS.items()
}
requires_lesson = pytest.mark.skipif(
    os.environ.get("LINREG_PAGE", "") not in LESSON, reason="LINREG_PAGE excludes lesson 1"
)


def load_storage(page, storage):
    page.evaluate("storage => void Object.assign(localStorage, storage)", storage)
    reload_page(page)


def read_storage(page):
    storage = page.evaluate("({ ...localStorage })")
    return {key: record for key, record in storage.items() if key.startswith("linreg ")}


@requires_lesson
def test_migration_released_storage_restores_edits_passes_and_undo(open_page):
    page = open_page(LESSON)
    load_storage(page, RELEASED_STORAGE)
    assert read_storage(page) == MIGRATED_STORAGE
    reload_page(page)
    assert read_storage(page) == MIGRATED_STORAGE

    assert get_code(get_block(page, "data")).endswith("# edited data: θ")
    assert get_code(get_block(page, "score-predictions")).endswith("# answer 1")
    assert page.inner_text("[data-id=score-predictions] .output") == "Correct."
    assert page.inner_text(".work [role=status]").startswith("1 of ")
    get_button(page.locator("[data-id=through-origin]"), "Undo reset").click()
    assert get_code(get_block(page, "through-origin")).endswith("# answer 2")
    assert page.inner_text(".work [role=status]").startswith("2 of ")
    assert "score any predictions (passed)" in download_text(page, "Download my work")


@requires_lesson
def test_migration_conflicting_or_unknown_record_stays_downloadable(open_page):
    other_records = {
        f"{KEY_PREFIX}{LESSON}#data": '{"code":"newer = 1"}',
        f"{KEY_PREFIX}{LESSON}#00000000-1": '{"code":"unknown = 1"}',
        f"linreg /other/course/ {LESSON}#b3191944-1": '{"code":"other_site = 1"}',
    }
    page = open_page(LESSON)
    load_storage(page, RELEASED_STORAGE | other_records)
    assert read_storage(page).items() >= other_records.items()
    assert get_code(get_block(page, "data")) == "newer = 1"
    downloaded = download_text(page, "Download my work")
    for code in ["newer = 1", "unknown = 1", "# edited data: θ"]:
        assert code in downloaded


def test_migration_full_storage_keeps_records_and_retries(open_page):
    page = open_page("")
    page.add_init_script(
        "if (location.hash) Storage.prototype.setItem = () => { throw new Error('quota'); };"
    )
    page.evaluate("location.hash = 'full'")
    load_storage(page, RELEASED_STORAGE)
    assert read_storage(page) == RELEASED_STORAGE
    page.evaluate("history.replaceState(null, '', location.pathname)")
    reload_page(page)
    assert read_storage(page) == MIGRATED_STORAGE


def test_digest_table_each_entry_maps_to_distinct_editable_block(tooling):
    from tooling.blocks import EDITABLE_KINDS, find_blocks

    script = (DOCS_DIRECTORY / "assets/legacy-ids.js").read_text("utf-8")
    table = json.loads(script.partition(" = ")[2].removesuffix(";\n"))
    assert sum(map(len, table.values())) == 179  # the editable blocks of release 0.2.0
    for page_path, ids_by_digest in table.items():
        source = DOCS_DIRECTORY / f"{page_path.rstrip('/') or 'index'}.md"
        blocks = find_blocks(source.read_text("utf-8")).values()
        current_ids = {block.id for block in blocks if block.kind in EDITABLE_KINDS}
        migrated_ids = list(ids_by_digest.values())
        assert set(migrated_ids) - current_ids == set(), page_path
        assert len(set(migrated_ids)) == len(migrated_ids), page_path


def test_find_blocks_edited_inserted_or_identical_code_keeps_ids(tooling):
    from tooling.blocks import find_blocks

    def get_ids(**code_by_id):
        fences = [f"```python run id={name}\n{code}\n```\n" for name, code in code_by_id.items()]
        return [block.id for block in find_blocks("".join(fences)).values()]

    assert get_ids(one="a", two="b", three="b") == ["one", "two", "three"]
    assert get_ids(new="c", one="a + 1", two="b", three="b") == ["new", "one", "two", "three"]


EXERCISE_MARKDOWN = """
```python exercise id=double
{starter}
```

```python check
expect(double(2), 4, "Double 2.")
expect(double(5), 10, "Double 5.")
```

```python solution
def double(x): return 2 * x
```
"""


def test_saved_answer_after_markdown_code_edit_is_restored(open_page, site_url, tooling):
    import markdown

    page = open_page("")

    def publish_exercise(starter):
        source = EXERCISE_MARKDOWN.format(starter=starter)
        article = markdown.markdown(source, extensions=["tooling.blocks"])
        html = f'<script type="module" src="assets/site.js"></script><article>{article}</article>'
        page.route(site_url, lambda route: route.fulfill(body=html, content_type="text/html"))
        reload_page(page)

    answer, revised_starter = "def double(x): return x + x", "def double(value): return ..."
    exercise = get_block(page, "double")
    publish_exercise("def double(x): return ...")
    set_code(exercise, answer)
    assert click_and_wait(exercise, "Check") == ("done", "Correct.")

    publish_exercise(revised_starter)
    assert (get_code(exercise), exercise.locator(".output").inner_text()) == (answer, "Correct.")
    get_button(exercise, "Reset").click()
    assert get_code(exercise) == revised_starter
