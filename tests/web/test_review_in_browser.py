"""The marking page in Chromium, used as a marker would."""

import re
import shutil

import pytest
from marking import formgrader
from playwright.sync_api import expect
from support import Classroom, answer, cell, check, written

from treegrade.grading.gradebook.manual import given_by
from treegrade.grading.gradebook.markers import add_marker
from treegrade.web.app import running
from treegrade.web.feedback import write_feedback

RUBRIC = "It halves the range.\n\n**Rubric**\n- 1 point: the list is sorted.\n- 1 point: each step halves it."
SORTED, HALVES = "Missing: the list is sorted.", "Missing: each step halves it."
ANSWERS = {
    "ann": "It jumps to the middle.",
    "bob": "it jumps to the MIDDLE",
    "cat": "It jumps to the middle one.",
    "dan": "Computers are quick nowadays.",
    "eve": "Because order lets you discard many items.",
    "fin": "<img src=x onerror='alert(1)'> zzz",
    "gil": "Logarithms!",
    "hal": "We skip whatever cannot hold our target.",
}


@pytest.fixture(scope="session")
def graded_search(tmp_path_factory):
    cells = [cell("### Why is it quick?", "markdown", "ask"), written("why", RUBRIC, 2)]
    for number in range(6):
        title = f"### {number + 2}. Another question with a rather long title"
        cells += [cell(title, "markdown", f"ask{number}"), written(f"more{number}", "Yes.", 12)]
    room = Classroom(tmp_path_factory.mktemp("search") / "course").create(cells, files={})
    for student, text in ANSWERS.items():
        work = room.blank().set("why", text)
        for number in range(6):
            work.set(f"more{number}", f"{text} {ord(student[0])}")
        room.hand_in(student, work)
    room.grade()
    return room


class Marking:
    def __init__(self, room, server, page, token=None, question="why"):
        self.room, self.server, self.page = room, server, page
        page.on("pageerror", lambda error: pytest.fail(str(error)))
        page.on("dialog", lambda dialog: dialog.accept())
        link = server.link(f"/review/ps/hw/{question}")
        page.goto(f"{link.partition('=')[0]}={token}" if token else link)
        self.type("")

    def another(self, token=None):
        return Marking(self.room, self.server, self.page.context.browser.new_page(), token)

    def card(self, student):
        return self.page.locator(".answer").filter(
            has=self.page.locator(".text").get_by_text(ANSWERS[student], exact=True)
        )

    def at(self, student):
        card = self.page.locator(".answer", has_text="same answer") if student == "ann and bob" else self.card(student)
        card.locator(".text").click()
        return card

    def type(self, keys):
        self.page.wait_for_selector(".answer.current, #end:focus")
        self.page.keyboard.type(keys)
        expect(self.page.locator(".state", has_text="Saving")).to_have_count(0)

    def press(self, key):
        self.page.keyboard.press(key)
        self.type("")

    def badges(self):
        return self.page.locator(".state").all_inner_texts()

    def marks(self):
        return {student: marks for student in ANSWERS if (marks := formgrader(self.room, student)[0]) is not None}

    def comment(self, student):
        return formgrader(self.room, student)[2]


@pytest.fixture
def marking(graded_search, tmp_path, page):
    room = Classroom(shutil.copytree(graded_search.root, tmp_path / "course"))
    with running(room.course, 0) as server:
        yield Marking(room, server, page)


def test_a_question_is_marked_with_a_key_or_two_each_and_lost_marks_have_reasons(marking):
    marking.type("\n")
    expect(marking.page.locator("#hint")).to_contain_text("no mark yet")
    marking.type("q\nw\nqw\nf10h")
    assert marking.badges() == [f"{marks} / 2" for marks in (1, 1, 0, 2, 1, 0, 1)]
    expect(marking.page.locator("#end h2")).to_have_text("Nothing is left for you in this question")
    marking.type("2")  # With no answer left, a stray key marks nothing.
    assert sum(marking.marks().values()) == 7 and marking.comment("ann") == SORTED
    write_feedback(marking.room.course, marking.room.assignment)
    for student in (student for student, marks in marking.marks().items() if marks < 2):
        page = (marking.room.root / f"feedback/{student}/ps/hw.html").read_text(encoding="utf-8")
        assert "the list is sorted" in page or "each step halves it" in page
    marking.page.keyboard.press("n")
    expect(marking.page.get_by_role("heading", level=1)).to_contain_text("2. Another")


def test_undo_never_erases_a_mark_from_another_browser(marking):
    other = marking.another()
    marking.at("dan"), marking.type("f")
    other.at("eve"), other.type("1")
    marking.type("u")
    expect(marking.card("dan").locator(".state")).to_have_text("To mark")
    marking.type("u")
    expect(marking.page.locator("#hint")).to_contain_text("nothing to undo")
    assert marking.marks() == {"eve": 1}

    marking.at("gil"), marking.type("f")
    other.page.get_by_role("link", name="Marked").click()
    other.at("gil"), other.type("f")
    marking.type("u")
    expect(marking.page.locator("#problems")).to_contain_text("Not undone for 1 answer")
    assert marking.marks() == {"eve": 1, "gil": 2}


