"""The result of fitting a file, as a table and as JSON."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linreg.display import Table, TableDisplayMixin, format_number
from linreg.estimators.solver import Solver
from linreg.formula.contrasts import get_term_variables
from linreg.formula.design_spec import DesignSpec
from linreg.metrics import Metrics
from linreg.model_selection.cross_validation import CrossValidation
from linreg.statistics.inference import Inference

# The keys of `linreg fit --json`. Each is also a public attribute of its result class.
_METRICS_KEYS = "mse rmse mae r2"
_CROSS_VALIDATION_KEYS = "mse standard_error rmse r2 fold_mse target notes left_out_count"
_INFERENCE_KEYS = """
    names coefficients standard_errors t_values p_values confidence_intervals level count
    degrees_of_freedom residual_sd r2 adjusted_r2 f_statistic f_p_value aic bic errors
    has_intercept is_centred notes covariance cluster_count
"""


@dataclass(frozen=True, repr=False)
class FileFit(TableDisplayMixin):
    """The result of `fit_file`. It prints as the coefficient table, with the notes below.

    Attributes:
        model: The fitted solver. `predict_file` takes it.
        inference: The standard errors and tests, or None if the notes say why there are none.
        metrics: The scores on the training rows.
        cross_validation: Their cross-validated scores, if the fit converged.
        test_metrics: The scores on the test rows, if any.
        recipe: The same object as `model.encoding_`: baselines, date origins and ranges.
        rows_used: The number of complete rows, including test rows.
        rows_tested: The number of test rows that could be scored.
        rows_left_out: The number of excluded rows. Titles, notes and empty lines do not count.
        columns_left_out: The reason for each excluded column.
        notes: What was skipped or excluded, and why.
    """

    model: Solver
    inference: Inference | None
    metrics: Metrics
    cross_validation: CrossValidation | None
    test_metrics: Metrics | None
    recipe: DesignSpec
    rows_used: int
    rows_tested: int
    rows_left_out: int
    columns_left_out: dict[str, str]
    notes: list[str]

    def table(self, with_notes: bool = True) -> Table:
        """Return the coefficients, scores and baselines, then the notes if `with_notes`."""
        table = (self.inference or self.model).table()
        lines = [note for note in table.notes if note not in self.recipe.notes]
        if self.recipe.has_log_target:
            lines.append(f"The scores below are in the units of {self.recipe.target} itself.")
        lines.append(_format_scores(self.metrics, self.model.summary_.count, "fitted"))
        if scores := self.cross_validation:
            rmse, r2 = format_number(scores.rmse), format_number(scores.r2)
            lines.append(f"Cross-validated over {len(scores.fold_mse)} folds: RMSE {rmse}, R² {r2}")
        if self.test_metrics:
            lines.append(_format_scores(self.test_metrics, self.rows_tested, "test"))
        lines += [f"Baseline of {name}: {label}" for name, label in self._baselines.items()]
        lines += [f"Unit of {name}: days since {day}" for name, day in self._date_origins.items()]
        title = f"{self.recipe.formula.target.label}, fitted by {self.model.name}"
        for name, penalty in (("ridge", self.model.ridge), ("lasso", self.model.lasso)):
            title += f", {name} {penalty:.6g}" if penalty else ""
        return replace(table, title=title, notes=[*lines, *(self.notes if with_notes else [])])

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-compatible values, with None for a non-finite number."""
        names = self.recipe.names
        document = {
            "target": self.recipe.target,
            "formula": str(self.recipe.formula),
            "solver": self.model.name,
            "ridge": self.model.ridge,
            "lasso": self.model.lasso,
            "converged": self.model.fit_.converged,
            "intercept": self.model.intercept_,
            "coefficients": dict(zip(names, self.model.coef_.tolist(), strict=True)),
            "not_estimated": [names[i] for i in np.flatnonzero(self.model.dependent_)],
            "baselines": self._baselines,
            "date_origins": self._date_origins,
            "metrics": _get_fields(self.metrics, _METRICS_KEYS),
            "cross_validation": _get_fields(self.cross_validation, _CROSS_VALIDATION_KEYS),
            "test_metrics": _get_fields(self.test_metrics, _METRICS_KEYS),
            "inference": _get_fields(self.inference, _INFERENCE_KEYS),
            "rows_used": self.rows_used,
            "rows_left_out": self.rows_left_out,
            "columns_left_out": self.columns_left_out,
        }
        text = json.dumps(document, default=lambda array: array.tolist())
        return dict(json.loads(text, parse_constant=lambda _: None))

    @property
    def _baselines(self) -> dict[str, str]:
        spec = self.recipe
        variables = {
            x for term in spec.formula.terms for x in get_term_variables(term, spec.columns)
        }
        factors = (column for column in spec.input_columns if column.name in variables)
        baselines = {x.name: x.categories[0] for x in factors if len(x.categories) > 1}
        names = self.recipe.names  # without an intercept, a first category may have a column
        return {name: x for name, x in baselines.items() if f"{name}={x}" not in names}

    @property
    def _date_origins(self) -> dict[str, str]:
        return {column.name: column.origin for column in self.recipe.input_columns if column.origin}


def _get_fields(result: object, keys: str) -> dict[str, Any] | None:
    return None if result is None else {key: getattr(result, key) for key in keys.split()}


def _format_scores(metrics: Metrics, row_count: int, subset: str) -> str:
    rmse, mae, r2 = (format_number(x or 0.0) for x in (metrics.rmse, metrics.mae, metrics.r2))
    return f"On the {row_count:,} {subset} rows: RMSE {rmse}, MAE {mae}, R² {r2}"
