"""The Python functions behind the file commands. `linreg.io` reads and writes the files.

selection     the target, formula and column options -> a design matrix
fitting       `fit_file` and `compare_file`
scoring       penalty selection and cross-validation for `fit_file`
report        its result, as a table and as JSON
predicting    `predict_file`
"""

from linreg.io.file_columns import open_file
from linreg.tables.fitting import compare_file, fit_file
from linreg.tables.predicting import FilePredictions, predict_file
from linreg.tables.report import FileFit

__all__ = ["FileFit", "FilePredictions", "compare_file", "fit_file", "open_file", "predict_file"]
