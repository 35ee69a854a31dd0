"""How many planted copies the look-alike search finds in a simulated class, how many others it lists, and how fast.

    python benchmarks/lookalike.py [--students 200 2000] [--assignment grow_a_tree] [--classes 5]

A simulated student writes prose from a word chain over the course's own text, so stock phrases recur by chance. Their
code is a sample answer with their own variable names and up to three slips, some far more common than others.
A planted author's wrong code is a sample with four slips, or their own: a short function from the standard library.
A class needs 60 students to hold the planted pairs.
"""

import argparse
import ast
import inspect
import random
import re
import statistics
import tempfile
import time
import tracemalloc
from collections import Counter, defaultdict
from pathlib import Path

from treegrade.cli.new import create_course
from treegrade.grading.authoring import samples
from treegrade.grading.course.assignment import read_notebook
from treegrade.grading.course.compile import load
from treegrade.grading.gradebook.results import Grade, Result
from treegrade.grading.marking.marks import AutoGrade, Record
from treegrade.grading.repair.names import statements
from treegrade.web.lookalike import find_pairs

PAIRS_OF_EACH_KIND = 4
SLIPS = [("<=", "<"), ("==", "!="), (" - 1", ""), (" or ", " and "), ("argmax", "argmin"), ("0", "1"), (" / ", " // ")]
EXTRA_LINES = ["print({})", "{0} = list({0})", "{0} = np.array({0})", "{0} = sorted({0})", "print(len({}))"]


def word_chain(course):
    notebooks = (read_notebook(path) for name in course.assignments() for path in course.source(name).glob("*.ipynb"))
    text = " ".join(cell.source for notebook in notebooks for cell in notebook.cells if cell.cell_type == "markdown")
    words, following = re.findall(r"[A-Za-z]+", text.lower()), defaultdict(list)
    for word, after in zip(words, words[1:] + words[:1], strict=True):
        following[word].append(after)
    return following


def prose(chain, dice):
    words = [dice.choice(["the", "a", "it"])]
    for _ in range(dice.randint(20, 80)):
        words.append(dice.choice(chain[words[-1]]))
    return " ".join(words)


def variables(code):
    nodes = [node for statement in statements(code) for node in ast.walk(statement)]
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return sorted(stored | {node.arg for node in nodes if isinstance(node, ast.arg)})


def renamed(code, dice):
    for name in variables(code):
        code = re.sub(rf"(?<![.\"'])\b{name}\b", f"{dice.choice(['my', 'the', 'v'])}_{dice.randrange(10**4)}", code)
    return code


def with_slips(code, number, dice):
    for _ in range(number):
        if dice.random() < 0.5 and (possible := [slip for slip in SLIPS if slip[0] in code]):
            code = code.replace(*dice.choices(possible, [1 / rank for rank in range(1, len(possible) + 1)])[0], 1)
        elif names := variables(code):
            lines = code.split("\n")
            at = dice.randrange(len(lines))
            lines.insert(at, re.match(" *", lines[at])[0] + dice.choice(EXTRA_LINES).format(dice.choice(names)))
            code = "\n".join(lines)
    return code


def simulate(assignment, bank, chain, size, dice):
    everyone = []
    for number in range(size):
        result = Result(f"s{number}", status="graded", records={assignment.name: Record({})})
        for question in assignment.questions:
            if question.written:
                text, marks = prose(chain, dice), None
            else:
                picks = [dice.choice(bank[cell]) for cell in question.answer_cells if cell in bank]
                slips = dice.choices(range(4), [70, 20, 7, 3])[0]
                text = renamed(with_slips("\n".join(pick.source for pick in picks), slips, dice), dice)
                marks = 0 if slips or any(pick.mistake for pick in picks) else question.points
            result.marks[question.key] = Grade(question, AutoGrade(marks, answer=text), "", marks, None, 0, False)
        everyone.append(result)
    return everyone


def plant(assignment, chain, everyone, dice):
    """Each pair shares one answer only. Returns how each was copied."""

    def reworded(text, share):
        return " ".join(dice.choice(chain["the"]) if dice.random() < share else word for word in text.split())

    written = next(question for question in assignment.questions if question.written)
    coded = max(assignment.questions, key=lambda q: not q.written and len(everyone[0].marks[q.key].auto_grade.answer))
    functions = (node for node in ast.parse(inspect.getsource(statistics)).body if isinstance(node, ast.FunctionDef))
    bodies = ("\n".join(map(ast.unparse, function.body[1:])) for function in functions)
    own = iter(dice.sample([body for body in bodies if 100 < len(body) < 600], 2 * PAIRS_OF_EACH_KIND))
    ways = {  # The question, what the author makes of their answer, and what the copier makes of that.
        "text, word for word": (written, str, str.upper),
        "text, 1 word in 10 changed": (written, str, lambda text: reworded(text, 0.1)),
        "text, 1 word in 4 changed": (written, str, lambda text: reworded(text, 0.25)),
        "text, half of it": (written, str, lambda text: f"{text[: len(text) // 2]} {prose(chain, dice)}"),
        "own wrong code, renamed": (coded, lambda _: next(own), lambda code: renamed(code, dice)),
        "the same, and edited": (coded, lambda _: next(own), lambda code: with_slips(renamed(code, dice), 2, dice)),
        "four slips, renamed": (coded, lambda code: with_slips(code, 4, dice), lambda code: renamed(code, dice)),
    }
    planted, students = {}, iter(dice.sample(everyone, 2 * PAIRS_OF_EACH_KIND * len(ways)))
    for way, (question, write, disguise) in list(ways.items()) * PAIRS_OF_EACH_KIND:
        author, copier = next(students), next(students)
        original, copy = author.marks[question.key], copier.marks[question.key]
        if not question.written:
            original.auto = copy.auto = 0
        original.auto_grade.answer = write(original.auto_grade.answer)
        copy.auto_grade.answer = disguise(original.auto_grade.answer)
        planted[frozenset([author.student, copier.student])] = way
    return planted


def measure(course, name, size, classes):
    assignment, bank, chain = load(course, name), samples.read(course.root, name), word_chain(course)
    found, others, seconds = Counter(), [], []
    for seed in range(classes + 1):
        everyone = simulate(assignment, bank, chain, size, dice := random.Random(seed))
        planted = plant(assignment, chain, everyone, dice)
        if seed == classes:  # Tracing is slow, so memory gets a class of its own.
            break
        start = time.process_time()
        pairs = [frozenset(each.student for each in pair.students) for pair in find_pairs(course, assignment, everyone)]
        seconds.append(time.process_time() - start)
        found.update(planted[pair] for pair in pairs if pair in planted)
        others.append(sum(pair not in planted for pair in pairs))
    tracemalloc.start()
    find_pairs(course, assignment, everyone)
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    print(f"{size} students: {statistics.median(seconds):.2f} CPU-s, {peak:.0f} MB")
    for way in dict.fromkeys(planted.values()):
        print(f"  {way:32} {found[way]} of {PAIRS_OF_EACH_KIND * classes} found")
    print(f"  other pairs listed, of {size * (size - 1) // 2:,} in each class: {others}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--students", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--assignment", default="grow_a_tree")
    parser.add_argument("--classes", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        made = create_course(Path(scratch, "course"))
        for students in options.students:
            measure(made, options.assignment, students, options.classes)
