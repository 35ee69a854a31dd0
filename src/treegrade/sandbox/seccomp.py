"""Which system calls a kernel can make. It closes what Landlock leaves open.

Whatever is not listed fails as if Linux lacked it: sockets, changes to modes, owners and times,
tracing, namespaces, shared memory, and every call that Linux adds later.
"""

import ctypes
import errno
import mmap
import os
import struct
import tempfile
import termios
from collections.abc import Iterator
from functools import cache

ALLOWED = """
    access alarm arch_prctl brk capget chdir clock_getres clock_gettime clock_nanosleep close close_range
    copy_file_range creat dup dup2 dup3 epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd
    eventfd2 execve execveat exit exit_group faccessat faccessat2 fadvise64 fchdir fdatasync flock fork fstat
    fstatfs fsync ftruncate futex get_mempolicy getcpu getcwd getdents getdents64 getegid geteuid getgid
    getgroups getitimer getpeername getpgid getpgrp getpid getppid getpriority getrandom getresgid getresuid
    getrlimit getrusage getsid getsockname getsockopt gettid gettimeofday getuid link linkat lseek lstat
    madvise membarrier mincore mkdir mkdirat mprotect mremap msync munmap nanosleep newfstatat pause pipe
    pipe2 poll ppoll pread64 preadv preadv2 pselect6 pwrite64 pwritev pwritev2 read readlink readlinkat readv
    recvfrom recvmsg rename renameat renameat2 restart_syscall rmdir rseq rt_sigaction rt_sigpending
    rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sched_get_priority_max sched_get_priority_min
    sched_getaffinity sched_getparam sched_getscheduler sched_yield select sendfile sendto set_robust_list
    set_tid_address setitimer setrlimit shutdown sigaltstack stat statfs statx symlink symlinkat sysinfo time
    timer_create timer_delete timer_gettime timer_settime timerfd_create timerfd_gettime timerfd_settime times
    umask uname unlink unlinkat vfork wait4 waitid write writev
"""
NETWORK = "connect sendmmsg sendmsg setsockopt"
# Every process stays in the kernel's group, which is killed as one. A call to leave it reports success, and does
# nothing.
IGNORED = "setsid setpgid"
REFUSED = "chmod fchmod fchmodat chown fchown fchownat lchown utimensat"
# Listing extended attributes is part of copying a file, which copes with their absence.
UNSUPPORTED = "listxattr llistxattr flistxattr"

ALLOW, FAIL = 0x7FFF0000, 0x00050000
MASKED_EQUAL = 7
INT = 0xFFFFFFFF
CLONE_NAMESPACES_OR_PARENT = 0x7E028000
AF_UNIX, AF_INET, AF_INET6, SOCK_STREAM = 1, 2, 10, 1
FCNTLS = (0, 1, 2, 3, 4, 5, 6, 7, 1030)  # Duplicate, flags and locks; not F_SETOWN, which sends signals.
IOCTLS = (termios.TCGETS, termios.TIOCGWINSZ, termios.FIONREAD, termios.FIONBIO, 0x5450, 0x5451)
PRCTLS = (15, 16, 23)  # Set and get a thread's name; read a capability.

Condition = tuple[int, int, int]  # The argument's position, a mask, and the masked value.


def _rules(network: bool, signal_only: int | None) -> Iterator[tuple[int, str, list[Condition]]]:
    for action, names in (
        (ALLOW, ALLOWED),
        (ALLOW, NETWORK if network else ""),
        (FAIL, IGNORED),
        (FAIL | errno.EPERM, REFUSED),
        (FAIL | errno.ENOTSUP, UNSUPPORTED),
        (FAIL | errno.EACCES, "" if network else "socket"),
    ):
        yield from ((action, name, []) for name in names.split())
    for name, position, values in (
        ("socket", 0, (AF_INET, AF_INET6) if network else ()),
        ("fcntl", 1, FCNTLS),
        ("ioctl", 1, IOCTLS),
        ("prctl", 0, PRCTLS),
        ("prlimit64", 0, (0,)),
        ("sched_setaffinity", 0, (0,)),
    ):
        yield from ((ALLOW, name, [(position, INT, value)]) for value in values)
    yield ALLOW, "clone", [(0, CLONE_NAMESPACES_OR_PARENT, 0)]
    # Memory that is both shared and anonymous counts against no limit.
    yield from ((ALLOW, "mmap", [(3, flag, 0)]) for flag in (mmap.MAP_SHARED, mmap.MAP_ANONYMOUS))
    # A datagram pair could send to any socket by name.
    yield ALLOW, "socketpair", [(0, INT, AF_UNIX), (1, 0xF, SOCK_STREAM)]
    # Early Landlock lets a file that is opened for reading be truncated.
    for name, flags in (("open", 1), ("openat", 2)):
        for mask, value in ((os.O_TRUNC, 0), (os.O_ACCMODE, os.O_WRONLY), (os.O_ACCMODE, os.O_RDWR)):
            yield ALLOW, name, [(flags, mask, value)]
    for name in ("kill", "tgkill"):
        if signal_only is None:
            yield ALLOW, name, []
        else:
            yield from ((ALLOW, name, [(0, INT, pid & INT)]) for pid in (0, signal_only, -signal_only))


@cache
def library() -> ctypes.CDLL:
    found = ctypes.CDLL("libseccomp.so.2")
    found.seccomp_init.restype = ctypes.c_void_p
    return found


@cache
def program(network: bool, signal_only: int | None) -> bytes:
    """The compiled filter. `signal_only` is the one process to signal, where Landlock cannot scope that."""
    seccomp = library()
    context = ctypes.c_void_p(seccomp.seccomp_init(FAIL | errno.ENOSYS))
    for action, name, conditions in _rules(network, signal_only):
        number = seccomp.seccomp_syscall_resolve_name(name.encode())
        packed = b"".join(struct.pack("IIQQ", at, MASKED_EQUAL, mask, value) for at, mask, value in conditions)
        # A negative number is a call that this architecture lacks.
        if number >= 0 and seccomp.seccomp_rule_add_array(context, action, number, len(conditions), packed):
            raise OSError(f"libseccomp refused the rule for {name}")
    with tempfile.TemporaryFile() as file:
        if seccomp.seccomp_export_bpf(context, file.fileno()):
            raise OSError("libseccomp could not compile the filter")
        seccomp.seccomp_release(context)
        file.seek(0)
        return file.read()
