"""What straight-line source cannot say. To write it anyway would freeze the recorded point."""

from typing import Any

from ...autograd.errors import InputError
from ...autograd.graph import Node
from ...autograd.handle import Handle
from ...autograd.modes import Trace
from ...autograd.ops import shapes
from ...autograd.ops.indexing import pick, put
from ..lines import source_line
from .program import Program, Value
from .transcript import Transcript


def check_result(out: Any, trace: Trace) -> None:
    """The function must return one tensor with a gradient, and hide no backward pass of its own."""
    if not isinstance(out, Handle):
        raise InputError(
            f"to_numpy needs a function that returns one tensor, but got a {type(out).__name__}. "
            "Return the loss itself, without .item()."
        )
    if any(not isinstance(seed, Handle) for seeds in trace.roots for seed in seeds.values()):
        raise InputError(
            "the function runs a backward pass itself. Leave that to to_numpy and return the loss; "
            "if the loss is made of gradients, compute them with create_graph=True."
        )
    if not out.requires_grad:
        raise InputError(
            "the function's result depends on nothing that requires a gradient. Create the inputs "
            "with requires_grad=True, and look for a .detach() or a no_grad() on the way."
        )


def rule_needs_arrays(node: Node, error: Exception) -> InputError:
    """The error for a gradient rule that cannot run on Tensors."""
    return _refusal(
        node,
        f"the gradient of {node.op.name} cannot be recorded ({error})",
        "Write its rule with operators and functions that work on tensors too.",
    )


def check_program(program: Program, live: set[Value], transcript: Transcript) -> None:
    """Refuse a program that is right only for the values that it was recorded with."""
    values, trace = transcript.values, transcript.trace
    varying = {*program.inputs.values(), *program.further}
    for value in values.values():  # each comes after its operands
        if value.role == "total" or not varying.isdisjoint(value.reads):
            varying.add(value)

    for node in transcript.outside:
        if node.op and node.requires_grad:
            raise _refusal(
                node,
                f"the function uses {values[node].name}, whose history began before the call",
                "Compute it inside the function, pass it as an input, or .detach() it.",
            )
    for node, error in transcript.opaque:
        if values[node] in live:
            raise _refusal(
                node,
                f"the forward of {node.op.name} can be neither copied nor run on tensors ({error})",
                "Define it with `def`, in a file or a notebook, using only NumPy.",
            )
    for mark in trace.reads:
        if values.get(mark.parents[0]) in varying:  # pyright: ignore[reportArgumentType]
            raise _refusal(
                mark,
                "Python looks at a tensor's value, to branch on it or to use it as a number",
                "For a branch write where(condition, a, b). In place of .item(), float() or "
                ".numpy(), go on with the tensor, or with tensor.detach().",
            )
    for mark in trace.hidden_writes:
        if values.get(_origin(mark.parents[0])) in live:
            raise _refusal(
                mark,
                "a tensor is changed in place where the graph cannot see it",
                "Make a new tensor instead, or do the write before the call.",
            )
    for node in trace.nodes:
        masks = [x for x in values[node].reads if x.example.dtype == bool] if node in values else []
        if not varying.isdisjoint(masks):
            _check_mask(node, transcript, varying)


def _check_mask(node: Node, transcript: Transcript, varying: set[Value]) -> None:
    """How many entries a mask selects is a value too, and it shows in shapes and in `len`."""
    if node.op not in (pick, put):
        return
    step = transcript.values[node]
    arrays = step.operands[len(node.op.inputs) :]
    if not any(x in varying and x.example.dtype == bool for x in arrays):
        return
    if node.op is put and not getattr(step.operands[1], "shape", ()):
        return  # x[mask] = 0 suits any count
    if step.cause and step.cause.op is put:
        return  # and so does its gradient
    raise _refusal(
        node,
        "a mask selects entries, and how many depends on the values",
        "Keep the shape fixed with where: for x[mask].mean() write "
        "where(mask, x, 0).sum() / mask.sum(), and for y[mask] = v write y = where(mask, v, y).",
    )


def _origin(node: Any) -> Node:
    """The node whose data this one shares."""
    while node.op and (node.op.view or node.op is shapes.detach):
        node = node.parents[0]
    return node


def _refusal(node: Node, cause: str, mend: str) -> InputError:
    line = source_line(node)
    place = f"\n{line}" if line else ""
    return InputError(f"cannot write NumPy that is right for all inputs: {cause}.{place}\n{mend}")
