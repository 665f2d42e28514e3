"""Correct implementations in the styles that learners write, and the bugs to seed in them."""

from linreg.checks import check_source


def check_code(code):
    return check_source(f"import numpy as np\n{code}")


STYLES = {}

STYLES["lecture"] = """
def mean(values):
    return sum(values) / len(values)

def simple_linear_regression(x, y):
    x_mean, y_mean = mean(x), mean(y)
    numerator = sum((x[i] - x_mean) * (y[i] - y_mean) for i in range(len(x)))
    denominator = sum((x[i] - x_mean) ** 2 for i in range(len(x)))
    m = numerator / denominator
    b = y_mean - m * x_mean
    return m, b

def predict(x, m, b):
    return [m * value + b for value in x]

def r_squared(y_true, y_pred):
    y_mean = mean(y_true)
    total = sum((a - y_mean) ** 2 for a in y_true)
    residual = sum((a - p) ** 2 for a, p in zip(y_true, y_pred))
    return 1 - residual / total
"""

STYLES["housing"] = """
def hypothesis(X, theta):
    return X @ theta

def compute_cost(X, y, theta):
    return np.sum((hypothesis(X, theta) - y) ** 2) / (2 * len(y))

def gradient_descent(X, y, theta, alpha, iterations):
    history = []
    for _ in range(iterations):
        gradient = X.T @ (hypothesis(X, theta) - y) / len(y)
        theta = theta - alpha * gradient
        history.append(compute_cost(X, y, theta))
    return theta, history
"""

STYLES["weight_and_bias"] = """
import math

def compute_cost(x, y, w, b):
    m = x.shape[0]
    total = 0
    for i in range(m):
        total += (w * x[i] + b - y[i]) ** 2
    return total / (2 * m)

def compute_gradient(x, y, w, b):
    m = x.shape[0]
    dj_dw, dj_db = 0, 0
    for i in range(m):
        f = w * x[i] + b
        dj_dw += (f - y[i]) * x[i]
        dj_db += f - y[i]
    return dj_dw / m, dj_db / m

def gradient_descent(x, y, w_in, b_in, cost_function, gradient_function, alpha, num_iters):
    w, b, J_history = w_in, b_in, []
    for i in range(num_iters):
        dj_dw, dj_db = gradient_function(x, y, w, b)
        w = w - alpha * dj_dw
        b = b - alpha * dj_db
        if i % math.ceil(num_iters / 10) == 0:
            J_history.append(cost_function(x, y, w, b))
    return w, b, J_history
"""

STYLES["matrix"] = """
def computeCost(X, y, theta):
    return np.sum(np.power(X * theta.T - y, 2)) / (2 * len(X))

def gradientDescent(X, y, theta, alpha, iters):
    temp = np.matrix(np.zeros(theta.shape))
    for i in range(iters):
        error = X * theta.T - y
        for j in range(theta.shape[1]):
            temp[0, j] = theta[0, j] - alpha / len(X) * np.sum(np.multiply(error, X[:, j]))
        theta = temp
    return theta
"""

STYLES["dataset"] = """
def mean(values):
    return sum(values) / float(len(values))

def variance(values, mean):
    return sum([(value - mean) ** 2 for value in values])

def covariance(x, mean_x, y, mean_y):
    total = 0.0
    for i in range(len(x)):
        total += (x[i] - mean_x) * (y[i] - mean_y)
    return total

def coefficients(dataset):
    x, y = [row[0] for row in dataset], [row[1] for row in dataset]
    b1 = covariance(x, mean(x), y, mean(y)) / variance(x, mean(x))
    b0 = mean(y) - b1 * mean(x)
    return [b0, b1]

def simple_linear_regression(train, test):
    b0, b1 = coefficients(train)
    return [b0 + b1 * row[0] for row in test]

def rmse_metric(actual, predicted):
    return (sum((p - a) ** 2 for a, p in zip(actual, predicted)) / len(actual)) ** 0.5

def evaluate_algorithm(dataset, algorithm):
    return rmse_metric([row[-1] for row in dataset], algorithm(dataset, dataset))
"""

STYLES["row_sgd"] = """
def predict(row, coefficients):
    yhat = coefficients[0]
    for i in range(len(row) - 1):
        yhat += coefficients[i + 1] * row[i]
    return yhat

def coefficients_sgd(train, l_rate, n_epoch):
    coef = [0.0] * len(train[0])
    for epoch in range(n_epoch):
        for row in train:
            error = predict(row, coef) - row[-1]
            coef[0] = coef[0] - l_rate * error
            for i in range(len(row) - 1):
                coef[i + 1] = coef[i + 1] - l_rate * error * row[i]
    return coef
"""

