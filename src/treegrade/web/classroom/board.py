"""The projector's page: the join code, the ranking or the count, and the reveal."""

import time
from functools import lru_cache
from typing import Any

import segno
from flask import Blueprint, abort, current_app

from treegrade.live import ranking
from treegrade.web.access import is_private, public
from treegrade.web.classroom import chart, reveal
from treegrade.web.classroom.common import current_lesson, page

FIXED_ROWS, TURNING_ROWS, TURN_SECONDS = 3, 5, 6

pages = Blueprint("board", __name__)


@pages.before_request
def keep_from_the_room() -> None:
    """Refuse requests from the room, because the board shows the join code and the answers."""
    if not is_private():
        abort(403, "The board opens on the instructor's computer.")


@pages.get("/board")
@public
def show() -> str:
    lesson = current_lesson()
    grader = lesson.current
    journal = grader.journal
    if journal.controls.revealed and grader.assignment.questions:
        return page("reveal", grader, slide=reveal.slide(lesson, grader))
    table = list(ranking.leaderboard(journal).values()) if grader.activity.ranked else []
    return page(
        "board",
        grader,
        qr_code=_qr_code(f"{current_app.config['JOIN_ADDRESS']}/?code={lesson.code}"),
        table=table,
        handed_in=sum(bool(journal.counting(key) and journal.members(key)) for key in list(journal.by_team)),
        rows_in_view=rows_in_view,
        plot=chart.plot([row for row in table if not row.borrowed_name]),
    )


@pages.post("/board/<any(next, previous):direction>")
@public
def turn(direction: str) -> dict[str, Any]:
    """Move the reveal to another slide. A clicker does this by typing into the board's window."""
    grader = current_lesson().current
    with grader.journal.lock:
        if grader.journal.controls.revealed:
            wanted = grader.journal.controls.slide + (1 if direction == "next" else -1)
            grader.journal.change(slide=min(max(wanted, 0), len(grader.assignment.questions) - 1))
    return {}


@lru_cache(maxsize=1)
def _qr_code(address: str) -> str:
    return str(segno.make_qr(address, error="m").svg_data_uri(border=2, light="#fff", omitsize=True))


def rows_in_view(count: int) -> set[int]:
    """The rows on the board now. The leaders stay, and the others take turns, since nobody can scroll a projector."""
    starts = range(FIXED_ROWS, max(count, FIXED_ROWS + 1), TURNING_ROWS)
    start = min(starts[int(time.time() / TURN_SECONDS) % len(starts)], max(count - TURNING_ROWS, FIXED_ROWS))
    return {*range(FIXED_ROWS), *range(start, start + TURNING_ROWS)}
