"""The error for a feature of matplotlib that has no substitute."""

from typing import NoReturn


def raise_unsupported(feature: str) -> NoReturn:
    raise NotImplementedError(
        f"matplotlib in this page does not support {feature}. "
        "To use that, download the lesson as a notebook."
    )
