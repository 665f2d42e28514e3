"""Construction of a file's design matrix from the target or formula and the column options."""

import re
from collections.abc import Sequence
from dataclasses import replace

from linreg.errors import InputError, ParameterError
from linreg.formula.design_matrix import DesignMatrixSource
from linreg.formula.parser import Formula
from linreg.io.file_columns import FileColumns
from linreg.io.header import resolve_names
from linreg.io.messages import format_option
from linreg.io.read_options import to_string_list

Names = str | Sequence[str] | None


def read_design_matrix(
    file: FileColumns,
    target: str | None,
    formula: str | None,
    weights: str | None,
    features: Names,
    exclude: Names,
    keep: Names,
    categorical: Names,
    baseline: dict[str, str] | None,
    fit_intercept: bool = True,
    groups: str | None = None,
) -> DesignMatrixSource:
    """Read the columns of `file` that the arguments select. See `fit_file` for their meanings."""
    if (target is None) == (formula is None):
        options = f"{format_option('target')} or {format_option('formula')}"
        raise ParameterError(f"Pass either {options}, and not both.")
    baseline = baseline or {}
    if not isinstance(baseline, dict):
        raise ParameterError("baseline must be a dict, such as {'zone': 'coast'}.")
    arguments = target, weights, features, exclude, keep, categorical, baseline, groups
    name_lists = [to_string_list(argument) for argument in arguments]
    requested_names = [name for names in name_lists for name in names]
    formula_words = re.findall(r"`[^`]+`|[^\W\d][\w.]*", formula or "")
    file.expected_names = requested_names + [word.strip("`") for word in formula_words]
    resolve_names(requested_names, file.names)  # raises one error for all unknown names
    *resolved_lists, group_names = (resolve_names(names, file.names) for names in name_lists)
    targets, weight_names, features, exclude, keep, categorical, baseline_names = resolved_lists
    file.kept, file.categorical = [*features, *keep], [*categorical, *baseline_names]
    named_features, non_features = {*file.kept, *file.categorical}, [*targets, *weight_names]
    if len(set(non_features) - named_features) < len(non_features):
        raise ParameterError("A column can be only one of target, weights and feature.")
    file.excluded = set(exclude) | (set(file.names) - named_features if features else set())
    file.excluded |= set(group_names) - named_features
    if formula is None:
        parsed = Formula.from_columns(targets[0], file.list_other_columns(non_features))
    else:
        parsed = Formula.parse(formula, file, weight_names)
        formula_columns = set(parsed.list_columns())
        if set(features) - formula_columns or set(exclude) & formula_columns:
            options = f"{format_option('features')} or {format_option('exclude')}"
            raise ParameterError(f"{options} contradicts the formula. Remove the option.")
    labels = map(str, baseline.values())
    baselines = parsed.baselines | dict(zip(baseline_names, labels, strict=True))
    parsed = replace(parsed, intercept=parsed.intercept and fit_intercept, baselines=baselines)
    data = DesignMatrixSource.from_formula(parsed, file, weight_names[0] if weight_names else None)
    if formula is None and all(len(column.categories) == 1 for column in data.spec.input_columns):
        raise InputError(" ".join(["No feature is left.", *data.spec.notes]))
    return data
