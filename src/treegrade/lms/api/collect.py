"""From Canvas or Moodle into submitted/."""

from collections import defaultdict
from functools import partial

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.lms.api.address import remember, remembered
from treegrade.lms.api.client import Participant, RemoteAssignment, RemoteAttempt
from treegrade.lms.api.session import LmsSession, collected, enrol
from treegrade.lms.attempts import Attempt
from treegrade.lms.collect import Progress, no_progress
from treegrade.lms.filing import Collected, Collector, Upload, sample
from treegrade.sandbox.folders import Files

Team = dict[str, Participant]  # The students who share a submission, by id. Often only one.


def from_lms(
    course: Course, assignment: Assignment, session: LmsSession, progress: Progress = no_progress
) -> Collected:
    address, name = session.client.address, assignment.name
    remote = session.client.read_assignment()
    report = Collected(f'"{remote.title}" in {address.lms}')
    collector = Collector(course, assignment, report)
    latest = {each.attempts[-1].key: each.attempts[-1] for each in remote.participants if each.attempts}
    collector.check_size(address.url, [attempt.files for attempt in latest.values()])
    if address != remembered(course, name):
        _check_sample(collector, session, remote)
    students, remarks = enrol(course, name, remote)
    remember(course, name, address)
    teams: dict[str, Team] = defaultdict(dict)
    for student, participant in sorted(students.items()):
        if participant.attempts:
            teams[participant.attempts[-1].key][student] = participant
    outcomes = session.run_all(partial(_collect, collector, address.lms), list(teams.values()))
    for team, error in progress(outcomes, len(teams)):
        if error:
            report.failed.append(f"{', '.join(team)}: {error}")
    report.remarks = remarks + sorted(report.remarks)
    report.left.sort()
    return report


def _check_sample(collector: Collector, session: LmsSession, remote: RemoteAssignment) -> None:
    def fit(attempt: RemoteAttempt) -> bool | None:
        return collector.fit(collector.peek(attempt.files))

    chosen = sample([each.attempts[-1] for each in remote.participants if each.attempts])
    fits = [outcome for _, outcome in session.run_all(fit, chosen) if not isinstance(outcome, UserError)]
    collector.check_fit(f'"{remote.title}"', fits)


def _collect(collector: Collector, lms: str, team: Team) -> None:
    """Collect one team's attempts. Earlier ones are downloaded only while the later ones have no answers."""
    downloaded: dict[str, Files] = {}
    for student, participant in team.items():
        known, filed = collected(collector.course, collector.name, student), list[Attempt]()
        for remote in reversed(participant.attempts):
            attempt = known.get(remote.key)
            if not attempt or attempt.receipt.get("refused"):
                if remote.key not in downloaded:
                    downloaded[remote.key] = collector.read(", ".join(team), remote.files)
                receipt = {"lms": lms, "remote": remote.key, "order": remote.order, "team": participant.person.team}
                given = {key: value for key, value in receipt.items() if value}
                attempt = collector.keep(student, Upload(downloaded[remote.key], remote.when, given))
            filed.insert(0, attempt)
            if remote is participant.attempts[0] or collector.has_answers(attempt.work().files):
                break
        collector.install_latest(student, filed)
