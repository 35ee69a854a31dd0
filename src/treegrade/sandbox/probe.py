"""Proves that confinement works on this machine, before any student's code relies on it."""

import json

from treegrade.errors import UserError

from .kernel import START_SECONDS, Kernel, KernelStopped
from .launcher import Launcher
from .policy import Policy

# Libraries that the template loaded prove nothing by being imported again, so their files are read.
_PROGRAM = """
import importlib, os, socket, sys

def succeeds(action):
    try:
        action()
    except OSError:
        return False
    return True

def read(path):
    os.listdir(path) if os.path.isdir(path) else open(path, "rb").close()

def find_fault(private, outside, network):
    libraries = [sys.modules.get(name) for name in ("os", "ipykernel", "numpy", "pandas", "sklearn", "matplotlib")]
    for file in filter(None, (getattr(library, "__file__", None) for library in libraries)):
        if not (succeeds(lambda: read(file)) and succeeds(lambda: read(os.path.dirname(file)))):
            return ["libraries", file]
    for path in private:
        if succeeds(lambda: read(path)):
            return ["read", path]
    if succeeds(lambda: open(outside, "x").close()):
        return ["write", outside]
    if not network and succeeds(lambda: socket.socket().close()):
        return ["socket", ""]
"""
_FAULTS = {
    "libraries": (
        "a confined kernel cannot read its own libraries ({}). Landlock's rules do not hold on some file systems, such "
        "as WSL 2's /mnt/c. Make Python's environment on a Linux disk (in WSL 2, in your home folder)"
    ),
    "read": "a confined kernel can read {}. Move the course to a Linux disk, away from Python's own folders",
    "write": "a confined kernel can write {}, outside its folder. Grade on another Linux",
    "socket": "a confined kernel can open a socket{}. Grade on another Linux",
}

_proven: set[tuple[str, str]] = set()


def prove(launcher: Launcher, policy: Policy) -> None:
    """Run the probe, and raise UserError with the cause if it fails.

    It runs once for each policy, and workers that fork later inherit that.
    """
    if not policy.confine or (key := (launcher.python, repr(policy))) in _proven:
        return
    kernel = Kernel(launcher, policy, {})
    outside = launcher.home / f"{kernel.scratch.name}.probe"
    source = f"{_PROGRAM}\nfault = find_fault({policy.hidden!r}, {str(outside)!r}, {policy.network})"
    try:
        reply = kernel.request(
            {"source": f"{source}\nassert not fault, __import__('json').dumps(fault)"}, START_SECONDS
        )
    except KernelStopped as stop:
        reply = {"error": stop.error, "message": str(stop)}
    finally:
        kernel.close()
    if reply.get("error") == "AssertionError":
        kind, path = json.loads(reply["message"])
        raise UserError(f"Nothing was graded: {_FAULTS[kind].format(path)}, then run the command again.")
    if "error" in reply:
        cause = f"{reply['error']}: {reply.get('message')}"
        is_unreadable = reply["error"] in ("ModuleNotFoundError", "ImportError", "PermissionError")
        other = f"a confined kernel cannot run ({cause}). Check c.Sandbox's limits"
        fault = _FAULTS["libraries"].format(cause) if is_unreadable else other
        raise UserError(f"Nothing was graded: {fault}, then run the command again.")
    _proven.add(key)
