"""Whole-process timings of `linreg check`. Run this file to print the table.

Every verdict is checked first.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import measure_best_time, round_figure

from linreg.display import Table

CLASS_SIZE = 30
SCRIPT_HEADER = """
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

data = pd.read_csv("houses.csv")
plt.scatter(data["area"], data["price"])
"""
DESCENT = """
def compute_cost(X, y, theta):
    return np.sum((X @ theta - y) ** 2) / (2 * len(y))

def gradient_descent(X, y, theta, alpha=0.01, num_iters=1500):
    history = []
    for _ in range(num_iters):
        theta = theta - alpha * X.T @ (X @ theta - y) / len(y)
        history.append(compute_cost(X, y, theta))
    return theta, history
"""
CLASS = """
class LinearRegression:
    def __init__(self, learning_rate=0.01, n_iters=1000):
        self.learning_rate, self.n_iters = learning_rate, n_iters

    def fit(self, X, y):
        self.weights, self.bias = np.zeros(X.shape[1]), 0.0
        for _ in range(self.n_iters):
            error = self.predict(X) - y
            self.weights -= self.learning_rate * X.T @ error / len(y)
            self.bias -= self.learning_rate * error.mean()

    def predict(self, X):
        return X @ self.weights + self.bias
"""
SLOPE_FORMULA = """
def mean(values):
    return sum(values) / len(values)

def simple_linear_regression(x, y):
    x_mean, y_mean = mean(x), mean(y)
    covariance = sum((a - x_mean) * (b - y_mean) for a, b in zip(x, y))
    m = covariance / sum((a - x_mean) ** 2 for a in x)
    return m, y_mean - m * x_mean

def predict(x, m, b):
    return [m * value + b for value in x]
"""
# Each style's source, and the replacement that puts a bug in it.
STYLES = [
    (DESCENT, ("theta - alpha", "theta + alpha")),
    (CLASS, ("error.mean()", "0")),
    (SLOPE_FORMULA, ("y_mean - m", "y_mean + m")),
]


def write_submissions(directory, rng):
    """Write a class's files, a third of them with a bug, and return whether each should pass."""
    is_correct = rng.permutation(CLASS_SIZE) >= CLASS_SIZE // 3
    for index in range(CLASS_SIZE):
        source, bug = STYLES[index % len(STYLES)]
        source = source if is_correct[index] else source.replace(*bug)
        (directory / f"s{index:02}.py").write_text(SCRIPT_HEADER + source)
    return is_correct.tolist()


def run_checker(path):
    """Return whether each submission at `path` passes."""
    command = [sys.executable, "-m", "linreg", "check", path, "--json"]
    output = subprocess.run(command, capture_output=True, check=False).stdout
    return [record["passed"] for record in json.loads(output)]


def benchmark_checker(rng):
    """One typical file, and a class's directory."""
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        typical_file, class_directory = Path(directory, "descent.py"), Path(directory, "class")
        typical_file.write_text(SCRIPT_HEADER + DESCENT)
        class_directory.mkdir()
        class_verdicts = write_submissions(class_directory, rng)
        for label, path, expected, goal_seconds in [
            ("One file: a cost and a descent", typical_file, [True], 2),
            (f"{CLASS_SIZE} files, a third with a bug", class_directory, class_verdicts, 20),
        ]:
            assert run_checker(path) == expected
            seconds = measure_best_time(partial(run_checker, path)) / 1000
            rows.append([label, round_figure(seconds), goal_seconds])
    title = f"linreg check, as a whole process on {os.cpu_count()} cores"
    yield Table(["submissions", "time (s)", "goal (s)"], rows, title)


if __name__ == "__main__":
    for table in benchmark_checker(np.random.default_rng(0)):
        print(table)
