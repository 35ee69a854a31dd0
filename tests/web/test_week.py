"""A whole week at the desk in Chromium, with no mouse."""

import base64
import csv
import io
import zipfile

import pytest
from playwright.sync_api import expect
from stand_in_lms import ON_TIME, TEACHER, Canvas, Learner
from support import Classroom, answer, check, homework

from treegrade.grading.gradebook.manual import given_by
from treegrade.web.app import running

NAMES = ["Zoë Quill", "Elio Vantor", "Jo Okafor", "Ada Lind", "Kit Moss", "Ida Wren", "李 明", "Sam Away"]
REASONS = ["It grows.", "Twice as much", "Like a mirror!", "You add it again", "x + x", "No idea, sorry"]
DROP = """async (files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, data] of Object.entries(files)) {
        dataTransfer.items.add(new File([Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0))], name));
    }
    document.querySelector("h1").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


def watched(page):
    page.on("pageerror", lambda error: pytest.fail(str(error)))
    page.on("dialog", lambda dialog: dialog.accept())
    return page


def use(page, name, role="button"):
    """Reach a control with Tab, as someone without a mouse must, and press Enter."""
    control = page.get_by_role(role, name=name).first
    expect(control).to_be_visible()
    for _ in range(150):
        if control.evaluate("control => control === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    return pytest.fail(f"Tab does not reach {name}")


def go(page, name, role="link"):
    with page.expect_navigation():
        use(page, name, role)


def run(page, name, outcome="done"):
    """Start a command, and wait for it. Returns what it said."""
    with page.expect_response(lambda response: response.request.method == "POST") as started:
        page.evaluate("document.querySelector('.job')?.remove()")
        use(page, name)
    assert started.value.ok, started.value.text()
    job = page.locator(".job:not([data-job-state=running])")
    assert job.get_attribute("data-job-state") == outcome, job.inner_text()
    return job.inner_text()


def download(page, name):
    with page.expect_download() as started:
        use(page, name, "link")
    return started.value.path().read_bytes()


def column(content, key, title):
    return {row[key]: row[title] for row in csv.DictReader(io.StringIO(content.decode("utf-8-sig"))) if row[key]}


def canvas_files(room):
    """s0 and s1 square their number, s6's file is cut off, and s7 hands in nothing."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for number, why in enumerate(REASONS):
            work = room.solved().set("why", why)
            work = work.set("double", "def double(x):\n    return x * x") if number < 2 else work
            archive.writestr(f"student_410{number}_900{number}_hw.ipynb", work.encode())
        archive.writestr("student_4106_9006_hw.ipynb", b'{"cells": [')
    rows = [f"{name},410{number},s{number},Lab {'AB'[number % 2]}," for number, name in enumerate(NAMES)]
    grades = "\n".join(["Student,ID,SIS Login ID,Section,PS (7)", "Points Possible,,,,10", *rows])
    files = {"submissions.zip": content.getvalue(), "Grades.csv": grades.encode()}
    return {name: base64.b64encode(data).decode() for name, data in files.items()}


def mark_at_once(page, room):
    """Noor gives full marks, and Otto none. Then Otto's link is withdrawn."""
    go(page, "Markers")
    markers = {}
    for name in ("Noor", "Otto"):
        with page.expect_navigation():
            page.get_by_label("Name", exact=True).press_sequentially(f"{name}\n")
        markers[name] = watched(page.context.browser.new_page())
        markers[name].goto(page.get_by_label(f"Link for {name}").input_value())
        expect(markers[name].get_by_role("link", name="Students")).to_have_count(0)
    for tab in markers.values():
        tab.goto(f"{tab.url}/ps/hw/why")
    while len(given_by(room.course)) < len(REASONS):
        for tab, key in zip(markers.values(), "f0", strict=True):
            if (take_over := tab.get_by_role("button", name="Take some over")).is_visible():
                take_over.press("Enter")
            tab.wait_for_selector(".answer.current, #end:focus")
            tab.keyboard.type(key)
        for tab in markers.values():
            expect(tab.locator(".state", has_text="Saving")).to_have_count(0)
    go(page, "Withdraw the link of Otto", "button")
    assert (markers["Noor"].reload().status, markers["Otto"].reload().status) == (200, 403)
    given = {each.student: each.marker for each in given_by(room.course).values()}
    assert set(given.values()) == {"Noor", "Otto"}
    return {student: int(marker == "Noor") for student, marker in given.items()}


