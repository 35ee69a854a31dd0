"""Makes a graded notebook safe to open in Formgrader, which trusts all of it. What is harmless stays as it is."""

import html
import re
from typing import Any

from nbformat import NotebookNode

from treegrade.grading.course.master import Master, is_fixed
from treegrade.grading.marking import markup
from treegrade.grading.repair.saved import RASTERS

BASE64 = re.compile(r"[A-Za-z0-9+/=\s]+")
# Without one of these, Markdown has no tag, link, picture or entity.
_BEYOND_TEXT = re.compile(r"[<&]|\][(:]")
# Formgrader shows SVG as a picture, in which nothing runs. This covers whoever opens the picture itself.
_ACTIVE_SVG = re.compile(r"<(\w+:)?(script|foreignObject)|<!ENTITY|\son[a-z]+\s*=|javascript:", re.IGNORECASE)


def sanitize(notebook: NotebookNode, master: Master) -> None:
    """Make the notebook safe, in place.

    Text that is word for word the `master`'s is the instructor's own, and is trusted.
    """
    given = {cell.source for cell in master.cells}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            for output in (output for output in cell.outputs if "data" in output):
                _sanitize_output(output)
        elif is_fixed(cell) or cell.source in given:
            continue
        elif cell.cell_type == "markdown":
            cell.source = _inert_markdown(cell.source, cell.get("attachments", {}))
        elif "<" in cell.source or markup.ACTIVE_TEX.search(html.unescape(cell.source)):
            cell.cell_type, cell.source = "markdown", _fenced(cell.source)  # A raw cell would be read as HTML.


def _inert_markdown(source: str, attachments: Any) -> str:
    if not _BEYOND_TEXT.search(source) and not markup.ACTIVE_TEX.search(source):
        return source
    rendered = markup.Renderer(attachments).convert(markup.without_payloads(source))
    return source if rendered is not None and markup.is_harmless(rendered) else _fenced(source)


def _fenced(source: str) -> str:
    """The text as a block of code, so that the marker can still read every character."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", source)), default=0))
    return f"{fence}\n{source}\n{fence}"


def _sanitize_output(output: NotebookNode) -> None:
    texts = {mime: "".join(value) for mime, value in output.data.items() if not mime.endswith("json")}
    described = not texts.get("text/plain", "<").startswith("<")  # As in "<Table object>".
    for mime in list(output.data):
        if mime == "application/json":
            continue
        if mime not in texts or (inert := _inert_data(mime, texts[mime], described)) is None:
            del output.data[mime]
        elif inert != texts[mime]:
            output.data[mime] = inert
    if not output.data:
        output.data["text/plain"] = "[An interactive output was removed.]"
    output.metadata = _inert_metadata(output.get("metadata", {}))


def _inert_data(mime: str, text: str, described: bool) -> str | None:
    """A safe version of one form of an output, or None to drop it.

    `described` says that its plain text is worth reading.
    """
    if mime == "text/html" and not markup.is_harmless(text):
        # A diagram such as scikit-learn's is a jumble without its styles.
        cleaned = markup.clean(text)
        is_jumble = described and ("<style" in text or "<script" in text)
        return None if is_jumble or markup.ACTIVE_TEX.search(cleaned) else cleaned
    if mime == "text/markdown":
        return _inert_markdown(text, {})
    harmless = (
        mime in ("text/plain", "text/html")
        or (mime in RASTERS and BASE64.fullmatch(text))
        or (mime == "image/svg+xml" and not _ACTIVE_SVG.search(text))
        or (mime == "text/latex" and not markup.ACTIVE_TEX.search(text) and not re.search(r"<[a-zA-Z][^<>]*>", text))
    )
    return text if harmless else None


def _inert_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    """Keep only sizes and the like. Other entries can name a file to load, or ask for a frame."""

    def plain(entries: dict[str, Any]) -> dict[str, Any]:
        return {
            key: value
            for key, value in entries.items()
            if key in ("width", "height", "unconfined", "needs_background", "alt", "expanded", "root")
            and isinstance(value, int | float | str)
            and re.fullmatch(r"[\w .,%-]*", str(value))
        }

    by_type = {mime: metadata.get(mime) for mime in (*RASTERS, "application/json")}
    return plain(metadata) | {mime: plain(entries) for mime, entries in by_type.items() if isinstance(entries, dict)}
