"""Find a backward that derives nothing: finite differences, or an autograd engine pasted in.

Only functions that ran while the code was marked count. A gradient check of the student's own
does not.
"""

import ast
from collections.abc import Iterator

from ..submissions.statements import Statement
from .outcome import Outcome

LARGEST_STEP = 0.1
STEP_NAMES = {"h", "eps", "epsilon", "delta", "step"}
DIFFERENTIATORS = {"approx_fprime", "approx_derivative", "numdifftools", "differentiate"}
OPERATORS = {"add", "sub", "mul", "matmul", "truediv", "pow", "neg"}
GRADIENT_WORDS = ("grad", "backward", "deriv", "dual", "tangent")


def find_shortcut(outcome: Outcome) -> tuple[str, str] | None:
    """A few words for the shortcut, and a sentence that says where it is."""
    definitions = outcome.caller.definitions
    has_operators = any("__mul__" in c.text or "__add__" in c.text for c in definitions.cells)
    is_complex = any("imag" in cell.text for cell in definitions.cells)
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
    steps = STEP_NAMES.union(*map(_small_names, [*constants, *(node for _, node in functions)]))
    for statement, node in functions:
        for part in ast.walk(node):
            # A complex step is as exact as a formula. Any other leaves its mark in the digits.
            if _is_quotient(part, steps) and (outcome.is_approximate or "imag" in _words(part)):
                line = definitions.describe(statement.cell, getattr(part, "lineno", 0), "")
                text = f"The gradient seems to come from finite differences ({line.where})."
                return "finite differences", f"{text}\n    {line.code}"
    return None


def _is_engines_operator(statement: Statement, function: ast.AST) -> bool:
    """Whether `function` is an operator of a class whose objects carry gradients."""
    name = getattr(function, "name", "")
    is_operator = name.startswith("__") and name.strip("_").removeprefix("r") in OPERATORS
    words = " ".join(statement.words | statement.definitions).lower()
    return is_operator and any(word in words for word in GRADIENT_WORDS)


def _is_quotient(node: ast.AST, steps: set[str]) -> bool:
    """Whether `node` divides by a small step and nothing else, or asks a library to."""
    match node:
        case ast.BinOp(op=ast.Div(), right=divisor) | ast.AugAssign(op=ast.Div(), value=divisor):
            return _is_step(divisor, steps)
        case ast.Call(function):
            return not DIFFERENTIATORS.isdisjoint(_words(function))
    return False


def _is_step(node: ast.AST, steps: set[str]) -> bool:
    match node:
        case ast.Constant(float(number)):
            return 0 < number <= LARGEST_STEP
        case ast.Name(name) | ast.Attribute(attr=name):
            return name in steps
        case ast.BinOp(left, ast.Mult(), right):
            return _is_step(left, steps) or _is_step(right, steps)
        case ast.BinOp(left, ast.Add(), right):
            return _is_step(left, steps) and _is_step(right, steps)
        case ast.BinOp(ast.Constant(), ast.Pow(), ast.UnaryOp(ast.USub())):
            return True
    return False


def _small_names(tree: ast.AST) -> Iterator[str]:
    """The names that are given a small constant, as in `h = 1e-5`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and _is_step(node.value, set()):
            yield from (word for target in node.targets for word in _words(target))
        elif isinstance(node, ast.arguments):
            pairs = zip(reversed(node.args), reversed(node.defaults))
            yield from (name.arg for name, default in pairs if _is_step(default, set()))
        elif isinstance(node, ast.keyword) and node.arg and _is_step(node.value, set()):
            yield node.arg


def _words(tree: ast.AST) -> set[str]:
    return {getattr(node, "id", None) or getattr(node, "attr", "") for node in ast.walk(tree)}
