"""Load the student's files in more than one way, so that what Python would run right is right.

The first way puts off whatever is slow. If the answer is then wrong, and something that was put
off may be the reason, we import the libraries, and after that we wait for the slow statements. Last
we leave out what a later cell did to a name that the code reads.
"""

from dataclasses import replace

from ..assignment.cases import Case
from ..sandbox.runner.loader import LIBRARY, SLOW
from ..submissions.statements import Statement
from .attempt import Attempt, Caller, Loading
from .outcome import Outcome, try_cases

MAIN, OVERRIDE = 'it is under `if __name__ == "__main__"`', "it would break a function above it"
MAX_RESTARTS = 5


def best_outcome(caller: Caller, cases: list[Case], slow: set[Statement]) -> Outcome:
    """Mark the code. `slow` has the statements found to be slow so far, and gains any more."""
    best = last = _try(caller, cases, Loading(), slow)
    if _may_need(last, {LIBRARY}):
        last = _try(caller, cases, Loading(libraries=True), slow)
        best = max(last, best, key=_rank)
    if _may_need(last, {SLOW, MAIN}):
        last = _try(caller, cases, Loading(libraries=True, patient=True), set())
        best = max(last, best, key=_rank)
    if best.is_right:
        return best
    if overrides := caller.definitions.overrides(behind(best), best.attempt.uses):
        loading = best.caller.loading
        earlier = _try(
            caller, cases, loading._replace(left_out=loading.left_out | overrides), set()
        )
        earlier.attempt.put_off |= best.attempt.put_off | dict.fromkeys(overrides, OVERRIDE)
        best = max(best, earlier, key=_rank)
    return best


def behind(outcome: Outcome) -> list[Statement]:
    """The statements that the marked definitions lean on."""
    attempt, definitions = outcome.attempt, outcome.caller.definitions
    return definitions.behind([*attempt.uses, *_names_that_ran(outcome)], attempt.files)


def _names_that_ran(outcome: Outcome) -> set[str]:
    functions = outcome.caller.definitions.functions_at(outcome.attempt.ran)
    return {name for statement, _ in functions for name in statement.definitions}


def _rank(outcome: Outcome) -> tuple[bool, float]:
    return outcome.is_right, outcome.score


def _try(caller: Caller, cases: list[Case], loading: Loading, slow: set[Statement]) -> Outcome:
    """Start again if loading itself ended the child, or used up the time."""
    restarts = 0
    while True:
        known = frozenset(slow)
        how = loading._replace(left_out=loading.left_out | known)
        outcome = try_cases(replace(caller, loading=how), cases)
        attempt = outcome.attempt
        slow.update(each for each, reason in attempt.put_off.items() if reason == SLOW)
        is_late = attempt.stopped_by and attempt.stopped_by.kind == "out of time"
        if slow == known or not (attempt.loading or is_late) or restarts == MAX_RESTARTS:
            _add_what_was_not_sent(attempt, outcome.caller, known)
            return outcome
        restarts += 1


def _add_what_was_not_sent(attempt: Attempt, caller: Caller, slow: frozenset[Statement]) -> None:
    for path in attempt.files:
        for statement in caller.definitions.files[path].statements:
            if statement in slow:
                attempt.put_off[statement] = SLOW
            elif statement.is_main and not caller.loading.patient:
                attempt.put_off[statement] = MAIN


def _may_need(outcome: Outcome, reasons: set[str]) -> bool:
    """Whether a statement that was put off for one of `reasons` may be why the code is wrong."""
    attempt = outcome.attempt
    put_off = {each for each, reason in attempt.put_off.items() if reason in reasons}
    if outcome.is_right or not put_off:
        return False
    # Any statement may change a variable, and `import *` may change any name.
    return any("*" in each.imports for each in put_off) or any(
        each in put_off or each in attempt.failed or each.variables for each in behind(outcome)
    )
