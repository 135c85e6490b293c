"""Let a program run as if from its own folder, while its files stay as they are.

What it writes goes to a folder that is thrown away. This guards against accidents, such as a saved
model being overwritten. It is no sandbox.
"""

import builtins
import contextlib
import functools
import io
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# Python's audit events that change a file, and how many of their first arguments are paths.
CHANGES = {"os.remove": 1, "os.rmdir": 1, "os.mkdir": 1, "os.rename": 2, "os.truncate": 1}
CHANGES |= {"os.link": 2, "os.symlink": 2, "os.chmod": 1, "os.utime": 1, "sqlite3.connect": 1}
PROGRAMS = {
    "os.system",
    "os.exec",
    "os.spawn",
    "os.posix_spawn",
    "os.startfile",
    "os.fork",
    "subprocess.Popen",
}

_scratch: list[Path] = []  # while a program is contained, the one folder that it may change


@contextlib.contextmanager
def contained(script: Path) -> Iterator[None]:
    """Inside the block there is no output, no input, no waiting, and no change to any file."""
    _listen()
    with contextlib.ExitStack() as stack:
        scratch = Path(
            stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        ).resolve()
        overlay = _Overlay(scratch)
        silence = io.TextIOWrapper(_Nowhere(), "utf-8", "replace")
        changes = [
            (
                sys,
                {
                    "stdout": silence,
                    "stderr": silence,
                    "stdin": io.StringIO(),
                    "argv": [str(script)],
                },
            ),
            (sys, {"path": [str(script.parent), *sys.path], "dont_write_bytecode": True}),
            (builtins, {"open": overlay.open, "input": _no_input}),
            (io, {"open": overlay.open}),
            (
                os,
                {
                    name: overlay.only_inside(getattr(os, name))
                    for name in ("mkdir", "remove", "unlink", "rmdir", "rename", "replace")
                },
            ),
            (shutil, {"rmtree": overlay.only_inside(shutil.rmtree)}),
            (os, {"system": lambda command: 0}),  # mostly to clear the screen
            (time, {"sleep": lambda seconds: None}),
            (tempfile, {"tempdir": str(scratch)}),
        ]
        for module, values in changes:
            for name, value in values.items():
                stack.callback(setattr, module, name, getattr(module, name))
                setattr(module, name, value)
        if "MPLBACKEND" not in os.environ:  # so that plt.show() opens no window
            os.environ["MPLBACKEND"] = "agg"
            stack.callback(os.environ.pop, "MPLBACKEND", None)
        if script.parent.is_dir():
            stack.enter_context(contextlib.chdir(script.parent))
        _scratch.append(scratch)
        stack.callback(_scratch.pop)
        yield


class _Nowhere(io.BytesIO):
    def write(self, data: Any) -> int:
        return len(data)


def _no_input(prompt: object = "") -> str:
    raise EOFError("there is no input")


class _Overlay:
    """A file that is opened for writing gets a stand-in, which is also what is read from then
    on.
    """

    def __init__(self, scratch: Path) -> None:
        self.scratch, self.real_open = scratch, builtins.open
        self.stand_ins: dict[str, Path] = {}

    def open(self, file: Any, mode: str = "r", *given: Any, **named: Any) -> Any:
        if not _is_free(file):
            path = os.path.realpath(os.fsdecode(file))
            if path not in self.stand_ins and set(mode) & set("wax+"):
                stand_in = self.scratch / f"{len(self.stand_ins)}-{os.path.basename(path)}"
                if set(mode) & set("ar") and os.path.isfile(path):
                    shutil.copyfile(path, stand_in)
                self.stand_ins[path] = stand_in
            if path in self.stand_ins:
                file, mode = self.stand_ins[path], mode.replace("x", "w")
        return self.real_open(file, mode, *given, **named)

    def only_inside(self, function: Any) -> Any:
        """`function`, but it does nothing to what lies outside the scratch folder."""

        def guarded(*given: Any, **named: Any) -> Any:
            paths = [
                x for x in (*given, *named.values()) if isinstance(x, str | bytes | os.PathLike)
            ]
            return function(*given, **named) if all(map(_is_free, paths)) else None

        return guarded


def _is_free(path: Any) -> bool:
    if isinstance(path, int) or not _scratch or path in (os.devnull, ":memory:"):
        return True
    return Path(os.path.realpath(os.fsdecode(path))).is_relative_to(_scratch[-1])


@functools.cache
def _listen() -> None:
    """Refuse any change that gets past the overlay. Python cannot remove such a hook again."""
    watched = {"open", *CHANGES, *PROGRAMS}

    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in watched or not _scratch:  # Python tells it even of each `id()`
            return
        count = 1 if event == "open" and arguments[2] & WRITING else CHANGES.get(event, 0)
        if event in PROGRAMS or not all(map(_is_free, arguments[:count])):
            raise PermissionError(
                f"the check lets a program neither change files nor start other programs ({event})"
            )

    sys.addaudithook(refuse)