STYLES["points"] = """
def compute_error_for_line_given_points(b, m, points):
    return sum((y - (m * x + b)) ** 2 for x, y in points) / len(points)

def step_gradient(b_current, m_current, points, rate):
    b_gradient, m_gradient, N = 0, 0, len(points)
    for i in range(0, N):
        x, y = points[i, 0], points[i, 1]
        f = m_current * x + b_current
        b_gradient += 2 / N * (f - y)
        m_gradient += 2 / N * ((f - y) * x)
    return [b_current - rate * b_gradient, m_current - rate * m_gradient]

def gradient_descent_runner(points, b, m, rate, count):
    for i in range(count):
        b, m = step_gradient(b, m, np.array(points), rate)
    return [b, m]
"""

STYLES["estimator"] = """
class LinearRegression:
    def __init__(self, lr=0.001, n_iters=1000):
        self.lr, self.n_iters = lr, n_iters

    def fit(self, X, y):
        n_samples, n_features = X.shape
        self.weights, self.bias = np.zeros(n_features), 0
        for _ in range(self.n_iters):
            error = X @ self.weights + self.bias - y
            self.weights -= self.lr * (X.T @ error) / n_samples
            self.bias -= self.lr * np.sum(error) / n_samples

    def predict(self, X):
        return X @ self.weights + self.bias

    def score(self, X, y):
        return 1 - np.sum((y - self.predict(X)) ** 2) / np.sum((y - np.mean(y)) ** 2)
"""

STYLES["helper_methods"] = """
class Regressor:
    def __init__(self, learning_rate, iterations):
        self.learning_rate, self.iterations = learning_rate, iterations

    def fit(self, X, Y):
        self.m, self.n = X.shape
        self.W, self.b, self.X, self.Y = np.zeros(self.n), 0, X, Y
        for i in range(self.iterations):
            self.update_weights()
        return self

    def _calculate_derivative(self, X, Y):
        error = self.predict(X) - Y
        return 2 * X.T.dot(error) / self.m, 2 * np.sum(error) / self.m

    def update_weights(self):
        dW, db = self._calculate_derivative(self.X, self.Y)
        self.W = self.W - self.learning_rate * dW
        self.b = self.b - self.learning_rate * db

    def compute_cost(self, X, Y):
        return np.mean((self.predict(X) - Y) ** 2)

    def predict(self, X):
        return X.dot(self.W) + self.b
"""

STYLES["constructor_data"] = """
class Line:
    def __init__(self, x, y):
        self.x, self.y = x, y
        self.m, self.c = 0, 0

    def hypothesis(self):
        return self.m * self.x + self.c

    def cost(self):
        return np.mean((self.hypothesis() - self.y) ** 2)

    def train(self, epochs, lr):
        for _ in range(epochs):
            error = self.hypothesis() - self.y
            self.m -= lr * np.mean(error * self.x)
            self.c -= lr * np.mean(error)

    def predict(self, x):
        return self.m * x + self.c
"""

STYLES["mini_batch"] = """
def mini_batch_gradient_descent(X, y, lr=0.01, epochs=50, batch_size=16):
    w, b = np.zeros(X.shape[1]), 0.0
    for epoch in range(epochs):
        order = np.random.permutation(len(y))
        X, y = X[order], y[order]
        for start in range(0, len(y), batch_size):
            X_batch, y_batch = X[start:start + batch_size], y[start:start + batch_size]
            error = X_batch @ w + b - y_batch
            w -= lr * X_batch.T @ error / len(error)
            b -= lr * error.mean()
    return w, b
"""

STYLES["pandas"] = """
import pandas as pd

def fit_line(df):
    slope = df["area"].cov(df["price"]) / df["area"].var()
    intercept = df["price"].mean() - slope * df["area"].mean()
    return slope, intercept
"""

STYLES["globals"] = """
data = np.loadtxt("missing.csv", delimiter=",")
X, y = np.c_[np.ones(len(data)), data[:, 0]], data[:, 1]
m = len(y)
alpha, iterations = 0.01, 1500

def cost(theta):
    return np.sum((X @ theta - y) ** 2) / (2 * m)

def descend(theta):
    for _ in range(iterations):
        theta = theta - alpha / m * (X.T @ (X @ theta - y))
    return theta

print(descend(np.zeros(2)))
"""

STYLES["printed_result"] = """
def gradient_descent(x, y):
    m_curr = b_curr = 0
    iterations = 1000
    n = len(x)
    learning_rate = 0.08
    for i in range(iterations):
        y_predicted = m_curr * x + b_curr
        md = -(2 / n) * sum(x * (y - y_predicted))
        bd = -(2 / n) * sum(y - y_predicted)
        m_curr = m_curr - learning_rate * md
        b_curr = b_curr - learning_rate * bd
    print(m_curr, b_curr)
"""

