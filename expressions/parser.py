"""A typed expression, such as `z = w*x + b; L = (sigmoid(z) - y)^2`, as a graph of Tensors.

The text is parsed by `ast`, checked against a list of allowed nodes, and computed node by node.
Nothing of it is ever run as Python.
"""

import ast
import difflib
import inspect
import math
import operator
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import nullcontext
from itertools import count
from typing import Any

import numpy as np

from ..autograd import InputError, Tensor, functions, history, tracing, wrap
from ..viz.lines import forget_lines
from .notation import to_python
from .vocabulary import CONSTANTS, FUNCTIONS, dot

LONGEST_SIDE = 200  # of a vector or a matrix

_OPERATORS: dict[type, Any] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Mod: dot},
    **{ast.Div: operator.truediv, ast.Pow: operator.pow, ast.MatMult: operator.matmul},
    **{ast.USub: operator.neg, ast.UAdd: operator.pos},
}
_ALLOWED = (
    *(ast.Module, ast.Expr, ast.Assign, ast.Name, ast.Constant, ast.Load, ast.Store),
    *(ast.BinOp, ast.UnaryOp, ast.Call, ast.keyword, ast.Attribute, *_OPERATORS),
    *(ast.List, ast.Subscript, ast.Slice, ast.Tuple),
)
_COMMA = "Write decimals with a point (0.5, not 0,5), and a vector in square brackets: [1, 2]."


class Expression:
    """One or more statements. The last is the result.

    Args:
        text: what the user typed.
        given: the names that are known to have values, by which `wx` is read as `w` times `x`.

    Attributes:
        variables: the names that need a value, in the order in which they appear.
    """

    # With slots, the search for a function's tensors does not go through the syntax trees.
    __slots__ = "_defined", "statements", "variables"

    def __init__(self, text: str, given: Collection[str] = ()) -> None:
        self.statements = _parse(to_python(text, FUNCTIONS, given))
        self.variables: list[str] = []
        self._defined: list[str] = []
        for target, tree in self.statements:
            for name in _names_in(tree):
                known = name in self._defined or name in CONSTANTS and name not in given
                if not known and name not in self.variables:
                    self.variables.append(name)
            self._defined += [target] if target else []

    def evaluate(
        self,
        values: Mapping[str, Any],
        wrt: Collection[str] | None = None,
        tensors: dict[tuple[str, int], Any] | None = None,
    ) -> Any:
        """The result, with its graph. The variables in `wrt`, by default all, get gradients.

        `tensors` keeps the variables from one call to the next, so that they can be updated.
        """
        kept, places = {} if tensors is None else tensors, count()  # a name may be set twice

        def variable(name: str, value: Any) -> Any:
            return kept.setdefault((name, next(places)), _variable(name, value, wrt))

        if missing := [name for name in self.variables if name not in values]:
            raise InputError(_no_value(missing, [n for n in values if n not in self.variables]))
        if odd := [name for name in wrt or () if name not in (*self.variables, *self._defined)]:
            raise InputError(f"--wrt names {odd[0]}, which is not in the expression.")
        scope: dict[str, Any] = dict(CONSTANTS)
        scope |= {name: variable(name, values[name]) for name in self.variables}
        result = None
        for target, tree in self.statements:
            result = _compute(tree, scope)
            if target and not getattr(result, "requires_grad", False) and not _names_in(tree):
                result = variable(target, getattr(result, "array", result))  # w = 2; ...
            elif target and isinstance(result, Tensor):
                result = result.clone() if result.name else result
                result.name = target
            scope[target or ""] = result
        if isinstance(result, Tensor):
            forget_lines(history(result.node))
        return result


