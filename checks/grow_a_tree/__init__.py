"""Hidden tests of the `grow_a_tree` assignment."""

from checks.grow_a_tree.algorithm import check_predict_point, check_vote, check_xor
from checks.grow_a_tree.claims import check_claims
from checks.grow_a_tree.experiments import (
    check_best_depth,
    check_diagonal,
    check_disagreement,
    check_my_plants,
    check_rescale,
    check_root_threshold,
    check_sweep,
    check_willow,
)
from checks.grow_a_tree.growing import check_grow

__all__ = [
    "check_best_depth",
    "check_claims",
    "check_diagonal",
    "check_disagreement",
    "check_grow",
    "check_my_plants",
    "check_predict_point",
    "check_rescale",
    "check_root_threshold",
    "check_sweep",
    "check_vote",
    "check_willow",
    "check_xor",
]
