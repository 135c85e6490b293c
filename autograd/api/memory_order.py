"""Which ops give their result in C order, whatever the order of their input.

NumPy's results keep their input's order in memory. PyTorch's do so only for ops that work entry by
entry. The order decides whether `reshape` and `contiguous` copy, and so whether a write to their
result reaches the tensor.
"""

from collections.abc import Sequence
from typing import Any

from ..engine import Op, Tensor
from ..inplace.indexing import pick
from ..inplace.storage import counts_as_c_order
from ..ops import extremes, gather, reductions, shapes, softmax


def _give_c_order(op: Op) -> None:
    apply = op.apply

    def apply_in_c_order(inputs: Sequence[Any], options: dict[str, Any]) -> Tensor:
        result = apply(inputs, options)
        if not result.array.flags.c_contiguous and not counts_as_c_order(result.array):
            result.array = result.array.copy(order="C")
        return result

    op.apply = apply_in_c_order


for _op in (
    *(pick, gather.gather, softmax.softmax, softmax.log_softmax, softmax.logsumexp),
    *(shapes.cat, shapes.stack, shapes.pad, shapes.roll, shapes.tril, shapes.triu),
    *(reductions.sum_, reductions.mean, reductions.var, reductions.std, reductions.norm),
    *(reductions.prod, reductions.cumsum, reductions.cumprod),
    *(extremes.amax, extremes.amin, extremes.max_, extremes.min_),
):
    _give_c_order(_op)
