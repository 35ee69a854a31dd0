"""Which of a student's files is the notebook to mark. Content decides, and if it cannot, the work is held."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from treegrade.errors import Held
from treegrade.grading.course.master import NAME_CELL, Master, grade_id
from treegrade.grading.repair.matching import Match
from treegrade.grading.repair.placement import Placement
from treegrade.grading.repair.submitted import may_be_notebook, parse
from treegrade.sandbox.folders import Files

Choice = tuple[str, Match] | Held  # The file's name and its cells, or why it is held.
Answers = dict[int, str]  # By the position of the answer cell.

_ENDED = r"(final|finished|done|complete|submi(t|ssion|tted))"
_FINAL = re.compile(rf"(?<![a-z]){_ENDED}", re.IGNORECASE)
_DRAFT = re.compile(r"(?<![a-z])(draft|old|backup|bak|scratch|checkpoints?|wip)(?![a-z])", re.IGNORECASE)
_NOT_FINAL = re.compile(rf"(?<![a-z])(not|non|un|in|pre|semi|almost|half)[ _-]?{_ENDED}", re.IGNORECASE)
_REVISED = re.compile(r"(?<![a-z])(correct|fix|revis|updat|new|latest|resub|redo|v[ _.]?\d)", re.IGNORECASE)


def choose(masters: Collection[Master], files: Files, max_mb: int) -> dict[str, Choice]:
    """A choice for each of the instructor's notebooks that was handed in."""
    fitting: dict[str, dict[str, Match]] = {master.name: {} for master in masters}
    problems: dict[str, Held] = {}
    for name in filter(may_be_notebook, files):
        try:
            cells = parse(name, files[name], max_mb)
        except Held as reason:
            if name.lower().endswith(".ipynb"):
                problems = {name: reason} | problems
            continue
        matches = (Match(master, cells) for master in masters)
        best = max(matches, key=lambda match: (match.likeness, name == f"{match.master.name}.ipynb"))
        if best.likeness:
            fitting[best.master.name][name] = best
        else:
            problems[name] = _OtherNotebook(f"{name} does not look like the notebook that was released")
    choices = {title: _choose_one(f"{title}.ipynb", found, problems) for title, found in fitting.items()}
    return {title: choice for title, choice in choices.items() if choice}


def what_arrived(files: Files) -> str:
    """Why a folder with no notebook is held."""
    names = [PurePosixPath(name).name[:60] for name in files]
    more = f" and {len(names) - 3} more" if names[3:] else ""
    return (
        f"the folder holds no notebook, only {', '.join(names[:3])}{more}" if names else "the folder holds no notebook"
    )


class _OtherNotebook(Held):
    """A notebook that can be read, but is another one."""


def _choose_one(expected: str, found: dict[str, Match], problems: dict[str, Held]) -> Choice | None:
    if expected in problems and not isinstance(problems[expected], _OtherNotebook):
        return problems[expected]
    if len(found) == 1 and not problems:
        return next(iter(found.items()))
    answers = {name: answers_in(found[name]) for name in sorted(found, key=lambda name: name != expected)}
    # A blank or absent notebook is a zero only if no other file could be the work.
    if problems and not any(answers.values()):
        return next(iter(problems.values()))
    left = _latest(answers, expected)
    if left[1:]:
        return Held(f"{' and '.join(left[:3])} could each be the one to mark; remove all but one from submitted/")
    return (left[0], found[left[0]]) if left else None


def answers_in(match: Match) -> Answers:
    """The answers in a notebook. The typed name does not count as one."""
    answers = {at: match.cells[match.place[at]].text for at in match.answers if not match.is_blank(at)}
    for added in Placement(match).added:
        if added.answers is not None:
            answers[added.answers] = answers.get(added.answers, "") + added.cell.text
    return {at: text for at, text in answers.items() if grade_id(match.originals[at]) != NAME_CELL}


def _latest(answers: dict[str, Answers], expected: str) -> list[str]:
    """The files that could be the student's final version, one for each distinct set of answers."""

    def rank(name: str) -> int:
        words = _NOT_FINAL.sub(" draft ", name.replace(PurePosixPath(expected).stem, " "))
        return bool(_FINAL.search(words)) - bool(_DRAFT.search(words))

    def is_revised(name: str) -> bool:
        """A correction may have come before the "final" version, or after it."""
        return rank(name) == 0 and bool(_REVISED.search(name.replace(PurePosixPath(expected).stem, " ")))

    def is_behind(name: str, other: str) -> bool:
        ours, theirs = answers[name], answers[other]
        if ours.items() < theirs.items():
            return True
        # Where two files disagree, one wins only if it has more answers or a later name, and neither sign favours the
        # other.
        return (
            ours != theirs
            and ours.keys() <= theirs.keys()
            and rank(name) <= rank(other)
            and (len(ours), rank(name)) != (len(theirs), rank(other))
            and not (is_revised(name) and len(ours) == len(theirs))
        )

    distinct: dict[str, str] = {}
    for name, own in answers.items():
        distinct.setdefault(repr(sorted(own.items())), name)
    return [name for name in distinct.values() if not any(is_behind(name, other) for other in distinct.values())]
