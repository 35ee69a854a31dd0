"""Runs treegrade's own commands for the desk's buttons.

Each is a child process, because grading forks its workers, which is not safe in a server with threads.
"""

import atexit
import contextlib
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from flask import abort, current_app

from treegrade.errors import explain
from treegrade.grading.course.folder import CONFIG, Course

TOKEN_VARIABLE = "TREEGRADE_LMS_TOKEN"
_PROGRESS = re.compile(r"\t(\d+)\t(\d+)")  # As `cli.output.progress` writes it.
_ADVICE = re.compile(r"Next\b.*`treegrade ")  # The page's own buttons are the next step.
_starting = threading.Lock()

# The words of a treegrade command, or a function to call.
Task = Sequence[str] | Callable[[], object]


@dataclass
class Job:
    assignment: str
    step: str  # The part of the assignment's page that shows it.
    title: str
    tasks: list[Task]  # The first that fails ends the job.
    token: str = field(default="", repr=False)  # For the LMS. It is forgotten when the job ends.
    afterwards: Callable[[bool], object] = bool  # Called however the job ends, with whether it succeeded.
    folder: str = ""  # Where dropped files are. Messages name them without it.
    lines: list[str] = field(default_factory=list)
    progress: tuple[int, int] | None = None
    state: str = "running"  # Then "done", "failed" or "stopped".
    _process: subprocess.Popen[str] | None = None
    _is_stopping: bool = False

    def run(self, course: Course) -> None:
        atexit.register(self.stop)
        succeeded = False
        try:
            try:
                succeeded = all(not self._is_stopping and self._do(course, task) for task in self.tasks)
            finally:
                self.afterwards(succeeded)
        except Exception as error:
            succeeded = False
            self.lines.append(f"Error: {explain(error) or repr(error)}")
        finally:
            atexit.unregister(self.stop)
            self.token, self.state = "", "done" if succeeded else "stopped" if self._is_stopping else "failed"

    def stop(self) -> None:
        """Stop the job. Every command is safe to stop at any moment."""
        self._is_stopping = True
        if (process := self._process) and process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM) if os.name == "posix" else process.terminate()

    def _do(self, course: Course, task: Task) -> bool:
        if callable(task):
            task()
            return True
        with subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "treegrade", *task],
            cwd=course.root if (course.root / CONFIG).exists() else Path.cwd(),
            env=self._environment(task[0]),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as self._process:
            if self._is_stopping:
                self.stop()
            for line in self._process.stdout or ():
                self._note(line.rstrip())
        self.progress = None
        return self._process.returncode == 0

    def _environment(self, command: str) -> dict[str, str]:
        variables = os.environ | {"TREEGRADE_PROGRESS": "lines", "PYTHONIOENCODING": "utf-8"}
        token = self.token or variables.get(TOKEN_VARIABLE)
        variables.pop(TOKEN_VARIABLE, None)
        return variables | ({TOKEN_VARIABLE: token} if token and command in ("collect", "send") else {})

    def _note(self, line: str) -> None:
        if counts := _PROGRESS.fullmatch(line):
            self.progress = int(counts[1]), int(counts[2])
        elif line and not _ADVICE.match(line):
            self.lines.append(line.replace(self.folder + os.sep, "") if self.folder else line)


def latest_job() -> Job | None:
    return current_app.extensions.get("job")


def refuse_if_busy() -> None:
    if (job := latest_job()) and job.state == "running":
        abort(409, f"{job.title} is still running for {job.assignment}. Wait for it to finish, or stop it.")


def start(course: Course, job: Job) -> None:
    with _starting:
        refuse_if_busy()
        current_app.extensions["job"] = job
    threading.Thread(target=job.run, args=(course,), daemon=True).start()
