"""Run a student's code in the sandbox, and make sense of what comes back.

The student's code can write any reply that it likes. So a reply is only ever read as arrays to be
checked and as text to be shown.
"""

import ast
import html
import signal
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..assignment.cases import Case
from ..assignment.exercise import Exercise
from ..sandbox.processes import MEGABYTE, Reply, Sandbox
from ..sandbox.runner import wire
from ..sandbox.runner.loader import MAX_PRINTED, SLOW
from ..submissions.definitions import Definitions
from ..submissions.reading import Cell
from ..submissions.statements import Statement

LIBRARY_SECONDS = 30  # for importing libraries, on top of the exercise's limit
PATIENCE = 4  # slow statements may take this many times the exercise's limit, all together
STATEMENT_NEWS = ("loading", "failed", "put off", "lacks")


class Mistake(NamedTuple):
    """Why an exercise lost points."""

    kind: str  # a few words, by which the class's mistakes are counted
    feedback: str
    html: str = ""

    def followed_by(self, text: str) -> "Mistake":
        return Mistake(self.kind, f"{self.feedback}\n\n{text}", self.html and self.html + _p(text))

    def preceded_by(self, text: str) -> "Mistake":
        return Mistake(self.kind, f"{text}\n\n{self.feedback}", self.html and _p(text) + self.html)


def _p(text: str) -> str:
    return f'<p class="said">{html.escape(text)}</p>'


class Loading(NamedTuple):
    """How much of the student's files is run."""

    libraries: bool = False  # whether to import libraries other than NumPy
    patient: bool = False  # whether to wait for slow statements, and run the main block
    left_out: frozenset[Statement] = frozenset()


@dataclass
class Attempt:
    """What the student's code returned, call by call, and what stopped it."""

    outputs: list[list[Any]] = field(default_factory=list)
    gradients: list[list[Any]] = field(default_factory=list)
    names: list[Any] = field(default_factory=list)  # the student's, of what gets a gradient
    printed: str = ""
    uses: list[str] = field(default_factory=list)  # the definitions that were asked for
    files: list[str] = field(default_factory=list)  # those that were loaded
    ran: set[tuple[str, int]] = field(default_factory=set)  # where the called functions start
    failed: dict[Statement, str] = field(default_factory=dict)
    put_off: dict[Statement, str] = field(default_factory=dict)
    lacks: dict[Statement, str] = field(default_factory=dict)  # a module that it could not import
    forbidden: str | None = None  # an autograd library that the called code tried to use
    loading: Statement | None = None  # what was running at the end
    step: int = 0  # or else: 0 for the forward, 1 for the backward
    error: tuple[str, str] = ("", "")  # an exception's name and text
    stopped_by: Mistake | None = None
    wrong_line: tuple[str, int] | None = None  # its cell and its number


