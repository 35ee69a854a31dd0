"""The grader's end of one kernel. Whatever comes back from it is untrusted."""

import contextlib
import json
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from treegrade.errors import UserError

from . import folders, watch
from .launcher import Launcher
from .policy import MB, Policy

TICK = 0.05
MAX_MESSAGE = 16 * MB
START_SECONDS = 120

Listener = Callable[[str, dict[str, Any], int], None]  # A message's kind, content and size.


class KernelStopped(Exception):
    """The kernel cannot go on."""

    def __init__(self, error: str, why: str) -> None:
        super().__init__(why)
        self.error = error


def _fill_scratch_folder(scratch: Path, policy: Policy, files: folders.Files) -> Path:
    """Fill a kernel's scratch folder, and return the folder that its notebook runs in."""
    work = scratch / policy.work_folder
    folders.write(work, files, mode=0o777)  # A shipped program must run, and a zip keeps no modes.
    (scratch / "home").mkdir()
    links = {Path(os.path.normpath(work / name)): target for name, target in policy.links.items()}
    links |= {scratch / "home" / Path(module).name: module for module in policy.modules}
    for link, target in sorted(links.items()):
        if not any(parent in links for parent in link.parents) and not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(OSError):  # Windows lets few users make links.
                link.symlink_to(target)
    return work


def _why_not_started(launcher: Launcher) -> str:
    cause = launcher.last_words()
    if "No module named" in cause or "PermissionError" in cause:
        advice = "Check that it has ipykernel, and that its environment is on a Linux disk (in WSL 2, not in /mnt/c)"
    elif "Landlock" in cause or "prctl" in cause or "seccomp" in cause:
        advice = "This Linux refuses a part of confinement, so grade on another"
    else:
        advice = "Put that right"
    return f"{launcher.python} could not start a kernel ({cause}). {advice}, then run the command again."


class Kernel:
    def __init__(self, launcher: Launcher, policy: Policy, files: folders.Files) -> None:
        self.scratch = Path(tempfile.mkdtemp(dir=launcher.home))
        self.work = _fill_scratch_folder(self.scratch, policy, files)
        given = sum(map(len, files.values()))
        entries = sum(name.count("/") + 1 for name in (*files, *policy.links, *policy.modules))
        self.policy = replace(policy, disk=policy.disk + given, files=policy.files + entries)
        self.buffer = bytearray()
        self.step = 0  # The statement of the current cell that was last begun.
        self.clock = watch.Clock()
        self.running = False
        try:
            self.process = launcher.start(self.scratch, self.policy)
            self.running = True
            self._await_reply(START_SECONDS, None)
        except (KernelStopped, ConnectionError):
            self.close()
            raise UserError(_why_not_started(launcher)) from None

    def request(self, request: dict[str, Any], seconds: float, listener: Listener | None = None) -> dict[str, Any]:
        self.step = 0
        self.clock = watch.Clock()
        try:
            self.process.channel.settimeout(START_SECONDS)
            self.process.channel.sendall(json.dumps(request).encode() + b"\n")
        except OSError:
            raise KernelStopped("DeadKernelError", "ended the kernel") from None
        return self._await_reply(seconds, listener)

    def check_limits(self) -> None:
        processes = watch.members(self.process.pid)
        self.clock.tick(processes)
        if not any(process.pid == self.process.pid for process in processes):
            raise KernelStopped("DeadKernelError", "ended the kernel")
        if why := watch.excess(processes, self.scratch, self.policy):
            raise KernelStopped("ResourceLimitError", why)

    def _await_reply(self, seconds: float, listener: Listener | None) -> dict[str, Any]:
        self.process.channel.settimeout(TICK)
        searched = 0
        while True:
            if (end := self.buffer.find(b"\n", searched)) >= 0:
                kind, content = self._take_message(end)
                searched = 0
                if kind == "reply":
                    return content
                if kind == "step" and isinstance(content.get("number"), int):
                    self.step = content["number"]
                elif listener:
                    listener(kind, content, end)
            else:
                searched = len(self.buffer)
                if self._receive():
                    self.check_limits()
            # A kernel that sends output without a pause must be checked too.
            if time.monotonic() - self.clock.last > 2 * TICK:
                self.check_limits()
            if self.clock.seconds > seconds:
                raise KernelStopped("CellTimeoutError", f"ran for more than {seconds:g} seconds")

    def _receive(self) -> bool:
        """Wait a moment for more. True if the kernel stayed silent."""
        try:
            chunk = self.process.channel.recv(2**18)
        except TimeoutError:
            return True
        except OSError:
            chunk = b""
        if not chunk:
            raise KernelStopped("DeadKernelError", "ended the kernel")
        self.buffer += chunk
        if len(self.buffer) > MAX_MESSAGE:
            raise KernelStopped("ResourceLimitError", f"gave one output of more than {MAX_MESSAGE // MB} MB")
        return False

    def _take_message(self, end: int) -> tuple[str, dict[str, Any]]:
        line = self.buffer[:end]
        del self.buffer[: end + 1]
        with contextlib.suppress(ValueError, RecursionError):
            match json.loads(line):
                case [str(kind), dict(content)]:
                    return kind, content
        raise KernelStopped("DeadKernelError", "broke the kernel's connection")

    def stop(self) -> None:
        if self.running:
            self.running = False
            watch.kill(self.process.pid)
            self.process.channel.close()
            self.process.release()

    def files(self) -> folders.Files:
        """Stop the kernel and read what it left beside the notebook."""
        self.stop()
        try:
            if self.work.resolve() != self.work:  # The kernel has put a link in its place.
                return {}
            return folders.read(self.work, self.policy.disk, self.policy.files, lambda name: name == "__pycache__")
        except (folders.FolderTooLarge, OSError):
            return {}

    def close(self) -> None:
        self.stop()
        folders.remove(self.scratch)
