"""Merges the shipped version of a notebook into the instructor's, cell by cell."""

import copy
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader.utils import is_grade, is_task

from treegrade.grading.course.master import grade_id
from treegrade.grading.upgrade import lines, shipped
from treegrade.grading.upgrade.imports import modernise

Base = dict[str, dict[str, Any]]  # From `shipped.describe`: the cells as they were shipped, by id.


@dataclass
class Version:
    text: str | None  # None leaves the cell out.
    conflict: str = ""  # What the instructor is told if this version is used.


@dataclass
class Part:
    """One part of a cell. Its first version is used, unless the notebook works better without it."""

    versions: list[Version]
    yours: str = ""
    new: str = ""


@dataclass
class MergedCell:
    cell: NotebookNode
    parts: list[Part]

    def build(self) -> NotebookNode | None:
        texts = [part.versions[0].text for part in self.parts]
        if None in texts:
            return None
        visible, hidden = map(str, texts)
        cell = copy.deepcopy(self.cell)
        source = visible + "\n" * bool(visible and hidden and not visible.endswith("\n")) + hidden
        source = source if hidden or self.cell.source.endswith("\n") else source.rstrip("\n")
        cell.source = modernise(source) if cell.cell_type == "code" else source
        if cell.cell_type == "code" and cell.source != self.cell.source:
            cell.update(outputs=[], execution_count=None)
        return cell


@dataclass
class Merge:
    """The merge of one notebook.

    With `in_use`, students have it, so its questions and their points stay as they are.
    """

    base: Base
    yours: NotebookNode
    new: NotebookNode
    in_use: bool
    cells: list[MergedCell] = field(default_factory=list)
    next_base: Base = field(default_factory=dict)  # What is put off stays as in `base`, so a later upgrade brings it.
    put_off: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        new = {cell.id: cell for cell in self.new.cells}
        self.next_base = {key: shipped.describe_cell(cell) for key, cell in new.items()}
        yours = identify(self.yours.cells, self.next_base | self.base)
        left_out = self._questions_to_put_off(new, new.keys() - self.base.keys() - yours.keys())
        removed = (yours.keys() & self.base.keys()) - new.keys()
        kept = self._questions_to_put_off(yours, removed)
        for key in left_out:
            del self.next_base[key]
        self.next_base |= {key: self.base[key] for key in kept}
        for key in self._order(list(yours), [key for key in new if key not in left_out]):
            if key in yours and key in new:
                self.cells.append(self._merge_cell(key, yours[key], new[key]))
            elif key in removed - kept:
                self._remove_unless_edited(key, yours[key])
            else:
                self.cells.append(_unchanged(yours[key] if key in yours else new[key]))

    def notebook(self) -> NotebookNode:
        cells = [cell for merged in self.cells if (cell := merged.build())]
        return nbformat.from_dict(self.yours | {"cells": cells, "nbformat_minor": max(self.yours.nbformat_minor, 5)})

    def _order(self, yours: list[str], new: list[str]) -> list[str]:
        """The new version's order, unless the instructor moved cells. What they deleted stays out."""
        deleted = self.base.keys() - yours
        wanted = [key for key in new if key in yours or not self._is_among(deleted, key, new)]
        has_moved = [key for key in yours if key in self.base] != [key for key in self.base if key in yours]
        return _merge_orders(yours, wanted) if has_moved else _merge_orders(wanted, yours)

    def _is_among(self, deleted: set[str], key: str, order: list[str]) -> bool:
        """Whether the cell is one of the deleted ones, or is new and stands between two of them."""
        at = order.index(key)
        sides = (reversed(order[: at + 1]), order[at:])
        return all(next((each for each in side if each in self.base), None) in deleted for side in sides)

    def _questions_to_put_off(self, cells: dict[str, NotebookNode], changed: set[str]) -> set[str]:
        """The changes that wait for next term.

        A question is a run of added or removed cells of which one has points.
        """
        runs = (list(run) for is_changed, run in groupby(cells, changed.__contains__) if is_changed and self.in_use)
        keys: set[str] = set()
        for run in runs:
            if graded := [grade_id(cells[key]) for key in run if is_grade(cells[key]) or is_task(cells[key])]:
                keys.update(run)
                self.put_off += graded
        return keys

    def _merge_cell(self, key: str, yours: NotebookNode, new: NotebookNode) -> MergedCell:
        base = self.base.get(key, {})
        own, fields = shipped.fields(yours), shipped.fields(new)
        for name in {*own, *fields}:
            if own.get(name) != base.get(name):
                fields[name] = own.get(name, False)
        if (
            self.in_use
            and fields.get("points") != own.get("points")
            and None not in (own.get("points"), fields.get("points"))
        ):
            fields["points"] = self.next_base[key]["points"] = own["points"]
            self.put_off.append(grade_id(yours))
        cell = _with_fields(yours, new, fields)
        old_parts, new_parts = shipped.parts(yours), shipped.parts(new)
        return MergedCell(
            cell, [_merge_part(base.get(name, ""), old_parts[name], new_parts[name]) for name in new_parts]
        )

    def _remove_unless_edited(self, key: str, cell: NotebookNode) -> None:
        """The new version has no such cell. It stays only if the instructor edited it."""
        if shipped.describe_cell(cell) != self.base[key]:
            merged = _unchanged(cell)
            kept = Version(shipped.parts(cell)["visible"], "you edited it and the new version has no such cell: kept")
            gone = Version(None, "you edited it, but the new version has no such cell and fails with it: removed")
            merged.parts[0] = Part([kept, gone], yours=cell.source)
            self.cells.append(merged)


