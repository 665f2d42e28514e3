"""The "Check my code" page gives the report of `check_source`, and keeps the reader's code."""

import json
import os

import pytest
from page_helpers import (
    SET_CODE_SCRIPT,
    click_and_wait,
    get_block,
    get_button,
    get_code,
    reload_page,
    set_code,
)

from linreg.checks import check_source

PATH = "check/"
pytestmark = [
    pytest.mark.site,
    pytest.mark.skipif(
        os.environ.get("LINREG_PAGE", "") not in "check.md", reason="needs check.md"
    ),
]

MEAN = "def mean(values):\n    return sum(values) / len(values)"
DROP_SCRIPT = """(node, [name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    node.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture
def block(open_page):
    return get_block(open_page(PATH), "my-code")


def wait_for_report(block):
    block.and_(block.page.locator("[data-state=done]")).wait_for()
    return block.locator(".linreg-report")


def drop_file(block, name, text):
    block.locator(".cm-content").evaluate(DROP_SCRIPT, [name, text])


@pytest.mark.parametrize(
    ("starter", "should_pass"),
    [("The lecture", True), ("The housing study", True), ("A buggy descent", False)],
)
def test_starter_shows_verdicts_and_figure_and_can_be_undone(block, starter, should_pass):
    set_code(block, MEAN)
    get_button(block, starter).click()
    sections = wait_for_report(block).locator("section")
    expected = check_source(get_code(block))
    assert expected.passed == should_pass
    assert sections.count() == len(expected.to_dict()["definitions"])
    assert (sections.and_(block.locator(".incorrect")).count() == 0) == should_pass
    assert "Fitted line" in block.locator(".output-figure").get_attribute("aria-label")

    reload_page(block.page)
    get_button(block, "Undo replace").click()
    assert get_code(block) == MEAN


def test_dropped_notebook_gives_same_report_as_its_file(block):
    cells = [
        {"cell_type": "markdown", "source": ["# Notes"]},
        {"cell_type": "code", "source": ["%matplotlib inline\n", "import numpy as np"]},
        {"cell_type": "code", "source": MEAN},
    ]
    text = json.dumps({"nbformat": 4, "cells": cells})
    drop_file(block, "mine.ipynb", text)
    expected_html = check_source(text, filename="notebook.ipynb")._repr_html_()
    expected_text = block.page.evaluate(
        "html => new DOMParser().parseFromString(html, 'text/html').body.textContent", expected_html
    )
    report = wait_for_report(block)
    assert report.text_content() == expected_text
    assert report.locator(".correct").count() == 1


def test_unreadable_file_reports_cause_and_keeps_code(block):
    set_code(block, "print(6 * 7)")
    for name, text, cause in [
        ("a.ipynb", "{", "not a valid notebook"),
        ("a.csv", "x,y", "choose a .py or .ipynb file"),
        ("a.py", "#" * 200_001, "over 200,000 characters"),
    ]:
        drop_file(block, name, text)
        block.locator(".output-error", has_text=cause).wait_for()
    assert click_and_wait(block, "Run") == ("done", "42")


CHECK_SCRIPT = """(async (setCode, code) => {
    await waitUntil(() => document.documentElement.dataset.scripts === "loaded");
    const block = document.querySelector(".block-submission");
    await setCode(block, code);
    block.querySelector(".cm-editor + .controls button").click();
    await waitUntil(() => block.dataset.state !== "running");
    return [...block.querySelectorAll(".linreg-report section")].map((node) => node.className);
})"""


def test_pasted_code_in_firefox_is_checked(firefox):
    assert firefox(PATH, f"{CHECK_SCRIPT}({SET_CODE_SCRIPT}, {json.dumps(MEAN)})") == ["correct"]
