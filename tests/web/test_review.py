import json
import re

import pytest
from bs4 import BeautifulSoup
from nbgrader.api import Gradebook

from treegrade.errors import UserError
from treegrade.web import server
from treegrade.web.grouping import essence, families
from treegrade.web.review import Desk, review_app

WHY = "/question/hw/why"


def open_review(room):
    app = review_app(Desk(room.course, "ps"))
    client = app.test_client()
    client.get(f"/?token={app.config['TOKEN']}")
    return client


def piles(client, address=WHY):
    """Each pile's text and its answers' versions."""
    cards = BeautifulSoup(client.get(address).text, "html.parser").select(".pile")
    return {" ".join(card.get_text().split()): json.loads(card["data-pile"])["versions"] for card in cards}


def pile(client, words, address=WHY):
    [versions] = (versions for text, versions in piles(client, address).items() if words in text)
    return versions


def give(client, answers, marks, comment=None, address=WHY):
    return client.post(address, json={"answers": answers, "marks": marks, "comment": comment})


def formgrader(room, student, name="why"):
    with Gradebook(room.course.directory.db_url) as book:
        grade, comment = book.find_grade(name, "hw", "ps", student), book.find_comment(name, "hw", "ps", student)
        return grade.manual_score, grade.needs_manual_grade, comment.manual_comment


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("It over-fits.", "  it OVERFITS!!", True),
        ("**max_depth**, isn’t it?", "`max depth` isn't it", True),
        ("Depth 3.", "depth  3", True),
        ("caf\u00e9", "CAFE\u0301", True),
        *((one, other, False) for one, other in [("0.5", "05"), (".5", "5"), ("-1", "1"), ("1 2", "12"), ("5%", "5")]),
        *((one, other, False) for one, other in [("a<b", "a>b"), ("a != b", "a = b"), ("p*q", "p/q"), ("1-p", "1 p")]),
    ],
)
def test_which_answers_are_equal(one, other, same):
    assert (essence(one) == essence(other)) == same


def test_similar_answers_are_families():
    texts = (
        "It memorised the training data",
        "Gini ranks the splits",
        "it memorized training data",
        "",
        "gini ranks splits",
    )
    assert sorted(map(sorted, families(texts))) == [[0, 2], [1, 4], [3]]
    assert families(("", "a")) == [[0], [1]]


@pytest.mark.parametrize("course", ["sums", "plain"])
def test_equal_answers_are_marked_at_once_where_formgrader_looks(course, request):
    room = request.getfixturevalue(course)
    client = open_review(room)
    assert client.get("/").location == WHY
    assert give(client, pile(client, "2 students, same answer"), 0.5, "Good.").status_code == 200
    assert formgrader(room, "ada") == formgrader(room, "bea") == (0.5, False, "Good.")
    assert formgrader(room, "cai") == (None, True, None)
    client.post("/undo", json={})
    assert formgrader(room, "ada") == (None, True, None)
    assert client.post("/undo", json={}).json == {"error": "There is nothing to undo."}


def test_the_page_has_the_rubric_and_no_names(sums):
    page = open_review(sums).get(WHY).text
    assert "It adds a number to itself." in page and "1: says so" in page and "1 held submission" in page
    assert not re.search(r"\b(ada|bea|cai|dev|eli|fay|gus)\b", page)


def test_work_handed_in_since_the_page_loaded_is_not_marked(sums):
    client = open_review(sums)
    seen = pile(client, "2 students, same answer")
    give(client, pile(client, "No idea"), 1, "Try again.")
    give(client, pile(client, "Twice"), None, "Why twice?")
    give(client, pile(client, "No idea"), 0)
    for student in ("bea", "dev", "fay"):
        sums.hand_in(student, sums.solved().set("why", f"Something new, {len(student) * student}."))
    sums.grade()
    assert give(client, seen, 1).status_code == client.post("/undo", json={}).status_code == 409
    assert formgrader(sums, "ada") == formgrader(sums, "bea") == formgrader(sums, "dev") == (None, True, None)
    assert pile(client, "This changed after you gave it 0. You wrote: “Try again.”")
    assert pile(client, "This changed after you saw it. You wrote: “Why twice?”")


