"""Downloads and worksheets in the form that Moodle 4.5 writes them."""

import csv
import io
import os
import zipfile

import pytest

from treegrade.grading.gradebook.adjustments import Override, store_override
from treegrade.lms.roster import Roster

POLICY = 'timezone = "America/New_York"\npercent_per_day = 10\n[ps]\ndue = "2031-03-03 23:59"\n'
ON_TIME, LATE = "Monday, 3 March 2031, 9:05 PM", "Wednesday, 5 March 2031, 9:30 AM"
SUBMITTED = "Submitted for grading -  - "
EXTENDED = "Submitted for grading - Extension granted until: Thursday, 6 March 2031, 11:59 PM -  - "
STUDENTS = [("Mara Quill", "mq@example.edu"), ("Elio Vantór", "ev@example.edu"), ("Jo Okafor", "jo@example.edu")]


def worksheet(first=501, statuses=(SUBMITTED,) * 3, times=(ON_TIME,) * 3, groups=None, named=True, comment=""):
    rows = []
    for at, (name, email) in enumerate(STUDENTS):
        row = {"Identifier": f"Participant {first + at}"} | (
            {"Full name": name, "Email address": email} if named else {}
        )
        row |= {"Status": statuses[at]} | ({"Group": groups[at]} if groups else {})
        row |= {"Grade": "", "Maximum grade": "6.00", "Grade can be changed": "Yes"}
        row |= {"Last modified (submission)": times[at], "Last modified (grade)": "-", "Feedback comments": comment}
        rows.append(row)
    text = io.StringIO()
    csv.writer(text).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def download(first=501, named=True):
    names = [name if named else "Participant" for name, _ in STUDENTS]
    return [f"{name}_{first + at}_assignsubmission_file/hw.ipynb" for at, name in enumerate(names)]


def column(filled, heading="Grade"):
    return [row[heading] for row in csv.DictReader(io.StringIO(filled))]


def test_an_extension_counts_and_a_draft_waits(office):
    office.deadlines(POLICY)
    sheet = worksheet(statuses=["Draft (not submitted) -  - ", EXTENDED, SUBMITTED], times=[ON_TIME, LATE, LATE])
    assert "Only a draft, never submitted: mq" in office.collect(download(), roster=sheet)
    office.mark()
    filled, said = office.export(sheet)
    assert column(filled) == ["", "6", "4.8"] and "(--drafts includes these): Mara Quill" in said
    assert column(office.export(sheet, "--drafts")[0]) == ["6", "6", "4.8"]
    assert column(office.export(worksheet(times=[ON_TIME, LATE, LATE]))[0]) == ["6", "4.8", "4.8"]


def test_extensions_and_drafts_in_another_language(office):
    office.deadlines(POLICY)
    sheet = (
        "Identificador,Nome completo,Estado,Nota,Nota máxima,Última alteração (submissão),Última alteração (nota)\n"
        "Participante501,Mara Quill,Rascunho (não submetido),,6.00,3 de março de 2031 às 21:05,-\n"
        'Participante502,Elio Vantór,"Submetido - Prolongamento até: quinta-feira, 6 de março de 2031 às 23:59",,6.00,'
        "5 de março de 2031 às 09:30,-\n"
    )
    office.collect(download())
    office.mark()
    assert column(office.export(sheet)[0], "Nota") == ["", "6"]


@pytest.mark.parametrize("name", ["scan.pdf", "hw.ipynb - Colab.pdf", "hw.ipynb.html"])
def test_a_later_printout_neither_displaces_the_notebook_nor_makes_it_late(office, name):
    office.deadlines(POLICY)
    office.collect(download(), roster=worksheet())
    office.mark()
    later = worksheet(times=[LATE, ON_TIME, ON_TIME])
    office.collect({f"Mara Quill_501_assignsubmission_file/{name}": b"%PDF"}, roster=later)
    assert column(office.export(later)[0]) == ["6", "6", "6"]


def test_a_regrade_needs_a_new_worksheet_and_replaces_only_our_comment(office):
    office.collect(download())
    office.mark()
    filled, said = office.export(worksheet())
    assert "before any feedback zip" in said
    os.utime(old := office.save("old.csv", worksheet()), (0, 0))
    assert "older than your last export" in office.run("export", "ps", "--into", old)
    office.mark(mara_quill=5)
    assert "Download the worksheet again" in office.run("export", "ps", "--into", old, fails=True)
    comment = column(filled, "Feedback comments")[0] + "<p>See me.</p>"
    assert column(office.export(worksheet(comment=comment))[0], "Feedback comments")[0] == (
        '<p>See me.</p> <p>Score for ps: 5 of 6. Look again at "Doubling" (2 of 3).</p>'
    )


@pytest.mark.parametrize("has_roster", [True, False])
def test_groups_and_their_page(office, has_roster):
    office.deadlines(POLICY)
    sheet = worksheet(
        statuses=[SUBMITTED, EXTENDED, SUBMITTED],
        times=[LATE, LATE, ON_TIME],
        groups=["Oak_2", "Oak_2", "Default group"],
    )
    names = ["Oak 2_21_assignsubmission_file/hw.ipynb", "Default group_assignsubmission_file/hw.ipynb"]
    office.collect({name: office.solved().set("why", "").encode() for name in names}, roster=has_roster and sheet)
    office.grade()
    assert column(office.export(sheet)[0]) == ["3.8" if has_roster else "5", "5", "5"]
    said = office.run("feedback", "ps")
    assert "worksheet to Moodle first" in said and "send their pages yourself" in said
    with zipfile.ZipFile(office.root / "upload/ps-feedback.zip") as archive:
        [name] = archive.namelist()
        page = archive.read(name).decode().partition("<body")[2]
    assert name == "Oak 2_21_assignsubmission_file_/hw.html"
    assert not any(word in page for word in ("Mara", "Elio", "3.8", "1.2"))


def test_a_file_matched_by_hand_among_moodles(office):
    office.collect([*download()[:2], "by mail.ipynb"], "--match", "mail=jo", roster=worksheet())
    office.mark()
    assert column(office.export(worksheet())[0]) == ["6", "6", "6"]


def test_anonymous_marking_leaves_the_roster_alone(office, next_week):
    next_week.collect(download(401), roster=worksheet(401))
    assert "Nothing from" not in office.collect(download(named=False), roster=worksheet(named=False))
    assert len(Roster.load(office.course).enrolled) == 3 and list(next_week.results()) == ["ev", "jo", "mq"]
    office.mark(moodle_502=5)
    assert list(office.results()) == ["moodle-501", "moodle-502", "moodle-503"]
    store_override(office.course, "ps", "moodle-503", office.assignment.questions[0], Override(1, 3, "Copied.", ""))
    assert column(office.export(worksheet(named=False))[0]) == ["6", "5", "4"]

    filled, said = office.export(worksheet())
    assert column(filled) == ["6", "5", "4"] and "now has its students' names" in said
    assert office.scores() == {"mq": "6", "ev": "5", "jo": "4"}
    assert "3 unchanged" in office.collect(download(named=False))
    assert (
        sorted(Roster.load(office.course).people)
        == sorted(path.name for path in (office.root / "attempts").iterdir())
        == ["ev", "jo", "mq"]
    )
