"""A live lesson, stepped by hand, with Flask's test client for the browsers."""

import contextlib
import html
import io
import multiprocessing
import os
import re
import signal
import socket
import time
from dataclasses import dataclass
from types import SimpleNamespace

import psutil
import pytest
from support import Classroom, answer, cell, check, written

from treegrade.errors import UserError
from treegrade.grading.marking.execute import launcher_for
from treegrade.live import intake, lanes
from treegrade.live.grader import grading
from treegrade.lms import attempts
from treegrade.lms.people import person
from treegrade.lms.roster import Roster
from treegrade.web import server
from treegrade.web.classroom import board
from treegrade.web.classroom import room as network
from treegrade.web.classroom.app import create_app

ENDLESS = "import time\ntime.sleep(3600)"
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
assert student.value("club") == "putter", "SECRET_HINT"
"""


def quiz():
    return [
        cell("# Golf\n### Which club?", "markdown", "title"),
        answer("club", 'club = "putter"'),
        check("club_test", 3, hidden=CLUB),
        written("why", "It is flat.", 1),
    ]


@pytest.fixture(autouse=True)
def few_lanes(monkeypatch):
    """Forking is most of what these tests cost."""
    monkeypatch.setattr(lanes, "SPARE_LANES", 2)
    monkeypatch.setattr(lanes.workers, "default_count", lambda assignment: 2)


@pytest.fixture
def ticket(tmp_path):
    return Classroom(tmp_path / "course").create(quiz(), files={})


@pytest.fixture
def golf(tmp_path):
    cells = [*quiz(), answer("strokes", "strokes = 70"), check("strokes_test", 4, hidden=GOLF)]
    return Classroom(tmp_path / "course").create(cells, files={})


def club(room, name="putter"):
    return room.blank().set("club", f"club = {name!r}")


def strokes(room, number):
    return room.blank().set("strokes", f"strokes = {number}")


def text(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


@dataclass
class Live:
    grader: object
    app: object

    def browser(self):
        client = self.app.test_client()
        client.get("/", query_string={"code": self.grader.journal.controls.code.lower()})
        return client

    def send(self, name, work, browser=None, filename="hw.ipynb", **fields):
        content = work if isinstance(work, bytes) else work.encode()
        form = {"name": name, "notebook": (io.BytesIO(content), filename), **fields}
        return (browser or self.browser()).post("/", data=form, follow_redirects=True)

    def desk(self, action, **fields):
        client = self.app.test_client()
        client.get("/desk", query_string={"token": self.app.config["TOKEN"]})
        return client.post(f"/desk/{action}", data=fields, follow_redirects=True)

    def until(self, done=None):
        give_up = time.monotonic() + 120
        while not (done() if done else not self.grader.behind):
            assert time.monotonic() < give_up, self.grader.warnings
            self.grader.step()

    def entered(self, number):
        self.until(lambda: self.grader.journal.last >= number and not self.grader.behind)

    @property
    def board(self):
        return text(self.app.test_client().get("/board"))


@contextlib.contextmanager
def live(room):
    with grading(room.course, room.name, print) as grader:
        yield Live(grader, create_app(grader))


def kept(room, student):
    return attempts.kept(room.course, room.name, student)


def automatic(room):
    return {student: result.automatic for student, result in room.results().items() if result.status != "missing"}


def enrol(room, *people):
    roster = Roster.load(room.course)
    roster.enrol(list(people))
    roster.save(room.course)


def test_the_latest_ticket_counts_and_the_sender_sees_only_a_receipt(ticket):
    with live(ticket) as lesson:
        ada = lesson.browser()
        assert b'"cells"' in ada.get("/notebook").data
        assert "Receipt 1" in text(lesson.send("Ada Byron", club(ticket), ada))
        before = ada.get("/").text
        lesson.until()
        assert ada.get("/").text == before
        assert automatic(ticket) == {"ada-byron": 3}
        lesson.send("byron,  ADA", club(ticket, "wedge"), ada, filename="../../hw (1).ipynb")
        lesson.until()
        assert automatic(ticket) == {"ada-byron": 0} and len(kept(ticket, "ada-byron")) == 2
        assert "1 handed in" in lesson.board
        assert not re.search("SECRET|wedge|putter|Ada", lesson.board) and "SECRET" not in ada.get("/").text
    assert "ran 0 submissions" in ticket.run("grade")


def test_revealing_shows_answers_without_names_and_closes_the_hand_in(ticket):
    with live(ticket) as lesson:
        for name, choice in [("Ada", "putter"), ("Bo", "putter"), ("Cy", "wedge")]:
            lesson.send(name, club(ticket, choice).set("why", "<script>flat</script>"))
        lesson.until()
        lesson.desk("reveal")
        assert re.search("2 ✓ Right putter ×2 1 .* wedge", lesson.board) and "<script>flat</script> ×3" in lesson.board
        assert not re.search(r"\b(ada|bo|cy)\b", lesson.board, re.IGNORECASE)
        assert lesson.send("Di", club(ticket)).status_code == 403
        lesson.desk("open")
        assert "putter" not in lesson.board and lesson.send("Di", club(ticket)).status_code == 200


def test_the_best_attempt_is_ranked_and_marked_also_after_a_restart_and_a_regrade(golf):
    with live(golf) as lesson:
        owls = lesson.browser()
        for number in (90, 72, 120):
            lesson.send("<b>Owls</b>", strokes(golf, number), owls)
        lesson.send("Foxes", strokes(golf, 75))
        lesson.send("Moles", strokes(golf, 130))
        lesson.until()
        assert "120 hit Over par. Aim at the flag. Place 1" in text(owls.get("/"))
        assert "1 <b>Owls</b> 72 hit 2 Foxes 75 hit 1 still trying: Moles" in lesson.board
        lesson.send("<b>Owls</b>", strokes(golf, 85), owls)  # Stored, and never run before the stop.
        cookie, code = owls.get_cookie("treegrade-browser"), lesson.grader.journal.controls.code
    with live(golf) as lesson:
        assert "1 <b>Owls</b> 72 hit" in lesson.board and lesson.grader.journal.controls.code == code
        assert lesson.send("<b>Owls</b>", strokes(golf, 60)).status_code == 409
        owls = lesson.browser()
        owls.set_cookie(cookie.key, cookie.value)
        lesson.until()
        assert "85 hit" in text(owls.get("/")) and lesson.grader.journal.last == 6
        lesson.desk("hide", team="b-owls-b")
        assert "Owls" not in lesson.board
    golf.run("grade", "--force")
    assert automatic(golf) == {"b-owls-b": 4, "foxes": 4, "moles": 0} and len(kept(golf, "b-owls-b")) == 4


def test_an_early_entry_does_not_cost_a_team_its_later_answers(golf):
    with live(golf) as lesson:
        owls = lesson.browser()
        lesson.send("Owls", strokes(golf, 70), owls)
        lesson.send("Owls", strokes(golf, 90).set("club", "club = 'putter'"), owls)
        lesson.until()
        assert "Your new answers do not count yet" in text(owls.get("/"))
        lesson.send("Owls", strokes(golf, 71).set("club", "club = 'putter'"), owls)
        lesson.until()
        assert automatic(golf) == {"owls": 7} and "1 Owls 71 hit" in lesson.board


def test_work_put_in_submitted_is_graded_kept_and_safe_from_the_page(golf):
    golf.hand_in("ada", strokes(golf, 75))
    with live(golf) as lesson:
        assert lesson.send("Ada", strokes(golf, 60)).status_code == 409
        lesson.entered(1)
        assert lesson.send("Ada", strokes(golf, 60)).status_code == 409
        golf.hand_in("ada", strokes(golf, 95))
        golf.hand_in("bo", b"{")
        lesson.entered(3)
        assert "1 ada 75 hit" in lesson.board and golf.results()["bo"].status == "held"
    with live(golf) as lesson:
        lesson.until(lambda: len(lesson.grader.arrivals.present) == 2 and not lesson.grader.behind)
        assert lesson.grader.journal.last == 3
    assert golf.grade()["ada"].automatic == 4
    assert any(b"95" in attempt.work().files["hw.ipynb"] for attempt in kept(golf, "ada"))


@pytest.mark.skipif(os.name == "nt", reason="nbgrader's exchange does not run on Windows")
def test_the_best_of_the_attempts_in_the_exchange_is_marked(golf, tmp_path):
    golf.configure(f"c.CourseDirectory.course_id = 'golf'\nc.Exchange.root = {str(tmp_path / 'exchange')!r}")

    def submit(student, minute, number):
        folder = tmp_path / "exchange" / "golf" / "inbound" / f"{student}+ps+2027-01-01 10:0{minute}:00.0 UTC+x"
        folder.mkdir(parents=True)
        (folder / "hw.ipynb").write_bytes(strokes(golf, number).encode())

    with live(golf) as lesson:
        submit("ada", 1, 72)
        submit("ada", 2, 90)
        lesson.entered(2)
        submit("bo", 3, 85)
        lesson.entered(3)
        assert "1 ada 72 hit 2 bo 85 hit" in lesson.board and lesson.grader.journal.last == 3
    assert golf.grade()["ada"].automatic == 4 and golf.results()["ada"].timestamp.minute == 1


def test_other_commands_run_meanwhile(golf):
    with live(golf) as lesson:
        with pytest.raises(UserError, match="already live"), live(golf):
            pass
        with golf.course.lock():
            lesson.send("Owls", strokes(golf, 85))
            lesson.until(lambda: "1 Owls 85 hit" in lesson.board)
            assert automatic(golf) == {}
        lesson.until()
        assert "ran 1 submission" in golf.run("grade", "--force") and automatic(golf) == {"owls": 2}
        golf.edit([*quiz(), answer("strokes", "strokes = 70"), check("strokes_test", 6, hidden=GOLF)])
        lesson.until(lambda: lesson.grader.warnings and not lesson.grader.behind)
        assert automatic(golf) == {"owls": 3}


def test_endless_notebooks_hold_up_nobody_and_a_slow_one_keeps_its_marks(golf):
    golf.configure("c.Execute.timeout = 3600")
    with live(golf) as lesson:
        pest = lesson.browser()
        for number in range(9):
            lesson.send(f"Pest {number % 3}", strokes(golf, 70).add(ENDLESS, after="title"), pest)
        lesson.send("Snails", strokes(golf, 71).add("import time\ntime.sleep(2.5)", after="title"))
        lesson.send("Owls", strokes(golf, 75))
        lesson.until(lambda: not {"owls", "snails"} & lesson.grader.behind)
        assert "1 Snails 71 hit 2 Owls 75 hit" in lesson.board
        assert automatic(golf)["snails"] == 4 and golf.results()["pest-0"].status == "held"


@pytest.mark.skipif(os.name == "nt", reason="The notebook asks for its priority as on Unix")
def test_a_greedy_kernel_gets_the_lowest_priority(ticket):
    with live(ticket) as lesson:
        lesson.send(
            "Ada", club(ticket).set("club", "import os\nwhile os.getpriority(0, 0) < 19: pass\nclub = 'putter'")
        )
        lesson.until()
        assert automatic(ticket) == {"ada": 3}


@pytest.mark.parametrize("victim", ["worker", "template"])
def test_a_killed_process_does_not_end_the_lesson(ticket, victim):
    others = set(multiprocessing.active_children())
    with live(ticket) as lesson:
        lesson.send("Ada", club(ticket).add("import time\ntime.sleep(0.3)", after="title"))
        if victim == "worker":
            lesson.until(lambda: lesson.grader.lanes.running)
            (set(multiprocessing.active_children()) - others).pop().kill()
        elif template := launcher_for("python3").template:
            template.kill()
            template.wait()
        else:
            pytest.skip("Kernels start cold on this system")
        lesson.send("Bo", club(ticket))
        lesson.until()
        assert automatic(ticket) == {"ada": 3, "bo": 3} and "started again" in lesson.grader.warnings[0]


def test_work_that_always_kills_its_worker_is_held_alone(tmp_path):
    fatal = "from treegrade import student\nimport os\nif student.value('club') == 'axe':\n    os._exit(1)"
    room = Classroom(tmp_path).create([*quiz()[:2], check("club_test", 3, hidden=fatal)], files={})
    with live(room) as lesson:
        lesson.send("Ada", club(room, "axe"))
        lesson.send("Bo", club(room).add("import time\ntime.sleep(0.3)", after="title"))
        lesson.until()
        assert lesson.grader.lanes.failures[1] == lanes.MAX_FAILURES and lesson.grader.ungraded == ["ada"]
        assert automatic(room) == {"ada": None, "bo": 3}


def test_bad_uploads_are_told_at_once_and_store_nothing(ticket):
    other = {"cells": [cell("print('another notebook')")]}
    with live(ticket) as lesson:
        for name, work, status, words in [
            ("Ada", club(ticket).encode()[:200], 400, "cut off"),
            ("Ada", b"", 400, "it is empty"),
            ("Ada", type(ticket.blank())(other), 400, "does not look like the notebook that was released"),
            ("Ada", ticket.blank(), 400, "no answers"),
            ("Ada", b" " * (intake.UPLOAD_MB * 2**20 + 1), 413, "over 10 MB"),
            ("../..", club(ticket), 400, "a letter or a digit"),
            ("a" * 61, club(ticket), 400, "at most 60"),
        ]:
            response = lesson.send(name, work)
            assert (response.status_code, words in text(response)) == (status, True), text(response)
        assert "not among the files" in text(lesson.send("Ada", b"%PDF", filename="hw.pdf"))
        assert lesson.grader.journal.last == 0


def test_the_code_the_name_and_the_desk_are_guarded(ticket):
    with live(ticket) as lesson:
        stranger, ada, rival = lesson.app.test_client(), lesson.browser(), lesson.browser()
        code = lesson.grader.journal.controls.code
        assert stranger.get("/notebook").status_code == stranger.get("/?code=ÄÄÄÄ").status_code == 403
        assert lesson.send("Ada", club(ticket), stranger).status_code == 403 and code[:4] not in stranger.get("/").text
        lesson.send("Ada", club(ticket), ada)
        refused = lesson.send(" ÁDA ", club(ticket, "wedge"), rival)
        assert refused.status_code == 409 and "Receipt" not in refused.text
        assert ada.get("/desk").status_code == ada.post("/desk/free", data={"team": "ada"}).status_code == 403
        # The test client only says where it is from. Nothing is sent.
        assert ada.get("/board", environ_base={"REMOTE_ADDR": "192.0.2.7"}).status_code == 403
        assert ada.get("/", environ_base={"REMOTE_ADDR": "192.0.2.7"}).status_code == 200

        lesson.desk("free", team="ada")
        assert "Receipt 1" not in lesson.send("Ada", club(ticket), rival).text
        assert lesson.send("Ada", club(ticket), ada).status_code == 409
        statuses = [lesson.send("Ada", club(ticket), rival).status_code for _ in range(intake.A_MINUTE - 1)]
        assert statuses == [200] * (intake.A_MINUTE - 2) + [429]
        assert lesson.send("Bo", club(ticket)).status_code == 200

        assert lesson.desk("start", minutes="nan").status_code == 400
        lesson.desk("start", minutes=5)
        assert re.search(r"\b[345]:\d\d", lesson.board)
        lesson.desk("new-code")
        assert lesson.send("Cy", club(ticket), ada).status_code == 403


def test_names_are_matched_to_the_roster_and_a_team_marks_its_members(golf):
    twins = [person("Sam Lee", login=login) for login in ("slee1", "slee2")]
    reds = [person(name, team="Reds", login=name.lower()) for name in ("Di", "Ed")]
    enrol(golf, person("Mara Quill", login="mquill"), person("Bo Chen", login="bchen"), *twins, *reds)
    with live(golf) as lesson:
        owls = lesson.browser()
        assert "not on the class list" in text(lesson.send("Nobody", strokes(golf, 70)))
        assert "more than one student" in text(lesson.send("Sam Lee", strokes(golf, 70)))
        lesson.send("Owls", strokes(golf, 70), owls, members="Quill, Mara\nslee1")
        lesson.send("Owls", strokes(golf, 90), owls, members="mquill, slee1, Bo Chen")
        assert lesson.send("Foxes", strokes(golf, 60), members="slee2; Mara Quill").status_code == 409
        lesson.send("Di", strokes(golf, 90))
        lesson.until()
        assert "1 Owls 70 hit 2 Reds 90 hit" in lesson.board
    assert automatic(golf) == {"mquill": 4, "slee1": 4, "bchen": 4, "di": 2, "ed": 2}


def test_the_address_for_the_room_is_a_real_network(monkeypatch):
    own = {"lo": "127.0.0.1", "docker0": "192.0.2.1", "eth0": "192.0.2.2", "wlan0": "192.0.2.3"}
    cards = {name: [SimpleNamespace(family=socket.AF_INET, address=address)] for name, address in own.items()}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: cards)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: {name: SimpleNamespace(isup=name != "eth0") for name in own})
    assert network.addresses() == ["192.0.2.3", "192.0.2.1"]
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: {"lo": cards["lo"]})
    with pytest.raises(UserError, match="no network"):
        network.addresses()


@pytest.mark.parametrize("teams", [1, 8, 9, 23])
def test_every_team_comes_into_view_and_the_leaders_stay(teams, monkeypatch):
    views = []
    for turn in range(teams):
        monkeypatch.setattr(board, "time", SimpleNamespace(time=lambda turn=turn: turn * board.TURN_SECONDS))
        views.append(board.rows_in_view(teams) & set(range(teams)))
    assert set().union(*views) == set(range(teams))
    assert all(0 in view and len(view) == min(teams, 8) for view in views)


def test_only_the_room_option_opens_the_page_to_others(ticket, monkeypatch):
    asked = []

    @contextlib.contextmanager
    def without_a_socket(app, port, host, **options):
        asked.append((host, app.test_client().get("/", base_url="http://teacher.example").status_code))
        signal.raise_signal(signal.SIGINT)
        yield port

    monkeypatch.setattr(server, "serving", without_a_socket)
    assert "Students:  http://127.0.0.1:8350" in ticket.run("live", "ps")
    assert "Students:  http://teacher.example:8350" in ticket.run(
        "live", "ps", "--room", "--address", "teacher.example"
    )
    assert asked == [("127.0.0.1", 400), (network.EVERY_NETWORK, 200)]
