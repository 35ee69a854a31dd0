"""The unit's eight assignments, graded by this version and by 0.1.0, side by side.

0.1.0's simulated students give the same answers to both. Each version grades them in its own released notebooks.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import measure

from treegrade.grading.course.folder import Course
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
    parser.add_argument("--students", type=int, default=60)
    options = parser.parse_args()
    old, totals = options.old.resolve() / ".venv/bin", {"0.1.0": 0.0, "now": 0.0}
    programs = {"0.1.0": old / "treegrade", "now": "treegrade"}
    measure.compile_bytecode()
    with tempfile.TemporaryDirectory() as scratch:
        for version, program in programs.items():
            measure.run(scratch, program, "new", version)
        for name in Course.open(Path(scratch, "now")).assignments():
            line = f"{name:15}"
            for version, program in programs.items():
                hand_in(root := Path(scratch, version), name, options.students, old / "python")
                cost = measure.run(root, program, "grade", name)
                totals[version] += cost.seconds
                line += f"  {version} {cost.seconds:5.1f} s ({cost.cpu_seconds:5.1f} CPU-s)"
            print(line, flush=True)
    print(f"All eight: {totals['0.1.0']:.0f} s against {totals['now']:.0f} s, {totals['0.1.0'] / totals['now']:.2f}x")


if __name__ == "__main__":
    main()
