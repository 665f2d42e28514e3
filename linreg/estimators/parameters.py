"""Declaring, getting, setting and validating a solver's parameters, as scikit-learn does."""

import inspect
import math
from dataclasses import dataclass
from functools import cache, wraps
from numbers import Integral, Real
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np

from linreg.errors import ParameterError, format_suggestion
from linreg.foreign_names import format_equivalent


@dataclass_transform(eq_default=False, kw_only_default=True)
class Parameterized:
    """Makes each annotated class attribute of a subclass a keyword parameter."""

    # Every subclass accepts these, even one that defines its own __init__.
    _common_parameters: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        # A new value for an inherited parameter is its new default, with or without an annotation.
        inherited = getattr(cls, "__dataclass_fields__", {})
        overridden = {name: field.type for name, field in inherited.items() if name in vars(cls)}
        annotations = overridden | inspect.get_annotations(cls)
        has_own_init = "__init__" in vars(cls)
        if not has_own_init:
            if not annotations:
                return
            cls.__annotations__ = annotations
            dataclass(cls, eq=False, repr=False, kw_only=True)
        original_init = cls.__init__
        declared = inspect.signature(original_init).parameters
        undeclared = set(cls._common_parameters) - declared.keys()
        positional_count = sum(item.kind is not item.KEYWORD_ONLY for item in declared.values()) - 1

        @wraps(original_init)
        def validate_and_init(self: Self, *args: Any, **parameters: Any) -> None:
            if len(args) > positional_count and not has_own_init:
                names = ", ".join(list(cls._get_defaults())[positional_count:])
                raise ParameterError(f"{cls.__name__} takes only keyword arguments for {names}.")
            check_parameter_names(cls, parameters)
            common = {name: parameters.pop(name) for name in undeclared & parameters.keys()}
            original_init(self, *args, **parameters)
            vars(self).update(common)

        cls.__init__ = validate_and_init  # type: ignore[method-assign, assignment]

    @classmethod
    @cache
    def _get_defaults(cls) -> dict[str, Any]:
        defaults: dict[str, Any] = {}
        for parameter in inspect.signature(cls).parameters.values():
            if parameter.kind is parameter.VAR_KEYWORD:  # **kwargs go to the base class
                defaults = getattr(cls.__mro__[1], "_get_defaults", dict)() | defaults
            elif parameter.kind is not parameter.VAR_POSITIONAL:
                defaults[parameter.name] = parameter.default
        for name in cls._common_parameters:
            defaults.setdefault(name, getattr(cls, name))
        return defaults

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name. `deep` is accepted for scikit-learn, and ignored.

        Raises:
            ParameterError: If `__init__` did not store one under its own name.
        """
        for name in self._get_defaults():
            if not hasattr(self, name):
                raise ParameterError(
                    f"{type(self).__name__}.__init__ must store each parameter under its own "
                    f"name, so that it can be read and changed. Add self.{name} = {name}."
                )
        return {name: getattr(self, name) for name in self._get_defaults()}

    def set_params(self, **parameters: Any) -> Self:
        """Set `parameters`. Their values are validated, and take effect, at the next `fit`.

        Raises:
            ParameterError: If there is no such parameter.
        """
        check_parameter_names(type(self), parameters)
        vars(self).update(parameters)
        return self

    def __repr__(self) -> str:
        return self._format_call(self._get_stored_parameters())

    def _format_title(self) -> str:
        return self._format_call(vars(self)["_fit_parameters"])

    def _format_call(self, parameters: dict[str, Any]) -> str:
        """Return the constructor call for `parameters`, omitting those with default values."""
        defaults = self._get_defaults()
        changed = [name for name in parameters if repr(parameters[name]) != repr(defaults[name])]
        arguments = ", ".join(f"{name}={parameters[name]!r}" for name in changed)
        return f"{type(self).__name__}({arguments})"

    def _get_stored_parameters(self) -> dict[str, Any]:
        """Return the parameters by name, omitting any that `__init__` did not store."""
        return {name: getattr(self, name) for name in self._get_defaults() if hasattr(self, name)}


def check_parameter_names(cls: type[Parameterized], parameters: dict[str, Any]) -> None:
    """Raise `ParameterError` if a key of `parameters` is not a parameter of `cls`."""
    for name in parameters:
        if name not in (valid_names := cls._get_defaults()):
            hint = format_equivalent(name, "keyword") or format_suggestion(name, valid_names)
            raise ParameterError(
                f"{cls.__name__} has no parameter {name!r}. "
                f"Its parameters are {', '.join(valid_names)}.{hint}"
            )


def require_number(
    name: str, value: Any, *, whole: bool = False, zero: bool = False, words: tuple[Any, ...] = ()
) -> None:
    """Check that the `value` of parameter `name` is a finite positive number.

    Args:
        whole: Whether the number must be an integer.
        zero: Whether 0 is allowed too.
        words: Other allowed values, such as "auto".

    Raises:
        ParameterError: If `value` is not allowed.
    """
    if isinstance(value, str | None) and value in words:
        return
    number_types = (int, Integral) if whole else (float, Real)  # the built-in is a faster check
    is_number = isinstance(value, number_types) and not isinstance(value, bool)
    if not (is_number and (0 < value < math.inf or (zero and value == 0))):
        expected = ["a positive integer" if whole else "a positive number"]
        expected += map(repr, (0, *words) if zero else words)
        raise ParameterError(f"{name} must be {' or '.join(expected)}, not {value!r}.")


def require_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    """Check that the `value` of parameter `name` is in `choices`: strings, or (True, False).

    Raises:
        ParameterError: If `value` is not allowed.
    """
    if not (isinstance(value, str | bool | np.bool_) and value in choices):
        expected = " or ".join(map(repr, choices))
        suggestion = format_suggestion(value, choices) if isinstance(choices[0], str) else ""
        raise ParameterError(f"{name} must be {expected}, not {value!r}.{suggestion}")
