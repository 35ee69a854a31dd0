"""The one place where marks enter the gradebook: one transaction for each submission."""

from typing import Any

from nbgrader.api import new_uuid
from sqlalchemy import Connection, Row, Table, bindparam, select

from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question
from treegrade.grading.course.rescale import follow_points
from treegrade.grading.gradebook import solution
from treegrade.grading.gradebook.mirror import unmirror
from treegrade.grading.marking.marks import AutoGrade, Record


class Writer:
    def __init__(self, course: Course, assignment: Assignment) -> None:
        self.course, self.assignment = course, assignment
        with course.db.begin() as db:
            self.assignment_id = db.scalar(select(tables.assignments.c.id).filter_by(name=assignment.name))
            notebooks = db.execute(select(tables.notebooks).filter_by(assignment_id=self.assignment_id))
            self.notebook_ids = {row.name: row.id for row in notebooks}
            query = select(tables.cells).where(tables.cells.c.notebook_id.in_(self.notebook_ids.values()))
            self.cells = db.execute(query).all()
            follow_points(db, assignment.name)  # Plain nbgrader may have changed them.

    def save(self, student: str, records: dict[str, Record], fingerprint: str, before: dict[str, Record]) -> None:
        """Save one submission's marks. `before` stands in for the stored records of work that plain nbgrader graded."""
        with self.course.db.begin() as db:
            unmirror(db, self.assignment.name, student)
            _row_id(db, tables.students, id=student)
            submission = _row_id(db, tables.submissions, assignment_id=self.assignment_id, student_id=student)
            unaccepted = solution.unaccepted(db, self.assignment)
            for title, record in records.items():
                for question in (q for q in self.assignment.masters[title].questions if q.key in unaccepted):
                    solution.hold(question, record.auto_grades[question.id])
                # Held work loses the marks given to readable work. A mark given to held work counts only for that same
                # file.
                for auto_grade in record.auto_grades.values() if record.held else ():
                    auto_grade.answer_digest = fingerprint[:16]
                notebook_id = self.notebook_ids[title]
                own = _row_id(db, tables.submitted_notebooks, assignment_id=submission, notebook_id=notebook_id)
                stored = db.scalar(select(tables.records.c.record).filter_by(id=own))
                self._save_marks(db, title, own, record, Record.from_json(stored) if stored else before.get(title))
                db.execute(tables.records.delete().filter_by(id=own))
                db.execute(tables.records.insert(), {"id": own, "fingerprint": fingerprint, "record": record.to_json()})

    def _save_marks(self, db: Connection, title: str, own: str, record: Record, before: Record | None) -> None:
        cells = [cell for cell in self.cells if cell.notebook_id == self.notebook_ids[title]]
        grades = _rows(db, tables.grades, own, [cell for cell in cells if cell.type != "SolutionCell"])
        comments = _rows(db, tables.comments, own, [cell for cell in cells if cell.type != "GradeCell"])
        for name, comment in comments.items():
            comment["auto_comment"] = "No response." if name in record.unanswered and not record.held else None
        for question in self.assignment.masters[title].questions:
            earlier = before.auto_grades.get(question.id) if before else None
            # A test has no comment of its own. It shares its answer cell's.
            comment = next(
                (comments[name] for name in (question.id, *question.answer_cells[-1:]) if name in comments), {}
            )
            _mark(question, record.auto_grades[question.id], earlier, grades[question.id], comment)
        _replace(db, tables.grades, list(grades.values()))
        _replace(db, tables.comments, list(comments.values()))


def _replace(db: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    if rows:
        db.execute(table.delete().where(table.c.id == bindparam("own")), [{"own": row["id"]} for row in rows])
        db.execute(table.insert(), rows)


def _mark(
    question: Question, now: AutoGrade, before: AutoGrade | None, grade: dict[str, Any], comment: dict[str, Any]
) -> None:
    """Update one grade.

    A manual mark belongs to the answer that the marker saw, so it is set aside if the answer changes or the test gives
    more.
    """
    if given := _given(question, before or now, grade, comment):
        stands = _stands(given, now, question)
        grade["manual_score"], grade["extra_credit"] = (given["marks"], given["extra"]) if stands else (None, None)
        if comment and comment.get("manual_comment") in (None, given["comment"]):
            comment["manual_comment"] = given["comment"] if stands else None
        # The manual mark stood in for a test that could not decide. Once that test passes, no review is needed.
        is_settled = now.marks == question.points and given.get("tested", 0) is None and not question.written
        now.earlier = None if stands or is_settled else given
    grade["auto_score"] = now.marks
    waits = now.marks is None or now.earlier is not None or now.review == solution.SOLUTION_FAILS
    grade["needs_manual_grade"] = grade["manual_score"] is None and waits


def _given(
    question: Question, before: AutoGrade, grade: dict[str, Any], comment: dict[str, Any]
) -> dict[str, Any] | None:
    """The marker's mark and comment, from the gradebook or from where they were set aside, in current points."""
    given = {"marks": grade["manual_score"], "extra": grade["extra_credit"], "comment": comment.get("manual_comment")}
    earlier = before.earlier if grade["needs_manual_grade"] else None
    if given["marks"] is not None or not earlier and (given["extra"] or given["comment"]):
        tested = None if before.marks is None else before.marks / (before.points or question.points or 1)
        return given | {"answer_digest": before.answer_digest, "tested": tested, "points": question.points}
    if earlier and earlier["marks"] and earlier.get("points"):
        scale = question.points / earlier["points"] or 1
        return earlier | {"marks": round(earlier["marks"] * scale, 4), "points": earlier["points"] * scale}
    return earlier


def _stands(given: dict[str, Any], now: AutoGrade, question: Question) -> bool:
    # Format 1 had no digest of the pictures beside the notebook, which follows the plus sign.
    if given["answer_digest"] not in (now.answer_digest, now.answer_digest.partition("+")[0]):
        return False
    if given["marks"] is None:
        return True
    if now.marks is not None and now.marks > given["marks"] and "tested" in given:
        return given["tested"] is not None and now.marks / question.points <= given["tested"] + 1e-3
    return bool(given["marks"] <= question.points)


def _row_id(db: Connection, table: Table, **key: Any) -> str:
    """The id of the row with these values, which is added if there is none."""
    found = db.scalar(select(table.c.id).filter_by(**key))
    if found is None:
        found = key.setdefault("id", new_uuid())
        db.execute(table.insert(), key)
    return str(found)


def _rows(db: Connection, table: Table, own: str, cells: list[Row[Any]]) -> dict[str, dict[str, Any]]:
    """A row for each cell, by the cell's name: the stored one, or a new one."""
    query = select(table).where(table.c.cell_id.in_([cell.id for cell in cells]), table.c.notebook_id == own)
    stored = {row["cell_id"]: dict(row) for row in db.execute(query).mappings()}
    empty = dict.fromkeys(table.c.keys()) | {"notebook_id": own}
    return {cell.name: stored.get(cell.id) or empty | {"id": new_uuid(), "cell_id": cell.id} for cell in cells}
