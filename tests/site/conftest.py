"""The site, built once, served by nginx from a sub-path and opened in Chromium or Firefox."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from page_helpers import wait_for_scripts

SUB_PATH = "some/course"
TIMEOUT_MS = 120_000
DESKTOP_VIEWPORT = {"width": 1280, "height": 720}
WAIT_UNTIL_SCRIPT = """async function waitUntil(predicate) {
    while (!predicate()) await new Promise((resolve) => setTimeout(resolve, 50));
    return predicate();
}"""
# The MIME types are those that nginx ships with.
NGINX_CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr crit;
events {{}}
http {{
    include "{mime_types}";
    default_type application/octet-stream;
    access_log off;
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port};
        root "{root}";
        error_page 404 /{sub_path}/404.html;
    }}
}}
"""


@pytest.fixture(scope="session")
def built_site(request, tmp_path_factory, pytestconfig):
    if "LINREG_SITE" in os.environ:  # prebuilt, in a directory whose path ends with SUB_PATH
        return Path(os.environ["LINREG_SITE"]).resolve()
    if "PYTEST_XDIST_WORKER" in os.environ:  # concurrent builds would share docs/assets/vendor
        pytest.fail(f"With pytest-xdist, build the site into .../{SUB_PATH} and set LINREG_SITE.")
    environment = dict(os.environ)
    with suppress(pytest.skip.Exception):  # the site also builds without the housing rows
        environment["LINREG_DATA"] = str(request.getfixturevalue("shared_data"))
    output_directory = tmp_path_factory.mktemp("server") / SUB_PATH
    # Links into the pages that LINREG_PAGE leaves empty would fail a strict build.
    strictness = "--quiet" if os.environ.get("LINREG_PAGE") else "--strict"
    command = [sys.executable, "-m", "mkdocs", "build", strictness, "--site-dir", output_directory]
    subprocess.run(command, cwd=pytestconfig.rootpath, env=environment, check=True)
    return output_directory