def test_two_markers_at_once_mark_each_answer_once(marking):
    markers = [marking.another(add_marker(marking.room.course, name)) for name in ("Noor", "Otto")]
    expect(markers[0].page.locator("#end")).to_contain_text("Other markers have 8 open")
    markers[0].page.get_by_role("button", name="Take some over").press("Enter")
    expect(markers[0].page.locator(".answer.current")).to_be_visible()
    marking.page.get_by_role("link", name="Markers").click()
    while not markers[1].page.locator(".answer").count():  # The instructor's page gives its answers back as it goes.
        markers[1].page.reload()
    while len(marking.marks()) < len(ANSWERS):
        for each, keys in zip(markers, ("f", "q\n"), strict=True):
            each.type(keys)
            assert not each.page.locator(".problem").count()
    given = {each.student: each.marker for each in given_by(marking.room.course).values()}
    assert set(given.values()) == {"Noor", "Otto"}
    assert marking.marks() == {student: 2 if marker == "Noor" else 1 for student, marker in given.items()}


def test_a_comment_on_a_selection_is_added_for_all_even_after_the_mark(marking):
    marking.at("cat"), marking.type("cHer own.\n")
    marking.type("s1cShared.\n")
    expect(marking.page.get_by_role("status")).to_have_text("3 of 8 marked, 3 selected")
    assert marking.comment("cat").endswith("Her own.\n\nShared.") and marking.comment("bob").endswith("it.\n\nShared.")

    for student in ("dan", "eve"):  # And with the mouse.
        marking.card(student).get_by_role("checkbox").check()
    marking.card("dan").get_by_role("button", name="2", exact=True).click()
    marking.card("eve").get_by_label("Comment for the student").fill("Both.")
    marking.at("gil"), marking.type("0")
    assert marking.comment("dan") == marking.comment("eve") == "Both."
    assert marking.marks() == {"ann": 1, "bob": 1, "cat": 1, "dan": 2, "eve": 2, "gil": 0}


def test_a_failed_save_stays_in_sight_until_it_is_saved(marking):
    marking.page.route("**/marks", lambda route: route.abort())
    marking.at("dan"), marking.type("cKeep these words.\nf")
    expect(marking.card("dan").locator(".problem")).to_have_count(2)
    marking.page.unroute("**/marks")
    marking.at("eve"), marking.type("1jk")
    expect(marking.card("dan").locator(".state")).to_have_text("Not saved")
    expect(marking.page.locator("#problems")).to_contain_text("2 changes not saved")
    expect(marking.page.get_by_role("status")).to_have_text("1 of 8 marked")
    marking.page.locator("#problems").get_by_role("button", name="Try again").click()
    expect(marking.card("dan").locator(".state")).to_have_text("2 / 2")
    assert (
        formgrader(marking.room, "dan") == (2, False, "Keep these words.")
        and not marking.page.locator(".problem").count()
    )


def test_a_refused_save_shows_both_marks_and_changes_nothing(marking):
    other = marking.another()
    other.at("dan"), other.type("f")
    marking.at("dan"), marking.type("qw")
    marking.at("eve"), marking.type("f")
    expect(marking.card("dan").locator(".problem").first).to_contain_text("in another window, gave this answer 2")
    expect(marking.card("dan").locator(".state")).to_have_text("Not saved")
    assert marking.marks() == {"dan": 2, "eve": 2}
    marking.card("dan").get_by_role("button", name="Save mine instead").first.click()
    expect(marking.card("dan").locator(".problem")).to_have_count(1)
    marking.type("")
    assert marking.marks()["dan"] == 1


def test_typed_marks_reach_the_card_that_they_were_meant_for(marking):
    marking.type("m0.5\n2")  # The digit is for the next card.
    marking.type("1.5")
    marking.type("0,25\n")
    assert marking.badges()[:5] == ["0.5 / 2", "2 / 2", "1.5 / 2", "0.25 / 2", "To mark"]
    marking.type("uu")
    expect(marking.page.get_by_role("status")).to_have_text("3 of 8 marked")

    marking.type("3.5")
    expect(marking.page.locator("#hint")).to_contain_text("between 0 and 2")
    for keys in ("", "m1", "cNever mind"):
        marking.type(keys), marking.press("Escape")
    assert marking.badges()[2:] == ["To mark"] * 5 and "Never" not in str([*map(marking.comment, ANSWERS)])

    marking.page.locator(".answer").nth(4).get_by_role("link", name="Notebook").focus()
    marking.type("1")
    assert marking.badges()[2:5] == ["To mark", "To mark", "1 / 2"]

    long = Marking(marking.room, marking.server, marking.page, question="more0")
    long.type("10" + "7" + "1\n" + "11.5")
    assert long.badges()[:5] == ["10 / 12", "7 / 12", "1 / 12", "11.5 / 12", "To mark"]


