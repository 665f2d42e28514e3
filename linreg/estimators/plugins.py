"""Solver names: the entry points of installed packages, and those registered at run time."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

registered_solvers: dict[str, Any] = {}


@cache
def get_entry_points() -> dict[str, list[EntryPoint]]:
    """Return the entry points for each solver name, without importing their modules."""
    entries_by_name: dict[str, list[EntryPoint]] = {}
    for entry in entry_points(group="linreg.solvers"):
        entries_by_name.setdefault(entry.name, []).append(entry)
    return entries_by_name


def get_registered_name(solver: type) -> str:
    """Return the name that the class `solver` is registered under, or else its class name."""
    path = f"{solver.__module__}:{solver.__qualname__}"
    names = [name for name, cls in registered_solvers.items() if cls is solver]
    names += [name for name, entries in get_entry_points().items() if entries[0].value == path]
    return names[0] if names else solver.__name__
