"""The teaching guide's 90-minute class: the command in its own process, and Chromium for every screen in the room."""

import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect
from support import REPOSITORY, Classroom

from treegrade.grading.authoring import samples
from treegrade.grading.release import release
from treegrade.sandbox import confine

ACTIVITIES = ("tree_detective", "terrible_tree", "exit_ticket")
PHONE, PROJECTOR = {"width": 360, "height": 740}, {"width": 1024, "height": 768}
LONG_NAME = "The Overfitting Owls of Room 12"
TICKET = {
    "remedy.remedy": "lower max_depth",
    "blank_1.blank_1": "complex",
    "blank_2.blank_2": "overfitting",
    "blank_3.blank_3": "max_depth",
    "purpose_why": "It measures how **mixed** the labels are, as Bodhi says.",
    "diagnosis_why": "It has memorised its rows.",
}
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture
def course(tmp_path):
    for folder in ("source", "checks"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder)
    config = (REPOSITORY / "nbgrader_config.py").read_text()
    (tmp_path / "nbgrader_config.py").write_text(config + "c.Sandbox.confine = False\n" * bool(confine.unavailable()))
    rooms = {name: Classroom(tmp_path, name) for name in ACTIVITIES}
    for name, room in rooms.items():
        release(room.course, name, check=False)
    return rooms


@pytest.fixture
def server(course, tmp_path):
    command = [sys.executable, "-m", "treegrade", "live", *ACTIVITIES, "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        yield process
        process.kill()


def press(page, words):
    page.get_by_role("button", name=words, exact=True).first.click()


def look(page, what):
    """No page may be wider than its screen."""
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), what


def join(browser, home, code, name):
    phone = browser.new_page(viewport=PHONE)
    phone.set_default_timeout(120_000)
    phone.goto(home)
    look(phone, "join")
    phone.get_by_label("Join code").fill(code.lower())
    press(phone, "Join")
    phone.get_by_label("Your name").fill(name)
    look(phone, "name")
    press(phone, "Continue")
    expect(phone.get_by_role("link", name="Download the notebook")).to_be_visible()
    return phone


def play_detective(room, phones, desk):
    answers = samples.read(room.root, room.name)
    for name, phone in phones.items():
        notebook = room.blank()
        for cell, choices in answers.items():
            notebook.set(cell, next(each.source for each in choices if each.is_right))
        notebook.set("name", f"NAME = {name!r}")
        if name == "Ada Byron":
            with phone.expect_download() as download:
                phone.get_by_role("link", name="Download the notebook").click()
            assert download.value.suggested_filename == "tree_detective.ipynb"
            broken = type(notebook)(notebook | {"cells": [dict(cell) for cell in notebook.cells]})
            phone.evaluate(DROP, ["mine.ipynb", broken.set("diagnose", "def diagnose(").encode().decode()])
            press(phone, "Hand in and show my mistakes (2 left)")
            expect(phone.locator(".verdicts")).to_contain_text("Stops with an error")
            expect(desk.locator("#progress")).to_contain_text("Stops with an error (1)")
            look(phone, "check")
            look(desk, "desk-detective")
        phone.evaluate(DROP, ["tree_detective (1).ipynb", notebook.encode().decode()])
        press(phone, "Hand in")
        expect(phone.locator("#receipt")).to_contain_text("Every question has an answer")


def try_columns(phone, *columns):
    """The test accuracy, as a team reads it off the page."""
    bench = phone.locator("[data-cell]", has=phone.locator("[name='terrible.terrible_columns']"))
    for box in bench.locator(":checked[type=checkbox]").all()[::-1]:
        box.uncheck()
    for column in columns:
        bench.get_by_label(column).check()
    return press_try(bench)


def press_try(bench):
    bench.locator(".result").evaluate("result => result.replaceChildren()")
    bench.get_by_role("button", name="Try").click()
    expect(bench.locator(".result")).to_contain_text("%")
    return float(re.search(r"test\D*([\d.]+)%", bench.locator(".result").inner_text())[1])


def solve_challenge(phone):
    sensors = [f"sensor_{letter}" for letter in "abcdefghijklmnop"]
    culprits = sorted(sensors, key=lambda sensor: try_columns(phone, sensor))[:2]
    assert try_columns(phone, *culprits, "batch_id") < 35 or try_columns(phone, *culprits) < 35
    expect(phone.locator(".result + .pictures img").first).to_be_visible()
    for sensor in culprits:
        phone.locator(f"[name='culprits.culprits'][value={sensor}]").check()
    phone.locator("[name='lonely_leaves.lonely_leaves']").fill("0")
    phone.locator("[name=why_stop]").fill("A leaf for one row learns noise.")
    rescue = phone.locator("[data-cell]", has=phone.locator("[name='rescue.rescue_accuracy']"))
    rescue.get_by_label("max_depth").fill("2")
    rescue.locator("[name='rescue.rescue_accuracy']").fill(f"{press_try(rescue) / 100:g}")


