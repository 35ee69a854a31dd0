"""Checks for `tuning`: four cross-validation tables, the choices made from them, and one test score."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from operator import itemgetter
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from checks.shared.ties import explained_by_ties
from checks.shared.tree_settings import accuracy, fit
from checks.tuning import mistakes
from checks.tuning.songs import NO_LIMIT, Songs
from treegrade import Mistake, all_of
from treegrade.toolkit import COMPUTED, NOT_ANSWERED, Later, check_choice, close, number, read_table, share

TABLE_SLACK = 0.005 + COMPUTED
# Ties move the scores of large trees: this far on another processor, and this far under another seed.
PROCESSOR_SLACK, SEED_SLACK = 0.012, 0.03
CHOICE_SLACK = 0.03 + COMPUTED
# The numbers outweigh the choice, because one choice suits most students' data.
NUMBERS_THEN_CHOICE = [3, 1]
SCORE_COLUMN = r"^(?!.*(train|std|time|rank|split|param))(?=.*(cv|mean|valid|acc|score))"
SETTING_COLUMN = "depth|samples|split$|leaf|alpha|setting|value"
OTHER_FOLDS = [
    *(kind(5, shuffle=True, random_state=seed) for seed in (0, 42) for kind in (StratifiedKFold, KFold)),
    *(KFold(5), StratifiedKFold(5), StratifiedKFold(10), StratifiedKFold(3)),
]


def check_sweep(setting: str, table: Later, chosen: Later, setup: SimpleNamespace) -> None:
    songs = Songs(setup)
    all_of(
        lambda: _check_table(setting, table(), songs),
        lambda: _check_choice({setting: _grid_value(chosen(), setting)}, {setting: table}, songs),
        weights=NUMBERS_THEN_CHOICE,
    )


def _read_scores(answer: Any, grid: list[float]) -> dict[float, float]:
    if isinstance(answer, dict):
        answer = {NO_LIMIT if value is None else value: score for value, score in answer.items()}
    form = "a dict of one mean accuracy for each value"
    table = read_table(answer, grid, [SCORE_COLUMN], form, row_name=SETTING_COLUMN, cell=share)
    return {value: score for value, (score,) in table.items()}


def _grid_value(answer: Any, setting: str) -> float:
    value = number(answer)
    return int(value) if setting != "ccp_alpha" and value.is_integer() else value


def _check_table(setting: str, answer: Any, songs: Songs) -> None:
    if isinstance(answer, dict) and not answer:
        raise Mistake(NOT_ANSWERED, "The table is still empty.")
    found, reference = _read_scores(answer, songs.grid(setting)), songs.table(setting)
    gaps = np.array([abs(found[value] - reference[value]) for value in found])
    if len(found) < len(reference):
        # A lone entry could be a lucky guess.
        deserves_credit = len(found) > 2 and np.all(gaps <= TABLE_SLACK)
        raise mistakes.MISSING_VALUES.worth(len(found) / len(reference) if deserves_credit else 0)
    # Smallest tree first: it is the quickest to fit, and rules out most methods.
    values = sorted(found, reverse=setting != "max_depth")
    # Ties are rare among large nodes, so however they fall, the small trees agree to the last song.
    small_trees_agree = all(close(found[value], reference[value], decimals=3) for value in values[:2])
    if np.all(gaps <= (PROCESSOR_SLACK if small_trees_agree else TABLE_SLACK)):
        return
    for method, mistake in _wrong_methods(songs):
        if all(close(found[value], method({setting: value}), decimals=3) for value in values):
            raise mistake
    raise mistakes.UNSEEDED if small_trees_agree and np.all(gaps <= SEED_SLACK) else mistakes.NOT_THIS_TABLE


def _wrong_methods(songs: Songs) -> Iterator[tuple[Callable[..., float], Mistake]]:
    yield lambda settings: accuracy(songs.tree(settings), *songs.train), mistakes.TRAINING_SCORES
    yield lambda settings: accuracy(songs.tree(settings), *songs.test), mistakes.TEST_SCORES
    for pick in (max, min, itemgetter(0), itemgetter(-1)):
        yield lambda settings, pick=pick: pick(songs.fold_scores(settings)), mistakes.ONE_FOLD
    for folds in OTHER_FOLDS:
        yield lambda settings, folds=folds: songs.fold_scores(settings, folds).mean(), mistakes.OTHER_FOLDS


def _check_choice(settings: dict[str, Any], tables: Mapping[str, Later], songs: Songs) -> None:
    """Near the true best is right, and so is the best of the student's own tables."""
    leaves = songs.tree(settings).get_n_leaves()
    scores = {(name, value): score for name in tables for value, score in songs.table(name).items()}
    best = max(scores, key=scores.__getitem__)
    if songs.fold_scores(settings).mean() >= scores[best] - CHOICE_SLACK or _joins_winners(settings, scores):
        return
    own: dict[tuple[str, float], float] = {}
    for name, table in tables.items():
        with suppress(Mistake):
            own |= {(name, value): score for value, score in _read_scores(table(), songs.grid(name)).items()}
    if any(own.get(pair) == max(own.values()) for pair in settings.items() if pair in own):
        return
    raise mistakes.TOO_COMPLEX if leaves > songs.tree(dict([best])).get_n_leaves() else mistakes.TOO_SIMPLE


