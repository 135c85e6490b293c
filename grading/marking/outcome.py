"""Which parts of an exercise the code earns: the forward first, and then each gradient."""

import threading
from dataclasses import dataclass, replace

from ...checker.nesting import Path
from ..assignment.cases import Case
from ..assignment.exercise import BACKWARD, FORWARD
from .attempt import Attempt, Caller, Mistake
from .judging import is_close, judge_backward, judge_forward, judge_mask, with_own_mask

# Threads overlap their waiting for children. The teacher's reference need not be safe for them.
REFERENCE_LOCK = threading.RLock()
ROUNDING = 1e-14  # a formula in float64 comes this close, and a finite difference does not


@dataclass(frozen=True)
class Outcome:
    """What came of calling the code, loaded in one way."""

    caller: Caller
    attempt: Attempt
    lost: frozenset[str] = frozenset()  # keys of the exercise's `parts`
    mistake: Mistake | None = None
    wrong_case: Case | None = None  # the first on which a gradient was wrong
    is_approximate: bool = False  # whether a gradient is right, but not to the last digits

    @property
    def score(self) -> float:
        exercise = self.caller.exercise
        kept = [points for part, points in exercise.parts.items() if part not in self.lost]
        return sum(kept) if self.lost else exercise.points

    @property
    def is_right(self) -> bool:
        """A mistake in a part that is worth nothing is none, unless all are worth nothing."""
        return self.mistake is None or 0 < self.caller.exercise.points == self.score


def try_cases(caller: Caller, cases: list[Case]) -> Outcome:
    """Judge the code on the cases. Hidden ones get a child of their own, which tells no tales."""
    outcome = _judge(caller, [case for case in cases if not case.is_hidden])
    hidden = [case for case in cases if case.is_hidden]
    if not hidden or FORWARD in outcome.lost:
        return outcome
    more = _judge(caller, hidden)
    if more.mistake is None or more.lost <= outcome.lost:
        return outcome
    if not outcome.mistake and more.attempt.error[0] in ("NameError", "ModuleNotFoundError"):
        outcome.attempt.error = more.attempt.error  # a library may be missing: that is held
    text = "The code is wrong on a hidden case. Does it work for other shapes and settings?"
    mistake = Mistake("hidden case", text)
    return replace(outcome, lost=outcome.lost | more.lost, mistake=outcome.mistake or mistake)


def _judge(caller: Caller, cases: list[Case]) -> Outcome:
    attempt, parts = caller.call(cases), frozenset(caller.exercise.parts)
    if mistake := _judge_forwards(caller, cases, attempt):
        return Outcome(caller, attempt, parts, mistake)
    if attempt.stopped_by:
        forwards = attempt
        has_both = caller.exercise.parts[FORWARD] and caller.exercise.has_gradients
        if has_both and len(attempt.outputs) < len(cases) and not attempt.loading:
            forwards = caller.call(cases, forward_only=True)  # the backward may have cut them short
        if mistake := _judge_forwards(caller, cases, forwards):
            return Outcome(caller, attempt, parts, mistake)
        lost = parts - {FORWARD} if len(forwards.outputs) >= len(cases) else parts
        return Outcome(caller, attempt, lost, attempt.stopped_by)
    outcome = Outcome(caller, attempt)
    for call, case in enumerate(cases if caller.exercise.has_gradients else ()):
        with REFERENCE_LOCK:
            case = with_own_mask(case, attempt.outputs[call])
            wrong = judge_backward(case, attempt, [call])
        pairs = zip(case.question.wrt, attempt.gradients[call], case.gradients)
        right = [pair for path, *pair in pairs if not (wrong and path in wrong.paths)]
        if not all(is_close(got, expected, ROUNDING) for got, expected in right):
            outcome = replace(outcome, is_approximate=True)
        if wrong:
            outcome = replace(outcome, lost=outcome.lost | (parts & _parts_of(case, wrong.paths)))
            if outcome.mistake is None:
                outcome = replace(outcome, mistake=wrong.mistake, wrong_case=case)
            if outcome.lost == parts - {FORWARD}:
                break
    return outcome


def _parts_of(case: Case, paths: set[Path]) -> set[str]:
    """An array's points may stand under its own name, or under that of the dict that holds it."""
    question = case.question
    return {BACKWARD, *map(question.name_of, paths), *(question.names[path[0]] for path in paths)}


def _judge_forwards(caller: Caller, cases: list[Case], attempt: Attempt) -> Mistake | None:
    subject = caller.subject(0)
    for case, outputs in zip(cases, attempt.outputs):
        with REFERENCE_LOCK:
            own = with_own_mask(case, outputs)
        if mistake := judge_mask(case, own, subject) or judge_forward(own, outputs, subject):
            return mistake
    return None
