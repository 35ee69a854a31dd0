"""Which hand-in counts, and how the lesson's grading survives slow work, lost workers and restarts."""

import json
import multiprocessing
import os
import re

import pytest
from live.support import automatic, challenge, club, enrol, kept, live, strokes, text
from support import cell

from treegrade.errors import UserError
from treegrade.grading.course.environment import launcher_for
from treegrade.live import uploads
from treegrade.lms import attempts
from treegrade.lms.people import person

ENDLESS = "import time\ntime.sleep(3600)"


def test_the_latest_ticket_counts_and_the_sender_sees_only_a_receipt(ticket):
    with live(ticket) as lesson:
        ada = lesson.phone("Ada Byron")
        assert b'"cells"' in ada.client.get("/notebook").data
        assert ada.upload(club(ticket)).json == {"receipt": 1}
        lesson.until()
        right = ada.page
        assert automatic(ticket) == {"ada-byron": 3} and ticket.results()["ada-byron"].full_name == "Ada Byron"
        ada.upload(club(ticket, "wedge"), filename="../../hw (1).ipynb")
        lesson.until()
        assert automatic(ticket) == {"ada-byron": 0} and len(kept(ticket, "ada-byron")) == 2
        assert "Not answered: Why?" in right and "Not answered: Why?" in ada.page
        assert "Right" not in right and "loft" not in ada.page and "SECRET" not in ada.page
        assert "no checks left" in text(ada.upload(club(ticket, "driver"), check="1"))
        assert "1 handed in" in lesson.board and "Ada" not in lesson.board

        lesson.press("remove", hand_in=2)
        lesson.until()
        assert automatic(ticket) == {"ada-byron": 3} and "has removed this hand-in" in ada.page
        lesson.press("remove", hand_in=1)
        lesson.until()
        assert automatic(ticket) == {} and "nothing handed in (1): Ada Byron" in lesson.desk
        lesson.press("restore", hand_in=1)
        lesson.until()
        assert automatic(ticket) == {"ada-byron": 3} and len(kept(ticket, "ada-byron")) == 2
    assert "ran 0 submissions" in ticket.run("grade")


def test_an_attempt_that_the_instructor_chose_counts_until_the_next_hand_in(ticket):
    with live(ticket) as lesson:
        ada = lesson.phone("Ada")
        for name in ("putter", "wedge"):
            ada.upload(club(ticket, name))
        lesson.until()
        lesson.instructor.post("/student/ada/ps/attempt", data={"number": 1})
        lesson.until(lambda: lesson.app.extensions["job"].state != "running")
        lesson.until(lambda: lesson.grader.arrivals.is_known("ada") and not lesson.lesson.is_behind)
        assert automatic(ticket) == {"ada": 3}
    with live(ticket) as lesson:
        lesson.until()
        assert automatic(ticket) == {"ada": 3}
        lesson.press("free", student="ada")
        lesson.phone("Ada").upload(club(ticket, "driver"))
        lesson.until()
        assert automatic(ticket) == {"ada": 0}


def test_a_sender_is_always_told_what_is_empty_broken_or_endless_and_mistakes_cost_a_check(room):
    room.configure("c.Execute.timeout = 1")
    with live(room) as lesson:
        ada, bo = lesson.phone("Ada"), lesson.phone("Bo")
        ada.upload(room.blank().set("double", "def double(x):\n    while True: pass").set("total", "total = 1 / 0"))
        lesson.until()
        assert re.search("Not answered: In words Stops with an error: Adding up.*Never finishes: Doubling", ada.page)

        wrong = room.solved().set("total", "total = 5")
        bo.upload(wrong)
        lesson.until()
        assert "Every question has an answer" in bo.page and "Wrong" not in bo.page
        for _ in range(3):  # As after a dropped connection.
            assert bo.upload(wrong, check="1").json == {"receipt": 2}
        assert "Doubling Right Adding up Wrong answer" in bo.page and "HIDDEN" not in bo.page
        assert bo.upload(room.solved().set("total", "total = 7"), check="1").status_code == 200
        assert "no checks left" in text(bo.upload(room.solved(), check="1"))
        lesson.press("checks", checks=3)
        assert bo.upload(room.solved(), check="1").status_code == 200
        lesson.until()
        assert "Adding up 2 answered 1 right Stops with an error (1)" in lesson.desk


