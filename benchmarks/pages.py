"""Time feedback, the report and review on a simulated class, against `nbgrader generate_feedback`.

    python benchmarks/pages.py [--students 200] [--assignment impurity] [--course DIR] [--no-baseline]

Grading the class comes first and is not timed. With --course it is kept in DIR, and used again.
"""

import argparse
import contextlib
import json
import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import nbformat
from measure import run
from playwright.sync_api import sync_playwright

from treegrade.cli.new import create_course
from treegrade.grading.authoring.simulate import students
from treegrade.grading.course.folder import Course
from treegrade.grading.marking.disarm import disarm
from treegrade.sandbox import folders
from treegrade.web import server
from treegrade.web.review import Desk, review_app

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
STOCK_STEPS = ("nbgrader.preprocessors.GetGrades", "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor")
# From the click until the page shows the saved mark, in milliseconds.
CLICK = """async (card) => {
    const badge = card.querySelector(".state");
    const shown = new Promise((done) => new MutationObserver(done).observe(badge, {childList: true}));
    const start = performance.now();
    card.querySelector("[data-give]:not([aria-pressed=true])").click();
    await shown;
    return performance.now() - start;
}"""


def make_class(folder, name, size):
    course = create_course(folder)
    released = (course.release(name) / f"{name}.ipynb").read_bytes()
    for student in students(size):
        notebook, dice = json.loads(student.fill_in(course.root, name, released)), random.Random(student.id)
        for cell in notebook["cells"]:
            # The bank has few written answers. Review has most to do when no two are equal.
            if cell["cell_type"] == "markdown" and isinstance(cell["source"], str):
                cell["source"] = " ".join(word for word in cell["source"].split() if dice.random() < 0.8)
        folders.write(course.submitted(name, student.id), {f"{name}.ipynb": json.dumps(notebook).encode()})
    run(folder, "treegrade", "grade", name)


def time_command(folder, *command):
    print(f"{' '.join(command[:2]):28} {run(folder, *command).seconds:7.1f} s")


def summary(title, milliseconds):
    print(f"{title:28} {statistics.median(milliseconds):7.1f} ms median, {max(milliseconds):.1f} ms at most")


def time_calls(title, call, arguments):
    times = []
    for argument in arguments:
        start = time.process_time()
        call(argument)
        times.append(1000 * (time.process_time() - start))
    summary(f"{title} (CPU)", times)


def time_review(desk):
    app = review_app(desk)
    client = app.test_client()
    client.get(f"/?token={app.config['TOKEN']}")
    agenda = desk.agenda(desk.results()[0])
    busiest = "/question/{}/{}".format(*max(agenda, key=agenda.get).key)
    desk.prepare()
    time_calls("review: open a question", client.get, [busiest] * 9)
    with server.serving(app) as port, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        page.goto(server.instructor_url(app, port, busiest))
        summary("review: click a mark", [card.evaluate(CLICK) for card in page.locator(".pile").all()[:30]])
    while desk.history:
        client.post("/undo")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--students", type=int, default=200)
    parser.add_argument("--assignment", default="impurity")
    parser.add_argument("--course", type=Path)
    parser.add_argument("--no-baseline", action="store_true")
    options = parser.parse_args()
    name = options.assignment
    with contextlib.ExitStack() as stack:
        folder = options.course or Path(stack.enter_context(tempfile.TemporaryDirectory()), "course")
        if not folder.exists():
            make_class(folder, name, options.students)
        desk = Desk(Course.open(folder), name)
        print(f"{name}, {len(desk.course.handed_in(name))} simulated students")
        if not options.no_baseline:
            stock = [f"--GenerateFeedback.preprocessors={step}" for step in STOCK_STEPS]
            time_command(folder, "nbgrader", "generate_feedback", name, "--force", *stock)
        time_command(folder, "treegrade", "feedback", name)
        time_command(folder, "treegrade", "report", name)
        time_review(desk)
        master = desk.assignment.masters[name]
        notebooks = [nbformat.read(path, 4) for path in sorted(folder.glob(f"autograded/*/{name}/*.ipynb"))[:30]]
        time_calls("disarm a notebook", lambda notebook: disarm(notebook, master), notebooks)


if __name__ == "__main__":
    main()
