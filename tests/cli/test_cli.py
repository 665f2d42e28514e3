import csv
import io
import os
import subprocess
import sys
import warnings

import click
import pytest
from click.testing import CliRunner

import linreg
from linreg.cli import CommandGroup, main
from linreg.cli.terminal import show_progress
from linreg.estimators import registry


@pytest.fixture(autouse=True)
def use_empty_directory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LINREG_DATA", raising=False)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "path", [*sys.path])


def run_cli(*arguments, group=main):
    return CliRunner().invoke(group, arguments, catch_exceptions=False)


def run_as_command(function):
    return run_cli("it", group=CommandGroup(commands=[click.command("it")(function)]))


def test_version_option_prints_package_version():
    assert run_cli("--version").stdout == f"linreg, version {linreg.__version__}\n"


def test_help_option_lists_commands_without_importing_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "linreg", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(
        f"\n  {name} " in process.stdout for name in ("solvers", "compare", "study", "check")
    )
    assert "click" in process.stderr
    assert "numpy" not in process.stderr


def test_group_error_prints_one_escaped_message():
    def raise_input_error():
        raise linreg.InputError("no column \x1b[2J")

    result = run_as_command(raise_input_error)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr == "Error: no column \\x1b[2J\n"


@pytest.mark.filterwarnings("default")
def test_group_warning_prints_note_on_stderr():
    result = run_as_command(
        lambda: warnings.warn("slow\a", linreg.ConvergenceWarning, stacklevel=1)
    )
    assert (result.exit_code, result.stdout, result.stderr) == (0, "", "Note: slow\\x07\n")


@pytest.mark.parametrize("is_terminal", [True, False])
def test_show_progress_stderr_renders_only_on_terminal(monkeypatch, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    with show_progress("Fitting", 2) as advance:
        advance(1)
    assert "50%" in stream.getvalue() if is_terminal else stream.getvalue() == ""


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_solvers_non_unicode_terminal_prints_table(encoding):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    command = [sys.executable, "-m", "linreg", "solvers"]
    process = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert b"normal_equation" in process.stdout


def test_solvers_closed_pipe_exits_silently():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "linreg", "solvers"]
    process = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert process.stderr == b""


def test_solvers_default_lists_summary_and_origin():
    [row] = [line for line in run_cli("solvers").stdout.splitlines() if line.startswith("qr ")]
    assert "The default" in row
    assert "linreg-course" in row


def test_compare_default_runs_every_solver_and_saves_plot(tmp_path):
    result = run_cli("compare", "--plot", "comparison.png")
    assert (result.exit_code, result.stderr) == (0, "")
    rows = {line.split()[0]: line.split()[1:3] for line in result.stdout.splitlines()}
    assert rows.keys() >= set(linreg.available_solvers())
    assert rows["qr"] == rows["scikit-learn"] == ["2900.19", "0.452603"]
    assert (tmp_path / "comparison.png").read_bytes().startswith(b"\x89PNG")


def test_study_output_options_save_table_and_plot(tmp_path):
    result = run_cli("study", "--table", "study.csv", "--plot", "study.svg")
    assert "packaged summaries" in result.stdout
    rows = list(csv.DictReader((tmp_path / "study.csv").read_text("utf-8").splitlines()))
    assert float(rows[1]["test MSE"]) == pytest.approx(0.5558926986, abs=5e-11)
    assert "<svg" in (tmp_path / "study.svg").read_text("utf-8")


def test_study_unwritable_path_prints_error():
    result = run_cli("study", "--table", "nowhere/study.csv")
    assert result.exit_code == 1
    assert "study.csv" in result.stderr


def test_group_deprecation_warning_is_suppressed(monkeypatch):
    def describe_with_deprecation():
        warnings.warn("an old name", DeprecationWarning, stacklevel=1)
        return table

    table = registry.describe_solvers()
    monkeypatch.setattr(registry, "describe_solvers", describe_with_deprecation)
    result = run_cli("solvers")
    assert "qr" in result.stdout
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["compare", "qr", "scikit-learn"], "2900.19"),
        (["study"], "scikit-learn, all eight"),
    ],
)
def test_command_without_pandas_prints_table(tmp_path, arguments, expected):
    # `python -m` puts the working directory first on sys.path, so this file shadows pandas.
    (tmp_path / "pandas.py").write_text("raise ModuleNotFoundError('pandas', name='pandas')")
    command = [sys.executable, "-X", "utf8", "-m", "linreg", *arguments, "--plot", "figure.png"]
    process = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert process.returncode == 0, process.stderr
    assert expected in process.stdout
    assert "failed" not in process.stdout