def test_the_best_attempt_is_ranked_and_marked_also_after_a_restart_and_a_regrade(golf):
    with live(golf) as lesson:
        ada = lesson.phone("Ada", "<b>Owls</b>")
        for number in (90, 72, 120):
            ada.upload(strokes(golf, number))
        lesson.phone("Bo", "Foxes").upload(strokes(golf, 75))
        lesson.phone("Cy", "Moles").upload(strokes(golf, 130))
        lesson.until()
        assert "120 hit Over par. Aim at the flag. Place 1, with your earlier receipt 2: strokes 72 hit" in ada.page
        assert "1 <b>Owls</b> 72 hit 2 Foxes 75 hit 1 still trying: Moles" in lesson.board
        ada.upload(strokes(golf, 85))  # Stored, and never run before the stop.
        cookie, code = ada.client.get_cookie("treegrade-browser"), lesson.lesson.code
    with live(golf) as lesson:
        assert "1 <b>Owls</b> 72 hit" in lesson.board and lesson.lesson.code == code
        assert lesson.phone().sign_in("Ada").status_code == 409
        ada = lesson.phone()
        ada.client.set_cookie(cookie.key, cookie.value)
        lesson.until()
        assert "85 hit" in ada.page and lesson.grader.journal.last == 6

        ada.upload(strokes(golf, 90).set("club", "club = 'putter'"))
        lesson.until()
        assert "Your new answers do not count yet" in ada.page
        ada.upload(strokes(golf, 73).set("club", "club = 'putter'"))
        lesson.until()
        assert "1 <b>Owls</b> 73 hit" in lesson.board
    golf.run("grade", "--force")
    assert automatic(golf) == {"ada": 7, "bo": 4, "cy": 0} and len(kept(golf, "ada")) == 6


def test_a_lesson_in_format_1_opens_whole(golf):
    enrol(golf, person("Mara Quill", login="mquill"), person("Bo Chen", login="bchen"), person("Di", login="di"))
    (folder := golf.root / "attempts/.live/ps").mkdir(parents=True)
    controls = {"code": "BCDFGHJK", "deadline": None, "closed": False, "revealed": False, "freed": {}, "hidden": ["di"]}
    (folder / "lesson.json").write_text(json.dumps(controls))
    for number, (team, students, label) in enumerate(
        [("team/owls", ["mquill", "bchen"], "Owls"), ("di", ["di"], "Di")], 1
    ):
        attempts.keep(golf.course, "ps", students[0], {"hw.ipynb": strokes(golf, 70 + number).encode()})
        score = {"tests": "old", "entry": {"rank": 70}, "hint": "", "challenge_marks": 4, "all_marks": 4, "answered": 1}
        stored = {"team": team, "students": students, "label": label, "sender": f"browser{number}", "stamp": ""}
        stored |= {"copies": {students[0]: 1}, "number": number, "time": 1e9, "digest": "", "size": 1, "problem": ""}
        (folder / f"{number:06}.json").write_text(json.dumps(stored | {"score": score | {"typed_name": ""}}))
    with live(golf) as lesson:
        lesson.until()
        assert "1 Owls 71 hit 2 (name hidden) 72 hit" in lesson.board and "BCDF GHJK" in lesson.board
        assert "Mara Quill , Bo Chen" in lesson.phone("Bo Chen").page
        assert lesson.phone().sign_in("Di").status_code == 409
    assert automatic(golf) == {"mquill": 4, "bchen": 4, "di": 4}

    (folder / "000002.json").write_text("{")
    assert "000002.json is damaged" in golf.run("live", "ps", fails=True)


