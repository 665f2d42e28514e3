"""Two-dimensional histograms of the housing districts, packaged instead of the rows."""

import json
from dataclasses import dataclass

import numpy as np

from linreg.datasets import read_package_file
from linreg.inputs.arrays import Array, Vector


@dataclass(frozen=True, eq=False)
class Bins:
    """A two-dimensional histogram of districts, with one entry for each non-empty bin.

    Attributes:
        x: The x coordinate of the bin's centre.
        y: The y coordinate of the bin's centre.
        count: The number of districts in the bin.
        mean: Their mean house value.
    """

    x: Vector
    y: Vector
    count: Array
    mean: Vector

    @property
    def dot_sizes(self) -> Vector:
        """Marker areas for a scatter plot, from 2 to 32 pt², linear in `count`."""
        sizes: Vector = 2 + 30 * self.count / self.count.max()
        return sizes


@dataclass(frozen=True, eq=False)
class HousingBins:
    """The histograms and statistics that the housing study displays.

    Attributes:
        map: All districts, by longitude and latitude.
        income: The training districts, by median income and house value.
        predictions: The test districts, by house value and its least-squares prediction.
        facts: The count of "missing" cells, the "largest AveOccup" and the fraction "at the cap".
    """

    map: Bins
    income: Bins
    predictions: Bins
    facts: dict[str, float]


def housing_bins() -> HousingBins:
    """Return the packaged histograms for the housing study's figures."""
    data = json.loads(read_package_file("housing_bins.json"))
    grids = [data[name] for name in ("map", "income", "predictions")]
    locations, income, predictions = (Bins(*map(np.array, grid.values())) for grid in grids)
    return HousingBins(locations, income, predictions, data["facts"])
