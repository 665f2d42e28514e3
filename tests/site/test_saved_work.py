"""The learner's work in lesson 1: persistence, and the marking of stale outputs."""

import json
import os

import pytest
from page_helpers import (
    PHONE,
    SET_CODE_SCRIPT,
    download_text,
    get_block,
    get_button,
    get_code,
    reload_page,
    set_code,
    wait_for_scripts,
    wait_until_finished,
)

LESSON = "course/01-a-line/"
pytestmark = [
    pytest.mark.site,
    pytest.mark.skipif(os.environ.get("LINREG_PAGE", "") not in LESSON, reason="needs lesson 1"),
]


def wait_for_output(block):
    wait_until_finished(block)
    return block.locator(".output").inner_text().strip()


def test_answer_persists_until_cleared(open_page, site_url):
    page = open_page(LESSON, color_scheme="dark", **PHONE)
    exercise = page.locator(".block-exercise").first
    output = exercise.locator(".output")
    starter = get_code(exercise)
    answer = page.locator(".block-solution code").first.text_content() + "# mine"
    set_code(exercise, answer)
    get_button(exercise, "Check").tap()
    assert wait_for_output(exercise).endswith("Correct.")

    page.goto(site_url)
    badge = page.locator(f".md-nav--primary a[href$='{LESSON}'] .done")
    assert badge.get_attribute("aria-label").startswith("1 of ")
    page.go_back()
    wait_for_scripts(page)
    assert (get_code(exercise), output.inner_text()) == (answer, "Correct.")

    get_button(exercise, "Reset").tap()
    reload_page(page)
    assert (get_code(exercise), output.inner_text()) == (starter, "")
    get_button(exercise, "Undo reset").tap()
    assert (get_code(exercise), output.inner_text()) == (answer, "Correct.")
    assert (
        f"(passed)\n\n<!-- {LESSON}#score-predictions -->\n\n````python\n{answer}\n"
        in download_text(page, "Download my work")
    )

    page.once("dialog", lambda dialog: dialog.dismiss())
    get_button(page, "Clear my work").tap()
    assert get_code(exercise) == answer
    page.once("dialog", lambda dialog: dialog.accept())
    get_button(page, "Clear my work").tap()
    assert (get_code(exercise), output.inner_text()) == (starter, "")
    assert page.locator(".work [role=status]").inner_text().startswith("0 of ")


def test_edit_propagates_to_other_tab(open_page, site_url):
    page = open_page(LESSON)
    other_tab = page.context.new_page()
    other_tab.goto(site_url + LESSON)
    set_code(get_block(page, "data"), "shared = 1")
    get_block(other_tab, "data").get_by_text("shared = 1").wait_for()


def test_storage_write_failure_is_reported(open_page):
    page = open_page(LESSON)
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    block = page.locator(".block-run").first
    set_code(block, "1")
    assert "not keeping your work" in block.get_by_role("status").inner_text()


def test_edit_marks_dependent_outputs_stale_until_update(open_page):
    page = open_page(LESSON)
    first, second, *_ = page.locator(".block-run").all()
    stale_notices = page.locator(".stale:visible")
    assert stale_notices.count() == 0

    set_code(first, "edited = 41")
    set_code(second, "edited + 1")
    assert "Out of date" in page.locator(".block-figure .stale:visible").last.inner_text()
    get_button(second, "Run").click()
    assert wait_for_output(second) == "42"
    assert not second.locator(".stale").is_visible()

    set_code(first, "edited = 1")
    get_button(second, "Update").press("Enter")
    assert wait_for_output(second) == "2"
    assert not second.locator(".stale").is_visible()
    assert not first.locator(".stale").is_visible()

    get_button(first, "Reset").click()
    get_button(second, "Update").click()
    assert "NameError" in wait_for_output(second)
    get_button(second, "Reset").click()
    assert stale_notices.count() == 0

    exercise = page.locator(".block-exercise").first
    set_code(exercise, page.locator(".block-solution code").first.text_content())
    get_button(exercise, "Check").click()
    assert wait_for_output(exercise).endswith("Correct.")
    set_code(first, "edited = 2")
    reload_page(page)
    exercise.locator(".stale").wait_for()


def test_notebook_download_has_absolute_site_links(open_page, site_url):
    notebook = json.loads(download_text(open_page(LESSON), "Download as a notebook"))
    assert f"]({site_url}how-to/install/)" in "".join(notebook["cells"][0]["source"])


RUN_LESSON_SCRIPT = """(async (setCode) => {
    await waitUntil(() => document.documentElement.dataset.scripts === "loaded");
    const solutions = [...document.querySelectorAll(".block-solution code")];
    const states = [];
    for (const block of document.querySelectorAll(".block[data-id]:not(.block-raises)")) {
        if (block.matches(".block-exercise")) {
            await setCode(block, solutions.shift().textContent);
        }
        block.querySelector(".cm-editor + .controls button").click();
        await waitUntil(() => block.dataset.state !== "running");
        states.push(block.dataset.state);
    }
    return states;
})"""


def test_lesson_in_firefox_runs_and_saves_work(firefox):
    assert set(firefox(LESSON, f"{RUN_LESSON_SCRIPT}({SET_CODE_SCRIPT})")) == {"done"}
    assert firefox("", "waitUntil(() => document.querySelector('.done')?.textContent)") == "✓"
