"""Grades everyone again after an upgrade, but keeps a result only if it changes no mark."""

from treegrade.grading.batch import Batch
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook import solution
from treegrade.grading.gradebook.results import Grade, results
from treegrade.grading.marking.marks import AutoGrade
from treegrade.grading.marking.pipeline import Outcome
from treegrade.grading.marking.queue import GradingJob


class Comparison(Batch):
    """Compares marks before and after.

    Work whose marks would change stays ungraded, so it is held until the instructor runs `grade`.
    """

    def __init__(self, course: Course, assignment: Assignment) -> None:
        super().__init__(course, assignment)
        self.before = {result.student: result for result in results(course, assignment, check_files=False)}
        self.pending = [student for student in self.pending if self.before[student].marks]
        with course.read() as db:
            self.doubtful = solution.unaccepted(db, assignment)
        self.changes: dict[str, list[str]] = {}  # By student.

    def _save(self, job: GradingJob, result: Outcome | BaseException) -> None:
        if isinstance(result, BaseException):
            self.changes[job.student] = [f"could not be graded again ({result})"]
        elif changes := self._differences(job.student, result):
            self.changes[job.student] = changes
        else:
            super()._save(job, result)

    def _differences(self, student: str, outcome: Outcome) -> list[str]:
        grades = self.before[student].marks
        return [
            f"{question}: {change}"
            for title, record in outcome.records.items()
            for question, now in record.auto_grades.items()
            if (
                change := _change(
                    grades.get((title, question)), now, bool(record.held), (title, question) in self.doubtful
                )
            )
        ]


def _change(before: Grade | None, now: AutoGrade, held: bool, doubtful: bool) -> str:
    if before is None:
        return f"new, {_marks(now.marks)}"
    by_hand = before.manual is not None or before.override is not None
    digests = ("", now.answer_digest, now.answer_digest.partition("+")[0])  # Format 1 had only the first part.
    if by_hand and not held and before.auto_grade.answer_digest not in digests:
        return f"{_marks(before.score)} by hand -> waits for you, as the answer now reads differently"
    if doubtful and not by_hand and not before.waiting and now.marks != before.question.points:
        return f"{_marks(before.auto)} -> waits for you, as your own solution fails this test"
    if before.auto == now.marks:
        return ""
    return f"{_marks(before.auto)} -> {_marks(now.marks)}" + f" by the test; you gave {_marks(before.score)}" * by_hand


def _marks(marks: float | None) -> str:
    return "waits for you" if marks is None else f"{marks:g}"
