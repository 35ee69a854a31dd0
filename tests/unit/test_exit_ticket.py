from collections import Counter
from types import SimpleNamespace

import pytest
from support import REPOSITORY

from checks import exit_ticket
from checks.exit_ticket import variants
from treegrade import Mistake, Review, toolkit
from treegrade.grading.authoring.rehearsal import Rehearsal

TICKET = Rehearsal(REPOSITORY, "exit_ticket")
# Model-written phrasings, parted by "|", under the outcome that each must have.
PHRASINGS = {
    exit_ticket.check_remedy: {
        "right": "lower max_depth|maxDepth down|max_depth: decrease it|max_depth, smaller|set max_depth=3"
        "|limit the depth"
        "|increase min_samples_leaf to reduce overfitting|reduce overfitting by raising min_samples_split|pruning"
        "|To reduce overfitting, increase min_samples_leaf|incrase min_sample_leaf|reduce the tree's depth"
        "|lower max_depth because deep trees can't generalise|max_depth from 10 to 3|raise ccp_alpha|set a max depth"
        "|lower max_depth or raise min_samples_leaf|increase min_samples_split and min_samples_leaf"
        "|raise min_samples_leaf to make the tree smaller|decrease max_depth to get higher test accuracy"
        "|raise min_samples_leaf for fewer leaves|a lower value for max_depth|stop it from growing so deep"
        "|require more samples in each leaf|don't let it grow so deep|use fewer leaves|make it shallower",
        exit_ticket.WRONG_WAY: "increase max_depth|max_depth=None|lower min_samples_split to reduce overfitting"
        "|fewer samples in each leaf|increase max_depth to make it smaller|decrease min_samples_leaf for fewer leaves",
        exit_ticket.NO_DIRECTION: "min_samples_leaf|tune max_depth|max_depth to reduce overfitting",
        toolkit.EVERYTHING: "increase or decrease max_depth|max_depth up/down|max_depth min_samples_leaf pruning",
        toolkit.NEGATED: "no pruning|don't lower max_depth|not to prune",
        "review": "use a random forest|ask it nicely|limit min_samples_leaf|stop pruning|make it better",
    },
    exit_ticket.check_symptom: {
        "right": "OVERFIT|over fitting|overfittting|the model has overfit the training data|it doesn't generalize"
        "|overfitting, not underfitting|overfitting because it memorised the noise|poor generalization"
        "|it can't generalise|it generalises poorly",
        exit_ticket.UNDERFITTING: "under-fitting|underfiting|high bias|underfitting, not overfitting",
        toolkit.EVERYTHING: "overfitting/underfitting|complex, overfitting, max_depth",
        toolkit.NEGATED: "not overfitting|no overfitting|it isn't underfitting",
        "review": "trouble|fitting|overfitting is not it",
    },
    exit_ticket.check_growth: {
        "right": "too deep|large and complex|specific to the training data|complicted",
        toolkit.EVERYTHING: "simple or complex",
        toolkit.NEGATED: "not complex",
    },
    exit_ticket.check_cure: {
        "right": "max_depth, min_samples_leaf and pruning|prunning|regularization|hyper-parameters|limiting depth"
        "|limits on its size",
        toolkit.EVERYTHING: "gini, entropy, max_depth",
        "review": "cross-validation",
    },
}


def outcome(check, *args):
    try:
        check(*args)
    except Mistake as mistake:
        return mistake
    except Review:
        return "review"
    return "right"


@pytest.mark.parametrize("check", PHRASINGS)
def test_phrasings(check):
    expected = {typed: result for result, group in PHRASINGS[check].items() for typed in group.split("|")}
    assert not {typed: str(found) for typed in expected if (found := outcome(check, typed)) != expected[typed]}


def test_every_pair_of_letters_is_right_equally_often():
    solved = SimpleNamespace(**TICKET.solve("Ada"))
    assert variants.pool(solved) == solved.POOL
    answers = Counter((own["purpose"], own["diagnosis"]) for own in map(TICKET.solve, TICKET.names()))
    assert answers == {(first, second): 8 for first in "ABCDE" for second in "ABCDE"}


def test_feedback_on_a_choice_shows_its_words():
    data = TICKET.setup("Ada")
    letter = next(letter for letter, words in data.purposes.items() if "halves" in words)
    verdict = TICKET.mark("Ada", {"purpose": letter}, "purpose_test")
    assert verdict.values["purpose"] == data.purposes[letter]
    assert data.purposes[letter] in verdict.hint


@pytest.mark.parametrize("typed", ["W", "the one about mixed labels"])
def test_a_letter_chosen_under_no_name_or_an_option_in_other_words_goes_to_review(typed):
    verdict = TICKET.mark("Ada", {"purpose": typed}, "purpose_test")
    assert verdict.credit is None
    assert "test itself" not in verdict.review
