"""Call the student's code on each case, and send the parent what comes back."""

import builtins
import contextlib
import copy
import io
import linecache
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any

import numpy as np

from . import engineless, wire
from .importer import Importer, Student
from .shapes import Code, WrongForm, nesting

checker = engineless.load("checker")


class Answered(BaseException):
    """Leaves the checker once we have what we need."""


def call_all(job: dict[str, Any], send: Callable[..., None]) -> None:
    """Do the work of one job."""
    builtins.__dict__.update(display=print)  # a notebook has it without an import
    _seed(0)
    importer = Importer(job, send)
    if job["tensors"] == "torch" and not job["autograd"]:
        import torch

        for name in ("backward", "grad"):  # every other way to a gradient goes through these
            setattr(torch.autograd, name, lambda *_, **__: importer.refuse("torch.autograd"))
    calls = _Calls(job, send, importer)
    for number, case in enumerate(job["cases"]):
        calls.answer(number, case)
    if "engine" in job["preload"]:
        calls.find_line(job["cases"][0])


def warm_up(preload: str) -> None:
    """First runs compile patterns and tune code. Done before forking, no child pays for that."""
    x = np.ones((2, 3))

    def examiner(run: Any, variables: Sequence[Any], _: Any) -> None:
        wire.decode(wire.encode([*run([each.value for each in variables])[1]([x]).values()]))
        raise Answered

    if "engine" in preload:
        whole = engineless.load("checker", engineless.WITH_ENGINE)
        for _ in range(3):
            whole.check_backward(_doubled, _doubled_wrongly, [np.arange(6.0).reshape(2, 3)])
    checker.EXAMINER.set(examiner)
    for _ in range(5):
        with contextlib.suppress(Answered):
            checker.check_backward(_doubled, _doubled_wrongly, [x], [0])
        with contextlib.suppress(Answered):
            checker.check_layer(_Scale(), [x], [0])


def _doubled(x: np.ndarray) -> tuple[np.ndarray, None]:
    return 2 * x, None


def _doubled_wrongly(dout: np.ndarray, cache: None) -> np.ndarray:
    return 3 * dout


class _Scale:
    def __init__(self) -> None:
        self.w = np.arange(3.0)

    def forward(self, x: np.ndarray) -> np.ndarray:
        return x * self.w

    def backward(self, dout: np.ndarray) -> np.ndarray:
        self.dw = dout.sum(axis=0)
        return dout * self.w


