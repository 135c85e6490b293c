"""The determinant and the singular value decomposition, of a matrix or of each in a stack."""

import numpy as np

from ..engine import op
from ..support.arrays import Array
from .reductions import sum_


@op("det({a})", promote="float")
def det(a: Array) -> Array:
    """The factor by which a square matrix scales volumes."""
    return np.linalg.det(a)


@det.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    return upstream[..., None, None] * cofactors(a)


@op("cofactors({a})", promote="float")
def cofactors(a: Array) -> Array:
    """det(a) times the transposed inverse, found in a way that needs no inverse to exist."""
    if not np.isfinite(a).all():
        return np.full_like(a, np.nan)
    u, s, vh = np.linalg.svd(a)
    others = np.where(np.eye(a.shape[-1], dtype=bool), 1, s[..., None, :]).prod(-1)
    return np.linalg.det(u @ vh)[..., None, None] * (u * others[..., None, :]) @ vh


@cofactors.gradient("a")
def _(upstream: Array, a: Array, out: Array) -> Array:
    along = sum_(upstream * out, axis=(a.ndim - 2, a.ndim - 1), keepdims=True)
    return (along * out - out @ upstream.mT @ out) / det(a)[..., None, None]


@op("svdvals({a})", promote="float")
def svdvals(a: Array) -> Array:
    """The singular values: the S of a = U @ diag(S) @ V.T."""
    return np.linalg.svd(a, compute_uv=False)


@svdvals.gradient("a")
def _(upstream: Array, a: Array) -> Array:
    u, v = unstack(singular_vectors(a), a.shape[-2])
    return (u * upstream[..., None, :]) @ v.mT


@op("singular_vectors({a})", promote="float")
def singular_vectors(a: Array) -> Array:
    """U on top of V. They come from one op, since the signs of their columns must match."""
    u, _, vh = np.linalg.svd(a, full_matrices=False)
    return np.concatenate([u, vh.mT], -2)


@singular_vectors.gradient("a")
def _(upstream: Array, a: Array, out: Array) -> Array:
    rows, columns = a.shape[-2:]
    (u, v), (du, dv) = unstack(out, rows), unstack(upstream, rows)
    s = svdvals(a)[..., None, :]
    # The vectors turn towards each other, the more easily the closer their singular values are.
    gaps = s * s - (s * s).mT + np.eye(min(rows, columns), dtype=a.dtype)
    turn_u, turn_v = u.mT @ du, v.mT @ dv
    share = u @ (((turn_u - turn_u.mT) * s + s.mT * (turn_v - turn_v.mT)) / gaps) @ v.mT
    # On the longer side, they can also turn out of the space that they span.
    if rows > columns:
        return share + ((du - u @ turn_u) / s) @ v.mT
    if columns > rows:
        return share + u @ ((dv - v @ turn_v) / s).mT
    return share


def unstack(vectors: Array, rows: int) -> tuple[Array, Array]:
    """The U and the V of `singular_vectors`."""
    return vectors[..., :rows, :], vectors[..., rows:, :]
