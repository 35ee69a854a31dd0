import errno
import io
import sys
import time
import zipfile
from unittest.mock import Mock

import pytest
from browser import PATIENCE, signed_in_client
from bs4 import BeautifulSoup
from marking import MarkingTab
from support import Classroom

from treegrade.grading.gradebook import decisions
from treegrade.grading.gradebook.markers import add_marker
from treegrade.lms import attempts
from treegrade.web.app import create_app
from treegrade.web.desk import returned
from treegrade.web.desk.state import read_state

JSON = {"Accept": "application/json"}


def desk(room):
    return signed_in_client(create_app(room.course))


def words(response):
    assert response.status_code == 200, response.text
    return " ".join(BeautifulSoup(response.text, "html.parser").get_text(" ").split())


def finished(client):
    job, deadline = client.application.extensions["job"], time.monotonic() + PATIENCE
    while job.state == "running" and time.monotonic() < deadline:
        time.sleep(0.05)
    return job


def override(client, room, student, marks, name="why"):
    seen = room.results()[student].marks["hw", name].auto_grade.answer_digest
    form = {"marks": marks, "reason": "Agreed.", "answer": seen}
    return client.post(f"/student/{student}/ps/override/hw/{name}", data=form, headers=JSON)


@pytest.mark.parametrize("fixture", ["sums", "plain", "shapes"])
def test_every_link_opens_for_the_instructor_and_not_for_a_marker(request, fixture):
    room = request.getfixturevalue(fixture)
    room.hand_in("<b>é ?#%2F", b"{}")
    app = create_app(room.course)
    client, marker = signed_in_client(app), signed_in_client(app, add_marker(room.course, "Noor"))
    seen, waiting = set(), {"/course"}
    while waiting:
        seen.add(address := waiting.pop())
        response = client.get(address)
        assert response.status_code == 200 and marker.get(address).status_code == 403, address
        if response.mimetype == "text/html":
            assert "<b>é" not in response.text and "<img src=x" not in response.text
            links = (
                link["href"].partition("#")[0] for link in BeautifulSoup(response.text, "html.parser")("a", href=True)
            )
            waiting |= {link for link in links if link.startswith(("/student", "/assignment", "/totals"))} - seen
    assert len(seen) > 25


def test_the_next_step_follows_the_week(sums):
    client = desk(sums)
    Classroom(sums.root, "next").create()
    (sums.root / "source/later").mkdir()
    Classroom(sums.root, "later").write_source([])
    assert "Mark 5 answers in ps later Not released Release in later next No work yet Collect" in words(
        client.get("/course")
    )
    for student in ("ada", "bea", "cai", "dev", "fay"):
        override(client, sums, student, 1)
    assert "6 finished · 1 held 2.8 / 6 Return grades" in words(client.get("/course"))
    sums.hand_in("ada", sums.solved(), "hw final.ipynb")
    sums.hand_in("new", sums.solved())
    assert "Grade 2 submissions" in words(client.get("/course"))


def test_files_that_no_longer_agree_with_the_gradebook_cannot_be_downloaded(sums):
    client, before = desk(sums), returned.uploads(sums.course)
    sums.run("export", "ps")
    returned.note_prepared(sums.course, "ps", before, is_complete=True)
    assert client.get("/assignment/ps/download/ps.csv").text.startswith("student,status")
    assert client.get("/assignment/ps/download/other.csv").status_code == 400
    override(client, sums, "bea", 0, "double_test")  # The score is the same, but the page has a new reason.
    assert read_state(sums.course, "ps").is_prepared
    assert "Prepare the files again" in client.get("/assignment/ps/download/ps.csv").text


