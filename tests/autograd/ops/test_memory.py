"""An op that is not a view never returns its input's memory: a write would reach both."""

import numpy as np
import pytest
from op_table import ROWS
from op_table.row import Row, labels

import chalkgrad as cg
from chalkgrad.autograd import tracing
from chalkgrad.autograd.ops import shapes

# Calls that leave their input as it is, where NumPy likes to hand it back.
IDLE = {
    "pow": lambda a: a**1,
    "flip": lambda a: a.flip(0),
    "einsum": lambda a: cg.einsum("ij->ij", a) + cg.einsum("ij->ji", a),
    "round of integers": lambda a: a.long().round(),
    "staircases of integers": lambda a: a.long().floor().ceil().trunc(),
    "roll": lambda a: a.roll(0),
    "pad": lambda a: cg.pad(a, (0, 0)),
    "cat": lambda a: cg.cat([a]),
    "stack": lambda a: cg.stack([a]),
    "reductions": lambda a: a[None].sum(0)[None].mean(0)[None].prod(0)[None].amax(0),
    "running": lambda a: a[None].cumsum(0).cumprod(0),
}
MORE = [
    *(Row(f"idle {name}", lambda T, a, f=f: f(a), (3, 3)) for name, f in IDLE.items()),
    Row("one token", lambda T, i, w: T.nn.functional.embedding(i[0], w.T), labels(3, 1), (2, 3)),
]


@pytest.mark.parametrize("row", [*ROWS, *MORE], ids=repr)
def test_only_a_view_shares_memory_with_its_input(row):
    with tracing() as trace:
        row.call(cg, *row.tensors(cg))
    for node in trace.nodes:
        if not (node.op.view or node.op is shapes.detach):
            inputs = node.values[:-1]
            for form in (node.op, node.op.forward):
                out = form(*inputs, **node.options)
                assert not any(np.shares_memory(out, x) for x in inputs), node.op.name
