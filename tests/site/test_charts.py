"""The charts that the lessons embed, each tested in the first lesson that has it."""

import os
from pathlib import Path

import numpy as np
import pytest
from page_helpers import PHONE, count_python_workers, drag_by_touch, parse_numbers, wait_for_charts

pytestmark = pytest.mark.site

LESSONS = sorted((Path(__file__).parents[2] / "docs" / "course").glob("*.md"))
X, Y = np.array([1, 2, 3, 4, 5]), np.array([2, 3, 4, 2, 3])


@pytest.fixture
def open_chart(open_page):
    def open_lesson_chart(name, **options):
        line = f'<div data-chart="{name}"></div>'
        lesson = next(file for file in LESSONS if line in file.read_text("utf-8"))
        if os.environ.get("LINREG_PAGE", "") not in f"course/{lesson.name}":
            pytest.skip("LINREG_PAGE leaves this lesson empty")
        root = wait_for_charts(open_page(f"course/{lesson.stem}/", **options)).locator(
            f"[data-chart={name}]"
        )
        root.scroll_into_view_if_needed()
        assert count_python_workers(root.page) == 0, "Python started before any interaction"
        return root

    return open_lesson_chart


def read_status(root):
    wait_for_charts(root.page)
    return root.locator(".statuses").inner_text()


def assert_squares_match_line(root):
    intercept, slope, cost = parse_numbers(read_status(root))
    residuals = Y - intercept - slope * X
    assert cost == pytest.approx(np.mean(residuals**2), abs=0.01)
    corners = [parse_numbers(square.get_attribute("d")) for square in root.locator(".square").all()]
    left, top, right, bottom, _ = np.transpose(corners)
    unit = left[1] - left[0]
    assert right - left == pytest.approx(unit * abs(residuals), abs=0.5)
    assert bottom - top == pytest.approx(unit * residuals, abs=0.5)
    return intercept, slope


def test_squares_chart_mouse_keyboard_and_touch_update_squares(open_chart):
    root = open_chart("squares", **PHONE)
    left, right = root.locator(".knob").all()
    assert assert_squares_match_line(root) == (1, 0.5)
    left.press("ArrowUp")
    assert assert_squares_match_line(root)[0] == 1.05
    right.drag_to(root.locator(".datum").nth(3), force=True)
    intercept, slope = assert_squares_match_line(root)
    assert intercept + 6 * slope == pytest.approx(2, abs=0.06)
    drag_by_touch(root.page, root.locator(".grip"), 0, -40)
    raised_intercept, same_slope = assert_squares_match_line(root)
    assert (raised_intercept > intercept + 0.5, same_slope) == (True, slope)

    drag_by_touch(root.page, root.locator(".grip"), 0, -300)
    assert assert_squares_match_line(root)[1] == slope

    assert "No line does better" not in read_status(root)
    root.get_by_role("button", name="Show the best line").click()
    assert assert_squares_match_line(root) == (2.5, 0.1)
    assert "No line does better" in read_status(root)
    assert count_python_workers(root.page) == 0


def test_descent_chart_first_step_matches_lesson(open_chart):
    root = open_chart("descent")
    assert parse_numbers(read_status(root))[:3] == [0, 0, 8.4]
    root.get_by_role("button", name="Step").press("Enter")
    assert parse_numbers(read_status(root))[:2] == [0.28, 0.86]
    root.get_by_role("slider").press("End")
    assert parse_numbers(read_status(root))[:3] == pytest.approx([2.5, 0.1, 0.54], abs=0.011)
    assert count_python_workers(root.page) == 0


def test_rate_chart_diverges_past_limit_and_reuses_block_worker(open_chart):
    root = open_chart("rate")
    assert "safe below 0.0845" in root.inner_text()
    for rate_thousandths, expected_status in [
        (3, "Crawls"),
        (40, "Converges"),
        (43, "Zigzags"),
        (84, "Zigzags"),
        (85, "Diverges"),
    ]:
        root.get_by_role("slider").fill(str(rate_thousandths - 1))
        assert expected_status in read_status(root)
        assert f"α = {rate_thousandths / 1000}" in root.inner_text()
    root.page.locator(".block-run").first.get_by_role("button", name="Run", exact=True).click()
    root.page.locator(".block-run[data-state=done]").first.wait_for()
    assert count_python_workers(root.page) == 1


def test_chart_python_load_failure_reports_and_retries(open_chart):
    root = open_chart("rate", isolated=True)
    script = "postMessage({ failure: 'The connection dropped.' })"
    root.page.context.route(
        "**/worker.js",
        lambda route: route.fulfill(body=script, content_type="text/javascript"),
        times=1,
    )
    root.get_by_role("slider").press("End")
    assert "try again" in root.locator("[data-state=failed] .notice").inner_text()
    root.get_by_role("slider").press("ArrowLeft")
    assert "Diverges" in read_status(root)


def test_degree_chart_high_degree_overfits(open_chart):
    root = open_chart("degree")
    assert "Underfits" in read_status(root)
    low_degree = parse_numbers(read_status(root))
    root.get_by_role("slider").press("End")
    assert "Overfits" in read_status(root)
    high_degree = parse_numbers(read_status(root))
    assert high_degree[0] < low_degree[0] < low_degree[1] < high_degree[1]
    root.get_by_role("button", name="New sample").press("Enter")
    assert parse_numbers(read_status(root))[:2] != high_degree[:2]


def test_penalty_chart_lowers_held_out_error_and_lasso_zeroes_coefficients(open_chart):
    root = open_chart("penalty", **PHONE)
    unpenalized = parse_numbers(read_status(root))
    root.get_by_role("slider", name="Penalty").tap()
    penalized = parse_numbers(read_status(root))
    assert unpenalized[0] < penalized[0] < penalized[1] < unpenalized[1]
    assert root.locator(".bar").count() == 12
    root.get_by_label("lasso").tap()
    zero_count = len(parse_numbers(read_status(root).partition("drops:")[2]))
    assert 0 < zero_count == 12 - root.locator(".bar").count()
