import base64
import contextlib
import re

from nbgrader.api import Gradebook
from nbgrader.converters import GenerateFeedback
from nbgrader.utils import notebook_hash
from support import HIDDEN, Classroom, answer, check, homework

from treegrade.grading.course.folder import quiet
from treegrade.grading.gradebook import decisions
from treegrade.web.feedback import team_pages
from treegrade.web.graded_notebook import GradedNotebook, NotebookLayout
from treegrade.web.prose import prose

HIDE = (
    "c.GenerateFeedback.preprocessors = ['nbgrader.preprocessors.GetGrades', 'treegrade.grading.steps.Hide', "
    "'nbconvert.preprocessors.CSSHTMLHeaderPreprocessor']"
)
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
PLOT = 'src="data:image/png;base64,iVBOR'


def path(room, student, title="hw"):
    return room.root / "feedback" / student / "ps" / f"{title}.html"


def read(room, student, title="hw"):
    return path(room, student, title).read_text(encoding="utf-8")


def words(html):
    return " ".join(re.sub(r"<style>.*?</style>|<[^<>]*>", " ", html, flags=re.DOTALL).split())


def mark(room, student, name, marks, comment=None):
    """As Formgrader would."""
    with Gradebook(room.course.directory.db_url) as book:
        grade = book.find_grade(name, "hw", "ps", student)
        grade.manual_score, grade.needs_manual_grade = marks, False
        if comment:
            book.find_comment(name, "hw", "ps", student).manual_comment = comment
        book.db.commit()


def test_a_page_has_the_score_then_answers_mistakes_and_comments(sums):
    mark(sums, "dev", "why", 0.5, "Say *what* is added.")
    said = sums.run("feedback", "ps")
    assert re.search(
        r"3\.5 / 6 .* Adding up 0 / 2 .* total = nothing Stops with NameError .* No idea .* Say what is added\.",
        words(read(sums, "dev")),
    )
    assert "5 / 6 so far" in words(read(sums, "ada")) and PLOT in read(sums, "ada")
    assert "Not answered" in read(sums, "eli") and "Missing cells were put back" in read(sums, "eli")
    assert "gus is held" in said and not path(sums, "gus").exists()


def test_no_hidden_test_or_solution_reaches_a_page_by_any_output(sums):
    graded = (sums.root / "autograded/fay/ps/hw.ipynb").read_text()
    assert graded.count(HIDDEN) > 3 and '"image/png": "SNOOPED"' in graded
    sums.run("feedback", "ps")
    for student in ("bea", "eli", "fay"):
        assert not re.search(f"{HIDDEN}|isclose|base64,SNOOPED|It adds a number|Rubric", read(sums, student))
    assert "return 2 * x" not in read(sums, "eli")
    assert PLOT in read(sums, "fay")  # As her own run had saved it.


def test_a_course_graded_by_plain_nbgrader_gets_pages_too(plain):
    plain.run("feedback", "ps")
    assert re.search(r"2 / 6 so far .* return x \* x Wrong result", words(read(plain, "bea")))
    assert not re.search(f"{HIDDEN}|isclose|base64,SNOOPED", read(plain, "fay"))


def test_judged_work_gets_its_hint_and_none_of_the_instructors_notes(shapes):
    shapes.run("feedback", "ps")
    assert "Says flat Picture it from above" in words(read(shapes, "s1"))
    assert "<math" in read(shapes, "s1") and PLOT in read(shapes, "s1")
    assert "This notebook earned 0 of its 1 point." in words(read(shapes, "s1", "part 2"))
    everything = "".join(page.read_text(encoding="utf-8") for page in shapes.root.glob("feedback/*/ps/*.html"))
    assert not re.search(f"{HIDDEN}|_KEY|a globe", everything)


def test_a_mistake_that_the_instructor_overruled_is_not_shown(shapes):
    mark(shapes, "s1", "word_test", 2)
    shapes.run("feedback", "ps")
    assert "Says flat" not in read(shapes, "s1")


def test_the_late_penalty_follows_the_marks(sums):
    (sums.root / "deadlines.toml").write_text("percent_per_day = 50\n[ps.days_late]\nada = 1\n")
    mark(sums, "ada", "why", 1)
    sums.run("feedback", "ps")
    assert re.search(r"3 / 6 .* penalty of 3 points", words(read(sums, "ada")))


def test_a_page_is_withdrawn_when_its_work_changes(sums):
    sums.run("feedback", "ps")
    sums.hand_in("bea", sums.solved())
    assert "bea is held" in sums.run("feedback", "ps") and not path(sums, "bea").exists()


def test_with_no_scores_the_next_step_is_named(sums):
    sums.edit([*homework()[:-2]])
    for command in ("feedback", "report", "review"):
        assert "Run `treegrade grade ps`" in sums.run(command, "ps", fails=True)


def test_the_exchange_gets_the_pages_that_it_can_deliver(sums, tmp_path):
    (tmp_path / "exchange").mkdir()
    sums.configure(f"c.CourseDirectory.course_id = 'sums'\nc.Exchange.root = {str(tmp_path / 'exchange')!r}")
    (sums.root / "submitted/eli/ps/hw.ipynb").rename(sums.root / "submitted/eli/ps/mine.ipynb")
    sums.grade()
    for student in ("bea", "eli"):
        (sums.root / "submitted" / student / "ps/timestamp.txt").write_text("2031-03-03 10:00:00 UTC")
        (sums.root / "submitted" / student / "ps/submission_secret.txt").write_text(f"secret of {student}")
    sums.run("feedback", "ps", "--no-send")
    assert not list(tmp_path.glob("exchange/**/*.html"))
    assert "send these yourself: ada, cai, dev, fay" in sums.run("feedback", "ps")
    for student, title in (("bea", "hw"), ("eli", "mine")):
        sent = (
            tmp_path
            / "exchange/sums/feedback"
            / f"{notebook_hash(secret=f'secret of {student}', notebook_id=title)}.html"
        )
        assert sent.read_bytes() == path(sums, student).read_bytes()


