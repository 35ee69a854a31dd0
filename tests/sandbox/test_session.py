import sys

import psutil
import pytest

from treegrade.errors import Held
from treegrade.sandbox import confine, watch
from treegrade.sandbox.policy import MB

linux = pytest.mark.skipif(bool(confine.unavailable()), reason=str(confine.unavailable()))
LIMIT = "ResourceLimitError"


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("while True: pass", "CellTimeoutError"),
        ("sum(range(10**14))", "CellTimeoutError"),
        ("while True: print('x' * 1000)", "CellTimeoutError"),
        ("while True:\n    try: __import__('time').sleep(9)\n    except BaseException: pass", "CellTimeoutError"),
        ("os._exit(0)", "DeadKernelError"),
        ("__import__('ctypes').string_at(0)", "DeadKernelError"),
        pytest.param("os.closerange(0, 99)", "DeadKernelError", marks=linux),
    ],
)
def test_a_stopped_cell_keeps_what_came_before_it(kernel, source, error):
    run = kernel()
    run("import os; before = 1; open('log', 'a').write('once')")
    assert run(f"same_cell = 2\n{source}\nnever = 3", seconds=0.3) == error
    assert run("before, same_cell, 'never' in dir(), open('log').read()") == "(1, 2, False, 'once')"


@linux
@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("hog = []\nwhile True: hog.append(bytearray(2**22))", "MemoryError"),
        ("import mmap\nm = mmap.mmap(-1, 2**30)", "OSError"),
        ("import os, time\nfor _ in range(2): os.fork()\nkept = b'x' * 170 * 2**20\ntime.sleep(9)", LIMIT),
        ("import os\nfor _ in range(18): os.mkdir('d' * 250); os.chdir('d' * 250)", LIMIT),
        ("import subprocess\nkept = [subprocess.Popen(['sleep', '9']) for _ in range(20)]", LIMIT),
        ("for i in range(200): open(str(i), 'w').close()", LIMIT),
        ("for i in range(9): open(str(i), 'w').write('x' * 2**20)", LIMIT),
        ("import tempfile as t\nkept = [t.TemporaryFile(buffering=0) for _ in range(9)]\n"
         "for f in kept: f.write(bytes(2**20))", LIMIT),
        ("import os\nos.makedirs('d/' * 30)", LIMIT),
        ("display({'text/plain': 'x' * 2**25}, raw=True)", LIMIT),
    ],
)  # fmt: skip
def test_a_limit_stops_only_the_cell_that_passes_it(kernel, source, error):
    run = kernel(memory=200 * MB, processes=10, files=100, disk=4 * MB)
    run("before = 1")
    assert run(source) == error
    assert run("before, len(bytearray(100 * 2**20))") == f"(1, {100 * MB})"


def test_a_notebook_past_its_whole_time_is_held(kernel):
    run = kernel(seconds=0.5)
    with pytest.raises(Held, match="more than 0.5 seconds in all"):
        for _ in range(9):
            run("import time; time.sleep(0.4)")


def test_replays_have_a_budget_too(kernel):
    run = kernel(seconds=0.5)
    run("import os, time; time.sleep(0.4)")
    with pytest.raises(Held, match="stopped the kernel"):
        for _ in range(20):
            run("os._exit(0)")


def test_a_kernel_killed_from_outside_gets_a_second_chance(kernel):
    run = kernel()
    psutil.Process(int(run("import os; os.getpid()"))).kill()
    assert run("6 * 7") == "42"


def test_a_paused_grader_does_not_charge_the_pause():
    clock = watch.Clock()
    clock.tick([])
    clock.last -= 3600
    clock.tick([])
    assert clock.seconds == watch.LONGEST_TICK


def test_work_at_the_limits_of_a_submission_still_runs(kernel):
    assert kernel({f"{n}/{'d/' * 19}f": b"" for n in range(3)}, files=20)("6 * 7") == "42"


@pytest.mark.parametrize(
    ("running", "queued", "counted"),
    [(1, 9, 1), (10, 0, 10), (0, 0, 10), (8, 70, 8), (40, 0, 10)],
    ids=["busy machine", "idle machine", "asleep", "many threads queue", "many cores"],
)
def test_waiting_for_a_core_is_not_charged(monkeypatch, running, queued, counted):
    monkeypatch.setattr(watch, "LONGEST_TICK", 10)
    times, schedules = iter([0, 0, 10]), iter([{"1": (5, 5)}, {"1": (5 + running, 5 + queued)}])
    monkeypatch.setattr(watch, "time", type("Time", (), {"monotonic": times.__next__}))
    monkeypatch.setattr(watch, "_schedules", lambda processes: next(schedules))
    clock = watch.Clock()
    clock.tick([])
    clock.tick([])
    assert clock.seconds == counted


def test_forgotten_seeds_give_the_same_run(kernel):
    source = (
        "import random, numpy as np\nfrom sklearn.model_selection import train_test_split\n"
        "first = random.random(); random.seed()\n"
        "first, random.random(), random.Random().random(), np.random.rand(), np.random.default_rng().random(), "
        "np.random.RandomState().rand(), train_test_split(range(9)), list(set('abcdef'))"
    )
    first = kernel()(source)
    assert first.startswith("(0.")
    assert first == kernel()(source)


@pytest.mark.parametrize(
    "line",
    [
        "from google.colab import drive; drive.mount('/content/drive')",
        "import google.colab; google.colab.output.clear()",
        "from google import colab",
        "from google.colab import files; assert files.upload() == {'data.csv': b'1'}; files.download('x')",
        "!pip install -q nothing-real",
        "%pip install nothing-real",
        "import subprocess, sys; subprocess.check_call([sys.executable, '-m', 'pip', 'install', 'nothing-real'])",
        "try:\n    import google.colab\n    1 / 0\nexcept ImportError:\n    pass",
        "%matplotlib widget",
        "import os; os.chdir('/content/drive/MyDrive/course')",
        "try:\n    from google.colab import files\nexcept KeyError:\n    pass",
        "import subprocess; subprocess.check_call(['pip', 'install', 'nothing-real'])",
        "import pip; pip.main(['install', 'nothing-real'])",
        "import getpass, multiprocessing; getpass.getuser(); multiprocessing.set_start_method('fork')",
    ],
)
def test_leftover_lines_do_not_stop_the_cell(kernel, line):
    assert kernel({"data.csv": b"1"})(f"{line}\n6 * 7") == "42"


def test_the_cold_unconfined_path_runs_plots_and_restarts(kernel):
    run = kernel({"helper.py": b"x = 5"}, warm=False, confine=False)
    assert run("while True: pass", seconds=0.3) == "CellTimeoutError"
    run("from helper import x; import matplotlib.pyplot as plt; plt.plot([x]);")
    assert "image/png" in run.outputs[-1]["data"]
    assert run("import sys; sys.executable") == repr(sys.executable)


def test_remembered_inspections_give_the_true_answers(kernel):
    run = kernel()
    run("import inspect, numpy\nclass Own: pass\nown = Own()\ndef f(a): pass")
    questions = "[inspect.getattr_static(x, 'size', None) is None for x in (own, Own, [], numpy.zeros(1))]"
    assert run(f"{questions}, str(inspect.signature(f))") == "([True, True, True, False], '(a)')"
    run("Own.size = 1\nf.__defaults__ = (2,)")
    assert run(f"{questions}, str(inspect.signature(f))") == "([False, False, True, False], '(a=2)')"
