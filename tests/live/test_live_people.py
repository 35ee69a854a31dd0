"""Names, teams, and what the instructor controls."""

import re
import time
from types import SimpleNamespace

import pytest
from live.support import automatic, club, enrol, live, quiz, strokes, text
from support import Classroom

from treegrade.live import intake
from treegrade.lms.people import person
from treegrade.web.classroom import board


def test_the_code_the_name_and_the_desk_are_guarded(ticket):
    with live(ticket) as lesson:
        stranger, ada, other = lesson.app.test_client(), lesson.phone("Ada Byron"), lesson.phone()
        assert stranger.get("/notebook").status_code == stranger.get("/?code=ÄÄÄÄ").status_code == 403
        assert stranger.post("/class/sign-in", data={"name": "Bo"}).status_code == 401
        assert lesson.lesson.code[:4] not in stranger.get("/").text and other.upload(club(ticket)).status_code == 401
        assert "a letter or a digit" in text(other.sign_in("../..")) and "at most 60" in text(other.sign_in("a" * 61))
        assert ada.client.get("/desk").status_code == ada.client.post("/desk/ps/close").status_code == 403

        ada.upload(club(ticket))
        assert other.sign_in(" byron, ÁDA ").json["needs_code"]
        assert [words for words, _ in other.sign_in("Ada Biron").json["choices"]] == [
            "Ada Byron",
            "No, Ada Biron is right",
        ]
        assert "not the device code" in text(other.sign_in("Ada Byron", device="BBBBBB"))
        other.sign_in("Ada Byron", device=ada.code("device").lower())
        assert "Receipt 1" in other.page

        lesson.press("free", student="ada-byron")
        assert ada.upload(club(ticket)).status_code == 401
        ada = lesson.phone("Ada Byron")
        assert "Receipt" not in ada.page
        statuses = [ada.upload(club(ticket, str(number))).status_code for number in range(intake.A_MINUTE)]
        assert statuses == [200] * (intake.A_MINUTE - 1) + [429]

        other.sign_in("Bo")
        other.client.post("/class/sign-out")
        bo = lesson.phone("Bo")
        lesson.press("new-code")
        assert bo.upload(club(ticket)).status_code == 401 and "join code has changed" in bo.page
        bo.client.get("/", query_string={"code": lesson.lesson.code})
        assert "You are Bo" in bo.page


def test_teams_form_on_the_page_and_every_member_gets_the_marks(golf):
    twins = [person("Sam Lee", login=login) for login in ("slee1", "slee2")]
    reds = [person(name, team="Reds", login=name.lower()) for name in ("Di", "Ed")]
    enrol(golf, person("Mara Quill", login="mquill"), person("Bo Chen", login="bchen"), *twins, *reds)
    with live(golf) as lesson:
        lost = lesson.phone()
        assert "not on the class list" in text(lost.sign_in("Nobody", new="1"))
        assert lost.sign_in("mara quil").json["choices"] == [["Mara Quill", {"name": "Mara Quill"}]]
        assert "more than one student" in text(lost.sign_in("Sam Lee"))

        mara, bo = lesson.phone("Quill, Mara", "Owls"), lesson.phone("bchen")
        assert "team first" in text(bo.upload(strokes(golf, 70)))
        assert "There is a team called" in text(bo.post("team/create", team="OWLS"))
        assert "No team has that code" in text(bo.post("team/join", team="Owls"))
        assert "in a team already" in text(mara.post("team/add", name="Ed"))
        mara.post("team/add", name="slee1")
        mara.upload(strokes(golf, 70))
        lesson.phone("Di").upload(strokes(golf, 90))
        lesson.until()
        assert "In no team (1): Bo Chen Not joined (1): Sam Lee" in lesson.desk
        bo.post("team/join", team=(code := mara.code("Team")))
        lesson.until()
        assert "1 Owls 70 hit 2 Reds 90 hit" in lesson.board
        assert automatic(golf) == {"mquill": 4, "slee1": 4, "bchen": 4, "di": 2, "ed": 2}

        for student in ("mquill", "bchen"):
            lesson.press("remove-member", team="team/owls", student=student)
        assert bo.post("team/join", team=code).status_code == 400
        lesson.press("add-member", team="team/reds", student="bchen")
        lesson.until()
        assert automatic(golf) == (expected := {"slee1": 4, "bchen": 2, "di": 2, "ed": 2})
    with live(golf) as lesson:
        lesson.until(lambda: len(lesson.grader.arrivals.present) == 4 and not lesson.grader.behind)
        assert automatic(golf) == expected and lesson.grader.journal.last == 2


def test_a_hidden_team_stays_hidden_and_a_copy_is_not_ranked(golf):
    with live(golf) as lesson:
        leader = strokes(golf, 70).set("name", "NAME = 'Owls'")
        lesson.phone("Ada", "Owls").upload(leader)
        bo, cy = lesson.phone("Bo", "Rude"), lesson.phone("Cy", "Cuckoos")
        bo.upload(strokes(golf, 75))
        for _ in range(2):
            lesson.press("hide", team="team/rude")
        bo.post("team/leave")
        bo.client.post("/class/sign-out")
        bo.sign_in("Somebody Else")
        bo.post("team/create", team="Ruder")
        bo.upload(strokes(golf, 76))

        assert 'NAME in this notebook is "Owls"' in text(cy.upload(leader)) and lesson.grader.journal.last == 3
        cy.upload(leader, confirmed="1")
        lesson.phone("Di", "Sly").upload(strokes(golf, 70).set("name", "NAME = 'Ow' + 'ls'"))
        lesson.until()
        assert "1 Owls 70 hit 2 (name hidden) 76 hit 2 not ranked" in lesson.board and "Rude" not in lesson.board
        assert lesson.desk.count("not theirs") == 2 and "not ranked until" in cy.page
        lesson.press("rank", team="team/cuckoos")
        lesson.press("show", team="team/ruder")
        assert "1 Owls 70 hit 1 Cuckoos 70 hit 3 Ruder" in lesson.board


