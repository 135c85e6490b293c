"""Find a backward that derives nothing: finite differences, or an autograd engine pasted in.

Only functions that ran while the code was marked count. A gradient check of the student's own
does not.
"""

import ast
import sys
from collections.abc import Collection
from typing import Any

from ..assignment.cases import Case
from ..submissions.statements import Statement
from .judging import largest_error
from .outcome import REFERENCE_LOCK, Outcome

LARGEST_STEP = 0.05  # past this, not even a five-point rule gives six digits of a curved function
DIFFERENTIATORS = {"approx_fprime", "approx_derivative", "numdifftools", "differentiate"}
OPERATORS = {"add", "sub", "mul", "matmul", "truediv", "pow", "neg"}
GRADIENT_WORDS = ("grad", "backward", "deriv", "dual", "tangent")

Named = dict[str, set[float]]  # the small constants that each name may stand for


def find_shortcut(outcome: Outcome, first: Case) -> tuple[str, str] | None:
    """A few words for the shortcut, and a sentence that says where it is."""
    definitions = outcome.caller.definitions
    functions = definitions.functions_at(outcome.attempt.ran)
    for statement, node in functions:
        if _is_engines_operator(statement, node):
            if statement.definitions & set(outcome.attempt.uses):
                return None  # the engine is what the exercise asks for
            where = definitions.describe(statement.cell, statement.node.lineno, "").where
            name = min(statement.definitions)
            return "pasted engine", f"The code runs on an autograd engine, {name} ({where})."

    ran = {node: statement for statement, function in functions for node in ast.walk(function)}
    if not (node := _quotient(outcome, ran) or _long_step(outcome, ran, first)):
        return None
    line = definitions.describe(ran[node].cell, getattr(node, "lineno", 0), "")
    text = f"The gradient seems to come from finite differences ({line.where})."
    return "finite differences", f"{text}\n    {line.code}"


def _quotient(outcome: Outcome, ran: Collection[ast.AST]) -> ast.AST | None:
    """Where a change is divided by a short step, if that has left its mark in the digits."""
    is_complex = any(getattr(node, "attr", "") == "imag" for node in ran)  # as exact as a formula
    if not (outcome.is_approximate or is_complex):
        return None
    files = [outcome.caller.definitions.files[path] for path in outcome.attempt.files]
    constants = [each.node for file in files for each in file.statements if each.variables]
    named = _named_steps([*(node for each in constants for node in ast.walk(each)), *ran])
    added = {step for node in ran for term in _terms(node) for step in _steps(term, named)}
    changes = {"imag"}  # and the names that are given a difference
    for node in ran:
        if isinstance(node, ast.Assign | ast.AugAssign) and _has_difference(node.value):
            changes.update(
                *map(_words, node.targets if isinstance(node, ast.Assign) else [node.target])
            )
    quotients = (node for node in ran if _is_quotient(node, named, added, changes))
    return next((n for n in quotients if outcome.is_approximate or "imag" in _words(n)), None)


def _long_step(outcome: Outcome, ran: Collection[ast.AST], first: Case) -> ast.AST | None:
    """On a linear layer, a step of any length is exact, and may not look like a step at all.

    But a difference of two outputs loses digits as the inputs grow, and a formula loses none.
    """
    differences = [node for node in ran if _is_difference(node)]
    if not differences or not outcome.attempt.gradients:
        return None
    with REFERENCE_LOCK:
        if outcome.caller.exercise.keep is not None or not (large := first.enlarged):
            return None
    gradients = next(iter(outcome.caller.call([large]).gradients), [])
    before = map(largest_error, outcome.attempt.gradients[0], first.gradients)
    after = map(largest_error, gradients, large.gradients)
    if not any(1000 * max(a, 1e-15) < b < 0.01 for a, b in zip(before, after)):
        return None
    return max(differences, key=lambda node: sum(isinstance(n, ast.Call) for n in ast.walk(node)))


def _is_engines_operator(statement: Statement, function: ast.AST) -> bool:
    """Whether `function` is an operator of a class whose objects carry gradients."""
    name = getattr(function, "name", "")
    is_operator = name.startswith("__") and name.strip("_").removeprefix("r") in OPERATORS
    words = " ".join(statement.words | statement.definitions).lower() if is_operator else ""
    return any(word in words for word in GRADIENT_WORDS)


def _is_quotient(node: ast.AST, named: Named, added: set[float], changes: set[str]) -> bool:
    """Whether `node` divides a change by a step that the code also adds, or asks a library to."""
    match node:
        case ast.BinOp(top, ast.Div(), divisor) | ast.AugAssign(top, ast.Div(), divisor):
            is_change = _has_difference(top) or not changes.isdisjoint(_words(top))
            return is_change and any({step, step / 2} & added for step in _steps(divisor, named))
        case ast.Call(function):
            return not DIFFERENTIATORS.isdisjoint(_words(function))
    return False


def _has_difference(tree: ast.AST) -> bool:
    return any(map(_is_difference, ast.walk(tree)))


def _is_difference(node: ast.AST) -> bool:
    match node:
        case ast.BinOp(left, ast.Sub(), right) | ast.AugAssign(left, ast.Sub(), right):
            return ast.Constant not in (type(left), type(right))
    return False


def _terms(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            return [left, right]
        case ast.AugAssign(op=ast.Add() | ast.Sub(), value=value):
            return [value]
        case ast.Assign([ast.Subscript()], value):  # an entry of an array of steps
            return [value]
    return []


def _steps(node: ast.AST, named: Named) -> set[float]:
    """The small constants that `node` is a multiple of, as `2 * h` is of h."""
    match node:
        case ast.Constant(float() | complex() as number) if 0 < abs(number) <= LARGEST_STEP:
            return {abs(number)}
        case ast.BinOp(ast.Constant(2 | 10), ast.Pow(), ast.UnaryOp(ast.USub(), ast.Constant(n))):
            return {10.0**-n} if isinstance(n, int) and 1 < n < 99 else set()
        case ast.Attribute(ast.Call(), "eps"):  # of np.finfo
            return {sys.float_info.epsilon}
        case ast.Name(name) | ast.Attribute(attr=name):
            return named.get(name, set())
        case ast.BinOp(left, ast.Mult() | ast.Pow(), right):
            return _steps(left, named) | _steps(right, named)
        case ast.BinOp(left, ast.Add(), right):  # h + h, but not variance + eps
            return _steps(left, named) & _steps(right, named)
        case ast.Call(ast.Attribute(attr="sqrt" | "cbrt"), [argument]):
            return _steps(argument, named)
    return set()


def _named_steps(nodes: list[ast.AST]) -> Named:
    """The names that are given a small constant: by `=`, as a default, or in a call."""
    functions = {node.name: node.args.args for node in nodes if isinstance(node, ast.FunctionDef)}
    given: list[tuple[Any, ast.AST]] = []
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name) | ast.Attribute(attr=name)], value):
                given.append((name, value))
            case ast.keyword(name, value):
                given.append((name, value))
            case ast.arguments(args=parameters, defaults=defaults):
                given += zip((each.arg for each in parameters[::-1]), defaults[::-1])
            case ast.Call(ast.Name(name), values):
                given += zip((each.arg for each in functions.get(name, ())), values)
    named: Named = {}
    for name, value in given * 2:  # twice, as one name may be given to another
        named[name] = named.get(name, set()) | _steps(value, named)
    return named


def _words(tree: ast.AST) -> set[str]:
    words = {getattr(node, "id", None) or getattr(node, "attr", "") for node in ast.walk(tree)}
    return words - {""}
