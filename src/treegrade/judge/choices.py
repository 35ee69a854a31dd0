"""Marks a choice among options. An option is known by its key, so its words and its letter are free to change."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from treegrade.judge import reading, student
from treegrade.judge.current import current
from treegrade.judge.verdict import NOT_ANSWERED, Mistake

Options = Mapping[Any, str]
WRONG_OPTION = Mistake("Wrong option", "Read the question again, and hold each option against it.")
MISSES_AN_OPTION = Mistake("Misses an option", "What you chose is right, but there is more.")


def read_choice(variable: str, options: Options, shown: Options | None = None, noun: str = "") -> Any:
    """The key of the option that the student chose.

    `options` has each option's words by key, and `shown` has them by the label that this student saw, if that differs.
    """
    key = _key(student.value(variable), options, shown, noun)
    current().values[variable] = options[key]  # A letter means nothing to anyone who saw another order.
    return key


def check_choice(
    variable: str,
    options: Options,
    shown: Options | None = None,
    *,
    right: Any,
    mistakes: Mapping[Any, Mistake] | None = None,
    noun: str = "",
) -> None:
    """Mark a single choice. Every option but `right` is wrong, and `mistakes` names those that you know, by key."""
    _require(options, [right])
    if (key := read_choice(variable, options, shown, noun)) != right:
        raise _quoting(options[key], (mistakes or {}).get(key, WRONG_OPTION))


def check_choices(
    variable: str,
    options: Options,
    shown: Options | None = None,
    *,
    right: Collection[Any],
    mistakes: Mapping[Any, Mistake] | None = None,
    missing: Mistake = MISSES_AN_OPTION,
) -> None:
    """For "all that apply". Wrong options cancel right ones, so that choosing everything earns nothing."""
    _require(options, right)
    answer = student.value(variable)
    typed = _parts(answer, shown or options) if isinstance(answer, str) else reading.items(answer, "a list of options")
    chosen = {_key(part, options, shown) for part in typed}
    if not chosen:
        raise Mistake(NOT_ANSWERED, f"`{variable}` is still empty.")
    current().values[variable] = "; ".join(words for key, words in options.items() if key in chosen)
    wrong = [key for key in options if key in chosen and key not in right]
    credit = len(chosen & set(right)) / len(right) - len(wrong) / max(len(options) - len(right), 1)
    if wrong:
        raise _quoting(options[wrong[0]], (mistakes or {}).get(wrong[0], WRONG_OPTION)).worth(max(credit, 0))
    if credit < 1:
        raise missing.worth(credit)


def _require(options: Options, keys: Collection[Any]) -> None:
    if unknown := [key for key in keys if key not in options]:
        raise LookupError(f"the right option {unknown[0]!r} is not one of the keys {list(options)}")
    if len(set(options.values())) < len(options):
        raise ValueError("two options have the same words")


def _parts(typed: str, shown: Options) -> list[str]:
    """Split an answer into its options: "A, C", "A and C" and "AC" all choose two."""
    parts = [part for part in re.split(r"[,;/&]|\band\b", typed) if part.strip()]
    labels = {reading.fold(label) for label in shown}
    run_together = all(reading.fold(part) not in labels and set(reading.fold(part)) <= labels for part in parts)
    return list(reading.fold("".join(parts))) if run_together else parts


def _key(answer: Any, options: Options, shown: Options | None, noun: str = "") -> Any:
    """The key of the option that was typed: its label, its words, or both."""
    by_label = {str(label): words for label, words in (shown or options).items()}
    keys, typed = {words: key for key, words in options.items()}, reading.single(answer)
    try:
        return keys[by_label[reading.choice(typed, by_label, noun)]]
    except Mistake:
        for label, words in by_label.items():
            if reading.fold(typed) and reading.fold(typed) in (reading.fold(words), reading.fold(label + words)):
                return keys[words]
        raise


def _quoting(words: str, mistake: Mistake) -> Mistake:
    quoted = mistake.worth(mistake.credit)
    quoted.hint = f"You chose “{words}”{'' if words.endswith(tuple('.?!')) else '.'} {mistake.hint}".strip()
    return quoted
