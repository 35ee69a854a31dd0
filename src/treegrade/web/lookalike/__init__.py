"""Pairs of students whose work looks alike. This is evidence for the instructor, and never changes a mark."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from treegrade.grading.authoring import samples
from treegrade.grading.course.assignment import SAMPLES_FILE, Assignment, read_notebook
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question, grade_id
from treegrade.grading.gradebook.results import Result
from treegrade.grading.repair.receipt import read_receipt
from treegrade.lms.roster import Roster
from treegrade.web.lookalike import passages
from treegrade.web.lookalike.passages import Comparer, Shingle


@dataclass(frozen=True)
class Evidence:
    """Two answers to one question, and the rare shingles that they share."""

    question: Question
    answers: tuple[str, str]
    shingles: dict[Comparer, frozenset[Shingle]]

    @property
    def what(self) -> str:
        return " and ".join(kind.name for kind in self.shingles)

    @property
    def weight(self) -> float:
        return sum(len(shingles) / kind.enough for kind, shingles in self.shingles.items())

    def pieces(self, answer: str) -> list[tuple[str, bool]]:
        """The answer in pieces, each with whether it is shared."""
        marked = bytearray(len(answer))
        for kind, shingles in self.shingles.items():
            for start, end in kind.spans(answer, shingles):
                marked[start:end] = b"\1" * (end - start)
        runs = groupby(zip(answer, marked, strict=True), key=lambda character: character[1])
        return [("".join(character for character, _ in run), bool(is_shared)) for is_shared, run in runs]


@dataclass(frozen=True)
class Pair:
    students: tuple[Result, Result]
    evidence: list[Evidence]


def find_pairs(course: Course, assignment: Assignment, everyone: list[Result]) -> list[Pair]:
    """With the strongest evidence first. A team that handed in together is one student, its first member."""
    students = _one_for_each_submission(course, assignment, everyone)
    teams = {each.id: team for team, members in Roster.load(course).teams().items() for each in members}
    pairs = [
        Pair((students[first], students[second]), evidence)
        for (first, second), evidence in _evidence(course, assignment, students).items()
        if teams.get(students[first].student, first) != teams.get(students[second].student, second)
    ]
    return sorted(pairs, key=lambda pair: -sum(each.weight for each in pair.evidence))


def _evidence(course: Course, assignment: Assignment, students: list[Result]) -> dict[tuple[int, int], list[Evidence]]:
    """The evidence for each pair, keyed by their two positions in `students`."""
    own_text, own_code = _instructors_text(course, assignment)
    evidence: dict[tuple[int, int], list[Evidence]] = defaultdict(list)
    for questions in _by_answer(assignment):
        question = questions[0]
        answers = [_answer(student, question) for student in students]
        if not _is_code(assignment, question):
            found = {passages.TEXT: _shared(passages.TEXT, tuple(answers), own_text + own_code)}
        else:
            found = _shared_in_code(answers, [_is_wrong(each, questions) for each in students], own_text, own_code)
        for first, second in sorted({pair for pairs in found.values() for pair in pairs}):
            shingles = {kind: pairs[first, second] for kind, pairs in found.items() if (first, second) in pairs}
            evidence[first, second].append(Evidence(question, (answers[first], answers[second]), shingles))
    return evidence


Shared = dict[tuple[int, int], frozenset[Shingle]]


@lru_cache(maxsize=64)
def _shared(kind: Comparer, answers: tuple[str, ...], harmless: tuple[str, ...]) -> Shared:
    """The shared passages.

    They are cached, because the desk asks again after every mark, and the answers seldom change.
    """
    return passages.shared(kind, answers, harmless, len(answers))


def _shared_in_code(
    answers: list[str], wrong: list[bool], own_text: tuple[str, ...], own_code: tuple[str, ...]
) -> dict[Comparer, Shared]:
    """Code that is also in anybody's right answer is no evidence."""
    suspect = tuple(answer if is_wrong else "" for answer, is_wrong in zip(answers, wrong, strict=True))
    right = tuple(answer for answer, is_wrong in zip(answers, wrong, strict=True) if not is_wrong)
    # Students copy the question into a comment, so the instructor's prose is read as if it were one.
    as_comments = tuple(f"# {' '.join(text.split())}" for text in own_text)
    return {
        passages.WRONG_CODE: _shared(passages.WRONG_CODE, suspect, own_text + own_code + right),
        passages.COMMENTS: _shared(passages.COMMENTS, tuple(answers), as_comments + own_code),
    }


def _by_answer(assignment: Assignment) -> Iterator[list[Question]]:
    """The questions, with those together that test the same answer cells."""
    asked = (question for question in assignment.questions if question.answer_cells)
    return (list(same) for _, same in groupby(asked, key=lambda question: (question.notebook, question.answer_cells)))


def _is_code(assignment: Assignment, question: Question) -> bool:
    cells = assignment.masters[question.notebook].cells
    return any(cell.cell_type == "code" for cell in cells if grade_id(cell) == question.id)


def _answer(student: Result, question: Question) -> str:
    grade = student.marks.get(question.key)
    return grade.auto_grade.answer if grade else ""


def _is_wrong(student: Result, questions: list[Question]) -> bool:
    """Whether the answer is wrong.

    The tests decide where they gave a mark, so that forgiving a mistake does not hide who shared it.
    """
    grades = (grade for question in questions if (grade := student.marks.get(question.key)))
    marks = ((grade.manual if grade.auto is None else grade.auto, grade.question.points) for grade in grades)
    return any(given is not None and given < points for given, points in marks)


def _one_for_each_submission(course: Course, assignment: Assignment, everyone: list[Result]) -> list[Result]:
    first: dict[tuple[str, str], Result] = {}
    for result in (result for result in everyone if result.records):
        team = read_receipt(course.submitted(assignment.name, result.student)).get("team")
        first.setdefault(("team", str(team)) if team else ("student", result.student), result)
    return list(first.values())


def _instructors_text(course: Course, assignment: Assignment) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The prose and the code of the notebooks, with their solutions. Sample answers are among the code."""
    cells = [cell for master in assignment.masters.values() for cell in master.cells]
    for path in sorted(course.source(assignment.name).glob("*.ipynb")):
        cells += read_notebook(path).cells
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    if (course.checks(assignment.name) / SAMPLES_FILE).exists():
        code += [each.source for answers in samples.read(course.root, assignment.name).values() for each in answers]
    return tuple(sorted({cell.source for cell in cells if cell.cell_type != "code"})), tuple(sorted(set(code)))
