"""Collecting by address and sending back, against stand-ins for Canvas and Moodle."""

import contextlib
import itertools
import json
import threading
from datetime import timedelta

import pytest
from click.testing import CliRunner
from stand_in_lms import DUE, LATE, ON_TIME, STUDENT, TEACHER, Canvas, Learner, Moodle, Server
from support import Notebook, cell, notebook
from urllib3.util import Retry

from treegrade.cli import main
from treegrade.errors import UserError
from treegrade.grading.gradebook.adjustments import Override, Ruling, store_override, store_ruling
from treegrade.grading.gradebook.due import set_extension
from treegrade.lms import attempts
from treegrade.lms.api import connection, send
from treegrade.lms.api.address import parse
from treegrade.lms.roster import Roster

canvas_only = pytest.mark.parametrize("lms", [Canvas], indirect=True)
moodle_only = pytest.mark.parametrize("lms", [Moodle], indirect=True)


@pytest.fixture(params=[Canvas, Moodle])
def lms(request, office, monkeypatch):
    """`ps` is worth 6 points here and 12 there. Elio is two days late, and Ada has handed in nothing."""
    monkeypatch.setenv("TREEGRADE_LMS_TOKEN", TEACHER)
    monkeypatch.setattr(Retry, "get_backoff_time", lambda self: 0)
    monkeypatch.setattr(send, "PAUSE", 0)
    office.deadlines("percent_per_day = 10")
    learners = [
        Learner(101, "Mara Quill", "mq", attempts=[(ON_TIME, {"my work (1).ipynb": office.work("mq")})]),
        Learner(102, "Elio Vantór", "ev", "Lab B", attempts=[(LATE, {"hw.ipynb": office.work("ev")})]),
        Learner(103, "Mara Quill", "mq2", attempts=[(DUE + timedelta(seconds=30), {"hw.ipynb": office.work("mq2")})]),
        Learner(104, "Ada Lind", "al"),
    ]
    with request.param(learners) as server:
        yield server


@pytest.fixture
def marked(office, lms):
    office.run("collect", "ps", lms.url)
    office.mark(mq2=4.5)


def grades(lms):
    return {each.login: each.grade for each in lms.learners.values() if each.grade is not None}


def is_write(request):
    return request.method == "PUT" or request.form.get("wsfunction") == "mod_assign_save_grade"


def typing(office, text, *arguments):
    with contextlib.chdir(office.root):
        return CliRunner().invoke(main, list(arguments), input=text, catch_exceptions=False)


FINAL = {"mq": 12, "ev": 9.6, "mq2": 9}


def test_the_round_trip_with_real_grading(office, lms):
    wrong = office.solved().set("why", "").set("total", "import os\nprint(os.environ)\ntotal = 5")
    lms["mq2"].attempts = [(ON_TIME, {"hw.ipynb": wrong.encode()})]
    lms["ev"].attempts = [(LATE, {"hw.ipynb": office.solved().set("why", "").encode()})]
    said = office.run("collect", "ps", lms.url)
    assert "3 new" in said and "Nothing from Ada Lind" in said
    assert office.text("mq", "timestamp.txt") == "2031-03-03 21:05:44.000000 UTC"
    sections = {each.id: each.section for each in Roster.load(office.course).enrolled}
    assert sections == {"mq": "Lab A", "ev": "Lab B", "mq2": "Lab A", "al": "Lab A"}
    office.grade()
    said = office.run("send", "ps", "--yes")
    assert grades(lms) == {"ev": 7.6, "mq2": 6} and not lms["mq"].comments
    assert "not yet reviewed: Mara Quill (mq)" in said and "nothing handed in: Ada Lind" in said
    [(text, files)] = lms["mq2"].comments
    assert 'Score for ps: 3 of 6, which is 6 of 12. Look again at "Adding up" (0 of 2), "In words" (0 of 1).' in text
    assert files == {"hw.html": (office.root / "feedback/mq2/ps/hw.html").read_bytes()}
    assert "2 sent already" in office.run("send", "ps", "--yes") and lms.writes == 2
    assert not any(TEACHER.encode() in path.read_bytes() for path in office.root.rglob("*") if path.is_file())
    assert not any(TEACHER in seen for seen in (lms.file_store.seen if isinstance(lms, Canvas) else []))


