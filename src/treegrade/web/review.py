"""Marking by hand in the browser: question by question, with no names."""

import gc
import math
import threading
from collections import Counter
from dataclasses import dataclass
from typing import Any

from flask import Flask, abort, redirect, request
from werkzeug.exceptions import BadRequest, NotFound

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.compile import load
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question
from treegrade.grading.gradebook.manual import ManualGrade, Marker, Stale
from treegrade.grading.gradebook.results import Result, results
from treegrade.web import server
from treegrade.web.graded_notebook import GradedNotebook, NotebookLayout
from treegrade.web.guide import guides
from treegrade.web.piles import is_for_a_person, sorted_piles, state_of
from treegrade.web.render import number, render

MAX_COMMENT = 5000
MAX_BUTTONS = 7
STALE = "Nothing was changed: this work was handed in again, or marked elsewhere. Reload the page to see it."


@dataclass
class Change:
    question: Question
    before: dict[str, ManualGrade]
    after: dict[str, ManualGrade]


class Desk:
    """The assignment under review, and what can be undone."""

    def __init__(self, course: Course, name: str) -> None:
        self.course, self.name = course, name
        self.history: list[Change] = []
        self.lock = threading.Lock()
        self._released: list[int] | None = None

    @property
    def assignment(self) -> Assignment:
        """Read again if the instructor releases it meanwhile."""
        released = [path.stat().st_mtime_ns for path in sorted(self.course.release(self.name).glob("*.ipynb"))]
        if released != self._released:
            self._assignment = load(self.course, self.name)
            self.guides, self._released = guides(self.course, self._assignment), released
        return self._assignment

    def question(self, notebook: str, name: str) -> Question:
        found = (question for question in self.assignment.questions if question.key == (notebook, name))
        return next(found, None) or abort(404, "This assignment has no such question.")

    def marker(self, question: Question) -> Marker:
        return Marker(self.course, self.name, question)

    def results(self) -> tuple[list[Result], int]:
        """The work that can be marked, and how much is held. Held work may look blank when it is not."""
        everyone = results(self.course, self.assignment, check_files=False)
        return [r for r in everyone if r.score is not None], sum(r.status == "held" for r in everyone)

    def prepare(self) -> None:
        """Render and compare each question's answers once, so that opening it later is quick."""
        marked, _ = self.results()
        for question in self.agenda(marked):
            sorted_piles(self.course, self.assignment, question, marked, self.marker(question).read())
        gc.freeze()  # Or a click now and then waits while the collector walks every loaded library.

    def agenda(self, marked: list[Result]) -> dict[Question, int]:
        """The questions that need a person, with how many answers wait in each."""
        marks = {question: [r.marks[question.key] for r in marked] for question in self.assignment.questions}
        return {q: sum(mark.waiting for mark in own) for q, own in marks.items() if any(map(is_for_a_person, own))}


def review_app(desk: Desk) -> Flask:
    app = server.create_app()

    @app.get("/")
    def start() -> Any:
        marked, held = desk.results()
        agenda = desk.agenda(marked)
        if first := next((question for question, waiting in agenda.items() if waiting), None):
            return redirect(app.url_for("answers", notebook=first.notebook, name=first.id))
        return render("review/done.html", assignment=desk.assignment, agenda=agenda, held=held)

    @app.get("/question/<notebook>/<name>")
    def answers(notebook: str, name: str) -> str:
        question = desk.question(notebook, name)
        # Versions first: if work arrives between the two reads, marking it is refused.
        manuals = desk.marker(question).read()
        marked, held = desk.results()
        comments = Counter(manual.comment for manual in manuals.values())
        lines = Counter(line for comment in comments.elements() for line in comment.splitlines() if line.strip())
        return render(
            "review/question.html",
            assignment=desk.assignment,
            agenda=desk.agenda(marked),
            held=held,
            question=question,
            guide=desk.guides[question.key],
            families=sorted_piles(desk.course, desk.assignment, question, marked, manuals),
            choices=_choices(question.points),
            comments=[line for line, _ in lines.most_common()],
            can_undo=bool(desk.history),
            max_comment=MAX_COMMENT,
        )

    @app.get("/notebook/<grade_id>")
    def notebook(grade_id: str) -> str:
        for result in desk.results()[0]:
            for mark in (mark for mark in result.marks.values() if mark.grade_id == grade_id):
                graded = GradedNotebook(NotebookLayout(desk.course, desk.assignment, mark.question.notebook), result)
                return render("review/notebook.html", parts=graded.for_marker(graded.notebook.cells))
        raise NotFound("There is no such answer.")

    @app.post("/question/<notebook>/<name>")
    def mark(notebook: str, name: str) -> dict[str, Any]:
        question = desk.question(notebook, name)
        with desk.lock:
            before, after = desk.marker(question).give(*_asked(question, request.get_json()))
            if before != after:
                desk.history.append(Change(question, before, after))
            return reply(question, after)

    @app.post("/undo")
    def undo() -> dict[str, Any]:
        with desk.lock:
            change = desk.history.pop() if desk.history else abort(409, "There is nothing to undo.")
            desk.marker(change.question).undo(change.before, change.after)
            return reply(change.question, change.before)

    def reply(question: Question, now: dict[str, ManualGrade]) -> dict[str, Any]:
        answers = {key: {"version": manual.version, **state_of(manual)} for key, manual in now.items()}
        page = app.url_for("answers", notebook=question.notebook, name=question.id)
        return {"page": page, "answers": answers, "canUndo": bool(desk.history)}

    app.register_error_handler(Stale, lambda error: ({"error": STALE}, 409))
    return app


def _asked(question: Question, body: Any) -> tuple[dict[str, str], float | None, str | None]:
    match body:
        case {"answers": dict(seen), "marks": int() | float() | None as marks, "comment": str() | None as comment}:
            if marks is not None and not 0 <= marks <= question.points:
                abort(400, f"A mark for this question lies between 0 and {number(question.points)}.")
            if comment and len(comment) > MAX_COMMENT:
                abort(400, f"A comment can have at most {MAX_COMMENT:,} characters.")
            return seen, marks, comment and comment.encode(errors="replace").decode()
    raise BadRequest("The request is not a mark.")


def _choices(points: float) -> list[float]:
    """The marks that get a button. Any other can be typed."""
    steps = (0.5, 1, points / 4)
    step = next((step for step in steps if step and points / step < MAX_BUTTONS), 1)
    return [round(step * times, 2) for times in range(math.ceil(points / step))] + [points]
