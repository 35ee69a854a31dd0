"""`treegrade live` on loopback, with simulated phones: how soon a Try answers, and tickets are on the board."""

import argparse
import contextlib
import html
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import requests

from treegrade.cli.new import create_course
from treegrade.grading.course.compile import load
from treegrade.grading.gradebook.results import results

PATIENCE = 120  # Seconds.
POLL_EVERY = 2  # As an open page does.
CHALLENGE, TICKET = "terrible_tree", "exit_ticket"
COLUMNS = ["batch_id", *(f"sensor_{letter}" for letter in "abcdefghijklmnop")]
TICKET_ANSWERS = {
    "purpose.purpose": "A",
    "diagnosis.diagnosis": "B",
    "remedy.remedy": "lower max_depth",
    "blank_1.blank_1": "complex",
    "blank_2.blank_2": "overfitting",
    "blank_3.blank_3": "max_depth",
    "purpose_why": "It measures how mixed the labels are.",
    "diagnosis_why": "It has memorised its training rows.",
}


class Browser:
    def __init__(self, home, path):
        self.home, self.session = home, requests.Session()
        self.session.trust_env = False  # No proxy.
        self.get(path)

    def get(self, path):
        return self._request("GET", path).text

    def post(self, path, fields=None, **options):
        return self._request("POST", path, data=fields, **options).json()

    def _request(self, method, path, **options):
        try:
            reply = self.session.request(method, self.home + path, timeout=PATIENCE, **options)
        except requests.ConnectionError:  # The server closed an idle connection, which a browser would open again.
            reply = self.session.request(method, self.home + path, timeout=PATIENCE, **options)
        assert reply.ok, reply.text
        return reply


