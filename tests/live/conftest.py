import pytest
from live.support import challenge, quiz
from support import Classroom

from treegrade.live import scheduler


@pytest.fixture(autouse=True)
def few_workers(monkeypatch):
    """Forking is most of what these tests cost."""
    monkeypatch.setattr(scheduler, "SPARE_WORKERS", 1)
    monkeypatch.setattr(scheduler.workers, "default_count", lambda assignment: 2)


@pytest.fixture
def ticket(tmp_path):
    return Classroom(tmp_path / "course").create(quiz(), files={})


@pytest.fixture
def golf(tmp_path):
    return Classroom(tmp_path / "course").create(challenge(), files={})
