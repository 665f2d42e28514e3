"""Responses of tooling.browser.page: hints for incorrect answers, and outputs of edited code."""

import json

import pytest

pytestmark = pytest.mark.site

CHECK = """
for x in [np.array([1.0, 2, 6]), np.array([4.0, 8])]:
    expected = (x.mean(), x - x.mean())
    expect(centre(x), expected, "General.", mistakes=[((x.sum(), x - x.sum()), "That is the sum.")])
"""


@pytest.fixture
def run_blocks(tooling):
    from tooling.browser.page import handle_request

    def get_last_output(*blocks, **options):
        above = [{"code": code, "mayFail": False} for code in blocks[:-1]]
        outputs = json.loads(
            handle_request(json.dumps({"above": above, "code": blocks[-1], **options}))
        )
        return "".join(text for _, text, *_ in outputs).strip()

    yield get_last_output
    get_last_output("")  # unregisters any solver that the test registered


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return x.mean(), x - x.mean()", "Correct."),
        ("return [x.mean(), list(x - x.mean())]", "Correct."),
        ("mean = x.mean(); x -= mean; return mean, x", "Correct."),
        ("x.mean(), x - x.mean()", "returns nothing"),
        ("return ...", "Replace the dots"),
        ("return x.mean(), ...", "Line 1 still has `...`"),
        ("mean = ...; return mean, x - mean", "Line 1 still has `...`"),
        ("return x[..., 0], x", "General."),
        ("return x.mean(), x", "Value 1 of the result is right, but value 2 is not."),
        ("return x.mean(), (x / 7 - x.mean() / 7).round(3) * 7", "Remove the rounding"),
        ("return round(x.mean() / 7, 3) * 7, x - x.mean()", "Remove the rounding"),
        ("return round(x.sum(), 3), x - x.sum()", "That is the sum."),
        ("return x.mean()", "should be 2 values, but it is a single number"),
        ("return '3', x", "should be a single number, but it is text"),
        ("return 3, x[:, None]", "shape (3,), but it is an array of shape (3, 1)"),
        ("return 3, [1, [2, 3], 4]", "but it is a list of 3 items"),
        ("return 3, (v for v in x)", "but it is of type generator"),
        ("return 3, [-2, -1, 3]", "Not yet."),
        ("return float('nan'), x", "General."),
        ("return x.sum(), x - x.sum()", "That is the sum."),
        ("return data.mean(), data - data.mean()", "relies on the lesson's `data`"),
        ("return x.man()", "Line 1: def centre(x): return x.man()\nAttributeError"),
    ],
)
def test_check_each_answer_kind_returns_matching_hint(run_blocks, body, expected):
    page_code = "import numpy\ndata = numpy.array([1.0, 2, 6])\nx = np = expect = None"
    assert expected in run_blocks(page_code, f"def centre(x): {body}", check=CHECK)


def test_check_missing_function_or_changed_signature_fails(run_blocks):
    correct_answer = "def centre(x): return x.mean(), x - x.mean()"
    assert "must define `centre`" in run_blocks(correct_answer, "", check=CHECK)
    assert "Keep the parameters" in run_blocks("def centre(): return 1", check=CHECK)


def test_check_exception_after_definition_still_grades_answer(run_blocks):
    correct_answer = "def centre(x): return x.mean(), x - x.mean()"
    assert run_blocks(f"{correct_answer}\ncentre(None)", check=CHECK).endswith("Correct.")
    assert "returns nothing" in run_blocks("def centre(x): pass\ncentre(0)[0]", check=CHECK)
    assert run_blocks(correct_answer, f"1 / 0\n{correct_answer}", check=CHECK).endswith(
        "division by zero"
    )


def test_run_repeated_block_starts_from_same_namespace(run_blocks):
    blocks = ["a = []", "def size(): return len(a)", "a.append(0); size()"]
    assert run_blocks(*blocks) == run_blocks(*blocks) == "1"


def test_run_failing_preceding_block_warns_and_keeps_namespace(run_blocks):
    assert run_blocks("version = 1", "version") == "1"
    reply = run_blocks("version = 2\n1 / 0", "version")
    assert "A block above this one fails" in reply
    assert reply.endswith("2")


def test_run_removed_register_call_unregisters_solver(run_blocks):
    definition = "import linreg\nclass Mine(linreg.Solver): pass\n"
    is_listed = "'mine' in linreg.available_solvers()"
    assert run_blocks(definition + "linreg.register('mine', Mine)", is_listed) == "True"
    assert run_blocks(definition, is_listed) == "False"
