"""The process that kernels come from: it loads the heavy libraries once, then forks one for each request.

It is started fresh and never sees a notebook, because a fork inherits everything.
"""

import contextlib
import gc
import importlib
import json
import os
import selectors
import signal
import socket
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import psutil

from . import adapt, confine, drawing, folders, leftovers, paths, shortcuts
from . import shell as shells
from .policy import Policy

PRELOADED = """
    numpy pandas pandas.io.formats.html pandas.io.formats.string pandas.plotting._matplotlib matplotlib.pyplot
    sklearn.datasets sklearn.ensemble sklearn.inspection sklearn.linear_model sklearn.metrics
    sklearn.model_selection sklearn.pipeline sklearn.preprocessing ipywidgets
    multiprocessing.heap multiprocessing.synchronize resource
"""
# Code that makes libraries load their fonts, backend and lazy modules. Each piece is skipped if its library is absent.
REHEARSALS = (
    "import matplotlib.pyplot as p; p.plot([0, 1], 'o-', label='a'); p.legend(); p.title('a'); p.show()",
    "import pandas as p, matplotlib.pyplot as m; p.DataFrame({'a': [0.5]}).plot(grid=True); m.show()",
    "import pandas as p; t = p.DataFrame({'a': [0.5], 'b': ['b']}); repr(t.describe()); t._repr_html_()",
    "import sklearn as s; X, y = s.datasets.make_classification(40); s.model_selection.train_test_split(X, y)\n"
    "model = s.ensemble.AdaBoostClassifier(n_estimators=1).fit(X, y).estimators_[0]; repr(model)\n"
    "s.model_selection.cross_val_score(model, X, y, cv=10)",
)


def become_kernel(
    shell: shells.Shell | None,
    scratch: Path,
    policy: Policy,
    enter: Callable[[str], None],
    channel: tuple[IO[bytes], IO[bytes]],
) -> None:
    home = scratch / "home"
    os.chdir(scratch / policy.work_folder)
    os.environ.update(HOME=str(home), TMPDIR=str(home), **policy.environment)
    tempfile.tempdir = str(home)
    enter(str(scratch))
    if policy.confine:
        os.environ["MPLCONFIGDIR"] = str(home)
        adapt.forgive_metadata(scratch)
        adapt.keep_semaphores_private()
    shell = shell or shells.create()
    adapt.fix_randomness()
    adapt.import_from(policy.imports)
    leftovers.skip_installs(home)
    paths.follow_to(Path.cwd(), lambda: shell.role == "student", shell.user_ns)
    leftovers.ignore_colab_folders()
    adapt.import_from_here()
    shells.serve(shell, *channel)


def run_cold(scratch: str, settings: str, grader: str) -> None:
    """One kernel, on standard input and output."""
    if os.name != "posix":
        threading.Thread(target=_end_with, args=[int(grader)], daemon=True).start()
    elif not os.fork():  # It stays outside the sandbox.
        os.closerange(0, 2)
        _end_with(int(grader))
    policy = Policy(**json.loads(settings))
    channel = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    become_kernel(None, Path(scratch), policy, confine.prepare(policy), channel)


def _end_with(grader: int) -> None:
    try:
        psutil.Process(grader).wait()
    finally:
        if os.name == "posix":
            os.killpg(0, signal.SIGKILL)
        os._exit(1)


def run_template(descriptor: str, home: str) -> None:
    """Fork kernels until the last client has gone. A kernel is killed when its own client goes."""
    requests = socket.socket(fileno=int(descriptor))
    shell = _warm_shell()
    waiting = selectors.PollSelector()
    waiting.register(requests, selectors.EVENT_READ)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        while True:
            for key, _ in waiting.select():
                if key.data:
                    waiting.unregister(key.fd)
                    os.close(key.fd)
                    _end(key.data)
                    continue
                request, descriptors, _, _ = socket.recv_fds(requests, 2**17, 2)
                if not request:
                    return
                channel, lifeline = descriptors
                pid = _fork(shell, channel, **json.loads(request))
                waiting.register(lifeline, selectors.EVENT_READ, pid)
                with contextlib.suppress(ConnectionError):
                    os.write(lifeline, str(pid).encode())
    finally:
        for key in waiting.get_map().values():
            if key.data:
                _end(key.data)
        folders.remove(Path(home))


def _warm_shell() -> shells.Shell:
    gc.disable()
    shortcuts.remember_inspections()
    shell = shells.create()
    for source in (*(f"import {module}" for module in PRELOADED.split()), *REHEARSALS):
        with contextlib.suppress(Exception):
            exec(source, {})
    shell.run_cell("None", silent=True)
    shell.run_cell("1 / 0", silent=True)
    drawing.stop_redrawing()
    importlib.invalidate_caches()
    # A collection in a fork would touch, and so copy, every page of the template.
    gc.freeze()
    gc.enable()
    return shell


def _fork(shell: shells.Shell, channel: int, scratch: str, settings: dict[str, Any]) -> int:
    policy = Policy(**settings)
    enter = confine.prepare(policy)
    if pid := os.fork():
        with contextlib.suppress(OSError):  # Both set the group, so that neither has to wait.
            os.setpgid(pid, pid)
        os.close(channel)
        return pid
    try:
        os.setpgid(0, 0)
        os.nice(5)  # The grader that watches this kernel must get its turn.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.closerange(3, channel)
        os.closerange(channel + 1, 2**16)
        os.set_inheritable(channel, False)
        become_kernel(shell, Path(scratch), policy, enter, (os.fdopen(channel, "rb"), os.fdopen(os.dup(channel), "wb")))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _end(pid: int) -> None:
    """Kill and reap a kernel.

    It is reaped only here, so until now its process id cannot have passed to another process.
    """
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
