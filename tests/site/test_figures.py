"""Figures that matplotlib draws in the browser, against those of the compiled matplotlib."""

import json
import os
import re
from pathlib import Path

import pytest
from page_helpers import PHONE
from svg_comparison import find_difference, list_shapes

pytestmark = pytest.mark.site

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
PAGES_WITH_FIGURES = [
    path
    for path in sorted(DOCS_DIRECTORY.rglob("*.md"))
    if re.search(r"(?m)^ *```python figure", path.read_text("utf-8"))
    and path.name != "writing-lessons.md"
    and os.environ.get("LINREG_PAGE", "") in path.relative_to(DOCS_DIRECTORY).as_posix()
]
# These plot timings or rounding errors, so only their titles and axis labels can be compared.
MACHINE_DEPENDENT_IDS = {"fit-times", "digits-by-condition"}
HOST_PAGE = "glossary/"  # any page can call Python
CALL_SCRIPT = """async ([url, request]) => (await import(url)).python.call("page", request)"""
PRELUDE = "import matplotlib.pyplot as plt, numpy as np\nx = np.linspace(1, 9, 9)\n"
GALLERY = {
    "mathtext": r"plt.loglog(x, x**3, label=r'$\hat\theta_1 = \frac{1}{m}\sum x$'); plt.legend()",
    "diverging": "plt.plot([1, 2, np.nan, 3, -1e9, 1e9, np.inf], 'o-'); plt.ylim(0, 5)",
    "heatmap": "plt.colorbar(plt.pcolormesh(np.outer(x, x), cmap='gray'))",
    "contours": "plt.clabel(plt.contour(np.outer(x, x), [20, 40]))",
    "statistics": "plt.boxplot(x); plt.errorbar([2, 3], [4, 5], 1, capsize=3); plt.twinx()",
    "hexbin": "plt.hexbin(x, x**2, gridsize=4); plt.title('Bold', weight='bold')",
    "dates": "plt.plot(np.arange('2024-01', '2024-10', dtype='datetime64[M]'), x)",
    "tight layout": "plt.subplots(1, 2, layout='tight')[1][0].bar(['a', 'b'], [1, 2])",
    "surface": "plt.subplot(projection='3d').plot_surface(x[:, None], x, np.outer(x, x))",
    "bare figure": "from linreg import plot\nfigure, _ = plot.panels(1, 1)\nfigure",
}


@pytest.fixture
def run_in_browser(open_page, site_url):
    page = open_page(HOST_PAGE)

    def run_block(code, above=(), **options):
        above = [{"code": block_code, "mayFail": True} for block_code in above]
        request = {"above": above, "code": code, **options}
        return page.evaluate(CALL_SCRIPT, [site_url + "assets/python.js", request])

    return run_block


def get_page_path(source_path):
    path = source_path.relative_to(DOCS_DIRECTORY).with_suffix("").as_posix()
    return f"{path}/".removesuffix("index/")


def split_layouts(markup):
    return re.findall(r"<svg .*?</svg>", markup)


def get_description(svg):
    return re.search(r'data-description="([^"]*)"', svg)[1]


def get_kinds(outputs):
    return [kind for kind, _ in outputs]


def list_figure_blocks(source_path):
    """Return each figure block of a page, with the code of the blocks that it depends on."""
    from tooling.blocks import find_blocks
    from tooling.lessons import expand_snippets

    above, figures = [], []
    for block in find_blocks(expand_snippets(source_path.read_text("utf-8"))).values():
        if block.kind == "figure":
            figures.append((block, list(above)))
        elif block.kind == "run" or "shared" in block.flags:
            above.append(block.code)
    return figures


def read_built_layouts(built_site, source_path):
    """Return the layouts, widest first, of each figure block in the built page."""
    html = (built_site / get_page_path(source_path) / "index.html").read_text("utf-8")
    figures = re.findall(r'(?s)block-figure.*?class="output-figure"(.*?)</div>', html)
    return [split_layouts(figure) for figure in figures]


