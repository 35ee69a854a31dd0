"""ipykernel's kernel and shell, serving the grader's requests over one private channel."""

import ast
import builtins
import contextlib
import json
import os
import re
import subprocess
import sys
from types import CodeType
from typing import IO, Any

from ipykernel.ipkernel import IPythonKernel
from ipykernel.zmqshell import ZMQInteractiveShell
from IPython.core.error import StdinNotImplementedError
from traitlets.config import Config

from . import adapt, drawing, leftovers
from .answers import answer
from .outbox import Outbox

PARENT = {"header": {"msg_id": "cell"}}


class Shell(ZMQInteractiveShell):
    outbox: Outbox
    role = "student"
    step = 0
    stop: int | None = None
    saved: str | None = None
    is_for_colab = False
    skipped: list[dict[str, Any]]

    def run_request(
        self, source: str, role: str = "given", stop: int | None = None, saved: str | None = None
    ) -> dict[str, Any]:
        """Run a cell, or only its first `stop` statements. `saved` is what it printed when it ran for the student."""
        self.role, self.step, self.stop, self.saved, self.skipped = role, 0, stop, saved, []
        self.outbox.start_cell(testing=role == "test")
        before = adapt.random_state()
        result = self.run_cell(_unwrapped(source) if role == "student" else source, store_history=True)
        self.role = "test" if role == "test" else "student"  # The judge calls the student's functions next.
        reply = {"skipped": self.skipped, "random": adapt.random_state() != before}
        error = result.error_before_exec or result.error_in_exec
        return reply if error is None else reply | self._describe(error)

    def _describe(self, error: BaseException) -> dict[str, Any]:
        name = "MemoryError" if isinstance(error, MemoryError) else _public(type(error)).__name__
        return {"error": name, "message": str(error)[:1000], "step": max(self.step - 1, 0)}

    async def run_code(self, code_obj: CodeType, result: Any = None, *, async_: bool = False) -> bool:
        """Run one statement. True ends the cell."""
        if self.step == self.stop:
            return True
        self.outbox.post("step", {"number": self.step})
        self.step += 1
        files = self.outbox.student_files
        (files.add if self.role == "student" else files.discard)(code_obj.co_filename)
        failed = await super().run_code(code_obj, result, async_=async_)
        if failed and self.saved is not None and result and _is_about_this_machine(result.error_in_exec):
            # The rest of the cell ran for the student, so it runs here too.
            self.skipped.append(self._describe(result.error_in_exec))
            result.error_in_exec = None
            return False
        return failed

    def transform_cell(self, raw_cell: str) -> str:
        """Looking for magics takes longer than running a long set-up cell, and plain Python has none."""
        self.is_for_colab = "colab" in raw_cell
        if self.role == "given" and "\n" in raw_cell.strip():
            with contextlib.suppress(SyntaxError, ValueError):
                ast.parse(raw_cell)
                return f"{raw_cell}\n"
        return str(super().transform_cell(raw_cell))

    def transform_ast(self, node: ast.AST) -> Any:
        return super().transform_ast(node) if self.is_for_colab or self.ast_transformers[1:] else node

    def should_run_async(self, raw_cell: str, **details: Any) -> bool:
        return ("await" in raw_cell or "async" in raw_cell) and super().should_run_async(raw_cell, **details)

    def retype(self, prompt: object = "") -> str:
        """Stands in for `input()`, and gives what the student typed. Jupyter saves that on the line of its prompt."""
        _, found, rest = (self.saved or "").partition(str(prompt)) if prompt else ("", "", "")
        if not found:
            raise StdinNotImplementedError("input() was called, and nobody is here to type.")
        typed, _, self.saved = rest.partition("\n")
        # JupyterLab puts a space after the prompt.
        print(f"{prompt}{(typed := typed.removeprefix(' '))}")
        return typed

    def system(self, cmd: str) -> None:
        """`!command`, through a pipe: the terminals that IPython would use are the instructor's too."""
        command = self.var_expand(cmd, depth=1)
        if leftovers.INSTALL.search(command):
            print("Nothing is installed while grading.")
            return
        done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        print(done.stdout.decode(errors="replace").replace("\n", "\r\n"), end="")
        self.user_ns["_exit_code"] = done.returncode

    def enable_gui(self, gui: Any = None) -> None:
        """There is no screen, and so no event loop to join."""

    def enable_matplotlib(self, gui: Any = None) -> Any:
        """Whichever backend is asked for, plots are kept as pictures."""
        chosen = super().enable_matplotlib("inline")
        drawing.stop_redrawing()
        return chosen

    def _showtraceback(self, etype: type, evalue: BaseException, stb: list[str]) -> None:
        super()._showtraceback(_public(etype), evalue, stb)

    def _tee(self, channel: str) -> Any:
        """Do nothing. IPython's own version keeps a copy of everything printed."""
        return contextlib.nullcontext()


def _unwrapped(source: str) -> str:
    """`%%time` and `%%capture` hide a cell's statements and its error. `pass` keeps the numbers of lines and steps."""
    return re.sub(r"\A(\s*)%%(time|capture)[ \t]*$", r"\1pass", source, count=1, flags=re.MULTILINE)


def _public(kind: type) -> type:
    """Python 3.13 has a private name for the syntax error of an unfinished cell."""
    return SyntaxError if kind.__name__ == "_IncompleteInputError" else kind


def _is_about_this_machine(error: BaseException | None) -> bool:
    """Whether the error means that a library, a file, the network, a keyboard or Graphviz's program is missing."""
    kinds = ImportError | OSError | StdinNotImplementedError
    return isinstance(error, kinds) or type(error).__name__ == "ExecutableNotFound"


def create() -> Shell:
    config = Config()
    config.HistoryManager.enabled = False
    # The default quotes the source around every frame, which takes longer than most notebooks.
    config.InteractiveShell.xmode = "Plain"
    drawing.draw_once()
    outbox = Outbox()
    kernel = IPythonKernel.instance(config=config, session=outbox, shell_class=Shell)
    kernel.set_parent([], PARENT)
    kernel._forward_input(allow_stdin=False)
    shell: Any = kernel.shell
    builtins.input = shell.retype
    shell.outbox = outbox
    shell.ast_transformers.append(leftovers.ColabImports())
    shell.builtin_trap.auto_builtins[leftovers.COLAB] = leftovers.Colab()
    for installer in ("pip", "conda", "mamba", "micromamba", "uv"):
        shell.register_magic_function(lambda line: shell.system(f"pip {line}"), magic_name=installer)
    return shell


def serve(shell: Shell, requests: IO[bytes], replies: IO[bytes]) -> None:
    outbox = shell.outbox
    outbox.connect(replies)
    outbox.post("reply", {})
    for line in requests:
        request = json.loads(line)
        reply = shell.run_request(**request) if "source" in request else answer(shell.user_ns, **request)
        if os.getpid() != outbox.pid:  # The cell forked, and this is the child.
            sys.exit()
        outbox.post("reply", reply)
