"""Mark one submission, exercise by exercise."""

import hashlib
from pathlib import Path

from ..assignment.cases import draw_cases
from ..assignment.exercise import Exercise
from ..assignment.loading import Assignment
from ..results import AUTOGRAD_LIBRARY, Mark, Result
from ..sandbox.processes import Disturbed, Sandbox, SandboxError
from ..sandbox.runner import wire
from ..sandbox.runner.loader import LIBRARY
from ..submissions.definitions import Definitions
from ..submissions.reading import Submission
from ..submissions.statements import Statement
from .attempt import Attempt, Caller
from .diagnosing import Diagnoser
from .feedback import as_mark
from .loadings import best_outcome


class Marker:
    """An assignment with its cases drawn, ready to mark any number of submissions."""

    def __init__(self, assignment: Assignment, seed: int, sandbox: Sandbox) -> None:
        self.assignment, self.sandbox, self.diagnoser = assignment, sandbox, Diagnoser()
        self.cases = {each.name: draw_cases(each, seed) for each in assignment.exercises}

    def fingerprint(self) -> str:
        """Changes with whatever a mark depends on, even in a file that the teacher imports."""
        digest = hashlib.sha256(self.sandbox.confinement.encode())
        for exercise in self.assignment.exercises:
            digest.update(repr(exercise.settings()).encode())
            for case in self.cases[exercise.name]:
                outputs = tuple(case.outputs.values())
                digest.update(wire.encode([case.question.arguments, outputs, case.gradients]))
        for file in self.assignment.allowed.values():
            digest.update(Path(file).read_bytes())
        if self.assignment.packed:  # an adapter's packed bytes differ from run to run
            digest.update(self.assignment.source)
            for file in self.assignment.modules.values():
                digest.update(file.read_bytes())
        return digest.hexdigest()

    def mark(self, submission: Submission) -> Result:
        work = _Work(submission)
        marks = tuple(self._mark_or_hold(each, work) for each in self.assignment.exercises)
        problems = (*submission.problems, *work.problems(marks))
        skipped = work.definitions.skipped(work.files, work.reasons)
        return Result(submission.student, marks, tuple(skipped), problems).doubted(submission.doubt)

    def _mark_or_hold(self, exercise: Exercise, work: "_Work") -> Mark:
        """One odd submission must neither stop the class's grades nor get a zero for our fault."""
        try:
            return self._mark(exercise, work)
        except Disturbed as error:
            return Mark.held(exercise.name, exercise.points, "not marked", str(error))
        except (SandboxError, OSError):
            raise  # the machine's trouble, which would strike the next submission too
        except Exception as error:
            text = f"{exercise.name} needs marking by hand: chalkgrad failed with {error!r:.200}."
            return Mark.held(exercise.name, exercise.points, "not marked", text)

    def _mark(self, exercise: Exercise, work: "_Work") -> Mark:
        cases, packed = self.cases[exercise.name], self.assignment.packed.get(exercise.name)
        allowed = {name: self.assignment.allowed[name] for name in exercise.imports}
        names = cases[0].question.names
        caller = Caller(exercise, names, packed, work.definitions, self.sandbox, allowed)
        outcome = best_outcome(caller, cases, work.slow)
        work.add(outcome.attempt)
        return as_mark(outcome, cases[0], self.diagnoser)


class _Work:
    """One submission, and what its exercises have shown of it so far."""

    def __init__(self, submission: Submission) -> None:
        self.definitions = Definitions(submission)
        self.slow: set[Statement] = set()
        self.names: dict[str, None] = {}  # of the definitions that were asked for
        self.files: set[str] = set()  # those that were loaded
        self.reasons: dict[Statement, str] = {}  # why a statement did not run

    def add(self, attempt: Attempt) -> None:
        self.names |= dict.fromkeys(attempt.uses)
        self.files.update(attempt.files)
        self.reasons |= {s: why for s, why in attempt.put_off.items() if why != LIBRARY}
        # What fails for want of a library that we put off is no news to the student.
        unimported = {n for s, why in attempt.put_off.items() if why == LIBRARY for n in s.binds}
        # Nor is it that the cell which calls `check` cannot run here.
        own = {s for s, module in attempt.lacks.items() if module == "chalkgrad"}
        failed = (s for s in attempt.failed if s not in own and not s.reads & unimported)
        self.reasons |= {s: attempt.failed[s] for s in failed}

    def problems(self, marks: tuple[Mark, ...]) -> list[str]:
        found = []
        if not any(mark.is_held for mark in marks):
            for paths in self.definitions.rivals(self.names, self.files)[:5]:
                found.append(f"These look like versions of one file: {', '.join(paths[:5])}.")
        if cheated := [mark.exercise for mark in marks if mark.mistake == AUTOGRAD_LIBRARY]:
            found.append(f"An autograd library is used in: {', '.join(cheated)}.")
        return found
