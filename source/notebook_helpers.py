"""What every notebook shares: the student's name, the self-checks, and one-line messages for slips."""

import contextlib
import difflib
import dis
import hashlib
import io
import json
import linecache
import numbers
import os
import re
import sys
import traceback
import unicodedata
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# The grader sets this in its kernels' environment, and among the variables of the judge's own run.
_GRADING = "NBGRADER_EXECUTION" in os.environ or "NBGRADER_EXECUTION" in globals()
_SHELL = None if _GRADING or "get_ipython" not in globals() else globals()["get_ipython"]()
_SUIT_EVERY_NAME: set[str] = globals().get("_SUIT_EVERY_NAME", set())  # Answers that need no redoing.
_FAILED_RUNS: set[int] = globals().get("_FAILED_RUNS", set())  # Places in the history of cells that were run.

# The first pattern that fits "ErrorType in `line`: message" gives the advice.
_ADVICE = {
    "name '(true|false|none)' is not": "Python spells True, False and None with a capital.",
    "name '(numpy|log2?|sqrt|mean|unique)' is not": "NumPy's functions begin with `np.`, as in `np.log2(8)`.",
    "name 'get_(depth|n_leaves)' is not": "Put the name of your fitted tree and a dot before it.",
    "^NameError": "Check its spelling, put quotes round it if it is a word, or first run the cell that sets it.",
    "^(Indentation|Tab)Error|outside function": "Indent by four more spaces inside each `def`, `if` or `for`.",
    "invalid (non-printable )?character": "Retype it with plain keys: straight quotes, `-`, `*`, and `**` for a power.",
    "^SyntaxError.*`else if ": "Python writes `else if` as `elif`.",
    "^SyntaxError.*\\d ?%( *#.*)?`": "Leave out the % sign, and give a share: 0.5 for 50%.",
    "^SyntaxError.*forgot a comma": "Look there for a missing comma, quote or `*`, or for words that stand for code.",
    "^SyntaxError": "Look there for a missing bracket, quote, comma or colon.",
    "^(ModuleNotFound|Import)Error": "The set-up cell loads all that you need, so you can delete that import.",
    "^(KeyboardInterrupt|RecursionError)": "Look for a loop, or a function calling itself, that cannot end.",
    "NoneType.*(append|item assignment)": "Start from an empty list `[]` or dict `{}` in place of None.",
    "NoneType": "Something is still None: fill in the answers above, and end each function with `return`.",
    "\\b(and|or|not)\\b.*`: The truth value": "On arrays, write `(a) & (b)` for and, `(a) | (b)` for or, `~a` for not.",
    "truth value of": "That is a whole array where one value is needed. Pick one, or count them with `.sum()`.",
    "'(function|method|builtin_function_or_method)'": "A function there has not been called. Put brackets after it.",
    "'dict' object has no": 'That is a dict. Reach an entry with square brackets, as in `table["key"]`.',
    "'list' object has no": "That is a plain list. Use a NumPy function, such as `np.mean(scores)`.",
    "list assignment index": "A list grows with `.append`. To store by key, start from a dict, `{}`.",
    "append\\(\\) takes": "Put the values in one list, as in `.append([a, b])`.",
    "'tuple' and": "That is several things in one. Give each its own name, as in `a, b = ...`.",
    "values to unpack": "Put one name before the `=` for each thing that comes back.",
    "arrays can be converted to Python": "That function takes one number. Use NumPy's, such as `np.log2`, on an array.",
    "concatenate.*integer scalar": "Put the arrays in one list, as in `np.concatenate([a, b])`.",
    "be broadcast|boolean index did|match length": "Two lengths differ. Print the `len` of each to see which is wrong.",
    "'numpy.ndarray' object has no": "That is a NumPy array, not a list or a pandas Series. Use a NumPy function.",
    "'(numpy.ndarray|list|dict|Series)' object is not callable": "That is no function: drop the round brackets.",
    "object is not callable": "Put `*` before a bracket to multiply, and give no variable the name of a function.",
    "bitwise_xor|for \\^": "Python writes a power as `**`.",
    "^NotFittedError|has no attribute '\\w+_'": "Call `.fit` on the model first.",
    "^AttributeError": "Check the spelling after the dot, and how the question writes it.",
    "Unknown label type": "Check that y holds the labels. To predict a quantity, use a regressor.",
    "convert string to float": "That needs numbers, and got words. Use the data that the question names.",
    "Expected a? ?2": "Give a table of rows, even for one value: put each row in its own brackets, as in [[40]].",
    "is expecting|feature names should match": "Predict with the same columns that you fitted on.",
    "inconsistent numbers of samples|Number of labels": "Pair each X with its own y.",
    "^InvalidParameterError|fits failed": "Give each setting a value that the question lists.",
    "unexpected keyword argument": "Check the spelling of that setting.",
    "required positional argument": "Give it every argument that the question shows, with commas between.",
    "too many positional|takes \\d+ positional": "Name each setting, as in `cv=...`, or put `**` before a dict.",
    "multiple values for": "That setting is given twice. Remove one.",
    "^KeyError": "Nothing has that name. Check its spelling and capitals.",
    "^IndexError": "Positions count from 0, and stop one short of the length.",
    "": "Correct that, and run the cell again.",
}


