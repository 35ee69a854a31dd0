"""Makes a graded notebook safe to open in Formgrader."""

from nbformat import NotebookNode


def disarm(notebook: NotebookNode) -> None:
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            output.get("data", {}).pop("application/javascript", None)
