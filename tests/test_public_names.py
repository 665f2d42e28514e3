"""The names that the user docs show. Removing one needs an upgrade step in the changelog."""

import dataclasses
import inspect
import pkgutil

import pytest

import linreg

MODULE_MEMBERS = {
    "linreg": """
        fit get_solver available_solvers register load Solver IterativeSolver Model Metrics
        Inference Diagnostics anova History Curvature check_solver as_points require_number
        require_choice Matrix Vector compare cross_validate choose_penalty fit_file predict_file
        compare_file train_test_split Standardizer Summary Batches datasets plot study metrics
        tables display checks comparison LinregError InputError InputTypeError NoRowsError
        ParameterError NotFittedError NeedsRowsError RegistryError SolverError IllConditionedError
        DivergenceError NotConvergedError SolverCheckError ModelFileError DataUnavailableError
        LinregWarning DependentColumnWarning ConvergenceWarning PrecisionWarning
        UndefinedMetricWarning LinearRegression Ridge Lasso ElasticNet select_features
        bootstrap_coefficients compute_learning_curve
    """,
    "linreg.checks": """
        CHECKS check_shape check_input_unchanged check_no_state check_intercept check_sign
        check_mean check_factor_two check_no_penalty check_every_row check_not_stopped_early
        check_best_fit check_ridge check_lasso
    """,
    "linreg.datasets": "lecture diabetes penguins synthetic california_housing housing_summaries",
    "linreg.display": "Table",
    "linreg.housing": "housing_bins HousingBins Bins",
    "linreg.metrics": "mse rmse mae r2",
    "linreg.plot": """
        COLOURS comparison_figure cost_curves descent_paths diagnostics fitted_line panels
        penalty_error penalty_path predicted_against_actual report residuals save
    """,
    "linreg.study": "run",
    "linreg.tables": "open_file",
    "linreg_solvers.list_least_squares": "ListLeastSquares fit_line",
}
CLASS_MEMBERS = {
    "linreg:Model": """
        coef_ intercept_ n_features_in_ summary_ encoding_ source_ dependent_ curvature_
        condition_number_ safe_rate_ best_rate_ name get_params predict predict_interval metrics
        score inference test_hypothesis diagnostics summary save table
    """,
    "linreg.estimators.loading:SavedModel": "partial_fit",
    "linreg:Solver": """
        fit_intercept standardize ridge lasso every_digit needs_rows polish handles_lasso solve fit
        fit_summary partial_fit check_parameters set_params
    """,
    "linreg:IterativeSolver": "max_iter tol history_ n_iter_ converged_ steps",
    "linreg:Summary": """
        count weight origin offset R spread precision names log_weight of mean equivalent_rows
        select to_dict from_dict
    """,
    "linreg:Metrics": "mse rmse mae r2 scale of table",
    "linreg:Inference": """
        names coefficients standard_errors t_values p_values confidence_intervals level count
        degrees_of_freedom residual_sd r2 adjusted_r2 f_statistic f_p_value aic bic errors
        has_intercept is_centred covariance notes to_frame table
    """,
    "linreg:Diagnostics": """
        labels unit fitted residuals leverage studentized cooks_distance names vif
        breusch_pagan white most_influential table to_frame
    """,
    "linreg:History": "step cost theta coefficients cost_at table",
    "linreg:Curvature": "smallest largest of condition_number safe_rate best_rate table",
    "linreg:Standardizer": "mean scale names of transform",
    "linreg:Batches": "make_iterator names precision",
    "linreg.statistics.anova:Anova": "f p_value degrees_of_freedom sums_of_squares table",
    "linreg.statistics.inference:Coefficient": "coefficient standard_error t p low high",
    "linreg.comparison:Comparison": "results best train test notes histories table",
    "linreg.comparison:Result": """
        model test distance steps seconds timed_out on_summary history warnings error
    """,
    "linreg.model_selection.cross_validation:CrossValidation": """
        mse standard_error rmse r2 fold_mse target notes
    """,
    "linreg.model_selection.penalties:PenaltyChoice": """
        kind penalty one_se_penalty model penalties mse standard_errors coefficients intercepts
        names scale target notes table
    """,
    "linreg.tables:FileFit": """
        model inference metrics cross_validation test_metrics recipe rows_used rows_tested
        rows_left_out columns_left_out notes table to_dict
    """,
    "linreg.tables:FilePredictions": "predictions intervals notes",
    "linreg.study:Study": """
        simple multiple reference scores bins test_rows why_no_rows prediction_gap table figure
    """,
    "linreg.datasets:Dataset": "X y names target",
}
PARAMETERS = {
    "anova": "smaller larger assume_nested",
    "choose_penalty": "X y kind folds penalties solver sample_weight random_state",
    "compare": "X y solvers sample_weight names test_size random_state time_limit on_progress",
    "compare_file": "path target formula solvers test_size random_state progress on_note",
    "cross_validate": "X y solver folds sample_weight random_state",
    "fit": "formula data solver weights",
    "fit_file": "path target formula solver test_size folds random_state errors level save plot",
    "predict_file": "model path output interval level progress",
    "select_features": "X y method criterion folds sample_weight random_state",
    "bootstrap_coefficients": "X y resample_count level sample_weight random_state",
    "compute_learning_curve": "X y folds train_sizes solver sample_weight random_state",
    "Ridge": "alpha fit_intercept solver",
    "Lasso": "alpha fit_intercept solver",
    "ElasticNet": "alpha fit_intercept solver l1_ratio",
    "require_number": "name value whole zero words",
    "train_test_split": "X y test_size random_state",
}


@pytest.mark.parametrize(("path", "names"), (MODULE_MEMBERS | CLASS_MEMBERS).items())
def test_public_api_documented_members_exist(path, names):
    owner = pkgutil.resolve_name(path)
    fields = dataclasses.fields(owner) if dataclasses.is_dataclass(owner) else ()
    missing = set(names.split()) - {field.name for field in fields}
    assert not [name for name in missing if not hasattr(owner, name)]


@pytest.mark.parametrize(("function_name", "names"), PARAMETERS.items())
def test_public_api_documented_parameters_keep_names_and_order(function_name, names):
    expected = names.split()
    actual = inspect.signature(getattr(linreg, function_name)).parameters
    assert [name for name in actual if name in expected] == expected
