"""`treegrade live` on loopback: how soon a hand-in is on the board, and how a burst of exit tickets fares."""

import argparse
import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import requests

from treegrade.cli.new import create_course
from treegrade.grading.authoring.simulate import students
from treegrade.grading.course.compile import load
from treegrade.grading.gradebook.results import results

PATIENCE = 120  # Seconds.


class Lesson:
    def __init__(self, course, name, process):
        self.course, self.name, self.process = course, name, psutil.Process(process.pid)
        said = "".join(process.stdout.readline() for _ in range(2))
        self.home, self.code = re.search(r"(http://127\.0\.0\.1:\d+)  join code (\w+)", said).groups()
        self.released = (course.release(name) / f"{name}.ipynb").read_bytes()

    def browser(self):
        session = requests.Session()
        session.trust_env = False  # No proxy.
        return session

    def send(self, name, notebook):
        """Returns the seconds until the receipt."""
        began = time.perf_counter()
        form, files = {"code": self.code, "name": name}, {"notebook": (f"{self.name}.ipynb", notebook)}
        page = self.browser().post(self.home, form, files=files, timeout=PATIENCE)
        assert "Receipt" in page.text, page.text
        return time.perf_counter() - began

    def board(self):
        return self.browser().get(f"{self.home}/board", timeout=PATIENCE).text

    def cpu_seconds(self):
        """Kernels that have ended count as the template's children."""
        return sum(sum(each.cpu_times()[:4]) for each in [self.process, *self.process.children()])


@contextlib.contextmanager
def live(course, name):
    command = [sys.executable, "-m", "treegrade", "live", name, "--port", "0"]
    with subprocess.Popen(command, cwd=course.root, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Lesson(course, name, process)
        finally:
            process.kill()


def wait_until(done, pause):
    give_up = time.monotonic() + PATIENCE
    while not done():
        if time.monotonic() > give_up:
            raise SystemExit(f"Not done after {PATIENCE} s")
        time.sleep(pause)


def challenge(course, teams, endless):
    with live(course, "terrible_tree") as lesson:
        [solver] = students(1)
        solved = solver.fill_in(course.root, lesson.name, lesson.released)

        def round_of(label):
            times = []
            for number in range(teams):
                began, name = time.perf_counter(), f"{label} {number} team"
                lesson.send(name, solved)
                wait_until(lambda name=name: f'row"><bdi>{name}<' in lesson.board(), 0.1)
                times.append(time.perf_counter() - began)
            print(f"On the board, {label}: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s")

        round_of("one at a time")
        for number in range(endless):
            lesson.send(f"Endless {number}", solved.replace(b'"NAME = ', b'"while True: pass\\nNAME = '))
        round_of(f"after {endless} endless")


def tickets(course, name, size, seconds):
    assignment = load(course, name)
    with live(course, name) as lesson, ThreadPoolExecutor(size) as phones:
        # The simulated class's second student hands in the blank, which the page refuses.
        sent = [
            (each.name, each.fill_in(course.root, name, lesson.released)) for each in students(size + 1) if each.skill
        ]
        cpu, began = lesson.cpu_seconds(), time.perf_counter()

        def send(number):
            time.sleep(seconds * number / size)
            return lesson.send(*sent[number])

        receipts = list(phones.map(send, range(size)))
        print(f"{size} of {name}, sent over {seconds:g} s: all stored after {time.perf_counter() - began:.1f} s")
        print(f"  receipt: median {statistics.median(receipts):.2f} s, slowest {max(receipts):.2f} s")
        wait_until(lambda: sum(r.score is not None for r in results(course, assignment, False)) == size, 0.5)
        used = lesson.cpu_seconds() - cpu
        print(f"  all graded {time.perf_counter() - began:.1f} s after the first was sent, in {used:.1f} CPU seconds")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tickets", type=int, default=100, choices=range(1, 401), metavar="1..400")
    parser.add_argument("--seconds", type=float, default=10, help="over which the tickets are sent")
    parser.add_argument("--teams", type=int, default=10, choices=range(1, 101), metavar="1..100")
    parser.add_argument("--endless", type=int, default=4, choices=range(21), metavar="0..20")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        unit = create_course(Path(scratch, "course"))
        print(f"{os.cpu_count()} cores, load average {psutil.getloadavg()[0]:.1f} before the start")
        challenge(unit, options.teams, options.endless)
        tickets(unit, "exit_ticket", options.tickets, options.seconds)
