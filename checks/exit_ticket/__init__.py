"""Checks for `exit_ticket`: two shuffled choices, one remedy and three blanks."""

from collections.abc import Mapping
from typing import Any

from treegrade import Mistake, Review, student, toolkit
from treegrade.toolkit import (
    BREAK,
    EVERYTHING,
    FILLER,
    NEGATED,
    NOT,
    NUMBER,
    REASON,
    UNKNOWN,
    UNSURE,
    Vocabulary,
    Word,
    check_blank,
    fold,
    single,
    unsure,
)

PRACTICE_LETTERS = "VWXYZ"

UNDERFITTING = Mistake(
    "Confuses it with underfitting",
    "How would a tree that is too simple do on its own training rows?",
    reteach="A tree that is too simple does badly on its training rows too.",
)
# By the options' keys in the notebook's set-up cell. The test cell names the right one.
WRONG_OPTIONS = {
    "halves": Mistake(
        "Thinks splits make equal halves",
        "Two equal halves can be as mixed as their parent. What would the tree have gained?",
        reteach="A good split makes pure children of any size.",
    ),
    "new_data": Mistake(
        "Thinks the criterion sees new data",
        "Which rows does a tree have in front of it while it grows?",
        reteach="The criterion sees only the training rows.",
    ),
    "stop": Mistake(
        "Thinks the criterion limits depth",
        "A tree with no limits uses a criterion too. What for, at each node?",
        reteach="Impurity keeps falling; only a limit stops a tree.",
    ),
    "correlation": Mistake(
        "Thinks splits follow correlation",
        "Look at what goes into the formula for Gini. Is a feature's value anywhere in it?",
        reteach="Splits are ranked by gain, not by correlation.",
    ),
    "too_few": UNDERFITTING,
    "excellent": Mistake(
        "Trusts the training score",
        "Which of the two scores tells you how the tree will do on rows that it has not seen?",
        reteach="Any deep tree can score well on rows that it has seen.",
    ),
    "luck": Mistake(
        "Blames the test set",
        "Could chance alone move a score on 1,000 rows that far?",
        reteach="Chance moves a score on 1,000 rows by about 3 points, not 31.",
    ),
    "leak": Mistake(
        "Blames a leak",
        "If the tree had seen the test rows, would its test score be too low or too high?",
        reteach="A leak makes the test score too good, not too poor.",
    ),
}
TOO_SIMPLE = Mistake(
    "Says trees become too simple",
    "What happens to a tree that is left to keep splitting?",
    reteach="Show an unlimited tree: it grows until it fences in single rows.",
)
OTHER_BLANK = Mistake(
    "Answers a different blank",
    "Read the sentence aloud with your words in it.",
    reteach="Tell it as a chain: the cause, the symptom's name, then the cure.",
)
NOT_A_CONTROL = Mistake(
    "Not a complexity control",
    "Which settings stop a tree from growing, or cut it back?",
    reteach="The criterion and the seed choose among splits. Limits and pruning decide how many there are.",
)
WRONG_WAY = Mistake(
    "Turns the control the wrong way",
    "Would your change let the tree make more splits, or fewer?",
    reteach="Lower a maximum or raise a minimum: both give a smaller tree.",
)
NO_DIRECTION = Mistake(
    "No direction given",
    "That control works. Which way would you turn it?",
    credit=0.5,
    reteach="For each control, ask which way gives a smaller tree.",
)

OVERFIT = "overfit, overfitting, overfitted, overfits, overtrained, overtraining"
MAXIMUMS = (
    "max depth, maximum depth, depth, height, levels, max leaf nodes, max leaves, number of leaves, "
    "number of splits, number of questions, how deep"
)
MINIMUMS = (
    "min samples leaf, min samples split, min samples, minimum samples, samples per leaf, leaf size, min leaf, "
    "minimum number of samples, min split, min impurity decrease, ccp alpha, alpha, samples in each leaf, "
    "samples in a leaf, rows per leaf, rows in each leaf, rows in a leaf, samples to split, rows to split"
)
PRUNING = "prune, pruning, pruned, cost complexity pruning, trim, trimming, cut back, remove branches"
# Like pruning, these need no word for their direction.
CUTS_BACK = (
    "fewer leaves, fewer splits, fewer questions, fewer branches, bigger leaves, larger leaves, leaves bigger, "
    "less deep, shallower tree, make it shallower, make the tree shallower, early stopping, stop splitting earlier, "
    "stop it from growing, stop the tree from growing, not let it grow, not let the tree grow, cut off branches"
)
NOT_CONTROLS = "gini, entropy, criterion, random state, seed, learning rate, scaling, epochs"
OTHER_CURES = "more data, more training data, forest, bagging, ensemble, cross validation, min depth, max samples"

