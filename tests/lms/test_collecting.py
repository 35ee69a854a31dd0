"""Whose work it is, which attempt counts, and what is refused."""

import getpass
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import Notebook, cell, notebook

from treegrade.grading.repair.choice import choose
from treegrade.grading.repair.submitted import read_work
from treegrade.lms import attempts
from treegrade.lms.people import person
from treegrade.lms.roster import Roster

CLASS = (
    "name,username,team\nMara Quill,mquill,Oak\nElio Vantór,evantor,Oak\nJo Okafor,jokafor,Elm\nAda Lind,alind,Elm\n"
)
TWINS = "name,username\nMara Quill,mq1\nMara Quill,mq2\nJo Okafor,jo\n"


def test_a_student_keeps_one_id(office, next_week):
    office.collect(["quillmara_4101_880021_hw.ipynb", "vantórelio_4102_880022_hw.ipynb"])
    next_week.collect(["Mara Quill_5501_assignsubmission_file/hw.ipynb"])
    next_week.collect(["T_evantor_attempt_2031-03-03-21-05-44_hw.ipynb"], roster=CLASS)
    assert office.handed_in() == next_week.handed_in() == ["quillmara", "vantórelio"]
    assert sorted(office.results()) == ["alind", "jokafor", "quillmara", "vantórelio"]
    assert office.results()["quillmara"].full_name == "Mara Quill"


def test_plain_files_are_tied_to_a_later_roster(office):
    office.collect(["1001.ipynb", "evantor.ipynb", "okafor_jo.ipynb"])
    listed = "name,id,email\nMara Quill,1001,\nElio Vantor,1002,evantor@example.edu\nJo Okafor,1003,\n"
    office.run("collect", "ps", "--roster", office.save("class.csv", listed))
    assert sorted(each.id for each in Roster.load(office.course).enrolled) == office.handed_in()


def test_the_roster_settles_where_a_blackboard_username_starts(office):
    office.collect(["T_m_quill_attempt_2031-03-03-21-05-44_hw.ipynb"], roster="username\nm_quill\n")
    assert office.handed_in() == ["m_quill"]


def test_a_later_roster_that_cannot_be_tied_is_reported(office):
    office.collect(["Mara Quill_5501_assignsubmission_file/hw.ipynb"])
    said = office.run("collect", "ps", "--roster", office.save("class.csv", TWINS))
    assert said.count("may be the same student as mara-quill") == 2
    assert office.handed_in() == ["mara-quill"]


def test_namesakes_are_never_guessed_between(office, next_week):
    names = [
        f"6100{n}-{{}} - {who} - Mar 3, 2031 905 PM - hw.ipynb" for n, who in enumerate(["Mara Quill", "Jo Okafor"])
    ]
    assert "could be from mq1 or mq2" in office.collect([name.format(7) for name in names], roster=TWINS)
    assert office.handed_in() == ["jo"]
    office.collect([name.format(7) for name in names], "--match", "61000=mq2")
    next_week.collect([name.format(8) for name in names])
    assert office.handed_in() == next_week.handed_in() == ["jo", "mq2"]


def test_namesakes_with_no_roster_stay_apart(office, next_week):
    office.collect(["Mara Quill_1_assignsubmission_file/hw.ipynb"])
    office.collect(["Mara Quill_2_assignsubmission_file/hw.ipynb"])
    assert office.handed_in() == ["mara-quill", "mara-quill-2"] and "_1_" in office.text("mara-quill")
    assert "could be from" in next_week.collect(["Mara Quill_3_assignsubmission_file/hw.ipynb"], fails=True)


def test_two_namesakes_do_not_share_one_known_student(office, next_week):
    office.collect(["Mara Quill_1_assignsubmission_file/hw.ipynb"])
    next_week.collect([f"Mara Quill_{n}_assignsubmission_file/hw.ipynb" for n in (3, 4)], fails=True)
    assert next_week.handed_in() == []


def test_a_late_joiner_is_collected_and_named(office):
    assert "is not on the roster" in office.collect(["newsam_4900_1_hw.ipynb"], roster=CLASS)
    assert office.handed_in() == ["newsam"]


def test_plain_files_with_a_roster(office):
    typed = office.solved().add('NAME = "lind, ada"').encode()
    names = ["all/Quill, Mara - final (1).ipynb", "all/ps_EVANTOR.ipynb", "all/Jo Okafor/x.ipynb", "all/who.ipynb"]
    names.append("all/mquill_and_jokafor.ipynb")
    said = office.collect({name: office.work(name) for name in names} | {"all/hw (3).ipynb": typed}, roster=CLASS)
    assert office.handed_in() == ["alind", "evantor", "jokafor", "mquill"]
    assert "who.ipynb does not name one student" in said and "mquill_and_jokafor.ipynb does not" in said
    assert "Quill, Mara" in office.text("mquill")


