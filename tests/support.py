"""Small courses and submissions for tests."""

import contextlib
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from treegrade.cli import main
from treegrade.grading.course.compile import load
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.results import results
from treegrade.grading.release import release

REPOSITORY = Path(__file__).parents[1]
DOUBLE = "def double(x):\n    return 2 * x"
TOTAL = "total = sum(int(line) for line in open('numbers.txt'))"
WHY = "Doubling adds a number to itself."
HIDDEN = "HIDDEN_MARKER"


def cell(source, kind="code", id=None):
    made = {"cell_type": kind, "metadata": {}, "source": source, "id": id or f"c{abs(hash(source)) % 10**12}"}
    return made | ({"outputs": [], "execution_count": None} if kind == "code" else {})


def _marked(name, source, kind, points=None, solution=False):
    made = cell(source, kind, name)
    flags = {"grade": points is not None, "solution": solution, "locked": not solution, "task": False}
    made["metadata"]["nbgrader"] = {"grade_id": name, "schema_version": 3, **flags}
    made["metadata"]["nbgrader"].update({} if points is None else {"points": points})
    return made


def locked(name, source):
    return _marked(name, source, "code")


def answer(name, source):
    return _marked(name, source, "code", solution=True)


def written(name, source, points):
    return _marked(name, source, "markdown", points, solution=True)


def check(name, points, visible="", hidden=""):
    region = f"\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS" if hidden else ""
    return _marked(name, visible + region, "code", points)


def notebook(cells):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}


def homework():
    """Ordinary nbgrader tests: 3 points for `double`, 2 for `total`, and 1 for a written answer."""
    return [
        cell("# Sums\nThree short questions.", "markdown", "title"),
        locked("setup", "import math"),
        cell("### Doubling\nWrite `double(x)`.", "markdown", "ask-double"),
        answer("double", "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"),
        check("double_test", 3, "assert double(2) == 4", f"assert math.isclose(double(0.3), 0.6)  # {HIDDEN}"),
        cell("### Adding up\nSet `total` to the sum of numbers.txt.", "markdown", "ask-total"),
        answer("total", TOTAL),
        check("total_test", 2, "assert total == 6"),
        cell("### In words\nWhat does doubling do?", "markdown", "ask-why"),
        written("why", "It adds a number to itself.\n\n**Rubric**\n- 1: says so", 1),
    ]


def nbgrader_command(folder, *arguments, fails=False):
    """Run plain nbgrader as from an activated environment, and return what it printed."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [sys.executable, "-m", "nbgrader", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert bool(done.returncode) == fails, done.stderr
    return done.stdout + done.stderr


class Notebook(dict):
    """A notebook's JSON, with its cells reachable by id."""

    @property
    def cells(self):
        return self["cells"]

    def at(self, name):
        return [each.get("id") for each in self.cells].index(name)

    def set(self, name, source):
        self.cells[self.at(name)]["source"] = source
        return self

    def add(self, source, after="setup", kind="code"):
        self.cells.insert(self.at(after) + 1, cell(source, kind, f"new{len(self.cells)}"))
        return self

    def drop(self, *names):
        self["cells"] = [each for each in self.cells if each.get("id") not in names]
        return self

    def encode(self):
        return json.dumps(self).encode()


@dataclass
class Classroom:
    """A course folder, driven as an instructor would. Its assignment is `ps` unless another is named."""

    root: Path
    name: str = "ps"

    def create(self, cells=None, config="", files=None):
        (self.root / "source" / self.name).mkdir(parents=True)
        self.configure(config)
        for name, text in ({"numbers.txt": "1\n2\n3\n"} if files is None else files).items():
            (self.root / "source" / self.name / name).write_text(text)
        return self.edit(cells or homework())

    def configure(self, text):
        (self.root / "nbgrader_config.py").write_text(f"c = get_config()\n{text}\n")

    def kill_the_worker_of(self, student):
        """For as long as the file `fatal` exists, as a lack of memory would."""
        (fatal := self.root / "fatal").touch()
        self.configure(f"""
import os
def die(nb, resources):
    if resources["nbgrader"]["student"] == {student!r} and os.path.exists({str(fatal)!r}):
        os._exit(1)
    return nb, resources
c.Autograde.sanitize_preprocessors.append(die)""")

    def write_source(self, cells, title="hw"):
        (self.root / "source" / self.name / f"{title}.ipynb").write_text(json.dumps(notebook(cells)))

    def edit(self, cells, title="hw"):
        """Change the source notebook, and release it without running it."""
        self.write_source(cells, title)
        release(self.course, self.name, check=False)
        return self

    @property
    def course(self):
        return Course.open(self.root)

    @property
    def assignment(self):
        return load(self.course, self.name)

    def blank(self, title="*"):
        [path] = (self.root / "release" / self.name).glob(f"{title}.ipynb")
        return Notebook(json.loads(path.read_bytes()))

    def solved(self):
        """The answers to `homework()`."""
        return self.blank("hw").set("double", DOUBLE).set("total", TOTAL).set("why", WHY)

    def hand_in(self, student, work, filename="hw.ipynb"):
        path = self.root / "submitted" / student / self.name / filename
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(work if isinstance(work, bytes) else work.encode())
        return path

    def run(self, *arguments, fails=False):
        """Run a treegrade command in this process, and return what it printed."""
        with contextlib.chdir(self.root):
            done = CliRunner().invoke(main, [str(word) for word in arguments], catch_exceptions=False)
        assert bool(done.exit_code) == fails, done.output
        return done.output

    def results(self):
        return {result.student: result for result in results(self.course, self.assignment)}

    def grade(self):
        self.run("grade", self.name)
        return self.results()