STYLES["normal_equation"] = """
def normal_equation(X, y):
    A = np.c_[np.ones(len(X)), X]
    return np.linalg.inv(A.T @ A) @ A.T @ y

def r2_score(y_true, y_pred):
    return 1 - np.mean((y_true - y_pred) ** 2) / np.var(y_true)

def standardize(X_train, X_test):
    mu, sigma = X_train.mean(axis=0), X_train.std(axis=0)
    return (X_train - mu) / sigma, (X_test - mu) / sigma
"""

STYLES["ridge"] = """
class Ridge:
    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def fit(self, X, y):
        A = np.c_[np.ones(len(X)), X]
        penalty = self.alpha * np.eye(A.shape[1])
        penalty[0, 0] = 0
        self.theta = np.linalg.solve(A.T @ A + penalty, A.T @ y)

    def predict(self, X):
        return self.theta[0] + X @ self.theta[1:]
"""

STYLES["scaling_estimator"] = """
class ScaledRegression:
    def fit(self, X, y, lr=0.1, epochs=500):
        self.mu, self.sigma = X.mean(axis=0), X.std(axis=0)
        Z = (X - self.mu) / self.sigma
        self.w, self.b = np.zeros(X.shape[1]), 0.0
        for _ in range(epochs):
            error = Z @ self.w + self.b - y
            self.w -= lr * Z.T @ error / len(y)
            self.b -= lr * error.mean()

    def predict(self, X):
        return (X - self.mu) / self.sigma @ self.w + self.b
"""

