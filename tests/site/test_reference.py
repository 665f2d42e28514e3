"""The reference: every public name, with its parameters, their defaults and its errors."""

import dataclasses
import html
import inspect
import os
import pkgutil
import re

import pytest

import linreg

pytestmark = [
    pytest.mark.site,
    pytest.mark.skipif(os.getenv("LINREG_PAGE", "") not in "reference/", reason="needs reference/"),
]

# These raise their errors in callees, so a search of their own source does not find them.
ENTRY_POINTS = """Solver.fit Solver.partial_fit Model.predict Model.inference Model.diagnostics
    get_solver register load fit anova compare check_solver cross_validate choose_penalty
    fit_file predict_file compare_file train_test_split Summary.of"""


def extract_entry_text(section):
    """Return the text of the HTML `section`, with its «signature» and without its source."""
    section = re.sub(
        r"(?s)<details class=\"(mkdocstrings-source|quote)\">.*?</details>", "", section
    )
    section = re.sub(r'(?s)<div class="doc-signature.*?</div>', r"«\g<0>»", section)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", section)).split())


@pytest.fixture(scope="module")
def entries(built_site):
    """Each function and class in the reference, with the text that a reader sees for it."""
    text_by_member = {}
    for page in built_site.glob("reference/*/index.html"):
        _, *parts = re.split(r'<h\d id="(linreg[\w.]+)"[^>]*>', page.read_text("utf-8"))
        for path, section in zip(parts[::2], parts[1::2], strict=True):
            try:
                member = pkgutil.resolve_name(path)
            except AttributeError:  # an attribute that only instances have
                continue
            # partial_fit is a descriptor, because only some solvers have it.
            if callable(member) or member is linreg.Solver.partial_fit:
                text_by_member[member] = extract_entry_text(section)
    return text_by_member


def test_reference_lists_public_names_solvers_and_commands(entries, built_site):
    from linreg.cli import main

    public = [getattr(linreg, name) for name in dir(linreg) if not name.startswith("_")]
    public += [type(linreg.get_solver(name)) for name in linreg.available_solvers()]
    # Modules, imports and the two array aliases have no entry of their own.
    linreg_members = [
        member for member in public if getattr(member, "__module__", "").startswith("linreg")
    ]
    assert [member.__name__ for member in linreg_members if member not in entries] == []
    commands = (built_site / "reference/commands/index.html").read_text("utf-8")
    assert [name for name in main.commands if f'id="linreg-{name}"' not in commands] == []


def test_reference_describes_every_parameter(entries):
    undocumented = {}
    for member, text in entries.items():
        if isinstance(member, property):
            continue
        if inspect.isclass(member):
            is_result = dataclasses.is_dataclass(member) or issubclass(
                member, BaseException | tuple
            )
            if is_result and not issubclass(member, linreg.Solver):
                continue
            text = " ".join(entries.get(parent, "") for parent in member.__mro__)
        elif member.__module__.startswith("linreg.checks") and member is not linreg.check_solver:
            continue  # listed to say what is checked, and not for calling
        names = inspect.signature(member).parameters.keys() - {"self"}
        if missing := names - set(re.findall(r"\w+", re.sub("«.*?»", "", text))):
            undocumented[f"{member.__module__}.{member.__qualname__}"] = sorted(missing)
    assert not undocumented, "\n".join(
        f"{name}: {missing}" for name, missing in undocumented.items()
    )


def test_reference_shows_defaults_as_values(entries):
    for name in linreg.available_solvers():
        solver = linreg.get_solver(name)
        text = entries[type(solver)].replace('"', "'")
        for parameter, default in solver.get_params().items():
            displayed_default = re.search(rf"\b{parameter}(?::[^=]*)? ?= ?([^,)]*)", text)[
                1
            ].strip()
            assert displayed_default.replace("e-0", "e-") == repr(default).replace("e-0", "e-"), (
                parameter
            )
    signatures = " ".join(re.findall("«.*?»", " ".join(entries.values())))
    assert re.findall(r"= ?[A-Z_]{3,}\b", signatures) == []


def test_reference_lists_raised_errors(entries):
    undocumented = {}
    for function, text in entries.items():
        if inspect.isroutine(function):
            raised = set(re.findall(r"raise (\w+)\(", inspect.getsource(function)))
            listed = text.partition("Raises:")[2]
            if missing := [name for name in raised if hasattr(linreg, name) and name not in listed]:
                undocumented[f"{function.__module__}.{function.__qualname__}"] = missing
    for name in ENTRY_POINTS.split():
        if "Raises:" not in entries.get(pkgutil.resolve_name(f"linreg:{name}"), ""):
            undocumented[name] = "no Raises section"
    assert not undocumented, "\n".join(
        f"{name}: {missing}" for name, missing in undocumented.items()
    )
