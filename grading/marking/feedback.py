"""Turn an outcome into a mark: hold it if a person must decide, or else say what went wrong."""

import re

from ..assignment.cases import Case
from ..assignment.exercise import BACKWARD, FORWARD
from ..results import AUTOGRAD_LIBRARY, MISSING_MODULE, Mark, Skipped, out_of
from ..sandbox.readable import AUTOGRAD_LIBRARIES
from .attempt import Mistake
from .diagnosing import Diagnoser
from .loadings import behind
from .outcome import Outcome
from .shortcuts import find_shortcut


def as_mark(outcome: Outcome, first: Case, diagnoser: Diagnoser) -> Mark:
    """The mark for an outcome. `first` is the first of the cases that it was tried on."""
    exercise, attempt = outcome.caller.exercise, outcome.attempt
    if attempt.error[0] == "AdapterError":
        raise exercise.error(attempt.error[1])
    if hold := _reason_to_hold(outcome, first):
        return Mark.held(exercise.name, exercise.points, *hold)
    if outcome.is_right:
        return Mark(exercise.name, exercise.points, exercise.points, None, "")
    if library := attempt.forbidden or _forbidden(_lacking_module(outcome)):
        text = (
            f"Your code for this exercise uses {library}, an autograd library. The assignment "
            "does not allow that, so the exercise earns nothing. Work out the gradient yourself."
        )
        return Mark(exercise.name, 0, exercise.points, AUTOGRAD_LIBRARY, text, "", attempt.printed)
    assert outcome.mistake is not None
    mistake = _with_cause(diagnoser.explain(outcome, outcome.mistake), outcome)
    for hint in (_stray_globals(outcome), _points(outcome)):
        mistake = mistake.followed_by(hint) if hint else mistake
    return Mark(exercise.name, outcome.score, exercise.points, *mistake, attempt.printed)


def _reason_to_hold(outcome: Outcome, first: Case) -> tuple[str, str] | None:
    exercise, definitions = outcome.caller.exercise, outcome.caller.definitions
    for name in outcome.attempt.uses:
        if len(paths := definitions.versions(name)) > 1:
            return "two files", f"More than one file defines {name}: {', '.join(paths[:5])}."
    if outcome.is_right and (broken := _broken_version(outcome)):
        text = "The last version of {} has a syntax error, and an earlier one is right.\n{}"
        return "syntax error", text.format(broken[0], _quote(broken[1]))
    if not outcome.is_right and (module := _lacking_module(outcome)) and not _forbidden(module):
        text = f"The module {module} is neither installed here nor in the submission."
        return MISSING_MODULE, f"{text}\n{outcome.mistake and outcome.mistake.feedback}"
    earns_gradients = outcome.is_right or outcome.score > exercise.parts[FORWARD]
    if exercise.by_hand and exercise.has_gradients and earns_gradients:
        return find_shortcut(outcome, first)
    return None


def _forbidden(module: str | None) -> str | None:
    library = (module or "").partition(".")[0]
    return library if library in AUTOGRAD_LIBRARIES else None


def _undefined_name(outcome: Outcome) -> str | None:
    kind, text = outcome.attempt.error
    if kind in ("NameError", "ImportError") or text.startswith("module "):
        return next(iter(re.findall(r"(?:name|attribute) '(\w+)'", text)), None)
    return text if kind == "NotDefined" else None


def _lacking_module(outcome: Outcome) -> str | None:
    """A module that the code needs, and could not import."""
    attempt, (kind, text) = outcome.attempt, outcome.attempt.error
    match = re.search(r"(?:No module named '(?:submission\.)?|from '(?!submission))([\w.]+)'", text)
    if match and kind in ("ModuleNotFoundError", "ImportError"):
        return match[1][:80]
    if not (attempt.lacks and (name := _undefined_name(outcome))):
        return None
    suspects = outcome.caller.definitions.behind([name], attempt.files)
    if kind == "NameError" or any(each in attempt.failed for each in suspects):
        suspects = [*suspects, *(each for each in attempt.lacks if "*" in each.imports)]
    return next((attempt.lacks[each][:80] for each in suspects if each in attempt.lacks), None)


def _broken_version(outcome: Outcome) -> tuple[str, Skipped] | None:
    """A definition that the code needs, and whose last version is not Python."""
    attempt, definitions = outcome.attempt, outcome.caller.definitions
    files = definitions.files if attempt.error[0] == "NotDefined" else attempt.files
    if not any(piece.defines for path in files for piece in definitions.files[path].unparsed):
        return None
    read = sorted({name for each in behind(outcome) for name in each.reads})
    found = ((name, definitions.broken(name, files)) for name in [*attempt.uses, *read])
    return next(((name, piece) for name, piece in found if piece), None)


def _with_cause(mistake: Mistake, outcome: Outcome) -> Mistake:
    """Say why a name is missing, or that an earlier version of it was marked."""
    attempt, definitions = outcome.attempt, outcome.caller.definitions
    if broken := _broken_version(outcome):
        text = f"{broken[0]} could not be loaded. {broken[1].reason}\n{_quote(broken[1])}"
        return Mistake("syntax error", text)
    reasons, name = attempt.put_off | attempt.failed, _undefined_name(outcome)
    for statement in reversed(definitions.behind([name] if name else [], attempt.files)):
        if statement in reasons and name in statement.binds:
            line = definitions.describe(statement.cell, statement.node.lineno, reasons[statement])
            text = f"{name} is missing because {line.where} failed: {line.reason}"
            is_marked = attempt.error[0] == "NotDefined"
            return Mistake("raised an error", text) if is_marked else mistake.followed_by(text)
    return mistake


def _quote(line: Skipped) -> str:
    return f"    {line.where}:  {line.code}"


def _stray_globals(outcome: Outcome) -> str:
    """Such code passes the student's own test, whose `x` it reads, so they would never guess."""
    caller, attempt = outcome.caller, outcome.attempt
    usual = {*caller.argument_names, *map(str, attempt.names), "out", "dout", "cache"}
    for path in attempt.files:
        binders = caller.definitions.files[path].binders
        variables = {
            name for name in usual if any(name in s.variables for s in binders.get(name, ()))
        }
        for name in attempt.uses if variables else ():
            last = [each for each in binders.get(name, ()) if name in each.definitions][-1:]
            if stray := sorted(last[0].reads & variables if last else ()):
                return (
                    f"{name} reads {', '.join(stray)} from outside the function. "
                    "Did you mean to take that from its arguments or the cache?"
                )
    return ""


def _points(outcome: Outcome) -> str:
    """What the points were for, where there are several parts."""
    parts = {part: points for part, points in outcome.caller.exercise.parts.items() if points}
    listed = (
        f"{part if part in (FORWARD, BACKWARD) else 'd' + part} "
        f"{out_of(0 if part in outcome.lost else points, points)}"
        for part, points in parts.items()
    )
    return f"Points: {', '.join(listed)}." if len(parts) > 1 and outcome.score else ""
