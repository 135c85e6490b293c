"""Mark one submission: for each exercise, the forward and then the backward."""

import hashlib
import html
import threading
from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path

from ..assignment.cases import Case, draw_cases
from ..assignment.exercise import Exercise
from ..assignment.loading import Assignment
from ..results import AUTOGRAD_LIBRARY, MISSING_MODULE, Mark, Result
from ..sandbox.processes import Disturbed, Sandbox, SandboxError
from ..sandbox.runner import wire
from ..submissions.definitions import Definitions
from ..submissions.reading import Submission
from .attempt import Attempt, Caller, Mistake
from .judging import judge_backward, judge_forward

# Threads overlap their waiting for children. The teacher's reference need not be safe for them.
REFERENCE_LOCK = threading.RLock()


class Marker:
    """An assignment with its cases drawn, ready to mark any number of submissions."""

    def __init__(self, assignment: Assignment, seed: int, sandbox: Sandbox) -> None:
        self.assignment, self.sandbox = assignment, sandbox
        self.cases = {each.name: draw_cases(each, seed) for each in assignment.exercises}

    def fingerprint(self) -> str:
        """Changes with whatever a mark depends on, even in a file that the teacher imports."""
        digest = hashlib.sha256(self.sandbox.confinement.encode())
        for exercise in self.assignment.exercises:
            settings = [getattr(exercise, each.name) for each in fields(exercise)]
            digest.update(repr([value for value in settings if not callable(value)]).encode())
            for case in self.cases[exercise.name]:
                digest.update(wire.encode([case.arguments, case.outputs, case.gradients]))
        for file in self.assignment.allowed.values():
            digest.update(Path(file).read_bytes())
        return digest.hexdigest()

    def mark(self, submission: Submission) -> Result:
        definitions = Definitions(submission)
        marks = tuple(self._mark_or_hold(each, definitions) for each in self.assignment.exercises)
        problems = [*submission.problems, *self._problems(marks, definitions)]
        skipped = definitions.skipped() if any(mark.score is not None for mark in marks) else ()
        result = Result(submission.student, marks, tuple(skipped), tuple(problems))
        return result.doubted(submission.doubt)

    def _problems(self, marks: tuple[Mark, ...], definitions: Definitions) -> Iterator[str]:
        if not any(mark.is_held for mark in marks):
            names = [name for each in self.assignment.exercises for name in each.functions]
            for paths in definitions.rivals(names)[:5]:
                yield f"These look like versions of one file: {', '.join(paths[:5])}."
        if cheated := [mark.exercise for mark in marks if mark.mistake == AUTOGRAD_LIBRARY]:
            yield f"An autograd library is used in: {', '.join(cheated)}."

    def _mark_or_hold(self, exercise: Exercise, definitions: Definitions) -> Mark:
        """One odd submission must neither stop the class's grades nor get a zero for our fault."""
        try:
            return self._mark(exercise, definitions)
        except Disturbed as error:
            return Mark.held(exercise.name, exercise.points, "not marked", str(error))
        except (SandboxError, OSError):
            raise  # the machine's trouble, which would strike the next submission too
        except Exception as error:
            text = f"{exercise.name} needs marking by hand: chalkgrad failed with {error!r:.200}."
            return Mark.held(exercise.name, exercise.points, "not marked", text)

    def _mark(self, exercise: Exercise, definitions: Definitions) -> Mark:
        names = exercise.functions
        homes = {name: definitions.files_defining(name, beside=names) for name in names}
        for name, paths in homes.items():
            if len(paths) > 1:
                text = (
                    f"More than one file defines {name}: {', '.join(paths[:5])}. "
                    "Keep one, and mark again."
                )
                return Mark.held(exercise.name, exercise.points, "two files", text)
        functions = [(paths[0], name) for name, paths in homes.items() if paths]
        if not homes[names[0]]:
            return _as_mark(exercise, 0, _missing(names[0], definitions), Attempt())

        cases, plan = self.cases[exercise.name], definitions.plan(functions)
        allowed = {name: self.assignment.allowed[name] for name in exercise.allow}
        caller = Caller(exercise, definitions, plan, functions, self.sandbox, allowed)
        mark = _attempt(cases, caller)
        # A later experiment may have taken over a name that the functions were written for.
        if mark.mistake and (earlier := definitions.without_overrides(plan)) != plan:
            second = _attempt(cases, replace(caller, plan=earlier))
            if (second.score or 0) > (mark.score or 0):
                definitions.record_left_out(plan, earlier)
                return second
        return mark


