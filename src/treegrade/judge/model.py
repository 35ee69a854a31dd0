"""A proxy for a student's fitted estimator, which stays in their kernel."""

from typing import Any

from treegrade.judge.runner import Judge
from treegrade.judge.verdict import Mistake
from treegrade.sandbox.values import Estimator, Opaque

NOT_FITTED = Mistake(
    "Model not fitted",
    "The model has been made, but has learned nothing yet. Call its `fit` on the training data.",
    reteach="Making a model only chooses its settings. It learns when `fit` is called.",
)


class Remote:
    """An object in the student's kernel. Plain data comes across, and anything else stays there."""

    def __init__(self, judge: Judge, path: str, found: Estimator | Opaque) -> None:
        self._judge, self._path = judge, path
        self.kind, self.params = found.kind, getattr(found, "params", {})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = self._judge.fetch(path := f"{self._path}.{name}")
        return Remote(self._judge, path, found) if isinstance(found, Estimator | Opaque) else found

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._judge.call(self._path, args, kwargs)


def fitted_model(judge: Judge, variable: str) -> Remote:
    found = judge.value(variable)
    # A student's own model can be any object, but giving a class or a function is a common mistake.
    if not isinstance(found, Estimator | Opaque) or found.kind in ("type", "ABCMeta", "function", "method"):
        raise Mistake("Wrong kind of answer", f"`{variable}` should be the fitted model itself.")
    if isinstance(found, Estimator) and not found.fitted:
        raise NOT_FITTED
    return Remote(judge, variable, found)
