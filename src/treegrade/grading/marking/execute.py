"""nbgrader's Execute step, with a confined kernel in place of its own, and the judge for hidden tests."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from nbformat import NotebookNode, from_dict
from nbgrader.preprocessors import Execute

from treegrade.errors import Held, UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.environment import launcher_for
from treegrade.grading.course.folder import CONFIG
from treegrade.grading.course.master import SETUP_CELL, grade_id, is_drawing, is_fixed, is_test
from treegrade.grading.course.settings import Sandbox
from treegrade.grading.marking import causes, compare_runs, flow, forgery, hide, order
from treegrade.grading.marking.marks import read_record
from treegrade.grading.marking.outputs import OutputLimit, picture_outputs, printed_reason, verdict_outputs
from treegrade.grading.repair.metadata import cell_metadata, notebook_metadata
from treegrade.grading.repair.rebuild import note_pictures
from treegrade.grading.repair.saved import summary
from treegrade.grading.repair.typed_name import name_key
from treegrade.judge.runner import Judge
from treegrade.judge.verdict import NOT_ANSWERED
from treegrade.sandbox import confine, folders
from treegrade.sandbox.folders import Files
from treegrade.sandbox.policy import MB
from treegrade.sandbox.session import Session

EXTRA_TIME_FACTOR = 6  # A student's cell that finished on their machine gets this many times the usual time.
MAX_RETRIES = 3
IN_OWN_ORDER = "It did better in the order in which it was saved, so that counts."
UNDER_NAME = 'It did better on the data for the name "{}", so that counts.'
OTHER_ORDER = "It earns {:g} run from the top, but {:g} in the order that they seem to have meant. They added: {}"
HURRIED = "After several time-outs, this notebook was given less time for each cell."
NO_NAME = "The name was read with input(), and the saved notebook does not show it. So their data is not known."
UNCONFINED = f"set `c.Sandbox.confine = False` in {CONFIG} to run students' code with all your own rights"


class RunNotebook(Execute):
    """Runs a notebook. `resources` must hold the `assignment`, and the `files` to put beside the notebook."""

    def preprocess(self, nb: NotebookNode, resources: Any = None, km: Any = None) -> tuple[NotebookNode, Any]:
        assignment: Assignment = resources["assignment"]
        is_python = nb.metadata.get("kernelspec", {}).get("language", "python").lower() == "python"
        if assignment.policy.confine and (why := confine.unavailable() if is_python else "it is not Python"):
            raise UserError(
                f"{assignment.name} cannot be confined here: {why}. Grade Python notebooks on a recent Linux "
                f"(WSL 2, a container or a virtual machine will do), or {UNCONFINED}."
            )
        about = notebook_metadata(nb)
        as_saved, greeted = about.pop("as_saved", []), about.pop("greeted", [])
        self.typed_names = about.pop("typed", [])
        if about.get("held") or about.get("absent"):
            return nb, resources
        note_pictures(nb, resources["files"])
        if not is_python:
            folders.write(Path(resources["metadata"]["path"]), resources["files"])
            return super().preprocess(nb, resources, km)
        self.master = assignment.masters[resources["nbgrader"]["notebook"]]
        nb, resources["written"] = self._best_run(nb, as_saved, greeted if self.master.judged else [], resources)
        self._try_their_order(nb, resources)
        self._note_reasons(nb, resources)
        return nb, resources

    def _try_their_order(self, nb: NotebookNode, resources: Any) -> None:
        """A question that then does better waits. To give it the marks would allow two guesses."""
        cells, culprits = order.as_they_meant(nb.cells)
        if not (culprits and self._marks_lost(nb)) or notebook_metadata(nb).get("held"):
            return
        reordered = from_dict({**nb, "cells": cells})
        for cell in reordered.cells:
            for key in ("failures", "crashes", "empty", "forged"):
                cell_metadata(cell).pop(key, None)  # type: ignore[misc]
        other, _ = self._run_notebook(reordered, notebook_metadata(nb)["name"] or None, resources)
        here, there = (read_record(self.master, each).auto_grades for each in (nb, other))
        shown = "; ".join(f"`{' '.join(cell.source.split())[:200]}`" for cell in culprits[:3])
        for cell in filter(is_test, nb.cells):
            ours, theirs = here[grade_id(cell)].marks, there[grade_id(cell)].marks
            if ours is not None and theirs is not None and theirs > ours:
                cell_metadata(cell)["doubt"] = OTHER_ORDER.format(ours, theirs, shown)
        self._show_verdicts(nb)

    def _note_reasons(self, nb: NotebookNode, resources: Any) -> None:
        """Keep what tests printed about partial credit. If that could quote a hidden test, run again without those."""
        tests = ((at, cell) for at, cell in enumerate(nb.cells) if is_test(cell))
        printing = {grade_id(c): at for at, c in tests if grade_id(c) not in self.master.judged and printed_reason(c)}
        grades = read_record(self.master, nb).auto_grades if printing else {}
        partly = [at for name, at in printing.items() if 0 < (grades[name].marks or 0) < (grades[name].points or 0)]
        if not partly:
            return
        assignment, safe = resources["assignment"], nb
        if partly[-1] >= (exposed := hide.first_exposed(assignment, self.master.name, nb.cells, ours=True)):
            # An earlier notebook may have left a hidden test in a file.
            files = resources["files"] if exposed else assignment.files
            visible = hide.without_hidden_tests(self.master, nb, partly[-1])
            safe, _ = self._run_notebook(visible, notebook_metadata(nb)["name"] or None, {**resources, "files": files})
        for at in partly:
            cell_metadata(nb.cells[at])["reason"] = printed_reason(safe.cells[at])

    def _best_run(
        self, nb: NotebookNode, as_saved: list[NotebookNode], greeted: list[str], resources: Any
    ) -> tuple[NotebookNode, Files]:
        """Run on the data that the student saw. While marks are lost, try their other names and their own order."""
        best = self._run_notebook(nb, greeted[0] if greeted else None, resources)
        first = notebook_metadata(best[0])["name"]
        names = {
            name_key(name): name for name in (*greeted, self.own_name) if name_key(name) not in ("", name_key(first))
        }
        retries = [(NotebookNode({**nb, "cells": as_saved}), first, IN_OWN_ORDER)] if as_saved else []
        retries += [(nb, name, UNDER_NAME.format(name)) for name in names.values()]
        for notebook, name, note in retries[:MAX_RETRIES]:
            if not (lost := self._marks_lost(best[0])):
                break
            run = self._run_notebook(notebook, name, resources)
            if self._marks_lost(run[0]) < lost:
                notebook_metadata(run[0])["notes"].append(note)
                best = run
        return best

    def _marks_lost(self, nb: NotebookNode) -> float:
        auto_grades = read_record(self.master, nb).auto_grades
        return sum(q.points - (auto_grades[q.id].marks or 0) for q in self.master.questions if not q.written)

    def _run_notebook(self, original: NotebookNode, name: str | None, resources: Any) -> tuple[NotebookNode, Files]:
        """Run a copy under this `name`, or else under its own. Returns it, and the files that it wrote."""
        assignment, limits = resources["assignment"], Sandbox(config=self.config)
        self.nb = nb = from_dict(original)
        self.forced_name, self.own_name, self.name_is_unknown = name, "", False
        self.record_timing = self.store_widget_state = False
        self.reset_execution_trackers()
        # Output widgets report back to their kernel, but ours does not need those messages.
        nowhere = SimpleNamespace(send=lambda message: None, msg=lambda *args, **kwargs: None)
        self.kc = SimpleNamespace(session=nowhere, shell_channel=nowhere)
        self.output_limit = OutputLimit(limits.output_mb * MB)
        kernels = launcher_for(self.kernel_name or self.master.kernel_name)
        self.session = Session(kernels, assignment.policy, resources["files"], limits.seconds)
        self.judge = Judge(
            self._ask,
            assignment.files.__getitem__,
            self.master.sources.get(SETUP_CELL, ""),
            assignment.secret,
            "\n".join(cell.source for cell in nb.cells if not is_test(cell)),
            assignment.checks,
            resources["nbgrader"]["student"],
        )
        self.asked: dict[str, dict[str, Any]] = {}
        written: Files = {}
        try:
            for index, cell in enumerate(nb.cells):
                self.preprocess_cell(cell, resources, index)
            written = self.session.new_files()
        except Held as reason:
            notebook_metadata(nb)["held"] = str(reason)
        finally:
            self.session.close()
        notebook_metadata(nb)["name"] = " ".join(str(self.judge.name).split())[:100]
        own_files = {name: own for name, own in resources["files"].items() if assignment.files.get(name) != own}
        forgery.flag(self.master, nb, own_files)
        self._show_verdicts(nb)
        return nb, written

    def preprocess_cell(self, cell: NotebookNode, resources: Any, index: int) -> tuple[NotebookNode, Any]:
        name, pictures = grade_id(cell), cell_metadata(cell).pop("pictures", [])
        if cell.cell_type != "code" or not cell.source.strip():
            return cell, resources
        if self.skip_cells_with_tag in cell.metadata.get("tags", []):
            return cell, resources
        if self.master.judged and is_drawing(cell) and not self._is_needed(cell.source, index):
            cell.outputs = picture_outputs(pictures)
            return cell, resources
        self.seconds = self._get_timeout(cell)
        self.code_cells_executed += 1
        if name == SETUP_CELL and self.master.judged:
            self._settle_name()
        if name in self.master.judged:
            self._judge(cell, index)
        else:
            self._run(cell, cell.source, index)
        cell.execution_count = self.code_cells_executed
        if self.session.cut_short and is_test(cell):
            cell_metadata(cell)["doubt"] = HURRIED
        return cell, resources

    def _is_needed(self, source: str, index: int) -> bool:
        def sources(cells: list[NotebookNode]) -> Iterator[str]:
            return (cell.source for cell in cells if cell.cell_type == "code" and not is_drawing(cell))

        return flow.is_needed(source, sources(self.nb.cells[:index]), sources(self.nb.cells[index + 1 :]))

    def _settle_name(self) -> None:
        """Set NAME just before the set-up cell, so that the kernel and the judge build the same data."""
        self.judge.read_name()
        self.own_name = str(self.judge.name) or next(iter(self.typed_names), "")
        name = self.own_name if self.forced_name is None else self.forced_name
        errors = (failure["error"] for cell in self.nb.cells for failure in cell_metadata(cell).get("failures", []))
        self.name_is_unknown = not name and "StdinNotImplementedError" in errors
        if name_key(name) != name_key(str(self.judge.name)):
            self.judge.name = name
            self.session.run(f"NAME = {name!r}", "given", self.seconds, lambda *message: None)

    def _run(self, cell: NotebookNode, source: str, index: int) -> None:
        cell.outputs, self.clear_before_next_output = [], False
        about, role = cell_metadata(cell), "test" if is_test(cell) else "given" if is_fixed(cell) else "student"
        seconds, printed = self.seconds, None
        if role == "student" and (saved := about.get("saved")) and compare_runs.got_through(saved):
            seconds, printed = seconds and seconds * EXTRA_TIME_FACTOR, saved["text"]
        listener = self.output_limit.listener(lambda message: self.process_message(message, cell, index))
        reply = self.session.run(source, role, seconds, listener, printed)
        self.output_hook_stack.clear()
        if failures := causes.failures_in(reply):
            about["failures"] = failures
        if "error" in reply:
            error, message = failures[-1]["error"], failures[-1]["message"]
            content = {"status": "error", "ename": error, "evalue": message, "traceback": [f"{error}: {message}"]}
            self.on_cell_executed(cell=cell, execute_reply={"content": content})
        if reply.get("random"):
            about["random"] = True
        if "saved" in about:
            about["ours"] = summary(cell.outputs)

    def _ask(self, variable: str, call: Any) -> dict[str, Any]:
        reply = self.session.ask(variable, call, self.seconds)
        self.asked[variable.split(".")[0]] = reply
        return reply

    def _judge(self, cell: NotebookNode, index: int) -> None:
        """Run a judged test.

        Its visible self-check decides nothing, and runs only for later cells, or to be compared with the saved run.
        """
        name, about = grade_id(cell), cell_metadata(cell)
        self_check = self.master.released_source(name)
        if has_run := self._is_needed(self_check, index):
            self._run(cell, self_check, index)
        self.asked = {}
        verdict = self.judge.judge(self.master.judged[name], self.seconds)
        about["verdict"], about["asked"] = from_dict(asdict(verdict)), list(self.asked)
        if verdict.credit == 1:
            return
        if not has_run and "saved" in about and not about["saved"]["error"]:
            self._run(cell, self_check, index)
        about["crashes"] = [failure for reply in self.asked.values() for failure in causes.failures_in(reply)]
        about["empty"] = [variable for variable, reply in self.asked.items() if _is_empty(reply)]
        if self.name_is_unknown and verdict.mistake != NOT_ANSWERED:
            about["doubt"] = NO_NAME

    def _show_verdicts(self, nb: NotebookNode) -> None:
        judged = [cell for cell in nb.cells if "verdict" in cell_metadata(cell)]
        auto_grades = read_record(self.master, nb).auto_grades if judged else {}
        for cell in judged:
            cell.outputs = verdict_outputs(auto_grades[grade_id(cell)], cell.execution_count)


def _is_empty(reply: dict[str, Any]) -> bool:
    return "missing" in reply or ("value" in reply and reply["value"] in (None, "") and not reply.get("printed"))
