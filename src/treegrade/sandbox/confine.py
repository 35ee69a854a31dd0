"""The only entry point to the Linux-only confinement code."""

import ctypes
import os
import struct
import sys
from collections.abc import Callable

from .policy import Policy

PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 1, 22, 38
SECCOMP_MODE_FILTER, SIGKILL = 2, 9
CAP_DAC_READ_SEARCH = 1 << 2


def unavailable() -> str | None:
    """Why this machine cannot confine a kernel, if it cannot."""
    if sys.platform != "linux":
        return "confinement needs Linux"
    from . import landlock, seccomp

    if not landlock.version():
        return "this Linux has no Landlock (5.13 or later, with Landlock switched on)"
    try:
        seccomp.library()
    except OSError:
        return "libseccomp is not installed"
    return None


def prepare(policy: Policy, abi: int | None = None) -> Callable[[str], None]:
    """Do the slow part once, before forking. The result confines its caller to a scratch folder, for good."""
    if not policy.confine:
        return lambda scratch: None
    from . import landlock, seccomp

    version = abi or landlock.version()
    rules = landlock.reading_rules(
        (*policy.readable, *policy.modules), tuple(policy.imports), tuple(policy.hidden), policy.network
    )
    compiled = seccomp.program(policy.network, None)

    def confine(scratch: str) -> None:
        program = compiled if version >= landlock.SCOPES_SINCE else seccomp.program(policy.network, os.getpid())
        _limit_resources(policy)
        _libc("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _drop_capabilities()
        _libc("prctl", PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0)
        landlock.restrict(rules, scratch, version)
        buffer = ctypes.create_string_buffer(program)
        described = struct.pack("HP", len(program) // 8, ctypes.addressof(buffer))
        _libc("prctl", PR_SET_SECCOMP, SECCOMP_MODE_FILTER, described, 0, 0)

    return confine


def _limit_resources(policy: Policy) -> None:
    import resource

    with open("/proc/self/statm") as statm:  # noqa: PTH123
        in_use = int(statm.read().split()[5]) * resource.getpagesize()
    for kind, wanted in (
        (resource.RLIMIT_DATA, in_use + policy.memory),
        (resource.RLIMIT_FSIZE, policy.disk),
        (resource.RLIMIT_NOFILE, 1024),
        (resource.RLIMIT_CORE, 0),
    ):
        ceiling = resource.getrlimit(kind)[1]
        limit = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        resource.setrlimit(kind, (limit, limit))


def _drop_capabilities() -> None:
    """Drop the process's capabilities.

    Root keeps one, so that it can still reach a Python in someone's home, and Landlock limits that one.
    """
    header, held = struct.pack("Ii", 0x20080522, 0), (ctypes.c_uint32 * 6)()
    _libc("capget", header, held)
    kept = held[1] & CAP_DAC_READ_SEARCH
    _libc("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))


def _libc(name: str, *args: object) -> None:
    words = [ctypes.c_ulong(arg) if isinstance(arg, int) else arg for arg in args]
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*words):
        raise OSError(ctypes.get_errno(), f"{name} failed")
