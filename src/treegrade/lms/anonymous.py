"""Work that is marked anonymously is kept under a stand-in id, until Moodle reveals whose it is."""

import contextlib

from sqlalchemy import MetaData, Table, select

from treegrade.grading.course import database as tables
from treegrade.grading.course.folder import Course
from treegrade.lms import attempts
from treegrade.lms.people import Person
from treegrade.lms.roster import Roster


def reveal(course: Course, roster: Roster) -> list[str]:
    """Move work and marks to the students who now hold the stand-ins' participant numbers. Saves the roster."""
    named = {number: each for each in roster.people.values() if each.enrolled for number in each.keys.get("moodle", [])}
    stand_ins = [each for each in roster.people.values() if each.is_anonymous and each.key("moodle") in named]
    roster.save(course)
    if not stand_ins:
        return []
    remarks, revealed, others = [], 0, _tables_by_student(course)
    for stand_in in stand_ins:
        student = named[stand_in.key("moodle")]
        names = [name for name in course.assignments() if f"moodle/{name}" in stand_in.keys]
        if any(_both_have_work(course, name, stand_in, student) for name in names):
            remarks.append(f"{stand_in.id} is {student.id}, who has other work in {names[0]}. Both are kept.")
            continue
        for name in names:
            _move(course, name, stand_in.id, student.id, others)
        _forget(course, stand_in.id)
        roster.remove(stand_in)
        roster.learn(student, Person(keys=stand_in.keys))
        revealed += bool(names)
    roster.save(course)
    return remarks + ([f"Anonymous work now has its students' names ({revealed:,})."] if revealed else [])


def _both_have_work(course: Course, name: str, *people: Person) -> bool:
    return all(course.submitted(name, each.id).exists() for each in people)


def _move(course: Course, name: str, old: str, new: str, others: list[Table]) -> None:
    """Move one student's work and marks, which is safe to repeat after a kill.

    The gradebook goes first, because `grade` would enter a moved folder anew.
    """
    submissions = tables.submissions
    with course.db.begin() as db:
        assignment = db.scalar(select(tables.assignments.c.id).filter_by(name=name))
        db.execute(submissions.update().filter_by(assignment_id=assignment, student_id=old).values(student_id=new))
        for table in others:
            db.execute(table.update().filter_by(assignment=name, student=old).values(student=new))
    homes = attempts.home(course, name, old), attempts.home(course, name, new)
    places = [(place(name, old), place(name, new)) for place in (course.feedback, course.autograded, course.submitted)]
    for source, target in [homes, *places]:
        if source.exists() and not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            with contextlib.suppress(OSError):
                source.parent.rmdir()


def _tables_by_student(course: Course) -> list[Table]:
    """Those of our own tables that hold something for each student and assignment, such as overrides."""
    stored = MetaData()
    with course.read() as db:
        stored.reflect(db, only=lambda name, _: name.startswith("treegrade_"))
    return [table for table in stored.tables.values() if {"assignment", "student"} <= set(table.c.keys())]


def _forget(course: Course, student: str) -> None:
    with course.db.begin() as db:
        if db.scalar(select(tables.submissions.c.id).filter_by(student_id=student)) is None:
            db.execute(tables.students.delete().filter_by(id=student))
