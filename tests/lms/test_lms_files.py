"""Rosters, names and dates, as people and each LMS write them."""

from datetime import datetime

import openpyxl
import pytest
from babel.dates import format_date, format_time

from treegrade.errors import UserError
from treegrade.lms import formats
from treegrade.lms.dates import LANGUAGES, read_local_time
from treegrade.lms.download import Entry
from treegrade.lms.people import person
from treegrade.lms.roster import Roster
from treegrade.lms.table import Table

CLEAN = "name,id,email\nMara Quill,1001,mq@example.edu\nElio Vantór,1002,ev@example.edu\n"
PEOPLE = [("Mara Quill", "1001", "mq@example.edu"), ("Elio Vantór", "1002", "ev@example.edu")]


def read(path):
    return [(each.name, each.key("id"), each.key("email")) for each in formats.read_sheet(path).people.values()]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", ", ").replace("1001", "1001.0").encode(),
        f"sep=,\nClass list\nName,Trees 101\n\n{CLEAN}\n,,\nTotal,,\n".encode(),
        'ID,Name,Correio\n1001,"Quill, Mara",mq@example.edu\n1002,"Vantór, Elio",ev@example.edu'.encode(),
        "Name;Vorname;ID;E-Mail\nQuill;Mara;1001;mq@example.edu\nVantór;Elio;1002;ev@example.edu".encode(),
    ],
)
def test_a_roster_as_people_save_it(tmp_path, content):
    (tmp_path / "class.csv").write_bytes(content)
    assert read(tmp_path / "class.csv") == PEOPLE


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [("Name", "ID", "Email"), *((name, int(number), email) for name, number, email in PEOPLE)]:
        sheet.append(row)
    book.save(tmp_path / "class.xlsx")
    assert read(tmp_path / "class.xlsx") == PEOPLE


@pytest.mark.parametrize("content", [b"", b"name,id\n", b"a,b\n1,2\n", b"\xd0\xcf\x11\xe0\0\0", b"PK\5\6" + bytes(18)])
def test_what_is_no_roster(tmp_path, content):
    (tmp_path / "class.csv").write_bytes(content)
    with pytest.raises(UserError, match="class.csv"):
        formats.read_sheet(tmp_path / "class.csv")


@pytest.mark.parametrize(
    ("typed", "student"),
    [
        (" MQUILL ", "mquill"),
        ("quill, mara", "mquill"),
        ("mq@example.edu", "mquill"),
        ("sean oneil", "00123"),
        ("123", "00123"),
        ("王 芳", "wf"),
        ("Li Wei", None),
        ("Mara", None),
        ("", None),
    ],
)
def test_a_typed_name_fits_exactly_one_student(typed, student):
    roster = Roster()
    mara, sean = person("Mara Quill", login="mquill", email="mq@example.edu"), person("Seán O'Neil", id="00123")
    roster.enrol([mara, sean, person("王芳", id="wf"), person("Li Wei", id="a"), person("Wei Li", id="b")])
    assert getattr(roster.match(typed), "id", None) == student


@pytest.mark.parametrize(
    ("name", "lms", "who", "filename"),
    [
        ("team_1_4101_880021_hw.ipynb", "Canvas", "team_1 (4101)", "hw.ipynb"),
        ("ann_41_880021_hw.ipynb", "Canvas", "ann (41)", "hw.ipynb"),
        ("ann_late_4101_880021_12345678_2_hw.ipynb", "Canvas", "ann (4101)", "12345678_2_hw.ipynb"),
        ("LATE_anon_x7Kq2_880410_hw.ipynb", "Canvas", "anon-x7Kq2", "hw.ipynb"),
        ("saved/ann_4101_text.html", "Canvas", "ann (4101)", "text.html"),
        ("Ann Lee_alee_55_assignsubmission_file/a/hw.ipynb", "Moodle", "Ann Lee (55)", "a/hw.ipynb"),
        ("Set_1_alee_poging_2031-03-03-21-05-44_a_b.ipynb", "Blackboard", "alee", "a_b.ipynb"),
        ("6-7 - alee Ann Lee - Mar 3, 2031 1035 PM/hw.ipynb", "Brightspace", "Ann Lee (alee)", "hw.ipynb"),
        ("6-7_-_Ann_Lee_-_Mar_3,_2031_2235_-_hw.ipynb", "Brightspace", "Ann Lee (6-7)", "hw.ipynb"),
    ],
)
def test_names_in_downloads(name, lms, who, filename):
    found, [file] = formats.read_download([Entry(name, 0, bytes)])
    assert (found, str(file.who), file.filename) == (lms, who, filename)


