"""Compile the modules in each NAME.source.zip of the working directory into NAME.zip.

compile_bytecode.mjs runs this in Pyodide. An archive's comment holds its options, as JSON.
"""

import json
import marshal
import warnings
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

UNCHECKED_HASH_FLAGS = (1).to_bytes(4, "little")  # PEP 552: never compare with the source file


def compile_module(source: bytes, path: str, optimize: int) -> bytes:
    with warnings.catch_warnings(action="ignore"):
        code = compile(source, path, "exec", dont_inherit=True, optimize=optimize)
    return MAGIC_NUMBER + UNCHECKED_HASH_FLAGS + source_hash(source) + marshal.dumps(code)


def compile_archive(source_path: Path, output_path: Path) -> None:
    with ZipFile(source_path) as sources, ZipFile(output_path, "w") as output:
        options = json.loads(sources.comment)
        for name in sources.namelist():
            content = sources.read(name)
            files = {name: content}
            if name.endswith(".py"):
                bytecode = compile_module(content, name, options["optimize"])
                if options["keep_source"]:
                    files[cache_from_source(name)] = bytecode
                else:
                    files = {name + "c": bytecode}
            for file_name, file_content in files.items():
                output.writestr(ZipInfo(file_name), file_content, ZIP_DEFLATED)


if __name__ == "__main__":
    for path in Path().glob("*.source.zip"):
        compile_archive(path, Path(path.name.replace(".source", "")))
