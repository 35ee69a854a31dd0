"""Which files a kernel can reach, enforced by Linux's Landlock."""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446  # The same on every architecture.
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, TRUNCATE = 1 << 0, 1 << 1, 1 << 2, 1 << 3, 1 << 14
MAKE_SPECIAL = 1 << 6 | 1 << 9 | 1 << 10 | 1 << 11  # Devices, sockets and pipes.
SCOPE_SOCKETS_AND_SIGNALS = 0b11
SCOPES_SINCE = 6

SYSTEM = """
    /bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/share /usr/local/bin /usr/local/lib
    /etc/ld.so.cache /etc/localtime /etc/fonts /etc/mime.types /etc/os-release /etc/ssl/openssl.cnf
    /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system/cpu /sys/fs/cgroup
    /dev/zero /dev/random /dev/urandom
"""
NETWORK = "/etc/hosts /etc/resolv.conf /etc/nsswitch.conf /etc/ssl/certs /etc/pki/tls/certs /etc/pki/ca-trust"

Rules = tuple[tuple[str, int], ...]


def version() -> int:
    """The version that works. RHEL 9.7 reports 6, but refuses the scopes that came with it."""
    reported = max(_libc().syscall(CREATE_RULESET, None, 0, 1), 0)
    if reported >= SCOPES_SINCE:
        try:
            os.close(_ruleset(reported)[0])
        except OSError:
            return SCOPES_SINCE - 1
    return reported


def _ruleset(abi: int) -> tuple[int, int]:
    """A new ruleset, and the kinds of access that it handles."""
    handled = (1 << {1: 13, 2: 14}.get(abi, 15)) - 1
    scoped = SCOPE_SOCKETS_AND_SIGNALS if abi >= SCOPES_SINCE else 0
    return _call(CREATE_RULESET, struct.pack("QQQ", handled, 0, scoped), 24, 0), handled


@cache
def reading_rules(
    readable: tuple[str, ...], importable: tuple[str, ...], hidden: tuple[str, ...], network: bool
) -> Rules:
    """Python, its libraries and the system's programs, less the hidden paths and any copy of treegrade."""
    prefixes = {Path(sys.prefix), Path(sys.base_prefix)}
    python = [prefix / part for prefix in prefixes for part in ("bin", "lib", "lib64", "share", "pyvenv.cfg")]
    imports = _existing([*filter(None, sys.path), *importable])
    roots = imports | _existing([*python, *SYSTEM.split(), *(NETWORK.split() if network else ()), *readable])
    copies = [
        copy
        for root in roots
        for pattern in ("treegrade", "python3*/*-packages/treegrade")
        for copy in root.glob(pattern)
        if copy.is_dir()
    ]
    secret = _existing([*hidden, *copies, Path(__file__).parents[1]])
    return tuple({rule for root in roots for rule in _around(root, secret, imports)})


def _existing(paths: Iterable[str | Path]) -> set[Path]:
    return {Path(path).resolve() for path in paths if os.access(path, os.F_OK)}


def _around(path: Path, secret: set[Path], imports: set[Path]) -> Iterator[tuple[str, int]]:
    """The paths to allow around the hidden ones.

    Landlock can only allow, so a folder that holds a secret is allowed entry by entry.
    """
    if path in secret:
        return
    if not any(path in hidden.parents for hidden in secret):
        yield str(path), EXECUTE | READ_FILE | (READ_DIR if path.is_dir() else 0)
        return
    if path in imports:
        yield str(path), READ_DIR
    for entry in path.iterdir():
        if not entry.is_symlink():
            yield from _around(entry, secret, imports)


def restrict(rules: Rules, scratch: str, abi: int) -> None:
    """From now on this process and its children read by `rules`, and write in `scratch` alone."""
    ruleset, handled = _ruleset(abi)
    own = [
        (scratch, ~MAKE_SPECIAL),
        (os.devnull, READ_FILE | WRITE_FILE | TRUNCATE),
        ("/proc/self", READ_FILE | READ_DIR),
    ]
    for path, access in (*rules, *own):
        try:
            opened = os.open(path, os.O_PATH)
        except (FileNotFoundError, PermissionError):
            continue
        _call(ADD_RULE, ruleset, 1, struct.pack("=Qi", access & handled, opened), 0)
        os.close(opened)
    _call(RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _call(number: int, *args: object) -> int:
    if (result := _libc().syscall(number, *args)) < 0:
        raise OSError(ctypes.get_errno(), f"Landlock call {number} failed")
    return int(result)
