"""Finds the judge for the hidden test that is running, which may be in the instructor's own JupyterLab."""

import os
import sys
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from treegrade.judge.library import FOLDER, read_folder
from treegrade.judge.runner import Judge, active
from treegrade.sandbox.answers import answer
from treegrade.sandbox.folders import Files

PASSED = "The hidden test passes: your answer earns every point."


def current() -> Judge:
    if judge := active.get(None):
        return judge
    if os.environ.get("NBGRADER_EXECUTION") == "autograde":
        # An exception would be scored as a quiet zero. A dead kernel fails the submission.
        message = "treegrade: this test needs the judge. Check nbgrader_config.py, or run `treegrade grade`.\n"
        os.write(getattr(sys.stderr, "_original_stdstream_copy", 2), message.encode())
        os._exit(1)
    return _judge_for_this_cell()


@cache
def _judge_for_this_cell() -> Judge:
    """A judge on the instructor's own variables. The next cell gets a new one, which sees any edit to checks/."""
    from IPython import get_ipython

    if not (shell := get_ipython()):
        raise RuntimeError("`student` and `checks` work only while a hidden test runs")

    def finish(result: Any) -> None:
        shell.events.unregister("post_run_cell", finish)
        _judge_for_this_cell.cache_clear()
        if result.success and "HIDDEN TESTS" in result.info.raw_cell:
            print(PASSED)

    shell.events.register("post_run_cell", finish)
    own = Judge(partial(answer, shell.user_ns), lambda name: Path(name).read_bytes(), checks=_checks_nearby())
    own._setup = SimpleNamespace(**shell.user_ns)
    return own


def _checks_nearby() -> Files:
    """The checks/ folder above the working folder. A source notebook runs in its own folder, below the course's."""
    courses = (folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / "nbgrader_config.py").exists())
    return next((read_folder(course / FOLDER) for course in courses), {})