@pytest.fixture(scope="session")
def site_url(built_site, tmp_path_factory):
    executable = shutil.which("nginx", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if not executable:
        pytest.skip("nginx is not installed")
    version = subprocess.run([executable, "-V"], capture_output=True, text=True).stderr
    mime_types = Path(re.search(r"--conf-path=(\S+)", version)[1]).with_name("mime.types")
    directory = tmp_path_factory.mktemp("nginx")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    configuration = NGINX_CONFIGURATION.format(
        mime_types=mime_types, port=port, root=built_site.parents[1], sub_path=SUB_PATH
    )
    (directory / "nginx.conf").write_text(configuration)
    command = [executable, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as server:
        while not (directory / "nginx.pid").exists():  # written once nginx is listening
            with suppress(subprocess.TimeoutExpired):
                pytest.fail(f"nginx exited with status {server.wait(timeout=0.01)}.")
        yield f"http://127.0.0.1:{port}/{SUB_PATH}/"
        server.terminate()


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Without a chromium on PATH, Playwright uses the one from `playwright install`.
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def firefox(site_url, tmp_path):
    """Yield a function that opens a path in Firefox and awaits a JavaScript expression in it.

    The expression can call `waitUntil(predicate)`. Playwright drives only its own build of
    Firefox, so this uses WebDriver BiDi.
    """
    from websockets.sync.client import connect

    executable = shutil.which("firefox-esr") or shutil.which("firefox")
    if not executable:
        pytest.skip("Firefox is not installed")
    command = [executable, "--headless", "--profile", tmp_path, "--remote-debugging-port=0"]

    def send_command(method, **params):
        connection.send(json.dumps({"id": 1, "method": method, "params": params}))
        response = json.loads(connection.recv(timeout=300))
        assert response["type"] == "success", response
        return response["result"]

    def evaluate_in_page(path, expression):
        send_command("browsingContext.navigate", context=tab, url=site_url + path, wait="complete")
        script = f"{WAIT_UNTIL_SCRIPT}; (async () => JSON.stringify(await ({expression})))()"
        response = send_command(
            "script.evaluate", expression=script, target={"context": tab}, awaitPromise=True
        )
        assert response["type"] == "success", response["exceptionDetails"]["text"]
        return json.loads(response["result"]["value"])

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(
                match[0] for line in process.stderr if (match := re.search(r"ws://\S+", line))
            )
            with connect(f"{address}/session", proxy=None, ping_interval=None) as connection:
                send_command("session.new", capabilities={})
                tab = send_command("browsingContext.create", type="tab")["context"]
                yield evaluate_in_page
        finally:
            process.terminate()


@pytest.fixture
def tooling(monkeypatch, pytestconfig):
    monkeypatch.syspath_prepend(pytestconfig.rootpath / "docs")


@pytest.fixture
def unmonitored_page(browser):
    """A blank page whose errors are ignored, for a test in which requests are expected to fail."""
    with browser.new_context() as context:
        context.set_default_timeout(TIMEOUT_MS)
        yield context.new_page()


class MonitoredContext:
    """A browser context that records console errors, failed requests and external requests."""

    def __init__(self, browser, site_url, has_touch):
        self.errors = []
        self.context = browser.new_context(has_touch=has_touch)
        self.context.set_default_timeout(TIMEOUT_MS)
        self.context.route(re.compile(f"^(?!{re.escape(site_url)})"), self.reject_request)
        self.context.on("console", self.record_console_error)
        self.context.on("weberror", lambda error: self.errors.append(str(error.error)))
        self.context.on("response", self.record_failed_response)

    def reject_request(self, route):
        self.errors.append(f"request outside the site: {route.request.url}")
        route.abort()

    def record_console_error(self, message):
        if message.type == "error":
            self.errors.append(message.text)

    def record_failed_response(self, response):
        if response.status >= 400:
            self.errors.append(response.url)


class SharedContext(MonitoredContext):
    """A context that consecutive tests reuse, with one Python worker and an empty search index."""

    def __init__(self, browser, site_url, has_touch):
        super().__init__(browser, site_url, has_touch)
        self.context.add_init_script(path=Path(__file__).with_name("shared_worker.js"))

        # The theme would otherwise index the whole site's text at every page load.
        index_url = site_url + "search/search_index.json"
        empty_index = self.context.request.get(index_url).json() | {"docs": []}
        self.context.route(index_url, lambda route: route.fulfill(json=empty_index))

        host_url = site_url + "worker-host"
        self.host_page = self.context.new_page()
        self.host_page.route(host_url, lambda route: route.fulfill(content_type="text/html"))
        self.host_page.goto(host_url)
        self.host_page.evaluate("url => hostPythonWorker(url)", site_url + "assets/worker.js")

    def reset_state(self):
        """Close the test's pages, clear their storage, and wait until the worker is idle."""
        for page in self.context.pages:
            if page is not self.host_page:
                page.close()
        self.host_page.evaluate("localStorage.clear()")
        self.host_page.wait_for_function("pendingClientIds.length === 0")


@pytest.fixture(scope="session")
def idle_contexts():
    """The SharedContexts that are ready for reuse, keyed by `has_touch`."""
    return {}


@pytest.fixture
def open_page(browser, site_url, idle_contexts):
    """Yield a function that opens a path. The test fails if a MonitoredContext records an error.

    With `isolated=True` the page has its own context, its own Python worker and the real search
    index. Use that to test starting or stopping Python, and search.
    """
    isolated_contexts, shared_contexts = [], {}

    def acquire_context(isolated, has_touch):
        if isolated:
            isolated_contexts.append(MonitoredContext(browser, site_url, has_touch))
            return isolated_contexts[-1]
        if has_touch not in shared_contexts:
            idle_context = idle_contexts.pop(has_touch, None)
            shared_contexts[has_touch] = idle_context or SharedContext(browser, site_url, has_touch)
        return shared_contexts[has_touch]

    def open_path(path, *, isolated=False, has_touch=False, viewport=DESKTOP_VIEWPORT, **media):
        page = acquire_context(isolated, has_touch).context.new_page()
        page.set_viewport_size(viewport)
        page.emulate_media(**media)
        page.goto(site_url + path)
        wait_for_scripts(page)
        return page

    yield open_path

    all_contexts = [*isolated_contexts, *shared_contexts.values()]
    try:
        assert [error for monitored in all_contexts for error in monitored.errors] == []
        # Reached only without errors, so that one test's broken worker cannot fail the next test.
        for has_touch, shared in shared_contexts.items():
            shared.reset_state()
            assert shared.errors == []
            idle_contexts[has_touch] = shared
    finally:
        for monitored in all_contexts:
            if monitored not in idle_contexts.values():
                monitored.context.close()