@dataclass(frozen=True)
class Caller:
    """Calls one student's code for one exercise, each time in a new child."""

    exercise: Exercise
    argument_names: tuple[str, ...]
    packed: str | None  # the teacher's adapter
    definitions: Definitions
    sandbox: Sandbox
    allowed: dict[str, str]
    loading: Loading = Loading()
    watched: Sequence[Statement] = ()  # where to look for the wrong line

    def call(
        self, cases: Sequence[Case], to_diagnose: bool = False, forward_only: bool = False
    ) -> Attempt:
        """Call the code on each case, with its first upstream gradient.

        To diagnose, use every upstream gradient, and then look for the wrong line. The engine is in
        that child's memory, so nothing that comes from it may change a score.
        """
        calls = [_as_job(case, every_upstream=to_diagnose) for case in cases]
        preload = "engine " * to_diagnose + self.exercise.tensors
        reply = self._run(calls, forward_only, preload)
        attempt = self._read(reply)
        count = sum(len(call["upstreams"]) for call in calls)
        wants_gradients = self.exercise.has_gradients and not forward_only
        if len(attempt.outputs) < count or (wants_gradients and len(attempt.gradients) < count):
            attempt.stopped_by = attempt.stopped_by or self._ended_early(attempt, reply)
        if attempt.loading and attempt.stopped_by:
            attempt.put_off[attempt.loading] = SLOW
        return attempt

    def _run(self, calls: list[dict[str, Any]], forward_only: bool, preload: str) -> Reply:
        exercise, files, loading = self.exercise, self.definitions.files, self.loading
        patience = PATIENCE * exercise.seconds if loading.patient else 0
        trees = (ast.walk(ast.parse(text)) for text in exercise.functions)
        asked = [node.id for tree in trees for node in tree if isinstance(node, ast.Name)]
        job = {
            "cases": calls,
            "forward only": forward_only,
            "preload": preload,
            "modules": {
                path: [
                    (each.number, each.packed, bool(each.imports), each.is_harmless)
                    for each in file.statements
                    if each not in loading.left_out and (loading.patient or not each.is_main)
                ]
                for path, file in files.items()
            },
            "labels": {c.label: self._source(c) for c in self.definitions.cells},
            "homes": self.definitions.homes(beside=asked),
            "libraries": loading.libraries,
            "patience": patience,
            "shape": exercise.shape,
            "functions": exercise.functions,
            "packed": self.packed,
            "tensors": exercise.tensors,
            "autograd": "torch" in exercise.allow,
        }
        seconds = exercise.seconds + patience + LIBRARY_SECONDS * loading.libraries
        return self.sandbox.run(job, seconds, int(exercise.memory_mb * MEGABYTE), self.allowed)

    def _source(self, cell: Cell) -> str:
        """The cell with only the watched statements in it, which is quicker to trace."""
        if not (own := [each for each in self.watched if each.cell is cell]):
            return ""
        lines = enumerate(cell.text.split("\n"), start=1)
        return "\n".join(text * any(n in s.lines for s in own) for n, text in lines)

    def subject(self, step: int) -> str:
        """What to call the forward (0) or the backward (1) in a sentence."""
        exercise, method = self.exercise, ("forward", "backward")[step]
        if exercise.shape == "layer":
            return exercise.functions[0].partition("(")[0]
        if exercise.shape in ("adapter", "engine"):
            has_passes = exercise.adapter and exercise.has_gradients
            return f"your {method} pass" if has_passes else "your code"
        return exercise.functions[-step]

    def _read(self, reply: Reply) -> Attempt:
        attempt, files = Attempt(), self.definitions.files
        for line in reply.lines:
            try:
                message = wire.decode(line)
            except ValueError:
                message = None
            match message:
                case [str(kind), str(path), int(n), *_] if kind in STATEMENT_NEWS and path in files:
                    if 0 <= n < len(files[path].statements):
                        _note_statement(attempt, kind, files[path].statements[n], message[3:])
                case ["loading"]:
                    attempt.loading = None
                case ["calling", 0 | 1 as step]:
                    attempt.step = int(step)
                case ["outputs", list(outputs)]:
                    attempt.outputs.append(outputs)
                case ["gradients", list(gradients)]:
                    attempt.gradients.append(gradients)
                case ["names", list(names)]:
                    attempt.names = names
                case ["printed", str(text)]:
                    attempt.printed = (attempt.printed + text)[:MAX_PRINTED]
                case ["uses", str(name)]:
                    attempt.uses.append(name[:100])
                case ["file", str(path)] if path in files:
                    attempt.files.append(path)
                case ["ran", str(label), int(number)]:
                    attempt.ran.add((label, number))
                case ["wrong line", str(label), int(number)]:
                    attempt.wrong_line = label, number
                case ["forbidden", str(library)]:
                    attempt.forbidden = library[:40]
                case ["raised", str(kind), str(text), list(places)]:
                    attempt.error = kind[:60], text[:500]
                    attempt.stopped_by = self._raised(attempt, *attempt.error, places[-40:])
                case _:
                    text = f"{self._running(attempt)} wrote to a file that belongs to the grader."
                    attempt.stopped_by = Mistake("crashed", text)
            if attempt.stopped_by:
                break
        return attempt

    def _running(self, attempt: Attempt) -> str:
        subject = "Loading your code" if attempt.loading else self.subject(attempt.step)
        return "Y" + subject[1:] if subject.startswith("your ") else subject

    def _ended_early(self, attempt: Attempt, reply: Reply) -> Mistake:
        running = self._running(attempt)
        if reply.is_cut_off:
            text = f"{running} returned an array far larger than its inputs. Check the shapes."
            return Mistake("wrong return value", text)
        exit_code = reply.exit_code
        if -exit_code == getattr(signal, "SIGXCPU", None):
            return self._raised(attempt, "OutOfTime", "", [])
        if exit_code < 0:
            return Mistake("crashed", f"{running} crashed Python ({signal.strsignal(-exit_code)}).")
        return self._raised(attempt, "SystemExit", "", [])

    def _raised(self, attempt: Attempt, kind: str, text: str, places: list[Any]) -> Mistake:
        running, trace = self._running(attempt), self._trace(places)
        if kind in ("WrongForm", "ConventionError", "InputError"):  # the checker's own words
            return Mistake("wrong form" if kind == "WrongForm" else "wrong return value", text)
        if kind == "NotDefined":
            near = self.definitions.name_like(text)
            hint = f" You have {near}: is it misspelt?" if near else ""
            what = "nothing" if text[:1].isupper() else "no function"
            return Mistake("not attempted", f"There is {what} called {text}.{hint}")
        if kind == "OutOfTime":
            limit = f"{self.exercise.seconds:g} s"
            text = f"{running} was still running after the {limit} time limit. Does every loop end?"
            return Mistake("out of time", text + trace)
        if kind == "MemoryError":
            limit = f"{self.exercise.memory_mb:g} MB"
            text = f"{running} needed more than the {limit} of memory allowed."
            return Mistake("out of memory", text + trace)
        if kind == "SystemExit":
            return Mistake("exited", f"{running} exited Python, and so returned nothing.{trace}")
        if kind == "NotImplementedError":
            return Mistake("not attempted", f"{running} is not written yet.{trace}")
        feedback = f"{running} raised {kind}: {text}{trace}"
        if kind == "PermissionError":
            feedback += "\nWhile it is marked, your code cannot use your files or the network."
        return Mistake("raised an error", feedback)

    def _trace(self, places: list[Any]) -> str:
        """The last few of the student's own lines in a traceback."""
        quotes = []
        for place in places:
            match place:
                case [str(label), int(line)] if quote := self.definitions.quote(label, line):
                    quotes.append("\n    {}:  {}".format(*quote))
        return "".join(list(dict.fromkeys(quotes))[-3:])


def _as_job(case: Case, every_upstream: bool) -> dict[str, Any]:
    """What the child is told of a case. It holds no answer."""
    question = case.question
    return {
        "names": question.names,
        "arguments": question.arguments,
        "wrt": question.wrt,
        "wrt names": [question.name_of(path) for path in question.wrt],
        "factors": [question.factor_of(path) for path in question.wrt],
        "outputs": list(case.outputs),  # the keys only: where each lies in the result
        "upstreams": case.upstreams[: None if every_upstream else 1],
    }


def _note_statement(
    attempt: Attempt, kind: str, statement: Statement, words: Sequence[Any]
) -> None:
    records = {"failed": attempt.failed, "put off": attempt.put_off, "lacks": attempt.lacks}
    if kind == "loading":
        attempt.loading = statement
    elif kind in records and words:
        records[kind][statement] = str(words[0])[:300]
