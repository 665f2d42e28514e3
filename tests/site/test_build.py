"""The site build: published files, rejected blocks, and compatibility with Zensical."""

import os
import queue
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.site


@pytest.fixture
def render_blocks(tooling):
    """A function that renders (fence header, code) pairs to HTML."""
    import markdown

    def convert_to_html(*blocks):
        page = "\n".join(f"```{header}\n{code}\n```\n" for header, code in blocks)
        return markdown.markdown(page, extensions=["tooling.blocks"])

    return convert_to_html


def make_exercise(starter, solution, check="expect(answer, 2, 'Two.')"):
    return [
        ("python exercise id=exercise", starter),
        ("python check", check),
        ("python solution", solution),
    ]


@pytest.mark.parametrize(
    ("blocks", "reason"),
    [
        ([("python run id=a", "1 / 0")], "ZeroDivisionError"),
        ([("python run id=a raises", "1")], "should fail"),
        ([("python run id=a", "import scipy")], "ModuleNotFoundError"),
        ([("python build", "x = 1"), ("python run id=a", "x")], "NameError"),
        ([("bash build", "false\ntrue")], "failed"),
        ([("python run", "1")], "needs one id"),
        ([("python exercise", "1")], "needs one id"),
        ([('python figure alt="Nothing"', "1")], "needs one id"),
        ([("python run id=a#b", "1")], "needs one id"),
        ([("python run id=a id=b", "1")], "needs one id"),
        ([("python build id=a", "1")], "takes no id"),
        ([("python run id=a", "1"), ('python figure id=a alt="A"', "2")], "id=a is on 2 blocks"),
        ([("python rnu", "1")], "Unknown block"),
        ([("python figure id=a", "1")], "needs alt"),
        ([('python figure id=a alt="Nothing"', "1")], "one figure, not 0"),
        (make_exercise("answer = 2", "answer = 2"), "should fail"),
        (make_exercise("answer = 0", "answer = 1"), "`solution` block failed"),
        (make_exercise("answer = 0", "answer = 2")[:2], "check and solution"),
        (make_exercise("def f(x): 0", "def f(x): return x", "expect(f(1), 1, '')"), "a constant"),
        (make_exercise("def f(x): 0", "def f(x): return x", "assert f(1) < f(2)"), "`expect_like`"),
        (make_exercise("1 / 0", "pass", "assert True"), "should fail"),
        (make_exercise("pass", "f = 1", "assert 'f' in dir()"), "does not use the answer"),
        (
            [("python run id=a", "y = 2"), *make_exercise("f = 0", "f = 2", "assert f == y")],
            "define `y`",
        ),
    ],
)
def test_build_invalid_block_raises_with_reason(render_blocks, capfd, blocks, reason):
    from click import ClickException

    with pytest.raises(ClickException) as error:
        render_blocks(*blocks)
    assert reason in error.value.message + capfd.readouterr().err


def test_rows_block_runs_only_with_housing_data(render_blocks, monkeypatch, tmp_path, shared_data):
    block = ("python build rows", "import linreg\nlen(linreg.datasets.california_housing().y)")
    monkeypatch.setenv("LINREG_DATA", str(tmp_path))
    assert "Not run" in render_blocks(block)
    monkeypatch.setenv("LINREG_DATA", str(shared_data))
    assert ">20640<" in render_blocks(block)


def test_run_block_loads_browser_datasets(render_blocks):
    code = "from linreg.datasets import *\nlen(diabetes().y), len(penguins()['sex'])"
    assert "(442, 344)" in render_blocks(("python run id=a", code))


def test_build_without_bash_skips_only_dependent_blocks(render_blocks, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    html = render_blocks(
        ("bash build", "linreg solvers"),
        ("bash build", "echo 1 > made.txt"),
        ("python build", "open('made.txt').read()"),
        ("python build", "6 * 7"),
    )
    assert "normal_equation" in html
    assert html.count("This needs bash") == 2
    assert ">42<" in html


def test_docs_extra_includes_pip(pytestconfig):
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text("utf-8"))
    extra = project["project"]["optional-dependencies"]["docs"]
    assert "pip" in [re.match(r"[\w-]+", requirement)[0] for requirement in extra]


