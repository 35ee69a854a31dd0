"""What `collect` and `send` need from an LMS."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from treegrade.grading.gradebook.due import LmsStatus
from treegrade.lms.api.address import Address
from treegrade.lms.download import Entry
from treegrade.lms.outgoing import Scale
from treegrade.lms.people import Person
from treegrade.sandbox.folders import Files


@dataclass
class RemoteAttempt:
    key: str  # Differs for each attempt, and is the same for all members of a team.
    when: datetime
    files: list[tuple[str, Entry]]  # Each is downloaded when it is read.
    order: int = 0  # Canvas's highest file id, which its zip has too.


@dataclass
class Participant:
    user: int
    person: Person
    attempts: list[RemoteAttempt] = field(default_factory=list)  # Oldest first.
    status: LmsStatus = field(default_factory=LmsStatus)
    grade: float | None = None
    is_excused: bool = False
    shares_grade: bool = False  # Canvas gives their whole team whatever grade they get.


@dataclass
class RemoteAssignment:
    title: str
    scale: Scale
    participants: list[Participant]
    obstacle: str = ""  # Why it can take no scores.
    switched_off: list[str] = field(default_factory=list)  # The kinds of feedback that it does not take.
    remarks: list[str] = field(default_factory=list)  # About what students will see.


@dataclass
class Comment:
    text: str
    files: dict[str, Entry] = field(default_factory=dict)


@dataclass
class LmsGrade:
    """What the LMS holds for one student now."""

    grade: float | None
    comments: list[Comment]  # Oldest first.
    is_excused: bool = False


@dataclass
class Feedback:
    summary: str
    pages: Files
    earlier: list[str]  # Our earlier summaries.


class Client(Protocol):
    address: Address

    def read_assignment(self) -> RemoteAssignment:
        """Read the assignment's settings. Call this before the other methods."""

    def read_grades(self) -> dict[int, float | None]: ...

    def read_student(self, user: int) -> LmsGrade: ...

    def has_feedback(self, current: LmsGrade, feedback: Feedback) -> bool: ...

    def write(self, user: int, grade: float, feedback: Feedback, current: LmsGrade, is_new_feedback: bool) -> None: ...
