"""The transformer: layers of attention and of small MLPs, each added to its own input."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from ...autograd import Tensor, check_device, creation, mode
from .. import init
from ..containers import ModuleList
from ..functional import gelu, relu
from ..functional.attention import causal_bias
from ..module import Module
from .activations import GELU, ReLU, activation_named
from .attention import MultiheadAttention
from .dropout import Dropout
from .linear import Linear
from .normalization import LayerNorm

Mask = Tensor | None
Block = Callable[[Tensor], Tensor]


class _TransformerLayer(Module):
    """Some blocks of attention, then an MLP. Each block has its own norm and dropout."""

    attentions: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Block = relu,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        common = {"bias": bias, "device": device, "dtype": dtype}
        for name in self.attentions:
            layer = MultiheadAttention(d_model, nhead, dropout, batch_first=batch_first, **common)
            self.add_module(name, layer)
        self.linear1 = Linear(d_model, dim_feedforward, **common)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, **common)
        numbers = range(1, len(self.attentions) + 2)
        for number in numbers:
            self.add_module(f"norm{number}", LayerNorm(d_model, layer_norm_eps, **common))
        for number in numbers:
            self.add_module(f"dropout{number}", Dropout(dropout))
        self.activation = (
            activation_named(activation) if isinstance(activation, str) else activation
        )
        self.norm_first = norm_first

    def _residual(self, x: Tensor, block: Block, norm: Block, dropout: Block) -> Tensor:
        return x + dropout(block(norm(x))) if self.norm_first else norm(x + dropout(block(x)))

    def _feed_forward(self, x: Tensor) -> Tensor:
        return self.linear2(self.dropout(self.activation(self.linear1(x))))


def _attending(
    layer: Module, memory: Tensor | None, mask: Mask, padding: Mask, is_causal: bool
) -> Block:
    """The block in which a sequence looks at `memory` or, without one, at itself."""

    def block(x: Tensor) -> Tensor:
        seen = x if memory is None else memory
        masks = {"attn_mask": mask, "key_padding_mask": padding, "is_causal": is_causal}
        return layer(x, seen, seen, need_weights=False, **masks)[0]

    return block


class TransformerEncoderLayer(_TransformerLayer):
    """Self-attention, then an MLP. With a causal mask, it is a block of a GPT."""

    attentions = ("self_attn",)

    def forward(
        self,
        src: Tensor,
        src_mask: Mask = None,
        src_key_padding_mask: Mask = None,
        is_causal: bool = False,
    ) -> Tensor:
        look_around = _attending(self.self_attn, None, src_mask, src_key_padding_mask, is_causal)
        x = self._residual(src, look_around, self.norm1, self.dropout1)
        return self._residual(x, self._feed_forward, self.norm2, self.dropout2)


class TransformerDecoderLayer(_TransformerLayer):
    """Self-attention, attention to the encoder's output (`memory`), then an MLP."""

    attentions = ("self_attn", "multihead_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        look_back = _attending(self.self_attn, None, tgt_mask, tgt_key_padding_mask, tgt_is_causal)
        look_across = _attending(
            self.multihead_attn, memory, memory_mask, memory_key_padding_mask, memory_is_causal
        )
        x = self._residual(tgt, look_back, self.norm1, self.dropout1)
        x = self._residual(x, look_across, self.norm2, self.dropout2)
        return self._residual(x, self._feed_forward, self.norm3, self.dropout3)


class _Stack(Module):
    """Copies of one layer, one after another, and perhaps a last norm."""

    def __init__(self, layer: Module, num_layers: int, norm: Module | None) -> None:
        super().__init__()
        self.layers = ModuleList(deepcopy(layer) for _ in range(num_layers))
        self.num_layers, self.norm = num_layers, norm

    def _run(self, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        for layer in self.layers:
            x = layer(x, *args, **kwargs)
        return x

    def _normalized(self, x: Tensor) -> Tensor:
        return x if self.norm is None else self.norm(x)


class TransformerEncoder(_Stack):
    """A stack of encoder layers.

    In inference, PyTorch often leaves out the padded positions, and gives zeros there. This does
    so in the same cases, unless `enable_nested_tensor` is False.
    """

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__(encoder_layer, num_layers, norm)
        self.enable_nested_tensor, self.mask_check = enable_nested_tensor, mask_check
        self.use_nested_tensor = enable_nested_tensor and _is_standard(encoder_layer)

    def forward(
        self,
        src: Tensor,
        mask: Mask = None,
        src_key_padding_mask: Mask = None,
        is_causal: bool | None = None,
    ) -> Tensor:
        padding = src_key_padding_mask
        left_out = self._left_out(src, padding) if mask is None and padding is not None else None
        padding = padding if left_out is None else left_out
        x = self._run(src, src_mask=mask, src_key_padding_mask=padding, is_causal=bool(is_causal))
        return self._normalized(x if left_out is None else x.masked_fill(left_out[..., None], 0))

    def _left_out(self, src: Tensor, padding: Tensor) -> Mask:
        """The positions that get zeros, or None if every position is computed."""
        if not self.use_nested_tensor or self.layers[0].training or padding.shape != src.shape[:-1]:
            return None
        needs_gradient = any(x.requires_grad for x in (src, *self.layers[0].parameters()))
        if src.ndim != 3 or (mode.recording and needs_gradient):
            return None
        padded = padding != 0 if padding.is_floating_point() else padding
        has_gaps = (padded.array[:, :-1] > padded.array[:, 1:]).any()  # a token follows padding
        return None if has_gaps and self.mask_check else padded


def _is_standard(layer: Module) -> bool:
    """Whether PyTorch would leave out padded positions in a stack of such layers."""
    return (
        isinstance(layer, TransformerEncoderLayer)
        and not layer.norm_first
        and layer.self_attn.batch_first
        and layer.self_attn.in_proj_bias is not None
        and layer.self_attn.num_heads % 2 == 0
        and layer.norm1.eps == layer.norm2.eps
        and (layer.activation in (relu, gelu) or isinstance(layer.activation, ReLU | GELU))
    )


class TransformerDecoder(_Stack):
    """A stack of decoder layers. It takes the masks that each of them takes."""

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(self, tgt: Tensor, memory: Tensor, *masks: Any, **named_masks: Any) -> Tensor:
        return self._normalized(self._run(tgt, memory, *masks, **named_masks))


class Transformer(Module):
    """An encoder and a decoder, as for translation. Further settings go to each of their layers."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Block = relu,
        **settings: Any,
    ) -> None:
        super().__init__()
        sizes = (d_model, nhead, dim_feedforward, dropout, activation)
        encoding = TransformerEncoderLayer(*sizes, **settings)
        decoding = TransformerDecoderLayer(*sizes, **settings)
        self.encoder = TransformerEncoder(encoding, num_encoder_layers, deepcopy(encoding.norm1))
        self.decoder = TransformerDecoder(decoding, num_decoder_layers, deepcopy(decoding.norm1))
        self.d_model, self.nhead = d_model, nhead
        self.batch_first = encoding.self_attn.batch_first
        for _, parameter in self._gather("parameter"):
            if parameter.ndim > 1:
                init.xavier_uniform_(parameter)

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Mask = None,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        src_key_padding_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        memory = self.encoder(src, src_mask, src_key_padding_mask, src_is_causal)
        masks = (tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask)
        return self.decoder(tgt, memory, *masks, tgt_is_causal, memory_is_causal)

    @staticmethod
    def generate_square_subsequent_mask(sz: int, device: Any = None, dtype: Any = None) -> Tensor:
        """The mask that lets no position look at a later one."""
        check_device(device)
        return causal_bias(sz, sz, creation.chosen(dtype))
