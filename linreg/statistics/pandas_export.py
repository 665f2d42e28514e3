"""The optional import of pandas, for `to_frame`."""

from typing import Any

from linreg.errors import LinregError


def import_pandas() -> Any:
    try:
        import pandas
    except ImportError as error:
        raise LinregError("to_frame() requires pandas. Install it: pip install pandas") from error
    return pandas
