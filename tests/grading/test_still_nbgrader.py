"""In a course of ours, nbgrader's commands and its JupyterLab pages work, and give our marks."""

import json
import shutil

import pytest
from support import Classroom, Notebook, nbgrader_command

from treegrade.grading.marking import validation

NAME = "exit_ticket"


@pytest.fixture
def shared(unit, tmp_path):
    """A course with an exchange, in which the instructor also plays the student."""
    room = Classroom(shutil.copytree(unit.root, tmp_path / "course"), NAME)
    (tmp_path / "exchange").mkdir()
    with (room.root / "nbgrader_config.py").open("a") as config:
        print(
            f"c.Exchange.root, c.Exchange.cache = {str(tmp_path / 'exchange')!r}, {str(tmp_path / 'cache')!r}",
            file=config,
        )
    return room


def solve(room):
    [(name, content)] = validation.solved_work(room.course, room.assignment).files.items()
    (room.root / NAME / name).write_bytes(content)
    return room.root / NAME / name


def full_marks(room):
    return sum(question.points for question in room.assignment.questions if not question.written)


def test_nbgraders_commands(shared):
    def run(*arguments):
        return nbgrader_command(shared.root, *arguments)

    run("generate_assignment", NAME, "--force")
    run("release_assignment", NAME)
    run("fetch_assignment", NAME)
    path = solve(shared)
    assert run("validate", path, f"source/{NAME}/{NAME}.ipynb").count("Success") == 2
    damaged = Notebook(json.loads(path.read_bytes())).add(f"open({str(shared.root / 'planted')!r}, 'w')").drop("setup")
    path.write_bytes(damaged.encode())
    run("submit", NAME)
    run("collect", NAME)
    run("autograde", NAME)
    [by_nbgrader], [by_us] = shared.results().values(), shared.grade().values()
    assert by_nbgrader.score == by_us.score == full_marks(shared)
    assert by_nbgrader.timestamp == by_us.timestamp is not None
    assert (shared.root / "planted").exists() != shared.course.sandbox.confine


def test_assignment_list_and_formgrader(shared, page, jupyter_lab):
    from playwright.sync_api import expect

    assert "the exchange" in shared.run("release", NAME)
    url = jupyter_lab(shared.root)
    page.goto(url)
    page.get_by_role("menuitem", name="Nbgrader").click()
    page.get_by_role("menuitem", name="Assignment List").click()
    page.get_by_role("button", name="Fetch", exact=True).click()
    submit = page.get_by_role("button", name="Submit", exact=True)
    expect(submit).to_be_visible()
    solve(shared)
    submit.click()
    expect(page.locator("#submitted_assignments_list")).to_contain_text(NAME)

    shared.run("collect", NAME)
    page.goto(f"{url.split('/lab')[0]}/formgrader/manage_submissions/{NAME}")
    page.locator("td.autograde a").click()
    expect(page.locator("#success-modal")).to_be_visible()
    expect(page.locator("td.score")).to_contain_text(f"{full_marks(shared):g} /")
    [result] = shared.grade().values()
    page.reload()
    expect(page.locator("td.status")).to_contain_text("needs manual grading")
    assert result.score == full_marks(shared)