class Slip(Exception):
    """Its message is one line that tells the student what to do."""


def _students_line(error: BaseException) -> str:
    """The last line of the student's own that led to the error. Given cells begin with a title."""
    if isinstance(error, SyntaxError):
        return (error.text or "").strip()
    places = [
        (frame.f_code.co_filename, number)
        for frame, number in traceback.walk_tb(error.__traceback__)
        if frame.f_globals is globals() and frame.f_code.co_filename != _students_line.__code__.co_filename
    ]
    own = [place for place in places if not linecache.getline(place[0], 1).startswith("# @title")]
    return linecache.getline(*own[-1]).strip() if own else ""


def _explain(error: BaseException) -> str:
    message = str(error.msg if isinstance(error, SyntaxError) else error).strip().split("\n")[0]
    kind, line = type(error).__name__.replace("_IncompleteInput", "Syntax"), _students_line(error)
    if message and (kind in ("Slip", "UsageError") or kind == "AssertionError" and not line):
        return " ".join(str(error).split())
    if kind == "NameError" and not line:
        return f"{kind}: {message}. Run the cells above this one first, from the top."
    advice = next(text for pattern, text in _ADVICE.items() if re.search(pattern, f"{kind} in `{line}`: {message}"))
    message = re.split(r"\. (?:Use a\.|Call 'fit'|Maybe you|Perhaps you)", message)[0][:200].rstrip(".:? ")
    line = line if len(line) <= 80 else f"{line[:77]}..."
    return f"{kind}{line and f' in `{line}`'}{message and f': {message}'}. {advice}"


def _show_error(shell: Any, kind: type, error: BaseException, frames: Any, tb_offset: Any = None) -> None:
    """The error keeps its type in the saved notebook, and `%tb` still shows all of it."""
    global _last_shown
    sys.last_type, sys.last_value, sys.last_traceback = kind, error, frames
    _last_shown = error
    _FAILED_RUNS.add(len(shell.history_manager.input_hist_raw) - 1)
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")  # Or a half-drawn figure would follow the message.
    shell._showtraceback(kind, error, [_explain(error)])


def _show_syntax_error(*args: Any, **options: Any) -> None:
    """IPython keeps some syntax errors from `_show_error`. One that comes a second time was asked for with `%tb`."""
    if sys.last_value is globals().get("_last_shown"):
        type(_SHELL).showsyntaxerror(_SHELL, *args, **options)
    else:
        _show_error(_SHELL, sys.last_type, sys.last_value, sys.last_traceback)


def _cell_failed(variable: str) -> bool:
    """Whether the student's last try at setting this answer ended in an error, which may have left an older value."""
    sets_it = re.compile(rf"(^|;)[ \t]*(def +{variable}\b|([\w ,=]*[ ,=])?{variable}(,[\w ,]+)? *=(?!=))", re.M)
    history = _SHELL.history_manager.input_hist_raw if _SHELL else []
    tries = [place for place, cell in enumerate(history) if not cell.startswith("# @title") and sets_it.search(cell)]
    return bool(tries) and tries[-1] in _FAILED_RUNS


