"""One job in the child: shut the doors, load the student's functions, call them, report.

The job holds inputs and upstream gradients, and no right answers. Each result is written as soon
as it exists, so that the parent learns how far the code got even if the process then dies.
"""

import builtins
import copy
import inspect
import io
import os
import random
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from . import confine, wire
from .clock import time_limit
from .importer import Importer

MAX_PRINTED = 2000  # characters

Send = Callable[..., None]


class WrongForm(Exception):
    """A function returned something other than what the exercise asks for."""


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
    with open(Path(folder, "reply"), "wb") as reply:

        def send(*message: Any) -> None:
            reply.write(wire.encode(list(message)))
            reply.flush()

        job = wire.decode(Path(folder, "job").read_bytes())
        _shut_doors(job, Path(folder))
        sys.stdout = sys.stderr = CappedOutput(send)
        try:
            with time_limit(job["seconds"]):
                _work(job, send)
        except WrongForm as error:
            send("wrong form", str(error))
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
    with open(folder / "setup", "w", encoding="utf-8") as setup:
        try:
            confine.apply(job, scratch)
        except Exception as error:
            print(f"{type(error).__name__}: {error}", file=setup, flush=True)
            os._exit(1)
        setup.write("ready")


def _work(job: dict[str, Any], send: Send) -> None:
    np.random.seed(0)
    random.seed(0)
    builtins.__dict__.update(display=print)  # a notebook has it without an import
    importer = Importer(job, send)
    sys.meta_path.insert(0, importer)
    functions = [getattr(importer.load(path), name) for path, name in job["functions"]]
    if functions and inspect.isfunction(functions[0]):
        send("parameters", list(inspect.signature(functions[0]).parameters))
    for arguments, upstreams in job["cases"]:
        for upstream in upstreams:
            send("calling", 0)
            outputs, rest = _split(functions[0](*copy.deepcopy(arguments)), len(upstream), job)
            send("outputs", [_as_array(output) for output in outputs])
            if job["returns gradients"]:
                send("gradients", _as_gradients(rest[0] if len(rest) == 1 else tuple(rest), job))
            elif len(functions) == 2:
                send("calling", 1)
                upstream = [part[()] for part in upstream]  # a number, where the output is one
                send("gradients", _as_gradients(functions[1](*upstream, rest[0]), job))


def _split(result: Any, count: int, job: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    """Separate the `count` outputs from what follows them: the cache, or a loss's gradients."""
    if not isinstance(result, tuple | list):
        raise WrongForm("None" if result is None else f"one {type(result).__name__}")
    if count > 1 and len(result) == 2 and isinstance(result[0], tuple | list):
        result = [*result[0], result[1]]
    if len(result) == count + 1 or (job["returns gradients"] and len(result) > count):
        return list(result[:count]), list(result[count:])
    raise WrongForm(f"{len(result)} values")


def _as_array(value: Any) -> np.ndarray | str | None:
    """An array of numbers, or else words for what `value` is."""
    if value is None:
        return None
    try:
        array = np.asarray(value.detach() if hasattr(value, "detach") else value)
    except (TypeError, ValueError):
        return f"a {type(value).__name__}"
    if array.dtype.kind in wire.NUMBER_KINDS:
        return array
    return f"an array of {array.dtype}" if value is array else f"a {type(value).__name__}"


def _as_gradients(result: Any, job: dict[str, Any]) -> list[Any] | dict[str, Any]:
    if isinstance(result, dict):
        return {str(name): _as_array(value) for name, value in result.items()}
    is_several = isinstance(result, tuple)
    if isinstance(result, list):  # of gradients, or the entries or rows of the only one
        is_wrapped = len(result) == 1 and hasattr(result[0], "shape")
        is_several = job["gradients"] > 1 or is_wrapped or any(item is None for item in result)
    return [_as_array(value) for value in (result if is_several else [result])]


def _report(error: BaseException, send: Send) -> None:
    frames = traceback.walk_tb(error.__traceback__)
    places = [[frame.f_code.co_filename, line] for frame, line in frames]
    kind = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    send("raised", kind, str(error)[:500], places[-40:])
