"""A three-way merge of text whose common ancestor is known only by a digest of each line."""

import hashlib
from collections.abc import Iterator
from difflib import SequenceMatcher


def digests(text: str) -> str:
    """A short digest of each line. Line endings and trailing spaces make no difference."""
    lines = (line.rstrip().encode(errors="replace") for line in _lines(text))
    return " ".join(hashlib.sha256(line).hexdigest()[:6] for line in lines)


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").rstrip().split("\n") if text.strip() else []


def carry(base: str, edited: str, target: str) -> tuple[str, bool]:
    """Make in `target` the edits that turned the text with the digests `base` into `edited`.

    Returns the result, and whether every edit found its place. One does not if `target` changed the same lines.
    """
    old, lines, result = base.split(), _lines(edited), _lines(target)
    place = _places(old, digests(target).split())
    made_in_both = set(_edits(old, target))
    changes, complete = [], True
    for edit in _edits(old, edited):
        start, end, _, first, last = edit
        if any(edit[:3] == other[:3] for other in made_in_both):
            continue
        at = _insertion_point(place, start, len(old), len(result)) if start == end else place.get(start)
        if at is None or any(place.get(line) != at + line - start for line in range(start, end)):
            complete = False
        else:
            changes.append((at, at + end - start, lines[first:last]))
    for start, end, replacement in reversed(changes):
        result[start:end] = replacement
    return "\n".join(result) + "\n" * target.endswith("\n"), complete


def _edits(old: list[str], text: str) -> Iterator[tuple[int, int, tuple[str, ...], int, int]]:
    """The edits: the old lines that each replaces, the digests of its own lines, and where those are in `text`."""
    new = digests(text).split()
    for kind, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        # Split into single lines, so that a conflict on one does not block the others.
        if kind != "equal" and end - start == last - first:
            yield from (
                (start + n, start + n + 1, (new[first + n],), first + n, first + n + 1) for n in range(end - start)
            )
        elif kind != "equal":
            yield start, end, tuple(new[first:last]), first, last


def _places(old: list[str], new: list[str]) -> dict[int, int]:
    """Where each old line that survives stands now."""
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return {block.a + offset: block.b + offset for block in blocks for offset in range(block.size)}


def _insertion_point(place: dict[int, int], before: int, old_length: int, new_length: int) -> int | None:
    if before == old_length:
        return new_length
    if before - 1 in place:
        return place[before - 1] + 1
    return place.get(before, None if before else 0)