def _fold(name: object) -> str:
    return "".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def _typed_name() -> str:
    return str(globals().get("NAME", ""))


def _diary_file() -> Path:
    """Outside the kernel, so that a change of name is still noticed after a restart."""
    notebook = f"{Path.cwd()}/{_title}/{globals().get('TERM')}"
    return Path(_SHELL.profile_dir.location, f"answers-{hashlib.sha256(notebook.encode()).hexdigest()[:16]}.json")


def _read_diary() -> dict[str, Any]:
    """The name that was last set up and, for each variable, a digest of its value and the name that it first had."""
    with contextlib.suppress(OSError, ValueError):
        if _SHELL:
            return json.loads(_diary_file().read_text())
    return {"name": "", "answers": {}}


def _note(name: str, variables: Any) -> dict[str, str]:
    """Record these variables as answers given under `name`. Returns those that still date from another name."""
    if not (_SHELL and _own_data):
        return {}
    answers, stale = _read_diary()["answers"], {}
    for variable in variables:
        value = globals().get(variable)
        if not (callable(value) or is_empty(variable) or variable in _SUIT_EVERY_NAME):
            digest = hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
            if answers.get(variable, [""])[0] != digest:
                answers[variable] = [digest, name]
            if _fold(answers[variable][1]) != _fold(name):
                stale[variable] = answers[variable][1]
    with contextlib.suppress(OSError):
        _diary_file().write_text(json.dumps({"name": name, "answers": answers}))
    return stale


def start_set_up(title: str, own_data: bool = True) -> None:
    """Stop if the name is empty. `own_data=False` is for a notebook that is the same under every name."""
    global _title, _own_data
    _title, _own_data = title, own_data
    if _SHELL:
        _SHELL.set_custom_exc((Exception, KeyboardInterrupt), _show_error)
        _SHELL.showsyntaxerror = _show_syntax_error
        warnings.filterwarnings("ignore", ".*perhaps you missed a comma")  # The error that follows says it better.
    if not _GRADING and not _fold(globals().get("NAME") or ""):
        raise Slip("Type your name between the quotes in the cell above, run that cell, then run this one again.")
    if _fold(globals().get("SET_UP_FOR", _typed_name())) != _fold(_typed_name()):
        _note(SET_UP_FOR, [variable for variable in globals() if variable.islower() and variable[0] != "_"])


def finish_set_up() -> None:
    """The grader reads these lines in the saved notebook, to learn whose data the student saw."""
    global SET_UP_FOR
    name, old_name = _typed_name(), _read_diary()["name"]
    print(f"Notebook ready for {name}.")
    if old_name and _fold(old_name) != _fold(name):
        print(
            f'The name was "{old_name}" before. A new name brings new data, so your answers need redoing: '
            "run every cell again and rework them, or put the old name back and run this cell again."
        )
    SET_UP_FOR = name
    _note(name, [])


def pick_variant(name: object, pool: Any = None) -> int:
    """The member of `pool`, or else of POOL, that this name gets in this term, whatever its case and spacing."""
    pool = globals()["POOL"] if pool is None else pool
    key = globals().get("TERM", "") + _fold(name)
    return pool[int(hashlib.sha256(key.encode()).hexdigest(), 16) % len(pool)]


