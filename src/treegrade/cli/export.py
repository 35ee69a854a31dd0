import csv
from pathlib import Path

import click


@click.command()
@click.argument("assignment")
@click.option("-o", "output", type=click.Path(path_type=Path))
def export(assignment: str, output: Path) -> None:
    """Write the grades as a CSV."""
    from treegrade.grading.compile import load
    from treegrade.grading.course import Course
    from treegrade.grading.results import results

    course = Course.open()
    loaded = load(course, course.find(assignment))
    with output.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["student", "status", "score", "max_score"])
        for result in results(course, loaded):
            student = "'" * result.student.startswith("=") + result.student
            writer.writerow([student, result.status, result.score, loaded.points])
