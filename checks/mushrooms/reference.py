"""The mushroom lab's right answers. Everyone has the same data, so each is worked out once."""

import io
from functools import cached_property
from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

Rows = tuple[np.ndarray, np.ndarray]


class Lab:
    def __init__(self, csv: bytes, setup: SimpleNamespace) -> None:
        self.values, self.features, self.depths = setup.VALUES, list(setup.VALUES), setup.DEPTHS
        self.setup, self._trees = setup, dict[int | None, DecisionTreeClassifier]()
        table = pd.read_csv(io.BytesIO(csv))
        X = np.column_stack([pd.Index(words).get_indexer(table[name]) for name, words in self.values.items()])
        y, seed = (table["class"] == "poisonous").to_numpy(int), setup.SPLIT_SEED
        train, test = train_test_split(np.arange(len(y)), test_size=setup.TEST_SHARE, random_state=seed, stratify=y)
        small, _ = train_test_split(train, train_size=setup.SMALL_ROWS, random_state=seed, stratify=y[train])
        self.everything = X, y
        self.train, self.test, self.small = ((X[rows], y[rows]) for rows in (train, test, small))
        self.train_words = table.loc[train, self.features]

    def fit(self, rows: Rows, depth: int | None) -> DecisionTreeClassifier:
        return DecisionTreeClassifier(max_depth=depth, random_state=self.setup.TREE_SEED).fit(*rows)

    def tree(self, depth: int | None) -> DecisionTreeClassifier:
        """Fitted on the training set."""
        if depth not in self._trees:
            self._trees[depth] = self.fit(self.train, depth)
        return self._trees[depth]

    def sweep(self, fitted_on: Rows, *scored_on: Rows) -> np.ndarray:
        """For each of `scored_on`, the accuracy at every depth."""
        trees = [self.fit(fitted_on, depth) for depth in self.depths]
        return np.array([[np.mean(tree.predict(X) == y) for tree in trees] for X, y in scored_on])

    @cached_property
    def scores(self) -> np.ndarray:
        return self.sweep(self.train, self.train, self.test)

    @cached_property
    def leaked_scores(self) -> np.ndarray:
        return self.sweep(self.everything, self.train, self.test)

    @cached_property
    def small_scores(self) -> np.ndarray:
        """On the small sample, on the test set, and on the whole training set."""
        return self.sweep(self.small, self.small, self.test, self.train)

    @cached_property
    def cv_scores(self) -> np.ndarray:
        X, y = self.train
        folds = self.setup.FOLDS.split(X, y)
        return np.mean([self.sweep((X[seen], y[seen]), (X[held], y[held]))[0] for seen, held in folds], 0)

    @cached_property
    def importances(self) -> pd.Series:
        return pd.Series(self.tree(self.setup.KEY_DEPTH).feature_importances_, self.features)

    @cached_property
    def onehot_importances(self) -> pd.Series:
        X = pd.get_dummies(self.train_words)
        tree = self.fit((X.to_numpy(), self.train[1]), self.setup.KEY_DEPTH)
        return pd.Series(tree.feature_importances_, X.columns)


_labs: dict[tuple[bytes, str], Lab] = {}


def lab(csv: bytes, setup: SimpleNamespace) -> Lab:
    """The same one for every student, until the data or a constant of the set-up cell changes."""
    names = ["VALUES", "DEPTHS", "CARD_DEPTH", "KEY_DEPTH", "SMALL_ROWS", "TEST_SHARE", "SPLIT_SEED", "TREE_SEED"]
    key = csv, repr([vars(setup.FOLDS), *(getattr(setup, name) for name in names)])
    if key not in _labs:
        _labs[key] = Lab(csv, setup)
    return _labs[key]
