"""Canvas's REST API."""

import contextlib
import html
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import Any

from treegrade.errors import UserError
from treegrade.grading.gradebook.due import LmsStatus
from treegrade.lms.api import errors
from treegrade.lms.api.client import Comment, Feedback, LmsGrade, Participant, RemoteAssignment, RemoteAttempt
from treegrade.lms.api.connection import Connection, Reply
from treegrade.lms.api.errors import Rejected
from treegrade.lms.download import Entry
from treegrade.lms.export import figure
from treegrade.lms.outgoing import Scale
from treegrade.lms.people import Person, person

Json = dict[str, Any]


class Canvas:
    def __init__(self, connection: Connection) -> None:
        self.connection, self.address = connection, connection.address
        self.assignment = f"{self.address.site}/api/v1{self.address.path}"
        self.course = self.assignment.partition("/assignments/")[0]

    def read_assignment(self) -> RemoteAssignment:
        with self.connection.reading():
            assignment = self._json("GET", self.assignment)
            listed = self._pages(f"{self.assignment}/submissions", include=["submission_history", "group"])
            submissions = {each["user_id"]: each for each in listed}
            has_policy = self._has_late_policy()
            participants = [
                self._participant(user, who, submissions.get(user, {}), assignment, has_policy)
                for user, who in self._students().items()
            ]
            remote = RemoteAssignment(assignment["name"], Scale(assignment.get("points_possible")), participants)
        if assignment.get("grading_type") in ("pass_fail", "not_graded"):
            remote.obstacle = "it takes no score. Have Canvas display its grade as points"
        if assignment.get("post_manually"):
            remote.remarks.append("Students see nothing until you post this assignment's grades in Canvas.")
        return remote

    def read_grades(self) -> dict[int, float | None]:
        with self.connection.reading():
            return {each["user_id"]: _grade(each) for each in self._pages(f"{self.assignment}/submissions")}

    def read_student(self, user: int) -> LmsGrade:
        with self.connection.reading():
            url = f"{self.assignment}/submissions/{user}"
            submission = self._json("GET", url, params={"include[]": "submission_comments"})
            comments = [
                Comment(html.unescape(each["comment"] or ""), dict(map(self._file, each.get("attachments") or [])))
                for each in submission.get("submission_comments") or []
            ]
            return LmsGrade(_grade(submission), comments, bool(submission.get("excused")))

    def has_feedback(self, current: LmsGrade, feedback: Feedback) -> bool:
        """Whether these pages are attached already. They are compared by size, because Canvas may rename a file."""
        ours = [each for each in current.comments if each.text in (feedback.summary, *feedback.earlier)]
        if not ours or ours[-1].text != feedback.summary:
            return False
        return sorted(file.size for file in ours[-1].files.values()) == sorted(map(len, feedback.pages.values()))

    def write(self, user: int, grade: float, feedback: Feedback, current: LmsGrade, is_new_feedback: bool) -> None:
        url = f"{self.assignment}/submissions/{user}"
        change: Json = {"submission[posted_grade]": figure(grade, 2)}
        with self.connection.reading():
            if is_new_feedback:
                change["comment[text_comment]"] = feedback.summary
                change["comment[file_ids][]"] = [self._upload(url, *page) for page in feedback.pages.items()]
            self._json("PUT", url, data=change)

    def _upload(self, submission: str, name: str, content: bytes) -> int:
        about = {"name": name, "size": len(content), "content_type": "text/html"}
        place = self._json("POST", f"{submission}/comments/files", data=about)
        file = {"file": (name, content, "text/html")}
        reply = self.connection.request("POST", place["upload_url"], data=place["upload_params"], files=file)
        if reply.status >= 400:
            raise Rejected(f"Canvas's file store refused the page (HTTP {reply.status})")
        return int((self._json("GET", reply.location) if reply.location else self.connection.json(reply))["id"])

    def _students(self) -> dict[int, Person]:
        """The enrolled students, without the test student or anyone who has left the course."""
        sections, students = {}, {}
        with contextlib.suppress(Rejected):
            sections = {each["id"]: each["name"] for each in self._pages(f"{self.course}/sections")}
        for user in self._pages(f"{self.course}/users", enrollment_type=["student"], include=["enrollments", "email"]):
            own = {sections.get(each.get("course_section_id"), "") for each in user.get("enrollments") or []}
            keys = {"login": user.get("login_id"), "number": user.get("sis_user_id"), "email": user.get("email")}
            handles = {kind: str(key or "") for kind, key in keys.items()}
            section = " and ".join(sorted(own - {""}))  # As Canvas's gradebook export has it.
            students[user["id"]] = person(user["name"], "", section, canvas=str(user["id"]), **handles)
        return students

    def _has_late_policy(self) -> bool:
        try:
            policy = self._json("GET", f"{self.course}/late_policy")["late_policy"]
        except Rejected:  # The course has never had one.
            return False
        return bool(policy.get("late_submission_deduction_enabled") and policy.get("late_submission_deduction", 1))

    def _participant(self, user: int, who: Person, submission: Json, assignment: Json, has_policy: bool) -> Participant:
        who.team = (submission.get("group") or {}).get("name") or ""
        history = {
            each.get("submitted_at"): each for each in [*(submission.get("submission_history") or []), submission]
        }
        attempts = sorted((self._attempt(user, each) for time, each in history.items() if time), key=attrgetter("when"))
        own_due = submission.get("cached_due_date") or ""
        if submission.get("late_policy_status") in ("none", "extended"):  # A teacher has said that it is not late.
            own_due = max(own_due, submission.get("submitted_at") or "")
        is_penalised = bool(submission.get("late") and has_policy or submission.get("points_deducted"))
        status = LmsStatus(_class_due(assignment, submission), own_due, is_penalised=is_penalised)
        if status.extension == status.due == assignment.get("due_at"):
            status.extension = ""
        shares_grade = bool(who.team) and not assignment.get("grade_group_students_individually")
        return Participant(
            user, who, attempts, status, _grade(submission), bool(submission.get("excused")), shares_grade
        )

    def _attempt(self, user: int, attempt: Json) -> RemoteAttempt:
        attachments = attempt.get("attachments") or []
        files = [self._file(each) for each in attachments]
        for name, text in (("text.html", attempt.get("body")), ("link.txt", attempt.get("url"))):
            if text and not attachments:
                files.append((name, Entry.of(name, text.encode(errors="replace"))))
        ids = sorted(int(each["id"]) for each in attachments)
        key = f"{attempt['submitted_at']} {ids or user}"
        return RemoteAttempt(key, datetime.fromisoformat(attempt["submitted_at"]), files, max(ids, default=0))

    def _file(self, attachment: Json) -> tuple[str, Entry]:
        name, size = attachment.get("display_name") or attachment["filename"], attachment.get("size")
        return name, Entry(name, int(size or 0), partial(self._download, attachment.get("url") or "", size))

    def _download(self, url: str, size: int | None) -> bytes:
        content = self.connection.download(url, size, bearer=True).body
        if size is not None and len(content) != size:
            raise OSError("it is not the size that Canvas announced")
        return content

    def _pages(self, url: str, **lists: list[str]) -> Iterator[Json]:
        params: Json | None = {f"{key}[]": values for key, values in lists.items()} | {"per_page": 100}
        seen = set()
        while url:
            if url in seen:
                raise errors.not_an_lms(self.address)
            reply = self._call("GET", url, params=params, slow=True)
            yield from self.connection.json(reply)
            seen.add(url)
            url, params = reply.next_page, None

    def _json(self, method: str, url: str, **options: Any) -> Any:
        return self.connection.json(self._call(method, url, **options))

    def _call(self, method: str, url: str, **options: Any) -> Reply:
        if not self.connection.is_own(url):
            raise UserError(f"Canvas points to another host, where the token is not sent. Check {self.address.url}.")
        reply = self.connection.request(method, url, bearer=True, **options)
        # Canvas answers 401 both to a token that it does not know, and to one that lacks the right.
        if reply.status == 403 or reply.status == 401 and b"authorized" in reply.body.lower():
            raise errors.not_allowed(self.address)
        if reply.status == 401:
            raise errors.bad_token(self.address)
        if reply.status == 404 and url == self.assignment:
            raise errors.not_found(self.address)
        if reply.status >= 400:
            said = self.connection.quote(reply.body.decode(errors="replace")) if reply.body[:1] == b"{" else "no reason"
            raise Rejected(f"Canvas refused a request (HTTP {reply.status}: {said})")
        if reply.status >= 300:
            raise errors.not_an_lms(self.address)
        return reply


def _class_due(assignment: Json, submission: Json) -> str:
    """The class's due date.

    A student's own date is used where it is the earlier one, or where each section has its own.
    """
    if "cached_due_date" in submission and not submission["cached_due_date"]:
        return ""
    return min(filter(None, [assignment.get("due_at"), submission.get("cached_due_date")]), default="")


def _grade(submission: Json) -> float | None:
    """The grade as it was entered, before Canvas's late penalty.

    Canvas's automatic zero for missing work counts as no grade.
    """
    if submission.get("grade_matches_current_submission") is False and (submission.get("grader_id") or 0) <= 0:
        return None
    score = submission.get("entered_score", submission.get("score"))
    return None if score is None else round(float(score), 2)
