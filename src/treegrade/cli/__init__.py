"""Command line: arguments, progress and exit codes. Each command imports its heavy parts when it runs."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from treegrade.errors import explain

COMMANDS = [
    "demo",
    "new",
    "upgrade",
    "desk",
    "add",
    "variants",
    "release",
    "collect",
    "grade",
    "review",
    "feedback",
    "report",
    "export",
    "send",
    "live",
]


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Windows encodes redirected output in a code page that lacks most of the world's names.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except Exception as error:
            if message := explain(error):
                from treegrade.cli.output import printable

                raise click.ClickException(printable(message)) from error
            raise


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="treegrade")
def main() -> None:
    """Release, collect and grade notebooks. Run the commands in your course folder.

    New here? `treegrade demo` shows the whole cycle on a simulated class.
    """
    # Work is spread over processes, and threads within each would only compete.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # jsonschema would build this optional grammar of web addresses as it loads: half of nbgrader's start-up.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # The garbage collector would scan the libraries' objects many times, and again at exit, and free nothing.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
