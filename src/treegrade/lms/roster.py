"""Everyone the course knows. A student keeps the id that they first got, whichever file names them later."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import count
from typing import Any

from sqlalchemy import Row, bindparam, select

from treegrade.grading.course import database as tables
from treegrade.grading.course.folder import Course
from treegrade.lms.people import HANDLES, REPEATED, Person, distinct, plain_key, safe_id, spellings, squashed, words

SETTING = "roster"


def read_people(course: Course) -> dict[str, Person]:
    """The remembered roster, and whoever else is in the gradebook or has a folder in submitted/."""
    with course.read() as db:
        people = {stored["id"]: Person(**stored) for stored in tables.setting(db, SETTING) or []}
        for row in db.execute(select(tables.students)):
            name = " ".join(filter(None, [row.first_name, row.last_name]))
            keys = {kind: [key] for kind, key in (("email", row.email), ("alias", row.lms_user_id)) if key}
            known = people.setdefault(row.id, Person(id=row.id))
            known.name, known.keys = known.name or name, keys | known.keys
    for name in course.assignments():
        people |= {student: Person(id=student) for student in course.handed_in(name, besides=people)}
    for each in people.values():  # An earlier version enrolled the rows of an anonymous worksheet.
        each.enrolled = each.enrolled and not each.is_anonymous
    return people


class Roster:
    def __init__(self, people: Iterable[Person] = ()) -> None:
        self.people: dict[str, Person] = {}
        self._taken: set[str] = set()
        self._by_key: dict[tuple[str, str], set[Person]] = defaultdict(set)
        self._by_name: dict[str, set[Person]] = defaultdict(set)
        for each in people:
            self._index(each)

    @classmethod
    def load(cls, course: Course) -> "Roster":
        return cls(read_people(course).values())

    def save(self, course: Course) -> None:
        """Save the roster.

        Students enter nbgrader's own table too, so that Formgrader names them and absentees show as missing.
        """
        students = tables.students
        with course.db.begin() as db:
            tables.put_setting(db, SETTING, [asdict(each) for each in self.people.values() if each.name or each.keys])
            tables.put_setting(db, "anonymous", [each.id for each in self.people.values() if each.is_anonymous])
            stored = {row.id: row for row in db.execute(select(students))}
            named = [each for each in self.people.values() if each.enrolled or each.name]
            if new := [{"id": each.id} for each in named if each.id not in stored]:
                db.execute(students.insert(), new)
            if rows := [_student_row(each, stored.get(each.id)) for each in named]:
                db.execute(students.update().where(students.c.id == bindparam("student")), rows)

    @property
    def enrolled(self) -> list[Person]:
        """The students on the roster. Empty if the instructor has given none."""
        return [each for each in self.people.values() if each.enrolled]

    @property
    def sections(self) -> list[str]:
        return sorted({each.section for each in self.people.values()} - {""})

    def candidates(self, typed: str) -> list[Person]:
        """Whom a typed id, username, e-mail address or name could mean."""
        found = self._by_key.get(("handle", plain_key(typed))) or self._named(typed)
        return sorted(found, key=lambda each: each.id)

    def match(self, typed: str) -> Person | None:
        """The one student whom this means. None if it fits nobody, or more than one."""
        found = self.candidates(typed)
        return found[0] if len(found) == 1 else None

    def teams(self) -> dict[str, list[Person]]:
        """The members of each team, by its squashed name."""
        teams = defaultdict(list)
        for each in self.people.values():
            if each.team:
                teams[squashed(each.team)].append(each)
        return dict(teams)

    def identify(self, listed: list[Person]) -> list[list[Person]]:
        """For each of the different people in one file, whom they could be. Only a list of one is a match.

        Keys decide. A name counts only where it is the sole fit in both directions; where two of them fit one
        student, each gets the other as a second candidate.
        """
        found = [self._keyed(seen) for seen in listed]
        claimed = {each for fits in found if len(fits) == 1 for each in fits}
        for seen, fits in zip(listed, found, strict=True):
            if not fits:
                fits.extend(self._alike(seen, claimed))
        claimants = defaultdict(list)
        for seen, fits in zip(listed, found, strict=True):
            if len(fits) == 1:
                claimants[fits[0]].append(seen)
        for seen, fits in zip(listed, found, strict=True):
            if len(fits) == 1:
                fits.extend(rival for rival in claimants[fits[0]][:2] if rival is not seen)
        return found

    def add(self, seen: Person) -> Person:
        """Give someone new an id of their own."""
        handles = (
            seen.key("login"),
            seen.key("id"),
            seen.key("number"),
            seen.key("email").split("@")[0],
        )
        other = next((f"{kind}-{keys[0]}" for kind, keys in seen.keys.items()), "")
        base = safe_id(next(filter(None, (seen.id, *handles, seen.name.lower(), other)), ""))
        choices = (base if number == 1 else f"{base}-{number}" for number in count(1))
        added = Person(id=next(choice for choice in choices if choice.casefold() not in self._taken))
        self.learn(added, seen)
        return added

    def remove(self, known: Person) -> None:
        del self.people[known.id]
        for key in _keys(known):
            self._by_key[key].discard(known)

    def learn(self, known: Person, seen: Person) -> None:
        """Add what another file says about a student. Where they disagree, a roster overrules a download."""
        for kind, keys in seen.keys.items():
            if kind in HANDLES and kind in known.keys and known.enrolled and not seen.enrolled:
                continue
            earlier = known.keys.get(kind, []) if kind in REPEATED else []
            known.keys[kind] = list(dict.fromkeys(keys + earlier))
        known.name = (seen.name or known.name) if seen.enrolled else (known.name or seen.name)
        known.team, known.enrolled = seen.team or known.team, known.enrolled or seen.enrolled
        known.section = seen.section or known.section
        self._index(known)

    def enrol(self, rows: Iterable[Person]) -> list[str]:
        """Take in a roster. Returns a line for each student who may now have two ids."""
        listed = [each for each in distinct(rows).values() if not each.is_anonymous]
        doubts, newcomers, present = [], [], set()
        if any(each.team for each in listed):
            for known in self.people.values():
                known.team = ""
        for seen, fits in zip(listed, self.identify(listed), strict=True):
            seen.enrolled = True
            if len(fits) == 1:
                self.learn(fits[0], seen)
                present.add(fits[0])
            elif not seen.keys and any(each.id for each in fits):
                doubts.append(f"{seen} fits more than one student. Give the roster a column of ids or addresses.")
            else:
                newcomers.append((seen, {each for each in fits if each.id} | self._named(seen.name)))
        return doubts + self._add_newcomers(newcomers, present)

    def _add_newcomers(self, newcomers: list[tuple[Person, set[Person]]], present: set[Person]) -> list[str]:
        """Add new students, each given with the known students whom they resemble.

        One who is `present` in the same file must be a different person.
        """
        doubts = []
        for seen, alike in newcomers:
            added = self.add(seen)
            if others := sorted(each.id for each in alike - present):
                doubts.append(f"{seen} is now {added.id}, but may be the same student as {' or '.join(others)}.")
        return doubts

    def _index(self, each: Person) -> None:
        self.people[each.id] = each
        self._taken.add(each.id.casefold())
        for key in (*_keys(each), ("handle", plain_key(each.id))):
            self._by_key[key].add(each)
        for spelling in spellings(each.name or each.id) | {squashed(each.key("email").split("@")[0])} - {""}:
            self._by_name[spelling].add(each)

    def _keyed(self, seen: Person) -> list[Person]:
        """The students who share a key with this person.

        An LMS's own number counts for more than a username, which a school may change or give out again.
        """
        numbers = [key for key in _keys(seen) if key[0] != "handle"]
        handles = [key for key in _keys(seen) if key[0] == "handle"]
        fits = self._holders(numbers, seen) or self._holders(handles, seen)
        return sorted([each for each in fits if not each.differs_from(seen)] or fits, key=lambda each: each.id)

    def _holders(self, keys: list[tuple[str, str]], seen: Person) -> set[Person]:
        fits = {each for key in keys for each in self._by_key.get(key, ()) if _agrees(key, each, seen)}
        if seen.name:  # A named student is never the stand-in itself: `anonymous.reveal` joins the two.
            fits = {each for each in fits if not each.is_anonymous}
        return {each for each in fits if each.enrolled} or fits

    def _alike(self, seen: Person, claimed: set[Person]) -> list[Person]:
        fits = self._named(seen.name)
        for handle in filter(None, (seen.key("login"), seen.key("email").split("@")[0])):
            fits |= {each for each in self._by_name.get(squashed(handle), ()) if not (_is_named(each) and seen.name)}
        left = [each for each in fits - claimed if not each.differs_from(seen)]
        return sorted([each for each in left if each.name == seen.name] or left, key=lambda each: each.id)

    def _named(self, name: str) -> set[Person]:
        return {each for spelling in spellings(name) for each in self._by_name.get(spelling, ())}


def sections_by_student(course: Course) -> dict[str, str]:
    """Each student's section. This is far quicker than loading the whole roster."""
    with course.read() as db:
        return {stored["id"]: stored.get("section", "") for stored in tables.setting(db, SETTING) or []}


