import os

os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from support import Classroom

from treegrade.grading.course.settings import Sandbox
from treegrade.sandbox import confine

pytest_plugins = ["browser"]

# The tests run only their own code, so they may go unconfined where they must.
if confine.unavailable():
    Sandbox.confine.default_value = False


@pytest.fixture
def room(tmp_path):
    """An ordinary nbgrader course with `support.homework()` released as `ps`."""
    return Classroom(tmp_path / "my course").create()


@pytest.fixture(scope="session")
def unit(tmp_path_factory):
    """A course made by `treegrade new`. Shared, so tests only read it."""
    from treegrade.cli.new import create_course

    return create_course(tmp_path_factory.mktemp("unit") / "course")
