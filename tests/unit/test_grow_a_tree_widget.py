"""The slider-and-click tree works in JupyterLab, and the notebook does without it."""

import sys

import nbformat
from playwright.sync_api import expect
from support import REPOSITORY

from checks.grow_a_tree.experiments import fit
from treegrade.grading.authoring.rehearsal import Rehearsal

CELLS = {cell.id: cell for cell in nbformat.read(REPOSITORY / "release/grow_a_tree/grow_a_tree.ipynb", 4).cells}


def test_slider_and_clicks_refit_the_tree_in_a_small_window(page, jupyter_lab, tmp_path):
    needed = [
        nbformat.v4.new_code_cell("NAME = 'Ada'"),
        *(CELLS[id] for id in ("setup", "tools", "planting", "playground")),
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=needed, metadata=kernel), tmp_path / "meadow.ipynb")
    with_plants = Rehearsal(REPOSITORY, "grow_a_tree").solve("Ada")["with_plants"]
    page.set_viewport_size({"width": 800, "height": 800})

    def shows(depth, plants):
        leaves = fit(*with_plants(plants), depth).get_n_leaves()
        caption = page.locator(".widget-html-content", has=page.locator("code"))
        expect(caption).to_contain_text(f"Depth {depth or 'no limit'}: {leaves} leaves")
        expect(caption).to_contain_text(f"my_plants = {plants}")

    def click(east, north):
        # By position on the picture, which tests that buttons and picture line up.
        picture.scroll_into_view_if_needed()
        box = picture.bounding_box()
        page.mouse.click(
            box["x"] + box["width"] * (0.14 + 0.008 * east), box["y"] + box["height"] * (0.88 - 0.008 * north)
        )

    page.goto(jupyter_lab(tmp_path).replace("/lab?", "/lab/tree/meadow.ipynb?"))
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    picture = page.locator(".meadow img")
    shows(3, [])
    shallow = picture.get_attribute("src")

    handle = page.locator(".noUi-handle")
    handle.drag_to(page.locator(".widget-readout"))
    shows(None, [])
    expect(picture).not_to_have_attribute("src", shallow)

    click(14, 94)
    shows(None, [(14, 94, 0)])
    page.get_by_role("button", name="orchid").click()
    click(86, 6)
    shows(None, [(14, 94, 0), (86, 6, 1)])
    click(82, 10)
    shows(None, [(14, 94, 0)])
    click(22, 94)
    shows(None, [(14, 94, 0), (22, 94, 1)])
    page.get_by_role("button", name="Clear", exact=True).click()
    shows(None, [])

    whole = page.locator(".widget-vbox")
    whole.scroll_into_view_if_needed()
    for part in (whole, picture, handle, page.locator(".meadow-caption")):
        expect(part).to_be_in_viewport(ratio=0.99)


def test_without_ipywidgets_the_cell_points_to_the_list(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    monkeypatch.delenv("NBGRADER_EXECUTION", raising=False)
    exec(CELLS["playground"].source, {"display": print, "SET_UP_FOR": "Ada"})
    assert "Question 6 does the same with a list" in capsys.readouterr().out
