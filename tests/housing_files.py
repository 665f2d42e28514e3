"""Write the packaged housing summaries and histograms: `python tests/housing_files.py`."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

import linreg
from linreg import Summary, Vector, get_solver, train_test_split
from linreg.datasets import Dataset, california_housing
from linreg.housing import Bins, HousingBins


def bin_housing(data: Dataset) -> HousingBins:
    """Return the histograms and statistics of the housing rows."""
    X_train, X_test, y_train, y_test = train_test_split(data.X, data.y)
    predicted = get_solver().fit(X_train, y_train).predict(X_test)
    column = dict(zip(data.names, data.X.T, strict=True))
    facts = {
        "missing": int(np.isnan(data.X).sum() + np.isnan(data.y).sum()),
        "largest AveOccup": round(float(column["AveOccup"].max()), 1),
        "at the cap": round(float(np.mean(data.y >= 5)), 4),
    }
    return HousingBins(
        _compute_histogram(column["Longitude"], column["Latitude"], (0.125, 0.1), data.y),
        _compute_histogram(X_train[:, 0], y_train, (0.25, 0.2), y_train),
        _compute_histogram(y_test, predicted, (0.125, 0.25), y_test),
        facts,
    )


def _compute_histogram(
    x: Vector, y: Vector, cell_size: tuple[float, float], values: Vector
) -> Bins:
    nearest = np.rint(np.column_stack([x, y]) / cell_size).astype(int)
    cells, cell_of_row, count = np.unique(nearest, axis=0, return_inverse=True, return_counts=True)
    mean = np.bincount(cell_of_row.ravel(), values) / count
    x_centers, y_centers = (cells * cell_size).round(3).T
    return Bins(x_centers, y_centers, count, mean.round(2))


def write_package_files(directory: Path) -> None:
    """Write the summaries and histograms of the housing rows to `directory`."""
    data = california_housing()
    X_train, X_test, y_train, y_test = train_test_split(data.X, data.y)
    train = replace(Summary.of(X_train, y_train), names=data.names)
    test = replace(Summary.of(X_test, y_test), names=data.names)
    summaries = json.dumps({"train": train.to_dict(), "test": test.to_dict()}, indent=1)
    (directory / "housing_summaries.json").write_text(summaries + "\n", "utf-8")
    bins = json.dumps(asdict(bin_housing(data)), separators=(",", ":"), default=np.ndarray.tolist)
    (directory / "housing_bins.json").write_text(bins + "\n", "utf-8")


if __name__ == "__main__":
    write_package_files(Path(linreg.__file__).parent)
