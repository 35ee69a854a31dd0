"""The mistakes that students make in `tuning`, each with its hint."""

from treegrade import Mistake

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
    "`cross_val_score` gives a score for each fold. The table needs a number that uses them all.",
    0.5,
    "One fold is noisy, and the best fold flatters. The mean of all folds is the estimate.",
)
OTHER_FOLDS = Mistake(
    "Uses other folds",
    "This is cross-validation, but on a different split. Pass `cv=folds`.",
    0.75,
    "Compare models on the same folds, or a difference may come from the split.",
)
UNSEEDED = Mistake(
    "Ties broken differently",
    "Your small trees are right and the large ones differ a little. Give every tree `random_state=TREE_SEED`.",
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
    "Fit on all the training songs with `TREE_SEED`: first with no limits, then with `best_alpha` alone.",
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
    "Fit a tree with exactly `final_settings` and `TREE_SEED` on all the training songs, then score it.",
    reteach="Refit the chosen settings on all the training rows, and score that tree once.",
)
TRUSTS_THE_WINNER = Mistake(
    "Trusts the best of many test scores",
    "Each score is part skill and part luck. What is likely to be true of the highest of many?",
    reteach="Have everyone toss ten coins, and ask whether the winner will do as well next time.",
)
