"""R's `scale`, `cut`, `bs` and `ns`, whose constants are learned from the training rows."""

import sys
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from linreg.errors import InputError
from linreg.inputs.arrays import Array, Matrix, Vector

INFINITY = sys.float_info.max  # the value of Inf in a formula, since JSON has no infinity
_MAX_SPLINE_DEGREE = 20  # a documented limit: the time per row is quadratic in the degree


@dataclass(frozen=True)
class Transform:
    """A function of one numeric variable, with its `arguments` and the `constants` it learned."""

    parameter_types: ClassVar[dict[str, type]]
    arguments: tuple[tuple[str, Any], ...]
    constants: tuple[float, ...] = ()

    def get_argument(self, name: str, default: Any = None) -> Any:
        return dict(self.arguments).get(name, default)

    def learn(self, x: Vector) -> Self:
        """Return a copy with the constants for the training values `x`."""
        raise NotImplementedError

    def apply(self, x: Vector) -> Vector:
        """Return the transformed `x`. A spline returns `x`, which `compute_basis` expands later."""
        return x


class Scale(Transform):
    """A z-score. The constants are the centre and the sample standard deviation about it."""

    parameter_types: ClassVar = {"center": bool, "scale": bool}

    def learn(self, x: Vector) -> Self:
        center = float(x.mean(dtype=float)) if self.get_argument("center", True) else 0.0
        scale = np.linalg.norm(x.astype(float) - center) / np.sqrt(len(x) - 1)
        return replace(self, constants=(center, scale if self.get_argument("scale", True) else 1.0))

    def apply(self, x: Vector) -> Vector:
        center, scale = self.constants
        scores: Vector = (x.astype(float) - center) / scale
        return scores


@dataclass(frozen=True)
class Cut(Transform):
    """A factor with one level for each interval between the breaks that has a training row."""

    parameter_types: ClassVar = {"breaks": tuple, "right": bool, "include.lowest": bool}
    intervals: tuple[int, ...] = ()  # the index of each level's lower break

    def learn(self, x: Vector) -> Self:
        breaks = self.get_argument("breaks", ())
        if len(breaks) == 1 and breaks[0].is_integer() and 2 <= breaks[0] <= len(x):
            breaks = np.linspace(float(x.min()), float(x.max()), int(breaks[0]) + 1)
            breaks[[0, -1]] += np.array([-1, 1]) * np.ptp(breaks) / 1000
        if len(set(breaks)) < max(2, len(breaks)):
            raise InputError("breaks must be a count from 2 to the row count, or distinct numbers.")
        cut = replace(self, constants=tuple(map(float, breaks)))
        intervals = np.intersect1d(cut._find_intervals(x), range(len(breaks) - 1))
        if not len(intervals):
            raise InputError("no value is between the breaks. Pass other breaks.")
        return replace(cut, intervals=tuple(intervals.tolist()))

    def apply(self, x: Vector) -> Vector:
        """Return the index in `levels` of each of `x`, or NaN if it has none."""
        codes = np.full(len(self.constants), np.nan)  # the last is for x outside the breaks
        codes[list(self.intervals)] = range(len(self.intervals))
        return codes.take(self._find_intervals(x))

    def _find_intervals(self, x: Vector) -> Array:
        breaks = np.array(self.constants, np.result_type(x, 1.0))  # float32's 0.1 is not above 0.1
        is_right_closed = self.get_argument("right", True)
        indices = np.searchsorted(breaks, x, "left" if is_right_closed else "right") - 1
        if self.get_argument("include.lowest"):
            indices[x == breaks[0]], indices[x == breaks[-1]] = 0, len(breaks) - 2
        return indices

    @property
    def levels(self) -> list[str]:
        for digits in range(6, 18):
            ends = [f"{x:.{digits}g}" if abs(x) < INFINITY else f"{x * 2}" for x in self.constants]
            if len(set(ends)) == len(ends):
                break
        template = "({}, {}]" if self.get_argument("right", True) else "[{}, {})"
        return [template.format(ends[index], ends[index + 1]) for index in self.intervals]


