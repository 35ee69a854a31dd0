"""The Python that runs a course's notebooks, and what is installed in it."""

import contextlib
import os
import site
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from jupyter_client.kernelspec import KernelSpecManager, NoSuchKernel

from treegrade.sandbox.launcher import Launcher, launcher
from treegrade.sandbox.policy import Policy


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
    """The libraries and shared data within a kernel's reach. Installing or upgrading one changes this list."""
    prefixes = {Path(kernel_python(name)[0]).parents[1] for name in kernel_names}
    packages = [
        folder
        for prefix in prefixes
        for form in ("lib/python*/*-packages", "Lib/site-packages")
        for folder in prefix.glob(form)
    ]
    names = [Path(path).name for path in (*policy.modules, *policy.readable) if Path(path).exists()]
    for folder in (*map(str, packages), site.getusersitepackages(), *policy.imports, *policy.readable):
        with contextlib.suppress(OSError):
            names += [name for name in os.listdir(folder) if not name.startswith((".", "__"))]  # noqa: PTH208
    return sorted(names)
