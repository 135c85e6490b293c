"""Run a function under a trace, then watch the engine's walk on Tensors under the same trace.

So the backward pass that gets written down is the engine's own, for any op that has a rule.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from ...autograd import (
    Deferred,
    GradientError,
    InputError,
    Node,
    Patch,
    Recording,
    Tensor,
    chain_rule,
    dense,
    fit,
    is_operand,
    leaf,
    tensor,
    tracing,
    user_frame,
    walk,
    wrap,
)
from ..names import Names, name_nodes
from . import refusals, selections
from .draws import no_hidden_draws
from .program import Program, Share, Value, ones_like, zeros_like
from .transcript import Transcript


def record(fn: Callable[..., Any], inputs: dict[str, Any]) -> Program:
    """The program of `fn(**inputs)` and of its gradients."""
    if isinstance(fn, Tensor) or not callable(fn):
        raise InputError(
            "to_numpy runs a function itself, to see the masks and detached values that a finished "
            "graph leaves out. Write to_numpy(lambda w, x: (w * x).sum(), w=w, x=x)."
        )
    given = _as_leaves(inputs)
    arguments = {x.node: Value("argument", np.array(x.array), name=n) for n, x in given.items()}
    start = leaf()
    with tracing() as trace, Recording(True):
        with no_hidden_draws(trace):
            out = fn(**given)
        refusals.check_result(out, trace)
        nodes = list(trace.nodes)
        _forget_the_caller([*nodes, *trace.draws])
        names = _name(nodes, fn, {node: value.name or "" for node, value in arguments.items()})
        transcript = Transcript(trace, arguments, names, start)
        forward = transcript.catch_up()
        backward = _Backward(transcript, out, nodes)
        results = backward.run(arguments)

    further, result = transcript.further_arguments(), transcript.value_of(out)
    by_name = dict(zip(given, arguments.values()))
    program = Program(by_name, further, forward, backward.steps, results, result, backward.dout)
    refusals.check_program(program, program.prune(), transcript)
    return program


def _as_leaves(inputs: dict[str, Any]) -> dict[str, Tensor]:
    """Each input as a leaf of its own: the user's very tensor, if that is one."""
    leaves: dict[str, Tensor] = {}
    for name, x in inputs.items():
        if not is_operand(x):
            raise InputError(
                f"the input {name} is a {type(x).__name__}, not a tensor, an array or a number. "
                f"Fix it in the function instead: to_numpy(functools.partial(fn, {name}=...), ...)."
            )
        if not isinstance(x, Tensor):
            x = tensor(np.asarray(x))
            x.requires_grad_(x.is_floating_point())
        elif x.node.op or any(x is other for other in leaves.values()):
            x = wrap(x.array.copy()).requires_grad_(x.requires_grad)
        leaves[name] = x
    return leaves


def _forget_the_caller(nodes: list[Node]) -> None:
    """In `source = to_numpy(model, ...)`, no tensor is called source."""
    caller = user_frame()
    for node in nodes:
        if node.code is caller.f_code and node.offset == caller.f_lasti:
            node.code = None


def _name(nodes: list[Node], fn: Callable[..., Any], known: dict[Node, str]) -> Names:
    if inspect.isfunction(fn):
        outer = inspect.getclosurevars(fn)
        pairs = (*outer.globals.items(), *outer.nonlocals.items())
        known = {x.node: x.name or name for name, x in pairs if isinstance(x, Tensor)} | known
    involved = {parent for node in nodes for parent in node.parents if parent}.union(nodes)
    return name_nodes(sorted(involved, key=lambda node: -node.order), known)


class _Received(Deferred):
    """The shares that have reached a node. They stay apart, as each gets a line of its own."""

    def __init__(self, backward: _Backward, share: Share, gradient: Any) -> None:
        self.backward, self.shares, self.gradients = backward, [share], [gradient]

    def __add__(self, other: _Received) -> _Received:
        self.shares += other.shares
        self.gradients += other.gradients
        return self

    def finish(self, node: Node) -> Tensor:
        return self.backward.total(node, self)


class _Backward:
    """Notes what the walk does: which forward step sends each share, and where they add up."""

    def __init__(self, transcript: Transcript, out: Tensor, nodes: list[Node]) -> None:
        self.transcript, self.traced = transcript, set(nodes)
        self.steps: list[Value | Share] = []
        self.dout: Value | None = None
        self.selected = selections.selections(transcript.trace.nodes)
        self.cause: Value | None = None  # the step that sent the current node its last share

        result, seed = transcript.value_of(out), wrap(np.ones_like(out.array))
        result.name = result.name or ("loss" if out.numel() == 1 else "out")
        if out.numel() == 1:
            seed = ones_like(out)
        else:
            self.dout = transcript.values[seed.node] = Value("argument", seed.array, name="dout")
        self.seeds: dict[Node, Any] = {out.node: self._sent(seed, None)}

    def run(self, inputs: dict[Node, Value]) -> dict[Value, Value]:
        """The gradient of each argument that has one."""
        found = {}
        for node, gradient, _ in walk(self.seeds, self._step):
            self._note_hooks()
            found[node] = gradient
        results = {}
        for node in [*inputs, *self.transcript.outside]:
            if node.requires_grad:
                value = self.transcript.values[node]
                if node not in found:
                    zeros = zeros_like(wrap(value.example, node))
                    found[node] = self._sent(zeros, None).finish(node)
                results[value] = self.transcript.value_of(found[node])
        return results

    def total(self, node: Node, received: _Received) -> Tensor:
        """The node's whole gradient. A lone share for an unnamed value needs no variable."""
        value, shares = self.transcript.values[node], received.shares
        gradient = reduce(add, received.gradients)
        patched = isinstance(gradient, Deferred)
        first, self.cause = shares[0].part, shares[-1].cause
        named = self.transcript.is_named(node, value) and first is not self.dout
        if node not in self.traced or named or patched or len(shares) > 1:
            gradient = wrap(dense(gradient).array)
            total = Value("total", gradient.array, gradient_of=value)
            self.transcript.values[gradient.node] = total
            for share in shares:
                share.total, share.shaped_like = total, value if patched else None
        elif first.cause and not first.gradient_of:
            first.gradient_of = value
        return gradient

    def _step(self, node: Node, upstream: Tensor) -> dict[int, Any]:
        self._note_hooks()
        if node not in self.traced:
            return {}
        if selections.is_total(node, self.selected):
            shares = {0: selections.spread(node, wrap(node.values[0], node.parents[0]), upstream)}
        else:
            try:
                shares = chain_rule(node, upstream)
                shares = {at: fit(x, node.values[at], node, upstream) for at, x in shares.items()}
            except (GradientError, AttributeError, TypeError) as error:
                raise refusals.rule_needs_arrays(node, error) from error
        return {at: self._sent(x, self.transcript.values[node]) for at, x in shares.items()}

    def _note_hooks(self) -> None:
        self.steps += self.transcript.catch_up(backward=True, cause=self.cause)

    def _sent(self, gradient: Any, cause: Value | None) -> _Received:
        self.steps += self.transcript.catch_up(backward=True, cause=cause)
        value_of = self.transcript.value_of
        if isinstance(gradient, Patch):
            arrays = tuple(map(value_of, gradient.arrays))
            share = Share(value_of(gradient.values), cause, gradient.index, arrays)
        else:
            share = Share(value_of(gradient), cause)
        self.steps += [*self.transcript.catch_up(), share]  # the share itself may be a constant
        return _Received(self, share, gradient)
