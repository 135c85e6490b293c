"""Name a wrong gradient's mistake, and find its line. Only a wrong answer is worth that work."""

import hashlib
from dataclasses import replace
from typing import NamedTuple

from ..assignment.cases import Case
from ..sandbox.processes import Disturbed
from ..sandbox.runner import wire
from ..submissions.statements import Statement
from .attempt import Mistake
from .judging import judge_backward
from .outcome import REFERENCE_LOCK, Outcome


class Diagnosis(NamedTuple):
    """A mistake, and its place among the lines of the functions that ran."""

    mistake: Mistake
    line: int | None = None


class Diagnoser:
    """A class makes the same few mistakes, so the same wrong code is looked into only once."""

    def __init__(self) -> None:
        self._known: dict[bytes, Diagnosis] = {}

    def explain(self, outcome: Outcome, mistake: Mistake) -> Mistake:
        """The mistake in more detail, if it is a wrong gradient."""
        if not (outcome.wrong_case and mistake.kind.startswith("backward")):
            return mistake
        attempt, definitions = outcome.attempt, outcome.caller.definitions
        ran = list(dict.fromkeys(each for each, _ in definitions.functions_at(attempt.ran)))
        places = [(each.cell.label, number) for each in ran for number in each.lines]
        facts = [outcome.caller.exercise.name, [each.text for each in ran], attempt.gradients]
        key = hashlib.sha256(wire.encode([*facts, mistake.feedback])).digest()
        if key not in self._known:
            try:
                self._known[key] = _probe(outcome, outcome.wrong_case, mistake, ran, places)
            except Disturbed:  # the score is known already
                return mistake
        mistake, line = self._known[key]
        if line is not None and (quote := definitions.quote(*places[line])):
            return mistake.preceded_by("The mistake is at {}:\n    {}".format(*quote))
        return mistake


def _probe(
    outcome: Outcome, case: Case, mistake: Mistake, ran: list[Statement], places: list[tuple]
) -> Diagnosis:
    probe = replace(outcome.caller, watched=ran).call([case], to_diagnose=True)
    count = min(len(probe.gradients), len(probe.outputs), len(case.upstreams))
    if count > 1 and case.question.mask is None:  # another call may draw another mask
        with REFERENCE_LOCK:
            wrong = judge_backward(case, probe, range(count))
        if wrong is None:
            hint = "On its own the same call was right. Does one call leave state for the next?"
            kind = "backward: depends on earlier calls"
            return Diagnosis(mistake._replace(kind=kind).followed_by(hint))
        mistake = wrong.mistake
    line = places.index(probe.wrong_line) if probe.wrong_line in places else None
    return Diagnosis(mistake, line)
