"""What must hold before an assignment is released: the solution passes, and the blank and wrong samples do not."""

from collections.abc import Collection
from itertools import islice

from treegrade.errors import UserError
from treegrade.grading.authoring import samples
from treegrade.grading.authoring.samples import SampleAnswer
from treegrade.grading.authoring.trial import NAMES, Sample, Trial, samples_to_try
from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import SAMPLES_FILE, Assignment, digest, read_notebook
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import NAME_CELL, SETUP_CELL, grade_id, is_drawing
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
            # An error in the set-up cell fails most tests, and says more than they do.
            errors = (validation.error_in(outcome, title, SETUP_CELL) for title in assignment.masters)
            why = next(filter(None, errors), f"the solution fails {_first_few(failures)}")
            raise _refusal(course, assignment, f"{why.rstrip('.')}. Correct it, then release again.")
    blank = grade_work(assignment, validation.INSTRUCTOR, validation.blank_work(assignment))
    if (earned := validation.earned_by_blank(assignment, blank)) and assignment.is_judged:
        advice = "Make the test fail on it. To give everyone a broken question's marks, use `treegrade desk`."
        raise _refusal(course, assignment, f"the blank earns marks in {'; '.join(earned)}. {advice}")
    warnings = [f"the blank notebook earns marks in {cell}" for cell in earned]
    return warnings + (_try_what_changed(course, assignment, solved) if solved else [])


def _try_what_changed(course: Course, assignment: Assignment, solved: Work) -> list[str]:
    """Other names and the samples take seconds, so each is tried again only after a change that bears on it."""
    with course.read() as db:
        tried = tables.setting(db, f"tried/{assignment.name}") or []
    answers, trial = samples.read(course.root, assignment.name), Trial(assignment, solved)
    of_solution, of_samples = _digests(course, assignment, answers)
    if of_solution not in tried:
        _try_names(course, trial)
    suspects = trial.suspects([sample for sample, own in of_samples.items() if own not in tried], NAMES[0])
    doubts = list(islice(filter(None, (_doubt(course, trial, sample) for sample in suspects)), MOST_REPORTED))
    count_as_tried(course, assignment, besides=suspects if doubts else [])
    return _unknown_cells(assignment, answers) + doubts


def count_as_tried(course: Course, assignment: Assignment, besides: Collection[Sample] = ()) -> None:
    of_solution, of_samples = _digests(course, assignment, samples.read(course.root, assignment.name))
    tried = [of_solution, *(own for sample, own in of_samples.items() if sample not in besides)]
    with course.db.begin() as db:
        tables.put_setting(db, f"tried/{assignment.name}", tried)


def _digests(
    course: Course, assignment: Assignment, answers: dict[str, list[SampleAnswer]]
) -> tuple[str, dict[Sample, str]]:
    """A digest of all that the solution's marks depend on, and one for each sample, of the code up to its test."""
    so_far, by_cell = digest(assignment.files) + digest(assignment.checks), {}
    for title, master in assignment.masters.items():
        for cell in read_notebook(course.source(assignment.name) / f"{title}.ipynb").cells:
            if cell.cell_type == "code":
                # The released text has the shared helpers pasted in.
                texts = so_far, cell.source, master.sources.get(grade_id(cell)), is_drawing(cell)
                so_far = by_cell[title, grade_id(cell)] = digest({"": repr(texts).encode()})
    return so_far, {
        sample: digest({by_cell.get(sample.question.key, so_far): repr((sample.cell, sample.answer)).encode()})
        for sample in samples_to_try(assignment, answers)
    }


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


def _try_names(course: Course, trial: Trial) -> None:
    assignment = trial.assignment
    for name in NAMES if any(NAME_CELL in m.sources and m.judged for m in assignment.masters.values()) else []:
        if failures := validation.solution_failures(assignment, trial.grade(name)):
            advice = "It must work out each answer from the data, which differs by name. Type that name, and run it."
            why = f'with NAME = "{name}", the solution fails {_first_few(failures)}. {advice}'
            raise _refusal(course, assignment, why)


def _samples_file(assignment: Assignment) -> str:
    return f"{FOLDER}/{assignment.name}/{SAMPLES_FILE}"


def _unknown_cells(assignment: Assignment, answers: dict[str, list[SampleAnswer]]) -> list[str]:
    named = {*answers, *(answer.test for own in answers.values() for answer in own if answer.test)}
    unknown = ", ".join(sorted(named - {cell for master in assignment.masters.values() for cell in master.sources}))
    advice = "Delete them, or correct the ids."
    return [f"{_samples_file(assignment)} has samples for ids that no cell has: {unknown}. {advice}"] if unknown else []


def _doubt(course: Course, trial: Trial, sample: Sample) -> str | None:
    """What to tell the instructor about this sample, if anything. Raises if a check lets a wrong answer through."""
    assignment, found = trial.assignment, trial.grade_sample(sample, NAMES[0])
    if sample.fits(found):
        return None
    tests = [question for question in assignment.questions if not question.written]
    is_adapted = _only_questions_changed(course, assignment, tests.index(sample.question))
    if is_adapted and found.mistake and found.mistake == sample.answer.mistake:
        return None  # The right mistake was named, and its share of the points often follows from the constants.
    if sample.passes_wrongly(found):
        # A typed number or letter can be right for one name by chance.
        if not all(sample.passes_wrongly(trial.grade_sample(sample, name)) for name in NAMES[1:]):
            return None
        if not is_adapted:
            advice = "Make the check catch it or, if that answer is right, correct the sample."
            raise _refusal(course, assignment, f"in {_samples_file(assignment)}, {sample.describe(found)}. {advice}")
    return f"{_samples_file(assignment)}: {sample.describe(found)}"
