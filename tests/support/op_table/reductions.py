"""Rows for the ops that work along a dimension, and for products."""

import math

import numpy as np

from chalkgrad.autograd.ops.matrices import cofactors

from .row import Row

CUBE = (2, 3, 2)


def method(name, *args, shape=CUBE, **kwargs):
    label = "-".join([name, *map(str, args), *(f"{k}={v}" for k, v in kwargs.items())])
    return Row(label, lambda T, a: getattr(a, name)(*args, **kwargs), shape)


def einsum(equation, *shapes):
    return Row(f"einsum-{equation}", lambda T, *xs: T.einsum(equation, *xs), *shapes)


def spread_out(*shape):
    """A matrix whose two singular values are far from each other and from 0."""
    return lambda rng: (
        rng.uniform(-0.5, 0.5, shape) + np.eye(*shape) * np.array([5, 2, 0])[: shape[1]]
    )


def invertible(rng):
    return rng.uniform(-1, 1, (2, 3, 3)) + 4 * np.eye(3)


MATMULS = [
    ((2, 3), (3, 4)),
    ((3,), (3,)),
    ((2, 3), (3,)),
    ((3,), (3, 2)),
    ((2, 2, 3), (3, 2)),
    ((2, 3), (2, 3, 2)),
    ((2, 1, 2, 3), (2, 3, 1)),
    ((3,), (2, 3, 2)),
    ((2, 2, 3), (3,)),
]

ROWS = [
    *[method(name) for name in ["sum", "mean", "prod", "var", "std", "norm", "max", "min"]],
    *[method(name, -2) for name in ["sum", "mean", "prod", "var", "std", "amax", "amin"]],
    *[method(name, (0, 2), keepdim=True) for name in ["sum", "mean", "var", "amax", "logsumexp"]],
    *[method(name, 1) for name in ["cumsum", "cumprod", "logsumexp", "softmax", "log_softmax"]],
    *[method("norm", p, dim=1) for p in (1, 2, 3, math.inf)],
    method("std", dim=0, unbiased=False, keepdim=True, shape=(3, 2)),
    method("var", dim=1, correction=0),
    method("cumprod", 0, shape=(5,)),
    Row("sum-of-a-scalar", lambda T, a: a.sum(0) * a.softmax(0) + a.max(0).values, ()),
    Row("max-dim", lambda T, a: a.max(1).values, CUBE),
    Row("min-dim", lambda T, a: T.min(a, dim=-1, keepdim=True)[0], CUBE),
    Row("argmax", lambda T, a: a * a.argmax(1, keepdim=True) + a.argmin(), (3, 4)),
    Row("sort", lambda T, a: a.sort(0, descending=True).values, (4, 2)),
    Row("topk", lambda T, a: a.topk(2).values * a.topk(2, largest=False).indices, (2, 4)),
    Row("topk-long", lambda T, a: a.topk(3).values * a.topk(3, largest=False).values, (70,)),
    *[Row(f"matmul-{a}-{b}", lambda T, a, b: a @ b, a, b) for a, b in MATMULS],
    Row("outer", lambda T, a, b: T.outer(a, b), (2,), (3,)),
    Row("median", lambda T, a: a.median(1).values * a.median(), (3, 4)),
    Row("logaddexp", lambda T, a, b: T.logaddexp(a, b), (2, 3), (3,)),
    Row("cdist", lambda T, a, b: T.cdist(a, b), (2, 3), (4, 3)),
    Row("addmm", lambda T, a, b, c: T.addmm(a, b, c), (2,), (3, 4), (4, 2)),
    Row("linalg-norm", lambda T, a: T.linalg.norm(a) * T.linalg.norm(a, 1, dim=0), (2, 3)),
    Row("solve", lambda T, a, b: T.linalg.solve(a, b), invertible, (3,)),
    Row("inv", lambda T, a: T.linalg.inv(a), invertible),
    Row("det", lambda T, a: a.det(), invertible),
    Row(
        "cofactors",
        lambda T, a: cofactors(a),
        invertible,
        oracle=lambda T, a: a.det()[:, None, None] * a.inverse().mT,
    ),
    Row("svdvals", lambda T, a: T.linalg.svdvals(a), spread_out(3, 2)),
    # Squares, since the sign of a singular vector is open.
    Row("svd-tall", lambda T, a: T.cat(T.svd(a)[::2]) ** 2, spread_out(3, 2)),
    Row("svd-wide", lambda T, a: T.cat(T.svd(a)[::2]) ** 2, spread_out(2, 3)),
    Row("cross", lambda T, a, b: T.linalg.cross(a, b), (2, 3), (1, 3)),
    Row("std_mean", lambda T, a: T.stack(T.std_mean(a, 1)), CUBE),
    Row("trace", lambda T, a: a.trace(), (3, 3)),
    einsum("ij,jk->ik", (2, 3), (3, 2)),
    einsum("ij,kj", (2, 3), (4, 3)),
    einsum("ij->i", (2, 3)),
    einsum("ii->i", (3, 3)),
    einsum("iji,j", (2, 3, 2), (3,)),
    einsum("...ij,...j->...i", (2, 1, 2, 3), (2, 3)),
    einsum("i,ij,j->", (2,), (2, 3), (3,)),
]
