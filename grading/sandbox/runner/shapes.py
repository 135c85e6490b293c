"""Hand the student's code to the checker's adapter for its shape: a pair, a layer, a loss."""

import ast
import base64
import builtins
import functools
import inspect
import pickle
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import engineless
from .importer import Student

nesting, naming = engineless.load("checker.nesting"), engineless.load("checker.names")
methods, holdings = (engineless.load(f"checker.adapters.{n}") for n in ("methods", "holdings"))


class WrongForm(Exception):
    """The code is not of the form that the exercise asks for."""


class Code:
    """The student's code for one exercise."""

    def __init__(self, job: dict[str, Any], student: Student, send: Callable[..., None]) -> None:
        self.job, self.student, self.send, self.shape = job, student, send, job["shape"]
        self.teachers = job["packed"] and pickle.loads(base64.b64decode(job["packed"]))
        self.spellings: dict[str, str] = {}  # the student's name for each of the parameters
        self.rows: set[str] = set()  # the vectors among them that the student keeps as rows
        # The checker runs a layer's backward just to learn its form, so it is no use without one.
        self.is_called_directly = self.shape != "engine" and (
            not job["cases"][0]["wrt"] or (job["forward only"] and self.shape == "layer")
        )

    def values(self, case: dict[str, Any], arguments: list[Any]) -> Any:
        """Call the forward alone."""
        if self.shape == "adapter":
            return self.teachers(self.student, *arguments)
        if self.shape == "layer":
            _, forward, given = self._layer(case["names"], arguments)
            return forward(*given)
        return self._evaluate(0)(*arguments)

    def check(self, case: dict[str, Any], arguments: list[Any], checker: Any) -> Any:
        """Start the checker on one case. It passes the code to its `EXAMINER`, if one is set."""
        names, wrt = case["names"], list(dict.fromkeys(path[0] for path in case["wrt"]))
        if self.shape == "engine":
            return checker.check_value(self._evaluate(0), self.teachers, arguments)
        if self.shape == "network":
            functions = map(self._evaluate, range(3))
            return checker.check_network(*functions, wrt=wrt, **dict(zip(names, arguments)))
        if self.shape == "layer":
            layer, _, given = self._layer(names, arguments)
            if not (methods.method_names(layer) or checker.adapters.tensors.is_module(layer)):
                raise WrongForm(f"{type(layer).__name__} needs a forward and a backward method.")
            return checker.check_layer(layer, given, [i for i in wrt if i < len(given)] or None)
        if self.shape == "loss":
            owner = getattr(loss := self._evaluate(0), "__self__", None)
            given = arguments if owner is None else self._fill(owner, loss, names, arguments)
            return checker.check_loss(loss, given, wrt if len(given) == len(arguments) else None)
        forward, backward = self._adapted(names) if self.teachers else (self._evaluate(0), None)
        if self.job["forward only"]:  # anything of the right shapes will do
            backward = lambda dout, cache: tuple(arguments[i] for i in wrt)  # noqa: E731
        backward = backward or self._evaluate(1)
        forward = self._step(0, forward, len(case["outputs"]) == 1 and _with_one_output)
        backward = self._step(1, backward, len(case["wrt"]) == 1 and _as_one_gradient)
        return checker.check_backward(forward, backward, arguments, wrt)

    def _evaluate(self, index: int) -> Any:
        """The value of an expression such as `Linear(3, 5)`, in the student's names."""
        if (text := self.job["functions"][index]).isidentifier():
            return getattr(self.student, text)
        known = {"np": np, "torch": sys.modules.get("torch")}
        return eval(text, known | {name: getattr(self.student, name) for name in _names_in(text)})

    def _layer(self, names: list[str], arguments: list[Any]) -> tuple[Any, Any, list[Any]]:
        """The object with its parameters in it, its forward, and what that is to be given."""
        layer = layer() if isinstance(layer := self._evaluate(0), type) else layer
        forward = getattr(layer, (methods.method_names(layer) or ["forward"])[0])
        return layer, forward, self._fill(layer, forward, names, arguments)

    def _fill(self, owner: Any, method: Any, names: list[str], arguments: list[Any]) -> list[Any]:
        """Put the parameters among `arguments` into the object. Return the rest, for `method`."""
        taken = naming.parameters_of(method)
        count = max(1, len(naming.required_by(method)))
        while count < min(len(names), len(taken)) and not _place(owner, names[count], names):
            count += 1
        self.rows.clear()
        for name, value in zip(names[count:], arguments[count:]):
            if not (place := _place(owner, name, names)):
                raise WrongForm(f"{type(owner).__name__} should keep a parameter called {name}.")
            self.spellings[name] = place[-1]
            parts = holdings.parts_of(holdings.descend(owner, place))
            place += tuple(key for key in holdings.WRAPPED if key in parts)[:1]  # as in W.data
            if _is_row_for(holdings.descend(owner, place), value):
                self.rows.add(name)
                value = value[None]
            holdings.put(owner, place, value)
        return arguments[:count]

    def as_asked(self, name: str, gradient: Any) -> Any:
        """A parameter's gradient in the reference's shape, where the student's is a row."""
        is_row = name in self.rows and getattr(gradient, "shape", ())[:-1] == (1,)
        return gradient[0] if is_row else gradient

    def _step(self, step: int, function: Callable[..., Any], tidy: Any) -> Callable[..., Any]:
        """The function, but the parent hears when it starts, and `tidy` gets its result."""
        send = self.send  # not `self`, since the checker searches all that a function can reach

        @functools.wraps(function)
        def announced(*args: Any, **kwargs: Any) -> Any:
            send("calling", step)
            result = function(*args, **kwargs)
            return tidy(result) if tidy else result

        return announced

    def _adapted(self, names: list[str]) -> tuple[Callable[..., Any], Callable[..., Any]]:
        """An adapter is a forward whose cache is its own backward."""
        adapter, student = self.teachers, self.student  # not `self`, as in `_step`

        def forward(*arguments: Any) -> Any:
            result = adapter(student, *arguments)
            if not (isinstance(result, tuple | list) and result and callable(result[-1])):
                raise AdapterError("the adapter must return the output and a function")
            return result

        def backward(dout: Any, cache: Callable[..., Any]) -> Any:
            douts = dout if isinstance(dout, tuple | list) else [dout]
            if inspect.getfullargspec(cache).varargs:
                return cache(*douts)
            if taken := len(naming.parameters_of(cache)):
                return cache(*douts[:taken])  # outputs after these are state
            # A loss takes no upstream gradient, so we apply the chain rule for it.
            return nesting.rebuild(cache(), lambda _, g: g if g is None else g * douts[0])

        kind = inspect.Parameter.POSITIONAL_ONLY
        signature = inspect.Signature([inspect.Parameter(name, kind) for name in names])
        vars(forward)["__signature__"] = signature
        return forward, backward