def test_collecting_again_downloads_only_what_is_new(office, lms, marked):
    lms["mq"].attempts.append((LATE, {"hw.ipynb": office.work("second")}))
    assert "handed in again since you collected: Mara Quill (mq)" in office.run("send", "ps", "--yes")
    assert "mq" not in grades(lms)
    lms.seen.clear()
    assert "1 resubmitted, 2 unchanged" in office.run("collect", "ps") and "second" in office.text("mq")
    assert sum("download" in seen or "pluginfile" in seen for seen in lms.seen) == 1


def test_it_previews_and_asks(office, lms, marked):
    said = office.run("send", "ps", "--preview")
    assert "Elio Vantór (ev): 9.6" in said and "3 grades to send, scaled from 6 points to 12" in said
    assert "Nothing was sent" in typing(office, "n\n", "send", "ps").output
    assert "Add --yes" in office.run("send", "ps", fails=True) and not lms.writes
    assert "Sent 3 grades" in typing(office, "y\n", "send", "ps").output and grades(lms) == FINAL


def test_the_token_is_asked_for_and_not_shown(office, lms, monkeypatch):
    monkeypatch.delenv("TREEGRADE_LMS_TOKEN")
    assert "Put it in TREEGRADE_LMS_TOKEN" in office.run("collect", "ps", lms.url, fails=True)
    said = typing(office, f" {TEACHER} \n", "collect", "ps", lms.url).output
    assert "3 new" in said and TEACHER not in said


def test_a_regrade_replaces_our_grade_and_keeps_anyone_elses(office, lms, marked):
    office.run("send", "ps", "--yes")
    lms["ev"].grade = 11
    store_override(office.course, "ps", "mq2", office.assignment.questions[0], Override(2.5, 3, "Nearly.", ""))
    store_ruling(office.course, "ps", office.assignment.questions[1], Ruling("drop"))
    said = office.run("send", "ps", "--yes")
    assert grades(lms) == {"mq": 12, "ev": 11, "mq2": 10.5} and "Elio Vantór (ev): 11 there, 9.6 here" in said
    text, files = lms["mq2"].comments[-1]
    assert text.count("Score for") == 1 and "3.5 of 4" in text and b"Nearly." in files["hw.html"]
    office.run("send", "ps", "--yes", "--replace")
    assert lms["ev"].grade == 9.6


def test_a_grade_entered_during_the_run_is_kept(office, lms, marked):
    def enter(request):
        if request.path.endswith("/102") or request.form.get("userid") == "102":
            lms["ev"].grade = 3

    lms.interfere = enter
    assert "just now, and kept" in office.run("send", "ps", "--yes")
    assert grades(lms) == FINAL | {"ev": 3} and not lms["ev"].comments


def test_extensions_count_even_if_granted_after_collecting(office, lms, marked):
    lms["ev"].extension = DUE + timedelta(days=1)
    office.run("send", "ps", "--yes")
    assert lms["ev"].grade == 10.8
    set_extension(office.course, "ps", "ev", "2")
    office.run("send", "ps", "--yes")
    assert lms["ev"].grade == 12
    lms["ev"].grade = 10.8  # Put back by hand.
    assert "10.8 there, 12 here" in office.run("send", "ps", "--yes")


@canvas_only
def test_lateness_is_not_charged_twice(office, lms, marked):
    lms.percent_per_day = 5
    assert "Canvas takes its own late penalty, so ours is not added: ev" in office.run("send", "ps", "--yes")
    [(text, files)] = lms["ev"].comments
    assert lms["ev"].grade == 12 and "penalty" not in text and b"was late" not in files["hw.html"]
    assert "3 sent already" in office.run("send", "ps", "--yes")


