"""A virtual environment with only a Jupyter kernel, whose pip installs without a network.

Copying NumPy and the other dependencies would take minutes. So pip gets a stub wheel for each
distribution in the test environment: its real metadata, and a `.link` file for each top-level
module. An import hook follows those links, so a module is importable only once pip installs it.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from collections import defaultdict
from importlib import metadata
from pathlib import Path

LINK_FINDER = """
import sys
from importlib.machinery import PathFinder
from pathlib import Path

class LinkFinder:
    def find_spec(self, name, path=None, target=None):
        link = Path(__file__).with_name(f"{name}.link")
        if path is None and link.exists():
            return PathFinder.find_spec(name, [link.read_text()])

sys.meta_path.append(LinkFinder())
"""


def write_stub_wheels(output_directory):
    modules_by_distribution = defaultdict(set)
    for module, distribution_names in metadata.packages_distributions().items():
        for name in distribution_names:
            modules_by_distribution[name].add(module)
    modules_by_distribution.pop("linreg-course", None)  # this must come from the site
    for name, modules in modules_by_distribution.items():
        distribution = metadata.distribution(name)
        stem = f"{name.replace('-', '_')}-{distribution.version}"
        location = str(distribution.locate_file(""))
        with zipfile.ZipFile(output_directory / f"{stem}-py3-none-any.whl", "w") as wheel:
            for module in filter(str.isidentifier, modules):
                wheel.writestr(f"{module}.link", location)
            for file_name in ["METADATA", "entry_points.txt"]:
                wheel.writestr(
                    f"{stem}.dist-info/{file_name}", distribution.read_text(file_name) or ""
                )
            wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{stem}.dist-info/RECORD", "")


def create_kernel_environment(directory, wheel_directory):
    """Create the environment in `directory`, and return its Python and environment variables."""
    venv.create(directory, symlinks=True)
    python = directory / "bin" / "python"
    site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(directory)}))
    (site_packages / "link_finder.py").write_text(LINK_FINDER)
    (site_packages / "link_finder.pth").write_text("import link_finder\n")
    shell_directory = directory / "shell"
    shell_directory.mkdir()
    (shell_directory / "sh").symlink_to(shutil.which("sh"))
    variables = {
        "HOME": str(directory),
        "OPENBLAS_NUM_THREADS": "1",
        "PATH": str(shell_directory),  # has no bash, and no linreg command
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_FIND_LINKS": str(wheel_directory),
        "PIP_NO_INDEX": "1",
    }
    command = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet"]
    subprocess.run([*command, "ipykernel", "pip"], env=variables, check=True)
    assert subprocess.run([python, "-c", "import numpy"], capture_output=True).returncode == 1
    return python, variables