def test_a_students_page_has_both_runs_recurring_mistakes_and_attempts(sums):
    work = sums.solved().set("double", "double = None + 1").set("total", "total = None + 1\nprint('ours' * 0)")
    work.cells[work.at("setup")] |= {"outputs": [{"output_type": "stream", "name": "stdout", "text": "On my laptop"}]}
    for number, each in enumerate((sums.solved(), work)):
        attempt = attempts.keep(sums.course, "ps", "kim", {"hw.ipynb": each.encode(), "n.txt": bytes([number])})
    attempts.install(sums.course, attempt)
    sums.grade()
    client = desk(sums)
    page = words(client.get("/student/kim"))
    assert "TypeError ps: Doubling ; ps: Adding up" in page and "Count attempt 1 instead" in page
    runs = words(client.get("/student/kim/ps/runs"))
    assert "Their saved run On my laptop Our run No output" in runs and "Our run TypeError" in runs
    assert zipfile.ZipFile(io.BytesIO(client.get("/student/kim/ps/files/1").data)).read("n.txt") == b"\0"
    client.post("/student/kim/ps/attempt", data={"number": 1})
    assert finished(client).state == "done" and sums.results()["kim"].score == 5
    assert client.get("/student/../ps/files").status_code == client.get("/student/nobody").status_code == 404


def test_an_extension_lifts_the_penalty_and_can_be_removed(sums):
    (sums.root / "deadlines.toml").write_text('timezone = "UTC"\npercent_per_day = 10\n[ps]\ndue = "2031-03-03"\n')
    (sums.root / "submitted/ada/ps/timestamp.txt").write_text("2031-03-05 12:00:00 UTC")
    client, address = desk(sums), "/student/ada/ps/extension"
    assert client.post(address, data={"until": "soon"}, headers=JSON).status_code == 400
    client.post(address, data={"until": "1"})
    assert (
        "late penalty of 0.6" in (page := words(client.get("/student/ada"))) and "Extended to Tue 04 Mar 2031" in page
    )
    client.post(address, data={"remove": ""})
    assert "late penalty of 1.2" in words(client.get("/student/ada"))


def test_an_override_of_an_answer_that_has_changed_is_refused(sums):
    form = {"marks": 1, "reason": "Fine.", "answer": "an earlier digest"}
    assert desk(sums).post("/student/ada/ps/override/hw/why", data=form).status_code == 409
    assert sums.results()["ada"].status == "needs_review"


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({}, "Choose the zip"),
        ({"grades": [(b"\x89PNG", "marks.csv")]}, "marks.csv"),
        ({"work": [(b"{}", "..")]}, "Rename it"),
        ({"work": [(b"{}", "hw.ipynb"), (b"{}", "other/hw.ipynb")]}, "Two files are named hw.ipynb"),
    ],
)
def test_a_bad_drop_is_explained_and_keeps_the_grade_file(sums, form, message):
    (folder := returned.grade_file_folder(sums.course, "ps")).mkdir(parents=True)
    (folder / "kept.csv").write_text("username\nada\n")
    files = {field: [(io.BytesIO(content), name) for content, name in own] for field, own in form.items()}
    reply = desk(sums).post("/assignment/ps/collect", data=files, headers=JSON)
    assert reply.status_code == 400 and message in reply.json["error"]
    assert returned.kept_grade_file(sums.course, "ps").name == "kept.csv"


def test_a_failed_command_shows_its_error_and_the_next_is_not_run(sums):
    client = desk(sums)
    client.post("/assignment/ps/collect", data={"work": (io.BytesIO(b"PK cut off"), "submissions.zip")})
    job = finished(client)
    assert job.state == "failed" and len(job.lines) == 1 and job.lines[0].startswith("Error: submissions.zip")


@pytest.mark.skipif(sys.platform == "win32", reason="It stops a group of processes.")
def test_one_command_runs_at_a_time_and_can_be_stopped(sums):
    client = desk(sums)
    with sums.course.lock():
        client.post("/assignment/ps/grade", data={"force": ""})
        assert "Grading is still running" in client.post("/assignment/ps/release", headers=JSON).json["error"]
        client.post("/assignment/ps/stop")
        assert finished(client).state == "stopped"


