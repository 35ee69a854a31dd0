"""A released notebook in a real kernel, run cell by cell as a student would."""

import os
import re

import nbformat
from jupyter_client.manager import start_new_kernel
from support import REPOSITORY

from treegrade.grading.course.master import grade_id


def cells_of(folder, assignment):
    notebook = nbformat.read(REPOSITORY / folder / assignment / f"{assignment}.ipynb", 4)
    return {grade_id(cell) or cell.id: cell for cell in notebook.cells}


class StudentKernel:
    def __init__(self, home):
        environment = {**os.environ, "IPYTHONDIR": str(home)}
        self.manager, self.client = start_new_kernel(cwd=home, env=environment)
        self.home, self.cells = home, {}

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def restart(self):
        """Forget what a restart would forget, in far less time."""
        self.type("get_ipython().set_custom_exc((), None)\n%reset -f")

    def open(self, assignment, name=None):
        """Start afresh and, given a name, run the name cell and the set-up."""
        self.restart()
        for diary in self.home.glob("profile_default/answers-*"):
            diary.unlink()
        self.cells = cells_of("release", assignment)
        if name is not None:
            self.set_up(name)
        return self

    def set_up(self, name):
        self.type(f"NAME = {name!r}")
        return self.run("setup")

    def run(self, cell):
        return self.type(self.cells[cell].source)

    def check(self, answer, test):
        """What the student reads after typing this answer and running its self-check."""
        return "\n".join(filter(None, [self.type(answer), self.run(test)]))

    def type(self, source):
        """What the cell shows, as text. `errors` keeps the types of its errors, and `stopped` whether Run All would."""
        shown, self.errors = [], []

        def receive(message):
            content = message["content"]
            if message["msg_type"] == "error":
                self.errors.append(content["ename"])
            lines = [content.get("text"), content.get("data", {}).get("text/plain"), *content.get("traceback", [])]
            shown.extend(line if line == content.get("text") else f"{line}\n" for line in lines if line)

        reply = self.client.execute_interactive(source, output_hook=receive, stop_on_error=False, timeout=300)
        self.stopped = reply["content"]["status"] != "ok"
        return re.sub(r"\x1b\[[\d;]*m", "", "".join(shown)).strip()
