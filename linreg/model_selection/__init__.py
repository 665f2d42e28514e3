"""Splits, cross-validation, selection of penalties and features, and resampling."""

from typing import TYPE_CHECKING

from linreg.foreign_names import raise_missing_module_attribute

if not TYPE_CHECKING:

    def __getattr__(name):
        raise_missing_module_attribute(__name__, name)
