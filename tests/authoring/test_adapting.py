"""An instructor changes a question in the notebook alone, and the marks follow."""

import shutil

import pytest
from support import Classroom

TABLE = """\
rows = []
for depth in {}:
    tree = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(X_train, y_train)
    rows.append([depth, tree.score(X_train, y_train), tree.score(X_test, y_test)])
results = pd.DataFrame(rows, columns=["max_depth", "train_accuracy", "test_accuracy"])"""
RULE = """\
def diagnose(train, test):
    return "overfit" if train - test > {} else "underfit" if train < 0.85 else "good fit"
"""
PICK = "purpose = next(letter for letter, words in purposes.items() if words == {!r})"


@pytest.fixture
def adapt(unit, tmp_path):
    def adapt(name, changes):
        room = Classroom(shutil.copytree(unit.root, tmp_path / "course"), name)
        path = room.root / "source" / name / f"{name}.ipynb"
        text = path.read_text(encoding="utf-8")
        for old, new in changes.items():
            assert text.count(old) == 1
            text = text.replace(old, new)
        path.write_text(text, encoding="utf-8")
        room.run("release", name)
        return room

    return adapt


def grades(room, students):
    for student, answers in students.items():
        work = room.blank().set("name", f"NAME = {student!r}")
        for cell, source in answers.items():
            work.set(cell, source)
        room.hand_in(student, work, f"{room.name}.ipynb")
    return {student: {key[1]: mark for key, mark in result.marks.items()} for student, result in room.grade().items()}


def test_other_depths_and_another_threshold(adapt):
    room = adapt("tree_detective", {"[1, 2, 3, 5, 10]": "[1, 3, 4, 8]", "OVERFIT_GAP = 0.10": "OVERFIT_GAP = 0.2"})
    assert "`max_depth` of 1, 3, 4 and 8" in room.blank().encode().decode()
    new = {"results": TABLE.format([1, 3, 4, 8]), "diagnose": RULE.format(0.2)}
    found = grades(room, {"ann": new, "bo": {"results": TABLE.format([1, 2, 3, 5, 10]), "diagnose": RULE.format(0.1)}})
    for test in ("results_test", "diagnose_test"):
        assert found["ann"][test].score == found["ann"][test].question.points
        assert found["bo"][test].score < found["bo"][test].question.points


def test_reworded_options_stay_right_and_wrong(adapt):
    wrong, right = "To compare halves, and make them the same size.", "To rank the possible questions by purity."
    changes = {
        "To cut the rows at each node into two equal halves.": wrong,
        "To compare splits by how mixed they leave the labels.": right,
    }
    found = grades(
        adapt("exit_ticket", changes), {"ann": {"purpose": PICK.format(right)}, "bo": {"purpose": PICK.format(wrong)}}
    )
    ann, bo = found["ann"]["purpose_test"], found["bo"]["purpose_test"]
    assert (ann.score, bo.score, bo.auto_grade.mistake) == (1, 0, "Thinks splits make equal halves")
    assert wrong in bo.auto_grade.hint
