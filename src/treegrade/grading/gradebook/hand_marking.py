"""What a marker can do to one question's answers and rubric. Each change is one transaction, and can be undone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from treegrade.errors import UserError
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question
from treegrade.grading.gradebook import manual, rubric
from treegrade.grading.gradebook.answers import Answer, read_answers
from treegrade.grading.gradebook.manual import ManualGrade
from treegrade.grading.gradebook.markers import INSTRUCTOR
from treegrade.grading.gradebook.rubric import Line, Rubric

MAX_COMMENT = 5000
MAX_LINES = 100


class StaleEdit(Exception):
    """The answer or rubric has changed since the marker loaded it."""


@dataclass(frozen=True)
class Edit:
    """What a marker did. None leaves that part as it is."""

    marks: float | None = None
    add_line: int | None = None
    remove_line: int | None = None
    comment: str | None = None
    add_comment: str | None = None
    flag: str | None = None  # A note for the instructor. An empty one takes the flag away.


@dataclass
class UndoRecord:
    """All that is needed to undo a change, unless someone else has made another since."""

    before: dict[str, ManualGrade] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)  # Each answer's version after the change.
    rubrics: tuple[Rubric, Rubric] | None = None  # Before and after an edit of the rubric.


@dataclass
class HandMarking:
    course: Course
    assignment: str
    question: Question
    source: str = ""  # The rubric in the source notebook.

    def rubric(self) -> Rubric:
        with self.course.read() as db:
            return self._rubric(db)

    def answers(self, ids: list[str] | None = None) -> dict[str, Answer]:
        with self.course.read() as db:
            return read_answers(db, self.course, self.assignment, self.question, ids)

    def give(self, seen: Mapping[str, str], edit: Edit, marker: str, skip_changed: bool = False) -> UndoRecord:
        """Apply a marker's edit to some answers. `seen` has the version of each that the marker saw, by its id."""
        with self.course.db.begin() as db:
            current, answers = self._rubric(db), self._unchanged(db, seen)
            if len(answers) < len(seen) and not skip_changed:
                raise StaleEdit
            _check(edit, current)
            after = {key: _edited(answer, edit, current, marker) for key, answer in answers.items()}
            self._write(db, current, answers, after)
        changed = [key for key in answers if after[key] != answers[key].manual]
        versions = {key: after[key].version(answers[key].digest) for key in changed}
        return UndoRecord({key: answers[key].manual for key in changed}, versions)

    def edit_rubric(self, edit: Callable[[Rubric], Rubric], marker: str) -> UndoRecord:
        """Everyone who has a line that changed gets its new words, and the mark that now follows."""
        with self.course.db.begin() as db:
            before = self._rubric(db)
            after = edit(before)
            _check_rubric(after)
            answers = read_answers(db, self.course, self.assignment, self.question)
            wanted = {key: answer.manual.following(after) for key, answer in answers.items()}
            affected = {
                key: grade
                for key, grade in wanted.items()
                if grade != answers[key].manual
                or grade.reasons(self.question, after) != answers[key].manual.reasons(self.question, before)
            }
            if marker != INSTRUCTOR and any(grade.marker == INSTRUCTOR for grade in affected.values()):
                raise UserError("The instructor has given this line too, so only they can change it.")
            self._write(db, after, answers, affected)
        return UndoRecord(rubrics=(before, after))

    def undo(self, change: UndoRecord, marker: str) -> list[str]:
        """Returns the answers that it put back. Those that someone has changed since stay as they are."""
        if change.rubrics:
            before, after = change.rubrics
            self.edit_rubric(lambda current: _reverted(current, before, after), marker)
            return []
        with self.course.db.begin() as db:
            current, answers = self._rubric(db), self._unchanged(db, change.versions)
            self._write(db, current, answers, {key: change.before[key].following(current) for key in answers})
        return list(answers)

    def _rubric(self, db: Connection) -> Rubric:
        return rubric.load(db, self.assignment, self.question, self.source)

    def _unchanged(self, db: Connection, seen: Mapping[str, str]) -> dict[str, Answer]:
        answers = read_answers(db, self.course, self.assignment, self.question, list(seen))
        return {key: answer for key, answer in answers.items() if answer.version == seen[key]}

    def _write(
        self, db: Connection, current: Rubric, answers: dict[str, Answer], wanted: dict[str, ManualGrade]
    ) -> None:
        # From the first mark on, lines must keep their positions, whatever becomes of the source notebook.
        rubric.store(db, self.assignment, self.question, current)
        manual.write(db, self.question, current, wanted, {key: answers[key].comment_row for key in wanted})


