"""How an assignment's answers are divided among its markers."""

from dataclasses import asdict, dataclass, field

from treegrade.grading.course.database import put_setting, setting
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question
from treegrade.grading.gradebook.markers import INSTRUCTOR, markers

AS_THEY_COME, BY_QUESTION, BY_SECTION = WAYS = "as they come", "question", "section"


@dataclass
class Shares:
    way: str = AS_THEY_COME
    # The markers of each question (see `question_key`) or section. One that has none is the instructor's.
    markers: dict[str, list[str]] = field(default_factory=dict)

    def is_for(self, marker: str, question: Question, section: str) -> bool:
        if self.way == AS_THEY_COME:
            return True
        return marker in (
            self.markers.get(question_key(question) if self.way == BY_QUESTION else section) or [INSTRUCTOR]
        )


def question_key(question: Question) -> str:
    return f"{question.notebook}/{question.id}"


def load(course: Course, assignment: str) -> Shares:
    """The stored shares, without markers whose links were withdrawn: their answers go back to the instructor."""
    with course.read() as db:
        stored = Shares(**setting(db, f"shares/{assignment}") or {})
    known = {INSTRUCTOR, *markers(course)}
    return Shares(stored.way, {key: [name for name in names if name in known] for key, names in stored.markers.items()})


def store(course: Course, assignment: str, shares: Shares) -> None:
    with course.db.begin() as db:
        put_setting(db, f"shares/{assignment}", asdict(shares))
