"""The unit's eight assignments, graded by this version and by 0.1.0, side by side.

0.1.0's simulated students give the same answers to both. Each version grades them in its own released notebooks.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import measure

from treegrade.sandbox import folders

FILL_IN = """
import json, pathlib, sys
from treegrade.lesson.simulate import students
name, released, size = sys.argv[1], pathlib.Path(sys.argv[2]).read_bytes(), int(sys.argv[3])
print(json.dumps({student.id: student.fill_in(name, released).decode() for student in students(size)}))
"""


def hand_in(root, name, size, old_python):
    released = root / "release" / name / f"{name}.ipynb"
    filled = subprocess.check_output([old_python, "-c", FILL_IN, name, released, str(size)])
    for student, notebook in json.loads(filled).items():
        folders.write(root / "submitted" / student / name, {released.name: notebook.encode()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, help="a clone at commit 67b6138, after `make setup`")
    parser.add_argument("assignments", nargs="*", help="default: all eight, in one command")
    parser.add_argument("--students", type=int, default=100)
    options = parser.parse_args()
    old, seconds = options.old.resolve() / ".venv/bin", []
    measure.compile_bytecode()
    for version, program in {"0.1.0": old / "treegrade", "now": "treegrade"}.items():
        with tempfile.TemporaryDirectory() as scratch:
            measure.run(scratch, program, "new", root := Path(scratch, "course"))
            for source in (root / "source").glob("*/*.ipynb"):
                hand_in(root, source.stem, options.students, old / "python")
            cost = measure.run(root, program, "grade", *options.assignments)
            seconds.append(cost.seconds)
            print(f"{version:6}{cost.seconds:6.1f} s{cost.cpu_seconds:7.1f} CPU-s", flush=True)
    print(f"{seconds[0] / seconds[1]:.2f}x")


if __name__ == "__main__":
    main()
