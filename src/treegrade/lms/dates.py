"""Times as an LMS writes them for people, in the instructor's language. The words come from Babel."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from treegrade.lms import people

LANGUAGES = (
    "en es pt fr de it nl ca eu gl sv da nb is fi et lv lt pl cs sk sl hr sr mk sq hu ro el tr ru uk bg he ar ur hi "
    "id ms fil sw af cy vi zh ja ko"
)
_TIME = re.compile(r"(?<!\d)(\d{1,2})[:h.](\d\d)(?::\d\d)?(?![\d.]\d)")
_MONTH_NUMBER = re.compile(r"tháng\s*(\d\d?)", re.IGNORECASE)  # Vietnamese months have no names.
NIGHT = -1  # Before midnight from six o'clock on, and otherwise after it.
_HOURS = {"am": 0, "morning": 0, "pm": 12, "afternoon": 12, "evening": 12, "night": NIGHT}
# The C library, and so Moodle, still writes these.
_OLDER_PERIODS = {"hi": {"पूर्वाह्न": 0, "अपराह्न": 12}}


@dataclass(frozen=True)
class _Language:
    months: dict[str, int]
    short_months: dict[str, int]
    weekdays: set[str]
    day_periods: dict[str, int]  # The hours that each word adds on a 12-hour clock.

    def month(self, words: list[str]) -> int | None:
        """A month may be spelt like a weekday, as "mar" is in Spanish."""
        found = [word for word in words if word in self.months] or [word for word in words if word in self.short_months]
        found = [word for word in found if word not in self.weekdays] or found
        months = {(self.short_months | self.months)[word] for word in found}
        return months.pop() if len(months) == 1 else None

    def fit(self, words: list[str]) -> int:
        return sum(2 * (word in self.months) or word in self.short_months or word in self.weekdays for word in words)


def read_local_time(text: str) -> datetime | None:
    """Read a time that has no zone. None unless there is just one way to read it: 3/4/2031 is not read."""
    times = list(_TIME.finditer(text[:100]))
    if not times:
        return None
    time = times[-1]
    before, after = text[: time.start()], text[time.end() : 100]
    hour, minute = int(time[1]), int(time[2])
    try:
        year, month, day, languages = _date(f"{before} {after}")
        if hour <= 12 and (added := _day_period(_words(before), _words(after), languages)) is not None:
            hour = hour % 12 + (12 * (hour % 12 >= 6) if added == NIGHT else added)
        return datetime(year, month, day, hour, minute)
    except ValueError:
        return None


def _date(text: str) -> tuple[int, int, int, list[_Language]]:
    """Also returns the languages that it may be in. Raises ValueError if it is no date, or could be two."""
    numbered = _MONTH_NUMBER.search(text)
    numbers = re.findall(r"\d+", _MONTH_NUMBER.sub(" ", text))
    if len(numbers) == 3 and len(numbers[0]) == 4:
        year, month, day = map(int, numbers)
        return year, month, day, _languages("en zh ja ko tr el ar" if re.search(r"[^\0-\x7f]", text) else "en")
    day_text, year_text = sorted(numbers, key=len)
    words = [word for word in _words(text) if not word.isdecimal()]
    languages = _languages("vi") if numbered else _best_fits(words)
    [month] = [int(numbered[1])] if numbered else {language.month(words) or 0 for language in languages}
    if len(year_text) != 4:
        raise ValueError(text)
    return int(year_text), month, int(day_text), languages


def _best_fits(words: list[str]) -> list[_Language]:
    [english] = _languages("en")
    if english.month(words) and all(english.fit([word]) or word in english.day_periods for word in words):
        return [english]  # The others take a while to load.
    fits = [(language.fit(words), language) for language in _languages(LANGUAGES) if language.month(words)]
    best = max((fit for fit, _ in fits), default=0)
    return [language for fit, language in fits if fit == best]


def _day_period(before: list[str], after: list[str], languages: list[_Language]) -> int | None:
    """The words next to the time may say "PM", in English or in the date's own language."""
    neighbours = ["".join(after[:2]), *after[:1], "".join(before[-2:]), *before[-1:]]
    neighbours += [word[-2:] for word in before[-1:] if word[-1] >= "\u3000"]  # Chinese has no spaces.
    periods = {word: hours for each in (*languages, *_languages("en")) for word, hours in each.day_periods.items()}
    return next((periods[word] for word in neighbours if word in periods), None)


def _words(text: str) -> list[str]:
    """The text's words, without Arabic's optional vowel marks, or what Hebrew and Basque attach to a month's name."""
    return people.words(re.sub(r"[\u064b-\u0652]|\b\u05d1|(?<=a)ren\b", "", text))


def _languages(codes: str) -> list[_Language]:
    return [_language(code) for code in codes.split()]


@cache
def _language(code: str) -> _Language:
    from babel import Locale

    locale = Locale(code)

    def months(width: str) -> dict[str, int]:
        names = (each for form in ("format", "stand-alone") for each in locale.months[form][width].items())
        return {max(_words(name), key=len): month for month, name in names if not re.search(r"\d", name)}

    widths = ("abbreviated", "wide")
    weekdays = {word for width in widths for name in locale.days["format"][width].values() for word in _words(name)}
    periods = {
        "".join(_words(name)): _HOURS[period.rstrip("12")]
        for form in ("format", "stand-alone")
        for width in widths
        for period, name in locale.day_periods[form][width].items()
        if period.rstrip("12") in _HOURS
    } | {"".join(_words(name)): hours for name, hours in _OLDER_PERIODS.get(code, {}).items()}
    return _Language(months("wide"), months("abbreviated"), weekdays, periods)
