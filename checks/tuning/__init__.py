"""Checks for `tuning`: four cross-validation tables, the choices made from them, and one test score."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from operator import itemgetter
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from checks.shared.tree_settings import accuracy, fit, read_settings
from treegrade.judge.reading import COMPUTED, Later, choice, close, number, share
from treegrade.judge.tables import read_table
from treegrade.judge.verdict import NOT_ANSWERED, Mistake, all_of

GRIDS: dict[str, tuple[float, ...]] = {
    "max_depth": (2, 3, 4, 5, 6, 7, 10, 20),
    "min_samples_split": (2, 20, 60, 150, 500),
    "min_samples_leaf": (1, 5, 15, 40, 150),
    "ccp_alpha": (0, 0.002, 0.004, 0.008, 0.016, 0.05),
}
TABLE_SLACK = 0.005 + COMPUTED
CHOICE_SLACK = 0.03 + COMPUTED
SCORE_COLUMN = r"^(?!.*(train|std|time|rank|split|param))(?=.*(cv|mean|valid|acc|score))"
DEFAULTS = DecisionTreeClassifier().get_params()
FOLDS = StratifiedKFold(5)
OTHER_SPLITTERS = [
    *(kind(5, shuffle=True, random_state=seed) for seed in (0, 42) for kind in (StratifiedKFold, KFold)),
    *(KFold(5), StratifiedKFold(10), StratifiedKFold(3)),
]


NOT_THIS_TABLE = Mistake(
    "Table does not match your data",
    "Change only this question's setting, and use `folds`. If you changed NAME, run everything again.",
    reteach="For each value: a new tree, cross_val_score on the training rows, then the mean.",
)
MISSING_VALUES = Mistake(
    "Values missing from the table",
    "The table needs an entry for each value in the question.",
    reteach="Store each score inside the loop, under the value that produced it.",
)
TRAINING_SCORES = Mistake(
    "Scores on the training rows",
    "These trees were scored on the songs that they learned from. Which function holds some back?",
    reteach="Training accuracy always favours the largest tree. Cross-validation scores held-back rows.",
)
TEST_SCORES = Mistake(
    "Tunes on the test set",
    "The test songs stay sealed until the end. Compare trees with the training songs alone.",
    reteach="A test set that helped to choose the model can no longer judge it.",
)
ONE_FOLD = Mistake(
    "Keeps one fold instead of the mean",
    "`cross_val_score` gives five scores. The table needs a number that uses them all.",
    0.5,
    "One fold is noisy, and the best fold flatters. The mean of all five is the estimate.",
)
OTHER_FOLDS = Mistake(
    "Uses other folds",
    "This is cross-validation, but on a different split. Pass `cv=folds`.",
    0.75,
    "Compare models on the same folds, or a difference may come from the split.",
)
UNSEEDED = Mistake(
    "Ties broken differently",
    "Your small trees are right and the large ones differ a little. Give every tree `random_state=0`.",
    0.75,
    "Deep in a tree many splits tie. random_state fixes the choice, so that a result can be repeated.",
)
TOO_COMPLEX = Mistake(
    "Chooses a tree that overfits",
    "Another choice does clearly better in cross-validation. Follow the validation line, not the training one.",
    reteach="Choose from the top of the validation curve. The training curve never turns down.",
)
TOO_SIMPLE = Mistake(
    "Chooses a tree that underfits",
    "Another choice does clearly better in cross-validation. Simpler is better only while the score holds.",
    reteach="Prefer the simpler tree among near ties, not at any price.",
)
COUNTS_NODES = Mistake(
    "Counts nodes instead of leaves",
    "Your number includes the questions. Count only the ends of the branches.",
    reteach="A tree with n leaves has n - 1 questions, so 2n - 1 nodes.",
)
WRONG_LEAVES = Mistake(
    "Leaves of another tree",
    "Fit on all the training songs with `random_state=0`: first with no limits, then with `best_alpha` alone.",
    reteach="Cross-validation chooses the setting. The tree itself is then fitted on all the training rows.",
)
REPORTS_CV = Mistake(
    "Reports the cross-validated score",
    "That score helped to choose the tree. Which songs had no part in the choice?",
    reteach="The winner's validation score is a little optimistic, because it won. Report the test score.",
)
REPORTS_TRAINING = Mistake(
    "Reports the training score",
    "That is the score on the songs that the tree learned from.",
    reteach="The number to report comes from rows that were used neither to fit nor to choose.",
)
FITS_ON_TEST = Mistake(
    "Fits on the test rows",
    "The final tree must learn from the training songs alone. Look at what you pass to `fit`.",
    reteach="Call fit once, on the training rows. Fitting on the test rows turns them into training rows.",
)
WRONG_SCORE = Mistake(
    "Test score of another tree",
    "Fit a tree with exactly `final_settings` and `random_state=0` on all the training songs, then score it.",
    reteach="Refit the chosen settings on all the training rows, and score that tree once.",
)
TRUSTS_THE_WINNER = Mistake(
    "Trusts the best of many test scores",
    "Each score is part skill and part luck. What is likely to be true of the highest of 200?",
    reteach="Have everyone toss ten coins, and ask whether the winner will do as well next time.",
)


class Songs:
    """One student's data, and the scores of trees grown on it."""

    def __init__(self, data: SimpleNamespace) -> None:
        self.train = np.asarray(data.X_train, np.float32), np.asarray(data.y_train)
        self.test = np.asarray(data.X_test, np.float32), np.asarray(data.y_test)
        self._splits: dict[Any, list[tuple[np.ndarray, np.ndarray]]] = {}
        self._scores: dict[Any, np.ndarray] = {}

    @classmethod
    def of(cls, data: SimpleNamespace) -> "Songs":
        """Kept with the judge's data, so that later questions reuse the trees of earlier ones."""
        if not hasattr(data, "judged_songs"):
            data.judged_songs = cls(data)
        return data.judged_songs

    def tree(self, settings: dict[str, Any]) -> DecisionTreeClassifier:
        return fit(read_settings(settings), *self.train)

    def folds(self, settings: dict[str, Any], splitter: Any = FOLDS) -> np.ndarray:
        """As `cross_val_score`, at a third of the cost. The settings must be ones that a tree accepts."""
        settings = read_settings(settings)
        changed = settings.items() - DEFAULTS.items()
        if (key := (frozenset(changed), splitter)) not in self._scores:
            X, y = self.train
            if splitter not in self._splits:
                self._splits[splitter] = list(splitter.split(X, y))
            tree = DecisionTreeClassifier(**settings)
            with config_context(skip_parameter_validation=True):
                self._scores[key] = np.array(
                    [
                        accuracy(tree.fit(X[learn], y[learn], check_input=False), X[held], y[held])
                        for learn, held in self._splits[splitter]
                    ]
                )
        return self._scores[key]

    def table(self, setting: str) -> dict[float, float]:
        return {value: self.folds({setting: value}).mean() for value in GRIDS[setting]}


