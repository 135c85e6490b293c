"""One job in the child: shut the doors, load the student's functions, call them, report.

The job holds inputs and upstream gradients, and no right answers. Each result is written as soon
as it exists, so that the parent learns how far the code got even if the process then dies.
"""

import io
import os
import sys
import traceback
from pathlib import Path
from typing import Any, BinaryIO

from . import calls, confine, engineless, wire
from .clock import time_limit
from .loader import MAX_PRINTED


class Send:
    """Called with the parts of a message, it writes that message for the parent."""

    __slots__ = ("_reply",)  # the checker searches all that code can reach, but not a slot

    def __init__(self, reply: BinaryIO) -> None:
        self._reply = reply

    def __call__(self, *message: Any) -> None:
        self._reply.write(wire.encode(list(message)))
        self._reply.flush()


class CappedOutput(io.TextIOWrapper):
    """Stands in for stdout and stderr: passes on the start of what is printed."""

    def __init__(self, send: Send) -> None:
        super().__init__(open(os.devnull, "wb"), encoding="utf-8")  # noqa: SIM115
        self.send, self.room = send, MAX_PRINTED

    def write(self, text: str) -> int:
        if text and self.room > 0:
            self.send("printed", text[: self.room])
            self.room -= len(text)
        return len(text)


def main(folder: str) -> None:
    """Do the job that the parent left in `folder`, then end the process."""
    # Appending, since ext4 hurries a file that was opened with "w" to the disk when it is closed.
    with open(Path(folder, "reply"), "ab") as reply:
        send = Send(reply)
        job = wire.decode(Path(folder, "job").read_bytes())
        engineless.preload(job.get("preload", ""))
        _shut_doors(job, Path(folder))
        sys.stdout = sys.stderr = CappedOutput(send)
        try:
            with time_limit(job["seconds"]):
                if job["cases"]:
                    calls.call_all(job, send)
        except BaseException as error:
            _report(error, send)
    os._exit(0)  # without waiting for the student's threads or exit handlers


def _shut_doors(job: dict[str, Any], folder: Path) -> None:
    scratch = str(folder / "scratch")
    os.chdir(scratch)
    os.environ.update(HOME=scratch, USERPROFILE=scratch, TMPDIR=scratch)
    sys.argv = [""]
    with open(os.devnull, "r+b") as nothing:
        for stream in (0, 1, 2):
            os.dup2(nothing.fileno(), stream)
    sys.stdin = io.StringIO()
    # Closed before the student's code runs, so that it cannot pass for a broken sandbox.
    with open(folder / "setup", "a", encoding="utf-8") as setup:
        try:
            confine.apply(job, scratch)
        except Exception as error:
            print(f"{type(error).__name__}: {error}", file=setup, flush=True)
            os._exit(1)
        setup.write("ready")


def _report(error: BaseException, send: Send) -> None:
    frames = traceback.walk_tb(error.__traceback__)
    places = [[frame.f_code.co_filename, line] for frame, line in frames]
    kind = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    send("raised", kind, str(error)[:500], places[-40:])
