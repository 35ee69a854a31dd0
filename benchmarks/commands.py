"""Each command's time and peak memory over one week of a simulated class, and `--help` beside nbgrader's."""

import argparse
import statistics
import tempfile
import zipfile
from pathlib import Path

import measure
from lms import FORMATS

from treegrade.grading.authoring.simulate import students


def write_download(root, name, size):
    entry, headings, row = FORMATS["Canvas"]
    released = (root / "release" / name / f"{name}.ipynb").read_bytes()
    with zipfile.ZipFile(root / "work.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for n, student in enumerate(students(size), 1000):
            archive.writestr(entry.format(n=n), student.fill_in(root, name, released))
    rows = (row.format(n=n) for n in range(1000, 1000 + size))
    (root / "grades.csv").write_text("\n".join([headings.format(name=name), *rows]))


def week(scratch, name, size):
    root = Path(scratch, str(size))
    yield "new", measure.run(scratch, "treegrade", "new", root, memory=True)
    write_download(root, name, size)
    for title, arguments in {
        "release": ["release", name],
        "collect": ["collect", name, "work.zip", "--roster", "grades.csv"],
        "grade": ["grade", name],
        "grade, nothing new": ["grade", name],
        "feedback": ["feedback", name],
        "report": ["report", name],
        "export --into": ["export", name, "--into", "grades.csv"],
    }.items():
        yield title, measure.run(root, "treegrade", *arguments, memory=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, nargs="+", default=[30, 2000])
    parser.add_argument("--assignment", default="exit_ticket")
    options = parser.parse_args()
    measure.compile_bytecode()
    with tempfile.TemporaryDirectory() as scratch:
        for program in ("treegrade", "nbgrader"):
            seconds = statistics.median(measure.run(scratch, program, "--help").seconds for _ in range(5))
            print(f"{program} --help: {seconds:.2f} s")
        for size in options.students:
            print(f"\n{options.assignment}, {size:,} simulated students")
            for title, cost in week(scratch, options.assignment, size):
                print(f"{title:20}{cost.seconds:7.1f} s{cost.cpu_seconds:7.1f} CPU-s{cost.peak_mb:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
