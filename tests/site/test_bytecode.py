"""The cache of precompiled archives, and the contents of the archives that the site serves."""

import json
from zipfile import ZipFile

import pytest

pytestmark = pytest.mark.site


def test_compile_archives_compiles_only_changed_inputs(tooling, monkeypatch, tmp_path):
    from tooling import bytecode

    compiled_names = []

    def write_inputs_to_cache(archives, _):
        for archive in archives:
            compiled_names.append(archive.name)
            bytecode.write_if_changed(archive.cache_path, archive.inputs)

    monkeypatch.setattr(bytecode, "BYTECODE_CACHE", tmp_path)
    monkeypatch.setattr(bytecode, "compile_into_cache", write_inputs_to_cache)
    for inputs in [b"first", b"first", b"second"]:
        archives = [bytecode.Archive("fixed", b"", dict), bytecode.Archive("edited", inputs, dict)]
        assert bytecode.compile_archives(archives) == {"fixed": b"", "edited": inputs}
    assert compiled_names == ["fixed", "edited", "edited"]


def test_served_archives_hold_bytecode_and_only_linreg_source(built_site):
    directory = built_site / "assets" / "vendor" / "python"
    for role, archive_name in json.loads((directory / "manifest.json").read_text()).items():
        with ZipFile(directory / archive_name) as archive:
            source_count, bytecode_count = (
                sum(name.endswith(suffix) for name in archive.namelist())
                for suffix in (".py", ".pyc")
            )
        assert bytecode_count > 0
        assert source_count == (bytecode_count if role == "linreg" else 0)
