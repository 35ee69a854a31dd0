"""The Python that runs a course's notebooks, and what is installed in it."""

import contextlib
import os
import shutil
import site
import stat
import sys
from collections import deque
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from jupyter_client.kernelspec import KernelSpecManager, NoSuchKernel

from treegrade.sandbox.launcher import Launcher, launcher
from treegrade.sandbox.policy import Policy

MAX_WATCHED = 2000


def kernel_python(kernel_name: str) -> tuple[str, tuple[tuple[str, str], ...]]:
    """The Python that the kernel's specification names, or else our own, with its environment variables."""
    with contextlib.suppress(NoSuchKernel):
        spec = KernelSpecManager().get_kernel_spec(kernel_name or "python3")
        python = Path(spec.argv[0])
        if python.is_absolute() and python.name.lower().startswith("python") and python.exists():
            return str(python), tuple(sorted(spec.env.items()))
    return sys.executable, ()


@cache
def launcher_for(kernel_name: str) -> Launcher:
    return launcher(*kernel_python(kernel_name))


def installed(kernel_names: Iterable[str], policy: Policy) -> list[str]:
    """The libraries and shared data within a kernel's reach. Installing, upgrading or editing one changes this list."""
    prefixes = {Path(kernel_python(name)[0]).parents[1] for name in kernel_names}
    packages = [
        folder
        for prefix in prefixes
        for form in ("lib/python*/*-packages", "Lib/site-packages")
        for folder in prefix.glob(form)
    ]
    names = [version for path in (*policy.modules, *policy.imports, *policy.readable) for version in _versions(path)]
    programs = os.pathsep.join([*(str(prefix / "bin") for prefix in prefixes), os.defpath])
    names += ["Graphviz"] if shutil.which("dot", path=programs) else []
    for folder in (*map(str, packages), site.getusersitepackages()):
        with contextlib.suppress(OSError):
            names += [name for name in os.listdir(folder) if not name.startswith((".", "__"))]  # noqa: PTH208
    return sorted(names)


def _versions(top: str) -> list[str]:
    """The name, size and time of a file, or of the files in a folder. Of a huge folder, those nearest its top."""
    found: list[str] = []
    pending = deque([Path(top)])
    while pending and len(found) < MAX_WATCHED:
        with contextlib.suppress(OSError):
            status = (path := pending.popleft()).stat()
            if is_folder := stat.S_ISDIR(status.st_mode):
                pending.extend(
                    sorted(each for each in path.iterdir() if not each.name.startswith((".", "__pycache__")))
                )
            found.append(path.name if is_folder else f"{path.name} {status.st_size} {status.st_mtime_ns}")
    return found + [path.name for path in pending]