def shuffled(options: Any, rng: Any, letters: str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ") -> dict[str, str]:
    """The options' words by letter, in an order drawn from a NumPy RandomState. Of a dict, the values are shown."""
    texts = [*(options.values() if isinstance(options, dict) else options)]
    return {letters[place]: texts[drawn] for place, drawn in enumerate(rng.permutation(len(texts)))}


def show_options(options: dict[str, str]) -> None:
    for letter, text in options.items():
        print(f"{letter}.  {text}")


def is_empty(variable: str) -> bool:
    """Whether an answer is unset, None, `...`, blank text, a dict of Nones, or a function that does nothing yet."""
    value = globals().get(variable)
    if isinstance(value, dict) and value:
        return all(entry is None for entry in value.values())
    if hasattr(value, "__code__"):
        steps = dis.get_instructions(value)
        return all(step.argval in (None, "NotImplementedError") for step in steps if step.opname != "RESUME")
    return value is None or value is ... or isinstance(value, str) and not value.strip()


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and value == value


def is_one_of(value: object, options: Any) -> bool:
    """Whether a single word, letter or number is among the options, whatever its case and spacing."""
    typed = f"{value:g}" if isinstance(value, float) else value
    return _fold(typed).strip(".()") in [_fold(option) for option in options]


def _members(value: Any) -> list[Any]:
    """What a list, array, Series or dict holds. Anything else is its own only member."""
    if isinstance(value, dict):
        return [*value.values()]
    value = value.tolist() if hasattr(value, "tolist") else value
    return [*value] if isinstance(value, (list, tuple, range)) else [value]


def _expect_numbers(subject: str, value: Any, count: int, whole: bool = False) -> None:
    wanted = f"a list of {count} numbers" if count > 1 else "one whole number" if whole else "one number"
    members = _members(value)
    if callable(value):
        raise Slip(f"{subject} is a function that has not been called. Put brackets after its name.")
    if isinstance(value, str):
        raise Slip(f"{subject} is text, but should be {wanted}. Leave out the quotes.")
    if count == 1 and isinstance(value, tuple) and [*map(type, value)] == [int, int]:
        raise Slip(f"{subject} should be {wanted}, but is two. Python needs a decimal point, not a comma.")
    if len(members) != count:
        raise Slip(f"{subject} should be {wanted}, but holds {len(members)}. Print it to see what went in.")
    if count == 1 and isinstance(value, (list, tuple, dict)):
        raise Slip(f"{subject} should be {wanted} on its own. Leave out the brackets round it.")
    if count > 1:
        for member in members:
            _expect_numbers(f"An entry of {subject}", member, 1, whole)
    elif not is_number(members[0]) or whole and members[0] % 1:
        shown = _brief(members[0])
        raise Slip(f"{subject} should be {wanted}, but is `{shown}`. Correct it, and run the answer cell again.")


def expect_number(*variables: str, whole: bool = False) -> None:
    """For a self-check: each of these answers must be one number."""
    for variable in variables:
        _expect_numbers(f"`{variable}`", globals()[variable], 1, whole)


def expect_numbers(variable: str, count: int, whole: bool = False) -> None:
    """For a self-check: this answer must be a list of so many numbers."""
    _expect_numbers(f"`{variable}`", globals()[variable], count, whole)


def expect_keys(variable: str, keys: Any, count: int = 1) -> None:
    """For a self-check: this answer must be a dict that holds `count` numbers under each of these keys."""
    table = globals()[variable]
    if not hasattr(table, "keys"):
        raise Slip(f"`{variable}` should be a dict. Start from `{variable} = {{}}`, then set an entry for each key.")
    for key in keys:
        if key not in table:
            raise Slip(f"`{variable}` has no entry for {key!r}. Store each result inside the loop, under its own key.")
        _expect_numbers(f"`{variable}[{key!r}]`", table[key], count)


def expect_different(scores: Any) -> None:
    """For a self-check: the scores from a loop over a setting must not all be the same."""
    first, *others = _members(scores)
    if all(score == first for score in others):
        raise Slip("Every score is the same. Inside the loop, give each new model the loop's value as its setting.")


def check_names(names: Any, known: Any, among: str) -> None:
    """Each of these names must be spelt just as one of the known ones."""
    spellings = {_fold(each): each for each in known}
    for typed in names:
        if not isinstance(typed, str):
            raise Slip(f"Give each of {among} by its name in quotes, in one flat list. `{_brief(typed)}` is no name.")
        if typed not in spellings.values():
            if sum(each in typed for each in known) > 1:
                raise Slip(f'"{typed}" runs names together. Give each its own quotes, with commas between them.')
            alike = difflib.get_close_matches(_fold(typed), spellings, 2, 0.8)
            if _fold(typed) in spellings or len(alike) == 1:
                raise Slip(f'"{typed}" is not among {among}. Did you mean "{spellings[alike[0]]}"?')
            raise Slip(f'"{typed}" is not among {among}. Choose from: {", ".join(known)}.')


def expect_names(variable: str, known: Any) -> None:
    """For a self-check: this answer must be a list of different names out of `known`."""
    names = globals()[variable]
    if isinstance(names, (str, dict)) or not hasattr(names, "__len__") or not len(names):
        raise Slip(f'`{variable}` should be a list, with each name in its own quotes: ["name", "name"].')
    check_names(names, known, "the choices")
    if repeated := [each for each in names if [*names].count(each) > 1]:
        raise Slip(f'`{variable}` holds "{repeated[0]}" twice. Give each name once.')


def _brief(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_brief, value))})"[:60]
    text = f"{value:.6g}" if isinstance(value, float) else " ".join(str(value).split())[:60]
    return f'"{text}"' if isinstance(value, str) else text


