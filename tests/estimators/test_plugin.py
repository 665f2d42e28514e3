"""The momentum plugin, installed with pip beside an unmodified linreg."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PLUGIN_DIRECTORY = Path(__file__).parents[2] / "docs" / "momentum-plugin"


@pytest.fixture(scope="module")
def run_python(tmp_path_factory):
    """A function that runs Python with the plugin installed, and returns its stdout."""
    site_directory = tmp_path_factory.mktemp("site")
    environment = os.environ | {"PYTHONPATH": str(site_directory), "PYTHONUTF8": "1"}

    def run_command(*arguments):
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    offline_flags = [
        "--no-build-isolation",
        "--no-deps",
        "--no-index",
        "--disable-pip-version-check",
    ]
    run_command(
        "-m", "pip", "install", *offline_flags, "--target", site_directory, PLUGIN_DIRECTORY
    )
    return run_command


def parse_rows(output):
    return {line.split()[0]: line.split()[1:] for line in output.splitlines()}


def test_solvers_command_lists_plugin_with_origin(run_python):
    row = " ".join(parse_rows(run_python("-m", "linreg", "solvers"))["momentum"])
    assert row.endswith("the heavy-ball method. linreg-momentum 0.1.0")


def test_momentum_converges_in_fewer_steps_than_batch_gd(run_python):
    rows = parse_rows(run_python("-m", "linreg", "compare"))
    assert rows["momentum"][:2] == rows["qr"][:2]
    steps = {name: int(rows[name][3].replace(",", "")) for name in ("momentum", "batch_gd")}
    assert steps["momentum"] * 5 < steps["batch_gd"]


def test_check_command_momentum_passes(run_python):
    assert "momentum passes every check" in run_python("-m", "linreg", "check", "momentum")
