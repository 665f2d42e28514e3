"""Missing-value codes and value ranges, which frames and files share."""

import numpy as np
import pytest

from linreg.inputs.columns import CategoricalArray, ColumnSpec, ValueRange
from linreg.inputs.missing_values import mask_missing_codes


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (np.array([-99.9, 1], np.float32), {"missing": ["-99,9"]}, [True, False]),
        (np.array([-99, -999]), {"missing": ["-99.9", "-999"]}, [False, True]),
        (np.array([99.0, 99_000]), {"missing": ["99.000"], "decimal": ","}, [False, True]),
        (np.array(["1900-01-02", "1900-02-01"], "M8[D]"), {"missing": ["1900-02-01"]}, [0, 1]),
    ],
)
def test_mask_missing_codes_numbers_and_dates_masks_only_codes(values, options, expected):
    masked = mask_missing_codes(ColumnSpec("x", parse_options=options), values)
    assert np.isnan(masked).tolist() == expected


def test_mask_missing_codes_labels_ignores_case_and_whitespace():
    values = CategoricalArray(np.array([0, 1, -1]), [" Refused", "yes"])
    masked = mask_missing_codes(ColumnSpec("x", parse_options={"missing": ["refused"]}), values)
    assert masked.codes.tolist() == [-1, 1, -1]


def test_value_range_nan_and_empty_batches_are_ignored():
    batches = [[np.nan], [], [3, np.nan, 5], [-1]]
    ranges = [ValueRange.from_values(np.array(batch)) for batch in batches]
    assert sum(ranges[1:], ranges[0]) == ValueRange(-1, 5)