def test_serve_rebuilds_for_source_and_ignores_cache(tooling, tmp_path):
    from mkdocs.livereload import LiveReloadServer
    from tooling.hook import on_serve
    from watchdog.events import FileSystemEventHandler

    config = SimpleNamespace(docs_dir=tmp_path / "docs", config_file_path=tmp_path / "mkdocs.yml")
    (config.docs_dir / "__pycache__").mkdir(parents=True)
    config.config_file_path.touch()
    with LiveReloadServer(lambda: None, "127.0.0.1", 0, str(tmp_path)) as server:
        server.watch(config.docs_dir)
        server.watch(config.config_file_path)
        on_serve(server, config)
        events = queue.Queue()
        handler = FileSystemEventHandler()
        handler.on_created = events.put
        server.observer.schedule(handler, str(config.docs_dir), recursive=True)
        server.observer.start()

        (config.docs_dir / "__pycache__" / "a.pyc").touch()
        # The second source file is found by a later poll, so any event for a.pyc precedes its own.
        for source_file in [config.docs_dir / "a.md", config.docs_dir / "b.md"]:
            with server._rebuild_cond:
                source_file.touch()
                assert server._rebuild_cond.wait(timeout=30)
            assert events.get(timeout=30).src_path == str(source_file)
        server.observer.stop()


def assert_publishes_no_tooling(site):
    scripts = sorted(file.relative_to(site).as_posix() for file in site.rglob("*.py"))
    assert scripts == []
    assert not (site / "tooling").exists()
    assert not (site / "momentum-plugin").exists()


def test_built_site_excludes_tooling(built_site):
    assert_publishes_no_tooling(built_site)


def test_sdist_excludes_downloaded_assets(built_site, pytestconfig, tmp_path):
    from hatchling.builders.sdist import SdistBuilder

    (sdist,) = SdistBuilder(str(pytestconfig.rootpath)).build(directory=str(tmp_path))
    with tarfile.open(sdist) as tar:
        assert [name for name in tar.getnames() if re.search("/vendor/|/.cache/", name)] == []


def test_first_build_without_node_prints_one_line_error(pytestconfig, tmp_path):
    script = tmp_path / "docs" / "tooling" / "assets.py"
    shutil.copytree(pytestconfig.rootpath / "docs" / "tooling", script.parent)
    environment = os.environ | {"PATH": str(tmp_path)}
    process = subprocess.run(
        [sys.executable, script], env=environment, capture_output=True, text=True
    )
    assert process.returncode == 1
    (message,) = process.stderr.splitlines()
    assert "install Node.js" in message


ZENSICAL_PAGE = "course/06-housing-study"


@pytest.mark.skipif(os.getenv("LINREG_PAGE", "") not in ZENSICAL_PAGE, reason="needs lesson 6")
def test_zensical_without_housing_data_builds_same_blocks(built_site, pytestconfig, tmp_path):
    # Zensical writes only inside the project, so it gets a copy.
    project = tmp_path / "project"
    ignored = shutil.ignore_patterns(".*", "site", "venv", "__pycache__")
    shutil.copytree(pytestconfig.rootpath, project, ignore=ignored)
    # Zensical ignores the hook that implements LINREG_PAGE, so empty the other pages here.
    for source in project.glob("docs/**/*.md"):
        if source != project / f"docs/{ZENSICAL_PAGE}.md":
            source.write_text("# Empty\n")
    (project / "docs/reference/models.md").write_text("# Models\n\n::: linreg_solvers.qr.QR\n")
    environment = os.environ | {"LINREG_DATA": str(tmp_path)}
    command = [sys.executable, "-m", "zensical", "build", "--strict"]
    subprocess.run(command, cwd=project, env=environment, check=True)

    def list_pages(site):
        return {page.relative_to(site) for page in site.rglob("index.html")}

    def read_page(site, path):
        return (site / path / "index.html").read_text("utf-8")

    zensical_site = project / "site"
    assert list_pages(zensical_site) == list_pages(built_site)
    html, mkdocs_html = (read_page(site, ZENSICAL_PAGE) for site in [zensical_site, built_site])
    assert html.count('<section class="block ') == mkdocs_html.count('<section class="block ') > 0
    assert "Not run" not in html
    assert 'id="linreg_solvers.qr.QR"' in read_page(zensical_site, "reference/models")
    assert_publishes_no_tooling(zensical_site)