@pytest.mark.parametrize("source_path", PAGES_WITH_FIGURES, ids=lambda path: path.stem)
def test_lesson_figures_in_browser_match_built_figures(
    run_in_browser, built_site, tooling, source_path
):
    built_layouts = read_built_layouts(built_site, source_path)
    for (block, above), layouts in zip(list_figure_blocks(source_path), built_layouts, strict=True):
        outputs = run_in_browser(block.code, above, isFigure=True)
        assert [output for output in outputs if output[0] in ("error", "warning")] == [], block.id
        (svg,) = [content for kind, content in outputs if kind == "svg"]
        assert get_description(svg) == get_description(layouts[0])
        if block.id not in MACHINE_DEPENDENT_IDS:
            assert find_difference(svg, layouts[0]) is None, block.id


def test_gallery_in_browser_matches_compiled_matplotlib(run_in_browser, tooling):
    from tooling.execute import Block, execute_page

    blocks = [Block("python", "figure", [], PRELUDE + code) for code in GALLERY.values()]
    differences = {}
    for name, block, [(_, built)] in zip(GALLERY, blocks, execute_page(blocks), strict=True):
        outputs = run_in_browser(block.code, isFigure=True)
        assert get_kinds(outputs) == ["svg"], (name, outputs)
        differences[name] = find_difference(outputs[0][1], split_layouts(built)[0])
    assert differences == dict.fromkeys(GALLERY)


def test_find_difference_detects_changed_data_limit_label_and_colour(run_in_browser):
    template = PRELUDE + "plt.plot([0, {}, 2], '{}'); plt.xlabel('{}'); plt.ylim(0, {})"
    original, *variants = (
        run_in_browser(template.format(*values), isFigure=True)[0][1]
        for values in [
            (1, "C0", "rate", 2),
            (1.01, "C0", "rate", 2),
            (1, "C1", "rate", 2),
            (1, "C0", "rata", 2),
            (1, "C0", "rate", 2.01),
        ]
    )
    assert all(find_difference(variant, original) for variant in variants)


@pytest.mark.parametrize(
    ("code", "expected_kinds"),
    [
        ("plt.plot(x)", ["svg"]),
        ("plt.hist(x); plt.show()", ["svg"]),
        ("plt.plot(x); plt.show(); print('then'); plt.hist(x)", ["svg", "text", "svg"]),
        ("plt.plot(x); plt.figure(); plt.plot(x); len(x)", ["text", "svg", "svg"]),
        ("plt.scatter(x, x, c=x); plt.colorbar()", ["svg"]),
        ("plt.boxplot(x)", ["svg"]),
        ("plt.plot(x); plt.close()", []),
        ("plt.plot(x); 1 / 0", ["error"]),
        ("import matplotlib; matplotlib.use('agg'); plt.plot(x)", ["svg"]),
    ],
)
def test_run_block_shows_each_figure_once(run_in_browser, code, expected_kinds):
    assert get_kinds(run_in_browser(PRELUDE + code)) == expected_kinds
    assert get_kinds(run_in_browser(PRELUDE + "plt.plot(x); plt.show()")) == ["svg"]


@pytest.mark.parametrize(
    ("code", "feature"),
    [
        ("plt.imshow(np.eye(3))", "pcolormesh"),
        ("plt.imshow(np.eye(3), interpolation='none')", "pcolormesh"),
        ("plt.plot(x); plt.savefig('plot.png')", "PNG"),
        ("plt.plot(x); plt.savefig('plot.pdf')", "PDF"),
        ("plt.pcolormesh(np.eye(2), shading='gouraud')", "Gouraud"),
        ("plt.tricontour(x, x**2, x)", "triangular"),
        ("plt.plot(x, sketch_params=1)", "sketched"),
        ("plt.title('שלום')", "right-to-left"),
    ],
)
def test_unsupported_feature_raises_and_draws_nothing(run_in_browser, code, feature):
    [(kind, message)] = run_in_browser(PRELUDE + code)
    assert kind == "error"
    assert re.search(f"matplotlib in this page does not support .*{feature}", message)


def test_check_can_inspect_figure_that_answer_shows(run_in_browser):
    answer = PRELUDE + "def draw(y):\n    plt.plot(y)\n    plt.show()\n    return y\n_ = draw(x)"
    check = (
        "import matplotlib.pyplot as plt\ndraw([3, 1])\n"
        "assert plt.gca().lines[0].get_ydata().tolist() == [3, 1]"
    )
    (figure_kind, _), verdict = run_in_browser(answer, check=check)
    assert [figure_kind, verdict] == ["svg", ["pass", "Correct."]]
    assert run_in_browser("pass") == []


