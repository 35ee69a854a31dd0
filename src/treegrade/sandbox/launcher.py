"""Starts kernels for one Python: forked from its template where that is safe, and as new processes elsewhere."""

import atexit
import contextlib
import json
import os
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from . import folders
from .policy import Policy

CAN_FORK = sys.platform == "linux"

# Loads this folder as a package of its own, so that a kernel imports nothing else of treegrade's
# and can run under any Python that has ipykernel.
BOOTSTRAP = """
import importlib, sys, types
sys.path = [path for path in sys.path if path]
folder, entry, *arguments = sys.argv[1:]
sys.argv = ["ipykernel_launcher"]
sys.modules["_sandbox"] = types.ModuleType("_sandbox")
sys.modules["_sandbox"].__path__ = [folder]
getattr(importlib.import_module("_sandbox.template"), entry)(*arguments)
"""
INHERITED = ("LD_LIBRARY_PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT")


@dataclass
class StartedKernel:
    pid: int
    channel: socket.socket
    release: Callable[[], object]  # Call once its processes are killed.


class Launcher:
    def __init__(self, python: str, variables: dict[str, str]) -> None:
        self.python, self.variables = python, variables
        self.home = Path(tempfile.mkdtemp(prefix="treegrade-")).resolve()
        self.log = self.home / "log"
        self.owner = os.getpid()
        self.lock = threading.Lock()
        self.template: subprocess.Popen[bytes] | None = None
        atexit.register(self.close)

    def warm_up(self) -> None:
        """Start loading the template, without waiting. Processes that fork after this share it."""
        with self.lock:
            if CAN_FORK and self.template is None:
                self.requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
                with theirs:
                    self.template = self._spawn(
                        ["run_template", str(theirs.fileno()), str(self.home)],
                        pass_fds=[theirs.fileno()],
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.DEVNULL,
                    )

    def start(self, scratch: Path, policy: Policy) -> StartedKernel:
        settings = asdict(replace(policy, hidden=[*policy.hidden, str(self.home.parent)]))
        if not (CAN_FORK and policy.warm):
            return self._start_cold(scratch, settings)
        self.warm_up()
        (channel, their_channel), (lifeline, their_lifeline) = socket.socketpair(), socket.socketpair()
        with their_channel, their_lifeline:
            request = json.dumps({"scratch": str(scratch), "settings": settings}).encode()
            socket.send_fds(self.requests, [request], [their_channel.fileno(), their_lifeline.fileno()])
        if not (pid := lifeline.recv(20)):
            raise ConnectionError
        return StartedKernel(int(pid), channel, lifeline.close)

    def _start_cold(self, scratch: Path, settings: dict[str, Any]) -> StartedKernel:
        arguments = ["run_cold", str(scratch), json.dumps(settings), str(os.getpid())]
        process = self._spawn(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        channel, relay = socket.socketpair()
        # Windows can neither pass a socket to a child nor wait on a pipe with a time limit.
        for source, sink in ((process.stdout, relay.makefile("wb")), (relay.makefile("rb"), process.stdin)):
            threading.Thread(target=_pump, args=[source, sink, relay], daemon=True).start()
        return StartedKernel(process.pid, channel, process.wait)

    def _spawn(self, arguments: list[str], **options: Any) -> subprocess.Popen[bytes]:
        caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        environment = {
            **{name: os.environ[name] for name in INHERITED if name in os.environ},
            **dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR", "TEMP"], str(self.home)),
            # One thread each: sums add up in the same order, and the template is safe to fork.
            **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
            "JOBLIB_MULTIPROCESSING": "0",
            "LANG": "C.UTF-8",
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            "MPLCONFIGDIR": str(caches / "treegrade" / "matplotlib"),
            "NBGRADER_EXECUTION": "autograde",
            "PATH": os.pathsep.join([str(Path(self.python).parent), os.defpath]),
            "PYTHONHASHSEED": "0",
            "USER": "student",
            "PYTHONUSERBASE": site.getuserbase(),
            **self.variables,
        }
        command = [self.python, "-c", BOOTSTRAP, str(Path(__file__).parent), *arguments]
        with self.log.open("ab") as log:
            return subprocess.Popen(
                command, env=environment, cwd=self.home, stderr=log, start_new_session=True, **options
            )

    def last_words(self) -> str:
        lines = self.log.read_text(errors="replace").strip().splitlines() if self.log.exists() else []
        return lines[-1] if lines else "it was killed"

    def close(self) -> None:
        if os.getpid() == self.owner:
            if self.template:
                self.template.terminate()
                self.template.wait()
            folders.remove(self.home)


def _pump(source: Any, sink: Any, relay: socket.socket) -> None:
    with contextlib.suppress(OSError), source, sink:
        while chunk := source.read1(2**16):
            sink.write(chunk)
            sink.flush()
    with contextlib.suppress(OSError), relay:
        relay.shutdown(socket.SHUT_RDWR)


@cache
def launcher(python: str, variables: tuple[tuple[str, str], ...]) -> Launcher:
    return Launcher(python, dict(variables))