@pytest.mark.parametrize(
    ("names", "students"),
    [
        (["hw_ann.ipynb", "Copy of hw - Bo Li.ipynb", "cy.ipynb.txt"], ["ann", "bo-li", "cy"]),
        (["ann/hw.ipynb", "ann/data.csv"], ["ann"]),
        (["s/ann/ps/hw.ipynb", "s/ann/ps2/hw.ipynb", "s/bo/ps/hw.ipynb", "s/cy/ps2/hw.ipynb"], ["ann", "bo"]),
        (["s/ann/ps/hw.ipynb"], ["ann"]),
        (["ann_20310303_2105_a.ipynb", "bo_20310303_2106_a.ipynb"], ["ann_20310303_2105_a", "bo_20310303_2106_a"]),
        (["hw_2031_12_ann.ipynb", "hw_2031_12_bo.ipynb"], ["2031_12_ann", "2031_12_bo"]),
        (["=cmd|x.ipynb", "CON.ipynb", "__MACOSX/._CON.ipynb"], ["cmd-x", "s-CON"]),
    ],
)
def test_plain_files_with_no_roster(office, names, students):
    for _ in range(2):
        office.collect(names)
        assert office.handed_in() == students


def test_a_folder_and_a_single_notebook(office):
    office.save("inbox/ann.ipynb", office.work())
    office.run("collect", "ps", office.root.parent / "inbox")
    office.run("collect", "ps", office.save("Bo Li.ipynb", office.work()))
    assert office.handed_in() == ["ann", "bo-li"]


def test_the_notebook_is_found_in_a_students_zip_and_cannot_date_itself(office):
    files = {"mine.ipynb": office.work("mine"), "hw.ipynb": office.blank().encode(), "Timestamp.txt": "2001-01-01"}
    inner = office.zipped({f"project/{name}": content for name, content in files.items()})
    office.collect({"ann_4101_9_work.zip": inner, "ann_4101_10_.receipt.json": '{"late": false}'})
    assert "mine" in office.text("ann")
    names = sorted(path.name for path in (office.root / "submitted/ann/ps").iterdir())
    assert names == [".receipt.json", "hw.ipynb", "unused-hw.ipynb"]


def test_resubmissions_and_old_downloads(office):
    first, second = ["ann_4101_100_hw.ipynb"], ["ann_LATE_4101_200_hw-1.ipynb"]
    office.collect(first)
    office.hand_in("ann", office.work("mended"))
    assert "1 unchanged" in office.collect(first) and "mended" in office.text("ann")
    assert "1 resubmitted" in office.collect(second)
    assert "later work is collected already" in office.collect(first) and "200" in office.text("ann")
    kept = [attempt.work().files["hw.ipynb"] for attempt in attempts.kept(office.course, "ps", "ann")]
    assert sorted(kept) == sorted(map(office.work, [*first, *second, "mended"]))


def test_attempts_sent_at_once_are_all_kept(office):
    course = office.course
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: attempts.keep(course, "ps", "ann", {"hw.ipynb": bytes([n])}), range(24)))
    assert len({attempt.work().files["hw.ipynb"] for attempt in attempts.kept(course, "ps", "ann")}) == 24


@pytest.mark.parametrize("name", ["oak_4101_9_hw.ipynb", "Oak_37_assignsubmission_file/hw.ipynb", "oak.ipynb"])
def test_work_under_a_teams_name_marks_its_members(office, name):
    office.collect([name], roster=CLASS)
    assert office.handed_in() == ["evantor", "mquill"]


def test_a_members_own_work_is_the_teams_only_on_request(office):
    assert "--teams" in office.collect(["mquill.ipynb"], roster=CLASS)
    assert office.handed_in() == ["mquill"]
    office.collect(["mquill.ipynb"], "--teams")
    assert office.handed_in() == ["evantor", "mquill"]


def test_moodle_groups_need_only_the_worksheet_at_export(office):
    office.collect(["Oak_37_assignsubmission_file/hw.ipynb"])
    office.mark()
    sheet = "Identifier,Full name,Group,Grade,Maximum Grade\nParticipant 1,Mara Quill,Oak,{0},6.00\n"
    sheet += "Participant 2,Elio Vantor,Oak,{0},6.00\nParticipant 37,Jo Okafor,Elm,,6.00\n"
    assert office.export(sheet.format(""))[0] == sheet.format(6)