@pytest.mark.parametrize(
    "text",
    [
        "Tuesday, 4 November 2031, 9:05 PM",
        "Tue, Nov 4, 2031 9:05 PM",
        "Dienstag, 4. November 2031, 21:05",
        "mardi 4 novembre 2031, 21:05",
        "martes, 4 de noviembre de 2031, 9:05 p. m.",
        "tiistaina 4. marraskuuta 2031, 21.05",
        "вторник, 4 ноября 2031, 21:05",
        "2031年11月4日 星期二 下午9:05",
        "2031-11-04 21:05:00",
        "Salı, 4 Kasım 2031, 9:05 ÖS",
        "4 Kasım 2031, Salı, ÖS 9:05",
        "Τρίτη, 4 Νοεμβρίου 2031, 9:05 μμ",
        "Τρίτη, 4 Νοεμβρίου 2031, 9:05 μ.μ.",
        "الثلاثاء، 4 نوفمبر 2031، 9:05 م",
        "الثلاثاء، ٤ نوفمبر ٢٠٣١، ٩:٠٥ مساءً",
        "2031년 11월 4일 화요일 오후 9:05",
        "2031年11月4日星期二晚上9:05",
        "Thứ Ba, 4 tháng 11 2031, 9:05 CH",
        "मंगलवार, 4 नवंबर 2031, 9:05 अपराह्न",
        "मंगलवार, 4 नवंबर 2031, रात 9:05",
        "Jumanne, 4 Novemba 2031, 9:05 usiku",
        "Jumanne, 4 Novemba 2031, 9:05 alasiri",
        "wtorek, 4 listopada 2031, 21:05",
        "mar, 4 nov 2031, 21:05",
    ],
)
def test_dates_in_many_languages(text):
    assert read_local_time(text) == datetime(2031, 11, 4, 21, 5)


@pytest.mark.parametrize("text", ["-", "3/4/2031 21:05", "4 listopada 2031, 21:05", "31 February 2031, 9:05", "6.00"])
def test_doubtful_dates_are_not_read(text):
    assert read_local_time(text) is None


@pytest.mark.parametrize(
    "content",
    [
        "name,Section\nMara Quill,Lab A\n",
        "First name,Last name,Email address,Groups\nMara,Quill,mq@example.edu,Lab A\n",
        'Student,ID,SIS Login ID,Section,PS (7)\n"Quill, Mara",4101,mquill,Lab A,\n',
        "Last Name,First Name,Username,Child Course ID,PS [Total Pts: 6 Score] |93\nQuill,Mara,mquill,Lab A,\n",
        "OrgDefinedId,Last Name,First Name,Sections,End-of-Line Indicator\n#S1,Quill,Mara,Lab A,#\n",
    ],
)
def test_the_roster_remembers_sections(office, content):
    office.run("collect", "ps", "--roster", office.save("class.csv", content))
    office.run("collect", "ps", "--roster", office.save("names.csv", "name\nMara Quill\n"))
    roster = Roster.load(office.course)
    assert [each.section for each in roster.enrolled] == roster.sections == ["Lab A"]


@pytest.mark.parametrize("language", LANGUAGES.split())
def test_dates_as_each_language_writes_them(language):
    for month, hour in zip(range(1, 13), [0, 9, 12, 21] * 3, strict=True):
        when = datetime(2031, month, 14, hour, 5)
        date = format_date(when, "full", language)
        for pattern in ("h:mm a", "a h:mm", "HH:mm"):
            assert read_local_time(f"{date}, {format_time(when, pattern, locale=language)}") == when


@pytest.mark.parametrize(
    ("cell", "elsewhere", "value"),
    [
        ("1,000", "", 1000),
        ("1,000", "17.50", 1000),
        ("1,000.50", "", 1000.5),
        ("1.000,00", "", 1000),
        ("1 000,00", "", 1000),
        ("1.000", "17,50", 1000),
        ("12,125", "17,50", 12.125),
        ("12.125", "17.50", 12.125),
        ("0.125", "", 0.125),
        ("1.000", "", None),
        ("1,00,0", "", None),
    ],
)
def test_marks_between_thousands(cell, elsewhere, value):
    assert Table([[cell, elsewhere]]).number(cell) == value
