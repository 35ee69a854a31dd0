"""A mark given by hand keeps its share of a question whose points change: 2 of 2 becomes 4 of 4."""

from sqlalchemy import Connection, bindparam, select

from treegrade.grading.course import database as tables


def follow_points(db: Connection, assignment: str) -> None:
    """Scale the manual marks of each question whose points differ from those last seen here."""
    key = f"points/{assignment}"
    last = tables.setting(db, key) or {}
    now = {}
    for cell, points in _points(db, assignment).items():
        before = last.get(cell, {"points": points})
        now[cell] = before if before["points"] == points else _scale(db, cell, before, points)
    if now != last:
        tables.put_setting(db, key, now)


def _points(db: Connection, assignment: str) -> dict[str, float]:
    """Each question's points, by the id of its cell's row."""
    own = select(tables.cells.c.id).select_from(tables.assignments.join(tables.notebooks).join(tables.cells))
    own = own.where(tables.assignments.c.name == assignment)
    kinds = (tables.cells.metadata.tables[name] for name in ("grade_cells", "task_cells"))
    return {row.id: row.max_score for kind in kinds for row in db.execute(select(kind).where(kind.c.id.in_(own)))}


def _scale(db: Connection, cell: str, before: dict, points: float) -> dict:
    """Scale one question's manual marks.

    While it is worth 0 points, their shares are stored here, to be restored when it is worth something again.
    """
    grades = tables.grades
    rows = db.execute(select(grades).where(grades.c.cell_id == cell, grades.c.manual_score.is_not(None)))
    if before["points"]:
        shares = {row.id: row.manual_score / before["points"] for row in rows}
    else:
        shares = {row.id: before.get("shares", {}).get(row.id) for row in rows}
    # A mark given while the question was worth 0 points has no share, so that answer is marked again.
    changes = [
        {
            "own": own,
            "manual_score": None if share is None else round(share * points, 4),
            "needs_manual_grade": share is None,
        }
        for own, share in shares.items()
    ]
    if changes:
        db.execute(grades.update().where(grades.c.id == bindparam("own")), changes)
    return {"points": points} if points else {"points": points, "shares": shares}