def check_sweep(setting: str, table: Later, chosen: Later, data: SimpleNamespace) -> None:
    songs = Songs.of(data)

    def check_choice() -> None:
        _check_choice({setting: _grid_value(chosen(), setting)}, {setting: table}, songs)

    _three_to_one(lambda: _check_table(setting, table(), songs), check_choice)


def _three_to_one(major: Callable[[], None], minor: Callable[[], None]) -> None:
    """The numbers outweigh the choice, because one choice suits most students' data."""
    try:
        major()
        outcome = None
    except Mistake as mistake:
        outcome = mistake

    def replay() -> None:
        if outcome:
            raise outcome

    all_of(replay, replay, replay, minor)


def _read_scores(answer: Any, setting: str) -> dict[float, float]:
    table = read_table(
        answer,
        GRIDS[setting],
        [SCORE_COLUMN],
        "a dict of one mean accuracy for each value",
        row_name="depth|samples|split$|leaf|alpha|setting|value",
        cell=share,
    )
    return {value: score for value, (score,) in table.items()}


def _grid_value(answer: Any, setting: str) -> float:
    value = number(answer)
    return int(value) if setting != "ccp_alpha" and value.is_integer() else value


def _check_table(setting: str, answer: Any, songs: Songs) -> None:
    if isinstance(answer, dict) and not answer:
        raise Mistake(NOT_ANSWERED, "The table is still empty.")
    found, reference = _read_scores(answer, setting), songs.table(setting)
    right = [value for value in found if abs(found[value] - reference[value]) <= TABLE_SLACK]
    if len(found) < len(reference):
        # A lone entry could be a lucky guess.
        raise MISSING_VALUES.worth(len(found) / len(reference) if len(right) == len(found) > 2 else 0)
    if len(right) == len(reference):
        return
    # Smallest tree first: it is the quickest to fit, and rules out most methods.
    values = sorted(found, reverse=setting != "max_depth")
    for method, mistake in _wrong_methods(songs):
        if all(close(found[value], method({setting: value}), decimals=3) for value in values):
            raise mistake
    # Ties are rare among large nodes, so under any seed the small trees agree to the last song.
    small_trees_agree = all(close(found[value], reference[value], decimals=3) for value in values[:2])
    if small_trees_agree and all(abs(found[value] - reference[value]) <= 0.03 for value in values):
        raise UNSEEDED
    raise NOT_THIS_TABLE


