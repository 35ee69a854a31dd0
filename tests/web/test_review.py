import re

import pytest
from browser import signed_in_client
from marking import MarkingTab, formgrader
from nbgrader.api import Gradebook
from support import Classroom, answer, check, homework, locked, written

from treegrade.grading.gradebook.adjustments import Override, Ruling, store_override, store_ruling
from treegrade.grading.gradebook.manual import given_by
from treegrade.grading.gradebook.rubric import Line, parse
from treegrade.web.app import create_app
from treegrade.web.review.attempts import real_attempts
from treegrade.web.review.grouping import normalized, similar_groups

MISSING = "Missing: says so"


def open_tab(room, question="hw/why"):
    return MarkingTab(create_app(room.course), question=question)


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
    assert (normalized(one) == normalized(other)) == same


def test_similar_answers_are_grouped():
    texts = [
        "It memorised the training data",
        "Gini ranks the splits",
        "it memorized training data",
        "",
        "gini ranks splits",
    ]
    assert list(similar_groups(texts)) == [[0, 2], [1, 4], [3]]


@pytest.mark.parametrize(
    ("source", "lines", "advice"),
    [
        (
            "\n- 1 mark: is mixed,\n  or pure.\n- **1 point:** compares.\n- Half for a hint.",
            [Line("Missing: is mixed, or pure.", 1), Line("Missing: compares.", 1)],
            "- Half for a hint.",
        ),
        (
            "1. (0,5) a\n2. b (1.5 marks)\n* −1: rude",
            [Line("Missing: a", 0.5), Line("Missing: b", 1.5), Line("rude", 1)],
            "",
        ),
        (
            " (2 points):\r\n1 point: a\r\n1 point: b\r\n",
            [Line("Missing: a", 1), Line("Missing: b", 1)],
            "(2 points):",
        ),
        ("- 2 marks for a reason", [Line("Missing: a reason", 2)], ""),
        ("Any two:\n- 1: a\n- 1: b\n- 1: c", [], "Any two:\n- 1: a\n- 1: b\n- 1: c"),
        ("- 2: both\n- 1: one", [Line("both", 0, is_level=True), Line("one", 1, is_level=True)], ""),
        ("Any 2 of: a, b.\n\n- 3 rows are enough", [], "Any 2 of: a, b.\n\n- 3 rows are enough"),
    ],
)
def test_a_rubric_is_read_from_the_source(source, lines, advice):
    rubric, rest = parse(source, 2)
    assert (list(rubric.lines), rest) == (lines, advice)


@pytest.mark.parametrize("course", ["sums", "plain"])
def test_equal_answers_are_marked_at_once_where_formgrader_looks(course, request):
    room = request.getfixturevalue(course)
    tab = open_tab(room)
    assert tab.client.get("/review/ps").location == tab.address
    assert tab.give("2 students, same answer", add_line=0, comment="Good start.").status_code == 200
    assert formgrader(room, "ada") == formgrader(room, "bea") == (0, False, f"{MISSING}\n\nGood start.")
    assert formgrader(room, "cai") == (None, True, None)
    assert {each.student: each.marker for each in given_by(room.course).values()} == dict.fromkeys(
        ["ada", "bea"], "Instructor"
    )
    tab.undo()
    assert formgrader(room, "ada") == (None, True, None) and not given_by(room.course)
    assert "nothing to undo" in tab.undo().json["error"]


def test_the_page_has_the_rubric_and_no_names(sums):
    tab = open_tab(sums)
    page = tab.client.get(tab.address).text
    assert "It adds a number to itself." in page and MISSING in page and "1 held submission" in page
    assert not re.search(r"\b(ada|bea|cai|dev|eli|fay|gus)\b", page)


def test_editing_a_line_changes_all_who_got_it(sums):
    tab = open_tab(sums)
    tab.give("2 students", add_line=0, comment="Own words.")
    tab.give("No idea", add_line=0)
    tab.give("No idea", marks=0.25)
    on_another_page = tab.card("2 students")
    assert tab.post("rubric", position=0, was=[MISSING, 1], text="Say why.", deduction=0.5).status_code == 200
    assert formgrader(sums, "ada") == formgrader(sums, "bea") == (0.5, False, "Say why.\n\nOwn words.")
    assert formgrader(sums, "dev") == (0.25, False, "Say why.")
    assert tab.post("rubric", position=0, was=[MISSING, 1], text="Crossed.", deduction=1).status_code == 409
    tab.post("rubric", position=0, was=["Say why.", 0.5], removed=True)
    assert formgrader(sums, "ada") == (1, False, "Own words.")
    tab.undo(), tab.undo()
    assert formgrader(sums, "ada") == (0, False, f"{MISSING}\n\nOwn words.")
    tab.give(on_another_page, remove_line=0)
    assert formgrader(sums, "ada") == (None, True, "Own words.")


