"""Detection of aggregate rows: totals, subtotals, means and other summary statistics.

Total is also a brand, Average a grade and Max a name, so only a row with both a matching label and
matching values is an aggregate. A row with one of them is ambiguous, and so is a footer's every
other row. The numeric thresholds are heuristics.
"""

import re
from collections import Counter, deque
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from linreg.inputs.arrays import Array, Matrix, Vector

SUM_WORDS = "total|totals|subtotal|sum|totale|totaal|summe|summa|gesamt|итого|合计|合計"
SUM_LABEL = rf"[*# ]*(grand |sub-)?({SUM_WORDS})( \d{{4}}| ?\(.*\))?[*:. ]*"
MEAN_LABEL = "(average|avg|mean|overall|all|mittelwert|durchschnitt|moyenne|promedio)[:.]?"
OTHER_WORDS = r"median|std|stdev|std\.? dev|standard deviation|variance"
AGGREGATE_LABEL = rf"{SUM_LABEL}|{MEAN_LABEL}|({OTHER_WORDS})[:.]?"
STATISTIC_LABEL = rf"{AGGREGATE_LABEL}|(sd|count|n|min|max|minimum|maximum)[:.]?"  # in a footer
SUBTOTAL_LABEL = rf".{{1,40}} ({SUM_WORDS}):?|({SUM_WORDS}):? .{{1,40}}"  # also "Total Recall"
CANDIDATE_LABEL = rf"(?i)^\s*({STATISTIC_LABEL}|{SUBTOTAL_LABEL})\s*$"

EDGE_ROWS = 3  # unlabelled rows that are tested at each end of the file
MAX_GROUP_STARTS = 50  # earlier subtotals at which a subtotal's group may start
MAX_MISMATCHES = 100  # after this many, a label is no longer tested
MISMATCHES_PER_MATCH = 4  # with more, a label's matches are coincidences
MAX_RELATIVE_ERROR = 0.002  # of an integer or unlabelled sum
MIN_SUM_IN_RESOLUTIONS = 100  # a smaller sum may match a cell by chance


class Row(NamedTuple):
    line_number: int
    label: str
    values: Vector


class AggregateRowDetector:
    """A streaming detector. Its `totals` matrices have two rows: column sums and value counts."""

    def __init__(self, column_count: int):
        self.totals: Matrix = np.zeros((2, column_count))  # of the data rows so far
        self.totals_at_group_starts: deque[Matrix] = deque(maxlen=MAX_GROUP_STARTS)
        self.totals_at_last_row: Matrix = self.totals  # the last unlabelled row
        self.candidates: list[tuple[Row, Matrix]] = []  # each with the totals up to and with it
        self.scores: dict[int, float] = {}  # by line number: 0 is a mismatch and 1 a full match
        self.match_counts: Counter[str] = Counter()  # by label
        self.mismatch_counts: Counter[str] = Counter()
        self.first_rows: list[Row] = []  # unlabelled
        self.last_rows: deque[Row] = deque(maxlen=EDGE_ROWS)  # unlabelled, in reverse order

    def add_rows(self, line_numbers: Array, labels: dict[int, str], columns: Matrix) -> None:
        """Add the next rows, given their `labels` by index and values as `columns[:, index]`."""
        start = 0
        for index, label in labels.items():
            if self.mismatch_counts[label] < MAX_MISMATCHES:
                self._add_data_rows(line_numbers[start:index], columns[:, start:index])
                self._add_candidate(Row(int(line_numbers[index]), label, columns[:, index].copy()))
                start = index + 1
        self._add_data_rows(line_numbers[start:], columns[:, start:])

    def _add_data_rows(self, line_numbers: Array, columns: Matrix) -> None:
        def make_row(index: int) -> Row:
            return Row(int(line_numbers[index]), "", columns[:, index].copy())

        if not len(line_numbers):
            return
        indices = range(len(line_numbers))
        self.first_rows.extend(map(make_row, indices[: EDGE_ROWS - len(self.first_rows)]))
        self.last_rows.extendleft(map(make_row, indices[-EDGE_ROWS:]))
        self.totals += _compute_totals(columns)
        self.totals_at_last_row = self.totals.copy()

    def _add_candidate(self, row: Row) -> None:
        """Score `row` against the rows since the start, an earlier match or the last candidate."""
        starts = [*self.totals_at_group_starts, *(totals for _, totals in self.candidates[-1:])]
        groups = [self.totals, *(self.totals - start for start in starts)]
        min_count = 1 if row.label and self.totals_at_group_starts else 2  # rows in a group
        self.scores[row.line_number] = max(_score_row(row, group, min_count) for group in groups)
        if self.scores[row.line_number]:
            self.match_counts[row.label] += not _has_label(row, MEAN_LABEL)
            self.totals_at_group_starts.append(self.totals.copy())
        else:
            self.mismatch_counts[row.label] += 1
            if row.label:
                self.totals += _compute_totals(row.values)
            else:
                self._add_data_rows(np.array([row.line_number]), row.values[:, np.newaxis])
        self.candidates.append((row, self.totals.copy()))

    def _is_category(self, label: str) -> bool:
        """Return whether `label` recurs on rows that do not add up, as a grade does."""
        max_mismatches = 1 + MISMATCHES_PER_MATCH * self.match_counts[label]
        return self.mismatch_counts[label] > max_mismatches and not re.search("sub|grand", label)

    def get_candidates(self) -> list[Row]:
        """Return the rows so far that add up or have the label of a statistic."""
        rows = (row for row, _ in self.candidates if not self._is_category(row.label))
        return [x for x in rows if self.scores[x.line_number] or _has_label(x, STATISTIC_LABEL)]

    def classify_rows(self) -> tuple[list[int], dict[int, str], float]:
        """Return the aggregate lines, each ambiguous line's description, and the footer's start."""
        if not self.first_rows:
            return [], {}, np.inf
        rows = self.get_candidates()
        footer_start = self._find_footer(rows)
        aggregates, ambiguous = self._find_group_headers(), {}
        for row in rows:
            line, score = row.line_number, self.scores[row.line_number]
            if not row.label:  # a single partial match may be a coincidence
                if (score == 1 or self.match_counts[""] > 1) and np.isfinite(row.values).all():
                    ambiguous[line] = "adds up, but has no label"
            elif score == 1 or line > footer_start:
                aggregates.add(line)
            elif score or (_has_label(row, AGGREGATE_LABEL) and np.isfinite(row.values).any()):
                ambiguous[line] = "is labelled as a total, but does not add up"
        for edge_rows in (self.first_rows, list(self.last_rows)):
            for row in self._find_unlabelled_aggregates(edge_rows):
                ambiguous[row.line_number] = "adds up, but has no label"
        ambiguous = {line: ambiguous[line] for line in sorted(ambiguous.keys() - aggregates)}
        return sorted(aggregates), ambiguous, footer_start

    def _find_footer(self, rows: list[Row]) -> float:
        """Return the line of the final total or mean, or else of two adjacent statistics."""
        rows = [x for x in rows if _has_label(x, STATISTIC_LABEL) and "sub" not in x.label]
        last_lines = {x.label: x.line_number for x in rows if self.scores[x.line_number]}
        starts = list(last_lines.values()) or [
            first.line_number
            for first, second in pairwise(rows)
            if second.line_number == first.line_number + 1 > self.first_rows[0].line_number
        ]
        return min(starts, default=np.inf)

    def _find_group_headers(self) -> set[int]:
        """Return the lines that total the rows below them, up to the next candidate or the end."""
        lines, group_end = set(), self.totals
        for row, totals in reversed(self.candidates):
            if not self.scores[row.line_number] and row.label and not self._is_category(row.label):
                groups = group_end - totals, self.totals - totals
                if any(_score_row(row, group) == 1 for group in groups):
                    lines.add(row.line_number)
            is_in_totals = not self.scores[row.line_number]
            group_end = totals - _compute_totals(row.values) if is_in_totals else totals
        return lines

    def _find_unlabelled_aggregates(self, edge_rows: list[Row]) -> list[Row]:
        """Return the `edge_rows` that are the sum of all inner rows, and any mean next to them."""
        inner_totals = self.totals_at_last_row
        for count, row in enumerate(edge_rows, start=1):
            inner_totals = inner_totals - _compute_totals(row.values)
            sum_rows = [x for x in edge_rows[:count] if _score_row(x, inner_totals) > 0.5]
            if sum_rows and inner_totals[1].max() > EDGE_ROWS:
                mean_rows = (x._replace(label="mean") for x in edge_rows[:count])
                return sum_rows + [x for x in mean_rows if _score_row(x, inner_totals)]
        return []


