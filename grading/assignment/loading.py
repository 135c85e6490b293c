"""Read an assignment file. It is the teacher's code, so it runs here, unconfined."""

import importlib.util
import os
import sys
import types
from dataclasses import dataclass, field
from pathlib import Path

from ...autograd import ChalkgradError, InputError
from ...checker import failing_line
from .exercise import Exercise
from .imports import importing_afresh
from .packing import pack_all


@dataclass(frozen=True)
class AssignmentFile:
    """An assignment's text, which can be sent to another machine as its lambdas cannot."""

    path: Path
    source: bytes

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "AssignmentFile":
        path = Path(path)
        if not path.is_file() or path.suffix.lower() != ".py":
            raise InputError(
                f"{path} is not a Python file. Name the assignment first: the .py file that "
                "defines EXERCISES. `chalkgrad assignment FOLDER` writes an example."
            )
        return cls(path.resolve(), path.read_bytes())

    def run(self) -> "Assignment":
        """Run the file, with its own folder on the path, as `python assignment.py` would."""
        if b"EXERCISES" not in self.source.replace(b"\0", b""):
            # Not run at all: with the arguments swapped, this would be a student's code.
            raise self._has_no_exercises()
        module = types.ModuleType("chalkgrad_assignment")
        module.__file__ = str(self.path)
        sys.modules[module.__name__] = module  # dataclasses look their module up
        sys.path.insert(0, str(self.path.parent))
        try:
            with importing_afresh() as modules:
                self._execute(module)
            exercises = self._exercises_of(module)
            allowed = {name: _locate(name, each) for each in exercises for name in each.imports}
            own = [name for name in modules if name.partition(".")[0] not in allowed]
            packed = pack_all(exercises, [module, *(sys.modules[name] for name in own)])
        finally:
            sys.path.remove(str(self.path.parent))
        title = (module.__doc__ or "").strip().partition("\n")[0].rstrip(".")
        return Assignment(title or self.path.stem, exercises, allowed, modules, packed, self.source)

    def _execute(self, module: types.ModuleType) -> None:
        if b"\0" in self.source:
            raise InputError(f"{self.path.name} is not UTF-8 text. Save it as UTF-8.")
        try:
            exec(compile(self.source, self.path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            line = failing_line(error, str(self.path))
            where = f", line {line.number}" if line else ""
            kind = "" if isinstance(error, ChalkgradError) else f"{type(error).__name__}: "
            raise InputError(f"{self.path.name}{where}: {kind}{error}") from error

    def _exercises_of(self, module: types.ModuleType) -> tuple[Exercise, ...]:
        exercises = getattr(module, "EXERCISES", None)
        is_list = isinstance(exercises, list | tuple)
        if not (exercises and is_list and all(isinstance(each, Exercise) for each in exercises)):
            raise self._has_no_exercises()
        names = [exercise.name for exercise in exercises]
        for exercise in exercises:
            if names.count(exercise.name) > 1:
                raise exercise.error("two exercises have this name. Rename one.")
        return tuple(exercises)

    def _has_no_exercises(self) -> InputError:
        return InputError(
            f"{self.path.name} must define EXERCISES, a list of chalkgrad.grading.Exercise. "
            "Is the assignment the first argument?"
        )


@dataclass(frozen=True)
class Assignment:
    """The exercises, and the file of each import that they allow."""

    title: str
    exercises: tuple[Exercise, ...]
    allowed: dict[str, str]
    modules: dict[str, Path] = field(default_factory=dict)  # the teacher's own, which it imports
    packed: dict[str, str] = field(default_factory=dict)  # adapters, by their exercise
    source: bytes = b""

    @property
    def points(self) -> float:
        return sum(exercise.points for exercise in self.exercises)


def _locate(name: str, exercise: Exercise) -> str:
    spec = importlib.util.find_spec(name) if str(name).isidentifier() else None
    if spec is None or spec.origin is None or not spec.has_location:
        raise exercise.error(
            f"allow names {name!r}, which is neither an installed package nor a module beside the "
            'assignment. Give the first word of the import, such as "torch".'
        )
    return spec.origin
