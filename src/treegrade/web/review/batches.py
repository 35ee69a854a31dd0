"""Chooses the next few cards for a page. A page never holds the whole class, so it opens quickly at any size."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from flask import abort

from treegrade.grading.course.master import Question
from treegrade.grading.gradebook.answers import Answer, AnswerSummary
from treegrade.grading.gradebook.markers import INSTRUCTOR, markers
from treegrade.web.graded_notebook import NotebookLayout
from treegrade.web.render import render
from treegrade.web.review.cards import Card, MaskedAnswer, mark_buttons, rubric_state, state, to_cards
from treegrade.web.review.context import Context
from treegrade.web.review.grouping import similar_groups

FEWEST, MOST = 3, 30  # Cards at a time.
VIEWS = {"todo": "To mark", "marked": "Marked", "flagged": "Flagged", "all": "All"}
Reply = dict[str, Any]  # For the page's script.


@dataclass(frozen=True)
class Filter:
    """Which answers a page lists, from its address."""

    view: str = "todo"
    marker: str | None = None
    line: int | None = None
    answer: str | None = None

    @classmethod
    def read(cls, query: Mapping[str, str]) -> "Filter":
        line = int(query["line"]) if query.get("line", "").isdecimal() else None
        narrowed = line is not None or query.get("marker") or query.get("answer")
        view = query.get("view", "all" if narrowed else "todo")
        if view not in VIEWS:
            abort(404, "There is no such list of answers.")
        return cls(view, query.get("marker") or None, line, query.get("answer"))

    def admits(self, answer: Answer) -> bool:
        in_view = {"marked": not answer.grade.waiting, "flagged": bool(answer.manual.flag)}.get(self.view, True)
        by_marker, has_line = self.marker in (None, answer.manual.marker), self.line in (None, *answer.manual.lines)
        return in_view and by_marker and has_line and self.answer in (None, answer.id)


class Batches:
    def __init__(self, context: Context, question: Question) -> None:
        self.context, self.question, self.user = context, question, context.user
        self.marking = context.marking(question)
        self.layout = NotebookLayout(context.course, context.assignment, question.notebook)

    def next(self, page_id: str, wanted: Filter, shown: Collection[str] = (), take_over: bool = False) -> Reply:
        """More cards for a page that has those `shown`. With `take_over`, also some that others have open."""
        if wanted.view != "todo":
            listed = [answer for answer in self.listed(wanted) if answer.id not in shown]
            groups = [[card] for card in to_cards(self._anonymous(listed[: 10 * MOST]))[:MOST]]
            return self._reply(groups, len(listed))
        claims = self.context.memory.claims
        left = {entry.id: entry for entry in self.context.to_mark(self.question) if entry.id not in shown}
        with claims.lock:
            taken = self._open_elsewhere(left)
            taken = taken[math.ceil(len(taken) / 2) :] if take_over else taken
            free = self._read(left.keys() - set(taken))
            groups = self._choose_cards(free)
            dealt = [member.answer for group in groups for card in group for member in card.members]
            claims.claim(page_id, self.user.name, [answer.id for answer in dealt if not answer.manual.flag])
        return self._reply(groups, len(free)) | {"withOthers": len(taken)}

    def _open_elsewhere(self, left: dict[str, AnswerSummary]) -> list[str]:
        """The answers that other markers have open.

        A claim ends when its answer is flagged, or is no longer in that marker's share.
        """
        current = {INSTRUCTOR, *markers(self.context.course)}
        return [
            answer
            for answer, marker in self.context.memory.claims.of_others(self.user.name).items()
            if answer in left and not left[answer].flagged
            if marker in current and self.context.is_for(marker, self.question, left[answer].student)
        ]

    def again(self, groups: list[list[str]]) -> Reply:
        """Cards for these answers as they are now. Answers from different groups never share a card."""
        visible = {entry.id for entry in self.context.visible(self.question)}
        answers = [self._read(visible.intersection(ids)) for ids in groups]
        return self._reply([[card] for own in answers for card in to_cards(self._anonymous(own), len(own))])

    def listed(self, wanted: Filter) -> list[Answer]:
        """What waits comes first, then the latest marks. Assistants look back only at their own work."""
        answers = filter(wanted.admits, self._read({entry.id for entry in self.context.visible(self.question)}))
        own = [a for a in answers if self.user.is_instructor or self._has_touched(a) or a.id == wanted.answer]
        return sorted(
            own, key=lambda answer: (answer.grade.waiting, answer.manual.given_at or datetime.min), reverse=True
        )

    def anonymous(self, answer_id: str) -> MaskedAnswer:
        visible = {entry.id for entry in self.context.visible(self.question)}
        found = self._anonymous(self._read(visible & {answer_id}))
        return found[0] if found else abort(404, "There is no such answer in your share.")

    def _has_touched(self, answer: Answer) -> bool:
        return self.user.name in (answer.manual.marker, answer.manual.flagged_by)

    def _read(self, ids: Collection[str]) -> list[Answer]:
        return sorted(self.marking.answers(list(ids)).values(), key=lambda answer: answer.id)

    def _anonymous(self, answers: Iterable[Answer]) -> list[MaskedAnswer]:
        return [MaskedAnswer(answer, self.layout, self.context.mask) for answer in answers]

    def _choose_cards(self, free: list[Answer]) -> list[list[Card]]:
        """Choose the next cards: flagged ones first, then those that cover the most students.

        Enough is left for the other markers.
        """
        # Equal answers stand together, so that they share a card even when only some notebooks are opened.
        free.sort(key=lambda answer: (not answer.manual.flag, answer.grade.auto_grade.answer_digest))
        cards = to_cards(self._anonymous(free))
        cards.sort(key=lambda card: (not card.first.answer.manual.flag, -len(card.members)))
        others = len(markers(self.context.course))
        wanted = min(max(math.ceil(len(cards) / (2 * others + 1)), FEWEST), MOST // 2 if others else MOST)
        groups: list[list[Card]] = []
        for positions in similar_groups([card.first.compared_text for card in cards]):
            groups.append([cards[position] for position in positions])
            if sum(map(len, groups)) >= wanted:
                break
        return groups

    def _reply(self, groups: list[list[Card]], available: int = 0) -> Reply:
        rubric = self.marking.rubric()
        html = render(
            "review/cards.html",
            groups=groups,
            question=self.question,
            address=self.context.address(self.question),
            buttons=mark_buttons(self.question),
            state=lambda card: state(card.first.answer, rubric),
        )
        visible = self.context.visible(self.question)
        return {
            "html": html,
            "rubric": rubric_state(rubric),
            "more": available > sum(len(card.members) for group in groups for card in group),
            "total": len(visible),
            "marked": sum(not entry.waiting for entry in visible),
            "left": len(self.context.to_mark(self.question)),
        }