def test_marks_and_their_lines_outlive_regrading_and_follow_the_answer(sums):
    tab = open_tab(sums)
    seen = tab.card("2 students")
    tab.give("No idea", add_line=0, comment="Try again.")
    tab.give("Twice", comment="Why twice?")
    path = sums.root / "submitted/dev/ps/hw.ipynb"
    first = path.read_bytes()
    for student in ("bea", "dev", "fay"):
        sums.hand_in(student, sums.solved().set("why", f"Something new, {ord(student[0])}."))
    sums.grade()
    assert tab.give(seen, marks=1).status_code == 409 and tab.undo().json["kept"] == 1
    assert formgrader(sums, "ada") == formgrader(sums, "bea") == formgrader(sums, "dev") == (None, True, None)
    assert tab.card(f"changed after it was given 0. The comment was: “{MISSING} Try again.”").state["lines"] == []
    assert tab.card("changed after it was read. The comment was: “Why twice?”") and not given_by(sums.course)

    path.write_bytes(first)
    sums.grade()
    state = tab.card("No idea").state
    assert (state["marks"], state["lines"], state["comment"], state["marker"]) == (0, [0], "Try again.", "Instructor")


def test_a_mark_changed_in_formgrader_is_nobody_elses_and_keeps_its_comment(sums):
    tab = open_tab(sums)
    tab.give("No idea", add_line=0)
    seen = tab.card("No idea")
    with Gradebook(sums.course.directory.db_url) as book:
        book.find_grade("why", "hw", "ps", "dev").manual_score = 0.5
        book.db.commit()
    assert tab.give(seen, marks=1).status_code == 409 and not given_by(sums.course)
    tab.post("rubric", position=0, was=[MISSING, 1], text="Other words.", deduction=1)
    tab.give("No idea", flag="Hm.")
    assert formgrader(sums, "dev") == (0.5, False, MISSING)


def test_a_rubric_follows_a_change_of_points(sums):
    tab = open_tab(sums)
    tab.post("rubric", text="Vague.", deduction=0.5)
    tab.give("No idea", add_line=1)
    sums.edit([*homework()[:-1], written("why", "It adds.\n\n**Rubric**\n- 4: says it anew", 4)]).grade()
    state = tab.card("No idea").state
    assert (state["marks"], state["lines"], state["marker"]) == (2, [1], "Instructor")
    tab.give("Twice", add_line=1)
    assert formgrader(sums, "fay") == (2, False, "Vague.")
    assert "says it anew" in tab.client.get(tab.address).text


def test_what_the_instructor_has_decided_is_not_for_marking(sums):
    tab, results = open_tab(sums), sums.results()
    why, test = (results["dev"].marks["hw", name] for name in ("why", "total_test"))
    seen = tab.card("No idea")
    store_override(sums.course, "ps", "dev", why.question, Override(1, 1, "Fine.", why.auto_grade.answer_digest))
    assert not any("No idea" in card.text for card in tab.cards(view="all"))
    assert tab.give(seen, marks=0).status_code == 409

    store_override(sums.course, "ps", "dev", test.question, Override(1, 2, "Nearly.", "an earlier answer"))
    other = open_tab(sums, "hw/total_test")
    other.give(other.card("changed after the instructor set its mark to 1", "todo"), marks=2)
    assert sums.results()["dev"].marks["hw", "total_test"].score == 2
    store_ruling(sums.course, "ps", why.question, Ruling("drop"))
    assert not tab.cards()


def test_unknown_words_and_tasks_arrive_with_their_guides(shapes):
    tab = open_tab(shapes, "hw/word_test")
    assert tab.client.get("/review/ps/").location == tab.address
    tab.give("2 students, same answer", marks=1, comment="Nearly.")
    marks = {student: result.marks["hw", "word_test"] for student, result in shapes.results().items()}
    assert [(mark.score, mark.comment) for mark in marks.values()] == [(1, ""), (1, "Nearly."), (1, "Nearly.")]
    assert tab.card("Unknown word", "marked")  # Still there, to be corrected.
    task = tab.client.get("/review/ps/hw/sketch").text
    assert "SCHEME_KEY" in task and "data:image/png" in task
    assert "MODEL_KEY" in tab.client.get("/review/ps/part 2/more").text
    notebook = tab.client.get(f"{tab.address}/notebook/{marks['s3'].grade_id}").text
    assert "Data for [name]" in notebook and not re.search("Moss|Wren", task + notebook)


