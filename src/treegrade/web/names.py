"""Masks the names of a class in text that students or markers wrote."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from sqlalchemy import select

from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.lms.people import squashed
from treegrade.web.guide import guide

MASK = "[name]"
MAX_WORDS = 8  # In one name. A typed name can be of any length.

# Letters and digits, with the accents and vowel signs that \w leaves out.
_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff])+")
# Thai, Japanese, Chinese and Korean put no space between a name and the next word.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_SENTENCE_START = re.compile(r"(?:^|[.!?\n])[\s*_>#]*$")
_RUN_OF_MASKS = re.compile(r"\0(?:[ .'’_-]?\0)*")
# Names that are also ordinary words.
_SMALL_WORDS = frozenset(re.findall(r"\w+", "an as at be by can do go he if in is it me my no of on or so the to we"))
_NAMES_THAT_ARE_WORDS = frozenset(
    re.findall(
        r"\w+",
        """art best bill black branch brown case chance chase child close cross day dot drew early even field fine
        frank free good grace grant gray green grey guy hall hang here high hill hope just key king lane large last law
        lee little long love low man many mark marks may mean more much name new page park power price read real rich
        root rose row run sample see sharp short small soon strong student sun team test than then user very way white
        will win wise wood wrong you young your""",
    )
)
_PYTHON = frozenset(word for word in (*dir(builtins), *keyword.kwlist) if word.islower())


class NameMask:
    """Call it with a text.

    A whole name is masked however it is written, and so is each of its words. A word that is also an ordinary one,
    such as Will or Max, is masked only with its capital. Words that `vocabulary` has in lower case count as ordinary.
    """

    def __init__(self, names: Iterable[str], vocabulary: str = "") -> None:
        taught = {_folded(word) for word in set(_WORD.findall(vocabulary)) if word.islower()}
        self._ordinary = taught | _SMALL_WORDS | _NAMES_THAT_ARE_WORDS | _PYTHON
        self._words: set[str] = set()
        self._whole: set[tuple[str, ...]] = set()
        self._unspaced: set[str] = set()
        for name in set(names):
            words = _WORD.findall(unicodedata.normalize("NFC", name))[:MAX_WORDS]
            folded = tuple(map(_folded, words))
            self._words.update(word for word in (*folded, "".join(folded)) if _can_be_name(word))
            if len(folded) > 1 and not taught.issuperset(folded) and not "".join(folded).isdecimal():
                self._whole.update([folded] if self._ordinary.issuperset(folded) else [folded, folded[::-1]])
            runs = _UNSPACED.findall(" ".join(words))
            self._unspaced.update(run for run in (*runs, "".join(runs), "".join(runs[::-1])) if len(run) > 1)
        self._unspaced = {name for name in self._unspaced if name not in vocabulary}
        self._first_words = {whole[0] for whole in self._whole} | self._words

    def __call__(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text).replace("\0", "")
        if self._unspaced:
            text = _UNSPACED.sub(self._mask_unspaced, text)
        words = list(_WORD.finditer(text))
        folded = tuple(_folded(word[0]) for word in words)
        hidden: set[int] = set()
        for at in (at for at, word in enumerate(folded) if word in self._first_words):
            ends = (end for end in range(at + 2, at + MAX_WORDS + 1) if folded[at:end] in self._whole)
            end = min(max(ends, default=at + self._is_name(words[at])), len(words))
            hidden.update(range(at, end))
        pieces, done = [], 0
        for at in sorted(hidden):
            pieces.append(text[done : words[at].start()])
            done = words[at].end()
        return _RUN_OF_MASKS.sub(MASK, "\0".join([*pieces, text[done:]]))

    def _is_name(self, word: re.Match[str]) -> bool:
        folded = _folded(word[0])
        if folded not in self._words or folded not in self._ordinary:
            return folded in self._words
        before = word.string[max(word.start() - 20, 0) : word.start()]
        return word[0][0].isupper() and not (folded in _SMALL_WORDS and _SENTENCE_START.search(before))

    def _mask_unspaced(self, run: re.Match[str]) -> str:
        characters = list(run[0])
        for start in range(len(characters)):
            for name in (run[0][start : start + length] for length in range(2, 2 * MAX_WORDS)):
                if name in self._unspaced:
                    characters[start : start + len(name)] = "\0" * len(name)
        return "".join(characters)


def class_mask(course: Course, assignment: Assignment, typed: Iterable[str] = ()) -> NameMask:
    """For everyone in the gradebook, by name, id and address, and for the names that students or teams `typed`."""
    columns = tables.students.c["id", "first_name", "last_name", "email", "lms_user_id"]
    with course.read() as db:
        students = db.execute(select(columns)).all()
    names = set(typed)
    for student in students:
        address = (student.email or "").split("@")[0]
        names.update((student.id, student.lms_user_id or "", address))
        names.add(f"{student.first_name or ''} {student.last_name or ''}")
    return _remembered(frozenset(names), _vocabulary(course, assignment))


def _vocabulary(course: Course, assignment: Assignment) -> str:
    """The assignment's own words.

    The model answers and the checks count too, since a question leaves out the words that answer it.
    """
    texts = [cell.source for master in assignment.masters.values() for cell in master.cells]
    models = (
        guide(course, assignment, question).model.striptags() for question in assignment.questions if question.written
    )
    return "\n".join([*texts, *models, *(content.decode(errors="replace") for content in assignment.checks.values())])


_remembered = lru_cache(maxsize=8)(NameMask)


@lru_cache(maxsize=2**16)
def _folded(word: str) -> str:
    return word.lower() if word.isascii() else squashed(word)


def _can_be_name(word: str) -> bool:
    """An initial, a small number or a short id such as s1 is more often part of the answer."""
    if word.isdecimal():
        return len(word) > 4
    return len(word) > (2 if any(map(str.isdecimal, word)) else 1)
