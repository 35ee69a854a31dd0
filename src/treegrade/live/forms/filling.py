"""Writes what was typed on a form into the released notebook, as literals."""

import math
from typing import Any

import nbformat

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.master import NAME_CELL, grade_id
from treegrade.grading.marking.signature import signed
from treegrade.grading.repair.submitted import Work
from treegrade.live.errors import NotAccepted
from treegrade.live.forms.fields import Field, Fields, Form

Options = dict[str, list[tuple[Any, str]]]  # By a field's key, each value with its label.
Answers = dict[str, Any]  # By a field's key. One that was left blank is absent.

LONGEST_WRITTEN, LONGEST_WORDS = 5000, 300
LARGEST_SETTING = 10**6  # The instructor's code may reserve memory by a setting.


def read_answers(form: Form, options: Options, typed: Fields) -> Answers:
    values = {each.key: _value(each, options.get(each.key), typed) for own in form.fields.values() for each in own}
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}


def _value(field: Field, options: list[tuple[Any, str]] | None, typed: Fields) -> Any:
    texts = [text.replace("\r\n", "\n").strip() for text in typed.get(field.key, []) if text.strip()]
    if field.kind == "settings":
        return _settings(field, typed)
    if not texts:
        return None
    if options:
        chosen = [_option(text, [value for value, _ in options]) for text in dict.fromkeys(texts)]
        return chosen if field.kind in ("ticks", "list") else chosen[0]
    if len(texts[0]) > (longest := LONGEST_WRITTEN if field.kind == "written" else LONGEST_WORDS):
        raise NotAccepted(f'The answer that begins "{texts[0][:30]}" is over {longest:,} characters. Shorten it.')
    if field.kind == "list":
        parts = filter(None, (part.strip(" \"'") for part in texts[0].strip("[]").split(",")))
        return [part if (number := _as_number(part)) is None else number for part in parts]
    return _number(texts[0], math.inf) if field.kind == "number" else texts[0]


def _settings(field: Field, typed: Fields) -> dict[str, Any]:
    texts = {name: "".join(typed.get(f"{field.key}.{name}", [])[:1]).strip() for name in field.settings}
    return {
        name: _option(texts[name], values) if isinstance(values, list) else _number(texts[name], LARGEST_SETTING)
        for name, values in field.settings.items()
        if texts[name]
    }


def _option(text: str, values: list[Any]) -> Any:
    for value in values:
        if str(value).strip() == text:
            return value
    raise NotAccepted(f'"{text[:30]}" is not one of the options. Reload the page, and choose again.')


def _number(text: str, largest: float) -> float:
    if (number := _as_number(text)) is None:
        raise NotAccepted(f'"{text[:30]}" is not a number. Type digits, such as 3 or 0.25.')
    if abs(number) > largest:
        raise NotAccepted(f"{text[:30]} is too large. A setting is at most {largest:,}.")
    return number


def _as_number(text: str) -> float | None:
    for kind in (int, float):
        try:
            return number if math.isfinite(number := kind(text)) else None
        except (ValueError, OverflowError):
            continue
    return None


def cell_sources(form: Form, name: str, answers: Answers) -> dict[int, str]:
    """By position, the new text of the name cell and of each answer cell that has an answer."""
    sources = {at: f"NAME = {name!r}" for at, cell in enumerate(form.master.cells) if grade_id(cell) == NAME_CELL}
    for at, fields in form.fields.items():
        if any(each.key in answers for each in fields):
            sources[at] = "\n".join(_line(each, answers) for each in fields)
    return sources


def _line(field: Field, answers: Answers) -> str:
    if field.kind == "written":
        return str(answers[field.key])
    return f"{field.variable} = {repr(answers[field.key]) if field.key in answers else field.placeholder}"


def filled_notebook(assignment: Assignment, form: Form, name: str, answers: Answers) -> Work:
    notebook = nbformat.from_dict(form.master.released)
    for at, source in cell_sources(form, name, answers).items():
        notebook.cells[at].source = source
    return Work({f"{form.master.name}.ipynb": signed(assignment, notebook)})
