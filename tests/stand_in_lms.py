"""Canvas and Moodle on loopback, answering as Canvas's API documentation says and as Moodle 4.5 did."""

import hashlib
import itertools
import logging
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import quote, urlencode

from flask import Flask, abort, jsonify, make_response, redirect, request
from werkzeug.serving import make_server

TEACHER, STUDENT = "7~teacher0secret", "7~student0secret"
DUE = datetime(2031, 3, 3, 23, 59, tzinfo=UTC)
ON_TIME, LATE = datetime(2031, 3, 3, 21, 5, 44, tzinfo=UTC), datetime(2031, 3, 5, 9, 30, tzinfo=UTC)

logging.getLogger("werkzeug").setLevel(logging.ERROR)


@dataclass
class Learner:
    id: int
    name: str
    login: str
    section: str = "Lab A"
    team: str = ""
    attempts: list = field(default_factory=list)  # Of a time and files by name.
    is_draft: bool = False
    extension: datetime | None = None
    grade: float | None = None
    is_excused: bool = False
    is_locked: bool = False
    comments: list = field(default_factory=list)  # Of a text and files by name. Moodle has at most one.


class Server:
    """Keeps every request in `seen`. `interfere` may give the reply to one, before or after it has had its effect."""

    def __init__(self):
        self.app, self.seen, self.lock = Flask(__name__), [], threading.RLock()
        self.interfere = self.interfere_after = lambda request: None
        self.app.before_request(self._before)
        self.app.after_request(lambda reply: make_response(self.interfere_after(request) or reply))
        self.server = make_server("127.0.0.1", 0, self.app, threaded=True)
        self.site = f"http://127.0.0.1:{self.server.port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def _before(self):
        self.seen.append(f"{request.method} {request.full_path} {dict(request.headers)} {request.form.to_dict()}")
        return self.interfere(request)


class Lms(Server):
    def __init__(self, learners=(), points=12):
        super().__init__()
        self.learners, self.points = {each.id: each for each in learners}, points
        self.files, self.numbers = {}, itertools.count(9000)
        self.writes = 0

    def __getitem__(self, login):
        return next(each for each in self.learners.values() if each.login == login)

    def store(self, name, content):
        number = int(hashlib.sha256(name.encode() + content).hexdigest()[:8], 16)
        self.files[number] = name, content
        return number


