"""Run a student's functions in the sandbox, and make sense of what comes back.

The student's code can write any reply that it likes. So a reply is only ever read as arrays to be
checked and as text to be shown.
"""

import re
import signal
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..assignment.cases import Case
from ..assignment.exercise import Exercise
from ..sandbox.processes import MEGABYTE, Reply, Sandbox
from ..sandbox.runner import wire
from ..sandbox.runner.child import MAX_PRINTED
from ..submissions.definitions import Definitions, Plan


class Mistake(NamedTuple):
    """Why an exercise lost its points."""

    kind: str  # a few words, by which the class's mistakes are counted
    feedback: str
    html: str = ""


@dataclass
class Attempt:
    """What the student's functions returned, call by call, and what stopped them."""

    outputs: list[list[Any]] = field(default_factory=list)
    gradients: list[list[Any] | dict[Any, Any]] = field(default_factory=list)
    parameters: list[Any] = field(default_factory=list)
    printed: str = ""
    forbidden: str | None = None  # an autograd library that the code tried to import
    not_found: str | None = None  # a module that it needs, and that is not there
    stopped_by: Mistake | None = None


@dataclass(frozen=True)
class Caller:
    """Calls one student's functions for one exercise, each time in a new child."""

    exercise: Exercise
    definitions: Definitions
    plan: Plan
    functions: list[tuple[str, str]]  # as (file, name): the forward, and any backward
    sandbox: Sandbox
    allowed: dict[str, str]

    def call(self, cases: list[Case], every_upstream: bool = False) -> Attempt:
        """Call the functions on each case, with its first upstream gradient or with every one."""
        calls = [
            (case.arguments, case.upstreams[: None if every_upstream else 1]) for case in cases
        ]
        job = {
            "modules": self.plan,
            "functions": self.functions,
            "returns gradients": bool(self.exercise.loss),
            "gradients": len(cases[0].wrt),
            "cases": calls,
        }
        memory = int(self.exercise.memory_mb * MEGABYTE)
        reply = self.sandbox.run(job, self.exercise.seconds, memory, self.allowed)
        attempt, running = self._read(reply, len(cases[0].outputs))
        count = sum(len(upstreams) for _, upstreams in calls)
        wants_gradients = self.exercise.loss or len(self.functions) == 2
        if len(attempt.outputs) < count or (wants_gradients and len(attempt.gradients) < count):
            attempt.stopped_by = attempt.stopped_by or self._ended_early(running, reply)
        return attempt

    def _read(self, reply: Reply, output_count: int) -> tuple[Attempt, str]:
        """Gather the messages. Also return what was running when they ended."""
        attempt, running = Attempt(), "Loading your definitions"
        for line in reply.lines:
            try:
                message = wire.decode(line)
            except ValueError:
                message = None
            match message:
                case ["calling", int(index)] if 0 <= index < len(self.exercise.functions):
                    running = self.exercise.functions[index]
                case ["outputs", list(outputs)] if len(outputs) == output_count:
                    attempt.outputs.append(outputs)
                case ["gradients", list() | dict() as gradients]:
                    attempt.gradients.append(gradients)
                case ["parameters", list(names)]:
                    attempt.parameters = names
                case ["printed", str(text)]:
                    attempt.printed = (attempt.printed + text)[:MAX_PRINTED]
                case ["forbidden", str(library)]:
                    attempt.forbidden = library[:40]
                case ["skipped", str(path), int(number), str(reason)]:
                    self.definitions.record_failure(path, number, reason[:300])
                    attempt.not_found = attempt.not_found or _module_not_found(reason)
                case ["wrong form", str(what)]:
                    attempt.stopped_by = self._wrong_form(what[:100], output_count)
                case ["raised", str(kind), str(text), list(places)]:
                    attempt.stopped_by = self._raised(running, kind[:60], text[:500], places[-40:])
                    attempt.not_found = _module_not_found(text) or attempt.not_found
                case _:
                    text = f"{running} wrote to a file that belongs to the grader."
                    attempt.stopped_by = Mistake("crashed", text)
            if attempt.stopped_by:
                break
        return attempt, running

    def _ended_early(self, running: str, reply: Reply) -> Mistake:
        if reply.is_cut_off:
            text = f"{running} returned an array far larger than its inputs. Check the shapes."
            return Mistake("wrong return value", text)
        exit_code = reply.exit_code
        if -exit_code == getattr(signal, "SIGXCPU", None):
            return self._raised(running, "OutOfTime", "", [])
        if exit_code < 0:
            cause = signal.strsignal(-exit_code)
            return Mistake("crashed", f"{running} crashed Python ({cause}).")
        return self._raised(running, "SystemExit", "", [])

    def _wrong_form(self, what: str, output_count: int) -> Mistake:
        outputs = (
            "out" if output_count == 1 else ", ".join(f"out{i + 1}" for i in range(output_count))
        )
        form = "(loss, gradients)" if self.exercise.loss else f"({outputs}, cache)"
        hint = " Is a return statement missing?" if what == "None" else ""
        text = f"{self.exercise.functions[0]} must return {form}, but returned {what}.{hint}"
        return Mistake("wrong return value", text)

    def _raised(self, running: str, kind: str, text: str, places: list[Any]) -> Mistake:
        trace = self._trace(places)
        if kind == "OutOfTime":
            limit = f"{self.exercise.seconds:g} s"
            text = f"{running} was still running after the {limit} time limit. Does every loop end?"
            return Mistake("out of time", text + trace)
        if kind == "MemoryError":
            text = (
                f"{running} needed more than the {self.exercise.memory_mb:g} MB of memory allowed."
            )
            return Mistake("out of memory", text + trace)
        if kind == "SystemExit":
            return Mistake("exited", f"{running} exited Python, and so returned nothing.{trace}")
        if kind == "NotImplementedError":
            return Mistake("not attempted", f"{running} is not written yet.{trace}")
        feedback = f"{running} raised {kind}: {text}{trace}"
        if kind == "PermissionError":
            feedback += "\nWhile it is marked, your code cannot use your files or the network."
        if kind in ("NameError", "AttributeError", "ImportError", "ModuleNotFoundError"):
            names = [word for word in text.split("'")[1::2] if word.isidentifier()]
            for skipped in filter(None, map(self.definitions.why_missing, names)):
                feedback += f"\nIt is missing because {skipped.where} failed: {skipped.reason}"
        return Mistake("raised an error", feedback)

    def _trace(self, places: list[Any]) -> str:
        """The last few of the student's own lines in a traceback."""
        quotes = []
        for place in places:
            match place:
                case [str(label), int(line)] if quote := self.definitions.quote(label, line):
                    quotes.append("\n    {}:  {}".format(*quote))
        return "".join(list(dict.fromkeys(quotes))[-3:])


def _module_not_found(message: str) -> str | None:
    match = re.search(r"No module named '(?:submission\.)?([\w.]{1,80})'", message)
    return match[1] if match else None
