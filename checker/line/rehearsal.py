"""Trying edits of one statement on its recorded variables: far quicker than running the program."""

import ast
import functools
import itertools
import re
import types
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..arrays import plain
from ..tracing.functions import is_users
from ..tracing.replay import Values
from ..tracing.scopes import realise
from ..tracing.tape import Moment, Node, is_followed
from .edits import Change, Vocabulary, arity, parts_of
from .formulas import is_formula
from .trail import Trail


class Rehearsal:
    """One run of one statement, with the variables that it could see."""

    def __init__(self, trail: Trail, moment: Moment) -> None:
        self.trail, self.moment = trail, moment
        self.expression: Any = moment.site.expression
        self.namespaces = [
            {
                k: realise(v, functools.partial(_value, point))
                for k, v in (moment.scope or {}).items()
            }
            for point in trail.points_for(moment.node)
        ]
        self.namespace = self.namespaces[0]
        self._owner = moment.site.source.class_around(self.expression)
        self._tried: set[Any] = set()
        # An expression with side effects, such as `stack.pop()`, cannot be tried twice.
        again = self._evaluate(self.expression) if self._is_harmless(self.expression) else None
        old = trail.values[moment.node]
        self.is_possible = (
            again is not None
            and np.shape(again) == np.shape(old)
            and np.allclose(again, old, 1e-5, 0)
        )

    def vocabulary(self) -> Vocabulary:
        """The names in reach, those of the statement's own function first."""
        source = self.moment.site.source
        around = source.function_around(self.expression)
        mentions = [
            node
            for node in ast.walk(around)
            if isinstance(node, ast.Name | ast.Attribute | ast.Subscript)
            and not any(isinstance(n, ast.Call) for n in ast.walk(node))
        ]
        mentions.sort(key=lambda node: abs(node.lineno - self.expression.lineno))
        texts = [ast.unparse(node) for node in mentions if getattr(node, "attr", "") != "T"]
        texts += self.namespace
        indices = sorted(
            {
                ast.unparse(n.slice)
                for n in ast.walk(self.expression)
                if isinstance(n, ast.Subscript)
            }
        )
        holders = list(
            dict.fromkeys(
                texts[: len(mentions)] + [k for k, x in self.namespace.items() if type(x) is list]
            )
        )
        for name in itertools.islice(holders, 200):  # it grows: what they hold may hold more
            thing, inside = self._evaluate(name), []
            if type(thing) is list:
                texts += [f"{name}[{i}{shift}]" for i in indices for shift in ("", " - 1", " + 1")]
            elif type(thing) is dict:
                inside = [f"{name}[{key!r}]" for key in thing if isinstance(key, str)]
            elif name == "self":
                keys = (*getattr(thing, "__dict__", ()), *vars(type(thing)))
                inside = ["self." + key.replace(f"_{self._owner}__", "__") for key in keys]
            holders += inside
            texts += inside
        texts.sort(key=lambda text: bool(re.search(r"\[-?\d+\]", text)))  # right for one layer only
        things = {text: self._evaluate(text) for text in list(dict.fromkeys(texts))[:300]}
        parts = {part: self._evaluate(part) for part in parts_of(self.expression)}
        arrays = {text: x for text, x in things.items() if is_followed(x)}
        return Vocabulary(
            arrays={text: np.shape(x) for text, x in arrays.items()},
            shares={
                text
                for text, x in arrays.items()
                if np.shape(x) == self.moment.node.shape
                and any(match.use for match in self.trail.gradients.matches([x]))
            },
            numbers=[
                text for text, x in things.items() if isinstance(x, int | float) and x not in (0, 1)
            ],
            functions={text: arity(x) for text, x in things.items() if arity(x) and is_formula(x)},
            numpy=next((name for name, x in self.namespace.items() if x is np), "np"),
            shapes={part: np.shape(x) for part, x in parts.items() if is_followed(x)},
            parents=source.parents,
        )

    def improvements(self, changes: Iterable[Change]) -> Iterator[Change]:
        """Those of the changes after which something comes right."""
        for change in changes:
            if self.trail.budget < 0:
                return
            self.trail.budget -= 15 + self.moment.node.size // 100
            text = ast.unparse(_with(self.expression, change))
            value = self._evaluate(text)
            if not is_followed(value):  # such as a tuple of arrays, which has no size
                continue
            # Only a wrong sum may have changed the shape.
            size, node = np.size(value), self.moment.node
            if size != node.size and (size == 1 or node not in self.trail.carrying):
                continue
            mark = np.shape(value), np.ravel(value)[:200].tobytes(), float(np.sum(value))
            if mark not in self._tried:
                self._tried.add(mark)
                values = [value, *(self._evaluate(text, space) for space in self.namespaces[1:])]
                if all(map(is_followed, values)) and self.trail.improves(self.moment, values):
                    yield change

    def _evaluate(self, expression: ast.expr | str, namespace: Any = None) -> Any:
        text = expression if isinstance(expression, str) else ast.unparse(expression)
        if self._owner:  # as Python spells a private name inside a class
            text = re.sub(r"\.(__\w+)(?<!__)\b", rf"._{self._owner}\1", text)
        try:
            return plain(eval(text, namespace or self.namespace))
        except Exception:
            return None

    def _is_harmless(self, expression: ast.expr) -> bool:
        """Whether each call is of arithmetic, and so leaves the user's objects alone."""
        for call in (node for node in ast.walk(expression) if isinstance(node, ast.Call)):
            if getattr(call.func, "attr", "").endswith("_"):
                return False  # a tensor's method that writes in place
            if any(isinstance(node, ast.Call) for node in ast.walk(call.func)):
                continue  # a method of an array that was just computed
            function = self._evaluate(call.func)
            if isinstance(
                getattr(function, "__self__", None),
                list | dict | np.random.RandomState | np.random.Generator,
            ):
                return False
            if (
                isinstance(function, types.FunctionType | types.MethodType)
                and is_users(function.__code__.co_filename)
                and not is_formula(function)
            ):
                return False
        return True


def _value(point: Values, thing: Any) -> Any:
    """A value that cannot be written to: a function that tries then fails, and spoils nothing."""
    value = point[thing] if isinstance(thing, Node) else thing
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value


def _with(expression: ast.expr, change: Change) -> ast.expr:
    """A copy of `expression` with the change made."""

    def copy(node: Any) -> Any:
        if node is change.part:
            return ast.Name(f"({change.text})")
        if isinstance(node, list):
            return [copy(part) for part in node]
        if not isinstance(node, ast.expr):
            return node
        return type(node)(**{name: copy(part) for name, part in ast.iter_fields(node)})

    return copy(expression)
