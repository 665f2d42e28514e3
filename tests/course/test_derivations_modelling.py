"""The identities that lessons 12 to 15 derive, and the values that their prose quotes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx  # noqa: PT013
from scipy import optimize, stats

import linreg
from linreg_solvers.coordinate_descent import soft_threshold


def add_intercept(features):
    return np.column_stack([np.ones(len(features)), features])


def fit(features, y, solver="qr", **params):
    return linreg.get_solver(solver, **params).fit(features, y)


def compute_residuals(features, y):
    return y - fit(features, y).predict(features)


def compute_hat_matrix(features):
    X = add_intercept(features)
    return X @ np.linalg.inv(X.T @ X) @ X.T


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def table(rng):
    """Twenty rows of three correlated features, and a noisy target."""
    features = rng.normal(size=(20, 3)) @ rng.normal(size=(3, 3)) + 2
    return features, features @ [2, -1, 0] + rng.normal(size=20)


@pytest.fixture
def standardized(table):
    """Lesson 15's X, y, G and c."""
    features, y = table
    X, y = (features - features.mean(axis=0)) / features.std(axis=0), y - y.mean()
    return X, y, X.T @ X / len(y), X.T @ y / len(y)


@pytest.fixture(scope="module")
def penguins():
    raw = linreg.datasets.penguins()
    is_complete = np.array([sex is not None for sex in raw["sex"]])
    names = {"mass": "body_mass_g", "x": "flipper_length_mm", "species": "species", "sex": "sex"}
    return {short: raw[name][is_complete] for short, name in names.items()}


@pytest.fixture(scope="module")
def patients():
    diabetes = linreg.datasets.diabetes()
    return dict(zip(diabetes.names, diabetes.X.T, strict=True), y=diabetes.y)


class TestCurvesAndCategories:
    def test_parabola_centred_gives_value_and_slope_at_centre(self, penguins):
        curve = linreg.fit("mass ~ x + x^2", penguins)
        centred = linreg.fit("mass ~ I(x - 200) + I((x - 200)^2)", penguins)
        linear, quadratic = curve.coef_
        assert centred.intercept_ == approx(curve.intercept_ + 200 * linear + 200**2 * quadratic)
        assert centred.coef_ == approx([linear + 400 * quadratic, quadratic])

    def test_parabola_on_penguins_matches_quoted_values(self, penguins):
        curve = linreg.fit("mass ~ x + x^2", penguins)
        linear, quadratic = curve.coef_
        assert [round(linear + 2 * quadratic * x) for x in (0, 180, 220)] == [-172, 25, 68]
        assert round(-linear / (2 * quadratic)) == 157
        assert curve.predict({"x": [100]})[0] == approx(4900, abs=50)
        assert (penguins["x"].min(), penguins["x"].max()) == (172, 231)

    def test_log_transform_on_either_side_gives_derived_effect(self, penguins):
        def compute_slope_and_predictions(formula, x):
            model = linreg.fit(formula, penguins)
            return model.coef_[0], *model.predict({"x": x})

        slope, before, after = compute_slope_and_predictions("mass ~ log(x)", [110, 220])
        assert after - before == approx(slope * np.log(2))
        slope, before, after = compute_slope_and_predictions("log(mass) ~ x", [200, 201])
        assert after / before == approx(np.exp(slope))
        slope, before, after = compute_slope_and_predictions("log(mass) ~ log(x)", [110, 220])
        assert after / before == approx(2**slope)

    def test_dummy_coefficient_one_factor_equals_difference_of_means(self, penguins):
        mass, species = penguins["mass"], penguins["species"]
        means = np.array([mass[species == level].mean() for level in np.unique(species)])
        model = linreg.fit("mass ~ species", penguins)
        assert model.intercept_ == approx(means[0])
        assert model.coef_ == approx(means[1:] - means[0])
        assert linreg.fit("mass ~ 0 + species", penguins).coef_ == approx(means)
        releveled = linreg.fit("mass ~ C(species, baseline='Gentoo')", penguins)
        assert releveled.predict(penguins) == approx(model.predict(penguins))

    def test_interaction_with_factor_equals_separate_fits(self, penguins):
        mass, x, species = penguins["mass"], penguins["x"], penguins["species"]
        crossed = linreg.fit("mass ~ x * species", penguins)
        for level in np.unique(species):
            is_level = species == level
            assert crossed.predict(penguins)[is_level] == approx(
                fit(x[is_level], mass[is_level]).predict(x[is_level])
            )
        assert round(crossed.inference()["species=Gentoo"].coefficient) == -4166

    def test_interaction_of_two_factors_matches_quoted_values(self, penguins):
        table = linreg.fit("mass ~ species * sex", penguins).inference()
        names = ["intercept", "species=Gentoo", "sex=male", "species=Gentoo:sex=male"]
        assert [round(table[name].coefficient) for name in names] == [3369, 1311, 675, 130]

    def test_rss_with_irrelevant_columns_falls_by_noise_variance_each(self, table, rng):
        features, _ = table
        y = 3 * features[:, :1] + rng.normal(0, 2, (20, 20_000))
        small, large = (
            ((y - compute_hat_matrix(x) @ y) ** 2).sum(axis=0) for x in (features[:, :1], features)
        )
        assert np.mean(small - large) / 2 == approx(2**2, rel=0.03)
        test = linreg.anova(fit(features[:, :1], y[:, 0]), fit(features, y[:, 0]))
        assert test.f == approx((small[0] - large[0]) / 2 / (large[0] / (20 - 4)))


