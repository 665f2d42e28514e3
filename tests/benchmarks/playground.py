"""How long a chart takes to answer its controls, in Chromium: from the change to the new drawing.

    python tests/benchmarks/playground.py [BUILT_SITE]

Without a built site, it builds the playground's page. `benchmark_updates` gives a `Table`.
"""

import functools
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from linreg.display import Table

ROOT = Path(__file__).resolve().parents[2]
REPEATS = 20
X, Y = (
    "+".join(f"{v:.2f}" for v in row) for row in np.random.default_rng(0).uniform(0, 4, (2, 60))
)
ALL = "batch_gd+minibatch_gd+coordinate_descent+list_least_squares+normal_equation+qr"
ALTERNATING_KEYS = ["ArrowLeft", "ArrowRight"]
GO_TO = """(query) => {  // as Back would, which keeps Python loaded
    history.pushState(null, "", "?" + query);
    dispatchEvent(new PopStateEvent("popstate"));
}"""
NEXT_UPDATE = """new Promise((resolve) => {
    const observer = new PerformanceObserver((list) => {
        observer.disconnect();
        resolve(list.getEntries()[0].duration);
    });
    observer.observe({ type: "measure", buffered: true });
})"""

# Each case: the page's query, the control, and the keys that are pressed on it in turn.
CASES = {
    "Move a point": ("preset=converge", ".point", ALTERNATING_KEYS),
    "Slide the rate, two descents": ("preset=race", "[name=rate]", ALTERNATING_KEYS),
    "Move one of 60 points, six solvers, batches of 1": (
        f"x={X}&y={Y}&solvers={ALL}&batch=1&rate=0.01",
        ".point",
        ALTERNATING_KEYS,
    ),
    "Slide the penalty": ("penalty=0.01", "[name=penalty]", ALTERNATING_KEYS),
    "Slide the degree, ridge": ("penalty=0.01", "[name=degree]", ALTERNATING_KEYS),
    "New sample, lasso at degree 12": ("kind=lasso&penalty=0.01", "[name=resample]", ["Enter"]),
    "New sample, all 12 degrees": ("", "[data-chart=degree] [name=resample]", ["Enter"]),
}


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def inject_degree_chart(route):
    """The playground's page, with the lesson's chart of degrees added to it."""
    page = route.fetch().text()
    chart = '<div data-chart="degree"></div>'
    route.fulfill(body=page.replace("</article>", chart + "</article>"), content_type="text/html")


def time_update(page, key):
    """Press a key, and give the milliseconds until the new drawing is drawn."""
    page.keyboard.press(key)
    milliseconds = page.evaluate(NEXT_UPDATE)
    page.evaluate("performance.clearMeasures()")
    return milliseconds


def get_cpu_time(browser):
    """The milliseconds of CPU that the page and its Python have used. Other programs add none."""
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return 1000 * sum(process["cpuTime"] for process in processes if process["type"] == "renderer")


def time_case(page, query, control, keys):
    page.evaluate(GO_TO, query)
    page.wait_for_selector(".panel:not([data-state=ready])", state="detached")
    page.evaluate("performance.clearMeasures()")
    page.locator(control).first.focus()
    presses = itertools.cycle(keys)
    time_update(page, next(presses))  # this one waits for Python to load
    before = get_cpu_time(page.context.browser)
    times = [time_update(page, next(presses)) for _ in range(REPEATS)]
    spent = get_cpu_time(page.context.browser) - before
    return [round(ms) for ms in (min(times), statistics.median(times), max(times), spent / REPEATS)]


def benchmark_updates(site):
    rows = []
    handler = functools.partial(Handler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(reduced_motion="reduce")
        page.set_default_timeout(120_000)
        page.route("**/playground/", inject_degree_chart)
        page.goto(f"http://127.0.0.1:{server.server_port}/playground/")
        page.wait_for_selector("[data-chart=playground] [data-state=ready]")
        for name, (query, control, keys) in CASES.items():
            rows.append([name, *time_case(page, query, control, keys)])
        server.shutdown()
    header = ["change", "fastest", "median", f"slowest of {REPEATS}", "mean CPU, with painting"]
    return Table(header, rows, "A chart's update, in ms")


def main():
    if len(sys.argv) > 1:
        print(benchmark_updates(sys.argv[1]))
        return
    with tempfile.TemporaryDirectory() as site:
        command = [sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", site]
        subprocess.run(
            command, cwd=ROOT, env=os.environ | {"LINREG_PAGE": "playground"}, check=True
        )
        print(benchmark_updates(site))


if __name__ == "__main__":
    main()
