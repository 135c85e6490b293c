"""Attention with several heads, each of which works on its own slice of the features."""

from typing import Any

from ...autograd import InputError, ShapeError, Tensor, named
from .. import init
from ..functional.attention import as_bias, attention_weights, causal_bias
from ..functional.dropout import check_probability, dropout
from ..functional.linear import linear
from ..module import Module
from ..parameter import blank
from .linear import Linear


class MultiheadAttention(Module):
    """Project to queries, keys and values; attend in each head; join the heads, and project again.

    Sequences are (length, batch, features), or (batch, length, features) if `batch_first`.

    >>> x = cg.randn(2, 5, 8)
    >>> out, weights = nn.MultiheadAttention(8, num_heads=2, batch_first=True)(x, x, x)
    >>> out.shape, weights.shape
    ((2, 5, 8), (2, 5, 5))
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if num_heads < 1 or embed_dim % num_heads:
            raise InputError(f"num_heads={num_heads} must divide embed_dim={embed_dim}.")
        check_probability(dropout)
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = kdim or embed_dim, vdim or embed_dim
        self.dropout, self.batch_first = dropout, batch_first
        if self.kdim == self.vdim == embed_dim:  # the three projections, stacked
            self.in_proj_weight = blank(3 * embed_dim, embed_dim, dtype=dtype)
        else:
            self.register_parameter("in_proj_weight", None)
            self.q_proj_weight = blank(embed_dim, embed_dim, dtype=dtype)
            self.k_proj_weight = blank(embed_dim, self.kdim, dtype=dtype)
            self.v_proj_weight = blank(embed_dim, self.vdim, dtype=dtype)
        for _, weight in self._own("parameter"):
            init.xavier_uniform_(weight)
        self.register_parameter("in_proj_bias", blank(3 * embed_dim, dtype=dtype) if bias else None)
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        if bias:
            init.zeros_(self.out_proj.bias)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """The output, and how much each of the L queries took from each of the S keys.

        In both masks True means "do not look here", and floats are added to the scores.
        `key_padding_mask` is (batch, S), and `attn_mask` is (L, S) or (batch * heads, L, S).
        As in PyTorch, a query whose keys are all masked gets NaN, unless `need_weights` is False.
        """
        self._check_sequences(query, key, value)
        q, k, v = self._project(query, key, value)
        if is_causal and attn_mask is None:
            attn_mask = causal_bias(q.shape[2], k.shape[2], q.dtype)
        bias = self._bias(q, k, attn_mask, key_padding_mask)
        weights = attention_weights(q, k, bias, zero_if_blind=not need_weights)
        weights = dropout(weights, self.dropout, self.training)
        heads = weights @ v
        order = (0, 2, 1, 3) if self.batch_first else (2, 0, 1, 3)
        out = self.out_proj(heads.permute(order).reshape(query.shape))
        if not need_weights:
            return out, None
        weights = weights.mean(1) if average_attn_weights else weights
        return out, weights if query.ndim == 3 else weights[0]

    def _project(self, query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, ...]:
        """The queries, keys and values of each head."""
        stacked, bias = self.in_proj_weight, self.in_proj_bias
        if stacked is None:
            weights = self.q_proj_weight, self.k_proj_weight, self.v_proj_weight
        elif query is key is value:
            return self._split_heads(linear(query, stacked, bias)).chunk(3, 1)
        else:
            weights = stacked.chunk(3)
        biases = [None] * 3 if bias is None else bias.chunk(3)
        return tuple(map(self._split_heads, map(linear, (query, key, value), weights, biases)))

    def _split_heads(self, x: Tensor) -> Tensor:
        """To (batch, heads, length, head_dim)."""
        x = x.unflatten(-1, (x.shape[-1] // self.head_dim, self.head_dim))
        if x.ndim == 3:
            return x.transpose(0, 1).unsqueeze(0)
        return x.permute(0, 2, 1, 3) if self.batch_first else x.permute(1, 2, 0, 3)

    def _bias(
        self, q: Tensor, k: Tensor, mask: Tensor | None, padding: Tensor | None
    ) -> Tensor | None:
        """Both masks in one, which broadcasts against the scores (batch, heads, L, S)."""
        (batch, heads, queries, _), keys, bias = q.shape, k.shape[2], None
        if mask is not None:
            self._check_mask(mask, "attn_mask", (queries, keys), (batch * heads, queries, keys))
            bias = as_bias(mask, q, blocks=True)
            bias = bias.unflatten(0, (batch, heads)) if mask.ndim == 3 else bias
        if padding is not None:
            shapes = [(1, keys), (keys,)] if batch == 1 else [(batch, keys)]
            self._check_mask(padding, "key_padding_mask", *shapes)
            blocked = as_bias(padding, q, blocks=True).reshape(batch, 1, 1, keys)
            bias = blocked if bias is None else bias + blocked
        return bias

    def _check_sequences(self, query: Tensor, key: Tensor, value: Tensor) -> None:
        batch = 0 if self.batch_first else 1
        fit = query.ndim == key.ndim and key.shape[:-1] == value.shape[:-1]
        if not (fit and (key.ndim == 2 or key.ndim == 3 and query.size(batch) == key.size(batch))):
            raise ShapeError(
                f"attention cannot pair {named(query, 'query')}, {named(key, 'key')} and "
                f"{named(value, 'value')}: all need one batch size, and the last two one length."
                f"\n{self._layout()}"
            )

    def _check_mask(self, mask: Tensor, role: str, *shapes: tuple[int, ...]) -> None:
        if mask.shape not in shapes:
            wanted = " or ".join(map(str, shapes))
            raise ShapeError(f"{role} must be {wanted}, not {mask.shape}.\n{self._layout()}")

    def _layout(self) -> str:
        if self.batch_first:
            return "This layer takes sequences as (batch, length, features)."
        return "This layer takes (length, batch, features). Is batch_first=True missing?"
