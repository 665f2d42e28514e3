import os
from pathlib import Path

import pytest

import linreg

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """The directory of reference data, which is kept beside the checkout."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the reference data (../shared/data) is not beside this checkout")
    return SHARED_DATA


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("LINREG_FORBID_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, which this run forbids: {report.longrepr}"
    return report


@pytest.fixture
def write_file(tmp_path):
    """Write text or bytes to a file, exactly as given."""

    def write_content(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write_content


@pytest.fixture
def fit(write_file):
    """Fit a file's content, with y as the target unless another is named."""
    return lambda content, target="y", **options: linreg.fit_file(
        write_file(content), target, **options
    )
