"""The reveal: one question a screen. Nothing that a student typed is on it unless the instructor has picked it."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from markupsafe import Markup

from treegrade.grading.course.master import Question, grade_id, text_digest
from treegrade.grading.marking.marks import AutoGrade
from treegrade.live.activity import Activity
from treegrade.live.forms.fields import Field, for_form, literals
from treegrade.live.grader import Grader
from treegrade.live.lesson import Lesson
from treegrade.live.scores import QuestionState
from treegrade.web import prose
from treegrade.web.classroom.progress import LiveAnswer, Progress, class_progress
from treegrade.web.graded_notebook import code
from treegrade.web.guide import guide
from treegrade.web.names import class_mask

MOST_BARS, LONGEST_QUOTE = 7, 600
_PLACEHOLDER = re.compile(r"(?:^|(?<=<code>))\w+ = (?:None|&#34;&#34;|\{\})(?: +#.*)?\n", re.MULTILINE)  # In HTML.


@dataclass
class Bar:
    label: str
    count: int
    is_right: bool


@dataclass
class Quote:
    """An answer that the instructor can pick for the board."""

    key: str
    text: str
    form: str  # "markdown", "plain" or "code"
    verdict: str
    count: int = 0

    def html(self, mask: Callable[[str], str]) -> Markup:
        text = mask(self.text)
        text = text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]}…"
        return {"markdown": prose.text, "code": code, "plain": Markup.escape}[self.form](text)  # type: ignore[operator]


@dataclass
class Slide:
    number: int
    title: str
    wording: Markup
    right_answer: Markup
    bars: list[Bar]
    quotes: list[Markup]


def slide(lesson: Lesson, grader: Grader) -> Slide:
    controls, progress, activity = grader.journal.controls, class_progress(grader), grader.activity
    number = min(controls.slide, len(progress) - 1)
    question = progress[number].question
    picked = [quote for quote in quotes(activity, progress[number]) if quote.key in controls.picked]
    mask = name_mask(lesson, grader) if picked else str
    return Slide(
        number=number + 1,
        title=question.title,
        wording=prose.given(grader.assignment, question, for_form(question.prompt)),
        right_answer=_right_answer(grader, question),
        bars=_bars(activity, progress[number]),
        quotes=[quote.html(mask) for quote in picked],
    )


def name_mask(lesson: Lesson, grader: Grader) -> Callable[[str], str]:
    typed = {answer.typed_name for each in class_progress(grader) for answer in each.answers}
    present = (each.name for each in list(lesson.attendance.people.values()))
    teams = (team.name for each in lesson.graders.values() for team in each.journal.controls.teams.values())
    return class_mask(grader.course, grader.assignment, [*typed, *present, *teams])


def quotes(activity: Activity, progress: Progress) -> list[Quote]:
    """The different answers to a question, in the order in which they came. A choice is in the chart already."""
    question, found = progress.question, dict[str, Quote]()
    for answer in (each for each in progress.answers if each.auto_grade.answer and each.state != QuestionState.EMPTY):
        if _chosen(activity, question, answer.typed_name, answer.auto_grade) is None:
            form, text = _as_text(activity, question, answer.auto_grade)
            key = text_digest(f"{question.key} {' '.join(text.casefold().split()).rstrip('.')}")
            found.setdefault(key, Quote(key, text, form, answer.verdict)).count += 1
    return list(found.values())


def _as_text(activity: Activity, question: Question, auto_grade: AutoGrade) -> tuple[str, str]:
    cells = activity.assignment.masters[question.notebook].cells
    if any(cell.cell_type == "markdown" and grade_id(cell) in question.answer_cells for cell in cells):
        return "markdown", auto_grade.answer
    if (field := _only_field(activity, question)) and (value := _value(field, auto_grade)) is not None:
        return "plain", value
    return "code", auto_grade.answer


def _only_field(activity: Activity, question: Question) -> Field | None:
    if not (form := activity.form):
        return None
    own = [f for at, fields in form.fields.items() if grade_id(form.cells[at]) in question.answer_cells for f in fields]
    return own[0] if len(own) == 1 and own[0].variable else None


def _value(field: Field, auto_grade: AutoGrade) -> str | None:
    value = auto_grade.values.get(field.variable, literals(auto_grade.answer).get(field.variable))
    return None if value is None else str(value)


def _chosen(activity: Activity, question: Question, name: str, auto_grade: AutoGrade) -> str | None:
    """The words of the option that was chosen. Each name has its own letters, so a letter says nothing."""
    field = _only_field(activity, question)
    if not (field and activity.preview and field.kind in ("choice", "words") and field.options != ""):
        return None
    typed = _bare(_value(field, auto_grade) or "")  # A check may record the option's words in place of its letter.
    options = activity.preview.page(name).options.get(field.key, [])
    return next((words for value, words in options if typed in (_bare(str(value)), _bare(words))), None)


def _bare(text: str) -> str:
    return text.strip(" .()").casefold()


def _bars(activity: Activity, progress: Progress) -> list[Bar]:
    def label(answer: LiveAnswer) -> str:
        if progress.question.written and answer.state == QuestionState.WAITING:
            return "Answered"
        return _chosen(activity, progress.question, answer.typed_name, answer.auto_grade) or answer.verdict

    counts = Counter((label(answer), answer.state == QuestionState.RIGHT) for answer in progress.answers)
    bars = [Bar(words, count, is_right) for (words, is_right), count in counts.items()]
    bars.sort(key=lambda bar: (not bar.is_right, -bar.count, bar.label))
    if len(bars) > MOST_BARS:
        bars[MOST_BARS - 1 :] = [Bar("Something else", sum(bar.count for bar in bars[MOST_BARS - 1 :]), False)]
    return bars


def _right_answer(grader: Grader, question: Question) -> Markup:
    """The right answer. One that is worked out from each student's own data is shown as the code that works it out."""
    activity = grader.activity
    record = activity.solution.records[question.notebook]
    field, name = _only_field(activity, question), activity.form.solution_name if activity.form else ""
    if chosen := _chosen(activity, question, record.name or name, record.auto_grades[question.id]):
        return Markup.escape(chosen)
    if field and activity.form and field.key in activity.form.solution:
        return Markup.escape(activity.form.solution[field.key])
    return Markup(_PLACEHOLDER.sub("", guide(grader.course, activity.assignment, question).model))