class _Calls:
    def __init__(self, job: dict[str, Any], send: Callable[..., None], importer: Importer) -> None:
        self.job, self.send, self.loader = job, send, importer.loader
        self.seen: set[tuple[str, int]] = set()
        self.code = Code(job, Student(importer), send)

    def answer(self, number: int, case: dict[str, Any]) -> None:
        arguments = self._arguments(case)
        self.send("calling", 0)
        _seed(number)
        if self.code.is_called_directly:
            with self._noting_what_runs():
                result = self.code.values(case, arguments)
            self.send("outputs", [_as_array(_at(result, path)) for path in case["outputs"]])
            return

        def examiner(run: Any, variables: Sequence[Any], _: Any) -> None:
            with self._noting_what_runs():
                self._examine(number, case, run, variables)

        checker.EXAMINER.set(examiner)
        with contextlib.suppress(Answered):
            self.code.check(case, arguments, checker)
            raise WrongForm("The checker could not call this code.")

    def find_line(self, case: dict[str, Any]) -> None:
        """Let the whole checker look for the wrong line. Its mend is never sent."""
        for label, text in self.job["labels"].items():
            linecache.cache[label] = (len(text), None, text.splitlines(keepends=True), label)
        whole = engineless.load("checker", engineless.WITH_ENGINE)

        def examiner(run: Any, variables: Sequence[Any], code: Any) -> Any:
            factors = dict(zip(self._indices(case, variables), case["factors"]))
            whole.EXAMINER.set(None)
            try:
                return whole.algorithm.check(_divided(run, factors), variables, code)
            finally:
                whole.EXAMINER.set(examiner)

        whole.EXAMINER.set(examiner)
        with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()):
            if line := self.code.check(case, self._arguments(case), whole).line:
                self.send("wrong line", line.file, line.number)

    def _examine(self, number: int, case: dict[str, Any], run: Any, variables: Sequence) -> None:
        names, indices = case["wrt names"], self._indices(case, variables)
        self.send("names", [None if i is None else variables[i].name for i in indices])
        for upstream in case["upstreams"]:
            _seed(number)  # so that a random layer draws the same for each upstream gradient
            outputs, backward = run([np.array(variable.value) for variable in variables])
            if len(outputs) != len(upstream):
                raise WrongForm(
                    f"The forward pass should give {len(upstream)} output(s), not {len(outputs)}."
                )
            self.send("outputs", [_as_array(output) for output in outputs])
            if self.job["forward only"] or not indices:
                continue
            gradients = backward([part.copy() for part in upstream])
            arrays = [_as_array(gradients.get(i)) for i in indices]
            self.send("gradients", list(map(self.code.as_asked, names, arrays)))
        raise Answered

    def _indices(self, case: dict[str, Any], variables: Sequence[Any]) -> list[int | None]:
        names: list[str] = case["wrt names"]
        spelt = [self.code.spellings.get(name, name) for name in names]
        return [_index_of(*each, variables) for each in zip(case["wrt"], spelt)]

    def _arguments(self, case: dict[str, Any]) -> list[Any]:
        def as_given(_: Any, value: Any) -> Any:
            if self.job["tensors"] == "torch" and isinstance(value, np.ndarray):
                return engineless.load("bridge.tensors").to_torch(value)
            return copy.deepcopy(value)

        return list(nesting.rebuild(case["arguments"], as_given))

    @contextlib.contextmanager
    def _noting_what_runs(self) -> Iterator[None]:
        """Tell the parent which of the student's functions are called, by where they start."""
        seen = self.seen

        def note(frame: FrameType, *_: Any) -> None:
            place = frame.f_code.co_filename, frame.f_code.co_firstlineno
            if place[0] in self.job["labels"] and place not in seen and not self.loader.running:
                seen.add(place)
                self.send("ran", *place)

        sys.settrace(None if "engine" in self.job["preload"] else note)  # known by then
        try:
            yield
        finally:
            sys.settrace(None)


def _seed(seed: int) -> None:
    np.random.seed(seed)
    random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def _divided(run: Any, factors: dict[int | None, Any]) -> Any:
    """`run` without the factors, such as 1/m, that the course folds into some gradients."""

    def true_run(values: list[np.ndarray]) -> Any:
        outputs, backward = run(values)
        return outputs, lambda upstreams: {
            i: gradient if gradient is None else np.divide(gradient, factors.get(i, 1))
            for i, gradient in backward(upstreams).items()
        }

    return true_run


def _index_of(path: tuple, name: str, variables: Sequence[Any]) -> int | None:
    """Which of the checker's variables is the array at `path` in the arguments."""
    for i, variable in enumerate(variables):
        if len(path) == 1 and variable.position == path[0]:
            return i
    named = (i for i, v in enumerate(variables) if name in (v.name, v.name.rpartition(".")[2]))
    inside = [i for i, v in enumerate(variables) if v.position == path[0]]
    # A list of parameters may go by another name in the student's code.
    alike = (i for i in inside if variables[i].name.endswith(name[name.find("[") :]))
    return next(named, next(alike, None))


def _at(result: Any, path: tuple) -> Any:
    """The part of `result` that the reference also returns. A cache beside it is not marked."""
    if not path:
        return result[0] if isinstance(result, tuple) and result else result
    return checker.adapters.holdings.descend(result, path)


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