class TestCheckingAFit:
    def test_hat_matrix_unit_target_change_gives_prediction_change(self, table):
        features, y = table
        H, model = compute_hat_matrix(features), fit(features, y)
        for i, perturbation in enumerate(np.eye(20)):
            prediction_change = fit(features, y + perturbation).predict(features) - model.predict(
                features
            )
            assert_allclose(prediction_change, H[:, i], atol=1e-9)
        h = model.diagnostics(features, y).leverage
        assert h == approx(np.diag(H))
        assert h == approx((H**2).sum(axis=0))
        assert h.sum() == approx(4)

    def test_leverage_one_feature_matches_closed_form(self, rng):
        x = rng.normal(size=9)
        squares = (x - x.mean()) ** 2
        assert np.diag(compute_hat_matrix(x)) == approx(1 / 9 + squares / squares.sum())

    def test_residual_variance_unit_noise_equals_one_minus_leverage(self, table, rng):
        H, noise = compute_hat_matrix(table[0]), rng.normal(size=(20, 40_000))
        assert (noise - H @ noise).var(axis=1) == approx(1 - np.diag(H), rel=0.04)

    def test_deletion_diagnostics_from_one_fit_match_refits(self, table):
        features, y = table
        H, r = compute_hat_matrix(features), compute_residuals(features, y)
        diagnostics = fit(features, y).diagnostics(features, y)
        for i, h in enumerate(np.diag(H)):
            others = np.delete(features, i, axis=0), np.delete(y, i)
            loo_predictions, z = fit(*others).predict(features), r[i] / (1 - h)
            squares = np.sum(compute_residuals(*others) ** 2)
            assert y[i] - loo_predictions[i] == approx(z)
            assert_allclose(H @ y - loo_predictions, z * H[i], atol=1e-9)
            assert squares == approx(r @ r - r[i] ** 2 / (1 - h))
            assert diagnostics.studentized[i] == approx(r[i] / np.sqrt(squares / 15 * (1 - h)))
            assert diagnostics.cooks_distance[i] == approx(z**2 * h / (4 * r @ r / 16))

    def test_slope_on_residualized_column_matches_full_fit(self, table):
        features, y = table
        model, variances = fit(features, y), np.linalg.pinv(add_intercept(features)) ** 2
        for j, column in enumerate(features.T):
            others = np.delete(features, j, axis=1)
            u, vif = (
                compute_residuals(others, column),
                1 / (1 - fit(others, column).score(others, column)),
            )
            assert model.coef_[j] == approx(u @ y / (u @ u))
            assert variances[j + 1].sum() == approx(vif / (20 * column.var()))
            assert model.diagnostics(features, y).vif[j] == approx(vif)

    def test_log_likelihood_normal_noise_is_linear_in_cost(self, table, rng):
        r, sigma = table[1] - table[0] @ rng.normal(size=3), rng.uniform(1, 3)
        expected = -20 * np.log(sigma * np.sqrt(2 * np.pi)) - 20 / (2 * sigma**2) * np.mean(r**2)
        assert stats.norm.logpdf(r, scale=sigma).sum() == approx(expected)

    def test_maximum_likelihood_heteroskedastic_noise_equals_weighted_fit(self, table, rng):
        (features, y), sigma = table, rng.uniform(0.5, 3, 20)
        X = add_intercept(features)
        mle = optimize.minimize(lambda t: -stats.norm.logpdf(y, X @ t, sigma).sum(), [0] * 4)
        model = linreg.get_solver().fit(features, y, sample_weight=1 / sigma**2)
        assert model.coef_ == approx(mle.x[1:], abs=1e-3)

    def test_least_absolute_deviations_line_passes_through_two_points(self, rng):
        x, y = rng.normal(size=(2, 11))
        X, pairs = add_intercept(x), np.transpose(np.triu_indices(11, 1))
        min_pair_cost = min(abs(y - X @ np.linalg.solve(X[pair], y[pair])).sum() for pair in pairs)
        linear_program = optimize.linprog(
            [0, 0] + [1] * 22,
            A_eq=np.hstack([X, np.eye(11), -np.eye(11)]),
            b_eq=y,
            bounds=[(None, None)] * 2 + [(0, None)] * 22,
        )
        assert min_pair_cost == approx(linear_program.fun)

    def test_slope_with_omitted_variable_has_derived_bias(self, table):
        features, y = table
        x, g = features[:, :2].T
        on_x, on_g = fit(features[:, :2], y).coef_
        assert fit(x, y).coef_[0] == approx(on_x + on_g * fit(x, g).coef_[0])

    def test_diagnostics_on_diabetes_match_quoted_values(self, patients):
        full = linreg.fit("y ~ .", patients)
        diagnostics, reduced = full.diagnostics(patients), linreg.fit("y ~ . - s2 - s3", patients)
        errors = [model.inference()["s1"].standard_error for model in (full, reduced)]
        assert round(diagnostics.cooks_distance.max(), 2) == 0.02
        assert (round(diagnostics.vif[4]), round(1 - 1 / diagnostics.vif[4], 2)) == (59, 0.98)
        assert round(errors[0] / errors[1]) == 6