def _parse(source: str) -> list[tuple[str | None, ast.expr]]:
    try:
        module = ast.parse(source)
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(
            "cannot read the expression. Look for two operators in a row, or for empty brackets. "
            "Separate steps with a semicolon, as in z = w*x; L = z^2."
        ) from None
    indices = {node.slice for node in ast.walk(module) if isinstance(node, ast.Subscript)}
    for node in ast.walk(module):
        if isinstance(node, ast.Tuple) and node not in indices:
            raise InputError(f"a comma is out of place. {_COMMA} Separate steps with a semicolon.")
        if not isinstance(node, _ALLOWED) or getattr(node, "value", None) is ...:
            raise InputError(
                "this is not a formula. Use numbers, names, functions and + - * / ^ @."
            )
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Constant):
            raise InputError("a dot follows a number. Use brackets, as in (x^2).sum().")
        if isinstance(node, ast.keyword) and node.arg not in ("axis_", "dim_"):
            raise InputError("the only setting that a function takes by name is axis.")
        if isinstance(node, ast.Call):
            _function(node)
    statements = []
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Name(name)], value):
                statements.append((name[:-1], value))
            case ast.Expr(value) if statement is module.body[-1]:
                statements.append((None, value))
            case _:
                raise InputError("each step but the last needs one name and =: z = w*x; L = z^2.")
    return statements


def _function(call: ast.Call) -> tuple[str, list[ast.expr]]:
    """The name and the arguments of `f(x)` or `x.f()`."""
    match call.func:
        case ast.Name(name):
            arguments = call.args
        case ast.Attribute(receiver, name):
            arguments = [receiver, *call.args]
        case _:
            raise InputError("only a function can be called. For a product write *.")
    name = name[:-1]
    if name.lower() in FUNCTIONS:
        return name.lower(), arguments
    close = difflib.get_close_matches(name.lower(), FUNCTIONS, 1)
    mend = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(sorted(FUNCTIONS))}."
    raise InputError(
        f"there is no function {name}. {mend} If {name} is a variable, write {name}*(...)."
    )


def _children(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Call):
        return [*_function(node)[1], *[keyword.value for keyword in node.keywords]]
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]


def _in_order(tree: ast.expr) -> list[ast.expr]:
    """Each node after its children, left to right. A long sum is too deep for recursion."""
    found, waiting = [], [tree]
    while waiting:
        found.append(waiting.pop())
        waiting += _children(found[-1])
    return found[::-1]


def _names_in(tree: ast.expr) -> list[str]:
    return [node.id[:-1] for node in _in_order(tree) if isinstance(node, ast.Name)]


def _compute(tree: ast.expr, scope: dict[str, Any]) -> Any:
    results: dict[ast.AST | None, Any] = {None: None}
    for node in _in_order(tree):
        # Only a trace records a step that needs no gradient, and the user typed that step too.
        learns = any(getattr(results[part], "requires_grad", False) for part in _children(node))
        try:
            with np.errstate(all="ignore"), nullcontext() if learns else tracing():
                results[node] = _checked(_step(node, results, scope))
        except (IndexError, ValueError, TypeError) as error:
            raise InputError(str(error)) from None
    return results[tree]


def _step(node: ast.expr, results: dict[Any, Any], scope: dict[str, Any]) -> Any:
    parts = [results[child] for child in _children(node)]
    match node:
        case ast.Constant(number):
            return number
        case ast.Name(name):
            return scope[name[:-1]]
        case ast.BinOp(ast.Name("e_"), ast.Pow()) if parts[0] is math.e:
            return _apply(FUNCTIONS["exp"], [_tensor(parts[1])], parts)
        case ast.BinOp(op=sign) | ast.UnaryOp(op=sign):
            if isinstance(sign, ast.MatMult) and not all(map(np.ndim, parts)):
                raise InputError("@ is for vectors and matrices. To multiply by a number write *.")
            if isinstance(sign, ast.Pow) and np.ndim(parts[0]) == 2 and np.all(parts[1] == -1):
                raise InputError("there is no matrix inverse. For each entry's, write 1/W.")
            plain = not any(isinstance(part, Tensor) for part in parts)
            return _apply(_OPERATORS[type(sign)], map(_tensor, parts) if plain else parts, parts)
        case ast.Call():
            return _call(node, parts)
        case ast.Attribute(attr="T_"):
            return _tensor(parts[0]).t()
        case ast.List([_, *_]):
            entries = functions.stack([_tensor(part) for part in parts])
            return entries if any(map(_is_tensor, parts)) else wrap(entries.array)
        case ast.Subscript():
            return _tensor(parts[0])[parts[1] if isinstance(parts[1], tuple) else _index(parts[1])]
        case ast.Tuple():
            return tuple(map(_index, parts))
        case ast.Slice(lower, upper, step):
            return slice(*[_index(results[bound]) for bound in (lower, upper, step)])
    raise InputError("after a dot write T, or a function such as sum(). A vector needs entries.")