GROWTH = Vocabulary(
    {
        FILLER: "tree, trees",
        "right": "complex, complicated, deep, large, big, specific, detailed, flexible, specialised, specialized, "
        f"tall, bushy, intricate, elaborate, overgrown, sensitive, precise, branchy, closely fitted, tailored, "
        f"{OVERFIT}",
        TOO_SIMPLE: "simple, shallow, small, short, general, basic, underfit, underfitted, less complex",
        OTHER_BLANK: f"max depth, {PRUNING}",
    }
)
SYMPTOM = Vocabulary(
    {
        FILLER: "tree, trees",
        "right": f"{OVERFIT}, high variance, memorising, memorizing, memorised, memorized, memorisation, memorization, "
        "poor generalisation, bad generalisation, does not generalise, fails to generalise, not generalising, "
        "not generalise, cannot generalise, generalises poorly, learned the noise, fitting noise",
        UNDERFITTING: "underfit, underfitting, underfitted, underfits, high bias, too simple",
        WRONG_OPTIONS["excellent"]: "good fit, good model, generalises well, perfect",
        OTHER_BLANK: f"max depth, {PRUNING}",
    }
)
CURE = Vocabulary(
    {
        FILLER: "tree, trees",
        "right": f"{MAXIMUMS}, {MINIMUMS}, {PRUNING}, hyperparameters, regularisation, early stopping, "
        "stopping rules, stopping criteria, stopping criterion, stopping conditions, limits, constraints",
        NOT_A_CONTROL: NOT_CONTROLS,
        OTHER_BLANK: OVERFIT,
        REASON: "to",
        UNSURE: OTHER_CURES,
    }
)
REMEDY = Vocabulary(
    {
        "maximum": MAXIMUMS,
        "minimum": MINIMUMS,
        "pruning": f"{PRUNING}, {CUTS_BACK}",
        NOT_A_CONTROL: NOT_CONTROLS,
        UNSURE: f"{OTHER_CURES}, stop pruning, skip pruning, disable pruning, turn off pruning",
        "down": "down, lower, lowering, low, decrease, decreasing, reduce, reducing, smaller, small, less, fewer, "
        "shallower, shallow, shorter, shrink",
        "up": "up, raise, raising, increase, increasing, higher, high, larger, large, bigger, big, more, greater, "
        "deeper, unlimited, none",
        "limit": "limit, limiting, cap, restrict, restricting, constrain",
        "impose": "set a, setting a, add a, require, impose, at least, at most",
        "effect": f"{OVERFIT}, complexity, complex, variance, gap, accuracy, noise",
        "purpose": "to, for",
        NOT: "not to, never to",
        FILLER: "from, tree, trees",
    }
)


def check_choice(variable: str, options: Mapping[str, str], shown: Mapping[str, str], right: str) -> None:
    """`options` has each statement by its key, and `shown` by this student's letter. Either may be typed."""
    answer = student.value(variable)
    typed = fold(single(answer))
    if typed.upper() in set(PRACTICE_LETTERS) - set(shown):
        raise Review("This letter is from the practice ticket: the name was typed after answering.")
    try:
        toolkit.read_choice(variable, options, shown)
    except Mistake:
        if isinstance(answer, str) and set(typed.upper()) - set(shown) and len(typed) > 1:
            raise unsure() from None  # It may be an option in the student's own words.
        raise
    toolkit.check_choice(variable, options, shown, right=right, mistakes=WRONG_OPTIONS)


def check_growth(answer: Any) -> None:
    check_blank(answer, GROWTH, "right")


