"""Times a whole command, with all the processes that it starts."""

import compileall
import contextlib
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

import treegrade

ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float  # Of all its processes together, with shared pages counted once. Zero unless asked for.


def compile_bytecode():
    for folder in (Path(treegrade.__file__).parent, Path(psutil.__file__).parents[1]):
        compileall.compile_dir(folder, quiet=2, workers=0)


def run(folder, *command, memory=False):
    before, start, peak = os.times(), time.perf_counter(), 0
    process = subprocess.Popen(
        [str(word) for word in command],
        cwd=folder,
        env=ENVIRONMENT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    looked = 0
    while memory and process.poll() is None:
        if (now := time.perf_counter()) - looked > min(0.1 + (now - start) / 20, 2):  # Looking takes time too.
            looked = now
            peak = max(peak, sum(map(_memory, [root := psutil.Process(process.pid), *root.children(recursive=True)])))
        time.sleep(0.01)
    if process.wait():
        raise SystemExit(f"{command} failed in {folder}")
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(time.perf_counter() - start, cpu, peak / 2**20)


def _memory(process):
    with contextlib.suppress(psutil.Error):
        return process.memory_full_info().pss
    return 0