@pytest.mark.parametrize(
    "reply", [("", 429, {"Retry-After": "0"}), ("403 Forbidden (Rate Limit Exceeded)", 403), ("", 503)]
)
def test_throttling_and_passing_faults_are_waited_out(office, lms, reply):
    turns = {}
    lms.interfere = lambda r: (
        reply if next(turns.setdefault((r.method, r.url, str(r.form)), itertools.count())) == 0 else None
    )
    office.run("collect", "ps", lms.url)
    office.mark(mq2=4.5)
    office.run("send", "ps", "--yes")
    assert grades(lms) == FINAL and lms.writes == 3


def test_a_download_that_breaks_off_is_repeated(office, lms):
    number, turn = lms.store("hw.ipynb", office.work("ev")), itertools.count()

    def cut_off(request):
        if str(number) in request.path and next(turn) == 0:
            return iter([b"{"]), {"Content-Length": "999", "Connection": "close"}
        return None

    lms.interfere = cut_off
    assert "3 new" in office.run("collect", "ps", lms.url) and "It adds. ev" in office.text("ev")


def test_a_write_whose_reply_is_lost_is_not_doubled(office, lms, marked):
    turn = itertools.count()
    lms.interfere_after = lambda request: ("", 504) if is_write(request) and next(turn) == 0 else None
    office.run("send", "ps", "--yes")
    assert grades(lms) == FINAL
    assert [len(lms[login].comments) for login in FINAL] == [1, 1, 1]
    assert all(lms[login].comments[0][0].count("Score for") == 1 for login in FINAL)


def test_a_run_that_is_stopped_is_finished_by_the_next(office, lms, marked, monkeypatch):
    with monkeypatch.context() as patch:
        real = send.save_sent

        def killed(course, name, sent):
            if any(each.feedback for each in sent.values()):  # After the LMS has it, and before we know that.
                raise KeyboardInterrupt
            real(course, name, sent)

        patch.setattr(send, "save_sent", killed)
        office.run("send", "ps", "--yes", fails=True)
    assert lms.writes
    office.run("send", "ps", "--yes")
    assert grades(lms) == FINAL and lms.writes == 3


def test_a_run_that_is_throttled_for_good_is_finished_by_the_next(office, lms, marked):
    turn = itertools.count()
    lms.interfere = lambda request: ("", 429) if is_write(request) and next(turn) > 0 else None
    assert "slow down" in office.run("send", "ps", "--yes", fails=True) and lms.writes == 1
    lms.interfere = lambda request: None
    assert "2 grades to send, and 1 sent already" in office.run("send", "ps", "--yes")
    assert grades(lms) == FINAL and lms.writes == 3


@moodle_only
def test_a_grade_that_moodle_drops_is_named(office, lms, marked):
    lms["ev"].is_locked = True
    assert "Elio Vantór (ev): Moodle did not keep the grade" in office.run("send", "ps", "--yes", fails=True)
    lms["ev"].is_locked = False
    office.run("send", "ps", "--yes")
    assert grades(lms) == FINAL and "hw.html" in lms["ev"].comments[0][1]


@moodle_only
def test_what_a_colleague_wrote_in_moodle_stays(office, lms, marked):
    lms["mq"].comments = [("<p>See me.</p>", {"notes.pdf": b"%PDF"})]
    office.run("send", "ps", "--yes")
    [(text, files)] = lms["mq"].comments
    assert text.startswith("<p>See me.</p> <p>Score for") and sorted(files) == ["hw.html", "notes.pdf"]


@moodle_only
def test_drafts_and_feedback_that_is_switched_off(office, lms):
    lms["mq"].is_draft, lms.plugins = True, ["comments"]
    assert "Only a draft, never submitted: mq" in office.run("collect", "ps", lms.url)
    office.mark(mq2=4.5)
    assert 'until you tick "Feedback files"' in office.run("send", "ps", "--yes") and "mq" not in grades(lms)
    lms.plugins.append("file")
    office.run("send", "ps", "--yes", "--drafts")
    assert grades(lms) == FINAL and "hw.html" in lms["ev"].comments[0][1]