def test_work_under_a_classmates_name_is_queried_before_it_replaces_anything(ticket):
    enrol(ticket, person("Ada Byron", login="ada"), person("Bo Chen", login="bo"))
    with live(ticket) as lesson:
        ada, bos = lesson.phone("ada"), club(ticket, "wedge").set("name", 'NAME = "bo  chen"')
        assert ada.upload(club(ticket).set("name", 'NAME = "Byron, Ada"')).status_code == 200
        assert ada.upload(bos).status_code == 409
        lesson.until()
        assert automatic(ticket) == {"ada": 3}
        ada.upload(bos, confirmed="1")
        assert "NAME is “ bo chen ”, a classmate's" in lesson.desk


def test_the_class_is_moved_on_and_the_countdown_survives_a_restart(golf):
    ticket = Classroom(golf.root, "ticket").create(quiz(), files={})
    with live(golf, "ticket") as lesson:
        ada = lesson.phone("Ada", "Owls")
        assert ada.client.get("/notebook?activity=ticket").status_code == 401
        lesson.lesson.allow_checks(5)
        assert [grader.checks for grader in lesson.lesson.graders.values()] == [5, 0]
        lesson.instructor.post("/desk/ticket/move")
        assert 'data-current="ticket"' in ada.client.get("/class/ps/status").text and "Back to Golf" in ada.page
        ada.upload(strokes(golf, 70))
        ada.activity, lesson.grader = "ticket", lesson.lesson.current
        ada.answer({"club.club": "putter"})
        lesson.until()
        assert (automatic(golf), automatic(ticket)) == ({"ada": 4}, {"ada": 3})

        assert lesson.press("start", minutes="nan").status_code == 400
        lesson.lesson.start_countdown_once(5)
        deadline = lesson.grader.journal.controls.deadline
        lesson.press("extend", minutes=2)
    with live(golf, "ticket") as lesson:
        lesson.lesson.start_countdown_once(5)
        assert lesson.grader.name == "ticket" and lesson.grader.journal.controls.deadline == deadline + 120
        lesson.grader.journal.change(deadline=time.time() - 86400)
        lesson.lesson.start_countdown_once(5)
        assert lesson.grader.journal.controls.deadline > deadline


def test_the_reveal_shows_one_question_and_only_picked_answers_with_names_masked(ticket):
    with live(ticket) as lesson:
        for name, choice, why in [
            ("Ada Byron", "putter", "It is **flat**, as Bodhi says <script>x</script>"),
            ("Bodhi Chen", "putter", "Ada is an idiot"),
            ("Cy", "Ada stinks", ""),
        ]:
            lesson.phone(name).answer({"club.club": choice, "why": why})
        lesson.phone("Di").upload(
            ticket.blank().set("club", "class InsultError(Exception): pass\nraise InsultError\nclub = 1")
        )
        lesson.until()
        assert "Which club? 4 answered 2 right Too much loft (1) Show them a green." in lesson.desk
        lesson.app.test_client().post("/board/next")
        lesson.press("reveal")
        assert (
            "Which club? 1 of 2 You are on the green . Answer putter 2 ✓ Right 1 Stops with an error 1 Too much loft"
            in lesson.board
        )
        assert not re.search("stinks|Insult|Why", lesson.board)
        assert lesson.phone("Ed").answer({"club.club": "putter"}).status_code == 403

        for _ in range(2):
            lesson.app.test_client().post("/board/next")
        assert "Why? 2 of 2 Answer It is flat. 2 Answered" in lesson.board and "says" not in lesson.board
        page = lesson.instructor.get("/desk/ps/answers").text
        lesson.press("pick", answer=re.search(r"answer-(\w+)(?:(?!</tr>).)*says", page, re.DOTALL)[1])
        shown = lesson.app.test_client().get("/board").text
        assert "It is <strong>flat</strong>, as [name] says &lt;script&gt;" in shown
        assert not re.search("idiot|SECRET|Bodhi", shown)
        lesson.press("open")
        assert "flat" not in lesson.board


@pytest.mark.parametrize("teams", [1, 8, 9, 23])
def test_every_team_comes_into_view_and_the_leaders_stay(teams, monkeypatch):
    views = []
    for turn in range(teams):
        monkeypatch.setattr(board, "time", SimpleNamespace(time=lambda turn=turn: turn * board.TURN_SECONDS))
        views.append(board.rows_in_view(teams) & set(range(teams)))
    assert set().union(*views) == set(range(teams))
    assert all(0 in view and len(view) == min(teams, 8) for view in views)


def test_the_desk_tells_namesakes_apart(golf):
    enrol(golf, person("Sam Lee", login="sl1"), person("Sam Lee", login="sl2"), person("Bo Chen", login="bo"))
    with live(golf) as lesson:
        lesson.phone("sl1", "Owls").post("team/add", name="sl2")
        assert "Sam Lee (sl1) Remove Sam Lee (sl2) Remove" in lesson.desk and "Bo Chen (" not in lesson.desk