def test_the_whole_notebook_folds_given_code_but_not_its_output(tmp_path):
    setup = locked("setup", "print('GIVEN' + '_OUTPUT')")
    setup["metadata"] |= {"jupyter": {"source_hidden": True}}
    room = Classroom(tmp_path / "course").create([setup, written("why", "Because.", 1)])
    work = room.blank().set("why", "As it says.")
    room.hand_in("ada", work)
    answer_id = room.grade()["ada"].marks["hw", "why"].grade_id
    page = signed_in_client(create_app(room.course)).get(f"/review/ps/hw/why/notebook/{answer_id}").text
    assert re.search("<details>.*GIVEN.*</details>.*GIVEN_OUTPUT", page, re.DOTALL)


def test_two_tests_of_one_cell_are_marked_at_once_and_each_keeps_its_reason(tmp_path):
    undecided = "from treegrade.judge.verdict import Review\nraise Review"
    tests = [check(name, 1, "", undecided) for name in ("first", "second")]
    room = Classroom(tmp_path / "course").create([answer("code", "x = 1"), *tests], files={})
    room.hand_in("ann", room.blank().set("code", "x = 2"))
    room.grade()
    tabs = [open_tab(room, f"hw/{name}") for name in ("first", "second")]
    seen = [tab.card("x = 2") for tab in tabs]
    for tab, card, text in zip(tabs, seen, ("Too large.", "Not odd."), strict=True):
        tab.post("rubric", text=text, deduction=1)
        assert tab.give(card, add_line=0).status_code == 200
    tabs[1].give(seen[1], comment="See me.")
    assert room.results()["ann"].marks["hw", "first"].comment == "Too large.\n\nNot odd.\n\nSee me."
    tabs[0].give("x = 2", marks=1)
    assert room.results()["ann"].marks["hw", "second"].comment == "Not odd.\n\nSee me."


def test_a_mark_scheme_never_becomes_the_reason(shapes):
    tab = open_tab(shapes, "hw/sketch")
    tab.give(tab.cards()[0], marks=1)
    comments = {result.marks["hw", "sketch"].comment for result in shapes.results().values()}
    assert comments == {"", "Your marker found that this does not fully answer the question."}


def test_bad_requests_change_nothing(sums):
    tab = open_tab(sums)
    seen = tab.card("No idea")
    bad = [*({"marks": marks} for marks in (2, -1, "1", True, float("nan"))), {"add_line": 7}, {"add_line": -1}]
    assert {tab.give(seen, **edit).status_code for edit in [*bad, {"marks": 1, "comment": "x" * 6000}]} == {400}
    lines = [{"text": ""}, {"text": "a", "deduction": 2}, {"text": "a", "deduction": float("nan")}]
    assert {tab.post("rubric", **line).status_code for line in lines} == {400}
    assert tab.client.post(f"{tab.address}/marks", json=[]).status_code == 400
    assert open_tab(sums, "hw/total_test").give(seen, marks=1).status_code == 409
    assert {tab.client.get(f"{tab.address}{end}").status_code for end in ("x", "/notebook/x", "?view=x")} == {404}
    assert formgrader(sums, "dev") == (None, True, None)


def test_real_attempts_are_told_from_shrugs():
    prompt = "Why does a sorted list make searching quicker?"
    real = [
        "You can halve the list each time. I ran out of time here.",
        "Comparisons.",
        "I'm not sure but maybe the items are nearer in memory",
        "排序后可以二分查找",
        "排序后可以对半查找",
    ]
    others = [
        "",
        "?",
        "idk",
        "I don't know about searching",
        "asdf qwer zxcv",
        "list list list",
        prompt,
        "Nice weather today, folks",
    ]
    texts = {text: text for text in real + others}
    assert real_attempts(texts, prompt, "Each comparison rules out half of the items.") == set(real)


def test_one_action_credits_every_real_attempt(sums):
    tab = open_tab(sums)
    tab.give("- [name]", marks=0.5)
    preview = tab.client.post("/review/ps/credit", json={}).json["html"]
    assert "credit 2, and leave 2" in preview and formgrader(sums, "ada")[0] is None
    assert tab.client.post("/review/ps/credit", json={"questions": ["hw/why"], "tab": tab.tab}).json == {"credited": 2}
    assert [formgrader(sums, student)[0] for student in ("ada", "bea", "cai", "dev", "eli")] == [1, 1, 0.5, None, None]
    tab.undo()
    assert [formgrader(sums, student)[0] for student in ("ada", "bea", "cai")] == [None, None, 0.5]
