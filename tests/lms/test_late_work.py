import re
from datetime import datetime, timedelta

import pytest
from nbgrader.api import Gradebook
from support import REPOSITORY

from treegrade.errors import UserError
from treegrade.grading.course.deadlines import Deadline, read_deadline
from treegrade.grading.gradebook import late
from treegrade.grading.gradebook.due import DueDates, set_extension

POLICY = 'timezone = "America/New_York"\npercent_per_day = 10\ngrace_minutes = 15\n[ps]\ndue = "2031-03-08 23:59"\n'


def hand_in(office, **times):
    for student, time in times.items():
        office.hand_in(student, office.solved())
        office.hand_in(student, time, "timestamp.txt")
    office.mark()


def test_grace_and_days(office):
    office.deadlines(POLICY)
    hand_in(
        office,
        punctual="2031-03-09 04:59:30 UTC",
        graced="2031-03-09 00:14:00 -0500",
        one="2031-03-09 05:16:00 UTC",
        summer="2031-03-10 00:30:00 -0400",  # Under 24 hours late, but a second day: the clocks went forward.
        never="2031-06-01 00:00:00 UTC",
    )
    assert office.scores() == {"punctual": "6", "graced": "6", "one": "5.4", "summer": "4.8", "never": "0"}


def test_changes_need_no_grading(office):
    hand_in(office, **dict.fromkeys(["a.b", "cy", "di"], "2031-03-11 12:00:00 UTC"))
    office.deadlines(POLICY)
    assert set(office.scores().values()) == {"4.2"}
    office.deadlines(POLICY + "[ps.extensions]\na.b = 2\nCY = 2031-03-11\nnobody = 1\n")
    assert office.scores() == {"a.b": "5.4", "cy": "6", "di": "4.2"}
    assert "fit no student so far, and were not applied: nobody" in office.run("export", "ps")
    office.deadlines("")
    assert set(office.scores().values()) == {"6"}


def test_canvas_marker_costs_nothing_until_the_instructor_says(office):
    office.deadlines(POLICY)
    office.collect(["ann_LATE_4101_1_hw.ipynb", "bo_4102_2_hw.ipynb"])
    office.mark()
    [remark] = late.settle(office.course, office.assignment)
    assert remark.startswith("Canvas marks these late") and remark.endswith(": ann.")
    assert office.scores() == {"ann": "6", "bo": "6"}
    office.deadlines(POLICY + "[ps.days_late]\nann = 2\n")
    assert office.scores() == {"ann": "4.8", "bo": "6"}


def test_a_zone_set_after_collecting_corrects_the_times(office):
    office.collect(["T_ann_attempt_2031-03-08-23-30-00_hw.ipynb"])
    office.mark()
    office.deadlines(POLICY.replace("America/New_York", "Asia/Tokyo"))
    assert office.scores() == {"ann": "6"}
    assert office.results()["ann"].timestamp == datetime(2031, 3, 8, 14, 30)


def test_times_are_nbgraders_and_bad_ones_are_survived(office):
    office.deadlines(POLICY)
    hand_in(
        office,
        ann="2031-03-01 10:00:00.123456 America/Los_Angeles\n",
        bo="soon",
        cy=b"\xff\xfe",
        di="9999-12-31 23:59",
        ed="",
    )
    course = office.course
    assert late.settle(course, office.assignment) == [
        "timestamp.txt cannot be read, so no late penalty: bo, cy, di.",
        "No hand-in time, so no late penalty: ed.",
    ]
    assert office.results()["ann"].timestamp == course.directory.get_existing_timestamp(course.submitted("ps", "ann"))
    assert set(office.scores().values()) == {"6"}


def test_nbgraders_own_policy(office):
    office.configure("c.LateSubmissionPlugin.penalty_method = 'zero'")
    hand_in(office, ann="2031-03-04 00:00:00 UTC", bo="2031-03-04 00:00:00 UTC", cy="2031-03-01 00:00:00 UTC")
    with Gradebook(office.course.directory.db_url) as gradebook:
        gradebook.update_or_create_assignment("ps", duedate="2031-03-03 00:00:00 UTC")
        gradebook.grant_extension("ps", "bo", days=2)
    late.settle(office.course, office.assignment, only="ann")
    assert office.results()["ann"].late_penalty == 6 and office.results()["cy"].timestamp is None
    assert office.scores() == {"ann": "0", "bo": "6", "cy": "6"}


