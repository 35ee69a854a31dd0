"""nbgrader's Execute step, with a confined kernel in place of its own, and the judge for hidden tests."""

import contextlib
import re
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from nbformat import NotebookNode, from_dict, v4
from nbgrader.preprocessors import Execute
from nbgrader.utils import is_solution

from treegrade.errors import Held, UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.environment import launcher_for
from treegrade.grading.course.folder import CONFIG
from treegrade.grading.course.master import SETUP_CELL, grade_id, is_fixed, is_test
from treegrade.grading.course.settings import Sandbox
from treegrade.grading.marking.marks import read_record
from treegrade.judge.runner import Judge, Verdict, crash
from treegrade.judge.verdict import NOT_ANSWERED
from treegrade.sandbox import confine, folders
from treegrade.sandbox.folders import Files
from treegrade.sandbox.policy import MB
from treegrade.sandbox.session import Session

OUTPUTS = {"stream", "display_data", "update_display_data", "execute_result", "error", "clear_output"}
COMMS = {"comm_open", "comm_msg"}
MESSAGE_COST = 2000  # Bytes charged for the smallest output, so that their number is capped too.
HURRIED = "After several time-outs, this notebook was given less time for each cell."
UNCONFINED = f"set `c.Sandbox.confine = False` in {CONFIG} to run students' code with all your own rights"


