"""From each LMS's download back to its gradebook."""

import csv
import re
import zipfile

import pytest

from treegrade.grading.gradebook.adjustments import Ruling, store_ruling
from treegrade.lms import attempts
from treegrade.lms.handout import write_handout

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Essay (7300),PS (7301),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,10.00,6.00,(read only)
"Quill, Mara",4101,S1,mquill,Lab A,9.50,,87.50
"Vantór, Elio",4102,S2,evantor,Lab A,8.00,2.00,80
"Okafor, Jo",4103,S3,jokafor,Lab A,7.00,4.00,70
"Lind, Ada",4104,S4,alind,Lab A,7.00,,70
"Student, Test",4199,,0a1b2c,Lab A,,,
"""
MOODLE = """\
\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum Grade","Grade can be changed",\
"Last modified (submission)","Last modified (grade)","Feedback comments"
"Participant 5501","Mara Quill",mq@example.edu,Submitted,,12.00,Yes,"Monday, March 3, 2031, 9:05 PM",-,
"Participant 5502","Elio Vantór",ev@example.edu,Submitted,,12.00,Yes,"Tuesday, March 4, 2031, 1:20 AM",-,
"Participant 5503","Jo Okafor",jo@example.edu,"No submission",3.00,12.00,Yes,-,-,Fine
"""
PORTUGUESE = """\
\ufeffIdentificador;Nome completo;Número de identificação;Endereço de email;Estado;Nota;Nota máxima;\
A nota pode ser alterada;Última alteração (submissão);Última alteração (nota);Comentários
Participante5501;Mara Quill;1001;mq@example.edu;Submetido;;6,00;Sim;segunda-feira, 3 de março de 2031 às 21:05;-;
Participante5502;Elio Vantór;1002;ev@example.edu;Submetido;;6,00;Sim;terça-feira, 4 de março de 2031 às 01:20;-;
"""
POLICY = 'timezone = "America/New_York"\npercent_per_day = 10\n[ps]\ndue = "2031-03-03 23:59"\n'


def test_canvas_with_real_grading(office):
    right, blank = office.solved().set("why", "").encode(), office.blank().encode()
    office.collect(
        {
            "quillmara_4101_880021_my answers (2).ipynb": right,
            "vantórelio_LATE_4102_880377_hw-1.ipynb": blank,
            "okaforjo_4103_880400_hw.ipynb": right[:200],
            "lindada_4104_880500_hw.ipynb": office.work(),
        }
    )
    assert "Canvas marks these late, with no time" in office.run("grade")
    filled, said = office.export(CANVAS)
    assert filled == (
        "Student,ID,SIS User ID,SIS Login ID,Section,PS (7301)\n,,,,,Manual Posting\n    Points Possible,,,,,6.00\n"
        '"Quill, Mara",4101,S1,mquill,Lab A,5\n"Vantór, Elio",4102,S2,evantor,Lab A,0\n'
    )
    assert "held: Jo Okafor" in said and "not yet reviewed: Ada Lind" in said and "Elio Vantór: 2.00 -> 0" in said
    assert "Test" not in said


def test_canvas_keeps_separator_decimal_mark_and_encoding(office):
    office.collect(["vantórelio_4102_880377_hw.ipynb", "lindada_4104_880378_hw.ipynb"])
    office.mark(vantórelio=4.5)
    sheet = "LastName;FirstName;ID;Section;ps (1)\r\n    Points Possible;;;;20,00\r\nVantór;Elio;4102;A;\r\n"
    filled, said = office.export(sheet + "Lind;Ada;4104;A;EX\r\n", encoding="cp1252")
    assert filled == sheet[:-2] + "15\r\n"
    assert "scaled from 6 points to 20" in said and "excused: Ada Lind" in said
    assert office.export(sheet.replace("20,00", "6,00"))[0].endswith(";4,5\r\n")


def test_moodle_takes_its_times_from_the_worksheet(office):
    office.deadlines(POLICY)
    office.collect(["Mara Quill_5501_assignsubmission_file/hw.ipynb", "Elio Vantór_5502_assignsubmission_file_a.ipynb"])
    office.mark()
    filled, said = office.export(MOODLE)
    assert [line.split(",")[4] for line in filled.splitlines()] == ["Grade", "12", "10.8", "3.00"]
    assert filled.startswith("\ufeffIdentifier,") and filled.endswith("-,-,Fine\n")
    assert "nothing handed in: Jo Okafor" in said and "Late: elio-vantór (1 day)" in said


def test_moodle_in_portuguese(office):
    office.deadlines(POLICY)
    names = ["Mara Quill_5501_assignsubmission_file_/hw.ipynb", "Elio Vantór_5502_assignsubmission_file_/hw.ipynb"]
    office.collect(names, roster=PORTUGUESE)
    assert office.text("ev", "timestamp.txt") == "2031-03-04 06:20:00.000000 UTC"
    office.mark()
    filled = office.export(PORTUGUESE)[0]
    assert re.sub("<p>.*</p>", "", filled) == PORTUGUESE.replace(";;6", ";6;6", 1).replace(";;6", ";5,4;6")
    assert "-;<p>Score for ps: 5.4 of 6. That is after a late penalty of 0.6." in filled


def test_moodle_dates_that_cannot_be_read_cost_no_marks(office):
    office.deadlines(POLICY)
    office.collect(["Elio Vantór_5502_assignsubmission_file/hw.ipynb"])
    office.mark()
    filled, said = office.export(PORTUGUESE.replace("março", "มีนาคม"))
    assert "ev@example.edu;Submetido;6;6,00" in filled and "No hand-in time" in said


def test_moodle_refuses_another_assignments_worksheet(office):
    office.collect(["Mara Quill_9901_assignsubmission_file/hw.ipynb"])
    office.mark()
    assert "another assignment's" in office.run("export", "ps", "--into", office.save("w.csv", MOODLE), fails=True)


def test_moodle_work_handed_in_again_is_not_given_the_old_mark(office):
    office.collect(
        ["Mara Quill_5501_assignsubmission_file/hw.ipynb", "Elio Vantór_5502_assignsubmission_file/hw.ipynb"]
    )
    office.mark()
    receipt = office.root / "submitted/mara-quill/ps/.receipt.json"
    receipt.write_text(receipt.read_text().replace('"collected": "2', '"collected": "1'))
    assert "handed in again since you collected: Mara Quill" in office.export(MOODLE.replace("3, 2031", "3, 2020"))[1]


def test_anonymous_moodle(office):
    office.collect([f"Participant_{number}_assignsubmission_file/hw.ipynb" for number in (7, 8)])
    office.mark(moodle_8=5)
    sheet = "Identifier,Status,Grade,Maximum Grade\nParticipant 8,Submitted,{},6.00\nParticipant 7,Submitted,{},6.00\n"
    assert office.export(sheet.format("", ""))[0] == sheet.format(5, 6)


def test_blackboard(office):
    office.deadlines(POLICY)
    receipt = (
        "Naam: Mara Quill (m_quill)\nBestanden:\n\tOorspronkelijke naam: bäume.ipynb\n\tBestandsnaam: x9f3.ipynb\n"
    )
    office.collect(
        {
            "Set_1_m_quill_attempt_2031-03-05-21-05-44.txt": receipt,
            "x9f3.ipynb": office.work("second"),
            "Set_1_m_quill_attempt_2031-03-03-21-05-44_hw.ipynb": office.work("first"),
            "Set_1_m_vantor_attempt_2031-03-01-10-00-00_hw.ipynb": office.work(),
        }
    )
    assert office.handed_in() == ["m_quill", "m_vantor"] and "second" in office.text("m_quill")
    assert len(attempts.kept(office.course, "ps", "m_quill")) == 2
    office.mark()
    head = '\ufeff"Last Name"\t"First Name"\t"Username"\t{}"PS [Total Pts: 6 Score] |9301"\r\n'
    rows = '"Quill"\t"Mara"\t"m_quill"\t"7"\t"Needs Grading"\r\n"Okafor"\t"Jo"\t"jokafor"\t"8"\t"3"\r\n'
    filled, _ = office.export(head.format('"Essay [Total Pts: 9] |9300"\t') + rows, encoding="utf-16-le")
    assert filled == head.format("") + '"Quill"\t"Mara"\t"m_quill"\t"4.8"\r\n'


def test_brightspace(office):
    office.deadlines(POLICY)
    said = office.collect(
        {
            "61001-7302 - Mara Quill - Mar 4, 2031 120 AM - hw.ipynb": office.work("second"),
            "61001-7302 - Mara Quill - Mar 4, 2031 1205 AM - hw.ipynb": office.work("first"),
            "61002-7302 - Elio Vantór - Mar 3, 2031 905 PM/a - b.ipynb": office.work(),
            "61002-7302 - Elio Vantór - Mar 4, 2031 905 PM/notes.pdf": b"%PDF",
            "index.html": b"<html>",
        }
    )
    assert "second" in office.text("mara-quill") and "Not collected" not in said
    assert "elio-vantór: the last attempt has no notebook" in said
    office.mark()
    title = "PS Points Grade <Numeric MaxPoints:6 Weight:10>"
    filled, _ = office.export(
        f"OrgDefinedId,Username,Last Name,First Name,Email,Essay Points Grade,{title},End-of-Line Indicator\n"
        "#S1,#mquill,Quill,Mara,mq@example.edu,9,,#\n#S2,#evantor,Vantor,Elio,ev@example.edu,8,,#\n"
    )
    assert filled == f"OrgDefinedId,Username,{title},End-of-Line Indicator\n#S1,#mquill,5.4,#\n#S2,#evantor,6,#\n"


def test_a_plain_list_gains_a_column(office):
    office.collect(["mquill.ipynb"])
    office.mark()
    filled, _ = office.export("name,username,essay\nMara Quill,mquill,9\n=Jo,jo,8\n")
    assert filled == "name,username,essay,ps\nMara Quill,mquill,9,6\n'=Jo,jo,8\n"


def test_another_assignments_grades_are_never_overwritten(office):
    office.collect(["quillmara_4101_880021_hw.ipynb"])
    office.mark()
    sheet = 'Student,ID,Section,Trees (7)\n"Quill, Mara",4101,A,{}\n'
    path = office.save("canvas.csv", sheet.format(3))
    assert '--column from: "Trees (7)"' in office.run("export", "ps", "--into", path, fails=True)
    assert "stays as it is" in office.run("export", "ps", "--into", path, "-o", path, fails=True)
    assert office.export(sheet.format(3), "--column", "trees")[0] == sheet.format(6)
    assert office.export(sheet.format(4))[0] == sheet.format(6)  # The choice is remembered.


@pytest.mark.parametrize("student", ["=1+1", "@sum", "-x"])
def test_plain_export(office, student):
    for name in (student, "waiting", "changed"):
        office.hand_in(name, office.solved())
    office.run("collect", "ps", "--roster", office.save("class.csv", "id\nabsent\n"))
    office.mark(waiting=None)
    office.hand_in("changed", office.blank())
    office.run("export", "ps")
    assert (office.root / "upload/ps.csv").read_text().splitlines() == [
        "student,status,score,max_score,double_test,total_test,why",
        f"'{student},graded,6,6,3,2,1",
        "absent,missing,,6,,,",
        "changed,held,,6,,,",
        "waiting,needs_review,5,6,3,2,",
    ]


def test_handout_is_a_zip_only_when_it_must_be(office):
    with zipfile.ZipFile(write_handout(office.course, "ps")) as archive:
        assert archive.namelist() == ["ps/hw.ipynb", "ps/numbers.txt"]
    (office.root / "release/ps/numbers.txt").unlink()
    assert write_handout(office.course, "ps").read_bytes() == (office.root / "release/ps/hw.ipynb").read_bytes()
    assert [path.name for path in (office.root / "upload").iterdir()] == ["ps.ipynb"]


CANVAS_ROW = 'Student,ID,Section,PS (7)\n    Points Possible,,,"{}"\n"Quill, Mara",4101,A,\n'
BLACKBOARD_ROW = 'Last Name,First Name,Username,"PS [Total Pts: {}] |93"\nQuill,Mara,mquill,\n'


@pytest.mark.parametrize(
    ("sheet", "grade"),
    [
        (CANVAS_ROW.format("1,000.00"), "750"),
        (CANVAS_ROW.format("1,000"), "750"),
        (CANVAS_ROW.format("0.00"), "4.5"),
        (BLACKBOARD_ROW.format("1,000 Score"), "750"),
        (BLACKBOARD_ROW.format("20 Percentage"), "75"),
    ],
)
def test_scores_are_on_the_columns_scale(office, sheet, grade):
    office.collect(["mquill.ipynb"], roster="name,username\nMara Quill,mquill\n")
    office.mark(mquill=4.5)
    assert office.export(sheet)[0].endswith(f",{grade}\n")


@pytest.mark.parametrize("maximum", ["twenty", "", "1.000", "####"])
def test_a_maximum_that_cannot_be_read_stops_the_export(office, maximum):
    office.collect(["quillmara_4101_880021_hw.ipynb"])
    office.mark()
    assert "--out-of" in office.run(
        "export", "ps", "--into", office.save("c.csv", CANVAS_ROW.format(maximum)), fails=True
    )
    assert office.export(CANVAS_ROW.format(maximum), "--out-of", "20")[0].endswith(",20\n")


def test_what_cannot_be_scaled_is_not_exported(office):
    office.collect(["quillmara_4101_880021_hw.ipynb"])
    letters = office.save("b.csv", BLACKBOARD_ROW.format("20 Letter"))
    assert "shown as Letter" in office.run("export", "ps", "--into", letters, fails=True)
    for question in office.assignment.questions:
        store_ruling(office.course, "ps", question, Ruling("drop"))
    assert "worth 0 points" in office.run(
        "export", "ps", "--into", office.save("c.csv", CANVAS_ROW.format(8)), fails=True
    )


def test_comment_columns_get_the_summary(office):
    office.collect(["mquill.ipynb"])
    office.mark(mquill=4.5)
    summary = 'Score for ps: 4.5 of 6. Look again at "Doubling" (1.5 of 3).'
    filled = office.export("username,comments\nmquill,See me.\n")[0]
    assert list(csv.reader(filled.splitlines())) == [
        ["username", "comments", "ps"],
        ["mquill", f"See me. {summary}", "4.5"],
    ]
    head = "Last Name,First Name,Username,PS [Total Pts: 6 Score] |93,Grading Notes,Notes Format,Feedback to Learner,"
    _, row = csv.reader(office.export(f"{head}Feedback Format\nQuill,Mara,mquill,,,,,\n")[0].splitlines())
    assert row == ["Quill", "Mara", "mquill", "4.5", "", "", f"<p>{summary}</p>", "HTML"]