def _wrong_methods(songs: Songs) -> Iterator[tuple[Callable[..., float], Mistake]]:
    yield lambda settings: accuracy(songs.tree(settings), *songs.train), TRAINING_SCORES
    yield lambda settings: accuracy(songs.tree(settings), *songs.test), TEST_SCORES
    for pick in (max, min, itemgetter(0), itemgetter(-1)):
        yield lambda settings, pick=pick: pick(songs.folds(settings)), ONE_FOLD
    for splitter in OTHER_SPLITTERS:
        yield lambda settings, splitter=splitter: songs.folds(settings, splitter).mean(), OTHER_FOLDS


def _check_choice(settings: dict[str, Any], tables: Mapping[str, Later], songs: Songs) -> None:
    """Near the true best is right, and so is the best of the student's own tables."""
    leaves = songs.tree(settings).get_n_leaves()
    scores = {(name, value): score for name in tables for value, score in songs.table(name).items()}
    best = max(scores, key=scores.__getitem__)
    if songs.folds(settings).mean() >= scores[best] - CHOICE_SLACK or _joins_winners(settings, scores):
        return
    own: dict[tuple[str, float], float] = {}
    for name, table in tables.items():
        with suppress(Mistake):
            own |= {(name, value): score for value, score in _read_scores(table(), name).items()}
    if any(own.get(pair) == max(own.values()) for pair in settings.items() if pair in own):
        return
    raise TOO_COMPLEX if leaves > songs.tree(dict([best])).get_n_leaves() else TOO_SIMPLE


def _joins_winners(settings: dict[str, Any], scores: dict[tuple[str, float], float]) -> bool:
    """Each setting is a fair choice from its own table, and one of them from all the tables."""
    chosen = {name: scores.get((name, value), 0) for name, value in settings.items() if name != "random_state"}
    tops = {name: max((scores[pair] for pair in scores if pair[0] == name), default=1) for name in chosen}
    each_is_fair = all(score >= tops[name] - CHOICE_SLACK for name, score in chosen.items())
    return each_is_fair and max(chosen.values(), default=0) >= max(scores.values()) - CHOICE_SLACK


def check_leaves(before: Later, after: Later, best_alpha: Later, data: SimpleNamespace) -> None:
    songs = Songs.of(data)

    def expect(answer: Later, alpha: Later) -> None:
        found, tree = number(answer()), songs.tree({"ccp_alpha": number(alpha())})
        if found != tree.get_n_leaves():
            raise COUNTS_NODES if found == tree.tree_.node_count else WRONG_LEAVES

    all_of(lambda: expect(before, lambda: 0), lambda: expect(after, best_alpha))


def check_final(answer: Any, reported: Later, tables: Mapping[str, Later], data: SimpleNamespace) -> None:
    songs, settings = Songs.of(data), read_settings(answer)
    tree = songs.tree(settings)

    def check_report() -> None:
        found = share(reported())
        if close(found, accuracy(tree, *songs.test), decimals=3):
            return
        for score, mistake in [
            (accuracy(tree, *songs.train), REPORTS_TRAINING),
            (songs.folds(settings).mean(), REPORTS_CV),
            (accuracy(fit(settings, *songs.test), *songs.test), FITS_ON_TEST),
        ]:
            if close(found, score):
                raise mistake
        raise WRONG_SCORE

    _three_to_one(check_report, lambda: _check_choice(settings, tables, songs))


def check_next_year(answer: Any) -> None:
    if choice(answer, ("higher", "same", "lower")) != "lower":
        raise TRUSTS_THE_WINNER