class Canvas(Lms):
    """Files are on a second server, as they are in Canvas."""

    def __init__(self, learners=(), points=12, page_size=2):
        super().__init__(learners, points)
        self.url, self.page_size = f"{self.site}/courses/12/assignments/34", page_size
        self.percent_per_day, self.grades_individually = None, True
        self.file_store = Server()
        course, route = "/api/v1/courses/12", self.app.add_url_rule
        submissions = f"{course}/assignments/34/submissions"
        self.app.before_request(self._authorise)
        route(f"{course}/assignments/34", view_func=self._assignment)
        route(f"{course}/late_policy", view_func=self._late_policy)
        route(f"{course}/sections", view_func=self._sections)
        route(f"{course}/users", view_func=self._users)
        route(submissions, view_func=self._submissions)
        route(f"{submissions}/<int:user>", view_func=self._one, methods=["GET", "PUT"])
        route(f"{submissions}/<int:user>/comments/files", view_func=self._announce, methods=["POST"])
        route("/api/v1/files/<int:number>/create_success", "confirm", lambda number: self._attachment(number))
        route("/files/<int:number>/download", "file", lambda number: redirect(f"{self.file_store.site}/{number}"))
        self.file_store.app.add_url_rule("/<int:number>", "file", lambda number: self.files[number][1])
        self.file_store.app.add_url_rule("/upload", view_func=self._receive, methods=["POST"])

    def __enter__(self):
        self.file_store.__enter__()
        return super().__enter__()

    def __exit__(self, *_):
        self.file_store.__exit__()
        super().__exit__()

    def _authorise(self):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in (TEACHER, STUDENT):
            return {"errors": [{"message": "Invalid access token."}]}, 401, {"WWW-Authenticate": "Bearer"}
        if token == STUDENT and "/submissions" in request.path:
            return {
                "status": "unauthorized",
                "errors": [{"message": "user not authorized to perform that action"}],
            }, 401
        return None

    def _page(self, items, describe=lambda item: item):
        page, size = request.args.get("page", 1, int), min(request.args.get("per_page", 10, int), self.page_size)
        reply = jsonify([describe(item) for item in items[(page - 1) * size : page * size]])
        if page * size < len(items):
            query = urlencode(request.args.to_dict(flat=False) | {"page": page + 1}, doseq=True)
            reply.headers["Link"] = f'<{request.url}>; rel="current",<{request.base_url}?{query}>; rel="next"'
        return reply

    def _assignment(self):
        about = {"id": 34, "name": "Problem set", "points_possible": self.points, "due_at": _iso(DUE)}
        return about | {"grading_type": "points", "grade_group_students_individually": self.grades_individually}

    def _late_policy(self):
        if not self.percent_per_day:
            abort(404)
        return {
            "late_policy": {
                "late_submission_deduction_enabled": True,
                "late_submission_deduction": self.percent_per_day,
            }
        }

    def _sections(self):
        return self._page([{"id": name, "name": name} for name in sorted({e.section for e in self.learners.values()})])

    def _users(self):
        def describe(each):
            about = {"id": each.id, "name": each.name, "login_id": each.login, "sis_user_id": None}
            return about | {"email": f"{each.login}@example.edu", "enrollments": [{"course_section_id": each.section}]}

        return self._page(list(self.learners.values()), describe)

    def _submissions(self):
        tester = Learner(4199, "Test Student", "0a1b2c", attempts=[(ON_TIME, {"try.txt": b"test"})])
        return self._page([*self.learners.values(), tester], self._submission)

    def _attachment(self, number):
        name, content = self.files[number]
        return {"id": number, "display_name": name, "size": len(content), "url": f"{self.site}/files/{number}/download"}

    def _attachments(self, files):
        return [self._attachment(self.store(*file)) for file in files.items()]

    def _submission(self, each):
        history = [
            {"submitted_at": _iso(when), "attachments": self._attachments(files)} for when, files in each.attempts
        ]
        due, included = each.extension or DUE, request.args.getlist("include[]")
        days = max((each.attempts[-1][0] - due).days + 1, 0) if each.attempts else 0
        deducted = days and self.percent_per_day and each.grade and self.points * days * self.percent_per_day / 100
        about = {"user_id": each.id, "cached_due_date": _iso(due), "late": days > 0, "excused": each.is_excused}
        about |= {"entered_score": each.grade, "score": each.grade and each.grade - (deducted or 0)}
        about |= {"points_deducted": deducted or None, **(history[-1] if history else {"submitted_at": None})}
        extras = {
            "submission_history": history,
            "group": {"id": each.team or None, "name": each.team or None},
            "submission_comments": [
                {"comment": text, "attachments": self._attachments(f)} for text, f in each.comments
            ],
        }
        return about | {key: value for key, value in extras.items() if key in included}

    def _one(self, user):
        each = self.learners.get(user) or abort(404)
        if request.method == "PUT":
            with self.lock:
                self.writes += 1
            is_shared = each.team and not self.grades_individually
            for member in (
                [other for other in self.learners.values() if other.team == each.team] if is_shared else [each]
            ):
                member.grade = float(request.form["submission[posted_grade]"])
            if text := request.form.get("comment[text_comment]"):
                each.comments.append(
                    (text, dict(self.files[n] for n in request.form.getlist("comment[file_ids][]", int)))
                )
        return self._submission(each)

    def _announce(self, user):
        return {"upload_url": f"{self.file_store.site}/upload", "upload_params": {"filename": request.form["name"]}}

    def _receive(self):
        number = self.store(request.form["filename"], request.files["file"].read())
        return redirect(f"{self.site}/api/v1/files/{number}/create_success", 303)


