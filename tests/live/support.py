"""A live lesson, stepped by hand, with Flask's test client for the browsers."""

import contextlib
import html
import io
import re
import time
from dataclasses import dataclass

from browser import signed_in_client
from support import answer, cell, check, locked, written

from treegrade.live.lesson import open_lesson
from treegrade.lms import attempts
from treegrade.lms.roster import Roster
from treegrade.web import classroom
from treegrade.web.app import create_app

GOLF = """\
from treegrade import student
from treegrade.judge.verdict import Mistake
strokes = student.value("strokes")
entry = {"rank": strokes if strokes < 100 else None, "columns": {"Strokes": f"{strokes} hit"}}
student.record(leaderboard=entry | {"x": ["Holes", 18], "y": ["Strokes", strokes]})
if strokes > 80:
    raise Mistake("Over par", "Aim at the flag.", 0.5 if strokes < 100 else 0)
"""
CLUB = """\
from treegrade import student
from treegrade.judge.verdict import Mistake
if student.value("club") != "putter":
    raise Mistake("Too much loft", "SECRET_HINT", reteach="Show them a green.")
"""


def blank(variable, comment, solution):
    return f"{variable} = None  # {comment}\n### BEGIN SOLUTION\n{variable} = {solution}\n### END SOLUTION"


def quiz():
    return [
        cell("# Golf", "markdown", "title"),
        answer("name", blank("NAME", "your name", '"Coach"')),
        locked("setup", "holes = 18"),
        cell("### Which club?\nYou are on the *green*.", "markdown", "ask"),
        answer("club", blank("club", "a word", '"putter"')),
        check("club_test", 3, hidden=CLUB),
        cell("### Why?", "markdown", "ask-why"),
        written("why", "It is flat.\n\n**Rubric**\n- 1: SECRET_RUBRIC", 1),
    ]


def challenge(points=4):
    ask = cell("### The round", "markdown", "ask-round")
    return [*quiz(), ask, answer("strokes", blank("strokes", "an int", 70)), check("strokes_test", points, hidden=GOLF)]


def club(room, name="putter"):
    return room.blank().set("club", f"club = {name!r}")


def strokes(room, number):
    return room.blank().set("strokes", f"strokes = {number}")


def text(response):
    if response.is_json:
        return response.json.get("error", "")
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def kept(room, student):
    return attempts.kept(room.course, room.name, student)


def automatic(room):
    return {student: result.automatic for student, result in room.results().items() if result.status != "missing"}


def enrol(room, *people):
    roster = Roster.load(room.course)
    roster.enrol(list(people))
    roster.save(room.course)


@dataclass
class Phone:
    client: object
    activity: str

    def post(self, path, **fields):
        return self.client.post(f"/class/{self.activity}/{path}", data=fields)

    def sign_in(self, name, **fields):
        return self.client.post("/class/sign-in", data={"name": name, **fields})

    def upload(self, work, filename="hw.ipynb", **fields):
        content = work if isinstance(work, bytes) else work.encode()
        return self.post("upload", notebook=(io.BytesIO(content), filename), **fields)

    def answer(self, fields, **more):
        made_for = html.unescape(re.search(r'name="made_for" value="([^"]*)"', self.client.get("/").text)[1])
        return self.post("answers", made_for=made_for, **fields, **more)

    @property
    def page(self):
        return text(self.client.get("/"))

    def code(self, kind):
        return re.search(rf"{kind} code:? (\w+ \w+)", self.page)[1]


class Live:
    def __init__(self, lesson):
        self.lesson, self.grader = lesson, lesson.current
        self.app = create_app(lesson.course, classroom=classroom.blueprint(lesson))
        self.instructor = signed_in_client(self.app)

    def phone(self, name=None, team=None):
        phone = Phone(self.app.test_client(), self.grader.name)
        phone.client.get("/", query_string={"code": self.lesson.code.lower()})
        assert not name or not text(phone.sign_in(name, new="1"))
        assert not team or not text(phone.post("team/create", team=team))
        return phone

    def press(self, action, **fields):
        return self.instructor.post(f"/desk/{self.grader.name}/{action}", data=fields)

    def until(self, done=None):
        give_up = time.monotonic() + 120
        while not (done() if done else not self.lesson.is_behind):
            assert time.monotonic() < give_up, self.lesson.warnings
            self.lesson.step()

    def entered(self, number):
        self.until(lambda: self.grader.journal.last >= number and not self.lesson.is_behind)

    @property
    def board(self):
        return text(self.app.test_client().get("/board"))

    @property
    def desk(self):
        return text(self.instructor.get("/desk"))


@contextlib.contextmanager
def live(room, *others):
    with open_lesson(room.course, [room.name, *others], print) as lesson:
        yield Live(lesson)