class Lesson:
    def __init__(self, process):
        self.process = psutil.Process(process.pid)
        said = "".join(process.stdout.readline() for _ in range(4))
        self.home, self.code = re.search(r"(http://127\.0\.0\.1:\d+)  join code (\w+)", said).groups()
        self.desk = Browser(self.home, re.search(r"/desk\?token=\S+", said)[0])
        self.activity, self.is_over = CHALLENGE, threading.Event()

    def phone(self, name):
        phone = Browser(self.home, f"/?code={self.code}")
        phone.post("/class/sign-in", {"name": name, "new": "1"})
        return phone

    def keep_polling(self, browser, path, every):
        """What an open page does in the background."""

        def poll():
            with contextlib.suppress(requests.ConnectionError):
                self.is_over.wait(random.uniform(0, every))
                while not self.is_over.wait(every):
                    browser.session.get(self.home + path.format(self.activity), timeout=PATIENCE)

        threading.Thread(target=poll, daemon=True).start()

    def cpu_seconds(self):
        """Kernels that have ended count as the template's children."""
        total = 0
        for each in [self.process, *self.process.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += sum(each.cpu_times()[:4])
        return total


@contextlib.contextmanager
def live(course):
    command = [sys.executable, "-m", "treegrade", "live", CHALLENGE, TICKET, "--port", "0"]
    with subprocess.Popen(command, cwd=course.root, stdout=subprocess.PIPE, text=True) as process:
        try:
            lesson = Lesson(process)
            yield lesson
            lesson.is_over.set()
        finally:
            process.kill()


def wait_until(done, pause):
    give_up = time.monotonic() + PATIENCE
    while not done():
        if time.monotonic() > give_up:
            raise SystemExit(f"Not done after {PATIENCE} s")
        time.sleep(pause)


def timed(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def spread(phones, seconds, action):
    """Each phone acts once, evenly over so many seconds. Returns what each action returned."""

    def act(number):
        time.sleep(seconds * number / len(phones))
        return action(phones[number])

    with ThreadPoolExecutor(len(phones)) as threads:
        return list(threads.map(act, range(len(phones))))


def report(what, times):
    print(f"{what}: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s")


def form_teams(phones, size):
    for number, phone in enumerate(phones):
        if number % size:
            code = re.search(r'Team code</span> <strong class="code">([^<]+)', phones[number - 1].get("/"))[1]
            phone.post(f"/class/{CHALLENGE}/team/join", {"team": code})
        else:
            phone.post(f"/class/{CHALLENGE}/team/create", {"team": f"Team {number // size}"})


def tries(lesson, phones, seconds):
    page = phones[0].get("/")
    cell = re.search(r'data-cell="(\d+)">(?:(?!data-cell).)*data-try', page, re.DOTALL)[1]

    def fields():
        return {"terrible.terrible_columns": random.sample(COLUMNS, 2)}

    def press(phone, chosen):
        assert "%" in phone.post(f"/class/{CHALLENGE}/try/{cell}", chosen)["html"]

    def press_and_look(phone):
        began, scores = time.perf_counter(), timed(press, phone, chosen := fields())
        wait_until(lambda: "html" in phone.post(f"/class/{CHALLENGE}/pictures/{cell}", chosen), 1)
        return scores, time.perf_counter() - began

    for phone in phones:
        phone.get("/")
    cpu = lesson.cpu_seconds()
    report(f"Try, {len(phones)} phones at once", spread(phones, 0, lambda phone: timed(press, phone, fields())))
    print(f"  {1000 * (lesson.cpu_seconds() - cpu) / len(phones):.0f} ms of CPU each")
    scores, pictures = zip(*spread(phones, seconds, press_and_look), strict=True)
    report(f"Try, {len(phones)} phones over {seconds:g} s, with pictures", scores)
    report("  until its picture", pictures)


def made_for(phone):
    return {"made_for": html.unescape(re.search(r'name="made_for" value="([^"]*)"', phone.get("/"))[1])}


def entries(lesson, course, leaders, endless):
    def hand_in(phone):
        fields = made_for(phone) | {"terrible.terrible_columns": "batch_id"}
        phone.post(f"/class/{CHALLENGE}/answers", fields)
        wait_until(lambda: f'row"><bdi>{fields["made_for"]}<' in lesson.desk.get("/board"), 0.1)

    half = len(leaders) // 2
    report("An entry on the board", [timed(hand_in, phone) for phone in leaders[:half]])
    released = (course.release(CHALLENGE) / f"{CHALLENGE}.ipynb").read_bytes()
    hanging = released.replace(b'"terrible_columns = None', b'"while True: pass\\nterrible_columns = None')
    pests = [lesson.phone(f"Pest {number}") for number in range(endless)]
    for number, pest in enumerate(pests):
        pest.post(f"/class/{CHALLENGE}/team/create", {"team": f"Endless {number}"})
        pest.post(f"/class/{CHALLENGE}/upload", files={"notebook": ("a.ipynb", hanging)})
    report(f"  after {endless} endless notebooks", [timed(hand_in, phone) for phone in leaders[half:]])


def tickets(lesson, course, phones, seconds):
    lesson.desk.post(f"/desk/{TICKET}/move")
    lesson.activity = TICKET
    report("The ticket's page, when the class is moved", spread(phones, POLL_EVERY, lambda p: timed(p.get, "/")))
    forms, assignment = {phone: made_for(phone) | TICKET_ANSWERS for phone in phones}, load(course, TICKET)
    cpu = lesson.cpu_seconds()
    receipts = spread(phones, seconds, lambda phone: timed(phone.post, f"/class/{TICKET}/answers", forms[phone]))
    last = time.perf_counter()
    report(f"Receipts for {len(phones)} tickets over {seconds:g} s", receipts)
    assert f"<strong>{len(phones)}</strong> handed in" in lesson.desk.get("/board")
    wait_until(lambda: sum(r.score is not None for r in results(course, assignment, False)) == len(phones), 0.5)
    used = lesson.cpu_seconds() - cpu
    print(f"  all counted at once, and graded {time.perf_counter() - last:.1f} s after the last, in {used:.1f} CPU s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phones", type=int, default=100, choices=range(8, 401), metavar="8..400")
    parser.add_argument("--team-size", type=int, default=4, choices=range(1, 5))
    parser.add_argument("--seconds", type=int, default=10, choices=range(61), metavar="0..60", help="for each burst")
    parser.add_argument("--endless", type=int, default=4, choices=range(21), metavar="0..20")
    options = parser.parse_args()
    random.seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        course = create_course(Path(scratch, "course"))
        print(f"{os.cpu_count()} cores, load average {psutil.getloadavg()[0]:.1f} before the start")
        with live(course) as lesson:
            phones = [lesson.phone(f"Student {number}") for number in range(options.phones)]
            form_teams(phones, options.team_size)
            for phone in phones:
                lesson.keep_polling(phone, "/class/{}/status", POLL_EVERY)
            lesson.keep_polling(lesson.desk, "/board", 0.5)
            lesson.keep_polling(lesson.desk, "/desk", POLL_EVERY)
            tries(lesson, phones, options.seconds)
            tickets(lesson, course, phones, options.seconds)
            lesson.activity = CHALLENGE
            lesson.desk.post(f"/desk/{CHALLENGE}/move")
            entries(lesson, course, phones[:: options.team_size][:8], options.endless)


if __name__ == "__main__":
    main()
