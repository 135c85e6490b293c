"""Run a function under a trace, then run each op's gradient rules on Tensors under the same trace.

So the backward pass that gets written down is the engine's own, for any op that has a rule.
"""

import inspect
from collections import defaultdict
from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from ...autograd import (
    GradientError,
    InputError,
    Node,
    Recording,
    Tensor,
    is_operand,
    leaf,
    tensor,
    tracing,
    user_frame,
    wrap,
)
from ...autograd.patchwork import Patchwork
from ...autograd.walk import contributions
from ..names import Names, name_nodes
from . import refusals, selections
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
    start, dice = leaf(), refusals.global_random_state()
    with tracing() as trace, Recording(True):
        out = fn(**given)
        refusals.check_result(out, trace)
        refusals.check_draws(dice)
        nodes = list(trace.nodes)
        _forget_the_caller([*nodes, *trace.draws])
        names = _name(nodes, fn, {node: value.name or "" for node, value in arguments.items()})
        transcript = Transcript(trace, arguments, names, start)
        forward = transcript.catch_up()
        backward = _Backward(transcript, out)
        for node in reversed(nodes):
            backward.go_through(node)
        results = backward.finish(arguments)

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


class _Backward:
    """The backward pass. Unlike the engine's walk, it notes which step sends each share."""

    def __init__(self, transcript: Transcript, out: Tensor) -> None:
        self.transcript = transcript
        self.steps: list[Value | Share] = []
        self.received: dict[Node, list[tuple[Share, Any]]] = defaultdict(list)
        self.dout: Value | None = None
        self.selected = selections.selections(transcript.trace.nodes)

        result, seed = transcript.value_of(out), wrap(np.ones_like(out.array))
        if out.numel() == 1:
            result.name = result.name or "loss"
            self._send(out.node, ones_like(out), None)
        else:
            result.name = result.name or "out"
            self.dout = transcript.values[seed.node] = Value("argument", seed.array, name="dout")
            self._send(out.node, seed, None)

    def go_through(self, node: Node) -> None:
        """Run the node's rules, if a gradient has reached it."""
        if not (node.plan and self.received[node]):
            return
        upstream = self._total(node)
        if selections.is_total(node, self.selected):
            share = selections.spread(node, wrap(node.values[0], node.parents[0]), upstream)
            self._send(node.parents[0], share, self.transcript.values[node])
            return
        try:
            shares = contributions(node, node.plan, upstream, wrap)
        except (GradientError, AttributeError, TypeError) as error:
            raise refusals.rule_needs_arrays(node, error) from error
        for position, share in shares.items():
            self._send(node.parents[position], share, self.transcript.values[node])

    def finish(self, inputs: dict[Node, Value]) -> dict[Value, Value]:
        """The gradient of each argument that has one."""
        results = {}
        for node in [*inputs, *self.transcript.outside]:
            if node.requires_grad:
                value = self.transcript.values[node]
                if not self.received[node]:
                    self._send(node, zeros_like(wrap(value.example, node)), None)
                results[value] = self.transcript.value_of(self._total(node, named=True))
        return results

    def _send(self, parent: Any, gradient: Any, cause: Value | None) -> None:
        self.steps += self.transcript.catch_up(backward=True, cause=cause)
        value_of = self.transcript.value_of
        if isinstance(gradient, Patchwork):
            ((index, arrays, part),) = gradient.patches
            share = Share(value_of(part), cause, index, tuple(map(value_of, arrays)))
        else:
            share = Share(value_of(gradient), cause)
        self.steps += [*self.transcript.catch_up(), share]  # the share itself may be a constant
        self.received[parent].append((share, gradient))

    def _total(self, node: Node, named: bool = False) -> Tensor:
        """The node's whole gradient. A lone share for an unnamed value needs no variable."""
        value = self.transcript.values[node]
        received = self.received.pop(node)
        shares = [share for share, _ in received]
        gradient = reduce(add, [part for _, part in received])
        patched = isinstance(gradient, Patchwork)
        first = shares[0].part
        named = named or self.transcript.is_named(node, value) and first is not self.dout
        if named or patched or len(shares) > 1:
            gradient = wrap((gradient.total() if patched else gradient).array)
            total = Value("total", gradient.array, gradient_of=value)
            self.transcript.values[gradient.node] = total
            for share in shares:
                share.total, share.shaped_like = total, value if patched else None
        elif first.cause and not first.gradient_of:
            first.gradient_of = value
        for hook in list((node.hooks or {}).values()):
            gradient = hook(gradient)
        self.steps += self.transcript.catch_up(backward=True, cause=shares[-1].cause)
        return gradient
