"""Attention, transformers and embeddings, from PyTorch's weights."""

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import nn

rng = np.random.default_rng(0)
x, memory, narrow = rng.normal(size=(3, 2, 4)), rng.normal(size=(5, 2, 4)), rng.random((5, 2, 3))
future = np.triu(np.ones((3, 3), bool), 1)
padding = np.arange(5) >= np.array([[5], [2]])


def assert_same(torch, build, *args, **kwargs):
    theirs, ours = build(torch.nn).double(), build(nn).double()
    assert list(ours.state_dict()) == list(theirs.state_dict())
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    ours.load_state_dict({name: t.numpy() for name, t in theirs.state_dict().items()})

    def run(T, model):
        tensors = {id(a): T.tensor(a) for a in (*args, *kwargs.values()) if hasattr(a, "shape")}
        named = {name: tensors.get(id(a), a) for name, a in kwargs.items()}
        outputs = model(*(tensors[id(a)] for a in args), **named)
        outputs = [t for t in outputs if t is not None] if type(outputs) is tuple else [outputs]
        sum(t.sin().sum() for t in outputs).backward()
        return [t.detach().numpy() for t in outputs + [p.grad for p in model.parameters()]]

    for found, expected in zip(run(cg, ours), run(torch, theirs), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-10, strict=True)


@pytest.mark.parametrize(
    ("settings", "args", "kwargs"),
    [
        ({}, (x, x, x), {"attn_mask": future, "is_causal": True, "need_weights": False}),
        ({"batch_first": True, "bias": False}, (x, x, x), {"average_attn_weights": False}),
        ({}, (x, memory, memory), {"key_padding_mask": padding}),
        ({}, (x, memory, memory), {"attn_mask": rng.normal(size=(4, 3, 5))}),
        ({"kdim": 3}, (x, narrow, memory), {}),
        ({}, (x[:, 0], memory[:, 0], memory[:, 1]), {"key_padding_mask": padding[1]}),
    ],
)
def test_multihead_attention(torch, settings, args, kwargs):
    assert_same(torch, lambda nn: nn.MultiheadAttention(4, 2, **settings), *args, **kwargs)


@pytest.mark.filterwarnings("ignore:enable_nested_tensor")
@pytest.mark.parametrize(
    "settings", [{}, {"norm_first": True, "activation": "gelu", "bias": False}]
)
def test_transformer(torch, settings):
    masks = {
        "tgt_mask": future,
        "src_key_padding_mask": padding,
        "memory_key_padding_mask": padding,
    }
    assert_same(torch, lambda nn: nn.Transformer(4, 2, 2, 2, 6, 0, **settings), memory, x, **masks)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("recording", [False, True])
@pytest.mark.parametrize("mask", [padding, padding[:, ::-1].copy(), np.where(padding, -np.inf, 0)])
@pytest.mark.parametrize(
    "settings",
    [{}, {"activation": "gelu"}, {"nhead": 1}, {"norm_first": True}, {"bias": False}],
)
def test_an_evaluated_encoder_at_padded_positions(torch, settings, mask, recording):
    def build(nn):
        layer = nn.TransformerEncoderLayer(4, **{"nhead": 2, **settings}, batch_first=True)
        return nn.TransformerEncoder(layer, 2, nn.LayerNorm(4)).double().eval()

    def run(T, model):
        with T.set_grad_enabled(recording):
            return model(T.tensor(memory).transpose(0, 1), None, T.tensor(mask)).detach().numpy()

    ours, theirs = build(nn), build(torch.nn)
    torch.nn.init.normal_(theirs.norm.bias)
    ours.load_state_dict({name: t.numpy() for name, t in theirs.state_dict().items()})
    np.testing.assert_allclose(run(cg, ours), run(torch, theirs), atol=1e-10)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("need_weights", [False, True])
def test_a_sequence_that_is_all_padding(torch, need_weights):
    options = {"key_padding_mask": np.arange(5) >= [[5], [0]], "need_weights": need_weights}
    assert_same(torch, lambda nn: nn.MultiheadAttention(4, 2), x, memory, memory, **options)


def test_embedding(torch):
    assert_same(torch, lambda nn: nn.Embedding(4, 3, padding_idx=-1), np.array([[3, 1], [1, 0]]))


def test_the_padding_row_starts_at_zero_and_pretrained_rows_are_frozen():
    assert nn.Embedding(3, 2, padding_idx=1).weight.any(1).tolist() == [True, False, True]
    layer = nn.Embedding.from_pretrained(cg.eye(2))
    assert layer(cg.tensor(1)).tolist() == [0, 1] and not layer.weight.requires_grad


def test_a_query_that_may_look_nowhere_gets_zeros():
    q = cg.randn(2, 3, requires_grad=True)
    mask = cg.tensor([[True, False], [False, False]])
    out = nn.functional.scaled_dot_product_attention(q, q, q, mask)
    out.sum().backward()
    assert cg.equal(out[0], q[0]) and not out[1].any() and q.grad.isfinite().all()
