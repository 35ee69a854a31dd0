"""Typed names that the instructor should know about. A name picks a student's data, and is never penalised."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from rapidfuzz import fuzz

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import NAME_CELL, SETUP_CELL
from treegrade.grading.gradebook.results import Result
from treegrade.grading.repair.receipt import read_receipt
from treegrade.grading.repair.typed_name import name_key
from treegrade.judge.verdict import NOT_ANSWERED

ALIKE = 75  # Percent.


@dataclass
class NameRemarks:
    empty: list[str] = field(default_factory=list)  # Students who worked with no name.
    foreign: dict[str, str] = field(default_factory=dict)  # By student, a name that is not theirs.
    shared: dict[str, list[str]] = field(default_factory=dict)  # By name, the students who typed it.


def name_remarks(course: Course, assignment: Assignment, marked: list[Result]) -> NameRemarks:
    named = [m for m in assignment.masters.values() if m.judged and {NAME_CELL, SETUP_CELL} <= m.sources.keys()]
    if not named:
        return NameRemarks()

    @cache
    def team(student: str) -> str:
        return str(read_receipt(course.submitted(assignment.name, student)).get("team") or "")

    worked = [result for result in marked if result.records and result.score is not None]
    remarks = NameRemarks(
        empty=[result.student for result in worked if _is_nameless(result)], shared=_shared(worked, team)
    )
    # A notebook that asks for a team's name can have any.
    if not any(re.search(r"\bteam", master.released_source(NAME_CELL), re.IGNORECASE) for master in named):
        remarks.foreign = {result.student: result.typed_name for result in _foreign(worked) if not team(result.student)}
    return remarks


def _is_nameless(result: Result) -> bool:
    """Whether work was done with no name typed. A blank notebook does not count."""
    return not result.typed_name and any(grade.auto_grade.mistake != NOT_ANSWERED for grade in result.marks.values())


def _shared(worked: list[Result], team: Callable[[str], str]) -> dict[str, list[str]]:
    """The names that are on more than one submission. A team's members share one submission, so they count once."""
    groups = defaultdict(list)
    for result in (result for result in worked if result.typed_name):
        groups[name_key(result.typed_name)].append(result)
    return {
        group[0].typed_name: [result.student for result in group]
        for group in groups.values()
        if len(group) > 1 and len({team(result.student) or result.student for result in group}) > 1
    }


def _foreign(worked: list[Result]) -> list[Result]:
    """The results whose typed name is not the student's own.

    Without a roster, they are compared with the ids, and only if most ids are made from names.
    """
    typed = [result for result in worked if result.typed_name]
    odd = [result for result in typed if not is_own(result.typed_name, _listed_name(result), result.student)]
    unlisted, odd_unlisted = (sum(not _listed_name(result) for result in group) for group in (typed, odd))
    return [result for result in odd if _listed_name(result) or 2 * odd_unlisted <= unlisted]


def _listed_name(result: Result) -> str:
    """Work that was collected without a roster has its id for a name."""
    return "" if result.full_name.casefold() == result.student.casefold() else result.full_name


def is_own(typed: str, full_name: str, student: str) -> bool:
    """Whether the typed name is the student's.

    It allows for order, accents, initials, short forms, a typo, and an extra middle name or number.
    """
    words, own, login = _words(typed), _words(full_name), "".join(_words(student))
    if "".join(words) in (login, "".join(own), "".join(reversed(own))):
        return True
    if not own:
        return any(len(word) > 2 and word in login for word in words)
    letters = [word for word in words if not word.isdigit()]
    fitting = [word for word in letters if any(_is_alike(word, other) for other in (*own, login))]
    # A nickname may stand for the given name, if it has the same initial and the family name is right.
    initials = {word[0] for word in letters if word not in fitting} <= {own[0][0]} and own[-1] in letters
    return any(len(word) > 1 for word in fitting) and (len(fitting) >= min(2, len(letters)) or initials)


def _is_alike(word: str, other: str) -> bool:
    return other.startswith(word) or (len(other) > 2 and word.startswith(other)) or fuzz.ratio(word, other) >= ALIKE


def _words(name: str) -> list[str]:
    bare = "".join(each for each in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(each))
    return re.findall(r"[^\W_]+", re.sub(r"['’]", "", bare))