# Each row is the style, the bug's identifier, the correct text and its replacement.
BUGS = [
    (
        "housing",
        "missing_factor_x",
        "X.T @ (hypothesis(X, theta) - y)",
        "np.sum(hypothesis(X, theta) - y)",
    ),
    ("weight_and_bias", "missing_factor_x", "(f - y[i]) * x[i]", "f - y[i]"),
    ("matrix", "missing_factor_x", "np.multiply(error, X[:, j])", "error"),
    ("row_sgd", "missing_factor_x", "error * row[i]", "error"),
    ("points", "missing_factor_x", "(f - y) * x", "f - y"),
    ("estimator", "missing_factor_x", "(X.T @ error)", "np.sum(error)"),
    ("helper_methods", "missing_factor_x", "X.T.dot(error)", "np.sum(error)"),
    ("constructor_data", "missing_factor_x", "error * self.x", "error"),
    ("mini_batch", "missing_factor_x", "X_batch.T @ error", "error.sum()"),
    ("globals", "missing_factor_x", "X.T @ (X @ theta - y)", "np.sum(X @ theta - y)"),
    ("printed_result", "missing_factor_x", "x * (y - y_predicted)", "y - y_predicted"),
    ("weight_and_bias", "parentheses", "(f - y[i]) * x[i]", "f - y[i] * x[i]"),
    ("points", "parentheses", "(f - y) * x", "f - y * x"),
    ("printed_result", "parentheses", "x * (y - y_predicted)", "x * y - y_predicted"),
    ("constructor_data", "parentheses", "error * self.x", "self.hypothesis() - self.y * self.x"),
    (
        "housing",
        "square_of_sum",
        "((hypothesis(X, theta) - y) ** 2)",
        "(hypothesis(X, theta) - y) ** 2",
    ),
    (
        "matrix",
        "square_of_sum",
        "np.sum(np.power(X * theta.T - y, 2))",
        "np.sum(X * theta.T - y) ** 2",
    ),
    ("globals", "square_of_sum", "((X @ theta - y) ** 2)", "(X @ theta - y) ** 2"),
    (
        "lecture",
        "square_of_sum",
        "((a - p) ** 2 for a, p in zip(y_true, y_pred))",
        "(a - p for a, p in zip(y_true, y_pred)) ** 2",
    ),
    (
        "helper_methods",
        "square_of_sum",
        "((self.predict(X) - Y) ** 2)",
        "(self.predict(X) - Y) ** 2",
    ),
    ("lecture", "correlation", "1 - residual / total", "np.corrcoef(y_true, y_pred)[0, 1] ** 2"),
    (
        "normal_equation",
        "correlation",
        "1 - np.mean((y_true - y_pred) ** 2) / np.var(y_true)",
        "np.corrcoef(y_true, y_pred)[0, 1] ** 2",
    ),
    (
        "lecture",
        "swapped",
        "    y_mean = mean(y_true)",
        "    y_true, y_pred = y_pred, y_true; y_mean = mean(y_true)",
    ),
    ("normal_equation", "swapped", "np.var(y_true)", "np.var(y_pred)"),
    ("estimator", "broadcast", "self.predict(X)) ** 2", "self.predict(X).reshape(-1, 1)) ** 2"),
    (
        "housing",
        "broadcast",
        "(hypothesis(X, theta) - y) ** 2",
        "(hypothesis(X, theta).ravel() - y.reshape(-1, 1)) ** 2",
    ),
    (
        "constructor_data",
        "broadcast",
        "error = self.hypothesis() - self.y",
        "error = self.hypothesis().ravel() - self.y.reshape(-1, 1)",
    ),
    ("housing", "early_return", "    return theta, history", "        return theta, history"),
    ("weight_and_bias", "early_return", "    return total", "        return total"),
    ("weight_and_bias", "early_return", "    return dj_dw", "        return dj_dw"),
    ("weight_and_bias", "early_return", "    return w, b", "        return w, b"),
    ("matrix", "early_return", "    return theta", "        return theta"),
    ("dataset", "early_return", "    return total", "        return total"),
    ("row_sgd", "early_return", "    return coef", "        return coef"),
    ("points", "early_return", "    return [b_current", "        return [b_current"),
    ("points", "early_return", "    return [b, m]", "        return [b, m]"),
    ("helper_methods", "early_return", "        return self\n", "            return self\n"),
    ("mini_batch", "early_return", "    return w, b", "        return w, b"),
    ("globals", "early_return", "    return theta", "        return theta"),
    ("weight_and_bias", "intercept_not_updated", "b = b - alpha * dj_db", "pass"),
    ("row_sgd", "intercept_not_updated", "coef[0] = coef[0] - l_rate * error", "pass"),
    ("points", "intercept_not_updated", "b_current - rate * b_gradient", "b_current"),
    (
        "estimator",
        "intercept_not_updated",
        "self.bias -= self.lr * np.sum(error) / n_samples",
        "pass",
    ),
    ("helper_methods", "intercept_not_updated", "self.b - self.learning_rate * db", "self.b"),
    ("constructor_data", "intercept_not_updated", "self.c -= lr * np.mean(error)", "pass"),
    ("mini_batch", "intercept_not_updated", "b -= lr * error.mean()", "pass"),
    ("printed_result", "intercept_not_updated", "b_curr - learning_rate * bd", "b_curr"),
    ("lecture", "no_intercept", "m * value + b", "m * value"),
    ("dataset", "no_intercept", "b0 + b1 * row[0]", "b1 * row[0]"),
    ("row_sgd", "no_intercept", "yhat = coefficients[0]", "yhat = 0"),
    ("estimator", "no_intercept", "return X @ self.weights + self.bias", "return X @ self.weights"),
    ("helper_methods", "no_intercept", "X.dot(self.W) + self.b", "X.dot(self.W)"),
    ("constructor_data", "no_intercept", "self.m * x + self.c", "self.m * x"),
    ("ridge", "no_intercept", "self.theta[0] + ", ""),
    ("lecture", "flipped_sign", "y_mean - m", "y_mean + m"),
    ("housing", "flipped_sign", "theta - alpha", "theta + alpha"),
    ("weight_and_bias", "flipped_sign", "w - alpha", "w + alpha"),
    ("matrix", "flipped_sign", "] - alpha", "] + alpha"),
    ("dataset", "flipped_sign", "mean(y) - b1", "mean(y) + b1"),
    ("row_sgd", "flipped_sign", "- l_rate", "+ l_rate"),
    ("points", "flipped_sign", "f - y", "y - f"),
    ("estimator", "flipped_sign", "-=", "+="),
    ("helper_methods", "flipped_sign", "self.b - self", "self.b + self"),
    ("constructor_data", "flipped_sign", "-=", "+="),
    ("mini_batch", "flipped_sign", "-=", "+="),
    ("pandas", "flipped_sign", "- slope", "+ slope"),
    ("globals", "flipped_sign", "theta - alpha", "theta + alpha"),
    ("printed_result", "flipped_sign", "-(2 / n)", "(2 / n)"),
    ("housing", "missing_mean", "y) / len(y)", "y)"),
    ("housing", "missing_mean", "/ (2 * len(y))", "/ 2 * len(y)"),
    ("weight_and_bias", "missing_mean", "dj_dw / m", "dj_dw"),
    ("matrix", "missing_mean", "alpha / len(X)", "alpha"),
    ("points", "missing_mean", "2 / N", "2"),
    ("estimator", "missing_mean", "np.sum(error) / n_samples", "np.sum(error)"),
    ("helper_methods", "missing_mean", " / self.m", ""),
    ("globals", "missing_mean", "alpha / m", "alpha"),
    ("printed_result", "missing_mean", "(2 / n)", "2"),
    ("housing", "doubled_mean", "alpha * gradient", "alpha * gradient / len(y)"),
    ("weight_and_bias", "doubled_mean", "(2 * m)", "(2 * m * m)"),
    ("points", "doubled_mean", "2 / N", "2 / N / N"),
    ("estimator", "doubled_mean", "np.sum(error)", "np.mean(error)"),
    ("constructor_data", "doubled_mean", "lr * np", "lr / len(error) * np"),
    ("printed_result", "doubled_mean", "sum(", "np.mean("),
    ("lecture", "skipped_row", "range(len(x))", "range(1, len(x))"),
    ("weight_and_bias", "skipped_row", "range(m)", "range(m - 1)"),
    ("dataset", "skipped_row", "range(len(x))", "range(1, len(x))"),
    ("row_sgd", "skipped_row", "row in train", "row in train[1:]"),
    ("points", "skipped_row", "range(0, N)", "range(1, N)"),
    (
        "estimator",
        "integer_truncation",
        "self.weights -= self.lr * (X.T @ error) / n_samples",
        "self.weights = (self.weights - self.lr * (X.T @ error) / n_samples).astype(int)",
    ),
    ("matrix", "integer_truncation", "np.zeros(theta.shape)", "np.zeros(theta.shape, int)"),
    ("row_sgd", "integer_truncation", "[0.0] * len(train[0])", "np.array([0] * len(train[0]))"),
    ("dataset", "denominators", "/ variance(x, mean(x))", "/ (len(x) - 1) / np.var(x)"),
    ("lecture", "denominators", "numerator / denominator", "np.cov(x, y)[0, 1] / np.var(x)"),
    ("pandas", "denominators", ".var()", ".var(ddof=0)"),
    ("mini_batch", "shuffled_apart", "y[order]", "np.random.permutation(y)"),
    ("mini_batch", "shuffled_apart", "y[order]", "y"),
    (
        "normal_equation",
        "test_statistics",
        "(X_test - mu) / sigma",
        "(X_test - X_test.mean(axis=0)) / X_test.std(axis=0)",
    ),
    (
        "scaling_estimator",
        "test_statistics",
        "self.mu) / self.sigma @",
        "X.mean(axis=0)) / X.std(axis=0) @",
    ),
    ("ridge", "penalized_intercept", "penalty[0, 0] = 0", "pass"),
]

