"""PyTorch's spellings of the products of vectors, matrices and stacks of them."""

from __future__ import annotations

import re
from string import ascii_letters
from typing import Any

from ...engine import Tensor, wrap
from ...ops import products
from ...support.errors import InputError, ShapeError
from ...support.promotion import as_operand
from ...support.provenance import named
from .cat_split import stack

_BY_RANK = {(1, 1): products.dot, (2, 1): products.matvec, (1, 2): products.vecmat}


def matmul(input: Tensor, other: Tensor) -> Tensor:
    """`input @ other`, for vectors, matrices and stacks of matrices."""
    a, b = input, other
    if isinstance(a, Tensor) and isinstance(b, Tensor) and a.array.ndim > 1 < b.array.ndim:
        return products.matmul.apply((a, b), {})
    if not isinstance(a, Tensor):
        a = as_operand(a, wrap)
    elif not isinstance(b, Tensor):
        b = as_operand(b, wrap)
    ranks = getattr(a, "ndim", 0), getattr(b, "ndim", 0)
    if min(ranks) > 1:
        return products.matmul(a, b)
    if 0 in ranks:
        raise ShapeError(
            f"cannot multiply {named(a, 'a')} by {named(b, 'b')} with @: one is a scalar. Use *."
        )
    if ranks in _BY_RANK:
        return _BY_RANK[ranks](a, b)
    if ranks[0] == 1:  # a vector and a stack: the vector becomes a row, or a column
        return products.matmul(a.unsqueeze(0), b).squeeze(-2)
    return products.matmul(a, b.unsqueeze(1)).squeeze(-1)


def _require_ranks(action: str, a: Tensor, b: Tensor, ranks: tuple[int, int]) -> None:
    if (a.ndim, b.ndim) != ranks:
        raise ShapeError(
            f"{action} needs tensors of {ranks[0]} and {ranks[1]} dimensions, but got "
            f"{named(a, 'a')} and {named(b, 'b')}. The operator @ takes any."
        )


def mm(input: Tensor, mat2: Tensor) -> Tensor:
    """A matrix times a matrix."""
    _require_ranks("mm", input, mat2, (2, 2))
    return matmul(input, mat2)


def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    """A stack of matrices times another, one by one."""
    _require_ranks("bmm", input, mat2, (3, 3))
    if len(input) != len(mat2):
        raise ShapeError(f"{named(input, 'a')} and {named(mat2, 'b')} differ in their batch size.")
    return matmul(input, mat2)


def mv(input: Tensor, vec: Tensor) -> Tensor:
    """A matrix times a vector."""
    _require_ranks("mv", input, vec, (2, 1))
    return matmul(input, vec)


def dot(input: Tensor, tensor: Tensor) -> Tensor:
    """The inner product of two vectors."""
    _require_ranks("dot", input, tensor, (1, 1))
    return matmul(input, tensor)


def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """The matrix of all products of an entry of one vector with an entry of another."""
    _require_ranks("outer", input, vec2, (1, 1))
    return products.outer(input, vec2)


def addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    """beta * input + alpha * mat1 @ mat2. With beta=0, even a NaN in `input` is ignored."""
    product = mm(mat1, mat2)
    beta, alpha = (product.dtype.type(factor).item() for factor in (beta, alpha))
    if beta != 1:
        input = beta * (input if beta else input.masked_fill(~input.isfinite(), 0))
    return input.add(product, alpha=alpha)


def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str | None = None) -> Tensor:
    """The distance from each row of `x1` to each row of `x2`.

    `compute_mode` is PyTorch's hint on speed, and changes nothing.
    """
    if min(x1.ndim, x2.ndim) < 2 or x1.shape[-1] != x2.shape[-1]:
        raise ShapeError(f"{named(x1, 'x1')} and {named(x2, 'x2')} need rows of one length.")
    if not x1.numel() or not x2.numel():
        return (x1.unsqueeze(-2) - x2.unsqueeze(-3)).sum(-1)
    # Row by row, since all the differences at once would be as large as a product of three sizes.
    return stack([(row.unsqueeze(-2) - x2).norm(p, -1) for row in x1.unbind(-2)], -2)


def trace(input: Tensor) -> Tensor:
    """The sum of a matrix's diagonal."""
    if input.ndim != 2:
        raise ShapeError(f"trace is for a matrix, not {named(input, 'a tensor')}.")
    return input.diagonal().sum()


def einsum(equation: str, *operands: Any) -> Tensor:
    """A sum of products, in Einstein's notation: `einsum("ij,jk->ik", a, b)` is `a @ b`."""
    given = operands[0] if len(operands) == 1 and type(operands[0]) in (list, tuple) else operands
    factors = [as_operand(x, wrap) for x in given]
    terms, result = _spelled_out(equation, factors)
    for i in range(len(factors)):  # the op wants no letter twice in a term: take the diagonal
        while twice := next((c for c in terms[i] if terms[i].count(c) > 1), None):
            first, last = terms[i].index(twice), terms[i].rindex(twice)
            if factors[i].shape[first] != factors[i].shape[last]:
                raise ShapeError(f"in {equation!r}, {twice} has two sizes in {factors[i].shape}.")
            factors[i] = factors[i].diagonal(0, first, last)
            terms[i] = (
                "".join(c for at, c in enumerate(terms[i]) if at not in (first, last)) + twice
            )
    sizes = _sizes(equation, terms, factors)
    shapes = [tuple(sizes[letter] for letter in term) for term in terms]
    factors = [x if x.shape == shape else x.expand(shape) for x, shape in zip(factors, shapes)]
    return products.einsum(*factors, spec=f"{','.join(terms)}->{result}")


def _spelled_out(equation: str, factors: list[Tensor]) -> tuple[list[str], str]:
    """Each factor's letters and the result's, with letters in place of every `...`."""
    left, arrow, result = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if not all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", term) for term in [*terms, result]):
        raise InputError(f"cannot read {equation!r}. An equation looks like 'ij,jk->ik'.")
    if len(terms) != len(factors):
        raise InputError(f"{equation!r} has {len(terms)} terms, for {len(factors)} tensors.")
    if not arrow:
        result = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    spare, widest = "".join(c for c in ascii_letters if c not in equation), 0
    for i, (term, factor) in enumerate(zip(terms, factors)):
        hidden = factor.ndim - len(term.replace("...", ""))
        if hidden < 0 or (hidden and "..." not in term):
            raise ShapeError(f"{term!r} needs a letter for each dimension of {named(factor, 'x')}.")
        terms[i], widest = term.replace("...", spare[:hidden][::-1]), max(widest, hidden)
    return terms, result.replace("...", spare[:widest][::-1])


def _sizes(equation: str, terms: list[str], factors: list[Tensor]) -> dict[str, int]:
    """The size that each letter stands for. A size of 1 gives way, as in broadcasting."""
    sizes: dict[str, int] = {}
    for term, factor in zip(terms, factors):
        for letter, size in zip(term, factor.shape):
            if sizes.get(letter, 1) == 1:
                sizes[letter] = size
            elif size not in (1, sizes[letter]):
                given = " and ".join(str(named(x, "a tensor")) for x in factors)
                raise ShapeError(
                    f"cannot take {equation!r} of {given}: {letter} would be both "
                    f"{sizes[letter]} and {size}."
                )
    return sizes