def test_a_mark_given_elsewhere_is_not_overwritten(sums):
    client = open_review(sums)
    seen = pile(client, "No idea")
    give(open_review(sums), seen, 1)
    assert give(client, seen, 0).status_code == 409 and formgrader(sums, "dev")[0] == 1


def test_unknown_words_and_tasks_arrive_with_their_guides(shapes):
    client, word = open_review(shapes), "/question/hw/word_test"
    assert client.get("/").location == word
    give(client, pile(client, "2 students, same answer", word), 1, "Nearly.", word)
    marks = {student: result.marks["hw", "word_test"] for student, result in shapes.results().items()}
    assert [(mark.score, mark.comment) for mark in marks.values()] == [(1, ""), (1, "Nearly."), (1, "Nearly.")]
    assert pile(client, "Unknown word", word)  # Still there, to be corrected.
    task = client.get("/question/hw/sketch").text
    assert "SCHEME_KEY" in task and "data:image/png" in task and "MODEL_KEY" in client.get("/question/part 2/more").text
    notebook = client.get(f"/notebook/{marks['s3'].grade_id}").text
    assert "Data for [name]" in notebook and not re.search("Moss|Wren", task + notebook)


def test_bad_requests_change_nothing(sums):
    client = open_review(sums)
    seen = pile(client, "No idea")
    for marks in (2, -1, "1", float("nan")):
        assert give(client, seen, marks).status_code == 400
    assert give(client, seen, 1, "x" * 6000).status_code == client.post(WHY, json=[]).status_code == 400
    assert give(client, seen, 1, address="/question/hw/total_test").status_code == 409
    assert client.get("/question/hw/other").status_code == client.get("/notebook/other").status_code == 404
    assert formgrader(sums, "dev") == (None, True, None)


def test_only_the_instructor_gets_in(sums):
    client = open_review(sums)
    stranger, seen = client.application.test_client(), pile(client, "No idea")
    assert stranger.get(WHY).status_code == stranger.get("/?token=é").status_code == 403
    assert give(stranger, seen, 1).status_code == 403
    assert client.get(WHY, headers={"Host": "elsewhere.example"}).status_code == 400
    assert client.post("/undo", headers={"Origin": "http://localhost:8888"}).status_code == 403
    assert "script-src 'self'" in client.get(WHY).headers["Content-Security-Policy"]


def test_a_taken_port_is_explained():
    app = server.create_app()
    with (
        server.serving(app) as port,
        pytest.raises(UserError, match=f"port {port} .* taken"),
        server.serving(app, port),
    ):
        pass


def test_a_class_is_marked_from_the_keyboard(sums, page):
    from playwright.sync_api import expect

    app, problems = review_app(Desk(sums.course, "ps")), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    with server.serving(app) as port:
        page.goto(server.instructor_url(app, port))
        status, unsure = page.get_by_role("status"), page.locator(".pile", has_text="<img src=x onerror='ran=1'>")
        page.keyboard.press("s")
        expect(status).to_have_text("1 of 6 marked, 3 selected")
        page.keyboard.type("cClear, 1 mark.\nf")
        expect(status).to_have_text("4 of 6 marked")
        assert formgrader(sums, "cai") == (1, False, "Clear, 1 mark.")

        unsure.get_by_text("No idea").click()
        page.keyboard.type("q0")
        expect(unsure.locator(".state")).to_have_text("0 / 1")
        assert formgrader(sums, "dev") == (0, False, "Clear, 1 mark.")
        page.keyboard.type("uu")
        expect(unsure.get_by_label("Comment")).to_have_value("")
        assert formgrader(sums, "dev") == (None, True, None)

        page.keyboard.press("7")
        expect(page.get_by_role("alert")).to_contain_text("between 0 and 1")
        assert len(problems) == 1 and "400" in problems.pop()
        page.keyboard.type("m0.25\n")
        page.locator(".pile", has_text="Twice").get_by_role("button", name="0.5").click()
        page.get_by_role("link", name="Next question").click()
        expect(page.get_by_role("heading")).to_have_text("Nothing is left to mark")
    assert [formgrader(sums, student)[0] for student in ("dev", "fay")] == [0.25, 0.5]
    assert not problems
