"""What a form shows of its notebook's run: each student's own data and options, and the results of a Try."""

import contextlib
import json
import re
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from treegrade.grading.course.assignment import Assignment
from treegrade.live.errors import NotAccepted
from treegrade.live.forms.fields import Field, Form
from treegrade.live.forms.filling import Answers, Options, cell_sources
from treegrade.live.forms.runner import Cells, Output, Runner

_LETTERED = re.compile(r"^[ \t]*(?:[-*] +)?\**\(?([A-Za-z])\**[.):]\**[ \t]+(\S.*)\n?", re.MULTILINE)
_PRINT_OPTIONS = """\
print(__import__("json").dumps(
    (lambda o: [*o.items()] if isinstance(o, dict) else [(v, v) for v in o])({}), default=lambda v: v.item()
))"""
WARM_UP_NAME = "Warm up"


@dataclass
class Page:
    """The form for one name. Lettered lines that became options are gone from its prose and outputs."""

    prose: dict[int, str]
    outputs: dict[float, list[Output]]
    options: Options = field(default_factory=dict)


class FormPreview:
    """Runs a form's cells for its page. Pictures have a kernel of their own, so that scores never wait for them."""

    def __init__(self, assignment: Assignment, form: Form) -> None:
        self.form = form
        self._for_scores = [Runner(assignment, form.given) for _ in range(2 if form.tries else 1)]
        self._for_pictures = Runner(assignment, form.plots, is_urgent=False)
        self._drawing = ThreadPoolExecutor(1)
        self._wanted: dict[tuple[str, int], tuple[str, Future[list[Output]]]] = {}  # By browser and cell, the latest.
        self._lock = threading.Lock()
        self.page = lru_cache(maxsize=3000)(self._page)

    @property
    def pids(self) -> list[int]:
        kernels = (runner.kernel for runner in (*self._for_scores, self._for_pictures))
        return [kernel.process.pid for kernel in kernels if kernel]

    def warm_up(self) -> None:
        """Start the kernels before the class asks for them. Where they cannot fork, that takes seconds."""
        for runner in [*self._for_scores, *([self._for_pictures] if self.form.plots else [])]:
            self._drawing.submit(self._run, runner, WARM_UP_NAME, {}, set())

    def close(self) -> None:
        self._drawing.shutdown(wait=False, cancel_futures=True)
        for runner in (*self._for_scores, self._for_pictures):
            runner.close()

    def try_out(self, name: str, answers: Answers, cell: int) -> list[Output]:
        """What the cells after an answer print, without their pictures."""
        shown = {float(at) for at in self.form.tries[cell] if at not in self.form.plots}
        outputs = self._run(self._runner(name), name, answers, shown)
        return [output for own in outputs.values() for output in own]

    def pictures(self, name: str, answers: Answers, cell: int, browser: str) -> "Future[list[Output]]":
        """The pictures of one plot cell, or of the cells after an answer.

        A browser's newer request cancels its own earlier one, if that still waits.
        """
        shown = {float(at) for at in self.form.tries.get(cell, [cell]) if at in self.form.plots}
        asked = repr((name, cell, answers))

        def draw() -> list[Output]:
            return [output for own in self._run(self._for_pictures, name, answers, shown).values() for output in own]

        with self._lock:
            if (earlier := self._wanted.get((browser, cell))) and earlier[0] != asked:
                earlier[1].cancel()
            # Teammates often ask for the same picture.
            same = (future for what, future in self._wanted.values() if what == asked and not _has_failed(future))
            future = next(same, None) or self._drawing.submit(draw)
            self._wanted[browser, cell] = asked, future
            return future

    def _runner(self, name: str) -> Runner:
        return self._for_scores[hash(name) % len(self._for_scores)]

    def _run(
        self, runner: Runner, name: str, answers: Answers, shown: set[float], extra: Cells | None = None
    ) -> dict[float, list[Output]]:
        """Run the notebook as far as the last of the `shown` cells."""
        filled = cell_sources(self.form, name, answers)
        skipped = set() if runner is self._for_pictures else self.form.plots
        code: Cells = {
            at: filled.get(at, cell.source)
            for at, cell in self.form.cells.items()
            if cell.cell_type == "code" and at not in skipped
        }
        first_answer, last = min(self.form.fields), max(shown, default=0)
        opening = {at: source for at, source in code.items() if at < first_answer}
        rest = {at: source for at, source in code.items() if at not in opening} | (extra or {})
        return runner.run(name, opening, {at: rest[at] for at in sorted(rest) if at <= last}, shown)

    def _page(self, name: str) -> Page:
        form, every_field = self.form, [each for own in self.form.fields.values() for each in own]
        computed = _computed_options(form)
        printers = {at: _PRINT_OPTIONS.format(each.options) for at, each in computed.items()}
        outputs = self._run(self._runner(name), name, {}, {*form.given, *computed}, printers)
        page = Page(dict(form.prose), {at: _joined_streams(outputs[at]) for at in form.given})
        page.options |= {each.key: _printed_options(each, outputs[at]) for at, each in computed.items()}
        page.options |= {f.key: _listed(f.options) for f in every_field if isinstance(f.options, list | dict)}
        page.options |= {key: _take_lettered_lines(page, above) for key, above in form.lettered.items()}
        return page


def _has_failed(future: "Future[list[Output]]") -> bool:
    return future.cancelled() or future.done() and future.exception() is not None


def _computed_options(form: Form) -> dict[float, Field]:
    """The fields whose options are Python, each with a position just before its cell, at which to run that."""
    return {
        at - 1 / (number + 2): each
        for at, own in form.fields.items()
        for number, each in enumerate(own)
        if each.options and isinstance(each.options, str)
    }


def _listed(options: list[Any] | dict[str, str]) -> list[tuple[Any, str]]:
    return list(options.items()) if isinstance(options, dict) else [(value, str(value)) for value in options]


def _printed_options(asking: Field, outputs: list[Output]) -> list[tuple[Any, str]]:
    with contextlib.suppress(ValueError):
        return [(value, str(label)) for value, label in json.loads("".join(o.get("text", "") for o in outputs))]
    cause = "".join(output.get("evalue", "") for output in outputs)
    raise NotAccepted(f"The options of `{asking.variable}` cannot be worked out ({cause}). Tell your instructor.", 500)


def _joined_streams(outputs: list[Output]) -> list[Output]:
    """Copies of the outputs, with consecutive printed pieces joined."""
    joined: list[Output] = []
    for output in outputs:
        if "text" in output and joined and "text" in joined[-1]:
            joined[-1]["text"] += output["text"]
        else:
            joined.append(dict(output))
    return joined


def _take_lettered_lines(page: Page, cells: range) -> list[tuple[Any, str]]:
    """The nearest list such as "A. This" and "B. That", which is taken off the page."""
    for at in reversed(cells):
        if len(found := _LETTERED.findall(page.prose.get(at, ""))) > 1:
            page.prose[at] = _LETTERED.sub("", page.prose[at])
            return found
        for output in page.outputs.get(at, []):
            if len(found := _LETTERED.findall(output.get("text", ""))) > 1:
                output["text"] = _LETTERED.sub("", output["text"])
                return found
    return []
