"""Scoring a split and searching for the best, where each function builds on the ones before.

A function is right if it agrees with the reference, or with the reference rebuilt on the student's own
earlier functions. So one slip costs marks once.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from checks.impurity import formulas, inputs
from checks.impurity.formulas import gini_gain
from checks.impurity.measures import ROUNDS, agree, is_rounded, name_slip, timed_out
from checks.shared.containers import NEEDS_A_LIST, NEEDS_PANDAS, Adapter, wrong_container
from treegrade import Mistake, student
from treegrade.toolkit import COMPUTED, NOT_ANSWERED, Crash, close, items, number, review_if_caused_by, wrong_form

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


class _Unusable(Exception):
    """An earlier function gives nothing that a later one could build on."""


def check_split_impurity(functions: Functions) -> None:
    _unless_blocked(_check_split_impurity, functions, ["gini"])


def check_gain(functions: Functions) -> None:
    _unless_blocked(_check_gain, functions, ["gini", "split_impurity"])


def check_best_threshold(functions: Functions) -> None:
    _unless_blocked(_check_best_threshold, functions, ["gini", "split_impurity", "gain"])


def check_best_split(functions: Functions) -> None:
    _unless_blocked(_check_best_split, functions, ["gini", "split_impurity", "gain", "best_threshold"])


def _check_split_impurity(functions: Functions) -> None:
    scores: list[Score] = [partial(formulas.weighted, gini) for gini in (formulas.gini, _own(functions, "gini"))]
    _check_score(functions("split_impurity"), scores, formulas.split_slips)


def _check_gain(functions: Functions) -> None:
    gini, split = _own(functions, "gini"), _own(functions, "split_impurity")
    scores: list[Score] = [
        gini_gain,
        partial(formulas.gain, gini),
        lambda left, right: gini(np.concatenate([left, right])) - split(left, right),
    ]
    _check_score(functions("gain"), scores, formulas.gain_slips)


def _check_score(function: Callable[..., Any], scores: list[Score], slips: Callable[..., formulas.Slips]) -> None:
    """The first of `scores` is the reference, and the others rest on the student's earlier functions."""
    cases = inputs.children(student.rng("children"))
    found = [number(function(*case)) for case in cases]

    def follows(score: Score) -> bool:
        return np.ptp(found) > COMPUTED and agree(found, [score(*case) for case in cases])

    if any(_holds(follows, score) for score in scores):
        return
    if is_rounded(found, [scores[0](*case) for case in cases]):
        raise ROUNDS
    raise name_slip(found, [slips(formulas.gini, *case) for case in cases])


def _check_best_threshold(functions: Functions) -> None:
    cases = inputs.columns(student.rng("columns"))
    cuts = [number(functions("best_threshold")(*case)) for case in cases]

    def best_by(score: Score, shift: float = 0) -> bool:
        found = [_score_at(score, *case, cut + shift) for case, cut in zip(cases, cuts, strict=True)]
        return _tops(found, [inputs.scan(score, *case) for case in cases])

    if any(_holds(best_by, score) for score in _scores(functions)):
        return
    if best_by(lambda left, right: -gini_gain(left, right)):
        raise WORST
    if best_by(lambda left, right: -formulas.gini(left) - formulas.gini(right)):
        raise formulas.UNWEIGHTED
    gains = [inputs.scan(gini_gain, *case).max() for case in cases]
    impurities = [formulas.gini(labels) - gain for (_, labels), gain in zip(cases, gains, strict=True)]
    if agree(cuts, gains) or agree(cuts, impurities):
        raise SCORE_RETURNED
    raise ONE_OFF if best_by(gini_gain, shift=-1e-9) else NOT_BEST


def _check_best_split(functions: Functions) -> None:
    cases = inputs.tables(student.rng("tables"))
    pairs = [_pair(functions("best_split")(*case)) for case in cases]

    def best_by(score: Score, own_cuts: bool = False) -> bool:
        threshold, found = _own(functions, "best_threshold") if own_cuts else None, []
        for (table, labels), (column, cut) in zip(cases, pairs, strict=True):
            if column not in range(table.shape[1]):
                return False
            values = table[:, int(column)]
            if threshold and not close(cut, threshold(values, labels)):
                return False
            found.append(_score_at(score, values, labels, cut))
        return _tops(found, [_rivals(score, threshold, *case) for case in cases])

    if any(_holds(best_by, score, own) for score in _scores(functions) for own in (False, True)):
        return
    pairs = [(cut, column) for column, cut in pairs]
    raise SWAPPED if best_by(gini_gain) else NOT_BEST_COLUMN


