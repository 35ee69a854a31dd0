import csv
import io
import shutil
import zipfile

import pytest
from support import Classroom

from treegrade.grading.gradebook.results import fingerprint
from treegrade.grading.gradebook.writer import Writer
from treegrade.grading.marking.marks import AutoGrade, Record
from treegrade.grading.repair.submitted import read_work


class Office(Classroom):
    """A classroom with an LMS. `ps` is worth 6 points."""

    def work(self, note=""):
        return self.solved().set("why", f"It adds. {note}").encode()

    @staticmethod
    def zipped(entries):
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in entries.items():
                archive.writestr(name, data)
        return content.getvalue()

    def save(self, name, content, encoding="utf-8"):
        path = self.root.parent / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    def collect(self, entries, *options, roster=None, fails=False):
        """A list of names gets a different solved notebook under each."""
        entries = entries if isinstance(entries, dict) else {name: self.work(name) for name in entries}
        given = ["--roster", self.save("class.csv", roster)] if roster else []
        return self.run(
            "collect", self.name, self.save("work.zip", self.zipped(entries)), *given, *options, fails=fails
        )

    def handed_in(self):
        return self.course.handed_in(self.name)

    def text(self, student, filename="hw.ipynb"):
        return (self.root / "submitted" / student / self.name / filename).read_text(encoding="utf-8")

    def mark(self, **scores):
        """Enter marks as grading would, without running anything. Full marks by default; None waits for review."""
        course, assignment = self.course, self.assignment
        writer = Writer(course, assignment)
        for student in self.handed_in():
            score = scores.get(student.replace("-", "_"), 6)
            marks = {"double_test": 3, "total_test": 2, "why": None if score is None else 1}
            marks["double_test"] -= 6 - (score or 6)
            record = Record({question: AutoGrade(given) for question, given in marks.items()})
            writer.save(student, {"hw": record}, fingerprint(assignment, read_work(course, self.name, student)), {})

    def export(self, content, *options, encoding="utf-8"):
        """The filled copy, and what the command said."""
        out = self.root / "out.csv"
        said = self.run("export", self.name, "--into", self.save("grades.csv", content, encoding), "-o", out, *options)
        return out.read_bytes().decode(encoding), said

    def scores(self):
        self.run("export", self.name)
        with (self.root / "upload" / f"{self.name}.csv").open(encoding="utf-8-sig", newline="") as file:
            return {row["student"]: row["score"] for row in csv.DictReader(file)}

    def deadlines(self, text):
        (self.root / "deadlines.toml").write_text(text, encoding="utf-8")


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("lms") / "course"
    Classroom(root).create()
    Classroom(root, "ps2").create()
    return root


@pytest.fixture
def office(original, tmp_path):
    return Office(shutil.copytree(original, tmp_path / "my course"))


@pytest.fixture
def next_week(office):
    """The same course's second assignment."""
    return Office(office.root, "ps2")
