"""Checking a whole script or notebook, in this process."""

import builtins
import functools
import gc
import linecache
import sys
import types
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..numerics.randomness import Replay
from ..report import Report
from ..tracing.functions import Exchange, is_users, plain
from ..tracing.source import Source, read_source
from .containment import contained
from .step import check_step
from .watching import Watched

SECONDS = 30.0


def check_script(source: str, filename: str = "script.py", *, seconds: float = SECONDS) -> Report:
    """Run the text of a program up to its first training step, and check that step's gradients.

    The program runs in this process, with no threads or signals. It prints nothing, gets no input,
    and what it writes to files is thrown away. It is stopped after `seconds`, unless it is stuck
    inside a library.
    """
    return check_cells([(filename, source)], Path(filename), seconds=seconds)


def check_cells(
    cells: Sequence[tuple[str, str]], path: Path, *, seconds: float = SECONDS
) -> Report:
    """As `check_script`, for a program in pieces: each has a name for messages, and its text."""
    sources, broken = [], None
    for name, text in cells:
        try:
            source = read_source(name, text.removeprefix("\ufeff"))
            plain(source)
        except (SyntaxError, ValueError, RecursionError) as error:
            place = f", line {number}" if (number := getattr(error, "lineno", None)) else ""
            said = f"{Path(name).name}{place}: {getattr(error, 'msg', error)}"
            broken = Report(undecided="The program is not valid Python 3.", error=said)
            break  # the cells before this one may hold the training
        sources.append(source)

    path, modules = path.absolute(), set(sys.modules)
    cached = {source.file: linecache.cache.get(source.file) for source in sources}
    for source in sources:  # so that an exception can quote its line
        linecache.cache[source.file] = (0, None, source.text.splitlines(keepends=True), source.file)
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)  # all on the tape stays alive, so to look for garbage is in vain
    try:
        with contained(path), np.errstate(all="ignore"):
            return check_step(functools.partial(_watch, sources, path, seconds, modules), broken)
    finally:
        gc.set_threshold(*thresholds)
        _forget_imports(modules)
        for file, entry in cached.items():
            linecache.cache.pop(file, None)
            linecache.cache.update({file: entry} if entry else {})


def _watch(
    sources: list[Source],
    path: Path,
    seconds: float,
    modules: set[str],
    edited: dict[str, str],
    size: int,
) -> Watched:
    main = types.ModuleType("__main__")
    vars(main).update(__file__=str(path), __builtins__=builtins, display=lambda *things: None)
    _forget_imports(modules)
    ours, sys.modules["__main__"] = sys.modules["__main__"], main
    libraries = [(vars(module), dict(vars(module))) for module in (np, np.random)]
    try:
        with Exchange(edited) as exchange, Replay([]):
            codes = [exchange.script(source) for source in sources]
            watched = Watched(exchange, seconds, size)
            watched.run(lambda: [exec(code, vars(main)) for code in codes], lambda: vars(main))
    finally:
        sys.modules["__main__"] = ours
        for space, before in libraries:  # a program may put its own functions in NumPy's place
            space.update(before)
    return watched


def _forget_imports(before: set[str]) -> None:
    """The program's own modules start afresh in each run."""
    for name in set(sys.modules) - before:
        space = getattr(sys.modules.get(name), "__dict__", {})
        folders = getattr(space.get("__path__"), "_path", [None])  # of a package with no __init__
        file = space.get("__file__") or folders[0]
        if file and is_users(file):
            del sys.modules[name]
