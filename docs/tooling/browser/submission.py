"""The "Check my code" page: the report and figure of `linreg check` for pasted code."""

import json
import re

from linreg.checks import check_source

from . import host
from .page import set_output_width
from .runner import Output, run_code

CELL_MARKER = "# %%"  # submission-block.js puts this line before each cell of a notebook
FIGURE_CODE = "from linreg.plot.check_report import draw_check_report\ndraw_check_report(report)"


def handle_request(request: str) -> str:
    """Check the code in the JSON `request`, and return the outputs as JSON."""
    submission = json.loads(request)
    source, filename = submission["code"], "code.py"
    if source.startswith(CELL_MARKER):
        source, filename = convert_to_notebook(source), "notebook.ipynb"
    report = check_source(source, filename=filename, entry=submission.get("entry") or None)
    outputs: list[Output] = [("html", report._repr_html_())]
    if report.curves is not None:
        host.report_progress(json.dumps(outputs))  # matplotlib may still have to be downloaded
        set_output_width(submission.get("outputWidth"))
        outputs += run_code(FIGURE_CODE, {"report": report})
    return json.dumps(outputs)


def convert_to_notebook(script: str) -> str:
    """Return the JSON of a notebook with one code cell for each CELL_MARKER line of `script`."""
    sources = re.split(rf"(?m)^{CELL_MARKER}.*\n?", script)[1:]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    return json.dumps({"nbformat": 4, "cells": cells})
