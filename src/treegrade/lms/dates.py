"""Times as an LMS writes them for people, in the instructor's language."""

import re
from collections import defaultdict
from datetime import datetime
from functools import cache

from treegrade.lms.people import words

LANGUAGES = "es pt fr de it nl ca eu gl sv da nb fi et lv lt pl cs sk sl hr hu ro el tr ru uk bg he ar id ms cy"
_TIME = re.compile(r"(?<!\d)(\d{1,2})[:h.](\d\d)(?::\d\d)?(?![\d.]\d)")
_AFTERNOON = re.compile(r"(?<![a-z])p\.?\s?m\b|下午|午後|오후", re.IGNORECASE)
_MORNING = re.compile(r"(?<![a-z])a\.?\s?m\b|上午|午前|오전", re.IGNORECASE)


def read_clock(text: str) -> datetime | None:
    """None unless there is one way to read it: 3/4/2031 is not read."""
    times = list(_TIME.finditer(text[:100]))
    if not times:
        return None
    hour, minute = map(int, times[-1].groups())
    if _AFTERNOON.search(text) or _MORNING.search(text):
        hour = hour % 12 + 12 * bool(_AFTERNOON.search(text))
    date = text[: times[-1].start()] + text[times[-1].end() :]
    numbers = re.findall(r"\d+", date)
    try:
        match sorted(numbers, key=len), [len(each) for each in numbers]:
            case _, [4, _, _]:
                year, month, day = map(int, numbers)
            case [day_text, year_text], _ if len(year_text) == 4:
                year, month, day = int(year_text), _month(date), int(day_text)
            case _:
                return None
        return datetime(year, month, day, hour, minute)
    except ValueError:
        return None


def _month(date: str) -> int:
    """Whole names go first, because a short one may be another language's weekday."""
    said = words(date)
    for languages, width in (("en", "wide"), ("en", "abbreviated"), (LANGUAGES, "wide"), (LANGUAGES, "abbreviated")):
        if width == "abbreviated" and languages == "en" and sum(len(word) > 2 for word in said if word.isalpha()) > 1:
            continue
        if found := {month for word in said for month in _months(languages, width).get(word, ())}:
            return found.pop() if len(found) == 1 else 0
    return 0


@cache
def _months(languages: str, width: str) -> dict[str, set[int]]:
    from babel import Locale

    months = defaultdict(set)
    for language in languages.split():
        for context in ("format", "stand-alone"):
            for month, name in Locale(language).months[context][width].items():
                if (word := max(words(name), key=len)).isalpha():
                    months[word].add(month)
    return months
