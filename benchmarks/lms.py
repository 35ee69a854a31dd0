"""Time `collect`, `export` and `send` on a simulated class, for each LMS.

    python benchmarks/lms.py [--students 1000] [--assignment impurity] [--lms "Canvas API"] [--latency 0]

Every notebook is renamed, so that it must be found by its content. Marks are entered without running anything.
By API, the LMS is the tests' stand-in on loopback, which answers after `--latency` seconds and throttles one request in
500. In a terminal, the commands show their progress bars.
"""

import argparse
import itertools
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path

from measure import ENVIRONMENT, run

from treegrade.cli.new import create_course
from treegrade.grading.course.compile import load
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.results import fingerprint
from treegrade.grading.gradebook.writer import Writer
from treegrade.grading.marking.marks import AutoGrade, Record
from treegrade.grading.repair.submitted import read_work

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from stand_in_lms import LATE, TEACHER, Canvas, Learner, Moodle

APIS = {"Canvas API": partial(Canvas, page_size=100), "Moodle API": Moodle}

# The name of a student's file, the grade file's headings, and a student's row in it.
FORMATS = {
    "Canvas": (
        "family{n}given_{n}_9{n}_mine.ipynb",
        "Student,ID,SIS Login ID,Section,{name} (1)",
        '"Family{n}, Given",{n},u{n},A,',
    ),
    "Moodle": (
        "Given Family{n}_{n}_assignsubmission_file/mine.ipynb",
        "Identifier,Full name,Email address,Grade,Maximum grade,Last modified (submission)",
        'Participant {n},Given Family{n},u{n}@example.edu,,20.00,"Tuesday, 4 March 2031, 9:05 PM"',
    ),
    "Blackboard": (
        "Trees_u{n}_attempt_2031-03-04-21-05-44_mine.ipynb",
        "Last Name,First Name,Username,{name} [Total Pts: 20 Score] |1",
        "Family{n},Given,u{n},",
    ),
    "Brightspace": (
        "{n}-7 - Given Family{n} - Mar 4, 2031 905 PM - mine.ipynb",
        "OrgDefinedId,Username,Last Name,First Name,{name} Points Grade,End-of-Line Indicator",
        "#S{n},#u{n},Family{n},Given,,#",
    ),
    "Plain zip": ("{name} - Given Family{n}.ipynb", "name,username", "Given Family{n},u{n}"),
}


def answered(blank: bytes, student: int) -> str:
    """With answers of the student's own, and a plot's worth of output."""
    notebook = json.loads(blank)
    for cell in notebook["cells"]:
        if cell["metadata"].get("nbgrader", {}).get("solution"):
            cell["source"] = f"answer = {student}"
    plot = {"image/png": random.Random(student).randbytes(20_000).hex()}
    code = next(cell for cell in notebook["cells"] if cell["cell_type"] == "code")
    code["outputs"] = [{"output_type": "display_data", "data": plot, "metadata": {}}]
    return json.dumps(notebook)


def mark(course: Course, name: str) -> None:
    assignment = load(course, name)
    writer = Writer(course, assignment)
    for student in course.handed_in(name):
        records = {
            title: Record({question.id: AutoGrade(question.points) for question in master.questions})
            for title, master in assignment.masters.items()
        }
        writer.save(student, records, fingerprint(assignment, read_work(course, name, student)), {})


def timed(root: Path, *arguments: str) -> str:
    return f"{run(root, 'treegrade', *arguments).seconds:.1f} s"


def measure(root: Path, lms: str, name: str, students: int) -> None:
    course, (entry, headings, row) = Course.open(root), FORMATS[lms]
    numbers, blank = range(1000, 1000 + students), next(course.release(name).glob("*.ipynb")).read_bytes()
    with zipfile.ZipFile(root / "work.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for n in numbers:
            archive.writestr(entry.format(n=n, name=name), answered(blank, n))
    (root / "grades.csv").write_text("\n".join([headings.format(name=name), *(row.format(n=n) for n in numbers)]))
    (root / "deadlines.toml").write_text(f'timezone = "UTC"\npercent_per_day = 10\n[{name}]\ndue = 2031-03-03')
    collect = timed(root, "collect", name, "work.zip", "--roster", "grades.csv")
    assert len(course.handed_in(name)) == students
    mark(course, name)
    into, plain = timed(root, "export", name, "--into", "grades.csv"), timed(root, "export", name)
    print(f"| {lms} | {collect} | {into} | {plain} |", flush=True)


def timed_with_bar(root: Path, *arguments: str) -> str:
    start, environment = time.perf_counter(), ENVIRONMENT | {"TREEGRADE_LMS_TOKEN": TEACHER}
    subprocess.run(["treegrade", *arguments], cwd=root, env=environment, stdout=subprocess.DEVNULL, check=True)
    return f"{time.perf_counter() - start:.1f} s"


def measure_api(root: Path, title: str, name: str, students: int, latency: float) -> None:
    course, turns = Course.open(root), itertools.count(1)
    blank = next(course.release(name).glob("*.ipynb")).read_bytes()
    learners = [
        Learner(n, f"Given Family{n}", f"u{n}", attempts=[(LATE, {"mine.ipynb": answered(blank, n).encode()})])
        for n in range(10_000, 10_000 + students)
    ]
    with APIS[title](learners) as lms:
        lms.interfere = lambda request: time.sleep(latency) if next(turns) % 500 else ("", 429)
        times = [timed_with_bar(root, "collect", name, lms.url), timed_with_bar(root, "collect", name)]
        mark(course, name)
        times += [timed_with_bar(root, "send", name, "--yes") for _ in range(2)]
    assert lms.writes == students and all(each.grade == lms.points and len(each.comments) == 1 for each in learners)
    print(f"| {title} | {' | '.join(times)} | {len(lms.seen):,} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=1000)
    parser.add_argument("--assignment", default="impurity")
    parser.add_argument("--lms", choices=[*FORMATS, *APIS], action="append")
    parser.add_argument("--latency", type=float, default=0)
    options = parser.parse_args()
    chosen, name, students = options.lms or [*FORMATS, *APIS], options.assignment, options.students
    with tempfile.TemporaryDirectory() as scratch:
        original = create_course(Path(scratch, "course")).root
        if by_file := [lms for lms in chosen if lms in FORMATS]:
            print("| Download | collect | export --into | export |\n|---|---|---|---|")
        for lms in by_file:
            measure(shutil.copytree(original, Path(scratch, lms)), lms, name, students)
        if by_api := [lms for lms in chosen if lms in APIS]:
            print("\n| Stand-in | collect | collect again | send | send again | Requests |\n|---|---|---|---|---|---|")
        for lms in by_api:
            measure_api(shutil.copytree(original, Path(scratch, lms)), lms, name, students, options.latency)


if __name__ == "__main__":
    main()
