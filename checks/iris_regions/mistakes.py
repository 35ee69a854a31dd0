"""The mistakes that students make in `iris_regions`, each with its hint."""

from treegrade import Mistake

MISREAD = Mistake(
    "Misreads the node",
    "Find your node's number in the deepest tree, and go through its box line by line.",
    reteach="Read one box aloud: the rule, gini, samples, the count of each class, and the majority.",
)
RIGHT_IS_TRUE = Mistake(
    "Goes right when the rule is true",
    "Check which arrow a flower follows when the rule holds.",
    reteach="In scikit-learn's drawings, true always goes left, though only the root's arrows say so.",
)
WRONG_PATH = Mistake(
    "Wrong path",
    "Start at node 0, check which measurement each rule asks about, and list every node down to a leaf.",
    reteach="Walk one flower down the tree together, one comparison at a time.",
)
WRONG_SPECIES = Mistake(
    "Wrong prediction", "The prediction is the class of the leaf.", reteach="Only the leaf at the path's end predicts."
)
TRANSPOSED = Mistake(
    "Swaps rows and columns",
    "Which direction of the table holds the true species?",
    reteach="Rows are the truth and columns the prediction. Read one cell aloud as a sentence.",
)
MISREAD_MATRIX = Mistake(
    "Misreads the confusion matrix",
    "Say what one cell counts, then decide which cells the question needs.",
    reteach="The diagonal holds the right answers; every other cell is one kind of confusion.",
)
SWAPPED_SCORES = Mistake(
    "Training and test scores swapped",
    "Training accuracy comes first. Do not assume that it is the higher one.",
    credit=0.5,
    reteach="A small test set can be easier than the training set, as it is on this split.",
)
WRONG_SCORES = Mistake(
    "Not the scores of that tree",
    "Check the columns and settings, fit on the training rows only, and change one thing at a time.",
    reteach="Make a fresh tree for each experiment, and score it on the columns that it was fitted on.",
)
WRONG_LEAVES = Mistake(
    "Wrong number of leaves",
    "Leaves are only the boxes with no rule.",
    credit=0.5,
    reteach="Depth, nodes and leaves differ. Each leaf is one region of the map.",
)
NO_CLASH = Mistake(
    "Not the flowers that clash",
    "Look for training flowers with equal petal measurements and different species.",
    reteach="No rule parts equal rows, so even an unlimited tree can stay below 100%.",
)
WIDTH_FIRST = Mistake(
    "Length and width swapped",
    "These are the right flowers. Give the length first.",
    credit=0.5,
    reteach="The petal columns are length, then width: across the map, then up.",
)
PETAL_MEANS = Mistake(
    "Means of the petals",
    "These are the petals' means. Keep them in `petal_means`, and the sepals' in `sepal_means`.",
    credit=0.5,
    reteach="When you repeat an experiment on other columns, give its result a new name.",
)
WRONG_MEANS = Mistake(
    "Not the mean test accuracy",
    "Split afresh for each random_state, fit on the sepal columns, and average the test scores.",
    reteach="One split is noisy. Repeat the split, refit, and average.",
)
DEEP_MEANS_OVERFIT = Mistake(
    "Assumes that a deep tree overfits",
    "Go by the test scores. For which measurements did depth lower them?",
    reteach="Overfitting is something to measure: on the petals, more depth costs almost nothing.",
)
MISSES_OVERFIT = Mistake(
    "Misses the overfitting",
    "Compare your two mean test scores.",
    reteach="On the sepals, depth raises the training score while the test score falls.",
)
