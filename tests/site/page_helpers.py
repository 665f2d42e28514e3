"""Helpers that read and operate a page's code blocks and charts through Playwright."""

import re
from pathlib import Path

PHONE_VIEWPORT = {"width": 360, "height": 740}
PHONE = {"viewport": PHONE_VIEWPORT, "has_touch": True}
FIND_EDITOR_SCRIPT = """async root => {
    const siteScript = document.querySelector("script[src$='assets/site.js']");
    const { EditorView } = await import(new URL("vendor/codemirror.js", siteScript.src));
    return EditorView.findFromDOM(root.querySelector(".cm-editor"));
}"""
SET_CODE_SCRIPT = f"""async (root, code) => {{
    const view = await ({FIND_EDITOR_SCRIPT})(root);
    view.dispatch({{ changes: {{ from: 0, to: view.state.doc.length, insert: code }} }});
}}"""


def wait_for_scripts(page):
    """Wait until the page has loaded its scripts, the data of its charts, and its fonts."""
    page.wait_for_function(
        """document.documentElement.dataset.scripts === "loaded"
            && !document.querySelector("[data-chart]:not(:has(.panel[data-state]))")
            && document.fonts.status === "loaded"
        """
    )


def wait_for_charts(page):
    """Return `page` once every chart has drawn the scene for its current controls."""
    page.wait_for_function(
        """() => {
            const states = [...document.querySelectorAll(".panel")].map(p => p.dataset.state);
            return states.length && states.every(state => ["ready", "failed"].includes(state));
        }"""
    )
    assert page.locator(".panel[data-state=failed] .notice").all_inner_texts() == []
    return page


def count_python_workers(page):
    """Count the Python workers that `page` has started, including proxies of the shared one."""
    native_count = sum(worker.url.endswith("/worker.js") for worker in page.workers)
    return native_count + page.evaluate("window.workerProxyCount ?? 0")


def reload_page(page):
    page.reload()
    wait_for_scripts(page)


def get_block(page, block_id):
    return page.locator(f"#block-{block_id}")


def get_code(block):
    return block.evaluate(
        f"async root => (await ({FIND_EDITOR_SCRIPT})(root)).state.doc.toString()"
    )


def set_code(block, code):
    """Replace the code in the editor of `block`, as one edit by the reader."""
    block.evaluate(SET_CODE_SCRIPT, code)


def get_button(container, name):
    return container.get_by_role("button", name=name, exact=True)


def wait_until_finished(block):
    block.and_(block.page.locator(":not([data-state=running])")).wait_for(state="attached")


def click_and_wait(block, button_name):
    """Click a button of `block`, and return its state and output text when it has finished."""
    get_button(block, button_name).click()
    wait_until_finished(block)
    return block.get_attribute("data-state"), block.locator(".output").text_content()


def download_text(page, button_name):
    with page.expect_download() as event:
        get_button(page, button_name).click()
    return Path(event.value.path()).read_text("utf-8")


def parse_numbers(text):
    text = re.sub("− ?", "-", text)
    return [float(number) for number in re.findall(r"-?\d+\.?\d*(?:e[+-]?\d+)?", text)]


def drag_by_touch(page, target, delta_x, delta_y):
    """Dispatch a touch drag of (delta_x, delta_y) pixels from the centre of `target`."""
    box = target.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    session = page.context.new_cdp_session(page)
    events = [("touchStart", 0), ("touchMove", 0.4), ("touchMove", 1), ("touchEnd", 1)]
    for event_type, fraction in events:
        touches = [{"x": x + fraction * delta_x, "y": y + fraction * delta_y}]
        session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": touches})
