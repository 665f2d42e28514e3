"""Compare how long two built sites take to start Python, in Chromium, on lesson 1.

    python tests/benchmarks/startup.py BASELINE_SITE SITE [REPEAT_COUNT]

Each visit has an empty browser cache, and presses Run as soon as the page has loaded, so an early
start gains nothing. The server is local: add the download time of a real connection.
"""

import functools
import shutil
import statistics
import sys
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import sync_playwright

from linreg.display import Table

LESSON_PATH = "course/01-a-line/"
DEFAULT_REPEAT_COUNT = 5
SETTLE_MS = 1000  # for the theme to index the site's text, which is not part of Python's start-up
# Resolves to the seconds from pressing a block's Run button until its result is shown.
TIME_RUN_SCRIPT = """(block) => new Promise((resolve, reject) => {
    const start = performance.now();
    new MutationObserver(() => {
        const state = block.dataset.state;
        if (state === "done") resolve((performance.now() - start) / 1000);
        if (state === "failed" || state === "stopped") reject(new Error(block.textContent));
    }).observe(block, { attributeFilter: ["data-state"] });
    [...block.querySelectorAll("button")].find((button) => button.textContent === "Run").click();
})"""


@contextmanager
def serve_site(directory, response_sizes):
    """Yield the URL of `directory`, and append the size of each file served to `response_sizes`."""

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def copyfile(self, source, output):
            response_sizes.append(Path(source.name).stat().st_size)
            super().copyfile(source, output)

    handler = functools.partial(Handler, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def measure_visit(browser, directory):
    """Return the seconds and megabytes to the first result, then from that to the first figure."""
    response_sizes = []
    with serve_site(directory, response_sizes) as url, browser.new_context() as context:
        page = context.new_page()
        page.goto(url + LESSON_PATH)
        page.wait_for_selector(".block-run button")
        page.wait_for_timeout(SETTLE_MS)
        measurements = []
        for blocks in map(page.locator, [".block-run", ".block-figure[data-id]"]):
            if blocks.count() == 0:  # a site without live figures
                return [*measurements, None, None]
            response_sizes.clear()
            measurements += [blocks.first.evaluate(TIME_RUN_SCRIPT), sum(response_sizes) / 1e6]
        return measurements


def benchmark_startup(directories, repeat_count=DEFAULT_REPEAT_COUNT):
    visits = {directory: [] for directory in directories}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(repeat_count):  # alternating, so that other load affects both sites alike
            for directory in directories:
                visits[directory].append(measure_visit(browser, directory))
    rows = [
        [directory, *map(compute_median, zip(*measurements, strict=True))]
        for directory, measurements in visits.items()
    ]
    header = [
        "site",
        "first result (s)",
        "its download (MB)",
        "first figure (s)",
        "its download (MB)",
    ]
    return Table(header, rows, f"Start-up: median of {repeat_count} visits")


def compute_median(values):
    return None if None in values else round(statistics.median(values), 2)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    print(benchmark_startup(sys.argv[1:3], *map(int, sys.argv[3:])))
