"""Run a student's file as Python would, except that no statement can stop those after it.

A notebook is full of training runs and imports that marking does not need. So a first attempt
puts off whatever is slow. If the answer is then wrong, the parent may ask for a more patient one.
"""

import base64
import contextlib
import io
import marshal
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from types import FrameType, ModuleType
from typing import Any

from .clock import OutOfTime, time_limit

MAX_PRINTED = 2000  # characters
# What a statement gets when we are not patient. Lines are counted, since Windows has no timer.
MAX_LINES, MAX_SECONDS = 500, 0.1
SLOW, LIBRARY = "it runs for long", "it imports a library"
WRITES = os.O_WRONLY | os.O_RDWR
CHANGES = {"os.remove", "os.rename", "os.rmdir", "os.truncate", "shutil.rmtree"}
REACHES_OUT = {"os.system", "os.exec", "os.posix_spawn", "subprocess.Popen", "socket.connect"}


class PutOff(BaseException):
    """Ends a statement. It is no Exception, so `except Exception` lets it pass."""


class Loader:
    """Runs the statements of the student's files, and tells the parent what became of each."""

    def __init__(self, job: dict[str, Any], send: Callable[..., None]) -> None:
        self.job, self.send = job, send
        self.running: list[tuple[str, int]] = []  # statements: one may import another file
        self.patience = job["patience"]  # the seconds that are left for slow statements
        self.lines, self.deadline = 0, math.inf
        if job["confinement"] != "system":
            self.scratch = os.getcwd()
            sys.addaudithook(self._keep_files_safe)

    def run(self, module: ModuleType, path: str) -> None:
        """Fill `module` from the file at `path`."""
        self.send("file", path)
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(sys.stdout):
            for number, packed, has_imports, is_harmless in self.job["modules"][path]:
                code = marshal.loads(base64.b64decode(packed))
                if is_harmless:
                    exec(code, vars(module))
                    continue
                before = dict(vars(module))
                self.running.append((path, number))
                self.send("loading", path, number)
                try:
                    with self._limit(has_imports):
                        exec(code, vars(module))
                except (PutOff, OutOfTime) as error:
                    if isinstance(error, OutOfTime):
                        self.send("put off", path, number, SLOW)
                    vars(module).clear()  # half a loop must not leave its counter behind
                    vars(module).update(before)
                except BaseException as error:
                    self.send("failed", path, number, f"{type(error).__name__}: {error}"[:300])
                self.running.pop()
        self.send("loading", *(self.running[-1] if self.running else ()))

    def put_off(self, reason: str) -> None:
        """End the statement that is running."""
        self.send("put off", *self.running[-1], reason)
        raise PutOff

    @contextlib.contextmanager
    def _limit(self, has_imports: bool) -> Iterator[None]:
        outer, start = sys.gettrace(), time.process_time()
        sys.settrace(None)
        try:
            if not self.patience:
                # A library may take as long as it needs. An import that is cut off does harm.
                self.lines, self.deadline = 0, math.inf if has_imports else start + MAX_SECONDS
                sys.settrace(self._count)
                yield
            elif has_imports:
                yield
            else:
                with time_limit(self.patience / 2):
                    yield
        finally:
            sys.settrace(outer)
            self.lines, self.deadline = 0, math.inf
            if self.patience and not has_imports:
                self.patience = max(self.patience - (time.process_time() - start), 0.02)

    def _count(self, frame: FrameType, event: str, _: Any) -> Any:
        if frame.f_code.co_filename not in self.job["labels"]:
            return None
        self.lines += 1
        if self.lines > MAX_LINES or time.process_time() > self.deadline:
            self.put_off(SLOW)
        return self._count

    def _keep_files_safe(self, event: str, arguments: tuple[Any, ...]) -> None:
        """With no sandbox, a notebook must not save an untrained model over the real one."""
        if not self.running:
            return
        if event in CHANGES or (event == "open" and arguments[2] & WRITES):
            given = arguments[: 2 if event == "os.rename" else 1]
            paths = [os.path.abspath(os.fsdecode(p)) for p in given if not isinstance(p, int)]
            allowed = (self.scratch, os.path.abspath(os.devnull))
            if all(path.startswith(allowed) for path in paths):
                return
        elif event not in REACHES_OUT:
            return
        raise PermissionError("while it is marked, your code cannot use your files or the network")
