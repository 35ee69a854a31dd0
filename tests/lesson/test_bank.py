"""Every answer in the bank gets the marks and the name that the bank expects."""

import pytest
from support import REPOSITORY

from treegrade.grading.authoring import samples

ASSIGNMENTS = sorted(path.name for path in (REPOSITORY / "source").iterdir() if any(path.glob("*.ipynb")))
BANKS = {
    name: samples.read(REPOSITORY, name)
    for name in ASSIGNMENTS
    if (REPOSITORY / f"checks/{name}/answers.toml").exists()
}


def is_right(answer):
    return not (answer.mistake or answer.review)


def automatic(assignment):
    return [question for question in assignment.questions if not question.written]


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_right_answers_earn_every_point(name, compiled, mark):
    questions = automatic(compiled(name)[1])
    right = {cell: [a.source for a in filter(is_right, answers)] for cell, answers in BANKS[name].items()}
    assert all(len(right[cell]) >= 2 for question in questions for cell in question.answer_cells)
    for turn in range(max(map(len, right.values()))):
        found = mark(name, {cell: own[turn % len(own)] for cell, own in right.items()}, f"Student {turn}")
        lost = {q.id: found[q.id] for q in questions if found[q.id].marks != q.points}
        assert not lost, f"right answers number {turn}"


@pytest.mark.parametrize(
    ("name", "cell", "answer"),
    [
        pytest.param(name, cell, answer, id=f"{name}-{cell}-{number}")
        for name, answers in BANKS.items()
        for cell, own in answers.items()
        for number, answer in enumerate(own)
        if not is_right(answer)
    ],
)
def test_mistake_is_named(name, cell, answer, compiled, mark):
    questions = automatic(compiled(name)[1])
    question = next(q for q in questions if (q.id == answer.test if answer.test else cell in q.answer_cells))
    found = mark(name, {cell: answer.source}, until=question.id)[question.id]
    if answer.review:
        assert found.marks is None
        assert "test itself failed" not in found.review
    else:
        assert found.mistake == answer.mistake, found
        assert found.hint
        assert found.marks == pytest.approx(answer.credit * question.points, abs=0.01 * question.points)
        assert found.marks < question.points
