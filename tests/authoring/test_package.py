"""The package knows no subject, and our unit uses only what it offers every instructor."""

import ast
import re
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder
from support import REPOSITORY

import treegrade
from treegrade import toolkit

SUBJECT = re.compile(
    r"(?<!rm)(?<!copy)(?<!element)tree(?!grade)|gini|entropy|impurity|overfit|\bprun|\bleaf|forest|mushroom|\biris"
    r"|terrible|detective|exit.ticket",
    re.IGNORECASE,
)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    [path] = WheelBuilder(str(REPOSITORY)).build(directory=str(tmp_path_factory.mktemp("dist")), versions=["standard"])
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name.startswith("treegrade/")}


def test_the_wheel_has_no_word_about_trees_outside_its_course(wheel):
    package = {name: content for name, content in wheel.items() if not name.startswith("treegrade/course/")}
    assert "treegrade/grading/authoring/template/notebook.ipynb" in package
    found = {name: SUBJECT.findall(f"{name} {content.decode(errors='replace')}") for name, content in package.items()}
    assert {name: words for name, words in found.items() if words} == {}


def test_the_wheel_carries_every_check_and_no_cache(wheel):
    paths = [path.relative_to(REPOSITORY) for kind in ("py", "toml") for path in REPOSITORY.glob(f"checks/**/*.{kind}")]
    carried = {name for name in wheel if name.startswith("treegrade/course/checks/")}
    assert carried == {f"treegrade/course/{path.as_posix()}" for path in paths}


def test_our_checks_use_only_documented_names():
    page, offered = (REPOSITORY / "docs/authoring.md").read_text(encoding="utf-8"), (treegrade, toolkit)
    names = {f"{module.__name__}.{name}" for module in offered for name in module.__all__}
    assert [name for name in names if not re.search(rf"\b{name.rpartition('.')[2]}\b", page)] == []
    for path in REPOSITORY.glob("checks/**/*.py"):
        imports = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom))
        used = {f"{node.module}.{alias.name}" for node in imports for alias in node.names}
        assert {name for name in used if name.startswith("treegrade.")} <= names | {"treegrade.toolkit"}, path
