"""Find what an assignment needs on another machine: its files, and the packages that it imports."""

import ast
import contextlib
import functools
import importlib.metadata
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..assignment.imports import is_library
from ..assignment.loading import Assignment, AssignmentFile
from ..marking.marker import Marker
from ..sandbox.processes import Sandbox
from ..sandbox.readable import PACKAGE_FOLDER, whole_import

_watchers: list[set[Path]] = []


def try_out(file: AssignmentFile) -> tuple[Assignment, set[Path]]:
    """Run the assignment and its references. Also return the teacher's files that it read."""
    with _files_read() as read:
        assignment = file.run()
        Marker(assignment, 0, Sandbox("none"))
    read |= set(assignment.modules.values())
    for path in map(whole_import, assignment.allowed.values()):
        read |= {path, *path.rglob("*.py")}
    return assignment, set(filter(_is_teachers, read))


def packages_needed(sources: Iterable[bytes], allowed: Iterable[str]) -> list[str]:
    """The names under which pip installs what these files import, and what students may."""
    names = set(allowed)
    for node in (node for source in sources for node in ast.walk(ast.parse(source))):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    tops = {name.partition(".")[0] for name in names} - {"chalkgrad", "numpy"}
    if not (tops := tops - sys.stdlib_module_names):
        return []
    packages = importlib.metadata.packages_distributions()
    return sorted({packages[top][0] for top in tops if top in packages})


def _is_teachers(path: Path) -> bool:
    is_systems = path.parts[1:2] in (("proc",), ("sys",), ("etc",)) or path.suffix == ".pyc"
    is_installed = is_library(path) or path.is_relative_to(PACKAGE_FOLDER)
    return path.is_file() and not is_systems and not is_installed


@contextlib.contextmanager
def _files_read() -> Iterator[set[Path]]:
    _listen()
    _watchers.append(read := set())
    try:
        yield read
    finally:
        _watchers.pop()


@functools.cache
def _listen() -> None:
    """Python tells an audit hook of every `open`. A hook cannot be removed, so we add only one."""

    def hear(event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and _watchers and not isinstance(details[0], int):
            path, _, flags = details
            if not flags & (os.O_WRONLY | os.O_CREAT):
                _watchers[-1].add(Path(os.path.abspath(os.fsdecode(path))))

    sys.addaudithook(hear)