def check_symptom(answer: Any) -> None:
    check_blank(answer, SYMPTOM, "right")


def check_cure(answer: Any) -> None:
    check_blank(answer, CURE, "right")


def check_remedy(answer: Any) -> None:
    said = _without_effects(REMEDY.read(answer))
    meanings = [word.meaning for word in said if not word.negated]
    denies = any(word.negated for word in said)
    verdicts = [verdict for control, ways in _turns(said) for verdict in _verdicts(control, ways)]
    if NOT in meanings or not verdicts:
        raise _names_no_control(meanings, denies)
    _check_consistent(verdicts, meanings)
    if "right" in verdicts:
        return
    if denies:
        raise NEGATED
    raise unsure() if meanings.count(UNKNOWN) > 1 else NO_DIRECTION


def _names_no_control(meanings: list[Any], denies: bool) -> Exception:
    if NOT_A_CONTROL in meanings and UNSURE not in meanings:
        return NOT_A_CONTROL
    return NEGATED if denies and UNKNOWN not in meanings else unsure()


def _check_consistent(verdicts: list[str], meanings: list[Any]) -> None:
    """No control may be turned the wrong way, or listed among others in the hope that one is right."""
    if "unsure" in verdicts:
        raise unsure()
    if NOT_A_CONTROL in meanings or {"right", "wrong"} <= set(verdicts):
        raise unsure() if UNKNOWN in meanings else EVERYTHING
    if "wrong" in verdicts:
        raise WRONG_WAY
    if verdicts.count("unturned") > 1:
        raise EVERYTHING


def _without_effects(said: list[Word]) -> list[Word]:
    """Leave out what the remedy is for: "because ...", "to make it smaller", the "reduce" of "reduce overfitting"."""
    kept: list[Word] = []
    for word in said:
        if word.meaning == REASON and _turns(kept):
            break
        if word.meaning == "purpose":
            if any(way.meaning in ("up", "down", "limit") for _, ways in _turns(kept) for way in ways):
                break
        elif word.meaning != "effect":
            kept.append(word)
        elif kept and kept[-1].meaning in ("up", "down", "limit"):
            kept.pop()
    return kept


def _turns(said: list[Word]) -> list[tuple[str, list[Word]]]:
    """Each control, with the words that say how to turn it."""
    clauses: list[list[Word]] = [[]]
    for word in said:
        if word.meaning == BREAK:
            clauses.append([])
        elif not word.negated:
            clauses[-1].append(word)
    turns: list[tuple[str, list[Word]]] = []
    ways: list[Word] = []
    for clause in clauses:
        controls = [word.meaning for word in clause if word.meaning in ("maximum", "minimum", "pruning")]
        own = [word for word in clause if word.meaning in ("up", "down", "limit", "impose", NUMBER)]
        if controls and turns and own:
            ways = own
        else:
            ways += own  # A clause with no control, or with no direction, shares its neighbour's.
        turns += [(control, ways) for control in controls if control != "pruning" or len(controls) == 1]
    return turns


def _verdicts(control: str, ways: list[Word]) -> list[str]:
    if control == "pruning":
        return ["unsure" if [word.text for word in ways] == ["less"] else "right"]
    simpler = "down" if control == "maximum" else "up"
    meanings = {word.meaning for word in ways}
    numbers = [float(word.text) for word in ways if word.meaning == NUMBER]
    if directions := meanings & {"up", "down"}:
        return ["right" if direction == simpler else "wrong" for direction in directions]
    if numbers:
        return [_verdict_on_values(control, numbers)]
    if "impose" in meanings or ("limit" in meanings and control == "maximum"):
        return ["right"]
    return ["unsure" if meanings else "unturned"]


def _verdict_on_values(control: str, numbers: list[float]) -> str:
    """For "from 10 to 3", or for one value, which must be tighter than the default."""
    if len(numbers) == 2:
        return "right" if (numbers[1] < numbers[0]) == (control == "maximum") else "wrong"
    tightens = 1 <= numbers[0] <= 10 if control == "maximum" else numbers[0] not in (0, 1, 2)
    return "right" if tightens else "unsure"