def _matches(found: Any, expected: Any) -> bool:
    if isinstance(expected, str):
        return _fold(found) == _fold(expected)
    wanted, members = _members(expected), _members(found)
    pairs = zip(members, wanted, strict=False)
    return len(members) == len(wanted) and all(isinstance(a, numbers.Real) and abs(a - b) < 1e-4 for a, b in pairs)


def expect_result(call: str, expected: Any, hint: str) -> None:
    """For a self-check: this call of the student's function must give this word, number or tuple of numbers."""
    found = eval(call, globals())
    if found is None:
        raise Slip(f"`{call}` hands nothing back. End the function with `return`, not `print`.")
    if not _matches(found, expected):
        raise Slip(f"`{call}` gives {_brief(found)}, but should give {_brief(expected)}. {hint}")


def _obstacle(variables: tuple[str, ...]) -> str:
    if _own_data and _fold(_typed_name()) != _fold(SET_UP_FOR):
        return (
            f'NAME has changed, but your data is still that of "{SET_UP_FOR}". '
            "Put that name back, or run the set-up cell again and redo your answers."
        )
    if failed := [*filter(_cell_failed, variables)]:
        return f"The cell that sets `{failed[0]}` stopped with an error. Correct that cell, run it, then run this one."
    empty = [f"`{variable}`" for variable in variables if is_empty(variable)]
    return f"Still empty: {', '.join(empty)}. Fill in the answer cell, run it, then run this one." if empty else ""


def answered(*variables: str) -> bool:
    """For a cell that shows answers at work: whether they are filled in. If not, it says which to finish."""
    if obstacle := _obstacle(variables):
        print(obstacle)
    return not obstacle


@contextlib.contextmanager
def self_check(*variables: str, passed: str = "The form is right.", own_data: bool = True) -> Iterator[None]:
    """Run the asserts on these answers and say one line. `own_data=False` is for answers that suit every name."""
    obstacle = _obstacle(variables)
    failure: Exception | None = Slip(obstacle) if obstacle else None
    try:
        with contextlib.redirect_stdout(io.StringIO()) if obstacle else contextlib.nullcontext():
            yield
    except Exception as error:
        failure = failure or error
    if not own_data:
        _SUIT_EVERY_NAME.update(variables)
    stale = _note(SET_UP_FOR, variables)
    if failure and not _SHELL:
        raise failure
    if failure:  # Shown as an error but not raised, so that Run All goes on to the last cell.
        _show_error(_SHELL, type(failure), failure, failure.__traceback__)
    elif stale:
        variable, earlier = stale.popitem()
        print(f'`{variable}` is still what you answered as "{earlier}". Check it on your new data.', file=sys.stderr)
    elif passed:
        print(passed)


def list_empty_questions(questions: dict[str, list[str]] | None = None, written: Any = ()) -> None:
    """Releasing fills in each question's variables, and the questions that have a written part."""
    if questions is None:
        print("In the students' copy, this lists the questions that are still empty.")
    elif answered():
        empty = {
            title: [variable for variable in variables if is_empty(variable) or _cell_failed(variable)]
            for title, variables in questions.items()
        }
        lines = [f"  {title}  ({', '.join(variables)})" for title, variables in empty.items() if variables]
        print("Still empty, or not yet run:" if lines else "Every code answer is filled in.", *lines, sep="\n")
        every = [variable for variables in questions.values() for variable in variables]
        if stale := _note(SET_UP_FOR, every):
            print(f"Answered under another name, so check these on your new data: {', '.join(stale)}.")
        if written:
            print("This list cannot see text cells, so look over your written answers to:", *written, sep="\n  ")
