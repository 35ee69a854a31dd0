"""Rebuilds a submission on the instructor's notebook: their tests and order, the student's answers."""

import copy
from typing import Any
from urllib.parse import unquote

import nbformat
from nbformat import NotebookNode
from nbgrader.utils import is_solution

from treegrade.grading.course.assignment import digest
from treegrade.grading.course.master import Master, grade_id, is_drawing, is_fixed
from treegrade.grading.repair import typed_name
from treegrade.grading.repair.matching import Cell, Match, unfenced
from treegrade.grading.repair.metadata import NotebookMetadata, cell_metadata
from treegrade.grading.repair.placement import Added, Placement
from treegrade.sandbox.folders import Files

SKIP = "skip-execution"


def repair(match: Match) -> NotebookNode:
    """Rebuild a matched notebook.

    If this changes which code runs when, `metadata.treegrade.as_saved` has the cells in the student's order.
    """
    placement = Placement(match)
    built: list[tuple[int | None, NotebookNode]] = []  # With each cell's position in the student's notebook.
    for slot in range(len(match.originals) + 1):
        built += [(added.origin, _added_cell(match, added)) for added in placement.added if added.slot == slot]
        if slot < len(match.originals):
            built.append((match.place.get(slot), _original_cell(placement, slot)))
    for position, (_, cell) in enumerate(built):
        cell.setdefault("id", f"treegrade-{position}")
    cells, as_saved = [cell for _, cell in built], _as_saved(match, built)
    report = NotebookMetadata(notes=_notes(placement), greeted=typed_name.greeted(match), typed=typed_name.typed(match))
    if _run(as_saved) != _run(cells):
        report["as_saved"] = as_saved
    metadata = nbformat.from_dict({**match.master.released.metadata, "treegrade": report})
    return NotebookNode(cells=cells, metadata=metadata, nbformat=4, nbformat_minor=5)


def blank(master: Master) -> NotebookNode:
    """The notebook as it was handed out."""
    cells = [Cell(cell.cell_type, cell.source, (cell.get("id", ""),), grade_id(cell)) for cell in master.cells]
    return repair(Match(master, cells))


def _as_saved(match: Match, built: list[tuple[int | None, NotebookNode]]) -> list[NotebookNode]:
    ordered, seen, position = [], set(), -1
    for origin, cell in built:
        if origin is None:  # It follows whichever cell it follows in the repaired notebook.
            ordered.append((position, cell))
        elif origin not in seen:
            seen.add(position := origin)
            if is_solution(cell) and cell.cell_type == "code":
                cell = copy.deepcopy(cell)
                tags = [tag for tag in cell.metadata.get("tags", []) if tag != SKIP]
                cell.metadata.tags = tags if match.cells[origin].kind == "code" else [*tags, SKIP]
            ordered.append((position, cell))
    return [cell for _, cell in sorted(ordered, key=lambda pair: pair[0])]


def _run(cells: list[NotebookNode]) -> list[str]:
    return [cell.source for cell in cells if cell.cell_type == "code" and SKIP not in cell.metadata.get("tags", [])]


def _notes(placement: Placement) -> list[str]:
    match = placement.match
    labelled = [at for at, cell in enumerate(match.originals) if grade_id(cell)]
    retyped = [at for at in match.answers if (own := placement.own(at)) and own.kind != match.originals[at].cell_type]
    repairs = {
        "Missing cells were put back: {}.": [at for at in labelled if at not in match.place],
        "Answers were found in other cells: {}.": placement.found_elsewhere,
        "Cells were changed back to their original type: {}.": retyped,
        "The instructor's current text was used for {}.": match.edited,
    }
    notes = [
        note.format(", ".join(grade_id(match.originals[at]) for at in positions))
        for note, positions in repairs.items()
        if positions
    ]
    order = [own for _, own in sorted(match.place.items())]
    return notes + ([] if order == sorted(order) else ["Cells were put back in their original order."])


def _added_cell(match: Match, added: Added) -> NotebookNode:
    part_of = "" if added.answers is None else grade_id(match.originals[added.answers])
    cell = _new_cell(added.cell.kind, added.cell.source, {}, added.cell.attachments)
    cell_metadata(cell).update({"added": True, "answers": part_of})
    _keep_saved_run(cell, added.cell)
    return cell


def _keep_saved_run(cell: NotebookNode, own: Cell) -> None:
    if own.saved and cell.cell_type == own.kind == "code":
        cell_metadata(cell)["saved"] = own.saved


def _original_cell(placement: Placement, at: int) -> NotebookNode:
    match, original, own = placement.match, placement.originals[at], placement.own(at)
    kind, source, attachments = original.cell_type, placement.source(at), original.get("attachments", {})
    if own and not is_fixed(original):
        attachments = attachments | own.attachments
        kind = kind if is_solution(original) or kind == "code" else own.kind
        source = unfenced(own.source) if own.kind != kind == "code" else own.source
    cell = _new_cell(kind, source, original.metadata, attachments)
    if "id" in original:
        cell.id = original.id
    if checksum := match.master.checksums.get(grade_id(original)):
        cell.metadata.nbgrader.checksum = checksum
    if is_solution(original):
        cell_metadata(cell).update({"blank": match.is_blank(at), "doubt": placement.doubts.get(at, "")})
    # The run of a locked cell that was edited, or is from an earlier release, says nothing about ours.
    if own and (not is_fixed(original) or own.text == match.texts[at]):
        _keep_saved_run(cell, own)
    if own and own.pictures and is_drawing(original):
        cell_metadata(cell)["pictures"] = own.pictures
    if at in placement.skipped:
        cell.metadata.tags = [*cell.metadata.get("tags", []), SKIP]
    return cell


def _new_cell(kind: str, source: str, metadata: Any, attachments: Any) -> NotebookNode:
    extra: dict[str, Any] = {"attachments": attachments} if attachments else {}
    if kind == "code":
        extra = {"outputs": [], "execution_count": None}
    return nbformat.from_dict({"cell_type": kind, "source": source, "metadata": metadata, **extra})


def note_pictures(nb: NotebookNode, files: Files) -> None:
    """A picture beside the notebook is part of the written answer that shows it."""
    pictures = [name for name in files if name.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp"))]
    for cell in (cell for cell in nb.cells if pictures and cell.cell_type == "markdown" and not is_fixed(cell)):
        text = unquote(cell.source)
        if ("![" in text or "<img" in text) and (shown := {name: files[name] for name in pictures if name in text}):
            cell_metadata(cell)["files_digest"] = digest(shown)[:16]
