"""What must hold before an assignment is released: the solution passes, and the blank and wrong samples do not."""

from itertools import islice

from treegrade.errors import UserError
from treegrade.grading.authoring import samples
from treegrade.grading.authoring.samples import SampleAnswer
from treegrade.grading.authoring.trial import NAMES, Sample, Trial
from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import SAMPLES_FILE, Assignment, digest, read_notebook
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import NAME_CELL
from treegrade.grading.marking import validation
from treegrade.grading.marking.pipeline import grade_work
from treegrade.grading.repair.submitted import Work
from treegrade.judge.library import FOLDER

MOST_REPORTED = 5  # Each sample that is reported takes a whole run of the notebook.


def vet(course: Course, assignment: Assignment) -> list[str]:
    """Raises if the assignment must not be released, and returns what else the instructor should look at."""
    if solved := validation.solved_work(course, assignment):
        outcome = grade_work(assignment, validation.INSTRUCTOR, solved)
        if failures := validation.solution_failures(assignment, outcome):
            why = f"the solution fails {_first_few(failures)}. Correct it, then release again."
            raise _refusal(course, assignment, why)
    blank = grade_work(assignment, validation.INSTRUCTOR, validation.blank_work(assignment))
    if (earned := validation.earned_by_blank(assignment, blank)) and assignment.is_judged:
        advice = "Make the test fail on it. To give everyone a broken question's marks, use `treegrade desk`."
        raise _refusal(course, assignment, f"the blank earns marks in {'; '.join(earned)}. {advice}")
    warnings = [f"the blank notebook earns marks in {cell}" for cell in earned]
    with course.read() as db:
        tried = tables.setting(db, f"tried/{assignment.name}")
    if solved and tried != _what_is_tried(course, assignment):
        _try_names(course, assignment, solved)
        if doubts := _try_samples(course, assignment, solved):
            return warnings + doubts
        count_as_tried(course, assignment)
    return warnings


def count_as_tried(course: Course, assignment: Assignment) -> None:
    """Other names and the samples take seconds, so they are not tried again until something bears on them."""
    with course.db.begin() as db:
        tables.put_setting(db, f"tried/{assignment.name}", _what_is_tried(course, assignment))


def _what_is_tried(course: Course, assignment: Assignment) -> str:
    notebooks = (read_notebook(course.source(assignment.name) / f"{title}.ipynb") for title in assignment.masters)
    code = [cell.source for notebook in notebooks for cell in notebook.cells if cell.cell_type == "code"]
    return digest({"": repr([assignment.tests_digest, code, samples.read(course.root, assignment.name)]).encode()})


def remember_answer_key(course: Course, assignment: Assignment) -> None:
    with course.db.begin() as db:
        tables.put_setting(db, f"answer key/{assignment.name}", _answer_key(course, assignment))


def _answer_key(course: Course, assignment: Assignment) -> list[str]:
    """A digest of the checks with the samples, and one of each test."""
    written = repr(samples.read(course.root, assignment.name)).encode()
    tests = (
        master.judged.get(question.id) or master.sources[question.id]
        for master in assignment.masters.values()
        for question in master.questions
        if not question.written
    )
    return [digest({**assignment.checks, "": written}), *(digest({"": test.encode()}) for test in tests)]


def _only_questions_changed(course: Course, assignment: Assignment, test: int) -> bool:
    """Whether the checks, the samples and this test are as last released.

    If so, a wrong sample that now passes has become right, as when a threshold moves, and the checks are not at fault.
    """
    with course.read() as db:
        before = tables.setting(db, f"answer key/{assignment.name}") or []
    now = _answer_key(course, assignment)
    return now[0] in before and now[1 + test] in before


def _first_few(failures: list[str]) -> str:
    return "; ".join(failures[:3]) + (f"; and {len(failures) - 3} more" if len(failures) > 3 else "")


def _refusal(course: Course, assignment: Assignment, why: str) -> UserError:
    return UserError(f"{course.source(assignment.name)} was not released: {why}")


def _try_names(course: Course, assignment: Assignment, solved: Work) -> None:
    trial = Trial(assignment, solved)
    for name in NAMES if any(NAME_CELL in m.sources and m.judged for m in assignment.masters.values()) else []:
        if failures := validation.solution_failures(assignment, trial.grade(name)):
            advice = "It must work out each answer from the data, which differs by name. Type that name, and run it."
            why = f'with NAME = "{name}", the solution fails {_first_few(failures)}. {advice}'
            raise _refusal(course, assignment, why)


def _try_samples(course: Course, assignment: Assignment, solved: Work) -> list[str]:
    trial, answers = Trial(assignment, solved), samples.read(course.root, assignment.name)
    warnings = [
        f"{_samples_file(assignment)} has samples for {cell}, but no cell has that id"
        for cell in _unknown_cells(assignment, answers)
    ]
    doubts = (_doubt(course, trial, sample) for sample in trial.suspects(trial.samples(answers), NAMES[0]))
    return warnings + list(islice(filter(None, doubts), MOST_REPORTED))


def _samples_file(assignment: Assignment) -> str:
    return f"{FOLDER}/{assignment.name}/{SAMPLES_FILE}"


def _unknown_cells(assignment: Assignment, answers: dict[str, list[SampleAnswer]]) -> list[str]:
    named = {*answers, *(answer.test for own in answers.values() for answer in own if answer.test)}
    return sorted(named - {cell for master in assignment.masters.values() for cell in master.sources})


def _doubt(course: Course, trial: Trial, sample: Sample) -> str | None:
    """What to tell the instructor about this sample, if anything. Raises if a check lets a wrong answer through."""
    assignment, found = trial.assignment, trial.grade_sample(sample, NAMES[0])
    if sample.fits(found):
        return None
    tests = [question for question in assignment.questions if not question.written]
    is_adapted = _only_questions_changed(course, assignment, tests.index(sample.question))
    if is_adapted and found.mistake and found.mistake == sample.answer.mistake:
        return None  # Its share of the points often follows from the constants.
    if sample.passes_wrongly(found):
        # A typed number or letter can be right for one name by chance.
        if not all(sample.passes_wrongly(trial.grade_sample(sample, name)) for name in NAMES[1:]):
            return None
        if not is_adapted:
            advice = "Make the check catch it or, if that answer is right, correct the sample."
            raise _refusal(course, assignment, f"in {_samples_file(assignment)}, {sample.describe(found)}. {advice}")
    return f"{_samples_file(assignment)}: {sample.describe(found)}"
