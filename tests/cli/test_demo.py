import os
import subprocess
import sys

from support import Classroom

CORE = ["impurity", "tree_detective", "terrible_tree", "exit_ticket"]


def test_the_demo_runs_without_its_environment_activated(tmp_path):
    command = [sys.executable, "-m", "treegrade", "demo", "démo folder"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": os.defpath}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "your own solution fails" not in done.stdout
    pages = [line.split(":", 1)[1].strip() for line in done.stdout.splitlines() if line.endswith(".html")]
    assert pages and all((tmp_path / page).exists() for page in pages)
    for name in CORE:
        room = Classroom(tmp_path / "démo folder", name)
        results = room.results()
        assert results["sim01"].automatic == sum(q.points for q in room.assignment.questions if not q.written)
        assert results["sim02"].score == 0
        assert len({result.score for result in results.values()}) > 5
        auto_grades = [mark.auto_grade for result in results.values() for mark in result.marks.values()]
        assert [auto_grade.review for auto_grade in auto_grades if "test itself failed" in auto_grade.review] == []
