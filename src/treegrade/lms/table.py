"""A CSV, tab-separated or Excel file as rows of text, and what it takes to write it back as it was."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from bs4 import UnicodeDammit

from treegrade.errors import UserError
from treegrade.sandbox.policy import MB

MAX_MB = 50
MAX_ROWS = 100_000
MAX_COLUMNS = 2_000
SEPARATORS = ",;\t|"
_FRACTION = re.compile(r"(?:^|:\s?)(?:\d{1,3}[.,' ]\d{3}|\d+)([.,])(?:\d\d?|\d{4,})(?:$|[\s>\]])")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?P<mark>[.,'’ ])\d{3}(?:(?P=mark)\d{3})?(?P<fraction>(?!(?P=mark))[.,]\d+)?")

csv.field_size_limit(MAX_MB * MB)  # Moodle's worksheet holds whole essays.


@dataclass
class Table:
    rows: list[list[str]]
    separator: str = ","
    encoding: str = "utf-8"
    mark: bytes = b""  # The byte-order mark.
    newline: str = "\r\n"
    quoted: bool = False  # Whether every field is quoted.

    def cell(self, row: int, column: int | None) -> str:
        cells = self.rows[row]
        return (
            unicodedata.normalize("NFKC", cells[column]).strip() if column is not None and column < len(cells) else ""
        )

    @cached_property
    def decimal_mark(self) -> str | None:
        """The decimal mark of the first fraction in the file.

        A mark before three digits could separate thousands, so it is ignored.
        """
        fractions = (_FRACTION.search(cell[:500]) for cells in self.rows for cell in cells)
        return next((found[1] for found in fractions if found), "," if self.separator == ";" else None)

    def number(self, cell: str) -> float | None:
        """Read a number that may have thousands separators, as in 1,000.

        None for 1.000, unless the file shows which is meant.
        """
        grouped = _THOUSANDS.fullmatch(cell)
        if not grouped or not grouped["fraction"] and grouped["mark"] == self.decimal_mark:
            return number(cell)
        if not grouped["fraction"] and grouped["mark"] == "." and not self.decimal_mark:
            return None
        return number(cell.replace(grouped["mark"], ""))

    def encode(self, rows: Iterable[list[str]]) -> bytes:
        text = io.StringIO()
        csv.writer(
            text,
            delimiter=self.separator,
            lineterminator=self.newline,
            quoting=csv.QUOTE_ALL if self.quoted else csv.QUOTE_MINIMAL,
        ).writerows(rows)
        return self.mark + text.getvalue().encode(self.encoding, errors="replace")


def as_text(cell: str) -> str:
    """Escape a cell, so that a spreadsheet does not run it as a formula."""
    return f"'{cell}" if cell.lstrip()[:1] in tuple("=+-@") or cell[:1] in tuple("\t\r") else cell


def number(cell: str) -> float | None:
    """Read a number with either decimal mark, and no thousands separator."""
    return float(cell.replace(",", ".")) if re.fullmatch(r"-?\d{1,9}([.,]\d+)?([eE][+-]?\d\d?)?", cell) else None


def readings(path: Path) -> Iterator[Table]:
    """Each way to see the file as a table: a workbook's sheets, or text split at each separator."""
    if path.stat().st_size > MAX_MB * MB:
        raise UserError(f"{path} is larger than {MAX_MB} MB, too large for a class list. Check that it is the one.")
    if zipfile.is_zipfile(path):
        yield from _sheets(path)
        return
    content = path.read_bytes() or b"\n"
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"])
    text, mark = decoded.unicode_markup or "", content[: len(content) - len(decoded.markup)]
    if "\0" in text:
        raise UserError(f"{path} is not plain text or an .xlsx workbook. Save it as CSV UTF-8, and give that.")
    newline = "\r\n" if "\r\n" in text else "\n"
    for separator in sorted(SEPARATORS, key=text[:20_000].count, reverse=True):
        spaced = f"{separator} " in text and f'{separator} "' in text
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=spaced)
        quoted = text.startswith('"') and f'"{separator}"' in text.partition("\n")[0]
        yield Table(_limited(path, reader), separator, decoded.original_encoding or "utf-8", mark, newline, quoted)


def _limited(path: Path, rows: Iterable[list[str]]) -> list[list[str]]:
    kept = list(islice(rows, MAX_ROWS + 1))
    if len(kept) > MAX_ROWS:
        raise UserError(f"{path} has more than {MAX_ROWS:,} rows. Give a list of this class alone.")
    return kept


def _sheets(path: Path) -> list[Table]:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_MB * MB:
                raise ValueError(f"it unpacks to more than {MAX_MB} MB")
            tables = []
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                rows = (list(map(_text, row[:MAX_COLUMNS])) for row in sheet.iter_rows(values_only=True))
                tables.append(Table(_limited(path, rows), mark=b"\xef\xbb\xbf"))
            return tables
    except UserError:
        raise
    except Exception as error:  # A damaged workbook can raise nearly anything.
        raise UserError(f"{path} is not a readable .xlsx workbook ({error}). Save it as CSV, and give that.") from error


def _text(value: object) -> str:
    return "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)
