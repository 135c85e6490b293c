"""Decide what `import` means in the child: the student's own files, and no autograd library."""

import base64
import importlib.abc
import importlib.util
import marshal
import re
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any

from .clock import time_limit

ROOT = "submission"  # the package that holds the student's files, for their relative imports


class Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Builds the student's modules from the statements that the parent picked out."""

    def __init__(self, job: dict[str, Any], send: Callable[..., None]) -> None:
        self.job, self.send = job, send
        # Where two files answer to one name, the shorter path comes first.
        self.files = {path: module_parts(path) for path in sorted(job["modules"], key=len)}

    def load(self, path: str) -> ModuleType:
        """Load the file at `path` within the submission."""
        name = ".".join(self.files[path])
        if name not in sys.modules or sys.modules[name].__file__ != path:
            sys.modules[name] = importlib.util.module_from_spec(self._spec(name, path))
            self.exec_module(sys.modules[name])
        return sys.modules[name]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in self.job["allowed"]:
            return importlib.util.spec_from_file_location(name, self.job["allowed"][name])
        spec = self._find_in_submission(name)
        # A student's own autograd.py is theirs. A folder of that name is a copy of the library.
        is_own_file = spec is not None and spec.submodule_search_locations is None
        if name in self.job["forbidden"] and not is_own_file:
            self.send("forbidden", name)
            raise ImportError(f"{name} is an autograd library, which is not allowed here")
        return spec

    def _find_in_submission(self, name: str) -> ModuleSpec | None:
        """Match the end of a path, since we cannot know from which folder the student worked."""
        wanted = tuple(name.split("."))
        if wanted[0] in sys.stdlib_module_names:
            return None
        for path, parts in self.files.items():
            if parts[-len(wanted) :] == wanted:
                return self._spec(name, path)
        for parts in self.files.values():
            if any(parts[:end][-len(wanted) :] == wanted for end in range(len(parts))):
                return ModuleSpec(name, self, is_package=True)  # a folder with no __init__.py
        return None

    def _spec(self, name: str, path: str) -> ModuleSpec:
        return ModuleSpec(name, self, loader_state=path, is_package=path.endswith("__init__.py"))

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        path = module.__spec__.loader_state
        module.__file__ = path
        for number, code, is_assignment in self.job["modules"].get(path, ()):
            # An assignment that takes this long is a training run, not a constant.
            seconds = self.job["seconds"] / (4 if is_assignment else 1)
            try:
                with time_limit(seconds):
                    exec(marshal.loads(base64.b64decode(code)), vars(module))
            except BaseException as error:
                self.send("skipped", path, number, f"{type(error).__name__}: {error}"[:300])


def module_parts(path: str) -> tuple[str, ...]:
    """The dotted name of a file, in parts. A notebook's ends in `_ipynb`.

    Canvas renames a second upload `utils-1.py`, and a browser a second download `utils (1).py`.
    The student's other files still import `utils`.
    """
    file = PurePosixPath(path)
    stem = re.sub(r"(-\d+| ?\(\d+\))$", "", file.stem)
    parts = (*file.parent.parts, stem if file.suffix.lower() == ".py" else stem + file.suffix)
    return (ROOT, *(part.replace(".", "_") for part in parts if part != "__init__"))
