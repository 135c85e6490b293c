"""Embedding: looking up a learned vector for each token."""

from ...autograd import DTypeError, ShapeError, Tensor, named, ops
from .mistakes import RangeError, all_below


def embedding(input: Tensor, weight: Tensor, padding_idx: int | None = None) -> Tensor:
    """The rows of `weight` that the integers in `input` name. Row `padding_idx` is not trained."""
    if not isinstance(input, Tensor) or input.dtype.kind not in "iu":
        got = getattr(input, "dtype", f"a {type(input).__name__}")
        raise DTypeError(
            f"an embedding takes a tensor of integer tokens, not {got}. Build it with "
            "tensor(..., dtype=long), or call .long() on it."
        )
    if weight.ndim != 2:
        raise ShapeError(f"an embedding's {named(weight, 'weight')} must have a row a token.")
    tokens, rows = input.array, len(weight)
    if not all_below(tokens, rows):
        token = tokens.min() if tokens.min() < 0 else tokens.max()
        raise RangeError(
            f"the token {token} is out of range: this embedding has {rows} rows, for tokens from 0 "
            f"to {rows - 1}.\nnum_embeddings must be above the largest token or position."
        )
    return ops.linear.embedding(weight, input, padding=padding_row(padding_idx, rows))


def padding_row(padding_idx: int | None, rows: int) -> int | None:
    """`padding_idx`, counted from 0."""
    if padding_idx is not None and not -rows <= padding_idx < rows:
        raise RangeError(f"padding_idx={padding_idx} is out of range for {rows} embeddings.")
    return None if padding_idx is None else padding_idx % rows
