"""Mark one submission: for each exercise, the forward and then the backward."""

import hashlib
import threading
from dataclasses import fields

from .assignment import Assignment
from .attempt import Attempt, Caller, Mistake
from .cases import Case, draw_cases
from .definitions import Definitions
from .exercise import Exercise
from .judging import judge_backward, judge_forward
from .results import Mark, Result
from .runner import wire
from .sandbox import Sandbox, SandboxError
from .submissions import Submission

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
            with open(file, "rb") as module:
                digest.update(module.read())
        return digest.hexdigest()

    def mark(self, submission: Submission) -> Result:
        definitions = Definitions(submission)
        marks = tuple(self._mark_or_hold(each, definitions) for each in self.assignment.exercises)
        problems = [*submission.problems]
        if held := [mark for mark in marks if mark.score is None]:
            problems.append(held[0].feedback)
        else:
            names = [name for each in self.assignment.exercises for name in each.functions]
            for used, unused in definitions.rivals(names)[:5]:
                problems.append(f"{used} was marked, and not {unused}, which adds nothing to it.")
        if cheated := [mark.exercise for mark in marks if mark.mistake == "autograd library"]:
            problems.append(f"An autograd library is used in: {', '.join(cheated)}.")
        skipped = () if len(held) == len(marks) else tuple(definitions.skipped())
        return Result(submission.student, marks, skipped, tuple(problems))

    def _mark_or_hold(self, exercise: Exercise, definitions: Definitions) -> Mark:
        """One odd submission must neither stop the class's grades nor get a zero for our fault."""
        try:
            return self._mark(exercise, definitions)
        except (SandboxError, OSError):
            raise  # the machine's trouble, which would strike the next submission too
        except Exception as error:
            text = f"{exercise.name} needs marking by hand: chalkgrad failed with {error!r:.200}."
            return Mark(exercise.name, None, exercise.points, "not marked", text)

    def _mark(self, exercise: Exercise, definitions: Definitions) -> Mark:
        homes = {name: definitions.files_defining(name) for name in exercise.functions}
        for name, paths in homes.items():
            if len(paths) > 1:
                text = (
                    f"More than one file defines {name}: {', '.join(paths[:5])}. "
                    "Keep one, and mark again."
                )
                return Mark(exercise.name, None, exercise.points, "two files", text)
        functions = [(paths[0], name) for name, paths in homes.items() if paths]
        if not homes[exercise.functions[0]]:
            return _as_mark(exercise, 0, _missing(exercise.functions[0], definitions), Attempt())

        allowed = {name: self.assignment.allowed[name] for name in exercise.allow}
        caller = Caller(exercise, definitions, self.sandbox, allowed)
        cases = self.cases[exercise.name]
        one_call_each = [(case.arguments, case.upstreams[:1]) for case in cases]
        attempt = caller.call(functions, one_call_each)

        if mistake := _judge_forwards(cases, attempt):
            return _as_mark(exercise, 0, mistake, attempt)
        if attempt.stopped_by:
            forwards = attempt
            if exercise.forward_share and 0 < len(attempt.outputs) < len(cases):
                forwards = caller.call(functions[:1], one_call_each)  # a backward cut them short
            is_right = len(forwards.outputs) >= len(cases) and not _judge_forwards(cases, forwards)
            return _as_mark(
                exercise, exercise.forward_share * is_right, attempt.stopped_by, attempt
            )
        if len(functions) < len(exercise.functions):
            mistake = _missing(exercise.functions[1], definitions)
        else:
            mistake = _judge_backwards(cases, attempt, caller, functions)
        return _as_mark(exercise, exercise.forward_share if mistake else 1, mistake, attempt)


def _judge_forwards(cases: list[Case], attempt: Attempt) -> Mistake | None:
    for case, outputs in zip(cases, attempt.outputs):
        if mistake := judge_forward(case, outputs, case.exercise.functions[0]):
            return mistake
    return None


def _judge_backwards(
    cases: list[Case], attempt: Attempt, caller: Caller, functions: list[tuple[str, str]]
) -> Mistake | None:
    for call, case in enumerate(cases):
        with REFERENCE_LOCK:
            mistake = judge_backward(case, attempt, [call])
        if mistake is None:
            continue
        if len(case.upstreams) > 1 and mistake.kind.startswith("backward"):
            # Only a wrong answer is worth the many further calls that name its mistake.
            probe = caller.call(functions, [(case.arguments, case.upstreams)])
            if count := min(len(probe.gradients), len(probe.outputs), len(case.upstreams)):
                with REFERENCE_LOCK:
                    return judge_backward(case, probe, range(count)) or _unrepeatable(mistake)
        return mistake
    return None


def _unrepeatable(mistake: Mistake) -> Mistake:
    hint = "On its own the same call gave the right answer. Does one call leave state for the next?"
    return Mistake("backward: depends on earlier calls", f"{mistake.feedback}\n{hint}")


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
        share, mistake = 0, Mistake("autograd library", text)
    return Mark(exercise.name, share * exercise.points, exercise.points, *mistake, attempt.printed)
