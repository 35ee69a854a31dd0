"""What a course's notebooks need from outside their own folder: libraries on PYTHONPATH, and shared data."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from treegrade.grading.course.folder import CONFIG, Course
from treegrade.sandbox.policy import Policy

_RELATIVE_PATH = re.compile(r"(?<![\w./])(?:\.\./)+(?:[\w-][\w.-]*/?)*(?<!\.)")


def policy_for(course: Course, name: str) -> Policy:
    """The course's policy, widened by what this assignment reaches under plain nbgrader."""
    policy = course.policy()
    hidden = [Path(path).resolve() for path in policy.hidden]
    imports, modules = _python_path(course, policy, hidden)
    # nbgrader runs a notebook in autograded/, and relative paths start there.
    start = course.autograded(name, "student")
    mentioned = (Path(os.path.normpath(start / path)) for path in _relative_paths(course, name))
    shared = [str(path) for path in mentioned if os.path.exists(path) and not _is_private(course, path, hidden)]  # noqa: PTH110
    readable = [*policy.readable, *sorted(set(shared))]
    links = {
        Path(os.path.relpath(path, start)).as_posix(): path for path in readable if Path(path).drive == start.drive
    }
    links = {link: path for link, path in links.items() if not link.endswith("..")}
    return replace(policy, readable=readable, imports=imports, modules=modules, links=links)


def _relative_paths(course: Course, name: str) -> Iterator[str]:
    """The relative paths in the instructor's code. Students' code is not read, so it cannot make a path readable."""
    for folder in (course.source(name), course.release(name)):
        for path in (*folder.glob("*.ipynb"), *folder.glob("*.py")):
            yield from _RELATIVE_PATH.findall(path.read_text(encoding="utf-8", errors="replace"))


def _is_private(course: Course, path: Path, hidden: list[Path]) -> bool:
    """Whether the path is in one of the course's own folders, or contains one.

    A data folder may lie elsewhere in the course, or in the user's home.
    """
    path, around = path.resolve(), (course.root.resolve(), Path.home().resolve())
    return any(each.is_relative_to(path) or (path.is_relative_to(each) and each not in around) for each in hidden)


def _python_path(course: Course, policy: Policy, hidden: list[Path]) -> tuple[list[str], list[str]]:
    """The folders on PYTHONPATH. For a course or a home folder, only its Python modules are made readable."""
    listed = [policy.environment.get("PYTHONPATH", ""), os.environ.get("PYTHONPATH", "")]
    entries = (course.root / Path(entry).expanduser() for each in listed for entry in each.split(os.pathsep) if entry)
    imports, modules = [], []
    for folder in dict.fromkeys(entry.resolve() for entry in entries):
        if any(each.is_relative_to(folder) for each in hidden) or (folder / CONFIG).exists():
            found = [*folder.glob("*.py"), *(marker.parent for marker in folder.glob("*/__init__.py"))]
            private = {*hidden, folder / CONFIG, folder / "checks", folder / "treegrade"}
            modules += [str(path) for path in sorted(found) if private.isdisjoint((path, path.resolve()))]
        else:
            imports.append(str(folder))
    return imports, modules
