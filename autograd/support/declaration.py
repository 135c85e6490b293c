"""How an op is declared: its forward, a gradient rule for each input, and its formula.

    @op("{a} * {b}")
    def mul(a, b):
        return a * b

    @mul.gradient("a")
    def _(upstream, b):
        return upstream * b

A rule takes the upstream gradient, dL/d(output), and returns dL/d(input). Only the engine calls it,
so it needs no name but `_`.

The forward and the rules are plain NumPy. Given Tensors, NumPy hands each call back to us, so a
rule can itself be recorded: that gives second derivatives, and the formulas of `viz.explain`.
"""

import inspect
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from .arrays import Array
from .errors import InputError
from .rules import Plan, Plans, Rule

F = TypeVar("F", bound=Callable[..., Any])

NUMPY_OPS: dict[Callable[..., Any], Any] = {}  # the op that each NumPy function stands for


class Declaration:
    """All that is known of an op before it runs. `autograd.op` describes the keywords."""

    view = False  # whether the result shares its input's data

    def __init__(
        self,
        forward: Callable[..., Array],
        formula: str | None = None,
        *,
        numpy: Callable[..., Any] | None = None,
        promote: Literal["same", "float"] | None = "same",
        keep_dtype: tuple[str, ...] = (),
        differentiable: bool = True,
        fused: bool = False,
    ) -> None:
        self.forward = self.compute = forward
        self.name, self.formula, self.__doc__ = (
            forward.__name__.rstrip("_"),
            formula,
            forward.__doc__,
        )
        self.promote, self.differentiable, self.fused = promote, differentiable, fused
        self.rules: dict[int, Rule] = {}  # by the position of their input
        self.joint_rule: Rule | None = None
        self.intermediates: dict[str, Rule] = {}
        self.complain: Callable[..., str | None] | None = None
        self.plans = Plans(self)
        self.shown_inputs: int | None = None  # if only the first few are the caller's own

        spec = inspect.getfullargspec(forward)  # forward(inputs, *rest, options)
        self.inputs, self.rest, self.options = spec.args, spec.varargs, spec.kwonlyargs
        self.uncast = {self.inputs.index(name) for name in keep_dtype}
        self.defaults = spec.kwonlydefaults or {}
        # Where each named value stands in a node's `values`.
        self.places: dict[str, int | slice] = {name: i for i, name in enumerate(self.inputs)}
        self.places["out"] = -1
        if self.rest:
            self.places[self.rest] = slice(len(self.inputs), -1)
        if numpy:
            NUMPY_OPS[numpy] = self

    def gradient(self, name: str) -> Callable[[F], F]:
        """Declare the rule that turns the upstream gradient into the gradient of one input.

        The rule's parameters say what the graph must keep for it. After `upstream` come the values
        that it reads (inputs by name, and `out`), then any options and shapes (`a_shape`).
        """
        if name not in self.inputs:
            raise InputError(f"{self.name} has no input {name!r}. Choose from {self.inputs}.")

        def declare(function: F) -> F:
            self.rules[self.inputs.index(name)] = Rule(self, function)
            self.plans.clear()
            return function

        return declare

    def gradients(self, function: F) -> F:
        """Declare one rule that returns all the inputs' gradients. It may ask for `needs`."""
        self.joint_rule = Rule(self, function)
        self.plans.clear()
        return function

    def intermediate(self, function: F) -> F:
        """Declare a value that rules may ask for by this function's name. Its parameters are like
        a rule's, without `upstream`. A kernel that has the value at hand may pass it on."""
        self.intermediates[function.__name__] = Rule(self, function, takes_upstream=False)
        return function

    def kernel(self, function: F) -> F:
        """Add a quicker forward, for arrays. It returns the output, or the output and a dict of
        intermediates. Those are new arrays, never views of an input."""
        self.compute = function
        return function

    def complaint(self, function: F) -> F:
        """Say why the forward failed, given each input's name and shape, and the options."""
        self.complain = function
        return function

    def plan(self, needs: tuple[bool, ...]) -> Plan:
        """What the backward pass does when just these inputs need a gradient."""
        return self.plans[tuple(x for need in needs for x in (float, need))]

    def __repr__(self) -> str:
        return f"<op {self.name}>"
