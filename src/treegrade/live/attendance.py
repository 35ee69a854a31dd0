"""Who is in the lesson, and which browser is whose. Each student says who they are once."""

import threading
from dataclasses import dataclass, field

from rapidfuzz import fuzz, process

from treegrade.grading.course.assignment import autograde
from treegrade.grading.course.folder import Course
from treegrade.live import codes, records
from treegrade.live.errors import NameInUse, NeedsConfirmation, NotAccepted
from treegrade.live.journal import Journal
from treegrade.lms.people import MAX_ID, Person, person, squashed, words
from treegrade.lms.roster import Roster

NAMES_A_BROWSER, MAX_PEOPLE = 10, 3000
SUGGESTIONS = 3
# How alike two names must be, in percent. Without a roster, a new name is more likely than a typo.
NEAR_ON_ROSTER, NEAR = 70, 85


@dataclass
class Attendee:
    id: str
    name: str
    browsers: list[str] = field(default_factory=list)  # None if a teammate named them, or the name was freed.
    code: str = field(default_factory=codes.new_code)  # Lets another of their devices in.


class Attendance:
    """Who has joined, and from which browsers. It is stored with the lesson's first activity."""

    def __init__(self, course: Course, journals: list[Journal]) -> None:
        self.course, self.journals, self.lock = course, journals, threading.RLock()
        self.path = journals[0].folder / "people.json"
        self.people: dict[str, Attendee] = {}
        self.browsers: dict[str, str] = {}  # Whom each browser stands for now.
        self._names_saved: set[str] = set()
        if self.path.exists():
            with records.reading(self.path) as stored:
                self.people = {each["id"]: Attendee(**each) for each in stored["people"]}
                self.browsers = dict(stored["browsers"])
        self._load_roster()
        self._adopt_senders()
        self._load_roster()
        self.has_roster = bool(self.roster.enrolled) or not autograde(course).create_student

    def _load_roster(self) -> None:
        known = Roster.load(self.course).people
        for each in self.people.values():
            someone = known.setdefault(each.id, Person(id=each.id))
            someone.name = someone.name or each.name
        self.roster = Roster(known.values())

    def _adopt_senders(self) -> None:
        """A name still belongs to the browser that used it when the activity was part of another lesson."""
        for journal in self.journals:
            for hand_in in (each for each in journal.hand_ins if each.sender):
                is_alone = hand_in.team in hand_in.students
                student = hand_in.team if is_alone else hand_in.by
                if student and student not in self.people and hand_in.number > journal.controls.freed.get(student, 0):
                    name = hand_in.label if is_alone else self.name_of(student)
                    self.people[student] = Attendee(student, name, [hand_in.sender])
                    self.browsers[hand_in.sender] = student

    def of(self, browser: str) -> Attendee | None:
        return self.people.get(self.browsers.get(browser, ""))

    def name_of(self, student: str) -> str:
        known = self.roster.people.get(student)
        return (known and known.name) or student

    def sign_in(self, browser: str, typed: str, is_new: bool = False, device_code: str = "") -> None:
        with self.lock:
            attendee = self.find(typed, is_new)
            if browser not in attendee.browsers:
                self._check_device(attendee, device_code)
                if sum(browser in each.browsers for each in self.people.values()) >= NAMES_A_BROWSER:
                    raise NotAccepted(f"This browser has been used under {NAMES_A_BROWSER} names. Use your own.", 429)
                attendee.browsers.append(browser)
            self.browsers[browser] = attendee.id
            self.enter(attendee)

    def _check_device(self, attendee: Attendee, device_code: str) -> None:
        if attendee.browsers and not codes.matches(device_code, attendee.code):
            problem = "That is not the device code." if device_code else f"{attendee.name} is here on another device."
            namesake = "" if self.has_roster else " If that is someone else, add your middle name."
            raise NameInUse(
                f"{problem} Type the device code from the foot of the page there, "
                f"or ask your instructor to free the name.{namesake}",
                409,
            )

    def sign_out(self, browser: str) -> None:
        """Sign a browser out. A name that was chosen by mistake, and has no work, is free again."""
        with self.lock:
            if attendee := self.of(browser):
                del self.browsers[browser]
                if not any(each.by == attendee.id or each.team == attendee.id for each in self._sent_by(browser)):
                    attendee.browsers.remove(browser)
                if not attendee.browsers and not any(
                    j.of(attendee.id) or j.team_of(attendee.id) for j in self.journals
                ):
                    del self.people[attendee.id]
                    self._load_roster()
                self._save()

    def _sent_by(self, browser: str) -> list[records.HandIn]:
        return [each for journal in self.journals for each in journal.by_sender.get(browser, [])]

    def free(self, student: str) -> None:
        """The next browser to give this name gets it."""
        with self.lock:
            if attendee := self.people.get(student):
                attendee.browsers, attendee.code = [], codes.new_code()
            self.browsers = {browser: who for browser, who in self.browsers.items() if who != student}
            self._save()
            for journal in self.journals:
                journal.free(student)

    def find(self, typed: str, is_new: bool = False) -> Attendee:
        """Whom a typed name means. `is_new` says that it is none of the near names. Follow it with `enter`."""
        name = tidy_name(typed)
        with self.lock:
            if self.has_roster and not self.roster.candidates(name):
                self._load_roster()  # The instructor may have added them since.
            fits = [each for each in self.roster.candidates(name) if self._may_attend(each)]
            if len(fits) > 1:
                raise NotAccepted(f'"{name}" fits more than one student. Type the username or e-mail address.')
            someone = fits[0] if fits else self._newcomer(name, is_new)
            return self.people.get(someone.id) or Attendee(someone.id, someone.name or name)

    def enter(self, attendee: Attendee) -> None:
        with self.lock:
            self.people[attendee.id] = attendee
            if attendee.id not in self.roster.people or self.name_of(attendee.id) == attendee.id:
                self.roster.learn(self.roster.people.get(attendee.id) or Person(id=attendee.id), person(attendee.name))
            self._save()

    def _may_attend(self, someone: Person) -> bool:
        return someone.enrolled or not self.has_roster or not self.roster.enrolled

    def _newcomer(self, name: str, is_new: bool) -> Person:
        choices = {near: {"name": near} for near in self._near(name)}
        if self.has_roster:
            advice = "Did you mean:" if choices else "Type it as the school has it, or the username."
            raise NeedsConfirmation(f'"{name}" is not on the class list. {advice}', choices)
        if choices and not is_new:
            raise NeedsConfirmation("Did you mean:", choices | {f"No, {name} is right": {"name": name, "new": "1"}})
        if len(self.people) >= MAX_PEOPLE:
            raise NotAccepted("This lesson can take no more names. Tell your instructor.", 507)
        return self.roster.add(person(name))

    def _near(self, name: str) -> list[str]:
        names = {each.name for each in self.roster.people.values() if each.name and self._may_attend(each)}
        found = process.extract(
            name,
            sorted(names),
            scorer=fuzz.token_set_ratio,
            processor=lambda text: " ".join(words(text)),
            score_cutoff=NEAR_ON_ROSTER if self.has_roster else NEAR,
            limit=SUGGESTIONS,
        )
        return [near for near, _, _ in found]

    def save_names(self) -> None:
        """Give the gradebook the typed names of those who have work. Call it with the course locked."""
        with self.lock:
            working = {student for journal in self.journals for student in list(journal.by_copy)}
            unsaved = [self.people[student] for student in working & self.people.keys() - self._names_saved]
        if unsaved and not self.has_roster:
            roster = Roster.load(self.course)
            for each in unsaved:
                roster.learn(roster.people.get(each.id) or Person(id=each.id), person(each.name))
            roster.save(self.course)
        self._names_saved.update(each.id for each in unsaved)

    def _save(self) -> None:
        records.write(self.path, {"people": list(self.people.values()), "browsers": self.browsers})


def tidy_name(typed: str) -> str:
    name = " ".join("".join(c for c in typed if c.isprintable() or c.isspace()).split())
    if not squashed(name) or len(name) > MAX_ID:
        raise NotAccepted(f"Type a name of at most {MAX_ID} characters, with a letter or a digit in it.")
    return name
