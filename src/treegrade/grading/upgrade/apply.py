"""Carries out an upgrade, so that a kill at any moment leaves either the old course or one that the next run finishes.

The merged files wait in the backup folder. Writing treegrade.json commits to them, and each later step can be redone.
"""

import os
import shutil
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import select

from treegrade.errors import UserError
from treegrade.grading.course import database, origin
from treegrade.grading.course.compile import registered_points
from treegrade.grading.course.folder import CHECKS, Course
from treegrade.grading.course.origin import OLD_IMPORT, Origin
from treegrade.grading.release import release
from treegrade.grading.upgrade import shipped
from treegrade.grading.upgrade.imports import modernise
from treegrade.grading.upgrade.plan import Conflict, UpgradePlan, local_path
from treegrade.sandbox import folders
from treegrade.sandbox.folders import Files

INCOMING, CONFLICTS = "incoming", "conflicts.txt"
LIVE_JOURNALS = "attempts/.live"  # They gain fields that an earlier version cannot read.


@dataclass
class Upgrade:
    """An upgrade that has been committed to. It is kept in treegrade.json until it is finished."""

    backup: str  # The name of its folder in backups/.
    written: list[str]
    deleted: list[str]
    to_release: list[str]
    conflicts: list[str]
    put_off: dict[str, list[str]]
    notes: list[str] = field(default_factory=list)


def begin(course: Course, new: Files) -> Upgrade | None:
    """Back up and commit to the merge with the files `new`. None if the course is up to date."""
    stored = Origin.read(course.root)
    if stored and stored.unfinished:
        return Upgrade(**stored.unfinished)
    plan = UpgradePlan(course, stored.files if stored else shipped.format_1()["files"], new)
    if (
        not stored
        and plan.yours.keys().isdisjoint(_notebooks(plan))
        and not any(map(origin.has_old_import, course.source_notebooks()))
    ):
        raise UserError(f"{course.root} has none of treegrade's own assignments, so it needs no upgrade.")
    if not plan.changes and stored == Origin(plan.next_base) and not database.has_old_tests(course.database_file):
        return None
    folder = _back_up(course)
    written = {path: content for path, content in plan.changes.items() if content is not None}
    folders.write(folder / INCOMING, written)
    if plan.conflicts:
        (folder / CONFLICTS).write_text("\n".join(map(_in_full, plan.conflicts)), "utf-8", errors="replace")
    conflicts = [f"{conflict.place}: {conflict.outcome}" for conflict in plan.conflicts]
    deleted = sorted(plan.changes.keys() - written)
    upgrade = Upgrade(folder.name, list(written), deleted, plan.to_release(), conflicts, plan.put_off)
    Origin(plan.next_base, unfinished=vars(upgrade)).write(course.root)
    return upgrade


def _notebooks(plan: UpgradePlan) -> list[str]:
    return [path for path in plan.base if path.endswith(".ipynb")]


def move_files(course: Course, upgrade: Upgrade) -> None:
    incoming = course.backups / upgrade.backup / INCOMING
    for path in upgrade.written:
        if (incoming / path).exists():
            target = local_path(course, path)
            target.parent.mkdir(parents=True, exist_ok=True)
            partial = target.with_name(f".{target.name}.partial")  # The backups may be on another disk.
            shutil.copyfile(incoming / path, partial)
            partial.replace(target)
            (incoming / path).unlink()
    for path in upgrade.deleted:
        local_path(course, path).unlink(missing_ok=True)
    folders.remove(incoming)


def release_again(course: Course, upgrade: Upgrade) -> list[str]:
    """Release the changed assignments, and return them.

    The exchange is left alone, since it may not have them all yet.
    """
    cells, notebooks = database.source_cells, database.notebooks
    query = select(database.assignments.c.name, cells.c.id, cells.c.source).select_from(
        database.assignments.join(notebooks).join(cells)
    )
    with course.read() as db:
        old = [row for row in db.execute(query) if OLD_IMPORT.search(row.source or "")]
    names = sorted({*upgrade.to_release, *(row.name for row in old)})
    for name in (names := [name for name in names if any(course.source(name).glob("*.ipynb"))]):
        before = registered_points(course, name)
        release(course, name, check=False, publish=False)
        if course.handed_in(name) and (differing := sorted(before.items() ^ registered_points(course, name).items())):
            questions = ", ".join(dict.fromkeys(cell for (_, cell), _ in differing))
            upgrade.notes.append(f"{name}: your own edits of {questions} had not been released, and now are")
    with course.db.begin() as db:  # What has no source any more can still be graded from the gradebook's tests.
        for row in (row for row in old if row.name not in names):
            db.execute(cells.update().filter_by(id=row.id).values(source=modernise(row.source)))
    return names


def finish(course: Course) -> None:
    if stored := Origin.read(course.root):
        Origin(stored.files).write(course.root)


def _back_up(course: Course) -> Path:
    """Back up what the upgrade changes and no command can make again, laid out as in the course."""
    folder = course.backups / f"upgrade-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
    folders.remove(partial := course.backups / ".upgrade.partial")
    steps = [course.source("any").parent, course.release("any").parent]
    others = [course.root / name for name in (CHECKS, LIVE_JOURNALS, origin.FILE, *shipped.SETTINGS)]
    for path in (path for path in (*steps, *others, course.database_file) if path and path.exists()):
        copy = partial / (
            os.path.relpath(path, course.root) if path.resolve().is_relative_to(course.root) else path.name
        )
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            shutil.copytree(path, copy, symlinks=True, copy_function=shutil.copyfile)
        elif path == course.database_file:
            database.back_up(path, copy)
        else:
            shutil.copyfile(path, copy)
    return partial.replace(folder)


def _in_full(conflict: Conflict) -> str:
    texts = (("Yours", conflict.yours), ("The new version", conflict.new))
    return f"===== {conflict.place}: {conflict.outcome}\n" + "".join(
        f"\n----- {title}\n{text}\n" for title, text in texts if text
    )
