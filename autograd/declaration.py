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

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from .handle import Handle
from .plans import Plan, Rule
from .support.arrays import Array
from .support.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

NUMPY_OPS: dict[Callable[..., Any], Op] = {}  # the op that each NumPy function stands for


class Op:
    """A function that the engine can differentiate. Declare one with `@op`: see `op` below."""

    def __init__(
        self,
        forward: Callable[..., Array],
        formula: str | None = None,
        *,
        numpy: Callable[..., Any] | None = None,
        promote: Literal["same", "float"] | None = "same",
        keep_dtype: tuple[str, ...] = (),
        differentiable: bool = True,
        view: bool = False,
        fused: bool = False,
    ) -> None:
        self.forward, self.formula, self.__doc__ = forward, formula, forward.__doc__
        self.name = forward.__name__.rstrip("_")
        self.promote = promote
        self.differentiable, self.view, self.fused = differentiable, view, fused
        self.rules: dict[int, Rule] = {}  # by the position of their input
        self.joint_rule: Rule | None = None  # set by `gradients`
        self.fast: Callable[..., Any] | None = None  # set by `kernel`
        self.intermediates: dict[str, Any] = {}  # set by `intermediate`
        self.complain: Callable[..., str | None] | None = None  # set by `complaint`
        self.plans: dict[tuple[bool, ...], Plan] = {}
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

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        """On arrays, compute. On Tensors, compute and record."""
        for x in inputs:
            if isinstance(x, Handle):  # a Tensor
                return x._apply(self, inputs, options)  # which is `apply` in record.py
        out = (self.fast or self.forward)(*inputs, **options)
        return out[0] if type(out) is tuple else out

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

    def kernel(self, function: F) -> F:
        """Add a faster form for arrays. It takes what the forward takes, and returns the output
        and either `backward(upstream, needs) -> gradients` or None, to leave that to the rules."""
        self.fast = function
        return function

    def intermediate(self, function: F) -> F:
        """Declare a value that rules may name, and that a kernel may hand over ready-made."""
        self.intermediates[function.__name__] = Rule(self, function, skip=0)
        return function

    def complaint(self, function: F) -> F:
        """Say why the forward failed, given each input's name and shape, and the options."""
        self.complain = function
        return function

    def plan(self, needs: tuple[bool, ...]) -> Plan:
        """What the backward pass will do when these inputs need a gradient."""
        if needs not in self.plans:
            self.plans[needs] = Plan(self, needs)
        return self.plans[needs]

    def __repr__(self) -> str:
        return f"<op {self.name}>"


def op(formula: str | None = None, **traits: Any) -> Callable[[Callable[..., Array]], Op]:
    """Declare an op. Positional parameters are its inputs; keyword-only ones are its options.

    Args:
        formula: how to write the op, as a Python expression with each input and option in braces.
        traits: `numpy`, the NumPy function that stands for the op; `promote`, whether the inputs
            are cast to the `"same"` dtype, to the same `"float"` dtype, or left alone (None);
            `keep_dtype`, inputs such as masks and labels that are never cast; `differentiable`;
            `view`, if the result shares its input's data; `fused`, if the forward is made of
            other ops and can be opened into them.

    >>> @cg.autograd.op("{a} ** 3")
    ... def cube(a):
    ...     return a**3
    >>> @cube.gradient("a")
    ... def _(upstream, a):
    ...     return upstream * 3 * a**2
    >>> x = cg.tensor(2.0, requires_grad=True)
    >>> cube(x).backward()
    >>> x.grad
    tensor(12.)
    """
    if callable(formula):
        raise InputError("@op takes the op's formula: write @op() or, say, @op('{a} ** 3').")
    return lambda forward: Op(forward, formula, **traits)
