"""What the pages of a lesson share."""

import time
from typing import Any

from flask import abort, current_app

from treegrade.live.codes import spaced
from treegrade.live.grader import Grader
from treegrade.live.lesson import Lesson
from treegrade.web.marked import heading
from treegrade.web.render import render


def current_lesson() -> Lesson:
    return current_app.config["LIVE_LESSON"]


def grader_of(activity: str) -> Grader:
    return current_lesson().graders.get(activity) or abort(404, "This lesson has no such activity. Reload the page.")


def title(grader: Grader) -> str:
    master, *others = grader.assignment.masters.values()
    return grader.name.replace("_", " ").capitalize() if others or heading(master) == master.name else heading(master)


def page(template: str, grader: Grader, **values: Any) -> str:
    return render(
        f"live/{template}.html",
        lesson=current_lesson(),
        grader=grader,
        activity=grader.activity,
        controls=grader.journal.controls,
        address=current_app.config["JOIN_ADDRESS"],
        now=time.time(),
        title=title,
        spaced=spaced,
        clock=lambda when: time.strftime("%H:%M:%S", time.localtime(when)),
        **values,
    )
