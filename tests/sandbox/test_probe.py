"""Confinement is proved before it is trusted. Other Linuxes are simulated by changing how Landlock answers."""

from textwrap import indent

import pytest
from support import Classroom

from treegrade.errors import UserError
from treegrade.sandbox import confine, launcher, probe
from treegrade.sandbox.policy import Policy
from treegrade.sandbox.session import Session

pytestmark = pytest.mark.skipif(bool(confine.unavailable()), reason="needs confinement")

RHEL = """
call = landlock._call
def refuse_scopes(number, *args):
    if number == landlock.CREATE_RULESET and args[0][16:] != bytes(8):
        raise OSError(22, "Landlock call 444 failed")
    return call(number, *args)
landlock._call = refuse_scopes"""
RULES_DO_NOT_HOLD = """
rules = landlock.reading_rules
landlock.reading_rules = lambda *args: tuple(rule for rule in rules(*args) if not rule[0].startswith(sys.prefix))"""
NO_LANDLOCK = "\nlandlock.restrict = lambda *args: None"
NO_SECCOMP = (
    "\nseccomp.FAIL = seccomp.ALLOW; seccomp._rules = lambda *args: ()\nseccomp.errno = types.SimpleNamespace(ENOSYS=0)"
)


@pytest.fixture
def linux(monkeypatch):
    def simulate(change):
        patched = f"from _sandbox import landlock, seccomp\nif entry == 'run_cold':{indent(change, ' ')}\ngetattr("
        monkeypatch.setattr(launcher, "BOOTSTRAP", launcher.BOOTSTRAP.replace("getattr(", patched))
        monkeypatch.setattr(probe, "_proven", set())

    return simulate


def test_rhel_9_7_works_without_the_scopes_that_it_refuses(linux, tmp_path):
    linux(RHEL)
    session = Session(
        launcher.launcher(launcher.sys.executable, ()), Policy(warm=False, hidden=[str(tmp_path)]), {}, 60
    )
    assert session.run("import os; os.kill(os.getppid(), 0)", "student", 30, lambda *_: None)["error"] == "OSError"
    session.close()


@pytest.mark.parametrize(("change", "cause"), [(NO_LANDLOCK, "can read"), (NO_SECCOMP, "can open a socket")])
def test_confinement_that_does_not_hold_is_refused(linux, tmp_path, change, cause):
    linux(change)
    with pytest.raises(UserError, match=cause):
        probe.prove(launcher.launcher(launcher.sys.executable, ()), Policy(warm=False, hidden=[str(tmp_path)]))


def test_an_environment_that_cannot_be_read_stops_grade_and_records_nothing(linux, tmp_path):
    room = Classroom(tmp_path).create(config="c.Sandbox.warm = False")
    room.hand_in("ann", room.solved())
    linux(RULES_DO_NOT_HOLD)
    assert "/mnt/c" in room.run("grade", fails=True)
    assert room.results()["ann"].marks == {}