def _call(call: ast.Call, parts: list[Any]) -> Any:
    name, arguments = _function(call)
    function, inputs = FUNCTIONS[name], parts[: len(arguments)]
    options = {"axis": _index(parts[-1])} if call.keywords else {}
    try:
        inspect.signature(function).bind(*inputs, **options)
    except TypeError:
        usage = ", ".join(inspect.signature(function).parameters).replace("axis", "axis=...")
        commas = re.search(r"\d, \d", ", ".join(map(ast.unparse, arguments)))
        raise InputError(f"{name} is written {name}({usage}). {_COMMA if commas else ''}") from None
    # max(x, 0) and pow(x, 2) keep their numbers plain, so that a drawing has no box for them.
    plain = name in ("max", "min", "maximum", "minimum", "pow") and any(map(_is_tensor, inputs))
    tensors = inputs if plain else map(_tensor, inputs)
    return _apply(lambda *xs: function(*xs, **options), tensors, inputs)


def _apply(function: Any, operands: Iterable[Any], typed: list[Any]) -> Any:
    """The function's result: a plain number, if all that the user typed was."""
    result = function(*operands)
    return result if any(map(_is_tensor, typed)) else result.item()


def _checked(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(
            "some of the numbers work out to no finite value. Look for a division by 0, the log "
            "or the root of a negative number, or a huge power."
        )
    if isinstance(value, Tensor) and (value.ndim > 2 or max(value.shape, default=0) > LONGEST_SIDE):
        raise InputError(f"use vectors and matrices, of at most {LONGEST_SIDE} entries a side.")
    return value


def _is_tensor(value: Any) -> bool:
    return isinstance(value, Tensor)


def _tensor(value: Any) -> Tensor:
    return value if isinstance(value, Tensor) else wrap(np.array(value, np.float64)[()])


def _index(value: Any) -> Any:
    if value is None or isinstance(value, slice):
        return value
    if not isinstance(value, float) or not value.is_integer() or abs(value) > 1e6:
        raise InputError("an index or an axis is a whole number, as in x[0]. To group, use ( ).")
    return int(value)


def _variable(name: str, value: Any, wrt: Collection[str] | None) -> Tensor:
    variable = _checked(_tensor(value)).requires_grad_(wrt is None or name in wrt)
    variable.name = name
    return variable


def _no_value(missing: list[str], unused: list[str]) -> str:
    name = missing[0]
    if name.lower() in FUNCTIONS:
        return f"{name} is a function. Give it an argument in brackets: {name}(x)."
    close = [other for other in unused if other.lower() == name.lower()]
    close = close or difflib.get_close_matches(name, unused, 1)
    hint = f" Or did you mean {close[0]}, which has a value but is not used?" if close else ""
    if not close and (glued := re.fullmatch(rf"({'|'.join(FUNCTIONS)})(\w)", name)):
        hint = f" Or did you mean {glued[1]}({glued[2]})?"
    example = " ".join(f"{name}=1" for name in missing)
    verb = "has" if len(missing) == 1 else "have"
    return f"{', '.join(missing)} {verb} no value. After the expression, add: {example}{hint}"
