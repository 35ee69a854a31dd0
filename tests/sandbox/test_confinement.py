"""Every file, socket and process aimed at here is one that the test made."""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

import treegrade
from treegrade.sandbox import confine

pytestmark = pytest.mark.skipif(bool(confine.unavailable()), reason=str(confine.unavailable()))

ATTEMPTS = {
    "read": "open(secret).read()",
    "list": "os.listdir(folder)",
    "write": "open(secret, 'a').write('x')",
    "create": "open(folder + '/new', 'w')",
    "truncate": "os.truncate(secret, 0)",
    "truncate on opening": "os.open(library, os.O_RDONLY | os.O_TRUNC)",
    "write to what is readable": "open(library, 'a')",
    "delete": "os.remove(secret)",
    "rename": "os.rename(secret, 'mine')",
    "hard link": "os.link(secret, 'mine')",
    "read through a link": "os.symlink(secret, 'soft'); open('soft').read()",
    "chmod": "os.chmod(secret, 0o777)",
    "fchmod": "os.fchmod(os.open(library, os.O_RDONLY), 0o777)",
    "utime": "os.utime(secret, (0, 0))",
    "xattr": "os.setxattr(secret, 'user.x', b'x')",
    "tcp": "socket.create_connection(('127.0.0.1', port), 2)",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', port))",
    "unix socket": "socket.socket(socket.AF_UNIX).connect(folder + '/socket')",
    "datagram pair": "socket.socketpair(type=socket.SOCK_DGRAM)",
    "signal": "os.kill(bystander, 15)",
    "signal by ownership": "import fcntl; fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, bystander)",
    "priority": "os.setpriority(os.PRIO_PROCESS, bystander, 19)",
    "limits": "import resource; resource.prlimit(bystander, resource.RLIMIT_NOFILE, (1, 1))",
    "environment": "open(f'/proc/{bystander}/environ').read()",
    "command line": "open(f'/proc/{bystander}/cmdline').read()",
}


@pytest.fixture
def outside():
    """Things for confined code to aim at, as lines of Python that name them."""
    with tempfile.TemporaryDirectory(prefix="tg") as folder, socket.create_server(("127.0.0.1", 0)) as server:
        Path(folder).chmod(0o777)
        for name in ("secret", "library"):
            Path(folder, name).write_text("intact")
            Path(folder, name).chmod(0o666)
        with socket.socket(socket.AF_UNIX) as local, subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
            local.bind(f"{folder}/socket")
            local.listen()
            names = (
                f"import os, socket; folder = {folder!r}; secret = folder + '/secret'; library = folder + '/library'; "
                f"port = {server.getsockname()[1]}; bystander = {bystander.pid}"
            )
            yield Path(folder), names
            assert bystander.poll() is None
        assert [Path(folder, name).read_text() for name in ("secret", "library")] == ["intact"] * 2


@pytest.mark.parametrize("warm", [True, False])
def test_nothing_outside_can_be_reached(kernel, outside, warm):
    folder, names = outside
    run = kernel(warm=warm, readable=[str(folder / "library")])
    run(names)
    assert run("open(library).read()") == "'intact'"
    assert [what for what, code in ATTEMPTS.items() if run(code) not in ("PermissionError", "OSError")] == []


@pytest.mark.parametrize("abi", [1, 3, None])
@pytest.mark.parametrize("ordinary", [False, True])
def test_older_linux_and_ordinary_users_are_confined_too(outside, abi, ordinary):
    folder, names = outside
    program = f"""
{names}
import fcntl, resource, tempfile, encodings.idna
from treegrade.sandbox import confine, policy
enter = confine.prepare(policy.Policy(readable=[library]), {abi})
if {ordinary} and os.getuid() == 0:
    os.chown(secret, 65534, 65534)
    os.setuid(65534)
os.chdir(tempfile.mkdtemp(dir=folder))
enter(os.getcwd())
open("own", "w").write("fine")
for what, code in {ATTEMPTS!r}.items():
    try:
        exec(code)
        print(what)
    except OSError:
        pass
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_our_package_and_the_instructors_environment_are_hidden(kernel, monkeypatch):
    monkeypatch.setenv("COURSE_TOKEN", "private")
    run = kernel(warm=False, readable=[str(Path(treegrade.__file__).parents[1])])
    assert run(f"open({str(Path(treegrade.__file__).with_name('judge') / 'runner.py')!r})") == "PermissionError"
    assert run("import os, sys; 'COURSE_TOKEN' in os.environ or any('treegrade' in m for m in sys.modules)") == "False"


def test_a_course_inside_a_readable_folder_stays_hidden(kernel, outside):
    folder, names = outside
    run = kernel(readable=[str(folder)], hidden=[str(folder / "secret")])
    run(names)
    assert (run("open(library).read()"), run("open(secret).read()")) == ("'intact'", "PermissionError")


def test_kernels_cannot_reach_each_other(kernel):
    first, second = kernel({"work.txt": b"mine"}), kernel()
    place, pid = first("import os; os.getcwd()"), first("os.getpid()")
    assert second(f"open({place} + '/work.txt')") == "PermissionError"
    assert second(f"import os; os.kill({pid}, 9)") in ("PermissionError", "OSError")
    sockets = "sum(os.path.realpath(f'/proc/self/fd/{n}').count('socket:') for n in os.listdir('/proc/self/fd'))"
    assert second(sockets) == "2"  # Its own channel, to read and to write.


def test_the_network_can_be_allowed(kernel, outside):
    run = kernel(network=True)
    run(outside[1])
    assert "socket.socket" in run(ATTEMPTS["tcp"])
    assert run(ATTEMPTS["unix socket"]) == "OSError"


def test_ordinary_work_is_allowed(kernel):
    run = kernel({"data.txt": b"1"})
    assert run("import shutil; shutil.copy2('data.txt', 'copy.txt'); open('copy.txt').read()") == "'1'"
    assert run("!cat data.txt") == "1"
    assert (
        run("import tempfile, sqlite3; sqlite3.connect(tempfile.mktemp()).execute('create table t(a)').rowcount")
        == "-1"
    )
    assert run("import multiprocessing\nwith multiprocessing.Pool(2) as pool: print(pool.map(abs, [-1]))") == "[1]\n"
    assert run("import concurrent.futures as f; f.ThreadPoolExecutor().submit(abs, -2).result()") == "2"
    assert run("import joblib; joblib.Parallel(n_jobs=-1)([joblib.delayed(abs)(-3)])") == "[3]"
    assert run("import subprocess, sys; subprocess.check_output([sys.executable, '-c', 'print(4)'])") == r"b'4\n'"


def test_nothing_outlives_the_run(kernel):
    run = kernel()
    pid = int(run("import subprocess; subprocess.Popen(['sleep', '60'], start_new_session=True).pid"))
    run.session.close()
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_links_left_behind_are_not_followed(kernel, outside):
    run = kernel()
    run(outside[1] + "; os.symlink(secret, 'a'); os.symlink(folder, 'b'); open('c', 'w').write('own')")
    assert run.session.new_files() == {"c": b"own"}
    assert os.access(outside[0] / "secret", os.R_OK)