def test_escapes_and_links_are_refused_and_the_rest_collected(office):
    link = zipfile.ZipInfo("bo_4102_2_hw.ipynb")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    escaping = office.zipped({"../../escaped.ipynb": office.work()})
    entries = {"../escaped.ipynb": "", "/escaped.ipynb": "", "..\\escaped.ipynb": "", link: "../source/ps/hw.ipynb"}
    said = office.collect(entries | {"ann_4101_1_hw.ipynb": office.work(), "cy_4103_3_a.zip": escaping})
    assert said.count("leads out of the folder") == 4 and "is a link" in said
    assert office.handed_in() == ["ann", "cy"] and not list(office.root.parent.rglob("escaped*"))


def test_work_past_the_limit_is_held_until_it_fits(office):
    office.configure("c.Sandbox.disk_mb = 1")
    big = {"bo_4102_2_hw.ipynb": office.work() + b" " * 2**21}
    assert "more than 1 MB" in office.collect(big, fails=True)
    said = office.collect(big | {"cy_4103_3_a.zip": office.zipped(big), "ann_4101_1_hw.ipynb": office.work()})
    assert "bo: it unpacks to more than 1 MB" in said and "a.zip was not opened" in said
    assert {student: result.status for student, result in office.grade().items()} == {
        "ann": "needs_review",
        "bo": "held",
        "cy": "held",
    }
    office.configure("")
    office.collect(big)
    assert "It adds" in office.text("bo")


def test_collecting_nothing_is_an_error(office):
    assert "Nothing was collected" in office.collect({}, fails=True)
    assert "Nothing was collected" in office.collect({"notes.pdf": b"%PDF"}, fails=True)
    assert "cannot be read as a zip" in office.run("collect", "ps", office.save("a.zip", b"PK"), fails=True)
    assert "no exchange" in office.run("collect", "ps", fails=True)
    other = Notebook(notebook([cell("print(1)")])).encode()
    assert "do not look like ps" in office.collect({"ann_4101_1_hw.ipynb": other}, fails=True)
    assert not Roster.load(office.course).people


def test_names_that_students_choose_cannot_carry_html_into_formgrader(office):
    office.configure(f"c.Exchange.root = {str(office.root.parent)!r}\nc.CourseDirectory.course_id = 'c'")
    for student in ("ann", "<img src=x>"):
        office.save(f"c/inbound/{student}+ps+2031-03-03 10:00:00 UTC+abc/hw.ipynb", office.work("x"))
    assert "is not a submission" in office.run("collect", "ps")
    roster = Roster.load(office.course)
    roster.add(person("Bo <script>"))
    roster.save(office.course)
    assert [(each.student, each.full_name) for each in office.results().values()] == [
        ("ann", ""),
        ("bo-script", "Bo ‹script›"),
    ]


def test_the_exchange(office):
    exchange, user = office.root.parent / "exchange", getpass.getuser()
    office.configure(f"c.Exchange.root = {str(exchange)!r}\nc.CourseDirectory.course_id = 'c'")
    (exchange / "c/inbound").mkdir(parents=True)
    assert "no work for ps" in office.run("collect", "ps", fails=True)
    for day in (4, 3):
        folder = f"exchange/c/inbound/{user}+ps+2031-03-0{day} 10:00:00.5 UTC+abc"
        office.save(f"{folder}/submission_secret.txt", f"secret {day}")
        sent = office.save(f"{folder}/hw.ipynb", office.work(f"day {day}"))
        sent.with_name("link.ipynb").symlink_to(office.root / "source/ps/hw.ipynb")
    assert "1 new" in office.run("collect", "ps") and "1 unchanged" in office.run("collect", "ps")
    assert "day 4" in office.text(user) and office.text(user, "submission_secret.txt") == "secret 4"
    assert office.text(user, "timestamp.txt") == "2031-03-04 10:00:00.5 UTC"
    assert len(attempts.kept(office.course, "ps", user)) == 2 and not list(office.root.rglob("link.ipynb"))
    attempts.install(office.course, attempts.kept(office.course, "ps", user)[0], preferred=True)  # As `live` does.
    assert "1 unchanged" in office.run("collect", "ps") and "day 3" in office.text(user)


@pytest.mark.parametrize("kind", ["pdf", "blank", "named"])
def test_a_later_attempt_with_no_answers_displaces_nothing(office, kind):
    office.collect(["ann_4101_100_hw.ipynb"])
    office.mark()
    blank = office.blank().add('NAME = "Ann"') if kind == "named" else office.blank()
    later = {"ann_4101_200_scan.pdf": b"%PDF"} if kind == "pdf" else {"ann_4101_200_hw.ipynb": blank.encode()}
    for _ in range(2):
        said = office.collect(later)
        assert ("no notebook, only scan.pdf" if kind == "pdf" else "no answers in its notebook") in said
        assert office.scores() == {"ann": "6"}
    assert len(attempts.kept(office.course, "ps", "ann")) == 2
    assert "1 resubmitted" in office.collect(["ann_4101_300_hw.ipynb"])


