import json

import pytest
from playwright.sync_api import expect
from support import DOUBLE, Classroom, cell, homework

from treegrade.web.app import running
from treegrade.web.lookalike import find_pairs, passages
from treegrade.web.render import environment

PROMPT = "Explain to a younger cousin, in your own words and with an example, what happens to a number that is doubled."
STORY = "My aunt keeps bees and every spring one hive swarms into two <b>noisy</b> hives, which is doubling to me."
OTHER_STORY = "Fold a long strip of paper and count the layers, then fold it again and count them once more to see it."
ODD = """def double({x}):
    {total} = 0
    for {step} in range(int(abs({x})) + 1):
        {total} += {step} % 3 * 7
    return {total} - len(str({x}))"""
ODD_BUT_RIGHT = (
    "def double(x):\n    parts = [x for _ in range(8) if x is not None]\n    return sum(parts[::2]) / len(parts[:2])"
)
COMMON_SLIP = "def double(x):\n    result = [x] * 2\n    result = result[0] ** 2 + result[1] * 0\n    return result"


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    room = Classroom(tmp_path_factory.mktemp("lookalike")).create([cell(PROMPT, "markdown", "prompt"), *homework()])
    changes = {
        "ann": {"why": STORY},
        "bob": {"why": f"Well. {STORY.upper()}"},
        "cat": {"double": ODD.format(x="x", total="total", step="i")},
        "dan": {"double": "# Mine\n" + ODD.format(x="number", total="acc", step="k").replace(" = ", "=")},
        "right1": {"double": ODD_BUT_RIGHT, "why": PROMPT},
        "right2": {"double": ODD_BUT_RIGHT, "why": PROMPT},
        "quotes1": {"double": f"# {PROMPT}\n{DOUBLE}"},
        "quotes2": {"double": f"# {PROMPT}\n{DOUBLE}"},
        "team1": {"why": OTHER_STORY},
        "team2": {"why": OTHER_STORY},
        **{f"slip{number}": {"double": COMMON_SLIP} for number in range(5)},
    }
    for student, cells in changes.items():
        notebook = room.solved()
        for name, source in cells.items():
            notebook.set(name, source)
        room.hand_in(student, notebook)
        if student.startswith("team"):
            room.hand_in(student, json.dumps({"team": "Bees"}).encode(), ".receipt.json")
    room.grade()
    return room


def pairs_of(room):
    return find_pairs(room.course, room.assignment, list(room.results().values()))


def test_only_rare_text_and_rare_wrong_code_make_a_pair(room):
    found = {tuple(each.student for each in pair.students): pair.evidence[0].what for pair in pairs_of(room)}
    assert found == {("ann", "bob"): "text", ("cat", "dan"): "wrong code"}
    assert room.results()["ann"].automatic == room.results()["bob"].automatic == 5


def test_the_shared_passage_is_marked_and_stays_text(room):
    page = str(environment.get_template("lookalike.html").module.side_by_side(pairs_of(room)))
    assert "Well. <mark>MY AUNT" in page and "&lt;b&gt;noisy" in page and "<b>noisy" not in page


def test_the_desks_report_has_the_pairs_folded_away(room, page):
    with running(room.course, 0) as server:
        page.goto(server.link("/report/ps"))
        passage = page.locator("#pairs mark").first
        expect(passage).to_be_attached()
        expect(passage).to_be_hidden()
        page.get_by_text("Show 2 pairs, with names").click()
        expect(passage).to_be_visible()
        page.get_by_label("Hide names").check()
        expect(passage).to_be_hidden()


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        (
            passages.TEXT,
            "我的阿姨养蜜蜂，每年春天一个蜂箱都会分成两个",
            "其实我的阿姨养蜜蜂。每年春天一个蜂箱都会分成两个",
        ),
        (passages.COMMENTS, f"a = 1  # {OTHER_STORY}", f'def f():\n    """{OTHER_STORY}"""'),
        (passages.WRONG_CODE, ODD.format(x="x", total="t", step="i") + "(", ODD.format(x="é", total="s", step="j")),
    ],
)
def test_other_scripts_comments_and_broken_code(kind, first, second):
    assert list(passages.shared(kind, ["", first, "no", second], [], 4)) == [(1, 3)]
    assert not passages.shared(kind, [first, second], [first], 2)
