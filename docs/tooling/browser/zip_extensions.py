"""Import a package that has extension modules from a zip file, without unpacking all of it."""

import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any
from zipfile import ZipFile


class ExtensionFinder:
    """An import hook that extracts an extension module on demand, since zipimport cannot."""

    def __init__(self, archive_path: str) -> None:
        self.archive = ZipFile(archive_path)
        self.member_names = set(self.archive.namelist())
        self.output_directory = Path(archive_path).with_suffix("")

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        member_name = name.replace(".", "/") + EXTENSION_SUFFIXES[0]
        if member_name not in self.member_names:
            return None
        path = self.archive.extract(member_name, self.output_directory)
        return spec_from_file_location(name, path)


def add_archive_to_path(archive_path: str) -> None:
    sys.path.append(archive_path)
    sys.meta_path.append(ExtensionFinder(archive_path))