def _unless_blocked(check: Callable[[Functions], None], functions: Functions, earlier: Sequence[str]) -> None:
    """Run the check, but charge this function with no failure that an earlier one may have caused."""

    def adapted(adapt: Adapter) -> None:
        check(lambda name: adapt(functions(name)))

    try:
        check(functions)
    except Mistake as mistake:
        crash = mistake if isinstance(mistake, Crash) else None
        # Trying the earlier functions again would take the whole time limit each.
        for name in (name for name in earlier if crash and timed_out(crash) and name in crash.endless):
            review_if_caused_by(mistake, name)
        if mistake.name == NOT_ANSWERED or timed_out(mistake):
            raise
        broken = [name for name in earlier if _is_useless(functions, name, bool(crash))]
        container = crash and wrong_container(crash, adapted)
        if crash and container in (NEEDS_A_LIST, NEEDS_PANDAS) and any(map(crash.may_come_from, broken)):
            return  # It is right on what the earlier function needs, which has paid for that already.
        for name in broken:
            review_if_caused_by(mistake, name)
        raise container or mistake from None


def _is_useless(functions: Functions, name: str, crashed: bool) -> bool:
    """Whether an earlier function gives nothing to build on. Calling an unanswered one can only cause a crash."""
    cases: Sequence[tuple[np.ndarray, ...]] = inputs.children(student.rng("children"))
    if name == "gini":
        cases = [(child,) for children in cases for child in children]
    elif name == "gain":  # A search needs it to tell apart the splits of one parent.
        _, labels = inputs.columns(student.rng("columns"))[0]
        cases = [(np.sort(labels)[:size], np.sort(labels)[size:]) for size in range(1, len(labels))]
    elif name == "best_threshold":
        cases = inputs.columns(student.rng("columns"))
    try:
        results = [_own(functions, name)(*case) for case in cases]
    except _Unusable as fault:
        return crashed or fault.args[0] != NOT_ANSWERED
    cuts_nothing = name == "best_threshold" and not cases[0][0].min() <= results[0] < cases[0][0].max()
    return cuts_nothing or np.ptp(results) < COMPUTED


def _own(functions: Functions, name: str) -> Callable[..., float]:
    """The student's earlier function, as one that gives a finite number."""

    def call(*args: np.ndarray) -> float:
        try:
            result = number(functions(name)(*args))
        except Mistake as mistake:
            raise _Unusable(mistake.name) from None
        if not math.isfinite(result):
            raise _Unusable(result)
        return result

    return call


def _holds(test: Callable[..., bool], *args: Any) -> bool:
    try:
        return test(*args)
    except _Unusable:
        return False


def _scores(functions: Functions) -> list[Score]:
    """What a search may rightly maximise."""
    split = _own(functions, "split_impurity")
    return [gini_gain, _own(functions, "gain"), lambda left, right: -split(left, right)]


def _score_at(score: Score, values: np.ndarray, labels: np.ndarray, cut: float) -> float:
    left = values <= cut
    return score(labels[left], labels[~left]) if 0 < left.sum() < len(left) else -math.inf


def _rivals(score: Score, threshold: Callable[..., float] | None, table: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The scores to beat: of every cut in every column or, given `threshold`, of the cuts that it chooses."""
    if threshold is None:
        return np.concatenate([inputs.scan(score, values, labels) for values in table.T])
    return np.array([_score_at(score, values, labels, threshold(values, labels)) for values in table.T])


def _tops(found: Sequence[float], rivals: Sequence[np.ndarray]) -> bool:
    """Whether each score is the best of its rivals. A score that rates all splits alike makes none the best."""
    is_best = all(own >= others.max() - 1e-9 for own, others in zip(found, rivals, strict=True))
    return is_best and any(others.max() > others.min() + 1e-9 for others in rivals)


def _pair(answer: Any) -> tuple[float, float]:
    expected = "a pair, (column, threshold)"
    members = items(answer, expected)
    if len(members) != 2:
        raise wrong_form(expected)
    return number(members[0]), number(members[1])