def test_work_that_is_no_notebook_is_described(office):
    said = office.collect({"ann_4101_1_hw.pdf": b"%PDF", "ann_4101_2_hw.py": b"", "bo_4102_3_hw.ipynb": office.work()})
    assert "ann: the work has no notebook, only hw.pdf, hw.py." in said and "bo:" not in said


@pytest.mark.parametrize("roster", [None, CLASS])
@pytest.mark.parametrize(
    "names",
    [
        ["mquill.ipynb", "Copy of mquill.ipynb"],
        ["mquill_final.ipynb", "mquill_draft.ipynb"],
        ["mquill_v2.ipynb", "mquill (1).ipynb"],
        ["mquill/hw.ipynb", "mquill/Copy of hw.ipynb"],
    ],
)
def test_loose_files_of_one_student_are_one_attempt(office, names, roster):
    typed = 'NAME = "Mara Quill"'
    blank, solved = office.blank().add(typed).encode(), office.solved().add(typed).encode()
    office.collect(dict(zip(names, [blank, solved], strict=True)), roster=roster)
    [attempt] = attempts.kept(office.course, "ps", "mquill")
    assert office.handed_in() == ["mquill"] and set(attempt.work().files.values()) == {blank, solved}
    assert "2 * x" in office.text("mquill")


@pytest.mark.parametrize("other", ["hw.ipynb", "mine.ipynb", "hw_draft.ipynb"])
def test_collecting_keeps_what_tells_a_final_version_from_a_draft(office, other):
    office.collect({f"ann_4101_1_{other}": office.work("early"), "ann_4101_2_hw_final.ipynb": office.work("last")})
    files = read_work(office.course, "ps", "ann").files
    name, _ = choose(office.assignment.masters.values(), files, 50)["hw"]
    assert len(files) == 2 and files[name] == office.work("last")


def test_a_classs_folder_may_bear_a_students_name(office):
    typed = enumerate(["Ada Lind", "Mara Quill"])
    entries = {f"Jo Okafor/hw ({n}).ipynb": office.solved().add(f'NAME = "{name}"').encode() for n, name in typed}
    office.collect(entries, roster=CLASS)
    assert office.handed_in() == ["alind", "mquill"]


def test_what_was_handed_out_may_be_handed_back(office):
    office.configure("c.Sandbox.files = 5")
    given = {f"data/{number}.csv": b"1" for number in range(9)}
    for name, content in given.items():
        office.save(f"my course/release/ps/{name}", content)
    inner = office.zipped(given | {"hw.ipynb": office.work()})
    assert "not opened" not in office.collect({"ann_4101_1_all.zip": inner})
    office.collect({f"bo/{name}": content for name, content in (given | {"hw.ipynb": office.work()}).items()})
    assert office.text("ann", "data/8.csv") == office.text("bo", "data/8.csv") == "1"


@pytest.mark.parametrize("with_teams", [False, True])
def test_a_canvas_group_that_is_graded_individually(office, with_teams):
    roster = "name,canvas user id,username,team\nMara Quill,4101,mq,{0}\nElio Vantór,4102,ev,{0}\n"
    entries = {f"oak_LATE_{user}_880021_hw.ipynb": office.work() for user in (4101, 4102)}
    said = office.collect(entries, roster=roster.format("Oak" if with_teams else ""))
    assert "from Canvas" in said and "marks these late, with no time: mq, ev" in said and "team" not in said
    assert [list(attempts.kept(office.course, "ps", who)[0].work().files) for who in ("mq", "ev")] == [["hw.ipynb"]] * 2


@pytest.mark.parametrize(
    ("name", "spelt", "is_own"),
    [
        ("Elio Vantór", "vantrelio", True),
        ("Elio Vantór", "vantorelio", True),
        ("Søren Weiß", "weisssoren", True),
        ("Ming 李", "ming", True),
        ("Elio Vantór", "teamoak", False),
    ],
)
def test_canvas_may_drop_accents(office, name, spelt, is_own):
    said = office.collect([f"{spelt}_4102_880021_hw.ipynb"], roster=f"name,canvas user id\n{name},4102\n")
    assert ("If it is a team's" not in said) == is_own


def test_the_instructor_may_name_the_lms(office):
    entries = {"ann_LATE_4101_1_hw.ipynb": office.work()} | {f"notes{number}.txt": "" for number in range(5)}
    assert "from Canvas" in office.collect(entries, "--lms", "Canvas")
    office.collect(["bo_2031_12_a.ipynb"], "--lms", "none")
    assert office.handed_in() == ["ann", "bo_2031_12_a"]