@moodle_only
def test_anonymous_marking(office, lms):
    lms.is_anonymous = True
    office.run("collect", "ps", lms.url)
    assert office.handed_in() == ["moodle-501", "moodle-502", "moodle-503"] and not Roster.load(office.course).enrolled
    office.mark(moodle_503=4.5)
    office.run("send", "ps", "--yes")
    assert grades(lms) == FINAL
    lms.is_anonymous = False
    assert "3 unchanged" in office.run("collect", "ps")
    assert office.scores() == {"mq": "6", "ev": "4.8", "mq2": "4.5", "al": ""}


def test_each_member_of_a_team_gets_their_own_page(office, lms):
    lms["ev"].team = lms["al"].team = "Oak"
    lms["al"].attempts, lms["al"].extension, lms["mq2"].attempts = lms["ev"].attempts, LATE, []
    office.run("collect", "ps", lms.url)
    assert office.text("al") == office.text("ev") and Roster.load(office.course).people["al"].team == "Oak"
    office.mark()
    office.run("send", "ps", "--yes")
    assert (lms["ev"].grade, lms["al"].grade) == (9.6, 12)
    page = lms["al"].comments[0][1]["hw.html"].decode()
    assert "Ada Lind" in page and "Elio" not in page


@canvas_only
def test_a_canvas_team_with_one_grade(office, lms):
    lms.grades_individually, lms["ev"].team, lms["al"].team = False, "Oak", "Oak"
    lms["al"].attempts, lms["al"].extension, lms["mq"].is_excused = lms["ev"].attempts, LATE, True
    office.run("collect", "ps", lms.url)
    office.mark()
    said = office.run("send", "ps", "--yes")
    assert "each student individually" in said and "excused: Mara Quill (mq)" in said and list(grades(lms)) == ["mq2"]
    lms["ev"].extension = LATE
    office.run("send", "ps", "--yes")
    assert (lms["ev"].grade, lms["al"].grade, len(lms["ev"].comments), len(lms["al"].comments)) == (12, 12, 1, 1)


@canvas_only
def test_an_earlier_attempt_is_fetched_if_the_last_has_no_notebook(office, lms):
    lms["mq"].attempts.append((LATE, {"scan.pdf": b"%PDF"}))
    assert "mq: the last attempt has no notebook, only scan.pdf" in office.run("collect", "ps", lms.url)
    office.mark()
    office.run("send", "ps", "--yes")
    assert lms["mq"].grade == 12


def test_downloads_meet_the_limits_of_a_zip(office, lms):
    office.configure("c.Sandbox.disk_mb = 1")
    lms["mq"].attempts = [(ON_TIME, {"hw.ipynb": office.work() + b" " * 2**21})]
    lms["ev"].attempts = [(ON_TIME, {"../../..\\out.ipynb": office.work(), "timestamp.txt": b"2001-01-01"})]
    assert "mq: it unpacks to more than 1 MB" in office.run("collect", "ps", lms.url)
    assert "It adds" in office.text("ev") and office.text("ev", "timestamp.txt").startswith("2031")
    assert not list(office.root.parent.rglob("*out.ipynb"))
    office.configure("")
    assert "1 resubmitted" in office.run("collect", "ps") and "It adds" in office.text("mq")


@pytest.mark.parametrize("reply", [("", 404), ("", 500), b"x" * 2**20, b"cut off"], ids=["404", "500", "long", "short"])
def test_one_bad_file_does_not_stop_the_class(office, lms, reply):
    number, host = lms.store("hw.ipynb", office.work("ev")), getattr(lms, "file_store", lms)
    host.interfere = lambda request: reply if str(number) in request.path else None
    assert "  ev: " in office.run("collect", "ps", lms.url, fails=reply == ("", 500))
    assert {"mq", "mq2"} <= set(office.handed_in())
    host.interfere = lambda request: None
    office.run("collect", "ps")
    assert "It adds. ev" in office.text("ev") and len(attempts.kept(office.course, "ps", "mq")) == 1


