"""What one file says about a student, and how two spellings of a name are compared."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

# Kinds of key that the school gives out. One file's username may be another's id, so they are compared as one kind.
HANDLES = ("login", "id", "number", "email", "alias")
# A student has only one key of any other kind. Moodle numbers its participants anew in each assignment.
REPEATED = ("alias", "moodle", "brightspace")
MAX_ID = 60
STAND_INS = ("moodle-", "alias-anon-")  # How the ids of anonymous students start.


@dataclass(eq=False)
class Person:
    name: str = ""
    keys: dict[str, list[str]] = field(default_factory=dict)  # By kind, such as {"canvas": ["4101"]}.
    team: str = ""
    id: str = ""  # The folder in submitted/ and the id in the gradebook. It never changes.
    enrolled: bool = False  # On a roster, and not merely seen in a download.
    section: str = ""  # Such as "Lab A". Empty if no roster has given one.

    def __str__(self) -> str:
        key = next((values[0] for values in self.keys.values()), "")
        return f"{self.name} ({key})" if self.name and key else self.name or key or self.id

    @property
    def signature(self) -> str:
        """Equal for the rows of a student who is listed twice. A name alone does not show that."""
        return repr((self.name, self.keys)) if self.keys else str(id(self))

    @property
    def is_anonymous(self) -> bool:
        """Known only by the code that an LMS gives out for anonymous marking."""
        is_coded = all(kind.partition("/")[0] == "moodle" for kind in self.keys) or self.key("alias")[:5] == "anon-"
        return bool(self.keys) and is_coded and not self.name and (not self.id or self.id.startswith(STAND_INS))

    def key(self, kind: str) -> str:
        return self.keys.get(kind, [""])[0]

    def differs_from(self, other: "Person") -> bool:
        """Whether the two have different keys of a kind of which a student has only one."""
        shared = (kind for kind in self.keys if kind in other.keys and kind not in REPEATED)
        return any(plain_key(self.key(kind)) != plain_key(other.key(kind)) for kind in shared)


def person(name: str = "", team: str = "", section: str = "", **keys: str) -> Person:
    given = {kind: [value] for kind, value in keys.items() if value}
    return Person(" ".join(name.split()), given, team, section=" ".join(section.split()))


def distinct(people: Iterable[Person]) -> dict[str, Person]:
    return {each.signature: each for each in people}


def plain_key(key: str) -> str:
    """A key without leading zeros, which spreadsheets drop from a number."""
    key = unicodedata.normalize("NFKC", key).casefold().strip()
    return key.lstrip("0") or "0" if key.isdecimal() else key


def words(text: str) -> list[str]:
    """In lower case, without Latin accents or punctuation."""
    bare = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text).casefold())
    return "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in bare).split()


def squashed(text: str) -> str:
    return "".join(words(text))


def spellings(name: str) -> set[str]:
    """Every rotation of the name's words, since files differ on whether the family name comes first."""
    parts = words(name)[:12]
    return {"".join(parts[start:] + parts[:start]) for start in range(len(parts))}


def may_spell(name: str, text: str) -> bool:
    """Whether `text` is this name run together. Canvas may drop a letter such as "ó", or write "ß" as "ss"."""
    letters = "".join(c for c in unicodedata.normalize("NFC", name) if c.isascii())
    foreign, said = len(unicodedata.normalize("NFC", name)) - len(letters), squashed(text)
    for spelling in spellings(letters) or {""}:
        rest = iter(said)
        if len(said) <= len(spelling) + 2 * foreign and all(letter in rest for letter in spelling):
            return True
    return bool(spellings(name) & spellings(text))


def safe_id(text: str) -> str:
    """A folder name that every system, nbgrader and a spreadsheet all take as it is."""
    kept = "".join(c if unicodedata.category(c)[0] in "LNM" or c in "._@-" else " " for c in text)
    name = "-".join(unicodedata.normalize("NFC", kept).split())[:MAX_ID].strip("._@-") or "student"
    return f"s-{name}" if is_reserved(name) else name


def is_reserved(filename: str) -> bool:
    """Whether Windows reserves this name for a device."""
    return bool(re.match(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", filename, re.IGNORECASE))
