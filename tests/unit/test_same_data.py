"""With an empty term key, each name has the data of the first release, whose notebooks students may still hold."""

import hashlib

import numpy as np
import pytest
from support import REPOSITORY

from treegrade.grading.authoring.rehearsal import Rehearsal

NAMES = ["", "Ada Lovelace", " ada  LOVELACE", "Zoë Straße", "李明", *(f"Student {number}" for number in range(20))]
# The variables that vary, and their digest under those names as the notebooks of 67b6138 give it.
FIRST_RELEASE = {
    "exit_ticket": ("POOL purposes diagnoses", "399b881d06a91ca7"),
    "impurity": ("POOL crate smooth bruised n_varieties apples grades days", "26ff0294956aed4a"),
    "terrible_tree": ("POOL X_train y_train X_test y_test wiring", "9b4df0148d0cd36f"),
    "tree_detective": ("POOL X_train y_train X_test y_test limits", "2dcd83d484c8ac51"),
    "tuning": ("POOL X_train y_train X_test y_test", "58302dc560ae1adf"),
    "grow_a_tree": ("POOL X_train y_train X_valid y_valid X_again y_again heights", "340c00b92d7f7a52"),
    "iris_regions": ("POOL X_train y_test my_node my_flowers my_matrix", "0ef2809dbd59169c"),
}


def digest(setup, variables):
    values = (getattr(data, variable) for data in map(setup, NAMES) for variable in variables.split())
    return hashlib.sha256(repr([np.asarray(value).tolist() for value in values]).encode()).hexdigest()[:16]


@pytest.mark.parametrize("assignment", FIRST_RELEASE)
def test_a_name_keeps_its_data_until_the_term_key_changes(assignment):
    notebook, (variables, expected) = Rehearsal(REPOSITORY, assignment), FIRST_RELEASE[assignment]
    assert digest(notebook.setup, variables) == expected
    before = [*map(notebook.setup().pick_variant, NAMES)]
    notebook.steps["setup"] = notebook.steps["setup"].replace('TERM = ""', 'TERM = "3f9a1c2e"')
    after = [*map(notebook.setup().pick_variant, NAMES)]
    assert sum(old == new for old, new in zip(before, after, strict=True)) <= 2
