"""Find a backward that derives nothing: finite differences, or an autograd engine pasted in.

Only functions that ran while the code was marked count. A gradient check of the student's own
does not.
"""

import ast
import re
import sys
from typing import Any

from ..submissions.statements import Statement
from .outcome import Outcome

LARGEST_STEP = 0.01
DIFFERENTIATORS = {"approx_fprime", "approx_derivative", "numdifftools", "differentiate"}
OPERATORS = {"add", "sub", "mul", "matmul", "truediv", "pow", "neg"}
GRADIENT_WORDS = ("grad", "backward", "deriv", "dual", "tangent")

Named = dict[str, set[float]]  # the small constants that each name may stand for


def find_shortcut(outcome: Outcome) -> tuple[str, str] | None:
    """A few words for the shortcut, and a sentence that says where it is."""
    definitions = outcome.caller.definitions
    has_operators = any("__mul__" in c.text or "__add__" in c.text for c in definitions.cells)
    is_complex = any(re.search(r"\.imag\b", cell.text) for cell in definitions.cells)
    if not (outcome.is_approximate or has_operators or is_complex):
        return None
    functions = definitions.functions_at(outcome.attempt.ran)
    for statement, node in functions:
        if _is_engines_operator(statement, node):
            if statement.definitions & set(outcome.attempt.uses):
                return None  # the engine is what the exercise asks for
            where = definitions.describe(statement.cell, statement.node.lineno, "").where
            name = min(statement.definitions)
            return "pasted engine", f"The code runs on an autograd engine, {name} ({where})."

    files = [definitions.files[path] for path in outcome.attempt.files]
    constants = [each.node for file in files for each in file.statements if each.variables]
    ran = [node for _, function in functions for node in ast.walk(function)]
    named = _named_steps([*(node for each in constants for node in ast.walk(each)), *ran])
    added = {step for node in ran for term in _terms(node) for step in _steps(term, named)}
    changes = {"imag"}  # and the names that are given a difference
    for node in ran:
        if isinstance(node, ast.Assign | ast.AugAssign) and _has_difference(node.value):
            changes.update(
                *map(_words, node.targets if isinstance(node, ast.Assign) else [node.target])
            )
    for statement, function in functions:
        for node in ast.walk(function):
            # A complex step is as exact as a formula. Any other leaves its mark in the digits.
            if _is_quotient(node, named, added, changes) and (
                outcome.is_approximate or "imag" in _words(node)
            ):
                line = definitions.describe(statement.cell, getattr(node, "lineno", 0), "")
                text = f"The gradient seems to come from finite differences ({line.where})."
                return "finite differences", f"{text}\n    {line.code}"
    return None


def _is_engines_operator(statement: Statement, function: ast.AST) -> bool:
    """Whether `function` is an operator of a class whose objects carry gradients."""
    name = getattr(function, "name", "")
    is_operator = name.startswith("__") and name.strip("_").removeprefix("r") in OPERATORS
    words = " ".join(statement.words | statement.definitions).lower()
    return is_operator and any(word in words for word in GRADIENT_WORDS)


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
    subtractions = (n for n in ast.walk(tree) if isinstance(n, ast.BinOp) and type(n.op) is ast.Sub)
    return any(ast.Constant not in (type(n.left), type(n.right)) for n in subtractions)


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
