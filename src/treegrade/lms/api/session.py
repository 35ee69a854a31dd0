"""The steps that collecting and sending share."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.due import save_statuses
from treegrade.lms import anonymous, attempts
from treegrade.lms.api.address import Address
from treegrade.lms.api.canvas import Canvas
from treegrade.lms.api.client import Client, Participant, RemoteAssignment
from treegrade.lms.api.connection import Connection
from treegrade.lms.api.errors import Outage, Rejected
from treegrade.lms.api.moodle import Moodle
from treegrade.lms.attempts import Attempt
from treegrade.lms.roster import Roster

WORKERS = 4  # Requests at one time. Canvas throttles many more.
MAX_OUTAGES = WORKERS + 1  # In a row. Fewer may be the fault of one student's file.
Argument = TypeVar("Argument")
Returned = TypeVar("Returned")


@contextlib.contextmanager
def connect(address: Address, token: str) -> Iterator["LmsSession"]:
    with Connection(address, token.strip()) as connection:
        yield LmsSession(Canvas(connection) if address.lms == "Canvas" else Moodle(connection), connection)


@dataclass
class LmsSession:
    client: Client
    connection: Connection

    def run_all(
        self, work: Callable[[Argument], Returned], jobs: Sequence[Argument]
    ) -> Iterator[tuple[Argument, Returned | Rejected | Outage]]:
        """Each job's outcome in order, or its error if the others can go on."""
        pool, outages = ThreadPoolExecutor(WORKERS), 0
        try:
            for job, future in [(job, pool.submit(work, job)) for job in jobs]:
                error = future.exception()
                outages = outages + 1 if isinstance(error, Outage) else 0
                if isinstance(error, Rejected | Outage) and outages < min(MAX_OUTAGES, len(jobs)):
                    yield job, error
                else:
                    yield job, future.result()
        except BaseException:
            self.connection.stopped.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)


def enrol(course: Course, name: str, remote: RemoteAssignment) -> tuple[dict[str, Participant], list[str]]:
    """Take in the roster, dates and statuses. Returns the participants by student id, and remarks."""
    roster, people = Roster.load(course), [each.person for each in remote.participants]
    remarks = roster.enrol(people) + anonymous.reveal(course, roster)
    students = {}
    for participant, fits in zip(remote.participants, roster.identify(people), strict=True):
        who = participant.person
        if who.is_anonymous and not fits:
            who.keys[f"moodle/{name}"] = who.keys["moodle"]
            fits = [roster.add(who)]
        if len(fits) == 1:
            students[fits[0].id] = participant
        else:
            remarks.append(f"{who} could be {' or '.join(each.id or str(each) for each in fits)}, and was left out.")
    roster.save(course)
    save_statuses(course, name, {student: participant.status for student, participant in students.items()})
    return students, remarks


def collected(course: Course, name: str, student: str) -> dict[str, Attempt]:
    """The attempts that came by API, by `RemoteAttempt.key`."""
    found = ((attempt.receipt, attempt) for attempt in attempts.kept(course, name, student))
    return {receipt["remote"]: attempt for receipt, attempt in found if "remote" in receipt}
