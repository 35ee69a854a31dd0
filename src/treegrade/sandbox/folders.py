"""Folders that someone else filled. Links in them are never followed."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

MAX_DEPTH = 20
MAX_PATH = 600

Files = dict[str, bytes]  # By relative path, with forward slashes.


class FolderTooLarge(Exception):
    """The folder is past a limit. The message says which."""


def walk(
    folder: Path, max_entries: int, skip: Callable[[str], bool] = lambda name: False, inside: str = ""
) -> Iterator[tuple[str, os.stat_result]]:
    """The regular files below `folder`, by relative path. The prefix `inside` does not count towards the limits."""
    pending, seen = [""], 0
    while pending:
        prefix = pending.pop()
        if prefix.removeprefix(inside).count("/") > MAX_DEPTH:
            raise FolderTooLarge(f"folders nested more than {MAX_DEPTH} deep")
        # Whoever fills the folder may still be deleting from it.
        with (
            suppress(*(FileNotFoundError, NotADirectoryError) if prefix else ()),
            os.scandir(folder / prefix) as entries,
        ):
            for entry in (entry for entry in entries if not skip(entry.name)):
                if (seen := seen + 1) > max_entries:
                    raise FolderTooLarge(f"more than {max_entries:,} files")
                if len(os.fsencode(prefix.removeprefix(inside) + entry.name)) > MAX_PATH:
                    raise FolderTooLarge(f"a path of more than {MAX_PATH} bytes")
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                elif entry.is_file(follow_symlinks=False):
                    with suppress(FileNotFoundError):
                        yield prefix + entry.name, entry.stat(follow_symlinks=False)


def read(folder: Path, max_bytes: float, max_entries: int, skip: Callable[[str], bool] = lambda name: False) -> Files:
    sizes = {name: status.st_size for name, status in walk(folder, max_entries, skip)}
    if sum(sizes.values()) > max_bytes:
        raise FolderTooLarge(f"more than {max_bytes / 2**20:,.0f} MB of files")
    return {name: (folder / name).read_bytes() for name in sorted(sizes)}


def write(folder: Path, files: Mapping[str, bytes], mode: int = 0o666) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)


def remove(folder: Path) -> None:
    """Remove a folder, however deep or locked its owner left it."""
    try:
        shutil.rmtree(folder)
    except FileNotFoundError:
        pass
    except (OSError, RecursionError):
        if os.name == "posix":
            subprocess.run(["chmod", "-R", "u+rwx", folder], capture_output=True)
            subprocess.run(["rm", "-rf", folder], capture_output=True)
        else:
            subprocess.run(["attrib", "-R", str(folder / "*"), "/S"], capture_output=True)
            shutil.rmtree(folder, ignore_errors=True)
