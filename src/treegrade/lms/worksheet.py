"""What Moodle's grading worksheet adds to its zip: names, times, extensions and drafts."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from treegrade.errors import UserError
from treegrade.grading.course import database as tables
from treegrade.grading.course.deadlines import read_deadline
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.due import LmsStatus, read_statuses, save_statuses
from treegrade.grading.repair.receipt import Receipt, receipt_files, with_local_time
from treegrade.lms import anonymous, attempts, moodle
from treegrade.lms.people import squashed
from treegrade.lms.roster import Roster
from treegrade.lms.sheet import Sheet
from treegrade.sandbox import folders


def prepare_export(course: Course, name: str, sheet: Sheet, path: Path) -> tuple[list[str], set[str]]:
    """Returns remarks, and the students who have handed in again since their work was collected."""
    _check_assignment(course, name, sheet, path)
    return _reveal_names(course, sheet), apply(course, name, sheet, is_fresh=False)


def _check_assignment(course: Course, name: str, sheet: Sheet, path: Path) -> None:
    """Refuse another assignment's worksheet.

    It does not name its assignment, but participant numbers differ between assignments.
    """
    listed = {key for each in sheet.people.values() for key in (each.key("moodle"), squashed(each.team))} - {""}
    own = moodle.receipts(course, name).values()
    if own and not any({each["participant"], _group(each)} & listed for each in own):
        raise UserError(f"{path} is another assignment's worksheet. Download the one for {name} from Moodle.")


def _reveal_names(course: Course, sheet: Sheet) -> list[str]:
    """If the worksheet names students whose work was collected anonymously, it becomes the roster."""
    roster = Roster.load(course)
    hidden = {each.key("moodle") for each in roster.people.values() if each.is_anonymous}
    if not any(each.key("moodle") in hidden and not each.is_anonymous for each in sheet.people.values()):
        return []
    return roster.enrol(sheet.people.values()) + anonymous.reveal(course, roster)


def apply(course: Course, name: str, sheet: Sheet, is_fresh: bool) -> set[str]:
    """Give collected work its time, extension and status from the worksheet, since the zip has none.

    Unless the zip `is_fresh`, as new as the worksheet, returns the students who have handed in again since.
    """
    zone, now, receipts = read_deadline(course, name).zone, datetime.now(UTC), moodle.receipts(course, name)
    statuses, again = read_statuses(course, name), set()
    for student, row in _rows(sheet, Roster.load(course), receipts).items():
        receipt, time = receipts[student], sheet.times.get(row)
        if said := sheet.statuses.get(row):
            statuses[student] = replace(said, due=statuses.get(student, LmsStatus()).due)
        if not time or time.isoformat() == receipt.get("clock"):
            continue
        stamped, when = with_local_time(receipt, time, zone)
        # The time is that of the last attempt, which is not the one graded if it has no answers.
        kept = (each.receipt for each in attempts.kept(course, name, student) if each.number > receipt["attempt"])
        later = [each for each in kept if "folder" in each and "attempt" not in each]
        if not is_fresh and datetime.fromisoformat([receipt, *later][-1]["collected"]) < when <= now:
            again.add(student)
        elif not later:
            folders.write(course.submitted(name, student), receipt_files(stamped, when))
    save_statuses(course, name, statuses)
    return again


def _rows(sheet: Sheet, roster: Roster, receipts: dict[str, Receipt]) -> dict[str, int]:
    """Each student's own row. Work under the name of a team whose members are unknown gets the most lenient row."""
    by_number = {each.key("moodle"): row for row, each in sheet.people.items()}
    by_team = defaultdict(list)
    for row, each in sheet.people.items():
        by_team[squashed(each.team)].append(row)
    rows = {}
    for student, receipt in receipts.items():
        if members := by_team.get(_group(receipt)):
            own = [by_number.get(number) for number in roster.people[student].keys.get("moodle", [])]
            rows[student] = max(members, key=lambda row: (row in own, sheet.statuses.get(row, LmsStatus()).extension))
        elif receipt["participant"] in by_number and not receipt.get("team"):
            rows[student] = by_number[receipt["participant"]]
    return rows


def _group(receipt: Receipt) -> str:
    """A group's work bears the group's name, and a number that is no participant's."""
    return squashed(receipt["folder"].partition("_")[0]) or "nobody"


def check_age(course: Course, name: str, sheet: Sheet, path: Path, by_row: dict[int, float]) -> list[str]:
    """Moodle skips the rows that changed after a worksheet was downloaded, and importing grades changes them.

    These grades are remembered for the next export.
    """
    grades = {sheet.people[row].key("moodle"): grade for row, grade in by_row.items()}
    with course.db.begin() as db:
        earlier = tables.setting(db, f"worksheet/{name}") or {"at": 0, "grades": {}}
        is_old = path.stat().st_mtime < earlier["at"]
        if is_old and any(earlier["grades"].get(number, grade) != grade for number, grade in grades.items()):
            raise UserError(
                f"{path} is older than your last export, and grades have changed since. Moodle skips a row that was "
                "graded after its worksheet was downloaded. Download the worksheet again, and export into that."
            )
        exported = {"at": datetime.now(UTC).timestamp(), "grades": earlier["grades"] | grades}
        tables.put_setting(db, f"worksheet/{name}", exported)
    advice = "If you have uploaded grades or feedback since, download it again: Moodle skips the rows that changed."
    return [f"{path} is older than your last export. {advice}"] if is_old else []
