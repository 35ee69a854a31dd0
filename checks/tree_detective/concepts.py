"""The short questions: which tree is which, why, and what limits a tree."""

from types import SimpleNamespace
from typing import Any

from treegrade import Mistake, all_of, student
from treegrade.toolkit import FILLER, Later, Vocabulary, check_blank, check_choice, check_choices, choice

CONTROLS = {
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "ccp_alpha",
    "max_leaf_nodes",
    "min_impurity_decrease",
}
RISE = "rise, rises, increase, increases, up, go up, goes up, higher, improve, improves"
FALL = "fall, falls, decrease, decreases, down, go down, goes down, lower, drop, drops"
STAY = "stay, stays, same, unchanged"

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
WRONG_REASONS = {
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
    if mistake := wrong_depths.get(data.trees[choice(answer, "ABC", noun="tree")].max_depth):
        raise mistake


def check_reason(right: str) -> None:
    check_choice("reason", student.setup().REASONS, right=right, mistakes=WRONG_REASONS)


def check_controls() -> None:
    offered = {name: name for name in student.setup().SETTINGS}
    wrong = dict.fromkeys(offered.keys() - CONTROLS, NOT_A_CONTROL)
    check_choices("controls", offered, right=offered.keys() & CONTROLS, mistakes=wrong, missing=MISSES_A_CONTROL)


def check_more_depth(training_will: Later, test_will: Later) -> None:
    training = Vocabulary({FILLER: "tree, trees", "rise": RISE, TRAINING_NOT_RISING: f"{FALL}, {STAY}"})
    test = Vocabulary({FILLER: "tree, trees", "fall": FALL, TEST_NOT_FALLING: f"{RISE}, {STAY}"})
    all_of(lambda: check_blank(training_will(), training, "rise"), lambda: check_blank(test_will(), test, "fall"))


def check_dial(high_bias: Any, high_variance: Any) -> None:
    check_blank(high_bias, Vocabulary({FILLER: "tree, trees", "shallow": "shallow", DIAL: "deep"}), "shallow")
    check_blank(high_variance, Vocabulary({FILLER: "tree, trees", "deep": "deep", DIAL: "shallow"}), "deep")
