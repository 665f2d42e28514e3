"""The California Housing study: gradient descent on one and on eight features, and a reference."""

from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from linreg import datasets
from linreg.display import Cell, Table, TableDisplayMixin
from linreg.errors import DataUnavailableError
from linreg.estimators.iterative.solver import IterativeSolver
from linreg.estimators.registry import get_solver
from linreg.housing import Bins, HousingBins, housing_bins
from linreg.least_squares.summary import Summary
from linreg.metrics import Metrics, mae
from linreg.model_selection.splits import train_test_split

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEARNING_RATE = 0.01
SIMPLE, MULTIPLE = "median income alone", "all eight features"


@dataclass(frozen=True, eq=False, repr=False)
class Study(TableDisplayMixin):
    """The study's models and scores. It prints as a table.

    Attributes:
        simple: 2,000 steps of batch descent on median income alone.
        multiple: 10,000 steps on all eight features.
        reference: scikit-learn's `LinearRegression`, or `qr` where that is not installed.
        scores: The test `Metrics` of those three, in that order, by label.
        bins: The histograms of the districts, from which the figure is drawn.
        test_rows: The test rows, or None if only the packaged summaries were available.
        why_no_rows: Why the rows were unavailable, and how to get them.
    """

    simple: IterativeSolver
    multiple: IterativeSolver
    reference: Any
    scores: dict[str, Metrics]
    bins: HousingBins
    test_rows: datasets.Dataset | None
    why_no_rows: str = ""

    @property
    def prediction_gap(self) -> float | None:
        """The mean absolute difference of `multiple` and `reference` on `test_rows`, or None."""
        if self.test_rows is None:
            return None
        X = self.test_rows.X
        return mae(self.reference.predict(X), self.multiple.predict(X))

    def table(self) -> Table:
        """Return each model's step count and test metrics."""
        steps = [self.simple.n_iter_, self.multiple.n_iter_, None]
        rows: list[list[Cell]] = [
            [label, count, score.mse, score.r2, score.mae]
            for (label, score), count in zip(self.scores.items(), steps, strict=True)
        ]
        train_count = self.multiple.summary_.count
        title = (
            f"California Housing: fitted on {train_count:,} districts and tested on "
            f"{datasets.HOUSING_ROWS - train_count:,}"
        )
        notes = [
            f"Standardized features; learning rate {LEARNING_RATE} (stable below "
            f"{self.multiple.safe_rate_:.4g}); initial cost {self.multiple.history_.cost[0]:.6f}."
        ]
        if self.test_rows is None:
            notes += [
                "Computed from the packaged summaries, which give the same fits, MSE and R².",
                f"Only MAE needs the rows. {self.why_no_rows}",
            ]
        else:
            notes += [
                "No value is missing. The last two models' test predictions differ by "
                f"{self.prediction_gap:.4g} on average."
            ]
        return Table(["model", "steps", "test MSE", "test R²", "test MAE"], rows, title, notes)

    def figure(self) -> "Figure":
        """Plot the cost curves, iterates, district map, fitted line, predictions and residuals."""
        from linreg import plot

        figure, axes = plot.panels(2, 3)
        plot.cost_curves({SIMPLE: self.simple, MULTIPLE: self.multiple}, axes[0])
        plot.descent_paths({SIMPLE: self.simple}, axes[1])

        locations, income, test = self.bins.map, self.bins.income, self.bins.predictions
        markers = axes[2].scatter(
            locations.x, locations.y, c=locations.mean, s=7, marker="s", linewidths=0
        )
        figure.colorbar(markers, label="mean value")
        axes[2].set(title="The districts", xlabel="longitude", ylabel="latitude", aspect=1.25)

        def plot_bins(ax: Any, x: Any, y: Any, bins: Bins, line: Any) -> None:
            ax.scatter(x, y, s=bins.dot_sizes, color=plot.COLOURS[0], alpha=0.7, linewidths=0)
            ax.plot(*line, color=plot.COLOURS[1])

        actual, predicted = "median house value", "predicted value"
        plot_bins(axes[3], income.x, income.y, income, ([0, 15], self.simple.predict([0, 15])))
        axes[3].set(title=f"Training rows: {SIMPLE}", xlabel="median income", ylabel=actual)
        plot_bins(axes[4], test.x, test.y, test, ([0, 5], [0, 5]))
        axes[4].set(title=f"Test rows: {MULTIPLE}", xlabel=actual, ylabel=predicted)
        plot_bins(axes[5], test.y, test.x - test.y, test, ([-1, 12], [0, 0]))
        axes[5].set(title=f"Residuals: {MULTIPLE}", xlabel=predicted, ylabel="actual − predicted")
        figure.supxlabel("Districts are binned on a grid. Marker area increases with the count.")
        return figure


def run(download: bool = False) -> Study:
    """Run the study on the housing rows if they are available, or else on the packaged summaries.

    Args:
        download: Whether to download the rows if necessary. If False, the network is not used.

    Raises:
        DataUnavailableError: If the download fails.
    """
    try:
        data = datasets.california_housing(download)
    except DataUnavailableError as error:
        if download:
            raise
        train, test = datasets.housing_summaries()
        study = _fit_models(train, train.equivalent_rows(), test.equivalent_rows())
        # Pseudo-observations preserve the sum of squared errors, but not of absolute errors.
        scores = {label: replace(score, mae=None) for label, score in study.scores.items()}
        return replace(study, scores=scores, test_rows=None, why_no_rows=str(error))
    X_train, X_test, y_train, y_test = train_test_split(data.X, data.y)
    summary = replace(Summary.of(X_train, y_train), names=data.names)
    return _fit_models(summary, (X_train, y_train), (X_test, y_test))


def _fit_models(summary: Summary, train: Any, test: Any) -> Study:
    """Fit and score the models. `train` and `test` are (X, y), as rows or pseudo-observations."""
    make_solver = partial(get_solver, "batch_gd", learning_rate=LEARNING_RATE, tol=0)
    simple = make_solver(max_iter=2_000).fit_summary(summary.select(["MedInc"]))
    multiple = make_solver(max_iter=10_000).fit_summary(summary)
    reference_name, reference = _make_reference_model()
    reference.fit(*train)

    X, y = test
    scores = {
        SIMPLE: Metrics.of(y, simple.predict(X[:, :1])),
        MULTIPLE: Metrics.of(y, multiple.predict(X)),
        f"{reference_name}, all eight": Metrics.of(y, reference.predict(X)),
    }
    rows = datasets.Dataset(X, y, datasets.HOUSING_FEATURES, datasets.HOUSING_TARGET)
    return Study(simple, multiple, reference, scores, housing_bins(), rows)


def _make_reference_model() -> tuple[str, Any]:
    if not find_spec("sklearn"):
        return "qr", get_solver("qr")
    from sklearn.linear_model import LinearRegression

    return "scikit-learn", LinearRegression()
