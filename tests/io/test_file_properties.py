"""Random clean tables, in random dialects, give back every row and the fit made in memory."""

import csv
import gzip
import io
import random
from datetime import date, timedelta

import numpy as np
import openpyxl
import pytest

import linreg
from linreg.io import delimited

HEADERS = [
    "area",
    "Price, EUR",
    "consolidated_sales",
    "minutes on phone",
    "total",
    "Average",
    "count",
    "update",
    "rapid",
    "größe",
    "valid",
    "candidates",
    "max speed",
    "mean_temp",
    "source",
    "note",
    "weight (kg)",
    "x",
    "y",
    "sum insured",
    "2nd floor",
]
WORDS = [
    "Poor",
    "Average",
    "Good",
    "Total",
    "All",
    "Max",
    "Min",
    "Mean",
    "SD",
    "None",
    "unknown",
    "1. Yes",
    "2. No",
    "1Story",
    "2Story",
    "SLvl",
    "O'Brien",
    "Smith, J",
    "Café",
    "March",
    "May",
    "north; east",
    '5" pipe',
    "All Season Tyre 17",
    "Total Recall",
    "y",
    "x",
    "Source: survey",
    "* starred",
    "a b c d",
    "Overall",
    "<1H OCEAN",
    "two\nlines",
]
SEEDS = [*range(30), *(pytest.param(seed, marks=pytest.mark.sweep) for seed in range(30, 60))]


def make_random_table(rng):
    """Return columns by name, with the target last, and their design matrix."""
    count, columns, X = rng.randint(40, 120), {}, []
    *names, target = rng.sample(HEADERS, rng.randint(2, 6))
    for name in names:
        kind = rng.choice(["whole", "decimal", "text", "text", "date"])
        if kind == "text":
            labels = ["Other", *rng.sample(WORDS, rng.randint(1, 3))]
            cells = [labels[i % len(labels)] for i in range(count)]
            rng.shuffle(cells)
            X += [[cell == label for cell in cells] for label in labels[1:]]
        else:
            centre, std = rng.choice([(0, 50), (293, 2), (1500, 400), (10**6, 10**5)])
            digits = rng.choice([1, 2, 4]) if kind == "decimal" else None
            cells = [round(rng.gauss(centre, std), digits) for _ in range(count)]
            X.append([cell % 3000 if kind == "date" else cell for cell in cells])
            if kind == "date":
                cells = [date(2019, 1, 1) + timedelta(days) for days in X[-1]]
        columns[name] = cells
    columns[target] = [round(rng.gauss(500, 20), 2) for _ in range(count)]
    return columns, np.array([[1] * count, *X], float).T


def write_text(rng, path, rows):
    delimiter, decimal = rng.choice([",.", ";,", ";.", "\t.", "\t,", "|.", ",,"])
    text = io.StringIO(newline="")
    writer = csv.writer(
        text,
        delimiter=delimiter,
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    writer.writerows([["Spring survey"], []] * rng.randint(0, 1))
    writer.writerows(
        [str(x).replace(".", decimal) if type(x) is float else x for x in row] for row in rows
    )
    data = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    path.write_bytes(gzip.compress(data) if rng.random() < 0.1 else data)


def write_workbook(rng, path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


@pytest.mark.parametrize("seed", SEEDS)
def test_fit_file_random_dialect_matches_in_memory_fit(tmp_path, monkeypatch, seed):
    rng, path = random.Random(seed), tmp_path / "table"
    columns, X = make_random_table(rng)
    *_, (target, y) = columns.items()
    write_file = write_workbook if seed % 10 == 0 else write_text
    write_file(rng, path, [list(columns), *zip(*columns.values(), strict=True)])
    if seed % 2:  # in many chunks
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 300)
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS_PER_COLUMN", 0)
        monkeypatch.setattr(delimited, "SAMPLE_LINES", 20)
    result = linreg.fit_file(path, target)
    assert (result.rows_used, result.rows_left_out, result.columns_left_out) == (len(y), 0, {})
    assert len(result.model.coef_) == X.shape[1] - 1
    X[:, 1:] -= X[:, 1:].mean(axis=0)
    expected = X @ np.linalg.lstsq(X, y)[0]
    np.testing.assert_allclose(linreg.predict_file(result.model, path).predictions, expected, 1e-9)
    in_memory = linreg.fit(f"`{target}` ~ .", columns)
    assert result.recipe.names == in_memory.encoding_.names
    np.testing.assert_allclose(result.model.coef_, in_memory.coef_, 1e-8)
