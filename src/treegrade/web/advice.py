"""Plain words for a test that ran in the kernel, where all that is known of a mistake is its error."""

from treegrade.grading.gradebook.results import Grade

_ADVICE = {
    "AssertionError": "Try the answer on cases of your own, including the smallest and the most unusual.",
    "NameError": "A name is used before it is set. Check its spelling, then restart the kernel and run all cells.",
    "TypeError": "A value is of the wrong type, or a call has the wrong arguments. Does each function end in `return`?",
    "ValueError": "A value has the right type but the wrong shape or content. Print it just before it is used.",
    "IndexError": "A position lies outside its list or array. Counting starts at 0, and a list may be empty.",
    "KeyError": "A key or column is not there. Check its spelling and its capital letters.",
    "AttributeError": "A value lacks the method or field asked of it. Check its type: is it `None`?",
    "ZeroDivisionError": "Something is divided by zero. Think about empty input, and about counts of 0.",
    "RecursionError": "A function calls itself without end. Check the case that should stop it.",
    "CellTimeoutError": "The code ran out of time. Look for a loop that cannot end.",
}


def explain(error: str, mark: Grade) -> tuple[str, str]:
    """The mistake's name, and advice in Markdown. `error` is empty if the test raised none."""
    if not error or error == "AssertionError":
        return "Partly right" if mark.auto else "Wrong result", _ADVICE["AssertionError"]
    name = "Never finishes" if error == "CellTimeoutError" else f"Stops with {error}"
    return name, _ADVICE.get(error, "Restart the kernel, run all cells, and read the first error that appears.")


def may_have_mistake(grade: Grade) -> bool:
    """Whether to look for a mistake.

    A question worth 0 points can be wrong without losing any, and a broken question's verdict is not trusted.
    """
    if grade.score is None or grade.ruling:
        return False
    return grade.score < grade.question.points or not (grade.question.points or grade.is_overridden)
