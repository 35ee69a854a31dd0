"""The pages of a live lesson: `/` for students, `/board` for the projector, and `/desk` for the instructor."""

from flask import Blueprint

from treegrade.live.lesson import Lesson
from treegrade.live.uploads import UPLOAD_MB
from treegrade.sandbox.policy import MB
from treegrade.web.classroom import board, controls, joining, students

# Every phone in the room keeps a connection open. Windows can watch 512.
SERVER_OPTIONS = {"connection_limit": 480, "channel_timeout": 10, "cleanup_interval": 1, "threads": 12}
# Waitress stores a whole body before Flask sees it. The margin lets Flask explain a near miss.
ROOM_OPTIONS = {"max_request_body_size": 2 * UPLOAD_MB * MB}


def blueprint(lesson: Lesson) -> Blueprint:
    """Set the app's `JOIN_ADDRESS` to the students' address, once the port is known."""
    classroom = Blueprint("classroom", __name__)
    classroom.record_once(lambda state: state.app.config.update(LIVE_LESSON=lesson, JOIN_ADDRESS=""))
    for module in (joining, students, board, controls):
        classroom.register_blueprint(module.pages)
    return classroom