def test_the_starter_file_works_as_it_is_and_uncommented(office):
    starter = (REPOSITORY / "deadlines.toml").read_text(encoding="utf-8")
    office.deadlines(starter)
    assert read_deadline(office.course, "ps") == Deadline()
    office.deadlines(re.sub(r"(?m)^# (?=\[|.* = )", "", starter).replace("impurity", "ps"))
    deadline = read_deadline(office.course, "ps")
    assert deadline.due.isoformat() == "2031-03-03T23:59:59.999999-05:00"
    assert deadline.extensions["Elio Vantor"] == timedelta(days=2) and deadline.days_late == {"jokafor": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[ps]\ndue = 2031-03-03", "has no time zone"),
        ('timezone = "america/new york"', "America/New_York"),
        ('[ps]\ndue = "3/4/2031"', "year first"),
        ("percent_a_day = 10", "Did you mean percent_per_day"),
        ("percent_per_day = -1", "from 0 to 100"),
        ("[pss]", "Did you mean ps"),
        ("ps = 3", "not a section"),
        ("[ps]\ndue = soon", "line 2"),
    ],
)
def test_mistakes_in_the_file(office, text, message):
    office.deadlines(text)
    with pytest.raises(UserError, match=message):
        read_deadline(office.course, "ps")


@pytest.mark.parametrize(("extension", "score"), [("2", "5.4"), ("5", "6"), ('"2031-03-10 09:00"', "5.4")])
def test_an_extension_comes_off_days_late(office, extension, score):
    hand_in(office, ann="")
    office.deadlines(f"{POLICY}[ps.extensions]\nann = {extension}\n[ps.days_late]\nann = 3\n")
    assert office.scores() == {"ann": score}


@pytest.mark.parametrize(
    "text",
    [
        POLICY,
        f'{POLICY}[ps.extensions]  # Agreed by mail.\n"Ann Bell" = 1\nbo = 1  # Ill.\n[ps2]\n',
        f"{POLICY}[ps2]\n[ps.extensions]\na.b = 1\n",
        f"{POLICY}extensions = {{ a.b = 1 }}\n",
        f"{POLICY}extensions.a.b = 1\n".replace("\n", "\r\n"),
        POLICY.replace("[ps]\n", "# The due date.\nps."),
    ],
)
def test_granting_and_removing_an_extension(office, text):
    office.run("collect", "ps", "--roster", office.save("class.csv", "name,id\nAnn Bell,a.b\nBo Li,bo\n"))
    hand_in(office, **{"a.b": "2031-03-11 12:00:00 UTC"})
    office.deadlines(text)
    for extension, score in [("2", "5.4"), ("2031-03-11T17:00", "6"), (timedelta(days=1), "4.8"), (None, "4.2")]:
        set_extension(office.course, "ps", "a.b", extension)
        assert office.scores()["a.b"] == score
    written = (office.root / "deadlines.toml").read_text(encoding="utf-8")
    assert re.findall("#.*", written) == re.findall("#.*", text)
    assert list(DueDates(office.course, "ps").extensions) == ["bo"] * ("bo =" in text)


def test_a_mistaken_extension_leaves_the_file_alone(office):
    hand_in(office, ann="")
    office.deadlines(starter := (REPOSITORY / "deadlines.toml").read_text(encoding="utf-8"))
    for student, extension in [("ann", "soon"), ("ann", "-1"), ("ann", "nan"), ("ann", "2031-03-11"), ("bo", "1")]:
        with pytest.raises(UserError):
            set_extension(office.course, "ps", student, extension)
    assert (office.root / "deadlines.toml").read_text(encoding="utf-8") == starter
    set_extension(office.course, "ps", "ann", "2")
    assert (office.root / "deadlines.toml").read_text(encoding="utf-8") == f"{starter}\n[ps.extensions]\nann = 2\n"