def answer_a_regrade_request(page):
    go(page, "Students")
    expect(page.get_by_role("status")).to_have_text("8 students")
    page.get_by_label("Section").select_option("Lab A")
    page.get_by_role("searchbox").press_sequentially("zoe")
    expect(page.get_by_role("status")).to_have_text("1 student")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.locator("summary", has_text="Doubling").first.press("Enter")
    page.get_by_label("Mark", exact=True).first.focus()
    page.route("**/override/**", lambda route: route.abort(), times=1)
    page.keyboard.type("1.5")
    page.keyboard.press("Tab")
    page.keyboard.type("One slip only.\n")
    expect(page.get_by_role("alert")).to_contain_text("The override is not saved")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.locator(".grade[open] > summary")).to_contain_text("1.5 / 3")


def test_a_week_with_two_markers_loses_nothing(tmp_path, page):
    room = Classroom(tmp_path / "my course").create()
    with running(room.course, 0) as server:
        watched(page).goto(server.link("/"))
        go(page, "Collect in ps")
        assert "6 points" in run(page, "Release again")
        assert zipfile.ZipFile(io.BytesIO(download(page, "Download the hand-out"))).getinfo("ps/hw.ipynb")
        page.evaluate(DROP, canvas_files(room))
        assert "collected 7 students from Canvas" in run(page, "Collect and grade")
        expect(page.locator("#grade")).to_contain_text("1 submission held")
        expect(page.get_by_role("link", name="Mark 6 answers")).to_be_visible()

        written = mark_at_once(page, room)
        answer_a_regrade_request(page)
        go(page, "Assignments")
        go(page, "ps")
        go(page, "Read the report")
        page.go_back()
        go(page, "Look-alike work")
        expect(page.locator("#pairs")).to_contain_text("No two students share")
        page.go_back()
        run(page, "Prepare grades and feedback")

        go(page, "A question is broken")
        go(page, "Adding up")
        go(page, "Give full marks", "button")
        go(page, "Undo", "button")
        go(page, "Drop it, removing its marks", "button")
        go(page, "return them again")
        expect(page.locator("#return")).to_contain_text("Marks have changed")
        run(page, "Prepare grades and feedback")
        expected = {student: marks + {"s0": 1.5, "s1": 0}.get(student, 3) for student, marks in written.items()}
        imported = column(download(page, "ps-Grades.csv"), "SIS Login ID", "PS (7)")
        assert {student: float(grade) for student, grade in imported.items()} == {
            student: marks * 2.5 for student, marks in expected.items()
        }
        pages = zipfile.ZipFile(io.BytesIO(download(page, "ps-pages.zip")))
        assert len(pages.namelist()) == 6 and b"One slip only." in pages.read("s0/hw.html")
        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        go(page, "Students")
        totals = column(download(page, "Download the totals"), "student", "total")
        assert totals == {student: f"{marks:g}" for student, marks in expected.items()} | {"s6": "", "s7": ""}


def test_fetch_accept_and_send_without_storing_the_token(tmp_path, page):
    cells = [*homework()[:5], answer("total", "total = 5"), check("total_test", 2, "assert total == 6")]
    room = Classroom(tmp_path / "course").create(cells)
    work = room.blank().set("double", "def double(x):\n    return x + x").set("total", "total = 7").encode()
    learner = Learner(101, "Mara Quill", "mq", attempts=[(ON_TIME, {"hw.ipynb": work})])
    with running(room.course, 0) as server, Canvas([learner], points=5) as canvas:
        watched(page).goto(server.link("/assignment/ps"))
        page.get_by_text("Collect straight from Canvas").press("Enter")
        page.get_by_label("The assignment’s address").fill(canvas.url)
        page.get_by_label("Your LMS token").first.fill(TEACHER)
        run(page, "Fetch and grade")
        expect(page.locator("#grade")).to_contain_text("Your own solution fails")
        run(page, "Accept the zeros")
        assert "Mara Quill (mq): 3" in run(page, "Preview what would go") and learner.grade is None
        run(page, "Send grades and feedback")
        assert learner.grade == 3
        expect(page.get_by_role("heading", level=1)).to_contain_text("Sent")
        assert TEACHER not in page.request.get(page.url).text()
    assert not any(TEACHER.encode() in path.read_bytes() for path in room.root.rglob("*") if path.is_file())
