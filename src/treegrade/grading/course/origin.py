"""A course's treegrade.json: what it was made from, and whether this version of treegrade can work in it."""

import contextlib
import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from treegrade.errors import UserError

FILE = "treegrade.json"
FORMAT = 2  # Raise it when courses cannot be graded until they are upgraded. Format 1 had no such file.

# In format 1, hidden tests took their answer keys from the package.
OLD_IMPORT = re.compile(r"^[ \t]*(?:(?:from|import) +treegrade\.lesson|from +treegrade +import .*\blesson)\b", re.M)


@dataclass
class Origin:
    files: dict[str, Any] = field(default_factory=dict)  # Digests of the files as treegrade shipped them, by path.
    format: int = FORMAT
    unfinished: dict[str, Any] | None = None  # What is left of an upgrade that was stopped.

    @classmethod
    def read(cls, root: Path) -> "Origin | None":
        try:
            stored = json.loads((root / FILE).read_bytes())
            if stored["format"] > FORMAT:
                raise UserError(f"{root} was made by a later treegrade. Install that version to work in it.")
            return cls(**stored)
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, KeyError):
            raise UserError(f"{root / FILE} is damaged. Restore it from git or a backup, or else delete it.") from None

    def write(self, root: Path) -> None:
        partial = root / f".{FILE}.partial"
        partial.write_text(json.dumps(asdict(self), indent=0), encoding="utf-8")
        partial.replace(root / FILE)


def outdated(root: Path) -> UserError:
    return UserError(
        f"{root} was made by an earlier treegrade. Run `treegrade upgrade`: it keeps your edits and marks."
    )


def require_upgraded(root: Path, notebooks: Iterable[Path]) -> None:
    origin = Origin.read(root)
    if origin and origin.unfinished:
        raise UserError(f"The upgrade of {root} was stopped half-way. Run `treegrade upgrade` again to finish it.")
    if origin.format < FORMAT if origin else any(map(has_old_import, notebooks)):
        raise outdated(root)


def has_old_import(notebook: Path) -> bool:
    with contextlib.suppress(ValueError, TypeError, KeyError):  # Whatever compiles the notebook reports these.
        if b"lesson" in (content := notebook.read_bytes()):
            cells = (cell for cell in json.loads(content)["cells"] if cell["cell_type"] == "code")
            return any(OLD_IMPORT.search("".join(cell["source"])) for cell in cells)
    return False