def test_rerun_starts_from_figure_and_style_of_blocks_above(run_in_browser):
    above = [PRELUDE + "figure, ax = plt.subplots()"]
    [(_, first)] = run_in_browser("ax.plot(x)", above)
    run_in_browser("plt.rcParams['font.size'] = 20; ax.plot(-x)", above)
    [(_, second)] = run_in_browser("ax.plot(x)", above)
    assert find_difference(second, first) is None
    assert run_in_browser("plt.rcParams['font.size']", above) == [["text", "11.0\n"]]


def test_live_figure_has_theme_colours_and_escaped_description(run_in_browser):
    code = "plt.plot(x); plt.title('<b>\"A\"</b> -->'); plt.xlabel('step'); plt.ylabel('cost')"
    [(_, svg)] = run_in_browser(PRELUDE + code)
    assert not re.search(r"#[0-9a-f]{6}\b", svg)
    assert "stroke: var(--plot-0)" in svg
    assert "<b>" not in svg
    expected = "A figure. &lt;b&gt;&quot;A&quot;&lt;/b&gt; --&gt;: cost against step."
    assert get_description(svg) == expected


def test_grey_colormap_is_exempt_from_theme(run_in_browser):
    [(_, svg)] = run_in_browser(PRELUDE + "plt.pcolormesh([[0, 1]], cmap='gray')")
    styles = [shape.style for shape in list_shapes(svg) if shape.group.startswith("QuadMesh")]
    assert styles == ["fill: #010101", "fill: #fefefe"]


def test_live_figure_on_phone_is_narrowed_with_larger_legend(run_in_browser):
    code = PRELUDE + "plt.plot(x, label='x'); plt.legend(fontsize=6)"
    [(_, svg)] = run_in_browser(code, outputWidth=330)
    assert "--inches: 4.6" in svg
    assert set(re.findall(r"scale\(([\d.]+) -", svg)) == {"0.1", "0.11"}  # font size / 100


def test_built_figures_on_phone_have_legible_text(open_page):
    script = """() => [...document.querySelectorAll(".output-figure g[id*='-text_'] > g")]
        .filter((text) => text.closest("svg").checkVisibility())
        .map((text) => 100 * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b))"""
    for source_path in PAGES_WITH_FIGURES[-4:]:
        page = open_page(get_page_path(source_path), **PHONE)
        assert min(page.evaluate(script)) >= 9, source_path.name
        figure_count = page.locator(".output-figure").count()
        assert page.locator(".output-figure > svg:visible").count() == figure_count


@pytest.mark.parametrize("code", ["input('Rate? ')", "import sys; sys.stdin.read()"])
def test_input_raises_error_with_alternative(run_in_browser, code):
    kind, message = run_in_browser(code)[-1]
    assert kind == "error"
    assert "input() is not available in this page. Assign the value" in message


def test_matplotlib_downloads_on_first_use_and_again_after_failure(unmonitored_page, site_url):
    page = unmonitored_page
    page.context.route("**/matplotlib-*.zip", lambda route: route.abort(), times=1)
    page.goto(site_url + HOST_PAGE)
    events = page.evaluate(
        """async ([url, codes]) => {
            const { python } = await import(url);
            const events = [];
            python.addEventListener("statechange", () => events.push(python.state));
            python.start();
            for (const code of codes) {
                const reply = python.call("page", { above: [], code });
                events.push(await reply.then(([[kind]]) => kind, (error) => error.message));
            }
            return events;
        }""",
        [site_url + "assets/python.js", ["import linreg; 1", *[PRELUDE + "plt.plot(x)"] * 2]],
    )
    assert events.pop(5).startswith("matplotlib could not be downloaded.")
    assert events == [
        *["loading", "ready", "text"],
        *["loading-matplotlib", "idle"],
        *["loading", "ready", "loading-matplotlib", "ready", "svg"],
    ]


def test_figure_in_firefox_matches_chromium(firefox, run_in_browser, site_url):
    request = {"above": [], "code": PRELUDE + GALLERY["contours"] + "\n" + GALLERY["mathtext"]}
    script = f"({CALL_SCRIPT})({json.dumps([site_url + 'assets/python.js', request])})"
    [(kind, svg)] = firefox(HOST_PAGE, script)
    assert kind == "svg", svg
    assert find_difference(svg, run_in_browser(request["code"])[0][1]) is None
