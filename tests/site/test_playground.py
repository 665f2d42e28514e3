"""The playground page, driven in a browser."""

from urllib.parse import quote

import numpy as np
import pytest
from page_helpers import PHONE, drag_by_touch, parse_numbers, wait_for_charts

pytestmark = pytest.mark.site

LINE_PANEL = "[data-chart=playground]"


@pytest.fixture
def open_playground(open_page):
    def open_query(query, **options):
        # With reduced motion it opens at the last step instead of playing up to it.
        return wait_for_charts(
            open_page(f"playground/?{query}", reduced_motion="reduce", **options)
        )

    return open_query


def navigate_history(page, query):
    """Navigate to `query` through a popstate event, without reloading the page."""
    page.evaluate(
        """query => {
            history.pushState(null, "", "?" + query);
            dispatchEvent(new PopStateEvent("popstate"));
        }""",
        query,
    )
    return wait_for_charts(page)


def read_points(page):
    labels = page.eval_on_selector_all(".point", "all => all.map(point => point.ariaLabel)")
    return np.array([parse_numbers(label) for label in labels])


def read_status(page, solver="batch_gd"):
    return wait_for_charts(page).inner_text(f"[data-solver={solver}] span")


def read_equation(page, solver="batch_gd"):
    return parse_numbers(wait_for_charts(page).inner_text(f"[data-solver={solver}] samp"))