def _joins_winners(settings: dict[str, Any], scores: dict[tuple[str, float], float]) -> bool:
    """Each setting is a fair choice from its own table, and one of them from all the tables."""
    chosen = {name: scores.get((name, value), 0) for name, value in settings.items() if name != "random_state"}
    tops = {name: max((scores[pair] for pair in scores if pair[0] == name), default=1) for name in chosen}
    each_is_fair = all(score >= tops[name] - CHOICE_SLACK for name, score in chosen.items())
    return each_is_fair and max(chosen.values(), default=0) >= max(scores.values()) - CHOICE_SLACK


def check_leaves(before: Later, after: Later, best_alpha: Later, setup: SimpleNamespace) -> None:
    songs = Songs(setup)

    def check(answer: Later, alpha: Later) -> None:
        found, settings = number(answer()), {"ccp_alpha": number(alpha())}
        tree = songs.tree(settings)
        if found == tree.tree_.node_count != tree.get_n_leaves():
            raise mistakes.COUNTS_NODES
        if not explained_by_ties(found, tree.get_n_leaves(), lambda fit: fit(*songs.train, **settings).get_n_leaves()):
            raise mistakes.WRONG_LEAVES

    all_of(lambda: check(before, lambda: 0), lambda: check(after, best_alpha))


def check_final(answer: Any, reported: Later, tables: Mapping[str, Later], setup: SimpleNamespace) -> None:
    songs = Songs(setup)
    settings = songs.settings(answer)
    all_of(
        lambda: _check_report(share(reported()), settings, songs),
        lambda: _check_choice(settings, tables, songs),
        weights=NUMBERS_THEN_CHOICE,
    )


def _check_report(found: float, settings: dict[str, Any], songs: Songs) -> None:
    tree, (X, y) = songs.tree(settings), songs.test
    if close(found, expected := accuracy(tree, X, y), decimals=3):
        return
    for score, mistake in [
        (accuracy(tree, *songs.train), mistakes.REPORTS_TRAINING),
        (songs.fold_scores(settings).mean(), mistakes.REPORTS_CV),
        (accuracy(fit(settings, X, y), X, y), mistakes.FITS_ON_TEST),
    ]:
        if close(found, score):
            raise mistake
    if not explained_by_ties(found, expected, lambda fit: np.mean(fit(*songs.train, **settings).predict(X) == y)):
        raise mistakes.WRONG_SCORE


def check_next_year(variable: str, options: Mapping[str, str], right: str) -> None:
    check_choice(variable, options, right=right, mistakes=dict.fromkeys(options, mistakes.TRUSTS_THE_WINNER))