@pytest.mark.parametrize(
    ("error", "message"),
    [(OSError(errno.ENOSPC, "No space"), "The disk is full"), (KeyError("ours"), "internal error")],
)
def test_a_save_that_fails_is_answered_as_a_failure(sums, monkeypatch, error, message):
    monkeypatch.setattr(decisions, "store_override", Mock(side_effect=error))
    reply = override(desk(sums), sums, "ada", 1)
    assert reply.status_code == 500 and message in reply.json["error"]


def test_markers_are_not_given_what_the_instructor_has_decided(sums):
    client = desk(sums)
    marker = MarkingTab(client.application, add_marker(sums.course, "Noor"))
    override(client, sums, "dev", 1)
    shown = " ".join(card.text for card in marker.cards())
    assert "Twice as much" in shown and "No idea" not in shown
    sums.hand_in("dev", sums.solved().set("why", "A new thought."))
    sums.grade()
    marker = MarkingTab(create_app(sums.course), add_marker(sums.course, "Otto"))
    assert marker.give(marker.card("A new thought.", view="todo"), marks=0.5).status_code == 200
    assert (sums.results()["dev"].status, sums.results()["dev"].score) == ("graded", 5.5)
    assert "override of 1 does not count, because the answer has changed" in words(client.get("/student/dev"))


def test_nobody_is_called_missing_from_anonymous_work(sums):
    Classroom(sums.root, "blind").create()
    with zipfile.ZipFile(sums.root / "work.zip", "w") as archive:
        archive.writestr("anon_Xy7Qp_9001_hw.ipynb", b"{}")
    sums.run("collect", "blind", "work.zip")
    client = desk(sums)
    table, _, apart = words(client.get("/students")).partition("blind: 1 anonymous submission")
    assert "7 students" in table and "anon-" not in table and "missing" not in table and "anon-" in apart
    assert "missing" not in client.get("/totals.csv").text


def test_a_student_who_handed_in_nothing_can_be_given_a_mark(sums):
    (sums.root / "class.csv").write_text("Student,ID,SIS Login ID,PS (7)\nPoints Possible,,,12\nSam Away,41,sam,\n")
    sums.run("collect", "ps", "--roster", "class.csv")
    client, address = desk(sums), "/student/sam/ps/override"
    assert "Give the mark" in words(client.get("/student/sam/ps"))
    for marks, reason in [("6.5", "Ill."), ("nan", "Ill."), ("", "Ill."), ("3", " ")]:
        assert client.post(address, data={"marks": marks, "reason": reason}).status_code == 400
    client.post(address, data={"marks": 4.5, "reason": "Done <b>on paper</b>."})
    sums.grade()
    with (sums.root / "class.csv").open("rb") as grades:
        client.post("/assignment/ps/prepare", data={"grades": (grades, "class.csv")})
    assert finished(client).state == "done"
    assert "sam,graded,4.5,6,,," in client.get("/assignment/ps/download/ps.csv").text
    assert "Sam Away,41,sam,9" in client.get("/assignment/ps/download/ps-class.csv").text
    pages = zipfile.ZipFile(io.BytesIO(client.get("/assignment/ps/download/ps-pages.zip").data))
    assert b"Done &lt;b&gt;on paper" in pages.read("sam/hw.html")
    assert "sam,Sam Away,,4.5,4.5,6," in client.get("/totals.csv").text
    assert "Nothing handed in 1 Sam Away (sam) given 4.5" in words(client.get("/report/ps"))
    assert "Sam Away" not in words(client.get("/assignment/ps/questions/hw/double_test"))
    client.post("/assignment/ps/questions/hw/total_test", data={"remedy": "drop"})
    assert "Sam Away sam 3 3 / 4" in words(client.get("/students"))

    client.post(address, data={"take-back": ""})
    assert "Sam Away sam missing" in words(client.get("/students"))
    client.post(address, data={"marks": 0, "reason": "Nothing came."})
    sums.hand_in("sam", sums.solved())
    assert "Sam Away sam to grade" in words(client.get("/students")) and sums.results()["sam"].score is None
    assert client.post(address, data={"marks": 0, "reason": "Again."}).status_code == 409
    assert sums.grade()["sam"].score == 3 and "does not count" in words(client.get("/student/sam/ps"))
