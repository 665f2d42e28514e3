import csv
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from linreg.cli import main
from linreg.comparison import is_solver_argument

SOLVERS = """
import numpy as np
from linreg import Solver
from linreg_solvers.qr import QR

class Shared(Solver):
    pass

class Good(Shared):
    def solve(self, X, y):
        return np.linalg.lstsq(X, y)[0]

if __name__ == "__main__":
    raise SystemExit("the demo ran")
"""
CORRECT = "import numpy as np\ndef solve(X, y):\n    return np.linalg.lstsq(X, y)[0]\n"
HALF_COST = """
def steps(X, y, rate=0.1):
    theta = 0 * X[0]
    while True:
        theta = theta - rate * X.T @ (X @ theta - y) / len(y)
        yield theta
"""
INFINITE_LOOP = "def solve(X, y):\n    while True:\n        print('again')\n"


@pytest.fixture(autouse=True)
def use_empty_directory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def run_cli(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def test_check_registered_name_passes():
    assert run_cli("check", "qr").stdout.endswith("qr passes every check: 1 correct.\n")


@pytest.mark.parametrize("command", ["check", "compare"])
def test_command_misspelled_name_suggests_closest(command):
    assert "Did you mean 'batch_gd'" in run_cli(command, "batchgd").stderr


def test_check_file_with_two_solvers_grades_each_and_reports_line():
    bad = "import linreg\nclass Bad(linreg.Solver):\n    def solve(self, X, y):\n        X @ y\n"
    write_files({"mine.py": bad + SOLVERS})
    result = run_cli("check", "mine.py")
    bad, good, _ = result.stdout.split("\n\n")
    assert (result.exit_code, good.splitlines()[0]) == (1, "Good (solver): correct")
    assert bad.startswith("Bad (solver): incorrect\n  Bad fails")
    assert bad.endswith("(line 4: X @ y)")


def test_check_failing_file_affects_only_its_row():
    expected = {
        "a/nested.py": ("from sibling import *\ndef solve(X, y): return best(X, y)", ""),
        "asks.py": ("def solve(X, y): input()", "calls input()"),
        "dies.py": ("import os\ndef solve(X, y): os._exit(0)", "exited early"),
        "divides.py": ("\ndef solve(X, y): 1 / 0", "line 2"),
        "late.ipynb": ("{}", "not a Jupyter notebook"),
        "script.py": ("print(1 / 0)", "move it into a function"),
        "exits.py": ("def solve(X, y): exit()", "calls exit()"),
        "half.py": (HALF_COST, ""),
        "random.py": ("print('[θ')\n" + CORRECT, ""),
        "syntax.py": ("def (", "SyntaxError"),
    }
    write_files({f"hw/{name}": source for name, (source, _) in expected.items()})
    write_files({"hw/essay.pdf": "?", "hw/__MACOSX/._half.py": "?"})
    write_files({"hw/a/sibling.py": CORRECT.replace("solve", "best")})
    result = run_cli("check", "hw", "--json")
    results = {
        Path(record["file"]).relative_to("hw").as_posix(): record
        for record in json.loads(result.stdout)
    }
    assert (result.exit_code, results.keys()) == (1, expected.keys())
    for name, (_, message) in expected.items():
        assert results[name]["passed"] is (not message)
        matches = [message in fault["message"] for fault in results[name]["faults"]]
        assert matches == ([True] if message else [])
    assert "1/(2m)" in results["half.py"]["notes"][0]
    assert "essay.pdf" in result.stderr
    assert "sibling.py" in result.stderr
    assert not list(Path().rglob("__pycache__"))


def test_check_infinite_loop_is_stopped_and_reports_line():
    write_files({"loop.py": INFINITE_LOOP})
    result = run_cli("check", "loop.py")
    assert result.exit_code == 1
    assert "(line 2: while True:)" in result.stdout


def test_check_blocking_call_times_out():
    write_files({"sleeps.py": "import time\ndef solve(X, y):\n    time.sleep(60)\n"})
    result = run_cli("check", "sleeps.py", "--time-limit", "1")
    assert result.exit_code == 1
    assert result.stdout.startswith("Timed out after 1 s.")


def test_check_table_and_csv_escape_user_text():
    write_files({"=1+1.py": "def solve(X, y): raise ValueError('\\x1b[2J')", "good.py": CORRECT})
    table = run_cli("check", ".").stdout
    assert table.startswith("1 of 2 pass")
    assert "ValueError: \\x1b[2J" in table
    rows = csv.DictReader(run_cli("check", ".", "good.py", "--csv").stdout.splitlines())
    assert [(row["file"], row["passed"], row["faults"]) for row in rows] == [
        ("'=1+1.py", "no", "check_shape"),
        ("good.py", "yes", ""),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.py"], "no Python file at absent.py"),
        (["."], "no Python file at ."),
        (["qr", "--csv", "results.csv"], "--csv > results.csv"),
    ],
)
def test_check_invalid_argument_reports_cause(arguments, message):
    result = run_cli("check", *arguments)
    assert result.exit_code
    assert message in result.stderr


def test_compare_names_files_and_directories_are_accepted():
    write_files(
        {"hw/half.py": HALF_COST, "hw/broken.py": "1 / 0", "good.py": "print('hello')\n" + CORRECT}
    )
    result = run_cli("compare", "qr", "good.py", "--solver", "hw")
    rows = {Path(line.split()[0]).name: line.split()[1] for line in result.stdout.splitlines()[3:7]}
    best = "2900.19"
    assert rows == {"qr": best, "good.py": best, "half.py": best, "broken.py": "failed"}


def test_compare_test_size_accepts_fraction_or_count():
    assert "tested on 221" in run_cli("compare", "qr", "--test-size", "0.5").stdout
    assert "tested on 50" in run_cli("compare", "qr", "--test-size", "50").stdout


def test_check_directory_named_like_solver_prefers_registered_name():
    write_files({"qr/broken.py": "1 / 0"})
    assert run_cli("check", "qr").exit_code == 0
    assert run_cli("check", "./qr").exit_code == 1


@pytest.mark.parametrize(
    ("argument", "expected"),
    {
        "qr": True,
        "scikit-learn": True,
        "batchgd": True,
        "absent.py": True,
        "homework": True,
        "data.csv": False,
        "absent.csv": False,
        "table": False,
        "": False,
    }.items(),
)
def test_is_solver_argument_command_argument_separates_solvers_from_data(argument, expected):
    write_files({"homework/a.py": CORRECT, "data.csv": "x,y", "table": "x,y"})
    assert is_solver_argument(argument) is expected