def _check(edit: Edit, current: Rubric) -> None:
    if edit.marks is not None and not 0 <= edit.marks <= current.points:
        raise UserError(f"A mark for this question lies between 0 and {current.points:g}.")
    if edit.add_line is not None and not current.given([edit.add_line]):
        raise UserError("That rubric line has been removed. Choose another.")
    if any(len(text or "") > MAX_COMMENT for text in (edit.comment, edit.add_comment, edit.flag)):
        raise UserError(f"A comment can have at most {MAX_COMMENT:,} characters.")


def _check_rubric(wanted: Rubric) -> None:
    if len(wanted.lines) > MAX_LINES:
        raise UserError(f"A rubric can have at most {MAX_LINES} lines. Edit one of them instead.")
    if any(not 0 <= (line.deduction or 0) <= wanted.points for line in wanted.lines):
        raise UserError(f"A line can take off between 0 and {wanted.points:g}.")
    if len(wanted.reason) > MAX_COMMENT or any(not 0 < len(line.text) <= MAX_COMMENT for line in wanted.lines):
        raise UserError(f"A line needs words for the student, at most {MAX_COMMENT:,} characters.")


def _edited(answer: Answer, edit: Edit, current: Rubric, marker: str) -> ManualGrade:
    grade = answer.manual
    if edit.flag is not None:
        grade = replace(grade, flag=edit.flag, flagged_by=marker if edit.flag else "")
    if edit != Edit(flag=edit.flag) and grade.marker == INSTRUCTOR != marker:
        raise UserError("The instructor gave this mark, so it stands. Flag the answer if you disagree.")
    if edit.comment is not None:
        grade = replace(grade, comment=edit.comment)
    if edit.add_comment and edit.add_comment not in grade.comment.split("\n\n"):
        grade = replace(grade, comment=f"{grade.comment}\n\n{edit.add_comment}".strip())
    if edit.marks is not None:
        return _with_marks(grade, edit.marks, current, marker)
    if edit.add_line is not None or edit.remove_line is not None:
        return _with_lines(grade, edit, current, marker, answer.needs_a_mark)
    return grade


def _with_marks(grade: ManualGrade, marks: float, current: Rubric, marker: str) -> ManualGrade:
    """Set a typed mark. Rubric lines stay as its reasons, unless they contradict full marks."""
    contrary = [line for line in grade.lines if marks >= current.points and current.lines[line].deduction]
    contrary += [line for line in grade.lines if marks < current.points and current.lines[line].deduction == 0]
    lines = tuple(line for line in grade.lines if line not in contrary)
    marks = round(float(marks), 4)
    return _signed(replace(grade, marks=marks, lines=lines, typed=marks != current.marks(lines)), marker)


def _with_lines(grade: ManualGrade, edit: Edit, current: Rubric, marker: str, needs_a_mark: bool) -> ManualGrade:
    added, removed = current.given([edit.add_line]), current.given([edit.remove_line])
    kept = {line for line in grade.lines if line != edit.remove_line}
    if any(line.is_level for line in added):
        kept = {line for line in kept if not current.lines[line].is_level}
    lines = tuple(sorted(kept if edit.add_line is None else {*kept, edit.add_line}))
    if not _sets_the_mark([*added, *removed]):
        return replace(grade, lines=lines)
    if _sets_the_mark(current.given(lines)):
        return _signed(replace(grade, lines=lines, marks=current.marks(lines), typed=False), marker)
    return replace(grade, lines=lines, marks=None, waiting=needs_a_mark, typed=False, marker="", given_at=None)


def _sets_the_mark(lines: list[Line]) -> bool:
    return any(line.deduction is not None for line in lines)


def _signed(grade: ManualGrade, marker: str) -> ManualGrade:
    """Record who gave the mark, and when. A mark from the instructor also clears the flag."""
    grade = replace(grade, waiting=False, marker=marker, given_at=manual.now())
    return replace(grade, flag="", flagged_by="") if marker == INSTRUCTOR else grade


def _reverted(current: Rubric, before: Rubric, after: Rubric) -> Rubric:
    """Takes back one edit, and leaves other people's edits of other lines."""
    if before.reason != after.reason:
        if current.reason != after.reason:
            raise StaleEdit
        current = replace(current, reason=before.reason)
    for position, line in enumerate(after.lines):
        earlier = before.lines[position] if position < len(before.lines) else replace(line, removed=True)
        if earlier != line:
            if current.lines[position] != line:
                raise StaleEdit
            current = current.with_line(position, earlier)
    return current