def play_challenge(phones, desk, board):
    ada, bodhi, chen = phones.values()
    press(desk, "Move the class to The Terrible Tree")
    expect(board.get_by_role("heading")).to_have_text("The Terrible Tree")
    for phone, team in ((ada, LONG_NAME), (chen, "<i>Foxes</i>")):
        phone.get_by_label("Team name").fill(team)
        look(phone, "team")
        press(phone, "Start the team")
    bodhi.get_by_label("Team code").fill(ada.locator(".team-code .code").inner_text())
    press(bodhi, "Join the team")
    expect(ada.locator("#team")).to_contain_text("Ada Byron, Bodhi Rao")
    press(desk, "Start")
    press(desk, "+5")
    for screen in (board, bodhi):
        expect(screen.get_by_role("timer")).to_contain_text(re.compile(r"^2\d:"))

    solve_challenge(ada)
    look(ada, "try")
    press(ada, "Hand in")
    expect(bodhi.locator("#receipt")).to_contain_text("Place 1")
    expect(bodhi.locator("[name=why_stop]")).to_have_value("A leaf for one row learns noise.")
    for phone in (bodhi, chen):
        try_columns(phone, "batch_id")
        press(phone, "Hand in")
    expect(bodhi.locator("#receipt")).to_contain_text("Place 1, with your earlier receipt 1")
    look(bodhi, "worse")
    expect(board.locator("tbody th")).to_have_text([LONG_NAME, "<i>Foxes</i>"])
    assert board.locator("tbody th").first.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    look(board, "ranking")
    desk.locator("#teams tr", has_text="Foxes").get_by_role("button", name="Hide name").dblclick(delay=300)
    expect(board.locator("tbody th")).to_have_text([LONG_NAME, "(name hidden)"])
    look(desk, "desk-challenge")

    press(desk, "Close")
    expect(chen.get_by_role("button", name="Hand in", exact=True).first).to_be_disabled()
    press(desk, "Open again")
    expect(chen.get_by_role("button", name="Hand in", exact=True).first).to_be_enabled()


def play_ticket(phones, desk, board):
    press(desk, "Move the class to Exit ticket")
    for name, phone in phones.items():
        is_right = name != "李明"
        phone.get_by_label("how mixed" if is_right else "equal halves").check()
        phone.get_by_label("quirks").check()
        for field, words in (TICKET | ({} if is_right else {"purpose_why": "Ada is an idiot"})).items():
            phone.locator(f"[name='{field}']").fill(words)
    ada = phones["Ada Byron"]
    ada.context.set_offline(True)
    press(ada, "Hand in")
    expect(ada.locator("#answers .reply")).to_contain_text("There is no connection")
    ada.context.set_offline(False)
    ada.reload()
    expect(ada.get_by_label("how mixed")).to_be_checked()
    for phone in phones.values():
        press(phone, "Hand in")
        expect(phone.locator("#receipt")).to_contain_text("Every question has an answer")
    look(ada, "ticket")
    expect(board.locator("#stage")).to_contain_text("3 handed in")
    look(board, "count")

    desk.get_by_role("link", name="Pick answers").click()
    desk.get_by_role("row", name="It measures how").get_by_role("button", name="Pick").click()
    expect(desk.locator(".picked")).to_have_count(1)
    look(desk, "pick")
    desk.get_by_role("link", name="Back to the controls").click()
    press(desk, "Close and reveal")
    expect(board.locator(".right-answer")).to_contain_text("how mixed")
    expect(board.locator(".bars li")).to_have_text([re.compile(r"2\s+✓.*how mixed"), re.compile(r"1\s+To .*halves")])
    look(board, "reveal-choice")
    board.keyboard.press("PageDown")
    expect(board.locator("blockquote")).to_have_text("It measures how mixed the labels are, as [name] says.")
    expect(board.locator("body")).not_to_contain_text("idiot")
    look(board, "reveal-written")


@pytest.mark.skipif(sys.platform == "win32", reason="One process cannot ask another to stop there")
def test_every_student_ends_the_class_with_all_their_marks(course, page, server):
    home, board_address, desk_address = re.findall(r"http://\S+", "".join(server.stdout.readline() for _ in range(4)))
    desk, browser = page, page.context.browser
    desk.goto(desk_address)
    board = browser.new_page(viewport=PROJECTOR)
    board.goto(board_address)
    code = board.locator(".code").inner_text()
    phones = {name: join(browser, home, code, name) for name in ("Ada Byron", "Bodhi Rao", "李明")}

    play_detective(course["tree_detective"], phones, desk)
    play_challenge(phones, desk, board)
    play_ticket(phones, desk, board)

    server.terminate()
    assert "terrible_tree: 3 hand-ins for 3 students" in server.communicate()[0] and server.returncode == 0
    expect(board.get_by_text("Not connected")).to_be_visible()
    marks = {
        name: {each.full_name: each.automatic for each in room.results().values()} for name, room in course.items()
    }
    detective = sum(q.points for q in course["tree_detective"].assignment.questions if not q.written)
    assert marks == {
        "tree_detective": {"Ada Byron": detective, "Bodhi Rao": detective, "李明": detective},
        "terrible_tree": {"Ada Byron": 15, "Bodhi Rao": 15, "李明": 2},
        "exit_ticket": {"Ada Byron": 8, "Bodhi Rao": 8, "李明": 7},
    }
