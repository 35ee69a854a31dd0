"""The kernel's output, sent to the grader as one JSON message a line."""

import io
import json
import os
import sys
import tempfile
import threading
from types import FrameType
from typing import IO, Any

from jupyter_client.jsonutil import json_default
from jupyter_client.session import Session

MAX_PRINTED = 500_000  # Characters for each stream and cell.
CHATTY_MODULES = {"warnings", "_py_warnings", "logging"}


class Outbox(Session):
    """Takes the place of a Jupyter session, so that ipykernel's own publishers need no sockets."""

    def __init__(self) -> None:
        super().__init__()
        self.channel: IO[bytes] | None = None
        self.lock = threading.RLock()
        self.pending: list[str] = []
        self.pending_name = "stdout"
        self.captured: dict[str, IO[bytes]] = {}
        self.student_files: set[str] = set()
        self.start_cell(testing=False)

    def connect(self, channel: IO[bytes]) -> None:
        self.channel, self.pid = channel, os.getpid()
        for name, descriptor in (("stdout", 1), ("stderr", 2)):
            # A file for what subprocesses and C code print. It is opened twice, so that writer and reader each have a
            # position.
            handle, path = tempfile.mkstemp()
            os.dup2(handle, descriptor)
            os.close(handle)
            self.captured[name] = io.FileIO(path)
            setattr(sys, name, Stream(self, name, descriptor))

    def start_cell(self, testing: bool) -> None:
        self.testing = testing
        self.room = {"stdout": MAX_PRINTED, "stderr": MAX_PRINTED}

    def send(self, stream: Any, msg_or_type: Any, content: Any = None, *args: Any, **kwargs: Any) -> None:
        if isinstance(msg_or_type, str):
            self.post(msg_or_type, content)
        else:
            self.post(msg_or_type["msg_type"], msg_or_type["content"])

    def post(self, kind: str, content: dict[str, Any]) -> None:
        if self.channel and os.getpid() == self.pid:
            with self.lock:
                for name, file in self.captured.items():
                    if text := file.read(MAX_PRINTED).decode(errors="replace"):
                        file.seek(0, os.SEEK_END)
                        self.print("stdout" if self.testing else name, text)
                self._send_pending()
                self._write(kind, content)

    def print(self, name: str, text: str) -> None:
        # nbgrader fails a test that writes to stderr. A warning, or the student's own remark, must not.
        if name == "stderr" and self.testing and not self._test_is_speaking():
            name = "stdout"
        if self.room[name] <= 0:
            return
        with self.lock:
            if name != self.pending_name:
                self._send_pending()
                self.pending_name = name
            self.pending.append(text[: self.room[name]])
            self.room[name] -= len(text)

    def _test_is_speaking(self) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame:
            if frame.f_code.co_filename in self.student_files or frame.f_globals.get("__name__") in CHATTY_MODULES:
                return False
            frame = frame.f_back
        return threading.current_thread() is threading.main_thread()

    def _send_pending(self) -> None:
        text, self.pending = "".join(self.pending), []
        if text:
            self._write("stream", {"name": self.pending_name, "text": text})

    def _write(self, kind: str, content: dict[str, Any]) -> None:
        assert self.channel
        line = json.dumps([kind, content], default=json_default, ensure_ascii=False)
        self.channel.write(line.encode(errors="replace") + b"\n")
        self.channel.flush()


class Stream(io.TextIOBase):
    encoding = "UTF-8"

    def __init__(self, outbox: Outbox, name: str, descriptor: int) -> None:
        self.outbox, self.name, self.descriptor = outbox, name, descriptor

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text)}")
        if os.getpid() == self.outbox.pid:
            self.outbox.print(self.name, text)
        else:  # A forked child, which must not write to the channel.
            os.write(self.descriptor, text.encode(errors="replace"))
        return len(text)

    def fileno(self) -> int:
        return self.descriptor

    def writable(self) -> bool:
        return True

    def close(self) -> None:
        """Do nothing, so that a cell that closes the stream does not stop later cells from printing."""
