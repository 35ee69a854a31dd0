"""Our own sample answers get the verdicts that they name."""

import json
import tomllib

import pytest
from support import REPOSITORY

from treegrade.grading.authoring import samples, simulate
from treegrade.grading.authoring.trial import Trial, samples_to_try
from treegrade.grading.course.compile import load
from treegrade.grading.marking.validation import solution_failures, solved_work

ASSIGNMENTS = sorted(path.parent.name for path in REPOSITORY.glob("source/*/*.ipynb"))


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_each_sample_gets_its_verdict(unit, name):
    assignment, answers = load(unit, name), samples.read(unit.root, name)
    trial = Trial(assignment, solved_work(unit, assignment))
    right = {cell: [answer.source for answer in own if answer.is_right] for cell, own in answers.items()}
    assert all(len(right[cell]) >= 2 for q in assignment.questions if not q.written for cell in q.answer_cells)
    assert set(answers) <= set(assignment.masters[name].sources)

    suspects = trial.suspects(samples_to_try(assignment, answers), "Grace")
    found = {sample: trial.grade_sample(sample, "Grace") for sample in suspects}
    assert [sample.describe(grade) for sample, grade in found.items() if not sample.fits(grade)] == []
    assert len(suspects) <= 2, "The shared kernel should settle nearly all of them."
    together = trial.grade("Alan", {cell: own[-1] for cell, own in right.items() if own})
    assert solution_failures(assignment, together) == []


def test_simulated_written_answers_are_as_varied_as_real_ones(unit):
    distinct = total = 0
    for name in tomllib.loads((REPOSITORY / "checks/demo.toml").read_text())["assignments"]:
        released = (unit.release(name) / f"{name}.ipynb").read_bytes()
        handed_in = [json.loads(student.fill_in(unit.root, name, released)) for student in simulate.students(30)]
        for question in (question for question in load(unit, name).questions if question.written):
            cells = (cell for notebook in handed_in for cell in notebook["cells"] if cell["id"] == question.id)
            answers = [text for cell in cells if "YOUR ANSWER" not in (text := "".join(cell["source"]))]
            distinct, total = distinct + len(set(answers)), total + len(answers)
    assert 0.92 <= distinct / total < 1
