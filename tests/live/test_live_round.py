"""A round of the real challenge: the command in its own process, and a Chromium window for each team."""

import re
import shutil
import subprocess
import sys

import pytest
from support import REPOSITORY, Classroom

from treegrade.grading.authoring import samples
from treegrade.grading.release import release

DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture
def course(tmp_path):
    shutil.copytree(REPOSITORY / "source" / "terrible_tree", tmp_path / "source" / "terrible_tree")
    shutil.copytree(REPOSITORY / "checks", tmp_path / "checks")
    shutil.copy(REPOSITORY / "nbgrader_config.py", tmp_path)
    room = Classroom(tmp_path, "terrible_tree")
    if not room.course.sandbox.confine:
        with (tmp_path / "nbgrader_config.py").open("a") as config:
            config.write("c.Sandbox.confine = False\n")
    release(room.course, room.name, check=False)
    return room


@pytest.fixture
def server(course):
    command = [sys.executable, "-m", "treegrade", "live", course.name, "--port", "0"]
    with subprocess.Popen(command, cwd=course.root, stdout=subprocess.PIPE, text=True) as process:
        yield process
        process.kill()


def test_a_round_with_several_teams(course, page, server):
    from playwright.sync_api import expect

    said = "".join(server.stdout.readline() for _ in range(5))
    home, board, desk = re.findall(r"http://127\.0\.0\.1:\S+", said)
    entries = {entry.mistake: entry.source for entry in reversed(samples.read(REPOSITORY, course.name)["terrible"])}
    page.goto(board)
    expect(page.locator("#stage")).to_have_text("0 handed in")
    code = page.locator(".code").inner_text()

    def join():
        tab = page.context.browser.new_page(viewport={"width": 390, "height": 800})
        tab.goto(home)
        tab.get_by_label("Join code").fill(code.lower())
        tab.get_by_role("button", name="Join").click()
        return tab

    def hand_in(tab, team, mistake):
        notebook = course.blank().set("name", f"NAME = {team!r}").set("terrible", entries[mistake])
        tab.get_by_label("Team name").fill(team)
        tab.evaluate(DROP, ["terrible_tree (1).ipynb", notebook.encode().decode()])
        with tab.expect_navigation():
            tab.get_by_role("button", name="Hand in").click()

    owls, foxes, moles = join(), join(), join()
    with owls.expect_download() as download:
        owls.get_by_role("link", name="Download the notebook").click()
    assert (
        download.value.path().read_bytes() == (course.root / "release/terrible_tree/terrible_tree.ipynb").read_bytes()
    )

    hand_in(owls, "Owls", "Still better than a coin")
    hand_in(foxes, "<i>Foxes</i>", "No worse than a coin")
    hand_in(moles, "Moles", "Training accuracy below 100%")
    expect(moles.locator("#receipt")).to_contain_text("must get every training batch right")
    expect(page.locator(".rest")).to_have_text("1 still trying: Moles")
    hand_in(owls, "Owls", "")
    expect(owls.locator("#receipt")).to_contain_text("Place 1")
    hand_in(owls, "Owls", "No worse than a coin")
    expect(owls.locator("#receipt")).to_contain_text("No worse than a coin")
    expect(page.locator("tbody th")).to_have_text(["Owls", "<i>Foxes</i>"])
    expect(page.locator("thead th")).to_have_text(["Place", "Team", "Unseen accuracy", "Leaves", "Depth"])
    expect(page.locator(".plot g")).to_have_count(3)

    hand_in(moles, "owls", "")
    expect(moles.get_by_role("alert")).to_contain_text("ask your instructor to free the name")
    instructor = page.context.browser.new_page()
    instructor.goto(desk)
    instructor.get_by_role("button", name="Start").click()
    expect(page.get_by_role("timer")).to_contain_text("19:")
    instructor.get_by_role("row", name="Owls").get_by_role("button", name="Free the name").click()
    expect(instructor.get_by_role("row", name="Owls")).not_to_contain_text("Free the name")

    if sys.platform != "win32":  # There, one process cannot ask another to stop.
        server.terminate()
        assert "5 hand-ins under 3 names" in server.communicate()[0] and server.returncode == 0
        expect(page.get_by_text("Not connected")).to_be_visible()
    marks = {student: result.automatic for student, result in course.results().items()}
    assert marks == {"owls": 8, "i-foxes-i": 2, "moles": 0}
