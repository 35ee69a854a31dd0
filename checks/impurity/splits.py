"""Scoring a split and searching for the best, where each function builds on the ones before.

A function is right if it agrees with the reference, or with the reference rebuilt on the student's own
earlier functions. So one slip costs marks once.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from checks.impurity import formulas
from checks.impurity.measures import ROUNDS, agree, is_rounded, name_slip
from treegrade.judge import reading
from treegrade.judge.verdict import NOT_ANSWERED, Crash, Mistake, Review

Functions = Callable[[str], Callable[..., Any]]
Score = Callable[[np.ndarray, np.ndarray], float]

WORST = Mistake(
    "Picks the worst split",
    "Should the search look for the highest or the lowest value of the score that you use?",
    credit=0.25,
    reteach="Highest gain and lowest impurity are the same split. Mixing the two finds the worst.",
)
SCORE_RETURNED = Mistake(
    "Returns the score, not the threshold",
    "You found how good the best split is. The question asks where it is.",
    credit=0.5,
    reteach="A search keeps two things: the best score so far, and the choice that earned it.",
)
ONE_OFF = Mistake(
    "Threshold on the wrong side of the gap",
    "Rows with `value <= threshold` go left. Return the midpoint between two neighbouring values.",
    credit=0.5,
    reteach="A midpoint leaves no doubt about which side a training value falls on.",
)
NOT_BEST = Mistake(
    "Not the best threshold",
    "Try every midpoint of the sorted, distinct values, the first and the last too, and keep the best.",
    reteach="The search is exhaustive: sort, take every midpoint, score each, keep the best.",
)
NOT_BEST_COLUMN = Mistake(
    "Not the best feature",
    "Look at every column, however many `X` has, and compare them by the gain of their best thresholds.",
    reteach="Features compete by gain. Their thresholds are in different units and cannot be compared.",
)
SWAPPED = Mistake(
    "Pair in the wrong order",
    "Return the column first, then the threshold.",
    credit=0.75,
    reteach="Callers rely on the order of a returned pair: check it against the docstring.",
)

CHILDREN = [
    (np.array([0, 0, 0, 1, 0, 0, 0]), np.array([1, 1, 0])),
    (np.array([1, 0]), np.array([2, 1, 2, 2, 0, 2, 1, 2, 2])),
    (np.array([0]), np.array([0, 1, 1, 0, 1, 1])),
]
# The best cut is in the middle, then first, then last. Unweighted children would cut the first elsewhere.
COLUMNS = [
    (np.array([31.0, 12, 47, 25, 18, 52, 40, 25, 60, 36]), np.array([1, 0, 1, 0, 1, 1, 1, 0, 0, 1])),
    (np.array([4.5, -3, 2, 7, 2, 9.5]), np.array([1, 0, 1, 1, 1, 1])),
    (np.array([2.2, 2.9, 2.0, 2.4, 2.1, 2.7, 2.9]), np.array([0, 2, 1, 0, 0, 1, 2])),
    (np.array([15.0, 11, 19, 13, 17, 12, 18, 14, 16]), np.array([1, 0, 1, 0, 1, 1, 1, 0, 0])),
]


def _table(columns: int, best: int) -> tuple[np.ndarray, np.ndarray]:
    """Twelve rows of noise on mixed scales, but for one column that nearly sorts the labels."""
    rng = np.random.RandomState(columns)
    labels = rng.permutation([0] * 7 + [1] * 5)
    table = rng.randint(1, 6, (12, columns)).astype(float)
    table[:, best] += 4 * labels
    return table * rng.permutation([1, 10, 100, 3, 30])[:columns] + 20, labels


TABLES = [_table(3, best=1), _table(2, best=0), _table(4, best=3)]


class _Unusable(Exception):
    """An earlier function gives nothing that a later one could build on."""


def check_split_impurity(functions: Functions) -> None:
    own = partial(formulas.weighted, _own(functions, "gini"))
    right = partial(formulas.weighted, formulas.gini)
    _check_score(functions, "split_impurity", right, [own], formulas.split_slips)


def check_gain(functions: Functions) -> None:
    gini, split = _own(functions, "gini"), _own(functions, "split_impurity")
    own: list[Score] = [
        partial(formulas.gain, gini),
        lambda left, right: gini(np.concatenate([left, right])) - split(left, right),
    ]
    _check_score(functions, "gain", _true_gain, own, formulas.gain_slips)


def check_best_threshold(functions: Functions) -> None:
    def check() -> None:
        cuts = [reading.number(functions("best_threshold")(*case)) for case in COLUMNS]

        def best_by(score: Score) -> bool:
            return all(_is_best(score, *case, cut) for case, cut in zip(COLUMNS, cuts, strict=True))

        if any(_holds(best_by, score) for score in _scores(functions)):
            return
        if best_by(lambda left, right: -_true_gain(left, right)):
            raise WORST
        if best_by(lambda left, right: -formulas.gini(left) - formulas.gini(right)):
            raise formulas.UNWEIGHTED
        gains = [max(_scan(_true_gain, *case).values()) for case in COLUMNS]
        impurities = [formulas.gini(labels) - gain for (_, labels), gain in zip(COLUMNS, gains, strict=True)]
        if agree(cuts, gains) or agree(cuts, impurities):
            raise SCORE_RETURNED
        cuts = [cut - 1e-9 for cut in cuts]
        raise ONE_OFF if best_by(_true_gain) else NOT_BEST

    _unless_blocked(check, functions, ["gini", "split_impurity", "gain"])


def check_best_split(functions: Functions) -> None:
    def check() -> None:
        pairs = [_pair(functions("best_split")(*case)) for case in TABLES]

        def best_by(score: Score, own_cuts: bool = False) -> bool:
            threshold = _own(functions, "best_threshold") if own_cuts else None
            return all(_is_best_pair(score, threshold, *case, *pair) for case, pair in zip(TABLES, pairs, strict=True))

        if any(_holds(best_by, score, own) for score in _scores(functions) for own in (False, True)):
            return
        pairs = [(cut, column) for column, cut in pairs]
        raise SWAPPED if best_by(_true_gain) else NOT_BEST_COLUMN

    _unless_blocked(check, functions, ["gini", "split_impurity", "gain", "best_threshold"])


def _check_score(
    functions: Functions, name: str, right: Score, own: Iterable[Score], slips: Callable[..., formulas.Slips]
) -> None:
    def check() -> None:
        found = [reading.number(functions(name)(*case)) for case in CHILDREN]

        def follows(score: Score) -> bool:
            return np.ptp(found) > reading.COMPUTED and agree(found, [score(*case) for case in CHILDREN])

        if any(_holds(follows, score) for score in [right, *own]):
            return
        if is_rounded(found, [right(*case) for case in CHILDREN]):
            raise ROUNDS
        raise name_slip(found, [slips(formulas.gini, *case) for case in CHILDREN])

    _unless_blocked(check, functions, ["gini"] if name == "split_impurity" else ["gini", "split_impurity"])


def _unless_blocked(check: Callable[[], None], functions: Functions, earlier: Sequence[str]) -> None:
    """Run the check, but leave a failure to the instructor if a useless earlier function may be its cause."""
    try:
        check()
    except Mistake as mistake:
        if mistake.name == NOT_ANSWERED or _timed_out(mistake):
            raise
        trials: dict[str, Sequence[tuple[np.ndarray, ...]]] = {
            "gini": [(child,) for children in CHILDREN for child in children],
            "best_threshold": COLUMNS,
        }
        for name in earlier:
            try:
                results = [_own(functions, name)(*case) for case in trials.get(name, CHILDREN)]
            except _Unusable as fault:
                # Only a crash can come from calling a function that gives no number.
                if not isinstance(mistake, Crash) and fault.args[0] == NOT_ANSWERED:
                    continue
                results = [0]
            cuts_nothing = name == "best_threshold" and not COLUMNS[0][0].min() <= results[0] < COLUMNS[0][0].max()
            if cuts_nothing or np.ptp(results) < reading.COMPUTED:
                raise Review(f"It may fail only because `{name}` does not work. Mark the code by eye.") from None
        raise


def _own(functions: Functions, name: str) -> Callable[..., float]:
    """The student's earlier function, as one that gives a finite number."""

    def call(*args: np.ndarray) -> float:
        try:
            result = reading.number(functions(name)(*args))
        except Mistake as mistake:
            raise _Unusable(mistake.name) from None
        if not math.isfinite(result):
            raise _Unusable(result)
        return result

    return call