def identify(cells: list[NotebookNode], known: Base) -> dict[str, NotebookNode]:
    """The cells in order, each under the id of the shipped cell that it is, or else under an id of its own."""
    keys, identified = _recognise(cells, known), {}
    for position, cell in enumerate(cells):
        is_free = cell.get("id") and cell.id not in known and cell.id not in identified
        key = keys.get(position) or (cell.id if is_free else nbformat.v4.nbbase.random_cell_id())
        identified[key] = nbformat.from_dict(cell | {"id": key})
    return identified


def _recognise(cells: list[NotebookNode], known: Base) -> dict[int, str]:
    """Which shipped cell each of these is, by position.

    Some editors give cells new ids, so the grade id and the text count too.
    """
    by_grade_id = {cell["grade_id"]: key for key, cell in known.items() if "grade_id" in cell}
    by_text = {cell["visible"]: key for key, cell in known.items() if "grade_id" not in cell}
    keys: dict[int, str] = {}
    for recognise in (
        lambda cell: by_grade_id.get(grade_id(cell)),
        lambda cell: cell.get("id"),
        lambda cell: None if grade_id(cell) else by_text.get(lines.digests(cell.source)),
    ):
        for position, cell in enumerate(cells):
            if position not in keys and (key := recognise(cell)) in known and key not in keys.values():
                keys[position] = key
    return keys


def _merge_orders(first: list[str], second: list[str]) -> list[str]:
    """`first`, with each key that only `second` has after the key that it follows there."""
    order, at = list(first), 0
    for key in second:
        if key not in order:
            order.insert(at, key)
        at = order.index(key) + 1
    return order


def _unchanged(cell: NotebookNode) -> MergedCell:
    return MergedCell(cell, [Part([Version(text)]) for text in shipped.parts(cell).values()])


def _with_fields(yours: NotebookNode, new: NotebookNode, fields: dict[str, Any]) -> NotebookNode:
    cell_type, tags = fields.pop("cell_type"), fields.pop("tags", None)
    cell = copy.deepcopy(yours if yours.cell_type == cell_type else new)
    metadata = {
        name: value for name, value in (yours.metadata | new.metadata).items() if name not in ("tags", "nbgrader")
    }
    if tags:
        metadata["tags"] = tags
    if fields.get("grade_id"):
        flags = dict.fromkeys(("grade", "locked", "solution", "task"), False)
        metadata["nbgrader"] = flags | {name: value for name, value in fields.items() if value is not False}
    if attachments := yours.get("attachments", {}) | new.get("attachments", {}):
        cell.attachments = attachments
    cell.metadata = nbformat.from_dict(metadata)
    return cell


def _merge_part(base: str, yours: str, new: str) -> Part:
    if lines.digests(new) in (base, lines.digests(yours)):
        return Part([Version(yours)])
    if lines.digests(yours) == base:
        return Part([Version(new)])
    both, complete = lines.carry(base, yours, new)
    kept = Version(yours, "both you and the new version changed it: yours is kept")
    partly = Version(both, "the new version fails with some of your edits: they are left out")
    replaced = Version(new, "the new version fails with your edits: they are left out")
    return Part([Version(both), kept, replaced] if complete else [kept, partly, replaced], yours, new)
