"""Seeded clustered data, and its fit by statsmodels with each kind of standard error."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

KINDS = ("classical", "hc0", "hc1", "hc2", "hc3", "cluster")


def make_panel(seed, row_count=120):
    """Return rows of 15 firms, with a shared error in each firm and noise that grows with a."""
    rng = np.random.default_rng(seed)
    firms = rng.permutation(row_count) % 15
    a, b = rng.uniform(1, 5, row_count), rng.normal(size=row_count) + rng.normal(size=15)[firms]
    y = 1 + 0.5 * a - 0.3 * b + rng.normal(size=15)[firms] + 0.5 * a * rng.normal(size=row_count)
    columns = {"a": a, "b": b, "y": y, "w": rng.uniform(0.2, 3, row_count)}
    labels = {"g": rng.choice(list("pqr"), row_count), "firm": [f"firm {i}" for i in firms]}
    return pd.DataFrame(columns | labels)


def get_options(kind):
    return {"errors": kind, "groups": "firm" if kind == "cluster" else None}


def fit_reference(formula, data, weights=None, kind="classical"):
    model = smf.wls(formula, data, weights=data[weights] if weights else 1)
    if kind == "cluster":
        groups = pd.factorize(data.firm)[0]
        return model.fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    return model.fit() if kind == "classical" else model.fit(cov_type=kind.upper(), use_t=True)
