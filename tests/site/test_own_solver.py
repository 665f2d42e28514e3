"""Lesson 11's solver comparisons use the learner's edited code."""

import os

import pytest
from page_helpers import click_and_wait, get_block, get_code, set_code

PATH = "course/11-your-own-solver/"

pytestmark = [
    pytest.mark.site,
    pytest.mark.skipif(os.environ.get("LINREG_PAGE", "") not in PATH, reason="needs lesson 11"),
]


def replace_code(block, old, new):
    assert old in get_code(block)
    set_code(block, get_code(block).replace(old, new))


def test_comparison_uses_edited_solver_and_times_out_without_convergence(open_page):
    page = open_page(PATH)
    solver, comparison = get_block(page, "check-descent"), get_block(page, "compare-descent")
    assert "timed out" in click_and_wait(comparison, "Run")[1]
    replace_code(solver, "range(1, m)", "range(m)")
    assert "my_descent:" not in click_and_wait(comparison, "Run")[1]
    replace_code(solver, "theta - learning_rate", "theta + learning_rate")
    assert "my_descent diverges" in click_and_wait(comparison, "Run")[1]


def test_comparison_uses_shared_exercise_solver(open_page):
    page = open_page(PATH)
    comparison = get_block(page, "compare-coordinate")
    assert "Coordinate0.952796" not in click_and_wait(comparison, "Run")[1]
    replace_code(get_block(page, "coordinate-descent"), "+= 0", "+= column @ r / (column @ column)")
    assert "Coordinate0.952796" in click_and_wait(comparison, "Run")[1]