class TestOverfitting:
    def test_expected_error_any_degree_matches_bias_variance_decomposition(self, rng):
        x, new, sigma = np.linspace(-1, 1, 15), rng.uniform(-1, 1), 0.3
        f, f_new = np.sin(np.pi * x), np.sin(np.pi * new)
        samples = f[:, None] + rng.normal(0, sigma, (15, 100_000))
        for degree in 1, 3, 9:
            a = np.vander([new], degree + 1)[0] @ np.linalg.pinv(np.vander(x, degree + 1))
            predicted = np.polyval(np.polyfit(x, samples, degree), new)
            errors = predicted - f_new - rng.normal(0, sigma, 100_000)
            expected = (a @ f - f_new) ** 2 + sigma**2 * (a @ a) + sigma**2
            assert np.mean(errors**2) == approx(expected, rel=0.02)

    def test_cross_validate_given_folds_matches_explicit_loop(self, table, rng):
        (features, y), fold = table, rng.permutation(20) % 4
        scores = [
            fit(features[~is_test], y[~is_test]).metrics(features[is_test], y[is_test]).mse
            for is_test in (fold == k for k in range(4))
        ]
        cv = linreg.cross_validate(features, y, folds=fold)
        assert (cv.mse, cv.standard_error) == approx((np.mean(scores), stats.sem(scores)))

    def test_cross_validate_one_row_per_fold_matches_press(self, table):
        features, y = table
        expected = np.mean(
            (compute_residuals(features, y) / (1 - np.diag(compute_hat_matrix(features)))) ** 2
        )
        assert linreg.cross_validate(features, y, folds=np.arange(20)).mse == approx(expected)

    def test_leverage_with_duplicated_rows_is_halved(self, table):
        features, _ = table
        assert np.diag(compute_hat_matrix(np.tile(features, (2, 1))))[:20] == approx(
            np.diag(compute_hat_matrix(features)) / 2
        )

    def test_cross_validate_five_formulas_rank_as_quoted(self, patients):
        formulas = ["y ~ bmi", "y ~ bmi + bp + s5", "y ~ .", "y ~ .^2", "y ~ .^3"]
        one_feature, three_features, all_features, pairs, triples = (
            linreg.cross_validate(formula, patients, folds=10) for formula in formulas
        )
        one_se_limit = all_features.mse + all_features.standard_error
        assert (
            all_features.mse < three_features.mse < one_se_limit < min(one_feature.mse, pairs.mse)
        )
        assert triples.mse > 1.5 * patients["y"].var()
        assert linreg.fit("y ~ .^3", patients).diagnostics(patients).leverage.max() > 0.95


