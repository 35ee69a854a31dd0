import contextlib
import sys

import pytest

from treegrade.sandbox import confine
from treegrade.sandbox.launcher import launcher
from treegrade.sandbox.policy import Policy
from treegrade.sandbox.session import Session


class Cells:
    """Runs cells in one session. A call gives the last value or printed text, or the error's name."""

    def __init__(self, session):
        self.session = session

    def __call__(self, source, seconds=20):
        self.outputs = []
        reply = self.session.run(source, "student", seconds, lambda kind, content, _: self.outputs.append(content))
        last = self.outputs[-1] if self.outputs else {}
        return reply.get("error") or last.get("text") or last.get("data", {}).get("text/plain")


@pytest.fixture
def kernel():
    with contextlib.ExitStack() as sessions:

        def start(given=None, seconds=300, **policy):
            policy.setdefault("confine", not confine.unavailable())
            session = Session(launcher(sys.executable, ()), Policy(**policy), given or {}, seconds)
            return Cells(sessions.enter_context(contextlib.closing(session)))

        yield start
