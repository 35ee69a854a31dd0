"""A page for each student and notebook. It is built from parts known to be safe, so no hidden test can be in it."""

import glob
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from markupsafe import Markup
from nbformat import NotebookNode
from nbgrader.utils import temp_attrs

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question, grade_id
from treegrade.grading.gradebook.results import Grade, Result, Status
from treegrade.grading.marking.hide import KNOWN_ERRORS, first_exposed
from treegrade.grading.release import through_exchange
from treegrade.grading.repair.submitted import RECEIPTS, Work, read_work
from treegrade.judge.verdict import NOT_ANSWERED
from treegrade.sandbox import folders
from treegrade.sandbox.folders import Files
from treegrade.web import prose
from treegrade.web.advice import explain, may_have_mistake
from treegrade.web.graded_notebook import CellView, GradedNotebook, NotebookLayout, code, computed, plots
from treegrade.web.marked import graded_class, heading
from treegrade.web.render import render


@dataclass
class Item:
    """One question on the page."""

    grade: Grade
    prompt: Markup
    answer: list[CellView] = field(default_factory=list)
    answered_above: bool = False
    values: dict[str, str] = field(default_factory=dict)
    mistake: str = ""
    hint: Markup = Markup()
    self_check: Markup = Markup()
    comment: Markup = Markup()

    @property
    def question(self) -> Question:
        return self.grade.question

    @property
    def points(self) -> float:
        """What it adds to the maximum."""
        return 0 if self.grade.ruling and self.grade.ruling.remedy != "full" else self.question.points

    @property
    def needs_another_look(self) -> bool:
        score = self.grade.score
        return score is not None and (score < self.points or bool(self.mistake))


def write_feedback(
    course: Course, assignment: Assignment, progress: Callable[[list[Result]], Iterable[Result]] = iter
) -> list[Result]:
    """Write feedback/<student>/<assignment>/<notebook>.html for everyone who has a score. Returns the whole class."""
    marked = graded_class(course, assignment)
    pages_of = _Pages(course, assignment)
    for result in progress(marked):
        folder, work = (
            course.feedback(assignment.name, result.student),
            read_work(course, assignment.name, result.student),
        )
        # A page from before the work was held has a score that no longer stands.
        for name in (*RECEIPTS, *(f"{stem}.html" for stem in _titles(assignment, work))):
            (folder / name).unlink(missing_ok=True)
        if result.score is None:
            continue
        pages = pages_of(result, work, result.full_name or result.student)
        folders.write(folder, pages | work.receipts)
        for name in pages:  # The exchange keeps the mode, and students must be able to read their page there.
            (folder / name).chmod(0o664 if course.directory.groupshared else 0o644)
    return marked


def own_pages(course: Course, assignment: Assignment, result: Result) -> Files:
    """One student's pages, as `write_feedback` would write them now."""
    work = read_work(course, assignment.name, result.student)
    return _Pages(course, assignment)(result, work, result.full_name or result.student)


def team_pages(course: Course, assignment: Assignment, result: Result) -> Files:
    """The pages for a whole team, made from one member's result without what concerns that member alone."""
    marks = {key: replace(grade, override=None) for key, grade in result.marks.items()}
    status: Status = "needs_review" if any(grade.waiting for grade in marks.values()) else "graded"
    shared = replace(result, marks=marks, late_penalty=0, status=status)
    return _Pages(course, assignment)(shared, read_work(course, assignment.name, result.student), None)


class _Pages:
    """Makes a student's pages, by file name. What the class has in common is prepared once."""

    def __init__(self, course: Course, assignment: Assignment) -> None:
        self.assignment = assignment
        self.prompts = {q.key: prose.given(assignment, q, q.prompt) for q in assignment.questions}
        self.layouts = {title: NotebookLayout(course, assignment, title) for title in assignment.masters}

    def __call__(self, result: Result, work: Work, reader: str | None) -> Files:
        """`reader` is the name at the top, or None for a team."""
        if result.override:
            page = render(
                "feedback_missing.html", assignment=self.assignment, result=result, reader=reader, as_prose=prose.text
            )
            return {f"{title}.html": page.encode(errors="replace") for title in self.assignment.masters}
        pages = {}
        for stem, title in _titles(self.assignment, work).items():
            graded = GradedNotebook(self.layouts[title], result)
            graded.work = work
            pages[f"{stem}.html"] = _FeedbackPage(graded).render(self.prompts, reader)
        return pages


def _titles(assignment: Assignment, work: Work) -> dict[str, str]:
    """The notebook of each page. The exchange looks for a page by the name that the student gave the file."""
    stems = {name.removesuffix(".ipynb") for name in work.files if name.endswith(".ipynb") and "/" not in name}
    absent, strays = assignment.masters.keys() - stems, stems - assignment.masters.keys()
    renamed = dict.fromkeys(strays, *absent) if len(absent) == 1 and "submission_secret.txt" in work.receipts else {}
    return {title: title for title in assignment.masters} | renamed


