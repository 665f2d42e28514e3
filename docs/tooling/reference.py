"""A Griffe extension that shows the runtime values of parameter defaults in the reference."""

import pkgutil
from typing import Any

import griffe


class RuntimeDefaults(griffe.Extension):
    def on_function(self, *, func: griffe.Function, **_: Any) -> None:
        """Show the value of a default that is written as a constant's name."""
        for parameter in func.parameters:
            if isinstance(parameter.default, griffe.ExprName) and parameter.default.name.isupper():
                constant = f"{func.module.path}:{parameter.default.name}"
                parameter.default = repr(pkgutil.resolve_name(constant))

    def on_class(self, *, cls: griffe.Class, **_: Any) -> None:
        """Add the `__init__` signature that Parameterized generates from class attributes."""
        from linreg.estimators.parameters import Parameterized

        if not cls.path.startswith(("linreg.estimators.", "linreg_solvers.")):
            return
        estimator = pkgutil.resolve_name(cls.path)
        if not issubclass(estimator, Parameterized) or estimator is Parameterized:
            return
        members, kind = cls.all_members, griffe.ParameterKind.keyword_only
        parameters = [griffe.Parameter("self", kind=griffe.ParameterKind.positional_or_keyword)]
        for name, default in estimator._get_defaults().items():
            annotation = getattr(members.get(name), "annotation", None)
            parameters.append(
                griffe.Parameter(name, annotation=annotation, kind=kind, default=repr(default))
            )
        cls.set_member(
            "__init__", griffe.Function("__init__", parameters=griffe.Parameters(*parameters))
        )