VARIANTS = {}

VARIANTS["step_method"] = """
class Line:
    def __init__(self, alpha=0.01):
        self.alpha, self.theta0, self.theta1 = alpha, 0, 0

    def hypothesis(self, x):
        return self.theta0 + self.theta1 * x

    def step(self, x, y):
        error = self.hypothesis(x) - y
        self.theta0 -= self.alpha * np.mean(error)
        self.theta1 -= self.alpha * np.mean(error * x)
"""

VARIANTS["standardized_theta"] = """
def gradient_descent(X, y, alpha=0.1, iters=500):
    A = np.c_[np.ones(len(X)), (X - X.mean(axis=0)) / X.std(axis=0)]
    theta = np.zeros(A.shape[1])
    for _ in range(iters):
        theta -= alpha * A.T @ (A @ theta - y) / len(y)
    return theta
"""

VARIANTS["test_rows_and_scalar_helper"] = """
def sum_xy(x, y):
    return sum(a * b for a, b in zip(x, y))

def train(X_train, y_train, X_test, y_test, lr, epochs):
    w, b = np.zeros(X_train.shape[1]), 0
    for _ in range(epochs):
        error = X_train @ w + b - y_train
        w -= lr * X_train.T @ error / len(error)
        b -= lr * error.mean()
    print(np.mean((X_test @ w + b - y_test) ** 2))
    return w, b
"""

VARIANTS["base_class_and_second_fit"] = """
class Model:
    def fit(self, X, y):
        raise NotImplementedError

class Regression(Model):
    def fit(self, X, y):
        self.w = np.linalg.pinv(np.c_[np.ones(len(X)), X]) @ y

    def gradient_descent(self, X, y, lr, epochs):
        A = np.c_[np.ones(len(X)), X]
        self.w = np.zeros(A.shape[1])
        for _ in range(epochs):
            self.w -= lr * A.T @ (A @ self.w - y) / len(y)

    def predict(self, X):
        return self.w[0] + X @ self.w[1:]
"""
