"""Tells a notebook that treegrade wrote from a form, which holds no student's code, from any other.

The signature covers every byte, and needs the course's secret. So a student can neither make one nor reuse one.
"""

import hmac
import re
from dataclasses import replace

import nbformat
from nbformat import NotebookNode

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.repair.submitted import Work
from treegrade.sandbox import confine

_UNSIGNED = b'\n  "form_signature": ""'
_SIGNED = re.compile(rb'\n  "form_signature": "([0-9a-f]{64})"')


def signed(assignment: Assignment, notebook: NotebookNode) -> bytes:
    notebook.metadata.form_signature = ""
    content = str(nbformat.v4.writes(notebook)).encode(errors="replace")
    return content.replace(_UNSIGNED, _UNSIGNED[:-1] + _signature(assignment, content) + b'"')


def is_from_form(assignment: Assignment, work: Work) -> bool:
    """A second file could be a module that the notebook imports, so a form has none."""
    match list(work.files.values()):
        case [content] if found := _SIGNED.search(content):
            return hmac.compare_digest(found[1], _signature(assignment, _SIGNED.sub(_UNSIGNED, content, count=1)))
    return False


def trusted(assignment: Assignment) -> Assignment:
    """For running the instructor's own code, which is confined only where that is possible."""
    if assignment.policy.confine and confine.unavailable():
        return replace(assignment, policy=replace(assignment.policy, confine=False))
    return assignment


def _signature(assignment: Assignment, content: bytes) -> bytes:
    return hmac.new(f"{assignment.secret}/form/{assignment.name}".encode(), content, "sha256").hexdigest().encode()
