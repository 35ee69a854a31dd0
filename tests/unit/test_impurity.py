import numpy as np
import pytest
from support import REPOSITORY

from checks.impurity import by_hand, formulas, variants
from treegrade.grading.authoring import samples
from treegrade.grading.authoring.rehearsal import Rehearsal, run

LAB = Rehearsal(REPOSITORY, "impurity")
CHAIN = ["gini", "split_impurity", "gain", "best_threshold", "best_split"]


def test_published_figures():
    labels = np.repeat([0, 1, 2], [2, 3, 5])
    assert (formulas.gini(labels), formulas.entropy(labels)) == pytest.approx((0.62, 1.4855), abs=5e-5)
    solved = LAB.solve("Ada")
    iris = solved["load_iris"]()
    assert [solved["best_threshold"](iris.data[:, j], iris.target) for j in (2, 3)] == pytest.approx([2.45, 0.8])


def test_every_crate_gains_from_its_split_and_needs_the_weights():
    data = LAB.setup()
    assert len(set(data.POOL)) >= 200
    assert [*variants.pool(data)] == data.POOL
    for seed in data.POOL:
        _, smooth, bruised, *_ = data.pick_apples(seed)
        unweighted = (formulas.gini(smooth) + formulas.gini(bruised)) / 2
        assert formulas.gain(formulas.gini, smooth, bruised) > 0.05 - 1e-9
        assert abs(formulas.weighted(formulas.gini, smooth, bruised) - unweighted) >= 0.01


def test_keeping_three_decimals_at_every_step_loses_nothing_on_any_crate():
    def gini(labels):
        return 1 - (formulas.shares(labels).round(3) ** 2).round(3).sum()

    def entropy(labels):
        shares = formulas.shares(labels).round(3)
        return -(shares * np.log2(shares).round(3)).round(3).sum()

    data = LAB.setup()
    for seed in data.POOL:
        data.crate, data.smooth, data.bruised, *_ = data.pick_apples(seed)
        split_gini, split_entropy = (
            sum(
                round(round(len(child) / len(data.crate), 3) * measure(child), 3)
                for child in (data.smooth, data.bruised)
            )
            for measure in (gini, entropy)
        )
        typed = {
            "crate_gini": gini(data.crate),
            "crate_entropy": entropy(data.crate),
            "crate_split": split_gini,
            "crate_gain": gini(data.crate) - split_gini,
            "information_gain": entropy(data.crate) - split_entropy,
        }
        by_hand.check_gini(typed["crate_gini"], data.crate)
        by_hand.check_entropy(typed["crate_entropy"], data.crate)
        by_hand.check_split(typed.get, data)
        by_hand.check_information_gain(typed.get, formulas.entropy, data)
        for mistake, wrong in formulas.entropy_slips(data.crate):
            assert not abs(wrong - formulas.entropy(data.crate)) <= by_hand.SUM, mistake


def test_only_the_test_of_gini_has_its_prefix():
    assert [cell for cell in [*LAB.steps, *LAB.tests] if cell.startswith("gini_")] == ["gini_test"]


@pytest.mark.parametrize("cell", CHAIN[:-1])
def test_an_early_slip_never_costs_a_later_function(cell):
    for answer in samples.read(REPOSITORY, "impurity")[cell]:
        variables = run([answer.source], LAB.solve("Ada"))
        for later in CHAIN[CHAIN.index(cell) + 1 :]:
            verdict = LAB.mark("Ada", variables, f"{later}_test")
            assert verdict.credit == 1 or "by eye" in verdict.review, (answer.mistake, later, verdict)


def test_an_endless_gini_is_charged_once():
    judge = LAB.judge("Ada", LAB.solve("Ada"))
    judge.ask = lambda variable, call: {"error": "CellTimeoutError", "message": ""}
    assert judge.judge(LAB.tests["split_impurity_test"]).mistake == "Never finishes"
    assert judge.judge(LAB.tests["gini_test"]).mistake == "Never finishes"
    assert "because `gini`" in judge.judge(LAB.tests["split_impurity_test"]).review


def test_constant_functions_earn_nothing():
    variables = LAB.solve("Ada") | dict.fromkeys(CHAIN, lambda *args: 0.0)
    assert not any(LAB.mark("Ada", variables, f"{name}_test").credit for name in CHAIN)


def test_a_gini_for_series_is_charged_once_and_earns_more_than_one_for_two_classes():
    series = "def gini(labels): return 1 - (labels.value_counts(normalize=True) ** 2).sum()"
    variables = run([series], LAB.solve("Ada"))
    verdict = LAB.mark("Ada", variables, "gini_test")
    assert (verdict.mistake, verdict.credit) == ("Assumes a pandas Series", 0.75)
    assert LAB.mark("Ada", variables, "split_impurity_test").credit == 1


@pytest.mark.parametrize("cell", [*CHAIN, "entropy", "disagreement", "mse"])
def test_each_student_has_other_inputs_and_gets_the_same_verdicts(cell):
    def judge(variables, student):
        own = LAB.judge("Ada", variables)
        own.student = student
        return own.judge(LAB.tests[f"{cell}_test"])

    seen = []
    for student in ("ann", "bo", "ann"):
        seen.append([])
        judge({cell: lambda *args: seen[-1].append(repr(args)) or 1}, student)
    assert seen[0] == seen[2] != seen[1]
    for answer in samples.read(REPOSITORY, "impurity")[cell]:
        variables = run([answer.source], LAB.solve("Ada"))
        assert {judge(variables, f"student {number}").mistake for number in range(5)} == {answer.mistake}
