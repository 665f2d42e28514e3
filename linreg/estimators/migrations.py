"""Migration of saved models from format versions 1 and 2 to the current version."""

from datetime import date
from typing import Any

from linreg.formula.design_spec import DesignSpec
from linreg.formula.parser import Formula
from linreg.inputs.columns import ColumnSpec


def get_checksum_fields(document: dict[str, Any]) -> list[Any]:
    """Return the values that version 1's checksum covers, which exclude "source"."""
    keys = ["fit_intercept", "standardize", "converged", "intercept", "coefficients", "dependent"]
    return [document[key] for key in [*keys, "origin", "level", "rmse", "summary"]]


def migrate_document(document: dict[str, Any]) -> dict[str, Any]:
    """Return `document`, of any known format version, in the current version."""
    if document["format_version"] == 1:
        return _migrate_version_1(document)
    return _migrate_version_2(document) if document["format_version"] == 2 else document


def _migrate_version_2(document: dict[str, Any]) -> dict[str, Any]:
    """Restore the fit's parameters: version 2 recorded those set after the fit instead."""
    keys = ("fit_intercept", "standardize", "ridge", "lasso")
    fit_parameters = {key: document[key] for key in keys if key in document["parameters"]}
    return document | {"parameters": document["parameters"] | fit_parameters}


def _migrate_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Convert the file's features to a formula. Version 1 had no penalties and no formulas."""
    source = document["source"]
    if source is not None:
        source = _convert_source(source, document["fit_intercept"]).to_dict()
    return document | {"ridge": 0.0, "lasso": 0.0, "y_origin": 0.0, "source": source}


def _convert_source(source: dict[str, Any], intercept: bool) -> DesignSpec:
    options = {"missing": list(map(str, source["missing"]))}
    target = ColumnSpec(str(source["target"]), "number", parse_options=options)
    features = [_convert_feature(feature, options) for feature in source["features"]]
    names = [feature.name for feature in features]
    formula = Formula.from_columns(target.name, names, intercept=intercept)
    return DesignSpec(formula, {column.name: column for column in [target, *features]})


def _convert_feature(feature: dict[str, Any], options: dict[str, Any]) -> ColumnSpec:
    name, kind = str(feature["name"]), feature["kind"]
    if kind == "category":
        categories = tuple(map(str, feature["categories"]))
        return ColumnSpec(name, kind, categories, parse_options=options | {"ignore_case": True})
    minimum, maximum = float(feature["low"]), float(feature["high"])
    if kind == "number":
        options = options | {"unit": str(feature["unit"])}
        return ColumnSpec(name, kind, (), minimum, maximum, parse_options=options)
    origin = date.fromisoformat(feature["origin"]).isoformat()
    options = options | {"date_order": feature["order"]}
    return ColumnSpec(name, "date", (), minimum, maximum, origin, options)
