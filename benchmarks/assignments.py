"""For each assignment: what grading a submission costs over the floor, and what the solution costs a student.

The floor is the same simulated submissions' cells, plots and checks alone, each in a fork of a warm process.
The grader's start-up is timed apart, and shared among 200 submissions.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MPLBACKEND="agg", NBGRADER_EXECUTION="floor")

import argparse
import contextlib
import gc
import io
import json
import tempfile
import warnings
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import measure
import nbformat
from nbclient import NotebookClient

from treegrade.cli.new import create_course
from treegrade.grading.authoring.simulate import students
from treegrade.grading.course.compile import load
from treegrade.grading.marking import validation
from treegrade.judge.runner import Judge
from treegrade.sandbox import folders
from treegrade.sandbox.answers import answer

CLASS = 200


def run_alone(assignment, content):
    [master], variables = assignment.masters.values(), {}
    judge = Judge(
        partial(answer, variables), assignment.files.__getitem__, master.sources["setup"], checks=assignment.checks
    )
    for cell in (cell for cell in json.loads(content)["cells"] if cell["cell_type"] == "code"):
        with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()):
            exec("".join(cell["source"]), variables)
        for number in plt.get_fignums():
            plt.figure(number).savefig(io.BytesIO(), bbox_inches="tight")
        plt.close("all")
        if test := master.judged.get(cell["id"]):
            judge.name = variables.get("NAME", "")
            judge.judge(test)


def children_cpu(action):
    before = sum(os.times()[2:4])
    action()
    return sum(os.times()[2:4]) - before


def floor(assignment, work):
    def run_all():
        for content in work:
            if not (child := os.fork()):
                run_alone(assignment, content)
                os._exit(0)
            os.waitpid(child, 0)

    run_alone(assignment, work[0])
    gc.freeze()
    return children_cpu(run_all) / len(work)


def grading(course, name, work):
    def grade(contents):
        for number, content in enumerate(contents):
            folders.write(course.submitted(name, f"s{number}"), {f"{name}.ipynb": content})
        return measure.run(course.root, "treegrade", "grade", name, "--force").cpu_seconds

    first, whole = grade(work[:1]), grade(work)
    each = (whole - first) / (len(work) - 1)
    return each + (first - each) / CLASS


def solution(course, assignment):
    [content] = validation.solved_work(course, assignment).files.values()
    environment = {
        name: value for name, value in os.environ.items() if name not in ("MPLBACKEND", "NBGRADER_EXECUTION")
    }
    return children_cpu(partial(NotebookClient(nbformat.reads(content, 4)).execute, env=environment))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=30)
    parser.add_argument("assignments", nargs="*")
    options = parser.parse_args()
    measure.compile_bytecode()
    warnings.simplefilter("ignore")
    print("CPU-seconds      grading  floor   over  solution in a new kernel")
    with tempfile.TemporaryDirectory() as scratch:
        course = create_course(Path(scratch, "course"))
        for name in options.assignments or course.assignments():
            assignment, released = load(course, name), (course.release(name) / f"{name}.ipynb").read_bytes()
            work = [student.fill_in(course.root, name, released) for student in students(options.students)]
            with contextlib.chdir(course.release(name)):
                least, own = floor(assignment, work), solution(course, assignment)
            cost = grading(course, name, work)
            print(f"{name:17}{cost:7.2f}{least:7.2f}{cost - least:7.2f}{own:10.1f}", flush=True)


if __name__ == "__main__":
    main()