def nbgrader_feedback(room, student):
    room.configure(HIDE)
    course = room.course
    course.directory.assignment_id, course.directory.student_id = "ps", student
    with contextlib.chdir(room.root):
        GenerateFeedback(coursedir=course.directory, config=course.config, log=quiet).start()
    return read(room, student)


def test_nbgraders_own_feedback_keeps_verdicts_and_plots_but_no_judged_test(shapes):
    page = nbgrader_feedback(shapes, "s1")
    assert "Says flat" in page and PLOT in page
    assert not re.search(f"{HIDDEN}|_KEY|a globe", page)


def test_nbgraders_own_feedback_has_no_output_that_quotes_a_test(sums):
    page = nbgrader_feedback(sums, "fay")
    assert "Stopped with ValueError" in page
    assert not re.search(f"{HIDDEN}|isclose|base64,SNOOPED", page)


def test_prose_keeps_formulas_and_pictures_with_no_network():
    assert "<mfrac>" in prose(r"$$\frac{1}{2}$$")
    assert "<script" not in prose(r"$\text{<script>1</script>}$ <script>1</script>")
    assert 'src="data:image/png;base64,AQ=="' in prose("![a](a%20b.png)", files={"a b.png": b"\x01"})
    assert "src=" not in prose("![a](http://127.0.0.1:1/a.png) ![b](b.png)")


def test_pages_load_and_run_nothing_and_fit_a_phone(sums, page):
    sums.run("feedback", "ps")
    sums.run("report", "ps")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 340, "height": 700})
    pages = [path(sums, "fay"), path(sums, "dev"), sums.root / "reports/ps.html"]
    for each in pages:
        page.goto(each.as_uri())
        assert page.evaluate("[document.documentElement.scrollWidth, window.ran]") == [340, None]
        assert page.locator("img:not([alt])").count() == 0
        assert page.locator("script").count() == ("/reports/" in page.url)  # The report's own, which hides names.
    assert requests == [each.as_uri() for each in pages]
    assert page.get_by_text("gus").is_visible()
    page.get_by_label("Hide names").check()
    assert not re.search("gus|eli", page.inner_text("body"))


def test_a_picture_beside_the_notebook_shows_under_any_spelling(sums):
    picture = base64.b64decode(PIXEL)
    text = "![](sketch.png) ![mine](images/IMG%20(1).JPG 'title') ![](ébauche.png) ![](theirs.png) `![](sketch.png)`"
    for name in ("sketch.png", "img (1).jpg", "e\u0301bauche.png"):
        sums.hand_in("ada", picture, name)
    sums.hand_in("bea", picture, "theirs.png")
    sums.hand_in("ada", sums.solved().set("why", text))
    result = sums.grade()["ada"]
    sums.run("feedback", "ps")
    assert read(sums, "ada").count(f";base64,{PIXEL}") == 3
    assert "<code>![](sketch.png)</code>" in read(sums, "ada")
    graded = GradedNotebook(NotebookLayout(sums.course, sums.assignment, "hw"), result)
    [cell] = graded.for_marker(
        graded.answer_cells(sums.assignment.questions[2]), lambda t: t.replace("sketch", "[name]")
    )
    assert cell.body.count(PIXEL) == 3


def test_a_question_worth_nothing_is_ticked_only_when_right(tmp_path):
    judged = "from treegrade import student\nfrom treegrade.judge.verdict import Mistake\n"
    judged += "if student.value('y') != 1:\n    raise Mistake('Not one', 'Count again.')"
    cells = [
        answer("x", "x = 1"),
        check("x_test", 0, "assert x == 1"),
        answer("y", "y = 1"),
        check("y_test", 0, "", judged),
    ]
    room = Classroom(tmp_path / "course").create(cells)
    for student, value in (("right", 1), ("wrong", 2)):
        room.hand_in(student, room.blank().set("x", f"x = {value}").set("y", f"y = {value}"))
    room.grade()
    room.run("feedback", "ps")
    assert read(room, "right").count("✓") == 2 and "Not right" not in read(room, "right")
    wrong = words(read(room, "wrong"))
    assert "✓" not in wrong and "Well done" not in wrong and "Wrong result" in wrong and "Count again." in wrong


def test_a_teams_page_has_nothing_of_one_members(sums):
    (sums.root / "deadlines.toml").write_text("percent_per_day = 10\n[ps.days_late]\nbea = 1\n")
    grade = sums.results()["bea"].marks["hw", "double_test"]
    decisions.override(sums.course, sums.assignment, "bea", grade, 3, "You were ill.")
    sums.run("feedback", "ps")
    assert re.search(r"for bea .* 4\.4 / 6 .* penalty of 0\.6 .* You were ill", words(read(sums, "bea")))
    page = words(team_pages(sums.course, sums.assignment, sums.results()["bea"])["hw.html"].decode())
    assert "for your team" in page and "2 / 6" in page and not re.search(r"\bbea\b|0\.6|were ill", page)
