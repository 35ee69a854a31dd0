import pytest
from marking import MarkingTab, formgrader

from treegrade.grading.gradebook.manual import flags, given_by
from treegrade.grading.gradebook.markers import add_marker, withdraw_marker
from treegrade.lms.people import person
from treegrade.lms.roster import Roster
from treegrade.web.app import create_app
from treegrade.web.review import claims


def open_tabs(room, question="hw/why"):
    """The instructor's, Noor's and Otto's."""
    app = create_app(room.course)
    tokens = [None, *(add_marker(room.course, name) for name in ("Noor", "Otto"))]
    return [MarkingTab(app, token, question) for token in tokens]


def answers(cards):
    return {answer for card in cards for answer in card.versions}


def test_markers_are_dealt_different_answers_until_one_leaves(sums, monkeypatch):
    _, noor, otto = open_tabs(sums)
    hers, his = noor.cards(), otto.cards()
    assert hers and his and not answers(hers) & answers(his) and len(answers(hers + his)) == 5
    noor.client.post(f"/review/ps/leave/{noor.page_id}")
    assert len(answers(otto.cards())) > len(answers(his))

    taken, now = otto.cards(), claims.time.monotonic()
    monkeypatch.setattr(claims.time, "monotonic", lambda: now + 60 * claims.IDLE_MINUTES + 1)
    assert answers(noor.cards()) == answers(taken)
    assert set(otto.give(taken[0], marks=1).json["gone"]) == answers(taken[1:])


def test_shares_by_question(shapes):
    instructor, noor, otto = open_tabs(shapes, "hw/word_test")
    ticks = {"way": "question", "question:hw/word_test": ["Noor"], "question:part 2/more": ["Otto"]}
    instructor.client.post("/review/ps/shares", data=ticks)
    [card] = noor.cards()
    assert not otto.cards() and not instructor.cards() and instructor.cards(view="all")
    assert [tab.client.get("/review/ps/").location for tab in (instructor, noor, otto)] == [
        "/review/ps/hw/sketch",
        "/review/ps/hw/word_test",
        "/review/ps/part%202/more",
    ]
    assert otto.give(card, marks=1).status_code == otto.post("rubric", text="Mine.").status_code == 403
    assert otto.client.get(f"{otto.address}/notebook/{min(card.versions)}").status_code == 404
    assert otto.post("states", shown=list(card.versions)).json["answers"] == {}
    assert "answer" not in otto.post("cards", groups=[list(card.versions)]).json["html"]
    withdraw_marker(shapes.course, "Noor")
    assert instructor.client.get("/review/ps/left").json == {"left": 5}
    assert instructor.cards() and noor.give(card, marks=1).status_code == 403


def test_shares_by_section_split_even_equal_answers(sums):
    roster = Roster.load(sums.course)
    listed = [person(login=student) for student in ("ada", "cai", "bea")]
    for each, section in zip(listed, "AAB", strict=True):
        each.section = section
    roster.enrol(listed)
    roster.save(sums.course)
    tabs = open_tabs(sums)
    assert "No section" in tabs[0].client.get("/review/ps/shares").text
    tabs[0].client.post("/review/ps/shares", data={"way": "section", "section:A": ["Noor"], "section:B": ["Otto"]})
    for tab in tabs:
        for card in tab.cards():
            tab.give(card, marks=1)
    given = {each.student: each.marker for each in given_by(sums.course, "ps").values()}
    assert given == {"ada": "Noor", "cai": "Noor", "bea": "Otto", "dev": "Instructor", "fay": "Instructor"}
    assert len(answers(tabs[0].cards(marker="Noor"))) == len(answers(tabs[1].cards(view="marked"))) == 2
    assert "2 marked" in tabs[0].client.get("/review/ps/shares").text


def test_a_flag_goes_to_the_instructor_whose_mark_then_stands(sums):
    instructor, noor, _ = open_tabs(sums)
    card = noor.card("2 students", "todo")
    noor.give(card, flag="Copied?")
    assert not answers([card]) & answers(noor.cards()) and noor.cards(view="flagged")
    assert {(each.student, each.flagged_by, each.flag) for each in flags(sums.course)} == {
        ("ada", "Noor", "Copied?"),
        ("bea", "Noor", "Copied?"),
    }
    first = instructor.cards()[0]
    assert first.state["flag"] == "Copied?"
    instructor.give(first, marks=1)
    assert not flags(sums.course) and formgrader(sums, "ada") == (1, False, None)
    assert "so it stands" in noor.give(first, marks=0).json["error"]


def test_an_assistant_edits_only_their_own_lines(sums):
    instructor, noor, otto = open_tabs(sums)
    noor.post("rubric", text="Vague.", deduction=0.5)
    otto.post("rubric", text="Well put.")
    edit = {"position": 1, "was": ["Vague.", 0.5], "text": "Too vague.", "deduction": 0.5}
    assert otto.post("rubric", **edit).status_code == 403
    lines = noor.post("rubric", **edit).json["rubric"]["lines"]
    assert [line["text"] for line in lines] == ["Missing: says so", "Too vague.", "Well put."]
    instructor.give("No idea", add_line=1)
    assert "only they can change it" in noor.undo().json["error"]


@pytest.mark.parametrize("path", ["/review/ps/shares", "/review/ps/credit", "/report/ps"])
def test_what_has_names_or_changes_everyone_is_the_instructors(sums, path):
    _, noor, _ = open_tabs(sums)
    assert {noor.client.get(path).status_code, noor.client.post(path, json={}).status_code} in ({403}, {403, 405})
    assert noor.client.application.test_client().get(noor.address).status_code == 403
