"""Analysis of variance: the F tests along a sequence of nested least-squares models."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from linreg.display import Cell, Table, TableDisplayMixin, format_p_value
from linreg.errors import InputError, InputTypeError, format_choices
from linreg.foreign_names import ForeignAttributeHints
from linreg.formula.design_spec import DesignSpec
from linreg.inputs.arrays import Array
from linreg.least_squares.summary import get_column_names
from linreg.statistics.distributions import compute_f_survival
from linreg.statistics.nesting import check_nested
from linreg.statistics.ols_fit import OLSFit


class AnovaRow(NamedTuple):
    """One model in a nested sequence, and the F test of what it adds to the one before.

    Attributes:
        name: The term that it adds, or the model's label.
        df: The number of added parameters.
        sum_of_squares: The reduction in the residual sum of squares (RSS).
        f: That reduction per added parameter, over the last model's residual variance.
        p_value: The probability of an F at least this large if the added coefficients are 0.
        df_residual: The model's residual degrees of freedom.
        rss: Its RSS.
    """

    name: str
    df: int
    sum_of_squares: float
    f: float
    p_value: float
    df_residual: int
    rss: float


@dataclass(frozen=True, repr=False)
class AnovaTable(TableDisplayMixin, ForeignAttributeHints):
    """The sequential (type I) F test of each term. `table["x"]` and `table[0]` each give a row.

    Attributes:
        rows: An `AnovaRow` for each term, in the order of the coefficients.
        notes: The lines that are printed below the table.
    """

    rows: list[AnovaRow]
    notes: Sequence[str] = ()

    def __getitem__(self, key: str | int) -> AnovaRow:
        names = [row.name for row in self.rows]
        if isinstance(key, str) and key not in names:
            raise InputError(f"The table has no row {key!r}.{format_choices(key, names)}")
        return self.rows[names.index(key) if isinstance(key, str) else key]

    def table(self) -> Table:
        """Return a table with one row per term, and one for the residuals."""
        rows: list[list[Cell]] = []
        for name, df, sum_of_squares, f, p, _, _ in self.rows:
            test = [sum_of_squares / df, f, format_p_value(p)] if df else [None] * 3
            rows.append([name, df, sum_of_squares, *test])
        df_residual, rss = self.rows[-1].df_residual, self.rows[-1].rss
        rows.append(["residuals", df_residual, rss, rss / df_residual, None, None])
        header = ["term", "df", "sum of squares", "mean square", "F", "p"]
        return Table(header, rows, notes=self.notes)


class Anova(AnovaTable):
    """The F tests of nested models, with a row for each. The properties describe the last two."""

    @property
    def f(self) -> float:
        """The reduction in RSS per added parameter, over the larger model's residual variance."""
        return self.rows[-1].f

    @property
    def p_value(self) -> float:
        """The probability of an F at least this large under the smaller model."""
        return self.rows[-1].p_value

    @property
    def degrees_of_freedom(self) -> tuple[int, int]:
        """The number of added parameters, and the larger model's residual df."""
        return self.rows[-1].df, self.rows[-1].df_residual

    @property
    def sums_of_squares(self) -> tuple[float, float]:
        """The residual sum of squares (RSS) of the smaller model, and of the larger."""
        return self.rows[-2].rss, self.rows[-1].rss

    def table(self) -> Table:
        """Return a table with one row per model."""
        rows: list[list[Cell]] = []
        for name, df, sum_of_squares, f, p, df_residual, rss in self.rows:
            test = [df, sum_of_squares, f, format_p_value(p)] if df else [None] * 4
            rows.append([name, df_residual, rss, *test])
        header = ["model", "df", "sum of squares", "df added", "reduction", "F", "p"]
        return Table(header, rows, notes=self.notes)


@np.errstate(all="ignore")
def anova(smaller: Any, larger: Any = None, *others: Any, assume_nested: bool = False) -> Any:
    """Compare nested models of the same rows by F tests, or test each term of one model in turn.

    Args:
        smaller: A fitted model.
        larger: A fitted model whose columns span those of `smaller`, and more.
        *others: Still larger models, in order. As in R, each F uses the last one's variance.
        assume_nested: Skip the test of nesting. Models of arrays and loaded models have no rows,
            so it rejects them if one column is a combination of others, as a + b is of a and b.

    Returns:
        An `Anova` for two or more models, and an `AnovaTable` for one.

    Raises:
        InputTypeError: If an argument is not a model.
        InputError: If the rows, weights or targets differ, or the models are not nested.
        NotFittedError: If a model has not been fitted.
        ParameterError: If a model is penalised.
        NotConvergedError: If a model has not converged to the least-squares solution.
    """
    models = [smaller] if larger is None and not others else [smaller, larger, *others]
    if not all(hasattr(type(model), "fit_") for model in models):
        raise InputTypeError("anova takes fitted models: anova(model) or anova(smaller, larger).")
    fits = [OLSFit(model.fit_, model.name) for model in models]
    if len(models) == 1:
        return _test_terms(fits[0], smaller.encoding_)
    for (reduced, full), model_pair in zip(pairwise(fits), pairwise(models), strict=True):
        check_nested(reduced, full, model_pair, assume_nested)
    names = ["smaller", "larger"] if len(fits) == 2 else [str(i + 1) for i in range(len(fits))]
    mse = (np.array([ols.rmse for ols in fits]) / fits[-1].problem.y_scale) ** 2
    reductions = np.maximum(-np.diff(mse, prepend=mse[0]), 0)
    df_added = -np.diff([ols.df_residual for ols in fits], prepend=fits[0].df_residual)
    specs = zip(names, (model.encoding_ for model in models), strict=True)
    notes = [f"{name}: {spec.formula}" for name, spec in specs if spec]
    return Anova(_make_rows(fits[-1], names, df_added, reductions), notes)


def _test_terms(ols: OLSFit, spec: DesignSpec | None) -> AnovaTable:
    """Split the explained variance by term: the QR factorization gives each column's z²."""
    problem = ols.problem
    names = get_column_names(problem.full_summary)
    terms = spec.term_columns if spec else {name: range(j, j + 1) for j, name in enumerate(names)}
    if not terms:
        raise InputError("The model has no term to test. Add one, or pass a larger model too.")
    masks = np.array([np.isin(problem.independent_columns, columns) for columns in terms.values()])
    rows = _make_rows(ols, list(terms), masks.sum(axis=1), masks @ problem.z**2)
    note = "Each term is tested after those above it, so the order matters."
    return AnovaTable(rows, [note, *(spec.statistics_notes if spec else ())])


def _make_rows(
    last: OLSFit, names: list[str], df_added: Array, reductions: Array
) -> list[AnovaRow]:
    """Test the `reductions` in the standardized MSE along a sequence that ends with `last`."""
    y_scale, weight = last.problem.y_scale, last.problem.full_summary.weight
    mse, df_residual = (last.rmse / y_scale) ** 2, last.df_residual
    if not last.rmse:  # dividing by 0 would make a rounding error significant
        reductions = np.where(reductions > last.estimate_residual_error() ** 2, reductions, 0)
    f_values, scale = reductions / df_added / last.sigma**2, y_scale * y_scale * weight
    rows = []
    for index in reversed(range(len(names))):
        df, reduction, f = int(df_added[index]), float(reductions[index]), float(f_values[index])
        p_value = compute_f_survival(f, df, last.df_residual)
        rows.append(
            AnovaRow(names[index], df, reduction * scale, f, p_value, df_residual, mse * scale)
        )
        mse, df_residual = mse + reduction, df_residual + df
    return rows[::-1]