def test_a_saved_comment_keeps_its_key_and_can_be_edited(marking):
    marking.at("dan"), marking.type("cToo vague.\n")
    marking.page.keyboard.type("+\n")
    expect(marking.card("dan").locator(".reasons")).to_have_text("Too vague.")
    marking.page.keyboard.type("+")
    marking.page.get_by_label("The student reads").fill("Nice.")
    marking.page.get_by_label("Give it to the current answer").uncheck()
    marking.page.get_by_role("button", name="Save").click()
    expect(marking.page.locator("#line-dialog")).to_be_hidden()
    marking.at("ann and bob"), marking.type("r")
    marking.page.reload()
    marking.at("eve"), marking.type("e")
    assert [marking.comment(student) for student in ("dan", "eve", "ann")] == ["Too vague.", "Too vague.", "Nice."]

    marking.page.keyboard.press("Shift+E")
    marking.page.get_by_label("The student reads").fill("Say what is halved.")
    marking.page.keyboard.press("Enter")
    expect(marking.card("dan").locator(".reasons")).to_have_text("Say what is halved.")
    assert marking.comment("dan") == marking.comment("eve") == "Say what is halved."


def test_one_student_is_taken_out_of_a_group(marking):
    marking.at("ann and bob"), marking.type("f")
    marking.type("k-")
    marking.page.locator(".members li", has_text=re.compile("MIDDLE")).get_by_role("button", name="Take out").click()
    expect(marking.card("bob")).to_contain_text("1 student")
    marking.type("w")
    assert marking.marks() == {"ann": 2, "bob": 1}


def test_a_flag_and_credit_for_trying_from_the_keyboard(marking):
    marking.at("hal")
    marking.page.keyboard.type("!Is this right?\n")
    expect(marking.card("hal")).to_contain_text("Flagged by Instructor: Is this right?")
    marking.page.get_by_role("button", name="Credit every attempt").press("Enter")
    marking.page.get_by_role("button", name="Give full marks").press("Enter")
    expect(marking.page.locator("#hint")).to_contain_text("Credited")
    assert {"ann", "bob", "cat"} <= marking.marks().keys() and not {"fin", "hal"} & marking.marks().keys()
    marking.type("u")
    expect(marking.page.get_by_role("status")).to_have_text("0 of 8 marked")
    expect(marking.card("cat")).to_be_visible()


def test_a_decision_card_shows_the_error_the_code_to_blame_and_both_runs(tmp_path, page):
    hidden = """\
from treegrade import Mistake, student
from treegrade.toolkit import review_if_caused_by
try:
    assert student.function("quadruple")(3) == 12
except Mistake as mistake:
    review_if_caused_by(mistake, "double")
    raise"""
    cells = [answer("double", "def double(x):\n    return 2 * x"), check("double_test", 1, "assert double(2) == 4")]
    cells += [answer("quadruple", "def quadruple(x):\n    return 4 * x"), check("quadruple_test", 2, "", hidden)]
    room = Classroom(tmp_path / "course").create(cells, files={})
    work = room.blank().set("double", "def double(x):\n    print(2 * x)  # by annika")
    room.hand_in("annika", work.set("quadruple", "def quadruple(x):\n    return 2 * double(x)"))
    room.hand_in("bjorn", work.set("quadruple", "def quadruple(x):\n    return x / 0"))
    work = room.blank().set("double", "from theirs import double\nprint('ready')")
    saved = [{"output_type": "stream", "name": "stdout", "text": "ready\n"}]
    work.cells[work.at("double")].update(execution_count=1, outputs=saved)
    room.hand_in("carmen", work.set("quadruple", "def quadruple(x):\n    return 4 * x"))
    room.grade()
    with running(room.course, 0) as server:
        page.goto(server.link("/review/ps/hw/quadruple_test"))
        card = page.locator(".answer")  # The code that crashed by itself waits for nobody.
        expect(card).to_contain_text("may fail only because double does not work")
        expect(card.locator(".error")).to_contain_text(re.compile("TypeError.*NoneType"))
        expect(card).to_contain_text("print(2 * x)  # by [name]")
        page.goto(server.link("/review/ps/hw/double_test"))
        theirs, ours = page.locator(".runs pre").all()[:2]
        assert "ready" in theirs.inner_text() and "No module named 'theirs'" in ours.inner_text()
        assert theirs.bounding_box()["y"] == ours.bounding_box()["y"]
        expect(card).to_contain_text("it needs the library theirs")


@pytest.mark.parametrize("width", [1280, 390])
def test_no_tab_is_cut_off(marking, width):
    marking.page.set_viewport_size({"width": width, "height": 800})
    boxes = [tab.bounding_box() for tab in marking.page.locator(".questions a").all()]
    assert len(boxes) == 7 and max(box["x"] + box["width"] for box in boxes) <= width
    assert marking.page.evaluate("document.documentElement.scrollWidth") <= width
