"""The design specification: the serializable mapping from raw columns to X and y."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from linreg.errors import InputError, format_choices
from linreg.formula.contrasts import BasisFunction, Dummy, Feature, Variable, expand_terms
from linreg.formula.exclusions import ExclusionLog, find_complete_rows, get_weights
from linreg.formula.expressions import Node, make_formula_error
from linreg.formula.parser import Formula
from linreg.inputs.arrays import EPSILON, Array, read_numeric
from linreg.inputs.columns import CategoricalArray, ColumnBatch, ColumnSource, ColumnSpec
from linreg.inputs.row_block import RowBlock

_LOG_INVERSES: dict[str, Callable[[Array], Array]] = {
    "log": np.exp,
    "log2": np.exp2,
    "log10": partial(np.power, 10.0),
    "log1p": np.expm1,
}
_MIN_BLOCK_ROWS = 1000  # amortizes the per-column overhead when X is wide


@dataclass(frozen=True)
class DesignSpec:
    """A formula and the schema of each column that it reads, as learned from the training rows.

    Attributes:
        formula: The formula, with any `.` expanded.
        columns: Each column's kind, and its categories or range, by name.
        weights: The name of the weight column, if any.
        left_out: The number of excluded training rows, by reason.
        notes: Messages about exclusions and inferences made while reading the training rows.
    """

    formula: Formula
    columns: dict[str, ColumnSpec]
    weights: str | None = None
    left_out: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @cached_property
    def _features_by_term(self) -> list[list[Feature]]:
        return expand_terms(self.formula, self.columns)

    @cached_property
    def _features(self) -> list[Feature]:
        return list(chain.from_iterable(self._features_by_term))

    @property
    def term_columns(self) -> dict[str, range]:
        """The indices in X of each of `formula.terms`, in order, by the term's label."""
        labels = (":".join(node.label for node in term) for term in self.formula.terms)
        bounds = pairwise(accumulate(map(len, self._features_by_term), initial=0))
        return {label: range(*bound) for label, bound in zip(labels, bounds, strict=True)}

    @cached_property
    def _feature_variables(self) -> list[Variable]:
        parts = chain.from_iterable(self._features)
        return list(dict.fromkeys(x if isinstance(x, Node) else x.variable for x in parts))

    @cached_property
    def _variables(self) -> list[Variable]:
        """The categorical columns, even if they have no dummy, and then the expressions."""
        factors = [column.name for column in self.input_columns if column.categories]
        return list(dict.fromkeys([*factors, *self._feature_variables]))

    @property
    def unused_columns(self) -> dict[str, str]:
        """The reason for each column of the formula from which no column of X is built."""
        used: set[str] = set()
        for variable in self._feature_variables:
            used.update([variable] if isinstance(variable, str) else variable.list_columns())
        reason = "every row that was used has the same category"
        return {column.name: reason for column in self.input_columns if column.name not in used}

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the columns of X."""
        names = tuple(":".join(x.label for x in feature) for feature in self._features)
        if not names and (self.formula.terms or not self.has_intercept):
            raise InputError("No feature is left. Add a column that has more than one value.")
        if len(set(names)) < len(names):
            duplicate = Counter(names).most_common(1)[0][0]
            raise InputError(f"X would have two columns named {duplicate!r}. Drop or rename one.")
        return names

    @cached_property
    def input_columns(self) -> list[ColumnSpec]:
        """The raw columns on the right-hand side of the formula."""
        names = [name for node in self.formula.list_variables() for name in node.list_columns()]
        return [self.columns[name] for name in dict.fromkeys(names)]

    @property
    def has_intercept(self) -> bool:
        return self.formula.intercept

    @property
    def has_log_target(self) -> bool:
        return self.formula.target.operation in _LOG_INVERSES

    @cached_property
    def is_identity(self) -> bool:
        """Whether X and y equal the raw columns, so that the model also accepts arrays."""
        numeric_names = tuple(
            column.name
            for column in self.input_columns
            if column.kind == "number"
            and not column.parse_options.get("missing")
            and column.parse_options.get("unit") != "%"
        )
        return self.formula.target.operation == "column" and self.names == numeric_names

    @property
    def target(self) -> str:
        """The name of the predicted quantity: "price", whether y is price or log(price)."""
        return self._decompose_target()[0].label

    @property
    def statistics_notes(self) -> list[str]:
        """The footnotes of a table on the fitted scale: any transformed target, then `notes`."""
        if self.formula.target.operation == "column":
            return list(self.notes)
        return [f"These statistics are for {self.formula.target}.", *self.notes]

    @property
    def knots(self) -> dict[str, tuple[float, ...]]:
        """The knots of each spline and the breaks of each `cut`, with both boundaries, by label."""
        return {
            node.label: node.operands[1].constants
            for node in self.formula.list_variables()
            if node.operation in ("bs", "ns", "cut")
        }

    def inverse_transform_target(self, y: Array) -> Array:
        """Convert `y` from the fitted scale to the target's units."""
        if not self.has_log_target:
            return y
        with np.errstate(over="ignore"):
            values = _LOG_INVERSES[self.formula.target.operation](y)
        if np.isinf(values).any():
            raise make_formula_error(
                f"A prediction of {self.target} overflows. Check the columns' units."
            )
        return values - self._decompose_target()[1]

    def _decompose_target(self) -> tuple[Node, float]:
        """Return `(expression, shift)` for `log(expression + shift)`, otherwise `(target, 0)`."""
        if not self.has_log_target:
            return self.formula.target, 0.0
        (argument,) = self.formula.target.operands
        match argument:
            case ("+", (node, ("number", (shift,)))) | ("+", (("number", (shift,)), node)):
                return node, shift
            case ("-", (node, ("number", (shift,)))):
                return node, -shift
        return argument, 0.0

    def get_required_columns(
        self, data: ColumnSource, with_target: bool = False
    ) -> list[ColumnSpec]:
        """Return the columns to read from `data`. Constant columns and weights are optional."""
        required = {
            column.name: column
            for column in self.input_columns
            if column.name in data.names or not column.is_constant
        }
        if with_target:
            required |= {name: self.columns[name] for name in self.formula.target.list_columns()}
            if self.weights and self.weights in data.names:
                required[self.weights] = self.columns[self.weights]
        return list(required.values())

    def iter_row_blocks(
        self,
        batch: ColumnBatch,
        max_cells: int,
        log: ExclusionLog,
        *,
        with_target: bool,
        strict: bool,
    ) -> Iterator[RowBlock]:
        """Yield the usable rows of `batch` as X and y, in blocks of about `max_cells` elements."""
        block_size = max(_MIN_BLOCK_ROWS, max_cells // (len(self.names) + 1))
        for start in range(0, len(batch), block_size):
            block = batch[start : start + block_size]
            values, is_usable = self.evaluate_variables(block, log, with_target, strict)
            if not is_usable.all():
                block = block[is_usable]
                values = {variable: array[is_usable] for variable, array in values.items()}
            if len(block):
                yield self._build_row_block(block, self._expand_splines(values), with_target)

    @np.errstate(all="ignore")  # the next pass over the rows reports an overflow
    def _expand_splines(self, values: dict[Variable, Array]) -> dict[Variable, Array]:
        """Return `values` with each spline's argument replaced by its basis."""
        return values | {
            variable: variable.operands[1].compute_basis(values[variable].astype(float))
            for variable in self._variables
            if isinstance(variable, Node) and variable.operation in ("bs", "ns")
        }

    @np.errstate(all="ignore")  # non-finite values are reported below
    def evaluate_variables(
        self, batch: ColumnBatch, log: ExclusionLog, with_target: bool, strict: bool
    ) -> tuple[dict[Variable, Array], Array]:
        """Return each variable's values (codes for a factor) and a mask of the usable rows.

        A row with a missing value or a weight of 0 is excluded and recorded in `log`. So is one
        with an unseen category or a non-finite value, unless `strict` raises `InputError` for it.
        """
        batch = self._fill_constant_columns(batch, with_target)
        is_usable = find_complete_rows(batch, self.weights if with_target else None, log)
        values: dict[Variable, Array] = {}
        for variable in [*self._variables, self.formula.target] if with_target else self._variables:
            if isinstance(variable, str):
                values[variable] = self.columns[variable].encode_categories(batch.columns[variable])
                is_valid = values[variable] >= 0
            else:
                values[variable] = variable.evaluate(self.columns, batch.columns)
                is_valid = np.isfinite(values[variable])
            if not is_valid.all() and (is_invalid := is_usable & ~is_valid).any():
                if strict:
                    raise self._make_invalid_value_error(variable, batch, is_invalid)
                log.record(_format_exclusion_reason(variable), batch.row_ids[is_invalid])
                is_usable &= is_valid
        return values, is_usable

    def _fill_constant_columns(self, batch: ColumnBatch, with_target: bool) -> ColumnBatch:
        """Fill in the columns that were constant in training: if absent, or NaN in a prediction."""
        columns = dict(batch.columns)
        for column in self.input_columns:
            if column.name not in columns:
                columns[column.name] = column.repeat_constant(len(batch))
            elif column.kind == "number" and column.is_constant and not with_target:
                numbers = column.to_numbers(columns[column.name])
                columns[column.name] = np.where(np.isnan(numbers), column.minimum or 0, numbers)
        return ColumnBatch(columns, batch.row_ids, batch.row_id_kind)

    def _make_invalid_value_error(
        self, variable: Variable, batch: ColumnBatch, is_invalid: Array
    ) -> InputError:
        def format_cell(name: str) -> str:
            cells = CategoricalArray.from_values(batch.columns[name][is_invalid])
            return str(cells.labels[cells.codes[0]])

        location = batch.format_first_row(is_invalid)
        if isinstance(variable, str):
            label = format_cell(variable)
            hint = format_choices(label, self.columns[variable].categories)
            return InputError(
                f"Column {variable!r} holds {label!r:.60} at {location}, a category that was not "
                f"seen in fitting.{hint} Correct or drop that row."
            )
        names = dict.fromkeys(variable.list_columns())
        operands = " and ".join(f"{name} is {format_cell(name)}" for name in names)
        fix = (
            "widen breaks, as in c(-Inf, 5, Inf)"
            if variable.operation == "cut"
            else "change the formula"
        )
        return make_formula_error(
            f"{_format_exclusion_reason(variable)} at {location}, where {operands}. "
            f"Drop such rows, or {fix}."
        )

    @np.errstate(over="ignore")  # the next pass over the rows reports an infinite product
    def _build_row_block(
        self, batch: ColumnBatch, values: dict[Variable, Array], with_target: bool
    ) -> RowBlock:
        X = np.empty((len(batch), len(self.names)), order="F")  # filled column by column
        numeric_columns = {}  # by index in [X y]: single variables, before the cast to float64
        for column_index, feature in enumerate(self._features):
            parts = []
            for part in feature:
                if isinstance(part, Dummy):
                    parts.append(values[part.variable] == part.code)
                elif isinstance(part, BasisFunction):
                    parts.append(values[part.variable][part.position])
                else:
                    parts.append(values[part])
            X[:, column_index] = parts[0]
            for other in parts[1:]:
                X[:, column_index] *= other
            if len(feature) == 1 and isinstance(feature[0], Node):
                numeric_columns[column_index] = read_numeric(parts[0], "X")
        rows = RowBlock(X, np.empty(0), None, self.names, [EPSILON] * (len(self.names) + 1))
        rows.row_ids, rows.row_id_kind = batch.row_ids, batch.row_id_kind
        if with_target:
            target = read_numeric(values[self.formula.target], "y")
            numeric_columns[len(self.names)] = target
            rows.y = np.ascontiguousarray(target.values, dtype=float)
            if self.weights in batch.columns:
                rows.weights = get_weights(batch, self.weights)
        for column_index, column in numeric_columns.items():
            rows.precision[column_index] = column.precision[0]
            if column.low_order_part is not None:
                rows.set_low_order_part(np.s_[:, column_index], column.low_order_part)
        return rows

    def to_dict(self) -> dict[str, Any]:
        """Return the specification under the keys of the saved-model format."""
        return {
            "target": self.target,
            "formula": self.formula.to_dict(),
            "columns": [column.to_dict() for column in self.columns.values()],
            "weights": self.weights,
            "left_out": self.left_out,
            "notes": list(self.notes),
        }

    @staticmethod
    def from_dict(saved: dict[str, Any]) -> "DesignSpec":
        columns = {column.name: column for column in map(ColumnSpec.from_dict, saved["columns"])}
        formula, notes = Formula.from_dict(saved["formula"]), tuple(saved["notes"])
        return DesignSpec(formula, columns, saved["weights"], saved["left_out"], notes)


def _format_exclusion_reason(variable: Variable) -> str:
    if isinstance(variable, str):
        return f"a category of {variable!r} that was not seen in fitting"
    if variable.operation == "cut":
        return f"{variable.label} is outside the intervals that were seen in fitting"
    return f"{variable.label} is not a finite number"