@np.errstate(all="ignore")
def _score_row(row: Row, group_totals: Matrix, min_count: int = 2) -> float:
    """Return the fraction of a row's values that equal the group's sum or mean, or else 0."""
    sums, counts = group_totals
    resolutions = np.array([_get_resolution(value) for value in row.values.tolist()])
    sum_errors = resolutions * np.sqrt(counts)  # of rounded cells; small integers are exact
    is_relative = (resolutions == 1) | (not row.label)
    max_errors = np.where(is_relative, MAX_RELATIVE_ERROR * abs(row.values), np.inf)
    sum_errors = np.minimum(sum_errors, max_errors) + 1e-9 * abs(sums)
    is_sum = abs(sums - row.values) <= resolutions / 2 + sum_errors
    is_mean = abs(sums / counts - row.values) <= resolutions / 2 + sum_errors / counts
    score = float((is_sum | is_mean).sum() / max(np.isfinite(row.values).sum(), 1))
    min_magnitudes = 0 if row.label else resolutions  # 0/1 columns often sum to 1
    is_evidence = is_sum & (abs(row.values) > min_magnitudes) & (counts >= min_count)
    if _has_label(row, SUM_LABEL):  # the other columns of a total may be rates
        return score if score == 1 or is_evidence.any() else 0
    if _has_label(row, SUBTOTAL_LABEL) or (not row.label and score >= 0.5):
        is_large = abs(sums) > MIN_SUM_IN_RESOLUTIONS * resolutions
        return score if is_evidence.sum() > 1 or (is_evidence & is_large).any() else 0
    return float(score == 1 and counts.max() > 1 and _has_label(row, MEAN_LABEL))


def _has_label(row: Row, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, row.label))


@np.errstate(all="ignore")
def _compute_totals(columns: Array) -> Matrix:
    """Return the sum and the count of each column's finite values. A vector is one table row."""
    columns = columns.reshape(len(columns), -1)
    if np.isfinite(sums := columns.sum(axis=1)).all():
        return np.array([sums, np.full(len(sums), columns.shape[1])])
    is_finite = np.isfinite(columns)
    return np.array([np.where(is_finite, columns, 0).sum(axis=1), is_finite.sum(axis=1)])


def _get_resolution(value: float) -> float:
    """Return the unit of the last decimal digit: 0.01 for 2.75, and 1 for an integer."""
    exponent = Decimal(repr(value)).normalize().as_tuple().exponent
    return 10.0 ** min(exponent, 0) if isinstance(exponent, int) else 1.0
