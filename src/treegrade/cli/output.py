"""Messages, lists and progress bars for the commands."""

import contextlib
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

if TYPE_CHECKING:
    from treegrade.grading.course.folder import Course

T = TypeVar("T")
SHOWN = 12


def printable(text: str) -> str:
    """Make text safe to print. Students choose names and messages, which must not be able to drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def say(text: str = "") -> None:
    click.echo(printable(text))


def listing(title: str, lines: Sequence[str], most: int | None = SHOWN) -> None:
    if lines:
        click.secho(printable(title), bold=True)
        for line in lines[:most]:
            say(f"  {line}")
        if most and len(lines) > most:
            say(f"  and {len(lines) - most} more")


def some(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shown(path: Path) -> str:
    """The path as short as it can be from where the user is."""
    return os.path.relpath(path) if path.resolve().is_relative_to(Path.cwd()) else str(path)


def progress(steps: Iterable[T], length: int, label: str) -> Iterator[T]:
    if os.environ.get("TREEGRADE_PROGRESS") == "lines":  # The desk reads these. No `printable` text starts with a tab.
        for done, step in enumerate(steps, 1):
            click.echo(f"\t{done}\t{length}")
            yield step
        return
    hidden = not sys.stderr.isatty()
    with click.progressbar(steps, length, printable(label), show_pos=True, file=sys.stderr, hidden=hidden) as bar:
        yield from bar


@contextlib.contextmanager
def locked(course: "Course") -> Iterator[None]:
    with course.lock(lambda: say("Another treegrade command is at work in this course. Waiting for it to finish.")):
        yield


def preload_kernels() -> None:
    """Let the kernel template load its libraries while this process loads nbgrader."""
    from treegrade.sandbox.launcher import launcher

    launcher(sys.executable, ()).warm_up()
