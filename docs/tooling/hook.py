"""The MkDocs hook. Zensical ignores hooks: run assets.py manually before it."""

import os
from collections.abc import Iterator
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.livereload import LiveReloadServer
from mkdocs.structure.pages import Page
from watchdog.observers.polling import PollingObserverVFS

from tooling import assets

GENERATED_DIRECTORIES = {"__pycache__", "vendor"}


def on_pre_build(**_: Any) -> None:
    assets.update_vendor_directory()


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    """Boost lessons in search, and empty each page whose path does not contain LINREG_PAGE."""
    if page.file.src_uri.startswith("course/"):
        page.meta["search"] = {"boost": 3}
    return markdown if os.environ.get("LINREG_PAGE", "") in page.file.src_uri else ""


def on_serve(server: LiveReloadServer, config: MkDocsConfig, **_: Any) -> None:
    """Rebuild when a source changes, ignoring GENERATED_DIRECTORIES."""

    def scan_sources(directory: str | None) -> Iterator[os.DirEntry[str]]:
        return (entry for entry in os.scandir(directory) if entry.name not in GENERATED_DIRECTORIES)

    watched_paths = [config.docs_dir, config.config_file_path]
    for path in watched_paths:
        server.unwatch(path)
    server.observer = PollingObserverVFS(os.stat, scan_sources)  # type: ignore[assignment]
    for path in watched_paths:
        server.watch(path)
