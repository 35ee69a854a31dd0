import click

from treegrade.cli.output import say, shown


@click.command()
@click.argument("name")
def add(name: str) -> None:
    """Start an assignment of your own from a working example.

    It has own data for each student, a choice, a number, a function, a fitted model and a written
    answer. Change what you need and delete the rest.
    """
    from treegrade.grading.authoring.scaffold import add_assignment
    from treegrade.grading.course.folder import Course

    course = Course.open()
    notebook = add_assignment(course, name)
    say(f"Made {shown(notebook)}, with its checks and sample answers in {shown(course.checks(name))}.")
    say(f"Next: edit them in `jupyter lab`, then run `treegrade release {name}`.")
