"""Downloading work from one browser, and importing it into another."""

import json
import os
from pathlib import Path

import pytest
from page_helpers import (
    PHONE,
    click_and_wait,
    download_text,
    get_block,
    get_button,
    get_code,
    set_code,
    wait_for_scripts,
)

LESSON = "course/01-a-line/"
# Downloaded from release 0.2.0, with the records of storage-0.2.0.json.
RELEASED_FILE = Path(__file__).with_name("work-0.2.0.txt").read_text("utf-8")
pytestmark = [
    pytest.mark.site,
    pytest.mark.skipif(os.environ.get("LINREG_PAGE", "") not in LESSON, reason="needs lesson 1"),
]


def choose_file(page, text):
    with page.expect_file_chooser() as event:
        get_button(page, "Import my work").click()
    event.value.set_files({"name": "work.md", "mimeType": "text/plain", "buffer": text.encode()})


def wait_for_message(page):
    return page.locator(".work .message:not(:empty)").inner_text()


def import_text(page, text):
    choose_file(page, text)
    return wait_for_message(page)


def get_status(page):
    return page.inner_text(".work [role=status]")


def test_import_downloaded_work_restores_answers_and_progress(open_page, site_url):
    page = open_page(LESSON)
    page.evaluate("() => { navigator.storage.persist = async () => { window.asked = true; }; }")
    reminder = page.locator(".work .reminder")
    assert not reminder.is_visible()
    answer = page.locator(".block-solution code").first.text_content() + "'''\n````\n## θ\n'''"
    set_code(get_block(page, "score-predictions"), answer)
    click_and_wait(get_block(page, "score-predictions"), "Check")
    assert page.evaluate("window.asked")
    assert reminder.is_visible()
    text = download_text(page, "Download my work")
    assert not reminder.is_visible()

    other_browser = open_page(LESSON, **PHONE)
    assert import_text(other_browser, text) == "Imported 1 block."
    assert get_code(get_block(other_browser, "score-predictions")) == answer
    assert get_status(other_browser).startswith("1 of ")
    assert download_text(other_browser, "Download my work") == text
    if "LINREG_PAGE" not in os.environ:
        other_browser.goto(site_url)
        wait_for_scripts(other_browser)
        (badge,) = other_browser.locator("article .done:visible").all()
        assert badge.inner_text().startswith("1/")


@pytest.mark.parametrize("resave", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_import_released_file_restores_every_section_once(open_page, resave):
    page = open_page(LESSON)
    message = import_text(page, resave(RELEASED_FILE))
    assert message.startswith("Imported 6 blocks. Not matched to a block")
    assert get_code(get_block(page, "data")).endswith("# edited data: θ")
    assert get_status(page).startswith("1 of ")
    get_button(get_block(page, "through-origin"), "Undo reset").click()
    assert get_code(get_block(page, "through-origin")).endswith("# answer 2")
    text = download_text(page, "Download my work")
    for fragment in ["<!-- #all-solvers -->", "solver/#coordinate-descent -->", "how_to = 2"]:
        assert fragment in text
    assert import_text(page, RELEASED_FILE).startswith("Imported 0 blocks. Already here: 6.")


def test_import_conflict_replaces_only_chosen_blocks(open_page):
    page = open_page(LESSON)
    data, exercise = get_block(page, "data"), get_block(page, "score-predictions")
    set_code(data, "mine = 1")
    set_code(exercise, "mine = '<b>'")
    before = download_text(page, "Download my work")
    choose_file(page, RELEASED_FILE)
    get_button(page, "Cancel").click()
    assert wait_for_message(page) == "Nothing was imported."
    assert download_text(page, "Download my work") == before

    choose_file(page, RELEASED_FILE)
    page.locator("fieldset", has_text="mine = '<b>'").get_by_label("Use the file's").check()
    get_button(page, "Import").click()
    assert "Kept this browser's version: 1." in wait_for_message(page)
    assert get_code(data) == "mine = 1"
    assert get_code(exercise).endswith("# answer 1")
    get_button(exercise, "Undo replace").click()
    assert get_code(exercise) == "mine = '<b>'"


def test_import_unrelated_or_truncated_file_changes_nothing(open_page):
    page = open_page(LESSON)
    assert "Choose a file saved by" in import_text(page, "x,y\n1,2\n")
    assert "is incomplete" in import_text(page, RELEASED_FILE[:-8])
    assert download_text(page, "Download my work") == "# My work on the linreg course\n"


def test_notebook_download_holds_answer_under_its_exercise_number(open_page):
    page = open_page(LESSON)
    set_code(get_block(page, "score-predictions"), "answer = '$& θ'")
    set_code(get_block(page, "data"), "edited = 1")
    notebook = json.loads(download_text(page, "Download as a notebook"))
    sources = [cell["source"] for cell in notebook["cells"]]
    assert {"%%exercise 2\nanswer = '$& θ'", "edited = 1"} <= set(sources)