def press_button(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def capture_state(page):
    """Return the input values, the charts' HTML and the panels' text."""
    wait_for_charts(page)
    inputs = page.eval_on_selector_all(".panel input", "all => all.map(i => [i.value, i.checked])")
    shapes = page.eval_on_selector_all(".charts", "all => all.map(charts => charts.innerHTML)")
    return inputs, shapes, page.locator(".panel").all_inner_texts()


def count_reversals(page):
    """Count the consecutive steps of the drawn path that turn by more than 90 degrees."""
    path = np.reshape(parse_numbers(page.get_attribute(".path-chart .path", "points")), (-1, 2))
    moves = np.diff(path, axis=0)
    return np.sum(np.sum(moves[1:] * moves[:-1], axis=1) < 0)


def assert_shows_optimal_line(page, solver):
    slope, intercept = np.polyfit(*read_points(page).T, 1)
    assert read_equation(page, solver)[-3:-1] == pytest.approx([intercept, slope], abs=0.02)


def test_preset_behaviour_matches_name(open_playground):
    page = open_playground("preset=explode")
    assert read_status(page).startswith("Diverges")

    page.get_by_role("link", name="Converge").click()
    assert read_status(page).startswith("Converges")
    assert_shows_optimal_line(page, "batch_gd")

    page.get_by_role("link", name="Crawl").click()
    assert read_status(page).startswith("Crawls")
    assert count_reversals(page) == 0

    page.get_by_role("link", name="Zigzag").click()
    assert read_status(page).startswith("Zigzags, and converges")
    assert count_reversals(page) > 10

    page.get_by_role("link", name="Race").click()
    assert read_status(page, "minibatch_gd").startswith("Jitters")


def test_stability_limit_marks_start_of_divergence(open_playground):
    page = open_playground("preset=zigzag")
    X = np.vander(read_points(page)[:, 0], 2)
    (stability_limit,) = parse_numbers(page.inner_text(".safe-mark"))
    assert stability_limit == pytest.approx(1 / np.linalg.eigvalsh(X.T @ X / len(X))[-1], rel=0.01)
    for _ in range(9):
        page.get_by_role("slider", name="Learning rate").press("ArrowRight")
        rate = float(page.inner_text("[data-shows=rate]"))
        assert read_status(page).startswith("Diverges") == (rate > stability_limit)
    assert rate > stability_limit


def test_solvers_after_dragging_and_adding_points_refit(open_playground):
    page = open_playground("standardize=true")
    before = read_points(page)
    page.locator(".point").first.drag_to(page.locator(".line-chart"))
    page.click(".line-chart", position={"x": 80, "y": 30})
    after = read_points(wait_for_charts(page))
    assert len(after) == len(before) + 1
    assert after[0, 0] > before[0, 0] + 1
    page.get_by_role("slider", name="Mini-batch size").press("End")
    boxes = page.locator("[name=solvers]").all()
    assert len(boxes) == 6
    for box in boxes:
        box.check()
        assert_shows_optimal_line(page, box.get_attribute("value"))


def test_keyboard_moves_points_steps_and_plays(open_playground):
    page = open_playground("preset=converge")
    before = read_points(page)
    page.locator(".point").first.press("ArrowUp")
    assert read_points(page)[0] == pytest.approx(before[0] + [0, 0.1])
    page.keyboard.press("Delete")
    page.keyboard.press("Delete")
    assert read_points(page).tolist() == before[2:].tolist()

    press_button(page, "Rewind")
    assert read_equation(page) == pytest.approx(
        [0, 0, np.mean(read_points(page)[:, 1] ** 2)], rel=0.01
    )
    charts = page.locator(f"{LINE_PANEL} svg svg")
    initial_html = [chart.inner_html() for chart in charts.all()]
    press_button(page, "Step")
    assert all(chart.inner_html() not in initial_html for chart in charts.all())
    press_button(page, "Play")
    page.get_by_role("button", name="Pause").wait_for(state="detached")
    step, last = parse_numbers(page.inner_text(".position"))
    assert step == last > 100


def test_url_after_navigation_restores_same_state(open_playground, site_url):
    page = open_playground("preset=race")
    for name in ["Learning rate", "Mini-batch size", "Degree"]:
        page.get_by_role("slider", name=name).press("ArrowLeft")
    page.get_by_role("slider", name="Penalty").press("PageUp")
    for name in ["Standardize x", "decay", "coordinate_descent", "lasso"]:
        page.get_by_label(name).check()
    page.locator(".point").nth(3).press("ArrowUp")
    for name in ["Add a point", "New sample", "Rewind", "Step"]:
        press_button(wait_for_charts(page), name)
    page.wait_for_url("**step=1*")
    edited, url = capture_state(page), page.url

    page.get_by_role("link", name="Crawl").click()
    assert capture_state(page) != edited
    page.go_back()
    assert capture_state(page) == edited
    page.reload()
    assert capture_state(page) == edited
    page.goto(site_url)
    page.go_back()
    assert capture_state(page) == edited
    assert capture_state(open_playground(url.partition("?")[2], isolated=True)) == edited


def test_url_invalid_parameter_is_reported_and_escaped(open_playground):
    page = open_playground("preset=converge")
    initial_state = capture_state(page)
    markup = quote("<b id=marked>1</b>")
    invalid_queries = [
        f"{name}={markup}" for name in ["preset", "x", "solvers", "rate", "kind", "step"]
    ]
    invalid_queries += [
        "x=1+2+3&y=1+2",
        "x=1&y=1",
        "x=1+99&y=1+2",
        "x=0+1e-300&y=1+2",
        "y=3.1+2.3+3.",
    ]
    invalid_queries += [
        "rate=",
        "rate=NaN",
        "rate=0",
        "batch=0",
        "batch=1.5",
        "chosen=12",
        "decay=%E0%A4",
    ]
    invalid_queries += ["degree=13", "penalty=-1", "sample=0", "preset=constructor"]
    invalid_queries += [f"x={'1+' * 61}&y={'1+' * 61}"]
    for query in invalid_queries:
        assert capture_state(navigate_history(page, query)) == initial_state, query
        assert query.partition("=")[0] in page.inner_text("#url-warning").partition("(")[2]
        assert page.locator("#marked").count() == 0

    navigate_history(page, "rate=0.5&batch=many&utm_source=mail")
    assert "(batch)" in page.inner_text("#url-warning")
    assert read_status(page).startswith("Diverges")


def test_status_degenerate_points_and_rates_is_accurate(open_playground):
    page = open_playground("x=1+3&y=2+6&standardize=true")
    assert read_status(page).startswith("Converges")
    assert_shows_optimal_line(page, "batch_gd")

    constant_y_query = "x=1+2+3&y=4+4+4&standardize=true"
    assert read_status(navigate_history(page, f"{constant_y_query}&rate=1.5")).startswith(
        "Diverges"
    )
    assert (
        read_status(navigate_history(page, f"{constant_y_query}&rate=0.5"))
        == "Converges in 1 step."
    )
    assert read_status(navigate_history(page, "x=1+2&y=0+0&rate=1.5")).startswith(
        "Starts on the best line"
    )

    assert read_status(navigate_history(page, "standardize=true&rate=1")).startswith(
        "Bounces for ever"
    )
    assert read_equation(page)[-1] == pytest.approx(np.mean(read_points(page)[:, 1] ** 2), rel=1e-3)

    navigate_history(page, "x=2+2.1&y=1+5&solvers=qr").locator(".point").last.press("ArrowLeft")
    assert "same x" in wait_for_charts(page).inner_text(f"{LINE_PANEL} .statuses")
    remaining_text = page.locator(".safe-mark, .condition, .position").all_text_contents()
    assert parse_numbers(" ".join(remaining_text)) == []
    assert not page.is_visible(".path-chart")
    page.keyboard.press("ArrowRight")
    assert_shows_optimal_line(page, "qr")


@pytest.mark.parametrize("input_method", ["click", "tap"])
def test_remove_button_deletes_selected_point(open_playground, input_method):
    page = open_playground("preset=converge", **PHONE)
    before = read_points(page)
    press_button(page, "Remove the point")
    assert "Choose a point" in page.inner_text(".chosen")
    getattr(page.locator(".point").nth(4), input_method)()
    assert parse_numbers(page.inner_text(".chosen")) == before[4].tolist()
    assert "Delete" in page.inner_text(".chosen")
    getattr(page.get_by_role("button", name="Remove the point"), input_method)()
    assert read_points(page).tolist() == np.delete(before, 4, axis=0).tolist()


def test_keyboard_added_point_moves_and_tab_reaches_remove_button(open_playground):
    page = open_playground("x=1+2+3&y=2+3+5")
    page.click(".line-chart", position={"x": 90, "y": 60})
    before, scroll_position = read_points(page), page.evaluate("scrollY")
    page.keyboard.press("ArrowDown")
    assert read_points(page)[-1] == pytest.approx(before[-1] - [0, 0.1])
    page.keyboard.press("PageDown")  # wraps round to the first point
    assert page.evaluate("scrollY") == scroll_position
    for _ in range(10):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.name") == "drop":
            break
    page.keyboard.press("Enter")
    assert read_points(page)[:2].tolist() == [[2, 3], [3, 5]]


def test_best_line_equation_matches_polyfit(open_playground):
    page = open_playground("preset=crawl")
    slope, intercept = np.polyfit(*read_points(page).T, 1)
    shown = parse_numbers(page.inner_text(".optimum"))
    assert shown[:2] == pytest.approx([intercept, slope], abs=0.006)


def test_controls_on_phone_stay_still_with_chart_in_view(open_playground):
    page = open_playground("preset=converge", **PHONE)
    get_position = "input => input.getBoundingClientRect().top + scrollY"
    checkbox = page.get_by_label("Standardize x")
    position = checkbox.evaluate(get_position)
    page.locator(".point").first.tap()
    page.get_by_role("slider", name="Learning rate").press("End")
    page.get_by_label("minibatch_gd").tap()
    wait_for_charts(page)
    assert checkbox.evaluate(get_position) == pytest.approx(position, abs=1)
    assert 0 < page.locator(".line-chart").bounding_box()["y"] < 200


def test_point_count_at_limit_shows_message(open_playground):
    page = open_playground("x=1+3&y=2+6&chosen=0")
    press_button(page, "Remove the point")
    assert "needs 2 points" in page.inner_text(".chosen")
    press_button(navigate_history(page, f"x={'1+2+' * 30}&y={'1+2+' * 30}"), "Add a point")
    assert "60 points is the most" in page.inner_text(".chosen")
    assert len(read_points(page)) == 60


def test_theta_marker_position_matches_equation(open_playground):
    page = open_playground("preset=converge")
    for query, label in [("", "slope θ₁"), ("standardize=true", "the slope on z")]:
        chart = navigate_history(page, query).locator(".path-chart")
        assert label in chart.text_content()
        # Convert the marker's pixel position to θ through the tick labels.
        x_ticks = chart.locator(".axes text:not(.end)").all()[:2]
        tick_positions = [float(tick.get_attribute("x")) for tick in x_ticks]
        pixel_to_theta = np.polyfit(
            tick_positions, [float(tick.text_content()) for tick in x_ticks], 1
        )
        marker_x = float(chart.locator("circle").get_attribute("cx"))
        marker_x += float(chart.locator("svg").get_attribute("x"))
        assert np.polyval(pixel_to_theta, marker_x) == pytest.approx(
            read_equation(page)[0], abs=0.01
        )
        assert_shows_optimal_line(page, "batch_gd")


def test_divergence_status_on_phone_appears_beside_chart(open_playground):
    page = open_playground("preset=converge&step=0", **PHONE)
    page.get_by_role("slider", name="Learning rate").press("End")
    assert "Lower the learning rate below" in read_status(page)
    assert "learning_rate" not in page.inner_text(LINE_PANEL)
    chart, status_box = (
        page.locator(selector).bounding_box() for selector in [".line-chart", "[data-solver]"]
    )
    assert status_box["y"] + status_box["height"] - chart["y"] < 680  # the screen below the header


def test_touch_drag_moves_point_without_scrolling(open_playground):
    page = open_playground("preset=converge", **PHONE)
    before = read_points(page)
    drag_by_touch(page, page.locator(".point").first, 0, -60)
    assert read_points(page)[0, 1] > before[0, 1] + 2
    assert len(read_points(page)) == len(before)
    assert page.evaluate("scrollY") == 0


MOVE_POINT_SCRIPT = """(async () => {
    const point = await waitUntil(() => document.querySelector(".point"));
    point.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowUp" }));
    const panels = () => [...document.querySelectorAll(".panel")].map((p) => p.dataset.state);
    await waitUntil(() => panels().every((state) => ["ready", "failed"].includes(state)));
    await waitUntil(() => location.search.includes("chosen"));
    const width = document.querySelector(".path-chart .contour").getBBox().width;
    return [panels(), document.querySelector("samp").textContent, location.search, width];
})()"""


def test_playground_in_firefox_refits_moved_point(firefox):
    path = "playground/?x=1+3&y=2+6&solvers=qr&kind=lasso"
    states, equation, query, contour_width = firefox(path, MOVE_POINT_SCRIPT)
    assert states == ["ready", "ready"]
    assert equation == "ŷ = 0.15 + 1.95x, cost 0"
    assert "y=2.1+6" in query
    assert contour_width > 0
