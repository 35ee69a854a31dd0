"""Moodle's web services. Nearly every error comes as HTTP 200."""

import contextlib
import html
from datetime import UTC, datetime
from functools import partial
from typing import Any

from treegrade.errors import UserError
from treegrade.grading.gradebook.due import LmsStatus
from treegrade.lms import summary
from treegrade.lms.api import errors
from treegrade.lms.api.client import Comment, Feedback, LmsGrade, Participant, RemoteAssignment, RemoteAttempt
from treegrade.lms.api.connection import Connection, Reply
from treegrade.lms.api.errors import Outage, Rejected
from treegrade.lms.download import Entry
from treegrade.lms.export import figure
from treegrade.lms.outgoing import Scale
from treegrade.lms.people import Person, person

Json = dict[str, Any]
DEFAULT_GROUP = "Default group"  # Of the students who are in no group. They share one submission.
NO_ACCESS = "1"  # A warning's code.


class Moodle:
    def __init__(self, connection: Connection) -> None:
        self.connection, self.address = connection, connection.address
        self.id = 0  # The assignment's, which is not the one in its address.
        self.plugins: set[str] = set()  # The kinds of feedback that are switched on.
        self.flags: dict[int, Json] = {}
        self.grades: dict[int, float | None] = {}

    def read_assignment(self) -> RemoteAssignment:
        with self.connection.reading():
            assignment = self._find()
            users = self._call(
                "mod_assign_list_participants", assignid=self.id, groupid=0, filter="", includeenrolments=0
            )
            submissions = {(each["userid"], each["groupid"]): each for each in self._rows("submissions", "submissions")}
            numbers = {}
            with contextlib.suppress(Rejected):  # Only those who may reveal identities can read these.
                numbers = {each["userid"]: each["id"] for each in self._rows("user_mappings", "mappings")}
            self.flags = {each["userid"]: each for each in self._rows("user_flags", "userflags")}
            self.read_grades()
            participants = [self._participant(user, assignment, submissions, numbers) for user in users]
            remote = RemoteAssignment(assignment["name"], Scale(assignment["grade"], is_capped=True), participants)
            if assignment["grade"] <= 0:
                remote.obstacle = "it is graded on a scale, or not at all. Set its grade type to Point in Moodle"
        for plugin, setting, lost in (("comments", "Feedback comments", "summary"), ("file", "Feedback files", "page")):
            if plugin not in self.plugins:
                remote.switched_off.append(plugin)
                remote.remarks.append(f'Students get no {lost} until you tick "{setting}" in its Moodle settings.')
        if assignment.get("markingworkflow"):
            remote.remarks.append("Students see nothing until you release these grades in Moodle's marking workflow.")
        return remote

    def read_grades(self) -> dict[int, float | None]:
        with self.connection.reading():
            rows = sorted(self._rows("grades", "grades"), key=lambda each: each["attemptnumber"])
            self.grades = {each["userid"]: _grade(each) for each in rows}
        return self.grades

    def read_student(self, user: int) -> LmsGrade:
        with self.connection.reading():
            # The comment is asked for as it is stored, since it will be saved again.
            as_stored = {"moodlewssettingraw": 1, "moodlewssettingfileurl": 0}
            status = self._call("mod_assign_get_submission_status", assignid=self.id, userid=user, **as_stored)
            feedback = status.get("feedback") or {}
            plugins = {each["type"]: each for each in feedback.get("plugins") or []}
            text = "".join(each["text"] for each in plugins.get("comments", {}).get("editorfields") or [])
            comment = Comment(text, dict(self._files(plugins.get("file", {}))))
            # Moodle leaves the grade out while it is hidden from the student.
            return LmsGrade(_grade(feedback["grade"]) if feedback.get("grade") else self.grades.get(user), [comment])

    def has_feedback(self, current: LmsGrade, feedback: Feedback) -> bool:
        [comment] = current.comments
        sizes = {name: file.size for name, file in comment.files.items()}
        has_pages = all(sizes.get(name) == len(page) for name, page in feedback.pages.items())
        has_summary = feedback.summary in html.unescape(comment.text)
        return (has_pages or "file" not in self.plugins) and (has_summary or "comments" not in self.plugins)

    def write(self, user: int, grade: float, feedback: Feedback, current: LmsGrade, is_new_feedback: bool) -> None:
        """Save a grade and feedback.

        Moodle replaces the comment and all files, so other people's are sent again with ours.
        """
        [comment] = current.comments
        text = summary.merge(comment.text, feedback.summary, feedback.earlier, is_html=True)
        plugins: Json = {}
        if "comments" in self.plugins:  # Once there is a comment, Moodle fails on a save that has none.
            plugins |= {"[assignfeedbackcomments_editor][text]": text, "[assignfeedbackcomments_editor][format]": 1}
        if "file" in self.plugins and is_new_feedback:
            plugins["[files_filemanager]"] = self._upload(self._others_files(comment, feedback) | feedback.pages)
        self._call(
            "mod_assign_save_grade",
            assignmentid=self.id,
            userid=user,
            grade=figure(grade, 2),
            attemptnumber=-1,
            addattempt=0,
            workflowstate=self.flags.get(user, {}).get("workflowstate") or "",
            applytoall=0,
            **{f"plugindata{key}": value for key, value in plugins.items()},
        )

    def _others_files(self, comment: Comment, feedback: Feedback) -> dict[str, bytes]:
        try:
            return {name: file.read() for name, file in comment.files.items() if name not in feedback.pages}
        except OSError as error:
            raise Rejected(f"a feedback file that is in Moodle already could not be kept ({error})") from None

    def _upload(self, files: dict[str, bytes]) -> int:
        """Upload files, and return the id of the draft area that holds them."""
        parts = {f"file_{number}": file for number, file in enumerate(files.items(), 1)}
        url, token = f"{self.address.site}/webservice/upload.php", {"token": self.connection.token}
        with self.connection.reading():
            stored = self._checked(self.connection.request("POST", url, data=token, files=parts))
            if problem := next((each["error"] for each in stored if "error" in each), None):
                raise Rejected(f"Moodle refused the page ({self.connection.quote(problem)})")
            return int(stored[0]["itemid"])

    def _find(self) -> Json:
        module = self._call("core_course_get_course_module", cmid=self.address.path.partition("=")[2])["cm"]
        if module["modname"] != "assign":
            raise errors.not_found(self.address)
        self.id = module["instance"]
        courses = self._call("mod_assign_get_assignments", **{"courseids[0]": module["course"]})["courses"]
        fits = [each for course in courses for each in course["assignments"] if each["id"] == self.id]
        if not fits:
            raise errors.not_allowed(self.address)
        feedback = (each for each in fits[0]["configs"] if each["subtype"] == "assignfeedback")
        self.plugins = {each["plugin"] for each in feedback if each["name"] == "enabled" and str(each["value"]) == "1"}
        return dict(fits[0])

    def _participant(
        self, user: Json, assignment: Json, submissions: dict[tuple[int, int], Json], numbers: dict[int, int]
    ) -> Participant:
        is_team = bool(assignment["teamsubmission"])
        submission = submissions.get((0, user.get("groupid") or 0) if is_team else (user["id"], 0), {})
        files = [file for plugin in submission.get("plugins", []) for file in self._files(plugin) + _typed(plugin)]
        attempts = []
        if files and submission["status"] in ("submitted", "draft"):
            key = f"{submission['id']} {submission['timemodified']} {[(name, file.size) for name, file in files]}"
            attempts = [RemoteAttempt(key, datetime.fromtimestamp(submission["timemodified"], UTC), files)]
        extension = self.flags.get(user["id"], {}).get("extensionduedate")
        is_draft = bool(attempts) and submission["status"] == "draft"
        status = LmsStatus(_time(assignment["duedate"]), _time(extension), is_draft)
        who = _person(user, is_team, numbers.get(user["id"]))
        return Participant(user["id"], who, attempts, status, self.grades.get(user["id"]))

    def _files(self, plugin: Json) -> list[tuple[str, Entry]]:
        listed = (file for area in plugin.get("fileareas") or [] for file in area.get("files") or [])
        named = ((f"{file.get('filepath') or '/'}{file['filename']}".lstrip("/"), file) for file in listed)
        return [
            (name, Entry(name, file["filesize"], partial(self._download, file["fileurl"], file["filesize"])))
            for name, file in named
        ]

    def _download(self, url: str, size: int) -> bytes:
        """Download a file. Moodle's errors are JSON, as a notebook is, so only the size tells them apart."""
        token = {"token": self.connection.token} if self.connection.is_own(url) else None
        reply = self.connection.download(url, size, params=token)
        if len(reply.body) == size:
            return reply.body
        if b'"errorcode"' in reply.body[:500]:
            with contextlib.suppress(Rejected):
                self._checked(reply)
        raise OSError("it is not the size that Moodle announced")

    def _rows(self, function: str, field: str) -> list[Json]:
        reply = self._call(f"mod_assign_get_{function}", **{"assignmentids[0]": self.id})
        if any(each.get("warningcode") == NO_ACCESS for each in reply.get("warnings") or []):
            raise errors.not_allowed(self.address)
        return [row for assignment in reply["assignments"] for row in assignment[field]]

    def _call(self, function: str, **arguments: Any) -> Any:
        data = {"wstoken": self.connection.token, "wsfunction": function, "moodlewsrestformat": "json", **arguments}
        is_whole_class = function == "mod_assign_list_participants" or "assignmentids[0]" in arguments
        url = f"{self.address.site}/webservice/rest/server.php"
        return self._checked(self.connection.request("POST", url, data=data, slow=is_whole_class))

    def _checked(self, reply: Reply) -> Any:
        if reply.status != 200:
            raise errors.not_an_lms(self.address)
        answer = self.connection.json(reply)
        if isinstance(answer, dict) and "errorcode" in answer:
            said = self.connection.quote(answer.get("message") or answer.get("error"))
            raise self._error(str(answer["errorcode"]), said)
        return answer

    def _error(self, code: str, said: str) -> UserError:
        if code == "invalidtoken":
            return errors.bad_token(self.address)
        if code in ("nopermission", "nopermissions", "requireloginerror"):
            return errors.not_allowed(self.address)
        if code in ("invalidrecord", "invalidrecordunknown", "invalidcoursemodule") and not self.id:
            return errors.not_found(self.address)
        if code == "accessexception":
            return UserError(f'Moodle refuses the token ({said}). Use a current one for "Moodle mobile web service".')
        if code == "sitemaintenance":
            return Outage(f"{self.address.host} is down for maintenance. Run this again later.")
        return Rejected(f"Moodle refused a request ({said})")