def test_another_assignments_address_changes_nothing(office, lms):
    for login in FINAL:
        lms[login].attempts = [(ON_TIME, {"a.ipynb": Notebook(notebook([cell(f"print({login!r})")])).encode()})]
    assert "do not look like ps" in office.run("collect", "ps", lms.url, fails=True)
    assert not Roster.load(office.course).people
    assert "was not collected from an address" in office.run("send", "ps", fails=True)


@pytest.mark.parametrize(
    ("token", "reply", "message"),
    [
        ("7~wrong", None, "does not accept the token"),
        ("7~two\nlines", None, "does not accept the token"),
        (STUDENT, None, "not a student's"),
        (TEACHER, (TEACHER, 503), "is down (HTTP 503)"),
        (TEACHER, "<html>Sign in</html>", "does not answer as"),
        (TEACHER, json.dumps([TEACHER]), "does not answer as"),
    ],
)
def test_each_failure_is_one_line(office, lms, monkeypatch, token, reply, message):
    monkeypatch.setenv("TREEGRADE_LMS_TOKEN", token)
    lms.interfere = lambda request: reply
    said = office.run("collect", "ps", lms.url, fails=True).removeprefix(f"Reading {lms.url}\n")
    assert message in said and said.count("\n") == 1 and token not in said


def test_a_wrong_address_and_silence(office, lms, monkeypatch):
    assert "has no assignment at" in office.run("collect", "ps", f"{lms.url}9", fails=True)
    monkeypatch.setattr(connection, "READ_SECONDS", 0.05)
    released = threading.Event()
    lms.interfere = lambda request: released.wait(30) and ""
    assert "stopped answering" in office.run("collect", "ps", lms.url, fails=True)
    released.set()


def test_the_token_is_not_led_to_another_host(office, lms):
    with Server() as other:
        lms.interfere = lambda request: ("", 307, {"Location": f"{other.site}{request.full_path}"})
        office.run("collect", "ps", lms.url, fails=True)
        lms.interfere = lambda request: None
        lms.interfere_after = lambda request: (
            None if "page" not in request.full_path else ("[]", {"Link": f'<{other.site}/2>; rel="next"'})
        )
        office.run("collect", "ps", lms.url, fails=isinstance(lms, Canvas))
        lms["mq"].attempts = [(LATE, {"hw.ipynb": office.work("again")})]
        is_file = lambda request: "download" in request.path or "pluginfile" in request.path  # noqa: E731
        lms.interfere_after = lambda r: ("", 302, {"Location": f"{other.site}{r.full_path}"}) if is_file(r) else None
        office.run("collect", "ps", lms.url)
    assert not any(TEACHER in seen for seen in other.seen)


@pytest.mark.parametrize(
    ("text", "url"),
    [
        (
            "https://c.example.edu/courses/1/assignments/2?module_item_id=3#top",
            "https://c.example.edu/courses/1/assignments/2",
        ),
        (
            "c.example.edu/courses/1/gradebook/speed_grader?assignment_id=2",
            "https://c.example.edu/courses/1/assignments/2",
        ),
        (
            "https://me:pw@M.example.edu/a/mod/assign/view.php?action=grading&id=4",
            "https://m.example.edu/a/mod/assign/view.php?id=4",
        ),
        ("http://localhost:8000/mod/assign/view.php?id=4", "http://localhost:8000/mod/assign/view.php?id=4"),
    ],
)
def test_addresses_as_they_are_copied(text, url):
    assert parse(text).url == url


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("http://c.example.edu/courses/1/assignments/2", "unencrypted"),
        ("http://127.0.0.1.example.edu/courses/1/assignments/2", "unencrypted"),
        ("https://c.example.edu/courses/1", "not the address of an assignment"),
        ("https://m.example.edu/mod/assign/view.php", "not the address of an assignment"),
        ("https://c.example.edu:port/courses/1/assignments/2", "not the address of an assignment"),
    ],
)
def test_addresses_that_are_refused(text, message):
    with pytest.raises(UserError, match=message):
        parse(text)
