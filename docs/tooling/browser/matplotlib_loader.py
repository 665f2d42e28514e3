"""Download and install matplotlib when it is first imported."""

import importlib
import os
import sys
import sysconfig
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from . import host

CONFIG_DIRECTORY = "matplotlib-config"  # in the archive; holds matplotlibrc and the font list


class MatplotlibFinder:
    """An import hook that installs `archive_name`, and leaves the import to the other finders."""

    def __init__(self, archive_name: str) -> None:
        self.archive_name = archive_name
        self.is_installed = False

    def find_spec(self, name: str, *_: Any) -> None:
        if name in ("matplotlib", "mpl_toolkits") and not self.is_installed:
            host.report_state("loading-matplotlib")
            install_archive(self.archive_name)
            self.is_installed = True
            host.report_state("ready")


def install_archive(archive_name: str) -> None:
    from .substitutes import install_substitutes

    site_packages = Path(sysconfig.get_path("purelib"))
    archive_path = site_packages / archive_name
    host.download_file(archive_name, str(archive_path))
    with ZipFile(archive_path) as archive:
        archive.extractall(site_packages)
    archive_path.unlink()
    importlib.invalidate_caches()
    os.environ["MPLCONFIGDIR"] = str(site_packages / CONFIG_DIRECTORY)
    install_substitutes()


def register_import_hook(archive_name: str) -> None:
    sys.meta_path.insert(0, MatplotlibFinder(archive_name))


def handle_request(request: str) -> str:
    """Import matplotlib ahead of its first use."""
    importlib.import_module("matplotlib.pyplot")
    return "null"