def _keys(each: Person) -> Iterator[tuple[str, str]]:
    for kind, keys in each.keys.items():
        yield from (("handle" if kind in HANDLES else kind, plain_key(key)) for key in keys)


def _agrees(key: tuple[str, str], known: Person, seen: Person) -> bool:
    """Whether a shared key is more than chance.

    Moodle numbers groups and participants alike, and a short id may be no more than a row number in a list.
    """
    kind, value = key
    weak = kind in ("moodle", "brightspace") or kind == "handle" and value.isdecimal() and len(value) < 5
    if not (weak and known.name and seen.name) or kind == "handle" and not _is_named(known):
        return True
    fewer, more = sorted((set(words(each.name)) for each in (known, seen)), key=len)
    return fewer <= more or bool(spellings(known.name) & spellings(seen.name))


def _is_named(each: Person) -> bool:
    """A file's name may have been all there was to go by."""
    return each.name not in ("", each.id)


def _student_row(each: Person, stored: Row[Any] | None) -> dict[str, str | None]:
    # Formgrader writes these into its pages unescaped, and a student may have typed the name.
    first, _, last = each.name.replace("<", "‹").replace(">", "›").rpartition(" ")
    if stored and each.name == " ".join(filter(None, [stored.first_name, stored.last_name])):
        first, last = stored.first_name, stored.last_name  # Keep the stored split into first and last name.
    return {
        "student": each.id,
        "first_name": first or None,
        "last_name": last or None,
        "email": each.key("email") or None,
        "lms_user_id": stored and stored.lms_user_id or each.key("login") or None,
    }
