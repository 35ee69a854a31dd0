"""When and how a submission arrived: its timestamp.txt and .receipt.json."""

import json
import re
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any

from nbgrader.utils import parse_utc

from treegrade.grading.repair.submitted import TIMESTAMP
from treegrade.sandbox.folders import Files

RECEIPT = ".receipt.json"
MAX_BYTES = 100_000

Receipt = dict[str, Any]


def _read(path: Path) -> bytes:
    if path.is_symlink() or not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(MAX_BYTES)


def read_receipt(folder: Path) -> Receipt:
    try:
        receipt = json.loads(_read(folder / RECEIPT))
    except (ValueError, RecursionError, OSError):
        return {}
    return receipt if isinstance(receipt, dict) else {}


def read_time(folder: Path, as_nbgrader: bool = False) -> datetime | None:
    """The hand-in time in UTC, without a zone.

    Raises ValueError if it cannot be read. nbgrader takes an offset such as " -0500" for a number of seconds. The
    gradebook must do the same, since Formgrader compares the two.
    """
    try:
        text = _read(folder / TIMESTAMP).decode("utf-8-sig").strip()
        text = text if as_nbgrader else re.sub(r" (?=[+-]\d\d:?\d\d$)", "", text)
        when = parse_utc(text) if text else None
    except (OverflowError, OSError, TypeError) as error:
        raise ValueError(error) from error
    if when and not 1900 < when.year < 9000:  # No zone could be applied to it.
        raise ValueError(text)
    return when


def receipt_files(receipt: Receipt, when: datetime | None = None) -> Files:
    files = {RECEIPT: json.dumps(receipt).encode()}
    if when:
        files[TIMESTAMP] = f"{when.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f} UTC".encode()
    return files


def with_local_time(receipt: Receipt, local: datetime, zone: tzinfo | None) -> tuple[Receipt, datetime]:
    """An LMS's files give times with no zone. The receipt keeps the reading, in case the course's zone is set later."""
    when = local.replace(tzinfo=zone).astimezone(UTC)
    return receipt | {"clock": local.isoformat(), "zone": zone and str(zone)}, when
