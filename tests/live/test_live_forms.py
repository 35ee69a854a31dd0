"""Forms: made from the released notebook, stored as that notebook, and graded also without confinement."""

import json
import re

import pytest
from live.support import automatic, blank, club, kept, live, quiz, text
from support import Classroom, answer, cell, check, homework, locked, notebook, written

from treegrade.errors import UserError
from treegrade.grading.marking import validation
from treegrade.grading.marking.signature import is_from_form
from treegrade.grading.repair.submitted import Work
from treegrade.live.forms.fields import literals, read_form
from treegrade.sandbox import confine


def with_metadata(made, **metadata):
    made["metadata"].update(metadata)
    return made


def bakery():
    """An instructor's own ticket, with plain nbgrader tests."""
    recipe = {"flours": {"ticks": "FLOURS"}, "oven": {"settings": {"fan": [True, False], "degrees": "number"}}}
    bake = f"{blank('flours', 'a list', ['rye'])}\n{blank('oven', 'a dict', {'degrees': 200})}"
    return [
        cell('# Bread\n<span class="notebook-only">Run every cell.</span> Take your time.', "markdown", "title"),
        answer("name", blank("NAME", "your name", '"Chef"')),
        locked("setup", 'FLOURS = ["rye", "spelt", NAME]\nimport matplotlib.pyplot as plt'),
        with_metadata(cell("print('WORKBENCH')"), tags=["notebook-only"]),
        cell("### Rising\nWhat makes it rise?\n\n- A) Salt\n- B) Yeast", "markdown", "ask-rise"),
        answer("rise", '### BEGIN SOLUTION\nrise = "B"\n### END SOLUTION'),
        check("rise_test", 1, hidden='assert rise == "B"'),
        answer("loaf", f"{blank('hours', 'an int', '1 + 1')}\n{blank('is_done', 'True or False', False)}"),
        check("loaf_test", 2, hidden="assert hours == 2 and is_done is False"),
        with_metadata(answer("bake", bake), form=recipe, tags=["try"]),
        check(
            "bake_test", 4, 'print("Baked", flours, oven)\nassert oven, "Switch the oven on."', "assert 'rye' in flours"
        ),
        with_metadata(locked("crust", "plt.bar(flours, 1);"), tags=["plot"]),
        cell("### Words", "markdown", "ask-words"),
        answer("motto", blank("motto", "a few words", '"knead"')),
        check("motto_test", 8, hidden="assert isinstance(motto, str)"),
        written("why", "Gas.", 1),
    ]