class RunNotebook(Execute):
    """Expects `resources` to hold the `assignment`, and the `files` to put beside the notebook."""

    def preprocess(self, nb: NotebookNode, resources: Any = None, km: Any = None) -> tuple[NotebookNode, Any]:
        assignment: Assignment = resources["assignment"]
        report, spec = nb.metadata.treegrade, nb.metadata.get("kernelspec", {})
        is_python = spec.get("language", "python").lower() == "python"
        if assignment.policy.confine and (why := confine.unavailable() if is_python else "it is not Python"):
            raise UserError(
                f"{assignment.name} cannot be confined here: {why}. Grade Python notebooks on a recent Linux "
                f"(WSL 2, a container or a virtual machine will do), or {UNCONFINED}."
            )
        as_saved = report.pop("as_saved", None)
        if report.get("held") or report.get("absent"):
            return nb, resources
        if not is_python:
            folders.write(Path(resources["metadata"]["path"]), resources["files"])
            return super().preprocess(nb, resources, km)

        self.master = assignment.masters[resources["nbgrader"]["notebook"]]
        other = from_dict({**nb, "cells": as_saved}) if as_saved else None
        resources["written"] = self._run_notebook(nb, resources)
        # Repair is there to help. If the notebook did better as the student left it, that run counts.
        if other and (lost := self._marks_lost(nb)):
            written = self._run_notebook(other, resources)
            if self._marks_lost(other) < lost:
                other.metadata.treegrade.notes.append(
                    "It did better in the order in which it was saved, so that counts."
                )
                nb, resources["written"] = other, written
        return nb, resources

    def _marks_lost(self, nb: NotebookNode) -> float:
        auto_grades = read_record(self.master, nb).auto_grades
        return sum(q.points - (auto_grades[q.id].marks or 0) for q in self.master.questions if not q.written)

    def _run_notebook(self, nb: NotebookNode, resources: Any) -> Files:
        """Returns the files that it wrote."""
        assignment, limits = resources["assignment"], Sandbox(config=self.config)
        self.nb = nb
        self.record_timing = self.store_widget_state = False
        self.reset_execution_trackers()
        # Output widgets report back to their kernel, which has no use for it.
        nowhere = SimpleNamespace(send=lambda message: None, msg=lambda *args, **kwargs: None)
        self.kc = SimpleNamespace(session=nowhere, shell_channel=nowhere)
        self.room, self.cell_room = limits.output_mb * MB, limits.output_mb * MB // 2
        kernels = launcher_for(self.kernel_name or self.master.kernel_name)
        self.session = Session(kernels, assignment.policy, resources["files"], limits.seconds)
        self.judge = Judge(
            lambda variable, call: self.session.ask(variable, call, self.seconds),
            assignment.files.__getitem__,
            self.master.sources.get(SETUP_CELL, ""),
            assignment.secret,
            "\n".join(cell.source for cell in nb.cells if not is_test(cell)),
            assignment.checks,
        )
        try:
            for index, cell in enumerate(nb.cells):
                self.preprocess_cell(cell, resources, index)
            return self.session.new_files()
        except Held as reason:
            nb.metadata.treegrade.held = str(reason)
            return {}
        finally:
            self.session.close()
            nb.metadata.treegrade.name = " ".join(str(self.judge.name).split())[:100]

    def preprocess_cell(self, cell: NotebookNode, resources: Any, index: int) -> tuple[NotebookNode, Any]:
        name = grade_id(cell)
        if cell.cell_type != "code" or not cell.source.strip():
            return cell, resources
        if self.skip_cells_with_tag in cell.metadata.get("tags", []):
            return cell, resources
        self.seconds = self._get_timeout(cell)
        self.code_cells_executed += 1
        if name == SETUP_CELL and self.master.judged:
            self.judge.read_name()
        if name in self.master.judged:
            self._judge(cell, index)
        else:
            self._run(cell, index)
        cell.execution_count = self.code_cells_executed
        if self.session.cut_short and is_test(cell):
            cell.metadata.setdefault("treegrade", NotebookNode())["doubt"] = HURRIED
        return cell, resources

    def _run(self, cell: NotebookNode, index: int) -> None:
        cell.outputs, self.clear_before_next_output = [], False
        room, essentials = min(self.room, self.cell_room), {"error", "execute_result", "stderr"}

        def receive(kind: str, content: dict[str, Any], size: int) -> None:
            nonlocal room
            cost = max(size, MESSAGE_COST)
            # The kernel may send anything, and what is not a valid output is dropped.
            with contextlib.suppress(Exception):
                if cost <= room:
                    room, self.room = room - cost, self.room - cost
                else:  # Past the cap, only what decides a test's mark is kept, in brief.
                    essentials.remove(content["name"] if kind == "stream" else kind)
                    content = _in_brief(content)
                if kind in OUTPUTS | COMMS:
                    header = {"msg_type": kind}
                    message = {
                        **header,
                        "header": header,
                        "parent_header": {"msg_id": "cell"},
                        "content": content,
                    }
                    self.process_message(message, cell, index)

        role = "test" if is_test(cell) else "given" if is_fixed(cell) else "student"
        reply = self.session.run(cell.source, role, self.seconds, receive)
        self.output_hook_stack.clear()
        if "error" in reply:
            error, message = str(reply["error"])[:100], str(reply.get("message"))[:1000]
            content = {
                "status": "error",
                "ename": error,
                "evalue": message,
                "traceback": [f"{error}: {message}"],
            }
            self.on_cell_executed(cell=cell, execute_reply={"content": content})

    def _judge(self, cell: NotebookNode, index: int) -> None:
        name = grade_id(cell)
        self_check = next(given.source for given in self.master.cells if grade_id(given) == name)
        # It decides nothing, but it ran for the student, whose later cells may use what it set.
        self.session.run(self_check, "given", self.seconds, lambda *message: None)
        verdict = self.judge.judge(self.master.judged[name])
        if verdict.mistake == NOT_ANSWERED and (error := self._error_in_answer(name)):
            mistake = crash("Your answer cell", error.ename, error.evalue)
            verdict.mistake, verdict.hint = mistake.name, mistake.hint
        cell.metadata.treegrade = from_dict({"verdict": asdict(verdict)})
        cell.outputs = _verdict_outputs(verdict, float(cell.metadata.nbgrader.points), self.code_cells_executed)

    def _error_in_answer(self, test: str) -> NotebookNode | None:
        [question] = (question for question in self.master.questions if question.id == test)
        cells = (cell for cell in self.nb.cells if is_solution(cell) and grade_id(cell) in question.answer_cells)
        errors = (
            output
            for cell in cells
            if not cell.metadata.treegrade.blank
            for output in cell.get("outputs", [])
            if output.output_type == "error" and output.ename != "NotImplementedError"
        )
        return next(errors, None)


def _in_brief(content: dict[str, Any]) -> dict[str, Any]:
    brief = {key: str(content[key])[:200] for key in ("name", "text", "ename", "evalue") if key in content}
    value = str(content.get("data", {}).get("text/plain", ""))[:200]
    return brief | {"traceback": [], "data": {"text/plain": value}, "metadata": {}, "execution_count": None}


def _verdict_outputs(verdict: Verdict, points: float, count: int) -> list[NotebookNode]:
    """The verdict in words for Formgrader, then as the number that nbgrader reads as partial credit."""
    if verdict.credit is None:
        return [v4.new_output("stream", name="stderr", text="This answer waits for the instructor.\n")]
    words = re.sub(r"^\. ", "", f"{verdict.mistake}. {verdict.hint}").strip() or "Correct."
    marks = str(round(points * verdict.credit, 4))
    return [
        v4.new_output("stream", name="stdout", text=f"{words}\n"),
        v4.new_output("execute_result", {"text/plain": marks}, execution_count=count),
    ]
