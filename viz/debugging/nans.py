"""`find_nan`: run a function with every value kept, and report the op that first went wrong."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...autograd import Array, GradientError, InputError, Node, Trace, history, tracing
from ...pytorch import bridge, is_torch
from ..either import tensors_in
from ..formulas import forward_formula, text
from ..lines import SourceLine, source_line
from ..names import name_nodes
from ..numbers import format_number, format_shape
from ..running import as_call, sparing, watching
from .causes import likely_cause
from .search import Fault, first_fault, is_finite


@dataclass(frozen=True, repr=False)
class NanReport:
    """What `find_nan` found. It is true if there was a NaN or an infinity. Print it.

    Attributes:
        op: the name of the op that made it or, if an input already held it, that first used it.
        phase: the pass in which that happened.
        inputs: the op's tensor inputs, by name.
        line: the line of the user's program that ran the op.
        harmless: whether the result and all gradients were finite even so.
    """

    headline: str
    op: str | None = None
    phase: Literal["forward", "backward"] | None = None
    inputs: dict[str, np.ndarray] | None = None
    line: SourceLine | None = None
    cause: str = ""
    harmless: bool = False
    details: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.op is not None

    def __repr__(self) -> str:
        lines = [self.headline, str(self.line or ""), *[f"  {line}" for line in self.details]]
        return "\n".join(filter(None, [*lines, self.cause]))


def find_nan(fn: Callable[..., Any], *inputs: Any) -> NanReport:
    """Run `fn(*inputs)`, and name the first op, forward or backward, to make a NaN or infinity.

    `fn` is a function or a module, ours or PyTorch's, and is left as it was.
    `fn` returns a loss, or calls `backward()` itself. The backward pass of a returned tensor is
    run here, and changes no `.grad`. An infinity that was written on purpose, as in a mask of
    scores, counts only if it does harm.

    >>> p = cg.tensor([0.5, 0.0], requires_grad=True)
    >>> report = cg.viz.find_nan(lambda: -p.log().sum())
    >>> report.op, report.phase
    ('log', 'forward')
    """
    if not callable(fn):
        raise InputError(
            "find_nan runs the computation itself, to keep every value. Pass a function: "
            "find_nan(lambda: loss_fn(model(x), y))."
        )
    fn, inputs = as_call(fn, inputs)
    with np.errstate(all="ignore"), sparing(fn, inputs):
        with tracing() as trace, watching(constants=True) as passes:
            results = list(tensors_in(fn(*inputs)))
        refusal = _follow_pytorch(results, passes, trace)
        fault, went_back = first_fault(
            trace, [bridge().ours(x) if is_torch(x) else x for x in results]
        )
        if refusal and not (fault and fault.phase == "forward" and not fault.harmless):
            raise refusal
        if fault:
            return _report(fault, trace.nodes)
    if not trace.nodes:
        return NanReport("The function ran no op, so nothing was checked. Compute the loss in it.")
    passes = "the forward or the backward pass" if went_back else "the forward pass"
    unchecked = "" if went_back else " There was no backward pass to check: return the loss."
    return NanReport(f"No NaN or infinity arose in {passes}.{unchecked}")


def _follow_pytorch(results: list[Any], passes: list[Any], trace: Trace) -> GradientError | None:
    """Add PyTorch's backward passes to the trace. A refusal is handed back, since it does not
    matter if the forward pass has already gone wrong."""
    try:
        for x in results:
            if is_torch(x) and x.grad_fn and not bridge().last_pass(x):
                passes.append(bridge().pass_from(x, np.ones(x.shape)))
        for backward_pass in passes:
            trace.roots.append(backward_pass.seeds)
            bridge().follow(backward_pass)
    except GradientError as refusal:
        return refusal
    return None


def _report(fault: Fault, nodes: list[Node]) -> NanReport:
    node = fault.node
    names = name_nodes(history(*nodes, node))
    step = f"{names[node]} = {text(forward_formula(node, names))}"
    what = "NaN" if np.isnan(fault.array).any() else "an infinity"
    module = f", in {names.scopes[node.scope]} ({node.scope.label})" if node.scope else ""
    tensors = [(names[p], x) for p, x in zip(node.parents, node.values) if p]
    shown = list(tensors[: node.op.shown_inputs][:8])
    source = node.parents[fault.position] if fault.position is not None else None
    if fault.phase == "backward":
        target = f"the gradient of {names[source or node]}"
        headline = f"The backward pass of {node.op.name} made {what}, at {step}{module}."
        shown += [("upstream gradient", fault.upstream)] * bool(source) + [(target, fault.array)]
    elif fault.position is not None:
        holder = names[source] if source else "A constant"
        headline = f"{holder} already held {what} when {node.op.name} used it, at {step}{module}."
    else:
        headline = f"The forward pass of {node.op.name} made {what}, at {step}{module}."
        shown.append((names[node], fault.array))
    cause = likely_cause(fault)
    if fault.harmless:
        cause += " This time it reached neither the result nor a gradient."
    return NanReport(
        headline,
        node.op.name,
        fault.phase,
        {name: np.array(x) for name, x in tensors},
        source_line(node),
        f"Likely cause: {cause}",
        fault.harmless,
        tuple(_describe(name, x, fault) for name, x in shown),
    )


def _describe(name: str, array: Array, fault: Fault) -> str:
    """`p (64, 10): 0 at [3, 7]; from 0 to 0.98`."""
    if not hasattr(array, "size") or not np.shape(array):
        return f"{name} = {format_number(array, 3) if np.isscalar(array) else array}"
    facts = []
    if array.shape == np.shape(fault.array):
        facts.append(f"{format_number(array[fault.place], 3)} at {list(fault.place)}")
    finite = array[np.isfinite(array)]
    if not is_finite(array):
        facts.append(f"{array.size - finite.size:,} of {array.size:,} entries not finite")
    if finite.size:
        others = "" if finite.size == array.size else "the others "
        low, high = format_number(finite.min(), 3), format_number(finite.max(), 3)
        facts.append(f"{others}all {low}" if low == high else f"{others}from {low} to {high}")
    return f"{name} {format_shape(array.shape)}: {'; '.join(facts)}"