def test_an_instructors_own_notebook_becomes_a_form_that_stores_that_notebook(tmp_path):
    room = Classroom(tmp_path).create(bakery(), files={})
    with live(room) as lesson:
        ada, bo = lesson.phone("Ada"), lesson.phone("Bo")
        page = ada.client.get("/").text
        inputs = re.findall(r'type="(\w+)" name="([\w.]+)" value="(\w+)"', page)
        assert [value for kind, _, value in inputs if kind == "radio"] == ["A", "B", "True", "False"]
        assert [value for kind, _, value in inputs if kind == "checkbox"] == ["rye", "spelt", "Ada"]
        assert ada.page.count("Yeast") == 1 and "Take your time" in page
        assert not re.search("Run every cell|WORKBENCH|assert|knead", page)

        tried = ada.post("try/9", **{"bake.flours": ["rye", "Ada"], "bake.oven.degrees": "180"}).json["html"]
        assert "Baked [&#39;rye&#39;, &#39;Ada&#39;] {&#39;degrees&#39;: 180}" in tried and "<img" not in tried
        assert "Switch the oven on." in bo.post("try/9", **{"bake.flours": "Bo"}).json["html"]
        laptop = lesson.phone()
        laptop.sign_in("Ada", device=ada.code("device"))
        asking = [(ada, {"bake.flours": "rye"}), (laptop, {"bake.flours": "spelt"})]

        def pictures():
            return {phone.post("pictures/9", **fields).json.get("html", "") for phone, fields in asking} - {""}

        lesson.until(lambda: len(pictures()) == 2)
        assert all("<img" in each for each in pictures())

        for fields, words in [
            ({}, "at least one question"),
            ({"bake.flours": "Bo"}, "not one of the options"),
            ({"loaf.hours": "nan"}, "not a number"),
            ({"loaf.hours": "1+1"}, "not a number"),
            ({"bake.oven.degrees": "1e9"}, "too large"),
            ({"motto.motto": "a" * 301}, "Shorten it"),
        ]:
            assert words in text(ada.answer(fields))
        assert "out of date" in text(ada.post("answers", made_for="Bo", why="Gas."))

        motto = "'\"\\\n%ls\n!ls\n'''; 1 / 0 # 李\u2028"
        fields = {"rise.rise": "B", "loaf.hours": "2", "loaf.is_done": "False", "motto.motto": motto + "."}
        ada.answer(fields | {"bake.flours": "rye", "bake.oven.fan": "True", "why": "It is *gas*."})
        bo.answer({"rise.rise": "A"})
        lesson.until()
        assert automatic(room) == {"ada": 15, "bo": 0} and "Every question has an answer" in ada.page
        lesson.press("reveal")
        assert "Answer Yeast 1 ✓ Yeast 1 Salt" in lesson.board

    stored = json.loads(kept(room, "ada")[0].work().files["hw.ipynb"])["cells"]
    changed = {
        new["id"]: "".join(new["source"]) for new, old in zip(stored, room.blank().cells, strict=True) if new != old
    }
    assert list(changed) == ["name", "rise", "loaf", "bake", "motto", "why"]
    assert literals(changed["motto"]) == {"motto": motto + "."} and changed["why"] == "It is *gas*."


def test_answers_that_need_code_make_no_form(room):
    def form():
        return read_form(room.assignment, validation.solved_work(room.course, room.assignment))

    assert form() is None
    room.edit([*quiz(), *homework()[3:5]])
    assert form() is None
    room.edit([*quiz(), answer("table", blank("table", "a DataFrame of numbers", "make()"))])
    assert form() is None
    room.edit(quiz())
    assert [field.kind for fields in form().fields.values() for field in fields] == ["words", "written"]
    room.edit([with_metadata(quiz()[4], form={"club": {"choise": []}}), quiz()[5]])
    with pytest.raises(UserError, match="`form` metadata of `club` in hw.ipynb"):
        form()
    path = room.root / "release/ps/hw.ipynb"
    path.write_text(json.dumps(room.blank() | {"metadata": notebook([])["metadata"] | {"form": False}}))
    assert form() is None


def test_without_confinement_forms_work_and_no_upload_passes_for_one(ticket, monkeypatch):
    monkeypatch.setattr(confine, "unavailable", lambda: "confinement needs Linux")
    ticket.configure("c.Sandbox.confine = True")
    with live(ticket) as lesson:
        ada = lesson.phone("Ada")
        ada.answer({"club.club": "putter"})
        lesson.until()
        assert automatic(ticket) == {"ada": 3}
        [content] = kept(ticket, "ada")[0].work().files.values()
        for work in (club(ticket), content):
            assert "cannot run students' code safely" in text(ada.upload(work))
        assert "takes no notebooks" in ada.page and "takes no notebooks" in lesson.desk
    assert "ran 1 submission" in ticket.run("grade", "--force")

    assignment = ticket.assignment
    assert is_from_form(assignment, Work({"hw.ipynb": content}))
    assert not is_from_form(assignment, Work({"hw.ipynb": content, "numpy.py": b""}))
    edited = content.replace(b"'putter'", b"'put' + 'ter'")
    assert not is_from_form(assignment, Work({"hw.ipynb": edited}))
    ticket.hand_in("bo", edited)
    assert "cannot be confined here" in ticket.run("grade", fails=True)
