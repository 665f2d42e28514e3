"""Editing in lesson 1: the keyboard, undo, live figures, and blocks that fail or never finish."""

import os

import pytest
from page_helpers import (
    PHONE,
    click_and_wait,
    get_block,
    get_button,
    get_code,
    reload_page,
    set_code,
)

LESSON = "course/01-a-line/"
pytestmark = [
    pytest.mark.site,
    pytest.mark.skipif(os.environ.get("LINREG_PAGE", "") not in LESSON, reason="needs lesson 1"),
]


def has_focus(locator):
    return locator.evaluate("node => node === document.activeElement")


def test_editor_tab_and_enter_indent_and_escape_tab_leaves(open_page):
    page = open_page(LESSON)
    block = get_block(page, "data")
    set_code(block, "")
    block.locator(".cm-content").focus()
    page.keyboard.type("if x:\npass\n")
    page.keyboard.press("Tab")
    page.keyboard.type("return")
    assert get_code(block) == "if x:\n    pass\n        return"
    assert block.locator(".cm-line span").first.inner_text() == "if"

    for key in ["Control+a", "Escape", "Tab"]:
        page.keyboard.press(key)
    assert has_focus(get_button(block, "Run"))
    page.keyboard.press("s")  # the theme's shortcut for search
    assert has_focus(get_button(block, "Run"))


def test_passed_exercise_counts_only_while_its_code_is_restored(open_page):
    page = open_page(LESSON)
    exercise, status = get_block(page, "score-predictions"), page.locator(".work [role=status]")
    answer = page.locator(".block-solution code").first.text_content()
    set_code(exercise, answer)
    assert click_and_wait(exercise, "Check")[0] == "done"

    get_button(exercise, "Reset").click()
    assert status.inner_text().startswith("0 of ")
    page.keyboard.press("Control+z")
    assert (get_code(exercise), exercise.locator(".output").inner_text()) == (answer, "Correct.")
    assert status.inner_text().startswith("1 of ")

    set_code(exercise, "def r_squared(actual, predicted): return 0")
    reload_page(page)
    assert status.inner_text().startswith("0 of ")
    assert exercise.locator(".output").inner_text() == ""


def test_check_below_failing_or_endless_block_links_to_it(open_page):
    page = open_page(LESSON, isolated=True)
    exercise = get_block(page, "score-predictions")
    link = exercise.locator(".output a[href='#block-cost']")
    set_code(get_block(page, "cost"), "1 / 0")
    assert "ZeroDivisionError" in click_and_wait(exercise, "Check")[1]
    assert link.count() == 1

    set_code(get_block(page, "cost"), "while True: pass")
    get_button(exercise, "Check").click()
    link.filter(has_text="while True").wait_for()
    state, output = click_and_wait(exercise, "Stop")
    assert (state, link.count()) == ("stopped", 1)
    assert "endless loop" in output


def test_figure_after_run_above_redraws_and_keeps_alt_text(open_page):
    page = open_page(LESSON, **PHONE)
    data, block = get_block(page, "data"), get_block(page, "fitted-line")
    figure = block.get_by_role("img").first
    alt_text, built_markup = figure.get_attribute("aria-label"), figure.inner_html()

    set_code(data, get_code(data) + "\ny = [20, 30, 40, 20, 90]")
    click_and_wait(data, "Run")
    block.scroll_into_view_if_needed()
    block.and_(page.locator("[data-state=done]")).wait_for()
    assert figure.inner_html() != built_markup
    assert figure.get_attribute("aria-label") == alt_text
    assert figure.evaluate("node => node.scrollWidth <= node.clientWidth")

    get_button(data, "Reset").click()
    assert figure.inner_html() == built_markup

    block.get_by_text("Edit this figure").click()
    set_code(block, get_code(block) + "\n1 / 0")
    assert "ZeroDivisionError" in click_and_wait(block, "Run")[1]
