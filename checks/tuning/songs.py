"""One student's songs, and the scores of trees grown on them."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from checks.shared.tree_settings import MAX_COUNT, accuracy, fit, read_settings

# The set-up cell's list of values to try, for each setting.
GRIDS = {
    "max_depth": "DEPTHS",
    "min_samples_split": "SPLIT_SIZES",
    "min_samples_leaf": "LEAF_SIZES",
    "ccp_alpha": "ALPHAS",
}
NO_LIMIT = MAX_COUNT  # Stands for a depth of None, so that every value is a number.
DEFAULTS = DecisionTreeClassifier().get_params()

# Cross-validation is most of what marking costs, and several students share each variant.
_scores_by_variant: dict[int, dict[Any, np.ndarray]] = {}


class Songs:
    def __init__(self, setup: SimpleNamespace) -> None:
        self.train = np.asarray(setup.X_train, np.float32), np.asarray(setup.y_train)
        self.test = np.asarray(setup.X_test, np.float32), np.asarray(setup.y_test)
        self.setup, self.seed = setup, setup.TREE_SEED
        self._splits: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
        self._scores = _scores_by_variant.setdefault(hash(tuple(part.tobytes() for part in self.train)), {})

    def grid(self, setting: str) -> list[float]:
        return [NO_LIMIT if value is None else value for value in getattr(self.setup, GRIDS[setting])]

    def settings(self, answer: Any) -> dict[str, Any]:
        """Vetted settings, with the notebook's seed unless they name their own."""
        return read_settings({"random_state": self.seed} | answer if isinstance(answer, dict) else answer)

    def tree(self, settings: dict[str, Any]) -> DecisionTreeClassifier:
        return fit(self.settings(settings), *self.train)

    def fold_scores(self, settings: dict[str, Any], folds: Any = None) -> np.ndarray:
        """As `cross_val_score`, at a third of the cost. The settings must be ones that a tree accepts."""
        settings, folds = self.settings(settings), folds or self.setup.folds
        label = f"{type(folds).__name__}{vars(folds)}"
        if (key := (frozenset(settings.items() - DEFAULTS.items()), label)) not in self._scores:
            X, y = self.train
            if label not in self._splits:
                self._splits[label] = list(folds.split(X, y))
            tree = DecisionTreeClassifier(**settings)
            with config_context(skip_parameter_validation=True):
                self._scores[key] = np.array(
                    [
                        accuracy(tree.fit(X[learn], y[learn], check_input=False), X[held], y[held])
                        for learn, held in self._splits[label]
                    ]
                )
        return self._scores[key]

    def table(self, setting: str) -> dict[float, float]:
        return {value: self.fold_scores({setting: value}).mean() for value in self.grid(setting)}
