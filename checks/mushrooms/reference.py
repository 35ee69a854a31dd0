"""The mushroom lab's right answers. Everyone has the same data, so each is worked out once."""

import io
from functools import cached_property, lru_cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.tree import DecisionTreeClassifier

Rows = tuple[np.ndarray, np.ndarray]
KEY_DEPTH = 5  # Of the tree whose importances are read, and which is saved.


def fit(rows: Rows, depth: int | None) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(max_depth=depth, random_state=42).fit(*rows)


class Lab:
    def __init__(self, csv: bytes, legend: dict[str, str], depths: list[int | None]) -> None:
        self.values = {column: words.split() for column, words in legend.items()}
        self.features, self.depths = list(legend), depths
        table = pd.read_csv(io.BytesIO(csv))
        X = np.column_stack([pd.Index(words).get_indexer(table[name]) for name, words in self.values.items()])
        y = (table["class"] == "poisonous").to_numpy(int)
        train, test = train_test_split(np.arange(len(y)), test_size=0.25, random_state=42, stratify=y)
        small, _ = train_test_split(train, train_size=60, random_state=42, stratify=y[train])
        self.everything = X, y
        self.train, self.test, self.small = ((X[rows], y[rows]) for rows in (train, test, small))
        self.train_words = table.loc[train, self.features]

    def sweep(self, fitted_on: Rows, *scored_on: Rows) -> np.ndarray:
        """For each of `scored_on`, the accuracy at every depth."""
        trees = [fit(fitted_on, depth) for depth in self.depths]
        return np.array([[np.mean(tree.predict(X) == y) for tree in trees] for X, y in scored_on])

    @cached_property
    def trees(self) -> dict[int | None, DecisionTreeClassifier]:
        return {depth: fit(self.train, depth) for depth in self.depths}

    @cached_property
    def scores(self) -> np.ndarray:
        return self.sweep(self.train, self.train, self.test)

    @cached_property
    def leaked_scores(self) -> np.ndarray:
        return self.sweep(self.everything, self.train, self.test)

    @cached_property
    def small_scores(self) -> np.ndarray:
        """On the 60 rows, on the test set, and on the whole training set."""
        return self.sweep(self.small, self.small, self.test, self.train)

    @cached_property
    def cv_scores(self) -> np.ndarray:
        X, y = self.train
        folds = StratifiedKFold(5, shuffle=True, random_state=42).split(X, y)
        return np.mean([self.sweep((X[seen], y[seen]), (X[held], y[held]))[0] for seen, held in folds], 0)

    @cached_property
    def importances(self) -> pd.Series:
        return pd.Series(self.trees[KEY_DEPTH].feature_importances_, self.features)

    @cached_property
    def onehot_importances(self) -> pd.Series:
        X = pd.get_dummies(self.train_words)
        return pd.Series(fit((X.to_numpy(), self.train[1]), KEY_DEPTH).feature_importances_, X.columns)


def lab(csv: bytes, setup: SimpleNamespace) -> Lab:
    return _lab(csv, tuple(setup.LEGEND.items()), tuple(setup.DEPTHS))


@lru_cache(maxsize=2)
def _lab(csv: bytes, legend: tuple[tuple[str, str], ...], depths: tuple[int | None, ...]) -> Lab:
    return Lab(csv, dict(legend), list(depths))
