import contextlib
import io
import tomllib

import pytest
from support import REPOSITORY, Classroom, answer, check, locked, nbgrader_command

from treegrade.grading.course import term
from treegrade.grading.course.assignment import read_notebook
from treegrade.judge.library import read_folder


def options_of(room, name):
    cells = {cell.id: cell.source for cell in read_notebook(room.root / "release/exit_ticket/exit_ticket.ipynb").cells}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(cells["setup"], variables := {"NAME": name, "NBGRADER_EXECUTION": "autograde"})
    return variables["purposes"]


def test_each_new_course_has_its_own_data_and_nbgrader_releases_the_same(tmp_path):
    Classroom(tmp_path).run("new", "course")
    room, names = Classroom(tmp_path / "course"), [f"Student {number}" for number in range(9)]
    [key] = {term.find(path.read_text()) for path in room.root.glob("release/*/*.ipynb")} - {None}
    assert len(key) == 8 and term.of(Classroom(REPOSITORY).course) == ""
    assert [options_of(room, name) for name in names] != [options_of(Classroom(REPOSITORY), name) for name in names]
    assert "up to date" in room.run("upgrade")
    ours = read_folder(room.root / "release/exit_ticket")
    nbgrader_command(room.root, "generate_assignment", "exit_ticket", "--force")
    assert read_folder(room.root / "release/exit_ticket") == ours


@pytest.fixture
def taught(tmp_path):
    cells = [locked("setup", 'TERM = "old"'), answer("x", "x = 1"), check("x_test", 3, "assert x == 1")]
    (tmp_path / "exchange").mkdir()
    room = Classroom(tmp_path / "spring").create(
        cells, config=f"c.Exchange.root = {str(tmp_path / 'exchange')!r}\nc.CourseDirectory.course_id = 'c'"
    )
    (room.root / "deadlines.toml").write_text(
        'timezone = "UTC"\npercent_per_day = 5\n[ps]\ndue = "2020-01-01 10:00"\n[ps.extensions]\nann = 2'
    )
    (room.root / "grades.csv").write_text("ann")
    room.hand_in("ann", room.blank().set("x", "x = 1"))
    room.grade()
    return room


def test_next_term_has_the_edits_and_a_new_key_but_no_students(taught, tmp_path):
    before = read_folder(tmp_path)
    assert "new course_id" in taught.run("new", "../autumn", "--from", ".")
    autumn = Classroom(tmp_path / "autumn")
    assert autumn.assignment.points == 3 and not autumn.results()
    assert term.of(autumn.course) not in ("old", "") and autumn.assignment.secret != taught.assignment.secret
    assert tomllib.loads((autumn.root / "deadlines.toml").read_text()) == {"timezone": "UTC", "percent_per_day": 5}
    assert not (autumn.root / "grades.csv").exists()
    assert {path: content for path, content in read_folder(tmp_path).items() if not path.startswith("autumn")} == before


def test_next_term_never_shares_last_terms_gradebook(taught, tmp_path):
    taught.configure(f"c.CourseDirectory.db_url = 'sqlite:///{taught.root / 'gradebook.db'}'")
    assert "both terms would share" in taught.run("new", "../autumn", "--from", ".", fails=True)
    assert not read_folder(tmp_path / "autumn")
