"""The scikit-learn estimator interface. scikit-learn is imported only when it is the caller."""

import copy
import sys
from functools import cache
from typing import Any, Self

from linreg.errors import NotFittedError


class RegressorMixin:
    """The tags and metadata routing of a scikit-learn regressor."""

    _metadata_request: Any  # scikit-learn's `clone` copies this attribute

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags())

    def get_metadata_routing(self) -> Any:
        """Return which methods request `sample_weight`. By default, all three do."""
        from sklearn.utils.metadata_routing import MetadataRequest

        if hasattr(self, "_metadata_request"):
            return copy.deepcopy(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in (request.fit, request.partial_fit, request.score):
            method.add_request(param="sample_weight", alias=True)
        return request

    def set_fit_request(self, *, sample_weight: bool | str | None = True) -> Self:
        """Set whether, or under which alias, scikit-learn routes `sample_weight` to `fit`."""
        return self._set_weight_request("fit", sample_weight)

    def set_partial_fit_request(self, *, sample_weight: bool | str | None = True) -> Self:
        return self._set_weight_request("partial_fit", sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None = True) -> Self:
        return self._set_weight_request("score", sample_weight)

    def _set_weight_request(self, method: str, alias: bool | str | None) -> Self:
        self._metadata_request = self.get_metadata_routing()
        getattr(self._metadata_request, method).add_request(param="sample_weight", alias=alias)
        return self


def make_not_fitted_error(model_name: str) -> NotFittedError:
    """Return a `NotFittedError` that is also scikit-learn's, if scikit-learn is imported."""
    exceptions = sys.modules.get("sklearn.exceptions")
    error_class = _make_error_subclass(exceptions.NotFittedError) if exceptions else NotFittedError
    return error_class(f"This {model_name} is not fitted yet. Call fit(X, y) first.")


@cache
def _make_error_subclass(sklearn_error: type) -> type[NotFittedError]:
    # A dynamically created class cannot be pickled, so its instances unpickle as the base class.
    namespace = {"__reduce__": lambda error: (NotFittedError, error.args)}
    return type("NotFittedError", (NotFittedError, sklearn_error), namespace)