class Moodle(Lms):
    def __init__(self, learners=(), points=12):
        super().__init__(learners, points)
        self.url = f"{self.site}/moodle/mod/assign/view.php?id=45"
        self.is_anonymous, self.plugins, self.drafts = False, ["comments", "file"], {}
        self.app.add_url_rule("/moodle/webservice/rest/server.php", view_func=self._serve, methods=["POST"])
        self.app.add_url_rule("/moodle/webservice/upload.php", view_func=self._upload, methods=["POST"])
        self.app.add_url_rule("/moodle/webservice/pluginfile.php/<int:number>/<path:name>", view_func=self._file)

    @property
    def has_teams(self):
        return any(each.team for each in self.learners.values())

    def _serve(self):
        function, token = request.form["wsfunction"], request.form["wstoken"]
        if token not in (TEACHER, STUDENT):
            return _error("invalidtoken", "Invalid token - token not found")
        if token == STUDENT and function not in ("core_course_get_course_module", "mod_assign_get_assignments"):
            return _error("nopermission", "error/nopermission")
        return jsonify(getattr(self, function.removeprefix("mod_assign").removeprefix("core_course"))(request.form))

    def _file(self, number, name):
        if request.args.get("token") != TEACHER:
            return {"error": "Invalid token - token not found", "errorcode": "invalidtoken"}
        return self.files[number][1]

    def _upload(self):
        if request.form.get("token") != TEACHER:
            return {"error": "Invalid token - token not found", "errorcode": "invalidtoken"}
        self.drafts[number := next(self.numbers)] = {file.filename: file.read() for file in request.files.values()}
        return [{"filename": name, "itemid": number} for name in self.drafts[number]]

    def _get_course_module(self, form):
        if form["cmid"] != "45":
            return _error("invalidrecordunknown", "Can't find data record in database.")
        return {"cm": {"id": 45, "course": 2, "modname": "assign", "instance": 11}, "warnings": []}

    def _get_assignments(self, form):
        configs = [
            {"plugin": name, "subtype": "assignfeedback", "name": "enabled", "value": "1"} for name in self.plugins
        ]
        about = {"id": 11, "name": "Problem set", "duedate": int(DUE.timestamp()), "grade": self.points}
        about |= {"teamsubmission": int(self.has_teams), "markingworkflow": 0, "configs": configs}
        return {"courses": [{"id": 2, "assignments": [about]}], "warnings": []}

    def _list_participants(self, form):
        def describe(each):
            if self.is_anonymous:
                return {"id": each.id, "fullname": f"Participant {each.id + 400}", "recordid": each.id + 400}
            about = {"id": each.id, "fullname": each.name, "email": f"{each.login}@example.edu", "recordid": -1}
            about["groups"] = [{"name": name} for name in (each.section, each.team) if name]
            return about | ({"groupid": _group(each), "groupname": each.team} if each.team else {})

        return [describe(each) for each in self.learners.values()]

    def _plugin(self, files):
        listed = []
        for name, content in files.items():
            url = f"{self.site}/moodle/webservice/pluginfile.php/{self.store(name, content)}/{quote(name, safe='')}"
            listed.append({"filename": name, "filepath": "/", "filesize": len(content), "fileurl": url})
        return {"type": "file", "fileareas": [{"files": listed}]}

    def _get_submissions(self, form):
        rows, has_teams = {}, self.has_teams
        for each in self.learners.values():
            when, files = each.attempts[-1] if each.attempts else (DUE, {})
            status = "new" if not files else "draft" if each.is_draft else "submitted"
            row = {"id": each.id + 200, "userid": each.id, "groupid": 0, "timemodified": int(when.timestamp())}
            row |= {"status": status, "plugins": [self._plugin({} if has_teams else files), {"type": "comments"}]}
            rows[each.id] = row
            if has_teams and files:
                shared = {"id": _group(each), "userid": 0, "groupid": _group(each), "plugins": [self._plugin(files)]}
                rows[each.team] = row | shared
        return _listed("submissions", list(rows.values()))

    def _get_user_mappings(self, form):
        return _listed("mappings", [{"id": user + 400, "userid": user} for user in self.learners])

    def _get_user_flags(self, form):
        extended = (each for each in self.learners.values() if each.extension)
        return _listed(
            "userflags", [{"userid": e.id, "extensionduedate": int(e.extension.timestamp())} for e in extended]
        )

    def _get_grades(self, form):
        return _listed(
            "grades", [_grade(each) for each in self.learners.values() if each.grade is not None or each.comments]
        )

    def _get_submission_status(self, form):
        each = self.learners[form.get("userid", type=int)]
        if each.grade is None and not each.comments:
            return {"warnings": []}
        text, files = each.comments[0] if each.comments else ("", {})
        plugins = [{"type": "comments", "editorfields": [{"text": text}]}, self._plugin(files)]
        return {"feedback": {"grade": _grade(each), "plugins": plugins}, "warnings": []}

    def _save_grade(self, form):
        each, grade = self.learners[form.get("userid", type=int)], float(form["grade"])
        text, files = each.comments[0] if each.comments else ("", {})
        new_text = form.get("plugindata[assignfeedbackcomments_editor][text]")
        if text and new_text is None:
            return _error("dmlwriteexception", "Error writing to database")
        with self.lock:
            self.writes += 1
        each.comments = [(new_text or "", self.drafts.get(form.get("plugindata[files_filemanager]", type=int), files))]
        if 0 <= grade <= self.points and not each.is_locked:
            each.grade = grade
        return None


def _iso(when):
    return when.strftime("%Y-%m-%dT%H:%M:%SZ")


def _group(each):
    return sum(each.team.encode())


def _grade(each):
    return {"userid": each.id, "attemptnumber": 0, "grade": f"{-1 if each.grade is None else each.grade:.5f}"}


def _error(code, message):
    return {"exception": "moodle_exception", "errorcode": code, "message": message}


def _listed(kind, rows):
    if not rows:
        return {"assignments": [], "warnings": [{"item": "assignment", "warningcode": "3", "message": "None found"}]}
    return {"assignments": [{"assignmentid": 11, kind: rows}], "warnings": []}