def send_feedback(course: Course, name: str, students: Iterable[str]) -> list[str]:
    """Release pages through the exchange. Returns the students whose work did not come that way."""
    unreachable = []
    for student in students:
        try:
            with temp_attrs(course.directory, student_id=glob.escape(student)):
                through_exchange(course, name, "ReleaseFeedback")
        except (FileNotFoundError, UnicodeDecodeError) as error:
            if isinstance(error, FileNotFoundError) and not str(error.filename).endswith(RECEIPTS):
                raise
            unreachable.append(student)
    return unreachable


class _FeedbackPage:
    def __init__(self, graded: GradedNotebook) -> None:
        self.graded, self.work, self.master = graded, graded.work, graded.master
        self.cells = graded.notebook.cells
        ours = graded.has_record and "treegrade" in graded.notebook.metadata
        exposed = first_exposed(graded.assignment, self.master.name, self.cells, ours)
        self.safe = {id(cell) for cell in self.cells[:exposed]}
        self.shown: set[int] = set()

    def render(self, prompts: dict[tuple[str, str], Markup], reader: str | None) -> bytes:
        result, items, comments = self.graded.result, [], set()
        for question in self.master.questions:
            mark = result.marks[question.key]
            item = Item(mark, prompts[question.key])
            self._add_answer(item, mark)
            if question.id in self.master.judged and self._is_safe(question) and not mark.waiting:
                item.values = computed(mark.auto_grade)
            if may_have_mistake(mark):
                self._add_mistake(item, mark)
            # Tests that share an answer share its comment.
            if (question.answer_cells, mark.comment) not in comments:
                comments.add((question.answer_cells, mark.comment))
                item.comment = prose.text(mark.comment)
            items.append(item)
        record = result.records.get(self.master.name)
        page = render(
            "feedback.html",
            assignment=self.graded.assignment,
            heading=heading(self.master),
            result=result,
            reader=reader,
            as_prose=prose.text,
            items=items,
            waiting=sum(mark.question.points for mark in result.marks.values() if mark.waiting),
            notes=record.notes if record else [],
            plots=[plot for cell in self.cells if id(cell) not in self.shown for plot in self._plots(cell)],
        )
        return page.encode(errors="replace")

    def _add_answer(self, item: Item, mark: Grade) -> None:
        if self.graded.covers_notebook(mark.question):
            return
        cells = self.graded.answer_cells(mark.question)
        item.answered_above = bool(cells) and all(id(cell) in self.shown for cell in cells)
        if not item.answered_above:
            item.answer = [CellView(self.graded.body(cell), self._plots(cell)) for cell in cells]
            self.shown.update(map(id, cells))
        if not cells and mark.auto_grade.answer:
            item.answer = [self.graded.as_cell(mark.question, mark.auto_grade.answer)]

    def _add_mistake(self, item: Item, mark: Grade) -> None:
        question, auto_grade = mark.question, mark.auto_grade
        if question.written:
            item.mistake = NOT_ANSWERED if mark.manual is None and mark.auto is not None else ""
        elif question.id in self.master.judged and self.graded.has_record:
            item.mistake, item.hint = auto_grade.mistake, prose.text(auto_grade.hint)
        elif mark.auto is not None and (mark.auto < question.points or self.graded.error(question)[0]):
            visible = next(cell.source for cell in self.master.cells if grade_id(cell) == question.id)
            item.mistake, item.hint = self._explain_test(mark, visible)
            item.self_check = code(visible) if visible.strip() and item.mistake != NOT_ANSWERED else Markup()

    def _explain_test(self, mark: Grade, visible: str) -> tuple[str, Markup]:
        """The mistake and the hint for a test that ran in the kernel."""
        if mark.auto_grade.hint:  # The grader found the first cause, or the test printed its reason.
            return mark.auto_grade.mistake, prose.text(mark.auto_grade.hint)
        (error, message), is_safe = self.graded.error(mark.question), self._is_safe(mark.question)
        if mark.auto_grade.mistake == NOT_ANSWERED or error == "NotImplementedError":
            return NOT_ANSWERED, Markup()
        mistake, hint = explain(error if not error or is_safe or error in KNOWN_ERRORS else "an error", mark)
        quotable = message and (is_safe or message in visible)
        return mistake, (Markup("<p>%s</p>") % message[:500] if quotable else Markup()) + prose.text(hint)

    def _is_safe(self, question: Question) -> bool:
        return any(grade_id(cell) == question.id and id(cell) in self.safe for cell in self.cells)

    def _plots(self, cell: NotebookNode) -> list[str]:
        """From the grading run while that is safe. After it, those that the student's own run had saved."""
        if cell.cell_type != "code":
            return []
        return plots(cell if id(cell) in self.safe else self.graded.saved_cell(cell) or {})
