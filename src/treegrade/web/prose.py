"""Markdown as HTML that needs no script and no network. Formulas become MathML, which browsers draw themselves."""

import base64
import html
import mimetypes
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from latex2mathml.converter import convert
from markupsafe import Markup

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.master import Question
from treegrade.grading.marking import markup

MAX_FORMULA = 2000
_MATH_TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "mstyle", "mpadded"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd", "menclose", "mphantom"),
}
_MATH_ATTRIBUTES = {"display", "displaystyle", "mathvariant", "stretchy", "fence", "form", "accent", "linethickness"}
_CLEANER = markup.cleaner(
    markup.TAGS | _MATH_TAGS, markup.ATTRIBUTES | dict.fromkeys(_MATH_TAGS, _MATH_ATTRIBUTES) | {"mspace": {"width"}}
)
_LINKED_PICTURE = re.compile(r'(<img [^<>]*?)src="(?!data:)([^"]*)"')


class _Renderer(markup.Renderer):
    def heading(self, text: str, level: int, **attrs: Any) -> str:
        """The page's own headings give it its outline."""
        return f"<p><strong>{text}</strong></p>\n"

    def inline_math(self, body: str) -> str:
        return _formula(body, "inline")

    def block_math(self, body: str) -> str:
        return _formula(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return _formula(body if name.startswith("equation") else rf"\begin{{{name}}}{body}\end{{{name}}}", "block")


def _formula(tex: str, display: str) -> str:
    try:
        if len(tex) <= MAX_FORMULA and not markup.ACTIVE_TEX.search(tex):
            return str(convert(tex.replace("<", r"\lt "), display=display))
    except Exception:  # The library has an error class for each kind of fault, and no base class.
        pass
    return f"<code>{html.escape(tex)}</code>"


def prose(source: str, attachments: Any = None, files: Mapping[str, bytes] | None = None, tags: bool = False) -> Markup:
    """Pictures come from `attachments` and `files`. HTML in the source is shown as text, unless `tags` is set."""
    rendered = _Renderer(attachments, escape=not tags).convert(source)
    if rendered is None:
        return Markup("<pre>%s</pre>") % markup.without_payloads(source)

    def embed(picture: re.Match[str]) -> str:
        name = PurePosixPath(unquote(picture[2])).as_posix()
        if name not in (files or {}):
            return picture[1]
        return f'{picture[1]}src="{data_url(mimetypes.guess_type(name)[0] or "", (files or {})[name])}"'

    return Markup(_LINKED_PICTURE.sub(embed, _CLEANER.clean(rendered)))


@lru_cache(maxsize=8192)
def text(source: str) -> Markup:
    """A hint, a comment or the gradebook's copy of an answer: short, and often shown again."""
    return prose(source)


def given(assignment: Assignment, question: Question, source: str) -> Markup:
    """The instructor's own text about a question."""
    cells = assignment.masters[question.notebook].cells
    attachments = {name: bundle for cell in cells for name, bundle in cell.get("attachments", {}).items()}
    return prose(source, attachments, assignment.files, tags=True)


def data_url(mime: str, content: bytes) -> str:
    return f"data:{mime};base64,{base64.b64encode(content).decode()}"