def test_work_put_in_submitted_is_graded_kept_and_safe_from_the_page(golf):
    golf.hand_in("ada", strokes(golf, 75))
    with live(golf) as lesson:
        ada = lesson.phone("Ada")
        assert ada.post("team/create", team="Owls").status_code == 409
        lesson.entered(1)
        assert "some other way" in text(ada.post("team/create", team="Owls"))
        golf.hand_in("ada", strokes(golf, 95))
        golf.hand_in("bo", b"{")
        lesson.entered(3)
        assert "1 ada 75 hit" in lesson.board and golf.results()["bo"].status == "held"
    with live(golf) as lesson:
        lesson.until(lambda: len(lesson.grader.arrivals.present) == 2 and not lesson.grader.behind)
        assert lesson.grader.journal.last == 3
        lesson.press("free", student="ada")
        lesson.phone("Ada", "Owls")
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
            lesson.phone("Ada", "Owls").upload(strokes(golf, 85))
            lesson.until(lambda: "1 Owls 85 hit" in lesson.board)
            assert automatic(golf) == {}
        lesson.until()
        assert "ran 1 submission" in golf.run("grade", "--force") and automatic(golf) == {"ada": 2}
        golf.edit(challenge(points=6))
        lesson.until(lambda: lesson.lesson.warnings and not lesson.grader.behind)
        assert automatic(golf) == {"ada": 3}


def test_endless_notebooks_hold_up_nobody_and_a_slow_one_keeps_its_marks(golf):
    golf.configure("c.Execute.timeout = 3600")
    with live(golf) as lesson:
        pest = lesson.phone("Pest", "Pests")
        for number in range(4):
            pest.upload(strokes(golf, 70 + number).add(ENDLESS, after="title"))
        lesson.phone("Ada", "Snails").upload(strokes(golf, 71).add("import time\ntime.sleep(2.5)", after="title"))
        lesson.phone("Bo", "Owls").upload(strokes(golf, 75))
        lesson.until(lambda: not {"ada", "bo"} & lesson.grader.behind)
        assert "1 Snails 71 hit 2 Owls 75 hit" in lesson.board
        assert automatic(golf)["ada"] == 4 and golf.results()["pest"].status == "held"


@pytest.mark.skipif(os.name == "nt", reason="The notebook asks for its priority as on Unix")
def test_a_greedy_kernel_gets_the_lowest_priority(ticket):
    with live(ticket) as lesson:
        greedy = "import os\nwhile os.getpriority(0, 0) < 19: pass\nclub = 'putter'"
        lesson.phone("Ada").upload(ticket.blank().set("club", greedy))
        lesson.until()
        assert automatic(ticket) == {"ada": 3}


@pytest.mark.parametrize("victim", ["worker", "template"])
def test_a_killed_process_does_not_end_the_lesson(ticket, victim):
    others = set(multiprocessing.active_children())
    with live(ticket) as lesson:
        lesson.phone("Ada").upload(club(ticket).add("import time\ntime.sleep(0.3)", after="title"))
        if victim == "worker":
            lesson.until(lambda: lesson.lesson.scheduler.queue.jobs)
            (set(multiprocessing.active_children()) - others).pop().kill()
        elif template := launcher_for("python3").template:
            template.kill()
            template.wait()
            lesson.lesson.step()
        else:
            pytest.skip("Kernels start cold on this system")
        lesson.phone("Bo").answer({"club.club": "putter"})
        lesson.until()
        assert automatic(ticket) == {"ada": 3, "bo": 3} and "started again" in lesson.lesson.warnings[0]


def test_work_that_always_kills_its_worker_is_held_alone(ticket):
    ticket.kill_the_worker_of("ada")
    with live(ticket) as lesson:
        lesson.phone("Ada").upload(club(ticket))
        lesson.phone("Bo").upload(club(ticket).add("import time\ntime.sleep(0.3)", after="title"))
        lesson.until()
        assert automatic(ticket) == {"ada": None, "bo": 3} and "kept dying" in ticket.results()["ada"].reason


def test_bad_uploads_are_told_at_once_and_store_nothing(ticket):
    other = {"cells": [cell("print('another notebook')")]}
    with live(ticket) as lesson:
        ada = lesson.phone("Ada")
        for work, status, words in [
            (club(ticket).encode()[:200], 400, "cut off"),
            (b"", 400, "it is empty"),
            (type(ticket.blank())(other), 400, "does not look like the notebook that was released"),
            (ticket.blank(), 400, "no answers"),
            (b" " * (uploads.UPLOAD_MB * 2**20 + 1), 413, "over 10 MB"),
        ]:
            response = ada.upload(work)
            assert (response.status_code, words in text(response)) == (status, True), text(response)
        assert "not among the files" in text(ada.upload(b"%PDF", filename="hw.pdf"))
        assert lesson.grader.journal.last == 0