class TestRidgeAndLasso:
    @pytest.mark.parametrize("ridge", [0.01, 2])
    def test_ridge_three_derivations_give_same_slopes(self, standardized, ridge):
        X, y, G, c = standardized
        theta = fit(X, y, ridge=ridge).coef_
        X_augmented = np.vstack([X, np.sqrt(20 * ridge) * np.eye(3)])
        values, vectors = np.linalg.eigh(G)
        assert (G + ridge * np.eye(3)) @ theta == approx(c)
        assert np.linalg.lstsq(X_augmented, np.append(y, np.zeros(3)))[0] == approx(theta)
        assert theta @ vectors == approx(values / (values + ridge) * (fit(X, y).coef_ @ vectors))

    def test_batch_gd_step_with_ridge_equals_weight_decay(self, standardized):
        X, y, G, c = standardized
        descent = fit(X, y, "batch_gd", ridge=0.5, learning_rate=0.1, max_iter=3, tol=0)
        before, after = descent.history_.theta[-2:, 1:]
        assert after == approx((1 - 2 * 0.1 * 0.5) * before - 0.1 * 2 * (G @ before - c))

    def test_ridge_derived_penalty_minimizes_error_along_eigenvector(self, standardized, rng):
        X, _, G, _ = standardized
        (value, *_), vectors = np.linalg.eigh(G)
        v, t, sigma = vectors[:, 0], 0.7, 2
        y = t * (X @ v)[:, None] + rng.normal(0, sigma, (20, 50_000))

        def compute_mean_squared_error(ridge):
            return np.mean((v @ np.linalg.solve(G + ridge * np.eye(3), X.T @ y / 20) - t) ** 2)

        best = sigma**2 / (20 * t**2)
        assert compute_mean_squared_error(0) == approx(sigma**2 / (20 * value), rel=0.03)
        assert compute_mean_squared_error(best) < min(
            compute_mean_squared_error(best / 2),
            compute_mean_squared_error(2 * best),
            compute_mean_squared_error(0),
        )

    @pytest.mark.parametrize("rho", [-3, -1, -0.2, 0, 0.6, 1, 3])
    def test_soft_threshold_any_rho_minimizes_coordinate_cost(self, rho):
        grid, G_jj, lasso = np.linspace(-4, 4, 8001), 1.6, 2
        cost = G_jj * grid**2 - 2 * rho * grid + lasso * abs(grid)
        assert soft_threshold(rho, lasso / 2) / G_jj == approx(grid[cost.argmin()], abs=1e-3)

    @pytest.mark.parametrize("ridge", [0, 0.5])
    def test_coordinate_descent_one_sweep_matches_derived_update(self, standardized, ridge):
        X, y, G, _ = standardized
        descent = fit(X, y, "coordinate_descent", lasso=0.4, ridge=ridge, max_iter=2, tol=0)
        theta, after = descent.history_.theta[-2:, 1:].copy()
        for j, column in enumerate(X.T):
            u = y - np.delete(X, j, axis=1) @ np.delete(theta, j)
            theta[j] = soft_threshold(column @ u / 20, 0.4 / 2) / (G[j, j] + ridge)
        assert theta == approx(after)

    def test_lasso_solution_satisfying_kkt_conditions_is_optimal(self, standardized, rng):
        X, y, _, c = standardized
        lasso = abs(c).max()
        theta = fit(X, y, "coordinate_descent", lasso=lasso).coef_
        residual_covariances = X.T @ (y - X @ theta) / 20
        assert 0 < np.count_nonzero(theta) < 3
        assert residual_covariances[theta != 0] == approx(lasso / 2 * np.sign(theta[theta != 0]))
        assert (abs(residual_covariances[theta == 0]) <= lasso / 2).all()
        candidates = np.vstack([theta, theta + rng.normal(0, 0.05, (1000, 3))])
        costs = np.mean((candidates @ X.T - y) ** 2, axis=1) + lasso * abs(candidates).sum(axis=1)
        assert costs.argmin() == 0

    def test_lasso_above_max_penalty_zeroes_all_slopes(self, standardized):
        X, y, _, c = standardized
        max_penalty = 2 * abs(c).max()
        assert not fit(X, y, "coordinate_descent", lasso=1.001 * max_penalty).coef_.any()
        assert fit(X, y, "coordinate_descent", lasso=0.999 * max_penalty).coef_.any()
        assert linreg.choose_penalty(X, y).penalties[0] == approx(max_penalty)

    def test_ridge_duplicate_columns_get_equal_slopes(self, standardized):
        X, y, _, _ = standardized
        first, second = fit(X[:, [0, 0]], y, ridge=0.3).coef_
        assert first == approx(second)

    def test_diagnostics_on_diabetes_match_quoted_values(self):
        X, y = linreg.datasets.diabetes()
        ols_mse, ridge_mse = (
            fit(X[:40], y[:40], ridge=r).metrics(X[40:], y[40:]).mse for r in (0, 0.3)
        )
        values = np.linalg.eigvalsh(np.corrcoef(X.T))[[0, -1]]
        choice = linreg.choose_penalty(X, y)
        simpler = fit(X, y, "coordinate_descent", lasso=choice.one_se_penalty)
        assert 0.75 < ridge_mse / ols_mse < 0.78
        assert (values / (values + 0.1)).round(2).tolist() == [0.08, 0.98]
        assert (round(choice.penalties[0], 1), np.count_nonzero(simpler.coef_)) == (90.3, 5)
