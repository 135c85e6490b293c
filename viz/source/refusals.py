"""What straight-line source cannot say. To write it anyway would freeze the recorded point."""

from typing import Any

from ...autograd import InputError, Node, Tensor, Trace
from ...autograd.ops import shapes
from ..lines import source_line
from . import selections
from .program import Program, Value
from .transcript import Transcript


def check_result(out: Any, trace: Trace) -> None:
    """The function must return one tensor with a gradient, and hide no backward pass of its own."""
    if not isinstance(out, Tensor):
        raise InputError(
            f"to_numpy needs a function that returns one tensor, but got a {type(out).__name__}. "
            "Return the loss itself, without .item()."
        )
    if any(not isinstance(seed, Tensor) for seeds in trace.roots for seed in seeds.values()):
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
        (read,) = mark.parents
        if read and (values.get(read) in varying or transcript.is_draw(read)):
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
    for node in selections.frozen(transcript, live, varying):
        raise _refusal(
            node,
            "a mask selects entries, and how many depends on the values",
            "Sum or average them in the same expression, as in (x[mask] ** 2).mean(). Or keep "
            "the shape fixed with where: for y[mask] = v write y = where(mask, v, y).",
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
