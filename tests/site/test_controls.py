"""Editing, running, stopping and resetting a block, on the home page's example."""

import pytest
from page_helpers import (
    PHONE_VIEWPORT,
    count_python_workers,
    get_code,
    set_code,
    wait_for_scripts,
)

pytestmark = pytest.mark.site


@pytest.fixture
def block(open_page):
    return open_page("").locator("#block-all-solvers")


@pytest.fixture
def isolated_block(open_page):
    return open_page("", isolated=True).locator("#block-all-solvers")


def wait_for_state(block, state):
    block.and_(block.page.locator(f"[data-state={state}]")).wait_for()
    return block.locator(".output").inner_text().strip()


def run_code(block, code, state="done"):
    set_code(block, code)
    block.locator(".cm-content").press("Control+Enter")
    return wait_for_state(block, state)


def test_python_worker_starts_on_first_focus(isolated_block):
    block = isolated_block
    assert count_python_workers(block.page) == 0
    with block.page.expect_worker(lambda worker: worker.url.endswith("/worker.js")):
        block.locator(".cm-content").focus()
    assert run_code(block, "import sys\nsys.platform") == "'emscripten'"
    assert count_python_workers(block.page) == 1


def test_reset_after_edit_restores_code_and_output(block):
    code, built_output = get_code(block), wait_for_state(block, "ready")
    fit = "import linreg\nprint(linreg.get_solver().fit([0, 1, 2], [1, 8, 15]).coef_)"
    assert run_code(block, fit) == "[7.]"
    block.get_by_role("button", name="Reset").click()
    assert wait_for_state(block, "ready") == built_output
    assert get_code(block) == code


def test_output_errors_and_warnings_appear_in_order_as_text(block):
    code = "import warnings\nprint('<i>a')\nwarnings.warn('<i>b')\nraise ValueError('<i>c')"
    run_code(block, code, "failed")
    assert block.locator(".output > pre").all_text_contents() == [
        "<i>a",
        "UserWarning: <i>b",
        "Line 4: raise ValueError('<i>c')\nValueError: <i>c",
    ]
    assert "SyntaxError" in run_code(block, "x = = 1", "failed")
    assert "download the lesson as a notebook" in run_code(block, "import pandas", "failed")


def test_output_long_or_endless_run_streams_scrolls_and_stops(isolated_block):
    block = isolated_block
    lines = run_code(block, "for i in range(10**5): print(i)").splitlines()
    assert (lines[0], lines[-1]) == ("0", "99999")
    assert "… (output left out) …" in lines
    box = block.locator(".output")
    assert box.bounding_box()["height"] < block.page.viewport_size["height"]
    assert box.evaluate("box => box.scrollHeight - box.scrollTop - box.clientHeight") < 2

    run_code(block, "print('so', 'far')\nwhile True: pass", "running")
    box.get_by_text("so far").wait_for()
    block.get_by_role("button", name="Stop").click()
    assert wait_for_state(block, "stopped").split() == ["so", "far", "Stopped."]

    run_code(block, "while True: print('again')", "running")
    box.get_by_text("output left out").wait_for()
    block.get_by_role("button", name="Stop").click()
    assert wait_for_state(block, "stopped").endswith("Stopped.")


LIBRARY_CODE = """
import linreg
X, y = linreg.datasets.diabetes()
model = linreg.get_solver().fit(X, y)
model.predict_interval(X[:2])
penguins = linreg.datasets.penguins()
linreg.fit("body_mass_g ~ flipper_length_mm + species", penguins).diagnostics(penguins)
linreg.cross_validate(X, y, folds="loo")
linreg.choose_penalty(X, y, kind="lasso")
linreg.get_solver(ridge=0.1).fit(X, y)
print(len(y), len(penguins["species"]), round(model.score(X, y), 4))
model.inference()
"""


def test_library_real_data_runs_and_tables_fit_phone(open_page):
    block = open_page("", viewport=PHONE_VIEWPORT).locator("#block-all-solvers")
    assert "442 344 0.5177" in run_code(block, LIBRARY_CODE)
    count_lines = "all => all.map(node => node.getClientRects().length)"
    assert set(block.locator(".output .whole").evaluate_all(count_lines)) == {1}

    prose = "The rate is too high for these columns, so each step overshoots."
    run_code(
        block, f"import linreg\nlinreg.display.Table(list('abcdef'), [[1e-9] * 5 + [{prose!r}]])"
    )
    assert block.locator("td").last.bounding_box()["width"] > 130


def test_python_download_failure_reports_and_retries(unmonitored_page, site_url):
    unmonitored_page.goto(site_url)
    wait_for_scripts(unmonitored_page)
    block = unmonitored_page.locator("#block-all-solvers")
    for file in ["worker.js", "pyodide.asm.js", "*.wasm", "stdlib-*.zip", "numpy-*.zip"]:
        with unmonitored_page.context.route(f"**/{file}", lambda route: route.abort()):
            assert "could not be downloaded" in run_code(block, "1 + 1", "stopped"), file
    assert run_code(block, "1 + 1") == "2"


def test_script_download_failure_shows_alert(unmonitored_page, site_url):
    unmonitored_page.route("**/blocks.js", lambda route: route.abort())
    unmonitored_page.goto(site_url)
    assert "Reload" in unmonitored_page.get_by_role("alert").inner_text()
