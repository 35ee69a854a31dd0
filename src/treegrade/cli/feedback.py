import click

from treegrade.cli.output import count, listing, locked, progress, say, shown, some


@click.command()
@click.argument("assignment")
@click.option("--no-send", is_flag=True, help="Write the pages, but keep them out of the exchange for now.")
def feedback(assignment: str, no_send: bool) -> None:
    """Write a page of feedback for each student.

    It has their score, answers, mistakes, hints and plots, your comments, and no hidden test or solution.
    Pages go back through the exchange if the course has one, and into a zip if the work came from Moodle.
    """
    from treegrade.grading.course.compile import load
    from treegrade.grading.course.folder import Course
    from treegrade.lms.api.address import remembered
    from treegrade.lms.moodle import write_feedback_zip
    from treegrade.web.feedback import send_feedback, team_pages, write_feedback

    course = Course.open()
    name = course.find(assignment)
    with locked(course):
        loaded = load(course, name)
        marked = write_feedback(course, loaded, lambda everyone: progress(everyone, len(everyone), name))
        students = [result.student for result in marked if result.score is not None]
        say(f"Wrote feedback for {count(len(students), 'student')} in {shown(course.feedback(name, 'STUDENT'))}.")
        attention = [f"{r.student} is held, so has no page: {r.reason}." for r in marked if r.status == "held"]
        if waiting := [result.student for result in marked if result.status == "needs_review"]:
            attention.append(f"Scores are partial for {some(waiting)}. Run `treegrade review {name}`, then this again.")
        steps = [f"`treegrade send {name}`"] if remembered(course, name) else []
        if course.has_exchange and no_send:
            steps.append("run this again without --no-send")
        elif course.has_exchange:
            unreachable = send_feedback(course, name, students)
            say(f"Sent {len(students) - len(unreachable):,} through the exchange.")
            if unreachable:
                attention.append(f"Not handed in through the exchange, so send these yourself: {some(unreachable)}.")
            steps.append("students fetch their feedback in Assignment List")
        by_id = {result.student: result for result in marked}
        archive, left_out = write_feedback_zip(course, name, lambda student: team_pages(course, loaded, by_id[student]))
        if left_out:
            attention.append(f"Moodle's zip has no place for these, so send their pages yourself: {some(left_out)}.")
        if archive:
            steps.append(
                "upload the grading worksheet to Moodle first, or Moodle will skip its grades. "
                f'Only then choose "Upload multiple feedback files in a zip" and send {shown(archive)}'
            )
    listing("Needs your attention:", attention)
    say(f"Next: {'; '.join(steps) or f'give each student their page, and see `treegrade report {name}`'}.")
