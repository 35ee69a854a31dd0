"""Hidden tests of the `mushrooms` assignment."""

from checks.mushrooms.files import check_picture, check_saved_model
from checks.mushrooms.inspection import check_importances, check_onehot, check_rules
from checks.mushrooms.reference import lab
from checks.mushrooms.scores import (
    check_cross_validation,
    check_full_tree,
    check_root_gini,
    check_small_sweep,
    check_sweep,
)

__all__ = [
    "check_cross_validation",
    "check_full_tree",
    "check_importances",
    "check_onehot",
    "check_picture",
    "check_root_gini",
    "check_rules",
    "check_saved_model",
    "check_small_sweep",
    "check_sweep",
    "lab",
]