class AdapterError(Exception):
    """The teacher's mistake, not the student's."""


def _names_in(expression: str) -> list[str]:
    """The names in an expression that the student must define."""
    names = [node.id for node in ast.walk(ast.parse(expression)) if isinstance(node, ast.Name)]
    return [name for name in names if name not in ("np", "torch", *vars(builtins))]


def _place(owner: Any, name: str, names: list[str]) -> tuple[Any, ...] | None:
    """The path to a parameter, among the attributes or in a dict such as `self.params`.

    The student may spell it otherwise, such as `weights` for W, if that can mean nothing else.
    """
    parts = holdings.parts_of(owner)
    dicts = [key for key, x in parts.items() if isinstance(x, dict) and "grad" not in key]
    places = [(key,) for key in parts] + [(key, inner) for key in dicts for inner in parts[key]]
    exact = [place for place in places if place[-1] == name]
    alike = [p for p in places if p[-1] not in names and _stem(p[-1]) == _stem(name)]
    alike = [place for place in alike if _holds_an_array(holdings.descend(owner, place))]
    return exact[0] if exact else alike[0] if len(alike) == 1 else None


def _holds_an_array(thing: Any) -> bool:
    return hasattr(thing, "shape") or any(hasattr(thing, key) for key in holdings.WRAPPED)


def _stem(name: Any) -> str:
    short = str(name).lower().lstrip("_")
    return naming.SHORT.get(short, short)


def _is_row_for(own: Any, value: Any) -> bool:
    """Whether the student keeps as a row, (1, n), what the reference has as a vector."""
    return getattr(value, "ndim", None) == 1 and getattr(own, "shape", None) == (1, len(value))


def _with_one_output(result: Any) -> Any:
    """Where one array is asked for, a list is its entries or its rows."""
    is_listed = isinstance(result, tuple) and len(result) == 2
    return (_as_one_gradient(result[0]), result[1]) if is_listed else result


def _as_one_gradient(result: Any) -> Any:
    if not isinstance(result, list) or any(item is None for item in result):
        return result
    return result[0] if len(result) == 1 and hasattr(result[0], "shape") else np.array(result)