def _person(user: Json, is_team: bool, number: int | None) -> Person:
    team = user.get("groupname") or DEFAULT_GROUP if is_team else ""
    if user.get("recordid", -1) > 0 and str(user["recordid"]) in user["fullname"]:  # Such as "Participant 518".
        return person(team=team, moodle=str(user["recordid"]))
    section = " and ".join(sorted(each["name"] for each in user.get("groups") or [] if each["name"] != team))
    keys = {"login": user.get("username"), "number": user.get("idnumber"), "email": user.get("email"), "moodle": number}
    handles = {kind: str(key or "") for kind, key in keys.items()}
    return person(html.unescape(user["fullname"]), team, section, moodle_user=str(user["id"]), **handles)


def _typed(plugin: Json) -> list[tuple[str, Entry]]:
    """What a student wrote in the text box, which is often a link to their notebook."""
    text = "".join(each["text"] for each in plugin.get("editorfields") or [])
    return [("onlinetext.html", Entry.of("onlinetext.html", text.encode(errors="replace")))] if text else []


def _time(seconds: int | None) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat() if seconds else ""


def _grade(row: Json) -> float | None:
    """Moodle writes -1 for no grade."""
    grade = float(row["grade"]) if row.get("grade") not in (None, "") else -1
    return round(grade, 2) if grade >= 0 else None