class BSpline(Transform):
    """A B-spline basis. The constants are the knots, with a boundary knot at each end."""

    parameter_types: ClassVar = {
        "df": int,
        "knots": tuple,
        "degree": int,
        "intercept": bool,
        "Boundary.knots": tuple,
    }

    @property
    def _min_df(self) -> int:
        """The number of columns without interior knots."""
        return int(self.get_argument("degree", 3) + self.get_argument("intercept", False))

    @property
    def column_count(self) -> int:
        return self._min_df + len(self.constants) - 2

    def learn(self, x: Vector) -> Self:
        if self.get_argument("degree", 3) > _MAX_SPLINE_DEGREE:
            raise InputError(f"degree exceeds the limit of {_MAX_SPLINE_DEGREE}. Raise df instead.")
        boundary = self.get_argument("Boundary.knots", (x.min(), x.max()))
        if len(boundary) != 2:
            raise InputError("Boundary.knots must be two numbers, as in c(0, 100).")
        knots, df = self.get_argument("knots", ()), self.get_argument("df")
        if df and (knots or df < self._min_df):
            raise InputError(f"pass either knots, or a df of at least {self._min_df}.")
        if df and len(inside := x[(boundary[0] <= x) & (x <= boundary[1])]):
            probabilities = np.linspace(0, 1, df - self._min_df + 2)[1:-1]
            knots = np.quantile(inside.astype(float), probabilities)
        constants = tuple(map(float, [boundary[0], *knots, boundary[1]]))
        if constants[0] >= constants[1] or constants[-2] >= constants[-1]:
            raise InputError(
                f"the knots must lie strictly between {boundary[0]:g} and {boundary[1]:g}, but "
                f"are {', '.join(f'{knot:g}' for knot in knots)}. Lower df, or pass other knots."
            )
        return replace(self, constants=constants)

    def compute_basis(self, x: Vector) -> Matrix:
        """Return one row per basis function. The outer polynomials continue past the boundary."""
        basis = _evaluate_b_splines(x, self.constants, self.get_argument("degree", 3))
        return basis[-self.column_count :]


class NaturalSpline(BSpline):
    """A basis of the cubic splines that are linear beyond the boundary knots."""

    parameter_types: ClassVar = {
        name: kind for name, kind in BSpline.parameter_types.items() if name != "degree"
    }

    @property
    def _min_df(self) -> int:
        return int(1 + self.get_argument("intercept", False))

    def compute_basis(self, x: Vector) -> Matrix:
        knots, spline_count = self.constants, self.column_count + 2
        boundary = np.array([knots[0], knots[-1]])
        clipped = np.clip(x, *boundary)
        basis = _evaluate_b_splines(clipped, knots, 3)
        outside = np.flatnonzero(x != clipped)
        slopes = _evaluate_b_splines(clipped[outside], knots, 3, derivative=1)
        basis[:, outside] += slopes * (x - clipped)[outside]
        # Project onto the combinations whose second derivative is 0 at both boundary knots.
        curvatures = _evaluate_b_splines(boundary, knots, 3, derivative=2)[-spline_count:]
        null_space = np.linalg.qr(curvatures, mode="complete").Q[:, 2:]
        projected: Matrix = null_space.T @ basis[-spline_count:]
        return projected


TRANSFORMS: dict[str, type[Transform]] = {
    "scale": Scale,
    "cut": Cut,
    "bs": BSpline,
    "ns": NaturalSpline,
}


def _evaluate_b_splines(
    x: Vector, knots: tuple[float, ...], degree: int, derivative: int = 0
) -> Matrix:
    """Return one row per B-spline, by the Cox–de Boor recurrence on those that are non-zero."""
    padded = np.pad(knots, degree, mode="edge")
    interval = np.searchsorted(knots[1:-1], x, "right")
    nearby_knots = [padded[offset:].take(interval) for offset in range(1, 2 * degree + 1)]
    splines: list[Any] = [1.0]
    for k in range(1, degree + 1):
        lower_splines, splines = splines, [0.0]
        for j, spline in enumerate(lower_splines):
            left, right = nearby_knots[degree + j - k], nearby_knots[degree + j]
            falling, rising = (-k, k) if k > degree - derivative else (right - x, x - left)
            scaled = spline / (right - left)
            splines[-1] += falling * scaled
            splines.append(rising * scaled)
    basis = np.zeros((len(knots) + degree - 1, len(x)))
    for j, spline in enumerate(splines):
        basis[interval + j, np.arange(len(x))] = spline
    return basis
