"""Formula parsing: term expansion, precedence, serialization and error positions."""

import json
import random

import numpy as np
import pytest

import linreg
from linreg.formula.parser import Formula
from linreg.inputs.columns import ColumnSpec
from linreg.inputs.frames import make_column_source

DATA = make_column_source({name: [1.0] for name in ["y", "a", "b", "c"]})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a*b", "a + b + a:b"),
        ("a:b + c + b:a + a:a", "c + a + a:b"),
        ("a*b*c - a:b:c", "a + b + c + a:b + a:c + b:c"),
        ("(a + b + c)^2", "a + b + c + a:b + a:c + b:c"),
        ("(a + b):c", "a:c + b:c"),
        ("a + b:c*a", "a + b:c + b:c:a"),
        (". - b", "a + c"),
        (".^2 - c", "a + b + a:b + a:c + b:c"),
        ("a - 1", "0 + a"),
        ("-1 + a", "0 + a"),
        ("0 + a + 1", "a"),
        ("a^2 + I(a^2) + a**2", "a^2"),
        ("a^2:b + log(a)^2 + a^-1", "log(a)^2 + I(a^(-1)) + a^2:b"),
        ("I(a - (b - c)) + I(-a^2) + I((a*b)^2)", "I(a - (b - c)) + I(-a^2) + I((a * b)^2)"),
        ("factor(a) + C(a) + poly(log(b+1), 3)", "C(a) + poly(log(b + 1), 3)"),
        ("`a`\n + b", "a + b"),
        ("I(a == TRUE)", "I(a == 1)"),
        ("a/b/c", "a + a:b + a:b:c"),
        ("(a + b)/c", "a + b + a:b:c"),
        ("a/(b + c)", "a + a:b + a:c"),
        ("a + poly(a, 3, raw=TRUE)", "a + a^2 + a^3"),
        ("poly(a, 2) - a", "a^2"),
        ("a + a^2 + b - poly(a, degree=2)", "b"),
        ("a*b + poly(a, 2)", "a + b + a^2 + a:b"),
        ("a:poly(a, 2)", "a:poly(a, 2)"),
        (". + C(a) - a", "b + c + C(a)"),
        ("I((a>=1)*b) + I((a<-1) == (b != 'x'))", 'I((a >= 1) * b) + I((a < -1) == (b != "x"))'),
        ("sin(2*pi*a) + scale(b, scale=F)^2", "sin(2 * pi * a) + scale(b, scale=FALSE)^2"),
        ("bs(a, degree=1, knots=c(3, 1/2))", "bs(a, knots=c(0.5, 3), degree=1)"),
        ("ns(a, 4):cut(b, c(-Inf, 0, Inf))", "ns(a, df=4):cut(b, breaks=c(-Inf, 0, Inf))"),
    ],
)
def test_parse_term_algebra_expands_and_round_trips(text, expected):
    formula = Formula.parse(f"y ~ {text}", DATA)
    assert str(formula) == f"y ~ {expected}"
    assert Formula.parse(str(formula)) == formula
    assert Formula.from_dict(json.loads(json.dumps(formula.to_dict()))) == formula


@pytest.mark.parametrize(
    "text", ["a - b - c", "a / b / c", "-a^2", "2^-a", "a^b^c", "a + b * c", "1e-1 * a - .5"]
)
def test_parse_arithmetic_matches_python_precedence(text):
    values = {"a": np.array([1.5]), "b": np.array([2.0]), "c": np.array([3.0])}
    ((node,),) = Formula.parse(f"y ~ I({text})").terms
    assert node.evaluate({x: ColumnSpec(x) for x in values}, values) == pytest.approx(
        eval(text.replace("^", "**"), dict(values))
    )


def test_parse_special_column_names_preserves_them():
    formula = Formula.parse("`price ($)` ~ Sepal.Length + größe + `2nd ~ floor` + log + C")
    assert formula.list_columns() == [
        "price ($)",
        "Sepal.Length",
        "größe",
        "2nd ~ floor",
        "log",
        "C",
    ]