def _timed_out(mistake: Mistake) -> bool:
    return isinstance(mistake, Crash) and mistake.error == "CellTimeoutError"


def _holds(test: Callable[..., bool], *args: Any) -> bool:
    try:
        return test(*args)
    except _Unusable:
        return False


def _true_gain(left: np.ndarray, right: np.ndarray) -> float:
    return formulas.gain(formulas.gini, left, right)


def _scores(functions: Functions) -> list[Score]:
    """What a search may rightly maximise."""
    split = _own(functions, "split_impurity")
    return [_true_gain, _own(functions, "gain"), lambda left, right: -split(left, right)]


def _score_at(score: Score, values: np.ndarray, labels: np.ndarray, cut: float) -> float:
    left = values <= cut
    return score(labels[left], labels[~left]) if 0 < left.sum() < len(left) else -math.inf


def _scan(score: Score, values: np.ndarray, labels: np.ndarray) -> dict[float, float]:
    return {cut: _score_at(score, values, labels, cut) for cut in np.unique(values)[:-1]}


def _is_best(score: Score, values: np.ndarray, labels: np.ndarray, cut: float) -> bool:
    return _tops(_score_at(score, values, labels, cut), list(_scan(score, values, labels).values()))


def _is_best_pair(
    score: Score,
    threshold: Callable[..., float] | None,
    table: np.ndarray,
    labels: np.ndarray,
    column: float,
    cut: float,
) -> bool:
    """Whether no column does better: at any cut or, given `threshold`, at the cut that it chooses."""
    if column not in range(table.shape[1]):
        return False
    found = _score_at(score, table[:, int(column)], labels, cut)
    if threshold is None:
        return _tops(found, [rival for values in table.T for rival in _scan(score, values, labels).values()])
    cuts = [threshold(values, labels) for values in table.T]
    rivals = [_score_at(score, values, labels, own) for values, own in zip(table.T, cuts, strict=True)]
    return reading.close(cut, cuts[int(column)]) and _tops(found, rivals)


def _tops(found: float, rivals: Sequence[float]) -> bool:
    """A score that rates every split alike makes none of them the best."""
    return found >= max(rivals) - 1e-9 and max(rivals) > min(rivals) + 1e-9


def _pair(answer: Any) -> tuple[float, float]:
    expected = "a pair, (column, threshold)"
    members = reading.items(answer, expected)
    if len(members) != 2:
        raise reading.wrong_form(expected)
    return reading.number(members[0]), reading.number(members[1])
