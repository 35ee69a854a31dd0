"""A zip or folder of submissions. Nothing is unpacked until it is asked for, and never by its own path."""

import contextlib
import io
import lzma
import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from treegrade.errors import UserError
from treegrade.grading.repair.receipt import Receipt
from treegrade.grading.repair.submitted import CLUTTER
from treegrade.lms.people import Person, is_reserved
from treegrade.sandbox.folders import MAX_DEPTH, Files

MAX_GB = 10
MAX_ENTRIES = 200_000
MAX_NAME = 200  # Bytes.
DAMAGED = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError, ValueError)
_SKIPPED = CLUTTER | {".ipynb_checkpoints", "__pycache__", "Thumbs.db", "desktop.ini"}


class UnusableFiles(Exception):
    """One student's files are too large or damaged. The message says why."""


@dataclass
class Entry:
    path: str
    size: int
    read: Callable[[], bytes]

    @classmethod
    def of(cls, path: str, content: bytes) -> "Entry":
        return cls(path, len(content), lambda: content)


@dataclass
class Download:
    entries: list[Entry] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)

    def add(self, path: str, size: int, read: Callable[[], bytes], is_regular: bool) -> None:
        path = unicodedata.normalize("NFC", path.encode(errors="replace").decode().replace("\\", "/"))
        parts = [part for part in path.split("/") if part not in ("", ".")]
        if ".." in parts or re.match(r"/|[A-Za-z]:/", path):
            self.refused.append(f"{path} leads out of the folder")
        elif not parts or any(part in _SKIPPED or part.startswith("._") for part in parts):
            return
        elif not is_regular:
            self.refused.append(f"{path} is a link or a special file")
        elif len(parts) > MAX_DEPTH:
            self.refused.append(f"{path[:80]} is nested more than {MAX_DEPTH} deep")
        else:
            self.entries.append(Entry("/".join(parts), size, read))


@dataclass
class NamedFile:
    """One file of a download, and what its name says."""

    who: Person
    entry: Entry
    filename: str  # As the student had it.
    local_time: datetime | None = None  # With no zone.
    receipt: Receipt = field(default_factory=dict)


def named_parts(entries: list[Entry], pattern: re.Pattern[str]) -> Iterator[tuple[Entry, re.Match[str]]]:
    """The entries whose path fits `pattern`, below whatever folders the download was put in."""
    for entry in entries:
        parts = entry.path.split("/")
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        if len(entry.path) < 1000 and (found := next(filter(None, map(pattern.fullmatch, tails)), None)):
            yield entry, found


@contextlib.contextmanager
def open_download(path: Path) -> Iterator[Download]:
    if path.is_dir():
        yield list_folder(path)
    elif path.suffix.lower() == ".ipynb":
        yield Download([Entry(path.name, path.stat().st_size, path.read_bytes)])
    else:
        with path.open("rb") as file:
            try:
                download = _list_zip(file, MAX_ENTRIES)
            except (*DAMAGED, UnusableFiles) as error:
                raise UserError(f"{path} cannot be read as a zip ({error}). Download it again.") from None
            yield download


def list_folder(folder: Path) -> Download:
    download, pending, seen = Download(), [""], 0
    while pending:
        prefix = pending.pop()
        with os.scandir(folder / prefix) as found:
            for each in (each for each in found if each.name not in _SKIPPED):
                if (seen := seen + 1) > MAX_ENTRIES:
                    raise UserError(f"{folder} holds more than {MAX_ENTRIES:,} files. Give the submissions alone.")
                if each.is_dir(follow_symlinks=False) and prefix.count("/") < MAX_DEPTH:
                    pending.append(f"{prefix}{each.name}/")
                else:
                    status = each.stat(follow_symlinks=False)
                    is_regular = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
                    download.add(prefix + each.name, status.st_size, Path(each).read_bytes, is_regular)
    download.entries.sort(key=lambda entry: entry.path)
    return download


def _list_zip(file: IO[bytes], max_entries: int) -> Download:
    try:
        archive = zipfile.ZipFile(file, metadata_encoding="utf-8")  # As macOS writes names, without saying so.
    except UnicodeDecodeError:
        archive = zipfile.ZipFile(file)
    download = Download()
    for info in (info for info in archive.infolist() if not info.filename.endswith(("/", "\\"))):
        is_regular = stat.S_IFMT(info.external_attr >> 16) in (0, stat.S_IFREG)
        download.add(info.filename, info.file_size, partial(_unpack, archive, info), is_regular)
        if len(download.entries) > max_entries:
            raise UnusableFiles(f"it holds more than {max_entries:,} files")
    return download


def _unpack(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    # zipfile unpacks other methods without regard to the size that was asked for.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("it is compressed in an unusual way")
    with archive.open(info) as file:
        return file.read(info.file_size + 1)


def read_files(named: list[tuple[str, Entry]], max_bytes: int, max_files: int) -> tuple[Files, list[str]]:
    """One attempt's files, with the student's own zips opened, and what was wrong with any that stayed shut."""
    _check_size([entry for _, entry in named], max_bytes, max_files)
    opened: list[tuple[str, bytes]] = []
    problems, room = [], max_bytes
    for name, entry in named:
        content = _read(entry)
        inside = [(name, content)]
        if name.lower().endswith(".zip"):
            try:
                inside = _open_zip(content, room, max_files - len(opened))
            except (*DAMAGED, UnusableFiles) as error:
                problems.append(f"{name} was not opened: {error}")
        opened += inside
        room -= sum(len(each) for _, each in inside)
    return _placed(opened), problems


def _open_zip(content: bytes, max_bytes: int, max_files: int) -> list[tuple[str, bytes]]:
    inner = _list_zip(io.BytesIO(content), max_files)
    if inner.refused:
        raise UnusableFiles(inner.refused[0])
    _check_size(inner.entries, max_bytes, max_files)
    top = common_folder([entry.path for entry in inner.entries])
    return [(entry.path.removeprefix(top), _read(entry)) for entry in inner.entries]


def _check_size(entries: list[Entry], max_bytes: int, max_files: int) -> None:
    if len(entries) > max_files:
        raise UnusableFiles(f"it holds more than {max_files:,} files")
    if sum(entry.size for entry in entries) > max_bytes:
        raise UnusableFiles(f"it unpacks to more than {max_bytes / 2**20:,.0f} MB")


def _read(entry: Entry) -> bytes:
    try:
        return entry.read()
    except DAMAGED as error:
        raise UnusableFiles(f"{entry.path} is damaged or locked ({error})") from None


def common_folder(paths: list[str]) -> str:
    """The folders that all of the paths start with, and the slash after them."""
    shared = os.path.commonprefix(paths)
    return shared[: shared.rfind("/") + 1]


def _placed(named: list[tuple[str, bytes]]) -> Files:
    """The files under names that every system can write, and that differ even where case does not count."""
    safe = [(PurePosixPath(*map(_safe_part, name.split("/")[-MAX_DEPTH:])), content) for name, content in named]
    taken = {str(parent).casefold() for path, _ in safe for parent in path.parents}
    files: Files = {}
    for path, content in safe:
        name = str(path)
        if name.casefold() in taken:
            name = str(path.with_name(f"{path.stem} ({len(files) + 1}){path.suffix}"))
        taken.add(name.casefold())
        files[name] = content
    return files


def _safe_part(part: str) -> str:
    part = "".join(c if c.isprintable() and c not in '<>:"|?*\\' else "_" for c in part).rstrip(". ") or "_"
    part = part.encode()[-MAX_NAME:].decode(errors="ignore")
    return f"_{part}" if is_reserved(part) else part