@pytest.mark.parametrize(
    ("marked_formula", "message"),
    [
        ("price ~ §aera", "no column 'aera'. Did you mean 'area'"),
        ("price ~ §np.log(area)", "no function 'np.log'. Did you mean 'log'"),
        ("§price + area", "as in 'price ~ area"),
        ("price ~ area +§", "Expected a column name"),
        ("price ~ log(area§", r"Expected '\)'"),
        ("price ~ area §zone", "an operator such as"),
        ("price ~ area §> 2", r"operator > .* inside I\(\)"),
        ("price ~ area §%in% zone", "operator %in% .* a/b"),
        ("price ~ I(area > 1 §& area < 2)", "operator & .* Multiply"),
        ("price ~ I(§!area)", "operator !"),
        ("price ~ (1 §| zone)", r"C\(group\)"),
        ("price ~ data§$area", r"operator \$"),
        ("price ~ splines§::ns(area)", "operator ::"),
        ("price ~ §offset(area)", "'offset'. Subtract it"),
        ("price ~ §as.factor(zone)", r"'as.factor'. Write C\(x\)"),
        ("price ~ §expm1(area)", "'expm1'. The functions are"),
        ("price ~ log(area§, 2)", "takes no base"),
        ("price ~ §poly(area, 2, raw=FALSE)", "no orthogonal form"),
        ("price ~ ns(area, §degree=2)", "argument 'degree'. ns.. takes df="),
        ("price ~ bs(area, df=4, §3)", "Unexpected argument"),
        ("price ~ bs(area, knots=§c(1, area))", "Expected numbers"),
        ("price ~ bs(area, knots=§quantile(area))", "df= puts knots"),
        ("price ~ bs(area, intercept=§1)", "TRUE or FALSE"),
        ("price ~ . - §C(zone)", r"no term C\(zone\) to remove, but there is zone"),
        ("price ~ ns(area, 3) - §area", "no term area to remove"),
        ("price ~ §2 * area", r"inside I\(\)"),
        ("price ~ (area - §1)^2", r"inside I\(\)"),
        ("price ~ §1st", "backticks"),
        ("price ~ poly(area, §2.5)", "positive integer"),
        ("price ~ poly(area, §99999)", "limit"),
        ("price ~ log(§C(zone))", "term of its own"),
        ("price ~ C(zone, §'coast')", "baseline"),
        ("price ~ §__import__('os').getcwd()", "no function"),
    ],
)
def test_parse_invalid_formula_marks_error_position(marked_formula, message):
    with pytest.raises(linreg.InputError, match=message) as error:
        linreg.fit(marked_formula.replace("§", ""), {"price": [1], "area": [1], "zone": ["a"]})
    assert str(error.value).splitlines()[-1].index("^") == 4 + marked_formula.index("§")


@pytest.mark.parametrize(
    "terms",
    [
        "*".join(f"x{i}" for i in range(60)),
        f"({'+'.join(f'x{i}' for i in range(60))})^9",
        "(" * 5000 + "x" + ")" * 5000,
        f"I({'+'.join(['x'] * 5000)})",
    ],
    ids=["crossed", "power", "brackets", "long sum"],
)
def test_parse_oversized_formula_raises_input_error(terms):
    with pytest.raises(linreg.InputError, match=r"limit|too many"):
        Formula.parse(f"y ~ {terms}")


def test_parse_random_text_raises_only_input_error():
    rng = random.Random(0)
    tokens = [*"aabbc+-*:/^().,01`'=~ ", "log(", "I(", "C(", "poly(", "2", "baseline", "1e30"]
    tokens += ["ns(", "scale(", "c(", "df=", ">", "==", "pi"]
    parsed_count = 0
    for _ in range(20_000):
        try:
            formula = Formula.parse(
                "y ~ " + "".join(rng.choices(tokens, k=rng.randint(1, 7))), DATA
            )
        except linreg.InputError:
            continue
        parsed_count += 1
        assert Formula.parse(str(formula)) == formula
    assert parsed_count > 500


@pytest.mark.parametrize("tree", [["eval", ["column", "a"]], ["log"], ["column", 1], "a"])
def test_from_dict_invalid_expression_raises_value_error(tree):
    with pytest.raises(ValueError, match="not a valid formula expression"):
        Formula.from_dict(Formula.parse("y ~ a").to_dict() | {"terms": [[tree]]})


@pytest.mark.parametrize("terms", ["`a\x1b` + x2", "log(`a\x1b`)", "\x1b", "ns(`a\x1b`, knots=9)"])
def test_fit_escape_character_in_error_is_escaped(terms):
    with pytest.raises(linreg.InputError, match=r"\\x1b") as error:
        linreg.fit(f"y ~ {terms}", {"y": [1, 2], "a\x1b": [0, 1]})
    assert "\x1b" not in str(error.value)
