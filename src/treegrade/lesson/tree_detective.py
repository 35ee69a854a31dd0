"""Checks for `tree_detective`: three trees, a rule to diagnose them, and an experiment on depth."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from treegrade.judge.verdict import Mistake, all_of
from treegrade.lesson.reading import COMPUTED, choice, items, number, wrong_form
from treegrade.lesson.score_table import Table, read_table
from treegrade.lesson.words import BREAK, Vocabulary, check_blank

DEPTHS = (1, 2, 3, 5, 10)
BEST_DEPTH = 2  # In every variant: the pool is selected for it.
CONTROLS = ("max_depth", "min_samples_split", "min_samples_leaf", "ccp_alpha")
NOT_CONTROLS = ("criterion", "random_state")
RISE = "rise, rises, increase, increases, up, go up, goes up, higher, improve, improves"
FALL = "fall, falls, decrease, decreases, down, go down, goes down, lower, drop, drops"
STAY = "stay, stays, same, unchanged"
DIAGNOSES = Vocabulary(
    {"overfit": "overfit, overfitting", "underfit": "underfit, underfitting", "good fit": "good fit, good"}
)

Later = Callable[[], Any]  # An answer that is fetched when needed, so that one blank spoils no other part.

SIMPLEST_AS_COMPLEX = Mistake(
    "Picks the simplest tree as the most complex",
    "Complexity is about how many questions a tree asks. Compare the three drawings.",
    reteach="Complexity is size: count the leaves. Each leaf is one more rule that the tree believes.",
)
BEST_AS_COMPLEX = Mistake(
    "Confuses complex with accurate",
    "The question is about the size of the tree, not about how well it scores.",
    reteach="Put the three drawings beside their test scores: the biggest tree is not the best one.",
)
UNDERFIT_AS_OVERFIT = Mistake(
    "Confuses underfitting with overfitting",
    "That tree does about as well on new plants as on its own. Compare each tree's two scores.",
    reteach="Underfit: both scores low and close. Overfit: training high, test far below it.",
)
GOOD_AS_OVERFIT = Mistake(
    "Takes any gap for overfitting",
    "A small gap is normal. Which tree loses most when it meets new plants?",
    reteach="Nearly every model scores a little higher in training. Worry when the gap is wide.",
)
REASONS = {
    "1": Mistake(
        "Blames the test data",
        "Another tree does well on those same test plants. What did this one do differently?",
        reteach="All three trees sat the same test and one did well, so the fault is in the tree.",
    ),
    "2": Mistake(
        "Thinks the perfect tree is too simple",
        "Could a tree that is too small get every training plant right?",
        reteach="A tree that is too simple fails in training too. A perfect score rules that out.",
    ),
    "4": Mistake(
        "Blames the size of the test set",
        "Accuracy is a share. Did the other two trees lose as much on the same 2,000 plants?",
        reteach="A larger test set makes the score more precise, not lower.",
    ),
}
NOT_A_CONTROL = Mistake(
    "Lists a setting that does not limit growth",
    "For each name in your list, ask: can it stop a tree from growing until every leaf is pure?",
    reteach="criterion and random_state choose between splits. Neither ever tells the tree to stop.",
)
MISSES_A_CONTROL = Mistake(
    "Misses a complexity control",
    "Depth is not the only limit. What else stops a split, or undoes one?",
    reteach="Limit the depth, demand rows to split, demand rows in a leaf, or prune afterwards.",
)
TRAINING_NOT_RISING = Mistake(
    "Expects depth not to help in training",
    "Each new split is chosen to fit the training plants. Check against your table.",
    reteach="A deeper tree keeps its earlier splits and adds more, so training accuracy cannot fall.",
)
TEST_NOT_FALLING = Mistake(
    "Expects more depth to be harmless",
    "Once the real pattern is learned, what is left for new splits to fit? Check against your table.",
    reteach="Past the real pattern, new splits fit luck, and overrule predictions that were right.",
)
WRONG_DIAGNOSIS = Mistake(
    "Does not follow the rule",
    "Go through the table line by line, and try your function on cases of your own.",
    reteach="Turn the table into if, elif and else, one line at a time and in its order.",
)
NOT_THESE_TREES = Mistake(
    "Table does not match your data",
    "Fit a new tree on your own training plants for each depth. If you changed NAME, run everything again.",
    reteach="For each depth: make a tree, fit it on the training rows, then score it on both sets.",
)
SWAPPED = Mistake(
    "Training and test swapped",
    "Check which accuracy goes in which column.",
    0.5,
    "Sanity-check a table: a deep tree should do best on the rows that it learned from.",
)
SCORED_TWICE = Mistake(
    "Scores the training rows twice",
    "Your two columns are the same. Which rows should the test accuracy come from?",
    0.25,
    "A test score has to come from rows that the tree did not learn from.",
)
FITS_ON_TEST = Mistake(
    "Fits on the test rows",
    "A tree must learn from the training plants alone. Look at what you pass to `fit`.",
    0.25,
    "Call fit once, on the training rows. Fitting on the test rows turns them into training rows.",
)
MISSING_DEPTHS = Mistake(
    "Depths missing from the table",
    "The table needs a row for each of the five depths in the question.",
    reteach="Append inside the loop, and read the finished table before moving on.",
)
ONE_SLIP = Mistake(
    "One number is off",
    "All but one of your numbers are right. Let the code fill the table instead of typing it.",
    0.75,
    "Collect results in code. Retyping numbers is where slips creep in.",
)
UNSEEDED = Mistake(
    "Ties broken differently",
    "Your shallow trees are right and the deep ones differ a little. Give every tree `random_state=0`.",
    0.75,
    "Deep in a tree many splits tie. random_state fixes the choice, so that a result can be repeated.",
)
BY_TRAINING = Mistake(
    "Chooses depth by training accuracy",
    "The garden centre cares about plants that the tree has not seen. Which line shows those?",
    reteach="Training accuracy always votes for the deepest tree. Choose by held-back data.",
)
NOT_THE_PEAK = Mistake(
    "Misreads the test curve",
    "Follow the test accuracy from one depth to the next. Where does it turn?",
    reteach="Trace the test curve with the class: it climbs, peaks and falls. Ship the peak.",
)
DIAL = Mistake(
    "Mixes up bias and variance",
    "Look at the fresh samples again. Which trees agree with each other, and still fall short?",
    reteach="Shallow trees are steadily wrong: bias. Deep trees change with every sample: variance.",
)


def check_most_complex(answer: Any, data: SimpleNamespace) -> None:
    _check_letter(answer, data, {1: SIMPLEST_AS_COMPLEX, 2: BEST_AS_COMPLEX})


def check_overfit_tree(answer: Any, data: SimpleNamespace) -> None:
    _check_letter(answer, data, {1: UNDERFIT_AS_OVERFIT, 2: GOOD_AS_OVERFIT})


def _check_letter(answer: Any, data: SimpleNamespace, wrong_depths: dict[int, Mistake]) -> None:
    if mistake := wrong_depths.get(data.trees[choice(answer, "ABC")].max_depth):
        raise mistake


def check_reason(answer: Any) -> None:
    if mistake := REASONS.get(choice(answer, "1234")):
        raise mistake


def check_controls(answer: Any) -> None:
    typed = answer.split(",") if isinstance(answer, str) else items(answer, "a list of names")
    named = {choice(name, CONTROLS + NOT_CONTROLS) for name in typed}
    right, wrong = len(named & set(CONTROLS)), len(named & set(NOT_CONTROLS))
    # Listing everything comes to nothing.
    credit = max(right / len(CONTROLS) - wrong / len(NOT_CONTROLS), 0)
    if credit < 1:
        raise (NOT_A_CONTROL if wrong else MISSES_A_CONTROL).worth(credit)


def check_more_depth(training_will: Later, test_will: Later) -> None:
    training = Vocabulary({"rise": RISE, TRAINING_NOT_RISING: f"{FALL}, {STAY}"})
    test = Vocabulary({"fall": FALL, TEST_NOT_FALLING: f"{RISE}, {STAY}"})
    all_of(lambda: check_blank(training_will(), training, "rise"), lambda: check_blank(test_will(), test, "fall"))


def check_dial(high_bias: Any, high_variance: Any) -> None:
    check_blank(high_bias, Vocabulary({"shallow": "shallow", DIAL: "deep"}), "shallow")
    check_blank(high_variance, Vocabulary({"deep": "deep", DIAL: "shallow"}), "deep")


def _diagnosis(result: Any) -> str:
    match [word.meaning for word in DIAGNOSES.read(result) if not word.negated and word.meaning != BREAK]:
        case ["overfit" | "underfit" | "good fit" as meaning]:
            return meaning
    raise wrong_form('"overfit", "underfit" or "good fit"')


def _rule(train: float, test: float) -> str:
    return "overfit" if train - test > 0.1 else "underfit" if train < 0.85 else "good fit"


# No gap is exactly 0.10, where the answer would hang on floating-point rounding.
CASES = [
    *[(1.0, 0.71), (0.97, 0.86), (0.9, 0.5), (0.8, 0.55), (0.7, 0.59)],
    *[(0.82, 0.8), (0.5, 0.5), (0.84, 0.75), (0.849, 0.87), (0.6, 0.75)],
    *[(0.94, 0.89), (1.0, 1.0), (0.99, 0.9), (0.88, 0.8), (0.85, 0.85), (0.86, 0.99)],
]
MISREAD_RULES: list[tuple[Callable[[float, float], str], Mistake]] = [
    (
        lambda train, test: "underfit" if train < 0.85 else _rule(train, test),
        Mistake(
            "Checks the rules in the wrong order",
            "When two lines of the table both apply, which one wins?",
            0.6,
            "In an if/elif chain the first true test wins. A wide gap is overfitting at any training score.",
        ),
    ),
    (
        lambda train, test: "overfit" if abs(train - test) > 0.1 else _rule(train, test),
        Mistake(
            "Counts a gap in either direction",
            "Has a model overfit if it does better on the test rows than in training?",
            0.6,
            "Overfitting has a direction: training above test.",
        ),
    ),
    (
        lambda train, test: "overfit" if train - test > 0.1 else _rule(test, test),
        Mistake(
            "Judges underfitting by the test score",
            "Which of the two accuracies does the second line of the table look at?",
            0.6,
            "Underfitting shows in training: the model cannot even fit the rows that it has seen.",
        ),
    ),
    (
        lambda train, test: "underfit" if train == 0.85 else _rule(train, test),
        Mistake(
            "Wrong at the limit",
            'Does "below" include the limit itself?',
            0.8,
            "Test a rule exactly at its limit: that is where < and <= differ.",
        ),
    ),
]


def check_diagnose(diagnose: Callable[..., Any]) -> None:
    found = [_diagnosis(diagnose(*case)) for case in CASES]
    right = sum(verdict == _rule(*case) for verdict, case in zip(found, CASES, strict=True))
    if right == len(CASES):
        return
    for rule, mistake in MISREAD_RULES:
        if found == [rule(*case) for case in CASES]:
            raise mistake
    # A function that always says the same gets over a third of the cases.
    raise WRONG_DIAGNOSIS.worth(0.4 if right >= 0.75 * len(CASES) else 0)


def experiment(data: SimpleNamespace, random_state: int = 0, fit_on_test: bool = False) -> Table:
    """Training and test accuracy at each depth."""
    train = data.X_train.to_numpy(np.float32), data.y_train.to_numpy()
    test = data.X_test.to_numpy(np.float32), data.y_test.to_numpy()
    table: Table = {}
    for depth in DEPTHS:
        tree = DecisionTreeClassifier(max_depth=depth, random_state=random_state)
        tree.fit(*(test if fit_on_test else train))
        table[depth] = tuple(float((tree.predict(X) == y).mean()) for X, y in (train, test))
    return table


def _read_results(answer: Any) -> Table:
    return read_table(answer, DEPTHS, ("train", "test"), "a table of depths, each with its two accuracies")


def check_results(answer: Any, data: SimpleNamespace) -> None:
    table = _read_results(answer)
    if not table:
        raise MISSING_DEPTHS
    found = np.array(list(table.values()))
    decimals = 2 if np.allclose(found, found.round(2), rtol=0, atol=COMPUTED) else 3

    def agree(reference: Table, given: np.ndarray = found) -> np.ndarray:
        return np.abs(given - [reference[depth] for depth in table]) <= 0.5 / 10**decimals + COMPUTED

    reference = experiment(data)
    right = agree(reference)
    if len(table) < len(DEPTHS):
        # The two shallow rows are much the same for everyone, so they earn nothing alone.
        raise MISSING_DEPTHS.worth(sum(depth > BEST_DEPTH for depth in table) / 4 if right.all() else 0)
    if right.all() or any(agree(experiment(data, habit)).all() for habit in (42, 1)):
        return
    if agree(reference, found[:, ::-1]).all():
        raise SWAPPED
    if right[:, 0].all() and (found[:, 0] == found[:, 1]).all():
        raise SCORED_TWICE
    if agree(experiment(data, fit_on_test=True))[:, 1].all():
        raise FITS_ON_TEST
    if (~right).sum() == 1:
        raise ONE_SLIP
    # Tied splits fit the training rows equally well, and part ways only on the test rows.
    shallow = np.array(list(table)) <= 5
    if right[shallow, 0].all() and np.allclose(found, [reference[depth] for depth in table], atol=0.1):
        raise UNSEEDED
    raise NOT_THESE_TREES


def check_ship(last_helpful_depth: Later, ship_depth: Later, results: Later) -> None:
    """The true peak is right, and so is a faithful reading of the student's own table."""
    try:
        own = {depth: scores[1] for depth, scores in sorted(_read_results(results()).items())}
    except Mistake:
        own = {}
    peaks = [depth for depth in own if own[depth] == max(own.values())]
    rises = [after for before, after in zip(own, list(own)[1:], strict=False) if own[after] > own[before]]

    def expect(answer: Later, from_own_table: list[float]) -> None:
        depth = number(answer())
        if depth != BEST_DEPTH and depth not in from_own_table:
            raise BY_TRAINING if depth >= DEPTHS[-1] else NOT_THE_PEAK

    all_of(lambda: expect(last_helpful_depth, rises[-1:]), lambda: expect(ship_depth, peaks[:1]))
