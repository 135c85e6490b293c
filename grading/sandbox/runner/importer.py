"""Decide what `import` means in the child: the student's own files, and no autograd library."""

import builtins
import importlib
import importlib.abc
import importlib.util
import re
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any, NoReturn

from .loader import LIBRARY, Loader
from .standin import stand_in

ROOT = "submission"  # the package that holds the student's files, for their relative imports
COPY_NUMBER = re.compile(r"(-\d+| ?\(\d+\))$")

Parts = tuple[str, ...]


class NotDefined(AttributeError):
    """The student's work has no definition of this name."""


class Student:
    """The student's definitions as attributes, from whichever file. A file's name works too."""

    __slots__ = ("__dict__", "_importer")  # which keeps the checker from searching the importer

    def __init__(self, importer: "Importer") -> None:
        self._importer = importer

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := self._importer.find(name))
        return found


class Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Loads each of the student's files once, under whatever names it is imported."""

    def __init__(self, job: dict[str, Any], send: Callable[..., None]) -> None:
        self.job, self.send, self.loader = job, send, Loader(job, send)
        self.paths: dict[Parts, str] = {}
        for path in sorted(job["modules"], key=len):  # of two with one name, the shorter keeps it
            parts = module_parts(path)
            while parts in self.paths:
                parts = (*parts[:-1], parts[-1] + "_")
            self.paths[parts] = path
        self.folders = [parts[:end] for parts in self.paths for end in range(1, len(parts))]
        self.forbidden = set(job["forbidden"])
        # A student's own autograd.py is theirs. A folder of that name is a copy of the library.
        self.forbidden -= {parts[-1] for parts in self.paths if parts not in self.folders}
        self.plain_import = builtins.__import__
        builtins.__import__ = self._import
        sys.meta_path.insert(0, self)

    def find(self, name: str) -> Any:
        """The definition or the file called `name`."""
        self.send("uses", name)
        home = self.job["homes"].get(name)
        if home is None and (parts := self._resolve(name)):
            return self._load(parts)
        for parts, path in self.paths.items():
            # A name that is made as the code runs has no home, but one file leaves no doubt.
            if (path == home or len(self.paths) == 1) and name in vars(module := self._load(parts)):
                return vars(module)[name]
        raise NotDefined(name)

    def _load(self, parts: Parts) -> ModuleType:
        self.forbidden -= set(parts)  # a folder minitorch/ that holds the marked work is no copy
        return importlib.import_module(".".join(parts))

    def _import(self, name: str, globals: Any = None, *args: Any, **kwargs: Any) -> Any:
        """Stands in for `__import__`, to treat the student's imports apart from a library's."""
        is_students = str((globals or {}).get("__name__")).partition(".")[0] == ROOT
        is_relative = args[2] if len(args) > 2 else kwargs.get("level")
        first = name.partition(".")[0]
        if is_students and not is_relative:
            if first in self.forbidden:
                return stand_in(first, lambda: self.refuse(first))
            if self.loader.running and not self.job["libraries"] and self._is_library(first):
                self.loader.put_off(LIBRARY)
        try:
            return self.plain_import(name, globals, *args, **kwargs)
        except ImportError as error:
            is_own = not isinstance(error, ModuleNotFoundError) and self._resolve(first)
            if is_students and self.loader.running and not is_own:
                self.send("lacks", *self.loader.running[-1], (error.name or name))
            raise

    def _is_library(self, name: str) -> bool:
        is_at_hand = name in sys.modules or name in sys.stdlib_module_names
        if is_at_hand or name in self.job["allowed"] or self._resolve(name):
            return False
        return importlib.util.find_spec(name) is not None

    def refuse(self, library: str) -> NoReturn:
        """Tell the parent that the code leans on an autograd library, and stop it."""
        if self.loader.running:
            self.send("lacks", *self.loader.running[-1], library)
        else:
            self.send("forbidden", library)
        raise ImportError(f"{library} is an autograd library, which is not allowed here")

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in self.job["allowed"]:
            return importlib.util.spec_from_file_location(name, self.job["allowed"][name])
        if name in self.forbidden:
            self.refuse(name)
        if not (parts := self._resolve(name)):
            return None
        return ModuleSpec(name, self, loader_state=parts, is_package=parts in self.folders)

    def _resolve(self, name: str) -> Parts | None:
        """Match the end of a path, since we cannot know from which folder the student worked."""
        wanted = tuple(name.split("."))
        if wanted[0] in sys.stdlib_module_names:
            return None
        return next((p for p in [*self.paths, *self.folders] if p[-len(wanted) :] == wanted), None)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        name, parts = module.__name__, module.__spec__.loader_state
        if name != ".".join(parts):  # a short name for a module, such as `utils`
            del sys.modules[name]
            sys.modules[name] = importlib.import_module(".".join(parts))
        elif parts in self.paths:
            module.__file__ = self.paths[parts]
            self.loader.run(module, self.paths[parts])


def module_parts(path: str) -> Parts:
    """The dotted name of a file, in parts. A notebook's ends in `_ipynb`.

    Canvas renames a second upload `utils-1.py`, and a browser a second download `utils (1).py`.
    The student's other files still import `utils`.
    """
    file = PurePosixPath(path)
    stem = COPY_NUMBER.sub("", file.stem)
    parts = (*file.parent.parts, stem if file.suffix.lower() == ".py" else stem + file.suffix)
    return (ROOT, *(part.replace(".", "_") for part in parts if part != "__init__"))