def _attempt(cases: list[Case], caller: Caller) -> Mark:
    attempt = caller.call(cases)
    share, mistake = _judge(cases, attempt, caller)
    if mistake:
        mistake = _with_stray_globals(mistake, cases[0], attempt, caller)
    return _as_mark(caller.exercise, share, mistake, attempt)


def _judge(cases: list[Case], attempt: Attempt, caller: Caller) -> tuple[float, Mistake | None]:
    """The share of the points that the attempt earns, and what cost it the rest."""
    exercise = caller.exercise
    if mistake := _judge_forwards(cases, attempt):
        return 0, mistake
    if attempt.stopped_by:
        forwards = attempt
        if exercise.forward_share and 0 < len(attempt.outputs) < len(cases):
            # The backward cut the forwards short.
            forwards = replace(caller, functions=caller.functions[:1]).call(cases)
        is_right = len(forwards.outputs) >= len(cases) and not _judge_forwards(cases, forwards)
        return exercise.forward_share * is_right, attempt.stopped_by
    if len(caller.functions) < len(exercise.functions):
        mistake = _missing(exercise.functions[1], caller.definitions)
    else:
        mistake = _judge_backwards(cases, attempt, caller)
    return exercise.forward_share if mistake else 1, mistake


def _judge_forwards(cases: list[Case], attempt: Attempt) -> Mistake | None:
    for case, outputs in zip(cases, attempt.outputs):
        if mistake := judge_forward(case, outputs, case.exercise.functions[0]):
            return mistake
    return None


def _judge_backwards(cases: list[Case], attempt: Attempt, caller: Caller) -> Mistake | None:
    for call, case in enumerate(cases):
        with REFERENCE_LOCK:
            mistake = judge_backward(case, attempt, [call])
        if mistake is None:
            continue
        if len(case.upstreams) > 1 and mistake.kind.startswith("backward"):
            # Only a wrong answer is worth the many further calls that name its mistake.
            probe = caller.call([case], every_upstream=True)
            if count := min(len(probe.gradients), len(probe.outputs), len(case.upstreams)):
                with REFERENCE_LOCK:
                    return judge_backward(case, probe, range(count)) or _unrepeatable(mistake)
        return mistake
    return None


def _unrepeatable(mistake: Mistake) -> Mistake:
    hint = "On its own the same call gave the right answer. Does one call leave state for the next?"
    return Mistake("backward: depends on earlier calls", f"{mistake.feedback}\n{hint}")


def _with_stray_globals(mistake: Mistake, case: Case, attempt: Attempt, caller: Caller) -> Mistake:
    """Such code passes the student's own test, whose `x` it reads, so they would never guess."""
    arguments = {*case.names, *map(str, attempt.parameters), "out", "dout", "cache"}
    for path, function in caller.functions:
        if stray := sorted(caller.definitions.globals_read(path, function) & arguments):
            hint = (
                f"{function} reads {', '.join(stray)} from outside the function. "
                "Did you mean to take that from its arguments or the cache?"
            )
            page = mistake.html and f"{mistake.html}<p>{html.escape(hint)}</p>"
            return Mistake(mistake.kind, f"{mistake.feedback}\n\n{hint}", page)
    return mistake


def _missing(name: str, definitions: Definitions) -> Mistake:
    if skipped := definitions.why_missing(name):
        text = f"{name} could not be loaded. {skipped.reason}\n    {skipped.where}:  {skipped.code}"
        return Mistake("syntax error", text)
    near = definitions.name_like(name)
    hint = f" You have {near}: is it misspelt?" if near else ""
    return Mistake("not attempted", f"There is no function called {name}.{hint}")


def _as_mark(exercise: Exercise, share: float, mistake: Mistake | None, attempt: Attempt) -> Mark:
    if mistake is None:
        return Mark(exercise.name, exercise.points, exercise.points, None, "")
    if attempt.forbidden:
        text = (
            f"Your code for this exercise imports {attempt.forbidden}, an autograd library. The "
            "assignment does not allow that, so the exercise earns nothing. Work out the gradient "
            "yourself, and write it in NumPy."
        )
        share, mistake = 0, Mistake(AUTOGRAD_LIBRARY, text)
    elif attempt.not_found and mistake.kind == "raised an error":
        text = f"The module {attempt.not_found} is neither installed here nor in the submission."
        return Mark.held(
            exercise.name, exercise.points, MISSING_MODULE, f"{text}\n{mistake.feedback}"
        )
    return Mark(exercise.name, share * exercise.points, exercise.points, *mistake, attempt.printed)
