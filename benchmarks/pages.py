"""Time every page of the desk in Chromium, then feedback and the report, on a simulated class.

    python benchmarks/pages.py [--students 2000] [--graded 40] [--course DIR] [--baseline] [ASSIGNMENT...]

Setting up is not timed. It grades `--graded` submissions of each assignment (by default, of all), and files copies of
them for the other students, with written answers that all differ. With --course the class is kept in DIR, and used
again. Each page is opened once, as the first visit since the desk started, and then three more times.
--baseline also times `nbgrader generate_feedback`.
"""

import argparse
import contextlib
import copy
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from measure import ENVIRONMENT, run
from playwright.sync_api import sync_playwright

from treegrade.cli.new import create_course
from treegrade.grading.authoring.simulate import students
from treegrade.grading.course.compile import load
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import text_digest
from treegrade.grading.gradebook.results import results
from treegrade.grading.gradebook.store import MARKER
from treegrade.grading.gradebook.writer import Writer
from treegrade.sandbox import folders

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
STOCK_STEPS = ("nbgrader.preprocessors.GetGrades", "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor")


def make_class(folder, names, size, graded):
    course, everyone = create_course(folder), list(students(size))
    names = names or course.assignments()
    rows = [f"{student.id},{student.name},Lab {number % 12 + 1}" for number, student in enumerate(everyone)]
    (folder / "roster.csv").write_text("\n".join(["username,name,section", *rows]), encoding="utf-8")
    run(folder, "treegrade", "collect", names[0], "--roster", "roster.csv")
    for name in names:
        released = (course.release(name) / f"{name}.ipynb").read_bytes()
        for student in everyone[:graded]:
            notebook = student.fill_in(course.root, name, released)
            folders.write(course.submitted(name, student.id), {f"{name}.ipynb": notebook})
        run(folder, "treegrade", "grade", name)
        file_copies(course, load(course, name), [student.id for student in everyone[graded:]])


def file_copies(course, assignment, others):
    originals = [result for result in results(course, assignment) if result.records]
    writer, name = Writer(course, assignment), assignment.name
    for student in others:
        dice = random.Random(student)
        original = dice.choice(originals)
        records = copy.deepcopy(original.records)
        for question in (question for question in assignment.questions if question.written):
            found = records[question.notebook].auto_grades[question.id]
            found.answer = " ".join(word for word in found.answer.split() if dice.random() < 0.8)
            found.answer_digest = text_digest(found.answer)
        for step in (course.submitted, course.autograded):
            shutil.copytree(step(name, original.student), step(name, student), copy_function=os.link)
        (course.autograded(name, student) / MARKER).touch()
        writer.save(student, records, min(original.fingerprints), {})


def addresses(course, name):
    assignment = load(course, name)
    student, question = course.handed_in(name)[-1], max(assignment.questions, key=lambda question: question.written)
    asked = "/".join(question.key)
    return {
        "the course": "/course",
        "students": "/students",
        "one student": f"/student/{student}/{name}",
        "both runs": f"/student/{student}/{name}/runs",
        "their feedback": f"/student/{student}/{name}/feedback/{name}",
        "an assignment": f"/assignment/{name}",
        "its questions": f"/assignment/{name}/questions",
        "a broken question": f"/assignment/{name}/questions/{asked}",
        "markers": "/markers",
        "marking: assignments": "/review",
        "marking: a question": f"/review/{name}/{asked}",
        "marking: shares": f"/review/{name}/shares",
        "the report": f"/report/{name}",
        "look-alike: the pairs": f"/assignment/{name}/lookalike/pairs",
        "look-alike: the page": f"/assignment/{name}/lookalike",  # It opens first, then fetches those.
    }


def time_visit(page, desk, address):
    """Seconds until the page has loaded and is drawn, and the seconds of CPU that the desk spent."""
    cpu, start = sum(desk.cpu_times()[:2]), time.perf_counter()
    if not (response := page.goto(address)).ok:
        print(f"{address} answered {response.status}")
    page.locator("body").bounding_box()
    cost = time.perf_counter() - start, sum(desk.cpu_times()[:2]) - cpu
    page.locator("[aria-busy=true]").wait_for(state="detached")  # Look-alike pairs come later, and are timed apart.
    return cost


def time_pages(folder, pages):
    command = ["treegrade", "desk", "--port", "0", "--no-browser"]
    with (
        psutil.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as desk,
        contextlib.ExitStack() as stack,
    ):
        stack.callback(desk.terminate)
        chromium = stack.enter_context(sync_playwright()).chromium
        page = chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        link = next(line.strip() for line in desk.stdout if "token=" in line)
        page.goto(link.replace("/course", "/static/base.css"))
        print(f"{'seconds':24} {'first':>6} {'(CPU)':>6} {'later':>6} {'(CPU)':>6}")
        for title, path in pages.items():
            first, *later = (time_visit(page, desk, link.partition("/course")[0] + path) for _ in range(4))
            figures = (*first, *map(statistics.median, zip(*later, strict=True)))
            print(f"{title:24}", *(f"{figure:6.2f}" for figure in figures))
        page.goto(link.partition("/course")[0] + pages["marking: a question"])
        time_marks(page)


def time_marks(page, count=10):
    """From the key until the page shows the saved mark. The marks are then taken back."""
    waits = []
    for _ in range(count):
        start = time.perf_counter()
        page.keyboard.press("f")
        page.locator(".state.muted").wait_for(state="detached")
        waits.append(time.perf_counter() - start)
    print(f"{'giving a mark':24} {waits[0]:6.2f} {'':6} {statistics.median(waits):6.2f}")
    for _ in range(count):
        page.keyboard.press("u")
        page.get_by_text("Undone for").wait_for()


def time_command(folder, *command):
    print(f"{' '.join(command[:2]):28} {run(folder, *command).seconds:7.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("assignments", nargs="*")
    parser.add_argument("--students", type=int, default=2000)
    parser.add_argument("--graded", type=int, default=40)
    parser.add_argument("--course", type=Path)
    parser.add_argument("--baseline", action="store_true")
    parser.add_argument("--pages-only", action="store_true")
    options = parser.parse_args()
    name = next(iter(options.assignments), "impurity")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.course or Path(scratch, "course")
        if not folder.exists():
            make_class(folder, options.assignments, options.students, options.graded)
        course = Course.open(folder)
        with_work = list(filter(course.handed_in, course.assignments()))
        print(f"{len(course.handed_in(name))} simulated students, {len(with_work)} assignments, {name} in detail")
        time_pages(folder, addresses(course, name))
        if options.baseline:
            stock = [f"--GenerateFeedback.preprocessors={step}" for step in STOCK_STEPS]
            time_command(folder, "nbgrader", "generate_feedback", name, "--force", *stock)
        for command in [] if options.pages_only else [("feedback", name), ("report", name), ("export",)]:
            time_command(folder, "treegrade", *command)


if __name__ == "__main__":
    main()
